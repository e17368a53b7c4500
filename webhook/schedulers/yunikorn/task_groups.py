"""The task-groups annotation, from which YuniKorn makes the placeholders that reserve a gang."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from webhook.cluster.core import RUNTIME_CLASS
from webhook.cluster.state import Lookups
from webhook.kube.fields import Field, Json, Malformed, dotted
from webhook.kube.quantity import NANO, Quantity
from webhook.kube.resources import Resources, amount, render, times, total
from webhook.kube.selectors import ANY_NODE, NodeFilter, read_node_filter
from webhook.model.annotations import decode
from webhook.model.wording import quoted
from webhook.model.workload import Role
from webhook.schedulers.yunikorn.affinity import placeholder_affinities, placement_of
from webhook.schedulers.yunikorn.config import VCORE
from webhook.structs import Struct

POD_SLOT: Resources = {"pods": Quantity(NANO)}  # Every pod takes one from its queue.

_FIELDS = ("name", "minMember", "minResource", "labels", "annotations", "nodeSelector")
_SPELLINGS = {
    name.lower(): name
    for name in (*_FIELDS, "tolerations", "affinity", "topologySpreadConstraints")
}
# A placeholder is called tg-<application>-<the start of the group's name>-<random>.
_NAME_IN_POD_NAME = 20
_POD_NAME = re.compile(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*")


class TaskGroup(Struct, frozen=True):
    name: str
    members: int
    resources: Resources  # Of one member.
    nodes: NodeFilter = ANY_NODE


class TaskGroups(Struct, frozen=True):
    groups: tuple[TaskGroup, ...] = ()
    faults: tuple[str, ...] = ()  # With any, YuniKorn runs the job without a gang.


def reserved_by(groups: Iterable[TaskGroup]) -> Resources:
    return total(times({**group.resources, **POD_SLOT}, group.members) for group in groups)


@lru_cache(maxsize=16)
def read_task_groups(text: str) -> TaskGroups:
    if not text or text.strip() == "null":
        return TaskGroups()
    items = decode(text)
    if not isinstance(items, list):
        return TaskGroups(faults=("they are not a JSON list",))
    groups, faults = [], []
    for item in Field(items).each():
        try:
            # Go matches the names of fields in any case.
            named = {_SPELLINGS.get(key.lower(), key): v for key, v in item.mapping().items()}
            at = Field(named, item.path)
            if found := list(_faults(at)):
                faults += found
            else:
                groups.append(_read_group(at))
        except Malformed as malformed:
            faults.append(f"{dotted(malformed.at.path)} {malformed}")
    faults += (
        f"their total of {quoted(name)} does not fit in 64 bits"
        for name, quantity in reserved_by(groups).items()
        if quantity.nanos * (1000 if name == "cpu" else 1) >= 2**63 * NANO
    )
    return TaskGroups(faults=tuple(faults)) if faults else TaskGroups(tuple(groups))


def _read_group(at: Field) -> TaskGroup:
    sizes = {name: amount(value) for name, value in at["minResource"].mapping().items()}
    resources = {name: size for name, size in sizes.items() if size is not None}
    return TaskGroup(at["name"].text(), at["minMember"].integer(0), resources, read_node_filter(at))


def _faults(at: Field) -> Iterator[str]:
    name, members, resources = at["name"].text(), at["minMember"], at["minResource"]
    group = f"group {quoted(name) if name else at.path[0]}"
    if not name:
        yield f"{group} has no name"
    elif not _POD_NAME.fullmatch(f"tg-{name[:_NAME_IN_POD_NAME]}-x"):
        yield f"the name of {group} cannot be part of its placeholders' names"
    if members.integer(0) < 1:
        yield f"{group} needs a minMember of at least 1"
    if not resources:
        yield f"{group} has no minResource"
    for resource, size in resources.entries().items():
        if resource in POD_SLOT or (resource == VCORE and resources["cpu"]):
            yield f"the minResource of {group} cannot have {resource}"
        elif amount(size.value) is None:
            yield f"{quoted(size.value)} for {quoted(resource)} in {group} is not a valid amount"
    # Reading raises for a value of the wrong type, as decoding does in YuniKorn.
    read_node_filter(at)
    at["labels"].strings()
    at["annotations"].strings()
    at["topologySpreadConstraints"].each()


def members_by_name(groups: Iterable[TaskGroup]) -> Counter[str]:
    members: Counter[str] = Counter()
    for group in groups:
        members[group.name] += group.members
    return members


@lru_cache(maxsize=16)
def group_names(text: str) -> frozenset[str]:
    return frozenset(group.name for group in read_task_groups(text).groups)


def task_groups_for(
    roles: Sequence[Role], added: Mapping[str, Json], app_id: str, cluster: Lookups
) -> list[Json]:
    """`added` has, by role, the affinity that its pods are about to be given."""
    affinities = placeholder_affinities(roles, added, app_id)
    return [_task_group(role, *each, cluster) for role, each in zip(roles, affinities, strict=True)]


def _task_group(role: Role, affinity: Json, labels: Json, cluster: Lookups) -> Json:
    """Placeholders that are as large as the role's pods, and go where those may."""
    placement = placement_of(role)
    # Kubernetes adds these to the pods. A placeholder has no runtime class.
    name = role.pod.runtime_class.text()
    runtime_class = cluster.find(RUNTIME_CLASS, name) if name else None
    sources = [placement, *([runtime_class.field["scheduling"]] if runtime_class else [])]
    optional = {
        "labels": labels,
        "nodeSelector": {k: v for at in sources for k, v in at["nodeSelector"].strings().items()},
        "tolerations": [each.value for at in sources for each in at["tolerations"].each()],
        "affinity": affinity,
    }
    required = {"name": role.name, "minMember": role.least, "minResource": render(role.requests)}
    return required | {key: value for key, value in optional.items() if value}
