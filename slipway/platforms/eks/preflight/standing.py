"""Whether the cluster that state has is one that the rest can be built on."""

from collections.abc import Iterator
from functools import partial

from slipway.aws.preflight.survey import Survey
from slipway.aws.removal import cli
from slipway.config.problems import Problem, error, warning
from slipway.platforms.eks.live import LiveState
from slipway.platforms.eks.reference import ClusterRef, issues
from slipway.preflight.checks import Check

_NAME, _PATH = "machines", "platform"


def checks(survey: Survey, built: LiveState) -> Iterator[Check]:
    if built.cluster:
        yield Check(_NAME, _PATH, partial(_status, ClusterRef.of(survey.request), built.version))


def _status(cluster: ClusterRef, version: str) -> Iterator[Problem]:
    found = cluster.itself()
    if found is None:
        fix = "`pulumi up --refresh` builds a new one, without the old one's workloads."
        yield warning(_NAME, _PATH, f"EKS no longer has the cluster {cluster.name}.", fix)
        return
    why = "".join(f" {it['code']}: {it['message']}" for it in issues(found))
    if found["status"] == "CREATING":
        aws = cli(cluster.settings, cluster.api.region)
        fix = f"Wait for it, as with `{aws} eks wait cluster-active --name {cluster.name}`, and run this again."
        yield error(_NAME, _PATH, "an earlier run ended while EKS was making the cluster, and it still is.", fix)
    elif found["status"] == "FAILED":
        yield error(_NAME, _PATH, f"EKS could not make the cluster.{why}", "Run `pulumi destroy`, then `pulumi up`.")
    elif found["version"] != version:
        message = f"the cluster runs {found['version']}, but state says {version}, as after an interrupted upgrade."
        yield warning(_NAME, "kubernetes.version", message, "Run `pulumi refresh`, then `pulumi up`.")
    elif why:
        yield warning(_NAME, _PATH, f"EKS finds the cluster impaired.{why}", "Put back what it misses.")
