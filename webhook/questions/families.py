"""Which pods, groups and events belong to each object that a person submitted."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from webhook.cluster.core import EVENT, POD, holds_room
from webhook.cluster.state import ClusterState, Stored
from webhook.contracts import Registry, Scheduler
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.kube.pods import defaulted, effective_request, read_pod
from webhook.kube.resources import Resources, largest, total
from webhook.model.waiting import GroupStatus
from webhook.structs import Struct, field, replace

_DEEPEST = 8


class LivePod(Struct, frozen=True):
    """One that has not ended. A terminating pod's room is as good as free."""

    stored: Stored
    node: str
    requests: Resources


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


def _live_pod(stored: Stored, sizes: dict[str, Resources]) -> LivePod | None:
    obj = stored.obj
    if not holds_room(obj):
        return None
    spec = obj.get("spec") or {}
    containers = [*spec.get("containers", ()), None, *(spec.get("initContainers") or ())]
    # Reading a pod is slow, and most have the size of many others.
    sized = [each and (each.get("resources"), each.get("restartPolicy")) for each in containers]
    key = repr((sized, spec.get("resources"), spec.get("overhead")))
    if key not in sizes:
        sizes[key] = stored.read_if_sound(_requests) or {}
    return LivePod(stored, spec.get("nodeName") or "", sizes[key])


def _requests(pod: Field) -> Resources:
    return effective_request(defaulted(read_pod(pod["spec"]), ()))


class Families:
    def __init__(self, state: ClusterState, registry: Registry) -> None:
        self._registry = registry
        self._labelled = [
            (each.pod_label, each.kind) for each in registry.adapters if each.pod_label
        ]
        schedulers = [(each, each.waiting) for each in registry.schedulers if each.waiting]
        self._state, self._tops = state, dict[Ref, Ref]()
        sizes: dict[str, Resources] = {}
        self.pods = [pod for each in state[POD].objects.values() if (pod := _live_pod(each, sizes))]
        self._members: dict[Ref, list[LivePod]] = defaultdict(list)
        for pod in self.pods:
            metadata = pod.stored.obj["metadata"]
            keys = {**(metadata.get("labels") or {}), **(metadata.get("annotations") or {})}
            for _, waiting in schedulers:
                if name := keys.get(waiting.pod_key):
                    self._members[Ref(waiting.group_kind, pod.stored.ref.namespace, name)].append(
                        pod
                    )
        self.groups = [
            StoredGroup(scheduler, ref, self._with_pods(ref, status))
            for scheduler, waiting in schedulers
            for ref, status in state[waiting.group_kind].read_all(waiting.read)[0]
        ]

    def _with_pods(self, group: Ref, status: GroupStatus) -> GroupStatus:
        bound = total(pod.requests for pod in self._members.get(group, ()) if pod.node)
        return replace(status, held=largest([status.held, bound]))

    def top_of(self, ref: Ref, depth: int = 0) -> Ref:
        """Follow the owners up, as far as they are of kinds that we know."""
        if ref not in self._tops:
            owner = self._owner(ref) if depth < _DEEPEST else None
            self._tops[ref] = self.top_of(owner, depth + 1) if owner else ref
        return self._tops[ref]

    def _owner(self, ref: Ref) -> Ref | None:
        stored = self._state.get(ref)
        metadata = stored.obj.get("metadata") or {} if stored else {}
        owners = [each for each in metadata.get("ownerReferences") or () if isinstance(each, dict)]
        for owner in sorted(owners, key=lambda each: not each.get("controller")):
            if (kind := self._registry.kind_of(owner)) and kind.namespaced:
                return Ref(kind, ref.namespace, str(owner.get("name")))
        for label, kind in self._labelled if owners else ():
            named = Ref(kind, ref.namespace, (metadata.get("labels") or {}).get(label, ""))
            if named != ref and self._state.get(named):
                return named
        return None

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
        while name:  # A StatefulSet or a PodClique is named after what it was made for.
            for _, kind in self._labelled:
                if self._state.get(ref := Ref(kind, namespace, name)):
                    return ref
            name = name.rpartition("-")[0]
        return None

    @cached_property
    def _by_top(self) -> Mapping[Ref, Family]:
        families: dict[Ref, Family] = defaultdict(Family)
        for pod in self.pods:
            families[self.top_of(pod.stored.ref)].pods.append(pod)
        events = sorted(self._state[EVENT].objects.values(), key=lambda each: _time_of(each.obj))
        for event in events:
            if top := self._top_of_event(event):
                families[top].events.append(event.obj)
        for group in self.groups:
            top = self.top_of_group(group.ref)
            families[top].groups.append(group)
            if top == group.ref:
                families[top].pods += self._members.get(top, ())
            elif self.top_of(group.ref) == group.ref:
                families[top].events += families[group.ref].events
        return families

    def of(self, top: Ref) -> Family:
        return self._by_top.get(top) or Family()

    @cached_property
    def on_node(self) -> Mapping[str, list[LivePod]]:
        found = defaultdict(list)
        for pod in self.pods:
            found[pod.node].append(pod)
        return {node: pods for node, pods in found.items() if node}


def _time_of(event: Json) -> str:
    times = (get(event, ("series", "lastObservedTime")), event.get("lastTimestamp"))
    return str(next(filter(None, times), event.get("eventTime") or ""))
