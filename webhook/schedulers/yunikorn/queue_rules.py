"""Rules about a job's queue on YuniKorn. The general queue rules see it as any other."""

from collections.abc import Iterator

from webhook.capacity.queues import overruns
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.resources import exceeding, largest, times, total
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.gang import Gang
from webhook.model.wording import amount_text, near_miss, quoted
from webhook.rules.queues import QUEUE_TOO_SMALL
from webhook.schedulers.yunikorn.application import Application
from webhook.schedulers.yunikorn.placement import Placement, may_hide_amounts
from webhook.schedulers.yunikorn.pod_keys import QUEUE, effective
from webhook.schedulers.yunikorn.queues import ceilings
from webhook.schedulers.yunikorn.task_groups import (
    POD_SLOT,
    reserved_by,
)


def _placement(application: Application) -> Iterator[Placement]:
    """Nothing for a runtime, which is in no queue yet."""
    if application.placement:
        yield application.placement
    elif not application.workload.is_template:
        raise Unknown(application.gang.unknown_reason or application.installation.unknown)


def _queue_at(gang: Gang) -> Field:
    return gang.queue.at if gang.queue else gang.at


QUEUE_PLACEMENT_FAILS = Rule(
    "queue-placement-fails",
    "error",
    "never-starts",
    summary="YuniKorn's placement rules lead to no queue that can take the job.",
    remedy="Name another queue, or ask an operator to change the rules or the ACLs.",
)


@check(QUEUE_PLACEMENT_FAILS, Application)
def placement_fails(application: Application, _: Context) -> Iterator[Problem]:
    for placement in _placement(application):
        if not placement.queues and (miss := placement.misses[0]).obstacle:
            yield Problem(
                _queue_at(application.gang),
                f"YuniKorn rejects the job: {miss.obstacle}",
                offender=miss.queue,
                certain=placement.is_certain and application.is_certain,
            )


QUEUE_NOT_USED = Rule(
    "queue-not-used",
    "warning",
    "runs-otherwise",
    summary="The job names one YuniKorn queue, and will run in another.",
    remedy="Remove the name, or ask an operator for a `provided` placement rule.",
)


@check(QUEUE_NOT_USED, Application)
def queue_not_used(application: Application, _: Context) -> Iterator[Problem]:
    workload = application.workload
    named, on_workload = effective(QUEUE, workload, application.roles), QUEUE.on_workload(workload)
    if (
        on_workload
        and workload.is_own(on_workload)
        and on_workload.value != named.value
        and not workload.is_estimate
    ):
        theirs = f"queue {quoted(named.value)}" if named else "no queue"
        hint = "Name the queue once, on the pods. After creation, only an override can change it."
        yield Problem(
            on_workload, f"the job's pods name {theirs}, not {quoted(on_workload.value)}", hint
        )
    for placement in _placement(application):
        if (
            not named
            or workload.is_injected(named)
            or placement.is_as_named
            or not placement.queues
        ):
            continue
        message = (
            f"YuniKorn's placement rules put the job in {quoted(placement.queues[0].name)}, "
            f"not in {quoted(named.value)}"
        )
        config, hint = application.installation.config, ""
        if config and any(each.name == "provided" for each in config.rules) and placement.misses:
            leaves = [queue.name for queue in config.queues.values() if not queue.is_parent]
            hint = near_miss(placement.misses[0].queue, leaves, "Name an existing leaf.")
        yield Problem(named, message, hint)


QUEUE_TAKES_NO_GANGS = Rule(
    "queue-takes-no-gangs",
    "error",
    "never-starts",
    summary="The YuniKorn queue sorts by `fair`, and runs no gangs. Without groups this warns.",
    remedy="Use a queue with application.sort.policy: fifo.",
)


