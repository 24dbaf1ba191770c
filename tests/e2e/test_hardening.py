"""A cluster with separate etcd stays hardened through its life, on machines whose owner's things stay too."""

from pathlib import Path

import pytest

from tests.support.e2e import on, slipway
from tools.rehearsal import proofs
from tools.rehearsal.stage import BIN, staged

pytestmark = pytest.mark.e2e

OWNERS_THINGS = Path(__file__).with_name("owners_things.sh")
_FIREWALL = """
apt-get update && apt-get install -y --no-install-recommends iptables
iptables -t nat -N CNI-0123abcd
iptables -t nat -A CNI-0123abcd -j MASQUERADE
iptables -t nat -A POSTROUTING -s 10.88.0.2 -m comment --comment 'name: "podman" id: "1"' -j CNI-0123abcd
iptables -N CNI-FORWARD
iptables -A FORWARD -j CNI-FORWARD
"""
_SUMS = "sha256sum /root/.kube/config /home/ops/.kube/config /usr/local/bin/helm"
_AFTERWARDS = (
    f"{_SUMS} /opt/cni/bin/*; iptables-save | grep -E '^(-A|:.* - )'; dpkg-statoverride --list; getent passwd etcd"
)
_SERIAL = "openssl s_client -connect 192.0.2.21:10250 </dev/null | openssl x509 -noout -serial"


def seen(stage, command):
    return {name: on(stage, name, command, check=False).stdout for name in stage.machines}


def comes_up_beside_the_owners_things(stage):
    with stage.editing_config() as config:
        config["slipway:kubernetes"]["version"] = "1.33"
        config["slipway:hosts"]["etcd1"] = config["slipway:hosts"].pop("node2") | {"roles": ["etcd"]}
        config["slipway:backup"] = {"to": "/var/backups/metal"}
    key = stage.run(BIN / "slipway", "backup", "new-key").stdout
    stage.pulumi("config", "set", "--secret", "--path", "slipway:backup.key", stdin=key)
    stage.add_machines()
    for name in stage.machines:
        on(stage, name, "bash", stdin=OWNERS_THINGS.read_text())
    on(stage, "node1", _FIREWALL)
    stage.before = {name: proofs.machine_contents(stage, name) for name in stage.machines}
    stage.owners, sums = seen(stage, _AFTERWARDS), seen(stage, _SUMS)
    stage.up("--skip-preview")
    assert seen(stage, _SUMS) == sums
    assert "traefik" in stage.on_admin("helm", "list", "--all-namespaces").stdout
    assert "10.88." not in stage.on_admin("kubectl", "get", "pods", "--all-namespaces", "--output=wide").stdout
    proofs.deployer_is_confined(stage)


def is_upgraded(stage):
    with stage.editing_config() as config:
        config["slipway:kubernetes"]["version"] = "1.34"
    stage.kubectl("delete", "pod/hello", "--namespace=apps")
    stage.up("--skip-preview")
    proofs.deployer_is_confined(stage)


def is_restored(stage):
    slipway(stage, "backup now")
    slipway(stage, "restore", "--yes", echo=True)


def has_its_packages_and_certificates_renewed(stage):
    on(stage, "node1", "apt-get install -y --reinstall --allow-change-held-packages kubelet kubeadm")
    before = on(stage, "cp1", _SERIAL).stdout
    slipway(stage, "certificates renew")
    proofs.eventually(lambda: on(stage, "cp1", _SERIAL).stdout != before, True)


def hands_the_machines_back(stage):
    on(stage, "node1", "echo '{}' >/etc/cni/net.d/nerdctl-bridge.conflist")
    stage.before["node1"] |= {"/etc/cni", "/etc/cni/net.d", "/etc/cni/net.d/nerdctl-bridge.conflist"}
    stage.destroy("--skip-preview")
    proofs.nothing_is_left(stage)
    assert seen(stage, _AFTERWARDS) == stage.owners


LIFE = (comes_up_beside_the_owners_things, is_upgraded, is_restored, has_its_packages_and_certificates_renewed)


def test_a_cluster_stays_hardened_and_its_machines_owner_loses_nothing():
    with staged("metal") as stage:
        for step in LIFE:
            step(stage)
            proofs.is_hardened(stage)
        proofs.nothing_changes(stage)
        hands_the_machines_back(stage)
