"""The probe of the certificate that ingress serves."""

import base64
import secrets

from slipway import ssh
from slipway.features.addons import certificate
from slipway.features.addons.rollout import REINSTALL
from slipway.gates.wait import Never, NotYet, Observation, Ready
from slipway.kubernetes.kubectl import get, kubectl
from slipway.kubernetes.objects import Kinds, Other, condition
from slipway.kubernetes.probes.cluster import ClusterProbe
from slipway.scripts import Script, lines

_ISSUER_PATIENCE = 300


class ServedCertificate(ClusterProbe):
    apps_domain: str
    address: str
    namespace: str
    secret_name: str
    issuer: str = ""

    def inspect(self) -> Observation:
        if self.issuer and (waiting := self._issuing()):
            return waiting
        # Only this entry, so that the key never leaves the cluster.
        entry = ("--ignore-not-found", r"--output=jsonpath={.data.tls\.crt}")
        stored = kubectl(self.admin, "get", "secret", self.secret_name, f"--namespace={self.namespace}", *entry)
        if not (expected := certificate.chain(base64.b64decode(stored).decode(errors="replace"))):
            saw = f"the Secret {self.namespace}/{self.secret_name} is gone, or holds no certificate"
            return NotYet(saw, REINSTALL, _ISSUER_PATIENCE)
        name = f"slipway-{secrets.token_hex(4)}.{self.apps_domain}"
        result = ssh.run(self.admin, Script("served-certificate"), lines(name, self.address))
        if not (served := certificate.chain(result.stdout)):
            fix = "Check the balancer's targets for port 443, and the firewall rules from it to the nodes."
            return NotYet(f"nothing completes a TLS handshake at {self.address}:443", fix, link="target health")
        if served[0] != expected[0]:
            saw = f"ingress serves another certificate for *.{self.apps_domain}: {served[0].subject.rfc4514_string()}"
            return NotYet(saw, "Look for another Ingress that has a certificate for it, and at the controller's log.")
        if fault := certificate.unfit(served[0], self.apps_domain):
            fix = "See that its issuer renews it." if self.issuer else "Set a new one in tls.certificate and tls.key."
            return NotYet(f"the certificate that ingress serves {fault}", fix)
        return Ready(f"ingress serves *.{self.apps_domain}'s certificate, valid to {served[0].not_valid_after_utc:%F}")

    def _issuing(self) -> NotYet | Never | None:
        """Walks from the issuer to the certificate, so that the first that is not ready is the one reported."""
        kinds = Kinds[Other]("clusterissuers.cert-manager.io,certificates.cert-manager.io")
        listed = get(self.admin, kinds, f"--namespace={self.namespace}")
        found = {(it["kind"], it["metadata"]["name"]): it for it in listed}
        if not (issuer := found.get(("ClusterIssuer", self.issuer))):
            fix = "Correct tls.issuer, or describe the issuer in tls.issuerSpec."
            return NotYet(f"the cluster has no ClusterIssuer {self.issuer}", fix, _ISSUER_PATIENCE)
        if (ready := condition(issuer, "Ready")).get("status") != "True":
            saw = f"the ClusterIssuer {self.issuer} is not ready: {ready.get('message', 'it has no status yet')}"
            return NotYet(saw, "Correct its spec, or the Secret that it names.", _ISSUER_PATIENCE)
        wanted = found.get(("Certificate", self.secret_name), {})
        if (ready := condition(wanted, "Ready")).get("status") != "True":
            said = (condition(wanted, "Issuing") or ready).get("message", "it has no status yet")
            look = f"kubectl describe certificaterequests,orders,challenges -n {self.namespace}"
            return NotYet(f"cert-manager has not issued it: {said}", f"See `slipway ssh -s STACK admin -- {look}`.")
        return None
