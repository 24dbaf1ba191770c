"""How an image, and whatever its build makes, can be recognised later."""

import re
import secrets
from datetime import UTC, datetime

from slipway.aws import sdk, tags
from slipway.aws.tags import Item

# Not the cluster's tag: `slipway status` would call these untracked, and an image outlives any one cluster.
BUILD = "slipway-build"
BUILT_FOR = "slipway-built-for"
CHECKED = "slipway-checked"  # On the image alone, and last, so that one call marks the build as finished.
BUILD_ID = r"build-[0-9]{8}-[0-9]{6}-[0-9a-f]{4}"
NAME_PREFIX = "slipway-kubeadm-"
_RELEASE = re.compile(rf"{NAME_PREFIX}(v1\.[0-9]+\.[0-9]+)-")


def new_build_id() -> str:
    return f"build-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def image_name(release: str, architecture: str, build_id: str) -> str:
    return f"{NAME_PREFIX}{release}-{architecture}-{build_id}"


def release_of(image: sdk.Image) -> str | None:
    """Not from a tag, which an account that the image is shared with cannot see. A renamed copy has the description."""
    found = _RELEASE.search(f"{image.get('Name', '')} {image.get('Description', '')}")
    return found[1] if found else None


def build_of(item: Item) -> str | None:
    build_id = tags.of(item).get(BUILD, "")
    return build_id if re.fullmatch(BUILD_ID, build_id) else None


def is_unchecked(image: sdk.Image) -> bool:
    return build_of(image) is not None and CHECKED not in tags.of(image)


def snapshots_of(image: sdk.Image) -> list[str]:
    disks = (mapping.get("Ebs", {}) for mapping in image.get("BlockDeviceMappings", []))
    return [disk["SnapshotId"] for disk in disks if "SnapshotId" in disk]
