"""What the program does about --replace, disabled default providers and keys in the stack's config."""

import gc
import json
import subprocess
import tomllib
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from slipway.aws.api import Api
from slipway.aws.credentials import AwsSettings
from slipway.config import provider_settings
from slipway.errors import SlipwayError
from slipway.oci.credentials import OciSettings
from slipway.runtime import backend
from slipway.runtime.state import Resource, State
from tests.support import ROOT, graph
from tests.support import aws as rig
from tests.support import aws_kubeadm as aws
from tests.support.oci_mocks import TENANCY, OciMocks

AWS_KEYS = {"aws:accessKey": "AKIAFIRST", "aws:secretKey": "first-secret", "aws:token": "first-token"}
OCI_KEYS = {"oci:fingerprint": "fi:rs:t0", "oci:privateKey": "first-pem", "oci:userOcid": "ocid1.user.oc1..first"}


def test_a_live_key_step_would_fail_if_it_were_replaced():
    first = graph.build(graph.stack_keys("metal"))
    assert first.command("metal-client-key").inputs["create"].endswith("slipway.steps key")
    create = graph.build(graph.stack_keys("metal"), state=first.as_state()).command("metal-client-key").inputs["create"]
    ran = subprocess.run(create, shell=True, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "metal-client-key cannot be replaced" in ran.stderr


def test_with_default_providers_disabled_every_step_has_an_explicit_one(monkeypatch):
    providers, new_resource = {}, OciMocks.new_resource

    def note(self, args):
        providers[args.typ, args.name] = args.provider
        return new_resource(self, args)

    monkeypatch.setattr(OciMocks, "new_resource", note)
    graph.build(graph.stack_keys("prod") | TENANCY | {"pulumi:disable-default-providers": ["*"]}, OciMocks())
    custom = {key: provider for key, provider in providers.items() if key[0].startswith(("command:", "oci:"))}
    assert len(custom) > 100
    assert not [key for key, provider in custom.items() if not provider]


@pytest.mark.parametrize(
    ("build", "keys"),
    [
        (lambda: aws.build(rig.keys() | AWS_KEYS), AWS_KEYS),
        (lambda: graph.build(graph.stack_keys("dev") | TENANCY | OCI_KEYS, OciMocks()), OCI_KEYS),
    ],
)
def test_only_the_providers_store_the_configs_keys(build, keys):
    nodes = build().nodes.values()
    for value in keys.values():
        holders = {it.type.rpartition(":")[0] for it in nodes if value in json.dumps(it.inputs)}
        assert holders == {"pulumi:providers"}


def test_a_step_uses_the_keys_that_the_config_has_now(monkeypatch):
    with_config(monkeypatch, {"aws:accessKey": "AKIANEW", "aws:secretKey": " new\n"})
    released = {"region": "us-west-2", "access_key": "AKIAOLD", "secret_key": "old", "token": "expired"}
    for stored in (released, AwsSettings(**released).model_dump(exclude_defaults=True)):
        assert tuple(Api(AwsSettings.model_validate(stored, context="fresh")).credentials())[:3] == (
            "AKIANEW",
            "new",
            None,
        )
    assert AwsSettings.model_validate({"profile": "own"}, context="fresh").with_current_keys().access_key is None


def with_config(monkeypatch, config):
    record = Resource("command:local:Command", "dev-stack-record", {"stdin": '{"name": "dev", "platform": "eks"}'})
    provider = Resource("pulumi:providers:aws", "dev-aws", {"accessKey": "AKIAOLD", "secretKey": "old"})
    answer = SimpleNamespace(returncode=0, stdout=json.dumps({key: {"value": it} for key, it in config.items()}))
    monkeypatch.setattr(backend, "ask_pulumi", lambda *_: answer)
    monkeypatch.setattr(backend, "read_state", lambda *_, **__: State((record, provider)))


def test_it_has_the_providers_if_the_config_is_elsewhere(monkeypatch):
    with_config(monkeypatch, {"oci:fingerprint": "ne:w0"})
    assert OciSettings.model_validate({"fingerprint": "ol:d0"}, context="rotated").get("fingerprint") == "ne:w0"
    assert (
        AwsSettings.model_validate({"keys_in_config": True}, context="rotated").with_current_keys().access_key
        == "AKIAOLD"
    )


def test_a_destroy_stops_early_only_if_the_providers_stored_keys_are_refused(monkeypatch):
    with_config(monkeypatch, {"aws:accessKey": "AKIANEW"})

    def accepting(*valid):
        def sign_in(settings):
            if settings.with_current_keys().access_key not in valid:
                raise SlipwayError("ExpiredToken", "")

        provider_settings.refuse_if_stale(
            AwsSettings.model_validate({"keys_in_config": True}, context="stale"), sign_in
        )

    accepting("AKIAOLD", "AKIANEW")
    with pytest.raises(SlipwayError, match="destroy --run-program"):
        accepting("AKIANEW")


def test_an_install_gets_the_providers_that_are_rehearsed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [*project["dependencies"], *(it for extra in project["optional-dependencies"].values() for it in extra)]
    pins = dict(line.split("==") for line in (ROOT / "requirements.txt").read_text().splitlines() if "==" in line)
    providers = [it for it in map(Requirement, wanted) if it.name.startswith("pulumi-")]
    assert len(providers) == 3
    for provider in providers:
        pinned = Version(pins[provider.name])
        assert pinned in provider.specifier
        assert f"{pinned.major}.{pinned.minor + 1}.0" not in provider.specifier


def test_a_destroys_preview_has_a_row_that_says_what_is_lost():
    on_cloud, on_machines = aws.prod(), graph.build(graph.stack_keys("metal"))
    assert any("destroy-deletes-every-volume" in it.name for it in on_cloud.nodes.values())
    assert any("destroy-resets-every-machine" in it.name for it in on_machines.nodes.values())


def test_the_program_leaves_the_garbage_collector_alone(monkeypatch):
    tuned = []
    for name in ("set_threshold", "freeze", "disable"):
        monkeypatch.setattr(gc, name, lambda *_, name=name: tuned.append(name))
    graph.build(graph.stack_keys("metal", name="untuned"))
    assert tuned == []
