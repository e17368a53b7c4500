"""An actor, or a job's entrypoint, runs on one Ray node, and so within one pod."""

from collections.abc import Iterator
from math import ceil, inf
from typing import Any

from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.patch import get
from webhook.kube.quantity import NANO
from webhook.kube.resources import amount
from webhook.model.finding import Problem, Rule
from webhook.model.wording import quoted
from webhook.model.workload import Role
from webhook.structs import Struct
from webhook.workloads.ray.embedded import embedded_yaml
from webhook.workloads.ray.reading import Ray

_MOST_DEMANDS = 32

ACTOR_TOO_LARGE = Rule(
    "ray-actor-too-large",
    "warning",
    "hangs",
    summary="A Serve replica or a RayJob's entrypoint needs more than any one Ray pod offers.",
    remedy="Ask for less, or add a worker group with larger pods.",
)


class _Size(Struct, frozen=True):
    cpus: float
    gpus: float


class _Demand(Struct, frozen=True):
    at: Field
    who: str
    size: _Size
    keys: tuple[str, str]


@check(ACTOR_TOO_LARGE, Ray)
def actor_too_large(ray: Ray, _: Context) -> Iterator[Problem]:
    demands = [each for each in _demands(ray.obj["spec"]) if each.size != _Size(0, 0)]
    if not demands or not ray.head:
        return
    groups = [(ray.head[0].at, ray.head[0]), *((each.at, each.role) for each in ray.groups)]
    offers = {_offer(*each) for each in groups}
    for demand in demands[:_MOST_DEMANDS]:
        size, (of_cpus, of_gpus) = demand.size, demand.keys
        with_gpus = [each.cpus for each in offers if each.gpus >= size.gpus]
        if not with_gpus:
            asked, most = f"{of_gpus}: {size.gpus:g}", max(each.gpus for each in offers)
            yield Problem(demand.at, f"{demand.who} has {asked}, and no pod offers over {most:g}")
        elif (most := max(with_gpus)) < size.cpus:
            asked, pod = f"{of_cpus}: {size.cpus:g}", "pod with its GPUs" if size.gpus else "pod"
            yield Problem(demand.at, f"{demand.who} has {asked}, and no {pod} offers over {most:g}")


def _number(value: Any) -> float:
    return value if type(value) in (int, float) and 0 < value < 2**31 else 0


def _items(value: Any, key: str) -> list[Any]:
    """Nothing has checked the structure of this YAML, so what is malformed is passed over."""
    items = get(value, (key,))
    return items[:_MOST_DEMANDS] if isinstance(items, list) else []


def _demands(spec: Field) -> Iterator[_Demand]:
    keys = ("entrypointNumCpus", "entrypointNumGpus")
    cpus, gpus = (spec[key] for key in keys)
    yield _Demand(gpus or cpus, "the job", _Size(_number(cpus.value), _number(gpus.value)), keys)
    at, keys = spec["serveConfigV2"], ("num_cpus", "num_gpus")
    config = embedded_yaml(at) if "ray_actor_options" in at.text() else None
    for application in _items(config, "applications"):
        for each in _items(application, "deployments"):
            size = _Size(*(_number(get(each, ("ray_actor_options", key))) for key in keys))
            if get(each, ("num_replicas",)) != 0:
                yield _Demand(at, f"deployment {quoted(get(each, ('name',)))}", size, keys)


def _offer(group: Field, role: Role) -> _Size:
    """What is not certain counts as endless, such as the CPUs that Ray finds on a node."""
    container = next((each for each in role.pod.containers if not each.is_init), None)
    if container is None or _starts_ray_itself(container.at):
        return _Size(inf, inf)
    cpu = container.resources.limits.get("cpu")  # Older releases do not pass a request on.
    cpus = ceil(cpu.quantity.nanos / NANO) if cpu else inf
    limits = container.resources.limits.items()
    gpus: float = sum(
        a.quantity.nanos // NANO for name, a in limits if "gpu" in name or "mig-" in name
    )
    if role.pod.setting("resourceClaims") or container.at["securityContext", "privileged"].flag():
        gpus = gpus or inf
    return _Size(_stated(group, "num-cpus", "cpu", cpus), _stated(group, "num-gpus", "gpu", gpus))


def _starts_ray_itself(container: Field) -> bool:
    words = (*container["command"].texts(), *container["args"].texts())
    return any("ray start" in word or "KUBERAY_GEN_RAY_START_CMD" in word for word in words)


def _stated(group: Field, parameter: str, resource: str, otherwise: float) -> float:
    named = (at for key, at in group["resources"].entries().items() if resource in key.lower())
    if not (at := next(named, group["rayStartParams", parameter])):
        return otherwise
    quantity = amount(at.value)
    return inf if quantity is None else quantity.nanos / NANO
