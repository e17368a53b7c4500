"""Completing a Volcano PodGroup: totals, queue, and topology."""

from typing import NamedTuple

from webhook.capacity.fit import fit_of
from webhook.contracts import Completion, Context
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import controller_of
from webhook.kube.patch import get, update
from webhook.model.annotations import TOPOLOGY_WISHES
from webhook.model.finding import Problem
from webhook.model.gang import Gang, Group
from webhook.model.topology import UNCONSTRAINED, Topology
from webhook.rules.registry import rule
from webhook.systems import podgroups
from webhook.systems.choosing import choose
from webhook.systems.podgroups import PodGroup
from webhook.systems.trainer.owner import Owner, is_train_job, owner_of
from webhook.systems.volcano import topology as network
from webhook.systems.volcano.kinds import NAME
from webhook.systems.volcano.podgroup import crd_tier, placed_gang
from webhook.systems.volcano.queues import DEFAULT_QUEUE

TIER_WIDENED = rule(
    "tier-widened",
    "warning",
    summary="The default tier cannot hold the gang, so a wider one was filled in.",
    remedy=f"Write {network.TIER} to choose for yourself.",
)

_TOPOLOGY = ("spec", "networkTopology")


def complete_volcano_group(obj: Field, context: Context) -> Completion:
    if not obj["spec"] or podgroups.is_status_write(obj, context):
        return Completion(obj.value)
    controller = controller_of(obj)
    if controller is None:
        group = podgroups.read_pod_group(_with_queue(obj, context))
        return _with_topology(podgroups.with_product(group, context), None, context)
    if not is_train_job(controller):  # Other controllers would only write their values back.
        return Completion(obj.value)

    owner = owner_of(obj, NAME, context)
    if not owner.may_change if owner else context.request.old_object is not None:
        return Completion(obj.value)
    completed = _as_owner_wants(obj, owner, context) if owner else obj.value
    return _with_topology(podgroups.read_pod_group(Field(completed)), owner, context)


def _as_owner_wants(obj: Field, owner: Owner, context: Context) -> Json:
    completed = podgroups.with_totals_of(owner, podgroups.read_pod_group(obj), context)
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


class _Defaulting(NamedTuple):
    topology: Topology
    before: Json | None  # The old object, if what was chosen for it still applies.
    context: Context
    notes: list[tuple[str, Problem]]


def _with_topology(group: PodGroup, owner: Owner | None, context: Context) -> Completion:
    obj, gang = group.obj, placed_gang(group, owner, context)
    defaulting = _Defaulting(gang.topology, _same_size_before(gang, owner, context), context, [])

    # Subgroups first: the group's default, or its `auto`, must leave them room.
    tiers: list[tuple[Field, int | None]] = []
    if gang.group.subgroups:
        subgroups = []
        for policy, subgroup in zip(
            obj["spec", "subGroupPolicy"].each(), gang.group.subgroups, strict=True
        ):
            at = policy["networkTopology"]
            tier = _tier(at, subgroup, gang.constraint.ranks[0], defaulting)
            tiers += [(at, tier)] if at else []
            subgroups.append(_at_tier(subgroup, at, tier, gang.topology))
        gang = gang._replace(group=gang.group._replace(subgroups=tuple(subgroups)))

    completed: Json = obj.value
    if at := obj[_TOPOLOGY]:
        completed = network.with_defaults(completed, at, _tier(at, gang.group, None, defaulting))
    elif not group.is_controlled:
        injected = _injected(gang, obj, defaulting.before, context)
        completed = update(completed, ("spec",), {"networkTopology": injected})

    for at, tier in tiers:
        final = Field(completed)[_TOPOLOGY]
        most = final[network.TIER].integer() if network.is_hard(final) else None
        capped = tier if tier is None or most is None else min(tier, most)
        completed = network.with_defaults(completed, at, capped)
    return Completion(completed, tuple(defaulting.notes))


def _same_size_before(gang: Gang, owner: Owner | None, context: Context) -> Json | None:
    old = context.request.old_object
    if old is None:
        return None
    was = placed_gang(podgroups.read_pod_group(Field(old)), owner, context)
    return old if _size(was) == _size(gang) else None


def _size(gang: Gang) -> object:
    subgroups = [(each.copies, each.pod_sets) for each in gang.group.subgroups]
    return gang.min_member, gang.min_resources, subgroups


def _at_tier(group: Group, at: Field, tier: int | None, topology: Topology) -> Group:
    if tier is None or not network.is_hard(at):
        return group
    return group._replace(constraint=group.constraint._replace(required=topology.tier(tier)))


def _tier(at: Field, group: Group, at_most: int | None, defaulting: _Defaulting) -> int | None:
    """The tier to fill in, if any. A default never strands a gang that a wider tier would hold."""
    if not at or network.has_tier(at):
        return None
    topology, before, context, notes = defaulting
    if (filled := crd_tier(context)) is not None:
        return filled
    was = Field(get(before, at.path))
    if was and network.is_hard(was) == network.is_hard(at) and not was[network.TIER_NAME]:
        return was[network.TIER].integer()

    default: int = context.policy.setting("defaults.highestTierAllowed", 1).value
    if not network.is_hard(at):
        return default
    inner = (subgroup.constraint.required for subgroup in group.subgroups)
    tier = max([default, *(level.rank for level in inner if level)])
    widens = context.policy.setting("defaults.widenToFit", True).value and topology.root.children
    fit = fit_of(group, topology.root) if widens else None
    if fit and not fit.holds_at(tier):
        lowest = fit.lowest_level([level for level in topology.levels if level.rank > tier])
        tier = lowest.rank if lowest else tier
    tier = tier if at_most is None else min(tier, at_most)
    if tier > default:
        message = f"tier {default} cannot hold it, so {network.TIER} defaults to tier {tier}"
        notes.append((TIER_WIDENED.id, Problem(at, message)))
    return tier


def _injected(gang: Gang, obj: Field, before: Json | None, context: Context) -> Json | None:
    has_own = any(subgroup.constraint.source == "native" for subgroup in gang.group.subgroups)
    default = UNCONSTRAINED if has_own else network.soft_default(gang, context)
    wanted = network.as_network_topology(choose(gang, obj, context, default).constraint)
    wishes = [("metadata", "annotations", key) for key in TOPOLOGY_WISHES]
    if before is None or any(get(before, path) != get(obj.value, path) for path in wishes):
        return wanted
    # The choice made on CREATE stays, unless what is gone was the user's own and not ours.
    was = Field(before)[_TOPOLOGY]
    if not was:
        return None
    is_ours = wanted and was["mode"].value == wanted["mode"] and not was[network.TIER_NAME]
    return was.mapping() if is_ours else wanted
