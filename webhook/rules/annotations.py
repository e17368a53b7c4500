"""Rules about gangkeeper's own annotations. A mistyped or an edited one does nothing."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.annotations import ALL, POD_RESOURCES, PREFIX, TOPOLOGY_REQUESTS
from webhook.model.finding import Problem, Rule
from webhook.model.wording import closest, listed, quoted
from webhook.model.workload import Workload
from webhook.rules.topology import ANNOTATION_CHANGED
from webhook.structs import Part

_NAMES = {key.removeprefix(PREFIX) for key in ALL}
_FOR_USERS = [key.removeprefix(PREFIX) for key in (*TOPOLOGY_REQUESTS, POD_RESOURCES)]


class Annotations(Part, frozen=True):
    at: Field  # metadata.annotations


ANNOTATION_UNKNOWN = Rule(
    "annotation-unknown",
    "warning",
    "runs-otherwise",
    summary="An annotation looks like one of gangkeeper's, but is none, and has no effect.",
    remedy=f"The annotations to write under {PREFIX} are {listed(_FOR_USERS)}.",
)


@check(ANNOTATION_UNKNOWN, Annotations)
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


@check(ANNOTATION_CHANGED, Workload)
def topology_annotation_changed(workload: Workload, context: Context) -> Iterator[Problem]:
    """A workload's constraint is written on CREATE, and again if it moves to another queue."""
    old = context.request.old_object
    if old is None or workload.is_template or context.is_moved(workload.obj):
        return
    for key in TOPOLOGY_REQUESTS:
        now, was = (each["metadata", "annotations", key] for each in (workload.obj, Field(old)))
        if now.value != was.value:
            values = (quoted(each.value) if each else "nothing" for each in (was, now))
            yield Problem(now, "{} cannot change from {} to {}".format(key, *values))
