"""A platform is one folder, and shared code knows none by name."""

import ast
import json
import re
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml
from pydantic import Field
from typer.testing import CliRunner

from slipway import platforms
from slipway.cli.main import app
from slipway.config.schema import needs
from slipway.config.section import Section
from slipway.platforms import registry
from slipway.runtime.state import StackRecord
from tests.support import ROOT, graph

TOY = {
    "slipway:name": "play",
    "slipway:platform": "toy",
    "slipway:kubernetes": {"version": "1.36"},
    "slipway:hosts": {"box": {"address": "10.1.2.3", "roles": ["control-plane"]}},
}


@pytest.fixture
def toy(monkeypatch, tmp_path):
    """As if the folder lay in slipway/platforms/."""
    (tmp_path / "toy").symlink_to(Path(__file__).with_name("toy"))
    monkeypatch.setattr(platforms, "__path__", [*platforms.__path__, str(tmp_path)])
    registry.by_name.cache_clear()
    yield
    registry.by_name.cache_clear()
    for name in [it for it in sys.modules if it.startswith("slipway.platforms.toy")]:
        del sys.modules[name]


@pytest.fixture
def check(tmp_path):
    def errors(keys):
        (file := tmp_path / "Pulumi.play.yaml").write_text(yaml.safe_dump({"config": keys}))
        result = CliRunner().invoke(app, ["check", "--file", str(file), "--json"])
        problems = json.loads(result.stdout)["problems"]
        found = {it["path"]: it["message"] for it in problems if it["severity"] == "error"}
        assert result.exit_code == bool(found)
        return found

    return errors


def test_without_its_folder_the_toy_is_unknown(check):
    assert "not a known choice" in check(TOY)["platform"]


def test_the_toy_passes_check(toy, check):
    assert check(TOY) == {}


def test_its_own_checks_run_and_what_it_cannot_honour_is_refused(toy, check):
    more = {"slipway:hosts": {}, "slipway:backup": {"to": "s3"}, "slipway:addons": {"metrics-server": {}}}
    found = check(TOY | more)
    assert found["hosts"] == "the toy platform takes one host."
    assert found["backup"] == "toy cannot honour this; it is for aws-kubeadm and ssh-kubeadm."
    assert found["addons.metrics-server"].startswith("toy cannot have this")


def test_the_toy_comes_up_and_its_state_names_it(toy):
    state = graph.build(TOY).as_state()
    assert [it.name for it in state.of_type("slipway:index:Toy")] == ["play"]
    assert StackRecord.find(state) == StackRecord(name="play", platform="toy")
    assert registry.of_state(state).title == "Toy"


def test_every_function_that_a_platform_names_exists():
    files = ROOT.glob("slipway/platforms/*/platform.py")
    locations = [it for file in files for it in re.findall(r'lazy\(\s*"([^"]+)"', file.read_text())]
    assert len(locations) >= 2 * len(registry.by_name())
    assert all(callable(resolve_name(it)) for it in locations)


def test_a_setting_must_say_where_it_applies():
    with pytest.raises(TypeError, match=r"must say where these apply.*: colour"):

        class Forgetful(Section):
            colour: str = Field(default="red")


def test_every_setting_applies_somewhere():
    shipped = registry.by_name().values()
    assert [path for path, needed in needs().items() if not any(it.has(needed) for it in shipped)] == []


def test_shared_code_compares_and_lists_no_platforms_name():
    def named(node):
        if isinstance(node, ast.Compare):
            parts = [node.left, *node.comparators]
        else:
            parts = (
                getattr(node, "keys", None)
                or getattr(node, "elts", None)
                or [getattr(node, "value", None)] * isinstance(node, ast.MatchValue)
            )
        return any(isinstance(it, ast.Constant) and it.value in registry.by_name() for it in parts)

    files = [it for top in ("slipway", "components") for it in (ROOT / top).rglob("*.py")]
    shared = [it for it in files if "platforms" not in it.relative_to(ROOT).parts]
    assert len(shared) > 100
    assert [f"{it}:{node.lineno}" for it in shared for node in ast.walk(ast.parse(it.read_text())) if named(node)] == []
