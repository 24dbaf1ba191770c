"""The schema of the `slipway:` keys. docs/config.md is generated from it."""

from ipaddress import IPv4Network
from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag, model_validator

from slipway.config import identifiers as ids
from slipway.config.access import Access, ServiceAccount
from slipway.config.addons import Addon, AddonName, Entries, Tls
from slipway.config.addresses import Address, Cidr, DnsLabel, Domain, WildcardLabel
from slipway.config.backup import Backup
from slipway.config.check_names import SKIPPABLE
from slipway.config.public_keys import HostKey
from slipway.config.registries import Registry
from slipway.config.section import Section
from slipway.config.values import Duration, Flag, OnceEach, OneOrMany, Secret, Text, between, one_of

PLATFORMS = ("oke", "eks", "aws-kubeadm", "aws-okd", "ssh-kubeadm")
HOST_ROLES = ("bastion", "admin", "load-balancer", "dns", "control-plane", "etcd", "worker", "ingress")
DEFAULT_POD_CIDR = IPv4Network("10.244.0.0/16")
OWN_CNIS = {"oke": "vcn-native", "eks": "vpc-cni", "aws-okd": "ovn"}
_OKD_DEFAULTS = {"version": ids.FROM_THE_INSTALLER, "podCidr": "10.128.0.0/14", "serviceCidr": "172.30.0.0/16"}
DEFAULT_CPUS = 2
DEFAULT_MEMORY_GB = 16


Labels = dict[ids.LabelKey, ids.LabelValue]
Taints = Annotated[list[ids.Taint], OneOrMany, OnceEach]


def platform_of(settings: dict[str, Any]) -> str:
    return str(settings.get("platform")).strip().lower()


class Kubernetes(Section):
    version: ids.Version = Field(description='In quotes. A minor ("1.34") takes its newest patch and keeps it.')
    cni: Annotated[str, one_of("flannel", "calico", "none", *OWN_CNIS.values())] = Field(
        default="flannel",
        description="On OKE `vcn-native` (its default) or `flannel`. With kubeadm `flannel`, `calico` (which enforces "
        "network policy) or `none` (you install one). EKS has `vpc-cni`, and OKD `ovn`.",
    )
    pod_cidr: Cidr | None = Field(
        default=None,
        description=f"Not with `vcn-native`. Default `{DEFAULT_POD_CIDR}`; on OKD `{_OKD_DEFAULTS['podCidr']}`.",
    )
    service_cidr: Cidr = Field(
        default=IPv4Network("10.96.0.0/16"),
        description=f"Addresses of Services. On OKD `{_OKD_DEFAULTS['serviceCidr']}`.",
    )

    @property
    def minor(self) -> int:
        return int(self.version.split(".")[1])

    @property
    def native_pods(self) -> bool:
        return self.cni in ("vcn-native", "vpc-cni")

    @property
    def overlay_cidr(self) -> IPv4Network | None:
        return None if self.native_pods else self.pod_cidr or DEFAULT_POD_CIDR


class ExistingNetwork(Section):
    id: ids.CloudId = Field(description="A VPC or VCN to use instead of building one.")
    public_subnets: Annotated[list[ids.CloudId], OneOrMany] = Field(
        description="For the bastion and public balancers: one a zone on AWS, one regional subnet on OCI."
    )
    private_subnets: Annotated[list[ids.CloudId], OneOrMany] = Field(
        description="For everything else, likewise. They need a route out through NAT."
    )
    pod_subnet: ids.CloudId | None = Field(default=None, description="For VCN-native pods. Default: the private one.")


class Network(Section):
    cidr: Cidr = Field(default=IPv4Network("10.0.0.0/16"), description="The network's range, from /16 to /22.")
    zones: ids.Zones | None = Field(
        default=None, description="A count, or names such as `AD-1` or `us-west-2a`. Default: up to three."
    )
    nat: Annotated[str, one_of("single", "perZone")] = Field(
        default="single", description="`single`, or on AWS `perZone`, which survives the loss of a zone."
    )
    existing: ExistingNetwork | None = None


