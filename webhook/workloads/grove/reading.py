"""Reading a PodCliqueSet as a workload that states its own gangs and topology."""

from functools import partial

from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.model.gang import Gang, read_metadata
from webhook.model.named_topology import NamedTopology
from webhook.model.topology import Constraint, Objection
from webhook.model.wiring import Wiring
from webhook.model.workload import Workload
from webhook.planning.named_topology import unsettled
from webhook.rules.named_topologies import NamelessConstraint, TopologyReference, unknown_words
from webhook.rules.priority import PriorityClassName
from webhook.rules.values import Count
from webhook.structs import Part, replace
from webhook.workloads.grove.bindings import Form, form_of, topology_of_set, written_name
from webhook.workloads.grove.gangs import clique_roles, gangs_of
from webhook.workloads.grove.kinds import BINDING, POD_CLIQUE_SET
from webhook.workloads.grove.rules import Expanded
from webhook.workloads.grove.scaled_cliques import scaled_sizes
from webhook.workloads.grove.template import CliqueSet, Pack, read_set


def _objection(base: Gang, wanted: Constraint) -> Objection | None:
    """Grove refuses a set that prefers a tighter level than one of its parts."""
    inner = [level.rank for group in base.group.walk() if (level := group.constraint.preferred)]
    if (level := wanted.preferred) and level.rank < max(inner, default=0):
        message = f"{level.name} cannot be preferred: a part of the set prefers a wider level"
        return Objection(message, "Write the set's topologyConstraint yourself.")
    return None


def nameless_packs(clique_set: CliqueSet, context: Context) -> list[Pack]:
    """Return the constraints that need a topologyName, and neither have nor inherit one."""
    if form_of(clique_set, context.cluster) in (Form.NONE, Form.DOMAIN):
        return []
    return [
        pack
        for pack, *above in clique_set.lineages()
        if pack.written.levels and not any(each.written.name.text() for each in (pack, *above))
    ]


def _topology_parts(clique_set: CliqueSet, named: NamedTopology, context: Context) -> list[Part]:
    words = [at for pack in clique_set.packs for at in pack.written.levels]
    parts: list[Part] = [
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
    # A new set gets new PodCliques, whatever an earlier one of its name has left behind.
    is_stored = context.request.old_object is not None
    sizes = scaled_sizes(clique_set, context) if is_stored else {}
    base, *scaled = gangs_of(clique_set, named, roles, sizes)
    base = replace(base, objection_to=partial(_objection, base))
    parts = [Expanded(clique_set, named), *_topology_parts(clique_set, named, context)]
    parts += (Count(obj["spec", "replicas"], 0), Wiring())
    for clique in clique_set.cliques:
        spec = clique.at["spec"]
        parts += (Count(spec["replicas"], 0), Count(spec["minAvailable"], 1))
    for group in clique_set.groups:
        parts += (Count(group.at["replicas"], 1), Count(group.at["minAvailable"], 1))
    # The scheduler passes over a class that does not exist, and the pods never get this one.
    priority_class = clique_set.template["priorityClassName"]
    parts.append(PriorityClassName(priority_class, certain=False))
    return Workload(
        POD_CLIQUE_SET,
        obj,
        clique_set.name,
        context.namespace,
        read_metadata(obj["metadata"]),
        roles,
        clique_set.template,
        parts=tuple(parts),
        gangs=(base, *scaled),
        is_gang_by_kind=True,
    )
