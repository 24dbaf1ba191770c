"""Brings each pool to its size and into its one group. Every move follows from what is there, so any run resumes."""

from slipway.features.pools.members import Member, Members
from slipway.features.pools.operations import Hands
from slipway.gates.wait import NotYet


def grow(hands: Hands) -> None:
    """Comes before anything waits for the nodes, and removes none."""
    hands.tidy()
    short = []
    for name, pool in hands.survey().items():
        if pool.spec.group:
            joined = sum(bool(it.node) for it in pool.old)
            hands.resize(pool, max(pool.fleet.size, pool.spec.least - joined))
            short += [name] * (joined + sum(bool(it.node) for it in pool.new) < pool.spec.least)

    def complain() -> NotYet | None:
        pools = hands.read()
        return next(filter(None, (pools[name].complaint(pools[name].new) for name in short)), None)

    if short:
        hands.until(f"the new nodes of {', '.join(short)} are healthy", complain)


def roll(hands: Hands) -> None:
    hands.tidy()
    names = list(hands.survey())
    for name in names:
        _discard_failures(hands, name)
    for name in names:
        _settle(hands, name)


def _discard_failures(hands: Hands, name: str) -> None:
    """A spare node that is unhealthy would stop every run at its gate, and a pool that shrinks can spare the sick."""
    pool = hands.survey()[name]
    found = {it.machine.id for it in pool.all}  # One that the autoscaler launches from now on is only starting.
    while True:
        spare = pool.total - (pool.spec.least if pool.old else pool.spec.most)
        if spare > 0 and (unlaunched := pool.fleet.size - len(pool.new)) > 0:
            hands.resize(pool, pool.fleet.size - min(spare, unlaunched))
        elif spare > 0 and (sick := [it for it in pool.all if it.ailment and it.machine.id in found]):
            _retire(hands, pool, min(sick, key=lambda it: bool(it.node)))
        else:
            return
        pool = hands.survey()[name]


def _settle(hands: Hands, name: str) -> None:
    pool = hands.survey()[name]
    spec = pool.spec
    # An autoscaled pool keeps the size that it has, and what the autoscaler adds, which it would only add again.
    target = min(max(pool.total, spec.least), spec.most)
    # Noted now, since a volume that is moving is attached nowhere.
    volume_zones = {it.machine.zone for it in pool.all if it.has_volumes}
    while pool.old or pool.total > spec.most:
        hands.gate()
        pool = hands.survey()[name]
        if not (leaving := pool.next_to_leave(volume_zones)):
            break
        if leaving.retired and target and (pool.total <= target or pool.would_strand(leaving)):
            hands.report(f"{name}: adding a node, with {len(pool.old)} left to replace")
            hands.resize(pool, pool.fleet.size + 1)
        elif pool.total > (target if pool.old else spec.most):
            _retire(hands, pool, leaving)
        pool = hands.survey()[name]
    if spec.group:
        hands.resize(pool, pool.fleet.size)


def _retire(hands: Hands, pool: Members, member: Member) -> None:
    hands.report(f"{pool.name}: retiring {member.name}")
    hands.retire(member)
