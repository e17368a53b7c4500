"""What each scheduler makes of a Ray object. Most of it rests on KubeRay's --batch-scheduler."""

import re
from collections.abc import Iterator

from webhook.engine.interfaces import Context
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, controller_of
from webhook.model.finding import Problem
from webhook.model.gang import NO_METADATA, Metadata
from webhook.model.wording import counted, quoted
from webhook.model.workload import LevelPlaces, Pairing, Role, label
from webhook.planning.operators import behind_flag, stated_scheduler
from webhook.rules.priority import PriorityClassName
from webhook.rules.structure import CONTROLLER_REFUSES, GANG_NOT_FORMED
from webhook.rules.topology import LevelChoice
from webhook.structs import replace
from webhook.workloads.job.reading import handmade_on_volcano
from webhook.workloads.ray.kinds import (
    GANG_LABEL,
    KAI_SCHEDULER,
    KINDS,
    PRIORITY_LABEL,
    RAY_CLUSTER,
    RAY_JOB,
    VOLCANO_MODE,
    VOLCANO_QUEUE,
    VOLCANO_TIER,
)
from webhook.workloads.ray.on_kai import faults_on_kai, roles_on_kai
from webhook.workloads.ray.reading import JOB_MODE, Ray
from webhook.workloads.ray.rules import REPLICAS_OUT_OF_RANGE, Fault

_SCHEDULER_NAMES = {
    "volcano": "volcano",
    "coscheduling": "scheduler-plugins-scheduler",
    "kai": KAI_SCHEDULER,
    "yunikorn": "yunikorn",
}
_VOLCANO_KEYS = (VOLCANO_QUEUE, VOLCANO_MODE, VOLCANO_TIER, "scheduling.volcano.sh/queue-name")
_KAI_QUEUE = "kai.scheduler/queue"
_POD_GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
_YUNIKORN = "yunikorn.apache.org/"
_ORIGIN_LABEL = "ray.io/originated-from-crd"
_INTEGER = re.compile(r"[+-]?[0-9]+")


def _kinds(ray: Ray) -> tuple[Kind, ...]:
    return (ray.kind, *(kind for kind in KINDS if kind is not ray.kind))


def _flag(ray: Ray, context: Context) -> str:
    return stated_scheduler(_kinds(ray), context)


def _asks_for_native_gang(ray: Ray, context: Context) -> bool:
    return _flag(ray, context) == "native" and ray.label(GANG_LABEL).text().lower() == "true"


def under_stated_flag(ray: Ray, context: Context) -> Ray:
    """Give the pods the schedulerName that the flag in a policy's `operators` will give them."""
    if _asks_for_native_gang(ray, context) and not ray.is_autoscaled:
        return replace(ray.sent_to("default-scheduler"), submitter=ray.submitter)
    name = _SCHEDULER_NAMES.get(_flag(ray, context))
    return ray.sent_to(name) if name else ray


def _own_keys(ray: Ray) -> set[str]:
    return {
        key for side in ("labels", "annotations") for key in ray.obj["metadata", side].entries()
    }


def _has_sign(ray: Ray, scheduler: str) -> bool:
    """Return whether the object looks meant for an operator that was started for the scheduler."""
    keys, is_named = _own_keys(ray), ray.names_scheduler(_SCHEDULER_NAMES[scheduler])
    on_pods = {key for role in ray.roles for side in role.pod_metadata for key in side}
    if scheduler == "volcano":
        has_key = not keys.isdisjoint(_VOLCANO_KEYS)
        has_key |= ray.label("ray.io/scheduler-name").value == "volcano"  # Older KubeRay reads it.
        return (is_named or has_key) and not handmade_on_volcano(ray.roles)
    if scheduler == "coscheduling":
        return is_named and _POD_GROUP_LABEL not in on_pods
    if scheduler == "kai":  # Whoever names KAI in the templates has no need of the flag.
        return _KAI_QUEUE in keys and not is_named
    is_by_hand = GANG_LABEL not in keys and any(key.startswith(_YUNIKORN) for key in on_pods)
    return any(key.startswith(_YUNIKORN) for key in keys) or (is_named and not is_by_hand)


