"""slipway restore: choose a backup, check it, ask, and hand it to one `pulumi up`."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from slipway.cli.backup import kubeadm_config, own_authority, store_of, when
from slipway.cli.confirm import confirm
from slipway.cli.live_stack import LiveStack
from slipway.cli.target import Target
from slipway.config.model import Config
from slipway.errors import SlipwayError
from slipway.kubeadm.backup import before_upgrade, edits, keys, locations, remote, restore_state
from slipway.kubeadm.backup.agent.layout import authority_id
from slipway.kubeadm.backup.opening import opened, require_match
from slipway.kubeadm.backup.store import BackupStore
from slipway.kubeadm.live import Inventory
from slipway.kubeadm.spec import Machine
from slipway.payload import Payload
from slipway.runtime.parallel import side_by_side
from slipway.runtime.state import State, read_state
from slipway.runtime.system import find_program
from slipway.runtime.workspace import VARIABLE, RestoreRequest, Workspace
from slipway.scripts import Script

_LARGEST_KEY_FILE = 1 << 16
_CONSEQUENCES = """\
A restore replaces everything in the cluster {name} with that: whatever has changed since is lost, and the API stops
for some minutes. It runs `pulumi up --refresh`, which also rebuilds lost hosts."""


@dataclass(frozen=True)
class _Options:
    backup: str | None = None
    key_file: Path | None = None
    yes: bool = False
    other_cluster: bool = False
    with_edits: bool = False

    @property
    def command(self) -> str:
        words = ["slipway", "restore", "-s", "STACK", *filter(None, [self.backup])]
        words += ["--other-cluster"] * self.other_cluster + ["--with-edits"] * self.with_edits
        return shlex.join([*words, *(["--key", str(self.key_file)] if self.key_file else [])])


@dataclass(frozen=True)
class _Source:
    file: Path
    key: str
    store: BackupStore | None = None  # If it came from there, where retention could delete it.
    is_local: bool = False


def run_restore(stack: LiveStack, wanted: str | None, key_file: Path | None, **flags: bool) -> None:
    options = _Options(wanted, key_file, **flags)
    config, provider = kubeadm_config(stack)
    applies = _edits(config, stack.state, allowed=options.with_edits)
    own = _authority(stack)
    with tempfile.TemporaryDirectory() as folder:
        source = _source(stack, config, provider, options=options, own=own, folder=Path(folder))
        file = source.file
        with opened(file, keys.openers(source.key, str(options.key_file or "The stack's backup key"))) as backup:
            manifest = backup.manifest
        require_match(manifest, locations.cluster_of(config), config.kubernetes.version)
        if own not in (None, backup.authority) and not options.other_cluster:
            cause = f"{file.name} is of another cluster named {config.name}, such as one that was destroyed."
            raise SlipwayError(
                cause, "To make this cluster that one, with every node joining anew, add --other-cluster."
            )
        print(f"{file.name} is whole: Kubernetes {manifest.kubernetes}, taken {when(manifest.taken)}.")
        print(_CONSEQUENCES.format(name=config.name) + applies, flush=True)
        if not options.yes:
            confirm("restore", config.name)
        here = replace(options, backup=options.backup if source.is_local else _held(source, stack.workspace))
        name = f"PATH/{file.name}" if source.is_local else file.name
        anywhere = replace(options, backup=name, key_file=options.key_file and Path("KEY_FILE"))
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope: dict[str, Any] = {"cluster": config.name, "with_edits": options.with_edits, "again": anywhere.command}
        if not _up(stack.target, RestoreRequest(id=stamp, file=str(file), identities=source.key, **scope)):
            fix = f"Remove the cause shown above, and run `{here.command}`."
            raise SlipwayError("The restore did not finish.", fix)
    if source.store:
        with suppress(SlipwayError):  # A copy that stays does no harm.
            source.store.release_holds()
    print(f"Restored {config.name} to {when(manifest.taken)}.")


def _edits(config: Config, state: State, *, allowed: bool) -> str:
    """What to tell the user of edits that the run will apply."""
    if refusal := restore_state.pending_upgrade(config, state):
        raise refusal
    if (pending := edits.pending(config, state)) is None:
        return "\nNo `up` has recorded its settings, so the run builds what the config says now."
    if pending and not allowed:
        raise edits.refusal(pending)
    return f"\nIt applies these edits too: {'; '.join(pending)}." if pending else ""


def _authority(stack: LiveStack) -> str | None:
    """The ID of the CA of the stack's cluster, even if its control planes are lost."""

    def on(machine: Machine) -> str | None:
        with suppress(SlipwayError):
            said = remote.ask(machine.ssh, Script("restore", as_root=True), "identify", attempts=1)
            return authority_id(certificate.encode()) if (certificate := said.partition("\n")[2]) else None
        return None

    planes = Inventory.of(stack.stored).control_planes
    return own_authority(stack) or next(filter(None, side_by_side(on, planes)), None)


