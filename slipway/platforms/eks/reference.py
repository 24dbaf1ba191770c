"""A cluster as the probes know it, and the operator's questions about it."""

from functools import cached_property
from typing import Any

from slipway.aws.api import Api, calling
from slipway.aws.credentials import AwsSettings
from slipway.errors import CloudError
from slipway.payload import Payload
from slipway.preflight.checks import Request

Item = dict[str, Any]


class ClusterRef(Payload):
    settings: AwsSettings
    name: str

    @staticmethod
    def of(request: Request) -> "ClusterRef":
        assert isinstance(request.settings, AwsSettings)
        return ClusterRef(settings=request.settings, name=request.config.name)

    @cached_property
    def api(self) -> Api:
        return Api(self.settings)

    def itself(self) -> Item | None:
        return self._find(f"the cluster {self.name}", "describe_cluster", "cluster", name=self.name)

    def node_group(self, name: str) -> Item | None:
        which = {"clusterName": self.name, "nodegroupName": name}
        return self._find(f"the node group {name}", "describe_nodegroup", "nodegroup", **which)

    def addon(self, name: str) -> Item | None:
        return self._find(f"the add-on {name}", "describe_addon", "addon", clusterName=self.name, addonName=name)

    def access_entry(self, principal: str) -> Item | None:
        which = {"clusterName": self.name, "principalArn": principal}
        return self._find(f"the access entry of {principal}", "describe_access_entry", "accessEntry", **which)

    def access_policies(self, principal: str) -> list[Item]:
        with calling(f"list the access policies of {principal}"):
            which = {"clusterName": self.name, "principalArn": principal}
            return self.api.every("eks", "list_associated_access_policies", "associatedAccessPolicies", **which)

    def instances(self, group: Item) -> list[Item]:
        """Of a node group, as Auto Scaling lists them."""
        return [instance for it in self.scaling_groups(group) for instance in it["Instances"]]

    def scaling_groups(self, group: Item) -> list[Item]:
        if not (names := _scaling_groups(group)):
            return []
        with calling(f"list the instances of the node group {group['nodegroupName']}"):
            found = self.api.autoscaling.describe_auto_scaling_groups(AutoScalingGroupNames=names)
        return list(found["AutoScalingGroups"])

    def activities(self, group: Item) -> list[Item]:
        """What Auto Scaling last tried for a node group, newest first."""
        with calling(f"read the launches of the node group {group['nodegroupName']}"):
            describe = self.api.autoscaling.describe_scaling_activities
            pages = [describe(AutoScalingGroupName=name, MaxRecords=20) for name in _scaling_groups(group)]
        return [activity for page in pages for activity in page["Activities"]]

    def _find(self, what: str, operation: str, key: str, **arguments: str) -> Item | None:
        try:
            with calling(f"describe {what}"):
                found: Item = getattr(self.api.eks, operation)(**arguments)[key]
        except CloudError as failure:
            if failure.missing:
                return None
            raise
        return found


def issues(item: Item) -> list[Item]:
    return list(item.get("health", {}).get("issues") or [])


def _scaling_groups(group: Item) -> list[str]:
    return [it["name"] for it in group.get("resources", {}).get("autoScalingGroups") or []]
