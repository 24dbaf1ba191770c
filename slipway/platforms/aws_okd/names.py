"""The names of an OKD stack's parts."""

import re
import secrets

# The ends of resources' names, by which the next run finds them in state.
FILES_STEP = "ignition-files"
LAUNCH_STEP = "launch-bootstrap"
CREDENTIALS_STEP = "cluster-credentials"
BOOTSTRAP_GATE = "bootstrap-complete"

BOOTSTRAP = "bootstrap"
_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"


def infra_prefix(cluster: str) -> str:
    """With single hyphens, since the registry's bucket is named after the infra ID with no others."""
    return re.sub("-+", "-", f"{cluster[:21]}-")


def new_infra_id(cluster: str) -> str:
    """Of the installer's form. It is random, so a tag with it proves that a resource is this very cluster's."""
    return infra_prefix(cluster) + "".join(secrets.choice(_ALPHABET) for _ in range(5))


def bucket_name(infra_id: str, account_id: str) -> str:
    return f"slipway-{infra_id}-{account_id}"


def user_name(infra_id: str) -> str:
    """Of the cluster's IAM user, and of its policy."""
    return f"slipway-{infra_id}"


def minted_prefix(infra_id: str) -> str:
    """What the credential operator starts its users' names with."""
    return f"{infra_id[:20]}-"
