"""A pod's size as Kueue reads it from a template, which is not always what the pod will request."""

from collections.abc import Mapping

from webhook.kube.pods import Amount, Container, Pod, effective_request
from webhook.model.workload import Role
from webhook.structs import replace

Size = Mapping[str, int]  # In nano-units. A request of zero is kept, since it needs a flavor too.


def counted_pod(pod: Pod) -> Pod:
    """Kueue takes a LimitRange's default request before a container's own limit."""
    defaults: dict[str, Amount] = {}
    for item in reversed(pod.limit_ranges):
        defaults.update(item.default_request if item.type == "Container" else {})
    if not defaults:
        return pod

    def refilled(container: Container) -> Container:
        own = container.resources
        requests = {
            name: defaults.get(name, each) if each is own.limits.get(name) else each
            for name, each in own.requests.items()
        }
        return replace(container, resources=replace(own, requests=requests))

    return replace(pod, containers=tuple(map(refilled, pod.containers)))


def size_of(role: Role) -> Size:
    size = {name: 0 for each in role.pod.containers for name in each.resources.requests}
    size |= {name: quantity.nanos for name, quantity in role.requests.items()}
    if (counted := counted_pod(role.pod)) is not role.pod:
        # The role's requests have its RuntimeClass's overhead, so only the difference is taken.
        for pod, sign in ((role.pod, -1), (counted, 1)):
            for name, quantity in effective_request(pod).items():
                size[name] = size.get(name, 0) + sign * quantity.nanos
    return size
