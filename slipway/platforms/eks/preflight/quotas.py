"""Whether the cluster and its pools fit the quotas of EKS."""

from collections.abc import Iterator
from functools import partial

from slipway.aws.preflight.quotas import Need, judge
from slipway.aws.preflight.survey import Survey
from slipway.features.pools import sizes
from slipway.platforms.eks.live import LiveState
from slipway.preflight.checks import Check


def checks(survey: Survey, built: LiveState) -> Iterator[Check]:
    needs = (need for need in _needs(survey, built) if need.amount > 0)
    return (Check("quotas", "account", partial(judge, survey.api, need)) for need in needs)


def _needs(survey: Survey, built: LiveState) -> Iterator[Need]:
    pools = survey.config.pools

    def clusters() -> int:
        return len(survey.api.every("eks", "list_clusters", "clusters"))

    yield Need("EKS clusters", "eks/L-1194D53C", "name", int(not built.cluster), clusters)
    # Groups that are going away still count, since Pulumi deletes last.
    added = sum(not built.kept(survey.config, name) for name in pools)
    yield Need("node groups in a cluster", "eks/L-6D54EA21", "pools", added, built.pools.__len__, "merge some pools")
    live = {
        name: built.intent.goals[name].most if built.groups(name) and name in built.intent.goals else 0
        for name in pools
    }
    if grown := [name for name, pool in pools.items() if sizes.most(pool) > live[name]]:
        name = max(grown, key=lambda name: sizes.most(pools[name]))
        more, path = sizes.most(pools[name]) - live[name], "autoscale.max" if pools[name].autoscale else "count"
        used = partial(live.__getitem__, name)
        yield Need("nodes in a node group", "eks/L-BD136A63", f"pools.{name}.{path}", more, used, "split the pool")
