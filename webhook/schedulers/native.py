"""Kubernetes' own gangs: the Workload of 1.35, the PodGroup of 1.36, and a Job's own of 1.37.

They have no queue and no resources. The last two can require one level, by its node label.
"""

from collections.abc import Hashable, Iterator, Mapping

from webhook.capacity.tree import value_placer, value_tree
from webhook.cluster.core import NODE
from webhook.contracts import (
    Completion,
    Context,
    Handler,
    Scheduler,
    SchedulerView,
    SpecSchema,
    Subject,
    View,
    check,
)
from webhook.kube.fields import ABSENT, EMPTY, Field
from webhook.kube.kinds import Kind, SizeField, eventual_name, keeping
from webhook.kube.patch import update
from webhook.kube.resources import Resources, times
from webhook.model.annotations import POD_RESOURCES
from webhook.model.finding import Problem
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.pod_group import read_pod_group
from webhook.model.topology import UNCONSTRAINED, Constraint, Objection, Topology, TopologySupport
from webhook.model.wording import quoted, suggestion
from webhook.model.workload import Injection, Pairing, Place, Role, Workload
from webhook.planning.level_choice import choose
from webhook.planning.levels import levels_of, plain_topology, policy_levels
from webhook.planning.topology_request import request_of
from webhook.podgroups.gangs import pod_group_parts
from webhook.podgroups.handmade import (
    LEVEL_IS_THE_GROUPS,
    in_each_group,
    in_handmade_group,
    with_limits_on,
)
from webhook.record.injection import restored
from webhook.rules.pod_groups import POD_GROUP_MISSING, NamedGroup, group_missing
from webhook.rules.values import Count
from webhook.schemas import vocabulary as v
from webhook.structs import Part, replace

NAME = "native"
_trim = keeping(("uid", "labels", "annotations", "ownerReferences"), spec=True)
_VERSIONS = ("v1beta1", "v1alpha3", "v1alpha2")
WORKLOAD = Kind("scheduling.k8s.io", (*_VERSIONS, "v1alpha1"), "Workload", "workloads", True, _trim)
POD_GROUP = Kind(
    "scheduling.k8s.io",
    _VERSIONS,
    "PodGroup",
    "podgroups",
    True,
    _trim,
    named_by=("podGroupName",),
    size_fields=lambda _: [SizeField(("spec", "schedulingPolicy", "gang", "minCount"))],
)
_CONSTRAINTS = ("spec", "schedulingConstraints")
_POLICY = v.growing("basic", gang=v.growing(minCount=v.Required(v.INTEGER)))
_GROUP = {
    "schedulingPolicy": _POLICY,
    "schedulingConstraints": v.growing(topology=v.list_of(v.growing(key=v.Required(v.STRING)))),
}
_UNREAD = "disruptionMode preemptionPolicy priority priorityClassName resourceClaims"
_GROUP_SPEC = v.growing(
    f"{_UNREAD} parentCompositePodGroupName podGroupTemplateRef workloadRef", **_GROUP
)
_WORKLOAD_SPEC = v.growing(
    "controllerRef compositePodGroupTemplates",
    podGroups=v.list_of(v.growing(name=v.Required(v.NAME), policy=_POLICY), "name"),
    podGroupTemplates=v.list_of(v.growing(_UNREAD, name=v.Required(v.NAME), **_GROUP), "name"),
)
_NO_LEVEL = TopologySupport(
    obstacle=Objection(
        "a level can be given only to a PodGroup that a person writes, or in a Job's scheduling",
        "Write a PodGroup with the annotation, and name it in the pods' schedulingGroup.",
    )
)


class NativePairing(Pairing, frozen=True, kw_only=True):
    # By role: the `scheduling` of a Job, of which its controller makes the group.
    groups: Mapping[str, Field] = EMPTY


def _topology(label: str, context: Context) -> Topology:
    """The levels are the policy's, and a label that it does not list is a level by itself."""
    levels = tuple(level for level in policy_levels(context) if level.label)
    is_known = bool(levels)
    if label and all(level.label != label for level in levels):
        levels = levels_of((("", label),))
    root = value_tree(context.cluster[NODE], levels)
    return Topology(root, levels, TopologySupport(required=True), known=is_known)


