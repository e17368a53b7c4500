"""The batch Job's line in the registry."""

from webhook.contracts import Adapter, Context, Operator, Scope, SpecSchema
from webhook.kube.fields import Field
from webhook.kube.kinds import Deadlines, Endings, Kind, eventual_name
from webhook.model.annotations import TOPOLOGY_REQUESTS
from webhook.model.gang import read_metadata
from webhook.model.wiring import Wiring
from webhook.model.workload import EACH_ROLE, Workload, read_role, runs_elsewhere
from webhook.planning.gangs import workload_of
from webhook.rules.operators import stated_scheduler
from webhook.rules.values import Count
from webhook.schemas import vocabulary as v
from webhook.structs import replace
from webhook.workloads.job.indexed import ON_DEVICES_AT_ONCE, is_on_devices_at_once
from webhook.workloads.job.reading import (
    JOB_NAME_LABELS,
    KEPT_OF_JOB,
    job_spec,
    parallelism_field,
    pods_at_once,
)

JOB = Kind(
    "batch",
    ("v1",),
    "Job",
    "jobs",
    namespaced=True,
    size_fields=lambda job: [parallelism_field(job["spec"])],
    suspend_path=("spec", "suspend"),
    endings=Endings(("Complete", "Failed")),
    deadlines=Deadlines(("spec", "activeDeadlineSeconds"), on_pods=True),
    snapshot_spec=KEPT_OF_JOB,
)
_WIRING = Wiring(restart_policies={EACH_ROLE: ("Never", "OnFailure")})


def is_native_gang(spec: Field, default_mode: str, context: Context) -> bool:
    """Return whether the Job controller makes a gang of it, as that of 1.36 does by its shape."""
    return (
        stated_scheduler([JOB], context) == "native"
        and spec["completionMode"].text(default_mode) == "Indexed"
        and 1 < spec["parallelism"].integer(1) == spec["completions"].integer()
        and not (spec["template", "spec", "schedulingGroup"] or spec["scheduling"])
    )


def _is_gang_by_shape(job: Field, context: Context) -> bool:
    return is_on_devices_at_once(job["spec"]) or is_native_gang(job["spec"], "", context)


def read_job(obj: Field, context: Context) -> Workload:
    spec, template = obj["spec"], obj["spec", "template"]
    role = read_role(
        "pods", spec["parallelism"], template["spec"], template["metadata"], pods_at_once(spec)
    )
    labels = dict.fromkeys(JOB_NAME_LABELS, eventual_name(obj))
    role = replace(role, replica_metadata=read_metadata(obj["metadata"]), added_labels=labels)
    return replace(
        workload_of(JOB, obj, [role], spec["parallelism"], context),
        parts=(Count(spec["parallelism"], 0), _WIRING),
        runs_elsewhere=runs_elsewhere(spec),
        needs_all_pods=False,
    )


JOBS = Operator(
    name="job",
    kinds=(JOB,),
    adapters=(
        Adapter(
            JOB,
            SpecSchema(v.with_any_quantity(job_spec(v.POD_TEMPLATE))),
            read_job,
            scope=Scope(_is_gang_by_shape, ON_DEVICES_AT_ONCE),
            marks=tuple(("metadata", "annotations", key) for key in TOPOLOGY_REQUESTS),
            scheduler_name_path=("spec", "template", "spec", "schedulerName"),
        ),
    ),
    # It writes the Workload and PodGroup of a native gang. The CronJob controller is not here,
    # since nobody has reviewed the Jobs that it makes.
    controller_users=("system:serviceaccount:kube-system:job-controller",),
)
