"""Which pods, groups and events belong to each object that a person submitted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from webhook.cluster.core import DAEMON_SET, EVENT, POD, holds_room
from webhook.cluster.daemons import port_slot
from webhook.cluster.priorities import priority_of
from webhook.cluster.state import ClusterState, Lookups, Stored
from webhook.contracts import Registry, Scheduler
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.kube.pods import defaulted, effective_request, read_pod
from webhook.kube.quantity import NANO
from webhook.kube.resources import Resources, largest, times, total
from webhook.model.waiting import REPORTING_COMPONENT, GroupStatus
from webhook.structs import Struct, field, replace

_DEEPEST = 8

Owner = tuple[str, str, str]  # Its namespace, kind and name, whether or not we know the kind.


class PodSize(Struct, frozen=True, eq=False):
    """Equal pods share one of these."""

    requests: Resources
    ports: tuple[str, ...]
    takes: Mapping[str, int]  # All that it takes of a node, in nano-units.


class LivePod(Struct, frozen=True):
    """One that has not ended. A terminating pod's room is as good as free."""

    stored: Stored
    node: str
    size: PodSize


class StoredGroup(Struct, frozen=True):
    scheduler: Scheduler
    ref: Ref
    status: GroupStatus  # What it holds includes its bound pods.


class Family(Struct):
    pods: list[LivePod] = field(default_factory=list)
    groups: list[StoredGroup] = field(default_factory=list)
    events: list[Json] = field(default_factory=list)  # The newest is last.

    @property
    def bound(self) -> list[LivePod]:
        return [pod for pod in self.pods if pod.node]

    @property
    def unbound(self) -> list[LivePod]:
        return [pod for pod in self.pods if not pod.node]

    @property
    def queued(self) -> list[StoredGroup]:
        """Return its groups in a queue in front, other than those that have ended."""
        in_front = (each for each in self.groups if each.scheduler.admits_upstream)
        return [each for each in in_front if not each.ref.kind.endings.of(each.status.obj)]

    @property
    def is_admitted(self) -> bool:
        return bool(self.queued) and all(each.status.is_admitted for each in self.queued)


def requests_of(pods: Iterable[LivePod]) -> Resources:
    return total(times(size.requests, n) for size, n in Counter(p.size for p in pods).items())


def taken_by(pods: Iterable[LivePod]) -> Counter[str]:
    taken = Counter[str]()
    for size, count in Counter(pod.size for pod in pods).items():
        for name, nanos in size.takes.items():
            taken[name] += nanos * count
    return taken


def _live_pod(stored: Stored, sizes: dict[str, PodSize]) -> LivePod | None:
    if not holds_room(stored.obj):
        return None
    at = stored.field["spec"]
    spec, first = at.mapping(), [each.mapping() for each in at["initContainers"].each()]
    containers = [*(each.mapping() for each in at["containers"].each()), None, *first]
    # Reading a pod is slow, and most have the size of many others.
    sized = [c and (c.get("resources"), c.get("restartPolicy"), c.get("ports")) for c in containers]
    key = repr((sized, spec.get("resources"), spec.get("overhead"), spec.get("hostNetwork")))
    if key not in sizes:
        sizes[key] = stored.read_if_sound(_size) or PodSize({}, (), {"pods": NANO})
    return LivePod(stored, at.text_at("nodeName"), sizes[key])


def _size(obj: Field) -> PodSize:
    pod = defaulted(read_pod(obj["spec"]), ())
    requests, ports = effective_request(pod), tuple(sorted(set(map(port_slot, pod.host_ports()))))
    takes = {name: each.nanos for name, each in requests.items()}
    return PodSize(requests, ports, takes | dict.fromkeys(("pods", *ports), NANO))


def owners_of(obj: Json) -> list[Json]:
    """The controller comes first."""
    stated = get(obj, ("metadata", "ownerReferences"))
    owners = [each for each in stated if isinstance(each, dict)] if isinstance(stated, list) else []
    return sorted(owners, key=lambda each: not each.get("controller"))


def _as_owner(namespace: str, reference: Json) -> Owner:
    return namespace, str(reference.get("kind")), str(reference.get("name"))


