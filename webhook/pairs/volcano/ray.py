"""A Ray object on Volcano, for which KubeRay writes a PodGroup from its labels."""

import re
from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.kube.kinds import controller_of
from webhook.model.finding import Problem
from webhook.model.wording import quoted
from webhook.model.workload import label
from webhook.pairs.shared.flags import behind_flag
from webhook.pairs.shared.ray import (
    CountedAsWritten,
    of_cluster,
    priority_of_label,
    replicas_miscounted,
    stopped_by_flag,
)
from webhook.rules.structure import CONTROLLER_REFUSES, GANG_NOT_FORMED
from webhook.rules.topology import NOT_APPLIED
from webhook.schedulers.volcano.integration import VOLCANO
from webhook.schedulers.volcano.kinds import NAME, QUEUE_ANNOTATION, QUEUE_LABEL, TOPOLOGY_MODE
from webhook.schedulers.volcano.pairing import (
    LevelPlaces,
    VolcanoPairing,
    handmade_pairing,
    unless_regrouped,
)
from webhook.structs import Part, replace
from webhook.workloads.ray.flag import operator_kinds
from webhook.workloads.ray.kinds import RAY_CLUSTER, RAY_JOB, RAY_KINDS
from webhook.workloads.ray.reading import Ray

_TIER = "volcano.sh/network-topology-highest-tier-allowed"
_KEYS = (QUEUE_LABEL, TOPOLOGY_MODE, _TIER, QUEUE_ANNOTATION)
_ORIGIN_LABEL = "ray.io/originated-from-crd"
_INTEGER = re.compile(r"[+-]?[0-9]+")


class _OnVolcano(Part, frozen=True):
    ray: Ray


def _has_sign(ray: Ray) -> bool:
    has_key = not ray.own_keys.isdisjoint(_KEYS)
    has_key |= ray.label("ray.io/scheduler-name").value == NAME  # Older KubeRay reads it.
    return (ray.names_scheduler(NAME) or has_key) and not handmade_pairing(ray.roles)


def _pairing(ray: Ray, context: Context) -> VolcanoPairing:
    pairing = behind_flag(VolcanoPairing(), NAME, _has_sign(ray), operator_kinds(ray), context)
    if not pairing.is_selected:
        if (handmade := handmade_pairing(ray.roles)) and pairing.doubt:
            return unless_regrouped(handmade, ray.label(QUEUE_LABEL))
        return handmade or pairing
    ray = ray.sent_to(NAME)
    workers = (
        group.starting_with(group.replicas.least) if ray.is_autoscaled else group.role
        for group in ray.groups
    )
    counts = () if ray.is_autoscaled else (CountedAsWritten(ray, "the PodGroup's minResources"),)
    return replace(
        pairing,
        roles=(*ray.head, *workers, *ray.submitter),
        queue=(label(QUEUE_LABEL),),
        level=LevelPlaces(label(TOPOLOGY_MODE), label(_TIER), needs_mode=True),
        parts=(_OnVolcano(ray), *counts, priority_of_label(ray)),
    )


@check(CONTROLLER_REFUSES, _OnVolcano)
def topology_labels_invalid(placed: _OnVolcano, _: Context) -> Iterator[Problem]:
    mode, tier = placed.ray.label(TOPOLOGY_MODE), placed.ray.label(_TIER)
    outcome = "so KubeRay makes no PodGroup and no pods"
    if mode.text() not in ("", "hard", "soft"):
        message = f"the topology mode is {quoted(mode.value)}, {outcome}"
        yield Problem(mode, message, "Write hard or soft.")
    if mode and tier and not _INTEGER.fullmatch(tier.text()):
        message = f"the tier {quoted(tier.value)} is no number, {outcome}"
        yield Problem(tier, message, "Write the tier's number.")


@check(NOT_APPLIED, _OnVolcano)
def tier_without_mode(placed: _OnVolcano, _: Context) -> Iterator[Problem]:
    if (tier := placed.ray.label(_TIER)) and not placed.ray.label(TOPOLOGY_MODE):
        hint = f"Set the label {TOPOLOGY_MODE} too."
        yield Problem(tier, "KubeRay ignores a tier that has no mode", hint)


@check(GANG_NOT_FORMED, _OnVolcano)
def labelled_as_a_jobs_cluster(placed: _OnVolcano, _: Context) -> Iterator[Problem]:
    ray, origin = placed.ray, placed.ray.label(_ORIGIN_LABEL)
    if ray.kind is RAY_CLUSTER and origin.value == "RayJob" and not controller_of(ray.obj):
        message = "KubeRay makes no PodGroup for a cluster that is labelled as a RayJob's"
        yield Problem(origin, message, "Remove the label.", certain=False)


@check(CONTROLLER_REFUSES, Ray)
def job_without_cluster(ray: Ray, context: Context) -> Iterator[Problem]:
    spec = ray.obj["spec"]
    if ray.kind is RAY_JOB and not spec["rayClusterSpec"] and spec["clusterSelector"].mapping():
        hint = "Give the job a rayClusterSpec, or submit it to the cluster's API."
        obstacle = Problem(spec["clusterSelector"], "it needs a rayClusterSpec", hint)
        yield from stopped_by_flag(ray, NAME, _has_sign(ray), obstacle, context)


PAIR = Pair(
    RAY_KINDS,
    VOLCANO,
    of_cluster(_pairing),
    checks=(
        topology_labels_invalid,
        tier_without_mode,
        labelled_as_a_jobs_cluster,
        job_without_cluster,
        replicas_miscounted,
    ),
)
