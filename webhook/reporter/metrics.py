"""The reporter's Prometheus metrics. A queue's name is a label only if that queue exists."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from webhook.overview.stalls import Stall

disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

EVENT_WRITES = Counter(
    "gangkeeper_event_writes", "Writes of Events.", ["outcome"], registry=REGISTRY
)
LAST_ROUND = Gauge(
    "gangkeeper_report_timestamp_seconds", "When all gangs were last looked at.", registry=REGISTRY
)
for _outcome in ("written", "failed"):  # An alert cannot see a new series' first step.
    EVENT_WRITES.labels(_outcome)

_GAUGES: dict[str, tuple[str, Callable[[list[Stall]], float]]] = {
    "waiting_gangs": ("Gangs that are not running.", len),
    "waiting_gpus": ("The GPUs that they ask for.", lambda of: sum(s.wanted for s in of)),
    "held_gpus": ("The GPUs that they hold meanwhile.", lambda of: sum(s.held for s in of)),
    "longest_wait_seconds": (
        "How long the oldest of them has waited.",
        lambda of: max(s.seconds for s in of),
    ),
}


class StallCollector(Collector):
    """It keeps the figures of the last round, and none of the cluster that they came from."""

    def __init__(self) -> None:
        self._families: list[GaugeMetricFamily] = []

    def count(self, stalls: Sequence[Stall]) -> None:
        grouped = defaultdict(list)
        for stall in (each for each in stalls if each.is_news):
            grouped[stall.queue, stall.reason.cause].append(stall)
        families = []
        for name, (meaning, measure) in _GAUGES.items():
            families.append(
                GaugeMetricFamily(f"gangkeeper_{name}", meaning, labels=["queue", "cause"])
            )
            for labels, members in sorted(grouped.items()):
                families[-1].add_metric(labels, measure(members))
        self._families = families

    def collect(self) -> Iterator[GaugeMetricFamily]:
        return iter(self._families)
