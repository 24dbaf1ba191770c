"""What Pulumi would do to a pinned state, worked out from what today's program registers under its mocks.

It errs towards a replacement: any change to a cloud resource is one, unless the adapter knows that it is made in place.
Where engines differ, it follows the oldest.
"""

import asyncio
import contextvars
import json
import re
import runpy
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

import pulumi
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.proto import resource_pb2

from tests.compat.pins import map_secrets, revealed, secret
from tests.support import compat

_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_STACK, _PROVIDER, _STEP = "pulumi:pulumi:Stack", "pulumi:providers:", "command:"
# Each run of these makes another key or another cluster, and hosts were built from the first.
_RUN_ONCE = re.compile(r"slipway\.steps (key|okd-files)$")


@dataclass
class Run:
    before: dict  # Resources by URN.
    after: dict = field(default_factory=dict)
    kept: set = field(default_factory=set)  # Earlier URNs that are still declared, if only through an alias.
    updated: dict = field(default_factory=dict)  # The properties that changed, by earlier URN.
    replaced: dict = field(default_factory=dict)
    rerun: set = field(default_factory=set)

    @property
    def deleted(self):
        return [urn for urn in self.before if urn not in self.kept and not _is_default_provider(urn)]

    @property
    def losses(self):
        ends = dict.fromkeys(self.deleted, "deleted")
        ends |= {urn: f"replaced for {', '.join(why)}" for urn, why in self.replaced.items()}
        found = [f"{urn} would run again" for urn in self.rerun if _RUN_ONCE.search(self._input(urn, "create"))]
        for urn, end in ends.items():
            if self._input(urn, "delete"):
                found.append(f"{urn} would be {end}, which runs its delete step")
            elif self.before[urn].get("custom") and not self.before[urn]["type"].startswith((_STEP, _PROVIDER)):
                found.append(f"{urn} would be {end}")
        return sorted(found)

    def _input(self, urn, name):
        return revealed(self.before[urn].get("inputs", {}).get(name, ""))


def _is_default_provider(urn):
    return bool(re.search(rf"::{_PROVIDER}\w+::default\w*$", urn))


