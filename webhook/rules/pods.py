"""Rules about what would stop a gang's pods from being created."""

from collections import Counter
from collections.abc import Iterator

from webhook.cluster.core import (
    LIMIT_RANGE,
    NAMESPACE,
    PRIORITY_CLASS,
    RUNTIME_CLASS,
    runtime_class_of,
)
from webhook.cluster.priorities import priority_of
from webhook.contracts import Context, check
from webhook.kube.kinds import Ref
from webhook.kube.placement_validation import placement_refusals
from webhook.kube.pod_security import baseline_violations, restricted_violations
from webhook.kube.pod_validation import refusals
from webhook.kube.pods import Pod
from webhook.kube.refusals import Refusal
from webhook.kube.resources import read_resources
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.wording import listed, quoted
from webhook.rules.references import missing_reference, not_known

_ENFORCE = "pod-security.kubernetes.io/enforce"


POD_RESOURCES_INVALID = Rule(
    "pod-resources-invalid",
    "error",
    "pods-refused",
    summary="Kubernetes will refuse the pods for their resources, after accepting the job.",
    remedy="Correct the requests and limits.",
)


@check(POD_RESOURCES_INVALID, Pod)
def pod_resources_invalid(pod: Pod, context: Context) -> Iterator[Problem]:
    for refusal in refusals(pod):
        certain = (pod.complete or not refusal.curable) and refusal.resource not in _disputed(pod)
        message = f"Kubernetes {'will' if certain else 'may'} refuse the pods: {refusal.reason}"
        yield Problem(refusal.at, message, refusal.fix, refusal.resource, certain=certain)
    known_class = pod.overhead.mapping() and runtime_class_of(pod, context.cluster)
    if known_class and read_resources(pod.overhead) != known_class.overhead:
        message = "Kubernetes will refuse the pods: overhead differs from the RuntimeClass's"
        yield Problem(pod.overhead, message, "Remove it: the RuntimeClass supplies it.")
    if context.namespace and not context.cluster[LIMIT_RANGE].complete:
        raise Unknown("LimitRanges are not known, so their defaults and bounds were left out")


def _disputed(pod: Pod) -> set[str]:
    """Return the resources that several LimitRanges default differently, in no fixed order."""
    defaults = {
        (name, side, each.quantity)
        for item in pod.limit_ranges
        if item.type == "Container"
        for side, amounts in enumerate((item.default, item.default_request))
        for name, each in amounts.items()
    }
    counts = Counter((name, side) for name, side, _ in defaults)
    filled = (
        a for block in pod.blocks() for side in (block.requests, block.limits) for a in side.items()
    )
    defaulted = {name for name, stated in filled if stated.at.origin.startswith(LIMIT_RANGE.name)}
    return {name for (name, _), count in counts.items() if count > 1} & defaulted


RUNTIME_CLASS_MISSING = Rule(
    "runtime-class-missing",
    "error",
    "pods-refused",
    summary="The pods name a RuntimeClass that does not exist.",
    remedy="Name an existing RuntimeClass, or create it first.",
    needs_job=True,
)


@check(RUNTIME_CLASS_MISSING, Pod)
def runtime_class_missing(pod: Pod, context: Context) -> Iterator[Problem]:
    return missing_reference(RUNTIME_CLASS, pod.runtime_class, context)


POD_SPEC_INVALID = Rule(
    "pod-spec-invalid",
    "error",
    "pods-refused",
    summary="Kubernetes will refuse the pods for a container, a volume or another field.",
    remedy="Correct the pod template.",
)


@check(POD_SPEC_INVALID, Pod)
def pod_spec_invalid(pod: Pod, context: Context) -> Iterator[Problem]:
    for refusal in (
        *placement_refusals(pod),
        *_against_runtime_class(pod, context),
        *_against_priority_class(pod, context),
    ):
        yield refused(refusal)


def refused(refusal: Refusal) -> Problem:
    message = f"Kubernetes {'may' if refusal.curable else 'will'} refuse the pods: {refusal.reason}"
    return Problem(refusal.at, message, refusal.fix, refusal.resource, certain=not refusal.curable)


def _against_runtime_class(pod: Pod, context: Context) -> Iterator[Refusal]:
    runtime_class = runtime_class_of(pod, context.cluster)
    for each in runtime_class.scheduling.selector if runtime_class else ():
        key, (value,) = each.key, each.values
        if (at := pod.setting("nodeSelector", key)) and at.text() != value:
            name = quoted(pod.runtime_class.value)
            reason = f"they select {key}={at.value}, and RuntimeClass {name} sets {key}={value}"
            yield Refusal(at, key, reason, "Remove the key, or use another RuntimeClass.")


def _against_priority_class(pod: Pod, context: Context) -> Iterator[Refusal]:
    number, policy = pod.setting("priority"), pod.setting("preemptionPolicy")
    name = pod.setting("priorityClassName").text()
    if not (number or policy) or not (priority := priority_of(name, context.cluster)):
        return
    is_open = not name and not context.cluster[PRIORITY_CLASS].complete
    source = f"PriorityClass {quoted(priority.class_name)}" if priority.class_name else "no class"
    given = (priority.value, "PreemptLowerPriority" if priority.preempts else "Never")
    for at, value in zip((number, policy), given, strict=True):
        if at and at.value != value:
            reason = f"their {at.path[-1]} is {quoted(at.value)}, and {source} gives them {value}"
            fix = "Remove it, and name a PriorityClass instead."
            yield Refusal(at, str(at.path[-1]), reason, fix, is_open)


POD_SECURITY_REFUSES = Rule(
    "pod-security-refuses",
    "error",
    "pods-refused",
    summary="The Pod Security level that the namespace enforces refuses the pods.",
    remedy="Change the pod template, or ask an operator for a namespace that allows it.",
)


@check(POD_SECURITY_REFUSES, Pod)
def pod_security_refuses(pod: Pod, context: Context) -> Iterator[Problem]:
    stored = context.cluster.state.get(Ref(NAMESPACE, "", context.namespace))
    level = stored.field["metadata", "labels", _ENFORCE].text() if stored else ""
    if level not in ("baseline", "restricted"):
        if not stored and context.namespace and any(baseline_violations(pod)):
            raise not_known(NAMESPACE)
        return
    context.cluster.find(NAMESPACE, context.namespace)  # So that a denial is confirmed live.
    found = [
        *baseline_violations(pod),
        *(restricted_violations(pod) if level == "restricted" else ()),
    ]
    start = f"namespace {context.namespace} enforces Pod Security's {level} level, which refuses"
    for violation in found:
        at, what, is_omission = violation.at, violation.what, violation.is_omission
        if not is_omission:
            yield Problem(at, f"{start} {what}", offender=what)
    if omitted := [each for each in found if each.is_omission]:
        hint = "Add these to the securityContext, unless another webhook does."
        yield Problem(
            omitted[0].at, f"{start} {listed(e.what for e in omitted)}", hint, certain=False
        )
