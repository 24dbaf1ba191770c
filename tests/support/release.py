"""An earlier commit's code, and a stage that runs it."""

import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

import yaml

from tools.rehearsal.stage import CHECKOUT, staged


def in_history(commit):
    asked = ["git", "-C", CHECKOUT, "cat-file", "-e", f"{commit}^{{commit}}"]
    return bool(shutil.which("git")) and subprocess.run(asked, capture_output=True).returncode == 0


@contextmanager
def checked_out(commit):
    with tempfile.TemporaryDirectory(prefix="slipway-release-") as folder:
        archive = Path(folder, "source.tar")
        subprocess.run(["git", "-C", CHECKOUT, "archive", f"--output={archive}", commit], check=True)
        with tarfile.open(archive) as packed:
            packed.extractall(Path(folder, "source"), filter="data")
        yield Path(folder, "source")


def switch_code(stage, source):
    """As a user's `git checkout` of another release, which keeps their stack files."""
    stacks = (stage.project / "stacks").rename(stage.folder / "stacks")
    shutil.rmtree(stage.project)
    stage.copy_project(source, stage.project.name)
    shutil.rmtree(stage.project / "stacks")
    stacks.rename(stage.project / "stacks")


@contextmanager
def staged_release(commit, stack):
    """Today's localcloud, with that commit's code and stack file."""
    with checked_out(commit) as source, staged(stack) as stage:
        switch_code(stage, source)
        with stage.editing_config() as config:
            config.clear()
            config |= yaml.safe_load((source / "stacks" / f"Pulumi.{stack}.yaml").read_text())["config"]
        stage.lower_version()
        stage.add_machines()
        yield stage
