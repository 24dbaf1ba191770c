"""The bench reports what it finds, and the model notices a false dependency."""

import json

from tests.support import eks
from tools.bench.__main__ import main
from tools.bench.floors import floor
from tools.bench.model import Model
from tools.bench.programs import config_of


def test_a_miss_and_a_figure_that_breaks_fail_the_run_and_lose_no_other(tmp_path):
    def figures(name):
        assert name != "check"
        return [(f"{name} held", 1, 1), (f"{name} missed", 1.101, 1.1), (f"{name} free", 90, None)]

    complaint = main(["check", "ready"], tmp_path, figures).splitlines()
    assert [line.split(";")[0].strip() for line in complaint] == ["Missed:", "check could not be taken", "ready missed"]
    written = json.loads((tmp_path / "bench.json").read_text())
    assert (len(written), written[1]) == (3, {"name": "ready missed", "value": 1.101, "target": 1.1})
    assert main(["ready"], tmp_path, lambda _: [("held", 1, 1)]) is None
    assert "no figure redy" in main(["redy"], tmp_path)


def test_eks_is_near_its_floor_unless_its_control_plane_waits_for_nat(monkeypatch):
    graph, least = eks.shipped(), floor(config_of("eks"))
    assert least < Model(graph).seconds <= 1.1 * least
    cluster, routes = eks.one(graph, "Cluster"), graph.of_type(":Route")
    assert set(routes) <= graph.before(eks.one(graph, "NodeGroup"))
    monkeypatch.setattr(cluster, "waits_for", [*cluster.waits_for, *(it.urn for it in routes)])
    slow = Model(graph)
    assert slow.seconds > 1.1 * least
    assert eks.one(graph, "NatGateway") in slow.path()
