"""A namespace's ResourceQuotas. Kubernetes applies them pod by pod, and so can cut a gang short."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from webhook.cluster.core import LIMIT_RANGE, PRIORITY_CLASS, RESOURCE_QUOTA
from webhook.cluster.dra import CLAIM, MOST_DEVICES
from webhook.cluster.indexes import index
from webhook.cluster.pod_claims import claims_of
from webhook.cluster.priorities import priorities_in
from webhook.cluster.state import Collection
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.pod_validation import STANDARD_RESOURCES
from webhook.kube.pods import Pod, aggregate, quantities
from webhook.kube.quantity import NANO, ZERO, Quantity
from webhook.kube.resources import Resources, is_hugepages, read_resources
from webhook.kube.selectors import Requirement, Selector, matches
from webhook.model.finding import Problem, Rule
from webhook.model.gang import PodSet
from webhook.model.needs import DeviceRequest
from webhook.model.wording import amount_text, listed, quoted
from webhook.rules.pod_references import Together
from webhook.rules.references import not_known
from webhook.structs import Struct

_DEVICES = ".deviceclass.resource.k8s.io/devices"
_DEMANDED = ("cpu", "memory")  # A quota on these refuses a container that does not state them.


class _Quota(Struct, frozen=True):
    name: str
    hard: Resources
    scopes: Selector


def _read(obj: Field) -> _Quota:
    spec = obj["spec"]
    scopes = [Requirement(name, "Exists") for name in spec["scopes"].texts()]
    for each in spec["scopeSelector", "matchExpressions"].each():
        scopes.append(
            Requirement(each["scopeName"].text(), each["operator"].text(), each["values"].texts())
        )
    return _Quota(obj["metadata", "name"].text(), read_resources(spec["hard"]), tuple(scopes))


@index()
def _by_namespace(quotas: Collection) -> Mapping[str, list[_Quota]]:
    found = defaultdict(list)
    for ref, quota in quotas.read_all(_read)[0]:
        found[ref.namespace].append(quota)
    return dict(found)


def _quotas(context: Context) -> list[_Quota]:
    quotas = context.cluster[RESOURCE_QUOTA]
    found = _by_namespace(quotas).get(context.namespace, [])
    if context.namespace and not found and not quotas.complete:
        raise not_known(RESOURCE_QUOTA)
    return found


def _scopes_of(pod: Pod, context: Context) -> dict[str, str]:
    """Return the pod's scopes as if they were labels."""
    sides = (side for block in pod.blocks() for side in (block.requests, block.limits))
    is_best_effort = not any(
        side[name].quantity for side in sides for name in _DEMANDED if name in side
    )
    scopes = {
        "Terminating" if pod.setting("activeDeadlineSeconds") else "NotTerminating": "",
        "BestEffort" if is_best_effort else "NotBestEffort": "",
    }
    name = pod.setting("priorityClassName").text()
    if name := name or priorities_in(context.cluster[PRIORITY_CLASS])[""].class_name:
        scopes["PriorityClass"] = name
    lists = (pod.setting("affinity", side).entries() for side in ("podAffinity", "podAntiAffinity"))
    terms = (
        item["podAffinityTerm"] or item
        for side in lists
        for each in side.values()
        for item in each.each()
    )
    if any(term["namespaces"].each() or term["namespaceSelector"] for term in terms):
        scopes["CrossNamespacePodAffinity"] = ""
    return scopes


def _side_and_resource(key: str) -> tuple[str, str]:
    """Return nothing for a key that binds no pod, such as limits.nvidia.com/gpu."""
    side, _, name = key.partition(".")
    if side == "requests" or (side == "limits" and name in STANDARD_RESOURCES):
        return side, name
    return ("requests", key) if key in STANDARD_RESOURCES or is_hugepages(key) else ("", "")


def _claimed(key: str, requests: Iterable[DeviceRequest]) -> int:
    """Kubernetes charges the largest of the choices, and a whole claim for a request for all."""
    return NANO * sum(
        max(
            (
                MOST_DEVICES if request.takes_all and len(request.choices) == 1 else choice.devices
                for choice in request.choices
                if choice.class_name + _DEVICES == key
            ),
            default=0,
        )
        for request in requests
    )


def _charge(key: str, pod: Pod, pod_set: PodSet) -> int:
    """Return what one pod counts under a quota's key, in nano-units."""
    if key in ("pods", "count/pods"):
        return NANO
    side, name = _side_and_resource(key)
    if side == "limits":
        limits = {**aggregate(pod, lambda own: own.limits), **quantities(pod.pod_level.limits)}
        return limits.get(name, ZERO).nanos
    return pod_set.requests.get(name, ZERO).nanos


