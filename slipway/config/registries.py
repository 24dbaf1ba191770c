"""The settings of a private image registry."""

from typing import Annotated

from pydantic import BeforeValidator

from slipway.config.addresses import DNS_LABEL, DnsLabel
from slipway.config.section import Section, setting
from slipway.config.traits import ANY
from slipway.config.values import Invalid, OnceEach, OneOrMany, Secret, matching, text


def _no_login(value: object) -> str:
    """Before any message can quote it."""
    if "@" in (server := text(value)):
        raise Invalid("a login stands before the registry's name.", "Move it to username and password.")
    return server.removeprefix("https://").rstrip("/")


_Server = Annotated[
    str,
    matching(
        rf"(\*\.)?{DNS_LABEL}(\.{DNS_LABEL})*(:[0-9]{{1,5}})?(/[a-z0-9._-]+)*",
        "a registry's name",
        "Write it as image names start, such as ghcr.io or registry.example.com:5000.",
        lower=True,
    ),
    BeforeValidator(_no_login),
]
_Username = Annotated[
    str, matching(r"[^:\x00-\x1f\ud800-\udfff]+", "a registry's user name", "Write one line, with no colon in it.")
]
_Account = Annotated[
    str,
    matching(
        rf"{DNS_LABEL}(/{DNS_LABEL}(\.{DNS_LABEL})*)?",
        "a service account",
        "Write a name from serviceAccounts, or NAMESPACE/NAME, such as apps/default.",
        lower=True,
        longest=317,
    ),
]


class Ocir(Section):
    region: Annotated[
        str, matching(r"[a-z]{3}|[a-z]+(-[a-z]+)+-[0-9]+", "an OCI region", "Write it like us-ashburn-1.", lower=True)
    ] = setting(ANY, "For OCI's registry, in place of `server`: its region.")
    namespace: Annotated[
        str, matching(r"[a-z0-9_-]+", "an Object Storage namespace", "`oci os ns get` prints it.", lower=True)
    ] = setting(ANY, "The tenancy's Object Storage namespace.")
    domain: Annotated[str, matching(r"(?a)[\w.-]+", "an identity domain's name", "Write the name alone.")] | None = (
        setting(ANY, "The user's identity domain, unless it is the default one.", default=None)
    )


class Registry(Section):
    server: _Server | None = setting(ANY, "As image names start, such as `ghcr.io`.", default=None)
    ocir: Ocir | None = setting(ANY, default=None)
    username: _Username = setting(ANY, "With `ocir`, the user's name alone.")
    password: Secret = setting(ANY, "As a Pulumi secret. For OCI's registry, an auth token.")
    service_accounts: Annotated[list[_Account], OneOrMany, OnceEach] = setting(
        ANY, "Whose pods pull with it: names from `serviceAccounts`, or such as `apps/default`.", default=[]
    )
    namespaces: Annotated[list[DnsLabel], OneOrMany, OnceEach] = setting(
        ANY, "More namespaces that get the Secret, for pods that name it themselves.", default=[]
    )

    @property
    def login(self) -> tuple[str, str]:
        """The server, and the user's name as it wants it."""
        if not (ocir := self.ocir):
            return str(self.server), self.username
        return f"{ocir.region}.ocir.io", "/".join(filter(None, (ocir.namespace, ocir.domain, self.username)))
