"""The cluster with only what is free now.

Judging a gang against this, in place of the empty cluster, says whether it could start at once, by
each scheduler's own arithmetic.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from datetime import date
from functools import cache, cached_property, lru_cache

from webhook.capacity.holdings import Holdings
from webhook.cluster.core import DAEMON_SET, EVENT, NODE, POD, RESOURCE_QUOTA
from webhook.cluster.dra import CLAIM, SLICE
from webhook.cluster.karpenter import NODE_POOL
from webhook.cluster.state import ClusterState, Collection
from webhook.engine.environment import Environment, context_of
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import get, update
from webhook.kube.quantity import ZERO, Quantity
from webhook.kube.resources import read_resources
from webhook.model.request import Request
from webhook.policy.model import NO_LIMITS, Policy
from webhook.questions.families import Families, LivePod, taken_by
from webhook.questions.rooms import Rooms, all_up
from webhook.registry import BUILT_IN
from webhook.structs import Struct, replace

_WAITING = [each.waiting for each in BUILT_IN.schedulers if each.waiting]
# These have a status that says what is in use, and the webhook keeps none of it.
USAGE_KINDS = (RESOURCE_QUOTA, CLAIM, *filter(None, (each.queue_kind for each in _WAITING)))
_GROUP_KINDS = tuple(each.group_kind for each in _WAITING)
PRESENT_KINDS = (NODE, POD, *USAGE_KINDS, *_GROUP_KINDS)
WHY_KINDS = (*PRESENT_KINDS, EVENT)

# The rules that say that a queue or a quota is too small, and the one that says so of the nodes.
QUOTA_RULES = ("queue-too-small", "queue-quota-too-small", "resource-quota-too-small")
FIT_RULE = "gang-does-not-fit"

_NONE = Collection({}, complete=True)
_KEPT_TRIALS = 4  # Each holds its own indexes of the nodes.


def without_leniency(policy: Policy) -> Policy:
    """A rule that a policy softens or ignores stops the job all the same."""
    kept = {k: v for k, v in policy.settings.items() if not k.startswith(("rules.", "builtinMode"))}
    return replace(policy, settings=kept, waivers=(), limits=NO_LIMITS, fault="")


class Change(Struct, frozen=True):
    """What a trial supposes to be different from now."""

    ended: frozenset[Ref] = frozenset()  # These jobs and pods.
    displaced: frozenset[Ref] = frozenset()  # These lose their nodes, and keep their quota.
    uncordoned: frozenset[str] = frozenset()
    own: Ref | None = None  # What this job holds counts as free, even on a cordoned node.
    counts_pins: bool = False  # Only the queue in front knows of the room that it has set aside.


class Free(Struct, frozen=True):
    """The cluster with only its free room and its unused quota."""

    environment: Environment  # Its nodes are unknown where the pods on them are.
    holdings: Mapping[str, Holdings]  # By scheduler.


class Present:
    def __init__(self, environment: Environment, today: date) -> None:
        self.today, self.state, self.environment = today, environment.cluster, environment
        # What can never start is judged as if every node were up.
        self.empty = replace(
            environment,
            cluster=self.state.with_objects(all_up(self.state[NODE])),
            policies=tuple(map(without_leniency, environment.policies)),
        )
        self.knows_pods = self.state[POD].complete and self.state[NODE].complete
        self.free = lru_cache(_KEPT_TRIALS)(self._free)
        self._with_free_nodes = cache(self._all_nodes_free)

    @cached_property
    def families(self) -> Families:
        return Families(self.state, self.empty.registry)

    @cached_property
    def rooms(self) -> Rooms:
        return Rooms(self.state[NODE], self.families)

    def _all_nodes_free(self, counts_pins: bool) -> ClusterState:
        # The DaemonSets' pods are among those that run, and nodes that may come are not here now.
        replaced = {DAEMON_SET: _NONE, NODE_POOL: _NONE}
        if not self.knows_pods:
            return ClusterState({**self.state.collections, **replaced, NODE: Collection()})
        state = ClusterState({**self.state.collections, **replaced})
        return state.with_objects(self.rooms.now(counts_pins))

    def _free(self, change: Change) -> Free:
        gone, changes = change.ended | ({change.own} if change.own else set()), dict[Ref, Json]()
        holdings, context = self._holdings(gone), context_of(Request({}), self.empty, self.today)
        for scheduler in context.registry.schedulers:
            if scheduler.waiting:
                changes |= scheduler.waiting.unused(holdings[scheduler.name], context)
        changes |= _unused_quotas(self.state, [p for t in gone for p in self.families.of(t).pods])
        counts_pins = change.counts_pins and bool(self.knows_pods and self.rooms.pins)
        if self.knows_pods:
            changes |= self.rooms.after(
                gone | change.displaced, change.own, change.uncordoned, counts_pins
            )
            changes |= _free_slices(self.state, lambda claim: self.families.top_of(claim) in gone)
        policies = tuple(
            replace(each, settings={k: v for k, v in each.settings.items() if k != "nodePools"})
            for each in self.empty.policies
        )
        cluster = self._with_free_nodes(counts_pins).with_objects(changes)
        return Free(replace(self.empty, cluster=cluster, policies=policies), holdings)

    @cached_property
    def _on_nodes(self) -> Counter[str]:
        return taken_by(pod for pod in self.families.pods if pod.node)

    def _holdings(self, gone: Set[Ref]) -> dict[str, Holdings]:
        families = [self.families.of(top) for top in gone]
        ended = {group.ref for family in families for group in family.groups}
        bound = [pod for family in families for pod in family.bound]
        on_nodes = self._on_nodes - taken_by(bound)
        idle = self.rooms.idle + taken_by(pod for pod in bound if pod.node not in self.rooms.down)
        found = {}
        for scheduler in self.empty.registry.schedulers:
            own = {g.ref: g.status for g in self.families.groups if g.scheduler is scheduler}
            past = tuple(own.pop(ref) for ref in ended if ref in own)
            found[scheduler.name] = Holdings(own, past, on_nodes, idle, self.rooms.gaps)
        return found


def counted_resource(quota_key: str) -> str:
    return quota_key.removeprefix("requests.").removeprefix("limits.").removeprefix("count/")


def _unused_quotas(state: ClusterState, gone: list[LivePod]) -> Iterator[tuple[Ref, Json]]:
    for ref, stored in state[RESOURCE_QUOTA].objects.items():
        used = read_resources(stored.field["status", "used"])
        freed = taken_by(pod for pod in gone if pod.stored.ref.namespace == ref.namespace)
        left = {}
        for key, hard in read_resources(stored.field["spec", "hard"]).items():
            stays = max(used.get(key, ZERO).nanos - freed[counted_resource(key)], 0)
            left[key] = str(Quantity(max(hard.nanos - stays, 0)))
        yield ref, update(stored.obj, ("spec", "hard"), left)


def _free_slices(state: ClusterState, is_gone: Callable[[Ref], bool]) -> Iterator[tuple[Ref, Json]]:
    taken = {
        (each["driver"].value, each["pool"].value, each["device"].value)
        for claim in state[CLAIM].objects.values()
        if not is_gone(claim.ref)
        for each in claim.field["status", "allocation", "devices", "results"].each()
        if not each["shareID"] and not each["adminAccess"].value
    }
    for ref, stored in state[SLICE].objects.items() if taken else ():
        pool = get(stored.obj, ("spec", "driver")), get(stored.obj, ("spec", "pool", "name"))
        devices = stored.field["spec", "devices"].each()
        free = [each.value for each in devices if (*pool, each["name"].value) not in taken]
        yield ref, update(stored.obj, ("spec",), {"devices": free})
