"""What is guaranteed to other queues is never available to a gang, even while they are idle."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from webhook.capacity.queues import overruns, path_to_root
from webhook.cluster.core import NODE, allocatable_in
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.resources import read_resources
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.gang import Gang
from webhook.model.queue import QueueRef
from webhook.model.wording import amount_text, counted, quoted
from webhook.rules.references import not_known
from webhook.schedulers.volcano.configuration import configuration_of
from webhook.schedulers.volcano.kinds import NAME, QUEUE

Guarantees = Mapping[str, int]  # Of one resource, by queue, in nano-units.


def _read(queue: Field) -> dict[str, int]:
    stated = read_resources(queue["spec", "guarantee", "resource"])
    return {resource: quantity.nanos for resource, quantity in stated.items() if quantity}


@index()
def _by_resource(queues: Collection) -> Mapping[str, Guarantees]:
    found: dict[str, dict[str, int]] = {}
    for ref, guarantee in queues.read_all(_read)[0]:
        for resource, nanos in guarantee.items():
            found.setdefault(resource, {})[ref.name] = nanos
    return found


def _share(whole: int, name: str, peers: Guarantees) -> int:
    return max(whole - sum(peers.values()), 0) + peers.get(name, 0)


def _left_in_tree(
    ref: QueueRef, resource: str, guarantees: Guarantees
) -> tuple[int | None, set[str]]:
    """Each queue shares its parent's room with its siblings. The root's is not the cluster's."""
    left, others = None, set[str]()
    for queue in reversed(path_to_root(ref.tree, ref.name)):
        if left is not None:
            siblings = {
                name: nanos
                for name, nanos in guarantees.items()
                if name in ref.tree.queues and ref.tree.queues[name].parent == queue.parent
            }
            left = _share(left, queue.name, siblings)
            others |= siblings.keys() - {queue.name}
        if (limit := queue.limits.get(resource)) is not None:
            left = limit.nanos if left is None else min(left, limit.nanos)
    return left, others


def _left_in_cluster(
    ref: QueueRef, resource: str, need: int, guarantees: Guarantees, context: Context
) -> tuple[int | None, set[str]]:
    if not context.cluster[NODE].complete:
        raise not_known(NODE)
    if context.supply.pools:
        raise Unknown("an autoscaler may add nodes to what the queues share")
    whole = allocatable_in(context.cluster[NODE]).get(resource, 0)
    # A gang that is larger than the cluster has a finding about that.
    left = _share(whole, ref.name, guarantees) if need <= whole else None
    return left, guarantees.keys() - {ref.name}


def room_beside_guarantees(
    ref: QueueRef, resource: str, context: Context
) -> tuple[int | None, set[str]]:
    """Return the most that the queue may hold, and the queues whose guarantees make it so."""
    guarantees = _by_resource(context.cluster[QUEUE]).get(resource, {})
    known, rooms = configuration_of(context), [_left_in_tree(ref, resource, guarantees)]
    if not (known and known.has_hierarchy):
        with suppress(Unknown):
            rooms.append(_left_in_cluster(ref, resource, 1, guarantees, context))
    return min(rooms, key=lambda room: math.inf if room[0] is None else room[0])


GUARANTEED_TO_OTHERS = Rule(
    "guaranteed-to-others",
    "warning",
    "never-starts",
    summary="What is left after the guarantees of other Volcano queues is less than the gang.",
    remedy="Make the job smaller, or use the queue that has the guarantee.",
    needs_job=True,
    raised_by="fixedCapacity",
)


@check(GUARANTEED_TO_OTHERS, Gang)
def guaranteed_to_others(gang: Gang, context: Context) -> Iterator[Problem]:
    ref = gang.queue
    if gang.scheduler != NAME or ref is None or ref.name not in ref.tree.queues:
        return
    known, by_resource = configuration_of(context), _by_resource(context.cluster[QUEUE])
    if not by_resource or (known and not known.limits_queues):
        return
    too_large = {each.resource for each in overruns(ref.tree, ref.name, gang.min_resources)}
    for resource in sorted(by_resource.keys() & gang.min_resources.keys() - too_large):
        need, guarantees = gang.min_resources[resource].nanos, by_resource[resource]
        left, others = _left_in_tree(ref, resource, guarantees)
        if (left is None or left >= need) and not (known and known.has_hierarchy):
            left, others = _left_in_cluster(ref, resource, need, guarantees, context)
        if left is not None and left < need:
            yield Problem(
                gang.at,
                f"the gang needs {amount_text(need, resource)} {resource}, but the guarantee of "
                f"{counted(len(others), 'other queue')} leaves queue {quoted(ref.name)} only "
                f"{amount_text(left, resource)}",
                offender=f"{ref.name} {resource}",
                excess=need - left,
                certain=bool(known) and ref.certain and not gang.unknown_reason,
            )
