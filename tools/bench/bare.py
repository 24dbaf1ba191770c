"""The program that a preview is compared with. It registers what `state.json` lists, by the SDKs' own classes."""

import atexit
import gc
import json
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import pulumi

# As Slipway does, which would otherwise count as Slipway's gain.
gc.set_threshold(100_000, 20, 100)
atexit.register(gc.freeze)


def plain(value: Any) -> Any:
    if isinstance(value, dict) and "plaintext" in value:
        return pulumi.Output.secret(plain(json.loads(value["plaintext"])))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if not key.startswith("__")}
    return [plain(item) for item in value] if isinstance(value, list) else value


def register(raw: dict[str, Any], name: str, opts: pulumi.ResourceOptions) -> pulumi.Resource:
    package, module, kind = raw["type"].split(":")
    inputs = plain(raw.get("inputs", {}))
    if not raw["custom"]:
        return pulumi.ComponentResource(raw["type"], name, None, opts)
    if module == "providers":
        opts.version = inputs.pop("version")
        return pulumi.ProviderResource(kind, name, inputs, opts)
    sdk = import_module(f"pulumi_{package}.{module.partition('/')[0].lower()}")
    arguments = {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in inputs.items()}
    resource: pulumi.Resource = getattr(sdk, kind)(name, opts, **arguments)
    return resource


made: dict[str, pulumi.Resource] = {}
for raw in json.loads(Path("state.json").read_text())["deployment"]["resources"]:
    name = raw["urn"].rpartition("::")[2]
    if raw["type"] == "pulumi:pulumi:Stack":
        for key, value in plain(raw["outputs"]).items():
            pulumi.export(key, value)
    elif not (raw["type"].startswith("pulumi:providers:") and name.startswith("default")):
        provider = made.get(raw.get("provider", "").rpartition("::")[0])
        opts = pulumi.ResourceOptions(
            parent=made.get(raw.get("parent")),
            provider=provider if isinstance(provider, pulumi.ProviderResource) else None,
            depends_on=[made[urn] for urn in raw.get("dependencies", [])],
            protect=raw.get("protect"),
            # State does not hold this option, which Slipway sets too.
            ignore_changes=["associatePublicIpAddress"] if raw["type"] == "aws:ec2/instance:Instance" else None,
            additional_secret_outputs=raw.get("additionalSecretOutputs"),
        )
        made[raw["urn"]] = register(raw, name, opts)
