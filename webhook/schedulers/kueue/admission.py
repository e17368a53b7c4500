"""Why Kueue would never admit a job: its flavors, their quota, and how Kueue reads the pods."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from webhook.cluster.core import LIMIT_RANGE
from webhook.contracts import Context, check
from webhook.model.finding import Problem, Rule
from webhook.model.wording import amount_text, listed, quoted
from webhook.rules.priority import PRIORITY_CLASS_MISSING
from webhook.rules.queues import QUEUE_TOO_SMALL
from webhook.rules.references import missing_reference
from webhook.schedulers.kueue.assignments import (
    FlavorWant,
    QuotaShortfall,
    allowed_assignments,
    flavor_wants,
    quota_shortfalls,
    reasons_against,
    topology_fault,
)
from webhook.schedulers.kueue.cohorts import Ceilings, Cohorts
from webhook.schedulers.kueue.flavors import NEEDS_TOPOLOGY
from webhook.schedulers.kueue.kinds import PRIORITY_LABEL, WORKLOAD_PRIORITY
from webhook.schedulers.kueue.multikueue import has_prebuilt_workload
from webhook.schedulers.kueue.objects import QuotaOwner
from webhook.schedulers.kueue.podsets import PodSetRequest, sizings
from webhook.schedulers.kueue.queues import Queued, cohorts_in, older_sizing
from webhook.schedulers.kueue.sizes import counted_pod
from webhook.structs import replace

Requests = Sequence[PodSetRequest]

_ASK_FOR_LEVEL = "To use a flavor that has a topology, set gangkeeper.dev/topology-preferred."

INADMISSIBLE = Rule(
    "podset-inadmissible",
    "error",
    "never-starts",
    summary="Kueue accepts the job, and then never admits one of its pod sets as it is written.",
    remedy="Give every container explicit requests, for resources of one flavor with a topology.",
    needs_job=True,
)


def _in_every_release(
    queued: Queued, check: Callable[[Requests], Iterator[Problem]]
) -> list[Problem]:
    """What only one way of sizing the pods rules out is a warning."""
    found = [list(check(requests)) for requests in sizings(queued.requests)]
    if all(found):
        return found[-1]
    return [
        replace(
            problem, certain=False, hint=f"{problem.hint} {older_sizing(queued.workload)}".lstrip()
        )
        for problems in found
        for problem in problems
    ]


@check(QUEUE_TOO_SMALL, Queued)
def no_flavor_holds_it(queued: Queued, context: Context) -> Iterator[Problem]:
    for queue in queued.cluster_queue():
        check = partial(_flavor_problems, queued, queue, cohorts_in(context.cluster))
        yield from _in_every_release(queued, check)


def _flavor_problems(
    queued: Queued, queue: QuotaOwner, cohorts: Cohorts, requests: Requests
) -> Iterator[Problem]:
    wants, certain = flavor_wants(requests, queued.route), cohorts.certain(queue)
    yield from _unsuited(queued, queue, wants, certain)
    proved = quota_shortfalls(wants, queued.route, certain)
    yield from (_too_small(queued, queue, each, certain) for each in proved)
    if not proved and queue.cohort and not cohorts.complete:
        likely = cohorts.likely(queue)
        hint = "Make the job smaller, unless a Cohort or queue that is not known lends more."
        for each in quota_shortfalls(wants, queued.route, likely):
            yield replace(_too_small(queued, queue, each, likely), hint=hint, certain=False)


def _hint(want: FlavorWant, ceilings: Ceilings, otherwise: str) -> str:
    would_do = any(want.why_not(name, ceilings) == NEEDS_TOPOLOGY for name in want.objections)
    return f"{otherwise} {_ASK_FOR_LEVEL}" if would_do else otherwise


def _too_small(
    queued: Queued, queue: QuotaOwner, shortfall: QuotaShortfall, ceilings: Ceilings
) -> Problem:
    (flavor, resource), needs, has = shortfall.slot, shortfall.needs, shortfall.has
    roles, want = shortfall.roles, shortfall.want
    who = "the gang needs" if len(queued.requests) == 1 else f"the pods of {listed(roles)} need"
    borrowing = f", with all that it can borrow in cohort {quoted(queue.cohort)},"
    others = reasons_against(want, ceilings, "does no better beside the other pods", but=flavor)
    rest = f" (a pod set cannot use two flavors; {'; '.join(others)})" if others else ""
    return Problem(
        queued.workload.size_at,
        f"{who} {amount_text(needs, resource)} {resource}, but the quota of ClusterQueue "
        f"{quoted(queue.name)}{borrowing if queue.cohort else ''} is "
        f"{amount_text(has, resource)} in flavor {quoted(flavor)}{rest}",
        _hint(want, ceilings, QUEUE_TOO_SMALL.remedy),
        offender=f"{queue.name} {resource}",
        excess=needs - has,
        certain=not queued.workload.is_estimate,
    )


def _unsuited(
    queued: Queued, queue: QuotaOwner, wants: Sequence[FlavorWant], ceilings: Ceilings
) -> Iterator[Problem]:
    offered = {label for flavor in queued.route.flavors.values() for label in flavor.levels or ()}
    # A level that no flavor has is reported as unknown.
    lost = {each.role.name for each in queued.requests if not offered.issuperset(each.labels)}
    for want in () if queued.workload.is_estimate else wants:
        if want.objections and not want.flavors and lost.isdisjoint(want.charges):
            roles = listed(want.charges)
            yield Problem(
                queued.at,
                f"no flavor of ClusterQueue {quoted(queue.name)} suits the pods of {roles}: "
                + "; ".join(reasons_against(want, ceilings, "")),
                _hint(want, ceilings, "Change what the pods ask for, or use another queue."),
                f"{queue.name} {roles}",
            )


def _uncovered(request: PodSetRequest, queue: QuotaOwner) -> set[str]:
    wanted = {resource for resource, nanos in request.size.items() if nanos}
    return wanted.difference(*(group.resources for group in queue.groups))


@check(QUEUE_TOO_SMALL, Queued)
def resource_not_covered(queued: Queued, _: Context) -> Iterator[Problem]:
    queue = queued.route.queue
    if queue and (lacking := {r for each in queued.requests for r in _uncovered(each, queue)}):
        yield Problem(
            queued.at,
            f"ClusterQueue {quoted(queue.name)} has no quota for {listed(sorted(lacking))}",
            "Unless Kueue is set to ignore or transform them, the job will wait for ever.",
            certain=False,
        )


@check(INADMISSIBLE, Queued)
def not_one_topology(queued: Queued, context: Context) -> Iterator[Problem]:
    route, queue = queued.route, queued.route.queue
    if queue is None or queued.workload.is_estimate:
        return
    if not any(flavor.topology for flavor in route.flavors.values()):
        return  # A pod set that asks for a level is then told that there is none.

    def check(requests: Requests) -> Iterator[Problem]:
        assignments = allowed_assignments(flavor_wants(requests, route), route, {}) or []
        for request in requests if assignments else ():
            faults = [topology_fault(request, each, route) for each in assignments]
            # Kueue's configuration may turn devices and other resources into ones that have quota.
            if all(faults) and not request.role.needs.devices and not _uncovered(request, queue):
                hint = "Give them a request, such as one for cpu."
                if any(flavor.topology for flavor in assignments[0].get(request.role.name, ())):
                    hint = "Ask an operator to put those resources into one resource group."
                yield Problem(
                    request.role.at if request.role.at.path else queued.at,
                    f"ClusterQueue {quoted(queue.name)} places each pod set through one flavor "
                    f"with a topology, but {faults[0]}",
                    hint,
                    request.role.name,
                    certain=bool(request.size) or context.cluster[LIMIT_RANGE].complete,
                )

    yield from _in_every_release(queued, check)


@check(INADMISSIBLE, Queued)
def default_request_above_limit(queued: Queued, _: Context) -> Iterator[Problem]:
    for role in (each.role for each in queued.requests if each.role.pod.limit_ranges):
        for real, seen in zip(role.pod.containers, counted_pod(role.pod).containers, strict=True):
            for name, stated in real.resources.limits.items():
                most, at = stated.quantity, stated.at
                request = seen.resources.requests.get(name)
                if (
                    request
                    and request is not real.resources.requests[name]
                    and request.quantity > most
                ):
                    yield Problem(
                        at,
                        f"Kueue gives container {real.name} of {role.name} the LimitRange's "
                        f"default request of {request.quantity} {name}, above its limit of {most}",
                        f"Give the container a request for {name}.",
                        f"{role.name} {real.name} {name}",
                    )


@check(PRIORITY_CLASS_MISSING, Queued)
def workload_priority_missing(queued: Queued, context: Context) -> Iterator[Problem]:
    """Kueue then makes no Workload, and only its log says why."""
    name = queued.workload.metadata.label(PRIORITY_LABEL)
    if not has_prebuilt_workload(queued.workload.obj):
        yield from missing_reference(WORKLOAD_PRIORITY, name, context)
