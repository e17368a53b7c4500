"""Reading a PodCliqueSet as a workload that states its own gangs and topology."""

from functools import partial

from webhook.engine.interfaces import Context
from webhook.kube.fields import Field
from webhook.model.gang import Gang, read_metadata
from webhook.model.topology import Constraint, Objection, Topology, TopologySupport
from webhook.model.workload import Pairing, Workload
from webhook.planning.labelled_nodes import attempts_of_kai, objection_of_kai
from webhook.planning.named_topology import NamedTopology, obstructed, unsettled
from webhook.planning.stated_gangs import StatedGangs
from webhook.planning.topology_request import request_of
from webhook.planning.written_constraint import NamelessConstraint, TopologyReference, unknown_words
from webhook.rules.priority import PriorityClassName
from webhook.rules.values import Count
from webhook.structs import replace
from webhook.workloads.grove.bindings import (
    SAME_NAME,
    Form,
    form_of,
    topology_of_set,
    why_lost_on_kai,
    written_name,
)
from webhook.workloads.grove.gangs import all_gangs, clique_roles, gangs_of, scheduler_name_of
from webhook.workloads.grove.kinds import BINDING, KAI_SCHEDULER
from webhook.workloads.grove.rules import Expanded
from webhook.workloads.grove.template import CliqueSet, Pack, read_set


def _support(clique_set: CliqueSet, topology: Topology, context: Context) -> TopologySupport:
    scheduler, form = scheduler_name_of(clique_set, context), form_of(clique_set, context.cluster)
    is_elsewhere = scheduler not in ("", KAI_SCHEDULER)
    if (is_elsewhere or form is Form.NONE) and request_of(
        clique_set.obj, context
    ).is_mere_default_preference:
        return TopologySupport()
    if is_elsewhere:
        why = f"Grove passes no constraint on to {scheduler}"
        return obstructed(why, f"Use schedulerName: {KAI_SCHEDULER}.")
    if form is Form.NONE:
        return obstructed("this version of Grove has no levels", "Upgrade Grove.")
    if why := why_lost_on_kai(topology.name, context):
        return obstructed(why, SAME_NAME)
    at_best = topology.support
    return at_best if form is Form.PACK else replace(at_best, preferred=False, both=False)


def _objection(base: Gang, wanted: Constraint) -> Objection | None:
    """Grove refuses a set that prefers a tighter level than one of its parts."""
    inner = [level.rank for group in base.group.walk() if (level := group.constraint.preferred)]
    if (level := wanted.preferred) and level.rank < max(inner, default=0):
        message = f"{level.name} cannot be preferred: a part of the set prefers a wider level"
        return Objection(message, "Write the set's topologyConstraint yourself.")
    return objection_of_kai(base, wanted)


def nameless_packs(clique_set: CliqueSet, context: Context) -> list[Pack]:
    """Return the constraints that need a topologyName, and neither have nor inherit one."""
    if form_of(clique_set, context.cluster) in (Form.NONE, Form.DOMAIN):
        return []
    return [
        pack
        for pack, *above in clique_set.lineages()
        if pack.written.levels and not any(each.written.name.text() for each in (pack, *above))
    ]


def _topology_parts(clique_set: CliqueSet, named: NamedTopology, context: Context) -> list[object]:
    words = [at for pack in clique_set.packs for at in pack.written.levels]
    parts: list[object] = [
        unknown_words(words, named, context),
        unsettled(clique_set.obj, named.topology, context),
    ]
    if (name := written_name(clique_set)) and (kind := named.topology.defined_by):
        parts.append(TopologyReference(kind, name))
    # Where the bindings are known, gangkeeper may have a name to fill in.
    certain = context.cluster[BINDING].complete or not context.policy.mutates
    nameless = nameless_packs(clique_set, context)
    return parts + [NamelessConstraint(pack.written, certain) for pack in nameless]


def read_clique_set(obj: Field, context: Context) -> Workload:
    clique_set = read_set(obj)
    named, roles = topology_of_set(clique_set, context), clique_roles(clique_set, context)
    base, *scaled = gangs_of(clique_set, named, roles, context)
    support = _support(clique_set, named.topology, context)
    topology = replace(named.topology, support=support)
    base = replace(
        base,
        topology=topology,
        objection_to=partial(_objection, base),
        placer=partial(attempts_of_kai, topology),
    )

    parts = [Expanded(clique_set, named), *_topology_parts(clique_set, named, context)]
    parts.append(Count(obj["spec", "replicas"], 0))
    for clique in clique_set.cliques:
        spec = clique.at["spec"]
        parts += (Count(spec["replicas"], 0), Count(spec["minAvailable"], 1))
    for group in clique_set.groups:
        parts += (Count(group.at["replicas"], 1), Count(group.at["minAvailable"], 1))
    # The scheduler passes over a class that does not exist, and the pods never get this one.
    priority_class = clique_set.template["priorityClassName"]
    parts.append(PriorityClassName(priority_class, certain=False))
    by_name = {role.name: role for role in reversed(roles)}
    stated = StatedGangs(by_name, priority_class, all_gangs(clique_set, base, scaled))
    is_on_kai = scheduler_name_of(clique_set, context) == KAI_SCHEDULER
    return Workload(
        obj,
        clique_set.name,
        context.namespace,
        read_metadata(obj["metadata"]),
        roles,
        clique_set.template,
        {"kai": Pairing(is_on_kai, parts=(stated,))},
        tuple(parts),
        gangs=(base, *scaled),
        is_gang_by_kind=True,
    )
