"""Pod-set annotations as the model's constraints.

Kueue places each pod set by itself, or two that share a group name. So the job's constraint is
that of its training pods, and binds only them.
"""

from collections.abc import Iterator, Sequence

from webhook.cluster.core import NODE
from webhook.contracts import Context, SchedulerView, check
from webhook.model.annotations import TOPOLOGY_REQUIRED
from webhook.model.finding import Problem, Unknown
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.topology import (
    UNCONSTRAINED,
    Constraint,
    LevelChoice,
    Objection,
    Source,
    Topology,
)
from webhook.model.wording import closest, listed, quoted
from webhook.planning.topology_request import request_of
from webhook.policy.validation import AUTO, NONE
from webhook.rules.confinement import Apart, OwnLevel
from webhook.rules.topology import LEVEL_UNKNOWN, SUBGROUP_WIDER, unknown_level
from webhook.schedulers.kueue.forecast import QueuedPodSets
from webhook.schedulers.kueue.keys import PREFERRED, REQUIRED
from webhook.schedulers.kueue.kinds import NAME
from webhook.schedulers.kueue.podsets import PodSetRequest, PodSlice, units_of
from webhook.schedulers.kueue.topology import level_of, topology_for
from webhook.structs import Part, replace

_LEVELS_UNKNOWN = "the levels of the queue's flavors are not known"
_EACH_BY_ITSELF = Objection(
    "Kueue picks a domain for each pod template by itself",
    "Put the pods that have devices in one template, or ask an operator for an exception.",
)


def with_constraints(gang: Gang, queued: QueuedPodSets, context: Context) -> SchedulerView:
    main, topology = queued.main, queued.topology
    pod_sets = {each.name: each for each in gang.pod_sets if each.is_concurrent}
    units: dict[tuple[str, str], list[PodSetRequest]] = {main.unit: []}
    for request in queued.requests:
        if request.role.name in pod_sets:
            units.setdefault(request.unit, []).append(request)
    ours, *others = units.values()

    def is_bound(unit: list[PodSetRequest]) -> bool:
        # Another flavor's domains are not in this tree.
        root = unit[0].labels and topology_for(unit[0], queued.route, context).root
        return root is topology.root

    bound = [_group(unit, pod_sets, topology) for unit in others if is_bound(unit)]
    in_subgroups = {each.name for top in bound for group in top.walk() for each in group.pod_sets}
    free = tuple(each for name, each in pod_sets.items() if name not in in_subgroups)
    whole = Group(gang.name, free, subgroups=tuple(bound))
    parts = list(_for_limits(queued, context) if context.policy.policies else ())
    if not main.written:
        return SchedulerView(replace(gang, group=whole), tuple(parts))

    constraint = replace(_constraint(main, topology), source=_source(queued, context))
    group = replace(_group(ours, pod_sets, topology), name=gang.name, constraint=constraint)
    also_fitted = (replace(gang, group=whole, queue=None, priority_classes=()),) if others else ()
    if others:
        parts += _not_together(queued, constraint, [ours, *others])
    if main.at(REQUIRED) and not constraint.required and not topology.known:
        parts.append(LevelChoice(unknown=_LEVELS_UNKNOWN))
    return SchedulerView(replace(gang, group=group), tuple(parts), also_fitted)


def _for_limits(queued: QueuedPodSets, context: Context) -> Iterator[Part]:
    sets = tuple(tuple(each.role for each in unit) for unit in units_of(queued.requests))
    yield Apart(NAME, sets, _EACH_BY_ITSELF)
    if not queued.main.written:
        return
    hint = f"Give their pod template the annotation {REQUIRED}."
    for request in (each for each in queued.requests if each.unit != queued.main.unit):
        topology = (
            topology_for(request, queued.route, context) if request.labels else queued.topology
        )
        role, required = request.role, _constraint(request, topology).required
        yield OwnLevel((role,), topology, required, f"the pods of {role.name}", hint)


def _constraint(request: PodSetRequest, topology: Topology) -> Constraint:
    if request.mode not in (REQUIRED, PREFERRED):
        return Constraint(at=next(iter(request.written.values()), UNCONSTRAINED.at))
    at = request.at(request.mode)
    level = level_of(at.text(), topology)
    hard, soft = (level, None) if request.mode == REQUIRED else (None, level)
    return Constraint(hard, soft, "native", at)


