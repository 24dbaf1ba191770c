"""The scripts for pull secrets and tunnel users, against stand-ins that only keep a log and some files."""

import json
import subprocess

import pytest

from slipway import scripts
from slipway.config.registries import Registry
from slipway.features.access import tunnel
from slipway.kubernetes import accounts
from tests.support.admin_host import admin, needs_host_tools

__all__ = ["admin"]
pytestmark = needs_host_tools
MARK = "slipway-pull-secrets"
ONE, TWO = "ssh-ed25519 AAAA+/1", "ssh-ed25519 AAAA+/2"
# sshd shows a user the lines of our file, if it is included and names that user, or else `usual`.
_BASTION = r"""
getent() { [[ ${2-} == slipway-tunnel ]] && echo slipway-tunnel:x:900: || grep "^${2:+$2:}" passwd; }
useradd() { echo "${!#}:x:901:900" >>passwd; }
userdel() { sed -i "/^$2:/d" passwd; }
pkill() { echo "cut $3" >>log; }
systemctl() { echo restart >>log; }
groupadd() { :; }
groupdel() { :; }
sshd() {
  local user=${5#user=} ours=$PWD/ssh/sshd_config.d/00-slipway-tunnel.conf
  [[ $3 != */all ]] || { ours=$(head -1 "$3" | cut -d' ' -f2) && cat side-effect; }
  [[ -e usual ]] || return 255
  if [[ ! -e overridden ]] && grep -qsE "^Match.*[ ,]${user%%,*}(,|$)" "$ours"; then cat "$ours"; else cat usual; fi
}
"""


def attach(admin, wanted, present, added=None, **answers):
    """With `present` as the pull secrets of apps/default."""
    login = {"server": "ghcr.io", "username": "bot", "password": "hunter2", "serviceAccounts": "apps/default"}
    metadata = {"namespace": "apps", "name": "default", "resourceVersion": "7", "annotations": {MARK: added}}
    listed = [] if present is None else [{"metadata": metadata, "imagePullSecrets": [{"name": it} for it in present]}]
    answers |= {
        "get clusterroles*": "clusterrole.rbac.authorization.k8s.io/cluster-admin\n",
        "get serviceaccounts -A -o*": {"items": listed},
        "config view*": {"users": [{}]},
        "create token*": "token",
        "*auth whoami*": "system:serviceaccount:kube-system:slipway-admin",
    }
    data = accounts.script_input({}, dict.fromkeys(wanted, Registry.model_validate(login)))
    said, status = admin.run("service-accounts", data, answers)
    for secret in ("hunter2", *(it["data"][".dockerconfigjson"] for it in json.loads(data)["objects"] if "data" in it)):
        assert secret not in said + "".join(admin.calls())
    return said, status


@pytest.mark.parametrize(
    ("wanted", "present", "added", "after", "marked"),
    [
        (["a"], ["theirs"], None, ["theirs", "a"], "a"),
        (["b"], ["a", "theirs"], "a", ["theirs", "b"], "b"),
        ([], ["a", "theirs"], "a", ["theirs"], None),
        (["a", "b"], ["a"], None, ["a", "b"], "b"),
    ],
)
def test_only_what_slipway_attached_is_detached(admin, wanted, present, added, after, marked):
    assert attach(admin, wanted, present, added)[1] == 0
    assert admin.patch() == {
        "metadata": {"resourceVersion": "7", "annotations": {MARK: marked}},
        "imagePullSecrets": [{"name": it} for it in after],
    }


def test_an_account_that_is_right_is_not_patched(admin):
    assert attach(admin, ["a"], ["theirs", "a"], "a")[1] == 0
    assert admin.calls("patch") == []


def test_a_missing_account_is_named(admin):
    said, status = attach(admin, ["a"], None)
    assert (status, "registries.a.serviceAccounts: the cluster has no account apps/default" in said) == (1, True)


def test_somebody_elses_secret_is_not_overwritten(admin):
    theirs = {"get --ignore-not-found*": {"metadata": {"namespace": "apps", "name": "a"}}}
    said, status = attach(admin, ["a"], [], **theirs)
    assert (status, "registries.a: the Secret apps/a is there already" in said) == (1, True)
    assert admin.calls("apply") == []


class Bastion:
    def __init__(self, folder):
        self.folder, self.config = folder, folder / "ssh/sshd_config.d/00-slipway-tunnel.conf"
        for name, content in {"passwd": "ubuntu:x:1000:1000\n", "usual": "maxsessions 10\n", "side-effect": ""}.items():
            (folder / name).write_text(content)

    def run(self, **users):
        """What it said, and what it did to sessions and to sshd."""
        source = scripts.source("tunnel-users").replace("/usr/sbin/sshd -t", "true").replace("/usr/sbin/sshd", "sshd")
        for path, here in (("/etc/ssh", "$PWD/ssh"), ("/run/lock", "."), ("/run/sshd", "run")):
            source = source.replace(path, here)
        (self.folder / "log").write_text("")
        data = tunnel.script_input("api:6443", users)
        ran = subprocess.run(
            ["bash", "-c", _BASTION + source], input=data, cwd=self.folder, capture_output=True, text=True
        )
        assert bool(ran.returncode) == ("Fix:" in ran.stderr), ran.stderr
        return ran.stderr, (self.folder / "log").read_text().splitlines()

    @property
    def keys(self):
        return {file.name: file.read_text().count("\n") for file in self.folder.glob("ssh/*-keys/*")}


@pytest.fixture
def bastion(tmp_path):
    return Bastion(tmp_path)


def test_with_no_tunnel_users_sshd_is_left_alone(bastion):
    assert bastion.run() == ("", [])


def test_sessions_are_cut_only_when_a_key_is_lost(bastion):
    assert bastion.run(ci=[ONE], cd=[ONE]) == ("", ["restart"])
    assert bastion.run(ci=[ONE, TWO], cd=[TWO]) == ("", ["cut cd", "restart"])
    assert bastion.keys == {"ci": 2, "cd": 1}
    assert bastion.run(cd=[TWO]) == ("", ["cut ci", "restart"])
    assert bastion.run() == ("", ["cut cd", "restart"])
    assert (bastion.keys, bastion.config.exists()) == ({}, False)
    assert (bastion.folder / "passwd").read_text() == "ubuntu:x:1000:1000\n"


@pytest.mark.parametrize(
    ("user", "files", "words"),
    [
        ("ubuntu", {}, "Slipway did not make"),
        ("ci", {"side-effect": "maxsessions 0\n"}, "cannot confine these users"),
        ("ci", {"usual": "allowusers ubuntu\nallowusers cd*\n"}, "AllowUsers"),
        ("ci", {"usual": "allowgroups sudo\n"}, "Add slipway-tunnel"),
        ("ci", {"overridden": ""}, "would not apply"),
    ],
)
def test_a_user_that_cannot_be_confined_gets_no_login(bastion, user, files, words):
    for name, content in files.items():
        (bastion.folder / name).write_text(content)
    assert words in bastion.run(**{user: [ONE]})[0]
    assert (bastion.keys, bastion.config.exists()) == ({}, False)


def test_a_broken_sshd_config_stops_the_restart_but_not_a_revocation(bastion):
    bastion.run(ci=[ONE], cd=[ONE])
    (bastion.folder / "usual").unlink()
    said, did = bastion.run(cd=[ONE])
    assert ("broken already" in said, did, bastion.keys) == (True, ["cut ci"], {"cd": 1})
