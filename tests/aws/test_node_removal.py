"""How a node leaves the load balancers."""

from types import SimpleNamespace

from slipway.aws import api
from slipway.aws.credentials import AwsSettings
from slipway.aws.node_removal import AwsNodeRemoval
from slipway.gates.wait import Ready


def test_a_target_leaves_only_once_its_successor_serves_and_all_looks_share_a_session(monkeypatch):
    states, sessions = {"old": "healthy", "other": "healthy", "new": "initial"}, []

    def describe(**_):
        listed = [{"Target": {"Id": id, "Port": 1}, "TargetHealth": {"State": it}} for id, it in states.items()]
        return {"TargetHealthDescriptions": listed}

    def deregister(**call):
        states[call["Targets"][0]["Id"]] = "draining"

    client = SimpleNamespace(describe_target_health=describe, deregister_targets=deregister)
    monkeypatch.setattr(api, "Api", lambda it: sessions.append(it) or SimpleNamespace(elbv2=client))
    departure = AwsNodeRemoval(settings=AwsSettings(region="us-west-2"), groups={"api": "arn"})

    assert "no healthy target yet" in departure.release("old", "new").saw
    assert states["old"] == "healthy"
    states["new"] = "healthy"
    assert "letting go" in departure.release("old", "new").saw
    assert states.pop("old") == "draining"
    assert isinstance(departure.release("old", "new"), Ready)
    assert len(sessions) == 1
