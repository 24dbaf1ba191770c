"""What kubeadm is told."""

import pytest
import yaml

from slipway.kubeadm import documents
from slipway.kubeadm.nodes import CONTROL_PLANE_TAINT, NodeSettings
from tests.support.kubeadm import Fleet


def test_the_cloud_provider_flag_never_reaches_the_api_server(monkeypatch):
    request = Fleet(monkeypatch).request("cp0")
    in_a_cloud = request.cluster.model_copy(update={"external_cloud": True})
    node, cluster = yaml.safe_load_all(documents.for_init(request.model_copy(update={"cluster": in_a_cloud})))
    flag = {"name": "cloud-provider", "value": "external"}
    assert flag in node["nodeRegistration"]["kubeletExtraArgs"]
    assert flag in cluster["controllerManager"]["extraArgs"]
    assert flag not in cluster["apiServer"]["extraArgs"]


@pytest.mark.parametrize(("compact", "taints"), [(True, []), (False, [CONTROL_PLANE_TAINT])])
def test_control_planes_take_workloads_only_in_a_compact_cluster(compact, taints):
    assert NodeSettings.of("control-plane", {}, [], ingress=False, compact=compact).taints == taints