def _need(key: str, quota: _Quota, pods: list[tuple[Pod, PodSet]], context: Context) -> int:
    if not key.endswith(_DEVICES):
        return sum(_charge(key, pod, pod_set) * pod_set.pods for pod, pod_set in pods)
    if quota.scopes:  # Devices are charged to claims, and those are in no scope.
        return 0
    claims = (
        each
        for pod, _ in pods
        for each in claims_of(pod, context.namespace, context.cluster)
        if each.kind is CLAIM
    )
    shared = {each.name.text(): each.claim.requests for each in claims if each.claim}
    made = sum(_claimed(key, pod_set.needs.devices) * pod_set.pods for _, pod_set in pods)
    # A claim that exists already is not refused, but leaves less for those that pods get.
    return made and made + sum(_claimed(key, requests) for requests in shared.values())


class Shortfall(Struct, frozen=True):
    quota: str
    key: str
    need: int  # In nano-units.
    most: Quantity
    is_certain: bool

    @property
    def amount(self) -> str:
        return f"{amount_text(self.need, _side_and_resource(self.key)[1])} of {self.key}"


def shortfalls(pod_sets: Iterable[PodSet], context: Context) -> Iterator[Shortfall]:
    """Find the known quotas that cannot hold all of these pods at one time."""
    pods = [(each.pod, each) for each in pod_sets if each.pod and each.pods > 0]
    for quota in _by_namespace(context.cluster[RESOURCE_QUOTA]).get(context.namespace, ()):
        bound = [
            (pod, pod_set)
            for pod, pod_set in pods
            if not quota.scopes or matches(quota.scopes, _scopes_of(pod, context))
        ]
        for key, most in quota.hard.items():
            if (need := _need(key, quota, bound, context)) > most.nanos:
                _confirm(quota, context)
                yield Shortfall(
                    quota.name, key, need, most, _is_sure_to_bind(quota.scopes, context)
                )


def _is_sure_to_bind(scopes: Selector, context: Context) -> bool:
    """The defaults of a LimitRange or a PriorityClass can put a pod in another scope."""
    return not scopes or not any(
        map(context.cluster.state.is_unread, (LIMIT_RANGE, PRIORITY_CLASS))
    )


def _confirm(quota: _Quota, context: Context) -> None:
    context.cluster.find(RESOURCE_QUOTA, quota.name, context.namespace)  # A denial reads it live.


RESOURCE_QUOTA_TOO_SMALL = Rule(
    "resource-quota-too-small",
    "error",
    "never-starts",
    summary="The pods that must exist together exceed a ResourceQuota of the namespace.",
    remedy="Make the job smaller, or ask an operator for more quota.",
    needs_job=True,
)


@check(RESOURCE_QUOTA_TOO_SMALL, Together)
def resource_quota_too_small(together: Together, context: Context) -> Iterator[Problem]:
    workload = together.workload
    for each in shortfalls(together.pod_sets, context) if _quotas(context) else ():
        message = (
            f"the gang needs {each.amount}, but ResourceQuota {quoted(each.quota)} allows "
            f"{each.most}, so some of its pods are never created"
        )
        offender, excess = f"{each.quota} {each.key}", each.need - each.most.nanos
        certain = each.is_certain and not workload.is_estimate
        yield Problem(workload.size_at, message, "", offender, excess, certain)


RESOURCE_QUOTA_NEEDS_VALUES = Rule(
    "resource-quota-needs-values",
    "error",
    "pods-refused",
    summary="A ResourceQuota on cpu or memory refuses pods in which a container does not state it.",
    remedy="Set that request or limit on every container, init containers included.",
    needs_job=True,
)


@check(RESOURCE_QUOTA_NEEDS_VALUES, Pod)
def resource_quota_needs_values(pod: Pod, context: Context) -> Iterator[Problem]:
    is_exempt = not pod.complete or any(name in pod.pod_level.requests for name in _DEMANDED)
    for quota in () if is_exempt else _quotas(context):
        if quota.scopes and not matches(quota.scopes, _scopes_of(pod, context)):
            continue
        may_have_defaults = context.cluster.state.is_unread(LIMIT_RANGE)
        is_certain = not may_have_defaults and _is_sure_to_bind(quota.scopes, context)
        for side, name in filter(
            lambda each: each[1] in _DEMANDED, map(_side_and_resource, quota.hard)
        ):
            if lacking := [c for c in pod.containers if name not in getattr(c.resources, side)]:
                _confirm(quota, context)
                message = (
                    f"ResourceQuota {quoted(quota.name)} counts {side}.{name}, and refuses the "
                    f"pods since container {listed(each.name for each in lacking)} states none"
                )
                at, offender = lacking[0].at["resources"], f"{side}.{name}"
                yield Problem(at, message, offender=offender, certain=is_certain)
