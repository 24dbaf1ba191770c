"""The commands and their flags. Each imports its own work, which keeps `check` quick."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from slipway.cli import completion
from slipway.errors import SlipwayError
from slipway.runtime import extras
from slipway.runtime.startup import tune_gc
from slipway.runtime.system import refuse_windows

if TYPE_CHECKING:
    from slipway.cli.live_stack import LiveStack

app = typer.Typer(
    help="Start a project, check a stack, see how it is, reach and restore its cluster, and build its node images.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
image = typer.Typer(help="Node images that hold Kubernetes already, for aws-kubeadm.", no_args_is_help=True)
app.add_typer(image, name="image")
backup = typer.Typer(help="Backups of a kubeadm cluster.", no_args_is_help=True)
app.add_typer(backup, name="backup")
certificates = typer.Typer(help="The certificates of a kubeadm cluster.", no_args_is_help=True)
app.add_typer(certificates, name="certificates")

DEFAULT_PORT = 16443


def _choose(context: typer.Context, stack: str | None) -> str | None:
    """So that `main` can name the stack in the fix of an error."""
    context.ensure_object(SimpleNamespace).stack = stack
    return stack


def _live(stack: str) -> "LiveStack":
    from slipway.cli.live_stack import LiveStack

    return LiveStack.read(stack)


_STACK = typer.Option("--stack", "-s", help="The Pulumi stack.", autocompletion=completion.stacks, callback=_choose)
Stack = Annotated[str, _STACK]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Account = Annotated[str | None, typer.Option("--service-account", help="Act as this account, not as cluster-admin.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The tunnel's port on 127.0.0.1.")]


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder. It is made if it is missing.")],
    stack: Annotated[
        str | None,
        typer.Option(
            "--stack",
            "-s",
            help="The shipped stack to start from. Default: dev.",
            autocompletion=completion.shipped_stacks,
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The cluster's name. Default: the stack's.")] = None,
    region: Annotated[str | None, typer.Option(help="The cloud's region.")] = None,
    compartment: Annotated[str | None, typer.Option(help="On OCI, the compartment's OCID.")] = None,
    allowed_cidr: Annotated[list[str] | None, typer.Option(help="Who may reach the bastion. Can be repeated.")] = None,
    base_domain: Annotated[str | None, typer.Option(help="Names are under NAME.BASE-DOMAIN.")] = None,
    parent_zone: Annotated[str | None, typer.Option(help="The zone that delegates that, or `manual`.")] = None,
    ssh_user: Annotated[str | None, typer.Option(help="On existing machines, the login.")] = None,
    host: Annotated[
        list[str] | None, typer.Option(help="An existing machine, as NAME=ADDRESS. Can be repeated.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing: keep what no flag changes.")] = False,
) -> None:
    """Make a Pulumi project with one stack. On a terminal it asks for what the flags leave open."""
    from slipway.cli.init.command import run_init
    from slipway.cli.init.questions import Flags

    flags = Flags(name, region, compartment, allowed_cidr or [], base_domain, parent_zone, ssh_user, host or [])
    run_init(folder, stack, flags, ask=not yes and os.isatty(0) and os.isatty(1))


@app.command()
def check(
    stack: Annotated[str | None, _STACK] = None,
    file: Annotated[Path | None, typer.Option(help="A stack file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the problems and the settings as JSON.")] = False,
    online: Annotated[bool, typer.Option("--online", help="Also ask the cloud, DNS and existing machines.")] = False,
    skip: Annotated[list[str] | None, typer.Option(help="A check to leave out. Can be repeated.")] = None,
) -> None:
    """List every problem in a stack's config. It changes nothing, and calls nothing without --online."""
    from slipway.cli.check import run_check

    if (stack is None) == (file is None):
        raise typer.BadParameter("give either --stack or --file.")
    raise typer.Exit(run_check(stack, file, as_json=as_json, online=online, skip=skip or []))


@app.command()
def status(stack: Stack, as_json: Json = False) -> None:
    """Probe every gate of a live stack now, and name what a killed run left behind."""
    from slipway.cli.status import run_status

    raise typer.Exit(run_status(_live(stack), as_json=as_json))


