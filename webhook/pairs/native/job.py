"""A Job that its own controller makes a gang of, or whose pods name a group."""

from webhook.contracts import Context, Pair
from webhook.model.workload import Pairing, Workload
from webhook.schedulers.native import NATIVE
from webhook.workloads.job.integration import JOB, is_native_gang


def _pairing(job: Workload, context: Context) -> Pairing:
    return Pairing(is_selected=is_native_gang(job.obj["spec"], "", context) or None)


PAIR = Pair(
    (JOB,),
    NATIVE,
    _pairing,
    marks=tuple(("spec", "template", "spec", key) for key in ("workloadRef", "schedulingGroup")),
)
