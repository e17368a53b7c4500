"""The updates of Ray's autoscaler, which are never reviewed.

It has no fixed identity, so they are told by what they change. That is safe whoever sends one:
KubeRay holds `replicas` to `maxReplicas`, at which size the cluster was judged.
"""

import json

from webhook.contracts import Context, Scope
from webhook.kube.fields import Field, Json

_GROUPS = "workerGroupSpecs"
_SCALED = ("replicas", "scaleStrategy")
# These decide the queue, the level and which policies apply.
_METADATA = ("labels", "annotations", "ownerReferences")
# The API server gives up on a condition that costs too much, and may then skip the call. So it
# sends an update with more groups or keys than this, and the engine compares them.
_MOST_COMPARED = 32


def _without(at: Field, *keys: str) -> Json:
    return {key: value for key, value in at.mapping().items() if key not in keys}


def _unscaled(obj: Field) -> object:
    groups = [_without(group, *_SCALED) for group in obj["spec", _GROUPS].each()]
    metadata = [obj["metadata", key].value for key in _METADATA]
    return metadata, _without(obj["spec"], _GROUPS), groups


def _is_reviewed(obj: Field, context: Context) -> bool:
    old = Field(context.request.old_object)
    return not old["spec", "enableInTreeAutoscaling"].flag() or _unscaled(obj) != _unscaled(old)


def _same_but(new: str, old: str, *keys: str) -> str:
    """Compare two maps key by key, so that the fields of a later KubeRay count too."""
    free = f"k in {json.dumps(keys)}"
    return (
        f"size({new}) <= {_MOST_COMPARED} && size({old}) <= {_MOST_COMPARED}\n"
        f"&& {new}.all(k, {free} || (k in {old} && {new}[k] == {old}[k]))\n"
        f"&& {old}.all(k, {free} || k in {new})"
    )


_NEW, _OLD = (f"{each}.spec.?{_GROUPS}.orValue([])" for each in ("object", "oldObject"))
_ONLY_SCALES = (
    "oldObject.?spec.?enableInTreeAutoscaling.orValue(false)",
    *(f"object.metadata.?{key} == oldObject.metadata.?{key}" for key in _METADATA),
    "has(object.spec)",
    _same_but("object.spec", "oldObject.spec", _GROUPS),
    f"size({_NEW}) == size({_OLD})",
    f"size({_NEW}) <= {_MOST_COMPARED}",
    # The indexes are spelt out, since older API servers cannot loop over those of a list.
    f"{list(range(_MOST_COMPARED))}.all(i, i >= size({_NEW})\n"
    f"|| [{_NEW}[i]].all(g, [{_OLD}[i]].all(o,\n{_same_but('g', 'o', *_SCALED)})))",
)

UNLESS_SCALING = Scope(_is_reviewed, "oldObject == null || !(\n" + "\n&& ".join(_ONLY_SCALES) + ")")
