"""The platform eks: which component waits for which."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pulumi
from pulumi_aws import iam

from slipway import user_data
from slipway.aws import policy as aws_policy
from slipway.components.aws.site import Site, in_account
from slipway.components.base import Component, deferred
from slipway.components.eks.access import Access, AccessArgs
from slipway.components.eks.addons import ClusterAddons, ClusterAddonsArgs, NodeAddons
from slipway.components.eks.cluster import Cluster, ClusterArgs
from slipway.components.eks.named_addons import NamedAddons, NamedAddonsArgs
from slipway.components.eks.node_groups import NodeGroups, NodeGroupsArgs
from slipway.components.eks.pod_identity import of_accounts
from slipway.components.eks.roles import Role, RoleArgs
from slipway.components.features.addons import Addons, AddonsArgs
from slipway.components.features.admin_tools import follow_version
from slipway.components.features.ingress import Ingress, IngressArgs
from slipway.components.features.pool_changes import PoolChanges, record_intent
from slipway.components.features.service_accounts import ServiceAccounts, ServiceAccountsArgs
from slipway.components.features.tunnel_users import TunnelUsers, TunnelUsersArgs
from slipway.components.gate import Deadline, Gate, GateArgs
from slipway.components.outputs import PlatformOutputs
from slipway.config.model import Config
from slipway.config.short_names import POLICY
from slipway.features.addons import catalog
from slipway.kubernetes import traefik
from slipway.kubernetes.probes.cluster import Nodes
from slipway.names import POOL_LABEL
from slipway.platforms.eks import policy
from slipway.platforms.eks.node_groups import Pools, grow_pools, roll_pools
from slipway.platforms.eks.preflight import EksPlan


def build(config: Config, plan: EksPlan, opts: pulumi.ResourceOptions) -> PlatformOutputs:
    return Eks(config.name, EksArgs(config, plan), in_account(config, plan.aws, opts)).outputs


@dataclass(frozen=True)
class EksArgs:
    config: Config
    plan: EksPlan


class Eks(Component):
    def __init__(self, name: str, args: EksArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("index:Eks", name, opts)
        config, timeouts, scope = args.config, args.config.timeouts, args.plan.aws.scope
        site, intent = Site(self, name, config, args.plan.aws), args.plan.intent

        def host_role(part: str, whose: str, *policies: str) -> Role:
            about, managed = f"{whose} of the Slipway cluster {name}", [policy.managed(scope, it) for it in policies]
            return Role(f"{name}-{part}", RoleArgs(about, aws_policy.trust(), site.tags, managed), self.child())

        admin_role = host_role("admin", "The admin host")
        profile = iam.InstanceProfile(f"{name}-admin", role=admin_role.role_name, tags=site.tags, opts=self.child())
        admin = site.admin(user_data.admin_setup(f"v{config.kubernetes.version}"), profile.name)
        cluster = Cluster(
            f"{name}-cluster",
            ClusterArgs(config, args.plan.aws.settings, scope, site, args.plan.addon_versions),
            self.child(),
        )
        entries = Access(name, AccessArgs(config, cluster, admin, admin_role.arn), self.child())
        access = entries.access
        identities = of_accounts(config, cluster, self.child())
        arns = {account: it.role_arn for account, it in identities.items()}
        wanted = ServiceAccountsArgs(access, config.service_accounts, config.registries, arns)
        accounts = ServiceAccounts(f"{name}-service-accounts", wanted, self.child())

        node_role, first = (
            host_role("nodes", "The nodes", *policy.NODE_POLICIES),
            NodeAddons(name, cluster, self.child(), network_policy=POLICY in catalog.short(config)),
        )
        pools = NodeGroups(
            name,
            NodeGroupsArgs(config, args.plan.pools, site, cluster, node_role, first),
            self.child(depends_on=[record_intent(self, name, intent)]),
        )
        tools = follow_version(name, admin, config, self.child(depends_on=[access]))
        groups = {pool: (it.node_group_name, args.plan.pools[pool].spread) for pool, it in pools.groups.items()}
        changes = PoolChanges(
            self,
            config,
            intent,
            groups,
            partial(deferred, Pools, admin=admin.ssh, cluster=cluster.reference),
            steps={"grow": grow_pools, "roll": roll_pools},
        )
        counts = {pool: goal.least for pool, goal in sorted(intent.goals.items())}
        probe, guards = deferred(Nodes, admin=admin.ssh, pools=counts), [it.arn for it in pools.groups.values()]
        nodes = Gate(
            f"{name}-nodes",
            GateArgs(probe, Deadline.of(timeouts, "nodes"), guards),
            self.child(depends_on=[access, pools, *changes.grow(access, pools)]),
        )
        later = ClusterAddonsArgs(cluster, list(pools.groups.values()), access, site.network.vpc_id, timeouts)
        cleanup = site.teardown.workload_cleanup(admin.ssh, nodes, ClusterAddons(name, later, self.child()))

        balancer, behind = site.balancer("ingress", None), config.ingress_pools or config.pools
        attached = [it for pool in behind for it in pools.attach(pool, balancer, self.child(depends_on=[balancer]))]
        dns, deadline = site.dns(), Deadline.of(timeouts, "ingress")
        address, before_gate = balancer.balancer.dns_name, [*attached, *dns.private_ingress]
        ingress = Ingress(
            f"{name}-ingress",
            IngressArgs(access, _ingress_values(config), address, site.names.apps, before_gate, deadline),
            self.child(depends_on=[cleanup]),
        )
        least = sum(counts[pool] for pool in behind)
        targets = balancer.gate(deadline, self.child(depends_on=[ingress]), least=least)
        tunnel = TunnelUsers(name, TunnelUsersArgs(config, site.bastion, cluster.cluster_id), self.child())
        named = NamedAddonsArgs(config, cluster, access, list(pools.groups.values()), pools.scaling_group)
        provided = NamedAddons(name, named, self.child()).provided
        charts = AddonsArgs(config, access, [cleanup], [accounts, ingress], address, provided)
        addons = Addons(name, charts, self.child())
        site.teardown.guard(
            addons, tools, *changes.roll(targets), tunnel, *identities.values(), dns, entries, accounts, targets
        )

        self.outputs = site.outputs(cluster.cluster_id, dns, accounts.accounts)
        self.register_outputs(self.outputs.by_name())


def _ingress_values(config: Config) -> dict[str, Any]:
    pools = config.ingress_pools
    return {
        **traefik.on_node_ports(),
        **traefik.placement(POOL_LABEL, list(pools), [taint for pool in pools.values() for taint in pool.taints]),
    }