def _differences(old, new, path=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted((old.keys() | new.keys()) - {"__defaults", *(set(old.get("__defaults", ())) - new.keys())}):
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from _differences(*pair, path)
    elif old != new and not (old in (None, [], {}) and new in (None, [], {})):
        yield path


def _within(path, patterns):
    return any(f"{path}.".startswith(f"{it.removesuffix('[*]')}.") or it == "*" for it in patterns)


def _ignore(old, new, path):
    key, _, rest = path.partition(".")
    if rest:
        _ignore(old.get(key, {}), new.get(key, {}), rest)
    elif key in old:
        new[key] = old[key]
    else:
        new.pop(key, None)


def _stored(value):
    return map_secrets(value, lambda content: secret(plaintext=json.dumps(content)))


class _Monitor(MockMonitor):
    def __init__(self, pin, cloud, preview):
        super().__init__(cloud)
        self.run = Run({it["urn"]: it for it in pin.resources})
        self._cloud, self._preview, self._prefix = cloud, preview, f"urn:pulumi:{pin.stack}::{compat.PROJECT}"
        self._renamed = {}

    def GetDeploymentInfo(self, request):
        """With no alias specs, the SDK itself works out each alias's URN."""
        info = super().GetDeploymentInfo(request)
        info.supportedFeatures.remove(resource_pb2.RESOURCE_MONITOR_FEATURE_ALIAS_SPECS)
        return info

    def RegisterResource(self, request):
        above = request.parent.split("::")[2] if request.parent else _STACK
        urn = f"{self._prefix}::{'' if above == _STACK else f'{above}$'}{request.type}::{request.name}"
        assert urn not in self.run.after, f"{urn} is declared twice"
        new = {"urn": urn, "type": request.type, "custom": request.custom, "protect": request.protect}
        new |= {"parent": request.parent, "dependencies": sorted(request.dependencies)}
        new |= {"provider": self._provider(request), "inputs": _stored(MessageToDict(request.object))}
        old = next((self.run.before[it] for it in (urn, *request.aliasURNs) if it in self.run.before), None)
        if old:
            self.run.kept.add(old["urn"])
            self._renamed[urn] = old["urn"]
        if request.custom:
            new |= self._change(old, new, request) if old else self._create(new, request)
        self.run.after[urn] = new
        outputs = map_secrets(new.get("outputs", {}), lambda content: secret(value=content))
        return resource_pb2.RegisterResourceResponse(urn=urn, id=new.get("id"), object=ParseDict(outputs, Struct()))

    def _provider(self, request):
        if request.provider or not request.custom or request.type.startswith(_PROVIDER):
            return request.provider
        kind = _PROVIDER + request.type.partition(":")[0]
        urn = f"{self._prefix}::{kind}::default_{request.version.replace('.', '_')}"
        self.run.after[urn] = {"urn": urn, "type": kind, "custom": True, "id": "default"}
        return f"{urn}::default"

    def _create(self, new, request):
        if self._preview:
            return {"id": "", "outputs": new["inputs"]}  # In a preview, the SDK takes what is missing as unknown.
        made, outputs = self._cloud.create(request.type, request.name, revealed(new["inputs"]))
        hidden = {key: secret(value=outputs[key]) for key in request.additionalSecretOutputs if key in outputs}
        return {"id": made, "outputs": _stored(outputs | new["inputs"] | hidden)}

    def _change(self, old, new, request):
        urn, inputs, is_step = old["urn"], new["inputs"], request.type.startswith(_STEP)
        for path in request.ignoreChanges:
            _ignore(old.get("inputs", {}), inputs, path)
        changed = sorted(set(_differences(*(compat.checked(it) for it in (old, new)))))
        in_place = compat.in_place(request.type)
        replacing = [it for it in changed if _within(it, request.replaceOnChanges) or not in_place(it)]
        if self._has_another_provider(old, new):
            replacing.append("its provider")
        if is_step and (replacing or (changed and "update" not in inputs)) and "create" in inputs:
            self.run.rerun.add(urn)
        if replacing:
            self.run.replaced[urn] = replacing
            result = self._create(new, request)
        else:
            news = {key: inputs.get(key) for key in (path.partition(".")[0] for path in changed)}
            result = {"id": old["id"], "outputs": old.get("outputs", {}) | news}
            self.run.updated |= {urn: changed} if changed else {}
        if is_step and (changed or replacing):
            result["outputs"] = result["outputs"] | {"stdout": self._said_again(old, new)}
        return result

    def _said_again(self, old, new):
        if self._preview:
            return _UNKNOWN
        earlier = old["outputs"].get("stdout", "")
        said = self._cloud.run_again(revealed(new["inputs"]), revealed(earlier))
        return earlier if said == revealed(earlier) else said

    def _has_another_provider(self, old, new):
        was, now = (it.get("provider", "").rpartition("::")[0] for it in (old, new))
        if _is_default_provider(was) and _is_default_provider(now):
            return False
        return was != self._renamed.get(now, now) or was in self.run.replaced


def _program():
    if Path("__main__.py").is_file():
        runpy.run_path("__main__.py")
    else:
        from slipway.components.program import main

        main()


def up(pin, *, preview=False):
    """Runs the program that `pin` has, on its state."""

    def run():
        pulumi.runtime.settings.reset_options(project=compat.PROJECT, stack=pin.stack)
        pulumi.runtime.settings.ROOT.set(None)
        where = {"project": compat.PROJECT, "stack": pin.stack, "organization": "organization"}
        pulumi.runtime.set_mocks(cloud, preview=preview, monitor=monitor, **where)
        config = {key: value if isinstance(value, str) else json.dumps(value) for key, value in pin.config.items()}
        pulumi.runtime.set_all_config(config, pin.secret_keys)
        pulumi.runtime.test(_program)()

    with compat.project(pin) as folder, compat.cloud(pin) as cloud, patch.object(sys, "path", [str(folder), *sys.path]):
        monitor, loop = _Monitor(pin, cloud, preview), asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        try:
            contextvars.copy_context().run(run)
        finally:
            loop.run_until_complete(asyncio.gather(*asyncio.all_tasks(loop), return_exceptions=True))
            loop.close()
            sys.modules.pop("probes", None)
    return monitor.run


def after(pin, run):
    """The stack as that run leaves it."""
    return replace(pin, export={"version": 3, "deployment": {"resources": list(run.after.values())}})
