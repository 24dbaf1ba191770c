"""A world of its own, and a copy of the project to run in it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
_PROJECT = ("Pulumi.yaml", "__main__.py", "slipway", "components", "stacks")


class Failed(AssertionError):
    pass


class Stage:
    def __init__(self, folder, stack):
        self.stack = stack
        self.folder = folder
        self.project = self.copy_project(CHECKOUT, "project")
        self.home = folder / "world"

    def copy_project(self, source, name):
        project = self.folder / name
        project.mkdir()
        for part in _PROJECT:
            if (source / part).is_dir():
                shutil.copytree(source / part, project / part, symlinks=True)
            else:
                shutil.copy(source / part, project / part)
        (project / ".venv").symlink_to(BIN.parent)
        return project

    def command(self, *arguments):
        """The keyword arguments that make subprocess run localcloud in this world."""
        environment = os.environ | {"LOCALCLOUD_HOME": str(self.home)}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Every step is a process, and would compile Slipway anew.
        return {"args": [BIN / "localcloud", *arguments], "cwd": self.project, "env": environment, "text": True}

    def localcloud(self, *arguments, check=True, stdin="", echo=False):
        """With `echo`, output is shown as it comes, and both streams end up in stdout."""
        if echo:
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            with subprocess.Popen(**self.command(*arguments), **streams) as process:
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

    def run(self, *command, **options):
        return self.localcloud("run", "--", *command, **options)

    def pulumi(self, *arguments, **options):
        return self.run("pulumi", *arguments, "--stack", self.stack, "--non-interactive", **options)

    def up(self, *flags, check=True):
        return self.pulumi("up", "--yes", *flags, check=check, echo=True)

    def destroy(self, *flags, check=True):
        return self.pulumi("destroy", "--yes", *flags, check=check, echo=True)

    def slipway(self, verb, *arguments, **options):
        return self.run(BIN / "slipway", verb, "-s", self.stack, *arguments, **options)

    def kubectl(self, *arguments, account=None, **options):
        return self.slipway(
            "kubectl", *(["--service-account", account] if account else []), "--", *arguments, **options
        )

    def on_admin(self, *command, **options):
        return self.slipway("ssh", "admin", "--", *command, **options)

    def outputs(self):
        return json.loads(self.pulumi("stack", "output", "--json").stdout)

    def export(self):
        return self.pulumi("stack", "export", "--show-secrets").stdout

    def inventory(self, kind=None):
        return [item for item in json.loads(self.localcloud("ls", "--json").stdout) if kind in (None, item["type"])]

    @property
    def config(self):
        return yaml.safe_load(self._stack_file.read_text())["config"]

    @contextmanager
    def editing_config(self):
        document = yaml.safe_load(self._stack_file.read_text())
        yield document["config"]
        self._stack_file.write_text(yaml.safe_dump(document))

    def edit_source(self, path, old, new):
        file = self.project / path
        source = file.read_text()
        assert source.count(old) == 1, f"{path} holds {old!r} {source.count(old)} times"
        file.write_text(source.replace(old, new))

    @property
    def _stack_file(self):
        return self.project / "stacks" / f"Pulumi.{self.stack}.yaml"

    def add_machines(self, late=()):
        """Boots the plain hosts that the stack names. Those in `late` join the network only after a while."""
        user = self.config.get("slipway:ssh", {}).get("user")
        for name, host in self.machines.items():
            self.localcloud(
                "machine", "add", name, host["address"], "--user", user, *(["--delay=20"] if name in late else [])
            )

    @property
    def machines(self):
        return self.config.get("slipway:hosts", {})

    def lower_version(self):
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
def staged(stack):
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
