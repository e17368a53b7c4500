"""Telling what a controller made of its owner from another job that only names that owner.

A child lacks its owner's labels, run time and kind. The limits on those are no matter of amounts,
so either the owner answers for them in full, or the child does.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase

import orjson

from webhook.contracts import Context, Subject
from webhook.kube.fields import Field
from webhook.model.finding import Rule
from webhook.model.gang import PodSet
from webhook.model.workload import Role, Workload
from webhook.rules.group_names import LIMIT_GROUP
from webhook.rules.labels import LIMIT_LABELS
from webhook.rules.limits import by_name, chosen_queues, most_pods
from webhook.rules.run_time import LIMIT_RUN_TIME
from webhook.rules.validations import LIMIT_VALIDATION

# These give a pod rights or places, and a controller passes them on as its owner has them.
_PRIVILEGES = frozenset(
    [
        "affinity",
        "hostIPC",
        "hostNetwork",
        "hostPath",
        "hostPID",
        "hostPort",
        "hostUsers",
        "nodeName",
        "nodeSelector",
        "runtimeClassName",
        "securityContext",
        "serviceAccount",
        "serviceAccountName",
        "tolerations",
    ]
)


def answered_by_owner(child: Subject, owner: Subject, context: Context) -> tuple[Rule, ...]:
    """A controller may add a container of its own, which only a validation could object to."""
    if context.is_by_controller:
        return LIMIT_LABELS, LIMIT_RUN_TIME, LIMIT_GROUP, LIMIT_VALIDATION
    is_alike = _has_only_pods_of(owner, child)
    shares_an_image = not _images(*_pod_sets(child)).isdisjoint(_images(*_pod_sets(owner)))
    if not (is_alike or (shares_an_image and _could_make(owner, child))):
        return ()
    return (
        LIMIT_LABELS,
        *([LIMIT_RUN_TIME] if _keeps_deadline(child, owner) else []),
        *([LIMIT_VALIDATION] if is_alike else []),
    )


def unanswered_validations(child: Subject, owner: Subject, context: Context) -> set[str]:
    """Return the names of those that read something in which the child's pods are its own."""
    if context.is_by_controller:
        return set()
    rules = [each for policy in context.policy.policies for each in policy.limits.validations]
    is_moved = rules and _has_own_selector(child, owner, context)
    names = {each.name for each in rules if is_moved and "nodeSelector" in each.words}
    if any(not _PRIVILEGES.isdisjoint(each.words) for each in rules):
        # A rule about `object` that covers only the owner's kind cannot be asked of the child.
        covering = context.about(Field(context.request.object)).policy.policies
        changed = _own_privileges(child, owner)
        own = (each for policy in covering for each in policy.limits.validations)
        names.update(e.name for e in own if "object" in e.words and not changed.isdisjoint(e.words))
    return names


def _own_privileges(child: Subject, owner: Subject) -> set[str]:
    """Return the fields in which a pod of the child's differs from the owner's nearest one."""
    theirs = {frozenset(_privileges([at.value for at in role.pod.specs])) for role in _roles(owner)}
    changed = set[str]()
    for own in {frozenset(_privileges(role.spec.value)) for role in _roles(child)} - theirs:
        changed.update(key for key, _ in min((own ^ each for each in theirs), key=len, default=own))
    return changed


def _privileges(value: object) -> Iterator[tuple[str, bytes]]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        if key not in _PRIVILEGES:
            yield from _privileges(inner)
        elif inner:
            items = inner if isinstance(inner, list) else [inner]
            yield from ((key, orjson.dumps(each, option=orjson.OPT_SORT_KEYS)) for each in items)
    for item in value if isinstance(value, list) else ():
        yield from _privileges(item)


def _has_own_selector(child: Subject, owner: Subject, context: Context) -> bool:
    """Return whether the child has a node selector that its owner's controller would not give it.

    Kueue hands a wrapper further selectors, outside its templates.
    """
    theirs = [_node_selector(role) for role in _roles(owner)]
    may_add = any(
        j.wrapped and context.queues_in_front(j.obj.value) for j in owner.parts_of(Workload)
    )
    return not all(
        any(each.items() <= own.items() if may_add else each == own for each in theirs)
        for own in map(_node_selector, _roles(child))
    )


def is_owners_group(name: str, child: Subject, owner: Subject) -> bool:
    """Return whether it is the group that the owner's controller makes under the owner's name."""
    jobs = (each for each in owner.parts_of(Workload) if each.name == name)
    schedulers = {gang.scheduler for gang in child.gangs}
    pairings = (job.pairings[each] for job in jobs for each in schedulers if each in job.pairings)
    return any(each.completes_pod_group for each in pairings) and _could_make(owner, child)


def _keeps_deadline(child: Subject, owner: Subject) -> bool:
    """Only where the owner's run time is a deadline on each pod can a child leave it behind."""
    jobs = (each for job in owner.parts_of(Workload) for each in (job, *job.wrapped))
    if not any(each.kind.deadlines.on_pods for each in jobs):
        return True
    theirs, own = (
        [role.spec["activeDeadlineSeconds"].value for role in _roles(each)]
        for each in (owner, child)
    )
    return None in theirs or all(each in theirs for each in own)


def _roles(subject: Subject) -> list[Role]:
    jobs = (each for job in subject.parts_of(Workload) for each in (job, *job.wrapped))
    return [role for each in jobs for role in each.roles]


def _node_selector(role: Role) -> dict[str, str]:
    """JobSet adds a key of its own, to give each Job a domain."""
    selector = role.placement.get("nodeSelector", {})
    return {key: value for key, value in selector.items() if "jobset.sigs.k8s.io/" not in key}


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
