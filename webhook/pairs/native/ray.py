"""A Ray object of which KubeRay makes one of Kubernetes' own gangs."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.model.finding import Problem
from webhook.pairs.shared.ray import of_cluster, runs_here
from webhook.rules.structure import GANG_NOT_FORMED
from webhook.schedulers.native.integration import NATIVE
from webhook.schedulers.native.workloads import NativePairing
from webhook.workloads.ray.flag import asks_for_native_gang
from webhook.workloads.ray.kinds import GANG_LABEL, RAY_KINDS
from webhook.workloads.ray.reading import Ray


def _pairing(ray: Ray, context: Context) -> NativePairing:
    if asks_for_native_gang(ray, context) and not ray.is_autoscaled:
        return NativePairing(is_selected=True, roles=ray.cluster_roles)
    return NativePairing()  # The templates may name a group that a person wrote.


@check(GANG_NOT_FORMED, Ray)
def autoscaled_cluster(ray: Ray, context: Context) -> Iterator[Problem]:
    if asks_for_native_gang(ray, context) and ray.is_autoscaled and runs_here(ray, context):
        message = "KubeRay makes no native gang of an autoscaled cluster, so pods start one by one"
        hint = "Switch autoscaling off, or remove the label."
        yield Problem(ray.label(GANG_LABEL), message, hint, certain=False, effect="runs-otherwise")


PAIR = Pair(RAY_KINDS, NATIVE, of_cluster(_pairing), checks=(autoscaled_cluster,))
