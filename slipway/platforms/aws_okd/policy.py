"""What the nodes may do beside the cloud controller's calls, and what the bucket refuses."""

import json
from typing import Any

from slipway.aws.policy import Scope
from slipway.platforms.aws_okd.store import BOOTSTRAP_CONFIG


def bootstrap(scope: Scope, bucket: str) -> str:
    """One object, which is deleted before any workload runs. No host may read the cluster's credentials."""
    resource = f"arn:{scope.partition}:s3:::{bucket}/{BOOTSTRAP_CONFIG}"
    return _document({"Effect": "Allow", "Action": "s3:GetObject", "Resource": resource})


def worker(scope: Scope) -> str:
    in_region = {"StringEquals": {"aws:RequestedRegion": scope.region}}
    actions = ["ec2:DescribeInstances", "ec2:DescribeRegions"]
    return _document({"Effect": "Allow", "Action": actions, "Resource": "*", "Condition": in_region})


def only_over_tls(scope: Scope, bucket: str) -> str:
    arn, plain = f"arn:{scope.partition}:s3:::{bucket}", {"Bool": {"aws:SecureTransport": "false"}}
    return _document(
        {"Effect": "Deny", "Principal": "*", "Action": "s3:*", "Resource": [arn, f"{arn}/*"], "Condition": plain}
    )


def _document(statement: dict[str, Any]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})