def _constrained(gang: Gang, group: Field, context: Context) -> Gang:
    keys = [each["key"] for each in group["schedulingConstraints", "topology"].each()]
    topology = _topology(keys[0].text() if keys else "", context)
    level = topology.level(keys[0].text()) if keys else None
    constraint = Constraint(level, None, "native", keys[0]) if level else UNCONSTRAINED
    placer = value_placer(context.cluster[NODE], topology.root)
    return replace(gang, topology=topology, placer=placer).constrained(constraint)


def _minimum(group: Field) -> Field:
    """It is absent under the basic policy, which is no gang."""
    return (group["policy"] or group["schedulingPolicy"])["gang", "minCount"]


def _gang(name: str, group: Field, per_pod: Resources | None, context: Context) -> Gang:
    at = _minimum(group)
    pods = at.integer(0)
    pod_sets = (PodSet("pods", pods, per_pod),) if per_pod else ()
    placed = Group(name, pod_sets)
    gang = Gang(
        name, NAME, at, pods, times(per_pod or {}, pods), pod_sets, placed, plain_topology(context)
    )
    classes = tuple(at for at in [group["priorityClassName"]] if at.text())
    gang = replace(gang, can_grow=True, takes_queue=False, priority_classes=classes)
    return _constrained(gang, group, context)


def _templates_in(parent: Field) -> Iterator[Field]:
    """Yield its templates of groups, and those in its templates of groups of groups."""
    yield from parent["podGroupTemplates"].each()
    for composite in parent["compositePodGroupTemplates"].each():
        yield from _templates_in(composite)


def _groups_of(workload: Field) -> dict[str, Field]:
    spec = workload["spec"]
    groups = (*spec["podGroups"].each(), *_templates_in(spec))
    return {group["name"].text(): group for group in groups}


def _read_workload(obj: Field, context: Context) -> Subject:
    groups = {name: group for name, group in _groups_of(obj).items() if _minimum(group)}
    # In 1.36 each PodGroup that is made of a template is reviewed, and is where a level goes.
    gangs = tuple(
        replace(_gang(name, group, None, context), is_stated_elsewhere=not group["policy"])
        for name, group in groups.items()
    )
    unmet = [
        choose(replace(gang, topology=replace(gang.topology, support=_NO_LEVEL)), obj, context)
        for gang in gangs[:1]
        if request_of(obj, context).source == "annotation"
    ]
    wholes = (
        _as_one_gang(each, context)
        for each in obj["spec", "compositePodGroupTemplates"].each()
        if any(map(_minimum, _templates_in(each)))
    )
    return Subject((*gangs, *wholes), (*(Count(gang.at, 1) for gang in gangs), *unmet))


def _as_one_gang(composite: Field, context: Context) -> Gang:
    """A limit binds a group of groups as a whole, or many small groups would get past it."""
    gang = _gang(composite["name"].text(), composite, None, context)
    pods = sum(max(_minimum(each).integer(0), 0) for each in _templates_in(composite))
    return replace(gang, at=composite["name"], min_member=pods, is_stated_elsewhere=True)


def _gang_of_group(obj: Field, context: Context) -> Gang:
    return _gang(eventual_name(obj), obj["spec"], read_pod_group(obj).per_pod, context)


def _read_group(obj: Field, context: Context) -> Subject:
    if not _minimum(obj["spec"]):
        return Subject()
    gang = _gang_of_group(obj, context)
    choice = choose(gang, obj, context)
    wanted = choice.constraint
    if wanted.required and not gang.constraint.required and context.policy.mutates:
        message = "the level is not in the PodGroup, so the API server has dropped it"
        hint = "It needs the feature gate TopologyAwareWorkloadScheduling."
        choice = replace(choice, unmet=(Problem(wanted.at, message, hint, policy=wanted.policy),))
    elif wanted.ranks == gang.constraint.ranks:
        gang = gang.constrained(wanted)  # The choice knows its source.
    stated = (
        pod_group_parts(read_pod_group(obj), 0)
        if obj["metadata", "annotations", POD_RESOURCES]
        else ()
    )
    return Subject((gang,), (Count(gang.at, 1), choice, *stated))


