"""The kinds of resource that only an OKD stack has Pulumi make. `slipway status` compares them with state."""

from slipway.aws import tags
from slipway.aws.api import Api, calling
from slipway.aws.credentials import AwsSettings
from slipway.aws.removal import cli
from slipway.names import CLUSTER_TAG
from slipway.platforms.aws_okd import buckets
from slipway.platforms.aws_okd.names import infra_prefix
from slipway.runtime.state import Tagged


def tagged(settings: AwsSettings, cluster: str) -> list[Tagged]:
    api = Api(settings)
    aws, prefix = cli(settings, api.region), f"slipway-{infra_prefix(cluster)}"
    names = buckets.tagged(api, prefix, CLUSTER_TAG, cluster)
    found = [Tagged("bucket", name, name, f"{aws} s3 rb --force s3://{name}") for name in names]
    with calling("list IAM users and policies"):  # IAM lists no tags, so only a fitting name is asked for its own.
        iam = api.iam
        for name in (it["UserName"] for it in api.every("iam", "list_users", "Users")):
            if name.startswith(prefix) and tags.of(iam.get_user(UserName=name)["User"]).get(CLUSTER_TAG) == cluster:
                found.append(Tagged("IAM user", name, name, f"{aws} iam delete-user --user-name {name}"))
        for policy in api.every("iam", "list_policies", "Policies", Scope="Local"):
            name, arn = policy["PolicyName"], policy["Arn"]
            if name.startswith(prefix) and tags.of(iam.get_policy(PolicyArn=arn)["Policy"]).get(CLUSTER_TAG) == cluster:
                found.append(Tagged("IAM policy", arn, name, f"{aws} iam delete-policy --policy-arn {arn}"))
    return found
