"""The operator's SSH agent."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import asyncssh


class NoAgentKeys(Exception):
    """Its text says why."""


@asynccontextmanager
async def agent_keys() -> AsyncIterator[Sequence[asyncssh.SSHKeyPair]]:
    if not os.environ.get("SSH_AUTH_SOCK"):
        raise NoAgentKeys("no SSH agent is running")
    async with asyncssh.SSHAgentClient(os.environ["SSH_AUTH_SOCK"]) as agent:
        try:
            keys = await agent.get_keys()
        except (OSError, ValueError):
            raise NoAgentKeys("the SSH agent does not answer") from None
        if not keys:
            raise NoAgentKeys("the SSH agent holds no key")
        yield keys
