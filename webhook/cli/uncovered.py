"""Objects that look like multi-pod workloads, and are of a kind that gangkeeper does not review."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from webhook.contracts import Registry
from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, group_and_kind, keeping
from webhook.kube.patch import get
from webhook.model.wording import listed

# `audit` and `snapshot` ask a cluster for these. In files, any kind is recognised by its shape.
UNCOVERED_KINDS = tuple(
    Kind(group, versions, name, f"{name.lower()}s", True, keeping())
    for group, versions, name in (
        ("sparkoperator.k8s.io", ("v1beta2",), "SparkApplication"),
        ("sparkoperator.k8s.io", ("v1beta2",), "ScheduledSparkApplication"),
        ("spark.apache.org", ("v1", "v1beta1"), "SparkApplication"),
        ("flink.apache.org", ("v1beta1",), "FlinkDeployment"),
        ("kubernetes.dask.org", ("v1",), "DaskCluster"),
        ("kubernetes.dask.org", ("v1",), "DaskJob"),
        ("flux-framework.org", ("v1alpha2",), "MiniCluster"),
        ("nvidia.com", ("v1alpha1",), "DynamoGraphDeployment"),
    )
)
_NAMED = {(kind.group, kind.name) for kind in UNCOVERED_KINDS}
_SIZES = ("replicas", "parallelism", "size", "instances")
_GANG_KEYS = ("group-min-member", "group-name", "pod-group", "batch-min-member", "task-groups")


def _mappings(value: Any) -> Iterator[Json]:
    pending = [value]
    while pending:
        if isinstance(each := pending.pop(), dict):
            yield each
            pending += each.values()
        elif isinstance(each, list):
            pending += each


def _looks_like_gang(obj: Json) -> bool:
    group, name = group_and_kind(obj)
    if (group, name) in _NAMED:
        return True
    inside = list(_mappings(obj.get("spec")))
    templates = sum(isinstance(each.get("containers"), list) for each in inside)
    if not templates or name == "Pod":
        return False
    if "." not in group:  # A Deployment or a CronJob is one only if it is marked so.
        marks = (*inside, *_mappings(get(obj, ("metadata", "annotations"))))
        return any(key.endswith(_GANG_KEYS) for each in marks for key in each)
    sizes = (each.get(key) for each in inside for key in _SIZES)
    return templates > 1 or any(type(size) is int and size > 1 for size in sizes)


def uncovered_in(objects: Iterable[Json], registry: Registry) -> Counter[str]:
    """Count them by kind and group."""
    found = (obj for obj in objects if registry.kind_of(obj) is None and _looks_like_gang(obj))
    return Counter("{1}.{0}".format(*group_and_kind(obj)).rstrip(".") for obj in found)


def describe_uncovered(counts: Mapping[str, int]) -> str:
    kinds = listed(f"{count} of kind {kind}" for kind, count in sorted(counts.items()))
    return f"Not reviewed, though they look like multi-pod workloads: {kinds}."
