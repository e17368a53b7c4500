"""The gangs that Grove makes of a PodCliqueSet, as KAI sees them.

KAI's pod-grouper still reads the workload's labels and annotations. Grove's later releases write
the PodGroup without it, so what rests on those only warns.
"""

from collections.abc import Callable, Iterator, Mapping

from webhook.contracts import Context, Doubted, SchedulerView, View, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Gang, Group, flattened
from webhook.model.named_topology import NamedTopology, WrittenConstraint
from webhook.model.queue import QueueRef
from webhook.model.topology import Constraint
from webhook.model.wording import amount_text, quoted
from webhook.model.workload import Injection, Role, Workload, label
from webhook.planning.named_topology import obstructed
from webhook.rules.priority import PriorityClassName
from webhook.rules.structure import GANG_NOT_FORMED
from webhook.schedulers.kai.common_domain import Offered
from webhook.schedulers.kai.gpu_sharing import SharingPods
from webhook.schedulers.kai.keys import KEY_IGNORED, TOPOLOGY_KEYS, Keys
from webhook.schedulers.kai.kinds import (
    NAME,
    NODE_POOL_LABEL,
    PREEMPTIBILITY_LABEL,
    PRIORITY_CLASS_LABEL,
    PROJECT_LABEL,
    QUEUE_LABEL,
)
from webhook.schedulers.kai.labelled_nodes import OnLabelledNodes
from webhook.schedulers.kai.node_pools import pools_of
from webhook.schedulers.kai.pairing import KaiPairing
from webhook.schedulers.kai.placement import as_placed
from webhook.schedulers.kai.preemptibility import PREEMPTIBILITIES, Standing, standing_of
from webhook.schedulers.kai.queues import (
    DEFAULT_QUEUE,
    QueuedGang,
    first_overrun,
    project_queue,
    queue_ref,
)
from webhook.schedulers.kai.sizes import Sizes, may_fit, sizes_of
from webhook.schedulers.kai.topology import constraint_parts, kai_topology
from webhook.structs import Part, replace

_BY_VERSION = "Not every release of Grove passes KAI's annotations on."


class CliqueSetPairing(KaiPairing, frozen=True, kw_only=True):
    roles_by_name: Mapping[str, Role]
    priority_class: Field  # It goes into each gang, and not into the pods.
    # Given the workload's constraint, returns all gangs as subgroups. None: there is only one.
    all_gangs: Callable[[Constraint], Group] | None


class _Set(Part, frozen=True):
    """The workload, with the gang that it starts with."""

    workload: Workload
    queued: QueuedGang
    sizes: Sizes
    all_gangs: Callable[[Constraint], Group] | None


def _standings(
    workload: Workload, roles: list[Role], stated: CliqueSetPairing
) -> Iterator[Standing]:
    """The workload's label comes first, then its own class, and then what the pods say."""
    labels = [workload.metadata.label(key) for key in (PREEMPTIBILITY_LABEL, PRIORITY_CLASS_LABEL)]
    own = labels[1].text() or stated.priority_class.text()
    for role in roles:
        standing = standing_of(role, *labels)
        yield Standing(standing.preemptibility, own) if own else standing


def _project_queues(workload: Workload, roles: list[Role], context: Context) -> list[QueueRef]:
    own, refs = workload.metadata.label(PROJECT_LABEL), {}
    for of_pod in (role.pod_metadata.label for role in roles):
        if (at := own or of_pod(PROJECT_LABEL)).text():
            name = project_queue(at, of_pod(NODE_POOL_LABEL))
            refs[name] = queue_ref(name, at, "native", context, certain=False)
    return list(refs.values())


def _in_queue(workload: Workload, gang: Gang, roles: list[Role], context: Context) -> Gang:
    if (stated := gang.queue) is None:
        return gang
    name = stated.name or DEFAULT_QUEUE
    return replace(
        gang,
        queue=queue_ref(name, stated.at, stated.source, context, stated.certain),
        other_queues=() if stated.name else tuple(_project_queues(workload, roles, context)),
    )


def _with_annotations(gang: Gang, written: WrittenConstraint, context: Context) -> Gang:
    """KAI's annotations fill in whichever level the operator leaves out."""
    own, topology = gang.constraint, gang.topology
    named = NamedTopology(topology, {level.label: level for level in topology.levels})
    if not own.is_set and written.name.text() != topology.name:
        named = kai_topology(written.name.text(), context)
    added = written.constraint(named)
    constraint = replace(
        added, required=own.required or added.required, preferred=own.preferred or added.preferred
    )
    group = replace(gang.group, pod_sets=tuple(flattened(gang.group)), subgroups=())
    return replace(
        gang,
        group=replace(group, constraint=constraint),
        topology=named.topology,
        queue=None,
        doubt=_BY_VERSION,
    )


