"""The download sites, as files and as a real host sees them."""

import hashlib
import json

import pytest
import yaml
from pulumi.runtime.proto import provider_pb2 as pb

from localcloud import mirror, toolchain
from localcloud.errors import LocalcloudError, run_tool
from localcloud.kube.images import Image
from localcloud.mirror import apt, charts, files, pypi, registry
from localcloud.model import MachineSpec, Request, Route
from localcloud.net import addresses
from localcloud.net.namespaces import inside
from localcloud.plugins.command.provider import Commands
from localcloud.plugins.packages import PluginError
from localcloud.plugins.properties import encode
from tests.support.localcloud.world import ANYWHERE, attach, eventually, in_world


def get(root, path, method="GET"):
    return files.respond(root, Request(method, root.name, path, {}))


def test_the_index_lists_wheels_under_normalized_names(tmp_path):
    wheel = files.place(tmp_path / "python.mirror.test/packages/Oci_cli-1.0-py3-none-any.whl")
    wheel.write_bytes(b"wheel")
    pypi.write_index(tmp_path)
    page = get(tmp_path / "python.mirror.test", "/simple/oci-cli/?format=html")
    assert page.headers["content-type"] == "text/html"
    assert f"https://python.mirror.test/packages/{wheel.name}#sha256={files.sha256(wheel)}" in page.body.decode()
    assert get(wheel.parents[1], f"/packages/{wheel.name}").body == b"wheel"


@pytest.mark.parametrize("path", ["/absent", "/", "/../outside", "/%2e%2e/outside", "/%00", "/" + "x" * 300])
def test_nothing_but_the_sites_own_files_is_served(tmp_path, path):
    (tmp_path / "outside").touch()
    (tmp_path / "site").mkdir()
    assert get(tmp_path / "site", path).status == 404


def test_the_mirror_takes_no_uploads(tmp_path):
    (tmp_path / "file").touch()
    assert get(tmp_path, "/file", "PUT").status == 405


def test_a_pull_finds_everything_by_its_digest(tmp_path):
    registry.publish(Image("docker.io/library/tool:1", ({"bin/tool": b"#!/bin/sh"},), ("tool",)), tmp_path)

    def pull(path):
        return get(tmp_path / "registry-1.docker.io", f"/v2/library/tool/{path}")

    tagged = pull("manifests/1")
    manifest, digest = json.loads(tagged.body), tagged.headers["docker-content-digest"]
    assert tagged.headers["content-type"] == manifest["mediaType"]
    assert digest == f"sha256:{hashlib.sha256(tagged.body).hexdigest()}"
    assert pull(f"manifests/{digest}") == tagged
    config = json.loads(pull(f"blobs/{manifest['config']['digest']}").body)
    assert config["rootfs"]["diff_ids"] == [layer["digest"] for layer in manifest["layers"]]
    assert b"#!/bin/sh" in pull(f"blobs/{manifest['layers'][0]['digest']}").body
    assert pull("manifests/2").status == 404


@pytest.mark.e2e
def test_the_chart_applies_its_values_and_refuses_others():
    helm = toolchain.ensure().bin / "helm"

    def render(**values):
        text = run_tool(
            helm, "template", "traefik", charts.CHARTS / "traefik", "-n", "edge", "-f", "-", stdin=yaml.dump(values)
        )
        return {item["kind"]: item for item in yaml.safe_load_all(text)}

    placement = {"nodeSelector": {"pool": "edge"}, "tolerations": [{"operator": "Exists"}]}
    placement["affinity"] = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}}
    service = {"annotations": {"shape-flex-min": "10"}, "spec": {"loadBalancerIP": "203.0.113.9"}}
    objects = render(deployment={"replicas": 2}, service=service, ingressClass={"enabled": False}, **placement)
    assert objects["Deployment"]["spec"]["replicas"] == 2
    assert objects["Deployment"]["spec"]["template"]["spec"].items() >= placement.items()
    assert objects["Service"]["metadata"]["annotations"] == service["annotations"]
    assert objects["Service"]["spec"].items() >= {"type": "LoadBalancer", **service["spec"]}.items()
    assert "IngressClass" in render().keys() - objects.keys()
    web, _ = render(ports={"web": {"nodePort": 30080}})["Service"]["spec"]["ports"]
    assert (web["port"], web["nodePort"]) == (80, 30080)
    for values in ({"replicas": 2}, {"service": {"type": "NodePort"}}, {"service": {"annotations": {"a": 10}}}):
        with pytest.raises(LocalcloudError, match="schema"):
            render(**values)


