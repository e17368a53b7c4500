"""What commands keep of the kinds that a cluster has very many of.

Each function takes one decoded object, from a list or from a watch, and can be applied twice.
"""

from collections.abc import Callable, Mapping
from functools import partial

from webhook.cluster.core import EVENT, NODE, POD, has_not_started
from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Mask, is_read_annotation, pick, whole
from webhook.kube.pod_fields import trim_pod_spec
from webhook.kube.sharing import shared
from webhook.registry import BUILT_IN

_GROUP_KEYS = frozenset(each.waiting.pod_key for each in BUILT_IN.schedulers if each.waiting)
_OF_METADATA = whole(
    "name namespace uid labels ownerReferences creationTimestamp deletionTimestamp"
)
# Where a pod may go no longer matters once it is on a node.
_OF_BOUND_POD = whole(
    """nodeName resources overhead hostNetwork priority priorityClassName schedulerName
    resourceClaims activeDeadlineSeconds schedulingGroup"""
)
_OF_CONTAINER = whole("name resources restartPolicy ports")
_WAITING: Mask = {"state": {"waiting": {"reason": True}}}
_OF_IDLE_POD: Mask = {
    "phase": True,
    "conditions": whole("type status reason message lastTransitionTime"),
    "containerStatuses": _WAITING,
    "initContainerStatuses": _WAITING,
}
_OF_NODE: Mask = {
    **whole("apiVersion kind"),
    "metadata": whole("name labels"),
    "spec": {"unschedulable": True, "taints": whole("key value effect")},
    "status": {**whole("allocatable capacity"), "conditions": whole("type status")},
}
_OF_EVENT: Mask = {
    **whole("apiVersion kind involvedObject type reason message series lastTimestamp eventTime"),
    **whole("source reportingComponent firstTimestamp count"),  # The reporter reads its own.
    "metadata": whole("name namespace"),
}


def _only(part: Json, keys: Mask) -> Json:
    """This is `pick` for one level, which is several times as fast."""
    return {key: part[key] for key in keys if key in part}


def _pod(pod: Json) -> Json:
    stated, spec, status = (pod.get(key) or {} for key in ("metadata", "spec", "status"))
    metadata, notes = _only(stated, _OF_METADATA), (stated.get("annotations") or {}).items()
    if read := {
        key: value for key, value in notes if key in _GROUP_KEYS or is_read_annotation(key)
    }:
        metadata["annotations"] = read
    if spec.get("nodeName"):
        lists = (key for key in ("containers", "initContainers") if key in spec)
        containers = {key: [_only(each, _OF_CONTAINER) for each in spec[key]] for key in lists}
        # YuniKorn never preempts a DaemonSet's pod that names its node in its affinity.
        is_daemon = any(
            each.get("kind") == "DaemonSet" for each in metadata.get("ownerReferences", ())
        )
        spec = (
            _only(spec, _OF_BOUND_POD)
            | containers
            | _only(spec, {"affinity": True} if is_daemon else {})
        )
    else:
        spec = trim_pod_spec(spec)
    if has_not_started(status):
        status = pick(status, _OF_IDLE_POD)
    else:
        status = _only(
            status, whole("phase startTime" if "activeDeadlineSeconds" in spec else "phase")
        )
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


ESSENTIALS: Mapping[Kind, Callable[[Json], Json]] = {
    POD: _pod,
    NODE: partial(pick, mask=_OF_NODE),
    EVENT: partial(pick, mask=_OF_EVENT),
}


def compact(obj: Json) -> Json:
    """Return an equal object that shares its parts with the similar ones that came before it."""
    return {
        key: {name: shared(each) for name, each in part.items()}
        if key in ("metadata", "spec") and isinstance(part, dict)
        else shared(part)
        for key, part in obj.items()
    }
