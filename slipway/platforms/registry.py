"""Where each platform's own code is. It is imported by name, so that a stack loads only its own cloud's SDK."""

from importlib import import_module
from typing import Any, NamedTuple


class Code(NamedTuple):
    components: str  # The module with `build`.
    preflight: str  # The module with `examine`.
    aws_layout: str = ""
    aws_strays: str = ""  # The module with `tagged`, for kinds that the other platforms on AWS do not make.


CODE = {
    "oke": Code("components.platforms.oke", "platforms.oke.preflight"),
    "eks": Code(
        "components.platforms.eks",
        "platforms.eks.preflight",
        "platforms.eks.layout:EksLayout",
        "platforms.eks.untracked",
    ),
    "aws-kubeadm": Code(
        "components.platforms.aws_kubeadm", "aws.preflight", "platforms.aws_kubeadm.layout:KubeadmLayout"
    ),
    "aws-okd": Code(
        "components.platforms.aws_okd",
        "platforms.aws_okd.preflight",
        "platforms.aws_okd.layout:OkdLayout",
        "platforms.aws_okd.untracked",
    ),
    "ssh-kubeadm": Code("components.platforms.ssh_kubeadm", "platforms.ssh_kubeadm.preflight"),
}


def load(place: str) -> Any:
    """`MODULE` or `MODULE:NAME`."""
    module, _, name = place.partition(":")
    found = import_module(f"slipway.{module}")
    return getattr(found, name) if name else found
