"""A pod's effective request: what Kubernetes computes once it has defaulted a template."""

from collections.abc import Callable, Mapping

from webhook.kube.fields import ABSENT, EMPTY, Field
from webhook.kube.quantity import Quantity
from webhook.kube.resources import Resources, amount, is_hugepages, largest, read_resources, total
from webhook.structs import Part, Struct, replace


class Amount(Struct, frozen=True):
    """A quantity and the field that set it, which may be a limit or a LimitRange."""

    quantity: Quantity
    at: Field


Amounts = Mapping[str, Amount]


def read_amounts(resource_list: Field) -> dict[str, Amount]:
    return {
        name: Amount(quantity.rounded_to_milli(), at)
        for name, at in resource_list.entries().items()
        if (quantity := amount(at.value)) is not None
    }


def quantities(amounts: Amounts) -> dict[str, Quantity]:
    return {name: each.quantity for name, each in amounts.items()}


class Requirements(Struct, frozen=True):
    """One `resources` block."""

    requests: Amounts = EMPTY
    limits: Amounts = EMPTY
    unusable: tuple[Field, ...] = ()  # Negative or undecodable, and left out above.


_NOTHING = Requirements()


def read_requirements(block: Field) -> Requirements:
    if not block:
        return _NOTHING
    lists = (block["requests"], block["limits"])
    requests, limits = read_amounts(lists[0]), read_amounts(lists[1])
    if len(requests) + len(limits) == len(lists[0].mapping()) + len(lists[1].mapping()):
        return Requirements(requests, limits)
    unusable = (at for each in lists for at in each.entries().values() if amount(at.value) is None)
    return Requirements(requests, limits, tuple(unusable))


class Port(Struct, frozen=True):
    at: Field
    name: str
    container: int
    host: int  # 0 for none.
    protocol: str = "TCP"
    host_ip: str = ""


def _read_port(at: Field) -> Port:
    numbers = (at[key].integer(0) for key in ("containerPort", "hostPort"))
    protocol, address = at["protocol"].text() or "TCP", at["hostIP"].text()
    return Port(at, at["name"].text(), next(numbers), next(numbers), protocol, address)


class Container(Struct, frozen=True):
    name: str
    resources: Requirements
    is_init: bool = False
    is_sidecar: bool = False
    at: Field = ABSENT
    ports: tuple[Port, ...] = ()
    image: str = ""

    @property
    def runs_on(self) -> bool:
        return self.is_sidecar or not self.is_init


class LimitRangeItem(Struct, frozen=True):
    type: str
    default: Amounts
    default_request: Amounts
    minimum: Amounts
    maximum: Amounts
    max_ratio: Amounts


def read_limit_range(obj: Field) -> tuple[LimitRangeItem, ...]:
    """With the fallbacks that the API server fills in when it stores a LimitRange."""
    items = []
    for item in obj["spec", "limits"].each():
        minimum, maximum = read_amounts(item["min"]), read_amounts(item["max"])
        default = maximum | read_amounts(item["default"])
        request = minimum | default | read_amounts(item["defaultRequest"])
        ratio = read_amounts(item["maxLimitRequestRatio"])
        items.append(LimitRangeItem(item["type"].text(), default, request, minimum, maximum, ratio))
    return tuple(items)


class Pod(Part, frozen=True):
    """One pod of a template."""

    containers: tuple[Container, ...]  # Init containers first, in order.
    pod_level: Requirements = Requirements()
    overhead: Field = ABSENT
    runtime_class: Field = ABSENT
    limit_ranges: tuple[LimitRangeItem, ...] = ()
    complete: bool = True  # False where a template that we cannot see may add to it.
    specs: tuple[Field, ...] = ()  # As it was written, and then each override of it.
    is_sized_by_release: bool = False  # Kubernetes 1.37 gives it other pod-level requests.

    def setting(self, *path: str) -> Field:
        """Return a field of its spec. An absent one has its path in the template."""
        if len(self.specs) == 1:
            return self.specs[0][path[0] if len(path) == 1 else path]
        for spec in reversed(self.specs[1:]):
            if (at := spec[path]).value not in (None, [], {}, ""):
                return at
        return self.specs[0][path] if self.specs else ABSENT

    def by_name(self, key: str) -> list[Field]:
        """Return the items of a list that overrides merge by name, such as volumes."""
        items = {item.text_at("name"): item for spec in self.specs for item in spec[key].each()}
        return list(items.values())

    def host_ports(self) -> list[Port]:
        """On the host's network, every declared port is a host port."""
        ports = [port for each in self.containers for port in each.ports if each.runs_on]
        if ports and self.setting("hostNetwork").flag():
            return [replace(port, host=port.container) for port in ports]
        return [port for port in ports if port.host > 0]

    def blocks(self) -> list[Requirements]:
        return [*[container.resources for container in self.containers], self.pod_level]