class Families:
    def __init__(self, state: ClusterState, registry: Registry) -> None:
        self._registry = registry
        self._labelled = [
            (each.pod_label, each.kind) for each in registry.adapters if each.pod_label
        ]
        schedulers = [(each, each.waiting) for each in registry.schedulers if each.waiting]
        self._state, self._tops = state, dict[Ref, Ref]()
        sizes: dict[str, PodSize] = {}
        self.pods = [pod for each in state[POD].objects.values() if (pod := _live_pod(each, sizes))]
        self._members: dict[Ref, list[LivePod]] = defaultdict(list)
        for pod in self.pods:
            metadata = pod.stored.field["metadata"]
            keys = {**metadata["labels"].strings(), **metadata["annotations"].strings()}
            for _, waiting in schedulers:
                in_field = waiting.pod_field and get(pod.stored.obj, waiting.pod_field)
                if name := keys.get(waiting.pod_key) or in_field:
                    group = Ref(waiting.group_kind, pod.stored.ref.namespace, str(name))
                    self._members[group].append(pod)
        self.groups = [
            StoredGroup(scheduler, ref, self._completed(ref, status))
            for scheduler, waiting in schedulers
            for ref, status in state[waiting.group_kind].read_all(waiting.read)[0]
        ]
        # A Workload stands for a group of plain pods, and for a job of a kind that we do not read.
        self._adopted = {
            _as_owner(group.ref.namespace, owner): group.ref
            for group in self.groups
            if group.scheduler.admits_upstream and self._stands_alone(group.status.obj)
            for owner in owners_of(group.status.obj)
        }
        self._tops.update({ref: ref for ref in self._adopted.values()})

    def _stands_alone(self, workload: Json) -> bool:
        owners = owners_of(workload)
        kinds = {self._registry.kind_of(each) for each in owners}
        is_one_pod = kinds == {POD} and owners[0].get("controller")
        return kinds <= {None, POD} and not is_one_pod

    def _completed(self, group: Ref, status: GroupStatus) -> GroupStatus:
        pods, name = self._members.get(group, ()), get(status.obj, ("spec", "priorityClassName"))
        if get(status.obj, ("spec", "priority")) is None:
            priority = priority_of(str(name or ""), Lookups(self._state))
            status = replace(status, priority=priority.value if priority else 0)
        held = largest([status.held, requests_of(pod for pod in pods if pod.node)])
        size = largest(each.requests for each in {pod.size for pod in pods})
        return replace(
            status, held=held, requested=requests_of(pods), largest_pod=size, pods=len(pods)
        )

    def top_of(self, ref: Ref, depth: int = 0) -> Ref:
        """Follow the owners up, as far as they are of kinds that we know."""
        if ref not in self._tops:
            owner = self._owner(ref) if depth < _DEEPEST else None
            self._tops[ref] = self.top_of(owner, depth + 1) if owner else ref
        return self._tops[ref]

    def _owner(self, ref: Ref) -> Ref | None:
        stored = self._state.get(ref)
        owners = owners_of(stored.obj) if stored else []
        for owner in owners:
            if (kind := self._registry.kind_of(owner)) and kind.namespaced:
                return Ref(kind, ref.namespace, str(owner.get("name")))
        labels = get(stored.obj, ("metadata", "labels")) or {} if stored else {}
        for label, kind in self._labelled if owners else ():
            named = Ref(kind, ref.namespace, labels.get(label, ""))
            if named != ref and self._state.get(named):
                return named
        candidates = [(ref.namespace, ref.kind.name, ref.name)]
        candidates += (_as_owner(ref.namespace, each) for each in owners)
        return next(filter(None, map(self._adopted.get, candidates)), None)

    def top_of_group(self, group: Ref) -> Ref:
        """A group that a person wrote belongs to the job whose pods join it."""
        top = self.top_of(group)
        tops = (self.top_of(pod.stored.ref) for pod in self._members.get(group, ()))
        return top if top != group else next((t for t in tops if t.kind is not POD), group)

    def _top_of_event(self, stored: Stored) -> Ref | None:
        about = get(stored.obj, ("involvedObject",)) or {}
        namespace, name = stored.ref.namespace, str(about.get("name"))
        if kind := self._registry.kind_of(about):
            ref = Ref(kind, namespace, name)
            now = self._state.get(ref)
            uid = now and get(now.obj, ("metadata", "uid"))
            # It may be about an earlier object of the same name.
            return None if uid and about.get("uid", uid) != uid else self.top_of(ref)
        if adopter := self._adopted.get(_as_owner(namespace, about)):
            return adopter
        while name:  # A StatefulSet or a PodClique is named after what it was made for.
            for _, kind in self._labelled:
                if self._state.get(ref := Ref(kind, namespace, name)):
                    return ref
            name = name.rpartition("-")[0]
        return None

    @cached_property
    def by_top(self) -> Mapping[Ref, Family]:
        families: dict[Ref, Family] = defaultdict(Family)
        for pod in self.pods:
            families[self.top_of(pod.stored.ref)].pods.append(pod)
        events = sorted(self._state[EVENT].objects.values(), key=lambda each: _time_of(each.obj))
        # Our own only repeat an earlier answer.
        for event in (e for e in events if e.obj.get("reportingComponent") != REPORTING_COMPONENT):
            if top := self._top_of_event(event):
                families[top].events.append(event.obj)
        for group in self.groups:
            top = self.top_of_group(group.ref)
            families[top].groups.append(group)
            if top == group.ref and not group.scheduler.admits_upstream:
                families[top].pods += self._members.get(top, ())
            elif top != group.ref == self.top_of(group.ref):
                families[top].events += families[group.ref].events
        return families

    def of(self, top: Ref) -> Family:
        return self.by_top.get(top) or Family()

    @cached_property
    def takers(self) -> frozenset[Ref]:
        """Return all that could end. A DaemonSet's pod comes back at once, as a static one does."""

        def stays(top: Ref, family: Family) -> bool:
            owners = (each for pod in family.pods[:1] for each in owners_of(pod.stored.obj))
            return top.kind is DAEMON_SET or any(each.get("kind") == "Node" for each in owners)

        families = self.by_top.items()
        return frozenset(
            t for t, each in families if (each.pods or each.groups) and not stays(t, each)
        )

    @cached_property
    def on_node(self) -> Mapping[str, list[LivePod]]:
        found = defaultdict(list)
        for pod in self.pods:
            found[pod.node].append(pod)
        return {node: pods for node, pods in found.items() if node}


def _time_of(event: Json) -> str:
    times = (get(event, ("series", "lastObservedTime")), event.get("lastTimestamp"))
    return str(next(filter(None, times), event.get("eventTime") or ""))
