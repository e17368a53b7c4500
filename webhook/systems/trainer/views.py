"""A job as each of its schedulers sees it, and which of two gets the topology constraint.

A scheduler in front that is given a level picks the nodes itself. A hard constraint for the one
behind it must then follow from that pick, or the pods wait for ever on the nodes they were given.
"""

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
_NO_NODES = Domain(CLUSTER.name, CLUSTER, ())


class View(NamedTuple):
    """One scheduler's view of a job. The gang has the constraint that the job has by itself."""

    scheduler: Scheduler | None
    gang: Gang
    parts: tuple[object, ...]
    choice: Choice
    job: Job  # As it reaches this scheduler.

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

    job = job._replace(stages=front.stages)
    views = _among_equals([_view(job, scheduler, context) for scheduler in behind])
    if first.choice.constraint.is_set or front.picks_nodes:
        return [*(_behind(view, first, context) for view in views), first]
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
    return View(scheduler, gang, parts, choice, job)


def _in_another_cluster(seen: Subject, scheduler: Scheduler) -> Subject:
    """Only the queue in front is here. Our nodes, and the queues behind it, prove nothing."""
    (gang,) = seen.gangs
    gang = gang._replace(topology=gang.topology._replace(root=_NO_NODES, faults=()))
    if scheduler.is_in_front:
        return Subject((gang,), tuple(part for part in seen.parts if not isinstance(part, Gang)))
    queue = gang.queue and gang.queue._replace(certain=False)
    return Subject((gang._replace(queue=queue, topology=gang.topology._replace(known=False)),))


def _is_granted(choice: Choice) -> bool:
    return choice.constraint.is_set and choice.constraint.source != "default"


def _silenced(view: View) -> View:
    """Without its complaints about a wish that is another scheduler's to answer."""
    choice = view.choice
    has_failed = not choice.constraint.is_set and (choice.unknown_levels or choice.unmet)
    parts = tuple(part for part in view.parts if not (isinstance(part, Choice) and part.unmet))
    return view._replace(parts=parts, choice=Choice(view.gang.constraint) if has_failed else choice)


def _among_equals(views: list[View]) -> list[View]:
    """If one can keep the gang together, that is all that was asked."""
    is_granted = any(_is_granted(view.choice) for view in views)
    return [_silenced(v) if is_granted and not _is_granted(v.choice) else v for v in views]


def _behind(view: View, first: View, context: Context) -> View:
    """The first one picks the nodes, and so it answers for the job's wish."""
    view = _silenced(view)
    assert view.scheduler is not None
    constraint, own = view.choice.constraint, view.gang.constraint
    if constraint.required and constraint.source in ("annotation", "policy"):
        is_one_pod_set = sum(pod_set.is_concurrent for pod_set in first.gang.pod_sets) == 1
        # Affinity ties the pods to placeholders, which know nothing of the nodes that were picked.
        pods = view.scheduler.inject(view.job, view.chosen, context).pods
        is_tied = any(pod.affinity for pod in pods.values())
        if is_one_pod_set and not is_tied and _follows(constraint.required, first):
            return view
        if own.is_set and view.scheduler.gang_policy:  # The wish replaces the runtime's level.
            return view._replace(choice=Choice(constraint._replace(required=None, preferred=None)))
        view = view._replace(choice=Choice(own))
    if own.required and view.choice.constraint.required and not _follows(own.required, first):
        message = (
            f"{first.gang.scheduler} picks the nodes, and may not keep the gang in the "
            f"{view.gang.topology.describe(own.required)} that {view.gang.scheduler} requires"
        )
        hint = "Ask for the level only with the annotation gangkeeper.dev/topology-required."
        unmet = (*view.choice.unmet, Problem(own.at, message, hint))
        return view._replace(choice=view.choice._replace(unmet=unmet))
    return view


def _follows(level: Level, first: View) -> bool:
    """Whether the nodes that the first one picks for the gang are within another's level."""
    gang, picked = first.gang, first.choice.constraint.required
    same = gang.topology.level(level.label or level.name)
    if same is None and not level.label and level.tier is not None:
        same = gang.topology.tier(level.tier)
    bound = {pod_set.name for group in gang.group.walk() for pod_set in group.pod_sets}
    binds_all = all(each.name in bound for each in gang.pod_sets if each.is_concurrent)
    return bool(picked and same and picked.rank <= same.rank and binds_all)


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
