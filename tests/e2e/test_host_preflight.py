"""Faults of existing machines, of DNS and of package installs, in one world and with no cluster."""

import json
import re
import subprocess

import pytest

from slipway.scripts import Script
from tools.rehearsal import proofs
from tools.rehearsal.stage import BIN, staged

pytestmark = pytest.mark.e2e
UP = ("run", "--", "pulumi", "up", "--yes", "--skip-preview", "--non-interactive", "--stack", "metal")


def fault(stage, *faults):
    stage.localcloud("fault", "--clear")
    for words in faults:
        stage.localcloud("fault", *words.split())


def on(stage, host, command, **options):
    return stage.localcloud("exec", host, "--", "sh", "-c", command, **options)


def found(stage, *prefix, file=None):
    """Each problem that `slipway check --online` gives, on one line."""
    which = ["--file", file] if file else ["-s", stage.stack]
    said = stage.run(*prefix, BIN / "slipway", "check", *which, "--online", "--json", check=False)
    problems = [it for it in json.loads(said.stdout)["problems"] if it["check"] not in ("support", "placeholder")]
    return [f"{it['severity']} {it['check']} {it['path']}: {it['message']}" for it in problems]


def assert_just(problems, *expected):
    assert len(problems) == len(expected), problems
    assert [words for words in expected if not any(words in problem for problem in problems)] == [], problems


def faults_stop_an_up_all_at_once_and_change_nothing(stage):
    before = {name: proofs.machine_contents(stage, name) for name in stage.machines}
    assert found(stage) == []
    fault(
        stage,
        "firewall-rejects host=cp1",
        "firewall-drops port=8472 host=node2",
        "clock-off seconds=-600 host=node1",
        "swap-on host=node2",
        "small-memory host=cp1",
        "missing-cgroup host=node1",
        "same-machine-id host=node*",
        "search-domain domain=lab.example.com host=cp1",
        "stray-record",
    )
    said = stage.up("--skip-preview", check=False)
    assert said.returncode
    assert_just(
        [line for line in said.stdout.splitlines() if line.strip().startswith("hosts.")],
        "a firewall on cp1, or on the way to it, rejects tcp/6443 from cp1, edge, node1",
        "a firewall on node2, or on the way to it, drops udp/8472 from cp1",
        "the clock of node1 is",
        "node2 has swap on",
        "cp1 has 400 MB of memory",
        "node1 lacks these cgroup controllers: memory",
        "node2 has the same machine ID as node1",
        "the wildcard *.example.com answers for <service>.<namespace>.svc.lab.example.com",
    )
    assert "command:" not in stage.export()
    fault(stage)
    assert {name: proofs.machine_contents(stage, name) for name in stage.machines} == before


def each_way_of_not_getting_in_has_its_own_error(stage):
    assert_just(found(stage, "env", "SSH_AUTH_SOCK="), "ssh.privateKeyPath: it is unset", "could not be checked")

    fault(stage, "never-boots host=dead", "wrong-resolver host=cp1", "key-not-authorised host=node1")
    stage.localcloud("fault", "wrong-host-key", "host=node2")
    stage.localcloud("machine", "add", "dead", "192.0.2.30")
    on(stage, "edge", "mv /etc/sudoers.d/ops /root && systemd-run --unit own python3 -m http.server 443")
    on(stage, "edge", "until ss -Hltn | grep -q :443; do sleep 0.2; done")
    with stage.editing_config() as config:
        hosts = config["slipway:hosts"]
        config["slipway:hosts"] = hosts | {
            "dead": {"address": "192.0.2.30", "roles": ["worker"]},
            "typo": {"address": "typo.lab.test", "roles": ["worker"]},
            "twin": {"address": "edge.lab.test", "roles": ["worker"]},
        }
    assert_just(
        found(stage),
        "error ssh hosts.dead: dead (192.0.2.30) does not answer the bastion",
        "error resolver hosts.cp1: the resolver of cp1 (198.18.2.54) gives no address",
        "node1 (192.0.2.21) refuses every key in your SSH agent (operator) for ops",
        "node2 (192.0.2.22) presents a host key other than",
        "the bastion cannot resolve typo.lab.test",
        "twin and edge are one machine",
        "edge does not run commands as root",
        "twin does not run commands as root",
        "already listens on tcp/443 of edge",
    )
    on(stage, "edge", "mv /root/ops /etc/sudoers.d && systemctl stop own")
    with stage.editing_config() as config:
        config["slipway:hosts"] = hosts | {"edge": hosts["edge"] | {"address": "egde.lab.test"}}
    assert_just(found(stage), "this machine cannot resolve egde.lab.test", "could not be checked")
    with stage.editing_config() as config:
        config["slipway:hosts"] = hosts