def read_pod(spec: Field) -> Pod:
    containers = (
        Container(
            item.text_at("name"),
            read_requirements(item["resources"]),
            is_init=key == "initContainers",
            is_sidecar=key == "initContainers" and item["restartPolicy"].value == "Always",
            at=item,
            ports=tuple(map(_read_port, item["ports"].each())),
            image=item.text_at("image"),
        )
        for key in ("initContainers", "containers")
        for item in spec[key].each()
    )
    return Pod(
        tuple(containers),
        read_requirements(spec["resources"]),
        spec["overhead"],
        spec["runtimeClassName"],
        specs=(spec,),
    )


def defaulted(pod: Pod, limit_ranges: tuple[LimitRangeItem, ...]) -> Pod:
    """The pod as admission leaves it. Kubernetes does this to pods, never to their templates."""
    limits: dict[str, Amount] = {}
    requests: dict[str, Amount] = {}
    for item in reversed(limit_ranges):  # The first to name a resource wins.
        if item.type == "Container":
            limits.update(item.default)
            requests.update(item.default_request)

    def fill(own: Requirements) -> Requirements:
        # A container's own limit beats the LimitRange's default request.
        filled = {**requests, **own.limits, **own.requests}
        return Requirements(filled, {**limits, **own.limits}, own.unusable)

    containers = tuple(replace(each, resources=fill(each.resources)) for each in pod.containers)
    whole = replace(pod, containers=containers, limit_ranges=limit_ranges)
    if not pod.pod_level.limits:
        return whole
    # Up to Kubernetes 1.36 these are implied before any LimitRange is applied, and then after.
    before, after = _with_pod_level_requests(pod), _with_pod_level_requests(whole)
    differ = quantities(before.requests) != quantities(after.requests)
    return replace(whole, pod_level=before, is_sized_by_release=differ)


def _with_pod_level_requests(pod: Pod) -> Requirements:
    """A pod-level limit implies a request: what the containers ask for, or else the limit."""
    level = pod.pod_level
    asked = aggregate(pod, lambda own: {**own.limits, **own.requests})
    implied = {
        name: Amount(quantity, next(iter(level.limits.values())).at)
        for name, quantity in asked.items()
        if name in ("cpu", "memory")
    }
    return replace(level, requests={**level.limits, **implied, **level.requests})


def aggregate(pod: Pod, side: Callable[[Requirements], Amounts]) -> Resources:
    """The most that the containers hold at one time: running together, or during start-up."""
    if len(pod.containers) == 1:
        return quantities(side(pod.containers[0].resources))
    running: list[Resources] = []
    sidecars: list[Resources] = []
    peaks: list[Resources] = []
    for container in pod.containers:
        own = quantities(side(container.resources))
        if container.is_sidecar:
            sidecars.append(own)
        elif container.is_init:
            peaks.append(total([own, *sidecars]))
        else:
            running.append(own)
    return largest([total(running + sidecars), *peaks])


def allowed_at_pod_level(name: str) -> bool:
    return name in ("cpu", "memory") or is_hugepages(name)


def effective_request(pod: Pod, class_overhead: Resources | None = None) -> Resources:
    """What the scheduler reserves for a pod that has been `defaulted`."""
    request = dict(aggregate(pod, lambda own: own.requests))
    for name, each in pod.pod_level.requests.items():
        if allowed_at_pod_level(name):
            request[name] = each.quantity
    overhead = read_resources(pod.overhead) if class_overhead is None else class_overhead
    whole = total([request, overhead]) if overhead else request
    return {name: quantity for name, quantity in whole.items() if quantity.nanos}
