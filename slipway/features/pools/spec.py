"""The input of the steps that resize and roll pools."""

from abc import abstractmethod

from pydantic import Field

from slipway.features.pools.group import Group
from slipway.hosts import SshHost
from slipway.payload import Payload


class PoolSpec(Payload):
    group: str = ""  # Its ID. A pool that was removed has none.
    retired: list[str] = Field(default=[])
    least: int = 0
    most: int = 0
    zones: int = 1
    ingress: bool = False


class PoolsSpec(Payload):
    admin: SshHost
    pools: dict[str, PoolSpec]
    node_seconds: int
    drain_seconds: int

    @abstractmethod
    def group(self, group_id: str) -> Group: ...