def _source(
    stack: LiveStack, config: Config, provider: Payload, *, options: _Options, own: str | None, folder: Path
) -> _Source:
    wanted, key = options.backup or "", _read_key(options.key_file) if options.key_file else None
    is_local = "/" in wanted or Path(wanted).is_file()
    file = Path(wanted).absolute() if is_local else folder / wanted
    if file.name.startswith(f"{before_upgrade.PREFIX}{config.name}-") and (admin := stack.stored.admin):
        if not is_local:
            before_upgrade.directory(admin).get(wanted, file)
        return _Source(file, admin.private_key if key is None else key, is_local=is_local)
    if is_local:
        return _Source(file, store_of(stack, config, provider).key() if key is None else key, is_local=True)
    store = store_of(stack, config, provider)
    name = _choose(store, wanted, None if options.other_cluster else own)
    store.fetch(name, folder / name)
    return _Source(folder / name, store.key() if key is None else key, store)


def _choose(store: BackupStore, wanted: str, authority: str | None) -> str:
    fits = [it for it in store.entries() if (it.name == wanted if wanted else authority in (None, it.authority))]
    if wanted and not fits:
        fits = [it for it in store.deleted() if it.name == wanted]
    if not fits:
        cause = f"There is no {f'backup named {wanted}' if wanted else 'backup of this cluster'} in {store.place}."
        raise SlipwayError(
            cause, "Name one that `slipway backup list -s STACK --deleted` shows, or the path of a file."
        )
    return fits[-1].name


def _held(source: _Source, workspace: Workspace) -> str:
    """Keeps a copy for a second try, and gives its name. Retention runs until the hosts are cleared, and soon after."""
    try:
        if source.store:
            source.store.hold(source.file.name, source.file)
    except SlipwayError as failure:  # A store that is full or read-only must not stop a restore.
        copy = shutil.copy(source.file, workspace.folder())
        print(f"The store does not take a held copy, so {copy} is one: {failure.cause}", flush=True)
        return str(copy)
    return source.file.name


def _read_key(file: Path) -> str:
    try:
        with file.open("rb") as opened_file:
            return opened_file.read(_LARGEST_KEY_FILE).decode(errors="replace")
    except OSError as failure:
        raise SlipwayError(f"Cannot read the key in {file}: {failure.strerror}.", "Check --key.") from None


def _up(target: Target, wanted: RestoreRequest) -> bool:
    pulumi = find_program("pulumi", "Install the Pulumi CLI: https://www.pulumi.com/docs/install/")
    command = [pulumi, "up", "--refresh", "--skip-preview", "--yes", f"--stack={target.stack}", *target.config_flags]
    with subprocess.Popen(command, env=os.environ | {VARIABLE: wanted.model_dump_json()}) as process:
        # Ctrl-C reaches Pulumi too, which needs the backup's file until its steps have ended.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            process.wait()
        finally:
            signal.signal(signal.SIGINT, handler)
    # Pulumi can exit with 0 from a run that was interrupted.
    return not process.returncode and restore_state.has_ended(target.part_of(read_state(target.stack)), wanted.id)
