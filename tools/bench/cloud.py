"""The probes that ask AWS, and an endpoint on loopback that answers them."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

from slipway.aws.credentials import AwsSettings
from slipway.aws.probes import TargetHealth
from slipway.gates.probe import Probe
from slipway.platforms.eks.probes import NodeGroups
from slipway.platforms.eks.reference import ClusterRef

_SETTINGS = AwsSettings(region="us-east-1", access_key="bench", secret_key="bench")


def _answer(path: str, body: str, holds: Callable[[], bool]) -> str:
    if "/node-groups/" in path:
        group = {"nodegroupName": "a", "status": "ACTIVE" if holds() else "CREATING"}
        made = {"scalingConfig": {"desiredSize": 1}, "resources": {"autoScalingGroups": [{"name": "a"}]}}
        return json.dumps({"nodegroup": group | made})
    action, listed = body.partition("&")[0].removeprefix("Action="), "<AutoScalingGroups/><Activities/>"
    if action == "DescribeTargetHealth":
        state = "initial" if "https" in body and not holds() else "healthy"
        target = f"<Target><Id>a</Id></Target><TargetHealth><State>{state}</State></TargetHealth>"
        listed = f"<TargetHealthDescriptions><member>{target}</member></TargetHealthDescriptions>"
    return f"<{action}Response><{action}Result>{listed}</{action}Result></{action}Response>"


def cloud_probes(holds: Callable[[], bool], call_seconds: float) -> Iterator[tuple[str, Probe]]:
    class Endpoint(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            said = _answer(self.path, self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(), holds)
            time.sleep(call_seconds)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(said.encode())

        do_POST = do_GET

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        # No setting of this machine may send a call elsewhere.
        only = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}", "AWS_CONFIG_FILE": os.devnull}
        with patch.dict(os.environ, only, clear=True):
            yield "targets", TargetHealth(settings=_SETTINGS, groups={"a": "http", "b": "https"}, hosts={"a": "a"})
            yield "node groups", NodeGroups(cluster=ClusterRef(settings=_SETTINGS, name="a"), groups={"a": "a"})
        server.shutdown()
