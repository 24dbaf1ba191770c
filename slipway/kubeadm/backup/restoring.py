"""Makes the first control plane a cluster again, from a backup. The ordinary joins then bring the other hosts back."""

import base64
import io
import tarfile
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from itertools import chain
from pathlib import Path

from slipway.errors import SlipwayError
from slipway.hosts import SshHost
from slipway.kubeadm import api, documents, etcd, join_state
from slipway.kubeadm import remote as kubeadm
from slipway.kubeadm.backup import keys, old_machines, order, remote, stale_nodes
from slipway.kubeadm.backup.agent import layout
from slipway.kubeadm.backup.opening import Opened, opened
from slipway.kubeadm.init import RESTORE_ATTEMPT
from slipway.kubeadm.join_state import JoinState
from slipway.kubeadm.progress import Progress
from slipway.kubeadm.spec import EtcdCluster, Join, Machine
from slipway.runtime.report import Report
from slipway.runtime.step import step
from slipway.scripts import Script
from slipway.ssh import SshError

_SCRIPT = Script("restore", 900, as_root=True)
_REVISIONS_A_SECOND = 10_000


@step("change")
def stage(request: Join, report: Report) -> None:
    """etcd's own tool judges the snapshot. No data is touched, so a restore that stops here binds nobody."""
    wanted, holder = _order(), _holder(request)
    _survey(request, Progress("restore", request.seconds, report))
    with _opened(wanted) as backup:
        report(f"unpacking the snapshot on {holder.ssh}")
        bump = revision_bump(backup.manifest.revision, time.time())
        data = remote.line("stage", name=holder.node_name, peer=holder.peer_url, bump=str(bump))
        remote.stream(holder.ssh, "restore", data, source=backup.snapshot)


@step()
def restore(request: Join, report: Report) -> None:
    """After `stage`, and after state has heard that the hosts may be cleared."""
    wanted, holder = _order(), _holder(request)
    progress, first, separate = Progress("restore", request.seconds, report), request.machine, request.cluster.etcd
    standings = _survey(request, progress)
    with _opened(wanted) as backup:
        shared = {path: it for path, it in backup.keys.items() if not (separate and path in layout.ETCD_KEYS)}

    outgoing = old_machines.outgoing_control_planes(request, report.workspace.stack)
    report("stopping the control planes and etcd")
    # The mark comes first: with it, no `up` takes the cleared hosts for ones on which to found a cluster.
    _clear(first, wanted.id, mark=RESTORE_ATTEMPT)
    remote.side_by_side(lambda host: _silence(host, wanted.id), outgoing)
    for some in standings:
        used = [it.machine for it in some if it.machine != first and (it.holds_etcd or it.attempt is not None)]
        remote.side_by_side(lambda machine: _clear(machine, wanted.id), used)
    remote.ask(holder.ssh, _SCRIPT, "adopt")
    if separate:
        _start_etcd(request, report)

    report(f"starting the API server on {first.ssh}")
    remote.ask(first.ssh, _SCRIPT, "keys", archive=_archive(shared))
    config, client_keys = documents.for_init(request), etcd.client_keys(separate) if separate else ""
    kubeadm.kubeadm(request, "start", config, archive=client_keys, attempt=RESTORE_ATTEMPT)
    progress.until(lambda: api.server(first))
    stale_nodes.remove(request, backup.authority, progress)
    progress.until(lambda: api.path(request))
    kubeadm.kubeadm(request, "init", config)


def _order() -> order.Order:
    if (wanted := order.given()) is None:
        raise SlipwayError("This run was not given a backup to restore.", "Run `slipway restore -s STACK`.")
    return wanted


def _opened(wanted: order.Order) -> AbstractContextManager[Opened]:
    return opened(Path(wanted.file), keys.openers(wanted.identities, "The restore's key"))


def _holder(request: Join) -> Machine:
    return next(iter(request.cluster.etcd), request.machine)


def _survey(request: Join, progress: Progress) -> list[list[JoinState]]:
    """Of the control planes, and then of separate etcd."""
    found = [join_state.survey(some, progress) for some in (request.control_planes, request.cluster.etcd) if some]
    for it in chain(*found):
        if it.unreachable:
            cause = (
                f"{it.machine.ssh} could come back with the old data, so nothing was restored: {it.unreachable.cause}."
            )
            raise SlipwayError(
                cause, "Start that host, or delete or reinstall it. Then run `slipway restore -s STACK`."
            )
    return found


def revision_bump(revision: int, now: float) -> int:
    """Clients that kept running must never see the revision go back. The clock keeps it rising across restores."""
    return max(int(now) * _REVISIONS_A_SECOND - revision, 1_000_000_000)


def _clear(machine: Machine, restore_id: str, mark: str = "") -> None:
    remote.ask(machine.ssh, _SCRIPT, "clear", id=restore_id, mark=mark)


def _silence(outgoing: SshHost, restore_id: str) -> None:
    """It has the same keys, and would serve the old data through the balancer. One that was lost has no need."""
    with suppress(SshError):
        remote.ask(outgoing, _SCRIPT, "clear", attempts=2, id=restore_id, mark="")


def _start_etcd(request: Join, report: Report) -> None:
    """Under a new authority, which a backup lacks and which only etcd and the API servers know."""
    cluster, holder = request.cluster, request.cluster.etcd[0]
    config = documents.for_etcd(cluster.version, holder, [holder], "new")
    authority = kubeadm.ask_etcd(holder, "new-authority", config=config)
    kubeadm.ask_etcd(holder, "start", config=config, archive=authority)
    Progress("etcd", request.seconds, report).until(lambda: etcd.health([holder]))
    members = EtcdCluster(version=cluster.version, members=cluster.etcd, seconds=request.seconds, cluster_existed=True)
    etcd.start(members, report)


def _archive(files: Mapping[str, bytes]) -> str:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, content in files.items():
            archive.addfile(layout.member(path, len(content)), io.BytesIO(content))
    return base64.b64encode(packed.getvalue()).decode()
