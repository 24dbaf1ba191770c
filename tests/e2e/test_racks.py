"""Existing machines as a site has them: behind a jump host, on two networks, each with a login of its own."""

import pytest

from tests.support.e2e import nodes, on
from tools.rehearsal import proofs
from tools.rehearsal.stage import BIN, staged

pytestmark = pytest.mark.e2e

SSH_CONFIG = """
Host gate
  HostName 192.0.2.3
  User visitor
Host rack_1
  HostName 192.0.2.11
  User pat
Host rack_2
  HostName 192.0.2.21
  Port 2222
  HostKeyAlias node1.rack
Host rack_*
  ProxyJump gate
"""
OWN_BALANCER = """defaults
  mode tcp
  timeout connect 3s
  timeout client 1h
  timeout server 1h
listen api
  bind :6443
  server cp1 10.20.0.11:6443
listen http
  bind :80
  server cp1 10.20.0.11:30080
"""
ONLY_FROM_THE_JUMP_HOST = 'echo "sshd: ALL EXCEPT 192.0.2.3" >/etc/hosts.deny'


def as_operator(stage, command, **options):
    return stage.run("sh", "-c", command, **options).stdout


def furnish(stage):
    stage.localcloud("machine", "add", "gate", "192.0.2.3", "--user", "visitor")
    stage.localcloud("machine", "add", "front", "10.20.0.4")
    stage.localcloud("machine", "add", "cp1", "192.0.2.11", "--user", "pat", "--also", "10.20.0.11")
    stage.localcloud("machine", "add", "node1", "192.0.2.21", "--user", "sam", "--also", "10.20.0.21")
    on(stage, "gate", "rm /etc/sudoers.d/visitor")
    on(stage, "front", "apt-get update && apt-get install -y --no-install-recommends haproxy")
    on(stage, "front", "cat >/tmp/own.cfg && haproxy -D -f /tmp/own.cfg >/dev/null 2>&1", stdin=OWN_BALANCER)
    as_operator(stage, "cat >~/.ssh/config", stdin=SSH_CONFIG)

    # node1 is known only through its certificate.
    key = on(stage, "node1", "cat /etc/ssh/ssh_host_ed25519_key.pub").stdout
    sign = "ssh-keygen -qt ed25519 -N '' -f ca && cat >host.pub && ssh-keygen -qs ca -I node1 -h -n node1.rack host.pub"
    trust = 'ssh-keygen -R 192.0.2.21 -f known_hosts >&2 && echo "@cert-authority *.rack $(cat ca.pub)" >>known_hosts'
    certificate = as_operator(stage, f"cd ~/.ssh && {sign} && {trust} && cat host-cert.pub", stdin=key)
    settings = r"printf 'Port 2222\nHostCertificate /etc/ssh/cert.pub\n' >/etc/ssh/sshd_config.d/own.conf"
    on(stage, "node1", f"cat >/etc/ssh/cert.pub && {settings} && systemctl restart ssh", stdin=certificate)
    for name in ("cp1", "node1"):
        on(stage, name, ONLY_FROM_THE_JUMP_HOST)


def test_aliases_a_jump_host_a_host_certificate_a_second_network_and_a_named_load_balancer():
    with staged("metal") as stage:
        furnish(stage)
        with stage.editing_config() as config:
            del config["slipway:ssh"]
            config["slipway:ingress"] = {"controller": "none"}  # Its wildcard would need the site's DNS.
            config["slipway:loadBalancer"] = {"address": "front.lab.test"}
            config["slipway:hosts"] = {
                "cp1": {"address": "rack_1", "nodeAddress": "10.20.0.11", "roles": ["control-plane", "worker"]},
                "node1": {"address": "rack_2", "user": "sam", "nodeAddress": "10.20.0.99", "roles": ["worker"]},
            }
        assert "node1 has no such address" in stage.slipway("check", "--online", check=False).stdout
        with stage.editing_config() as config:
            config["slipway:hosts"]["node1"]["nodeAddress"] = "10.20.0.21"
        untouched = proofs.machine_contents(stage, "gate")
        for proof in (proofs.comes_up, proofs.deployer_is_confined, proofs.nothing_changes, proofs.is_healthy):
            proof(stage)
        found = nodes(stage)
        assert {name: it["status"]["addresses"][0]["address"] for name, it in found.items()} == {
            "cp1": "10.20.0.11",
            "node1": "10.20.0.21",
        }
        assert "taints" not in found["cp1"]["spec"]
        assert "https://front.lab.test:6443" in on(stage, "node1", "cat /etc/kubernetes/kubelet.conf").stdout
        assert stage.slipway("ssh", "node1", "--", "whoami").stdout == "sam\n"
        stage.run(BIN / "slipway", "keys", "rotate", "-s", stage.stack)

        as_operator(stage, "rm ~/.ssh/config")  # As for a colleague, or in CI.
        proofs.nothing_changes(stage)
        with stage.editing_config() as config:
            del config["slipway:hosts"]["node1"]
        stage.up("--skip-preview")
        assert set(nodes(stage)) == {"cp1"}
        assert "NOT reset" not in stage.destroy("--skip-preview").stdout
        proofs.nothing_is_left(stage)
        assert proofs.machine_contents(stage, "gate") == untouched


