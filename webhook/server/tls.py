"""Serving whichever good pair a directory last held."""

import ssl
from pathlib import Path

import structlog

from webhook.server.cert_files import CERT, KEY, CertificateError, server_context
from webhook.server.certificates import read_chain
from webhook.server.metrics import CERTIFICATE_EXPIRY, CERTIFICATE_FAILURES

log = structlog.get_logger()


class ServedPair:
    """A listener has one context for good, so each handshake is moved over to the current one."""

    def __init__(self, directory: Path, client_ca: Path | None) -> None:
        self._directory, self._client_ca = directory, client_ca
        self._files = [directory / CERT, directory / KEY, *filter(None, [client_ca])]
        self._stamps = self._read_stamps()
        self._load()
        self.listening_context = self._current
        self.listening_context.sni_callback = self._on_hello
        CERTIFICATE_EXPIRY.set_function(self._expiry)

    def _on_hello(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        self._refresh()
        connection.context = self._current

    def _expiry(self) -> float:
        self._refresh()
        return self._expires.timestamp()

    def _refresh(self) -> None:
        if (stamps := self._read_stamps()) == self._stamps:
            return
        self._stamps = stamps
        try:
            self._load()
        except CertificateError as error:
            CERTIFICATE_FAILURES.inc()
            log.warning("keeping the last good certificate", cause=str(error))
        else:
            log.info("serving a new certificate", expires=self._expires.isoformat())

    def _load(self) -> None:
        expires = read_chain(self._directory / CERT)[0].not_valid_after_utc
        self._current = server_context(self._directory, self._client_ca)
        self._expires = expires

    def _read_stamps(self) -> list[tuple[int, int, int]]:
        try:
            stats = [file.stat() for file in self._files]
        except OSError:
            return []
        return [(stat.st_ino, stat.st_size, stat.st_ctime_ns) for stat in stats]
