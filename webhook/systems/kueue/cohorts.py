"""The most that a ClusterQueue could ever use, borrowing from an idle cohort."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache

from webhook.cluster.state import Collection
from webhook.systems.kueue.objects import Holder, Quota, Slot, read_holder

Ceilings = Mapping[Slot, int]  # In nano-units. An absent slot has no known bound.


class Cohorts:
    """All ClusterQueues, in their trees of cohorts. A cohort needs no object to exist."""

    def __init__(self, queues: Collection, cohorts: Collection) -> None:
        queue_readings, all_queues = queues.read_all(read_holder)
        cohort_readings, all_cohorts = cohorts.read_all(read_holder)
        self.complete = all_queues and all_cohorts
        self.queues = {queue.name: queue for _, queue in queue_readings}
        self._cohorts = {cohort.name: cohort for _, cohort in cohort_readings}

        # Each cohort's own quota, and what those under it lend. The deepest are summed first.
        self._pools: dict[str, Counter[Slot]] = defaultdict(Counter)
        for queue in self.queues.values():
            self._lend(queue, _nominal(queue))
        for cohort in sorted(self._cohorts.values(), key=lambda each: -len(self.above(each))):
            self._pools[cohort.name].update(_nominal(cohort))
            self._lend(cohort, self._pools[cohort.name])

    def _lend(self, holder: Holder, pool: Mapping[Slot, int]) -> None:
        if holder.cohort:
            lent = {slot: has - _kept(holder, slot, has) for slot, has in pool.items()}
            self._pools[holder.cohort].update(lent)

    def above(self, holder: Holder) -> list[Holder]:
        """The cohorts from its own up. A cycle ends the path."""
        path: dict[str, Holder] = {}
        while holder.cohort and holder.cohort not in path:
            holder = self._cohorts.get(holder.cohort) or Holder(holder.cohort)
            path[holder.name] = holder
        return list(path.values())

    def likely(self, queue: Holder) -> Ceilings:
        """If no queue or cohort exists but those that we know."""
        cohorts = self.above(queue)
        return {slot: self._ceiling(queue, cohorts, slot) for slot in queue.quotas}

    def certain(self, queue: Holder) -> Ceilings:
        if self.complete or not queue.cohort:
            return self.likely(queue)
        return {
            slot: quota.nominal + quota.borrowing_limit
            for slot, quota in queue.quotas.items()
            if quota.borrowing_limit is not None
        }

    def _ceiling(self, queue: Holder, cohorts: list[Holder], slot: Slot) -> int:
        path = [(queue, queue.quotas[slot].nominal)]
        path += [(cohort, self._pools.get(cohort.name, Counter())[slot]) for cohort in cohorts]
        _, ceiling = path.pop()
        for holder, has in reversed(path):
            ceiling += _kept(holder, slot, has)
            if (limit := holder.quotas.get(slot, Quota()).borrowing_limit) is not None:
                ceiling = min(ceiling, has + limit)
        return ceiling


def _nominal(holder: Holder) -> dict[Slot, int]:
    return {slot: quota.nominal for slot, quota in holder.quotas.items()}


def _kept(holder: Holder, slot: Slot, has: int) -> int:
    """What a lending limit holds back from the cohort above."""
    limit = holder.quotas.get(slot, Quota()).lending_limit
    return 0 if limit is None else max(has - limit, 0)


cohorts_of = lru_cache(maxsize=2)(Cohorts)
