"""The commonest mixed gang, a leader and equal workers, is packed by counting alone."""

from collections.abc import Sequence

from webhook.capacity.census import Batch, places_for
from webhook.capacity.demand import POD_SLOTS, Demand, offered
from webhook.kube.quantity import NANO


def has_room_beside_leader(demand: Demand, batches: Sequence[Batch]) -> bool:
    """Return True only if one pod can take a node and leave enough places for all the others."""
    (leader, leaders), (worker, workers), *others = sorted(demand.shapes, key=lambda each: each[1])
    if leaders > 1 or others or demand.parts:
        return False
    to_spare = places_for(worker, batches) - workers
    for batch in batches:
        room = batch.room
        if leader.node_filter in batch.admits and leader.count_in(room):
            left = {**room, **{name: offered(room, name) - need for name, need in leader.requests}}
            if POD_SLOTS in room:
                left[POD_SLOTS] -= NANO
            is_shared = worker.node_filter in batch.admits
            if is_shared * (worker.count_in(room) - worker.count_in(left)) <= to_spare:
                return True
    return False
