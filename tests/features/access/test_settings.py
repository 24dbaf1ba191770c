"""What the settings for registries, tunnel users and workload identity refuse."""

import pytest

from slipway.keys import generate
from tests.support.config import HOSTS, errors, problems

KEY = generate().public
GHCR = {"server": "ghcr.io", "username": "bot", "password": {"secure": "v1:x"}, "serviceAccounts": "deployer"}
OCIR = {"region": "us-ashburn-1", "namespace": "acme"}
READ = {"verb": "read", "resourceType": "objects"}
GET = {"actions": "s3:GetObject", "resources": "arn:aws:s3:::reports/*"}


def tunnel(users, **access):
    return {"access": {"allowedCidrs": "198.51.100.0/24", "tunnelUsers": users, **access}}


def registry(name="ghcr", **changes):
    return {"registries": {name: GHCR | changes}}


def account(**settings):
    return {"serviceAccounts": {"app": {"namespace": "apps", **settings}}}


@pytest.mark.parametrize(
    ("stack", "changes"),
    [
        ("dev", tunnel({"ci": KEY}) | registry(server=None, ocir=OCIR)),
        ("dev", account(ociPermissions=READ | {"where": {"target.bucket.name": "reports"}})),
        ("eks", account(awsPermissions=GET, awsPolicies="arn:aws:iam::aws:policy/service-role/Some")),
        ("metal", {"access": {"tunnelUsers": {"ci": [KEY]}}} | registry(server="https://Git.example.com:5050/a/")),
    ],
)
def test_sound_settings_pass(stack, changes):
    assert errors(stack, **changes) == {}


@pytest.mark.parametrize(
    ("stack", "changes", "path", "words"),
    [
        ("dev", tunnel({"ci,slipway": KEY}), "access.tunnelUsers", "login's name"),
        ("dev", tunnel({"ci\nMatch all": KEY}), "access.tunnelUsers", "login's name"),
        ("dev", tunnel({"slipway": KEY}), "access.tunnelUsers.slipway", "needs this login"),
        ("dev", tunnel({"ci": []}), "access.tunnelUsers.ci", "needs a public key"),
        ("dev", tunnel({"ci": f'command="sh" {KEY}'}), "access.tunnelUsers.ci", "options"),
        ("dev", tunnel({"ci": KEY}, sshPublicKeys=KEY), "access.tunnelUsers.ci", "has a shell"),
        ("dev", tunnel([{"name": "ci"}]), "access.tunnelUsers", "expected a map"),
        ("metal", tunnel({"ci": KEY}), "access.allowedCidrs", "cannot honour"),
        (
            "metal",
            {
                "access": {"tunnelUsers": {"ci": KEY}},
                "hosts": {**HOSTS, "edge": HOSTS["edge"] | {"roles": ["load-balancer"]}},
            },
            "access.tunnelUsers",
            "there is none",
        ),
        ("dev", registry(password="hunter2"), "registries.ghcr.password", "in plain"),
        ("dev", registry(password=None), "registries.ghcr.password", "required"),
        ("dev", registry(server="bot:hunter2@ghcr.io"), "registries.ghcr.server", "a login stands"),
        ("dev", registry(server=None), "registries.ghcr.server", "needs a server"),
        ("dev", registry(ocir=OCIR), "registries.ghcr.server", "already"),
        ("dev", registry(server="iad.ocir.io"), "registries.ghcr.username", "NAMESPACE/USER"),
        ("dev", registry(server=None, ocir=OCIR, username="acme/bot"), "registries.ghcr.username", "alone"),
        ("dev", registry(server=None, ocir={"region": "iad"}), "registries.ghcr.ocir.namespace", "required"),
        ("dev", registry(username="a:b"), "registries.ghcr.username", "no colon"),
        ("dev", registry(serviceAccounts=None), "registries.ghcr.serviceAccounts", "nothing would"),
        ("dev", registry(serviceAccounts="default"), "registries.ghcr.serviceAccounts", "NAMESPACE/default"),
        ("dev", registry("a-slipway-token"), "registries.a-slipway-token", "tokens"),
        ("dev", account(ociPermissions=READ, clusterWide=True), "serviceAccounts.app.role", "required"),
        (
            "dev",
            account(ociPermissions=[{"verb": "read"}]),
            "serviceAccounts.app.ociPermissions[0].resourceType",
            "required",
        ),
        (
            "dev",
            account(ociPermissions=READ | {"resourceType": "objects in tenancy"}),
            "serviceAccounts.app.oci",
            "resource type",
        ),
        (
            "dev",
            account(ociPermissions=READ | {"where": {"target.x": "a'}"}}),
            "serviceAccounts.app.oci",
            "value for a policy",
        ),
        (
            "dev",
            account(ociPermissions=READ | {"where": {"any {target.x": "a"}}),
            "serviceAccounts.app.oci",
            "variable",
        ),
        ("dev", account(ociPermissions=[READ] * 51), "serviceAccounts.app.ociPermissions", "holds 50"),
        (
            "dev",
            account(ociPermissions=READ) | {"identity": {"existing": "g"}},
            "serviceAccounts.app.oci",
            "writes nothing",
        ),
        ("eks", account(awsPolicies="ReadOnlyAccess"), "serviceAccounts.app.awsPolicies", "ARN of an IAM policy"),
        ("eks", account(awsPermissions=[GET | {"actions": '*"]'}]), "serviceAccounts.app.aws", "IAM action"),
        ("eks", account(awsPermissions=[GET, GET | {"resources": []}]), "serviceAccounts.app.aws", "allow nothing"),
        ("eks", account(awsPermissions=[GET] * 200), "serviceAccounts.app.awsPermissions", "holds 10240"),
        ("eks", account(role="view", ociPermissions=READ), "serviceAccounts.app.ociPermissions", "it is for oke"),
        *(
            (stack, account(role="view", awsPermissions=GET), "serviceAccounts.app.awsPermissions", "it is for eks")
            for stack in ("dev", "aws-dev", "okd", "metal")
        ),
    ],
)
def test_a_bad_setting_is_named_once(stack, changes, path, words):
    (found,) = [it for it in problems(stack, **changes) if it.severity == "error"]
    assert found.path.startswith(path)
    assert words in str(found)
    assert "hunter2" not in str(found)
