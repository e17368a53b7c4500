"""The names that Grove passes on to KAI: the queue, the topology, and those of the subgroups."""

from collections.abc import Iterator

from webhook.cluster.releases import KAI_0_15
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.kinds import Ref
from webhook.model.finding import Problem
from webhook.model.queue import NO_QUEUES, QueueRef
from webhook.model.wording import quoted
from webhook.rules.named_topologies import (
    TOPOLOGY_MISSING,
)
from webhook.rules.structure import (
    SCHEDULER_NAME_MISSING,
    SUBGROUP_NAME_INVALID,
)
from webhook.schedulers.kai.kinds import QUEUE_LABEL, SCHEDULER_NAME, TOPOLOGY
from webhook.schedulers.kai.queues import queue_tree
from webhook.workloads.grove.bindings import written_name
from webhook.workloads.grove.kinds import BINDING
from webhook.workloads.grove.rules import CLIQUE_SET_CONFLICT, Expanded, conflict
from webhook.workloads.grove.template import CliqueSet


def named_scheduler(clique_set: CliqueSet) -> str:
    names = (each.at["spec", "podSpec", "schedulerName"].text() for each in clique_set.cliques)
    return next(filter(None, names), "")


def scheduler_name_of(clique_set: CliqueSet, context: Context) -> str:
    """We cannot see the operator's default, so any sign of KAI decides. Empty with none."""
    signs = (
        written_queues(clique_set),
        queue_tree(context).queues,
        context.policy.default_queue,
    )
    return named_scheduler(clique_set) or (SCHEDULER_NAME if any(signs) else "")


def written_queues(clique_set: CliqueSet) -> list[Field]:
    """Return the queues that the set and its cliques name, in a label or else an annotation."""
    found = []
    for metadata in (clique_set.obj["metadata"], *(clique.at for clique in clique_set.cliques)):
        sides = (metadata[side, QUEUE_LABEL] for side in ("labels", "annotations"))
        found += [at for at in sides if at.text()][:1]
    return found


def queue_of_set(clique_set: CliqueSet, context: Context) -> QueueRef | None:
    if scheduler_name_of(clique_set, context) != SCHEDULER_NAME:
        return None
    if written := written_queues(clique_set):
        return QueueRef(
            written[0].text(), written[0], NO_QUEUES, certain=bool(named_scheduler(clique_set))
        )
    if not named_scheduler(clique_set):  # Grove's own examples name neither.
        return None
    # Older versions leave the choice to KAI's pod-grouper, and newer ones refuse the set.
    at = clique_set.obj["metadata", "labels", QUEUE_LABEL]
    places = (clique_set.obj["metadata"], *(clique.at for clique in clique_set.cliques))
    by_project = any(metadata["labels", "project"] for metadata in places)
    return QueueRef("", at, NO_QUEUES, "default", certain=not by_project)


SAME_NAME = "Ask an operator to give the binding the name of its KAI Topology."


def _read_kai_reference(obj: Field) -> str:
    bound = obj["spec", "schedulerTopologyBindings"].each()
    on_kai = (each for each in bound if each["schedulerName"].text() == SCHEDULER_NAME)
    return next((each["topologyReference"].text() for each in on_kai), "")


def why_lost_on_kai(name: str, context: Context) -> str:
    """Grove gives KAI the binding's own name, whichever Topology the binding refers to."""
    stored = context.cluster.state.get(Ref(BINDING, "", name))
    reference = stored.read_if_sound(_read_kai_reference) if stored else ""
    if not reference:  # Grove then makes a Topology of that name itself.
        return ""
    if context.cluster.find(TOPOLOGY, name) or (
        reference == name and not context.cluster[TOPOLOGY].complete
    ):
        return ""
    return f"Grove asks KAI for a Topology named {quoted(name)}, like the binding, and it has none"


@check(SUBGROUP_NAME_INVALID, Expanded)
def dot_in_name(expanded: Expanded, context: Context) -> Iterator[Problem]:
    owner = expanded.clique_set
    scheduler, metadata = scheduler_name_of(owner, context), owner.obj["metadata"]
    if scheduler not in ("", SCHEDULER_NAME):
        return
    parts = (*(each.at for each in owner.cliques), *(each.at for each in owner.groups))
    for at in (metadata["name"] or metadata["generateName"], *(part["name"] for part in parts)):
        if "." in at.text():
            message = f"{quoted(at.value)} becomes part of KAI subgroup names, which allow no dot"
            hint = f"Use {quoted(at.text().replace('.', '-'))}."
            problem = Problem(at, message, hint, at.text(), certain=bool(named_scheduler(owner)))
            yield from KAI_0_15.brings(problem, context.cluster)


@check(SCHEDULER_NAME_MISSING, Expanded)
def scheduler_not_named(expanded: Expanded, _: Context) -> Iterator[Problem]:
    owner = expanded.clique_set
    levels = (at for pack in owner.packs for at in pack.written.levels)
    at = next(levels, None) or next(iter(written_queues(owner)), None)
    if at and not named_scheduler(owner):
        message = (
            "no clique has a schedulerName, and unless Grove is told otherwise such a set goes to "
            "default-scheduler, which ignores levels and queues"
        )
        yield Problem(at, message, f"Give the cliques schedulerName: {SCHEDULER_NAME}.")


@check(TOPOLOGY_MISSING, Expanded)
def topology_lost_on_kai(expanded: Expanded, context: Context) -> Iterator[Problem]:
    """This is never certain, since a later Grove may pass on the binding's reference."""
    owner, at = expanded.clique_set, written_name(expanded.clique_set)
    is_on_kai = scheduler_name_of(owner, context) in ("", SCHEDULER_NAME)
    if at and is_on_kai and (why := why_lost_on_kai(at.text(), context)):
        yield Problem(at, f"{why}, so no gang with a level is placed", SAME_NAME, certain=False)


@check(CLIQUE_SET_CONFLICT, Expanded)
def queues_conflict(expanded: Expanded, context: Context) -> Iterator[Problem]:
    if scheduler_name_of(expanded.clique_set, context) == SCHEDULER_NAME:
        yield from conflict("queue", written_queues(expanded.clique_set))
