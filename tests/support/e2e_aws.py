"""What end-to-end tests read and do in a stage's AWS account."""

import json

from tools.rehearsal.stage import BIN

_CALL = """
import boto3, json, sys
region, service, operation, arguments = sys.argv[1:]
print(json.dumps(getattr(boto3.client(service, region), operation)(**json.loads(arguments)), default=str))
"""


def aws(stage, service, operation, **arguments):
    call = (stage.config["aws:region"], service, operation, json.dumps(arguments))
    return json.loads(stage.run(BIN / "python", "-c", _CALL, *call).stdout)


def hosts(stage, role=None):
    found = [item for item in stage.inventory("instance") if role in (None, item["tags"]["slipway-role"])]
    return sorted(found, key=lambda item: item["name"])


def api_targets(stage):
    (group,) = [item for item in stage.inventory("target-group") if item["name"].startswith("api-")]
    found = aws(stage, "elbv2", "describe_target_health", TargetGroupArn=group["id"])["TargetHealthDescriptions"]
    return {target["Target"]["Id"]: target["TargetHealth"]["State"] for target in found}


def ask_etcd(stage, host, path, body="{}"):
    pki = "/etc/kubernetes/pki/etcd"
    keys = ["--cacert", f"{pki}/ca.crt", "--cert", f"{pki}/server.crt", "--key", f"{pki}/server.key"]
    curl = ["curl", "--silent", "--fail", *keys, "--data", body, f"https://127.0.0.1:2379/v3/cluster/member/{path}"]
    return json.loads(stage.localcloud("exec", host["name"], "--", *curl).stdout)


def assert_etcd_is_on(stage, role):
    members = ask_etcd(stage, hosts(stage, role)[0], "list")["members"]
    assert {(member["peerURLs"][0], member.get("isLearner", False)) for member in members} == {
        (f"https://{host['privateAddress']}:2380", False) for host in hosts(stage, role)
    }


def terminate(stage, *doomed):
    aws(stage, "ec2", "terminate_instances", InstanceIds=[host["id"] for host in doomed])
