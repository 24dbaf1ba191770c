"""What earlier runs built, read from Pulumi's state. Unlike stack outputs, it is right after a failed `up` too."""

import json
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from slipway.errors import SlipwayError
from slipway.runtime import workspace
from slipway.runtime.system import find_program

STACK_RECORD = "stack-record"
EARLIER_STATES = (
    "Pulumi Cloud gives earlier states with `pulumi stack export --version N`, "
    "and other backends keep them as *.checkpoint.json under .pulumi/history."
)
_SECRET_MARK = "4dabf18193072939515e22adb298388d"


@dataclass(frozen=True)
class Resource:
    type: str
    name: str
    inputs: dict[str, Any]
    id: str = ""
    outputs: dict[str, Any] = field(default_factory=dict)
    urn: str = ""
    waits_for: tuple[str, ...] = ()  # URNs. A resource is also registered after its parent.
    modified: str = ""  # When it was last created or updated.
    protect: bool = False
    is_replaced: bool = False

    @staticmethod
    def parse(raw: dict[str, Any]) -> "Resource":
        name, after = raw["urn"].rpartition("::")[2], (*raw.get("dependencies", ()), raw.get("parent", ""))
        held = raw.get("inputs", {}), raw.get("id", ""), raw.get("outputs", {})
        flags = {"protect": raw.get("protect", False), "is_replaced": raw.get("delete", False)}
        return Resource(raw["type"], name, *held, raw["urn"], after, raw.get("modified", ""), **flags)


@dataclass(frozen=True)
class Tagged:
    """A resource that carries a cluster's tag, by its cloud's word."""

    kind: str
    id: str
    name: str
    remove: str  # The command that deletes it.


@dataclass(frozen=True)
class State:
    resources: tuple[Resource, ...] = ()
    project: str = ""
    pending: tuple[str, ...] = ()  # Operations that began and were never seen to end.
    replaced: tuple[Resource, ...] = ()  # They have a successor already, and wait to be deleted.
    deleting: tuple[Resource, ...] = ()  # Those whose deletion is among the pending operations.

    @staticmethod
    def parse(export: str) -> "State":
        deployment = json.loads(export, object_hook=_unwrap_secret).get("deployment") or {}
        listed, operations = deployment.get("resources") or [], deployment.get("pending_operations") or []
        return State(
            tuple(Resource.parse(raw) for raw in listed if not raw.get("delete")),
            next((raw["urn"].split("::")[1] for raw in listed), ""),
            tuple(f"{it['type']} {Resource.parse(it['resource']).name}" for it in operations),
            tuple(Resource.parse(raw) for raw in listed if raw.get("delete")),
            tuple(Resource.parse(it["resource"]) for it in operations if it["type"] == "deleting"),
        )

    @property
    def is_complete(self) -> bool:
        """Whether it holds the resource that is made last and deleted first."""
        return any(it.name.endswith("-guard") for it in self.of_type("command:local:Command"))

    @property
    def cluster(self) -> str:
        """The name that every resource's starts with. Empty for a program of the user's own."""
        return str(next((record["name"] for record in self.records(STACK_RECORD)), ""))

    def of_type(self, type_token: str) -> list[Resource]:
        return [resource for resource in self.resources if resource.type == type_token]

    def records(self, suffix: str) -> list[dict[str, Any]]:
        """The settings that `record` steps with such a name have kept."""
        commands = self.of_type("command:local:Command")
        return [json.loads(command.inputs["stdin"]) for command in commands if command.name.endswith(f"-{suffix}")]

    def inputs(self, type_token: str, name: str) -> dict[str, Any]:
        """Empty when the resource does not exist."""
        return next((resource.inputs for resource in self.of_type(type_token) if resource.name == name), {})


def _unwrap_secret(value: dict[str, Any]) -> Any:
    return json.loads(value["plaintext"]) if _SECRET_MARK in value and "plaintext" in value else value


def ask_pulumi(*arguments: str) -> subprocess.CompletedProcess[str]:
    pulumi = find_program("pulumi", "Install the Pulumi CLI: https://www.pulumi.com/docs/install/")
    command = [pulumi, *arguments, "--non-interactive"]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def read_state(stack: str, *, show_secrets: bool = False) -> State:
    return State.parse(export_state(stack, show_secrets=show_secrets))


def current_state() -> State:
    """For a guard's further checks, which must not stop a destroy for want of it. Empty if it cannot be read."""
    with suppress(SlipwayError):
        return read_state(workspace.stack()) if workspace.in_use() else State()
    return State()


def export_state(stack: str, *, show_secrets: bool = False) -> str:
    result = ask_pulumi("stack", "export", f"--stack={stack}", *(["--show-secrets"] if show_secrets else []))
    if result.returncode:
        raise SlipwayError(
            f"Cannot read the state of the stack {stack}: {result.stderr.strip()}",
            "Check the stack's name, `pulumi login`, and PULUMI_CONFIG_PASSPHRASE if the stack has a passphrase.",
        )
    return result.stdout
