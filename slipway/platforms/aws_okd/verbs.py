"""The steps and probes that only OKD has. Each imports its own work."""

from collections.abc import Callable
from typing import Any

from slipway.runtime.report import report

PROBES = {
    "okd-first-api": "slipway.platforms.aws_okd.takeover:FirstApi",
    "okd-bootstrap-complete": "slipway.platforms.aws_okd.takeover:BootstrapComplete",
    "okd-nodes": "slipway.platforms.aws_okd.nodes:JoinedNodes",
    "okd-operators": "slipway.platforms.aws_okd.operators:Operators",
    "okd-console": "slipway.platforms.aws_okd.console:Console",
}


def _files(data: Any) -> None:
    from slipway.platforms.aws_okd import files, spec

    print(files.make(spec.Order.model_validate(data)).model_dump_json())


def _kubeconfig(data: Any) -> None:
    from slipway.platforms.aws_okd import kubeconfig, spec

    kubeconfig.give(spec.AdminKubeconfig.model_validate(data))


def _launch_bootstrap(data: Any) -> None:
    from slipway.platforms.aws_okd import bootstrap, spec

    print(bootstrap.launch(spec.Launch.model_validate(data)))


def _remove_bootstrap(data: Any) -> None:
    from slipway.platforms.aws_okd import bootstrap, spec

    bootstrap.remove(spec.Removal.model_validate(data))


def _credentials(data: Any) -> None:
    from slipway.platforms.aws_okd import root_secret, spec

    root_secret.ensure(spec.RootSecret.model_validate(data))


def _sweep(data: Any) -> None:
    from slipway.aws.footprint import Footprint
    from slipway.platforms.aws_okd.sweep import sweep

    sweep(Footprint.model_validate(data), report)


VERBS: dict[str, Callable[[Any], None]] = {
    "okd-credentials": _credentials,
    "okd-files": _files,
    "okd-kubeconfig": _kubeconfig,
    "okd-launch-bootstrap": _launch_bootstrap,
    "okd-remove-bootstrap": _remove_bootstrap,
    "okd-sweep": _sweep,
}
