"""A Job that its own controller makes a gang of, or whose pods name a group."""

from collections.abc import Sequence

from webhook.contracts import Context, Pair
from webhook.kube.fields import Field
from webhook.model.workload import Bound, Role, Workload
from webhook.schedulers.native import NATIVE, NativePairing
from webhook.structs import replace
from webhook.workloads.job.integration import JOB, is_native_gang

_GANG = ("scheduling", "schedulingPolicy", "gang")


def jobs_as_gangs(
    jobs: Sequence[tuple[Role, Field]], default_mode: str, context: Context
) -> NativePairing:
    """Select the roles whose Jobs are gangs. Each comes with the spec of its Jobs.

    From Kubernetes 1.37 a Job says so itself. In 1.36 that followed from its shape.
    """
    roles = tuple(
        replace(role, minimum=Bound(at.integer(0), at)) if (at := spec[_GANG]["minCount"]) else role
        for role, spec in jobs
        if spec[_GANG] or (not spec["scheduling"] and is_native_gang(spec, default_mode, context))
    )
    groups = {role.name: spec["scheduling"] for role, spec in jobs if spec[_GANG]}
    return NativePairing(is_selected=True, roles=roles, groups=groups) if roles else NativePairing()


def _pairing(job: Workload, context: Context) -> NativePairing:
    return jobs_as_gangs([(job.roles[0], job.obj["spec"])], "", context)


PAIR = Pair(
    (JOB,),
    NATIVE,
    _pairing,
    marks=(
        ("spec", *_GANG),
        *(("spec", "template", "spec", key) for key in ("workloadRef", "schedulingGroup")),
    ),
)
