"""A policy's `limits`. Those of every covering policy apply."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from webhook.cluster.config_maps import CONFIG_MAP
from webhook.contracts import Context, Doubted, Subject, check
from webhook.kube.resources import Resources, exceeding, largest, total
from webhook.model.annotations import POD_RESOURCES
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.gang import Gang, PodSet
from webhook.model.queue import QueueRef
from webhook.model.wording import amount_text, counted, listed, quoted
from webhook.policy.consequences import is_enforced
from webhook.policy.model import Limits
from webhook.rules.pod_groups import MAY_REGROUP, STATE_THE_FLAG, MayRegroup
from webhook.rules.priority import PriorityClassName
from webhook.structs import Part, replace

UNSTATED = "the group does not state its resources"
UNSTATED_OFFENDER = "the unstated resources"
UNMEASURED = "the gang cannot be measured against"
_MOST_OVERLAPS = 4096  # With more, all the stages of a job are taken to run together.


def by_name(subject: Subject) -> list[list[Gang]]:
    """Return each gang, as all of its schedulers see it."""
    views: dict[str, list[Gang]] = {}
    for gang in subject.gangs:
        views.setdefault(gang.name, []).append(gang)
    return list(views.values())


def limited(subject: Subject, context: Context) -> Iterator[tuple[str, Limits, list[Gang]]]:
    """Each policy with each gang, as all of that gang's schedulers see it."""
    if subject.is_template or not (context.policy.policies or context.policy.undecided):
        return
    views = by_name(subject)
    for policy in context.policy.policies:
        for gangs in views:
            yield policy.name, policy.limits, gangs
    if undecided := [policy.name for policy in context.policy.undecided]:
        raise Unknown(f"Namespaces are not known, so {listed(undecided)} could not be applied")


def sized(subject: Subject, context: Context) -> Iterator[tuple[str, Limits, list[Gang]]]:
    """As `limited`, but once for the gangs of one job, which each count all of its pods."""
    last = None
    for policy, limits, gangs in limited(subject, context):
        measured = (policy, gangs[0].at_most, [gang.reserved for gang in gangs if gang.reserved])
        if not gangs[0].at_most or measured != last:
            yield policy, limits, gangs
        last = measured


def stated_parts(subject: Subject) -> Iterator[Part]:
    """A limit binds what the object states, even where it is in doubt whether that is read."""
    return (each.part if isinstance(each, Doubted) else each for each in subject.parts)


def at_one_time(gangs: list[Gang]) -> list[list[PodSet]]:
    """The pod sets that run with the main one, those of each phase, and those that are reserved."""
    pod_sets = gangs[0].at_most or gangs[0].pod_sets
    phases: dict[int, list[PodSet]] = {}
    for pod_set in pod_sets:
        phases.setdefault(pod_set.phase, []).append(pod_set)
    # A role for whose end nothing waits may still be running in every later phase.
    lasting = [each for each in pod_sets if not each.is_awaited] if len(phases) > 1 else []
    if len(phases) * len(lasting) > _MOST_OVERLAPS:
        phases = {0: list(pod_sets)}
    for phase, running in phases.items():
        running += (each for each in lasting if each.phase < phase)
    reserved = [list(gang.reserved) for gang in gangs if gang.reserved]
    return [[each for each in pod_sets if each.is_concurrent], *phases.values(), *reserved]


def most_pods(gangs: list[Gang]) -> int:
    """`gangs` are one gang, as each of its schedulers sees it."""
    pods = max(sum(each.pods for each in sets) for sets in at_one_time(gangs))
    return max(pods, gangs[0].min_member) if gangs[0].can_grow or not pods else pods


def peak_of(gangs: list[Gang], subject: Subject) -> Resources:
    """The minimum of an elastic gang is less than all that it will hold."""
    sums = (total(each.total for each in sets) for sets in at_one_time(gangs))
    stated = (part.group.at_least for part in stated_parts(subject) if isinstance(part, Gang))
    return largest([gangs[0].min_resources, *sums, *stated])


