"""Getting YAML out of a ConfigMap, within bounds, as YuniKorn's decoder reads it."""

import base64
import gzip
import io
import zlib
from collections.abc import Iterable
from typing import Any

from webhook.kube.fields import Field
from webhook.kube.yaml.reader import Unreadable, read_documents
from webhook.model.wording import quoted

_MOST_BYTES = 4 * 2**20  # Unzipped. A ConfigMap itself holds 1 MiB.


class InvalidConfig(Exception):
    """YuniKorn would not load this, and so runs on an earlier configuration that we cannot see."""


def setting(config_maps: Iterable[Field], key: str) -> str:
    """A later ConfigMap wins, and within one the gzipped form does."""
    for config_map in reversed(list(config_maps)):
        if zipped := config_map["binaryData", f"{key}.gz"]:
            return _unzipped(zipped.text(), key)
        if plain := config_map["data", key]:
            return plain.text()
    return ""


def _unzipped(encoded: str, key: str) -> str:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(base64.b64decode(encoded))).read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise InvalidConfig(f"{key}.gz holds more than {_MOST_BYTES >> 20} MiB")
        return content.decode()
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InvalidConfig(f"{key}.gz cannot be unzipped: {error}") from None


def first_document(text: str) -> Any:
    """Go decodes by the field, so a queue may be called `on` or `010`."""
    try:
        document = next(read_documents(text.encode(errors="replace"), is_typed=False), None)
    except Unreadable as error:
        cause = str(error).removeprefix("invalid YAML: ")
        raise InvalidConfig(f"it is not valid YAML, on line {error.line}: {cause}") from None
    for duplicates in document.duplicates.values() if document else ():
        raise InvalidConfig(f"the key {quoted(duplicates[0].key)} is repeated")
    return document.value if document else None
