"""The settings of a network install."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from slipway.config.addresses import IpAddress
from slipway.config.section import Section, setting
from slipway.config.traits import ANY
from slipway.config.values import Flag, Invalid, OnceEach, OneOrMany, retyping, shown, text


def _mac(value: object) -> str:
    """As Linux, Windows, a switch or a label on the chassis writes it."""
    written = text(value).lower()
    if not re.fullmatch(r"[0-9a-f]{12}", digits := re.sub("[-:. ]", "", written)):
        fix = retyping(written) or "Write six pairs of hex digits, like 52:54:00:12:34:56."
        raise Invalid(f"{shown(value)} is not a MAC address.", fix)
    if int(digits[:2], 16) & 1 or not int(digits, 16):
        raise Invalid(f"no network card has the address {shown(value)}.", "Copy it from the machine's firmware or BMC.")
    return ":".join(re.findall("..", digits))


def _disk(value: object) -> str:
    path = text(value)
    path = path if "/" in path else f"/dev/{path}"
    if not re.fullmatch(r"/dev/([a-z][a-z0-9]+|disk/by-(id|path)/[A-Za-z0-9][A-Za-z0-9#+.:=@_-]*)", path):
        raise Invalid(f"{shown(value)} is not a disk.", "Write it like /dev/nvme0n1, or its link in /dev/disk/by-id.")
    if re.fullmatch(r"/dev/((s|v|xv)d[a-z]+[0-9]+|.*[0-9]p[0-9]+|.*-part[0-9]+)", path):
        raise Invalid(f"{path} is a partition, and the install takes a whole disk.", "Name the disk that it is on.")
    return path


class Install(Section):
    mac: Annotated[str, BeforeValidator(_mac)] = setting(ANY, "Of the card that boots from the network.")
    disk: Annotated[str, BeforeValidator(_disk)] = setting(
        ANY, "The disk for Debian: `/dev/sda`, or a link in `/dev/disk/by-id` or `by-path`."
    )
    erase: Flag = setting(ANY, "Let the first install destroy what that disk holds.", default=False)
    gateway: IpAddress | None = setting(ANY, "Its router. Default: the boot host's.", default=None)
    resolvers: Annotated[list[IpAddress], OneOrMany, OnceEach] = setting(
        ANY, "Its name servers. Default: the boot host's.", default=[]
    )
