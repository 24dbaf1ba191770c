"""A kubectl that answers the calls that `slipway kubeconfig` makes."""

import base64
import json

import pytest

from slipway.kubernetes import kubeconfig

JWT = "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJkZXBsb3llciJ9.c2ln"


@pytest.fixture
def kubectl_calls(monkeypatch):
    calls = []

    def kubectl(_, *arguments):
        calls.append(" ".join(arguments))
        endpoint = json.dumps({"server": "https://10.0.0.2:6443", "certificate-authority-data": "Y2E="})
        return {"config": endpoint, "create": JWT, "get": base64.b64encode(JWT.encode()).decode()}[arguments[0]]

    monkeypatch.setattr(kubeconfig, "kubectl", kubectl)
    return calls
