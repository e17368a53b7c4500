"""A job that does not wait for its scheduler: it runs, or is on its way to that."""

from collections.abc import Sequence

from webhook.cluster.core import POD, has_not_started
from webhook.cluster.state import Stored
from webhook.kube.patch import get
from webhook.model.waiting import Statement
from webhook.model.wording import counted, listed
from webhook.model.workload import Workload
from webhook.questions.answers import Case, Reason
from webhook.questions.families import Family, LivePod
from webhook.questions.present import FIT_RULE
from webhook.questions.trials import earlier_stage, on_idle, tried
from webhook.record.annotations import read_record

# The schedulers lift their own gates by themselves, once the job has its turn.
_OWN_GATES = ("kueue.x-k8s.io/", "scheduling.volcano.sh/", "volcano.sh/", "grove.io/")


def sees_pods(case: Case) -> bool:
    pods = case.present.state[POD]
    return pods.complete or any(ref.namespace == case.job.ref.namespace for ref in pods.objects)


def _gates(pod: LivePod) -> list[str]:
    gates = get(pod.stored.obj, ("spec", "schedulingGates")) or ()
    return [str(get(each, ("name",))) for each in gates]


def foreign_gates(family: Family) -> list[str]:
    return [g for pod in family.unbound for g in _gates(pod) if not g.startswith(_OWN_GATES)]


def has_all_pods(job: Stored, family: Family) -> bool:
    """Most jobs of a cluster run, and their record spares us reading them."""
    record = job.read_if_sound(read_record)
    is_all = record and record.totals and len(family.pods) >= record.totals.min_member
    words = (group.status.word for group in family.groups)
    is_let_in = all(word is None or word.cause == "running" for word in words)
    return bool(is_all) and is_let_in and not family.unbound and len(family.pods) > 1


def is_placed(case: Case, words: Sequence[Statement]) -> bool:
    family, gangs = case.family, case.gangs
    if not family.pods and not sees_pods(case):
        return all(each.cause == "running" for each in words) and (
            family.is_admitted or bool(words)
        )
    if earlier_stage(case) or any(each.status.word for each in family.queued):
        return False
    # The pods that an elastic gang wants beyond its minimum may wait while it runs.
    is_elastic = len(gangs) == 1 and bool(gangs[0].largest or gangs[0].can_grow)
    is_each_placed = all(each.status.held for each in family.groups if each.status.requested)
    has_minimum = len(family.bound) >= max(case.needed, 1)
    return has_minimum and (not family.unbound or (is_elastic and is_each_placed))


def placed(family: Family) -> Reason:
    bound = [pod.stored.obj for pod in family.bound]
    if not bound:
        return Reason("running", "It is not waiting: its scheduler has let it start.")
    on_nodes = f"it has {counted(len(bound), 'pod')} on nodes"
    starting = [pod for pod in bound if has_not_started(pod.get("status") or {})]
    if not starting:
        return Reason("running", f"It is not waiting: {on_nodes}.")
    holds = [
        str(reason)
        for pod in starting
        for key in ("initContainerStatuses", "containerStatuses")
        for container in get(pod, ("status", key)) or ()
        if (reason := get(container, ("state", "waiting", "reason")))
    ]
    return Reason(
        "starting",
        f"It is starting: {on_nodes}, and {len(starting)} of those did not start yet"
        + (f" ({listed(holds)})." if holds else "."),
        "`kubectl describe pod` says more.",
    )


def runs_in_waves(case: Case) -> bool:
    """Return whether some pods run that need no others, and the nodes never hold all at once."""
    family = case.family
    is_loose = any(not each.needs_all_pods for each in case.on_empty.subject.parts_of(Workload))
    has_gang = any(g.status.is_gang and not g.scheduler.admits_upstream for g in family.groups)
    if not (family.bound and family.unbound and is_loose and case.present.knows_pods) or has_gang:
        return False
    sizes = [pod.size.requests for pod in family.bound]
    if any(pod.size.requests not in sizes for pod in family.unbound):
        return False  # A leader that runs alone is no first wave.
    is_misfit = any(each.rule == FIT_RULE for each in case.on_empty.findings)
    return is_misfit or bool(tried(case, on_idle(case)).obstacles)


def on_its_way(case: Case) -> Reason | None:
    """For a job of which nothing is known that would stop it."""
    family = case.family
    if runs_in_waves(case):
        share = f"{len(family.bound)} of its {counted(len(family.pods), 'pod')}"
        return Reason(
            "running", f"It is not waiting: {share} run, and the rest follow as they end."
        )
    if family.queued and not family.is_admitted:
        return None
    if family.bound and not family.unbound:
        if stage := earlier_stage(case):
            summary = f"It is starting: its other pods are created once {stage} has completed."
            return Reason("starting", summary, "`kubectl logs` shows how far that has come.")
        is_each_placed = all(each.status.held for each in family.groups if each.status.word)
        return placed(family) if is_each_placed else None
    is_front_only = family.is_admitted and len(family.queued) == len(family.groups)
    if is_front_only and all(map(_gates, family.pods)):
        return Reason(
            "starting",
            "It is starting: its queue has admitted it, and its pods have yet to follow.",
            "If this lasts, read the logs of Kueue and of the job's controller.",
        )
    return None
