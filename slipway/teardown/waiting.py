"""How the teardown steps wait: through throttling and outages, but not for what only a person can remove."""

from collections.abc import Callable, Sequence
from time import monotonic, sleep

from slipway.errors import CloudError
from slipway.gates.wait import Never, NotYet, Observation, Ready, wait
from slipway.runtime.report import Report
from slipway.teardown.site import Leftover, Site, listed

AGAIN = "run `pulumi destroy -s STACK` again"
_FOREIGN_PATIENCE = 20
_MISSING_PATIENCE = 15


def now() -> float:
    return monotonic()


def until(name: str, look: Callable[[], Observation], seconds: float, report: Report, passes: int = 1) -> None:
    def probe() -> Observation:
        try:
            return look()
        except CloudError as failure:
            if failure.transient:
                return NotYet(failure.cause, failure.fix)
            # A resource may go between the listing and its deletion. If that lasts, a permission is missing.
            if failure.missing:
                return NotYet(failure.cause, failure.fix, _MISSING_PATIENCE)
            return Never(failure.cause, failure.fix)

    setting = "timeouts.teardown, which takes effect with a `pulumi up`"
    wait(name, probe, seconds=seconds, passes=passes, setting=setting, report=report, clock=now, sleep=sleep)


def persist(name: str, work: Callable[[], object], seconds: float, report: Report) -> None:
    """Repeats calls to the cloud until they all get through."""

    def look() -> Observation:
        work()
        return Ready("the cloud answers")

    until(name, look, seconds, report)


def delete(leftovers: Sequence[Leftover]) -> None:
    """One refusal does not hold up the others."""
    refusals = []
    for found in leftovers:
        try:
            if found.delete:
                found.delete()
        except CloudError as refusal:
            refusals.append(refusal)
    if refusals:
        raise min(refusals, key=lambda refusal: refusal.transient)


def still_listed(site: Site, ours: Sequence[Leftover]) -> NotYet:
    return NotYet(f"{site.cloud} still lists {listed(ours)}", f"{site.stuck_fix}, then {AGAIN}.")


def in_the_way(blockers: Sequence[Leftover]) -> NotYet:
    distinct = {found.id: found for found in blockers}.values()
    saw = f"the stack's network holds resources that are not provably its own: {listed(distinct)}"
    commands = "".join(sorted(f"\n  {found.remove}" for found in distinct if found.remove))
    fix = f"Move or delete them yourself, then {AGAIN}; it goes on from here."
    return NotYet(saw, fix + (f" To delete them:{commands}" if commands else ""), _FOREIGN_PATIENCE)


def foreign(site: Site) -> Sequence[Leftover]:
    """Naming them is a courtesy, so a listing that is denied stops nothing: the cloud will still refuse in time."""
    try:
        return site.foreign()
    except CloudError as failure:
        if failure.transient:
            raise
        return ()
