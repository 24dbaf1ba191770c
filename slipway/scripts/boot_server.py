"""The boot host's web server. It knows a caller by its MAC address, and serves only machines that have an order.

It runs there without privileges, with the standard library alone. Root writes `orders/`, and it writes `reports/`.
"""

import json
import os
import re
import shutil
import sys
import time
import urllib.error
import urllib.request
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

OFFER_SECONDS = 90  # Whoever waits for an install renews the offer. So a run that was killed starts none later.
LONGEST_REPORT = 1 << 16
# A BIOS starts its first disk. UEFI goes on to its next boot entry, which the installer has made.
FROM_DISK = "#!ipxe\niseq ${platform} pcbios && sanboot --no-describe --drive 0x80 ||\nexit 1\n"


class BootServer(ThreadingHTTPServer):
    """`archives` are Debian's by their folders here. Through them the installer needs no proxy's login or authority."""

    request_queue_size = 128

    def __init__(self, address: tuple[str, int], home: Path, archives: dict[str, str]) -> None:
        super().__init__(address, Handler)
        self.home, self.archives = home, archives

    def mac_of(self, address: str) -> str:
        entries = map(str.split, Path("/proc/net/arp").read_text().splitlines())
        return next((it[3] for it in entries if it[0] == address and it[2] != "0x0"), "unknown")


class Handler(BaseHTTPRequestHandler):
    server: BootServer
    timeout = 120

    def do_GET(self) -> None:
        order, name = self._order(), self.path.lstrip("/")
        is_open = order is not None and not (self._reports(order) / "host-key").exists()
        if name == "boot.ipxe" and not (order and is_open and self._is_offered(order)):
            if order:
                self._note(order, "from-disk")
            self._send(FROM_DISK.encode())
        elif not order or not is_open:
            self.send_error(HTTPStatus.FORBIDDEN)
        elif name in order["files"]:
            self._note(order, name)
            self._send(order["files"][name].encode())
        elif name in ("linux", "initrd.gz"):
            self._send((self.server.home / "installer" / name).read_bytes())
            self._note(order, name)
        elif (found := re.fullmatch(r"([a-z-]+)((?:/\w[\w.+~-]*)+)", unquote(name))) and found[
            1
        ] in self.server.archives:
            self._relay(order, self.server.archives[found[1]] + quote(found[2]))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        order, length = self._order(), self.headers.get("Content-Length", "")
        found = re.fullmatch(r"/report/(\w+)/(log|writing|refusal|host-key)", self.path)
        is_sound = length.isdecimal() and int(length) <= LONGEST_REPORT
        if not (order and found and is_sound and self.client_address[0] == order["address"]):
            self.send_error(HTTPStatus.FORBIDDEN)
            return
        said, file = self.rfile.read(int(length)), self._reports(order) / found[2]
        if found[1] != order["attempt"]:
            self._send(b"restart" if self._is_offered(order) else b"wait")
            return
        if found[2] == "writing" and not self._is_offered(order):  # So that a Ctrl-C until now spares the disk.
            self._send(b"wait")
            return
        if found[2] == "host-key" and file.exists() and file.read_bytes() != said:  # The first stays.
            file = file.with_name("second-host-key")
        file.with_suffix(".new").write_bytes(said)
        file.with_suffix(".new").replace(file)
        self._send(b"noted")

    def _order(self) -> dict[str, Any] | None:
        file = self.server.home / "orders" / self.server.mac_of(self.client_address[0])
        return dict(json.loads(file.read_text())) if file.exists() else None

    def _is_offered(self, order: dict[str, Any]) -> bool:
        offer = self.server.home / "orders" / f"{order['mac']}.offer"
        return offer.exists() and time.time() - offer.stat().st_mtime < OFFER_SECONDS

    def _reports(self, order: dict[str, Any]) -> Path:
        folder = self.server.home / "reports" / str(order["attempt"])
        folder.mkdir(exist_ok=True)
        return folder

    def _note(self, order: dict[str, Any], event: str, text: str = "") -> None:
        (self._reports(order) / event).write_text(text)

    def _send(self, content: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def _relay(self, order: dict[str, Any], url: str) -> None:
        try:
            answer = urllib.request.urlopen(url, timeout=60)
        except OSError as failure:
            is_missing = isinstance(failure, urllib.error.HTTPError) and failure.code == HTTPStatus.NOT_FOUND
            if not is_missing:  # The installer asks for files that an archive need not have.
                self._note(order, "archive-fault", f"{url}: {failure}")
            self.send_error(HTTPStatus.NOT_FOUND if is_missing else HTTPStatus.BAD_GATEWAY)
            return
        with answer:
            self.send_response(HTTPStatus.OK)
            if length := answer.headers["Content-Length"]:
                self.send_header("Content-Length", length)
            self.end_headers()
            shutil.copyfileobj(answer, self.wfile)


if __name__ == "__main__":
    settings = json.loads(Path(sys.argv[1]).read_text())
    with BootServer(("", settings["port"]), Path(settings["home"]), settings["archives"]) as server:
        if os.fork() == 0:  # systemd then knows that it listens.
            server.serve_forever()