def _complete_group(obj: Field, context: Context) -> Completion:
    """A constraint cannot change, so an update can only get back the one that it dropped."""
    if (old := context.request.old_object) is not None:
        return Completion(restored(obj.value, old, [_CONSTRAINTS]))
    if not _minimum(obj["spec"]) or obj[_CONSTRAINTS]["topology"].each():
        return Completion(obj.value)
    level = choose(_gang_of_group(obj, context), obj, context).constraint.required
    wanted = {"topology": [{"key": level.label}]} if level else {}
    return Completion(update(obj.value, _CONSTRAINTS, wanted))


class _Reference(Part, frozen=True):
    """How a pod names its group."""

    kind: Kind
    name: Field
    group: Field = ABSENT  # In a Workload.
    replica_key: str = ""  # Each one makes a gang of its own of that group.


def _reference(role: Role) -> _Reference | None:
    if at := role.spec["workloadRef"]:
        return _Reference(WORKLOAD, at["name"], at["podGroup"], at["podGroupReplicaKey"].text())
    at = role.spec["schedulingGroup", "podGroupName"]
    return _Reference(POD_GROUP, at) if at else None


def _identity(role: Role) -> Hashable:
    named = _reference(role)
    return named and (named.kind, named.name.text(), named.group.text(), named.replica_key)


def _in_group(members: Workload, gang: Gang, context: Context) -> SchedulerView:
    group, reference = ABSENT, _reference(members.roles[0])
    assert reference
    if stored := context.cluster.find(reference.kind, reference.name.text(), members.namespace):
        group = stored.field["spec"]
        if reference.kind is WORKLOAD:
            group = _groups_of(stored.field).get(reference.group.text(), ABSENT)
    minimum = _minimum(group) or Field(1 if group else None, reference.name.path)
    seen = in_handmade_group(members, gang, minimum, context)
    gang = _constrained(seen.gang, group, context)
    topology = replace(gang.topology, support=LEVEL_IS_THE_GROUPS)
    # A Workload's groups take no level, so there is none to wait for.
    is_elsewhere = reference.kind is POD_GROUP and bool(_minimum(group) or not group)
    gang = replace(gang, topology=topology, is_stated_elsewhere=is_elsewhere)
    return with_limits_on(group, members, gang, (*seen.parts, reference))


def _own_group(workload: Workload) -> Field:
    groups = workload.pairing(NAME, NativePairing).groups
    return groups.get(workload.roles[0].name, ABSENT) if len(workload.roles) == 1 else ABSENT


def _inject(view: View, _: Context) -> Injection:
    group, level = _own_group(view.workload), view.choice.constraint.required
    if not (group and level) or group["schedulingConstraints", "topology"].each():
        return {}
    return {Place((*group.path, "schedulingConstraints", "topology")): [{"key": level.label}]}


def _view(workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    if any(map(_reference, workload.roles)):
        return in_each_group(
            workload, _identity, lambda each: _in_group(each, gang, context), context
        )
    if group := _own_group(workload):
        return SchedulerView(_constrained(gang, group, context))
    # A controller makes the group, and gives it no level.
    return SchedulerView(replace(gang, topology=replace(gang.topology, support=_NO_LEVEL)))


@check(POD_GROUP_MISSING, _Reference)
def pod_group_missing(reference: _Reference, context: Context) -> Iterator[Problem]:
    kind, name, group = reference.kind, reference.name, reference.group
    yield from group_missing(NamedGroup(kind, name), context)
    stored = context.cluster.find(kind, name.text(), context.namespace) if group else None
    if stored and group.text() not in (groups := _groups_of(stored.field)):
        message = f"Workload {quoted(name.value)} has no group {quoted(group.value)}, nor ever can"
        yield Problem(group, message, suggestion(group.text(), groups), group.text())


NATIVE = Scheduler(
    name=NAME,
    kinds=(WORKLOAD, POD_GROUP),
    handlers=(
        Handler(WORKLOAD, SpecSchema(_WORKLOAD_SPEC), _read_workload, order=1),
        Handler(POD_GROUP, SpecSchema(_GROUP_SPEC), _read_group, _complete_group, order=1),
    ),
    checks=(pod_group_missing,),
    scheduler_names=frozenset(),
    is_used_by=lambda workload: any(map(_reference, workload.roles)),
    read=_view,
    inject=_inject,
    plain_pairing=NativePairing(),
)
