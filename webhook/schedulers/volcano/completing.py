"""Completing a Volcano PodGroup: totals, queue, and topology."""

from webhook.contracts import Completion, Context
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import controller_of
from webhook.kube.patch import get, update
from webhook.model.annotations import TOPOLOGY_REQUESTS
from webhook.model.gang import Gang
from webhook.model.pod_group import PodGroup, read_pod_group
from webhook.model.topology import UNCONSTRAINED
from webhook.podgroups.min_resources import is_status_write, with_product, with_totals_of
from webhook.podgroups.owners import GroupOwner, completing_adapter, owner_of, stating_owner_of
from webhook.schedulers.volcano import topology as network
from webhook.schedulers.volcano.kinds import NAME
from webhook.schedulers.volcano.podgroup import choice_for, constrained_gang
from webhook.schedulers.volcano.preemption import evicts_once_queued
from webhook.schedulers.volcano.queues import DEFAULT_QUEUE
from webhook.schedulers.volcano.reservations import released_if_stuck
from webhook.schedulers.volcano.tiers import Defaults, widest_subgroup
from webhook.structs import replace

_TOPOLOGY = ("spec", "networkTopology")


def complete_volcano_group(obj: Field, context: Context) -> Completion:
    if not obj["spec"] or is_status_write(obj, context):
        return Completion(obj.value)
    controller = controller_of(obj)
    if controller is None:
        group = read_pod_group(_with_queue(obj, context))
        return _reserving(
            _with_topology(with_product(group, context), None, context), None, context
        )
    if not completing_adapter(controller, context):
        # Other controllers would only write their values back, so all that we do is release ours.
        owner, as_sent = stating_owner_of(obj, NAME, context), Completion(obj.value)
        return _reserving(as_sent, owner, context) if owner and owner.may_change else as_sent

    owner = owner_of(obj, NAME, context)
    if not owner.may_change if owner else context.request.old_object is not None:
        return Completion(obj.value)
    completed = _as_owner_wants(obj, owner, context) if owner else obj.value
    completion = _with_topology(read_pod_group(Field(completed)), owner, context)
    # Without a record, the releaser would not know what to put back.
    return _reserving(completion, owner, context) if owner and owner.record.totals else completion


def _reserving(completion: Completion, owner: GroupOwner | None, context: Context) -> Completion:
    return replace(completion, object=released_if_stuck(completion.object, owner, context))


def _as_owner_wants(obj: Field, owner: GroupOwner, context: Context) -> Json:
    evicts = bool(owner.gang and evicts_once_queued(owner.gang, owner.context))
    completed = with_totals_of(owner, read_pod_group(obj), context, evicts_once_queued=evicts)
    constraint = owner.constraint(NAME, network.volcano_topology(context))
    if constraint is None:
        return completed
    if wanted := network.as_network_topology(constraint):
        obj[_TOPOLOGY].mapping()
        return update(completed, _TOPOLOGY, {**wanted, network.TIER_NAME: None})
    return update(completed, ("spec",), {"networkTopology": None})


def _with_queue(obj: Field, context: Context) -> Field:
    """The CRD writes `default` before we see the group, so that has to count as no choice."""
    queue, old = context.policy.default_queue, context.request.old_object
    if not queue or (obj["spec", "queue"].text() or DEFAULT_QUEUE) != DEFAULT_QUEUE:
        return obj
    is_ours = old is None or get(old, ("spec", "queue")) == queue
    return Field(update(obj.value, ("spec",), {"queue": queue})) if is_ours else obj


def _with_topology(group: PodGroup, owner: GroupOwner | None, context: Context) -> Completion:
    gang, old = constrained_gang(group, owner, context), context.request.old_object
    before = None
    if old is not None:
        was = constrained_gang(read_pod_group(Field(old)), owner, context)
        before = old if _size(was) == _size(gang) else None
        is_asked_anew = before is None or _requests(old) != _requests(group.obj.value)
        if is_asked_anew and not group.is_controlled and _has_our_choice(group.obj, was, context):
            bare = Field(update(group.obj.value, ("spec",), {"networkTopology": None}))
            group, gang = replace(group, obj=bare), gang.constrained(UNCONSTRAINED)
    obj, defaults = group.obj, Defaults(gang.topology, before, context)

    # Subgroups first: the group's default, or its `auto`, must leave them room.
    inner, widest_written = [], widest_subgroup(gang.group)
    if gang.group.subgroups:
        written = [policy["networkTopology"] for policy in obj["spec", "subGroupPolicy"].each()]
        inner = defaults.of_subgroups(written, gang.group)
        gang = replace(gang, group=defaults.applied(inner, gang.group))

    completed: Json = obj.value
    fillings = [defaults.of_group(obj[_TOPOLOGY], gang.group)]
    if not fillings[0].at and not group.is_controlled:
        injected = _injected(gang, obj, widest_written, before, context)
        completed = update(completed, ("spec",), {"networkTopology": injected})
        most = injected.get(network.TIER) if injected and network.is_hard(Field(injected)) else None
        inner = [each.within(0, most) for each in inner]
    fillings += inner
    for filling in fillings:
        completed = (
            network.with_defaults(completed, filling.at, filling.tier) if filling.at else completed
        )
    return Completion(completed, tuple(defaults.notes(fillings)))


def _size(gang: Gang) -> object:
    subgroups = [(each.copies, each.pod_sets) for each in gang.group.subgroups]
    return gang.min_member, gang.min_resources, subgroups


def _requests(obj: Json) -> list[object]:
    return [get(obj, ("metadata", "annotations", key)) for key in TOPOLOGY_REQUESTS]


def _has_our_choice(obj: Field, was: Gang, context: Context) -> bool:
    """Whether its topology is untouched, and is what its annotations led to.

    What a policy would choose proves nothing: the user may well have written the same.
    """
    old = Field(context.request.old_object)
    if not obj[_TOPOLOGY] or obj[_TOPOLOGY].value != old[_TOPOLOGY].value:
        return False
    ours = choice_for(was.constrained(UNCONSTRAINED), old, context).constraint
    return ours.source == "annotation" and network.as_network_topology(ours) == old[_TOPOLOGY].value


def _injected(
    gang: Gang, obj: Field, least: int, before: Json | None, context: Context
) -> Json | None:
    """`least` is the widest tier that the user gave a subgroup, to which a policy's gives way."""
    chosen = choice_for(gang, obj, context).constraint
    if chosen.policy and chosen.required and chosen.required.rank < least:
        chosen = replace(chosen, required=gang.topology.tier(least))
    wanted, old = network.as_network_topology(chosen), context.request.old_object
    if old is None or _requests(old) != _requests(obj.value):
        return wanted
    was = Field(old)[_TOPOLOGY]
    if not was:  # Its pods may be running anywhere by now.
        return None
    # The choice made on CREATE stays, unless what is gone was the user's own and not ours.
    is_ours = wanted and was["mode"].value == wanted["mode"] and not was[network.TIER_NAME]
    return was.mapping() if is_ours and before else wanted
