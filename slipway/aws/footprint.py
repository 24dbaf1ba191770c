"""What the teardown steps know of a stack on AWS. `destroy` runs no program, so state holds it."""

from slipway.aws.credentials import AwsSettings
from slipway.aws.names import balancer_name
from slipway.hosts import SshHost
from slipway.payload import Payload


class TeardownScope(Payload):
    settings: AwsSettings
    cluster: str
    account_id: str
    vpc_id: str
    owns_vpc: bool
    seconds: int
    parent_zone_id: str | None = None
    incarnation: str = ""  # An ID that no earlier stack of this name had, even in a borrowed VPC.
    cluster_id: str = ""  # What the cluster's controllers call it in their tags, where that is not its name.

    @property
    def tagged_as(self) -> str:
        return self.cluster_id or self.cluster

    @property
    def name_ending(self) -> str:
        """Of the stack's own balancers and target groups, and of no namesake's."""
        return "-" + balancer_name("api", self.cluster, self.vpc_id).rpartition("-")[2]


class Workloads(Payload):
    footprint: TeardownScope
    admin: SshHost
