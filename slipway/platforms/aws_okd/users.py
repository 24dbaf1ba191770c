"""The IAM users that the cluster's credential operator mints."""

from collections.abc import Iterator
from functools import partial

from slipway.aws import tags
from slipway.aws.api import Api, calling
from slipway.aws.names import OWNED, controller_key
from slipway.platforms.aws_okd.names import minted_prefix
from slipway.teardown import Untracked


def of_cluster(api: Api, infra_id: str) -> Iterator[Untracked]:
    with calling("list IAM users"):
        for name in (it["UserName"] for it in api.every("iam", "list_users", "Users")):
            if name.startswith(minted_prefix(infra_id)):
                labels = tags.of(api.iam.list_user_tags(UserName=name))
                if labels.get(controller_key(infra_id)) == OWNED:
                    yield Untracked(name, name, True, partial(_delete, api, name), kind="IAM user")


def _delete(api: Api, name: str) -> None:
    iam = api.iam
    with calling(f"remove the IAM user {name}"):
        for key in iam.list_access_keys(UserName=name)["AccessKeyMetadata"]:
            iam.delete_access_key(UserName=name, AccessKeyId=key["AccessKeyId"])
        for policy in iam.list_user_policies(UserName=name)["PolicyNames"]:
            iam.delete_user_policy(UserName=name, PolicyName=policy)
        for policy in iam.list_attached_user_policies(UserName=name)["AttachedPolicies"]:
            iam.detach_user_policy(UserName=name, PolicyArn=policy["PolicyArn"])
        iam.delete_user(UserName=name)
