"""An install-config, and the stand-in installer run on it in this process."""

import json

import yaml
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from localcloud.okd.installer.__main__ import main

KEY = Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
CONFIG = {
    "apiVersion": "v1",
    "baseDomain": "example.com",
    "metadata": {"name": "okd"},
    "compute": [{"name": "worker", "replicas": 0}],
    "platform": {"aws": {"region": "us-west-2"}},
    "pullSecret": json.dumps({"auths": {"fake": {"auth": "aWQ6cGFzcwo="}}}),
    "sshKey": KEY,
}


def create(directory, target, **changes):
    if target == "manifests":
        directory.mkdir(exist_ok=True)
        (directory / "install-config.yaml").write_text(yaml.safe_dump(CONFIG | changes))
    return main(["create", target, "--dir", str(directory)])
