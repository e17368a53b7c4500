"""Making a CA and a serving certificate, and keeping them in a directory."""

import ssl
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

CERT, KEY, CA = "tls.crt", "tls.key", "ca.crt"
LOCAL_HOSTS = ("localhost", "127.0.0.1")

_BACKDATED = timedelta(hours=1)  # For clocks that are behind ours.


class CertificateError(Exception):
    pass


class Pair(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @property
    def certificate_pem(self) -> bytes:
        return self.certificate.public_bytes(serialization.Encoding.PEM)

    @property
    def key_pem(self) -> bytes:
        form = serialization.PrivateFormat.PKCS8
        return self.key.private_bytes(
            serialization.Encoding.PEM, form, serialization.NoEncryption()
        )


def new_ca(now: datetime, lifetime: timedelta) -> Pair:
    return _issue("gangkeeper-ca", None, (), now, lifetime)


def new_leaf(ca: Pair, hosts: Sequence[str], now: datetime, lifetime: timedelta) -> Pair:
    return _issue("gangkeeper", ca, hosts, now, lifetime)


def _issue(
    name: str, ca: Pair | None, hosts: Sequence[str], now: datetime, lifetime: timedelta
) -> Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    signer = ca.key if ca else key
    usage = dict.fromkeys(
        (
            "content_commitment",
            "key_encipherment",
            "data_encipherment",
            "key_agreement",
            "encipher_only",
            "decipher_only",
        ),
        False,
    )
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(ca.certificate.subject if ca else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _BACKDATED)
        .not_valid_after(now + lifetime)
        .add_extension(x509.BasicConstraints(ca=not ca, path_length=None), critical=True)
        .add_extension(
            x509.KeyUsage(digital_signature=True, key_cert_sign=not ca, crl_sign=not ca, **usage),
            critical=True,
        )
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False
        )
    )
    if ca:
        names = x509.SubjectAlternativeName([_general_name(host) for host in hosts])
        builder = builder.add_extension(names, critical=False).add_extension(
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False
        )
    return Pair(builder.sign(signer, hashes.SHA256()), key)


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def ensure_directory(directory: Path) -> None:
    """Fill a directory that has no pair. One that has half of it is not ours to overwrite."""
    try:
        if not any((directory / name).exists() for name in (CERT, KEY, CA)):
            now, year = datetime.now(UTC), timedelta(days=365)
            ca = new_ca(now, 10 * year)
            leaf = new_leaf(ca, LOCAL_HOSTS, now, year)
            directory.mkdir(parents=True, exist_ok=True)
            (directory / KEY).touch(0o600, exist_ok=False)
            (directory / KEY).write_bytes(leaf.key_pem)
            (directory / CERT).write_bytes(leaf.certificate_pem)
            (directory / CA).write_bytes(ca.certificate_pem)
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(directory / CERT, directory / KEY)
    except OSError as error:
        raise CertificateError(f"{directory} has no usable {CERT} and {KEY}: {error}") from None
