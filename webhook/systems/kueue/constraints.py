"""Pod-set annotations as the model's constraints.

Kueue places each pod set by itself, or two that share a group name. So the job's constraint is
that of its training pods, and binds only them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from webhook.cluster.core import NODE
from webhook.contracts import Context, Subject
from webhook.model.annotations import TOPOLOGY_PREFERRED, TOPOLOGY_REQUIRED
from webhook.model.finding import Problem, Unknown
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.job import Job
from webhook.model.topology import UNCONSTRAINED, Constraint, Source, Topology
from webhook.model.wording import closest, listed, quoted
from webhook.policy.validation import AUTO, NONE
from webhook.rules.registry import RULES
from webhook.rules.topology import LEVEL_UNKNOWN, Choice, unknown_level
from webhook.systems.kueue.objects import Route
from webhook.systems.kueue.podsets import PREFERRED, REQUIRED, Request, Slice
from webhook.systems.kueue.topology import level_of, topology_for

_LEVELS_UNKNOWN = "the levels of the queue's flavors are not known"


class Placed(NamedTuple):
    """A job in a Kueue queue. The topology is that of its main pod set."""

    job: Job
    main: Request
    requests: tuple[Request, ...]
    route: Route
    topology: Topology


def with_constraints(gang: Gang, placed: Placed, context: Context) -> Subject:
    main, topology = placed.main, placed.topology
    pod_sets = {each.name: each for each in gang.pod_sets if each.is_concurrent}
    units: dict[tuple[str, str], list[Request]] = {main.unit: []}
    for request in placed.requests:
        if request.stage.name in pod_sets:
            units.setdefault(request.unit, []).append(request)
    ours, *others = units.values()

    def is_bound(unit: list[Request]) -> bool:
        # Another flavor's domains are not in this tree.
        root = unit[0].labels and topology_for(unit[0], placed.route, context).root
        return root is topology.root

    bound = [_group(unit, pod_sets, topology) for unit in others if is_bound(unit)]
    in_subgroups = {each.name for top in bound for group in top.walk() for each in group.pod_sets}
    free = tuple(each for name, each in pod_sets.items() if name not in in_subgroups)
    whole = Group(gang.name, free, subgroups=tuple(bound))
    if not main.written:
        return Subject((gang._replace(group=whole),))

    constraint = _constraint(main, topology)._replace(source=_source(placed, context))
    group = _group(ours, pod_sets, topology)._replace(name=gang.name, constraint=constraint)
    parts: list[object] = []
    if others:  # As a part it is checked for fit, and no limit is counted twice.
        parts.append(gang._replace(group=whole, queue=None, priority_classes=()))
        parts += _not_together(placed, constraint, [ours, *others])
    if main.at(REQUIRED) and not constraint.required and not topology.known:
        parts.append(Choice(unknown=_LEVELS_UNKNOWN))
    return Subject((gang._replace(group=group),), tuple(parts))


def _constraint(request: Request, topology: Topology) -> Constraint:
    if request.mode not in (REQUIRED, PREFERRED):
        return Constraint(at=next(iter(request.written.values()), UNCONSTRAINED.at))
    at = request.at(request.mode)
    level = level_of(at.text(), topology)
    hard, soft = (level, None) if request.mode == REQUIRED else (None, level)
    return Constraint(hard, soft, "native", at)


def _source(placed: Placed, context: Context) -> Source:
    """What an annotation of ours cannot replace counts as the job's own, which wins over it."""
    job, main = placed.job, placed.main
    if main.mode and job.is_own(main.at(main.mode)):
        return "native"
    required, preferred = (
        job.metadata.annotation(key).text().strip()
        for key in (TOPOLOGY_REQUIRED, TOPOLOGY_PREFERRED)
    )
    if not main.mode or not (required or preferred):
        return "runtime"
    if required in ("", NONE):
        wanted = "" if preferred in ("", NONE) else PREFERRED
    else:
        wanted = PREFERRED if required == AUTO and not context.cluster[NODE].complete else REQUIRED
    return "runtime" if wanted == main.mode else "native"


def _group(unit: Sequence[Request], pod_sets: dict[str, PodSet], topology: Topology) -> Group:
    names = [request.stage.name for request in unit]
    members = tuple(pod_sets[name] for name in names)
    group = Group("+".join(names), members, _constraint(unit[0], topology))
    return _sliced(group, unit[0].slices, topology) if len(unit) == 1 else group


def _sliced(group: Group, slices: Sequence[Slice], topology: Topology) -> Group:
    (pod_set,) = group.pod_sets
    if not slices or slices[0].size > pod_set.pods:
        return group
    (label, size, at), *inner = slices
    copies, rest = divmod(pod_set.pods, size)
    constraint = Constraint(level_of(label, topology), None, "native", at)
    one = Group(f"{group.name}/slice", (pod_set._replace(pods=size),), constraint, copies=copies)
    return group._replace(
        pod_sets=(pod_set._replace(pods=rest),) if rest else (),
        subgroups=(_sliced(one, inner, topology),),
    )


def _not_together(
    placed: Placed, constraint: Constraint, units: list[list[Request]]
) -> Iterator[Choice]:
    wish = placed.job.metadata.annotation(TOPOLOGY_REQUIRED)
    if constraint.required and wish.text().strip() not in ("", NONE):
        ours, *others = ([request.stage.name for request in unit] for unit in units)
        message = (
            f"Kueue keeps the pods of {listed(ours)} in one {constraint.required.name}, but places "
            f"those of {listed(name for names in others for name in names)} by themselves"
        )
        hint = "It can join only two pod sets, one of a single pod, that may use the same nodes."
        yield Choice(unmet=(Problem(wish, message, hint),))


@LEVEL_UNKNOWN.on(Placed)
def level_not_offered(placed: Placed, context: Context) -> Iterator[Problem]:
    for request in placed.requests:
        if not request.labels:
            continue
        topology = topology_for(request, placed.route, context)
        if not topology.known:
            raise Unknown(_LEVELS_UNKNOWN)
        offered = [level.label for level in topology.levels]
        for label, at in request.labels.items():
            if label not in offered:
                named = topology.level(label)  # Kueue itself takes only node labels.
                close = named.label if named else closest(label, offered)
                yield unknown_level(label, at, topology, context)._replace(
                    message=f"no flavor of the queue that the pods of {request.stage.name} can "
                    f"use has the topology level {quoted(label)}",
                    hint=(f'Did you mean "{close}"? ' if close else "")
                    + f"Known levels: {listed(offered)}.",
                )


@RULES["subgroup-wider-than-group"].on(Placed)
def slice_wider_than_preferred(placed: Placed, _: Context) -> Iterator[Problem]:
    """To Kueue a preferred level bounds the slices, as a required one does."""
    for request in placed.requests if placed.topology.known else ():
        preferred = level_of(request.at(PREFERRED).text(), placed.topology)
        for outermost in request.slices[:1]:
            level = level_of(outermost.label, placed.topology)
            if level and preferred and level.rank > preferred.rank:
                message = (
                    f"the slices of {request.stage.name} allow {level.name}, "
                    f"which is wider than its preferred {preferred.name}"
                )
                yield Problem(outermost.at, message, excess=level.rank - preferred.rank)
