"""Reading a TrainJob or a runtime into what the rules judge."""

from webhook.contracts import Context, Subject
from webhook.kube.fields import Field, Json
from webhook.model.gang import Gang, Group
from webhook.model.job import Job
from webhook.rules.values import Count, ResourceList
from webhook.systems.trainer.kinds import SNAPSHOTS
from webhook.systems.trainer.record import Record, read_record, recorded_constraint
from webhook.systems.trainer.rules import Staged
from webhook.systems.trainer.runtime import TRAINER, Runtime, read_runtime
from webhook.systems.trainer.sizing import Merged, is_measurable, merge, template_job
from webhook.systems.trainer.views import View, views_of


def effective_gang(view: View, record: Record, context: Context) -> Gang:
    """With the constraint that the scheduler will be given."""
    if not (view.scheduler and view.scheduler.gang_policy and context.policy.mutates):
        # It is in the job already, or never will be. The choice knows who put it there.
        is_written = view.choice.constraint.ranks == view.gang.constraint.ranks
        return view.chosen if is_written else view.gang
    if not record.digest:
        return view.chosen
    if record.topology is None or record.topology.get("scheduler") != view.gang.scheduler:
        return view.gang
    recorded = recorded_constraint(record.topology, view.gang.topology, view.choice.constraint)
    return view.gang.constrained(recorded)


def read_train_job(obj: Field, context: Context) -> Subject:
    merged = merge(obj, context)
    views = views_of(merged.job, context)
    return subject_of(merged, views, read_record(obj), context)


def subject_of(merged: Merged, views: list[View], record: Record, context: Context) -> Subject:
    job, trainer = merged.job, merged.job.obj["spec", "trainer"]
    gangs = tuple([effective_gang(view, record, context) for view in views])
    is_edited = record.digest not in ("", merged.runtime.digest)
    if is_edited and merged.version >= SNAPSHOTS and context.request.old_object is not None:
        gangs = tuple(_as_snapshot(gang, record) for gang in gangs)
    parts: list[object] = [merged, *_job_parts(job, views), *_counts(trainer, merged.runtime)]
    if not merged.resized:  # No pod has them, but Trainer must still be able to decode them.
        parts += [ResourceList(trainer["resourcesPerNode", key]) for key in ("requests", "limits")]

    def preview() -> Json | None:
        scheduler = views[0].scheduler
        if scheduler and scheduler.preview and not job.is_estimate and is_measurable(job):
            return scheduler.preview(job, gangs[0]) if context.policy.mutates else None
        return None

    return Subject(gangs, tuple(parts), ("spec", "runtimeRef", "name"), preview=preview)


def _as_snapshot(gang: Gang, record: Record) -> Gang:
    """Trainer goes on using the runtime as it was, of which only the record still knows."""
    if record.totals is None:
        return gang._replace(lacks="the job's runtime was edited after the job was created")
    members, resources = record.totals
    group = Group(gang.name, constraint=gang.constraint, at_least=resources)
    return gang._replace(min_member=members, min_resources=resources, pod_sets=(), group=group)


def read_runtime_object(obj: Field, context: Context) -> Subject:
    runtime = read_runtime(obj)
    job = template_job(obj, runtime, context)
    views = views_of(job, context)
    parts = (*_job_parts(job, views), *_counts(Field(None), runtime))
    return Subject(tuple(view.gang for view in views), parts, ("spec",), is_template=True)


def _job_parts(job: Job, views: list[View]) -> list[object]:
    parts: list[object] = [job, *(stage.pod for stage in job.stages)]
    for view in views:
        parts += (view.choice, *view.parts)
        if view.scheduler and view.scheduler.gang_policy and not job.is_estimate:
            parts.append(Staged(job, view.scheduler))
            parts += _with_pods_elsewhere(view.gang)
    return parts


def _with_pods_elsewhere(gang: Gang) -> list[Gang]:
    """Pods on another scheduler are in no domain, but the cluster must hold them too."""
    together = tuple([each for each in gang.pod_sets if each.is_concurrent])
    if len(together) == len(gang.group.pod_sets):
        return []
    return [gang._replace(group=Group(gang.name, together, title="the job"))]


def _counts(trainer: Field, runtime: Runtime) -> list[Count]:
    """The job's numbers, or those of the runtime that it does not replace."""
    policy = runtime.ml_policy
    frameworks = (policy[name, "numProcPerNode"] for name in ("torch", "mpi", "flux"))
    processes = trainer["numProcPerNode"] or next(
        filter(None, frameworks), trainer["numProcPerNode"]
    )
    if isinstance(processes.value, str):  # Up to 2.1 it may be auto, cpu, gpu or a number as text.
        digits = processes.value.removeprefix("-")
        is_number = digits.isascii() and digits.isdigit() and len(digits) < 10
        processes = Field(
            int(processes.value) if is_number else None, processes.path, processes.origin
        )
    has_trainer = any(stage.role == TRAINER for stage in runtime.stages)
    nodes = trainer["numNodes"] or (policy if has_trainer else trainer)["numNodes"]
    return [Count(nodes, 1), Count(processes, 1)]
