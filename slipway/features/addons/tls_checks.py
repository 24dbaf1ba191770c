"""Offline checks of `tls`. No message quotes the key."""

from collections.abc import Iterator

from slipway.config.model import Config
from slipway.config.problems import Checks, Problem, error, warning
from slipway.config.short_names import CERT_MANAGER
from slipway.features.addons import plan


def _source(config: Config) -> Iterator[Problem]:
    tls = config.tls
    supplied, keyed = tls.certificate is not None, tls.key is not None
    if tls.issuer and (supplied or keyed):
        yield error(
            "tls", "tls.issuer", "a certificate is supplied as well.", "Keep either this, or certificate and key."
        )
    elif supplied != keyed:
        missing, flag = ("key", " --secret") if supplied else ("certificate", "")
        fix = f"Run `pulumi config set -s STACK{flag} --path slipway:tls.{missing} < FILE`."
        yield error("required", f"tls.{missing}", "a certificate and its key go together.", fix)
    if not tls.issuer and (tls.issuer_spec or tls.issuer_secret):
        yield error("required", "tls.issuer", "the issuer that is described needs a name.", "Add one, such as apps.")
    if tls.issuer and CERT_MANAGER not in config.addons:
        fix = f"Add `{CERT_MANAGER}: {{}}` to addons."
        yield error("tls", "tls.issuer", "no cert-manager is installed to ask this issuer.", fix)


def _issuer(config: Config) -> Iterator[Problem]:
    acme = config.tls.issuer_spec.get("acme")
    solvers = acme.get("solvers") if isinstance(acme, dict) else None
    if acme and not (isinstance(solvers, list) and any(isinstance(it, dict) and "dns01" in it for it in solvers)):
        message = "ACME gives a wildcard certificate only for a DNS challenge."
        yield error("tls", "tls.issuerSpec.acme.solvers", message, "Add a `dns01` solver.")
    for key, value in config.tls.issuer_secret.items():
        path = f"tls.issuerSecret.{key}"
        fix = f"""Run `pulumi config set -s STACK --secret --path 'slipway:tls.issuerSecret["{key}"]' < FILE`."""
        if not plan.is_secret(value) and not isinstance(value, str):
            yield error("value", path, "an entry of a Secret is text.", fix)
        elif not plan.is_secret(value):
            yield warning("tls", path, "the stack's file does not hold this encrypted.", fix)


def _certificate(config: Config) -> Iterator[Problem]:
    if config.tls.certificate is not None:
        from slipway.features.addons import certificate  # cryptography is slow to import.

        key = config.tls.key.get_secret_value() if config.tls.key else ""
        yield from certificate.problems(config.tls.certificate, key, config.dns_names.apps)


CHECKS: Checks = {_source: {"tls", "addons"}, _issuer: set(), _certificate: {"name", "dns"}}
