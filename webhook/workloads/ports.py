"""Ports that an operator adds to its pods. On the host's network, each allows one pod a node."""

from webhook.kube.pods import Port
from webhook.model.workload import Role
from webhook.structs import replace


def with_port(role: Role, number: int, name: str = "", container_name: str = "") -> Role:
    """Add it to the container of that name, or else to the first, unless that has it already."""
    containers = list(role.pod.containers)
    regular = [index for index, each in enumerate(containers) if not each.is_init]
    if not regular:
        return role
    index = next((i for i in regular if containers[i].name == container_name), regular[0])
    container = containers[index]
    if any(port.container == number or (name and port.name == name) for port in container.ports):
        return role
    ports = (*container.ports, Port(container.at, name, number, 0))
    containers[index] = replace(container, ports=ports)
    return replace(role, pod=replace(role.pod, containers=tuple(containers)))
