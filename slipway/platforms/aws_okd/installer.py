"""The user's openshift-install."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from slipway.errors import SettingError, SlipwayError
from slipway.runtime.redaction import redact

_PATH = "okd.path"
_DOWNLOAD = "Download it from https://github.com/okd-project/okd/releases, and put it on PATH or name it in okd.path."
_OLDEST = (4, 14)  # The first with the external cloud controller, for which the control planes' policy is written.
_SECONDS = 600
_STREAM_NAMES = {"x86_64": "x86_64", "arm64": "aarch64"}
GO_NAMES = {"x86_64": "amd64", "arm64": "arm64"}


@dataclass(frozen=True)
class Release:
    version: str
    image: str
    architecture: str  # Empty if it does not say.

    @property
    def needs_pull_secret(self) -> bool:
        return "openshift-release-dev" in self.image


def _numbers(version: str) -> tuple[int, int]:
    major, minor, *_ = version.split(".")
    return int(major), int(minor)


def kubernetes_of(version: str) -> str:
    """4.21 is built on 1.34, and 5.0 follows 4.22."""
    major, minor = _numbers(version)
    return f"v1.{minor + (13 if major == 4 else 36)}"


@dataclass(frozen=True)
class Installer:
    path: str

    def release(self) -> Release:
        said = _asked(self._program(), "version")
        version = re.match(r".* v?([0-9]+\.[0-9]+\.[0-9]\S*)", said)
        if not version:
            cause = f"{self.path} does not tell its version as openshift-install does."
            raise SettingError(_PATH, cause, _DOWNLOAD, check="installer")
        if _numbers(version[1]) < _OLDEST:
            cause = f"the installer's release, {version[1]}, is too old for Slipway."
            raise SettingError(_PATH, cause, "Use {}.{} or later.".format(*_OLDEST), check="installer")
        facts = dict(re.findall(r"^release (image|architecture) (\S+)$", said, re.MULTILINE))
        return Release(version[1], facts.get("image", ""), facts.get("architecture", ""))

    def image(self, architecture: str, region: str) -> str:
        version = self.release().version
        try:
            stream = json.loads(_asked(self._program(), "coreos", "print-stream-json"))
            images = stream["architectures"].get(_STREAM_NAMES[architecture], {}).get("images", {})
            regions = {name: str(it["image"]) for name, it in images.get("aws", {}).get("regions", {}).items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            cause = f"the stream metadata that {self.path} prints cannot be read."
            raise SettingError(_PATH, cause, _DOWNLOAD, check="installer") from None
        if region not in regions:
            listed = f"It has one in {', '.join(sorted(regions))}" if regions else "It has none on AWS"
            cause = f"the release {version} has no {architecture} image in {region}. {listed}."
            fix = (
                "Build in a region that has one. Or copy that AMI here (`aws ec2 copy-image`) or import the VMDK that "
                "`openshift-install coreos print-stream-json` lists, and name it in each `image` setting."
            )
            raise SettingError("aws:region", cause, fix, check="installer")
        return regions[region]

    def create(self, target: str, folder: Path, environment: Mapping[str, str]) -> None:
        done = _run(self._program(), ("create", target, "--dir", str(folder)), environment)
        if done.returncode:
            secrets = [value for key, value in environment.items() if key.startswith("AWS_S")]
            cause = f"openshift-install could not create the {target}: {redact(_complaint(done), secrets)}"
            raise SlipwayError(cause, "Correct the setting, manifest or permission that it names.")

    def _program(self) -> str:
        if found := shutil.which(os.path.expanduser(self.path)):  # noqa: PTH111  A Path would drop the `./`.
            return found
        where = "an executable file" if os.sep in self.path else "on PATH"
        raise SettingError(_PATH, f"the installer `{self.path}` is not {where}.", _DOWNLOAD, check="installer")


@cache
def _asked(program: str, *arguments: str) -> str:
    done = _run(program, arguments, os.environ)
    if done.returncode:
        cause = f"`{program} {' '.join(arguments)}` failed: {_complaint(done)}"
        raise SettingError(_PATH, cause, _DOWNLOAD, check="installer")
    return done.stdout


def _run(program: str, arguments: tuple[str, ...], environment: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    try:
        # With no terminal, an installer that lacks something fails and does not ask.
        return subprocess.run(
            [program, *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except OSError as problem:
        cause = f"this machine cannot run {program}: {problem.strerror}."
        raise SettingError(_PATH, cause, "Use the build for this system and processor.", check="installer") from None
    except subprocess.TimeoutExpired:
        cause = f"`{program} {' '.join(arguments[:2])}` had not ended after {_SECONDS}s."
        raise SettingError(_PATH, cause, "Check that this machine reaches AWS.", check="installer") from None


def _complaint(done: subprocess.CompletedProcess[str]) -> str:
    lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
    errors = [found[1] for line in lines if (found := re.match(r"level=(?:error|fatal) msg=(.*)", line))]
    return " ".join(errors or lines[-1:])[:2000]
