"""The emulated OCI on a world that only takes notes, and a client that signs as the SDKs do."""

import base64
import configparser
import hashlib
import itertools
import json
import time
from email.utils import formatdate
from functools import partial
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from localcloud.faults import Faults
from localcloud.model import Port, Request
from localcloud.oci import OciCloud, access, balancers, clusters, credentials, metadata, network, pool_life
from localcloud.oci.tenancy import COMPARTMENT_ID, TENANCY_ID
from localcloud.toolchain import Toolchain

HOME, OTHER = "us-ashburn-1", "eu-frankfurt-1"
DOMAIN = "Lcld:US-ASHBURN-AD-1"
SERVICES = "198.18.0.0/24"
ALL_SERVICES = "all-iad-services-in-oracle-services-network"
_APIS = {
    **dict.fromkeys(("dynamicGroups", "policies", "tenancies", "compartments"), ("identity", "20160918")),
    **dict.fromkeys(("zones", "views", "resolvers"), ("dns", "20180115")),
    **dict.fromkeys(("clusters", "nodePools", "nodePoolOptions", "workRequests"), ("containerengine", "20180222")),
    "loadBalancers": ("iaas", "20170115"),
    "networkLoadBalancers": ("network-load-balancer-api", "20200501"),
}


class Refused(Exception):
    """Its text is the status, the code and the message."""


def eventually(condition):
    deadline = time.monotonic() + 10
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def encode(data):
    return base64.b64encode(data).decode()


def quick_key():
    return rsa.generate_private_key(65537, 1024)


class World:
    def __init__(self, directory):
        self.directory, self.faults = directory, Faults()
        self.toolchain = Toolchain(directory, dict.fromkeys(("1.33.4", "1.34.3"), directory), {}, directory, False)
        self.fabric = self.dns = self.web = self.machines = self
        self.balancers = SimpleNamespace(apply=self._listen, remove=lambda port: self.listeners.pop(port.address))
        self.services_cidr = SERVICES
        self.networks, self.zones, self.sites, self.booted, self.listeners = {}, {}, {}, {}, {}
        self.ports, self.leased, self.clusters, self.consoles = set(), set(), [], {}
        self._numbers = itertools.count(1)

    def create_network(self, name, cidr):
        self.networks[name] = []

    def delete_network(self, name):
        del self.networks[name]

    def plug(self, network, name, address):
        self.ports.add(port := Port(network, name, address, name))
        return port

    def unplug(self, port):
        self.ports.remove(port)

    def apply(self, network, attachments):
        self.networks[network] = attachments

    def allocate_public_address(self):
        self.leased.add(address := f"203.0.113.{next(self._numbers)}")
        return address

    def release_public_address(self, address):
        self.leased.remove(address)

    def set_public_zones(self, owner, zones):
        self.zones["public"] = {zone.name: zone.records for zone in zones}

    def set_private_zones(self, network, zones):
        self.zones["private"] = {zone.name: zone.records for zone in zones}

    def add_name_server(self, hostname):
        pass

    def serve(self, host, handler, *, zone):
        self.sites[zone] = handler

    def boot(self, spec):
        self.booted[spec.name] = spec
        self.consoles[spec.port] = f"{spec.name} login:"
        stop = partial(self.booted.pop, spec.name)
        return SimpleNamespace(stop=stop, kill=stop)

    def console(self, port):
        return self.consoles[port]

    def attachment(self, address):
        (found,) = (a for attached in self.networks.values() for a in attached if a.cidr.startswith(f"{address}/"))
        return found

    def _listen(self, port, listeners):
        self.listeners[port.address] = listeners


class Cluster:
    """Its nodes register unless their user data says otherwise. `pods` has those that never leave, by node."""

    ca_certificate = b"authority"

    def __init__(self, world, name, port, **options):
        self.options, self.nodes = SimpleNamespace(**options), []
        self.version, self.pods, self.drained = options["version"], {}, set()
        world.clusters.append(self)

    def start(self):
        pass

    def upgrade(self, version):
        self.version = version

    def stop(self):
        assert not self.nodes

    def add_node(self, spec):
        self.nodes.append(spec)

        def drain():
            self.drained.add(spec.name)
            return self.pods.get(spec.name, [])

        return SimpleNamespace(spec=spec, registered=lambda: b"never joins" not in spec.user_data, drain=drain)

    def remove_node(self, node):
        self.nodes.remove(node.spec)


