"""The boot host's server, on loopback."""

import json
import os
import threading
from functools import partial
from http.client import HTTPConnection
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from slipway.scripts.boot_server import FROM_DISK, BootServer

MAC = "52:54:00:00:00:21"
ORDER = {"mac": MAC, "address": "127.0.0.1", "attempt": "a1", "files": {"boot.ipxe": "install", "preseed": "answers"}}


class Site:
    def __init__(self, home, server):
        self.home, self.server = home, server
        self.offer = home / "orders" / f"{MAC}.offer"
        self.order()
        self.offer.touch()

    def order(self, **changes):
        (self.home / "orders" / MAC).write_text(json.dumps(ORDER | changes))

    def call(self, path, body=None):
        connection = HTTPConnection(*self.server.server_address)
        connection.request("GET" if body is None else "POST", path, body)
        answer = connection.getresponse()
        return answer.read().decode() if answer.status == 200 else answer.status

    def reported(self, name):
        return (self.home / "reports/a1" / name).read_text()


@pytest.fixture
def site(tmp_path):
    for folder in ("orders", "reports", "upstream/debian"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "upstream/debian/Release").write_text("signed")
    (tmp_path / "upstream/private").write_text("not Debian's")
    upstream = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "upstream"))
    archives = {"debian": f"http://127.0.0.1:{upstream.server_port}/debian", "gone": "http://127.0.0.1:1"}
    server = BootServer(("127.0.0.1", 0), tmp_path, archives)
    server.mac_of = lambda _: MAC
    for it in (upstream, server):
        threading.Thread(target=it.serve_forever, args=(0.01,)).start()
    yield Site(tmp_path, server)
    for it in (upstream, server):
        it.shutdown()
        it.server_close()


def test_a_machine_without_an_order_gets_nothing_but_its_own_disk(site):
    assert site.call("/boot.ipxe") == "install"
    site.server.mac_of = lambda _: "02:00:00:00:00:07"
    assert site.call("/boot.ipxe") == FROM_DISK
    assert {site.call("/preseed"), site.call("/debian/Release"), site.call("/report/a1/host-key", "k")} == {403}


def test_a_caller_from_another_subnet_has_no_mac(site):
    assert BootServer.mac_of(site.server, "127.0.0.1") == "unknown"


def test_the_installer_is_offered_only_while_somebody_waits(site):
    os.utime(site.offer, (0, 0))
    assert site.call("/boot.ipxe") == FROM_DISK
    site.offer.unlink()
    assert site.call("/boot.ipxe") == FROM_DISK
    assert site.call("/report/a1/writing", "/dev/sda") == "wait"


def test_an_installed_machine_starts_from_its_disk_and_its_first_key_stays(site):
    assert site.call("/report/a1/host-key", "first") == site.call("/report/a1/host-key", "first") == "noted"
    assert not (site.home / "reports/a1/second-host-key").exists()
    assert (site.call("/boot.ipxe"), site.call("/preseed")) == (FROM_DISK, 403)
    site.call("/report/a1/host-key", "second")
    assert (site.reported("host-key"), site.reported("second-host-key")) == ("first", "second")


def test_a_report_counts_only_from_the_ordered_address_and_attempt(site):
    assert site.call("/report/a0/host-key", "old") == "restart"
    site.offer.unlink()
    assert site.call("/report/a0/writing", "old") == "wait"
    assert site.call("/report/a1/other", "x") == site.call("/report/a1/log", "x" * 70000) == 403
    site.order(address="192.0.2.21")
    assert site.call("/report/a1/host-key", "k") == 403
    assert not list((site.home / "reports/a1").iterdir())


def test_it_relays_debians_archive_and_nothing_beside_it(site):
    assert site.call("/debian/Release") == "signed"
    assert {site.call(it) for it in ("/debian/none", "/debian/../private", "/debian/a%2f..%2f..%2fprivate")} == {404}
    assert not (site.home / "reports/a1/archive-fault").exists()
    assert site.call("/gone/Release") == 502
    assert "http://127.0.0.1:1/Release" in site.reported("archive-fault")
