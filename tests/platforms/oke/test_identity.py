"""Whose credentials are used, and what the admin host is granted."""

import os

import pytest

from slipway.errors import SlipwayError
from slipway.oci.credentials import OciSettings, check_provider_keys
from slipway.platforms.oke import policy
from tests.support.oke import COMPARTMENT

PROFILES = """[DEFAULT]
region=from-default
tenancy=tenancy-of-default
[team]
region=from-team
[session]
security_token_file=~/token
"""


@pytest.fixture(autouse=True)
def config_file(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OCI_", "TF_VAR_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    path = tmp_path / ".oci" / "config"
    path.parent.mkdir()
    path.write_text(PROFILES)
    return path


def test_the_stack_beats_the_environment_which_beats_the_profile(monkeypatch):
    assert OciSettings().get("region") == "from-default"
    monkeypatch.setenv("OCI_CONFIG_FILE_PROFILE", "team")
    assert (OciSettings().get("region"), OciSettings().get("tenancy_ocid")) == ("from-team", "tenancy-of-default")
    monkeypatch.setenv("OCI_REGION", "from-oci")
    assert OciSettings().get("region") == "from-oci"
    monkeypatch.setenv("TF_VAR_region", "from-tf")
    assert OciSettings().get("region") == "from-tf"
    assert OciSettings(region="from-stack").get("region") == "from-stack"


def test_another_config_file_counts_only_when_the_usual_one_is_missing(config_file, tmp_path, monkeypatch):
    (tmp_path / "other").write_text("[DEFAULT]\nregion=from-other\n")
    monkeypatch.setenv("OCI_CONFIG_FILE", str(tmp_path / "other"))
    assert OciSettings().get("region") == "from-default"
    config_file.unlink()
    assert OciSettings().get("region") == "from-other"


def test_faulty_credentials_are_named(config_file):
    with pytest.raises(SlipwayError, match="oci:userOcid is not in"):
        OciSettings().require("user_ocid")
    with pytest.raises(SlipwayError, match=r"no profile \[nope\]"):
        OciSettings(config_file_profile="nope").get("region")
    config_file.write_text("region=no-section")
    with pytest.raises(SlipwayError, match="not a valid OCI config file"):
        OciSettings().get("region")


def test_a_session_needs_a_named_profile_that_has_one(config_file):
    OciSettings().check_sign_in()
    OciSettings(auth="SecurityToken", config_file_profile="session").check_sign_in()
    with pytest.raises(SlipwayError, match="oci session authenticate"):
        OciSettings(auth="SecurityToken", config_file_profile="team").check_sign_in()
    config_file.write_text("[DEFAULT]\nsecurity_token_file=~/token\n")
    with pytest.raises(SlipwayError, match="oci session authenticate"):
        OciSettings(auth="SecurityToken").check_sign_in()


@pytest.mark.parametrize(
    ("key", "value"), [("auth", "ResourcePrincipal"), ("region", "Ashburn"), ("region", 1), ("ignoreDefinedTags", "a")]
)
def test_a_provider_key_that_the_steps_could_not_honour_is_refused(key, value):
    assert [problem.path for problem in check_provider_keys({key: value})[1]] == [f"oci:{key}"]


def test_a_key_and_its_password_stay_out_of_messages():
    settings, _ = check_provider_keys({"privateKey": "hidden", "privateKeyPassword": " hidden "})
    assert settings.private_key_password == " hidden "
    assert "hidden" not in repr(settings)


@pytest.mark.parametrize(
    ("group", "compartment", "words"),
    [
        (
            "ocid1.dynamicgroup.g",
            COMPARTMENT,
            f"id ocid1.dynamicgroup.g to manage clusters in compartment id {COMPARTMENT}",
        ),
        ("admins", "ocid1.tenancy.t", "admins to manage clusters in tenancy"),
        ("domain/admins", "ocid1.tenancy.t", "'domain'/'admins' to manage clusters in tenancy"),
    ],
)
def test_the_admin_host_may_manage_its_own_cluster_and_nothing_else(group, compartment, words):
    statement = f"Allow dynamic-group {words} where target.cluster.id = 'ocid1.cluster.c'"
    assert policy.statements(group, compartment, "ocid1.cluster.c") == [statement]
    asked = policy.instructions(group, "ocid1.instance.i", compartment, "ocid1.cluster.c").splitlines()
    assert [line.strip() for line in asked[1::2]] == ["ALL {instance.id = 'ocid1.instance.i'}", statement]


def test_a_new_admin_host_gets_a_new_group():
    assert policy.principal_name("demo", "ocid1.instance.aaaaaaaaab") != policy.principal_name(
        "demo", "ocid1.instance.aaaaaaaaac"
    )
