"""Volcano's own Job. Its controller writes one PodGroup, with a minimum for each task."""

import re
from collections.abc import Iterator

from webhook.contracts import Adapter, Context, Operator, Scope, SpecSchema
from webhook.kube.fields import Field
from webhook.kube.kinds import Deadlines, Endings, Kind, SizeField, whole
from webhook.kube.pod_fields import KEPT_OF_TEMPLATE
from webhook.model.wiring import Wiring
from webhook.model.workload import (
    EACH_ROLE,
    Bound,
    Role,
    Subgroups,
    Wait,
    Workload,
    read_role,
)
from webhook.planning.gangs import workload_of
from webhook.rules.values import Count
from webhook.schemas import vocabulary as v
from webhook.structs import Part, replace
from webhook.workloads.ports import with_port


def _size_fields(job: Field) -> Iterator[SizeField]:
    for task in job["spec", "tasks"].each():
        minimums = (task["minAvailable"].path,), (job["spec", "minAvailable"].path,)
        yield SizeField(task["replicas"].path, *minimums)


VOLCANO_JOB = Kind(
    "batch.volcano.sh",
    ("v1alpha1",),
    "Job",
    "jobs",
    namespaced=True,
    size_fields=_size_fields,
    endings=Endings(
        phases=("Completed", "Failed", "Aborted", "Terminated"),
        phase_path=("status", "state", "phase"),
    ),
    deadlines=Deadlines(on_pods=True),
    snapshot_spec={
        **whole("minAvailable networkTopology priorityClassName queue schedulerName"),
        "tasks": {
            **whole("name replicas minAvailable dependsOn partitionPolicy"),
            "template": KEPT_OF_TEMPLATE,
        },
    },
)
_POD_LABELS = ("volcano.sh/job-name", "volcano.sh/task-spec")
_PLUGIN_PORTS = {"pytorch": 23456, "mpi": 22}
_PLUGIN_FLAG = re.compile(r"(?<!\S)--?(master|port)[= ](\S+)")
_TOPOLOGY = v.closed(
    mode=v.one_of("hard", "soft"), highestTierAllowed=v.INTEGER, highestTierName=v.STRING
)
_TASK = v.growing(
    "maxRetry policies topologyPolicy",
    name=v.STRING,
    replicas=v.INTEGER,
    minAvailable=v.INTEGER,
    template=v.POD_TEMPLATE,
    dependsOn=v.closed(name=v.STRINGS, iteration=v.STRING),
    partitionPolicy=v.closed(
        totalPartitions=v.Required(v.INTEGER),
        partitionSize=v.Required(v.INTEGER),
        minPartitions=v.INTEGER,
        networkTopology=_TOPOLOGY,
    ),
)
_SPEC = v.growing(
    "maxRetry minSuccess plugins policies runningEstimate ttlSecondsAfterFinished volumes",
    schedulerName=v.STRING,
    minAvailable=v.INTEGER,
    queue=v.STRING,
    priorityClassName=v.STRING,
    networkTopology=_TOPOLOGY,
    tasks=v.list_of(_TASK),
)


class Tasks(Part, frozen=True):
    """The tasks, each with a minimum only if Volcano holds it to one."""

    roles: tuple[Role, ...]
    minimum: Bound


def _task_minimum(task: Field) -> Bound:
    """Volcano's webhook fills this in, and may run after ours."""
    at, policy = task["minAvailable"], task["partitionPolicy"]
    in_partitions = policy["minPartitions"].integer(0) * policy["partitionSize"].integer(0)
    return Bound(at.integer(in_partitions or task["replicas"].integer(0)), at)


def _name(task: Field) -> str:
    return task["name"].text() or f"default{task.path[-1]}"


def _waits(after: Field, ready_at_once: set[str]) -> tuple[Wait, ...]:
    """A task counts as ready when its minimum is, so one with a minimum of 0 holds up nothing."""
    names = after["name"].each()
    waits = tuple(Wait(at.text(), "Ready", at) for at in names if at.text() not in ready_at_once)
    return () if after["iteration"].text() == "any" and len(waits) < len(names) else waits


