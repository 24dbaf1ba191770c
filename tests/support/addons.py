"""Certificates, and the parts of a stack's config that the tests of add-ons share."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from slipway.hosts import SshHost

ADMIN = SshHost(name="admin", address="192.0.2.1", user="u", private_key="", host_key="")
CHART = {"repository": "https://charts.localcloud.test", "version": "1.0.0"}
SCALED = {"count": 2, "machine": "VM.Standard.E5.Flex", "autoscale": {"min": 1, "max": 4}}


def certificate(name, starts=-1, ends=90, passphrase=None):
    """A self-signed certificate and its key, in PEM. `starts` and `ends` are days from now."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    made = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now + timedelta(days=starts))
        .not_valid_after(now + timedelta(days=ends))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    locked = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    return made.public_bytes(pem).decode(), key.private_bytes(pem, serialization.PrivateFormat.PKCS8, locked).decode()