INSTALL_EVERYTHING = """
set -eu
sudo apt-get update --error-on=any
sudo DEBIAN_FRONTEND=noninteractive apt-get install --yes {packages}
python3 -m venv venv
venv/bin/pip download --only-binary :all: oci-cli
base=https://dl.k8s.io/release/v{kubernetes}/bin/linux/amd64
curl -fsS -O $base/kubectl -O $base/kubectl.sha256
echo "$(cat kubectl.sha256)  kubectl" | sha256sum --check
helm=helm-v4.2.0-linux-amd64.tar.gz
curl -fsS -O https://get.helm.sh/$helm -O https://get.helm.sh/$helm.sha256sum
sha256sum --check $helm.sha256sum
tar -xzf $helm
linux-amd64/helm template traefik traefik --repo https://traefik.github.io/charts --version 41.3.0
chmod +x kubectl
sudo curl -fsS -o /etc/apt/keyrings/k8s.asc https://pkgs.k8s.io/core:/stable:/v{minor}/deb/Release.key
echo 'deb [signed-by=/etc/apt/keyrings/k8s.asc] https://pkgs.k8s.io/core:/stable:/v{minor}/deb/ /' |
    sudo tee /etc/apt/sources.list.d/k8s.list
sudo apt-get update --error-on=any
sudo apt-get install --yes kubelet kubeadm cri-tools
systemctl is-active containerd
systemctl is-active haproxy
sudo kubeadm config images pull --kubernetes-version "$(curl -fsS https://dl.k8s.io/release/stable-{minor}.txt)"
./kubectl version --client -o json | jq -r .clientVersion.gitVersion
"""


@in_world
def test_a_private_host_installs_everything_by_a_remote_command(world):
    mirror.serve(world)
    world.fabric.create_network("net", "10.0.0.0/16")
    outer, inner = world.fabric.plug("net", "outer", "10.0.0.2"), world.fabric.plug("net", "inner", "10.0.0.3")
    public, nat = world.fabric.allocate_public_address(), world.fabric.allocate_public_address()
    bastion = attach(outer, Route(ANYWHERE, "internet"), public=public)
    world.fabric.apply("net", [bastion, attach(inner, Route(ANYWHERE, "nat", nat))])
    key = world.directory / "key"
    run_tool("ssh-keygen", "-t", "ed25519", "-N", "", "-f", key)
    for port in (outer, inner):
        keys = (key.with_suffix(".pub").read_text(),)
        machine = world.machines.boot(MachineSpec(port.name, port.name, port, ssh_authorized_keys=keys))
    login = {"user": "debian", "privateKey": key.read_text(), "dialErrorLimit": 30}
    connection = {"host": inner.address, **login, "proxy": {"host": public, **login}}
    plugin, urn = Commands("", lambda *entry: print(*entry[1:])), "urn:pulumi:s::p::command:remote:Command::install"

    def run(script, **inputs):
        news = encode({"connection": connection, "create": script, **inputs})
        checked = plugin.Check(pb.CheckRequest(urn=urn, news=news)).inputs
        with inside(world.fabric.visitor(addresses.OPERATOR)):
            return plugin.Create(pb.CreateRequest(urn=urn, properties=checked)).properties["stdout"]

    eventually(lambda: machine.run(["test", "-e", "/var/lib/cloud/instance/boot-finished"]).returncode == 0)
    version = world.toolchain.kubernetes_version
    script = INSTALL_EVERYTHING.format(
        packages=" ".join(apt.PACKAGES), kubernetes=version, minor=version.rpartition(".")[0]
    )
    assert run(script).endswith(f"\nv{version}")

    assert run("shopt -q login_shell || printenv LC_NAME", environment={"LC_NAME": "accepted"}) == "accepted"
    with pytest.raises(PluginError, match="could not set environment variable"):
        run("true", environment={"TOKEN": "refused"})

    services_only = Route(world.fabric.services_cidr, "services")
    world.fabric.apply("net", [bastion, attach(inner, services_only)])
    with pytest.raises(PluginError, match=r"Process exited with status (7|28)"):
        run("curl --max-time 1 https://python.mirror.test/simple/six/")
