"""A Ray object on YuniKorn, whose pods KubeRay gives their queue and their task groups."""

from webhook.contracts import Context, Pair
from webhook.model.gang import Metadata
from webhook.model.workload import Role, label
from webhook.pairs.shared.flags import behind_flag
from webhook.pairs.shared.ray import of_cluster
from webhook.schedulers.yunikorn.integration import YUNIKORN
from webhook.schedulers.yunikorn.kinds import APP_ID, NAME, PREFIX, QUEUE
from webhook.schedulers.yunikorn.pairing import YuniKornPairing
from webhook.structs import replace
from webhook.workloads.ray.flag import operator_kinds
from webhook.workloads.ray.kinds import GANG_LABEL, RAY_KINDS
from webhook.workloads.ray.reading import Ray


def _has_sign(ray: Ray) -> bool:
    on_pods = any(key.startswith(PREFIX) for key in ray.keys_on_pods)
    is_by_hand = on_pods and GANG_LABEL not in ray.own_keys
    has_key = any(key.startswith(PREFIX) for key in ray.own_keys)
    return has_key or (ray.names_scheduler(NAME) and not is_by_hand)


def _pairing(ray: Ray, context: Context) -> YuniKornPairing:
    pairing = behind_flag(YuniKornPairing(), NAME, _has_sign(ray), operator_kinds(ray), context)
    if not pairing.is_selected:
        return YuniKornPairing(roles=tuple(role for role in ray.roles if role.has_template))
    ray, app_id = ray.sent_to(NAME), ray.label(APP_ID)
    # KubeRay passes the id on under YuniKorn's older label, so a template's newer one wins.
    passed_on = Metadata({"applicationId": app_id} if app_id.text() else {}, {})

    def in_application(role: Role) -> Role:
        return replace(role, pod_metadata=role.pod_metadata.overlaid(passed_on))

    workers = (group.starting_with(group.replicas.least) for group in ray.groups)
    return replace(
        pairing,
        roles=tuple(map(in_application, (*ray.head, *workers, *ray.submitter))),
        queue=(label(QUEUE),),
        operator_makes_groups=bool(ray.label(GANG_LABEL)),
    )


PAIR = Pair(RAY_KINDS, YUNIKORN, of_cluster(_pairing))
