"""Getting YAML out of a ConfigMap, within bounds, as YuniKorn's decoder reads it."""

import base64
import gzip
import io
import zlib
from collections.abc import Iterable
from typing import Any

import yaml

from webhook.kube.fields import Field
from webhook.model.wording import quoted

_MOST_BYTES = 4 * 2**20  # Unzipped. A ConfigMap itself holds 1 MiB.
_MOST_VALUES = 200_000  # With aliases expanded.
_MOST_NESTING = 100


class Refused(Exception):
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
            raise Refused(f"{key}.gz holds more than {_MOST_BYTES >> 20} MiB")
        return content.decode()
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise Refused(f"{key}.gz cannot be unzipped: {error}") from None


class _Loader(yaml.CSafeLoader):
    """Leaves scalars as text, as Go decodes by the field: a queue may be called `on` or `010`."""

    def construct_document(self, node: yaml.Node) -> Any:
        _refuse_repeated_keys(node)
        return super().construct_document(node)


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def _refuse_repeated_keys(node: yaml.Node) -> None:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                raise Refused(f"the key {quoted(key.value)} is repeated, or is not a string")
            seen.add(key.value)
            _refuse_repeated_keys(value)


def first_document(text: str) -> Any:
    try:
        _check_bounds(text)
        return next(yaml.load_all(text, _Loader), None)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Refused(f"it is not valid YAML: {' '.join(str(error).split())[:160]}") from None


def _check_bounds(text: str) -> None:
    """From the parser's events, since building a deep document would overflow the C stack."""
    values = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.DocumentEndEvent):
            return
        if isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes[event.anchor] = _MOST_VALUES  # An alias to it from inside would never end.
            values += 1
        else:
            values += 1
        if values > _MOST_VALUES or len(opened) > _MOST_NESTING:
            raise Refused(f"it has over {_MOST_VALUES} values, or {_MOST_NESTING} levels")
