"""What a run will take away from those who reach or use the live cluster."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Network

from slipway.config.addresses import ME
from slipway.config.model import Config
from slipway.config.problems import Problem, warning
from slipway.features.access import me
from slipway.kubernetes import pod_security
from slipway.runtime.state import State

_SSH_RULE = re.compile(r".*-bastion-ssh-from-([0-9.]+)-([0-9]+)")


def notices(config: Config, state: State) -> Iterator[Problem]:
    yield from _shut_out(config, state)
    yield from _first_levels(config, state)


def _shut_out(config: Config, state: State) -> Iterator[Problem]:
    if ME not in config.access.allowed_cidrs:
        return
    wanted = me.resolved(config).access.allowed_cidrs
    rules = (_SSH_RULE.fullmatch(resource.name) for resource in state.resources)
    live = sorted(IPv4Network(f"{rule[1]}/{rule[2]}") for rule in rules if rule)
    if lost := [str(cidr) for cidr in live if not any(map(cidr.subnet_of, wanted))]:
        doors = "the bastion and ingress" if config.access.ingress_cidrs is None else "the bastion"
        message = f"with `me`, {doors} will admit {', '.join(map(str, wanted))}, and no longer {', '.join(lost)}."
        fix = "None, if nobody else needs them. Otherwise list their ranges here, or in access.ingressCidrs."
        yield warning("change", "access.allowedCidrs", message, fix)


def _first_levels(config: Config, state: State) -> Iterator[Problem]:
    """From the step's output, since its input is secret once there is a registry."""
    steps = (it for it in state.of_type("command:remote:Command") if it.name == f"{config.name}-service-accounts")
    output = "".join(str(step.outputs.get("stdout", "")) for step in steps)
    in_use = set(re.findall(r"^(\S+)/\S+: token accepted$", output, re.MULTILINE))
    pending = in_use - pod_security.enforced(output).keys() - {"default"}
    for namespace, wanted in pod_security.levels(config.service_accounts).items():
        if namespace in pending and not (wanted["chosen"] or pod_security.is_system(namespace)):
            message = (
                f"if Slipway made the namespace {namespace}, it will enforce Pod Security `{wanted['level']}`, which "
                "refuses new pods that are privileged or use the host's paths, ports or network."
            )
            yield warning("change", wanted["setting"], message, "None, unless it needs such pods: then set privileged.")
