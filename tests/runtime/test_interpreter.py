"""Steps find the program's Python in pip, uv and Poetry projects, or the run is refused."""

import os
import socket
import sys

import pulumi
import pytest

from slipway.components import steps
from slipway.errors import SlipwayError
from slipway.gates.gate import run_gate
from slipway.runtime import interpreter, system


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("PULUMI_RUNTIME_VIRTUALENV", raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path / 'tools'}:{os.defpath}")
    (folder := tmp_path / "repo/infra").mkdir(parents=True)
    (folder / "Pulumi.yaml").write_text("name: p\nruntime: python\n")
    return folder


def with_virtualenv(project, path):
    (project / "Pulumi.yaml").write_text(f"runtime: {{name: python, options: {{virtualenv: {path}}}}}")


def install_tool(project, name, words):
    """It starts this Python, as the real one starts its project's."""
    (tool := project.parents[1] / "tools" / name).parent.mkdir()
    tool.write_text(f'#!/bin/sh\nshift {words}\nexec {sys.executable} "$@"\n')
    tool.chmod(0o755)
    (project.parent / f"{name}.lock").touch()


@pytest.mark.parametrize("option", [None, "venv"])
def test_a_virtualenv_keeps_the_released_command(project, option):
    (project / (option or ".venv")).symlink_to(sys.prefix)
    if option:
        with_virtualenv(project, option)
    assert interpreter.find(project) == '"${PULUMI_RUNTIME_VIRTUALENV:-.venv}/bin/python"'


def test_a_uv_workspace_above_the_project(project):
    install_tool(project, "uv", 3)
    assert interpreter.find(project) == "uv run --no-sync python"


def test_poetry_wherever_each_user_keeps_its_environment(project):
    install_tool(project, "poetry", 2)
    assert interpreter.find(project) == "poetry run python"
    (project / ".venv").symlink_to(sys.prefix)
    assert interpreter.find(project) == "poetry run python"


@pytest.mark.parametrize("main", ["", "program"])
def test_another_python_is_refused_and_the_fix_works(project, main):
    (folder := project / main).mkdir(exist_ok=True)
    with pytest.raises(SlipwayError, match="its steps would look for") as refusal:
        interpreter.find(folder)
    option = refusal.value.fix.split("`virtualenv: ")[1].split("`")[0]
    with_virtualenv(project, option)
    (project / option).symlink_to(sys.prefix)
    assert ".venv" in interpreter.find(folder)


def test_a_dead_ssh_agent_is_refused_before_any_step_is_declared(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SSH_AUTH_SOCK", "agent")
    monkeypatch.setattr(pulumi.runtime.settings, "get_monitor", lambda: None)
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind("agent")
        agent.listen()
        system.refuse_dead_ssh_agent()
    with pytest.raises(pulumi.RunError, match="unset SSH_AUTH_SOCK"):
        steps.command(run_gate)
