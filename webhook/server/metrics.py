"""Prometheus metrics. Label values come from our own tables, never from a request."""

import time
from collections.abc import Iterator
from functools import cache
from typing import get_args

from prometheus_client import Counter, Gauge, Histogram, Info, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from webhook.engine.admission import Result
from webhook.kube.kinds import Kind
from webhook.live.cache import Cache
from webhook.live.watch import Health
from webhook.version import __version__

disable_created_metrics()  # type: ignore[no-untyped-call]

Info("gangkeeper_build", "The running version.").info({"version": __version__})

REFUSALS = Counter(
    "gangkeeper_refused_requests", "Requests answered with an HTTP error, not a verdict.", ["code"]
)
UNVERIFIED_CALLS = Counter(
    "gangkeeper_unverified_calls", "Calls that were let in because no probe can be answered."
)
LIVE_READS = Counter("gangkeeper_live_reads", "Objects that a review asked the API server for.")
CERTIFICATE_EXPIRY = Gauge(
    "gangkeeper_certificate_expiry_timestamp_seconds", "When the served certificate expires."
)
CERTIFICATE_FAILURES = Counter(
    "gangkeeper_certificate_failures",
    "Failures to load a new pair, or to keep the Secret and the caBundles.",
)
_REVIEWS = Counter("gangkeeper_reviews", "Reviews answered.", ["route", "kind", "outcome"])
_FINDINGS = Counter("gangkeeper_findings", "Findings reported.", ["rule", "severity"])
_SKIPPED = Counter("gangkeeper_skipped_rules", "Rules that lacked their data.", ["rule"])
_DURATION = Histogram(
    "gangkeeper_review_duration_seconds",
    "From a complete request to its answer, with live reads.",
    ["route"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10),
)

# `labels` takes a lock and checks its arguments, which is too much for every review.
_reviews, _findings = cache(_REVIEWS.labels), cache(_FINDINGS.labels)
_skipped, _duration = cache(_SKIPPED.labels), cache(_DURATION.labels)

for _code in (
    400,
    403,
    408,
    413,
    429,
    431,
    500,
    503,
):  # An alert cannot see a new series' first step.
    REFUSALS.labels(_code)


def count_review(route: str, kind: Kind, result: Result, seconds: float) -> None:
    outcome = "denied" if not result.allowed else "patched" if result.patch else "allowed"
    _reviews(route, kind, outcome).inc()
    _duration(route).observe(seconds)
    for finding in result.findings:
        _findings(finding.rule, "audit" if finding.audited else finding.severity).inc()
    for skipped in result.skipped:
        _skipped(skipped.rule).inc()


class CacheCollector(Collector):
    def __init__(self, watched: Cache) -> None:
        self._cache = watched

    def collect(self) -> Iterator[GaugeMetricFamily]:
        labels = ["resource", "name"]
        age = GaugeMetricFamily(
            "gangkeeper_cache_age_seconds",
            "Since the API server last showed the copy to be current.",
            labels=labels,
        )
        skipped = GaugeMetricFamily(
            "gangkeeper_cache_skipped_objects", "Objects that cannot be read.", labels=labels
        )
        size = GaugeMetricFamily("gangkeeper_cache_objects", "Objects held.", labels=labels)
        state = GaugeMetricFamily(
            "gangkeeper_cache_state", "1 for the state a copy is in.", labels=[*labels, "state"]
        )
        for watcher in self._cache.watchers:
            ref = watcher.source.selection
            kind, namespace, name = ref.kind, ref.namespace, ref.name
            values = [kind.resource, f"{namespace}/{name}" if namespace else name]
            age.add_metric(values, time.monotonic() - watcher.confirmed_at)
            size.add_metric(values, len(watcher.objects))
            skipped.add_metric(values, len(watcher.skipped))
            for health in get_args(Health):
                state.add_metric([*values, health], health == watcher.health)
        policies = GaugeMetricFamily("gangkeeper_policies", "Policies in force.", labels=["state"])
        faults = [bool(policy.fault) for policy in self._cache.environment.policies]
        policies.add_metric(["valid"], faults.count(False))
        policies.add_metric(["invalid"], faults.count(True))
        yield from (age, size, skipped, state, policies)
