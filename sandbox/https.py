"""One HTTPS request to a server on loopback."""

import json
import ssl
from collections.abc import Mapping
from functools import lru_cache
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any, NamedTuple


class Answer(NamedTuple):
    status: int
    body: Any  # Decoded if it is JSON.
    warnings: list[str]

    @property
    def ok(self) -> bool:
        return self.status < 300


@lru_cache(maxsize=8)
def _trusting(authorities: str) -> ssl.SSLContext:
    return ssl.create_default_context(cadata=authorities)


def request(
    port: int,
    ca: Path,
    method: str,
    path: str,
    body: Any = None,
    headers: Mapping[str, str] | None = None,
    source: str = "127.0.0.1",
) -> Answer:
    context = _trusting(ca.read_text())
    connection = HTTPSConnection(
        "127.0.0.1", port, timeout=60, source_address=(source, 0), context=context
    )
    try:
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection.request(
            method, path, payload, {"Content-Type": "application/json", **(headers or {})}
        )
        response = connection.getresponse()
        text = response.read().decode()
        is_json = text and "json" in response.headers.get("Content-Type", "")
        warnings = response.headers.get_all("Warning") or []
        return Answer(response.status, json.loads(text) if is_json else text, warnings)
    finally:
        connection.close()