class Dns(Section):
    base_domain: Domain | None = Field(
        default=None,
        description="Adds the public zone `<name>.<baseDomain>`. Unset, names are under `<name>.internal`.",
    )
    parent_zone: Domain | None = Field(
        default=None,
        description="The account's zone that gets the delegation, or `manual` to write it yourself. "
        "Default: `baseDomain`.",
    )
    wildcard: WildcardLabel = Field(default="apps", description="The label under which every name leads to ingress.")


class InstanceProfiles(Section):
    control_plane: ids.ProfileName
    worker: ids.ProfileName | None = None


# The tags are in brackets so that error paths can leave them out.
ExistingIdentity = Annotated[
    Annotated[ids.GroupName, Tag("[group]")] | Annotated[InstanceProfiles, Tag("[profiles]")],
    Discriminator(lambda value: "[profiles]" if isinstance(value, dict | InstanceProfiles) else "[group]"),
]


class Identity(Section):
    existing: ExistingIdentity | None = Field(
        default=None,
        description="What an administrator keeps, so that Slipway writes nothing to IAM. On OCI a dynamic group; on "
        "AWS instance profiles, as `{controlPlane: NAME, worker: NAME}`.",
    )


class Host(Section):
    machine: ids.Machine | None = Field(
        default=None, description="Its machine type. Default: a small one. A change rebuilds the host."
    )


class Machines(Section):
    count: Annotated[int, between(0, 1000)] = Field(description="How many.")
    machine: ids.Machine = Field(description="The machine type. An arm64 type gets an arm64 image.")
    disk_gb: Annotated[int, between(10, 32768)] | None = Field(default=None, description="The boot disk's size.")
    image: ids.CloudId | None = Field(
        default=None,
        description="An image's ID. Default: the newest Ubuntu 24.04, OKE's newest or OKD's own, which is then kept.",
    )


class ControlPlane(Machines):
    etcd: Machines | None = None


class Autoscale(Section):
    min: Annotated[int, between(0, 1000)] = Field(description="The fewest nodes. `count` is then the size at first.")
    max: Annotated[int, between(1, 1000)] = Field(description="The most nodes.")


class Pool(Machines):
    cpus: Annotated[int, between(1, 512)] | None = Field(
        default=None, description=f"vCPUs of a flexible shape. Default {DEFAULT_CPUS}."
    )
    memory_gb: Annotated[int, between(1, 4096)] | None = Field(
        default=None, description=f"Memory of a flexible shape. Default {DEFAULT_MEMORY_GB}."
    )
    spot: Flag = Field(default=False, description="Spot or preemptible nodes.")
    labels: Labels = Field(default={}, description="Node labels.")
    taints: Taints = Field(default=[], description="Each `key=value:Effect`.")
    ingress: Flag = Field(
        default=False, description="Run ingress here. With no such pool it runs on any untainted node."
    )
    autoscale: Autoscale | None = None


class ExistingHost(Section):
    address: Address = Field(description="Its IPv4 address or name, as the bastion (or else you) reach it.")
    roles: Annotated[list[Annotated[str, one_of(*HOST_ROLES)]], OneOrMany, OnceEach] = Field(
        description=f"Any of {', '.join(f'`{role}`' for role in HOST_ROLES)}."
    )
    host_key: HostKey | None = Field(default=None, description="Its public host key. Default: from `knownHosts`.")
    labels: Labels = Field(default={}, description="Node labels.")
    taints: Taints = Field(default=[], description="Each `key=value:Effect`.")


class Ssh(Section):
    user: ids.UserName = Field(default="root", description="The login on every host: root, or with passwordless sudo.")
    port: Annotated[int, between(1, 65535)] = Field(default=22, description="sshd's port on every host.")
    private_key_path: Text | None = Field(default=None, description="Your key's file. Default: your SSH agent.")
    known_hosts: Text = Field(default="~/.ssh/known_hosts", description="The file that vouches for host keys.")


class LoadBalancer(Section):
    address: Address | None = Field(
        default=None, description="Your own balancer's IPv4 address, when no host has the role `load-balancer`."
    )


