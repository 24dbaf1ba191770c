"""The registry's images. They hold links to the programs that hosts share with their containers, so pulls are quick."""

from pathlib import Path

from localcloud.errors import run_tool
from localcloud.kube import images
from localcloud.kube.images import Image, Layer, Link
from localcloud.machines.runtime import DEBIAN, KUBERNETES, PROGRAMS
from localcloud.toolchain import Toolchain, go

SOURCES = Path(__file__).with_name("programs")
# The world's controllers, which stand-ins run in their pods.
CONTROLLERS = [Path(images.__file__).with_name(f"{name}.py") for name in ("api", "cloud_controller", "provisioner")]
_BIN = "usr/local/bin"
_FIREWALL = [f"{family}tables{action}" for family in ("ip", "ip6") for action in ("", "-save", "-restore")]

_DEBIAN: Layer = {
    **{name: Link(f"usr/{name}") for name in ("bin", "sbin", "lib", "lib64")},
    **{f"usr/{name}": Link(f"{DEBIAN}/{name}") for name in ("bin", "sbin", "lib", "lib64")},
    **{f"etc/alternatives/{name}": Link("/usr/sbin/xtables-nft-multi") for name in _FIREWALL},
    **images.ACCOUNTS,
}


def catalogue(toolchain: Toolchain, etcd: Path) -> list[Image]:
    busybox = images.busybox(toolchain.image("node"))
    stand_ins: Layer = {
        **{f"opt/localcloud/mirror/programs/{module.name}": module for module in sorted(SOURCES.glob("*.py"))},
        **{f"opt/localcloud/kube/{module.name}": module for module in CONTROLLERS},
        **{f"{_BIN}/{name}": SOURCES / f"{name}.sh" for name in ("idle", "operator", "python")},
    }
    traefik: Layer = {f"{_BIN}/traefik": Link(f"{PROGRAMS}/traefik"), "entrypoint.sh": images.TRAEFIK_ENTRYPOINT}
    found = [
        *(
            image
            for version in toolchain.kubernetes
            for image in _for_kubeadm(toolchain, version, busybox=busybox, debian_etcd=etcd)
        ),
        # The first is containerd's own default.
        *(images.pause(name, busybox) for name in ("registry.k8s.io/pause:3.8", images.PAUSE)),
        Image(images.BUSYBOX, (busybox,), command=("sh",)),
        _on_debian(images.TRAEFIK, traefik, "/entrypoint.sh"),
        _on_debian("registry.k8s.io/localcloud/stand-ins:1", stand_ins),
        *([_aws_cloud_controller()] if toolchain.uses_go else []),
    ]
    return list({image.name: image for image in found}.values())


def _for_kubeadm(toolchain: Toolchain, version: str, *, busybox: Layer, debian_etcd: Path) -> list[Image]:
    kubeadm = toolchain.programs(version) / "kubeadm"
    names = run_tool(kubeadm, "config", "images", "list", f"--kubernetes-version=v{version}").split()
    wanted = {name.rpartition("/")[2].partition(":")[0]: name for name in names}
    shared = f"{KUBERNETES}/{version}"
    proxy: Layer = {f"{_BIN}/kube-proxy": SOURCES / "kube-proxy.sh", "opt/kube-proxy": Link(f"{shared}/kube-proxy")}
    return [
        images.pause(wanted["pause"], busybox),
        *(
            _on_debian(wanted[name], {f"{_BIN}/{name}": Link(f"{shared}/{name}")})
            for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
        ),
        _on_debian(wanted["kube-proxy"], proxy),
        _on_debian(wanted["coredns"], {"coredns": SOURCES / "coredns.sh"}, "/coredns"),
        _on_debian(wanted["etcd"], _etcd(wanted["etcd"], toolchain, debian_etcd)),
    ]


def _etcd(image: str, toolchain: Toolchain, debian_etcd: Path) -> Layer:
    """Debian has etcd 3.5, which stands in for 3.6 in a world without Go."""
    is_old = ":3.5." in image
    is_built = toolchain.uses_go and not is_old
    programs = {it.name: it.binary() if is_built else debian_etcd / "usr/bin" / it.name for it in go.ETCD}
    return {
        "opt/etcd": programs["etcd"],
        "opt/etcd.sh": SOURCES / "etcd.sh",
        f"{_BIN}/etcd": SOURCES / ("etcd.sh" if is_old or is_built else "etcd-as-3.6.sh"),
        f"{_BIN}/etcdctl": programs["etcdctl"],
        **({} if is_old else {f"{_BIN}/etcdutl": programs["etcdutl"]}),  # Upstream's has it from 3.6.5-0 on.
    }


def _aws_cloud_controller() -> Image:
    files = {"opt/controller": go.AWS_CLOUD_CONTROLLER.binary(), "start": SOURCES / "aws-cloud-controller.sh"}
    return _on_debian("registry.k8s.io/localcloud/aws-cloud-controller-manager:1", files, "/start")


def _on_debian(name: str, files: Layer, *entrypoint: str) -> Image:
    return Image(name, (_DEBIAN, files), entrypoint)
