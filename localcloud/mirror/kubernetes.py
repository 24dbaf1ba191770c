"""pkgs.k8s.io: packages with upstream's names, paths, units and dependencies.

Their programs lead to the toolchain's, which every host has mounted, so no host downloads or stores a copy.
"""

import tempfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from localcloud.machines.runtime import KUBERNETES
from localcloud.mirror import debs
from localcloud.mirror.files import fingerprint, place
from localcloud.toolchain import Toolchain
from localcloud.toolchain.cache import cached

SOURCES = Path(__file__).with_name("packages")
_UNITS = "usr/lib/systemd/system"


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    description: str
    depends: str = ""
    files: dict[str, Path | str] = field(default_factory=dict)  # A file to copy, or the text.
    links: dict[str, str] = field(default_factory=dict)


def prepare(toolchain: Toolchain) -> Path:
    key = f"{list(toolchain.kubernetes)} {toolchain.image('node')} {fingerprint(Path(__file__), SOURCES)}"
    return cached("mirror-kubernetes", key, partial(_build, toolchain))


def catalogue(version: str, cni_plugins: Path) -> list[Package]:
    programs = f"{KUBERNETES}/{version}"
    kubelet: dict[str, Path | str] = {
        "usr/bin/kubelet": (SOURCES / "kubelet.sh").read_text().replace("@PROGRAMS@", programs),
        "usr/lib/kubelet/sandbox.conf": SOURCES / "sandbox.yaml",
        f"{_UNITS}/kubelet.service": SOURCES / "kubelet.conf",
        "etc/default/kubelet": "KUBELET_EXTRA_ARGS=\n",
        "etc/kubernetes/manifests/.kubelet-keep": "",
        "var/lib/kubelet/.kubelet-keep": "",
        "DEBIAN/conffiles": "/etc/default/kubelet\n",
        **{f"DEBIAN/{name}": SOURCES / "maintainer.sh" for name in ("postinst", "prerm", "postrm")},
    }
    needs = "iptables (>= 1.4.21), kubernetes-cni (>= 1.2.0), mount, util-linux"
    drop_in: dict[str, Path | str] = {f"{_UNITS}/kubelet.service.d/10-kubeadm.conf": SOURCES / "kubeadm.conf"}
    plugins: dict[str, Path | str] = {f"opt/cni/bin/{plugin.name}": plugin for plugin in cni_plugins.iterdir()}
    return [
        Package("kubelet", version, "The node agent", needs, kubelet),
        Package("kubeadm", version, "The installer", files=drop_in, links={"usr/bin/kubeadm": f"{programs}/kubeadm"}),
        Package("kubectl", version, "The client", links={"usr/bin/kubectl": f"{programs}/kubectl"}),
        Package("kubernetes-cni", "1.7.1", "The reference network plugins, as Debian builds them", files=plugins),
        Package("cri-tools", f"{version.rpartition('.')[0]}.0", "Empty, since localcloud has no crictl"),
    ]


def _build(toolchain: Toolchain, tree: Path) -> None:
    with debs.new_key("pkgs.k8s.io") as gpg:  # As upstream, each minor has a repository, and all have one key.
        for version in toolchain.kubernetes:
            root = tree / f"pkgs.k8s.io/core:/stable:/v{version.rpartition('.')[0]}/deb"
            with tempfile.TemporaryDirectory(prefix="localcloud-debs-") as temporary:
                for package in catalogue(version, toolchain.image("node") / "usr/lib/cni"):
                    _lay_out(package, Path(temporary, package.name))
                    debs.pack(Path(temporary, package.name), root / "amd64")
            debs.publish(gpg, root, {"Packages": debs.index(root)}, {"Origin": "pkgs.k8s.io"})
            (root / "Release.key").write_text(debs.public_key(gpg))


def _lay_out(package: Package, root: Path) -> None:
    control = {
        "Package": package.name,
        "Version": f"{package.version}-1.1",
        "Architecture": "amd64",
        "Maintainer": "localcloud <localcloud@example.com>",
        "Depends": package.depends,
        "Description": package.description,
    }
    files = {**package.files, "DEBIAN/control": "".join(f"{key}: {value}\n" for key, value in control.items() if value)}
    for name, content in files.items():
        data = content.read_bytes() if isinstance(content, Path) else content.encode()
        place(root / name).write_bytes(data)
        (root / name).chmod(0o755 if data.startswith((b"#!", b"\x7fELF")) else 0o644)
    for name, target in package.links.items():
        place(root / name).symlink_to(target)
    for directory in (root, *root.rglob("*/")):  # Whatever the umask.
        directory.chmod(0o755)
