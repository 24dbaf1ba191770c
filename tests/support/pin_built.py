"""Builds a stack with a release's code in a world, with as many settings as will run there, and exports it."""

import pyrage

from localcloud.mirror import private_registry as ocir
from slipway.keys import generate
from tests.support.addons import CHART, certificate
from tests.support.release import staged_release

_DNS = {"baseDomain": "k8s.example.com", "parentZone": "example.com"}


def _autoscale(config):
    config["slipway:addons"] |= {"metrics-server": {}, "cluster-autoscaler": {}}
    config["slipway:pools"]["default"]["autoscale"] = {"min": 1, "max": 3}


def _dev(config):
    _autoscale(config)
    read = {"verb": "read", "resourceType": "objects"}
    config["slipway:serviceAccounts"]["reports"] = {"namespace": "apps", "ociPermissions": [read]}
    login = {"ocir": {"region": "us-ashburn-1", "namespace": ocir.NAMESPACE}, "username": ocir.USER}
    config["slipway:registries"] = {"oracle": login | {"serviceAccounts": ["apps/default"]}}
    pem, key = certificate("*.apps.dev.internal", ends=36500)
    config["slipway:tls"] = {"certificate": pem}
    return {"registries.oracle.password": ocir.AUTH_TOKEN, "tls.key": key}


def _eks(config):
    _autoscale(config)
    read = {"actions": ["s3:GetObject"], "resources": ["*"]}
    config["slipway:serviceAccounts"]["reports"] = {"namespace": "apps", "awsPermissions": [read]}
    return {}


def _aws_dev(config):
    config |= {"slipway:backup": {"to": "s3"}, "slipway:dns": _DNS}
    return {}


def _metal(config):
    config["slipway:backup"] = {"to": "/srv/backups"}
    return {"backup.key": str(pyrage.x25519.Identity.generate())}


def _okd(config):
    del config["slipway:addons"]
    return {}


# One stack for each platform. Each function adds settings, and returns the secret ones by path.
STACKS = {"metal": _metal, "dev": _dev, "aws-dev": _aws_dev, "eks": _eks, "okd": _okd}


def build(commit, stack):
    """The config as the program gets it, which of its keys are secret, and the export."""
    with staged_release(commit, stack) as stage:
        with stage.editing_config() as config:
            config["slipway:addons"] = {"hello": dict(CHART)}
            config.setdefault("slipway:access", {})["tunnelUsers"] = {"ci": [generate().public]}
            secrets = STACKS[stack](config)
        for path, value in secrets.items():
            stage.pulumi("config", "set", "--secret", "--path", f"slipway:{path}", stdin=value)
            *parents, last = f"slipway:{path}".split(".")
            holder = config
            for parent in parents:
                holder = holder[parent]
            holder[last] = value
        stage.up("--skip-preview")
        return config, sorted({f"slipway:{path.partition('.')[0]}" for path in secrets}), stage.export()