@app.command()
def recover(
    stack: Stack,
    earlier: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="An earlier state. Default: the stack's own copy.")
    ] = None,
) -> None:
    """Put OCI resources back into state, after a refresh with the wrong credentials dropped them."""
    from slipway.cli.recover import run_recover

    run_recover(stack, earlier)


@app.command()
def gather(
    stack: Stack,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: under .slipway/STACK.")] = None,
) -> None:
    """Save the stack's logs and state as a .tar.gz, with secrets removed."""
    from slipway.cli.status import run_gather

    run_gather(_live(stack), output)


@app.command()
def timeline(
    stack: Stack,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: under .slipway/STACK.")] = None,
    as_json: Json = False,
) -> None:
    """Show the last run's stages and critical path, and write them as an HTML chart."""
    from slipway.cli.timeline import run_timeline

    run_timeline(stack, output, as_json=as_json)


@app.command()
def graph(
    stack: Stack,
    only: Annotated[Literal["topology", "gates"] | None, typer.Option(help="Print one of the two.")] = None,
) -> None:
    """Print the stack's topology and the order of its gates, as Mermaid."""
    from slipway.cli.graph import run_graph

    run_graph(stack, only)


@app.command()
def kubectl(
    stack: Stack,
    arguments: Annotated[list[str], typer.Argument(help="kubectl's arguments, after --.")],
    account: Account = None,
) -> None:
    """Run this machine's kubectl against the private API, through the bastion."""
    from slipway.cli.cluster import run_kubectl

    raise typer.Exit(run_kubectl(_live(stack), account, arguments))


@app.command()
def kubeconfig(
    stack: Stack,
    account: Account = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: STACK[-ACCOUNT].kubeconfig.")] = None,
    duration: Annotated[str | None, typer.Option(help="How long the token lasts. Default: 1h.")] = None,
    port: Port = DEFAULT_PORT,
    direct: Annotated[bool, typer.Option("--direct", help="Name the API's private address, not the tunnel.")] = False,
    tunnel_user: Annotated[str | None, typer.Option(help="Also write the SSH files of this tunnel user.")] = None,
) -> None:
    """Write a kubeconfig, readable by you alone, for use with `slipway tunnel` or by a pipeline."""
    from slipway.cli.kubeconfig import write_kubeconfig

    name = "-".join(filter(None, (stack.rpartition("/")[2], account)))
    path = output or Path(f"{name}.kubeconfig")
    write_kubeconfig(_live(stack), account, path, duration, None if direct else port, tunnel_user)


@app.command()
def tunnel(stack: Stack, port: Port = DEFAULT_PORT) -> None:
    """Forward a local port to the private API until interrupted."""
    from slipway.cli.cluster import hold_tunnel

    hold_tunnel(_live(stack), port)


@app.command()
def ssh(
    stack: Stack,
    host: Annotated[str, typer.Argument(help="admin, bastion, or a kubeadm host's name.")] = "admin",
    command: Annotated[list[str] | None, typer.Argument(help="A command to run, after the host and --.")] = None,
) -> None:
    """Open a shell on a host, or run a command there."""
    from slipway.cli.shell import run_ssh

    live = _live(stack)
    raise typer.Exit(run_ssh(live.host(host), command or [], live.workspace))


@backup.command("now")
def back_up(stack: Stack, as_json: Json = False) -> None:
    """Take a backup, as the schedule does."""
    from slipway.cli.backup import run_now

    run_now(_live(stack), as_json=as_json)


@backup.command("list")
def list_backups(
    stack: Stack,
    as_json: Json = False,
    deleted: Annotated[bool, typer.Option("--deleted", help="Also those that only the store's history has.")] = False,
) -> None:
    """List the backups, the oldest first. Those in S3 are found after a destroy too."""
    from slipway.cli.backup import run_list

    run_list(_live(stack), as_json=as_json, deleted=deleted)


