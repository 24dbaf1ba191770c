"""The config, the region's offers and the live stack, settled into what to build. What is live asks for nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from slipway.config.model import Config, Pool
from slipway.config.problems import warning
from slipway.features.pools.intent import group_key
from slipway.platforms.oke import offers, sizing
from slipway.platforms.oke.live import LiveState
from slipway.platforms.oke.live_pools import LivePool
from slipway.platforms.oke.offers import Offers, Shape
from slipway.platforms.oke.problem_log import ProblemLog

_DEFAULT_HOST_SHAPE = "VM.Standard.E5.Flex"


@dataclass(frozen=True)
class HostPlan:
    shape: str
    zone: str
    image_id: str


@dataclass(frozen=True)
class PoolPlan:
    settings: Pool
    shape: str
    zones: Sequence[str]
    image_id: str
    max_native_pods: int
    key: str
    size: int
    keeps_size: bool = False  # The steps and the autoscaler resize a live pool, and Pulumi must not undo that.
    has_script: bool = False  # Whether the live pool has a start-up script.


@dataclass(frozen=True)
class MachinePlan:
    version: str
    hosts: Mapping[str, HostPlan]
    pools: Mapping[str, PoolPlan]


def host_machines(config: Config) -> dict[str, str]:
    named = {"bastion": config.bastion.machine, "admin": config.admin.machine}
    return {role: machine or _DEFAULT_HOST_SHAPE for role, machine in named.items()}


def is_live(built: LiveState, role: str, machine: str) -> bool:
    return bool(built.host(role).get("shape", "").lower() == machine.lower())


class Planner:
    """Its plan has gaps wherever `log` got an error."""

    def __init__(self, config: Config, offered: Offers, built: LiveState, log: ProblemLog) -> None:
        self._config, self._offered, self._built, self._log = config, offered, built, log

    def plan(self) -> MachinePlan:
        version = self._built.kept_version(self._config) or self._version()
        hosts = {role: self._host(role, machine) for role, machine in host_machines(self._config).items()}
        pools = {name: self._pool(name, pool, version) for name, pool in self._config.pools.items()}
        return MachinePlan(
            version,
            {role: host for role, host in hosts.items() if host},
            {name: pool for name, pool in pools.items() if pool},
        )

    def _version(self) -> str:
        wanted = self._config.kubernetes.version
        with self._log.checking("versions", "kubernetes.version"):
            return offers.choose_version(wanted, self._offered.versions)
        if self._log.refused:
            return ""
        if wanted.count(".") == 2:
            return f"v{wanted}"
        with self._log.requiring("versions", "kubernetes.version"):
            return offers.choose_version(wanted, offers.versions_of(self._offered.node_images))
        return ""

    @cached_property
    def _zones(self) -> Sequence[str]:
        wanted, offered = self._config.network.zones, list[str]()
        with self._log.requiring("zones", "network.zones"):
            offered = sorted(self._offered.zones)
        if not offered:
            return []
        live = {zone for it in self._built.pools if it.pool in self._config.pools for zone in it.zones}
        machines = {pool.machine.lower() for pool in self._config.pools.values()}
        machines |= {machine.lower() for machine in host_machines(self._config).values()}
        shapes = [shape for shape in self._shapes or () if shape.name.lower() in machines]
        with self._log.checking("zones", "network.zones"):
            return offers.choose_zones(wanted, offered, lambda it: (it in live, sum(it in s.zones for s in shapes)))
        return offered

    @cached_property
    def _shapes(self) -> Sequence[Shape] | None:
        with self._log.checking("machines", "pools"):
            return self._offered.shapes
        return None

    def _shape(self, path: str, machine: str) -> Shape | None:
        if not self._zones:
            return None
        if self._shapes is not None:
            with self._log.checking("machines", path):
                return offers.choose_shape(path, machine, self._shapes, self._zones)
            if "machines" not in self._config.preflight.skip:
                return None
        return Shape.assumed(machine, self._zones)

    def _host(self, role: str, machine: str) -> HostPlan | None:
        if is_live(self._built, role, machine):
            live = self._built.host(role)
            return HostPlan(live["shape"], live["availabilityDomain"], live["sourceDetails"]["sourceId"])
        path, image_id = f"{role}.machine", ""
        if not (shape := self._shape(path, machine)):
            return None
        with self._log.requiring("images", path):
            image_id = offers.choose_host_image(path, self._offered.host_images(shape.name), shape)
        return HostPlan(shape.name, min(shape.zones.intersection(self._zones)), image_id)

    def _pool(self, name: str, pool: Pool, version: str) -> PoolPlan | None:
        path = f"pools.{name}"
        for live in self._built.fitting(self._config, name):
            if sorted(self._moved(live)) == sorted(live.zones):
                if live.allows_imds_v1:
                    self._log.add(live.imds_notice())
                build = live.shape, live.zones, live.image_id, live.max_native_pods
                return PoolPlan(pool, *build, live.key, live.size, keeps_size=True, has_script=live.has_script)
        if not (shape := self._shape(f"{path}.machine", pool.machine)):
            return None
        if self._shapes is not None:
            with self._log.checking("machines", f"{path}.machine"):
                offers.check_node_shape(f"{path}.machine", shape, self._offered.node_shapes)
        if sizing.is_flexible(shape.name):
            with self._log.checking("machines", path):
                offers.check_size(path, shape, sizing.ocpus(pool), sizing.memory_gb(pool))
        image_id = pool.image or ""
        # Without a version there is an error already, and a missing image would only repeat it.
        if version and not image_id:
            with self._log.requiring("images", f"{path}.image"):
                image_id = offers.choose_node_image(f"{path}.image", self._offered.node_images, version, shape)
        # A successor starts empty, and the roll fills it.
        number = max((it.number for it in self._built.groups(name)), default=0) + 1
        build = shape.name, self._spread(name, shape), image_id, sizing.max_native_pods(pool, shape.vnics)
        return PoolPlan(pool, *build, group_key(name, number), pool.count if number == 1 else 0)

    def _moved(self, live: LivePool) -> Sequence[str]:
        """A live pool stays where it is whatever the region offers by now, unless its zones were edited."""
        if self._built.has_zones(self._config.network.zones) or not self._zones:
            return live.zones
        on_offer = {zone for shape in self._shapes or () if shape.name == live.shape for zone in shape.zones}
        usable = self._zones if self._shapes is None else on_offer.union(live.zones)
        return self._spread(live.pool, Shape(live.shape, frozenset(usable))) or live.zones

    def _spread(self, name: str, shape: Shape) -> list[str]:
        """Zones that lack the shape are left out when Slipway chooses, and refused when the config names them."""
        path, wanted = f"pools.{name}.machine", self._config.network.zones
        usable = [zone for zone in self._zones if zone in shape.zones]
        named = isinstance(wanted, int) or len(wanted or ()) == len(self._zones)
        if not named or not (lacking := [zone for zone in self._zones if zone not in usable]):
            return usable
        if isinstance(wanted, int) and usable:
            message = f"only {len(usable)} of the {wanted} zones have {shape.name}, so the pool uses no more."
            self._log.add(warning("zones", path, message, "Use another shape, or lower network.zones."))
        else:
            with self._log.checking("zones", path):
                raise offers.absent_from(path, shape, lacking)
        return usable
