"""How far earlier runs got, and whether the files that they made are still good."""

import time
from collections.abc import Mapping
from functools import cached_property

from slipway.aws.api import Api, unless_missing
from slipway.names import ROLE_TAG
from slipway.platforms.aws_okd import names, untracked
from slipway.platforms.aws_okd.spec import Bucket, IgnitionFiles, InfraRecord
from slipway.platforms.aws_okd.store import Store
from slipway.ports import API
from slipway.runtime.state import COMMAND, Resource, State

# Certificates last 24 hours and rotate from the 16th on, which must not happen in the middle of an install.
_LEAST_SECONDS_LEFT = 12 * 3600


class Progress:
    def __init__(self, cluster: str, state: State, api: Api) -> None:
        self._cluster, self._state, self._api = cluster, state, api
        record, files = InfraRecord.find(state), self._step(names.FILES_STEP)
        self.infra_id = record.infra_id if record else names.new_infra_id(cluster)
        self.made = IgnitionFiles.model_validate_json(files.outputs["stdout"]) if files else None

    @cached_property
    def cluster_exists(self) -> bool:
        """A bootstrap goes on when `pulumi up` is interrupted, so a cluster may exist that state has no word of."""
        return bool(self._step(names.BOOTSTRAP_GATE)) or self._a_control_plane_serves()

    @property
    def holds_operators_key(self) -> bool:
        return bool(self.made and self.made.has_operators_key and not self._step(names.CREDENTIALS_STEP))

    def why_stale(self, bucket: Bucket, version: str, fixed: Mapping[str, str]) -> str | None:
        made = self.made
        assert made is not None
        if made.expires - time.time() < _LEAST_SECONDS_LEFT:
            return "their certificates have expired, or have less than 12 hours left"
        if version != made.version:
            return f"they are of {made.version}, and the installer is of {version}"
        if changed := [path for path, value in made.fixed.items() if value != fixed[path]]:
            return f"they were made with another {' and '.join(changed)}"
        if Store(self._api, bucket).bootstrapping() != made.attempt:
            return "the bucket no longer has them all"
        launch = self._step(names.LAUNCH_STEP)
        is_launched = launch and made.attempt in launch.inputs["triggers"]
        if is_launched and not untracked.bootstrap_of(untracked.instances(self._api, self.infra_id), made.attempt):
            return "their bootstrap machine was stopped or terminated"
        return None

    def _step(self, ending: str) -> Resource | None:
        return self._state.find(COMMAND, f"{self._cluster}-{ending}")

    def _a_control_plane_serves(self) -> bool:
        planes = [it for it in self._state.of_type("aws:ec2/instance:Instance") if _is_control_plane(it)]
        addresses = {it.outputs.get("privateIp") for it in planes}
        groups = self._state.of_type("aws:lb/targetGroup:TargetGroup")
        group = next((it for it in groups if it.name == f"{self._cluster}-api-{API}"), None)
        if not (planes and group):
            return False
        purpose, describe = "ask whether a control plane serves the API", self._api.elbv2.describe_target_health
        found = unless_missing(purpose, describe, TargetGroupArn=group.id)
        targets = found["TargetHealthDescriptions"] if found else []
        return any(it["Target"]["Id"] in addresses and it["TargetHealth"]["State"] == "healthy" for it in targets)


def _is_control_plane(instance: Resource) -> bool:
    return bool(instance.inputs["tags"][ROLE_TAG] == "control-plane")
