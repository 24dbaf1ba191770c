"""What end-to-end tests read and do on a stage."""

import json

from tools.rehearsal.stage import BIN


def identity(stage):
    return stage.kubectl("get", "namespace/kube-system", "-o", "jsonpath={.metadata.uid}").stdout


def slipway(stage, command, *arguments, **options):
    return stage.run(BIN / "slipway", *command.split(), "-s", stage.stack, *arguments, **options)


def on(stage, host, command, **options):
    return stage.localcloud("exec", host, "--", "sh", "-c", command, **options)


def nodes(stage):
    items = json.loads(stage.kubectl("get", "nodes", "-o", "json").stdout)["items"]
    return {node["metadata"]["name"]: node for node in items}


def make_compact_and_private(stage):
    with stage.editing_config() as config:
        del config["slipway:pools"], config["slipway:dns"]
        config["slipway:network"]["zones"] = 1
        config["slipway:access"]["publicApi"] = False


def failed_up(stage):
    result = stage.up("--skip-preview", check=False)
    assert result.returncode != 0
    assert "Traceback" not in result.stdout
    return result.stdout.partition("Diagnostics:")[2]


def with_timeouts(stage, **timeouts):
    with stage.editing_config() as config:
        config["slipway:timeouts"] = timeouts
