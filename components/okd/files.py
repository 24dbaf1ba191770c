"""The installer's files, and the bucket that keeps them."""

from collections.abc import Sequence
from dataclasses import dataclass

import pulumi

from slipway.components.aws.site import Site
from slipway.components.base import Component, deferred
from slipway.components.okd.bucket import PrivateBucket, PrivateBucketArgs
from slipway.components.steps import generated_key, once, record
from slipway.config.model import Config
from slipway.platforms.aws_okd import files, fixed, names
from slipway.platforms.aws_okd.layout import is_compact
from slipway.platforms.aws_okd.preflight import OkdPlan
from slipway.platforms.aws_okd.spec import FilesRequest, IgnitionFiles, InstallOptions


@dataclass(frozen=True)
class FilesArgs:
    config: Config
    plan: OkdPlan
    site: Site
    identity: Sequence[pulumi.Resource]  # The user whose key goes into the files, if one does.


class Files(Component):
    """Depend on it to come after the files are in the bucket."""

    def __init__(self, name: str, args: FilesArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("okd:Files", name, opts)
        config, site, install = args.config, args.site, args.plan.install
        # The bucket is named after the infra ID, and so must not exist unless the next run can find that.
        kept = record(f"{name}-{names.INFRA_RECORD}", {"infraId": install.infra_id}, self.child())
        safe = PrivateBucketArgs(install.bucket.name, args.plan.aws.scope, site.tags, config.protect)
        bucket = PrivateBucket(f"{name}-files", safe, self.child(depends_on=[kept]))
        self.host_key = generated_key(f"{name}-bootstrap-host-key", self)
        order = deferred(
            FilesRequest,
            attempt=install.attempt,
            installer=config.okd.path,
            recipe=_recipe(args),
            fixed=install.fixed,
            bucket=install.bucket,
            vpc_id=site.network.vpc_id,
            login_key=site.client_key.apply(lambda key: key.public),
            host_key=self.host_key,
            identity_seconds=config.timeouts.identity,
        )
        after = self.child(depends_on=[bucket, *args.identity])
        step = once(f"{name}-{names.FILES_STEP}", files.make, order, install.attempt, after)
        # From state where it can be: a step's output is unknown in a preview, which would show every node replaced.
        said = pulumi.Output.from_input(install.made.model_dump_json()) if install.made else step.stdout
        self.made = said.apply(IgnitionFiles.model_validate_json)
        self.register_outputs({})


def _recipe(args: FilesArgs) -> InstallOptions:
    config, plan, secret = args.config, args.plan.aws, args.config.okd.pull_secret
    first = plan.with_role("control-plane")[0]
    return InstallOptions(
        cluster=config.name,
        infra_id=args.plan.install.infra_id,
        base_domain=fixed.base_domain(config),
        apps_domain=args.site.names.apps,
        region=plan.scope.region,
        pod_cidr=str(config.kubernetes.overlay_cidr),
        service_cidr=str(config.kubernetes.service_cidr),
        machine=first.machine,
        image_id=first.image_id,
        compact=is_compact(config),
        tags=config.tags,
        pull_secret=secret.get_secret_value() if secret else None,
        credentials_mode=config.okd.credentials_mode,
        manifests=config.okd.manifests,
    )
