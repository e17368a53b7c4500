"""A Ray object on coscheduling."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.model.finding import Problem
from webhook.model.gang import NO_METADATA
from webhook.pairs.shared.flags import behind_flag
from webhook.pairs.shared.ray import (
    CountedAsWritten,
    of_cluster,
    replicas_miscounted,
    stopped_by_flag,
)
from webhook.rules.structure import CONTROLLER_REFUSES
from webhook.schedulers.coscheduling import (
    COSCHEDULING,
    GROUP_LABEL,
    NAME,
    SCHEDULER_NAME,
    CoschedulingPairing,
)
from webhook.structs import replace
from webhook.workloads.ray.flag import operator_kinds
from webhook.workloads.ray.kinds import GANG_LABEL, RAY_KINDS
from webhook.workloads.ray.reading import Ray


def _has_sign(ray: Ray) -> bool:
    return ray.names_scheduler(SCHEDULER_NAME) and GROUP_LABEL not in ray.keys_on_pods


def _pairing(ray: Ray, context: Context) -> CoschedulingPairing:
    pairing = behind_flag(CoschedulingPairing(), NAME, _has_sign(ray), operator_kinds(ray), context)
    if not (pairing.is_selected and ray.label(GANG_LABEL)):
        return CoschedulingPairing()  # The templates may name a group that a person wrote.
    # KubeRay's own group replaces any that the templates name.
    roles = ray.sent_to(SCHEDULER_NAME).cluster_roles
    return replace(
        pairing,
        roles=tuple(replace(role, pod_metadata=NO_METADATA) for role in roles),
        parts=(CountedAsWritten(ray, "the PodGroup's minResources"),),
    )


@check(CONTROLLER_REFUSES, Ray)
def job_not_supported(ray: Ray, context: Context) -> Iterator[Problem]:
    hint = "Submit the job to a RayCluster's API."
    obstacle = Problem(ray.obj["spec"], "it supports no RayJob", hint)
    return stopped_by_flag(ray, NAME, _has_sign(ray), obstacle, context)


PAIR = Pair(
    RAY_KINDS, COSCHEDULING, of_cluster(_pairing), checks=(job_not_supported, replicas_miscounted)
)
