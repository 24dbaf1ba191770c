"""`slipway init --inventory`, from an Ansible inventory to the stack file and the report."""

import os
import re
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from slipway.cli.init.inventory import files, names, patterns
from slipway.cli.main import app
from slipway.config.stack_file import read_stack_file
from slipway.errors import SlipwayError
from slipway.platforms.parse import parse

STACK = Path("new/stacks/Pulumi.metal.yaml")
SECRET = "hunter2"
ONE = "[kube_control_plane]\ncp1\n"
THREE = "[kube_control_plane]\ncp[1:3]\n"
MASTERS = "[masters]\nm[1:3]\n"
INI = """\
# The shop's cluster.
cp1 ansible_host=10.0.0.11 ip=10.1.0.11 access_ip=10.1.0.11
gate.shop.test:2222 ansible_user=jump  # The way in.

[bastion]
gate.shop.test

[kube_control_plane]
cp[1:3]

[etcd:children]
kube_control_plane

[gpu]
w[01:03:2].shop.test node_labels="{'tier': 'gpu'}"

[kube_node]
cp3
[kube_node:children]
gpu

[gpu:vars]
node_taints=['gpu=yes:NoSchedule']

[all:vars]
; For every host.
ansible_user = "deploy"
ansible_become=true
kube_vip_address=10.1.0.100
"""
YAML = """\
# The shop's cluster.
all:
  vars: {ansible_user: deploy, ansible_become: true, kube_vip_address: 10.1.0.100}
  hosts:
    cp1: {ansible_host: 10.0.0.11, ip: 10.1.0.11, access_ip: 10.1.0.11}
  children:
    bastion:
      hosts:
        gate.shop.test:2222: {ansible_user: jump}
    kube_control_plane: &planes
      hosts:
        cp[1:3]:
    etcd:
      <<: *planes
    kube_node:
      hosts: cp3
      children:
        gpu:
          hosts:
            w[01:03:2].shop.test:
              node_labels: {tier: gpu}
          vars:
            node_taints: ["gpu=yes:NoSchedule"]
"""
WRITTEN = """\
  slipway:hosts:
    gate: {address: gate.shop.test, roles: [bastion], user: jump, port: 2222}
    cp1: {address: 10.0.0.11, roles: [control-plane], nodeAddress: 10.1.0.11}
    cp2: {address: cp2, roles: [control-plane]}
    cp3: {address: cp3, roles: [control-plane, worker]}
    w01: {address: w01.shop.test, roles: [worker], labels: {tier: gpu}, taints: ["gpu=yes:NoSchedule"]}
    w03: {address: w03.shop.test, roles: [worker], labels: {tier: gpu}, taints: ["gpu=yes:NoSchedule"]}
  slipway:serviceAccounts:
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(contents):
    for name, content in contents.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def init(inventory, *flags, typed=None):
    """With `typed`, on a terminal."""
    save({"hosts": inventory})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "isatty", lambda _: typed is not None)
        answers = "".join(f"{line}\n" for line in typed or ())
        return CliRunner().invoke(app, ["init", "new", "--inventory=hosts", *flags], input=answers)


def carried(inventory, *flags, typed=None):
    """The settings of a stack file that passes the checks, and the output on one line."""
    result = init(inventory, *flags, typed=typed)
    assert result.exit_code == 0, (result.exception, result.output)
    keys = read_stack_file(STACK)
    assert parse(keys).config
    assert SECRET not in result.output + STACK.read_text()
    return {key.removeprefix("slipway:"): it for key, it in keys.items()}, " ".join(result.output.split())


def refused(inventory, *flags):
    result = init(inventory, *flags)
    assert isinstance(result.exception, SlipwayError), (result.exception, result.output)
    said = result.output + str(result.exception)
    assert SECRET not in said and not Path("new").exists()
    return said


def roles(settings):
    return {name: " ".join(host["roles"]) for name, host in settings["hosts"].items()}


@pytest.mark.parametrize(
    "inventory",
    [INI, YAML, "\ufeff" + INI.replace("\n", "\r\n").replace(" ip", "\tip"), "\ufeff" + YAML.replace("\n", "\t\r\n")],
    ids=["ini", "yaml", "ini from Windows", "yaml from Windows"],
)
def test_both_formats_give_the_same_tidy_file(inventory):
    settings, said = carried(inventory)
    assert WRITTEN in STACK.read_text() and "user: deploy # Key:" in STACK.read_text()
    assert settings["loadBalancer"] == {"virtualIp": "10.1.0.100"}
    assert "Took 6 of 6 hosts" in said and "Not carried over" not in said


@pytest.mark.parametrize(
    ("pattern", "hosts", "port"),
    [
        ("n[8:10]", "n8 n9 n10", None),
        ("n[08:12:2].x:22", "n08.x n10.x n12.x", "22"),
        ("r[a:e:4]-[:1]", "ra-0 ra-1 re-0 re-1", None),
        ("10.0.0.[1:2]", "10.0.0.1 10.0.0.2", None),
        ("[2001:db8::1]:22", "2001:db8::1", "22"),
    ],
)
def test_patterns(pattern, hosts, port):
    assert patterns.expand(pattern, "here") == (hosts.split(), port)


def test_each_level_of_variables_overrides_the_one_before():
    def values(first):
        return [f"{name}={first}" for name in "abcdefghi"["abcdefghi".index(first) :]]

    # By their names alone, `parent` would override `child`, and `other` would override `favoured`.
    sections = {"all": "a", "parent": "b", "other": "b", "favoured": "c", "child": "d"}
    text = f"[child]\nh {' '.join(values('g'))}\n[other]\nh\n[favoured]\nh\n[parent:children]\nchild"
    text += "".join("\n".join([f"\n[{group}:vars]", *values(first)]) for group, first in sections.items())
    beside = {"group_vars/all/x.yml": "e", "group_vars/parent": "f", "host_vars/h/1.yaml": "h", "host_vars/h/2": "i"}
    save({name: "\n".join(values(first)).replace("=", ": ") for name, first in beside.items()})
    save({"hosts": f"{text}\n[favoured:vars]\nansible_group_priority=2"})
    inventory = files.read(Path("hosts"))
    files.read_variables(Path(), inventory)
    assert [inventory.variables()["h"][name] for name in "abcdefghi"] == list("abcdefghi")


def test_old_group_names_get_the_variables_of_the_groups_that_kubespray_adds():
    cluster = "kube_network_plugin: calico\nkube_version: v1.34.2\nkube_pods_subnet: 10.96.0.0/16\n"
    save({"group_vars/k8s_cluster/k8s.yml": cluster + "kube_service_addresses: 10.233.0.0/18\n"})
    save({"group_vars/kube_node.yml": "node_labels: {a: b}"})
    settings, _ = carried("[kube-master]\ncp\n[kube-node]\nw\n[etcd]\ne\n")
    assert roles(settings) == {"cp": "control-plane", "e": "etcd", "w": "worker"}
    assert settings["hosts"]["w"]["labels"] == {"a": "b"}
    ranges = {"podCidr": "10.96.0.0/16", "serviceCidr": "10.233.0.0/18"}
    assert settings["kubernetes"] == {"version": "1.34.2", "cni": "calico", **ranges}
    assert "ssh" not in settings and "loadBalancer" not in settings and "slipway:ssh" not in STACK.read_text()


def test_what_is_left_is_listed_and_no_secret_is_shown():
    save(
        {
            "group_vars/all/vault.yml": "$ANSIBLE_VAULT;1.1;AES256\n3132\n",
            "group_vars/all/notes.txt": "",
            "group_vars/gone.yml": "a: b",
            "host_vars/w.yml": f"ip: 1\nip: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  {SECRET}\ntoken:{SECRET}:\n"
            "node_labels: {ok: '{{ inventory_hostname }}', kubernetes.io/os: linux, db: '{{ db_password }}'}\n"
            "node_taints: [gpu, 'a=b:PreferNoSchedule']\nansible_host: '{{ lookup(1) }}'",
        }
    )
    settings, said = carried(
        f"{ONE}cp1:2200 node_labels=a ip=10.0.0.1 access_ip=10.0.0.2\n[kube_node]\nw\n[calico_rr]\nrr only_here=1\n"
        f"[bastion]\nb[1:2]\n[lb]\nw\n[all:vars]\nansible_password={SECRET}\ndb_password={SECRET}\n"
        "kube_network_plugin=cilium\nkube_version=v1.20.1\nansible_private_key_file=keys/id\nansible_connection=local\n"
    )
    assert settings["hosts"]["w"] == {
        "address": "w",
        "roles": ["worker"],
        "labels": {"ok": "w"},
        "taints": ["a=b:PreferNoSchedule"],
    }
    assert settings["kubernetes"] == {"version": "1.35"} and "ssh" not in settings
    for words in (
        "Bastions after the first: b2.",
        "Hosts that get no role: rr, b2.",
        "Groups that give no role: calico_rr, lb.",
        "Ansible ignores too: cp1:2200.",
        "what was read: group_vars/all/vault.yml.",
        "no host: group_vars/all/notes.txt, group_vars/gone.yml.",
        "replaces: (host_vars/w.yml, line 1).",
        "name stands in: w.",
        "fill in: the label db, ansible_host, ip (of w).",
        "reserved: the label kubernetes.io/os, the taint gpu.",
        "should be a map: node_labels (of cp1).",
        "overrides: access_ip.",
        "passwordless sudo: ansible_password.",
        "by SSH: ansible_connection.",
        "agent): ansible_private_key_file.",
        "'cilium'): kube_network_plugin.",
        "config): kube_version.",
        "does not read: db_password, only_here, token.",
    ):
        assert words in said


def test_text_stays_text_and_long_hosts_are_folded():
    labels = {"no": "no", "a": "1.10", "b": "010", "c": "true", "d": "2024-01-31", "e": "1e3", "f": "", "g": "x" * 60}
    given = ", ".join(f"{key}: {value}" for key, value in labels.items())
    settings, _ = carried(f"kube_control_plane:\n  hosts:\n    007: {{ansible_host: a, node_labels: {{{given}}}}}\n")
    assert settings["hosts"]["host-007"]["labels"] == labels
    assert yaml.safe_load(STACK.read_text())["config"]["slipway:hosts"]["host-007"]["labels"] == labels
    assert max(map(len, STACK.read_text().splitlines())) <= 120


def test_names_become_unique_labels():
    wanted = {
        "Web_1.shop.test": "web-1",
        "n.a.test": "n-a-test",
        "n.b.test": "n-b-test",
        "a_b": "a-b-2",
        "a-b": "a-b",
        "10.0.0.1": "host-10-0-0-1",
        "admin.shop.test": "admin-2",
        "x" * 70: "x" * 63,
        "x" * 71: "x" * 58 + "-2",
    }
    assert names.labels_for({host: ["worker"] for host in wanted}) == wanted
    assert names.labels_for({"bastion": ["bastion"]}) == {"bastion": "bastion"}


def test_a_shared_login_is_written_once():
    shared = "ansible_user=lost\nansible_ssh_user=core\nansible_port=2222 # All.\nansible_ssh_private_key_file=~/my key"
    settings, _ = carried(f"{ONE}[kube_node]\nw1\nw2:22 ansible_ssh_user=root\n[all:vars]\n{shared}")
    assert settings["ssh"] == {"user": "core", "port": 2222, "privateKeyPath": "~/my key"}
    assert settings["hosts"]["w1"] == {"address": "w1", "roles": ["worker"]}
    assert settings["hosts"]["w2"] == {"address": "w2", "roles": ["worker"], "user": "root", "port": 22}


def test_a_login_that_only_some_hosts_have_stays_theirs():
    settings, _ = carried(f"{ONE}[kube_node]\nw[1:2]:2222 ansible_user=core\n")
    assert "ssh" not in settings and settings["hosts"]["w1"]["user"] == "core"


def test_flags_win_over_the_inventory():
    settings, said = carried(INI, "--ssh-user=me", "--virtual-ip=10.1.0.9", "--stack=metal")
    assert (settings["ssh"], settings["loadBalancer"]) == ({"user": "me"}, {"virtualIp": "10.1.0.9"})
    assert "user" not in settings["hosts"]["gate"] and "a flag replaces: ansible_user, kube_vip_address." in said


@pytest.mark.parametrize(
    ("planes", "etcd", "wanted", "words"),
    [
        ("n[1:2]", "n[1:3]", ["control-plane", "control-plane", "control-plane worker"], "got that role too: n3."),
        ("n1", "n[1:3]", ["control-plane", "worker"], "not control planes: n2, n3."),
        ("n[1:3]", "n1", ["control-plane", "control-plane", "control-plane worker"], "unlike in the inventory"),
    ],
)
def test_etcd_that_overlaps_the_nodes_moves_to_the_control_planes(planes, etcd, wanted, words):
    settings, said = carried(
        f"[kube_control_plane]\n{planes}\n[etcd]\n{etcd}\n[kube_node]\nn3", "--virtual-ip=10.0.0.9"
    )
    assert list(roles(settings).values()) == wanted and words in said


def test_openshifts_groups():
    settings, said = carried(
        f"{MASTERS}[etcd]\nm[1:3]\n[lb]\nlb\n[nfs]\nstore\n[glusterfs]\nold\n[nodes]\n"
        "m1 openshift_node_group_name=node-config-master\nm2 openshift_node_group_name=node-config-all-in-one\nm3\n"
        "i openshift_node_group_name=node-config-infra\n"
        "old openshift_node_labels=\"{'region': 'infra'}\" openshift_ip=10.0.0.5 openshift_schedulable=False\n"
        "[new_nodes]\nbig openshift_node_group_name=big\n[OSEv3:children]\nmasters\nnodes\nnew_nodes\n[OSEv3:vars]\n"
        "openshift_node_groups=[{'name': 'big', 'labels': ['size=xl'], 'edits': [{'key': 'a'}]}]\n"
        "openshift_master_cluster_hostname=api.shop.test\nopenshift_portal_net=172.30.0.0/16\n"
    )
    assert roles(settings) == {
        "lb": "load-balancer",
        "m1": "control-plane",
        "m2": "control-plane worker ingress",
        "m3": "control-plane",
        "old": "worker ingress",
        "i": "worker ingress",
        "big": "worker",
    }
    assert settings["hosts"]["big"]["labels"] == {"size": "xl"} and "labels" not in settings["hosts"]["i"]
    assert settings["hosts"]["old"]["nodeAddress"] == "10.0.0.5"
    assert settings["kubernetes"]["serviceCidr"] == "172.30.0.0/16" and "loadBalancer" not in settings
    for words in ("no role: store.", "nfs, glusterfs.", "`kubelet`): big.", "openshift_schedulable.", "_hostname."):
        assert words in said


@pytest.mark.parametrize(
    ("hosts", "variables", "wanted", "words"),
    [
        (
            THREE,
            "loadbalancer_apiserver={'address': '10.0.0.9', 'port': 8383}",
            {"address": "10.0.0.9"},
            "apiserver.port",
        ),
        (
            THREE,
            "kube_vip_address=10.0.0.9\nloadbalancer_apiserver={'address': '{{ kube_vip_address }}', 'port': 6443}",
            {"virtualIp": "10.0.0.9"},
            "kubespray. Check these",
        ),
        (
            THREE,
            "kube_vip_address=10.0.0.8\nloadbalancer_apiserver={'address': '10.0.0.9'}",
            {"address": "10.0.0.9"},
            "does not use: kube_vip_address",
        ),
        (
            THREE,
            "loadbalancer_apiserver={'port': 6443}\napiserver_loadbalancer_domain_name=lb.shop.test",
            {"address": "lb.shop.test"},
            "must forward 6443, 80 and 443",
        ),
        (MASTERS, "openshift_master_cluster_hostname=lb.shop.test", {"address": "lb.shop.test"}, "must forward"),
    ],
)
def test_the_address_of_the_api(hosts, variables, wanted, words):
    settings, said = carried(f"{hosts}[all:vars]\n{variables}")
    assert settings["loadBalancer"] == wanted and words in said


@pytest.mark.parametrize(
    "inventory",
    [
        THREE,
        f"{THREE}[all:vars]\nkube_vip_address=10.0.0.9\nkube_vip_enabled=false",
        f"{THREE}[all:vars]\nkube_vip_address=10.0.0.9\nkube_vip_bgp_enabled=true",
        f"{THREE}[all:vars]\nloadbalancer_apiserver={{'address': '{{{{ other }}}}'}}",
        f"{MASTERS}[all:vars]\nopenshift_master_cluster_hostname=m1",
        f"{MASTERS}[lb]\nm1",
        "[masters]\nm\n[lb]\nlb[1:2]",
    ],
)
def test_without_a_shared_address_it_asks_for_the_flag(inventory):
    assert "Add --virtual-ip" in refused(inventory)
    assert carried(inventory, "--virtual-ip=10.0.0.7")[0]["loadBalancer"] == {"virtualIp": "10.0.0.7"}


def test_a_terminal_is_asked_only_for_what_the_inventory_lacks():
    typed = ["nine", "10.0.0.1", "10.0.0.9", "shop", "k8s.shop.test", "core"]
    settings, said = carried(f"{THREE}cp1 ip=10.0.0.1", typed=typed)
    assert (settings["loadBalancer"], settings["ssh"]) == ({"virtualIp": "10.0.0.9"}, {"user": "core"})
    assert said.count("as the virtual IP") == 3 and "examples" not in said


BAD = [
    ("", "no host in a group of control planes"),
    ("[kube_control_plane]\ncp[1:2]", "has 2 control planes"),
    (f"{ONE}[a:children]\nb\n[b:children]\na", "its own child: (a > b > a|b > a > b)"),
    ("a:\n  children:\n    a:", "its own child: a > a"),
    (f"{ONE}[a:children]\nkube_nod", "line 4: no section declares the group kube_nod"),
    (f"{ONE}[al:vars]", "line 3: no section declares the group al"),
    (f"{ONE}[kube node]", "line 3: this is not a section's heading"),
    (f"{ONE}[a:children]\nh ansible_password={SECRET}", "line 4: this is not a group's name"),
    (f"{ONE}n[1:999999999999]", "over 2,000 hosts"),
    (f"{ONE}n[1:999][1:999][1:999]", "over 2,000 hosts"),
    (f"{ONE}a[1:1500]\nb[1:1500]", "line 4: the inventory has passed"),
    (f"{ONE}n[3:1]", "runs backwards"),
    (f"{ONE}n[01:100]", "differ in width"),
    (f"{ONE}n[1-3]", "not a range"),
    (f"{ONE}n[1:3:0]", "not a range"),
    (f"{ONE}ansible_password={SECRET}", "line 3: this is not a host's name"),
    (f"{ONE}cp1\N{NO-BREAK SPACE}ip=10.0.0.1", "no-break space"),
    (f"{ONE}cp1 ansible_password='{SECRET}", "line 3: this line ends inside quotes"),
    (f"{ONE}cp1 ansible_password=my {SECRET}", "line 3: this does not set a variable"),
    (f"{ONE}cp1 ansible_host=root:{SECRET}@cp1", "ansible_host of the host cp1 is not an IPv4 address or"),
    (f"{ONE}[all:vars]\nansible_user=ops # Ours.", "comment on a line of its own"),
    (f"{ONE}[all:vars]\nansible_group_priority=high", "not a whole number"),
    (f"{ONE}[kube_node]\nw ansible_host=cp1", "cp1 has the same address"),
    (f"all:\n  vars:\n    password: *{SECRET}", "line 3: this alias has no anchor"),
    (f"all:\n  vars:\n    password: @{SECRET}", "line 3: this is not valid YAML"),
    ("all:\n\thosts:", "not tabs"),
    ("all:\n  vars:\n    a: {{ b }}", "line 3: a name is missing"),
    (f"all:\n  hosts:\n    ansible_password: {SECRET}", "expected a map, found text"),
    ("all:\n  hosts: [a]", "expected a map, found a list"),
    ("kube_node:\n  w1:", "w1 is not one of a group's keys"),
    ("a:\n---\nb:", "several YAML documents"),
    ("a: " + "[" * 900 + "]" * 900, "nests too deeply"),
    ("- hosts: all", "not a playbook"),
    ("plugin: amazon.aws.aws_ec2", "dynamic inventory"),
    ("$ANSIBLE_VAULT;1.1;AES256\n3132", "encrypted"),
    (ONE.encode("utf-16"), "Save it in UTF-8"),
    (ONE + "#" * 2**20, "over 1 MiB"),
]


@pytest.mark.parametrize(("inventory", "words"), BAD, ids=[words for _, words in BAD])
def test_bad_input_names_the_cause_and_creates_nothing(inventory, words):
    assert re.search(words, refused(inventory))


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--stack=eks", "eks makes its own"),
        ("--host=cp1=10.0.0.1", "both give the hosts"),
        ("--inventory=.", "is a folder"),
        ("--inventory=gone", "No such file"),
        ("--virtual-ip=", "error loadBalancer.virtualIp"),
    ],
)
def test_bad_flags(flag, words):
    assert words in refused(ONE, flag)


def test_a_file_of_variables_must_be_a_map():
    save({"group_vars/all": f"password={SECRET}"})
    assert "group_vars/all is not a map" in refused(ONE)


def test_variables_that_cannot_be_listed_are_not_passed_over(monkeypatch):
    def denied(folder):
        raise PermissionError(13, "Permission denied", str(folder))

    Path("host_vars").mkdir()
    monkeypatch.setattr(Path, "iterdir", denied)  # Root may list any folder.
    assert "host_vars: Permission denied" in refused(ONE)


def test_a_program_is_not_run_and_an_executable_text_file_is_read():
    Path("hosts").touch(0o755)
    assert "does not run inventories" in refused("#!/bin/sh\ntouch ran\n") and not Path("ran").exists()
    assert roles(carried(ONE)[0]) == {"cp1": "control-plane"}


def test_aliases_do_not_multiply_the_work():
    levels = (f"g{n}: &g{n} {{children: {{a{n}: *g{n - 1}, b{n}: *g{n - 1}}}}}\n" for n in range(1, 40))
    settings, _ = carried("g0: &g0 {hosts: cp}\n" + "".join(levels) + "masters: *g39")
    assert roles(settings) == {"cp": "control-plane"}
