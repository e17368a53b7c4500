"""Telling what a controller made of its owner from another job that only names that owner.

A child lacks its owner's labels, run time and kind. The limits on those are no matter of amounts,
so either the owner answers for them in full, or the child does.
"""

from fnmatch import fnmatchcase

from webhook.contracts import Context, Subject
from webhook.model.finding import Rule
from webhook.model.gang import PodSet
from webhook.model.workload import Workload
from webhook.rules.group_names import LIMIT_GROUP
from webhook.rules.labels import LIMIT_LABELS
from webhook.rules.limits import by_name, chosen_queues, most_pods
from webhook.rules.run_time import LIMIT_RUN_TIME
from webhook.rules.validations import LIMIT_VALIDATION


def answered_by_owner(child: Subject, owner: Subject, context: Context) -> tuple[Rule, ...]:
    """A controller may add a container of its own, which only a validation could object to."""
    if context.is_by_controller or _has_only_pods_of(owner, child):
        return LIMIT_LABELS, LIMIT_RUN_TIME, LIMIT_GROUP, LIMIT_VALIDATION
    shares_an_image = not _images(*_pod_sets(child)).isdisjoint(_images(*_pod_sets(owner)))
    is_derived = shares_an_image and _could_make(owner, child)
    return (LIMIT_LABELS, LIMIT_RUN_TIME, LIMIT_GROUP) if is_derived else ()


def is_within(child: Subject, owner: Subject) -> bool:
    """Return whether the child has no size and no queue that could bring it a policy of its own."""
    theirs = {ref.name for ref in chosen_queues(owner.gangs)}
    named = {ref.name for ref in chosen_queues(child.gangs) if ref.source != "default"}
    return named <= theirs and _has_only_pods_of(owner, child)


def _could_make(owner: Subject, child: Subject) -> bool:
    sizes = [max(map(most_pods, by_name(subject)), default=0) for subject in (owner, child)]
    is_made = all(_is_made_by(owner, job) for job in child.parts_of(Workload))
    return bool(owner.gangs) and is_made and sizes[1] <= sizes[0]


def _is_made_by(owner: Subject, job: Workload) -> bool:
    """A job with the kind and the name of a real child only takes the place of that child."""
    return any(
        fnmatchcase(job.kind.name, kind) and fnmatchcase(job.name, name.replace("{}", parent.name))
        for parent in owner.parts_of(Workload)
        for kind, name in (*parent.kind.children, *parent.made_objects)
        if parent.kind is not job.kind
    )


def _has_only_pods_of(owner: Subject, child: Subject) -> bool:
    """A group has no pods of its own."""
    own = _pod_sets(child) if child.parts_of(Workload) else []
    theirs = _pod_sets(owner)
    sizes = {_size(each) for each in theirs}
    is_alike = _images(*own) <= _images(*theirs) and all(_size(each) in sizes for each in own)
    return is_alike and _could_make(owner, child)


def _pod_sets(subject: Subject) -> list[PodSet]:
    return [each for gangs in by_name(subject) for each in gangs[0].at_most or gangs[0].pod_sets]


def _size(pod_set: PodSet) -> frozenset[tuple[str, int]]:
    return frozenset((name, each.nanos) for name, each in pod_set.requests.items())


def _images(*pod_sets: PodSet) -> set[str]:
    containers = (each for pod_set in pod_sets if pod_set.pod for each in pod_set.pod.containers)
    return {each.image for each in containers if each.image}
