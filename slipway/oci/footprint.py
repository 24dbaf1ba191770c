"""What the teardown steps know of an OKE stack. `destroy` runs no program, so state holds it."""

from pydantic import Field

from slipway.hosts import SshHost
from slipway.oci.credentials import OciSettings
from slipway.payload import Payload

# On the cluster's balancers and volumes. Stacks can share a name, so its value is the ID of the API's security group.
STACK_TAG = "slipway-stack"


class TeardownScope(Payload):
    settings: OciSettings
    cluster: str
    tenancy_id: str
    compartment_id: str
    subnet_ids: list[str]
    seconds: int
    shared_subnets: bool = False  # They outlive the stack, and others may have balancers there.
    vcn_id: str = ""
    group_ids: list[str] = Field(default_factory=list)
    mark: str = ""  # The value of STACK_TAG.
    own_identity: bool = False  # Whether the stack makes its dynamic group.


class Workloads(Payload):
    footprint: TeardownScope
    admin: SshHost
