"""The cloud controller's image for each Kubernetes minor. Upstream supports only the matching one."""

CONTROLLER_IMAGES = {"1.33": "v1.33.0", "1.34": "v1.34.3", "1.35": "v1.35.0", "1.36": "v1.36.1"}


def minor_of(version: str) -> str:
    return ".".join(version.split(".")[:2])