def _source(queued: QueuedPodSets, context: Context) -> Source:
    """What an annotation of ours cannot replace counts as the job's own, which wins over it."""
    workload, main = queued.workload, queued.main
    if main.mode and workload.is_own(main.at(main.mode)):
        return "native"
    request = request_of(workload.obj, context)
    if not main.mode or request.source != "annotation":
        return "runtime"
    wanted = PREFERRED if request.levels else ""
    if request.required and request.required in request.levels:
        is_guess = request.required.word == AUTO and not context.cluster[NODE].complete
        wanted = PREFERRED if is_guess else REQUIRED
    return "runtime" if wanted == main.mode else "native"


def _group(unit: Sequence[PodSetRequest], pod_sets: dict[str, PodSet], topology: Topology) -> Group:
    names = [request.role.name for request in unit]
    members = tuple(pod_sets[name] for name in names)
    group = Group("+".join(names), members, _constraint(unit[0], topology))
    return _sliced(group, unit[0].slices, topology) if len(unit) == 1 else group


def _sliced(group: Group, slices: Sequence[PodSlice], topology: Topology) -> Group:
    (pod_set,) = group.pod_sets
    if not slices or slices[0].size > pod_set.pods:
        return group
    outer, *inner = slices
    size = outer.size
    copies, rest = divmod(pod_set.pods, size)
    constraint = Constraint(level_of(outer.label, topology), None, "native", outer.at)
    one = Group(f"{group.name}/slice", (replace(pod_set, pods=size),), constraint, copies=copies)
    return replace(
        group,
        pod_sets=(replace(pod_set, pods=rest),) if rest else (),
        subgroups=(_sliced(one, inner, topology),),
    )


def _not_together(
    queued: QueuedPodSets, constraint: Constraint, units: list[list[PodSetRequest]]
) -> Iterator[LevelChoice]:
    asked = queued.workload.metadata.annotation(TOPOLOGY_REQUIRED)
    if constraint.required and asked.text().strip() not in ("", NONE):
        ours, *others = ([request.role.name for request in unit] for unit in units)
        message = (
            f"Kueue keeps the pods of {listed(ours)} in one {constraint.required.name}, but places "
            f"those of {listed(name for names in others for name in names)} by themselves"
        )
        hint = "It joins only two pod sets, one of a single pod, where one domain can hold both."
        yield LevelChoice(unmet=(Problem(asked, message, hint),))


@check(LEVEL_UNKNOWN, QueuedPodSets)
def level_not_offered(queued: QueuedPodSets, context: Context) -> Iterator[Problem]:
    for request in queued.requests:
        if not request.labels:
            continue
        topology = topology_for(request, queued.route, context)
        if not topology.known:
            raise Unknown(_LEVELS_UNKNOWN)
        offered = [level.label for level in topology.levels]
        for label, at in request.labels.items():
            if label not in offered:
                named = topology.level(label)  # Kueue itself takes only node labels.
                close = named.label if named else closest(label, offered)
                yield replace(
                    unknown_level(label, at, topology, context),
                    message=f"no flavor of the queue that the pods of {request.role.name} can "
                    f"use has the topology level {quoted(label)}",
                    hint=(f'Did you mean "{close}"? ' if close else "")
                    + f"Known levels: {listed(offered)}.",
                )


@check(SUBGROUP_WIDER, QueuedPodSets)
def slice_wider_than_preferred(queued: QueuedPodSets, _: Context) -> Iterator[Problem]:
    """To Kueue a preferred level bounds the slices, as a required one does."""
    for request in queued.requests if queued.topology.known else ():
        preferred = level_of(request.at(PREFERRED).text(), queued.topology)
        for outermost in request.slices[:1]:
            level = level_of(outermost.label, queued.topology)
            if level and preferred and level.rank > preferred.rank:
                message = (
                    f"the slices of {request.role.name} allow {level.name}, "
                    f"which is wider than its preferred {preferred.name}"
                )
                yield Problem(outermost.at, message, excess=level.rank - preferred.rank)
