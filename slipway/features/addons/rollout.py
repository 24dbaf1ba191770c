"""The probe of an add-on's release."""

from slipway.gates.wait import Never, Observation, Ready
from slipway.kubernetes.kubectl import kubectl
from slipway.kubernetes.probes.workloads import Rollout

REINSTALL = "Apply every add-on again: `pulumi up -s STACK --replace '**-addons-epoch'`."


class AddonRollout(Rollout):
    """A chart need not have workloads, so their absence does not show that it is gone."""

    def inspect(self) -> Observation:
        seen, record = super().inspect(), f"--selector=owner=helm,name={self.release}"
        if isinstance(seen, Ready) and not kubectl(
            self.admin, "get", "secrets", record, f"--namespace={self.namespace}", "--output=name"
        ):
            return Never(f"the release {self.release} was uninstalled outside Pulumi", REINSTALL)
        return seen
