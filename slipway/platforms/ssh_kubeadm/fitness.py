"""Preflight's checks once more, just before a machine is claimed: it may have come late, or been reinstalled."""

from asyncssh import SSHClientConnection

from slipway.gates.wait import HOPELESS, Never, NotYet, Observation, Ready
from slipway.platforms.ssh_kubeadm.firewalls import Visited, blocked
from slipway.platforms.ssh_kubeadm.needs import Needs
from slipway.platforms.ssh_kubeadm.ports import Flow
from slipway.platforms.ssh_kubeadm.probes import MachineProbe
from slipway.platforms.ssh_kubeadm.survey import survey
from slipway.platforms.ssh_kubeadm.verdicts import verdicts


class HostChecks(MachineProbe):
    needs: Needs

    async def inspect(self, connection: SSHClientConnection) -> Observation:
        needs, name = self.needs, self.needs.name
        facts = await survey(connection, needs)
        if facts.owner == f"{self.cluster} {self.public_key}":
            return Ready(f"{self.host} is the stack's already")
        problems = verdicts(needs, facts, held=False)
        if "ports" not in needs.skip:
            flows = [Flow(name, name, port) for port in needs.ports]
            problems += await blocked(flows, {name: Visited(connection, facts, held=False)})
        if not (errors := [problem for problem in problems if problem.severity == "error"]):
            return Ready(f"{self.host} is fit for its roles")
        checks = list(dict.fromkeys(problem.check for problem in errors))
        saw = " ".join(problem.message for problem in errors)
        fix = " ".join(
            [*(problem.fix for problem in errors), f"To go on anyway, add to preflight.skip: {', '.join(checks)}."]
        )
        # A machine that has just booted may not have its resolver yet.
        return NotYet(saw, fix, HOPELESS / 2, "name") if checks == ["resolver"] else Never(saw, fix)
