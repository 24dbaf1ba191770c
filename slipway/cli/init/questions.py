"""What `init` asks, and the flags that answer it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from slipway.cli.init.draft import ALLOWED_CIDRS, HOSTS, VIRTUAL_IP, Draft, Key, Value
from slipway.errors import SlipwayError

NAME, COMPARTMENT = ("slipway:name",), ("slipway:account", "ociCompartmentId")
BASE_DOMAIN, PARENT_ZONE = ("slipway:dns", "baseDomain"), ("slipway:dns", "parentZone")
PROTECT, PRIVATE = ("slipway:protect",), ("slipway:access", "private")
SSH_USER = ("slipway:ssh", "user")


@dataclass(frozen=True)
class Flags:
    name: str | None = None
    region: str | None = None
    compartment: str | None = None
    allowed_cidrs: Sequence[str] = ()
    base_domain: str | None = None
    parent_zone: str | None = None
    ssh_user: str | None = None
    hosts: Sequence[str] = ()
    inventory: Path | None = None
    virtual_ip: str | None = None

    def answers(self, draft: Draft) -> dict[Key, str]:
        """The config's checks refuse those that the platform cannot honour."""
        if self.region is not None and draft.provider is None:
            raise SlipwayError("--region: existing machines are in no region.", "Leave it out.")
        given = {
            NAME: self.name,
            (f"{draft.provider}:region",): self.region,
            COMPARTMENT: self.compartment,
            ALLOWED_CIDRS: ",".join(self.allowed_cidrs) if self.allowed_cidrs else None,
            BASE_DOMAIN: self.base_domain,
            PARENT_ZONE: self.parent_zone,
            SSH_USER: self.ssh_user,
            VIRTUAL_IP: self.virtual_ip,
        }
        return {key: text for key, text in given.items() if text is not None} | self._addresses(draft)

    def _addresses(self, draft: Draft) -> dict[Key, str]:
        known = draft.get(HOSTS) or {}
        found: dict[Key, str] = {}
        for host in self.hosts:
            name, equals, address = host.partition("=")
            if not known:
                raise SlipwayError(f"--host: {draft.stack} makes its own machines.", "Add `--stack metal`, or drop it.")
            if not equals or name not in known or (*HOSTS, name, "address") in found:
                fix = f"Write NAME=ADDRESS, at most once for each of: {', '.join(known)}. Add others in the stack file."
                raise SlipwayError(f"--host {host!r} does not give one of the stack's hosts its one address.", fix)
            found[(*HOSTS, name, "address")] = address
        return found


def questions(draft: Draft) -> Iterator[tuple[Key, str]]:
    yield NAME, "The cluster's name"
    if draft.provider:
        yield (f"{draft.provider}:region",), "Region"
        if draft.provider == "oci":
            yield COMPARTMENT, "The compartment's OCID (none: the tenancy's root)"
        yield (
            ALLOWED_CIDRS,
            "Who may reach the bastion and ingress: ranges between commas"
            + ("" if draft.get(PROTECT) or draft.get(PRIVATE) else ", or `me` for your own address at each run"),
        )
    yield BASE_DOMAIN, "Base domain" + ("" if draft.get(BASE_DOMAIN) else " (none: private names only)")
    if HOSTS in draft.answers:  # From an inventory.
        if not draft.get(SSH_USER) and any("user" not in host for host in draft.get(HOSTS).values()):
            yield SSH_USER, "The login where the inventory names none (none: your SSH config's, or root)"
    elif not draft.provider:
        yield SSH_USER, "The login on your machines"
        for name, host in draft.get(HOSTS).items():
            yield (*HOSTS, name, "address"), f"The address of {name} ({', '.join(host['roles'])})"
    elif draft.get(BASE_DOMAIN):
        yield PARENT_ZONE, "The account's zone that delegates it, or `manual`"


def answered(draft: Draft, key: Key, text: str) -> Draft:
    value: Value = (text.replace(",", " ").split() or [text]) if key == ALLOWED_CIDRS else text.strip()
    if key == BASE_DOMAIN and draft.provider and PARENT_ZONE not in draft.answers:
        # The config's own default, in place of the shipped example's parent.
        return draft.given({key: value, PARENT_ZONE: value})
    return draft.given({key: value})


def examples_left(draft: Draft) -> list[str]:
    """Settings that still hold a name or an address from those reserved for documentation."""
    marks = ("example.com", "192.0.2.", "198.51.100.", "111122223333", "0123456789abcdef")
    asked = [key for key, _ in questions(draft)]
    left = [key for key in asked if key not in draft.answers]
    # A company's IDs are too many to ask for.
    left += [(key,) for key in draft.keys if draft.get(PRIVATE) and (key,) not in asked and key != BASE_DOMAIN[0]]
    return [
        ".".join(key).removeprefix("slipway:") for key in left if any(mark in str(draft.get(key)) for mark in marks)
    ]