class Client:
    def __init__(self, world, key_id, key, region=HOME):
        self.world, self.key_id, self.key, self.region = world, key_id, key, region

    def elsewhere(self, region=OTHER):
        return Client(self.world, self.key_id, self.key, region)

    def signed(self, method, host, path, body=None, *, age=0):
        headers = {"date": formatdate(time.time() - age, usegmt=True), "host": host}
        data = b"" if body is None else json.dumps(body).encode()
        if data:
            headers |= {"content-length": str(len(data)), "content-type": "application/json"}
            headers["x-content-sha256"] = encode(hashlib.sha256(data).digest())
        covered = {"(request-target)": f"{method.lower()} {path}", **headers}
        text = "\n".join(f"{name}: {value}" for name, value in covered.items())
        signature = encode(self.key.sign(text.encode(), padding.PKCS1v15(), hashes.SHA256()))
        fields = f'keyId="{self.key_id}",headers="{" ".join(covered)}",signature="{signature}"'
        return Request(method, host, path, {**headers, "authorization": f"Signature {fields}"}, data)

    def send(self, request):
        response = self.world.sites["services"](request)
        content = json.loads(response.body) if "json" in response.headers.get("content-type", "") else response.body
        if response.status >= 400:
            raise Refused(f"{response.status} {content['code']} {content['message']}")
        return content or response.headers.get("opc-work-request-id") or content

    def call(self, method, path, body=None, **query):
        service, version = _APIS.get(path.split("/")[0], ("iaas", "20160918"))
        target = f"/{version}/{path}" + (f"?{urlencode(query)}" if query else "")
        return self.send(self.signed(method, f"{service}.{self.region}.oci.oraclecloud.com", target, body))

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def list(self, path, **query):
        return self.get(path, compartmentId=COMPARTMENT_ID, **query)

    def create(self, path, **fields):
        made = self.call("POST", path, {"compartmentId": COMPARTMENT_ID, **fields})
        return self.get(f"{path}/{self.finished(made)}") if isinstance(made, str) else made

    def finished(self, work_request):
        result = self.get(f"workRequests/{work_request}")
        if result["status"] != "SUCCEEDED":
            raise Refused(self.get(f"workRequests/{work_request}/errors")[0]["message"])
        return result["resources"][0]["identifier"]

    def delete(self, path, resource, **query):
        return self.call("DELETE", f"{path}/{resource['id']}", **query)

    def cluster_token(self, cluster_id, age=0):
        host, path = f"containerengine.{self.region}.oraclecloud.com", f"/cluster_request/{cluster_id}"
        headers = self.signed("GET", host, path, age=age).headers
        query = urlencode({name: headers[name] for name in ("authorization", "date")})
        return base64.urlsafe_b64encode(f"https://{host}{path}?{query}".encode()).decode()


