"""A Job on Kueue, which lowers the parallelism of one that allows it until it fits."""

from webhook.contracts import Context, Pair
from webhook.kube.fields import Field
from webhook.model.workload import Bound, Workload, stated_pods
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.kueue.keys import MIN_PARALLELISM, SLICE_SIZE
from webhook.schedulers.kueue.kinds import ELASTIC_ANNOTATION, QUEUE_LABEL
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.structs import replace
from webhook.workloads.job.integration import JOB


def runs_in_waves(spec: Field) -> bool:
    """Return whether a Job has more pods to complete than it runs at once."""
    return spec["completions"].integer(0) > spec["parallelism"].integer(1)


def _pairing(job: Workload, _: Context) -> KueuePairing:
    (role,), spec = job.roles, job.obj["spec"]
    is_sweep = spec["completionMode"].text() != "Indexed" or runs_in_waves(spec)
    pairing = KueuePairing(checks_groups=False, sweeps=frozenset([role.name] * is_sweep))
    if role.replica_metadata.annotation(ELASTIC_ANNOTATION).text() == "true":
        return pairing
    least = stated_pods(role.replica_metadata.annotation(MIN_PARALLELISM))
    if not least or not 0 < least.pods < role.pods:
        return pairing
    # A slice is measured against the full size, and the Job runs with no less than one.
    one_slice = stated_pods(role.pod_metadata.annotation(SLICE_SIZE))
    pods = min(max(least.pods, one_slice.pods if one_slice else 0), role.pods)
    # A level that is chosen for the Job must hold all its pods, or the level would shrink it.
    smallest = replace(role, parallelism=pods, maximum=Bound(role.pods, role.at))
    return replace(pairing, roles=(smallest,))


PAIR = Pair(
    (JOB,),
    KUEUE,
    _pairing,
    marks=(("metadata", "labels", QUEUE_LABEL), ("metadata", "annotations", QUEUE_LABEL)),
)
