"""The files of a certificate directory. The master uses this, and is spared cryptography."""

import os
import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path

CERT, KEY, CA = "tls.crt", "tls.key", "ca.crt"


class CertificateError(Exception):
    pass


def is_empty(directory: Path) -> bool:
    """One that has half of a pair is not ours to overwrite."""
    return not any(os.path.lexists(directory / name) for name in (CERT, KEY, CA))


def server_context(directory: Path, client_ca: Path | None = None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("ECDHE+AESGCM:ECDHE+CHACHA20")
    try:
        # With no password given, OpenSSL would ask for that of an encrypted key on the terminal.
        context.load_cert_chain(directory / CERT, directory / KEY, password="")
    except OSError as error:
        raise CertificateError(f"{directory} has no usable {CERT} and {KEY}: {error}") from None
    if client_ca:
        try:
            context.load_verify_locations(client_ca)
        except OSError as error:
            raise CertificateError(f"{client_ca} holds no usable CA: {error}") from None
        context.verify_mode = ssl.CERT_OPTIONAL  # Probes have none. The review routes insist.
    return context


def write_files(directory: Path, contents: Mapping[str, bytes]) -> None:
    """Each file appears whole, and the key is never readable by others."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            with tempfile.NamedTemporaryFile(dir=directory, delete=False) as file:
                file.write(content)
            Path(file.name).chmod(0o600 if name == KEY else 0o644)
            Path(file.name).replace(directory / name)
    except OSError as error:
        raise CertificateError(f"cannot write to {directory}: {error.strerror}") from None