def _read_task(task: Field, spec: Field, ready_at_once: set[str]) -> Role:
    template, policy = task["template"], task["partitionPolicy"]
    pods = max(task["replicas"].integer(0), 0)
    role = read_role(_name(task), task, template["spec"], template["metadata"], pods)
    partitions = Subgroups(
        policy["partitionSize"].integer(0),
        policy["minPartitions"].integer(0),
        policy,
        (policy["networkTopology"],),
    )
    names = (
        role.scheduler_name,
        spec["schedulerName"],
        Field("volcano", spec["schedulerName"].path),
    )
    return replace(
        role,
        scheduler_name=next(at for at in names if at.text()),
        priority_class=role.priority_class
        if role.priority_class.text()
        else spec["priorityClassName"],
        waits=_waits(task["dependsOn"], ready_at_once),
        minimum=_task_minimum(task),
        subgroups=partitions if policy else None,
    )


def _plugin_ports(spec: Field) -> Iterator[int]:
    """Yield the ports that the job's plugins open on every pod."""
    for plugin, default in _PLUGIN_PORTS.items():
        if not (at := spec["plugins", plugin]):
            continue
        flags = dict(_PLUGIN_FLAG.findall(" ".join(at.texts())))
        has_master = flags.get("master", "master") in map(_name, spec["tasks"].each())
        if has_master or plugin == "mpi":  # With no master, the pytorch plugin does nothing.
            port = flags.get("port", "")
            yield int(port) if re.fullmatch(r"[1-9][0-9]{0,4}", port) else default


def _with_needed_partitions(role: Role) -> Role:
    """Each pod is in a partition, so the task's minimum needs some even with no minPartitions."""
    if not role.subgroups or role.subgroups.size < 1:
        return role
    copies = max(role.subgroups.copies, role.least // role.subgroups.size)
    return replace(role, subgroups=replace(role.subgroups, copies=copies))


def _wiring(obj: Field) -> Wiring:
    """Volcano's webhook gives pods on the host's network the right dnsPolicy."""
    spec, name = obj["spec"], obj["metadata", "name"].text()
    return Wiring(
        volumes={EACH_ROLE: (f"{name}-ssh", f"{name}-svc")},
        mounts_shared_memory=any(
            at["mountPath"].text() == "/dev/shm" for at in spec["volumes"].each()
        ),
        has_rendezvous=any(spec["plugins", key] for key in ("mpi", "pytorch", "tensorflow", "ray")),
    )


def read_volcano_job(obj: Field, context: Context) -> Workload:
    spec = obj["spec"]
    tasks, at = spec["tasks"].each(), spec["minAvailable"]
    ready_at_once = {_name(task) for task in tasks if _task_minimum(task).pods <= 0}
    roles = tuple(_read_task(task, spec, ready_at_once) for task in tasks)
    for port in _plugin_ports(spec):
        roles = tuple(with_port(role, port) for role in roles)
    of_tasks = sum(_task_minimum(task).pods for task in tasks)
    minimum = Bound(at.integer(0) or of_tasks, at)
    if minimum.pods < of_tasks:  # Volcano then ignores the tasks', as a job with dependsOn needs.
        roles = tuple(replace(role, minimum=None) for role in roles)
    else:
        roles = tuple(map(_with_needed_partitions, roles))
    return replace(
        workload_of(VOLCANO_JOB, obj, roles, at or spec["tasks"], context, _POD_LABELS),
        parts=(
            Count(at, 0),
            *(Count(task["replicas"], 0) for task in tasks),
            Tasks(roles, minimum),
            _wiring(obj),
        ),
        priority_class=spec["priorityClassName"],
        needs_all_pods=False,
    )


VOLCANO_JOBS = Operator(
    name="volcano-job",
    kinds=(VOLCANO_JOB,),
    adapters=(
        # Volcano's controller makes them of its CronJobs and JobFlows, which nobody has reviewed.
        Adapter(
            VOLCANO_JOB,
            SpecSchema(_SPEC),
            read_volcano_job,
            scope=Scope(of_controllers="skipped-on-update"),
        ),
    ),
)
