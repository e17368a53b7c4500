"""Turning a workload into what the rules judge."""

from collections.abc import Iterator

from webhook.cluster.releases import unsupported
from webhook.contracts import Context, Doubted, Subject, View
from webhook.kube.fields import Json
from webhook.model.gang import Gang, Group
from webhook.model.workload import Workload
from webhook.planning.gangs import is_measurable, plain_gang
from webhook.planning.views import is_unknown_pair, seen_by
from webhook.record.annotations import Record, recorded_constraint
from webhook.rules import pod_references, pods, quotas
from webhook.rules.launch.reading import launch_of
from webhook.rules.minimums import StartedByMinimum
from webhook.rules.pod_references import Together
from webhook.rules.priority import PriorityClassName
from webhook.structs import Part, replace

_NO_GANG_SCHEDULER = "With no gang scheduler, the pods that fit start without the others."
_BY_RELEASE = (
    "From Kubernetes 1.37 on, the pods' size follows the LimitRange. State the pod's own requests."
)
_NO_PODS_YET = "This matters once that part of the job is given pods."
# These hold a job against objects that matter only in the cluster in which its pods are created.
_WHERE_PODS_ARE_MADE = frozenset(
    [
        pods.RUNTIME_CLASS_MISSING,
        pods.POD_SECURITY_REFUSES,
        pod_references.SERVICE_ACCOUNT_MISSING,
        pod_references.VOLUME_CLAIM_MISSING,
        pod_references.VOLUME_NOT_SHARED,
        pod_references.RESOURCE_CLAIM_MISSING,
        pod_references.CLAIM_INVALID,
        quotas.RESOURCE_QUOTA_TOO_SMALL,
        quotas.RESOURCE_QUOTA_NEEDS_VALUES,
    ]
)


def effective_gang(view: View, record: Record, context: Context) -> Gang:
    """Return the gang with the constraint that its scheduler will be given."""
    if not (view.pairing.completes_pod_group and context.policy.mutates):
        # The constraint is in the object already, or never will be. The choice has its source.
        choice = view.choice
        has_failed = not choice.constraint.is_set and (choice.unmet or choice.unknown_levels)
        is_written = choice.constraint.ranks == view.gang.constraint.ranks and not has_failed
        return view.chosen if is_written else view.gang
    if not record.digest:
        return view.chosen
    if record.topology is None or record.topology.get("scheduler") != view.gang.scheduler:
        return view.gang
    recorded = recorded_constraint(record.topology, view.gang.topology, view.choice.constraint)
    return view.gang.constrained(recorded)


def subject_of(workload: Workload, views: list[View], record: Record, context: Context) -> Subject:
    gangs = [effective_gang(view, record, context) for view in views]
    is_edited = record.digest not in ("", workload.template_digest)
    if is_edited and workload.keeps_template and context.request.old_object is not None:
        gangs = [as_snapshot(gang, record) for gang in gangs]
    own = _if_supported(workload.parts, workload.kind.group, context)
    parts = [*own, workload, launch_of(workload), *_pods_and_classes(workload)]
    for index, view in enumerate(views):
        doubt, of_view = view.pairing.doubt, (*view.parts, *view.pairing.parts)
        of_view = of_view if doubt else _if_supported(of_view, view.gang.scheduler, context)
        parts += (view.choice, *(Doubted(part, doubt) if doubt else part for part in of_view))
        gangs[index] = _as_certain_as_known(gangs[index], view, views)
        if doubt and workload.needs_all_pods:  # Whichever scheduler gets them, the pods need room.
            parts.append(plain_gang(workload, None, context))
        if view.pairing.minimum:
            parts.append(StartedByMinimum(gangs[index]))
        if view.pairing.completes_pod_group:
            parts += _with_pods_elsewhere(view.gang)
        for further in workload.gangs[1:]:
            seen = seen_by(view.pair, view.workload, further, context)
            gangs.append(seen.gang)
            parts += seen.parts

    for scheduler in context.registry.schedulers if context.policy.policies else ():
        gangs = scheduler.for_limits(workload, gangs, context)
    doubt = gangs[0].doubt
    if views[0].scheduler and views[0].scheduler.admits_upstream and not workload.needs_all_pods:
        doubt = _NO_GANG_SCHEDULER
    for view in (
        [] if workload.is_template else [v for v in views if v.scheduler is views[0].scheduler]
    ):
        together = Together(view.workload, view.together)
        parts.append(
            Doubted(together, doubt) if doubt and not workload.needs_all_pods else together
        )

    def preview() -> Json | None:
        scheduler, is_job = views[0].scheduler, not (workload.is_template or workload.is_estimate)
        is_ours = views[0].pairing.completes_pod_group
        if scheduler and scheduler.preview and is_ours and is_job and is_measurable(workload):
            return (
                scheduler.preview(workload, gangs[0], context) if context.policy.mutates else None
            )
        return None

    spared = _WHERE_PODS_ARE_MADE if workload.runs_elsewhere else frozenset()
    link = workload.link or ("spec",)
    return Subject(tuple(gangs), tuple(parts), link, workload.is_template, preview, spared)


