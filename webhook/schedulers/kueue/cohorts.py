"""The most that a ClusterQueue could ever use, borrowing from an idle cohort."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.schedulers.kueue.objects import Quota, QuotaOwner, Slot, read_quota_owner

Ceilings = Mapping[Slot, int]  # In nano-units. An absent slot has no known bound.


class Cohorts:
    """All ClusterQueues, in their trees of cohorts. A cohort needs no object to exist."""

    def __init__(self, queues: Collection, cohorts: Collection) -> None:
        queue_readings, all_queues = queues.read_all(read_quota_owner)
        cohort_readings, all_cohorts = cohorts.read_all(read_quota_owner)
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

    def _lend(self, owner: QuotaOwner, pool: Mapping[Slot, int]) -> None:
        if owner.cohort:
            lent = {slot: has - _kept(owner, slot, has) for slot, has in pool.items()}
            self._pools[owner.cohort].update(lent)

    def above(self, owner: QuotaOwner) -> list[QuotaOwner]:
        """The cohorts from its own up. A cycle ends the path."""
        path: dict[str, QuotaOwner] = {}
        while owner.cohort and owner.cohort not in path:
            owner = self._cohorts.get(owner.cohort) or QuotaOwner(owner.cohort)
            path[owner.name] = owner
        return list(path.values())

    def likely(self, queue: QuotaOwner) -> Ceilings:
        """If no queue or cohort exists but those that we know."""
        cohorts = self.above(queue)
        return {slot: self._ceiling(queue, cohorts, slot) for slot in queue.quotas}

    def certain(self, queue: QuotaOwner) -> Ceilings:
        if self.complete or not queue.cohort:
            return self.likely(queue)
        return {
            slot: quota.nominal + quota.borrowing_limit
            for slot, quota in queue.quotas.items()
            if quota.borrowing_limit is not None
        }

    def _ceiling(self, queue: QuotaOwner, cohorts: list[QuotaOwner], slot: Slot) -> int:
        path = [(queue, queue.quotas[slot].nominal)]
        path += [(cohort, self._pools.get(cohort.name, Counter())[slot]) for cohort in cohorts]
        _, ceiling = path.pop()
        for owner, has in reversed(path):
            ceiling += _kept(owner, slot, has)
            if (limit := owner.quotas.get(slot, Quota()).borrowing_limit) is not None:
                ceiling = min(ceiling, has + limit)
        return ceiling


def _nominal(owner: QuotaOwner) -> dict[Slot, int]:
    return {slot: quota.nominal for slot, quota in owner.quotas.items()}


def _kept(owner: QuotaOwner, slot: Slot, has: int) -> int:
    """What a lending limit holds back from the cohort above."""
    limit = owner.quotas.get(slot, Quota()).lending_limit
    return 0 if limit is None else max(has - limit, 0)


@index()
def cohorts_of(queues: Collection, cohorts: Collection) -> Cohorts:
    return Cohorts(queues, cohorts)
