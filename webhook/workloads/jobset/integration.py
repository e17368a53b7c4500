"""JobSet's line in the registry."""

from collections.abc import Iterator

from webhook.contracts import Adapter, Context, Operator, Scope, SpecSchema
from webhook.kube.fields import Field
from webhook.kube.kinds import Deadlines, Endings, Kind, SizeField, eventual_name, whole
from webhook.kube.pod_fields import KEPT_OF_METADATA
from webhook.model.gang import read_metadata
from webhook.model.workload import Workload, runs_elsewhere
from webhook.planning.gangs import workload_of
from webhook.rules.values import Count
from webhook.structs import Part, replace
from webhook.workloads.job.reading import KEPT_OF_JOB, parallelism_field, pods_at_once
from webhook.workloads.jobset import rules
from webhook.workloads.jobset.reading import (
    JobSet,
    in_jobset,
    job_spec_of,
    made_claims,
    read_replicated_jobs,
)
from webhook.workloads.jobset.schema import JOBSET_SPEC
from webhook.workloads.jobset.wiring import jobset_wiring


def _size_fields(jobset: Field) -> Iterator[SizeField]:
    for job in jobset["spec", "replicatedJobs"].each():
        yield SizeField(job["replicas"].path)
        yield parallelism_field(job["template", "spec"])


JOBSET = Kind(
    "jobset.x-k8s.io",
    ("v1alpha2",),
    "JobSet",
    "jobsets",
    namespaced=True,
    size_fields=_size_fields,
    suspend_path=("spec", "suspend"),
    endings=Endings(("Completed", "Failed")),
    deadlines=Deadlines(of_role=("template", "spec", "activeDeadlineSeconds"), on_pods=True),
    children=(("Job", "{}-*"),),
    snapshot_spec={
        **whole("suspend managedBy startupPolicy"),
        "volumeClaimPolicies": {"templates": {"metadata": {"name": True}}},
        "replicatedJobs": {
            **whole("name replicas dependsOn"),
            "template": {"metadata": KEPT_OF_METADATA, "spec": KEPT_OF_JOB},
        },
    },
)


def read_jobset(obj: Field, context: Context) -> Workload:
    spec = obj["spec"]
    written = read_replicated_jobs(spec)
    roles = (
        replace(role, parallelism=pods_at_once(job_spec_of(role)), replicas=max(role.replicas, 0))
        for role in written
    )
    name, metadata = eventual_name(obj), read_metadata(obj["metadata"])
    labelled = (in_jobset(role, name, metadata) for role in roles)
    workload = replace(
        workload_of(JOBSET, obj, labelled, spec["replicatedJobs"], context),
        made_claims=made_claims(spec, name),
        runs_elsewhere=runs_elsewhere(spec),
        needs_all_pods=False,
    )
    jobset = JobSet(workload, workload.metadata)
    parts: list[Part] = [jobset, jobset_wiring(spec, workload.roles)]
    for role in workload.roles:
        parts += (Count(role.at["replicas"], 0), Count(job_spec_of(role)["parallelism"], 0))
    return replace(workload, parts=tuple(parts))


JOBSETS = Operator(
    name="jobset",
    kinds=(JOBSET,),
    adapters=(
        Adapter(
            JOBSET, SpecSchema(JOBSET_SPEC), read_jobset, scope=Scope(of_controllers="limited")
        ),
    ),
    checks=(
        rules.name_too_long,
        rules.jobs_invalid,
        rules.exclusive_in_handmade_group,
    ),
    # As JobSet, Trainer and Kubeflow Platform install it. The charts leave off "-manager".
    controller_users=(
        "system:serviceaccount:jobset-system:jobset-controller-manager",
        "system:serviceaccount:jobset-system:jobset-controller",
        "system:serviceaccount:kubeflow-system:jobset-controller-manager",
        "system:serviceaccount:kubeflow-system:jobset-controller",
        "system:serviceaccount:kubeflow:jobset-controller-manager",
    ),
)
