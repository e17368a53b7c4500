"""Jobs whose pods name a group, or that state one for their controller to make."""

from collections.abc import Hashable, Iterator

from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.contracts import (
    Context,
    SchedulerView,
    View,
    check,
)
from webhook.kube.fields import ABSENT, Field
from webhook.kube.kinds import Kind
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.wording import quoted, suggestion
from webhook.model.workload import DEFAULT_SCHEDULER, Injection, Pairing, Place, Role, Workload
from webhook.podgroups.handmade import (
    LEVEL_IS_THE_GROUPS,
    in_each_group,
    in_handmade_group,
    with_limits_on,
)
from webhook.rules.pod_groups import POD_GROUP_MISSING, NamedGroup
from webhook.rules.topology import NOT_APPLIED
from webhook.schedulers.native.groups import (
    NEEDS_GATE,
    NO_LEVEL,
    constrained,
    groups_of,
    levels_in,
    minimum_of,
)
from webhook.schedulers.native.kinds import NAME, POD_GROUP, WORKLOAD
from webhook.schedulers.native.members import Members
from webhook.structs import Part, replace

_SHARED_CLAIMS = "The claims that the pods share through their group were counted for each pod."


class NativePairing(Pairing, frozen=True, kw_only=True):
    group: Field = ABSENT  # The `scheduling` of a Job, of which its controller makes the group.


class _UnseenLevel(Part, frozen=True):
    """A Job keeps its level even where the API server drops it from the Job's group."""

    at: Field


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


def names_a_group(workload: Workload) -> bool:
    return any(map(_reference, workload.roles))


def _identity(role: Role) -> Hashable:
    named = _reference(role)
    return named and (named.kind, named.name.text(), named.group.text(), named.replica_key)


def _in_group(members: Workload, gang: Gang, context: Context) -> SchedulerView:
    reference = _reference(members.roles[0])
    assert reference
    stored = context.cluster.find(reference.kind, reference.name.text(), members.namespace)
    whole = stored.field if stored else ABSENT
    parts: tuple[Part, ...] = (NamedGroup(reference.kind, reference.name),)
    if reference.kind is WORKLOAD:
        group = groups_of(whole).get(reference.group.text(), ABSENT)
        parts += (reference,)
    else:
        group = whole["spec"]
        parts += (Members(whole, members.roles),)
    minimum = minimum_of(group) or Field(1 if group else None, reference.name.path)
    seen = in_handmade_group(members, gang, minimum, context)
    gang = _in(group, members, seen.gang, context)
    topology = replace(gang.topology, support=LEVEL_IS_THE_GROUPS)
    # A Workload's groups take no level, so there is none to wait for.
    is_elsewhere = reference.kind is POD_GROUP and bool(minimum_of(group) or not group)
    gang = replace(gang, topology=topology, is_stated_elsewhere=is_elsewhere)
    return with_limits_on(group, members, gang, (*seen.parts, *parts))


def _in(group: Field, members: Workload, gang: Gang, context: Context) -> Gang:
    gang = constrained(gang, group, context)
    names = (role.scheduler_name.text() for role in members.roles)
    if other := next((name for name in names if name not in DEFAULT_SCHEDULER), None):
        why = f"the pods go to {quoted(other)}, which is not known to heed a native group's level"
        gang = replace(gang, topology=replace(gang.topology, ignored=why))
    return replace(gang, doubt=_SHARED_CLAIMS) if group["resourceClaims"].each() else gang


def _own_group(workload: Workload) -> Field:
    return workload.pairing(NAME, NativePairing).group


def inject(view: View, _: Context) -> Injection:
    group, level = _own_group(view.workload), view.choice.constraint.required
    if not (group and level) or levels_in(group):
        return {}
    return {Place((*group.path, "schedulingConstraints", "topology")): [{"key": level.label}]}


def read(workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    if names_a_group(workload):
        return in_each_group(
            workload, _identity, lambda each: _in_group(each, gang, context), context
        )
    if group := _own_group(workload):
        levels = tuple(map(_UnseenLevel, levels_in(group)))
        return SchedulerView(_in(group, workload, gang, context), levels)
    # A controller makes the group, and gives it no level.
    return SchedulerView(replace(gang, topology=replace(gang.topology, support=NO_LEVEL)))


@check(POD_GROUP_MISSING, _Reference)
def workload_lacks_group(reference: _Reference, context: Context) -> Iterator[Problem]:
    name, group = reference.name, reference.group
    stored = context.cluster.find(WORKLOAD, name.text(), context.namespace) if group else None
    if stored and group.text() not in (groups := groups_of(stored.field)):
        message = f"Workload {quoted(name.value)} has no group {quoted(group.value)}, nor ever can"
        yield Problem(group, message, suggestion(group.text(), groups), group.text())


@index()
def _has_a_level(groups: Collection) -> bool:
    return any(levels for _, levels in groups.read_all(_levels_of_group)[0])


def _levels_of_group(group: Field) -> list[Field]:
    return levels_in(group["spec"])


@check(NOT_APPLIED, _UnseenLevel)
def level_may_be_dropped(level: _UnseenLevel, context: Context) -> Iterator[Problem]:
    groups = context.cluster[POD_GROUP]
    if groups.complete and not _has_a_level(groups):
        message = "no PodGroup of the cluster has a level, so the API server may drop this one"
        yield Problem(level.at, message, NEEDS_GATE, certain=False)
