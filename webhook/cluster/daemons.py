"""The pods that DaemonSets put on every node, read from their templates."""

from collections.abc import Iterable
from contextlib import suppress

from webhook.cluster.core import DAEMON_SET, LIMIT_RANGE, PRIORITY_CLASS, RUNTIME_CLASS, admitted
from webhook.cluster.dra import CLAIM_TEMPLATE, read_claim
from webhook.cluster.indexes import index
from webhook.cluster.priorities import HIGHEST, priority_of
from webhook.cluster.state import ClusterState, Collection, Lookups
from webhook.kube.fields import Field, Malformed
from webhook.kube.kinds import Ref
from webhook.kube.placement_validation import REQUIRED
from webhook.kube.pods import Pod, Port, read_pod
from webhook.kube.quantity import NANO
from webhook.kube.selectors import NodeFilter, Taint, Toleration, read_node_filter
from webhook.model.needs import PORT, DeviceRequest
from webhook.structs import Struct, replace

_SOURCES = (DAEMON_SET, LIMIT_RANGE, PRIORITY_CLASS, RUNTIME_CLASS, CLAIM_TEMPLATE)
# With any of these, a pod may stay pending on a node that has room for it.
_CONDITIONS = (
    *(("affinity", side, REQUIRED) for side in ("podAffinity", "podAntiAffinity")),
    *((key,) for key in ("resourceClaims", "schedulingGates", "topologySpreadConstraints")),
)


class Daemon(Struct, frozen=True):
    name: str
    nodes: NodeFilter
    takes: tuple[tuple[str, int], ...]  # In nano-units, with its pod slot and its host ports.
    priority: int
    is_certain: bool = True  # Its pod runs wherever it is admitted and has room.
    assumed: tuple[Toleration, ...] = ()  # Among its tolerations, if an admission plugin is on.
    devices: tuple[DeviceRequest, ...] = ()

    def on_node_with(self, taints: Iterable[Taint]) -> "Daemon":
        own = NodeFilter(tolerations=tuple(set(self.nodes.tolerations) - set(self.assumed)))
        return self if all(map(own.tolerates, taints)) else replace(self, is_certain=False)


class Daemons(Struct, frozen=True, eq=False):
    all: tuple[Daemon, ...]  # In the order in which they get room: by falling priority.

    def not_below(self, priority: int | None) -> tuple[Daemon, ...]:
        """Return those that a pod of this priority cannot preempt."""
        return tuple(each for each in self.all if priority is None or each.priority >= priority)


def port_slot(port: Port) -> str:
    address = "" if port.host_ip in ("", "0.0.0.0") else f" on {port.host_ip}"
    return f"{PORT}{port.host}/{port.protocol}{address}"


class _Template(Struct, frozen=True):
    pod: Pod
    nodes: NodeFilter
    class_name: str
    ports: list[str]
    claim_templates: list[str]
    has_conditions: bool


def _read(obj: Field) -> _Template:
    spec = obj["spec", "template", "spec"]
    pod = read_pod(spec)
    # A port on one address also keeps out a pod that wants it on all.
    ports = (each for port in pod.host_ports() for each in (port, replace(port, host_ip="")))
    return _Template(
        pod,
        read_node_filter(spec),
        spec["priorityClassName"].text(),
        [port_slot(port) for port in ports],
        [each["resourceClaimTemplateName"].text() for each in spec["resourceClaims"].each()],
        any(spec[path].each() for path in _CONDITIONS),
    )


def daemons_in(cluster: Lookups) -> Daemons:
    return _daemons(*map(cluster.state.__getitem__, _SOURCES))


def _daemon(ref: Ref, template: _Template, cluster: Lookups) -> Daemon:
    created = admitted(template.pod, template.nodes, ref.namespace, cluster)
    requests, nodes, assumed = created.requests, created.node_filter, created.assumed
    takes = {name: each.nanos for name, each in requests.items()}
    takes |= dict.fromkeys(("pods", *template.ports), NANO)
    priority = priority_of(template.class_name, cluster)
    is_refused = priority is None and cluster[PRIORITY_CLASS].complete
    stored = (cluster.find(CLAIM_TEMPLATE, n, ref.namespace) for n in template.claim_templates)
    claims = (each.read_if_sound(read_claim) for each in stored if each)
    return Daemon(
        f"{ref.namespace}/{ref.name}",
        nodes,
        tuple(takes.items()),
        priority.value if priority else -HIGHEST,
        not (is_refused or template.has_conditions),
        assumed,
        tuple(each for claim in claims if claim for each in claim.requests if not each.is_admin),
    )


@index()
def _daemons(daemon_sets: Collection, *others: Collection) -> Daemons:
    sources = (daemon_sets, *others)
    cluster = Lookups(ClusterState(dict(zip(_SOURCES, sources, strict=True))))
    found = []
    for ref, template in cluster[DAEMON_SET].read_all(_read)[0]:
        with suppress(Malformed):
            found.append(_daemon(ref, template, cluster))
    return Daemons(tuple(sorted(found, key=lambda each: -each.priority)))
