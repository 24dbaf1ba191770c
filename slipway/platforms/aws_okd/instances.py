"""The instances that carry a cluster's infra ID."""

from slipway.aws import tags
from slipway.aws.api import Api, calling, where
from slipway.aws.names import OWNED, controller_key
from slipway.aws.tags import Item
from slipway.names import ROLE_TAG
from slipway.platforms.aws_okd.names import BOOTSTRAP

ATTEMPT_TAG = "slipway-attempt"


def tagged(api: Api, infra_id: str) -> list[Item]:
    with calling(f"list the instances of {infra_id}"):
        owned = [where(f"tag:{controller_key(infra_id)}", OWNED)]
        found = api.every("ec2", "describe_instances", "Reservations", Filters=owned)
    return [it for each in found for it in each["Instances"] if it["State"]["Name"] != "terminated"]


def is_bootstrap(instance: Item) -> bool:
    return tags.of(instance).get(ROLE_TAG) == BOOTSTRAP


def bootstrap_of(instances: list[Item], attempt: str | None) -> Item | None:
    """The machine that is at work on this attempt. The oldest, should a killed run have left two."""
    alive = (it for it in instances if is_bootstrap(it) and it["State"]["Name"] in ("pending", "running"))
    current = (it for it in alive if tags.of(it).get(ATTEMPT_TAG) == attempt)
    return min(current, key=lambda it: (it["LaunchTime"], it["InstanceId"]), default=None)