def read_stated(workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    stated = workload.pairing(NAME, CliqueSetPairing)
    roles, own = (
        [stated.roles_by_name[each.name] for each in gang.pod_sets],
        workload.metadata.label,
    )
    is_base = gang is workload.gangs[0]
    pools = pools_of(own(NODE_POOL_LABEL), roles)
    sizes = sizes_of(roles, pools, context)
    gang = _in_queue(workload, gang, roles, context)
    gang = replace(gang, min_resources=sizes.in_queue(gang.group) or gang.min_resources)

    keys = Keys(workload, lifts=False)
    written = WrittenConstraint(*(keys.get("annotations", key) for key in TOPOLOGY_KEYS))
    parts, also_fitted = list[Part](), list[Gang]()
    if written.levels and (written.name.text() or gang.constraint.is_set):
        also_fitted.append(as_placed(_with_annotations(gang, written, context), sizes, context))
        parts.append(Offered(also_fitted[0], sizes.pool))
    if any(at.text() for at in written.fields) and not gang.constraint.is_set:
        parts += (Doubted(each, _BY_VERSION) for each in constraint_parts(written, context))
    if written.levels:
        why = f"KAI would combine it with the annotation {written.levels[0].path[-1]}"
        support = obstructed(why, "Remove KAI's topology annotations from the set.")
        gang = replace(gang, topology=replace(gang.topology, support=support))

    gang = as_placed(gang, sizes, context, all_gangs=stated.all_gangs if is_base else None)
    by_label = [
        metadata.label(key)
        for metadata in (workload.metadata, *(role.pod_metadata for role in roles))
        for key in (PRIORITY_CLASS_LABEL, PREEMPTIBILITY_LABEL)
    ]
    queued = QueuedGang(gang, tuple(_standings(workload, roles, stated)), pools, not any(by_label))
    parts += (queued, OnLabelledNodes(gang), *([] if also_fitted else [Offered(gang, sizes.pool)]))
    if is_base:
        parts += (PriorityClassName(at, certain=False) for at in by_label[::2] if at)
        parts += (_Set(workload, queued, sizes, stated.all_gangs), *map(SharingPods, roles))
    if gang.doubt:
        parts = [each if type(each) is Doubted else Doubted(each, gang.doubt) for each in parts]
    return SchedulerView(gang, tuple(parts), tuple(also_fitted))


def inject_stated(view: View, context: Context) -> Injection:
    """Some releases of Grove pass on only the label, so an annotation is copied into that."""
    workload, ref = view.workload, view.gang.queue
    if ref and ref.source != "default":
        return {label(QUEUE_LABEL): ref.name} if "annotations" in ref.at.path else {}
    default = context.policy.default_queue
    return {label(QUEUE_LABEL): default} if default and workload.roles else {}


@check(KEY_IGNORED, _Set)
def queue_only_annotated(whole: _Set, _: Context) -> Iterator[Problem]:
    ref = whole.queued.gang.queue
    if ref and "annotations" in ref.at.path and not whole.workload.metadata.label(QUEUE_LABEL):
        message = f"up to Grove alpha.12, {QUEUE_LABEL} reaches KAI only as a label"
        yield Problem(ref.at, message, "Make it a label.")


@check(GANG_NOT_FORMED, _Set)
def preemptibility_invalid(whole: _Set, _: Context) -> Iterator[Problem]:
    at = whole.workload.metadata.label(PREEMPTIBILITY_LABEL)
    if at.text() and at.text() not in PREEMPTIBILITIES:
        message = f"KAI makes no PodGroup for a set whose preemptibility is {quoted(at.value)}"
        yield Problem(at, message, f"Use {' or '.join(PREEMPTIBILITIES)}.", certain=False)


GANGS_EXCEED_ROOM = Rule(
    "gangs-exceed-room",
    "warning",
    "never-starts",
    summary="Each gang of a PodCliqueSet fits alone, but its queue or the nodes never hold all.",
    remedy="Lower the replicas of the set or of its scaling groups, or use more room.",
    needs_job=True,
)


@check(GANGS_EXCEED_ROOM, _Set)
def gangs_exceed_room(whole: _Set, context: Context) -> Iterator[Problem]:
    """A gang that runs keeps its room, so the later ones wait for good."""
    queued, sizes, gang = whole.queued, whole.sizes, whole.queued.gang
    if whole.all_gangs is None:
        return
    every = whole.all_gangs(gang.constraint)
    need, outcome = sizes.in_queue(every), "so some of them never start"
    found = first_overrun(queued, need, context)
    if found and not first_overrun(queued, gang.min_resources, context):
        overrun, noun = found
        resource, limit, queue = overrun.resource, overrun.limit, overrun.queue
        yield Problem(
            gang.at,
            f"the set's gangs need {amount_text(need[resource].nanos, resource)} {resource} "
            f"together, but the {noun} of queue {quoted(queue.name)} is "
            f"{amount_text(limit.nanos, resource)}, {outcome}",
        )

    root = gang.topology.root
    if not may_fit(sizes.on_nodes(every), root, context) and may_fit(gang.group, root, context):
        yield Problem(gang.at, f"the nodes cannot hold all of the set's gangs at once, {outcome}")
