"""Reading a Workload or a PodGroup, and giving a PodGroup its level."""

from collections.abc import Iterator

from webhook.capacity.tree import value_placer, value_tree
from webhook.cluster.core import NODE
from webhook.contracts import (
    Completion,
    Context,
    Subject,
)
from webhook.kube.fields import Field
from webhook.kube.kinds import controller_of, eventual_name
from webhook.kube.patch import update
from webhook.kube.resources import Resources, times
from webhook.model.annotations import POD_RESOURCES
from webhook.model.finding import Problem
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.pod_group import read_pod_group
from webhook.model.topology import UNCONSTRAINED, Constraint, Objection, Topology, TopologySupport
from webhook.planning.level_choice import choose
from webhook.planning.levels import levels_of, plain_topology, policy_levels
from webhook.planning.topology_request import request_of
from webhook.podgroups.gangs import pod_group_parts
from webhook.podgroups.owners import stored_owner
from webhook.record.injection import restored
from webhook.rules.confinement import LostLevel
from webhook.rules.values import Count
from webhook.schedulers.native.kinds import NAME
from webhook.structs import replace

_CONSTRAINTS = ("spec", "schedulingConstraints")
DROPPED = "the API server has dropped the level from the group"
NEEDS_GATE = "It needs the feature gate TopologyAwareWorkloadScheduling."
NO_LEVEL = TopologySupport(
    obstacle=Objection(
        "a level can be given only to a PodGroup that a person writes, or in a Job's scheduling",
        "Write a PodGroup with the annotation, and name it in the pods' schedulingGroup.",
    )
)


def _topology(label: str, context: Context) -> Topology:
    """The levels are the policy's, and a label that it does not list is a level by itself."""
    levels = tuple(level for level in policy_levels(context) if level.label)
    is_known = bool(levels)
    if label and all(level.label != label for level in levels):
        levels = levels_of((("", label),))
    root = value_tree(context.cluster[NODE], levels)
    return Topology(root, levels, TopologySupport(required=True), known=is_known)


def levels_in(group: Field) -> list[Field]:
    return [each["key"] for each in group["schedulingConstraints", "topology"].each()]


def constrained(gang: Gang, group: Field, context: Context) -> Gang:
    keys = levels_in(group)
    topology = _topology(keys[0].text() if keys else "", context)
    level = topology.level(keys[0].text()) if keys else None
    constraint = Constraint(level, None, "native", keys[0]) if level else UNCONSTRAINED
    placer = value_placer(context.cluster[NODE], topology.root)
    return replace(gang, topology=topology, placer=placer).constrained(constraint)


def minimum_of(group: Field) -> Field:
    """It is absent under the basic policy, which is no gang."""
    return (group["policy"] or group["schedulingPolicy"])["gang", "minCount"]


def _gang(name: str, group: Field, per_pod: Resources | None, context: Context) -> Gang:
    at = minimum_of(group)
    pods = at.integer(0)
    pod_sets = (PodSet("pods", pods, per_pod),) if per_pod else ()
    placed = Group(name, pod_sets)
    gang = Gang(
        name, NAME, at, pods, times(per_pod or {}, pods), pod_sets, placed, plain_topology(context)
    )
    classes = tuple(at for at in [group["priorityClassName"]] if at.text())
    gang = replace(gang, can_grow=True, takes_queue=False, priority_classes=classes)
    return constrained(gang, group, context)


def _templates_in(parent: Field) -> Iterator[Field]:
    """Yield its templates of groups, and those in its templates of groups of groups."""
    yield from parent["podGroupTemplates"].each()
    for composite in parent["compositePodGroupTemplates"].each():
        yield from _templates_in(composite)


def groups_of(workload: Field) -> dict[str, Field]:
    spec = workload["spec"]
    groups = (*spec["podGroups"].each(), *_templates_in(spec))
    return {group["name"].text(): group for group in groups}


def read_workload(obj: Field, context: Context) -> Subject:
    groups = {name: group for name, group in groups_of(obj).items() if minimum_of(group)}
    # In 1.36 each PodGroup that is made of a template is reviewed, and is where a level goes.
    gangs = tuple(
        replace(_gang(name, group, None, context), is_stated_elsewhere=not group["policy"])
        for name, group in groups.items()
    )
    unmet = [
        choose(replace(gang, topology=replace(gang.topology, support=NO_LEVEL)), obj, context)
        for gang in gangs[:1]
        if request_of(obj, context).source == "annotation"
    ]
    wholes = (
        _as_one_gang(each, context)
        for each in obj["spec", "compositePodGroupTemplates"].each()
        if any(map(minimum_of, _templates_in(each)))
    )
    lost = [] if any(map(levels_in, groups.values())) else _owners_level(obj, context)
    return Subject((*gangs, *wholes), (*(Count(gang.at, 1) for gang in gangs), *unmet, *lost))


def _owners_level(workload: Field, context: Context) -> list[LostLevel]:
    """Return the level of the Job that the Workload was made of."""
    reference = controller_of(workload)
    kind = context.registry.kind_of(reference.value) if reference else None
    if not (reference and kind and kind in context.registry.job_kinds):
        return []
    owner = stored_owner(reference, kind, context)
    levels = levels_in(owner.field["spec", "scheduling"]) if owner else []
    return [LostLevel(workload["spec"], Objection(DROPPED, NEEDS_GATE))] if levels else []


def _as_one_gang(composite: Field, context: Context) -> Gang:
    """A limit binds a group of groups as a whole, or many small groups would get past it."""
    gang = _gang(composite["name"].text(), composite, None, context)
    pods = sum(max(minimum_of(each).integer(0), 0) for each in _templates_in(composite))
    return replace(gang, at=composite["name"], min_member=pods, is_stated_elsewhere=True)


def _gang_of_group(obj: Field, context: Context) -> Gang:
    return _gang(eventual_name(obj), obj["spec"], read_pod_group(obj).per_pod, context)


def read_group(obj: Field, context: Context) -> Subject:
    if not minimum_of(obj["spec"]):
        return Subject()
    gang = _gang_of_group(obj, context)
    choice = choose(gang, obj, context)
    wanted = choice.constraint
    if wanted.required and not gang.constraint.required and context.policy.mutates:
        dropped = Problem(wanted.at, DROPPED, NEEDS_GATE, policy=wanted.policy)
        choice = replace(choice, unmet=(dropped,))
        gang = replace(gang, topology=replace(gang.topology, ignored=DROPPED))
    elif wanted.ranks == gang.constraint.ranks:
        gang = gang.constrained(wanted)  # The choice knows its source.
    stated = (
        pod_group_parts(read_pod_group(obj), 0)
        if obj["metadata", "annotations", POD_RESOURCES]
        else ()
    )
    return Subject((gang,), (Count(gang.at, 1), choice, *stated))


def complete_group(obj: Field, context: Context) -> Completion:
    """A constraint cannot change, so an update can only get back the one that it dropped."""
    if (old := context.request.old_object) is not None:
        return Completion(restored(obj.value, old, [_CONSTRAINTS]))
    if not minimum_of(obj["spec"]) or levels_in(obj["spec"]):
        return Completion(obj.value)
    level = choose(_gang_of_group(obj, context), obj, context).constraint.required
    wanted = {"topology": [{"key": level.label}]} if level else {}
    return Completion(update(obj.value, _CONSTRAINTS, wanted))
