"""An admin host in memory that answers Helm and kubectl."""

import json
from functools import partial

import pytest

from slipway import ssh
from slipway.features.addons import operations, reconcile
from slipway.features.addons.spec import Releases, Wanted
from slipway.gates.wait import wait
from slipway.runtime.report import Report
from tests.support.addons import ADMIN

WEB = Wanted(name="web", namespace="web", repository="https://r.test", chart="web", version="1.0.0")
HOOKS = "kind: Job\nmetadata: {name: migrate}\n---\nkind: Secret\nmetadata: {name: kept}\n"


class Admin:
    """Keeps Helm's revisions. `answers` are by the start of a command."""

    def __init__(self):
        self.revisions, self.calls, self.values = [], [], None
        self.answers = {"helm get hooks": HOOKS, "kubectl get": '{"items": []}'}

    def add(self, name, status="deployed", namespace=None, **labels):
        number = 1 + sum(it["name"] == name for _, it in self.revisions)
        self.revisions.append((namespace or name, {"name": name, "status": status, "version": str(number), **labels}))

    def ours(self, name, status="deployed", namespace=None, rank="1"):
        self.add(name, status, namespace, **{"slipway-addon": "x", "slipway-rank": rank})

    def run(self, _, script, data="", **__):
        if script.name == "helm-releases":
            return ssh.Result(0, "".join(f"{at} {json.dumps(labels)}\n" for at, labels in self.revisions), "")
        words = json.loads(data)["arguments"] if script.name == "helm" else data.split("\n")
        self.calls.append(call := " ".join([script.name, *words]).strip())
        answer = next((it for start, it in reversed(self.answers.items()) if call.startswith(start)), "")
        if words[0] == "upgrade" and not answer:
            labels = next(it for it in words if it.startswith("--labels=")).removeprefix("--labels=")
            self.add(words[2], **dict(it.split("=") for it in labels.split(",")))
            self.values = json.loads(data)["values"]
        return answer if isinstance(answer, ssh.Result) else ssh.Result(0, answer, "")

    def reconcile(self, *wanted, **settings):
        """The calls that change something, by their first four words."""
        self.calls.clear()
        reconcile.reconcile(Releases(admin=ADMIN, wanted=list(wanted), seconds=600, **settings), Report(print))
        return [" ".join(it.split()[:4]) for it in self.calls if it.split()[1] not in ("get", "show") and " " in it]


@pytest.fixture
def admin(monkeypatch):
    made, ticks = Admin(), iter(range(0, 10_000, 10))
    monkeypatch.setattr(ssh, "run", made.run)
    monkeypatch.setattr(operations, "wait", partial(wait, clock=lambda: next(ticks), sleep=lambda _: None))
    return made
