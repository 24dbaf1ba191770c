"""The balancers' listeners that platforms share."""

from slipway import ports
from slipway.aws.layout import HealthCheck, Listener
from slipway.config.model import Config

_API_READY = HealthCheck("HTTPS", ports.API, "/readyz", "200")
# With no route for the check, Traefik says 404. Plain HTTP for both ports, since a check sends no server name.
_TRAEFIK_ANSWERS = HealthCheck("HTTP", ports.INGRESS_HTTP, "/slipway-health", "200-499")

TRAEFIK = (
    Listener("http", 80, ports.INGRESS_HTTP, _TRAEFIK_ANSWERS),
    Listener("https", 443, ports.INGRESS_HTTPS, _TRAEFIK_ANSWERS),
)


def apis(config: Config) -> dict[str, list[Listener]]:
    """By their balancer's purpose."""
    purposes = ("api", "public-api") if config.access.public_api else ("api",)
    return {purpose: [Listener(purpose, ports.API, ports.API, _API_READY)] for purpose in purposes}
