"""A PodCliqueSet on KAI."""

from functools import partial

from webhook.cluster.core import NODE
from webhook.contracts import Context, Pair
from webhook.model.topology import Topology, TopologySupport
from webhook.model.workload import Workload
from webhook.pairs.kai.podcliqueset_gangs import (
    CliqueSetPairing,
    gangs_exceed_room,
    inject_stated,
    preemptibility_invalid,
    queue_only_annotated,
    read_stated,
)
from webhook.pairs.kai.podcliqueset_names import (
    SAME_NAME,
    dot_in_name,
    named_scheduler,
    queue_of_set,
    queues_conflict,
    scheduler_name_of,
    scheduler_not_named,
    topology_lost_on_kai,
    why_lost_on_kai,
)
from webhook.planning.named_topology import obstructed
from webhook.planning.topology_request import request_of
from webhook.schedulers.kai.integration import KAI
from webhook.schedulers.kai.kinds import SCHEDULER_NAME
from webhook.schedulers.kai.labelled_nodes import attempts_of_kai, objection_of_kai
from webhook.structs import replace
from webhook.workloads.grove.bindings import Form, form_of
from webhook.workloads.grove.gangs import all_gangs
from webhook.workloads.grove.kinds import POD_CLIQUE_SET
from webhook.workloads.grove.rules import Expanded
from webhook.workloads.grove.template import CliqueSet

_DEFAULT_UNSEEN = "The set names no scheduler, so Grove may not give it to KAI."


def _support(clique_set: CliqueSet, topology: Topology, context: Context) -> TopologySupport:
    scheduler, form = scheduler_name_of(clique_set, context), form_of(clique_set, context.cluster)
    is_elsewhere = scheduler not in ("", SCHEDULER_NAME)
    if (is_elsewhere or form is Form.NONE) and request_of(
        clique_set.obj, context
    ).is_mere_default_preference:
        return TopologySupport()
    if is_elsewhere:
        why = f"Grove passes no constraint on to {scheduler}"
        return obstructed(why, f"Use schedulerName: {SCHEDULER_NAME}.")
    if form is Form.NONE:
        return obstructed("this version of Grove has no levels", "Upgrade Grove.")
    if why := why_lost_on_kai(topology.name, context):
        return obstructed(why, SAME_NAME)
    at_best = topology.support
    return at_best if form is Form.PACK else replace(at_best, preferred=False, both=False)


def _with_queue_and_levels(workload: Workload, context: Context) -> Workload:
    """A set that names no scheduler may reach KAI too, so its level is chosen with KAI in mind."""
    clique_set = workload.part(Expanded).clique_set
    name, queue = scheduler_name_of(clique_set, context), queue_of_set(clique_set, context)
    doubt = "" if name == named_scheduler(clique_set) else _DEFAULT_UNSEEN
    base, *scaled = (
        replace(gang, queue=queue, takes_queue=name in ("", SCHEDULER_NAME), doubt=doubt)
        for gang in workload.gangs
    )
    topology = replace(base.topology, support=_support(clique_set, base.topology, context))
    placed = replace(
        base,
        topology=topology,
        objection_to=lambda wanted: base.objection_to(wanted) or objection_of_kai(base, wanted),
        placer=partial(attempts_of_kai, context.cluster[NODE], topology),
    )
    return replace(workload, gangs=(placed, *scaled))


def _pairing(workload: Workload, context: Context) -> CliqueSetPairing:
    clique_set, (base, *scaled) = workload.part(Expanded).clique_set, workload.gangs
    return CliqueSetPairing(
        is_selected=scheduler_name_of(clique_set, context) == SCHEDULER_NAME,
        roles_by_name={role.name: role for role in reversed(workload.roles)},
        priority_class=clique_set.template["priorityClassName"],
        all_gangs=all_gangs(clique_set, base, scaled),
    )


PAIR = Pair(
    (POD_CLIQUE_SET,),
    KAI,
    _pairing,
    checks=(
        dot_in_name,
        queues_conflict,
        scheduler_not_named,
        topology_lost_on_kai,
        queue_only_annotated,
        preemptibility_invalid,
        gangs_exceed_room,
    ),
    amend=_with_queue_and_levels,
    read=read_stated,
    inject=inject_stated,
)