class Okd(Section):
    path: Text = Field(default="openshift-install", description="The installer: a name on PATH, or a file.")
    pull_secret: Secret | None = Field(
        default=None, description="As a Pulumi secret. OpenShift needs one, and OKD does not."
    )
    credentials_mode: Annotated[str, one_of("Mint", "Passthrough", "Manual")] | None = Field(
        default=None, description="`Mint`, `Passthrough` or `Manual`. Default: the installer's choice."
    )
    manifests: Annotated[list[Text], OneOrMany, OnceEach] = Field(
        default=[], description="More manifests for the install: files, or folders of them, from the project's root."
    )


class Timeouts(Section):
    ssh: Duration = Field(default=600, description="For a host to accept a login.")
    boot: Duration = Field(default=1200, description="For a host's set-up to finish.")
    identity: Duration = Field(default=900, description="For a host's cloud permissions to take effect.")
    api: Duration = Field(default=600, description="For the Kubernetes API to accept the admin host.")
    nodes: Duration = Field(default=1200, description="For every node to be Ready, and for each add-on.")
    drain: Duration = Field(default=600, description="For a node's pods to leave, within their disruption budgets.")
    ingress: Duration = Field(default=900, description="For ingress to answer under its name.")
    bootstrap: Duration = Field(default=2700, description="For OKD's control planes to take over from bootstrap.")
    operators: Duration = Field(default=2400, description="For OKD's cluster operators to settle.")
    dns: Duration = Field(default=1800, description="For the public zone's delegation to show.")
    teardown: Duration = Field(default=900, description="For the cluster's load balancers to go.")


class Preflight(Section):
    skip: Annotated[list[Annotated[str, one_of(*SKIPPABLE)]], OneOrMany] = Field(
        default=[], description="[Checks](preflight.md) to leave out, by name."
    )


class Account(Section):
    aws_account_id: ids.AwsAccountId | None = Field(
        default=None, description="The account that the credentials must be for. Default: the first `up`'s, then kept."
    )
    oci_compartment_id: ids.CompartmentId | None = Field(
        default=None, description="Where everything is built. Default: the tenancy's root, with a warning."
    )


class Config(Section):
    name: ids.Name = Field(description="The cluster's name, also in its DNS names and `slipway-cluster` tag.")
    platform: Annotated[str, one_of(*PLATFORMS)] = Field(
        description="`oke`, `eks`, `aws-kubeadm`, `aws-okd` or `ssh-kubeadm`."
    )
    protect: Flag = Field(default=False, description="Refuse `destroy`, and refuse SSH that is open to the world.")
    account: Account = Account()
    kubernetes: Kubernetes
    network: Network = Network()
    dns: Dns = Dns()
    access: Access = Access()
    identity: Identity = Identity()
    bastion: Host = Host()
    admin: Host = Host()
    control_plane: ControlPlane | None = None
    pools: dict[ids.Name, Pool] = {}
    hosts: dict[DnsLabel, ExistingHost] = {}
    ssh: Ssh = Ssh()
    load_balancer: LoadBalancer = LoadBalancer()
    okd: Okd = Okd()
    service_accounts: dict[DnsLabel, ServiceAccount] = {}
    registries: dict[DnsLabel, Registry] = {}
    backup: Backup | None = None
    addons: Annotated[dict[AddonName, Addon], Entries] = {}
    tls: Tls = Tls()
    timeouts: Timeouts = Timeouts()
    preflight: Preflight = Preflight()
    tags: dict[ids.TagKey, ids.TagValue] = Field(default={}, description="More tags on every resource.")

    @model_validator(mode="before")
    @classmethod
    def _platform_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict) or (platform := platform_of(data)) not in OWN_CNIS:
            return data
        given, on_okd = data.get("kubernetes"), platform == "aws-okd"
        if not isinstance(given := {} if on_okd and given is None else given, dict):
            return data
        defaults = {"cni": OWN_CNIS[platform], **(_OKD_DEFAULTS if on_okd else {})}
        return data | {"kubernetes": given | {key: it for key, it in defaults.items() if given.get(key) is None}}

    def hosts_with(self, role: str) -> dict[str, ExistingHost]:
        return {name: host for name, host in sorted(self.hosts.items()) if role in host.roles}

    @property
    def ingress_pools(self) -> dict[str, Pool]:
        return {name: pool for name, pool in self.pools.items() if pool.ingress}
