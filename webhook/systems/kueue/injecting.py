"""Which pod sets are given the job's level.

Asking for a level rules out the flavors without it, and with them their quota. So no pod set is
given one that would keep Kueue from admitting the job, unless the user asked for exactly that.
"""

from collections.abc import Iterator, Mapping, Sequence

from webhook.contracts import Context
from webhook.model.annotations import TOPOLOGY_WISHES
from webhook.model.gang import Gang
from webhook.model.job import Injection, Job, PodInjection
from webhook.policy.validation import AUTO, NONE
from webhook.systems.kueue.constraints import Placed
from webhook.systems.kueue.flavors import can_be_admitted, groups_of
from webhook.systems.kueue.objects import Route, route_of
from webhook.systems.kueue.podsets import GROUP_NAME, PREFERRED, REQUIRED, Request, read_request
from webhook.systems.kueue.queues import cohorts_in
from webhook.systems.trainer.stages import main_stage

_PAIR = "gangkeeper"

Plan = Mapping[str, Mapping[str, str]]  # Annotations by stage.


def inject(job: Job, gang: Gang, context: Context) -> Injection:
    constraint = gang.constraint
    level = constraint.required or constraint.preferred
    if level is None or gang.queue is None or constraint.source not in ("annotation", "policy"):
        return Injection()
    key = REQUIRED if constraint.required else PREFERRED
    main = read_request(main_stage(job))
    if main.mode not in ("", key):  # Kueue refuses a job with two, and no override removes one.
        return Injection()

    route = route_of(gang.queue.name, job.namespace, context.cluster)
    requests = [read_request(stage) for stage in job.stages]
    beside = {each.name for each in gang.pod_sets if each.is_concurrent} - {main.stage.name}
    others = [request for request in requests if request.stage.name in beside]
    *better, least = _plans(main, others, key, level.label, route)
    plan = next((each for each in better if _works(each, requests, route, context)), least)
    return Injection(pods={name: PodInjection(annotations=each) for name, each in plan.items()})


def _plans(
    main: Request, others: list[Request], key: str, label: str, route: Route
) -> Iterator[Plan]:
    """From the one that keeps the most pods together to the one that asks the least."""
    plain = [other for other in others if not other.written and _gets_a_flavor(other, route)]
    if len(plain) == len(others) == 1 and _can_be_paired(main, plain[0], route):
        yield {each.stage.name: {key: label, GROUP_NAME: _PAIR} for each in (main, *plain)}
    grouped = [o for o in others if main.group and o.group == main.group and o.mode in ("", key)]
    least = {each.stage.name: {key: label} for each in (main, *grouped)}
    # A single pod is in one domain wherever it goes.
    if several := {other.stage.name: {key: label} for other in plain if other.stage.pods > 1}:
        yield least | several
    yield least


def _gets_a_flavor(request: Request, route: Route) -> bool:
    """Kueue finds the topology through a flavor, and a flavor through a requested resource."""
    if route.queue is None:
        return any(request.stage.requests.values())
    names = (name for group in groups_of(request.stage, route) for name in group.flavors)
    return any(route.flavors[name].levels != () for name in names)


def _can_be_paired(main: Request, other: Request, route: Route) -> bool:
    """Kueue can keep a launcher with its workers. The two then share a flavor, and its nodes."""
    return (
        1 in (main.stage.pods, other.stage.pods)
        and main.written.keys() <= {REQUIRED, PREFERRED}
        and main.stage.placement == other.stage.placement
        and groups_of(main.stage, route) == groups_of(other.stage, route)
    )


def _works(plan: Plan, requests: Sequence[Request], route: Route, context: Context) -> bool:
    if route.queue is None:
        return True
    planned = [request.asking(plan.get(request.stage.name, {})) for request in requests]
    return can_be_admitted(planned, route, cohorts_in(context.cluster).likely(route.queue))


def default_would_strand(placed: Placed, context: Context) -> bool:
    """Whether the queue could admit the job, but not with the level that a policy asks for."""
    job, main, requests, route, topology = placed
    if main.written or any(job.metadata.annotation(key) for key in TOPOLOGY_WISHES):
        return False
    required, preferred = (
        context.policy.setting(f"topology.{key}").value for key in ("required", "preferred")
    )
    word = next((each for each in (required, preferred) if each and each != NONE), None)
    if not word or not topology.levels or route.queue is None:
        return False
    level = topology.levels[0] if word == AUTO else topology.level(word)
    if level is None:
        return False
    plan = {main.stage.name: {REQUIRED: level.label}}
    return _works({}, requests, route, context) and not (
        _gets_a_flavor(main, route) and _works(plan, requests, route, context)
    )
