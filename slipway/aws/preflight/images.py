"""Whether the account can launch each image, on its machine type and its disk."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from slipway.aws import sdk
from slipway.aws.api import Api, AwsError, calling
from slipway.aws.hosts import HostPlan, HostSet
from slipway.aws.offers import MachineType
from slipway.aws.preflight import dry_runs
from slipway.aws.preflight.survey import Survey
from slipway.config.problems import Problem, error, warning
from slipway.preflight.checks import Check

_NAME = "images"
_DEFAULT = "or remove this setting for the default public image."


def checks(survey: Survey) -> Iterator[Check]:
    for wanted, hosts, new in survey.host_sets():
        path = wanted.path if wanted.role in ("bastion", "admin") else f"{wanted.path}.image"
        if hosts[0].image_id:
            yield Check(_NAME, path, partial(_judged, survey, wanted, hosts[0], path, new=new))


def _judged(survey: Survey, wanted: HostSet, host: HostPlan, path: str, *, new: bool) -> Iterator[Problem]:
    for problem in _problems(survey, wanted, host, path):
        if not new:
            yield replace(problem, severity="warning", fix="Its hosts run on, but one that is lost cannot return.")
        elif not wanted.image_id:
            fix = "This is the default image that these hosts started with, or the newest. Allow its owner's images in "
            yield replace(problem, fix=f"{fix}the account's Allowed AMIs, or add a pool with an image of its own.")
        else:
            yield problem


def _problems(survey: Survey, wanted: HostSet, host: HostPlan, path: str) -> Iterator[Problem]:
    image = look_up(survey.api, host.image_id, path)
    if isinstance(image, Problem):
        yield image
        return
    yield from faults(survey.api, image, survey.region.machine_type(host.machine), path)
    disks = {disk["DeviceName"]: disk.get("Ebs", {}) for disk in image.get("BlockDeviceMappings", [])}
    if (size := disks.get(image.get("RootDeviceName", ""), {}).get("VolumeSize", 0)) > host.disk_gb:
        message = f"{host.image_id} does not fit on {host.disk_gb} GB."
        yield error(_NAME, f"{wanted.path}.diskGb", message, f"Use {size} or more.")
    yield from _subscription(survey, image, host, path)


def look_up(api: Api, image_id: str, path: str) -> sdk.Image | Problem:
    try:
        with calling(f"look up the image {image_id}"):
            found = api.ec2.describe_images(ImageIds=[image_id], IncludeDisabled=True)["Images"]
    except AwsError as failure:
        if not failure.code.startswith("InvalidAMIID"):
            raise
        return _absent(api, image_id, path, failure.code)
    return found[0] if found else _absent(api, image_id, path, _why_hidden(api, image_id))


def faults(api: Api, image: sdk.Image, machine: MachineType | None, path: str) -> Iterator[Problem]:
    image_id, account = image["ImageId"], api.account.id
    if image["State"] != "available":
        fix = f"If it is being made or copied, wait. Otherwise name another, {_DEFAULT}"
        yield error(_NAME, path, f"{image_id} is {image['State']}, not available.", fix)
    elif image.get("ImageAllowed") is False:
        message = f"{image_id} is outside the Allowed AMIs criteria of the account {account}, which are being audited."
        yield warning(_NAME, path, message, "Add its owner to those criteria before they are enforced.")
    if image.get("Platform", "").lower() == "windows":
        yield error(_NAME, path, f"{image_id} is a Windows image.", f"Name a Linux image, {_DEFAULT}")
    if image["RootDeviceType"] != "ebs":
        yield error(_NAME, path, f"{image_id} does not boot from EBS.", f"Name one that does, {_DEFAULT}")
    if machine and machine.architecture not in (None, image["Architecture"]):
        message = f"{image_id} is {image['Architecture']}, and {machine.name} is {machine.architecture}."
        yield error(_NAME, path, message, "Use an image and a machine type of one architecture.")


def _why_hidden(api: Api, image_id: str) -> str:
    """EC2 lists nothing both for another's private image and for a deregistered one, but its attributes tell more."""
    try:
        with calling(f"look up the owner of {image_id}"):
            api.ec2.describe_image_attribute(ImageId=image_id, Attribute="launchPermission")
    except AwsError as failure:
        return failure.code
    return ""


def _absent(api: Api, image_id: str, path: str, code: str) -> Problem:
    region, account = api.region, api.account.id
    if code == "AuthFailure":
        message = f"{image_id} belongs to another account, and is not shared with {account}."
        fix = f"Have its owner share it, if they still keep it, and admit it to any Allowed AMIs here; {_DEFAULT}"
    elif code == "InvalidAMIID.Unavailable":
        message, fix = f"{image_id} has been deregistered.", f"Name its successor, {_DEFAULT}"
    elif code.startswith("InvalidAMIID"):
        message = f"{image_id} does not exist in {region}."
        fix = f"An AMI's ID holds in one region: use `aws ec2 copy-image` and name the copy, {_DEFAULT}"
    else:
        message = f"{account} cannot see {image_id}, and EC2 does not say whether it is private or was deregistered."
        fix = f"Ask its owner, {_DEFAULT}"
    return error(_NAME, path, message, fix)


def _subscription(survey: Survey, image: sdk.Image, host: HostPlan, path: str) -> Iterator[Problem]:
    """EC2 documents a dry run as a test of permissions only, so one that passes proves no subscription."""
    for code in [it["ProductCodeId"] for it in image.get("ProductCodes", []) if it["ProductCodeType"] == "marketplace"]:
        page = f"https://aws.amazon.com/marketplace/pp?sku={code}"
        if dry_runs.launch(survey, host) == "OptInRequired":
            message = f"{host.image_id} is a Marketplace product that {survey.api.account.id} has not subscribed to."
            yield error(_NAME, path, message, f"Subscribe at {page}, {_DEFAULT}")
        else:
            message = f"{host.image_id} is a Marketplace product, and only a launch can prove a subscription."
            yield warning(_NAME, path, message, f"See that the account has one, at {page}")
