"""Reads and writes the boot host's orders, as root there. Its arguments are the server's folder and a request."""

import json
import shutil
import subprocess
import sys
import time
from ipaddress import ip_address, ip_interface
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def _said(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout


def network(address: str) -> Json | None:
    """This host's own settings in the subnet that holds the address."""
    own = (it for link in json.loads(_said("ip", "-4", "-json", "address")) for it in link["addr_info"])
    for interface in (ip_interface(f"{it['local']}/{it['prefixlen']}") for it in own):
        if ip_address(address) in interface.network:
            routers = (it.get("gateway") for it in json.loads(_said("ip", "-4", "-json", "route", "show", "default")))
            files = [Path("/run/systemd/resolve/resolv.conf"), Path("/etc/resolv.conf")]
            lines = [line.split() for line in next(filter(Path.exists, files)).read_text().splitlines()]
            resolvers = [it[1] for it in lines if it[:1] == ["nameserver"] and it[1:]]
            return {
                "server": str(interface.ip),
                "netmask": str(interface.netmask),
                "gateway": next((it for it in routers if it and ip_address(it) in interface.network), None),
                "resolvers": [it for it in resolvers if ":" not in it and not it.startswith("127.")],
            }
    return None


def progress(home: Path, mac: str) -> Json:
    if not (file := home / "orders" / mac).exists():
        return {}
    order = json.loads(file.read_text())
    reports = [
        it for it in (home / "reports" / order["attempt"]).glob("*") if it.suffix != ".new" and not it.is_symlink()
    ]
    since = f"--since=@{file.stat().st_mtime:.0f}"
    asked = _said("journalctl", "--unit=slipway-boot-dhcp", since, "--output=cat", "--lines=2000")
    return {
        "order": order,
        "reports": {it.name: it.read_text(errors="replace") for it in reports},
        "silent_seconds": time.time() - max(it.stat().st_mtime for it in (file, *reports)),
        "dhcp_log": list(dict.fromkeys(asked.splitlines())),
    }


def answer(home: Path, request: Json) -> Json:
    mac = request["mac"]
    if order := request.get("order"):
        if earlier := progress(home, mac):
            shutil.rmtree(home / "reports" / earlier["order"]["attempt"], ignore_errors=True)
        (draft := home / "orders" / f"{mac}.new").write_text(json.dumps(order))
        draft.replace(home / "orders" / mac)
    if request.get("offer"):
        (home / "orders" / f"{mac}.offer").touch()
    elif "offer" in request:
        (home / "orders" / f"{mac}.offer").unlink(missing_ok=True)
    return {"network": network(request["address"]), **progress(home, mac)}


if __name__ == "__main__":
    print(json.dumps(answer(Path(sys.argv[1]), json.loads(sys.argv[2]))))
