"""EKS through its whole life on localcloud, and a first `up` whose node group fails."""

import json

import pytest

from tests.support.e2e_aws import aws, hosts, terminate
from tools.rehearsal import proofs
from tools.rehearsal.secrets import assert_no_cluster_secret
from tools.rehearsal.stage import staged

pytestmark = pytest.mark.e2e


def replaces_a_node_behind_the_balancer(stage):
    before = hosts(stage, "worker")
    (group,) = [it for it in stage.inventory("target-group") if it["name"].startswith("http-")]
    pods = json.loads(stage.kubectl("get", "pods", "--namespace=apps", "-o=json").stdout)["items"]
    lost = next(it for it in before if it["privateAddress"] != pods[0]["status"]["hostIP"])
    terminate(stage, lost)

    def healthy():
        found = aws(stage, "elbv2", "describe_target_health", TargetGroupArn=group["id"])["TargetHealthDescriptions"]
        ids = {it["Target"]["Id"] for it in found if it["TargetHealth"]["State"] == "healthy"}
        return len(ids - {lost["id"]})

    proofs.eventually(healthy, len(before), seconds=300)
    proofs.ingress_reaches_the_pod(stage)


def names_a_missing_association_and_mends_it(stage):
    (role,) = [it for it in aws(stage, "iam", "list_roles")["Roles"] if it["RoleName"].startswith("eks-admin")]
    policy = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
    aws(stage, "eks", "disassociate_access_policy", clusterName="eks", principalArn=role["Arn"], policyArn=policy)
    assert "the policy association is at fault" in stage.slipway("status", "--json", check=False).stdout
    aws(stage, "eks", "delete_access_entry", clusterName="eks", principalArn=role["Arn"])
    proofs.eventually(
        lambda: "the access entry is at fault" in stage.slipway("status", "--json", check=False).stdout, True, 300
    )
    stage.up("--refresh", "--skip-preview")
    stage.slipway("status")


def takes_edits(stage):
    user = aws(stage, "iam", "create_user", UserName="ada")["User"]["Arn"]
    nodes = {it["id"] for it in hosts(stage, "worker")}
    with stage.editing_config() as config:
        config["slipway:access"]["principals"] = [{"arn": user, "role": "view", "namespaces": ["apps"]}]
        pools = config["slipway:pools"]
        pools["default"]["labels"] = {"tier": "web"}
        pools["batch"] = {"count": 1, "machine": "m7g.large", "spot": True, "taints": ["batch=yes:NoSchedule"]}
    stage.up("--skip-preview")
    assert nodes < {it["id"] for it in hosts(stage, "worker")}
    assert len(stage.kubectl("get", "nodes", "--selector=tier=web", "-o=name").stdout.split()) == len(nodes)
    assert "batch" in stage.kubectl("get", "nodes", "-l=slipway-pool=batch", "-o=jsonpath={..taints}").stdout
    held = aws(stage, "eks", "list_associated_access_policies", clusterName="eks", principalArn=user)
    assert held["associatedAccessPolicies"][0]["accessScope"]["namespaces"] == ["apps"]


def test_a_whole_life_with_a_slow_access_entry():
    with staged("eks") as stage:
        stage.localcloud("fault", "eks-slow-access", "seconds=60")
        stage.before = {}
        assert "has not taken effect" in stage.up("--skip-preview").stdout
        stage.localcloud("fault", "--clear")
        for proof in proofs.IN_USE:
            proof(stage)
        assert_no_cluster_secret(stage)
        stage.up("--refresh", "--expect-no-changes", "--skip-preview")
        replaces_a_node_behind_the_balancer(stage)
        takes_edits(stage)
        names_a_missing_association_and_mends_it(stage)
        proofs.holds_cloud_resources(stage)
        stage.localcloud("fault", "eks-leftovers")
        assert "KMS deletes no key at once" in stage.destroy("--skip-preview").stdout
        aws(stage, "iam", "delete_user", UserName="ada")
        proofs.nothing_is_left(stage)


def test_a_first_up_that_fails_names_each_cause_and_the_next_goes_on():
    with staged("eks") as stage:
        stage.before = {}
        stage.localcloud("fault", "eks-nodes-fail")
        stage.localcloud("fault", "eks-slow-access", "seconds=3600")
        with stage.editing_config() as config:
            config["slipway:timeouts"] = {"identity": "20s"}
        failed = stage.up("--skip-preview", check=False).stdout
        assert "gave up after 20s: the access entry for" in failed
        assert "EKS gave up on the pool default: NodeCreationFailure" in failed
        assert "eks-kubeconfig" not in stage.export()

        stage.localcloud("fault", "--clear")
        with stage.editing_config() as config:
            del config["slipway:timeouts"]
        stage.up("--skip-preview")
        assert [it["name"] for it in stage.inventory("node-group")] == ["default-2"]
        stage.destroy("--skip-preview")
        proofs.nothing_is_left(stage)
