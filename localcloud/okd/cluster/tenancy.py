"""The operators that make things in AWS, by its API and tagged with the infra ID: users, a bucket and volumes."""

import hashlib
import json
import secrets
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from localcloud.kube.api import Api
from localcloud.kube.provisioner import Order, Volume
from localcloud.okd.certificates import encoded
from localcloud.okd.cluster.operators import State, waiting
from localcloud.okd.cluster.payload import put
from localcloud.okd.cluster.plan import Plan
from localcloud.okd.release import Json

DRIVER = "ebs.csi.aws.com"
_ZONE = "topology.kubernetes.io/zone"
_ROOT = "kube-system/secrets/aws-creds"
_REGISTRY = "openshift-image-registry/secrets/installer-cloud-credentials"
_STORAGE = "openshift-cluster-csi-drivers/secrets/ebs-cloud-credentials"
_REQUESTS = {
    _REGISTRY: ("openshift-image-registry", ["s3:*"]),
    _STORAGE: ("aws-ebs-csi-driver-operator", ["ec2:*Volume", "ec2:CreateTags", "ec2:Describe*"]),
}
_FIELDS = ("aws_access_key_id", "aws_secret_access_key")


class Tenancy:
    def __init__(self, api: Api, plan: Plan, ca: Path) -> None:
        self._api, self._plan, self._ca = api, plan, ca
        self._session = boto3.Session(region_name=plan.region)
        self._clients: dict[tuple[str, ...], Any] = {}
        self._suffix = "".join(secrets.choice(ascii_lowercase) for _ in range(62))
        self._minted: set[str] = set()
        self.states = dict.fromkeys(("cloud-credential", "image-registry", "storage"), waiting("Initializing"))

    def sync(self) -> None:
        """Whatever someone has deleted is made again."""
        work = {"cloud-credential": self._grant, "image-registry": self._keep_bucket, "storage": self._ec2}
        for name, step in work.items():
            try:
                step()
                self.states[name] = State()
            except (LookupError, ClientError, BotoCoreError) as error:
                self.states[name] = waiting(str(error))

    def create(self, order: Order) -> Volume:
        zone = (order.node or self._api.items("/api/v1/nodes")[0])["metadata"]["labels"][_ZONE]
        tags = {
            "Name": f"{self._plan.infra}-dynamic-{order.name}",
            "CSIVolumeName": order.name,
            f"{DRIVER}/cluster": "true",
        }
        made = self._ec2().create_volume(
            ClientToken=hashlib.sha256(order.name.encode()).hexdigest(),
            AvailabilityZone=zone,
            Size=order.gibibytes,
            VolumeType=order.parameters.get("type", "gp3"),
            Encrypted=order.parameters.get("encrypted") == "true",
            TagSpecifications=[{"ResourceType": "volume", "Tags": self._tags(tags)}],
        )
        return Volume(made["VolumeId"], order.gibibytes, {_ZONE: zone})

    def attach(self, volume_id: str, node: Json) -> None:
        instance = node["spec"]["providerID"].rpartition("/")[2]
        held = {it["Device"]: it["VolumeId"] for it in self._attachments("attachment.instance-id", instance)}
        if volume_id not in held.values():
            device = next(name for letter in ascii_lowercase if (name := f"/dev/xvda{letter}") not in held)
            self._ec2().attach_volume(VolumeId=volume_id, InstanceId=instance, Device=device)

    def detach(self, volume_id: str) -> None:
        for held in self._attachments("volume-id", volume_id):
            self._ec2().detach_volume(VolumeId=volume_id, InstanceId=held["InstanceId"])

    def delete(self, volume_id: str) -> None:
        if self._volumes("volume-id", volume_id):
            self._ec2().delete_volume(VolumeId=volume_id)

    def _grant(self) -> None:
        if self._plan.credentials_mode == "Manual":
            return
        for secret, (name, actions) in _REQUESTS.items():
            passing = self._plan.credentials_mode == "Passthrough"
            if (
                key := self._key(_ROOT)
                if passing
                else self._mint(f"{self._plan.infra[:20]}-{name}-{self._suffix[:5]}", actions)
            ):
                data = dict(zip(_FIELDS, map(encoded, key), strict=True))
                put(self._api, f"/api/v1/namespaces/{secret}", "Secret", {"data": data})

    def _mint(self, user: str, actions: list[str]) -> tuple[str, ...]:
        """Returns a new key, or nothing if the user has one."""
        iam = self._client("iam", _ROOT)
        try:
            if iam.list_access_keys(UserName=user)["AccessKeyMetadata"] and user in self._minted:
                return ()
        except iam.exceptions.NoSuchEntityException:
            # As the real operator does, it hands its own boundary on.
            own = iam.get_user()["User"].get("PermissionsBoundary")
            boundary = {"PermissionsBoundary": own["PermissionsBoundaryArn"]} if own else {}
            iam.create_user(UserName=user, Tags=self._tags({}), **boundary)
        policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}]}
        iam.put_user_policy(UserName=user, PolicyName=f"{user}-policy", PolicyDocument=json.dumps(policy))
        key = iam.create_access_key(UserName=user)["AccessKey"]
        self._minted.add(user)
        return key["AccessKeyId"], key["SecretAccessKey"]

    def _keep_bucket(self) -> None:
        s3, region = self._client("s3", _REGISTRY), self._plan.region
        bucket = f"{self._plan.infra}-image-registry-{region}-{self._suffix}"[:62]
        with suppress(ClientError):
            s3.get_bucket_tagging(Bucket=bucket)
            return
        place = {} if region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": region}}
        with suppress(s3.exceptions.BucketAlreadyOwnedByYou):
            s3.create_bucket(Bucket=bucket, **place)
        s3.put_bucket_tagging(
            Bucket=bucket, Tagging={"TagSet": self._tags({"Name": f"{self._plan.infra}-image-registry"})}
        )
        s3.put_object(Bucket=bucket, Key="docker/registry/v2/blobs/layer", Body=b"a layer")

    def _attachments(self, name: str, value: str) -> list[Json]:
        return [held for volume in self._volumes(name, value) for held in volume.get("Attachments", [])]

    def _volumes(self, name: str, value: str) -> list[Json]:
        return list(self._ec2().describe_volumes(Filters=[{"Name": name, "Values": [value]}])["Volumes"])

    def _tags(self, own: dict[str, str]) -> list[Json]:
        return [{"Key": key, "Value": value} for key, value in (self._plan.tags | own).items()]

    def _ec2(self) -> Any:
        return self._client("ec2", _STORAGE)

    def _key(self, secret: str) -> tuple[str, ...]:
        data = (self._api.get(f"/api/v1/namespaces/{secret}") or {}).get("data", {})
        if not data.keys() >= set(_FIELDS):
            raise LookupError(f"the secret {secret.replace('/secrets/', '/')} is missing, or has no access key")
        return tuple(b64decode(data[field]).decode() for field in _FIELDS)

    def _client(self, service: Any, secret: str) -> Any:
        key = self._key(secret)
        if (service, *key) not in self._clients:
            options: dict[str, Any] = {"ignore_configured_endpoint_urls": True, "retries": {"mode": "standard"}}
            given: dict[str, Any] = dict(zip(_FIELDS, key, strict=True), config=Config(**options), verify=str(self._ca))
            self._clients[service, *key] = self._session.client(service, **given)
        return self._clients[service, *key]
