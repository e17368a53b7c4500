"""TrainJobs whose pods name KAI's scheduler. KAI makes their PodGroups from the JobSet."""

from collections.abc import Iterator

from webhook.contracts import Context, Scheduler, Subject
from webhook.kube.fields import ABSENT, Field
from webhook.kube.patch import get
from webhook.kube.resources import total
from webhook.model.annotations import TOPOLOGY_WISHES
from webhook.model.gang import Gang, Group
from webhook.model.job import Injection, Job, Stage
from webhook.model.queue import QueueRef
from webhook.policy.validation import NONE
from webhook.systems.kai.fabric import Fabric, Placed, Placement, unsettled, without_stranding
from webhook.systems.kai.keys import MIN_MEMBER, TOPOLOGY_KEYS, Keys
from webhook.systems.kai.kinds import (
    NAME,
    PREEMPTIBILITY_LABEL,
    PRIORITY_CLASS_LABEL,
    PROJECT_LABEL,
    QUEUE_LABEL,
    SCHEDULER_NAME,
)
from webhook.systems.kai.queues import DEFAULT_QUEUE, Charged, queue_ref
from webhook.systems.kai.stages import Grouped, least_pods, own_kai_key, stages_on_kai
from webhook.systems.kai.topology import kai_fabric, placement_parts, subgroup_constraint

_SKIP_GROUPER = "kai.scheduler/skip-podgrouper"
_NODE_POOL = "kai.scheduler/node-pool"


def _claims(job: Job) -> bool:
    if job.is_estimate:
        return bool(own_kai_key(job))
    # Without the pod-grouper, somebody else writes the PodGroup, and the job's keys mean nothing.
    shared = job.metadata.overlaid(job.jobset_metadata)
    return any(
        all(
            metadata.annotation(_SKIP_GROUPER).value != "true"
            for metadata in (shared, stage.job_metadata, stage.pod_metadata)
        )
        for stage in stages_on_kai(job)
    )


def _pod_labels(job: Job, key: str) -> list[Field]:
    return [stage.pod_metadata.label(key) for stage in stages_on_kai(job)]


def _label(keys: Keys, key: str) -> Field:
    """The job's, or else a pod's."""
    return keys.get("labels", key) or next(filter(None, _pod_labels(keys.job, key)), ABSENT)


def _queue(keys: Keys, context: Context) -> QueueRef | None:
    job, at = keys.job, _label(keys, QUEUE_LABEL)
    certain = not job.is_estimate
    if at:
        if not keys.get("labels", QUEUE_LABEL):  # Whichever pod comes first decides.
            certain = len({each.text() for each in _pod_labels(job, QUEUE_LABEL)}) == 1
        return queue_ref(at.text(), at, "native" if job.is_own(at) else "runtime", context, certain)
    if job.is_template or job.is_estimate:
        return None
    if (project := _label(keys, PROJECT_LABEL)).text():
        name = _project_queue(project, next(filter(None, _pod_labels(job, _NODE_POOL)), ABSENT))
        source = "native" if job.is_own(project) else "runtime"
        return queue_ref(name, project, source, context)
    return queue_ref(DEFAULT_QUEUE, keys.get("labels", QUEUE_LABEL), "default", context)


def _project_queue(project: Field, pool: Field) -> str:
    return project.text() + (f"-{pool.text()}" if pool else "")


def _queues_of_pods(keys: Keys, context: Context) -> Iterator[QueueRef]:
    """Where the job names no queue, whichever pod comes first decides."""
    for stage in () if keys.get("labels", QUEUE_LABEL) else stages_on_kai(keys.job):
        label = stage.pod_metadata.label
        if (at := label(QUEUE_LABEL)).text():
            yield queue_ref(at.text(), at, "native", context)
        elif (at := keys.get("labels", PROJECT_LABEL) or label(PROJECT_LABEL)).text():
            yield queue_ref(_project_queue(at, label(_NODE_POOL)), at, "native", context)


def _placement(keys: Keys) -> Placement:
    return Placement(*(keys.get("annotations", key) for key in TOPOLOGY_KEYS))


def _stage_placement(stage: Stage) -> Placement:
    written = stage.job_metadata.annotations
    return Placement(*(written.get(key) or Field(None, (key,)) for key in TOPOLOGY_KEYS))


def _fabric(job: Job, own: Placement, context: Context) -> Fabric:
    # After `kubectl replace`, the name to put back is the old one, whatever today's default.
    before = get(context.request.old_object, ("metadata", "annotations", TOPOLOGY_KEYS[0]))
    names = [own.name.text(), before if isinstance(before, str) else ""]
    names += (_stage_placement(stage).name.text() for stage in stages_on_kai(job))
    return kai_fabric(next(filter(None, names), ""), context)


