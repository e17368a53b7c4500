"""Making a CA and a serving certificate, and reading them."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from webhook.server.cert_files import CA, CERT, KEY, CertificateError, write_files
from webhook.structs import Struct

LOCAL_HOSTS = ("localhost", "127.0.0.1")
LIFETIME, CA_LIFETIME = timedelta(days=365), timedelta(days=3650)

_BACKDATED = timedelta(hours=1)  # For clocks that are behind ours.


class KeyPair(Struct, frozen=True):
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


def new_ca(now: datetime, lifetime: timedelta) -> KeyPair:
    # Two CAs are trusted during a replacement, and some clients try only the first of a name.
    return _issue(f"gangkeeper-ca-{os.urandom(4).hex()}", None, (), now, lifetime)


def new_leaf(ca: KeyPair, hosts: Sequence[str], now: datetime, lifetime: timedelta) -> KeyPair:
    return _issue("gangkeeper", ca, hosts, now, lifetime)


def _issue(
    name: str, ca: KeyPair | None, hosts: Sequence[str], now: datetime, lifetime: timedelta
) -> KeyPair:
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
    return KeyPair(builder.sign(signer, hashes.SHA256()), key)


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def hosts_of(certificate: x509.Certificate) -> list[str]:
    extensions = (extension.value for extension in certificate.extensions)
    lists = (each for each in extensions if isinstance(each, x509.SubjectAlternativeName))
    return [str(name.value) for names in lists for name in names]


def is_issued_by(certificate: x509.Certificate, ca: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(ca)
    except (InvalidSignature, TypeError, ValueError):
        return False
    return True


def read_chain(file: Path) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(file.read_bytes())
    except OSError as error:
        raise CertificateError(f"cannot read {file}: {error.strerror}") from None
    except ValueError:
        raise CertificateError(f"{file} holds no PEM certificate") from None


def fill_directory(
    directory: Path, hosts: Sequence[str] = LOCAL_HOSTS, lifetime: timedelta = LIFETIME
) -> None:
    """The CA's key is not kept, so trusting ca.crt trusts this one certificate."""
    now = datetime.now(UTC)
    ca = new_ca(now, max(lifetime, CA_LIFETIME))
    leaf = new_leaf(ca, hosts, now, lifetime)
    write_files(directory, {KEY: leaf.key_pem, CERT: leaf.certificate_pem, CA: ca.certificate_pem})
