"""The settings for who may reach and use the cluster."""

from ipaddress import IPv4Network
from typing import Annotated

from pydantic import BeforeValidator, Field

from slipway.config import identifiers as ids
from slipway.config.addresses import ME, ClientCidr, DnsLabel
from slipway.config.cloud_permissions import AwsPermission, OciPermission, PolicyArn
from slipway.config.public_keys import PublicKeys
from slipway.config.section import Section
from slipway.config.values import Flag, OnceEach, OneOrMany, as_list, matching, one_of

Cidrs = Annotated[list[ClientCidr], OneOrMany, OnceEach]
_Login = Annotated[
    str,
    matching(
        r"[a-z][a-z0-9_-]*",
        "a login's name",
        "Use small letters, digits, '-' and '_', starting with a letter.",
        longest=32,
    ),
]


class Principal(Section):
    arn: ids.PrincipalArn = Field(description="An IAM role or user that the cluster accepts.")
    role: Annotated[str, one_of("cluster-admin", "admin", "edit", "view")] = Field(
        description="`cluster-admin`, `admin`, `edit` or `view`."
    )
    namespaces: Annotated[list[DnsLabel], OneOrMany, OnceEach] = Field(
        default=[], description="Where the role holds. Default: everywhere."
    )


class Access(Section):
    allowed_cidrs: Cidrs = Field(
        default=[],
        description="Required. Who may reach the bastion's SSH port, and a public API: ranges, or "
        "[`me`](access.md#who-may-connect).",
    )
    ingress_cidrs: Cidrs | None = Field(
        default=None, description="Who may reach ingress on ports 80 and 443. Default: `allowedCidrs`."
    )
    public_api: Flag = Field(default=False, description="Also offer the API to `allowedCidrs`. Not on OKE.")
    ssh_public_keys: PublicKeys = Field(
        default=[], description="More keys for the user `slipway` on the hosts that Slipway makes."
    )
    tunnel_users: dict[_Login, PublicKeys] = Field(
        default={}, description="[Bastion logins](access.md) that can only forward to the API, as `NAME: PUBLIC KEYS`."
    )
    principals: Annotated[list[Principal], BeforeValidator(as_list)] = Field(
        default=[], description="Who gets an access entry, beside the admin host."
    )

    @property
    def ingress_clients(self) -> list[IPv4Network]:
        return self.allowed_cidrs if self.ingress_cidrs is None else self.ingress_cidrs

    @property
    def lists_with_me(self) -> list[str]:
        lists = {"access.allowedCidrs": self.allowed_cidrs, "access.ingressCidrs": self.ingress_cidrs or []}
        return [path for path, ranges in lists.items() if ME in ranges]


class ServiceAccount(Section):
    namespace: DnsLabel = Field(description="Created if missing, and never deleted.")
    role: ids.RoleName | None = Field(
        default=None,
        description="A ClusterRole, such as `view`, `edit` or `admin`. Required, unless it has cloud permissions.",
    )
    cluster_wide: Flag = Field(default=False, description="Grant the role in every namespace.")
    pod_security: Annotated[str, one_of("restricted", "baseline", "privileged")] | None = Field(
        default=None,
        description="Its namespace's [Pod Security level](access.md#pod-security): `restricted`, `baseline` or "
        "`privileged`. Default: `baseline`, in a namespace that Slipway made.",
    )
    long_lived_token: Flag = Field(default=False, description="Keep a token that does not expire.")
    aws_policies: Annotated[list[PolicyArn], OneOrMany, OnceEach] = Field(
        default=[], description="The ARNs of IAM policies that [its pods get](access.md#workload-identity)."
    )
    aws_permissions: Annotated[list[AwsPermission], BeforeValidator(as_list)] = Field(
        default=[], description="What else its pods may do in AWS."
    )
    oci_permissions: Annotated[list[OciPermission], BeforeValidator(as_list)] = Field(
        default=[], description="What [its pods may do](access.md#workload-identity) in OCI."
    )

    @property
    def has_cloud_permissions(self) -> bool:
        return bool(self.aws_policies or self.aws_permissions or self.oci_permissions)
