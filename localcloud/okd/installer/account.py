"""What the installer asks of AWS before it writes a manifest."""

from collections.abc import Iterator
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from localcloud.okd.installer import Fatal
from localcloud.okd.installer.install_config import Invalid, invalid
from localcloud.okd.release import Json

_LEAST = {"master": (4, 16384), "worker": (2, 8192)}  # vCPUs and MiB.


class Account:
    def __init__(self, config: Json) -> None:
        self._config, self.region = config, config["platform"]["aws"]["region"]
        try:
            self._session = boto3.Session(region_name=self.region)
            self._credentials = self._session.get_credentials()
        except BotoCoreError as error:
            raise Fatal(f"failed to create AWS session: {error}") from None
        if self._credentials is None:  # It would ask for them at a terminal.
            raise Fatal('failed to generate asset "Platform Credentials Check": no AWS credentials: EOF')
        self._ec2 = self._session.client("ec2")
        zones = _ask("fetching Availability Zones", self._ec2.describe_availability_zones)["AvailabilityZones"]
        self.zones: list[str] = sorted(zone["ZoneName"] for zone in zones)

    def check_machines(self) -> None:
        usual = self._config["platform"]["aws"].get("defaultMachinePlatform") or {}
        pools = {"controlPlane": self._config["controlPlane"]}
        pools |= {f"compute[{index}]": pool for index, pool in enumerate(self._config["compute"])}
        problems = [*self._machine("platform.aws.defaultMachinePlatform", usual, "master")]
        for path, pool in pools.items():
            problems += self._machine(f"{path}.platform.aws", usual | (pool["platform"].get("aws") or {}), pool["name"])
        if problems:
            raise Invalid(problems)

    def public_zone(self) -> str:
        name = self._config["baseDomain"].removesuffix(".")
        for zone in _ask("listing hosted zones", self._session.client("route53").list_hosted_zones)["HostedZones"]:
            if zone["Name"].removesuffix(".") == name and not zone["Config"].get("PrivateZone"):
                return str(zone["Id"].rpartition("/")[2])
        missing = f'getting public zone for "{name}": no public route53 zone found matching name "{name}"'
        raise Fatal(f'failed to fetch Common Manifests: failed to generate asset "DNS Config": {missing}')

    def lasting_key(self) -> tuple[str, str]:
        """The cluster keeps it, so one that expires is refused."""
        assert self._credentials is not None
        if self._credentials.token:
            mode = self._config["credentialsMode"] or "default"
            cause = f"AWS credentials provided by {self._credentials.method} are not valid for {mode} credentials mode"
            raise Fatal(f'failed to fetch Openshift Manifests: failed to generate asset "Openshift Manifests": {cause}')
        return self._credentials.access_key, self._credentials.secret_key

    def _machine(self, path: str, pool: Json, role: str) -> Iterator[str]:
        if unknown := sorted(set(pool.get("zones", [])) - set(self.zones)):
            yield invalid(f"{path}.zones", pool["zones"], f"One or more zones are unavailable {unknown}")
        if not (name := pool.get("type")):
            return
        try:
            (found,) = self._ec2.describe_instance_types(InstanceTypes=[name])["InstanceTypes"]
        except (ClientError, ValueError):
            yield invalid(f"{path}.type", name, f"instance type {name} not found")
            return
        held = (found["VCpuInfo"]["DefaultVCpus"], found["MemoryInfo"]["SizeInMiB"])
        for has, least, unit in zip(held, _LEAST[role], ("vCPUs", "MiB Memory"), strict=True):
            if has < least:
                why = f"instance type does not meet minimum resource requirements of {least} {unit}"
                yield invalid(f"{path}.type", name, why)
        if "x86_64" not in found["ProcessorInfo"]["SupportedArchitectures"]:
            yield invalid(f"{path}.type", name, "instance type supported architectures do not match amd64")


def _ask(purpose: str, call: Any) -> Any:
    try:
        return call()
    except (BotoCoreError, ClientError) as error:
        raise Fatal(f"failed to fetch Master Machines: {purpose}: {error}") from None
