"""The batch Job's line in the registry, and which Jobs are gangs."""

import json

from webhook.engine.interfaces import Adapter, Context, Operator, Scope, SpecSchema
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, controller_of, eventual_name
from webhook.model.annotations import TOPOLOGY_REQUESTS
from webhook.model.gang import NO_METADATA, read_metadata
from webhook.model.workload import Bound, Pairing, Role, Workload, read_role, runs_elsewhere
from webhook.planning.gangs import workload_of
from webhook.planning.operators import stated_scheduler
from webhook.rules.values import Count
from webhook.schemas import vocabulary as v
from webhook.structs import replace
from webhook.workloads.job.reading import (
    JOB_NAME_LABELS,
    KAI_MINIMUM,
    VOLCANO_GROUP_KEYS,
    VOLCANO_MINIMUM,
    MeantFor,
    UnreadableMinimum,
    job_spec,
    jobs_on_volcano,
    pods_at_once,
    stated_minimum,
)

JOB = Kind("batch", ("v1",), "Job", "jobs", namespaced=True)
_KUEUE_QUEUE = "kueue.x-k8s.io/queue-name"
_KUEUE_MINIMUM = "kueue.x-k8s.io/job-min-parallelism"
_KUEUE_ELASTIC = "kueue.x-k8s.io/elastic-job"
_KUEUE_SLICE = "kueue.x-k8s.io/podset-slice-size"
_TASK_GROUPS = "yunikorn.apache.org/task-groups"
_POD = ("spec", "template")
# A Job with any of these is a gang, or is meant to be one.
_SIGNS = (
    ("metadata", "labels", _KUEUE_QUEUE),
    *(
        ("metadata", "annotations", key)
        for key in (VOLCANO_MINIMUM, KAI_MINIMUM, _KUEUE_QUEUE, _TASK_GROUPS, *TOPOLOGY_REQUESTS)
    ),
    (*_POD, "metadata", "labels", "scheduling.x-k8s.io/pod-group"),
    *((*_POD, "metadata", "annotations", key) for key in (*VOLCANO_GROUP_KEYS, _TASK_GROUPS)),
    (*_POD, "spec", "workloadRef"),
    (*_POD, "spec", "schedulingGroup"),
)
_CONDITION = "\n|| ".join(
    f"object.?{'.?'.join(path[:-1])}[?{json.dumps(path[-1])}].hasValue()" for path in _SIGNS
)
_UNDER_CRON_JOB = "KAI reads these keys from the CronJob, which is not reviewed."


def is_native_gang(spec: Field, default_mode: str, context: Context) -> bool:
    """Return whether the Job controller makes a gang of it, as it does behind a feature gate."""
    return (
        stated_scheduler([JOB], context) == "native"
        and spec["completionMode"].text(default_mode) == "Indexed"
        and 1 < spec["parallelism"].integer(1) == spec["completions"].integer()
        and not spec["template", "spec", "schedulingGroup"]
    )


def _is_gang(obj: Field, context: Context) -> bool:
    return any(obj[path] for path in _SIGNS) or is_native_gang(obj["spec"], "", context)


def _on_kai(obj: Field, role: Role) -> Pairing:
    at, owner = role.replica_metadata.annotation(KAI_MINIMUM), controller_of(obj)
    if owner and owner["kind"].text() == "CronJob":
        return Pairing(minimum=Bound(1, role.at), doubt=_UNDER_CRON_JOB)
    minimum = stated_minimum(at)
    if at and not (minimum and minimum.pods):
        return Pairing(parts=(UnreadableMinimum(at, stops_job=True),))
    return Pairing(minimum=minimum or Bound(1, role.at))


def _on_kueue(role: Role) -> Pairing:
    """Kueue lowers the parallelism of a Job that allows it, until the Job fits."""
    if role.replica_metadata.annotation(_KUEUE_ELASTIC).text() == "true":
        return Pairing()
    least = stated_minimum(role.replica_metadata.annotation(_KUEUE_MINIMUM))
    if not least or not 0 < least.pods < role.pods:
        return Pairing()
    # A slice is measured against the full size, and the Job runs with no less than one.
    one_slice = stated_minimum(role.pod_metadata.annotation(_KUEUE_SLICE))
    pods = min(max(least.pods, one_slice.pods if one_slice else 0), role.pods)
    # A level that is chosen for the Job must hold all its pods, or the level would shrink it.
    return Pairing(roles=(replace(role, parallelism=pods, maximum=Bound(role.pods, role.at)),))


def read_job(obj: Field, context: Context) -> Workload:
    spec, template = obj["spec"], obj[_POD]
    role = read_role(
        "pods", spec["parallelism"], template["spec"], template["metadata"], pods_at_once(spec)
    )
    labels = dict.fromkeys(JOB_NAME_LABELS, eventual_name(obj))
    role = replace(role, replica_metadata=read_metadata(obj["metadata"]), added_labels=labels)
    job = workload_of(obj, [role], spec["parallelism"], context)
    (role,) = job.roles
    # KAI reads a Job's topology annotations as the gang's own, and not as a subgroup's.
    alone = (replace(role, replica_metadata=NO_METADATA),)
    return replace(
        job,
        pairings={
            "volcano": jobs_on_volcano(job.roles),
            "coscheduling": Pairing(),
            "kai": replace(_on_kai(obj, role), roles=alone),
            "kueue": replace(_on_kueue(role), checks_groups=False),
            "yunikorn": Pairing(),
            "native": Pairing(is_native_gang(spec, "", context) or None),
        },
        parts=(
            Count(spec["parallelism"], 0),
            MeantFor(role.replica_metadata.annotation(VOLCANO_MINIMUM), "volcano", role),
        ),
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
            scope=Scope(_is_gang, _CONDITION),
        ),
    ),
    # It writes the Workload and PodGroup of a native gang. The CronJob controller is not here,
    # since nobody has reviewed the Jobs that it makes.
    controller_users=("system:serviceaccount:kube-system:job-controller",),
)
