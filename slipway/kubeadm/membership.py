"""Makes a host a node. The live hosts decide between an init and a join; state can only veto an init."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from slipway.errors import SlipwayError
from slipway.kubeadm import api, documents, endpoints, etcd_members, init, join_state, quorum, remote
from slipway.kubeadm.join_state import JoinState
from slipway.kubeadm.nodes import TOKEN_DESCRIPTION
from slipway.kubeadm.progress import Progress
from slipway.kubeadm.spec import AdminKubeconfig, Join, Machine
from slipway.runtime.report import Report
from slipway.runtime.step import step


@step()
def join(request: Join, report: Report) -> None:
    machine = request.machine
    progress = Progress(machine.ssh.name, request.seconds, report)
    standings = join_state.survey(request.control_planes if request.is_control_plane else [machine], progress)
    own = next(it for it in standings if it.machine == machine)
    join_state.require_reached([own])
    if not request.is_control_plane:
        if not own.joined:
            _join_through(_sponsor(request.control_planes), request, own, progress)
        return
    if not any(it.joined for it in standings):
        join_state.require_reached(standings)
        init.found(request, own.attempt, progress)
    elif request.cluster.etcd:
        _with_separate_etcd(request, own, standings, progress)
    else:
        _with_stacked_etcd(request, own, standings, progress)
    # The next control plane waits for this, and so etcd never has two new members at once.
    progress.until(lambda: api.server(machine))


def _with_stacked_etcd(request: Join, own: JoinState, standings: Sequence[JoinState], progress: Progress) -> None:
    joined = [it.machine for it in standings if it.joined]
    unreachable = [it.machine for it in standings if it.unreachable]
    sponsor = quorum.leader(joined, standings, progress)
    # Before the host is cleared: a half-joined voter may be half of the quorum that has to agree to its removal.
    members = etcd_members.prune(sponsor, [*joined, *unreachable], progress)
    if request.machine in members:
        return
    if down := [it for it in standings if it.machine in members and it.unreachable]:
        progress.report("etcd takes no new member while another is down")
        join_state.require_reached(down)
    _join_through(sponsor, request, own, progress)


def _with_separate_etcd(request: Join, own: JoinState, standings: Sequence[JoinState], progress: Progress) -> None:
    sponsor = own.machine if own.joined else next(it.machine for it in standings if it.joined)
    endpoints.in_api_server(sponsor, request.cluster)
    progress.until(lambda: api.server(sponsor))
    progress.insist("keep kubeadm-config up to date", lambda: endpoints.in_kubeadm_config(sponsor, request.cluster))
    if not own.joined:
        _join_through(sponsor, request, own, progress)


def _sponsor(control_planes: Sequence[Machine]) -> Machine:
    asked = []
    for candidate in control_planes:
        asked.append(join_state.of(candidate))
        if asked[-1].joined:
            return candidate
    join_state.require_reached(asked)
    raise init.no_control_plane()


def _join_through(sponsor: Machine, request: Join, own: JoinState, progress: Progress) -> None:
    machine = request.machine
    if own.joined or own.attempt is not None:
        progress.report(f"clearing what an earlier join left on {machine.ssh}")
        remote.ask(machine, "clear")
    progress.until(lambda: api.path(request))
    # kubeadm refuses the name of a Node that still counts as Ready, and the old Node's pods are gone in any case.
    progress.insist("remove any older Node of this name", lambda: remote.ask(sponsor, "forget", machine.node_name))
    words = progress.insist("make a token", lambda: remote.ask(sponsor, "token", TOKEN_DESCRIPTION)).split()
    token, ca_hash = (words[words.index(flag) + 1] for flag in ("--token", "--discovery-token-ca-cert-hash"))
    try:
        progress.report(f"kubeadm join on {machine.ssh}")
        keys = remote.ask(sponsor, "shared-keys") if request.is_control_plane else ""
        config, certificate = documents.for_join(request, token, ca_hash), remote.kubelet_certificate(sponsor, machine)
        remote.kubeadm(request, "join", config, archive=keys, attempt="join", certificate=certificate)
    finally:
        with suppress(SlipwayError):  # The step that follows the joins removes any that is left.
            remote.ask(sponsor, "revoke", token.partition(".")[0])


@step()
def give_kubeconfig(request: AdminKubeconfig, report: Report) -> None:
    sponsor = _sponsor(request.control_planes)
    progress = Progress(request.admin.name, remote.KUBEADM_SECONDS, replace(report, write=lambda _: None), setting=None)
    kubeconfig = progress.insist("read kubeadm-config", lambda: remote.ask(sponsor, "kubeconfig"))
    remote.run(request.admin, "install-kubeconfig", kubeconfig, doing="Writing the kubeconfig")
