"""A Job that its own controller makes a gang of, or whose pods name a group."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.kube.fields import Field
from webhook.kube.kinds import controller_of
from webhook.model.finding import Problem
from webhook.model.wording import counted
from webhook.model.workload import Bound, Workload
from webhook.rules.structure import GANG_NOT_FORMED, MINIMUM_ABOVE_PODS
from webhook.schedulers.native.integration import NATIVE
from webhook.schedulers.native.workloads import NativePairing
from webhook.structs import Part, replace
from webhook.workloads.job.integration import JOB, is_native_gang

_GANG = ("spec", "scheduling", "schedulingPolicy", "gang")
_DELEGATED = "scheduling.k8s.io/group-template-name"  # The owner's Workload has the group.


class _StatedGang(Part, frozen=True):
    """A Job of Kubernetes 1.37 that asks for a gang, and whose pods name no group."""

    job: Field

    @property
    def is_formed(self) -> bool:
        return not controller_of(self.job)

    @property
    def minimum(self) -> Bound:
        at = self.job[_GANG]["minCount"]
        return Bound(at.integer(self.job["spec", "parallelism"].integer(1)), at)


def _stated(job: Workload) -> _StatedGang | None:
    is_stated = job.obj[_GANG] and not job.roles[0].spec["schedulingGroup"]
    return _StatedGang(job.obj) if is_stated else None


def _with_stated_gang(job: Workload, _: Context) -> Workload:
    return replace(job, parts=(*job.parts, stated)) if (stated := _stated(job)) else job


def _pairing(job: Workload, context: Context) -> NativePairing:
    spec, (role,) = job.obj["spec"], job.roles
    if (stated := _stated(job)) and stated.is_formed:
        if stated.minimum.pods != role.pods:
            role = replace(role, minimum=stated.minimum)
        return NativePairing(is_selected=True, roles=(role,), group=spec["scheduling"])
    return NativePairing(is_selected=is_native_gang(spec, "", context) or None)


@check(GANG_NOT_FORMED, _StatedGang)
def owned_job(stated: _StatedGang, _: Context) -> Iterator[Problem]:
    if not (stated.is_formed or stated.job["metadata", "annotations", _DELEGATED]):
        message = "Kubernetes makes no group for a Job that has an owner, so pods start one by one"
        hint = "Write a PodGroup, and name it in the pods' schedulingGroup."
        yield Problem(stated.job[_GANG], message, hint, certain=False, effect="runs-otherwise")


@check(MINIMUM_ABOVE_PODS, _StatedGang)
def last_pods_are_too_few(stated: _StatedGang, _: Context) -> Iterator[Problem]:
    """Pods that have ended no longer count towards the minimum."""
    at_once, at = stated.job["spec", "parallelism"].integer(1), stated.job["spec", "completions"]
    last = at.integer(0) % at_once if at.integer(0) > at_once > 0 else 0
    if stated.is_formed and 0 < last < stated.minimum.pods:
        message = (
            f"if the pods end together, the last {counted(last, 'pod')} will never start, since "
            f"the gang needs {stated.minimum.pods}"
        )
        hint = "Make completions a multiple of parallelism, or lower minCount."
        yield Problem(at, message, hint, certain=False, effect="hangs")


PAIR = Pair(
    (JOB,),
    NATIVE,
    _pairing,
    checks=(owned_job, last_pods_are_too_few),
    amend=_with_stated_gang,
    marks=(
        _GANG,
        *(("spec", "template", "spec", key) for key in ("workloadRef", "schedulingGroup")),
    ),
)