def chosen_queues(gangs: Iterable[Gang]) -> list[QueueRef]:
    """Behind Kueue, the scheduler's own default queue is not a choice that anyone made."""
    refs = [ref for gang in gangs for ref in (gang.queue, *gang.other_queues) if ref]
    return [ref for ref in refs if ref.source != "default"] or refs


def over_limit(gang: Gang, verb: str, what: str, limit: object, policy: str = "") -> Problem:
    if not gang.grows_at.path:
        return Problem(gang.at, f"the gang {verb} {what}, and the limit is {limit}")
    key = gang.grows_at.path[-1]
    hint = f"Set a lower {key}, or ask for an exception to {policy or 'the policy'}."
    return Problem(gang.grows_at, f"the gang can grow to {what}, and the limit is {limit}", hint)


LIMIT_PODS = Rule(
    "limit-pods",
    "error",
    "runs-otherwise",
    summary="The gang has more pods than a policy's maxPods.",
    remedy="Make the job smaller, or ask an operator for an exception.",
    is_limit=True,
)


@check(LIMIT_PODS, Subject)
def limit_pods(subject: Subject, context: Context) -> Iterator[Problem]:
    for policy, limits, gangs in sized(subject, context):
        gang, pods = gangs[0], most_pods(gangs)
        if limits.max_pods is not None and pods > limits.max_pods:
            what = counted(pods, "pod")
            yield replace(
                over_limit(gang, "has", what, limits.max_pods, policy),
                excess=pods - limits.max_pods,
                policy=policy,
            )


LIMIT_RESOURCES = Rule(
    "limit-resources",
    "error",
    "runs-otherwise",
    summary="The gang asks for more than a policy's maxResources.",
    remedy="Make the job smaller, or ask an operator for an exception.",
    is_limit=True,
)


@check(LIMIT_RESOURCES, Subject)
def limit_resources(subject: Subject, context: Context) -> Iterator[Problem]:
    unmeasured = ""
    for policy, limits, gangs in sized(subject, context):
        gang = gangs[0]
        if not limits.max_resources:
            continue
        peak = peak_of(gangs, subject)
        is_unstated = not (peak or gang.pod_sets or gang.unknown_reason)
        # A controller's group is made of a job that was measured. Only a PodGroup can say more.
        can_state = context.request.object["kind"] == "PodGroup" and not context.is_by_controller
        if is_unstated and can_state:
            message = f"{UNMEASURED} limits.maxResources: {UNSTATED}"
            hint = f"Give one pod's requests in the annotation {POD_RESOURCES}."
            yield Problem(
                gang.at, message, hint, UNSTATED_OFFENDER, most_pods(gangs), policy=policy
            )
        else:
            unmeasured = gang.unknown_reason or (UNSTATED if is_unstated else unmeasured)
        for resource in exceeding(peak, limits.max_resources):
            need, most = peak[resource], limits.max_resources[resource]
            yield replace(
                over_limit(
                    gang, "needs", f"{amount_text(need.nanos, resource)} {resource}", most, policy
                ),
                offender=resource,
                excess=need.nanos - most.nanos,
                policy=policy,
            )
    if unmeasured:
        raise Unknown(unmeasured)


LIMIT_QUEUE = Rule(
    "limit-queue",
    "error",
    "runs-otherwise",
    summary="The gang's queue is not among a policy's queues.",
    remedy="Use one of the allowed queues.",
    is_limit=True,
)


