"""A client that has the exported files and its own key: no project, no Pulumi state and no cloud credentials."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Unpack

from slipway.keys import KeyPair
from slipway.kubernetes.kubeconfig import write_private
from tools.rehearsal.stage import Argument, Failed, Options, Result, Stage

_BARE = 'exec env -i --chdir="$0" HOME="$0" PATH="$PATH" "$@"'


class Pipeline:
    def __init__(self, stage: Stage, user: str, key: KeyPair, port: int | str) -> None:
        self.stage, self.user, self.key, self.port = stage, user, key, port
        self.folder = stage.folder / f"pipeline-{user}"
        self.folder.mkdir(exist_ok=True)
        write_private(self.folder / "key", key.private)
        self.login = ["-F", f"{stage.stack}-{user}.ssh_config", "-i", "key"]
        self.bastion = f"{stage.stack}-bastion"
        self.export()

    def export(self) -> None:
        flags = [f"--tunnel-user={self.user}", f"--port={self.port}", f"--output={self.folder}/kubeconfig"]
        self.stage.slipway("kubeconfig", "--service-account=deployer", *flags)

    def run(self, *command: Argument, **options: Unpack[Options]) -> Result:
        return self.stage.run("sh", "-c", _BARE, self.folder, *command, **options)

    def kubectl(self, *arguments: Argument, **options: Unpack[Options]) -> Result:
        return self.run("kubectl", "--kubeconfig=kubeconfig", *arguments, **options)

    def ssh(self, *flags: str, command: Sequence[str] = ()) -> Result:
        """For what should be refused, and so end by itself."""
        result = self.run("timeout", "60", "ssh", *self.login, *flags, self.bastion, *command, check=False)
        assert result.returncode == 255, f"ssh {flags} {command} was not refused: {result.stdout}{result.stderr}"
        return result

    @contextmanager
    def tunnel(self, *flags: str) -> Iterator[subprocess.Popen[str]]:
        """The ssh process, once it listens."""
        announce = ["-oPermitLocalCommand=yes", "-oLocalCommand=echo open"]
        ssh = ["ssh", *self.login, *announce, *flags, "-N", self.bastion]
        command = self.stage.command("run", "--", "sh", "-c", _BARE, self.folder, *ssh)
        with subprocess.Popen(**command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert process.stdout and process.stderr
            try:
                if process.stdout.readline() != "open\n":
                    raise Failed(f"The tunnel did not open: {process.stderr.read()}")
                yield process
            finally:
                process.terminate()

    def assert_confined(self, admin_address: str) -> None:
        for flags, command in ((["-tt"], []), (["-A"], ["id"]), (["-s"], ["sftp"])):
            assert "open failed" in self.ssh(*flags, command=command).stderr
        for destination in (f"{admin_address}:22", "127.0.0.1:22"):
            assert "administratively prohibited" in self.ssh("-W", destination).stderr
        for listener in ("18080", "/tmp/pipeline.sock"):
            assert "remote port forwarding failed" in self.ssh("-N", "-R", f"{listener}:127.0.0.1:{self.port}").stderr
        with self.tunnel("-L", "127.0.0.1:18081:/run/systemd/journal/stdout") as process:
            self.run("curl", "--silent", "--max-time", "30", "http://127.0.0.1:18081/", check=False)
            process.terminate()
            assert process.stderr and "open failed" in process.stderr.read()
