"""A two-node cluster behind a tight firewall, and a tour of it. Run inside a sandbox, with `native` or `overlay`."""

import json
import subprocess
import sys
import time
from base64 import b64encode
from collections.abc import Callable

from localcloud import toolchain
from localcloud.home import Home
from localcloud.kube import images, pki
from localcloud.kube.api import Json
from localcloud.kube.managed import ManagedCluster, Node, NodeSpec, User
from localcloud.model import Attachment, Port, Record, Rule, Zone
from localcloud.net.namespaces import inside
from localcloud.world import World

API, OPERATOR, NODES, PODS = "10.0.0.2", "10.0.0.3", "10.0.1.0/24", "10.0.2.0/24"
USERS = {"admin": User("admin"), "guest": User("guest")}


class Rig:
    def __init__(self, mode: str, world: World, version: str = "") -> None:
        self.world = world
        self.native = mode == "native"
        self.balanced: dict[str, list[str]] = {}
        fabric = self.world.fabric
        fabric.create_network("net", "10.0.0.0/16")
        self.api, self.operator = fabric.plug("net", "api", API), fabric.plug("net", "operator", OPERATOR)
        self.ports = [fabric.plug("net", f"node{n}", f"10.0.1.{n}") for n in (1, 2)]
        self.world.dns.set_private_zones("net", [Zone("corp.test", (Record("db.corp.test", "A", 60, "10.0.9.9"),))])
        self.cluster = ManagedCluster(
            self.world,
            "test",
            self.api,
            service_cidr="10.96.0.0/16",
            pod_cidr=None if self.native else "10.244.0.0/16",
            authenticate=USERS.get,
            authorize=lambda user: user.name == "admin",
            balancers=self,
            version=version,
        )

    def ensure(self, service: Json, nodes: list[Json]) -> str:
        self.balanced[service["metadata"]["name"]] = [node["metadata"]["name"] for node in nodes]
        return "203.0.113.7"

    def delete(self, service: Json) -> None:
        self.balanced.pop(service["metadata"]["name"], None)

    def block(self, port: Port) -> str | None:
        return f"10.0.2.{32 * self.ports.index(port)}/27" if self.native else None

    def firewall(self, *api_ports: int) -> None:
        members = Rule("all", (NODES, PODS))
        to_api = tuple(Rule("tcp", (NODES, PODS, OPERATOR), (port, port)) for port in api_ports)
        to_node = (members, Rule("tcp", (API,), (10250, 10250)), Rule("tcp", (OPERATOR,), (10256, 32767)))
        out = (Rule("all", ("10.0.0.0/16",)),)
        attachments = [Attachment(self.api, API, to_api, out), Attachment(self.operator, OPERATOR, (), out)]
        attachments += [Attachment(port, port.address, to_node, out) for port in self.ports]
        attachments += [Attachment(port, block, (members,), out) for port in self.ports if (block := self.block(port))]
        self.world.fabric.apply("net", attachments)

    def add_node(self, port: Port, arguments: str = "", version: str = "") -> Node:
        user_data = f"#!/bin/sh\njoin-cluster {arguments}\n".encode()
        spec = NodeSpec(port.name, port, {"pool": port.name}, self.block(port), user_data, version=version)
        return self.cluster.add_node(spec)

    def run(self, *argv: str, token: str = "admin") -> subprocess.CompletedProcess[str]:
        authority = b64encode(self.cluster.ca_certificate).decode()
        config = self.world.directory / f"{token}.kubeconfig"
        cluster = {"server": f"https://{API}:6443", "certificate-authority-data": authority}
        config.write_bytes(pki.kubeconfig(cluster, {"token": token}))
        path = f"{self.world.toolchain.bin}:{self.world.toolchain.image('node')}/usr/bin"
        environment = {"PATH": path, "KUBECONFIG": str(config), "HOME": str(self.world.directory)}
        with inside(self.operator.netns):
            return subprocess.run(argv, env=environment, capture_output=True, text=True, timeout=180)

    def kubectl(self, *arguments: str) -> str:
        result = self.run("kubectl", *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def fetch(self, url: str) -> str:
        return self.run("busybox", "timeout", "3", "busybox", "wget", "-qO-", url).stdout

    def start_pod(self, name: str, pool: str, script: str) -> None:
        spec = {"nodeSelector": {"pool": pool}, "tolerations": [{"key": "dedicated", "operator": "Exists"}]}
        overrides = f"--overrides={json.dumps({'spec': spec})}"
        self.kubectl("run", name, f"--image={images.BUSYBOX}", overrides, "--", "sh", "-c", script)


def eventually(what: str, condition: Callable[[], object]) -> None:
    started = time.monotonic()
    while not condition():
        assert time.monotonic() < started + 180, f"never happened: {what}"
        time.sleep(0.5)
    print(f"{what}: {time.monotonic() - started:.1f} s", flush=True)


def tour(rig: Rig) -> None:
    rig.firewall(6443)
    rig.cluster.start()
    assert "Forbidden" in rig.run("kubectl", "get", "secrets", token="guest").stderr
    assert "Unauthorized" in rig.run("kubectl", "get", "--raw=/api", token="stranger").stderr

    first = rig.add_node(rig.ports[0])
    second = rig.add_node(rig.ports[1], '--kubelet-extra-args "--register-with-taints=dedicated=web:NoSchedule --v=1"')
    journal = ["journalctl", "--unit=kubelet"]
    eventually("port 12250 holds the kubelet back", lambda: b"status=124" in first.machine.run(journal).stdout)
    assert not first.registered()
    rig.firewall(6443, 12250)
    eventually("the nodes register", lambda: first.registered() and second.registered())
    assert "dedicated" in rig.kubectl("get", "node", "10.0.1.2", "-o=jsonpath={.spec.taints[*].key}")

    rig.start_pod("web", "node2", "echo hello >/tmp/index.html; exec httpd -f -v -p 0.0.0.0:80 -h /tmp")
    rig.start_pod("client", "node1", "exec sleep inf")
    rig.kubectl("expose", "pod/web", "--port=80", "--type=LoadBalancer")
    in_client = ("kubectl", "exec", "client", "--", "timeout", "3")
    eventually("a pod reaches another", lambda: "hello" in rig.run(*in_client, "wget", "-qO-", "web").stdout)
    assert rig.kubectl("get", "pod/client", "-o=jsonpath={.status.podIP}") in rig.kubectl("logs", "web")
    assert "10.0.9.9" in rig.run(*in_client, "nslookup", "-type=a", "db.corp.test").stdout

    eventually("the Service has an address", lambda: "203.0.113.7" in rig.kubectl("get", "service/web"))
    node_port = rig.kubectl("get", "service/web", "-o=jsonpath={.spec.ports[0].nodePort}")
    assert "hello" in rig.fetch(f"http://10.0.1.1:{node_port}")
    assert '"healthy":true' in rig.fetch("http://10.0.1.1:10256/healthz").replace(" ", "")

    rig.cluster.remove_node(second)
    assert not second.registered()
    eventually("the balancer loses the node", lambda: rig.balanced == {"web": ["10.0.1.1"]})
    rig.kubectl("delete", "service/web")
    assert not rig.balanced
    rig.cluster.stop()


if __name__ == "__main__":
    tour(Rig(sys.argv[1], World(Home.from_environment(), toolchain.ensure())))
