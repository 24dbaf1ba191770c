"""Slipway as a user outside the checkout has it: installed from a wheel or a git URL, or used as a library."""

import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tools.rehearsal import proofs
from tools.rehearsal.stage import BIN, CHECKOUT, Stage

pytestmark = pytest.mark.e2e


def run(*command, cwd, check=True):
    done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def install(venv, *wanted, cwd):
    """At the versions that were tested. A world has no route out, so this comes first."""
    pins = [line for file in CHECKOUT.glob("requirements*.txt") for line in file.read_text().split() if "==" in line]
    constraints = venv.with_suffix(".txt")
    constraints.write_text("\n".join(pin.replace("[ec2,route53]", "") for pin in pins))
    run(sys.executable, "-m", "venv", venv, cwd=cwd)
    run(venv / "bin/pip", "install", "--no-compile", f"--constraint={constraints}", *wanted, cwd=cwd)
    return venv / "bin"


def has(programs, module):
    return not run(programs / "python", "-c", f"import {module}", cwd=programs, check=False).returncode


def shipped(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if ".dist-info/" not in name}


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory(prefix="slipway-", dir="/var/tmp") as made:
        yield Path(made)


@pytest.fixture
def repository(folder):
    """The checkout's files as they are now, in a repository with no build leftovers."""
    copy = folder / "repository"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).stdout.splitlines():
        if (CHECKOUT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name, follow_symlinks=False)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Copy", cwd=copy)
    return copy


class Outside(Stage):
    """A project that is no copy of the checkout, with the localcloud in `programs`."""

    def __init__(self, project, programs):
        self.stack, self.project, self.programs, self.home = "dev", project, programs, project.parent / "world"

    def command(self, *arguments):
        return super().command(*arguments) | {"args": [self.programs / "localcloud", *arguments]}

    def slipway(self, verb, *arguments, **options):
        return self.run(".venv/bin/slipway", verb, "-s", self.stack, *arguments, **options)

    @contextmanager
    def world(self):
        try:
            self.localcloud("start", echo=True)
            self.pulumi("stack", "init")
            if (self.project / "stacks").is_dir():
                self.lower_version()
            yield self
        finally:
            self.localcloud("stop", check=False)


def from_wheel(folder, repository):
    """Leaves nothing of the source behind."""
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir=dist", repository, cwd=folder)
    (wheel,) = (folder / "dist").iterdir()
    built = shipped(wheel)
    places = {"slipway": "slipway", "localcloud": "localcloud", "components": "slipway/components"}
    places["stacks"] = "slipway/cli/init/stacks"
    tracked = [name.partition("/") for name in run("git", "ls-files", *places, cwd=repository).stdout.splitlines()]
    assert {f"{places[top]}/{rest}" for top, _, rest in tracked} - set(places.values()) <= built.keys()

    programs = install(folder / "tool", f"{wheel}[oci,localcloud]", cwd=folder)
    shutil.rmtree(repository)
    wheel.unlink()
    assert not has(programs, "pulumi_aws")
    project = folder / "my platform"
    project.mkdir()
    run(programs / "slipway", "init", ".", cwd=project)
    assert shipped(project / "vendor" / wheel.name) == built
    return Outside(project, programs)


def lives(stage):
    with stage.world():
        assert "OK." in stage.slipway("check", "--online").stdout
        stage.before = {}
        stage.up()
        for proof in (*proofs.IN_USE, proofs.goes_down, proofs.nothing_is_left):
            proof(stage)


def test_the_wheel_in_an_empty_folder_takes_init_up_and_destroy(folder, repository):
    lives(from_wheel(folder, repository))


def test_a_git_url_leads_to_the_same_commit_and_no_cloud_is_forced_on_anybody(folder, repository):
    commit = run("git", "rev-parse", "HEAD", cwd=repository).stdout.strip()
    programs = install(folder / "tool", f"git+{repository.as_uri()}", cwd=folder)
    assert not [module for module in ("boto3", "oci", "pulumi_aws", "pulumi_oci") if has(programs, module)]

    said = run(programs / "slipway", "init", "cloud", "--stack=eks", cwd=folder).stdout
    assert (
        f"slipway[aws] @ git+file://localhost{repository}@{commit}\n" in (folder / "cloud/requirements.txt").read_text()
    )
    assert "pulumi install" in said and not (folder / "cloud/.venv").exists()
    online = (programs / "slipway", "check", "-s", "eks", "--online")
    refused = run("unshare", "--net", *online, cwd=folder / "cloud", check=False)
    assert "-m pip install 'boto3>=" in refused.stdout and "pulumi-aws" in refused.stdout

    run(programs / "slipway", "init", "rack", "--stack=metal", cwd=folder)
    assert (folder / "rack/.venv").resolve() == programs.parent
    colleague = install(folder / "colleague", "--requirement=requirements.txt", cwd=folder / "rack")
    assert "OK." in run(colleague / "slipway", "check", "-s", "metal", cwd=folder / "rack").stdout
    assert has(colleague, "slipway.components.platforms.ssh_kubeadm")


def test_the_example_comes_up_behind_its_own_gate_and_leaves_nothing(folder):
    project = Path(shutil.copytree(CHECKOUT / "examples/hosts", folder / "hosts"))
    (project / ".venv").symlink_to(BIN.parent)
    with Outside(project, BIN).world() as stage:
        stage.up()
        assert int(stage.outputs()["freeGb"]) >= 5
        proofs.nothing_changes(stage)
        status = json.loads(stage.slipway("status", "--json", check=False).stdout)
        assert {gate["name"]: gate["status"] for gate in status["gates"]}["example-free-space"] == "ready"
        assert stage.slipway("ssh", "worker", "--", "whoami").stdout.strip() == "slipway"

        stage.edit_source("__main__.py", '"/var/lib"', '"/no such $(place)"')
        failed = stage.up("--skip-preview", check=False)
        assert failed.returncode and "cannot measure /no such $(place)" in failed.stdout
        stage.destroy()
        assert stage.inventory() == []
