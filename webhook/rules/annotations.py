"""A mistyped annotation does nothing, and nothing else would say so."""

from collections.abc import Iterator

from webhook.engine.interfaces import Context
from webhook.kube.fields import Field
from webhook.model.annotations import ALL, POD_RESOURCES, PREFIX, TOPOLOGY_REQUESTS
from webhook.model.finding import Problem
from webhook.model.wording import closest, listed, quoted
from webhook.rules.registry import Rule
from webhook.structs import Struct

_NAMES = {key.removeprefix(PREFIX) for key in ALL}
_FOR_USERS = [key.removeprefix(PREFIX) for key in (*TOPOLOGY_REQUESTS, POD_RESOURCES)]


class Annotations(Struct, frozen=True):
    at: Field  # metadata.annotations


@Rule(
    "annotation-unknown",
    "warning",
    summary="An annotation looks like one of gangkeeper's, but is none, and has no effect.",
    remedy=f"The annotations to write under {PREFIX} are {listed(_FOR_USERS)}.",
).on(Annotations)
def annotation_unknown(annotations: Annotations, _: Context) -> Iterator[Problem]:
    for key in annotations.at.mapping():
        if key not in ALL and _looks_like_ours(key):
            name = key.rpartition("/")[2]
            close = closest(name, _FOR_USERS) or closest(name, _NAMES)
            hint = f'Did you mean "{PREFIX}{close}"?' if close in _FOR_USERS else ""
            message = f"{quoted(key)} is not an annotation of gangkeeper, and has no effect"
            yield Problem(annotations.at[key], message, hint, key)


def _looks_like_ours(key: str) -> bool:
    prefix, _, name = key.lower().rpartition("/")
    if prefix.partition(".")[0] == "gangkeeper":
        return True
    return name in _FOR_USERS and (not prefix or closest(prefix, [PREFIX]) is not None)
