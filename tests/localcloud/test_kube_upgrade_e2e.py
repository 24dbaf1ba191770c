"""A managed cluster's upgrade, its drains and its nodes' faults, with real kubelets."""

import json
import threading

from tests.support.localcloud.kube import Rig, eventually
from tests.support.localcloud.world import in_world


@in_world
def test_the_api_answers_through_an_upgrade_and_drains_obey_budgets(world):
    old, new = world.toolchain.kubernetes
    rig = Rig("native", world, version=old)
    rig.firewall(6443, 12250)
    rig.cluster.start()

    def state(node):
        status = (rig.cluster.api.get(f"/api/v1/nodes/{node.spec.known_as}") or {}).get("status")
        return status and (status["nodeInfo"]["kubeletVersion"], status["conditions"][-1]["status"])

    first = rig.add_node(rig.ports[0], version=old)
    eventually("the first node is Ready", lambda: state(first) == (f"v{old}", "True"))
    rig.start_pod("app", "node1", "trap exit TERM; sleep inf & wait")
    rig.kubectl("create", "pdb", "app", "--selector=run=app", "--min-available=1")

    answers, upgrade = [], threading.Thread(target=rig.cluster.upgrade, args=(new,))
    upgrade.start()
    while upgrade.is_alive():
        answers.append(json.loads(rig.kubectl("get", "--raw=/version"))["gitVersion"])
    assert (answers[0], answers[-1]) == (f"v{old}", f"v{new}") and answers == sorted(answers)
    assert rig.kubectl("get", "endpoints/kubernetes", "-o=jsonpath={..ip}") == rig.api.address

    world.faults.inject("node-not-ready", {})
    world.faults.inject("kubelet-fails", {"version": f"v{new}"})
    second = rig.add_node(rig.ports[1], version=new)
    journal = ["journalctl", "--unit=kubelet"]
    eventually("the new kubelet fails", lambda: f"Kubernetes v{new}".encode() in second.machine.run(journal).stdout)
    assert not second.registered()
    world.faults.clear("kubelet-fails")
    eventually("it registers", second.registered)
    eventually("the pod runs", lambda: rig.run("kubectl", "exec", "app", "--", "true").returncode == 0)
    assert (state(first), state(second)) == ((f"v{old}", "True"), (f"v{new}", "False"))
    world.faults.clear()
    eventually("it heals", lambda: state(second) == (f"v{new}", "True"))

    eventually("only the budget's pod is left", lambda: first.drain() == ["default/app"])
    assert rig.kubectl("get", "pod/app", "-o=jsonpath={.metadata.deletionTimestamp}") == ""
    rig.kubectl("delete", "pdb/app")
    eventually("the node is empty", lambda: first.drain() == [])
    rig.cluster.stop()
