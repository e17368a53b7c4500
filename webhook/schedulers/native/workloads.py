"""Jobs whose pods name a group, or that state one for their controller to make."""

from collections.abc import Hashable, Iterator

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
from webhook.model.workload import Injection, Pairing, Place, Role, Workload
from webhook.podgroups.handmade import (
    LEVEL_IS_THE_GROUPS,
    in_each_group,
    in_handmade_group,
    with_limits_on,
)
from webhook.rules.pod_groups import POD_GROUP_MISSING, NamedGroup
from webhook.schedulers.native.groups import (
    NO_LEVEL,
    constrained,
    groups_of,
    levels_in,
    minimum_of,
)
from webhook.schedulers.native.kinds import NAME, POD_GROUP, WORKLOAD
from webhook.schedulers.native.levels import JobsLevel, other_scheduler, unheeded
from webhook.schedulers.native.members import Members
from webhook.structs import Part, replace

_OTHER_SCHEDULER = "This holds only if the pods' scheduler heeds their group's level."
_SHARED_CLAIMS = "The claims that the pods share through their group were counted for each pod."


class NativePairing(Pairing, frozen=True, kw_only=True):
    group: Field = ABSENT  # The `scheduling` of a Job, of which its controller makes the group.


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
        parts += (Members(whole, tuple(role for role in members.roles if role.pods)),)
    minimum = minimum_of(group) or Field(1 if group else None, reference.name.path)
    seen = in_handmade_group(members, gang, minimum, context)
    gang = _in(group, members, seen.gang, context)
    topology = replace(gang.topology, support=LEVEL_IS_THE_GROUPS)
    # A Workload's groups take no level, so there is none to wait for.
    is_elsewhere = reference.kind is POD_GROUP and bool(minimum_of(group) or not group)
    gang = replace(gang, topology=topology, is_stated_elsewhere=is_elsewhere)
    return with_limits_on(group, members, gang, (*seen.parts, *parts))


def _in(group: Field, members: Workload, gang: Gang, context: Context, ignored: str = "") -> Gang:
    gang, other = constrained(gang, group, context), other_scheduler(members)
    topology, doubt = replace(gang.topology, ignored=other or ignored), gang.doubt
    if other and gang.constraint.required:
        doubt = _OTHER_SCHEDULER
    if group["resourceClaims"].each():
        doubt = _SHARED_CLAIMS
    return replace(gang, topology=topology, doubt=doubt)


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
        gang = _in(group, workload, gang, context, unheeded(workload.obj, group, context))
        return SchedulerView(gang, tuple(JobsLevel(workload.obj, at) for at in levels_in(group)))
    # A controller makes the group, and gives it no level.
    return SchedulerView(replace(gang, topology=replace(gang.topology, support=NO_LEVEL)))


@check(POD_GROUP_MISSING, _Reference)
def workload_lacks_group(reference: _Reference, context: Context) -> Iterator[Problem]:
    name, group = reference.name, reference.group
    stored = context.cluster.find(WORKLOAD, name.text(), context.namespace) if group else None
    if stored and group.text() not in (groups := groups_of(stored.field)):
        message = f"Workload {quoted(name.value)} has no group {quoted(group.value)}, nor ever can"
        yield Problem(group, message, suggestion(group.text(), groups), group.text())
