"""Every field of a pod that we know, and what a cache or a snapshot keeps of a pod's spec.

A field that is in neither list may bear on placement, for all we can tell.
"""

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
# These have no say in where a pod can go. They are never kept, since some hold secrets.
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


KEPT_OF_METADATA = whole("labels annotations")
KEPT_OF_TEMPLATE: Mask = {"metadata": KEPT_OF_METADATA, "spec": trim_pod_spec}
