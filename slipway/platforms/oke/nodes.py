"""What a pool's nodes are told when they start."""

import base64

from slipway import scripts
from slipway.config.model import Pool
from slipway.names import POOL_LABEL
from slipway.user_data import cloud_config

PREEMPTIBLE_TAINT = "oci.oraclecloud.com/oke-is-preemptible"
NO_IMDS_V1 = "areLegacyImdsEndpointsDisabled"
_SCRIPT = "/usr/local/sbin/slipway-node"
_TAINTS_FILE = "/etc/slipway/taints"


def labels(name: str, pool: Pool) -> dict[str, str]:
    return dict(sorted({**pool.labels, POOL_LABEL: name}.items()))


def metadata(pool: Pool, *, has_script: bool = False) -> dict[str, str]:
    return {NO_IMDS_V1: "true", **_start_up(pool, has_script=has_script)}


def _start_up(pool: Pool, *, has_script: bool) -> dict[str, str]:
    """Nothing leaves the start-up to OKE, which can neither taint a node nor grow its file system."""
    # A pool that loses its last taint keeps the script, without it, so that all its nodes start alike.
    if not (pool.taints or pool.disk_gb or has_script):
        return {}
    files = [
        {"path": _SCRIPT, "permissions": "0755", "content": scripts.source("oke-node")},
        {"path": _TAINTS_FILE, "content": ",".join(sorted(pool.taints))},
    ]
    return {"user_data": base64.b64encode(cloud_config({"write_files": files, "runcmd": [[_SCRIPT]]})).decode()}