def _if_supported(parts: tuple[Part, ...], uses: str, context: Context) -> tuple[Part, ...]:
    """What is known of an operator or a scheduler may not hold in a release that is too old."""
    if not (project := unsupported(uses, context.cluster)):
        return parts
    doubt = f"This may not hold in the cluster's release of {project.name}."
    return tuple(part if isinstance(part, Doubted) else Doubted(part, doubt) for part in parts)


def _pods_and_classes(workload: Workload) -> Iterator[Part]:
    """The rest of a job runs without a role that has no pods, so that role's faults only warn."""
    has_pods = any(role.pods for role in workload.roles) and not workload.is_template
    idle = {role.name for role in workload.roles if has_pods and not role.pods}
    for role in workload.roles:
        if role.name in idle:
            yield _unused(role.pod)
        else:
            yield Doubted(role.pod, _BY_RELEASE) if role.pod.is_sized_by_release else role.pod
    classes = (role.priority_class for role in workload.roles if role.name not in idle)
    used = {at.text(): at for at in (*classes, workload.priority_class)}
    yield from map(PriorityClassName, used.values())
    unused = {at.text(): at for r in workload.roles if (at := r.priority_class).text() not in used}
    yield from (_unused(PriorityClassName(at)) for at in unused.values())


def _unused(part: Part) -> Doubted:
    return Doubted(part, _NO_PODS_YET, "runs-otherwise")


def _as_certain_as_known(gang: Gang, view: View, views: list[View]) -> Gang:
    if is_unknown_pair(views):
        reason = "it is not known how the pods' scheduler treats this kind"
        return replace(gang, topology=replace(gang.topology, unknown_reason=reason))
    doubt = gang.doubt or view.pairing.doubt
    if any(role.pod.is_sized_by_release for role in view.workload.roles):
        doubt = doubt or _BY_RELEASE
    if view.scheduler is None and not view.workload.needs_all_pods:
        doubt = _NO_GANG_SCHEDULER
    return replace(gang, doubt=doubt) if doubt else gang


def as_snapshot(gang: Gang, record: Record) -> Gang:
    """The controller goes on using the template as it was, of which only the record knows."""
    if record.totals is None:
        return replace(
            gang, unknown_reason="the job's runtime was edited after the job was created"
        )
    members, resources = record.totals.min_member, record.totals.min_resources
    group = Group(gang.name, constraint=gang.constraint, at_least=resources)
    return replace(gang, min_member=members, min_resources=resources, pod_sets=(), group=group)


def _with_pods_elsewhere(gang: Gang) -> list[Gang]:
    """Pods on another scheduler are in no domain, but the cluster must hold them too."""
    together = tuple([each for each in gang.pod_sets if each.is_concurrent])
    if len(together) == len(gang.group.pod_sets):
        return []
    return [replace(gang, group=Group(gang.name, together, title="the job"))]
