"""TrainJobs whose pods go to YuniKorn. Trainer has no plugin for it, so all is on the pods."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from webhook.capacity.queues import overruns
from webhook.contracts import Context, Scheduler, Subject
from webhook.kube.fields import Field
from webhook.kube.resources import total
from webhook.model.annotations import TOPOLOGY_REQUIRED, encode
from webhook.model.gang import Gang, PodSet
from webhook.model.job import Injection, Job, PodInjection, Stage
from webhook.model.queue import QueueRef, QueueTree
from webhook.model.topology import Constraint
from webhook.systems.choosing import only_policy_prefers
from webhook.systems.yunikorn import affinity, kinds
from webhook.systems.yunikorn.config import ROOT, Config
from webhook.systems.yunikorn.installation import Installation, installation_for
from webhook.systems.yunikorn.kinds import NAME
from webhook.systems.yunikorn.placement import (
    Placement,
    applicant,
    lineage,
    may_hide_amounts,
    place,
    qualified,
)
from webhook.systems.yunikorn.pod_keys import (
    APP_ID,
    GANG_OPTIONS,
    KEYS,
    LABEL_VALUE,
    QUEUE,
    TASK_GROUPS,
    application_id,
    effective,
    is_one_application,
    spread,
    written,
)
from webhook.systems.yunikorn.task_groups import TaskGroups, read_task_groups, task_group

_NAMES = frozenset([NAME])
_NO_QUEUES = QueueTree({}, complete=False)
_OWN_GROUPS = affinity.DIALECT._replace(
    required=False,
    obstacle=(
        "yunikorn takes a level through task groups, and those that were written are kept",
        "Remove the task groups, so that gangkeeper writes them, or give them pod affinity.",
    ),
)


class Application(NamedTuple):
    """A job as YuniKorn will see it."""

    job: Job
    gang: Gang
    stages: tuple[Stage, ...]  # Those that go to YuniKorn.
    members: tuple[Stage, ...]  # Of those, the ones that run together.
    installation: Installation
    placement: Placement | None  # None for a runtime, and where the configuration is not known.

    @property
    def is_certain(self) -> bool:
        """That the job goes to YuniKorn at all, and that we know which queue it asks for."""
        queues = {QUEUE.on_pod(stage.pod_metadata).text() for stage in self.stages}
        return self.job.names_scheduler(_NAMES) and len(queues) == 1

    @property
    def groups_at(self) -> Field:
        return effective(TASK_GROUPS, self.job, self.stages)

    @property
    def groups(self) -> TaskGroups:
        return read_task_groups(self.groups_at.text())


def _claims(job: Job) -> bool:
    """Pods need not name YuniKorn: its admission controller, where it runs, takes them all."""
    if job.names_scheduler(_NAMES):
        return True
    is_unassigned = not job.gang_policy.entries() and all(
        stage.scheduler_name.text() in ("", "default-scheduler") for stage in job.stages
    )
    maps = (job.metadata, job.jobset_metadata, *(stage.pod_metadata for stage in job.stages))
    return is_unassigned and any(
        key.name in each.labels or key.name in each.annotations for each in maps for key in KEYS
    )


def _stages(job: Job, gang: Gang) -> tuple[tuple[Stage, ...], tuple[Stage, ...]]:
    """Room for an initializer would count against the queue for as long as the job runs."""
    stages = tuple(s for s in job.stages if s.scheduler_name.text() == NAME) or job.stages
    together = {pod_set.name for pod_set in gang.pod_sets if pod_set.is_concurrent}
    return stages, tuple(stage for stage in stages if stage.name in together)


def _read(job: Job, gang: Gang, context: Context) -> Subject:
    stages, members = _stages(job, gang)
    gang = _with_topology(_of_members(gang, members), job, stages, members, context)
    installation = installation_for(context)
    application = Application(job, gang, stages, members, installation, None)
    if not job.is_template:
        application = _placed(application, context)
    return Subject((application.gang,), (application,))


def _of_members(gang: Gang, members: Sequence[Stage]) -> Gang:
    """Another scheduler's pods take nothing from YuniKorn's queues."""
    names = {stage.name for stage in members}
    pod_sets = tuple(pod_set for pod_set in gang.pod_sets if pod_set.name in names)
    if not pod_sets:
        return gang
    return gang._replace(
        min_member=sum(pod_set.pods for pod_set in pod_sets if pod_set.is_member),
        min_resources=total(pod_set.total for pod_set in pod_sets),
        group=gang.group._replace(pod_sets=pod_sets),
    )


def _with_topology(
    gang: Gang, job: Job, stages: Sequence[Stage], members: Sequence[Stage], context: Context
) -> Gang:
    topology = affinity.affinity_topology(context, affinity.DIALECT)
    app_id = effective(APP_ID, job, stages).text()
    if level := affinity.level_in_force(members, app_id, topology):
        at = job.obj["metadata", "annotations", TOPOLOGY_REQUIRED] or job.obj["spec"]
        gang = gang.constrained(Constraint(level, None, "native", at))
    elif written(TASK_GROUPS, job, stages) and not only_policy_prefers(job.obj, context):
        topology = topology._replace(dialect=_OWN_GROUPS)
    return gang._replace(topology=topology)


def _placed(application: Application, context: Context) -> Application:
    job, stages = application.job, application.stages
    first = effective(QUEUE, job, stages)
    queue, placement = _queue(first, application, context)
    named = {at.text(): at for stage in stages if (at := effective(QUEUE, job, [stage]))}
    others = (
        _queue(at, application, context)[0] for at in named.values() if at.value != first.value
    )
    gang = application.gang._replace(
        queue=queue, other_queues=tuple(others), reserved=_reserved(job, stages)
    )
    return application._replace(gang=gang, placement=placement)


def _reserved(job: Job, stages: Sequence[Stage]) -> tuple[PodSet, ...]:
    """The placeholders of task groups that a person wrote. Each application makes its own."""
    texts = {
        (APP_ID.on_pod(stage.pod_metadata).text(), at.text()): None
        for stage in stages
        if (at := effective(TASK_GROUPS, job, [stage])) and not job.is_injected(at)
    }
    groups = (group for _, text in texts for group in read_task_groups(text).groups)
    return tuple(PodSet(group.name, group.members, group.resources) for group in groups)


def _queue(
    at: Field, application: Application, context: Context
) -> tuple[QueueRef, Placement | None]:
    job, config = application.job, application.installation.config
    name = at.text()
    if not at or job.is_injected(at):
        source, at = "policy" if at else "default", job.obj["metadata", "labels", kinds.QUEUE]
    else:
        source = "native" if job.is_own(at) else "runtime"
        source = "annotation" if at.path == QUEUE.on_job(job).path and not at.origin else source
    ref = QueueRef(name and qualified(name), at, _NO_QUEUES, source, certain=False)
    placement = None
    if config and not job.is_estimate:
        placement = place(config, applicant(name, job.namespace, context.cluster))
        ref = _resolved(ref, placement, config, application, context)
    # A policy that serves every scheduler has no reason to spell out the root.
    aliases = (ref.name.removeprefix(f"{ROOT}."), name if ref.source != "default" else "")
    return ref._replace(aliases=tuple(filter(None, aliases))), placement


def _resolved(
    ref: QueueRef, placement: Placement, config: Config, application: Application, context: Context
) -> QueueRef:
    certain = placement.is_certain and application.is_certain
    if not placement.queues:
        miss = placement.misses[0]
        if miss.obstacle:  # A rule of its own reports that.
            tree = config.tree if miss.queue in config.queues else _NO_QUEUES
            return ref._replace(name=miss.queue, tree=tree, certain=certain)
        if placement.may_go_elsewhere and miss.queue != ref.name:
            return ref
        return ref._replace(name=miss.queue, tree=config.tree, certain=certain)
    queue, tree = placement.queues[0], config.tree
    if queue.name not in config.queues:
        path = {each.name: each.normalised() for each in lineage(config, queue)}
        tree = replace(tree, queues=path)
        if may_hide_amounts(application.job.namespace, context.cluster):
            # They would replace the template's max, and none above it.
            lifted = replace(tree, queues=path | {queue.name: path[queue.name]._replace(limits={})})
            needs = application.gang.min_resources
            if any(overruns(lifted, queue.name, needs)):
                tree = lifted
            else:
                certain &= not any(overruns(tree, queue.name, needs))
    source = ref.source if placement.is_as_named else "default"
    return QueueRef(queue.name, ref.at, tree, source, certain)


def _inject(job: Job, gang: Gang, context: Context) -> Injection:
    stages, members = _stages(job, gang)
    if job.is_estimate or not stages:  # An override has to name the runtime's jobs.
        return Injection()
    ids = list(spread(APP_ID, job, stages, application_id(job, context.request.uid)))
    queues = list(spread(QUEUE, job, stages, context.policy.default_queue))
    is_whole = is_one_application(ids)
    level = gang.constraint.required if is_whole and LABEL_VALUE.fullmatch(ids[0]) else None
    added = {stage.name: affinity.added_affinity(stage, ids[0], level) for stage in members}

    theirs = written(TASK_GROUPS, job, stages)
    ours = ""
    if is_whole and not theirs and _can_reserve(members, queues[0], job, context):
        ours = encode([task_group(each, added[each.name], context.cluster) for each in members])
    # Each application makes its own placeholders, so several must not share groups.
    texts = spread(TASK_GROUPS, job, stages, ours) if is_whole else [""] * len(stages)
    options = spread(GANG_OPTIONS, job, stages)
    pods = {}
    for stage, *values in zip(stages, ids, queues, texts, options, strict=True):
        labels, annotations = _missing_from(stage, values)
        has_group = any(group.name == stage.name for group in read_task_groups(values[2]).groups)
        if has_group and (ours or not stage.pod_metadata.annotation(kinds.TASK_GROUP_NAME)):
            annotations[kinds.TASK_GROUP_NAME] = stage.name
        pods[stage.name] = PodInjection(labels, annotations, added.get(stage.name, {}))
    return Injection(pods=pods)


def _can_reserve(members: Sequence[Stage], queue: str, job: Job, context: Context) -> bool:
    """A `fair` queue rejects a job with task groups, and runs the same job without them."""
    if not members or any(
        stage.pods < 1 or any(block.unusable for block in stage.pod.blocks()) for stage in members
    ):
        return False
    config = installation_for(context).config
    if config is None:
        return True
    placement = place(config, applicant(queue, job.namespace, context.cluster))
    return not any(each.is_fair for each in placement.queues)


def _missing_from(stage: Stage, values: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The labels and annotations that give the stage these values of `KEYS`."""
    labels, annotations = {}, {}
    metadata = stage.pod_metadata
    for key, value in zip(KEYS, values, strict=True):
        # Affinity selects by the id's label, so another spelling of the id is not enough.
        has = metadata.label(key.name) if key is APP_ID else key.on_pod(metadata)
        if not value or has.text() == value:
            continue
        if key.is_label and LABEL_VALUE.fullmatch(value):
            labels[key.name] = value
        elif key.on_pod(metadata).text() != value:
            annotations[key.name] = value
            if key.is_label and metadata.label(key.name):
                labels[key.name] = ""  # It would win, and an override cannot remove it.
    return labels, annotations


SCHEDULER = Scheduler(NAME, _NAMES, _claims, _read, _inject)
