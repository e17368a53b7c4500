"""JobSet's line in the registry, and what each scheduler makes of one that a person submits."""

from webhook.engine.interfaces import Adapter, Context, Operator, SpecSchema
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, eventual_name
from webhook.model.gang import read_metadata
from webhook.model.workload import Pairing, Role, Workload, runs_elsewhere
from webhook.planning.gangs import workload_of
from webhook.rules.values import Count
from webhook.structs import replace
from webhook.workloads.job.integration import is_native_gang
from webhook.workloads.job.reading import VOLCANO_MINIMUM, MeantFor, jobs_on_volcano, pods_at_once
from webhook.workloads.jobset.reading import JobSet, in_jobset, made_claims, read_replicated_jobs
from webhook.workloads.jobset.rules import JobsAsGangs, MinimumOnJobSet, SpreadOverJobs, on_kai
from webhook.workloads.jobset.schema import JOBSET_SPEC

JOBSET = Kind("jobset.x-k8s.io", ("v1alpha2",), "JobSet", "jobsets", namespaced=True)


def _job(role: Role) -> Field:
    return role.at["template", "spec"]


def _on_volcano(jobset: JobSet) -> Pairing:
    pairing = jobs_on_volcano(jobset.workload.roles)
    if pairing.group_name:
        return pairing
    roles = pairing.roles or ()
    parts = (JobsAsGangs(jobset, "volcano", roles), SpreadOverJobs(jobset.workload, roles))
    if not pairing.is_gang and (at := jobset.workload.metadata.annotation(VOLCANO_MINIMUM)):
        return replace(pairing, parts=(*parts, MinimumOnJobSet(at)))
    return replace(pairing, parts=(*pairing.parts, *parts))


def _native(jobset: JobSet, context: Context) -> Pairing:
    roles = tuple(r for r in jobset.workload.roles if is_native_gang(_job(r), "Indexed", context))
    if not roles:
        return Pairing()
    return Pairing(
        True, roles=roles, is_per_replica=True, parts=(JobsAsGangs(jobset, "native", roles),)
    )


def read_jobset(obj: Field, context: Context) -> Workload:
    spec = obj["spec"]
    written = read_replicated_jobs(spec)
    roles = (
        replace(role, parallelism=pods_at_once(_job(role)), replicas=max(role.replicas, 0))
        for role in written
    )
    name, metadata = eventual_name(obj), read_metadata(obj["metadata"])
    labelled = (in_jobset(role, name, metadata) for role in roles)
    workload = replace(
        workload_of(obj, labelled, spec["replicatedJobs"], context),
        made_claims=made_claims(spec, name),
        runs_elsewhere=runs_elsewhere(spec),
        needs_all_pods=False,
    )
    jobset = JobSet(workload, workload.metadata)
    parts: list[object] = [jobset]
    for role in workload.roles:
        parts += (Count(role.at["replicas"], 0), Count(_job(role)["parallelism"], 0))
        parts.append(MeantFor(role.replica_metadata.annotation(VOLCANO_MINIMUM), "volcano", role))
    pairings = {
        "volcano": _on_volcano(jobset),
        "coscheduling": Pairing(),
        "kai": on_kai(jobset),
        "kueue": Pairing(),
        "yunikorn": Pairing(),
        "native": _native(jobset, context),
    }
    return replace(workload, pairings=pairings, parts=tuple(parts))


JOBSETS = Operator(
    name="jobset",
    kinds=(JOBSET,),
    adapters=(Adapter(JOBSET, SpecSchema(JOBSET_SPEC), read_jobset),),
    controller_users=("system:serviceaccount:jobset-system:jobset-controller-manager",),
)
