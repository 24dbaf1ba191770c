"""A managed cluster with real kubelets, once per kind of pod network."""

from pathlib import Path

import pytest

from localcloud import kube, sandbox, toolchain
from localcloud.home import Home
from tests.support.localcloud import module_command

pytestmark = pytest.mark.e2e

MACHINE_WIDE = ("vm/overcommit_memory", "kernel/panic", "kernel/panic_on_oops", "net/netfilter/nf_conntrack_max")


def kernel_settings() -> dict[str, str]:
    return {name: path.read_text() for name in MACHINE_WIDE if (path := Path("/proc/sys", name)).exists()}


@pytest.mark.parametrize("mode", ["native", "overlay"])
def test_a_cluster_runs_pods_across_nodes(mode: str, tmp_path: Path) -> None:
    kube.prepare(toolchain.ensure())
    home, settings = Home(tmp_path), kernel_settings()
    try:
        assert sandbox.launch(home, module_command("tests.support.localcloud.kube", mode)).wait() == 0
    finally:
        sandbox.destroy(home)
    assert kernel_settings() == settings
