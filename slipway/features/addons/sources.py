"""Whether the admin host can get a chart, and which setting is wrong if it cannot."""

import re

from slipway.errors import SettingError
from slipway.features.addons import helm
from slipway.features.addons.spec import Wanted
from slipway.gates.wait import HOPELESS, NotYet, Observation, Ready
from slipway.hosts import SshHost

_PASSING = re.compile(r"dial tcp|timeout|deadline exceeded|connection re|EOF|tls: |x509: |\b(429|50[0-4]) [A-Z]|code 5")
_NO_CHART = re.compile(r'chart "[^"]+" (version "[^"]+" )?not found in')


def no_repository(wanted: Wanted, said: str) -> SettingError:
    cause = f"{wanted.repository} is not a chart repository: {said}"
    fix = "Use the address that the chart's instructions give to `helm repo add`. It has an index.yaml under it."
    return SettingError(f"{wanted.path}.repository", cause, fix)


def no_chart(wanted: Wanted, others: str = "") -> SettingError:
    cause = f"{wanted.repository} has no chart {wanted.chart} that it shares without a login."
    fix = (
        f"Use one of: {others}." if others else "Correct `chart`, which defaults to the add-on's name, or `repository`."
    )
    return SettingError(f"{wanted.path}.chart", cause, fix)


def no_version(wanted: Wanted, newest: str) -> SettingError:
    cause = f"{wanted.repository} has the chart {wanted.chart}, but not its version {wanted.version}."
    fix = f"Use the chart's version, which may differ from its application's. The newest is {newest}."
    return SettingError(f"{wanted.path}.version", cause, fix)


def look(admin: SshHost, wanted: Wanted) -> Observation:
    exact = helm.run(admin, "show", "chart", *wanted.reference, f"--version={wanted.version}")
    if not exact.status:
        return Ready(f"{wanted.chart} {wanted.version} is in its repository")
    # Helm's words are the same for a chart that is missing and for a version that is.
    said = helm.complaint(exact)
    if _PASSING.search(said) or exact.status == 124:
        # Without the numbers of ports, so that the same fault reads the same each time.
        saw = f"the admin host cannot reach {wanted.repository}: {re.sub(r':[0-9]{4,5}', '', said)}"
        return NotYet(saw, f"Correct {wanted.path}.repository, or let the admin host reach it.", 2 * HOPELESS, "route")
    newest = re.search(r"(?m)^version: (\S+)", helm.run(admin, "show", "chart", *wanted.reference).stdout)
    if newest:
        raise no_version(wanted, newest[1])
    if _NO_CHART.search(said) or wanted.repository.startswith("oci://"):
        raise no_chart(wanted)
    raise no_repository(wanted, said.rpartition("cannot be reached: ")[2])
