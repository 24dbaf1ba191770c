"""The platform aws-kubeadm: which component waits for which."""

from collections.abc import Sequence
from dataclasses import dataclass

import pulumi

from slipway import user_data
from slipway.aws import listeners
from slipway.components.aws.identity import Identity, IdentityArgs
from slipway.components.aws.load_balancer import Target
from slipway.components.aws.site import Site, in_account
from slipway.components.base import Component
from slipway.components.features.tunnel_users import TunnelUsers, TunnelUsersArgs
from slipway.components.gate import Deadline
from slipway.components.kubeadm.args import KubeadmClusterArgs
from slipway.components.kubeadm.aws_rolling_update import Rolls
from slipway.components.kubeadm.backup import Backups, BackupsArgs, OnAws
from slipway.components.kubeadm.cluster import KubeadmCluster
from slipway.components.kubeadm.member import Member, ingress_members
from slipway.components.kubeadm.services import ClusterServices, ClusterServicesArgs
from slipway.components.outputs import PlatformOutputs
from slipway.config.model import Config, InstanceProfiles
from slipway.kubeadm.backup.locations import location_of
from slipway.platforms.aws_kubeadm import charts
from slipway.platforms.aws_kubeadm.preflight import AwsKubeadmPlan

_CONTROL_PLANE_SETUP = user_data.Setup("setup-aws-control-plane")


def build(config: Config, plan: AwsKubeadmPlan, opts: pulumi.ResourceOptions) -> PlatformOutputs:
    return AwsKubeadm(config.name, AwsKubeadmArgs(config, plan), in_account(config, plan.aws, opts)).outputs


@dataclass(frozen=True)
class AwsKubeadmArgs:
    config: Config
    plan: AwsKubeadmPlan


class AwsKubeadm(Component):
    def __init__(self, name: str, args: AwsKubeadmArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("index:AwsKubeadm", name, opts)
        config, plan, self._args = args.config, args.plan, args
        self._site = site = Site(self, name, config, plan.aws)
        self._rolls = Rolls(plan.changes, plan.aws.hosts)
        existing = config.identity.existing if isinstance(config.identity.existing, InstanceProfiles) else None
        place = location_of(config, config.backup, plan.aws.scope) if config.backup else None
        identity = IdentityArgs(plan.aws.scope, site.network.vpc_id, existing, site.tags, config.timeouts, place)
        self._identity = Identity(name, identity, self.child())
        admin = site.admin(user_data.admin_setup(f"v{config.kubernetes.version}"))
        control_planes = self._members("control-plane", _CONTROL_PLANE_SETUP)
        etcd, workers = (self._members(role, user_data.NODE_SETUP) for role in ("etcd", "worker"))
        profiles = [
            self._identity.gate(f"{name}-{it.name}-profile", it.host, self.child(depends_on=[it.host]))
            for it in control_planes
        ]

        apis = [site.balancer(purpose, _targets(control_planes)) for purpose in listeners.apis(config)]
        ingress = site.balancer("ingress", _targets(ingress_members(control_planes, workers)))
        dns = site.dns()

        controller = charts.cloud_controller(config.kubernetes.version, plan.aws.scope.region)
        api_deadline = Deadline.of(config.timeouts, "api")
        # A new target takes minutes to register, and kubeadm would give up on `api-int` meanwhile.
        registered = apis[0].gate(api_deadline, self.child(), checked_is_enough=True)
        before_init = [registered, *dns.private_api, *profiles]
        inputs = KubeadmClusterArgs(
            config,
            admin,
            control_planes,
            etcd,
            workers,
            before_init,
            controller,
            plan.founders,
            plan.release,
            plan.restore,
            self._rolls.args(site, plan.aws.settings, [*apis, ingress]),
        )
        cluster = KubeadmCluster(name, inputs, self.child())
        gates = [api.gate(api_deadline, self.child(depends_on=cluster.control_plane)) for api in apis]
        cleanup = site.teardown.workload_cleanup(admin.ssh, cluster.takes_pods)
        volumes = site.network.vpc_id.apply(
            lambda vpc_id: charts.volume_driver(
                config.name, plan.aws.scope.region, len(control_planes), site.tags, vpc_id
            )
        )
        address = ingress.balancer.dns_name
        services = ClusterServices(
            name,
            ClusterServicesArgs(config, cluster, {"volume-driver": volumes}, address, [ingress, *dns.private_ingress]),
            self.child(depends_on=[cleanup]),
        )
        # Without a pod network Traefik cannot run yet, so its targets cannot be healthy.
        if config.kubernetes.cni != "none":
            after_traefik = self.child(depends_on=[services.ingress])
            gates.append(ingress.gate(Deadline.of(config.timeouts, "ingress"), after_traefik))
        tunnel = TunnelUsers(name, TunnelUsersArgs(config, site.bastion), self.child())
        aws = OnAws(plan.aws.settings, plan.aws.scope, self._identity.backup_instructions)
        backups = (
            [Backups(name, BackupsArgs(config, config.backup, cluster, aws), self.child())] if config.backup else []
        )
        site.teardown.guard(tunnel, dns, ingress, services, *gates, *backups)

        self.outputs = site.outputs(site.balanced_endpoint, dns, services.accounts)
        self.register_outputs(self.outputs.by_name())

    def _members(self, role: str, setup: user_data.Setup) -> list[Member]:
        members = []
        for plan in self._args.plan.aws.with_role(role):
            host, ready = self._site.host(plan, setup, self._identity.profiles.get(role), self._rolls.turn_of(plan))
            pool = self._args.config.pools.get(plan.pool)
            of_pool = (plan.pool, pool.labels, pool.taints, pool.ingress) if pool else ()
            members.append(Member(plan.name, ready, host.address, host.private_name, *of_pool))
        return members


def _targets(members: Sequence[Member]) -> list[Target]:
    return [Target(it.name, it.address, it.host.machine_id) for it in members]
