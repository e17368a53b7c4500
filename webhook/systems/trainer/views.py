"""A job as each of its schedulers sees it, and which of two gets the topology constraint.

A scheduler in front that is given a level picks the nodes itself. A hard constraint for the one
behind it must then follow from that pick, or the pods wait for ever on the nodes they were given.
"""

from dataclasses import replace
from typing import NamedTuple

from webhook.contracts import Context, Scheduler, Subject
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.job import Job
from webhook.model.topology import CLUSTER, Domain, Level
from webhook.rules.topology import Choice
from webhook.systems.choosing import Front, choose
from webhook.systems.trainer.stages import NO_RUNTIME, plain_gang

_MULTIKUEUE = "kueue.x-k8s.io/multikueue"
_WISHES = ("annotation", "policy")
_NO_NODES = Domain(CLUSTER.name, CLUSTER, ())


class View(NamedTuple):
    """One scheduler's view of a job. The gang has the constraint that the job has by itself."""

    scheduler: Scheduler | None
    gang: Gang
    parts: tuple[object, ...]
    choice: Choice

    @property
    def chosen(self) -> Gang:
        return self.gang.constrained(self.choice.constraint)


def views_of(job: Job, context: Context) -> list[View]:
    """The schedulers that place the pods come first."""
    claiming = [scheduler for scheduler in context.schedulers if scheduler.claims(job)]
    behind = [scheduler for scheduler in claiming if not scheduler.is_in_front]
    first = next((_view(job, each, context) for each in claiming if each.is_in_front), None)
    front = _front_in(first.parts) if first else None
    if first is None or front is None:
        views = _among_equals(
            [_view(job, s, context) for s in behind] or [_view(job, None, context)]
        )
        if first:  # It does not manage this job, but has something to say about it.
            views[0] = views[0]._replace(parts=(*views[0].parts, *first.parts))
        return views

    # The pods reach the others with the node selectors and tolerations that the first one adds.
    filters = {pod_set.name: pod_set.node_filter for pod_set in first.gang.pod_sets}
    job = replace(job, stages=tuple(s._replace(node_filter=filters[s.name]) for s in job.stages))
    views = _among_equals([_view(job, scheduler, context) for scheduler in behind])
    if first.choice.constraint.is_set:
        return [*(_following(view, first, job, context) for view in views), first]
    if front.picks_nodes:
        return [*(_overruled(view, first) for view in views), first]
    return _either(views, first)


def _front_in(parts: tuple[object, ...]) -> Front | None:
    return next((part for part in parts if isinstance(part, Front)), None)


def _view(job: Job, scheduler: Scheduler | None, context: Context) -> View:
    gang = plain_gang(job, scheduler, context)
    parts: tuple[object, ...] = ()
    if scheduler:
        seen = scheduler.read(job, gang, context)
        if job.obj["spec", "managedBy"].text() == _MULTIKUEUE:
            seen = _in_another_cluster(seen, scheduler)
        (gang,), parts = seen.gangs, seen.parts
    if job.is_template:
        choice = Choice(gang.constraint)
    elif job.is_estimate:  # The runtime decides the scheduler, and may have a constraint.
        choice = Choice(gang.constraint, unknown=NO_RUNTIME)
    elif scheduler:
        default, front = scheduler.default_constraint(gang, context), _front_in(parts)
        choice = choose(gang, job.obj, context, default, front.scope if front else "")
    else:
        choice = choose(gang, job.obj, context)
    return View(scheduler, gang, parts, choice)


def _in_another_cluster(seen: Subject, scheduler: Scheduler) -> Subject:
    """Only the queue in front is here. Our nodes, and the queues behind it, prove nothing."""
    (gang,) = seen.gangs
    gang = replace(gang, topology=replace(gang.topology, root=_NO_NODES, faults=()))
    if scheduler.is_in_front:
        return Subject((gang,), tuple(part for part in seen.parts if not isinstance(part, Gang)))
    queue = gang.queue and replace(gang.queue, certain=False)
    return Subject((replace(gang, queue=queue, topology=replace(gang.topology, known=False)),))


def _is_granted(choice: Choice) -> bool:
    return choice.constraint.is_set and choice.constraint.source != "default"


def _silenced(view: View) -> View:
    """Without its complaints about a wish that is another scheduler's to answer."""
    choice = view.choice
    has_failed = not choice.constraint.is_set and (choice.unknown_levels or choice.unmet)
    return view._replace(choice=Choice()) if has_failed else view


def _among_equals(views: list[View]) -> list[View]:
    """If one can keep the gang together, that is all that was asked."""
    is_granted = any(_is_granted(view.choice) for view in views)
    return [_silenced(view) for view in views] if is_granted else views


def _following(view: View, first: View, job: Job, context: Context) -> View:
    constraint, picked = view.choice.constraint, first.choice.constraint.required
    if not constraint.required or constraint.source not in _WISHES:
        return _silenced(view)
    is_one_pod_set = sum(pod_set.is_concurrent for pod_set in first.gang.pod_sets) == 1
    if is_one_pod_set and picked and _is_same(picked, constraint.required):
        # Affinity ties the pods to placeholders, which know nothing of the nodes that were picked.
        assert view.scheduler is not None
        pods = view.scheduler.inject(job, view.chosen, context).pods
        if not any(pod.affinity for pod in pods.values()):
            return view
    return _released(view)


def _released(view: View) -> View:
    if view.gang.constraint.is_set:  # The wish still replaces the runtime's constraint.
        nothing = view.choice.constraint._replace(required=None, preferred=None)
        return view._replace(choice=Choice(nothing))
    return view._replace(choice=Choice())


def _is_same(one: Level, other: Level) -> bool:
    if one.label and other.label:
        return one.label == other.label
    return one.name == other.name or (one.tier is not None and one.tier == other.tier)


def _overruled(view: View, first: View) -> View:
    """The first one picks the nodes, and has no level to pick them by."""
    constraint = view.choice.constraint
    if not constraint.required:
        return _silenced(view) if first.choice.unknown_levels or first.choice.unmet else view
    if constraint.source in _WISHES:
        return _released(view)
    message = (
        f"{first.gang.scheduler} picks the nodes, without regard to the "
        f"{view.gang.topology.describe(constraint.required)} that {view.gang.scheduler} requires"
    )
    hint = "Ask for the level with the annotation gangkeeper.dev/topology-required."
    return view._replace(
        choice=view.choice._replace(unmet=(Problem(constraint.at, message, hint),))
    )


def _either(views: list[View], first: View) -> list[View]:
    """The first has no constraint. A wish is refused once, and only if no one can grant it."""
    everyone = [*views, first]
    if any(_is_granted(view.choice) for view in views):
        return [*views, _silenced(first)]

    def standing(view: View) -> tuple[bool, ...]:
        topology = view.gang.topology
        can_constrain = topology.dialect.required or topology.dialect.preferred
        return bool(view.choice.unknown), can_constrain, bool(topology.levels)

    speaker = max(everyone, key=standing)
    return [view if view is speaker else _silenced(view) for view in everyone]