class Account(Client):
    """The administrator, with one VCN and shortcuts to valid resources in it."""

    def __init__(self, directory):
        world = World(directory)
        self.cloud = OciCloud(world)
        self.cloud.operator_environment(directory)
        config = configparser.ConfigParser()
        config.read(directory / ".oci/config")
        profile = config["DEFAULT"]
        key = serialization.load_pem_private_key((directory / profile["key_file"]).read_bytes(), None)
        super().__init__(world, "{tenancy}/{user}/{fingerprint}".format_map(profile), key)
        self.vcn = self.create("vcns", cidrBlocks=["10.0.0.0/16"], dnsLabel="main")
        self.private = self.subnet("10.0.1.0/24", dnsLabel="inner", prohibitPublicIpOnVnic=True)
        self.public = self.subnet("10.0.2.0/24")

    def in_vcn(self, path, **fields):
        return self.create(path, vcnId=self.vcn["id"], **fields)

    def subnet(self, cidr, **fields):
        return self.in_vcn("subnets", cidrBlock=cidr, **fields)

    def add_rule(self, group, **rule):
        path = f"networkSecurityGroups/{group['id']}/actions/addSecurityRules"
        rule = {"direction": "INGRESS", "protocol": "6", "source": "10.0.0.0/8", **rule}
        return self.call("POST", path, {"securityRules": [rule]})["securityRules"][0]

    def instance(self, vnic=(), **fields):
        image = self.list("images", displayName="Canonical-Ubuntu-24.04-2026.10.28-0")[0]
        details = {
            "availabilityDomain": DOMAIN,
            "shape": "VM.Standard.E5.Flex",
            "shapeConfig": {"ocpus": 1},
            "sourceDetails": {"sourceType": "image", "imageId": image["id"]},
            "createVnicDetails": {"subnetId": self.private["id"], **dict(vnic)},
        }
        made = self.create("instances", **details | fields)
        eventually(lambda: self.get(f"instances/{made['id']}")["lifecycleState"] == "RUNNING")
        return made | {"vnic": self.get(f"vnics/{self.list('vnicAttachments', instanceId=made['id'])[0]['vnicId']}")}

    def terminate(self, instance, **query):
        self.delete("instances", instance, **query)
        eventually(lambda: self.get(f"instances/{instance['id']}")["lifecycleState"] == "TERMINATED")

    def cluster(self, cni="FLANNEL_OVERLAY", options=(), **fields):
        details = {
            "name": "main",
            "kubernetesVersion": "v1.34.3",
            "endpointConfig": {"subnetId": self.private["id"]},
            "clusterPodNetworkOptions": [{"cniType": cni}],
            "options": {"serviceLbSubnetIds": [self.public["id"]], **dict(options)},
        }
        return self.in_vcn("clusters", **details | fields)

    def pool(self, cluster, config=(), placement=(), image="8.10-2026.10.28-0-OKE-1.34.3-", **fields):
        source = next(s for s in self.get("nodePoolOptions/all")["sources"] if image in s["sourceName"])
        placements = [{"availabilityDomain": DOMAIN, "subnetId": self.private["id"], **dict(placement)}]
        details = {
            "name": "pool",
            "clusterId": cluster["id"],
            "nodeShape": "VM.Standard.E5.Flex",
            "nodeShapeConfig": {"ocpus": 1},
            "nodeSourceDetails": {"sourceType": "IMAGE", "imageId": source["imageId"]},
            "nodeConfigDetails": {"size": 1, "placementConfigs": placements, **dict(config)},
        }
        return self.create("nodePools", **details | fields)

    def group(self, rule, name="admins"):
        return self.create("dynamicGroups", compartmentId=TENANCY_ID, name=name, description="-", matchingRule=rule)

    def policy(self, *statements, name="grant"):
        return self.create("policies", name=name, description="-", statements=statements)

    def metadata(self, spec, path, authorization="Bearer Oracle"):
        base = spec.environment["OCI_METADATA_BASE_URL"].removeprefix(f"http://{metadata.HOST}")
        request = Request("GET", metadata.HOST, f"{base}/{path}", {"authorization": authorization})
        return self.world.sites["metadata"](request)

    def sign_in(self, instance):
        """What an SDK on that instance does to become its principal."""
        spec, der = self.world.booted[instance["displayName"]], serialization.Encoding.DER
        certificate = x509.load_pem_x509_certificate(self.metadata(spec, "identity/cert.pem").body)
        key = serialization.load_pem_private_key(self.metadata(spec, "identity/key.pem").body, None)
        session = quick_key()
        body = {
            "certificate": encode(certificate.public_bytes(der)),
            "publicKey": encode(
                session.public_key().public_bytes(der, serialization.PublicFormat.SubjectPublicKeyInfo)
            ),
        }
        federation = Client(self.world, "fed-x509", key).signed(
            "POST", f"auth.{HOME}.oraclecloud.com", "/v1/x509", body
        )
        principal = Client(self.world, f"ST${self.send(federation)['token']}", session)
        principal.federation = federation
        return principal

    def stop_pools(self):
        """Each has a thread that would poll for the rest of the session."""
        tenancy = self.cloud._tenancy
        with tenancy.lock:
            for resource in tenancy.resources.values():
                resource.gone |= resource.type == "node-pool"

    def kinds(self):
        return sorted(item["type"] for item in self.cloud.inventory())

    def journal(self):
        return [json.loads(line) for line in (self.world.directory / "oci-calls.jsonl").read_text().splitlines()]


@pytest.fixture(name="oci")
def account(tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "_new_key", quick_key)
    monkeypatch.setattr(clusters, "ManagedCluster", Cluster)
    monkeypatch.setattr(access, "USUAL_DELAY", 0)
    monkeypatch.setattr(network, "RESOLVER_DELAY", 0)
    monkeypatch.setattr(balancers, "USUAL_DELETION_TIME", 0)
    monkeypatch.setattr("localcloud.oci.cloud_controller.UPDATE_SECONDS", 0)
    monkeypatch.setattr(pool_life, "POLL_INTERVAL", 0.005)
    made = Account(tmp_path)
    yield made
    made.stop_pools()