@check(QUEUE_TAKES_NO_GANGS, Application)
def queue_takes_no_gangs(application: Application, context: Context) -> Iterator[Problem]:
    is_rejected = bool(application.groups.groups)
    # Our own groups are left off such a job, so it runs.
    lacks_groups = application.workload.needs_all_pods and not application.groups_at
    is_many = sum(role.pods for role in application.members) > 1
    is_gang = is_rejected or (context.policy.mutates and lacks_groups and is_many)
    outcome = "it rejects a job with task groups" if is_rejected else "the pods start one at a time"
    for placement in _placement(application) if is_gang and application.has_gangs else ():
        for queue in placement.queues:
            if queue.is_fair:
                yield Problem(
                    _queue_at(application.gang),
                    f"queue {quoted(queue.name)} has the sort policy fair, so {outcome}",
                    offender=queue.name,
                    certain=is_rejected and placement.is_certain and application.is_certain,
                    effect=None if is_rejected else "runs-otherwise",
                )


@check(QUEUE_TOO_SMALL, Application)
def reservation_too_large(application: Application, context: Context) -> Iterator[Problem]:
    """YuniKorn measures the task groups, which count pods too, and may exceed the job."""
    gang = application.gang
    if gang.queue is None or not application.has_gangs:
        return
    tree, name = gang.queue.tree, gang.queue.name
    reported = {each.resource for each in overruns(tree, name, gang.min_resources)}
    reserved = reserved_by(application.groups.groups)
    at = application.groups_at
    config = application.installation.config
    is_created = config is None or name not in config.queues
    may_be_lifted = is_created and may_hide_amounts(context.namespace, context.cluster)
    for overrun in overruns(tree, name, reserved):
        resource, limit, binding = overrun.resource, overrun.limit, overrun.queue
        if resource not in reported:
            yield Problem(
                gang.at if application.workload.is_injected(at) else at,
                f"the task groups reserve {reserved[resource]} {resource}, "
                f"but the max of queue {quoted(binding.name)} is {limit}",
                offender=f"{binding.name} {resource}",
                excess=reserved[resource].nanos - limit.nanos,
                certain=gang.queue.certain and not (may_be_lifted and binding.name == name),
            )


YUNIKORN_CONFIG_INVALID = Rule(
    "yunikorn-config-invalid",
    "warning",
    "runs-otherwise",
    summary="YuniKorn would refuse its configuration, so the job's queue cannot be checked.",
    remedy="Ask an operator to repair it. YuniKorn keeps the last one that it could load.",
)


@check(YUNIKORN_CONFIG_INVALID, Application)
def config_invalid(application: Application, _: Context) -> Iterator[Problem]:
    installation = application.installation
    if installation.is_refused:
        # The fault may name another team's queue, so only `check` shows it, as what was skipped.
        yield Problem(_queue_at(application.gang), "YuniKorn would refuse its configuration")
    if installation.config is None:
        raise Unknown(installation.unknown)


@check(QUEUE_TOO_SMALL, Application)
def over_user_limit(application: Application, _: Context) -> Iterator[Problem]:
    """Pods over a limit are not rejected, but wait."""
    gang, config, placement = (
        application.gang,
        application.installation.config,
        application.placement,
    )
    if not (config and placement and placement.queues and gang.queue):
        return
    groups = application.groups.groups if application.has_gangs else ()
    pods = times(POD_SLOT, sum(each.pods for each in gang.group.pod_sets))
    needs = largest([total([gang.min_resources, pods]), reserved_by(groups)])
    reported = {each.resource for each in overruns(gang.queue.tree, gang.queue.name, needs)}
    limits = (each for each in ceilings(config, placement.queues[0]) if each.whom)
    for ceiling in sorted(limits, key=lambda each: not each.is_certain):
        for resource in sorted(set(exceeding(needs, ceiling.limits)) - reported):
            reported.add(resource)
            need, most = needs[resource].nanos, ceiling.limits[resource].nanos
            yield Problem(
                gang.at,
                f"the gang needs {amount_text(need, resource)} {resource}, "
                f"but {ceiling.words} is {amount_text(most, resource)}",
                offender=f"{ceiling.queue} {resource}",
                excess=need - most,
                certain=ceiling.is_certain and gang.queue.certain and not gang.doubt,
            )