@check(LIMIT_QUEUE, Subject)
def limit_queue(subject: Subject, context: Context) -> Iterator[Problem]:
    for policy, limits, gangs in limited(subject, context):
        if limits.queues is None:
            continue
        hint = f"Use one of: {listed(limits.queues)}."
        refs = chosen_queues(gangs)
        if not refs and gangs[0].unknown_reason:
            raise Unknown(gangs[0].unknown_reason)
        if not refs and gangs[0].takes_queue:
            yield Problem(gangs[0].at, "the gang is in no queue", hint, policy=policy)
        yield from (replace(each, policy=policy) for each in _if_regrouped(subject, limits.queues))
        for ref in refs:
            if not (ref.name or context.cluster[CONFIG_MAP].complete):
                raise Unknown("the gang's queue is not known")  # A scheduler's settings may say.
            if not ref.name:
                message = "the gang names no queue, and it cannot be told which it will get"
                yield Problem(ref.at, message, hint, policy=policy)
            elif ref.to_settle:
                message = "the job's owner may choose its queue, so that cannot be checked"
                yield Problem(ref.at, message, f"{ref.to_settle} {hint}", ref.name, policy=policy)
            elif {ref.name, *ref.aliases}.isdisjoint(limits.queues):
                message = f"queue {quoted(ref.name)} is not allowed here"
                if ref.source == "default" and not ref.certain:
                    message = (
                        f"the gang may get queue {quoted(ref.name)}, which is not allowed here"
                    )
                yield Problem(ref.at, message, hint, ref.name, policy=policy)


def _if_regrouped(subject: Subject, allowed: tuple[str, ...]) -> Iterator[Problem]:
    for part in stated_parts(subject):
        if isinstance(part, MayRegroup) and part.queue not in allowed:
            message = f"{MAY_REGROUP}, in queue {quoted(part.queue)}, which is not allowed here"
            hint = f"Name an allowed queue on the job too. {STATE_THE_FLAG}"
            yield Problem(subject.gangs[0].at, message, hint, part.queue)


LIMIT_PRIORITY_CLASS = Rule(
    "limit-priority-class",
    "error",
    "runs-otherwise",
    summary="The gang names a PriorityClass that is not among a policy's priorityClasses.",
    remedy="Use one of the allowed classes, or none.",
    is_limit=True,
)


@check(LIMIT_PRIORITY_CLASS, Subject)
def limit_priority_class(subject: Subject, context: Context) -> Iterator[Problem]:
    for policy, limits, gangs in limited(subject, context):
        if limits.priority_classes is None:
            continue
        if gangs[0].unknown_reason:
            raise Unknown(gangs[0].unknown_reason)
        of_pods = (at for gang in gangs for at in gang.priority_classes)
        # Some kinds name a class for the whole gang, outside its pods.
        of_job = (part.at for part in stated_parts(subject) if isinstance(part, PriorityClassName))
        named = {at.text(): at for at in (*of_job, *of_pods) if at.text()}
        for name, at in named.items():
            if name not in limits.priority_classes:
                message = f"PriorityClass {quoted(name)} is not allowed here"
                hint = f"Use no class, or one of: {listed(limits.priority_classes)}."
                yield Problem(at, message, hint, name, policy=policy)


LIMIT_DEVICES = Rule(
    "limit-devices",
    "error",
    "runs-otherwise",
    summary="The gang's claims take more devices than a policy's maxDevices or maxResources allow.",
    remedy="Make the job smaller, or ask an operator for an exception.",
    is_limit=True,
)


def over_limits(subject: Subject, context: Context) -> Iterator[tuple[Rule, Problem]]:
    """Run only the limits, and leave out those that cannot be told."""
    for limit in (each for each in context.registry.checks[Subject] if each.rule.is_limit):
        with suppress(Unknown):
            yield from ((limit.rule, problem) for problem in limit(subject, context))


def is_denied(rule: Rule, problem: Problem, context: Context) -> bool:
    is_error = is_enforced(rule.id, problem.policy, context.policy, problem.validation)
    return problem.certain and is_error


def breaches(subject: Subject, context: Context) -> Iterator[tuple[str, Problem]]:
    """Return, by rule id, what the limits would deny another object than the reviewed one for."""
    found = over_limits(subject, context)
    return ((rule.id, problem) for rule, problem in found if is_denied(rule, problem, context))
