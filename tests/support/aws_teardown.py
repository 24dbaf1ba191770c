"""A stack's remains in the emulated AWS, and the teardown steps pointed at them."""

import json

from slipway.aws import policy, teardown
from slipway.aws.api import Api
from slipway.aws.contents import TeardownScope, Workloads
from slipway.aws.credentials import AwsSettings
from slipway.aws.names import group_name
from slipway.aws.volumes import DRIVER
from slipway.platforms.aws_kubeadm import charts
from slipway.runtime.report import Report
from tests.support.localcloud.aws import REGION
from tests.support.localcloud.aws_cluster import Cluster, Network, quiet_aws, service
from tests.support.teardown import ADMIN, BALANCER_FINALIZER, Kube

ACCOUNT = "123456789012"


class Account:
    def __init__(self, directory, monkeypatch):
        self.aws, self.kube = quiet_aws(directory, monkeypatch), Kube(monkeypatch, directory)
        self.kube.least_sleep = 7  # Fewer looks make quicker tests.
        keys = self.aws.keys
        self.settings = AwsSettings(
            region=REGION, access_key=keys["aws_access_key_id"], secret_key=keys["aws_secret_access_key"]
        )
        self.clients = {"ec2": self.aws.ec2, "elbv2": self.aws.elb, "iam": self.aws.iam, "route53": self.aws.route53}
        self.clients |= {name: self.aws.client(name) for name in ("elb", "sts")}
        monkeypatch.setattr(Api, "client", lambda _, name: self.clients[name])

    def ids(self, *kinds):
        return {item["id"] for item in self.aws.cloud.inventory() if not kinds or item["type"] in kinds}


class Stack:
    """With one node, whose role has the product's own policy."""

    def __init__(self, account, name="dev", borrowed=None):
        self.account, self.kube, self.name, self.reports = account, account.kube, name, []
        self.tags = {"slipway-cluster": name}
        self.network = borrowed or Network(account.aws, self.tags)
        statements = json.loads(policy.control_plane(policy.Scope("aws", ACCOUNT, REGION, name)))["Statement"]
        self.cluster = Cluster(self.network, name, group_name(name, "worker"), self.tags, statements)
        place = {"account_id": ACCOUNT, "vpc_id": self.network.id, "owns_vpc": not borrowed}
        self.footprint = TeardownScope(settings=account.settings, cluster=name, seconds=900, **place)

    def expose(self, name, kind=""):
        wanted = service(name, kind)
        wanted["host"] = self.cluster.expose(wanted)
        return wanted

    def serve(self, name, kind=""):
        """A Service that the cluster lists, with a controller that takes its balancer down when it is deleted."""
        wanted = self.expose(name, kind)
        item = self.kube.add_service(name, uid=wanted["metadata"]["uid"], finalizers=[BALANCER_FINALIZER])

        def controller():
            if "deletionTimestamp" in item["metadata"] and item in self.kube.items:
                self.cluster.withdraw(wanted)
                self.kube.items.remove(item)

        self.kube.controllers.append(controller)
        return wanted

    def volume(self, claim):
        values = charts.volume_driver(self.name, REGION, 1, self.tags, self.network.id).values
        return self.cluster.provision(claim, values["controller"]["extraVolumeTags"])

    def claim(self, name, reclaim):
        self.kube.add_claim(name, DRIVER, id := self.volume(name), reclaim)
        return id

    def clean_up(self):
        teardown.clean_up_workloads(Workloads(footprint=self.footprint, admin=ADMIN), Report(self.reports.append))

    def sweep(self):
        self.cluster.terminate()
        teardown.sweep(self.footprint, Report(self.reports.append))

    def said(self, *words):
        return any(all(word in line for word in words) for line in self.reports)
