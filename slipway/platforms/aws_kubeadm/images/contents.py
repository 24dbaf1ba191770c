"""What is done on a build's machines: the nodes' own install, the clearing of identity, and the check."""

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.gates import install as installer
from slipway.hosts import SshHost
from slipway.platforms.aws_kubeadm.images.context import BuildContext
from slipway.platforms.aws_kubeadm.images.machines import Machine
from slipway.runtime.report import Report
from slipway.scripts import Script, lines


def install(context: BuildContext, host: SshHost, version: str) -> str:
    """Returns the exact release."""
    release = _run(host, Script("release"), lines(version))
    _install(context, host, release, context.report)
    return release


def seal(context: BuildContext, host: SshHost) -> str:
    """Returns the ID that the machine had. Nobody can log in afterwards."""
    context.report("Clearing the builder's identity")
    return _run(host, Script.installer("image-seal", context.config.timeouts.boot)).splitlines()[-1]


def check(context: BuildContext, host: SshHost, release: str, builder: Machine, builder_id: str) -> None:
    _run(host, Script("image-check", as_root=True), lines(release, builder_id, builder.client_public_key))
    said: list[str] = []
    _install(context, host, release, Report(said.append))
    if lacking := [line.removeprefix("Installing ") for line in said if line.startswith("Installing ")]:
        cause = f"A node from the image would still download {'; '.join(lacking)}."
        raise SlipwayError(cause, "Use a base image that keeps its packages and /var/lib/containerd on its disks.")
    context.report(f"{host} has an identity of its own, and had nothing to install")


def _install(context: BuildContext, host: SshHost, release: str, report: Report) -> None:
    """As for a control plane, which needs all that the other nodes do."""
    for script, data in (("setup-aws-control-plane", ""), ("install-node", lines(release, "control-plane"))):
        installer.install(
            installer.Install(host=host, script=script, lock_seconds=context.config.timeouts.boot, data=data), report
        )


def _run(host: SshHost, script: Script, data: str = "") -> str:
    result = ssh.run(host, script, data, attempts=ssh.PERSISTENT)
    if result.status:
        cause, _, fix = result.complaint.partition("\nFix: ")
        raise SlipwayError(f"The script {script.name} failed on {host}: {cause}", fix or "Remove the cause.")
    return result.stdout.strip()
