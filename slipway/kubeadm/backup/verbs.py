"""The steps of backups and of a restore."""

from collections.abc import Callable
from typing import Any

from slipway.runtime.report import report

PROBES = {"backups": "slipway.kubeadm.backup.probe:Backups"}


def _vault(data: Any) -> None:
    from slipway.kubeadm.backup import spec, vault

    print(vault.prepare(spec.Vault.model_validate(data)), end="")


def _schedule(data: Any) -> None:
    from slipway.kubeadm.backup import schedule, spec

    print(schedule.start(spec.Schedule.model_validate(data), report), end="")


def _stop(data: Any) -> None:
    from slipway.kubeadm.backup import schedule, spec

    schedule.stop(spec.Hosts.model_validate(data), report)


def _kept(data: Any) -> None:
    from slipway.kubeadm.backup import schedule, spec

    schedule.say_kept(spec.Kept.model_validate(data), report)


def _stage(data: Any) -> None:
    from slipway.kubeadm.backup import restoring
    from slipway.kubeadm.spec import Join

    restoring.stage(Join.model_validate(data), report)


def _restore(data: Any) -> None:
    from slipway.kubeadm.backup import restoring
    from slipway.kubeadm.spec import Join

    restoring.restore(Join.model_validate(data), report)


VERBS: dict[str, Callable[[Any], None]] = {
    "backup-vault": _vault,
    "backup-schedule": _schedule,
    "backup-stop": _stop,
    "backup-kept": _kept,
    "restore-stage": _stage,
    "restore": _restore,
}
