"""What is secret in a step's input is known from its type."""

import re
from pkgutil import resolve_name

from slipway.aws.credentials import AwsSettings
from slipway.gates.gate import GateRequest
from slipway.gates.hosts import FirstContact
from slipway.keys import generate
from slipway.kubernetes.stored import Stored
from slipway.payload import OptionalSecret, Payload, Secret
from slipway.runtime import table
from tests.support.hosts import HOST


def test_a_secret_is_found_whatever_its_field_is_called_and_however_deep():
    class Inner(Payload):
        word: Secret
        maybe: OptionalSecret = None
        token: str = "a field's name makes no secret"

    class Outer(Payload):
        parts_by_name: dict[str, list[Inner]]

    outer = Outer(parts_by_name={"a": [Inner(word="one"), Inner(word="two", maybe="three")]})
    assert Stored([outer]).secrets == {"one", "two", "three"}
    assert "three" not in repr(outer)


def test_a_stored_gate_gives_its_hosts_keys_and_the_cloud_keys_that_a_release_stored():
    key = generate()
    probe = FirstContact(host=HOST, boot_public_key="public", permanent_key=key).stored()
    probe["host"]["machine"] = {"cloud": "aws", "id": "i-1", "settings": {"secret_key": "cloud key"}}
    gate = GateRequest.model_validate({"name": "g", "kind": "first-contact", "probe": probe, "seconds": 1})
    assert Stored([gate]).secrets == {HOST.private_key, key.private, "cloud key"}


def test_no_stored_field_that_sounds_secret_lacks_the_type():
    def models(base):
        return [it for sub in base.__subclasses__() for it in (sub, *models(sub))]

    for location in (*table.STEPS.values(), *table.PROBES.values()):
        resolve_name(location)
    sounds_secret = re.compile(
        r"(^|_)(private|private_key|password|access_key|secret_key|token|pull_secret|identities|secret_values)$"
    )
    fields = [
        (it, name)
        for it in models(Payload)
        if it.__module__.startswith("slipway")
        for name in it.model_fields
        if sounds_secret.search(name)
    ]
    assert (AwsSettings, "token") in fields
    assert [
        (it, name)
        for it, name in fields
        if "x" not in it.model_construct(**dict.fromkeys(it.model_fields) | {name: "x"}).own_secrets()
    ] == []
