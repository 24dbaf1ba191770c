"""AWS as a `Cloud`. Each call imports its own work, since the offline checks do without the SDK."""

from collections.abc import Iterable, Mapping, Sequence

from slipway.aws.credentials import AwsSettings, check_provider_keys
from slipway.config.cloud import Cloud
from slipway.config.model import Config
from slipway.machines import MachineFacts, MachineState
from slipway.runtime.state import State, Tagged


class _Aws:
    name = "aws"
    settings = AwsSettings
    instance_type = "aws:ec2/instance:Instance"
    slow_imports: Sequence[str] = ("pulumi_aws.ec2", "pulumi_aws.iam", "pulumi_aws.lb", "pulumi_aws.route53")
    read_settings = staticmethod(check_provider_keys)

    def facts(self, settings: AwsSettings, machine_id: str, source_id: str | None) -> MachineFacts:
        from slipway.aws import machines

        return machines.facts(settings, machine_id, source_id)

    def console(self, settings: AwsSettings, machine_id: str) -> str:
        from slipway.aws import machines

        return machines.console(settings, machine_id)

    def states(self, settings: AwsSettings, machine_ids: Sequence[str]) -> Mapping[str, MachineState]:
        from slipway.aws import machines

        return machines.states(settings, machine_ids)

    def tagged(self, settings: AwsSettings, config: Config, state: State) -> Iterable[Tagged]:
        from slipway.aws import untracked

        return untracked.tagged(settings, config.name)


CLOUD: Cloud[AwsSettings] = _Aws()
