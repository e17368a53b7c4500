"""A limit admits only what it can measure."""

from collections.abc import Iterator

from webhook.model.finding import Problem, Rule
from webhook.model.wording import quoted
from webhook.policy.model import Policy
from webhook.rules.labels import LIMIT_LABELS
from webhook.rules.level_limit import LIMIT_LEVEL
from webhook.rules.limits import (
    LIMIT_DEVICES,
    LIMIT_PODS,
    LIMIT_PRIORITY_CLASS,
    LIMIT_QUEUE,
    LIMIT_RESOURCES,
    UNMEASURED,
)
from webhook.rules.run_time import LIMIT_RUN_TIME
from webhook.rules.validations import LIMIT_VALIDATION
from webhook.structs import replace


def unmeasurable(
    policy: Policy, cause: Problem, *, only_amounts: bool = False
) -> Iterator[tuple[Rule, Problem]]:
    """Report each limit of a policy as broken by a gang that cannot be measured."""
    limits = policy.limits
    stated = (
        (LIMIT_PODS, "maxPods", limits.max_pods is not None),
        (LIMIT_RESOURCES, "maxResources", limits.max_resources),
        (LIMIT_DEVICES, "maxDevices", limits.max_devices),
        (LIMIT_LEVEL, "widestLevel", limits.widest_level),
        (LIMIT_QUEUE, "queues", limits.queues is not None),
        (LIMIT_PRIORITY_CLASS, "priorityClasses", limits.priority_classes is not None),
        (LIMIT_RUN_TIME, "maxRunTime", limits.max_run_time),
        (LIMIT_LABELS, "requiredLabels", limits.required_labels),
    )
    hint = "Correct that first, since a limit admits only what it can measure."
    problem = Problem(cause.at, "", hint, "unmeasured", policy=policy.name)
    for rule, key, is_set in stated:
        if is_set and (not only_amounts or rule in (LIMIT_RESOURCES, LIMIT_DEVICES)):
            yield rule, replace(problem, message=f"{UNMEASURED} limits.{key}: {cause.message}")
    for each in limits.validations:
        if not only_amounts or not each.words.isdisjoint(("requests", "resources")):
            message = f"{UNMEASURED} the rule {quoted(each.name)}: {cause.message}"
            yield LIMIT_VALIDATION, replace(problem, message=message, validation=each.name)
