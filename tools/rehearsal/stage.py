"""A world of its own, and a copy of the project to run in it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Any, Literal, TypedDict, Unpack

import yaml

CHECKOUT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
_PROJECT = ("Pulumi.yaml", "__main__.py", "slipway", "components", "stacks")

Json = dict[str, Any]
Argument = str | Path
Result = subprocess.CompletedProcess[str]


class Options(TypedDict, total=False):
    """The keyword arguments of `Stage.localcloud`."""

    check: bool
    stdin: str
    echo: bool


class Invocation(TypedDict):
    args: list[Argument]
    cwd: Path
    env: dict[str, str]
    text: Literal[True]


class Failed(AssertionError):
    pass


class Stage:
    def __init__(self, folder: Path, stack: str) -> None:
        self.stack = stack
        self.folder = folder
        self.project = self.copy_project(CHECKOUT, "project")
        self.home = folder / "world"
        self.operator = ""  # The address that commands run from, if not the usual one on the internet.
        self.owners: set[str] = set()  # The IDs of what the account held before the stack.
        # What one proof leaves for a later one.
        self.before: dict[str, set[str]] = {}  # Each existing machine's contents before the first `up`.
        self.greeting = ""  # What the pod `hello` answers.
        self.destroyed = ""  # The output of `pulumi destroy`.

    def copy_project(self, source: Path, name: str) -> Path:
        project = self.folder / name
        project.mkdir()
        for part in _PROJECT:
            if (source / part).is_dir():
                shutil.copytree(source / part, project / part, symlinks=True)
            else:
                shutil.copy(source / part, project / part)
        (project / ".venv").symlink_to(BIN.parent)
        return project

    def command(self, *arguments: Argument) -> Invocation:
        """The keyword arguments that make subprocess run localcloud in this world."""
        environment = os.environ | {"LOCALCLOUD_HOME": str(self.home)}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Every step is a process, and would compile Slipway anew.
        return {"args": [BIN / "localcloud", *arguments], "cwd": self.project, "env": environment, "text": True}

    def localcloud(self, *arguments: Argument, check: bool = True, stdin: str = "", echo: bool = False) -> Result:
        """With `echo`, output is shown as it comes, and both streams end up in stdout."""
        if echo:
            with subprocess.Popen(**self.command(*arguments), stdin=DEVNULL, stdout=PIPE, stderr=STDOUT) as process:
                assert process.stdout
                lines = []
                for line in process.stdout:
                    lines.append(line)
                    print(line, end="", flush=True)
            result = subprocess.CompletedProcess(arguments, process.returncode, "".join(lines), "")
        else:
            result = subprocess.run(**self.command(*arguments), input=stdin, capture_output=True, timeout=900)
        if check and result.returncode:
            output = "" if echo else f"\n{result.stdout}{result.stderr}"
            raise Failed(f"`{' '.join(map(str, arguments))}` exited with {result.returncode}{output}")
        return result

    def run(self, *command: Argument, **options: Unpack[Options]) -> Result:
        return self.localcloud("run", *(["--from", self.operator] if self.operator else []), "--", *command, **options)

    def pulumi(self, *arguments: Argument, **options: Unpack[Options]) -> Result:
        return self.run("pulumi", *arguments, "--stack", self.stack, "--non-interactive", **options)

    def up(self, *flags: str, check: bool = True) -> Result:
        return self.pulumi("up", "--yes", *flags, check=check, echo=True)

    def destroy(self, *flags: str, check: bool = True) -> Result:
        return self.pulumi("destroy", "--yes", *flags, check=check, echo=True)

    def slipway(self, verb: str, *arguments: Argument, **options: Unpack[Options]) -> Result:
        return self.run(BIN / "slipway", verb, "-s", self.stack, *arguments, **options)

    def kubectl(self, *arguments: Argument, account: str | None = None, **options: Unpack[Options]) -> Result:
        return self.slipway(
            "kubectl", *(["--service-account", account] if account else []), "--", *arguments, **options
        )

    def on_admin(self, *command: Argument, **options: Unpack[Options]) -> Result:
        return self.slipway("ssh", "admin", "--", *command, **options)

    def outputs(self) -> Json:
        return dict(json.loads(self.pulumi("stack", "output", "--json").stdout))

    def export(self) -> str:
        return self.pulumi("stack", "export", "--show-secrets").stdout

    def inventory(self, kind: str | None = None) -> list[Json]:
        return [item for item in json.loads(self.localcloud("ls", "--json").stdout) if kind in (None, item["type"])]

    @property
    def config(self) -> Json:
        return dict(yaml.safe_load(self._stack_file.read_text())["config"])

    @contextmanager
    def editing_config(self) -> Iterator[Json]:
        document = yaml.safe_load(self._stack_file.read_text())
        yield document["config"]
        self._stack_file.write_text(yaml.safe_dump(document))

    def edit_source(self, path: str, old: str, new: str) -> None:
        file = self.project / path
        source = file.read_text()
        assert source.count(old) == 1, f"{path} holds {old!r} {source.count(old)} times"
        file.write_text(source.replace(old, new))

    @property
    def _stack_file(self) -> Path:
        return self.project / "stacks" / f"Pulumi.{self.stack}.yaml"

    def add_machines(self, late: Sequence[str] = ()) -> None:
        """Boots the plain hosts that the stack names. Those in `late` join the network only after a while."""
        for name, host in self.machines.items():
            flags = ["--user", host.get("user") or self.config["slipway:ssh"]["user"], *["--delay=20"] * (name in late)]
            flags += ["--also", host["nodeAddress"]] if "nodeAddress" in host else []
            self.localcloud("machine", "add", name, host["address"], *flags)

    @property
    def machines(self) -> dict[str, Json]:
        """The plain hosts. Those that Slipway installs are virtual machines."""
        return {name: it for name, it in self.config.get("slipway:hosts", {}).items() if "install" not in it}

    def lower_version(self) -> None:
        if "version" not in self.config.get("slipway:kubernetes", {}):
            return
        client = json.loads(self.run("kubectl", "version", "--client", "--output=json").stdout)["clientVersion"]
        offered = f"{client['major']}.{client['minor'].rstrip('+')}"
        with self.editing_config() as config:
            kubernetes = config["slipway:kubernetes"]
            if int(kubernetes["version"].split(".")[1]) > int(offered.split(".")[1]):
                print(
                    f"localcloud has Kubernetes {offered}, so this copy asks for that and not {kubernetes['version']}."
                )
                kubernetes["version"] = offered


@contextmanager
def staged(stack: str) -> Iterator[Stage]:
    if not (CHECKOUT / "stacks" / f"Pulumi.{stack}.yaml").is_file():
        raise Failed(f"There is no stacks/Pulumi.{stack}.yaml.")
    # /var/tmp, because /tmp is often memory and hosts' disks live here.
    with tempfile.TemporaryDirectory(prefix="slipway-", dir="/var/tmp") as folder:
        stage = Stage(Path(folder), stack)
        try:
            stage.localcloud("start", echo=True)
            stage.pulumi("stack", "init")
            stage.lower_version()
            yield stage
        finally:
            stage.localcloud("stop", check=False)
