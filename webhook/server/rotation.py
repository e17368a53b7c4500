"""What the certificate Secret holds, and what it should hold next. No I/O and no clock.

A CA is replaced in three steps, so that every certificate in use is trusted at every moment:
add the new CA to the bundle, serve a certificate from it, and drop the old CA.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from webhook.server.cert_files import CA, CERT, KEY
from webhook.server.certificates import (
    LOCAL_HOSTS,
    KeyPair,
    hosts_of,
    is_issued_by,
    new_ca,
    new_leaf,
)
from webhook.server.options import Managing

CA_KEY = "ca.key"


def next_entries(
    stored: Mapping[str, bytes],
    served: Mapping[str, bytes],
    managing: Managing,
    now: datetime,
    is_settled: bool,
) -> dict[str, bytes]:
    """`is_settled`: every replica and API server has had time to take up what is stored."""
    leaf = _pair(_certificates(stored.get(CERT)), stored.get(KEY))
    known = _certificates(stored.get(CA))
    if not (leaf and known):  # Emptied or damaged. What is being served must stay trusted.
        leaf = _pair(_certificates(served.get(CERT)), served.get(KEY))
        known = list(dict.fromkeys([*_certificates(served.get(CA)), *known]))
    trusted = [ca for ca in known if now < ca.not_valid_after_utc]

    signer = _pair(trusted, stored.get(CA_KEY))
    if signer is None or _is_due(signer, managing.ca_lifetime, now):
        signer, is_settled = new_ca(now, managing.ca_lifetime), False
        trusted.append(signer.certificate)

    hosts = (f"{managing.service}.{managing.namespace}.svc", *LOCAL_HOSTS)
    if leaf is None or not _is_usable(leaf.certificate, trusted, hosts, now):
        leaf = new_leaf(signer, hosts, now, managing.lifetime)
    elif not is_issued_by(leaf.certificate, signer.certificate):
        leaf = new_leaf(signer, hosts, now, managing.lifetime) if is_settled else leaf
    elif _is_due(leaf, managing.lifetime, now):
        leaf = new_leaf(signer, hosts, now, managing.lifetime)
    elif is_settled:
        trusted = [signer.certificate]
    return {
        CA: b"".join(ca.public_bytes(serialization.Encoding.PEM) for ca in trusted),
        CA_KEY: signer.key_pem,
        CERT: leaf.certificate_pem,
        KEY: leaf.key_pem,
    }


def _is_due(pair: KeyPair, lifetime: timedelta, now: datetime) -> bool:
    return pair.certificate.not_valid_after_utc - now < lifetime / 3


def _is_usable(
    leaf: x509.Certificate, trusted: Sequence[x509.Certificate], hosts: Sequence[str], now: datetime
) -> bool:
    return (
        now < leaf.not_valid_after_utc
        and set(hosts) <= set(hosts_of(leaf))
        and any(is_issued_by(leaf, ca) for ca in trusted)
    )


def _certificates(pem: bytes | None) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(pem or b"")
    except ValueError:
        return []


def _pair(candidates: Sequence[x509.Certificate], key_pem: bytes | None) -> KeyPair | None:
    """The key with the certificate that it belongs to."""
    with suppress(TypeError, ValueError, UnsupportedAlgorithm):
        key = serialization.load_pem_private_key(key_pem or b"", None)
        public = key.public_key()
        for each in candidates:
            if isinstance(key, ec.EllipticCurvePrivateKey) and each.public_key() == public:
                return KeyPair(each, key)
    return None
