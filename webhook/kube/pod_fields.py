"""Every field of a pod that we know, and what a cache or a snapshot keeps of a pod's spec.

A field that is in neither list may bear on placement, for all we can tell.
"""

from collections.abc import Callable
from typing import Any

from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Mask, pick, whole

_CONTAINER_LISTS = ("initContainers", "containers")
# Rules read these.
_READ_OF_CONTAINER = ("name", "image", "resources", "restartPolicy", "ports", "securityContext")
_READ_OF_POD = [
    "activeDeadlineSeconds",
    "affinity",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostUsers",
    "nodeName",
    "nodeSelector",
    "overhead",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "resourceClaims",
    "resources",
    "runtimeClassName",
    "schedulerName",
    "schedulingGates",
    "schedulingGroup",
    "securityContext",
    "serviceAccount",
    "serviceAccountName",
    "tolerations",
    "topologySpreadConstraints",
    "workloadRef",
]
# These have no say in where a pod can go, and some hold secrets. Only a runtime keeps a few.
_IDLE_OF_CONTAINER = [
    "args",
    "command",
    "env",
    "envFrom",
    "imagePullPolicy",
    "lifecycle",
    "livenessProbe",
    "readinessProbe",
    "resizePolicy",
    "restartPolicyRules",
    "startupProbe",
    "stdin",
    "stdinOnce",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "tty",
    "volumeDevices",
    "volumeMounts",
    "workingDir",
]
_IDLE_OF_POD = [
    "automountServiceAccountToken",
    "dnsConfig",
    "dnsPolicy",
    "enableServiceLinks",
    "hostAliases",
    "hostname",
    "hostnameOverride",
    "imagePullSecrets",
    "os",
    "readinessGates",
    "restartPolicy",
    "setHostnameAsFQDN",
    "shareProcessNamespace",
    "subdomain",
    "terminationGracePeriodSeconds",
]
# The volumes that any node can have. The others need a zone, an attachment or free storage.
PORTABLE_VOLUMES = frozenset(
    [
        "configMap",
        "csi",
        "downwardAPI",
        "emptyDir",
        "hostPath",
        "image",
        "nfs",
        "projected",
        "secret",
    ]
)

_OF_CONTAINER = frozenset([*_READ_OF_CONTAINER, *_IDLE_OF_CONTAINER])
_OF_POD = frozenset([*_READ_OF_POD, *_IDLE_OF_POD, *_CONTAINER_LISTS, "volumes"])


def unknown_fields(spec: Field) -> list[Field]:
    found = [spec[key] for key in spec.mapping() if key not in _OF_POD]
    for key in _CONTAINER_LISTS:
        for container in spec[key].each():
            if not _OF_CONTAINER.issuperset(fields := container.mapping()):
                found += (container[name] for name in fields if name not in _OF_CONTAINER)
    return found


def _trimmed(value: Any, mask: Mask, known: frozenset[str]) -> Any:
    """Of a field that we do not know, only the name stays."""
    if isinstance(value, list):
        return [_trimmed(item, mask, known) for item in value]
    if not isinstance(value, dict):
        return value
    unknown: Json = {
        key: {} for key, inner in value.items() if key not in known and inner is not None
    }
    return unknown | pick(value, mask)


_CONTAINER: Mask = dict.fromkeys(_READ_OF_CONTAINER, True)
_VOLUME: Mask = {"name": True, "persistentVolumeClaim": True}
_POD: Mask = {
    **dict.fromkeys(_READ_OF_POD, True),
    **dict.fromkeys(_CONTAINER_LISTS, lambda each: _trimmed(each, _CONTAINER, _OF_CONTAINER)),
    "volumes": lambda volumes: _trimmed(volumes, _VOLUME, frozenset()),
}


def trim_pod_spec(spec: Any) -> Any:
    return _trimmed(spec, _POD, _OF_POD)


def _trimmed_with(spec: Any, more: Callable[[Json], Json]) -> Any:
    """`more` is given each container, and returns what to add to its trimmed form."""
    kept = trim_pod_spec(spec)
    for key in _CONTAINER_LISTS if isinstance(spec, dict) else ():
        pairs = zip(spec[key], kept[key], strict=True) if isinstance(spec.get(key), list) else ()
        for container, trimmed in pairs:
            if isinstance(container, dict):
                trimmed.update(more(container))
    return kept


def trim_job_pod(spec: Any) -> Any:
    """An empty command marks each container, since rules must not take what is gone for absent."""
    return _trimmed_with(spec, lambda _: {"command": []})


def trim_runtime_pod(spec: Any) -> Any:
    """Also keep what a job's rules read of its runtime's pods: the mounts and the dnsPolicy."""

    def mounts(container: Json) -> Json:
        if container.keys().isdisjoint(_IDLE_OF_CONTAINER):
            return {}
        return {"volumeMounts": pick(container.get("volumeMounts") or [], whole("name mountPath"))}

    kept = _trimmed_with(spec, mounts)
    return kept | pick(spec, whole("dnsPolicy")) if isinstance(spec, dict) else kept


def is_abridged(spec: Field) -> bool:
    """Return whether a snapshot has trimmed the spec, so that nothing follows from what it lacks.

    The snapshots of 0.2 have no mark, and no images. Their runtimes have no mounts either.
    """
    containers = [each.mapping() for each in spec["containers"].each()]
    if not spec.origin and all(each.get("command") == [] for each in containers):
        return True
    return all(each.keys().isdisjoint(("image", *_IDLE_OF_CONTAINER)) for each in containers)


KEPT_OF_METADATA = whole("labels annotations")
KEPT_OF_TEMPLATE: Mask = {"metadata": KEPT_OF_METADATA, "spec": trim_job_pod}
