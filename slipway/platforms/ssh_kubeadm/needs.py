"""What a stack asks of one existing machine."""

from slipway.config.check_names import HOSTS
from slipway.config.model import Config
from slipway.payload import Payload
from slipway.platforms.ssh_kubeadm import ports

_FIRST_MINOR_WITHOUT_CGROUP_V1 = 35


class Needs(Payload):
    name: str
    roles: list[str]
    ports: list[str]
    cgroup_v2: bool
    skip: list[str] = []  # noqa: RUF012 (pydantic copies it)

    @staticmethod
    def of(config: Config, name: str) -> "Needs":
        """It leaves out whatever may change on a live stack and has no bearing, since it is a gate's input."""
        roles = set(config.hosts[name].roles) - {"ingress"}
        if name == next(iter(config.hosts_with("admin") or config.hosts_with("control-plane"))):
            roles.add("admin")
        return Needs(
            name=name,
            roles=sorted(roles),
            ports=ports.served(config, name),
            cgroup_v2=config.kubernetes.minor >= _FIRST_MINOR_WITHOUT_CGROUP_V1,
            skip=[check for check in (*HOSTS, "wildcard") if check in config.preflight.skip],
        )

    @property
    def path(self) -> str:
        return f"hosts.{self.name}"

    @property
    def is_node(self) -> bool:
        return "control-plane" in self.roles or "worker" in self.roles

    @property
    def runs_kubelet(self) -> bool:
        return self.is_node or "etcd" in self.roles

    @property
    def downloads(self) -> list[str]:
        sites = ["dl.k8s.io", "pkgs.k8s.io", "registry.k8s.io"] if self.runs_kubelet else []
        sites += ["dl.k8s.io", "get.helm.sh"] if "admin" in self.roles else []
        return [f"https://{site}" for site in dict.fromkeys(sites)]
