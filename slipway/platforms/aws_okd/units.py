"""What the bootstrap machine's units say of a bootstrap that is not complete."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from slipway import ssh
from slipway.aws import sdk
from slipway.errors import SlipwayError
from slipway.gates import reach
from slipway.gates.wait import Never, NotYet
from slipway.hosts import SshHost
from slipway.machines import CloudMachine
from slipway.platforms.aws_okd.names import BOOTSTRAP
from slipway.platforms.aws_okd.spec import Bootstrap
from slipway.scripts import Script, lines

# Each needs those before it. Releases differ in which they have.
UNITS = ("node-image-pull", "release-image", "crio", "kubelet", "bootkube")
_FAILED_PATIENCE = 60
_IGNITION_FAILED = re.compile(r"Ignition failed: (.*)")


@dataclass(frozen=True)
class _Unit:
    name: str
    state: str
    restarts: str
    said: str

    @property
    def is_failing(self) -> bool:
        return self.state.startswith("failed/") or self.state.endswith("/auto-restart")


def cloud_machine(bootstrap: Bootstrap, instance: sdk.Instance) -> CloudMachine:
    return CloudMachine.of("aws", instance["InstanceId"], bootstrap.bucket.settings)


def host_of(bootstrap: Bootstrap, instance: sdk.Instance) -> SshHost:
    own = {"name": BOOTSTRAP, "address": instance["PrivateIpAddress"], "user": "core", "host_key": bootstrap.public_key}
    return bootstrap.admin.model_copy(update=own | {"machine": cloud_machine(bootstrap, instance)})


def diagnose(host: SshHost, waiting_for: str) -> NotYet | Never:
    try:
        return judge(ssh.run(host, Script("okd-units", as_root=True), lines("state", *UNITS)).stdout, waiting_for)
    except ssh.SshError as failure:
        seen = _never_ignited(host) or reach.explain(failure)
        if isinstance(seen, Never):
            return seen
        # The install does not need SSH, so only the deadline ends this wait.
        return replace(seen, saw=f"{waiting_for}; {seen.saw}", patience=None)


def judge(listing: str, waiting_for: str) -> NotYet:
    units = [_Unit(*fields) for line in listing.splitlines() if len(fields := line.split("\t", 3)) == 4]
    failing = [it for it in units if it.is_failing]
    busy = [it for it in units if it.state.startswith("activating/")]
    unit = next(iter([*failing, *busy, *reversed(units)]), None)
    if unit is None:
        saw = f"{waiting_for}; the bootstrap machine shows none of the installer's units"
        return NotYet(saw, "Check that the control planes' image is the release's CoreOS.", link="boot script")
    again = f", restarted {unit.restarts} times" if unit.restarts not in ("", "0") else ""
    saw = f"{waiting_for}; {unit.name}.service on the bootstrap machine is {unit.state}{again}: {unit.said}"
    pulls = "Check okd.pullSecret, and the way to the registry. " if "image" in unit.name else ""
    fix = (
        f"{pulls}The unit's log is in the bundle, and at "
        f"`slipway ssh -s STACK bootstrap -- sudo journalctl -u {unit.name}`. "
        "To start afresh, terminate the bootstrap machine; a corrected setting does so too."
    )
    return NotYet(saw, fix, _FAILED_PATIENCE if unit.state.startswith("failed/") else None, "boot script")


def _never_ignited(host: SshHost) -> Never | None:
    with suppress(SlipwayError):
        if host.machine and (found := _IGNITION_FAILED.search(host.machine.console())):
            fix = "Check that its role may read the bucket. Then terminate it, and the next `pulumi up` starts afresh."
            return Never(f"Ignition failed on {host}: {found[1].strip()[:300]}", fix, "boot script")
    return None
