"""A policy's `validations`: limits of its own, in CEL."""

from collections.abc import Iterator, Mapping
from hashlib import sha256

from webhook.cluster.core import NAMESPACE
from webhook.contracts import Context, Subject, check
from webhook.kube.fields import Field, Json
from webhook.kube.quantity import NANO
from webhook.kube.resources import Resources
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.gang import Gang, PodSet
from webhook.model.wording import printable, quoted
from webhook.model.workload import Workload
from webhook.policy.expressions import activation_of, evaluated
from webhook.policy.model import Validation
from webhook.rules.confinement import confining_level
from webhook.rules.limits import (
    chosen_queues,
    most_pods,
    peak_of,
)
from webhook.rules.measures import distinct_gangs, on_job, peak_with_devices
from webhook.rules.priority import PriorityClassName
from webhook.rules.references import not_known

LIMIT_VALIDATION = Rule(
    "limit-validation",
    "error",
    "runs-otherwise",
    summary="The job breaks one of a policy's validations, or that rule cannot be evaluated on it.",
    remedy="Do as the rule's message says, or ask an operator for an exception.",
    is_limit=True,
)


@check(LIMIT_VALIDATION, Subject)
def limit_validation(subject: Subject, context: Context) -> Iterator[Problem]:
    rules = [(name, each) for name, its in on_job(subject, context) for each in its.validations]
    if not rules:
        return
    request, words = context.request, frozenset[str]().union(*(each.words for _, each in rules))
    user = {"username": request.user, "groups": list(request.groups)}
    variables: dict[str, Json] = {"object": request.object, "request": {"userInfo": user}}
    lacking: dict[str, Unknown] = {}  # By the word that asks for it.
    if "namespaceObject" in words:
        if (namespace := _namespace(context)) is None:
            lacking["namespaceObject"] = not_known(NAMESPACE)
        variables["namespaceObject"] = namespace or {}
    for gangs in distinct_gangs(subject):
        if gangs[0].unknown_reason:
            lacking["gang"] = Unknown(gangs[0].unknown_reason)
        gang = _gang(gangs, subject, context)
        if subject.parts_of(Workload) and not any(role["images"] for role in gang["roles"]):
            lacking["images"] = Unknown("the images are not known, as in a snapshot of 0.2")
        activation = activation_of({**variables, "gang": gang})
        for policy, rule in rules:
            if lacking and not rule.words.isdisjoint(lacking):
                continue
            if (outcome := evaluated(rule.expression, activation)) is not True:
                yield _problem(policy, rule, outcome, gang)
    for word in sorted(words & lacking.keys()):
        raise lacking[word]


def _namespace(context: Context) -> Json | None:
    if stored := context.cluster.find(NAMESPACE, context.namespace):
        return stored.obj
    return (
        {"metadata": {"name": context.namespace}} if context.cluster[NAMESPACE].complete else None
    )


def _problem(policy: str, rule: Validation, outcome: bool | str, gang: Json) -> Problem:
    if outcome is False:
        message = f"the job breaks the rule {quoted(rule.name)}"
    else:
        message = f"the rule {quoted(rule.name)} cannot be evaluated on this job: {outcome}"
    hint = printable(rule.message or f"It must hold that {' '.join(rule.expression.split())}")
    at, offender = Field(None, ("spec",)), f"{rule.name} {_digest(rule, gang)}"
    return Problem(at, message, hint, offender, gang["pods"], policy=policy, validation=rule.name)


def _digest(rule: Validation, gang: Json) -> str:
    """A job that breaks a rule may shrink, but not change what else the rule reads of its gang."""

    def read(fields: Json) -> list[object]:
        names = sorted((fields.keys() & rule.words) - {"pods", "resources", "roles"})
        return [sorted(v.items()) if isinstance(v := fields[key], dict) else v for key in names]

    roles = [read(role) for role in gang["roles"]]
    requests = [sorted(r["requests"].items()) for r in gang["roles"] if "resources" in rule.words]
    return sha256(ascii((read(gang), roles, requests)).encode()).hexdigest()[:16]


def _gang(gangs: list[Gang], subject: Subject, context: Context) -> Json:
    """`gangs` are one gang, as each of its schedulers sees it. The one in front comes last."""
    roles = (role for each in subject.parts_of(Workload)[:1] for role in each.roles)
    selectors = {role.name: role.placement.get("nodeSelector", {}) for role in roles}
    queues = chosen_queues(gangs[::-1])
    levels = (confining_level(each.group) for each in gangs[::-1])
    level = next(filter(None, levels), None)
    # A class that a scheduler reads from a label comes after those of the pods.
    named = (*(each.at for each in subject.parts_of(PriorityClassName)), *gangs[0].priority_classes)
    classes = list(dict.fromkeys(at.text() for at in named if at.text()))
    return {
        "kind": context.request.object["kind"],
        "scheduler": gangs[0].scheduler,
        "queue": queues[0].name if queues else "",
        "priorityClass": classes[-1] if classes else "",
        "requiredLevel": level.name if level else "",
        "pods": most_pods(gangs),
        "resources": _doubles(
            peak_with_devices(gangs, subject, context) or peak_of(gangs, subject)
        ),
        "roles": [_role(each, selectors) for each in gangs[0].at_most or gangs[0].pod_sets],
    }


def _role(pod_set: PodSet, selectors: Mapping[str, Json]) -> Json:
    containers = pod_set.pod.containers if pod_set.pod else ()
    return {
        "name": pod_set.name,
        "pods": pod_set.pods,
        "requests": _doubles(pod_set.requests),
        "images": [each.image for each in containers if each.image],
        "nodeSelector": selectors.get(pod_set.name, {}),
    }


def _doubles(resources: Resources) -> dict[str, float]:
    return {name: quantity.nanos / NANO for name, quantity in resources.items()}
