"""Runs the backup scripts on hosts, with a file to or from them where one is needed."""

import asyncio
import json
from contextlib import suppress
from typing import IO, TypedDict

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.hosts import SshHost
from slipway.scripts import Script

LONGEST_SECONDS = 3600
_CHUNK = 1 << 20
_LAST_LINES = 12


class Taken(TypedDict):
    name: str
    taken: int
    authority: str
    size: int


class Failure(TypedDict):
    time: float
    said: str


class Answer(Taken, total=False):
    """Of the agent. `now` and `trial` give a backup's fields, and `status` gives these."""

    now: float
    newest: Taken | None
    failure: Failure | None
    scheduled: bool
    enabled: bool


class Refusal(SlipwayError):
    """What a script said when it failed."""


def ask(host: SshHost, script: Script, request: str, *, attempts: int = ssh.PERSISTENT, **fields: object) -> str:
    return checked(host, ssh.run(host, script, line(request, **fields), attempts=attempts))


def ask_agent(host: SshHost, request: str, *, seconds: int = LONGEST_SECONDS, home: str | None = None) -> Answer:
    """`home` is the folder of an agent other than the scheduled one."""
    said = ask(host, Script("backup", seconds, as_root=True), request, attempts=1, home=home)
    answer: Answer = json.loads(said)
    return answer


def line(request: str, **fields: object) -> str:
    return json.dumps({"request": request, **fields}) + "\n"


def checked(host: SshHost, result: ssh.Result) -> str:
    if result.status:
        cause, _, fix = "\n".join(result.complaint.splitlines()[-_LAST_LINES:]).partition("\nFix: ")
        look = f"To look around: `slipway ssh -s STACK {host.name}`."
        raise Refusal(f"{host}: {cause}", f"{fix or 'Remove the cause.'} {look}")
    return result.stdout.strip()


def stream(
    host: SshHost, name: str, data: str, *, source: IO[bytes] | None = None, target: IO[bytes] | None = None
) -> None:
    """`source` follows the script's data, and its output goes to `target`. Neither need fit in memory."""
    import asyncssh  # Only here: every preview on AWS loads this module.

    script = Script(name, LONGEST_SECONDS, as_root=True)

    async def session() -> ssh.Result:
        async with ssh.connect(host) as connection, connection.create_process(script.command, encoding=None) as process:
            complaint = asyncio.ensure_future(process.stderr.read())
            with suppress(BrokenPipeError):  # The script has failed, and says why.
                process.stdin.write(script.stdin(data).encode())
                while source and (chunk := source.read(_CHUNK)):
                    process.stdin.write(chunk)
                    await process.stdin.drain()
                process.stdin.write_eof()
            while chunk := await process.stdout.read(_CHUNK):
                if target:
                    target.write(chunk)
            said, status = await complaint, (await process.wait()).returncode
            return ssh.Result(-1 if status is None else status, "", said.decode(errors="replace"))

    try:
        checked(host, asyncio.run(session()))
    except (OSError, asyncssh.Error) as failure:
        fix = "Check the network and this machine's temporary folder, and run the command again."
        raise SlipwayError(f"A backup's transfer with {host} broke off: {failure}", fix) from None
