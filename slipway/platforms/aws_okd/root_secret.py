"""Makes the cluster hold a key of its own IAM user. One that the first release installed holds its operator's."""

import base64
import json
from typing import Any

from slipway.aws.api import Api, calling
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubernetes.kubectl import KubectlError, get, kubectl
from slipway.kubernetes.objects import Kinds, Other
from slipway.platforms.aws_okd import credentials, names, untracked
from slipway.platforms.aws_okd.retry import retry
from slipway.platforms.aws_okd.spec import RootSecret
from slipway.runtime.report import Report
from slipway.runtime.step import step

_SECRET, _PLACE = "aws-creds", "--namespace=kube-system"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"  # It would keep a copy of the old key.
# The release's own CredentialsRequests. A user that was minted for another may need more than the boundary allows.
_REQUESTS = (
    "aws-ebs-csi-driver-operator",
    "cloud-credential-operator-iam-ro",
    "openshift-cloud-network-config-contro",
    "openshift-image-registry",
    "openshift-ingress",
    "openshift-machine-api-aws",
)


@step()
def ensure(request: RootSecret, report: Report) -> None:
    api = Api(request.settings)

    def look() -> Observation:
        try:
            return _ensure(api, request, report)
        except KubectlError as failure:  # A new cluster's API servers restart one by one.
            return NotYet(failure.cause, failure.fix)

    retry("cluster-credentials", report, request.seconds, "timeouts.identity").until(look)


def _ensure(api: Api, request: RootSecret, report: Report) -> Ready:
    admin, user = request.admin, names.user_name(request.infra_id)
    found = get(admin, Kinds[Other]("secrets"), _PLACE, f"--field-selector=metadata.name={_SECRET}")
    if not found:
        return Ready("the cluster's key was removed, as OKD allows between upgrades")
    held = base64.b64decode(found[0].get("data", {}).get("aws_access_key_id", "")).decode()
    with calling(f"list the access keys of {user}"):
        own = api.iam.list_access_keys(UserName=user)["AccessKeyMetadata"]
    if held not in (it["AccessKeyId"] for it in own):
        _bound_minted_users(api, request)
        key = credentials.issue(api, user, seconds=request.seconds, report=report)
        # With no mode, the operator would test the key on every resource, and find a scoped one too weak.
        mode = json.dumps({"spec": {"credentialsMode": request.mode}})
        kubectl(admin, "patch", "cloudcredentials.operator.openshift.io/cluster", "--type=merge", f"--patch={mode}")
        secret: dict[str, Any] = {
            **found[0],
            "stringData": {"aws_access_key_id": key.access_key, "aws_secret_access_key": key.secret_key},
        }
        del secret["metadata"]["resourceVersion"]  # The operator annotates it as the mode changes.
        secret["metadata"].get("annotations", {}).pop(_LAST_APPLIED, None)
        kubectl(admin, "replace", "--validate=false", "--filename=-", stdin=json.dumps(secret))
    return Ready(f"the cluster has the key of {user}")


def _bound_minted_users(api: Api, request: RootSecret) -> None:
    """The new key may edit only users with the boundary, and an upgrade of OKD edits these."""
    prefixes = {names.minted_prefix(request.infra_id) + it for it in _REQUESTS}
    for minted in list(untracked.minted_users(api, request.infra_id)):
        if minted.name.rpartition("-")[0] in prefixes:
            with calling(f"set the permissions boundary of {minted.name}"):
                iam = api.iam
                if "PermissionsBoundary" not in iam.get_user(UserName=minted.name)["User"]:
                    iam.put_user_permissions_boundary(UserName=minted.name, PermissionsBoundary=request.boundary)