def _behind_flag(ray: Ray, scheduler: str, context: Context) -> Pairing:
    return behind_flag(Pairing(), scheduler, _has_sign(ray, scheduler), _kinds(ray), context)


def _miscounted(ray: Ray, who: str, *, too_few: bool) -> Iterator[Fault]:
    """`who` counts `replicas` as written. `too_few` says whether a count below the pods harms."""
    for group in ray.groups:
        written, least, most, hosts = group.replicas
        made = group.replicas.clamped
        is_running = least <= most and not group.is_suspended
        if is_running and (written > made or (too_few and written < made)):
            message = (
                f"{who} counts {counted(written * hosts, 'pod')} of {group.name}, "
                f"and KubeRay creates {made * hosts}"
            )
            yield Fault(REPLICAS_OUT_OF_RANGE, Problem(group.at["replicas"], message))


def _priority(ray: Ray) -> PriorityClassName:
    return PriorityClassName(ray.label(PRIORITY_LABEL), certain=False)


def _faults_on_volcano(ray: Ray) -> Iterator[object]:
    mode, tier, origin = map(ray.label, (VOLCANO_MODE, VOLCANO_TIER, _ORIGIN_LABEL))
    outcome = "so KubeRay makes no PodGroup and no pods"
    if mode.text() not in ("", "hard", "soft"):
        message = f"the topology mode is {quoted(mode.value)}, {outcome}"
        yield Fault(CONTROLLER_REFUSES, Problem(mode, message, "Write hard or soft."))
    if mode and tier and not _INTEGER.fullmatch(tier.text()):
        message = f"the tier {quoted(tier.value)} is no number, {outcome}"
        yield Fault(CONTROLLER_REFUSES, Problem(tier, message, "Write the tier's number."))
    if tier and not mode:
        hint = f"Set the label {VOLCANO_MODE} too."
        yield LevelChoice(unmet=(Problem(tier, "KubeRay ignores a tier that has no mode", hint),))
    if ray.kind is RAY_CLUSTER and origin.value == "RayJob" and not controller_of(ray.obj):
        message = "KubeRay makes no PodGroup for a cluster that is labelled as a RayJob's"
        yield Fault(GANG_NOT_FORMED, Problem(origin, message, "Remove the label.", certain=False))
    if not ray.is_autoscaled:
        yield from _miscounted(ray, "the PodGroup's minResources", too_few=False)


def _on_volcano(ray: Ray, context: Context) -> Pairing:
    pairing = _behind_flag(ray, "volcano", context)
    if not pairing.is_selected:
        return handmade_on_volcano(ray.roles) or pairing
    ray = ray.sent_to("volcano")
    workers = (
        group.starting_with(group.replicas.least) if ray.is_autoscaled else group.role
        for group in ray.groups
    )
    return replace(
        pairing,
        roles=(*ray.head, *workers, *ray.submitter),
        queue=(label(VOLCANO_QUEUE),),
        level=LevelPlaces(label(VOLCANO_MODE), label(VOLCANO_TIER), needs_mode=True),
        parts=(*_faults_on_volcano(ray), _priority(ray)),
    )


def _on_coscheduling(ray: Ray, context: Context) -> Pairing:
    pairing = _behind_flag(ray, "coscheduling", context)
    if not (pairing.is_selected and ray.label(GANG_LABEL)):
        return Pairing()  # The templates may name a group that a person wrote.
    # KubeRay's own group replaces any that the templates name.
    roles = ray.sent_to(_SCHEDULER_NAMES["coscheduling"]).cluster_roles
    return replace(
        pairing,
        roles=tuple(replace(role, pod_metadata=NO_METADATA) for role in roles),
        parts=tuple(_miscounted(ray, "the PodGroup's minResources", too_few=False)),
    )


def _on_kai(ray: Ray, context: Context) -> Pairing:
    pairing = Pairing()
    if not ray.names_scheduler(KAI_SCHEDULER):
        pairing = _behind_flag(ray, "kai", context)
        if not pairing.is_selected:
            return pairing
        ray = ray.sent_to(KAI_SCHEDULER)
    faults = faults_on_kai(ray, is_flag_known=bool(_flag(ray, context)))
    return replace(pairing, roles=roles_on_kai(ray), parts=(*faults, _priority(ray)))


