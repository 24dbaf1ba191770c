"""A control plane in a folder: the real agent and directory script, with stand-ins for etcd and for `age`."""

import hashlib
import json
import os
import subprocess
import sys

import pytest

from slipway import scripts, ssh
from slipway.aws.credentials import AwsSettings
from slipway.kubeadm.backup import keys, remote
from slipway.kubeadm.backup.agent import catalog, layout, stores
from slipway.kubeadm.backup.agent.__main__ import Agent
from slipway.kubeadm.backup.spec import Cluster
from slipway.kubeadm.backup.store import BackupStore
from slipway.platforms.parse import parse
from tests.support.graph import stack_keys
from tests.support.hosts import HOST
from tests.support.localcloud.aws import REGION

KEY = keys.generate()
CLUSTER = Cluster(
    name="metal", api_name="api-int.metal.lab.example.com", pod_cidr="10.244.0.0/16", service_cidr="10.96.0.0/16"
)
DATA = b"etcd's pages" * 1000
SNAPSHOT = DATA + hashlib.sha256(DATA).digest()
_AGE = f"""#!{sys.executable} -I
import sys, pyrage
kind = pyrage.ssh if sys.argv[2].startswith("ssh-") else pyrage.x25519
with open(sys.argv[4], "wb") as sealed:
    sealed.write(pyrage.encrypt(sys.stdin.buffer.read(), [kind.Recipient.from_str(sys.argv[2])]))
"""


class Plane:
    def __init__(self, folder):
        self.root, self.home, self.directory = folder / "root", folder / "home", folder / "it's a $place"
        for path in (*layout.KEYS, *layout.ETCD_KEYS, "etc/slipway/joined"):
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(f"the content of {path}\n")
        self.authority = layout.authority_id((self.root / layout.AUTHORITY).read_bytes())
        self.home.mkdir()
        self.directory.mkdir()
        (self.home / "age").write_text(_AGE)
        (self.home / "age").chmod(0o755)
        (self.home / "serve").write_text(scripts.source("backup-directory"))
        (self.home / "directory").write_text(f"{self.directory}\n")
        self.command = ["bash", str(self.home / "serve"), "fixed"]
        self.store = stores.Directory(self.command)
        self.etcd_gives(SNAPSHOT)

    def etcd_gives(self, snapshot, version="v1.34.3"):
        (self.home / "given").write_bytes(snapshot)
        facts = json.dumps({"kubernetes": version, "revision": 7})
        (self.home / "snapshot.sh").write_text(f"""cp "${{0%/*}}/given" "$1/etcd.db" && echo '{facts}'""")

    def ask(self, request, keep=2, **cluster):
        settings = {"every": 3600, "keep": keep, "command": self.command, "recipient": keys.recipient(KEY, "")}
        (self.home / "settings.json").write_text(json.dumps(settings | {"cluster": CLUSTER.model_dump() | cluster}))
        return Agent(self.home, self.root).answer(request)

    def back_up(self, **cluster):
        return self.directory / self.ask("trial", **cluster)["name"]

    def plant(self, taken, cluster="metal", authority=None):
        name = catalog.new_name(cluster, authority or self.authority, taken)
        (self.directory / name).write_text("an older backup")
        return name

    def files(self):
        return {it.name for it in self.directory.iterdir() if it.is_file()}


@pytest.fixture
def plane(tmp_path, monkeypatch):
    made = Plane(tmp_path)
    monkeypatch.setenv("PATH", f"{made.home}{os.pathsep}{os.environ['PATH']}")
    return made


@pytest.fixture
def local_hosts(monkeypatch):
    """The script that serves a directory runs here, whichever host is asked."""

    def bash(name, data):
        assert name == "backup-directory"
        return subprocess.run(["bash", "-c", scripts.source(name)], input=data, capture_output=True)

    def run(_, script, data="", **__):
        done = bash(script.name, data.encode())
        return ssh.Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    def stream(host, name, data, source=None, target=None):
        done = bash(name, data.encode() + (source.read() if source else b""))
        remote.checked(host, ssh.Result(done.returncode, "", done.stderr.decode()))
        if target:
            target.write(done.stdout)

    monkeypatch.setattr(ssh, "run", run)
    monkeypatch.setattr(remote, "stream", stream)


SECRET = {"secure": "v1:abc"}
ON_METAL = {"to": "/srv/backups", "key": SECRET}
SETTINGS = AwsSettings(region=REGION)


def store_in(plane):
    config = parse(stack_keys("metal", backup=ON_METAL)).config
    store = BackupStore(config, config.backup, None, stack="metal", host=lambda _: HOST)
    store.place = store.place.model_copy(update={"directory": str(plane.directory)})
    return store
