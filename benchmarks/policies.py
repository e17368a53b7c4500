"""What a policy's own rules add to a review."""

import time
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks import objects
from benchmarks.measuring import Figure, interleaved
from webhook import Request, environment_of, review
from webhook.engine.environment import Environment
from webhook.kube.fields import Json

_GPUS = "r.requests[?'nvidia.com/gpu'].orValue(0.0)"
# Every job passes these, so each loop runs to its end. Each is used with four numbers for N.
_RULES = (
    f"gang.roles.all(r, {_GPUS} == 0.0 || r.requests[?'cpu'].orValue(0.0) <= N.0 * {_GPUS})",
    "gang.roles.all(r, r.images.all(i, i.startsWith('registry.example.com/') && size(i) < N))",
    "gang.pods < N || gang.queue == 'large' && gang.requiredLevel != ''",
    "object.metadata.name.matches('^[a-z][-a-z0-9]*$') && size(object.metadata.name) < N",
    "'admins' in request.userInfo.groups || gang.resources[?'nvidia.com/gpu'].orValue(0.0) < N.0",
)
_REVIEWS = 300
_indexes = count()


def _cluster(rules: int) -> Environment:
    expressions = [each.replace("N", str(200 + n)) for n in range(4) for each in _RULES][:rules]
    validations = [{"name": f"rule-{n}", "expression": each} for n, each in enumerate(expressions)]
    spec = {"validations": validations}
    policy = objects.make("gangkeeper.dev/v1alpha1", "GangPolicy", "own-rules", spec=spec)
    environment = environment_of([*objects.cluster(50), policy])
    assert len(environment.policies[0].limits.validations) == rules
    return environment


def _milliseconds(environment: Environment, job: Callable[[int], Json]) -> float:
    requests = [Request(job(next(_indexes))) for _ in range(_REVIEWS)]
    started = time.process_time()
    results = [review(each, environment, date(2027, 1, 1)) for each in requests]
    spent = time.process_time() - started
    assert not any(each.validation for result in results for each in result.findings)
    return spent * 1000 / _REVIEWS


def own_rules(_: Path) -> Iterator[Figure]:
    """In the engine alone, where no HTTP or TLS makes the ratio look smaller."""
    clusters = {"none": _cluster(0), "twenty": _cluster(20)}
    for kind, job in (("TrainJob", objects.train_job), ("PodGroup", objects.pod_group)):
        cpu = interleaved(9, {n: partial(_milliseconds, each, job) for n, each in clusters.items()})
        detail = f"{cpu['twenty']:.2f} ms; with none {cpu['none']:.2f} ms"
        measure = f"CPU per {kind} review under 20 CEL rules, to none"
        yield Figure(measure, cpu["twenty"] / cpu["none"], "x", 1.5, detail)