def _on_kueue(ray: Ray) -> Pairing:
    """Kueue reserves for `replicas` as written, even in a suspended group."""
    workers = (
        replace(group.role, parallelism=pods, is_main=pods > 0)
        for group in ray.groups
        for pods in [group.replicas.written * group.replicas.hosts]
    )
    return Pairing(
        roles=(*ray.head, *workers, *ray.submitter),
        parts=tuple(_miscounted(ray, "Kueue", too_few=True)),
    )


def _on_yunikorn(ray: Ray, context: Context) -> Pairing:
    pairing = _behind_flag(ray, "yunikorn", context)
    if not pairing.is_selected:
        return Pairing(roles=tuple(role for role in ray.roles if role.has_template))
    ray, app_id = ray.sent_to("yunikorn"), ray.label(f"{_YUNIKORN}app-id")
    # KubeRay passes the id on under YuniKorn's older label, so a template's newer one wins.
    passed_on = Metadata({"applicationId": app_id} if app_id.text() else {}, {})

    def in_application(role: Role) -> Role:
        return replace(role, pod_metadata=role.pod_metadata.overlaid(passed_on))

    workers = (group.starting_with(group.replicas.least) for group in ray.groups)
    return replace(
        pairing,
        roles=tuple(map(in_application, (*ray.head, *workers, *ray.submitter))),
        queue=(label(f"{_YUNIKORN}queue"),),
        operator_makes_groups=bool(ray.label(GANG_LABEL)),
    )


def _on_native(ray: Ray, context: Context) -> Pairing:
    if _asks_for_native_gang(ray, context) and not ray.is_autoscaled:
        return Pairing(is_selected=True, roles=ray.cluster_roles)
    return Pairing()  # The templates may name a group that a person wrote.


def pairings_of(ray: Ray, context: Context) -> dict[str, Pairing]:
    return {
        "volcano": _on_volcano(ray, context),
        "coscheduling": _on_coscheduling(ray, context),
        "kai": _on_kai(ray, context),
        "kueue": _on_kueue(ray),
        "yunikorn": _on_yunikorn(ray, context),
        "native": _on_native(ray, context),
    }


def _stuck_jobs(ray: Ray) -> Iterator[tuple[str, Field, str, str]]:
    """Yield each scheduler whose flag stops this RayJob, the field, the reason and the cure."""
    spec = ray.obj["spec"]
    yield "coscheduling", spec, "it supports no RayJob", "Submit the job to a RayCluster's API."
    if ray.mode == JOB_MODE:
        hint = "Set submissionMode to HTTPMode or SidecarMode."
        yield "kai", spec["submissionMode"], f"it does not support {JOB_MODE}", hint
    if not spec["rayClusterSpec"] and spec["clusterSelector"].mapping():
        hint = "Give the job a rayClusterSpec, or submit it to the cluster's API."
        yield "volcano", spec["clusterSelector"], "it needs a rayClusterSpec", hint


def faults_of_flag(ray: Ray, context: Context) -> Iterator[Fault]:
    """Yield what the flag does to an object of which it makes no gang."""
    for scheduler, at, why, hint in _stuck_jobs(ray) if ray.kind is RAY_JOB else ():
        pairing = _behind_flag(ray, scheduler, context)
        if pairing.is_selected:
            message = f"KubeRay never starts this job: with {scheduler} {why}"
            hint = f"{hint} {pairing.doubt}".strip()
            yield Fault(CONTROLLER_REFUSES, Problem(at, message, hint, certain=not pairing.doubt))
    if _asks_for_native_gang(ray, context) and ray.is_autoscaled:
        message = "KubeRay makes no native gang of an autoscaled cluster, so pods start one by one"
        hint = "Switch autoscaling off, or remove the label."
        yield Fault(GANG_NOT_FORMED, Problem(ray.label(GANG_LABEL), message, hint, certain=False))
