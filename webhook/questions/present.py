"""The cluster with only what is free now.

Judging a gang against this, in place of the empty cluster, says whether it could start at once, by
each scheduler's own arithmetic.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from functools import cached_property

from webhook.cluster.core import DAEMON_SET, EVENT, NODE, POD, RESOURCE_QUOTA, nodes_in
from webhook.cluster.dra import CLAIM, SLICE
from webhook.cluster.karpenter import NODE_POOL
from webhook.cluster.state import ClusterState, Collection
from webhook.engine.environment import Environment, context_of
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.kube.nodes import read_node
from webhook.kube.patch import get, update
from webhook.kube.quantity import NANO, ZERO, Quantity
from webhook.kube.resources import read_resources
from webhook.model.request import Request
from webhook.policy.model import NO_LIMITS, Policy
from webhook.questions.families import Families
from webhook.registry import BUILT_IN
from webhook.structs import replace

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


def without_leniency(policy: Policy) -> Policy:
    """A rule that a policy softens or ignores stops the job all the same."""
    kept = {k: v for k, v in policy.settings.items() if not k.startswith(("rules.", "builtinMode"))}
    return replace(policy, settings=kept, waivers=(), limits=NO_LIMITS, fault="")


class Present:
    def __init__(self, environment: Environment, today: date) -> None:
        self.today, self.state = today, environment.cluster
        self.empty = replace(
            environment, policies=tuple(map(without_leniency, environment.policies))
        )
        self.knows_pods = self.state[POD].complete and self.state[NODE].complete

    @cached_property
    def families(self) -> Families:
        return Families(self.state, self.empty.registry)

    @cached_property
    def unavailable(self) -> set[str]:
        return {node.name for node in nodes_in(self.state[NODE]) if not node.available}

    @cached_property
    def busy(self) -> Environment:
        """Its nodes are unknown where the pods on them are."""
        changes = dict(_unused_quotas(self.state))
        context = context_of(Request({}), self.empty, self.today)
        for scheduler in (each for each in context.registry.schedulers if each.waiting):
            assert scheduler.waiting
            own = [each.status for each in self.families.groups if each.scheduler is scheduler]
            changes |= scheduler.waiting.unused(own, context)
        changes |= (*self._free_nodes(), *_free_slices(self.state)) if self.knows_pods else ()
        state = self.state.with_objects(changes)
        # The DaemonSets' pods are among those that run, and nodes that may come are not here now.
        replaced = {DAEMON_SET: _NONE, NODE_POOL: _NONE}
        replaced |= {} if self.knows_pods else {NODE: Collection()}
        policies = tuple(
            replace(each, settings={k: v for k, v in each.settings.items() if k != "nodePools"})
            for each in self.empty.policies
        )
        cluster = ClusterState({**state.collections, **replaced})
        return replace(self.empty, cluster=cluster, policies=policies)

    def _free_nodes(self) -> Iterator[tuple[Ref, Json]]:
        for ref, node in self.state[NODE].read_all(read_node)[0]:
            pods = self.families.on_node.get(node.name, ())
            if node.available and not pods:
                continue
            used = Counter({"pods": len(pods) * NANO})
            for pod in pods:
                used.update({name: quantity.nanos for name, quantity in pod.requests.items()})
            room = {
                name: str(Quantity(max(has - used[name], 0) * node.available))
                for name, has in node.room.items()
            }
            room |= {} if node.available else {"pods": "0"}
            yield ref, {**self.state[NODE].objects[ref].obj, "status": {"allocatable": room}}


def _unused_quotas(state: ClusterState) -> Iterator[tuple[Ref, Json]]:
    for ref, stored in state[RESOURCE_QUOTA].objects.items():
        used = read_resources(stored.field["status", "used"])
        left = {
            key: str(Quantity(max(hard.nanos - used.get(key, ZERO).nanos, 0)))
            for key, hard in read_resources(stored.field["spec", "hard"]).items()
        }
        yield ref, update(stored.obj, ("spec", "hard"), left)


def _free_slices(state: ClusterState) -> Iterator[tuple[Ref, Json]]:
    taken = {
        (each["driver"].value, each["pool"].value, each["device"].value)
        for claim in state[CLAIM].objects.values()
        for each in claim.field["status", "allocation", "devices", "results"].each()
        if not each["shareID"] and not each["adminAccess"].value
    }
    for ref, stored in state[SLICE].objects.items() if taken else ():
        pool = get(stored.obj, ("spec", "driver")), get(stored.obj, ("spec", "pool", "name"))
        devices = stored.field["spec", "devices"].each()
        free = [each.value for each in devices if (*pool, each["name"].value) not in taken]
        yield ref, update(stored.obj, ("spec",), {"devices": free})
