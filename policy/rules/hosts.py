"""Rules for machines, and for the way to them."""

from collections.abc import Iterator

from .resource import AWS_MACHINES, AWS_TEMPLATE, OCI_INSTANCE, OKE_POOL, Resource, at, is_true


def host_keys(resource: Resource) -> Iterator[str]:
    """Every SSH hop verifies its host's key."""
    if resource.type.startswith("command:remote:"):
        for hop in (("connection",), ("connection", "proxy")):
            if resource.get(*hop) and not resource.get(*hop, "hostKey"):
                yield f"Whoever answers at this address is trusted. Set {'.'.join(hop)}.hostKey."


def disks(resource: Resource) -> Iterator[str]:
    """Disks are encrypted. OCI's always are."""
    found = {}
    if resource.type in AWS_MACHINES and not resource.get("launchTemplate"):
        found = {
            "rootBlockDevice": [resource.get("rootBlockDevice")],
            "ebsBlockDevices": resource.get("ebsBlockDevices"),
        }
    elif resource.type == AWS_TEMPLATE:
        mappings = resource.get("blockDeviceMappings") or ()
        # With no mapping the boot disk is as the image has it.
        found = {"blockDeviceMappings[].ebs": [it["ebs"] for it in mappings if it.get("ebs")] or [None]}
    elif resource.type == "aws:ebs/volume:Volume":
        found = {"the volume": [resource.properties]}
    for place, listed in found.items():
        if not all(is_true(at(disk, "encrypted")) for disk in listed or ()):
            yield f"A disk may be left in plain. Set encrypted on {place}."


def metadata(resource: Resource) -> Iterator[str]:
    """Instance metadata answers only its second version, which a forged request cannot use."""
    if resource.type == OCI_INSTANCE and not is_true(resource.get("instanceOptions", "areLegacyImdsEndpointsDisabled")):
        yield "The first version answers. Set instanceOptions.areLegacyImdsEndpointsDisabled."
    if resource.type == OKE_POOL and not is_true(resource.get("nodeMetadata", "areLegacyImdsEndpointsDisabled")):
        yield "The first version answers on its nodes. Set nodeMetadata.areLegacyImdsEndpointsDisabled."
    if resource.type in (*AWS_MACHINES, AWS_TEMPLATE):
        options = resource.get("metadataOptions")
        # A launch template is judged by itself, but an instance can override it.
        tokens = at(options, "httpTokens") or ("required" if resource.get("launchTemplate") else "optional")
        if tokens != "required" and at(options, "httpEndpoint") != "disabled":
            yield "IMDSv1 may answer. Set metadataOptions.httpTokens to required."
