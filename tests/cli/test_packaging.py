"""What the wheel holds, how a project finds this Slipway again, and the shell's completion."""

import json
import subprocess
import sys
import tomllib
import zipfile
from fnmatch import fnmatch
from importlib.metadata import Distribution, PathDistribution
from io import BytesIO
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from slipway.cli.init.origin import origin_of
from slipway.errors import SlipwayError
from slipway.runtime import extras
from tests.support import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
INFO = "slipway-1.2.dist-info"


def test_every_file_that_is_not_python_is_package_data():
    patterns = ["*.py", "*.pyc", *PYPROJECT["tool"]["setuptools"]["package-data"]["*"]]
    files = [file for top in ("slipway", "components", "localcloud") for file in (ROOT / top).rglob("*")]
    assert [it for it in files if it.is_file() and not any(fnmatch(it.name, glob) for glob in patterns)] == []


def test_each_clouds_sdks_are_in_its_extra_alone():
    def modules(requirements):
        return {Requirement(it).name.replace("-", "_") for it in requirements}

    optional = PYPROJECT["project"]["optional-dependencies"]
    for extra, own in extras.MODULES.items():
        assert modules(optional[extra]) == set(own)
        assert not modules(PYPROJECT["project"]["dependencies"]) & set(own)


def installed(site, source=None):
    files = {"slipway/__init__.py": "code", "slipway/a,b.sh": "data", f"{INFO}/WHEEL": "Wheel-Version: 1.0\n"}
    files |= {
        f"{INFO}/METADATA": "Name: slipway\nVersion: 1.2\n",
        "slipway/__pycache__/x.pyc": "",
        "../bin/slipway": "",
    }
    files |= {f"{INFO}/direct_url.json": json.dumps(source)} if source else {}
    files[f"{INFO}/RECORD"] = "".join(f'"{name}",,\n' for name in [*files, f"{INFO}/RECORD"])
    for name, text in files.items():
        (site / "site" / name).resolve().parent.mkdir(parents=True, exist_ok=True)
        (site / "site" / name).write_text(text)
    return Distribution.at(site / "site" / INFO)


def test_a_git_install_is_asked_for_by_its_commit(tmp_path):
    vcs = {"vcs": "git", "commit_id": "abc123", "requested_revision": "main"}
    source = {"url": "ssh://git@example.com/all.git", "vcs_info": vcs, "subdirectory": "infra"}
    origin = origin_of(installed(tmp_path, source), "aws")
    assert origin.requirement == "slipway[aws] @ git+ssh://git@example.com/all.git@abc123#subdirectory=infra"
    assert not origin.files and not origin.is_local
    local = origin_of(installed(tmp_path, {"url": "file:///srv/slipway", "vcs_info": vcs}), None)
    assert local.requirement == "slipway @ git+file://localhost/srv/slipway@abc123" and local.is_local


@pytest.mark.parametrize("source", [None, {"url": "file:///gone.whl", "archive_info": {}}])
def test_any_other_install_travels_with_the_project(tmp_path, source):
    origin = origin_of(installed(tmp_path, source), "oci")
    assert origin.requirement == "./vendor/slipway-1.2-py3-none-any.whl[oci]"
    wheel = zipfile.ZipFile(BytesIO(origin.files["vendor/slipway-1.2-py3-none-any.whl"]))
    metadata = {f"{INFO}/{name}" for name in ("METADATA", "WHEEL", "RECORD")}
    assert set(wheel.namelist()) == {"slipway/__init__.py", "slipway/a,b.sh", *metadata}
    recorded = PathDistribution(zipfile.Path(wheel, f"{INFO}/")).files
    assert {str(file) for file in recorded} == {"slipway/__init__.py", "slipway/a,b.sh", *metadata}
    assert (
        next(it for it in recorded if it.name == "a,b.sh").hash.value == "Om6weQ85rIfJTzhWst0sXREOaBFgImGpqSPTuyOtyLc"
    )


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="importlib.metadata leaves out the files that are gone")
def test_a_damaged_install_is_not_handed_on(tmp_path):
    own = installed(tmp_path)
    (tmp_path / "site/slipway/a,b.sh").unlink()
    with pytest.raises(SlipwayError, match="cannot be copied"):
        origin_of(own, None)


def completed(line, folder):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), "_SLIPWAY_COMPLETE": "complete_bash"}
    done = subprocess.run([Path(sys.executable).with_name("slipway")], env=words, cwd=folder, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode().split()


def test_the_shell_is_offered_the_projects_stacks_and_outside_one_the_shipped(tmp_path):
    assert completed("slipway check -s ", tmp_path) == []
    assert completed("slipway init new -s aws", tmp_path) == ["aws-dev", "aws-prod"]
    for name in ("Pulumi.yaml", "Pulumi.staging.yaml", "Pulumi.live.yaml"):
        (tmp_path / name).touch()
    assert completed("slipway backup list --stack st", tmp_path) == ["staging"]


def test_the_ci_example_stores_no_key_and_gives_forks_no_session():
    text = (ROOT / "examples/ci/github.yaml").read_text()
    jobs = yaml.safe_load(text)["jobs"]
    assert "secrets." not in text and "pull_request_target" not in text
    trusted = {name: job["environment"] for name, job in jobs.items() if "id-token" in job.get("permissions", {})}
    assert trusted == {"preview": "preview", "up": "production"}
    assert "head.repo.full_name == github.repository" in jobs["preview"]["if"]
    assert jobs["up"]["if"] == "github.event_name == 'push'"