@backup.command("new-key")
def new_backup_key() -> None:
    """Print a new age key, for backup.key."""
    from slipway.kubeadm.backup.keys import generate

    print(generate())


@app.command()
def restore(
    stack: Stack,
    wanted: Annotated[
        str | None, typer.Argument(metavar="[BACKUP]", help="A listed backup, or a file. Default: the newest.")
    ] = None,
    key: Annotated[Path | None, typer.Option(help="A file with the age key. Default: the stack's key.")] = None,
    other_cluster: Annotated[
        bool, typer.Option("--other-cluster", help="Take a backup of an earlier cluster of this name.")
    ] = False,
    with_edits: Annotated[
        bool, typer.Option("--with-edits", help="Apply the config's pending edits too, such as for a lost machine.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before the cluster's data is replaced.")] = False,
) -> None:
    """Check a backup and bring the cluster back to it, also when every control plane is lost."""
    from slipway.cli.restore import run_restore

    run_restore(_live(stack), wanted, key, yes=yes, other_cluster=other_cluster, with_edits=with_edits)


@certificates.command("list")
def list_certificates(stack: Stack, as_json: Json = False) -> None:
    """Show when each certificate expires."""
    from slipway.cli.certificates import run_list

    run_list(_live(stack), as_json=as_json)


@certificates.command("renew")
def renew_certificates(stack: Stack) -> None:
    """Renew the certificates for a year, one host at a time, even if they have expired."""
    from slipway.cli.certificates import run_renew

    raise typer.Exit(run_renew(_live(stack)))


@image.command("build")
def build_image(
    stack: Stack,
    machine: Annotated[
        str | None, typer.Option(help="The builder's type, and so the architecture. Default: the control plane's.")
    ] = None,
    base: Annotated[str | None, typer.Option(help="The image to start from. Default: Ubuntu 24.04's newest.")] = None,
    share: Annotated[list[str] | None, typer.Option(help="An account that may launch it. Can be repeated.")] = None,
    kms_key: Annotated[str | None, typer.Option(help="Encrypt the image with this key: its ID, ARN or alias.")] = None,
    as_json: Json = False,
) -> None:
    """Build an image for the stack's Kubernetes version, boot it once as a check, and print the line to use."""
    from slipway.cli.image import open_context, run_build
    from slipway.platforms.aws_kubeadm.images.plan import BuildOptions
    from slipway.platforms.aws_kubeadm.images.sharing import account_ids

    options = BuildOptions(machine, base, kms_key, account_ids(share or []))
    raise typer.Exit(run_build(open_context(stack), options, as_json=as_json))


@image.command("list")
def list_images(stack: Stack, as_json: Json = False) -> None:
    """List Slipway's images in the stack's account and region, and what killed builds left."""
    from slipway.cli.image import open_context, run_list

    run_list(open_context(stack), as_json=as_json)


@image.command("share")
def share_image(
    stack: Stack,
    image_id: Annotated[str, typer.Argument(metavar="IMAGE", help="The image's ID.")],
    accounts: Annotated[list[str], typer.Argument(help="The IDs of AWS accounts.")],
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the permission back.")] = False,
) -> None:
    """Let other accounts launch an image."""
    from slipway.cli.image import open_context, run_share
    from slipway.platforms.aws_kubeadm.images.sharing import account_ids

    wanted = account_ids(accounts)
    run_share(open_context(stack), image_id, wanted, revoke=revoke)


@image.command("delete")
def delete_image(
    stack: Stack, target: Annotated[str, typer.Argument(metavar="ID", help="An image's ID, or a killed build's.")]
) -> None:
    """Delete an image that no instance uses, with its snapshots, or what a killed build left."""
    from slipway.cli.image import open_context, run_delete

    run_delete(open_context(stack), target)


def main() -> None:
    tune_gc()
    chosen = SimpleNamespace(stack=None)
    try:
        refuse_windows()
        with extras.explained():
            app(obj=chosen)
    except SlipwayError as failure:
        from slipway.runtime.workspace import Workspace

        sys.exit(Workspace(chosen.stack or Workspace.stack).named(f"error: {failure}"))
