"""The real programs and images that a world is made of: fetched on first use, then cached."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from localcloud.toolchain import conda, debian, engine, qemu, system

VMS_VARIABLE = "LOCALCLOUD_VMS"


@dataclass(frozen=True)
class Toolchain:
    bin: Path
    kubernetes: dict[str, Path]  # The directory of each version's programs, oldest first. The last is `bin`.
    terraform_providers: dict[str, Path]
    engine: Path  # The directory of the Pulumi CLI.
    uses_go: bool  # Whether programs that only Go can build take their stand-ins' places.
    has_vms: bool = False  # Whether it has QEMU, and its mirror all that Debian's installer needs.

    @property
    def kubernetes_version(self) -> str:
        """The newest."""
        return list(self.kubernetes)[-1]

    def programs(self, kubernetes_version: str = "") -> Path:
        return self.kubernetes[kubernetes_version or self.kubernetes_version]

    def image(self, name: debian.ImageName) -> Path:
        return debian.image(name)


def ensure(pulumi: str = "") -> Toolchain:
    pulumi = pulumi or engine.chosen()
    system.require_linux_root()
    has_vms = bool(os.environ.get(VMS_VARIABLE))
    system.install_missing_tools()
    with ThreadPoolExecutor() as pool:
        images = [pool.submit(debian.image, name) for name in debian.PACKAGES]
        prefix = conda.prefix()
        providers = conda.terraform_providers(prefix) | conda.terraform_providers(conda.aws_prefix())
        previous = conda.previous_kubernetes_prefix()
        for image in images:
            image.result()
    if has_vms:
        qemu.root()
    kubernetes = {conda.PREVIOUS_KUBERNETES_VERSION: previous / "bin", conda.KUBERNETES_VERSION: prefix / "bin"}
    return Toolchain(prefix / "bin", kubernetes, providers, engine.folder(pulumi), pulumi == engine.CURRENT, has_vms)