def test_one_machine_alone_grows_into_two_load_balancers():
    with staged("metal") as stage:
        with stage.editing_config() as config:
            config["slipway:hosts"] = {"cp1": {"address": "192.0.2.11", "roles": ["control-plane", "dns"]}}
        stage.add_machines()
        for proof in (proofs.comes_up, *proofs.IN_USE):
            proof(stage)

        with stage.editing_config() as config:
            config["slipway:loadBalancer"] = {"virtualIp": "192.0.2.50"}
            for name, address in (("lb1", "192.0.2.5"), ("lb2", "192.0.2.6")):
                config["slipway:hosts"][name] = {"address": address, "roles": ["load-balancer"]}
                stage.localcloud("machine", "add", name, address)
                stage.before[name] = proofs.machine_contents(stage, name)
        stage.up("--skip-preview")
        assert stage.outputs()["ingressAddress"] == "192.0.2.50"
        assert on(stage, "cp1", "systemctl is-active slipway-haproxy", check=False).stdout == "inactive\n"
        pinned = on(stage, "cp1", "grep -h api-int /etc/hosts /var/lib/kubelet/pods/*/etc-hosts").stdout.splitlines()
        assert len(pinned) > 1
        assert {line.split()[0] for line in pinned} == {"192.0.2.50"}
        for proof in (proofs.ingress_reaches_the_pod, proofs.app_sees_its_client, proofs.nothing_changes):
            proof(stage)

        # The holder leaves, and a new host comes.
        (holder,) = [it for it in ("lb1", "lb2") if "192.0.2.50/32" in on(stage, it, "ip -4 -o address").stdout]
        (staying,) = {"lb1", "lb2"} - {holder}
        with stage.editing_config() as config:
            config["slipway:hosts"]["lb3"] = config["slipway:hosts"].pop(holder) | {"address": "192.0.2.7"}
        stage.localcloud("machine", "add", "lb3", "192.0.2.7")
        stage.up("--skip-preview")
        proofs.ingress_reaches_the_pod(stage)

        block = "table ip own { chain arriving { type filter hook input priority 0; ip protocol 112 drop; }; }"
        for name in (staying, "lb3"):
            on(stage, name, f"apt-get install -y --no-install-recommends nftables && nft '{block}'")
        del stage.before[staying]
        proofs.eventually(lambda: "and lb3 each hold" in stage.slipway("status", check=False).stdout, True)
        proofs.goes_down(stage)
        proofs.nothing_is_left(stage)


def test_unattended_upgrades_leave_containerd_to_a_reboot():
    def version(package):
        return on(stage, "cp1", f"dpkg-query --show --showformat '${{Version}}' {package}").stdout

    with staged("metal") as stage:
        with stage.editing_config() as config:
            config["slipway:hosts"] = {"cp1": {"address": "192.0.2.11", "roles": ["control-plane", "dns"]}}
        stage.add_machines()
        stage.up("--skip-preview")
        on(stage, "cp1", "apt-get install -y --no-install-recommends unattended-upgrades")
        pattern = 'Unattended-Upgrade::Origins-Pattern { "origin=Debian"; };'  # The mirror has no security updates.
        on(stage, "cp1", "cat >/etc/apt/apt.conf.d/51own", stdin=pattern)
        on(
            stage,
            "cp1",
            r"sed -i '/^Package: \(containerd\|jq\)$/,/^$/s/^Version: .*/Version: 1/' /var/lib/dpkg/status",
        )
        on(stage, "cp1", "unattended-upgrade")
        assert version("containerd") == "1" != version("jq")
        assert "an update of containerd waits on cp1" in stage.slipway("status").stdout
        stage.run(BIN / "slipway", "reboot", "-s", stage.stack, "--needed", "--update", "--yes", echo=True)
        assert version("containerd") != "1"
        proofs.eventually(lambda: stage.slipway("status", check=False).returncode, 0)
        assert "containerd" not in stage.slipway("status").stdout


def test_a_reboot_passes_the_bastion_that_it_goes_through():
    with staged("metal") as stage:
        stage.add_machines()
        stage.up("--skip-preview")
        said = stage.run(BIN / "slipway", "reboot", "-s", stage.stack, "--yes", "node2", "bastion", echo=True).stdout
        assert said.index("edge is back (1 of 2)") < said.index("node2 is back (2 of 2)")
        proofs.is_healthy(stage)
