"""Rules about what a gang's pods refer to: accounts, volume claims and device claims."""

from collections import Counter
from collections.abc import Iterator

from webhook.capacity.devices import matches_of
from webhook.capacity.supply import fit_of
from webhook.capacity.tree import label_levels, label_tree
from webhook.cluster.core import NODE, SERVICE_ACCOUNT, VOLUME_CLAIM
from webhook.cluster.dra import CLAIM, COMPUTE_DOMAIN, DEVICE_CLASS, MOST_DEVICES, SLICE
from webhook.cluster.pod_claims import claims_of
from webhook.cluster.volumes import volume_claims
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.kube.nodes import HOSTNAME
from webhook.kube.pods import Pod
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Group, PodSet
from webhook.model.wording import listed, quoted
from webhook.model.workload import Workload
from webhook.rules.references import missing_reference, not_known
from webhook.structs import Part, replace

_MOST_PODS = 256  # That can share one claim.


class Together(Part, frozen=True):
    """The pods that must exist at one time for a workload to start."""

    workload: Workload
    pod_sets: tuple[PodSet, ...]

    @property
    def pods(self) -> Iterator[tuple[Pod, PodSet]]:
        return ((each.pod, each) for each in self.pod_sets if each.pod and each.pods > 0)


def _waiting(problems: Iterator[Problem], effect: str) -> Iterator[Problem]:
    return (replace(each, message=f"{each.message}, so {effect}") for each in problems)


def _is_made(kind: Kind, name: Field, workload: Workload) -> bool:
    return (kind.name, name.text()) in workload.made_objects


def _jobs_pods(workload: Workload) -> list[Pod]:
    """A runtime is in no namespace yet, or its jobs name other objects."""
    return [] if workload.is_template else [role.pod for role in workload.roles if role.most]


SERVICE_ACCOUNT_MISSING = Rule(
    "service-account-missing",
    "warning",
    "pods-refused",
    summary="The pods name a ServiceAccount that does not exist, and wait to be created.",
    remedy="Create it, or name another.",
)


@check(SERVICE_ACCOUNT_MISSING, Workload)
def service_account_missing(workload: Workload, context: Context) -> Iterator[Problem]:
    for pod in _jobs_pods(workload):
        at = pod.setting("serviceAccountName") or pod.setting("serviceAccount")
        if at.text() != "default" and not _is_made(SERVICE_ACCOUNT, at, workload):
            yield from _waiting(
                missing_reference(SERVICE_ACCOUNT, at, context), "no pod is created"
            )


VOLUME_CLAIM_MISSING = Rule(
    "volume-claim-missing",
    "warning",
    "never-starts",
    summary="The pods mount a PersistentVolumeClaim that does not exist, and wait until it does.",
    remedy="Create it, or name another.",
)


@check(VOLUME_CLAIM_MISSING, Workload)
def volume_claim_missing(workload: Workload, context: Context) -> Iterator[Problem]:
    for at in (at for pod in _jobs_pods(workload) for at in volume_claims(pod)):
        if at.text() not in workload.made_claims and not _is_made(VOLUME_CLAIM, at, workload):
            yield from _waiting(missing_reference(VOLUME_CLAIM, at, context), "the pods will wait")


VOLUME_NOT_SHARED = Rule(
    "volume-not-shared",
    "error",
    "never-starts",
    summary="Pods share a volume that serves one pod. If it serves one node, this only warns.",
    remedy="Use a ReadWriteMany claim, or an ephemeral volume for each pod.",
    needs_job=True,
)


@check(VOLUME_NOT_SHARED, Together)
def volume_not_shared(together: Together, context: Context) -> Iterator[Problem]:
    users: dict[str, tuple[Field, list[PodSet]]] = {}
    for pod, pod_set in together.pods:
        for name, at in {at.text(): at for at in volume_claims(pod)}.items():
            users.setdefault(name, (at, []))[1].append(pod_set)
    for name, (at, pod_sets) in users.items():
        pods = sum(each.pods for each in pod_sets)
        stored = context.cluster.find(VOLUME_CLAIM, name, context.namespace) if pods > 1 else None
        modes = stored.field["spec", "accessModes"].texts() if stored else ()
        shared = f"{pods} pods mount the claim {quoted(name)}, which is {listed(modes)}"
        if "ReadWriteOncePod" in modes:
            yield Problem(at, f"{shared} and so serves one", offender=name, excess=pods)
        elif modes == ("ReadWriteOnce",) and _need_two_nodes(pod_sets, context):
            yield Problem(
                at, f"{shared}, and they cannot share one node", certain=False, effect="hangs"
            )


def _need_two_nodes(pod_sets: list[PodSet], context: Context) -> bool:
    root = label_tree(context.cluster[NODE], label_levels([("", HOSTNAME)]))
    fit = fit_of(Group("", tuple(pod_sets)), root, context.supply) if root.children else None
    return fit is not None and not fit.holds_at(0)


RESOURCE_CLAIM_MISSING = Rule(
    "resource-claim-missing",
    "warning",
    "never-starts",
    summary="The pods name a ResourceClaim or a template that does not exist, and wait for it.",
    remedy="Create it, or name another.",
)


@check(RESOURCE_CLAIM_MISSING, Workload)
def resource_claim_missing(workload: Workload, context: Context) -> Iterator[Problem]:
    for named in (
        each
        for pod in _jobs_pods(workload)
        for each in claims_of(pod, context.namespace, context.cluster)
    ):
        if _is_made(named.kind, named.name, workload):
            continue
        if named.claim is None and not context.cluster.state.is_unread(COMPUTE_DOMAIN):
            yield from _waiting(
                missing_reference(named.kind, named.name, context), "the pods will wait"
            )


CLAIM_INVALID = Rule(
    "resource-claim-unusable",
    "error",
    "never-starts",
    summary="A claim has too many devices or pods. If its selector fails on a device, this warns.",
    remedy="Correct the claim.",
    needs_job=True,
)


@check(CLAIM_INVALID, Together)
def resource_claim_unusable(together: Together, context: Context) -> Iterator[Problem]:
    sharing, classes, slices = Counter[str](), context.cluster[DEVICE_CLASS], context.cluster[SLICE]
    for pod, pod_set in together.pods:
        for named in claims_of(pod, context.namespace, context.cluster):
            at, kind, claim = named.name, named.kind, named.claim
            requests, name = claim.requests if claim else (), f"{kind.name} {quoted(at.value)}"
            devices = sum(min(choice.devices for choice in each.choices) for each in requests)
            sharing[name] += pod_set.pods * (kind is CLAIM)
            if devices > MOST_DEVICES:
                message = f"{name} asks for {devices} devices, and a claim holds {MOST_DEVICES}"
                yield Problem(at, message, "Split it into several claims.", name)
            if sharing[name] > _MOST_PODS:
                message = f"{sharing[name]} pods share {name}, and a claim serves {_MOST_PODS}"
                yield Problem(
                    at, message, "Use a template, which makes a claim for each pod.", name
                )
            choices = [choice for each in requests for choice in each.choices]
            context.budget.spend(sum(len(slices.objects) for choice in choices if choice.selectors))
            if any(matches_of(choice, classes, slices).fails for choice in choices):
                message = (
                    f"a selector of {name} reads an attribute that some device lacks, "
                    "which stops scheduling"
                )
                yield Problem(
                    at, message, "Test for the attribute first, with has().", certain=False
                )
            if choices and not slices.complete:
                raise not_known(SLICE)
