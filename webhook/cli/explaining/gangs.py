"""A gang's arithmetic, the source of each setting, and its room in each domain."""

import math
from collections.abc import Iterator

from webhook.capacity.budget import Budget
from webhook.capacity.fit import Fit
from webhook.capacity.ranking import fitting_domains
from webhook.capacity.supply import Supply, fit_of
from webhook.capacity.usage import free_room
from webhook.cluster.core import NODE, POD
from webhook.cluster.dra import DEVICE_CLASS, SLICE
from webhook.cluster.state import ClusterState, Lookups
from webhook.contracts import Context
from webhook.kube.fields import Field, Json
from webhook.kube.patch import get
from webhook.kube.resources import render
from webhook.model.gang import Gang, Group
from webhook.model.topology import Domain, Level, Topology
from webhook.model.wording import amount_text
from webhook.rules.homeless_pods import spoken
from webhook.structs import replace

_WAITS: Json = {"fits": False, "domains": [], "lowestLevel": None}


def explain_gang(gang: Gang, context: Context, lack: str = "") -> Json:
    """`lack` says which quota is in use by others, if the gang would wait for one."""
    topology, pods = gang.topology, context.cluster[POD]
    supply = replace(context.supply, budget=Budget(math.inf))
    ever = None if gang.unknown_reason else fit_of(gang.group, topology.root, supply)
    now = None
    if ever and pods.complete:  # The DaemonSets' pods are among those that run.
        today = Lookups(ClusterState({k: context.cluster[k] for k in (NODE, DEVICE_CLASS, SLICE)}))
        now = fit_of(gang.group, free_room(topology.root, pods), Supply(today, (), supply.budget))
    return {
        "name": gang.name,
        "scheduler": gang.scheduler or None,
        "podSets": [
            {
                "name": pod_set.name,
                "pods": pod_set.pods,
                "requests": render(pod_set.requests),
                "total": render(pod_set.total),
                "inMinMember": pod_set.is_member,
                "inMinResources": pod_set.is_concurrent,
            }
            for pod_set in gang.pod_sets
        ],
        "minMember": gang.min_member,
        "minResources": render(gang.min_resources),
        "settings": list(_settings(gang, context)),
        "subgroups": [_subgroup(each, topology) for each in gang.group.subgroups],
        "fitsEver": _verdict(ever, gang),
        "fitsNow": _WAITS | {"waitsFor": lack} if lack else _verdict(now, gang),
        "topology": _tree(ever, now) if ever else None,
    }


def _settings(gang: Gang, context: Context) -> Iterator[Json]:
    def setting(name: str, value: object, source: str, policy: str = "") -> Json:
        return {"name": name, "value": value, "source": source, "policy": policy or None}

    def is_ours(at: Field) -> bool:
        """Once written, our value looks like the object's own. It was not in the input."""
        return not at.origin and get(context.request.object, at.path) != at.value

    if queue := gang.queue:
        default = context.policy.setting("defaults.queue")
        if queue.name == default.value and (queue.source == "policy" or is_ours(queue.at)):
            yield setting("queue", queue.name, "policy", default.policy)
        else:
            is_label = queue.source == "annotation" and "labels" in queue.at.path
            yield setting("queue", queue.name or "unknown", "native" if is_label else queue.source)
    constraint = gang.constraint
    source = constraint.source
    source = "default" if source == "native" and is_ours(constraint.at) else source
    levels = {"required": constraint.required, "preferred": constraint.preferred}
    for name, level in levels.items():
        if level:
            yield setting(name, gang.topology.describe(level), source, constraint.policy)
    if not constraint.is_set:
        yield setting("topology", "none", source, constraint.policy)
    for at in gang.priority_classes[-1:]:
        yield setting("priorityClass", at.value, "runtime" if at.origin else "native")
    for key, entry in context.policy.settings.items():
        value, policy = entry.value, entry.policy
        if key in ("builtinMode", "mutate", "fixedCapacity"):
            yield setting(key, value, "policy", policy)


def _subgroup(group: Group, topology: Topology) -> Json:
    def described(level: Level | None) -> str | None:
        return topology.describe(level) if level else None

    return {
        "name": group.name,
        "copies": group.copies,
        "pods": sum(pod_set.pods for pod_set in group.pod_sets),
        "required": described(group.constraint.required),
        "preferred": described(group.constraint.preferred),
        "subgroups": [_subgroup(each, topology) for each in group.subgroups],
    }


def _verdict(fit: Fit | None, gang: Gang) -> Json | None:
    """None where it cannot be told."""
    if fit is None:
        return None
    domains = fitting_domains(fit, gang.constraint, gang.topology.levels)
    lowest = fit.lowest_level(gang.topology.levels) if gang.topology.root.children else None
    return {
        "fits": bool(domains),
        "domains": [domain.name for domain in domains],
        "lowestLevel": gang.topology.describe(lowest) if lowest else None,
    }


def _tree(ever: Fit, now: Fit | None) -> Json:
    return _domain(ever.census.root, ever, now, now.census.root if now else None)


def _domain(domain: Domain, ever: Fit, now: Fit | None, twin: Domain | None) -> Json:
    """`twin` is the same domain in the tree with running pods subtracted."""
    required = ever.demand.rank if ever.census.root.children else None
    twins = twin.children if twin else [None] * len(domain.children)
    return {
        "name": domain.name,
        "level": domain.level.name,
        "nodes": len(domain.nodes),
        "tooWide": required is not None and domain.level.rank > required,
        "ever": _room(ever, domain),
        "now": _room(now, twin) if now and twin else None,
        "children": [
            _domain(child, ever, now, its_twin)
            for child, its_twin in zip(domain.children, twins, strict=True)
            if child.nodes
        ],
    }


def _room(fit: Fit, domain: Domain) -> Json:
    room = fit.room(domain)
    is_count = room.unit != room.resource or room.unit == "pods"
    has, needs = (n if is_count else amount_text(n, room.unit) for n in (room.has, room.needs))
    return {
        "fits": fit.holds(domain),
        "has": has,
        "needs": needs,
        "unit": room.unit,
        "share": round(room.share, 3),
        "limitedBy": spoken(room.resource) or None,
    }
