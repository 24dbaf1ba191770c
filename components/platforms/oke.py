"""The OKE platform: which component waits for which."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pulumi
import pulumi_oci as oci

from slipway import user_data
from slipway.components.base import Component, deferred
from slipway.components.features.addons import Addons, AddonsArgs
from slipway.components.features.admin_tools import follow_version
from slipway.components.features.cluster_access import ClusterAccess, ClusterAccessArgs
from slipway.components.features.ingress import Ingress, IngressArgs
from slipway.components.features.pool_changes import PoolChanges, record_intent
from slipway.components.features.service_accounts import ServiceAccounts, ServiceAccountsArgs
from slipway.components.features.tunnel_users import TunnelUsers, TunnelUsersArgs
from slipway.components.gate import Deadline, Gate, GateArgs
from slipway.components.oci import account
from slipway.components.oci.dns import Dns, DnsArgs
from slipway.components.oci.host import Host, HostArgs
from slipway.components.oci.network import Network, NetworkArgs
from slipway.components.oci.state_copy import StateCopy
from slipway.components.oci.teardown import guarded, teardown_of
from slipway.components.oci.vcn import VcnArgs
from slipway.components.oke.addons import NamedAddons, NamedAddonsArgs
from slipway.components.oke.cluster import Cluster, ClusterArgs, NodePool, NodePoolArgs
from slipway.components.oke.identity import Identity, IdentityArgs
from slipway.components.oke.pool_settings import PoolSettings, PoolSettingsArgs
from slipway.components.oke.workload_identity import WorkloadIdentity, WorkloadIdentityArgs
from slipway.components.outputs import PlatformOutputs
from slipway.components.ready_host import HostKeys, ReadyHost, ReadyHostArgs
from slipway.components.steps import generated_key, on_host, record
from slipway.config.model import Config
from slipway.features.access import me
from slipway.features.pools.intent import Intent
from slipway.kubernetes import traefik
from slipway.kubernetes.probes.cluster import Nodes
from slipway.machines import CloudMachine
from slipway.names import POOL_LABEL
from slipway.oci.account import RECORD as ACCOUNT_RECORD
from slipway.oci.account import Account
from slipway.oci.credentials import OciSettings
from slipway.platforms.oke import firewall, nodes, sizing
from slipway.platforms.oke.existing import ExistingVcn
from slipway.platforms.oke.live import NETWORK_RECORD, ZONES_RECORD, network_record
from slipway.platforms.oke.node_pools import Pools, grow_pools, roll_pools
from slipway.platforms.oke.plan import MachinePlan
from slipway.platforms.oke.preflight import OkePlan
from slipway.platforms.oke.probes import ClusterRef
from slipway.platforms.oke.workload_identity import grants
from slipway.scripts import Script


@dataclass(frozen=True)
class OkeArgs:
    config: Config
    settings: OciSettings
    plan: MachinePlan
    intent: Intent
    existing_vcn: ExistingVcn | None
    account: Account
    provider: oci.Provider
    home_provider: oci.Provider


class Oke(Component):
    def __init__(self, name: str, args: OkeArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        copy = StateCopy()
        own = pulumi.ResourceOptions(providers=[args.provider], transformations=[copy.collect])
        super().__init__("index:Oke", name, pulumi.ResourceOptions.merge(own, opts))
        config, timeouts, names = args.config, args.config.timeouts, args.config.dns_names
        self._prefix, self._args = name, args
        self._placement = placement = account.Placement(args.account.compartment_id, config.cluster_tags)
        self._client_key = generated_key(f"{name}-client-key", self)

        self._network = network = self._build_network()
        ingress_address = network.ingress_address.ip_address
        teardown = teardown_of(
            self, config, args.settings, args.account.tenancy_id, args.account.compartment_id, network
        )
        sweep = teardown.sweep(network)

        bastion_address, bastion = self._host("bastion", user_data.BASTION_SETUP, sweep)
        admin_address, admin = self._host(
            "admin", user_data.admin_setup(args.plan.version, oci_cli=True), sweep, bastion
        )
        cluster = Cluster(
            f"{name}-cluster",
            ClusterArgs(placement, config.name, config.kubernetes, args.plan.version, network, config.protect),
            self.child(depends_on=[sweep]),
        )
        pools, placed = self._pools(cluster)
        dns = self._dns(cluster)

        access = self._access(admin, cluster)
        accounts = ServiceAccounts(
            f"{name}-service-accounts",
            ServiceAccountsArgs(access, config.service_accounts, config.registries),
            self.child(),
        )
        tools = follow_version(name, admin, config, self.child(depends_on=[access]))
        changes = self._pool_changes(admin, pools)
        counts = {pool: goal.least for pool, goal in sorted(args.intent.goals.items())}
        nodes_ready = Gate(
            f"{name}-nodes",
            GateArgs(
                deferred(Nodes, admin=admin.ssh, pools=counts),
                Deadline.of(timeouts, "nodes"),
                [it.pool_id for it in pools.values()],
            ),
            self.child(depends_on=[access, *pools.values(), placed, *changes.grow(access)]),
        )
        settings = PoolSettings(
            f"{name}-pool-settings", PoolSettingsArgs(access, config.pools, nodes_ready), self.child()
        )
        cleanup = teardown.workload_cleanup(admin.ssh, nodes_ready)
        deadline = Deadline.of(timeouts, "ingress")
        ingress = Ingress(
            f"{name}-ingress",
            IngressArgs(access, self._ingress_values(), ingress_address, names.apps, dns.private_ingress, deadline),
            self.child(depends_on=[cleanup, settings]),
        )
        tunnel = TunnelUsers(name, TunnelUsersArgs(config, bastion, cluster.endpoint), self.child())
        granted = [
            WorkloadIdentity(
                WorkloadIdentityArgs(it, cluster.cluster_id, placement.tags, args.home_provider), self.child()
            )
            for it in grants(config, placement.compartment_id)
        ]
        pool_ids = {pool: it.pool_id for pool, it in pools.items()}
        named = NamedAddonsArgs(config, cluster, access, nodes_ready, pool_ids, args.home_provider)
        provided = NamedAddons(name, named, self.child()).provided
        charts = AddonsArgs(config, access, [cleanup, settings], [accounts, ingress], ingress_address, provided)
        addons = Addons(name, charts, self.child())
        copy.declare(name, self.child())
        teardown.guard(addons, tools, *changes.roll(ingress), tunnel, *granted, dns, accounts, ingress)

        endpoint = pulumi.Output.concat("https://", cluster.endpoint)
        self.outputs = PlatformOutputs(
            endpoint, bastion_address, admin_address, ingress_address, names.apps, dns.name_servers, accounts.accounts
        )
        self.register_outputs(self.outputs.by_name())

    def _build_network(self) -> Network:
        args, config = self._args, self._args.config
        native_pods, services_label = config.kubernetes.native_pods, args.account.services_label
        vcn = args.existing_vcn or VcnArgs(
            self._placement, config.network.cidr, native_pods, args.account.services_id, services_label, config.protect
        )
        recorded = [record(f"{self._prefix}-{ACCOUNT_RECORD}", args.account.record(), self.child())]
        if existing := config.network.existing:
            settings = network_record(existing, args.settings.require("region"), args.account.compartment_id)
            recorded.append(record(f"{self._prefix}-{NETWORK_RECORD}", settings, self.child()))
        access = me.resolved(config).access
        rules = firewall.rules(access.allowed_cidrs, access.ingress_clients, native_pods=native_pods)
        if args.existing_vcn and not args.existing_vcn.nat_address:
            rules = [rule for rule in rules if rule.peer != firewall.NAT_ADDRESS]
        network = NetworkArgs(self._placement, vcn, rules, services_label, config.protect)
        return Network(self._prefix, network, self.child(depends_on=recorded))

    def _pools(self, cluster: Cluster) -> tuple[dict[str, NodePool], pulumi.Resource]:
        """The pools, and the record of the zones that they were placed by."""
        after = self.child(depends_on=[record_intent(self, self._prefix, self._args.intent)])
        pools = {
            pool: NodePool(f"{self._prefix}-pool-{plan.key}", NodePoolArgs(cluster, pool, plan), after)
            for pool, plan in self._args.plan.pools.items()
        }
        zones = {"zones": self._args.config.network.zones}
        return pools, record(f"{self._prefix}-{ZONES_RECORD}", zones, self.child(depends_on=list(pools.values())))

    def _pool_changes(self, admin: ReadyHost, pools: dict[str, NodePool]) -> PoolChanges:
        args = self._args
        groups = {name: (it.pool_id, len(args.plan.pools[name].zones)) for name, it in pools.items()}
        where = {"settings": args.settings, "compartment_id": args.account.compartment_id}
        spec = partial(
            deferred, Pools, admin=admin.ssh, ingress_address=self._network.ingress_address.ip_address, **where
        )
        return PoolChanges(self, args.config, args.intent, groups, spec, steps={"grow": grow_pools, "roll": roll_pools})

    def _dns(self, cluster: Cluster) -> Dns:
        args, config = self._args, self._args.config
        dns = DnsArgs(
            self._placement,
            args.settings,
            config.dns_names,
            self._network.vcn_id,
            default_view_id=args.existing_vcn.default_view_id if args.existing_vcn else None,
            api_address=cluster.endpoint.apply(lambda endpoint: endpoint.rpartition(":")[0]),
            ingress_address=self._network.ingress_address.ip_address,
            timeouts=config.timeouts,
            protect=config.protect,
        )
        return Dns(f"{self._prefix}-dns", dns, self.child())

    def _host(
        self, role: str, setup: user_data.Setup, sweep: pulumi.Resource, bastion: ReadyHost | None = None
    ) -> tuple[pulumi.Output[str], ReadyHost]:
        name, config = f"{self._prefix}-{role}", self._args.config
        keys = HostKeys(name, self._client_key, self.child())
        args = HostArgs(self._placement, role, self._args.plan.hosts[role], self._network, keys.user_data(setup))
        host = Host(name, args, self.child(depends_on=[sweep]))
        machine = deferred(CloudMachine.of, cloud="oci", machine_id=host.instance_id, settings=self._args.settings)
        ready = ReadyHostArgs(
            role, machine, host.address, keys, config.access.ssh_public_keys, config.timeouts, bastion
        )
        return host.address, ReadyHost(name, ready, self.child())

    def _access(self, admin: ReadyHost, cluster: Cluster) -> ClusterAccess:
        args, config = self._args, self._args.config
        reference = deferred(ClusterRef, cluster_id=cluster.cluster_id, region=args.settings.region)
        identity = Identity(
            f"{self._prefix}-identity",
            IdentityArgs(
                self._placement,
                config.name,
                args.account.tenancy_id,
                args.home_provider,
                admin,
                reference,
                group if isinstance(group := config.identity.existing, str) else None,
                config.timeouts,
                args.settings.model_copy(update={"region": args.account.home_region}),
            ),
            self.child(),
        )
        kubeconfig = on_host(
            f"{self._prefix}-kubeconfig",
            admin.ssh,
            Script("oke-kubeconfig", seconds=300),
            reference.apply(ClusterRef.model_dump_json),
            [admin.machine_id, cluster.cluster_id],
            self.child(depends_on=[identity]),
        )
        access = ClusterAccessArgs(admin, cluster.cluster_id, kubeconfig, config.timeouts)
        return ClusterAccess(self._prefix, access, self.child())

    def _ingress_values(self) -> dict[str, Any]:
        """The cluster makes the balancer, because only it learns when OKE replaces a node."""
        network = self._network
        annotations = {
            "oci.oraclecloud.com/load-balancer-type": "lb",
            "oci.oraclecloud.com/oci-network-security-groups": network.groups["ingress"].id,
            "oci.oraclecloud.com/security-rule-management-mode": "None",
            "service.beta.kubernetes.io/oci-load-balancer-subnet1": network.subnet_ids["ingress"],
            "service.beta.kubernetes.io/oci-load-balancer-shape": "flexible",
            "service.beta.kubernetes.io/oci-load-balancer-shape-flex-min": "10",
            "service.beta.kubernetes.io/oci-load-balancer-shape-flex-max": str(sizing.INGRESS_MAX_MBPS),
        }
        if pools := self._args.config.ingress_pools:
            annotations["oci.oraclecloud.com/node-label-selector"] = f"{POOL_LABEL} in ({','.join(sorted(pools))})"
        spec = {"type": "LoadBalancer", "loadBalancerIP": network.ingress_address.ip_address}
        taints = [nodes.PREEMPTIBLE_TAINT, *(taint for pool in pools.values() for taint in pool.taints)]
        return {
            "service": {"annotations": annotations, "spec": spec},
            **traefik.placement(POOL_LABEL, list(pools), taints),
        }


def build(config: Config, settled: OkePlan, opts: pulumi.ResourceOptions) -> PlatformOutputs:
    settings, where = settled.settings, settled.account
    provider = account.make_provider(f"{config.name}-oci", settings, where.region)
    home_provider = account.make_provider(f"{config.name}-oci-home", settings, where.home_region)
    args = OkeArgs(config, settings, settled.plan, settled.intent, settled.existing_vcn, where, provider, home_provider)
    return Oke(config.name, args, guarded(config, settings, where, opts)).outputs