def _group(job: Job, plain: Group, fabric: Fabric, context: Context) -> tuple[Group, list[object]]:
    """Each replica of a stage is a subgroup, which its Job template can constrain or shrink."""
    stages = {stage.name: stage for stage in job.stages}
    constraints, parts = {}, []
    for stage in stages_on_kai(job):
        if (placement := _stage_placement(stage)).levels:  # A name alone is dropped here.
            constraints[stage.name], more = subgroup_constraint(placement, fabric, context)
            parts += more
    loose, subgroups = [], []
    for pod_set in plain.pod_sets:
        stage, constraint = stages[pod_set.name], constraints.get(pod_set.name)
        if constraint and constraint.is_set:
            replica = pod_set._replace(pods=least_pods(stage))
            subgroups.append(Group(stage.name, (replica,), constraint, copies=stage.replicas))
        else:
            loose.append(pod_set._replace(pods=least_pods(stage) * stage.replicas))
    is_one = not loose and [each.copies for each in subgroups] == [1]
    return Group(
        plain.name, tuple(loose), subgroups=tuple(subgroups), is_one_subgroup=is_one
    ), parts


def _read(job: Job, gang: Gang, context: Context) -> Subject:
    keys = Keys(job, context.policy.mutates)
    own = _placement(keys)
    fabric = _fabric(job, own, context)
    is_native = any(job.is_own(at) for at in own.levels)
    constraint = own.constraint(fabric, "native" if is_native else "runtime")
    group, parts = _group(job, gang.group, fabric, context)
    by_label = _label(keys, PRIORITY_CLASS_LABEL)
    classes = (*gang.priority_classes, *([by_label] if by_label.text() else []))
    queue = _queue(keys, context)
    if queue and _may_start_smaller(keys):
        queue = queue._replace(limits_decide=False)
    gang = gang._replace(
        min_resources=total(
            (pod_set._replace(pods=pod_set.pods * each.copies)).total
            for each in group.walk()
            for pod_set in each.pod_sets
        ),
        group=group._replace(constraint=constraint),
        topology=fabric.topology,
        queue=queue,
        other_queues=tuple(
            each for each in _queues_of_pods(keys, context) if queue and each.name != queue.name
        ),
        priority_classes=classes,
    )
    gang = without_stranding(gang, job.obj, context)
    agreed = by_label if by_label.text() or len({at.text() for at in classes}) != 1 else classes[0]
    parts += (
        *placement_parts(own, context, not job.is_estimate),
        unsettled(job.obj, gang.topology, context),
    )
    parts += (keys, Grouped(keys), Placed(gang))
    return Subject((gang,), (*parts, Charged(gang, _label(keys, PREEMPTIBILITY_LABEL), agreed)))


def _may_start_smaller(keys: Keys) -> bool:
    """KAI v0.15 counts the job's own minimum in pods, and later versions in stages."""
    stated = keys.get("annotations", MIN_MEMBER)
    return bool(stated) and stated.text() != str(sum(stage.pods for stage in keys.job.stages))


def _topology_to_write(keys: Keys, gang: Gang) -> dict[str, str]:
    """An empty value switches off the runtime's."""
    constraint, job = gang.constraint, keys.job
    is_refused = any(job.metadata.annotation(key).text().strip() == NONE for key in TOPOLOGY_WISHES)
    # A wish that we cannot translate leaves the runtime's constraint as it is.
    is_decided = constraint.is_set or is_refused or gang.topology.levels
    if constraint.source not in ("annotation", "policy") or not is_decided:
        return {}
    values = (
        gang.topology.name if constraint.is_set else "",
        *(level.label if level else "" for level in (constraint.required, constraint.preferred)),
    )
    return {
        key: value
        for key, value, now in zip(TOPOLOGY_KEYS, values, _placement(keys), strict=True)
        if value != now.text() and not (now.text() and job.is_own(now))
    }


def _inject(job: Job, gang: Gang, context: Context) -> Injection:
    keys = Keys(job, lifts=True)
    queue = keys.own("labels", QUEUE_LABEL).text()
    if not (_label(keys, QUEUE_LABEL) or _label(keys, PROJECT_LABEL).text()):
        queue = context.policy.default_queue
    labels = {QUEUE_LABEL: queue} if queue else {}
    topology, lifted = _topology_to_write(keys, gang), keys.lifted("annotations")
    if any(keys.on_jobset("annotations", key) for key in (*TOPOLOGY_KEYS[1:], *topology)):
        # All in one place, or a second review would take a half of ours for the user's.
        topology, lifted = {}, lifted | topology
    return Injection(labels, topology, keys.lifted("labels"), lifted)


SCHEDULER = Scheduler(NAME, frozenset([SCHEDULER_NAME]), _claims, _read, _inject)
