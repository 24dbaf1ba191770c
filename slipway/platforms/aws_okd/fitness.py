"""Whether the stack's machines, its network and the installer's release go together."""

from collections.abc import Iterator
from functools import partial
from ipaddress import IPv4Network

from slipway.aws.api import unless_denied
from slipway.aws.preflight.network import domain_names
from slipway.aws.preflight.survey import Survey
from slipway.config.problems import Problem, error
from slipway.errors import SettingError
from slipway.platforms.aws_okd.checks import clashes_with_ovn
from slipway.platforms.aws_okd.installer import GO_NAMES, Release
from slipway.preflight.checks import Check


def checks(survey: Survey) -> Iterator[Check]:
    if survey.new.hosts or survey.thorough:
        yield Check("machines", "pools", partial(_one_architecture, survey))
    if (vpc := survey.plan.borrowed) and not survey.live:
        for run in (_borrowed_ranges, _node_names):
            yield Check("network", "network.existing", partial(run, survey, vpc.vpc_id))


def of_release(release: Release, survey: Survey) -> Iterator[SettingError]:
    if release.needs_pull_secret and survey.config.okd.pull_secret is None:
        cause = f"{release.version} is OpenShift, whose images cannot be pulled without one."
        fix = (
            "Get yours at https://console.redhat.com/openshift/install/pull-secret, and run "
            "`pulumi config set -s STACK --secret --path slipway:okd.pullSecret <FILE`. Or use OKD's installer."
        )
        yield SettingError("okd.pullSecret", cause, fix, check="installer")
    planes = GO_NAMES.get(_control_planes(survey) or "")
    if planes and release.architecture in GO_NAMES.values() and release.architecture != planes:
        cause = f"this type is {planes}, and the installer's release is for {release.architecture}."
        yield SettingError("controlPlane.machine", cause, "Use another type, or another release.", check="installer")


def _architecture(survey: Survey, machine: str) -> str | None:
    found = unless_denied(lambda: survey.region.machine_type(machine.lower()))
    return found.architecture if found else None


def _control_planes(survey: Survey) -> str | None:
    return _architecture(survey, survey.config.control_plane.machine) if survey.config.control_plane else None


def _one_architecture(survey: Survey) -> Iterator[Problem]:
    planes = _control_planes(survey)
    for name, pool in survey.config.pools.items():
        if planes and (own := _architecture(survey, pool.machine)) not in (None, planes):
            message = f"{pool.machine} is {own}, and the control planes are {planes}."
            yield error("machines", f"pools.{name}.machine", message, "Give all nodes one architecture.")


def _borrowed_ranges(survey: Survey, vpc_id: str) -> Iterator[Problem]:
    for block in (survey.region.vpc(vpc_id) or {}).get("CidrBlockAssociationSet", []):
        yield from clashes_with_ovn("network.existing", IPv4Network(block["CidrBlock"]))


def _node_names(survey: Survey, vpc_id: str) -> Iterator[Problem]:
    """A node names itself after the VPC's DHCP domain, and its requests are checked against EC2's name for it."""
    region = survey.api.region
    usual = "ec2.internal" if region == "us-east-1" else f"{region}.compute.internal"
    for domain in domain_names(survey, vpc_id)[:1]:
        if domain != usual:
            message = f"the DHCP options of {vpc_id} name hosts under {domain}, so no node could be recognised."
            yield error("network", "network.existing", message, f"Use a VPC whose first domain name is {usual}.")
