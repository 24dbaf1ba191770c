"""Points OKD's routers at the stack's certificate, and away from it."""

import json

from slipway.features.addons.tls import ROUTERS_NAMESPACE
from slipway.hosts import SshHost
from slipway.kubernetes.kubectl import kubectl
from slipway.names import OWN_PREFIX

_DEFAULT = ("ingresscontrollers.operator.openshift.io/default", "--namespace=openshift-ingress-operator")


def serve(admin: SshHost, secret: str | None) -> None:
    patch = {"spec": {"defaultCertificate": {"name": secret} if secret else None}}
    kubectl(admin, "patch", *_DEFAULT, "--type=merge", f"--patch={json.dumps(patch)}")


def release(admin: SshHost, namespace: str) -> None:
    """Before the Secret goes, since no router starts without the one that is named. One that a user named stays."""
    if namespace == ROUTERS_NAMESPACE:
        named = kubectl(admin, "get", *_DEFAULT, "--output=jsonpath={.spec.defaultCertificate.name}")
        if named.startswith(OWN_PREFIX):
            serve(admin, None)
