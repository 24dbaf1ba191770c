"""Format 1 stays readable. Never make format-1.tar.age anew: it stands for the backups that users have."""

import hashlib
from pathlib import Path

from slipway.kubeadm.backup import keys
from slipway.kubeadm.backup.agent import layout
from slipway.kubeadm.backup.opening import opened

FROZEN = Path(__file__).with_name("format-1.tar.age")
# It guards nothing: the backup has a snapshot of an etcd with one key, and text in place of certificates.
FROZEN_KEY = "AGE-SECRET-KEY-13VFH0KLGYZ852Z9ZGHTZQ6W5ZUQ9Q0D2PGLM38H72YQE4J9CGKQQC9MCWX"
PKI = ("ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.key", "sa.pub", "etcd/ca.crt", "etcd/ca.key")


def test_the_frozen_backup_opens_whole():
    assert (
        hashlib.sha256(FROZEN.read_bytes()).hexdigest()
        == "4af4a8a1e6ef397df9aa4fa7b084500486ba22ff5c1f0f470147d079b282ea4c"
    )
    with opened(FROZEN, keys.identities(FROZEN_KEY, "")) as backup:
        snapshot = backup.snapshot.read()
    assert backup.manifest.model_dump(exclude={"files"}) == {
        "name": "metal",
        "api_name": "api-int.metal.lab.example.com",
        "pod_cidr": "10.244.0.0/16",
        "service_cidr": "10.96.0.0/16",
        "kubernetes": "v1.34.3",
        "taken": 1798225775,
        "revision": 7,
    }
    paths = [*(f"etc/kubernetes/pki/{name}" for name in PKI), "etc/slipway/apiserver/encryption.json"]
    assert backup.keys == {path: f"the content of {path}\n".encode() for path in paths}
    assert hashlib.sha256(snapshot[:-32]).digest() == snapshot[-32:] and b"frozen-value" in snapshot
    assert backup.authority == "bcc0989b"


def test_a_new_format_comes_with_a_frozen_backup_of_its_own():
    assert FROZEN.with_name(f"format-{layout.FORMAT}.tar.age").exists()
