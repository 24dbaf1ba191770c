"""Hands an existing machine back."""

import hashlib
from collections.abc import Callable

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.hosts import SshHost
from slipway.payload import Payload
from slipway.scripts import Script
from slipway.teardown.notices import Notices


class Reset(Payload):
    host: SshHost
    lock_seconds: int = 900

    def run(self, report: Callable[[str], None]) -> None:
        try:
            script = Script.installer("reset", self.lock_seconds)
            result = ssh.run(self.host, script, attempts=ssh.PERSISTENT, progress=report)
        except ssh.SshError as failure:
            if failure.link == "session":
                raise
            # A dead or reinstalled machine must not keep a stack from being destroyed.
            notices = Notices(hashlib.sha256(f"{self.host} {self.host.host_key}".encode()).hexdigest(), report)
            notices.add(
                f"warning: {self.host} was NOT reset: {failure.cause}. Unless it was wiped, it still holds its part "
                "of the cluster and the stack's key. Run `sudo /var/lib/slipway/reset` there."
            )
            notices.sum_up()
            return
        if result.status:
            cause, _, fix = result.complaint.partition("\nFix: ")
            last_lines = "\n".join(cause.splitlines()[-10:])
            raise SlipwayError(
                f"Resetting {self.host} failed: {last_lines}", fix or "Remove the cause and run this again."
            )
        report(f"{self.host} is reset")
