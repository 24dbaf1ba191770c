"""slipway kubectl and tunnel"""

import asyncio
import os
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import asyncssh

from slipway import ssh
from slipway.cli.live_stack import LiveStack
from slipway.errors import SlipwayError
from slipway.hosts import SshHost
from slipway.kubernetes import kubeconfig
from slipway.kubernetes.kubeconfig import ApiEndpoint
from slipway.runtime.system import find_program


@asynccontextmanager
async def tunnel(
    admin: SshHost, endpoint: ApiEndpoint, port: int
) -> AsyncIterator[tuple[int, asyncssh.SSHClientConnection]]:
    async with ssh.connect(admin.own_bastion or admin) as connection:
        try:
            listener = await connection.forward_local_port("127.0.0.1", port, endpoint.address, endpoint.port)
        except OSError:
            raise SlipwayError(
                f"Cannot listen on 127.0.0.1:{port}.", "End what does, or choose another --port."
            ) from None
        try:
            yield listener.get_port(), connection
        finally:
            listener.close()


def run_kubectl(stack: LiveStack, account_name: str | None, arguments: Sequence[str]) -> int:
    program = find_program("kubectl", "Install it, or use the admin host's: slipway ssh -s STACK admin -- kubectl")
    admin, account = stack.host("admin"), stack.account(account_name)
    endpoint, credential = kubeconfig.read_endpoint(admin), kubeconfig.issue(admin, account, kubeconfig.TOKEN_SECONDS)

    async def session(config: Path) -> int:
        async with tunnel(admin, endpoint, 0) as (port, _):
            kubeconfig.write_private(config, kubeconfig.render(stack.label, endpoint, credential, port))
            process = await asyncio.create_subprocess_exec(
                program, *arguments, env=os.environ | {"KUBECONFIG": str(config)}
            )
            # kubectl ends first, so that the tunnel outlives it and the token's file is removed.
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, _pass_on, process, number)
            status = await process.wait()
            return status if status >= 0 else 128 - status

    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(session(Path(folder, "kubeconfig")))


def _pass_on(process: asyncio.subprocess.Process, number: int) -> None:
    with suppress(ProcessLookupError):
        process.send_signal(number)


def hold_tunnel(stack: LiveStack, port: int) -> None:
    admin = stack.host("admin")
    endpoint = kubeconfig.read_endpoint(admin)

    async def session() -> None:
        async with tunnel(admin, endpoint, port) as (_, connection):
            print(f"127.0.0.1:{port} leads to the API of {stack.label}. Ctrl-C closes it.", file=sys.stderr, flush=True)
            await connection.wait_closed()
        raise SlipwayError("The connection to the bastion ended.", "Run `slipway tunnel` again.")

    with suppress(KeyboardInterrupt):
        asyncio.run(session())