def public_dns_is_followed_from_the_root(stage):
    def about_dns():
        return [
            it for it in found(stage, file="stacks/Pulumi.prod.yaml") if it.split()[1] in ("delegation", "wildcard")
        ]

    fault(stage, "stray-record")
    assert_just(about_dns(), "warning wildcard dns.baseDomain: the wildcard *.example.com answers")
    fault(stage, "not-delegated")
    assert_just(about_dns(), "is under no registered domain: the servers of .com do not know example.com")
    fault(stage, "delegated-elsewhere", "name-servers-blocked")
    assert_just(about_dns(), "example.com is delegated to ns.parking.test, not to", "warning wildcard")


def an_install_waits_for_the_lock_and_names_a_broken_way_out(stage):
    def install(host):
        script = Script.installer("packages", 600)
        arguments = ("exec", host, "--", "sh", "-c", script.command)
        command = subprocess.Popen(
            **stage.command(*arguments), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        command.stdin.write(script.stdin("jq\n"))
        command.stdin.close()
        return command

    fault(stage, "package-lock seconds=0 host=node2", "wrong-resolver host=node1")
    on(stage, "cp1", "ip route add unreachable 198.18.1.1")
    with install("node2") as locked, install("node1") as nameless, install("cp1") as cut_off:
        assert "Waiting for the package lock on node2, held by process" in locked.stdout.readline()
        assert "node1 cannot resolve" in nameless.stdout.read()
        assert "but cannot connect to it" in cut_off.stdout.read()
        fault(stage)
        assert "Installing jq" in locked.stdout.read()
    assert [command.returncode for command in (locked, nameless, cut_off)] == [0, 1, 1]
    on(stage, "cp1", "ip route delete unreachable 198.18.1.1")


def a_late_machine_is_checked_at_its_gate(stage):
    fault(stage, "firewall-rejects port=443 host=edge")
    on(stage, "edge", "systemctl stop ssh")
    with subprocess.Popen(**stage.command(*UP), stdout=subprocess.PIPE) as up:
        assert any("metal-host-edge-ssh" in line and "nothing listens" in line for line in up.stdout)
        on(stage, "edge", "systemctl start ssh")
        said = up.stdout.read()
    assert "Gate metal-host-edge-fit failed" in said and "rejects tcp/443" in said, said
    assert "If it is only late" in said
    assert on(stage, "edge", "test -e /var/lib/slipway", check=False).returncode


def a_lock_that_stays_names_its_holder_and_a_dead_host_is_named_at_destroy(stage):
    fault(stage, "package-lock seconds=0")
    with stage.editing_config() as config:
        config["slipway:timeouts"] = {"boot": "10s"}
        config["slipway:hosts"] = {name: config["slipway:hosts"][name] for name in ("edge", "cp1")}
    said = stage.up("--skip-preview", check=False).stdout
    assert re.search(r"lock on edge is still held after 10 s, by process \d+ \(unattended-upgr\)", said)
    assert found(stage, "env", "SSH_AUTH_SOCK=") == []

    fault(stage)
    stage.localcloud("kill", "edge")
    said = stage.destroy("--skip-preview").stdout
    assert "edge (192.0.2.10) was NOT reset: " in said.partition("Diagnostics:")[2]
    assert any("NOT reset" in file.read_text() for file in stage.project.glob(".slipway/metal/destroyed-*"))


def test_faults_are_named_before_there_is_a_cluster():
    with staged("metal") as stage:
        stage.add_machines()
        faults_stop_an_up_all_at_once_and_change_nothing(stage)
        each_way_of_not_getting_in_has_its_own_error(stage)
        an_install_waits_for_the_lock_and_names_a_broken_way_out(stage)
        a_late_machine_is_checked_at_its_gate(stage)
        a_lock_that_stays_names_its_holder_and_a_dead_host_is_named_at_destroy(stage)
        public_dns_is_followed_from_the_root(stage)
