"""YAML that kubectl reads back as the same objects."""

from collections.abc import Iterable

import yaml

from webhook.cli.yaml_scalars import means_itself
from webhook.kube.fields import Json


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, _: object) -> bool:
        return True


def _represent_string(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    # PyYAML would leave `y` and `1e3` bare, which kubectl reads as a boolean and a number.
    style = "|" if "\n" in text else None if means_itself(text) else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_string)


def dump_yaml(objects: Iterable[Json]) -> str:
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)
