"""What the load balancers in a stack's subnets make of their backends."""

from functools import partial

import oci

from slipway.gates.evidence import Sources
from slipway.kubernetes.stored import Stored
from slipway.oci.api import Api, calling, every
from slipway.oci.footprint import TeardownScope


def evidence(stored: Stored) -> Sources:
    """The cluster makes the load balancers, so no gate knows them."""
    scope = next((it for it in stored.all(TeardownScope) if it.subnet_ids), None)
    return {"the load balancers": partial(_backends, scope)} if scope else {}


def _backends(scope: TeardownScope) -> dict[str, str]:
    client = Api(scope.settings).client(oci.load_balancer.LoadBalancerClient)
    with calling("report the backends' health"):
        return {
            f"target-health/{balancer.id}.txt": "\n".join(
                f"{balancer.display_name} {name}: {client.get_backend_set_health(balancer.id, name).data}"
                for name in balancer.backend_sets or {}
            )
            for balancer in every(client.list_load_balancers, compartment_id=scope.compartment_id)
            if balancer.lifecycle_state == "ACTIVE" and set(balancer.subnet_ids or []) & set(scope.subnet_ids)
        }
