"""Rules about PodGroups: their `minResources`, its annotation, and a group that is missing."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.kube.pod_validation import is_resource_name
from webhook.kube.quantity import Quantity
from webhook.kube.resources import amount, is_quota_key
from webhook.model.annotations import POD_RESOURCES
from webhook.model.finding import Problem, Rule
from webhook.model.pod_group import MIN_RESOURCES_PATH, PodGroup
from webhook.model.wording import quoted
from webhook.rules.references import missing_reference
from webhook.structs import Part, replace

POD_RESOURCES_ANNOTATION_INVALID = Rule(
    "pod-resources-annotation-invalid",
    "error",
    "runs-otherwise",
    summary=f"The annotation {POD_RESOURCES} is not a JSON map of one pod's requests.",
    remedy="""Write it as '{"cpu": "4", "nvidia.com/gpu": 8}'.""",
)


@check(POD_RESOURCES_ANNOTATION_INVALID, PodGroup)
def annotation_invalid(group: PodGroup, _: Context) -> Iterator[Problem]:
    at = group.obj["metadata", "annotations", POD_RESOURCES]
    if at and group.per_pod is None:
        yield Problem(at, f"{quoted(at.value)} is not a JSON map", offender=quoted(at.value))
    for name in group.per_pod or ():
        if is_quota_key(name) or not is_resource_name(name):
            yield Problem(at, f"{quoted(name)} is not something that a pod requests", offender=name)


def _against_product(group: PodGroup) -> Iterator[tuple[Problem, int]]:
    for name, need in group.product.items():
        have = group.written.get(name)
        if have is not None and have != need and group.per_pod:
            message = (
                f"minResources has {have} {name}, but {group.min_member} pods "
                f"of {group.per_pod[name]} each need {need}"
            )
            hint = f"Set it to {need}, or leave it out to have it filled in."
            gap = need.nanos - have.nanos
            yield (
                Problem(group.obj[(*MIN_RESOURCES_PATH, name)], message, hint, excess=abs(gap)),
                gap,
            )


MIN_RESOURCES_TOO_LOW = Rule(
    "min-resources-too-low",
    "error",
    "runs-otherwise",
    summary="minResources is below what minMember pods need.",
    remedy="State the whole gang's total, or leave it out to have it filled in.",
)


@check(MIN_RESOURCES_TOO_LOW, PodGroup)
def min_resources_too_low(group: PodGroup, _: Context) -> Iterator[Problem]:
    yield from (problem for problem, gap in _against_product(group) if gap > 0)
    members = Quantity(10**9) * group.min_member
    for key in ("pods", "count/pods"):
        at = group.obj[(*MIN_RESOURCES_PATH, key)]
        if (pods := amount(at.value)) is not None and pods < members:
            message = f"minResources has {pods} pods, but minMember is {group.min_member}"
            yield Problem(at, message, excess=members.nanos - pods.nanos)


MIN_RESOURCES_TOO_HIGH = Rule(
    "min-resources-too-high",
    "warning",
    "runs-otherwise",
    summary="minResources is above what minMember pods need, which can hold the gang back.",
    remedy="State the gang's total, or leave it out to have it filled in.",
)


@check(MIN_RESOURCES_TOO_HIGH, PodGroup)
def min_resources_too_high(group: PodGroup, _: Context) -> Iterator[Problem]:
    return (problem for problem, gap in _against_product(group) if gap < 0)


MIN_RESOURCES_ABSENT = Rule(
    "min-resources-absent",
    "info",
    "runs-otherwise",
    summary="The PodGroup states no resources, so neither queue nor fit can be checked.",
    remedy=f"Give one pod's requests in the annotation {POD_RESOURCES}.",
)


@check(MIN_RESOURCES_ABSENT, PodGroup)
def min_resources_absent(group: PodGroup, _: Context) -> Iterator[Problem]:
    at = group.obj[MIN_RESOURCES_PATH]
    if not (group.is_controlled or at.mapping() or group.per_pod is not None):
        yield Problem(at, f"there is neither minResources nor {POD_RESOURCES} to compute it from")


class NamedGroup(Part, frozen=True):
    kind: Kind
    name: Field


class MayRegroup(Part, frozen=True):
    """The pods name a group, but their operator may have been started to make one of its own."""

    queue: str  # That one's.


MAY_REGROUP = "the job's operator may put the pods in a group of its own"
STATE_THE_FLAG = (
    "Ask whoever runs the cluster to state the operator's scheduler in a policy's `operators`."
)


POD_GROUP_MISSING = Rule(
    "pod-group-missing",
    "error",
    "never-starts",
    summary="The pods name a group that is missing. It only warns if the group can still be made.",
    remedy="Name an existing group, or create it.",
)


@check(POD_GROUP_MISSING, NamedGroup)
def group_missing(group: NamedGroup, context: Context) -> Iterator[Problem]:
    for problem in missing_reference(group.kind, group.name, context):
        yield replace(problem, message=f"{problem.message}, so the pods wait for it", certain=False)
