"""Runs inside the world: poller_client.py KUBECONFIG INGRESS HOST [TUNNEL-COMMAND...]

Says "polling" once both answer, and prints its samples when stdin closes. Every request has a connection of its own,
is sent on time whatever became of the last, and is never retried.
"""

import base64
import http.client
import json
import select
import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import yaml

INTERVAL, TIMEOUT, WARM_UP = 0.25, 5, 180

Target = tuple[Callable[[], socket.socket], str, dict[str, str]]  # How to connect, the path and the headers.
Sample = tuple[float, str | None, float]  # When it was sent, why it failed if it did, and when it ended.


def api_target(kubeconfig: str) -> Target:
    document = yaml.safe_load(Path(kubeconfig).read_text())
    cluster, token = document["clusters"][0]["cluster"], document["users"][0]["user"]["token"]
    server = urlsplit(cluster["server"])
    context = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT

    def connect() -> socket.socket:
        plain = socket.create_connection((server.hostname, server.port), TIMEOUT)
        return context.wrap_socket(plain, server_hostname=cluster.get("tls-server-name", server.hostname))

    # An object, so that the answer takes etcd too.
    return connect, "/api/v1/namespaces/apps", {"Authorization": f"Bearer {token}"}


def failure(connect: Callable[[], socket.socket], path: str, headers: dict[str, str]) -> str | None:
    try:
        with closing(http.client.HTTPConnection("cluster")) as connection:
            connection.sock = connect()
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            response.read()
    except (OSError, http.client.HTTPException) as problem:
        return type(problem).__name__
    return None if response.status == 200 else str(response.status)


def timed(target: Target, started: float) -> Sample:
    sent, why = time.monotonic() - started, failure(*target)
    return sent, why, time.monotonic() - started


def poll(targets: dict[str, Target], keep_tunnel: Callable[[], None]) -> dict[str, list[Sample]]:
    started, passes = time.monotonic(), 0
    while passes < 8:  # Each Traefik learns of a new app by itself.
        failing = {name: why for name, target in targets.items() if (why := failure(*target))}
        passes = 0 if failing else passes + 1
        if failing and time.monotonic() > started + WARM_UP:
            sys.exit(f"No answer before the change began: {failing}")
        time.sleep(INTERVAL)
    print("polling", flush=True)
    started = time.monotonic()
    sent: dict[str, list[Future[Sample]]] = {name: [] for name in targets}
    with ThreadPoolExecutor(64) as threads:
        while True:
            keep_tunnel()
            for name, target in targets.items():
                sent[name].append(threads.submit(timed, target, started))
            if select.select([sys.stdin], [], [], INTERVAL)[0]:
                return {name: [it.result() for it in requests] for name, requests in sent.items()}


def main(kubeconfig: str, ingress: str, host: str, *tunnel: str) -> None:
    app = (lambda: socket.create_connection((ingress, 80), TIMEOUT), "/", {"Host": host})
    if not tunnel:
        print(json.dumps(poll({"api": api_target(kubeconfig), "app": app}, lambda: None)))
        return
    start = partial(subprocess.Popen, tunnel, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    process = start()

    def keep_tunnel() -> None:
        """What fails while it is down counts against the API."""
        nonlocal process
        if process.poll() is not None:
            process = start()

    try:
        print(json.dumps(poll({"api": api_target(kubeconfig), "app": app}, keep_tunnel)))
    finally:
        process.terminate()
        process.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
