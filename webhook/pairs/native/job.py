"""A Job that its own controller makes a gang of, or whose pods name a group."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.kube.fields import ABSENT, Field
from webhook.kube.kinds import controller_of
from webhook.model.finding import Problem
from webhook.model.wording import counted
from webhook.model.workload import Bound, Workload, stated_pods
from webhook.rules.structure import GANG_NOT_FORMED, MINIMUM_ABOVE_PODS
from webhook.schedulers.kueue.keys import MIN_PARALLELISM
from webhook.schedulers.native.groups import levels_in, minimum_of
from webhook.schedulers.native.integration import NATIVE
from webhook.schedulers.native.kinds import POD_GROUP
from webhook.schedulers.native.workloads import NativePairing
from webhook.structs import Part, replace
from webhook.workloads.job.integration import JOB, is_native_gang

GANG = ("scheduling", "schedulingPolicy", "gang")  # In a Job's spec.
_DELEGATED = "scheduling.k8s.io/group-template-name"  # The owner's Workload has the group.


class UnformedGang(Part, frozen=True):
    """The gang of a Job that has a controlling owner."""

    at: Field


class _Waves(Part, frozen=True):
    spec: Field
    minimum: int


def _own_group(job: Workload) -> Field:
    """Return the `scheduling` of which the Job controller of Kubernetes 1.37 makes a group."""
    scheduling = job.obj["spec", "scheduling"]
    is_made = scheduling and not (job.roles[0].spec["schedulingGroup"] or controller_of(job.obj))
    return scheduling if is_made else ABSENT


def _minimum(job: Workload, context: Context) -> Bound:
    """By default it follows the parallelism, which Kueue may lower."""
    spec = job.obj["spec"]
    at, pods = spec[GANG]["minCount"], spec["parallelism"].integer(1)
    if not spec[GANG]:
        return Bound(1, at)
    least = stated_pods(job.metadata.annotation(MIN_PARALLELISM))
    if least and 0 < least.pods < pods and not at and context.queues_in_front(job.obj.value):
        return least
    return Bound(at.integer(pods), at)


def _pairing(job: Workload, context: Context) -> NativePairing:
    spec, (role,), group = job.obj["spec"], job.roles, _own_group(job)
    if not (group and (spec[GANG] or levels_in(group))):
        return NativePairing(is_selected=is_native_gang(spec, "", context) or None)
    if (minimum := _minimum(job, context)).pods != role.pods:
        role = replace(role, minimum=minimum)
    return NativePairing(is_selected=True, roles=(role,), group=group)


def _amended(job: Workload, context: Context) -> Workload:
    spec, named = job.obj["spec"], job.roles[0].spec["schedulingGroup", "podGroupName"].text()
    if named and (stored := context.cluster.find(POD_GROUP, named, job.namespace)):
        waves = _Waves(spec, minimum_of(stored.field["spec"]).integer(0))
        return replace(job, parts=(*job.parts, waves))
    if named or not spec[GANG]:
        return job
    if _own_group(job):  # Its Workload is reviewed, in case that has lost the level.
        waves = _Waves(spec, _minimum(job, context).pods)
        return replace(job, parts=(*job.parts, waves), is_measured_again=True)
    if job.metadata.annotation(_DELEGATED):
        return job
    return replace(job, parts=(*job.parts, UnformedGang(spec[GANG])))


@check(GANG_NOT_FORMED, UnformedGang)
def owned_job(gang: UnformedGang, _: Context) -> Iterator[Problem]:
    message = "Kubernetes makes no group for a Job that has an owner, so pods start one by one"
    hint = "Write a PodGroup, and name it in the pods' schedulingGroup."
    yield Problem(gang.at, message, hint, certain=False, effect="runs-otherwise")


@check(MINIMUM_ABOVE_PODS, _Waves)
def last_pods_are_too_few(waves: _Waves, _: Context) -> Iterator[Problem]:
    """Pods that have ended no longer count towards the minimum."""
    at_once, at = waves.spec["parallelism"].integer(1), waves.spec["completions"]
    last = at.integer(0) % at_once if at.integer(0) > at_once > 0 else 0
    if 0 < last < waves.minimum:
        message = (
            f"if the pods end together, the last {counted(last, 'pod')} will never start, since "
            f"the gang needs {waves.minimum}"
        )
        hint = "Make completions a multiple of parallelism, or lower minCount."
        yield Problem(at, message, hint, certain=False, effect="hangs")


PAIR = Pair(
    (JOB,),
    NATIVE,
    _pairing,
    checks=(owned_job, last_pods_are_too_few),
    amend=_amended,
    marks=(
        ("spec", *GANG),
        *(("spec", "template", "spec", key) for key in ("workloadRef", "schedulingGroup")),
    ),
)
