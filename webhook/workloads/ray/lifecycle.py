"""What KubeRay's controller refuses in how a RayJob ends, and in how a RayService upgrades."""

import re
from collections.abc import Iterator
from itertools import pairwise

from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem
from webhook.rules.structure import CONTROLLER_REFUSES
from webhook.structs import replace
from webhook.workloads.ray.embedded import embedded_yaml
from webhook.workloads.ray.kinds import RAY_JOB, RAY_SERVICE
from webhook.workloads.ray.reading import SIDECAR_MODE, Ray
from webhook.workloads.ray.refusals import below, refuses

_DELETION_ORDER = ("DeleteWorkers", "DeleteCluster", "DeleteSelf")
_CONDITIONS = ("jobStatus", "jobDeploymentStatus")
_INCREMENTAL = "NewClusterWithIncrementalUpgrade"
_TIMEOUT = "ray.io/initializing-timeout"
_DURATION = r"\+?([0-9]+|([0-9.]+(ns|us|µs|μs|ms|s|m|h))+)"


@check(CONTROLLER_REFUSES, Ray)
def ending_invalid(ray: Ray, _: Context) -> Iterator[Problem]:
    if ray.kind is not RAY_JOB:
        return
    spec = ray.obj["spec"]
    ttl, retries = spec["ttlSecondsAfterFinished"], spec["backoffLimit"]
    yield from below(spec["activeDeadlineSeconds"], 1)
    yield from below(spec["preRunningDeadlineSeconds"], 1)
    yield from below(retries, 0)
    yield from below(ttl, 0)
    if ttl.integer(0) > 0 and not spec["shutdownAfterJobFinishes"].flag():
        hint = "Set shutdownAfterJobFinishes: true."
        yield refuses(ttl, "ttlSecondsAfterFinished on a job that keeps its cluster", hint)
    if retries.integer(0) > 0 and ray.mode == "InteractiveMode":
        yield refuses(retries, "a backoffLimit in InteractiveMode")
    for head in ray.head if ray.mode == SIDECAR_MODE else ():
        if (at := head.spec["restartPolicy"]).text() not in ("", "Never"):
            yield refuses(at, f"a head whose restartPolicy is not Never in {SIDECAR_MODE}")
    if not isinstance(embedded_yaml(at := spec["runtimeEnvYAML"]), dict | None):
        yield refuses(at, "a runtimeEnvYAML that is no YAML mapping", "Correct it.")
    if spec["deletionStrategy"]:
        yield from _deletion(ray, spec["deletionStrategy"])


def _deletion(ray: Ray, strategy: Field) -> Iterator[Problem]:
    rules, outcomes = strategy["deletionRules"], [strategy["onSuccess"], strategy["onFailure"]]
    shuts_down = ray.obj["spec", "shutdownAfterJobFinishes"].flag()
    if rules.each() and (shuts_down or any(outcomes)):
        what = "deletionRules beside shutdownAfterJobFinishes, onSuccess or onFailure"
        yield refuses(rules, what, "Keep one way of deleting.")
    elif not rules.each() and not all(each["policy"] for each in outcomes):
        hint = "Give it deletionRules, or a policy for both onSuccess and onFailure."
        yield refuses(strategy, "a deletionStrategy that leaves an outcome open", hint)
    for at in (each["policy"] for each in (*outcomes, *rules.each())):
        if at.text() in _DELETION_ORDER[:2] and ray.obj["spec", "clusterSelector"].mapping():
            yield refuses(at, f"{at.text()} beside a clusterSelector", "Use another policy.")
        elif at.text() == "DeleteWorkers" and ray.is_autoscaled:
            yield refuses(at, "DeleteWorkers in a cluster that is autoscaled", "Use DeleteCluster.")
        elif at.text() == "DeleteNone" and shuts_down and not rules.each():
            yield refuses(at, "DeleteNone beside shutdownAfterJobFinishes", "Keep one.")
    yield from _deletion_rules(rules)


def _deletion_rules(rules: Field) -> Iterator[Problem]:
    delays: dict[tuple[object, ...], dict[str, Field]] = {}
    for rule in rules.each():
        condition, policy = rule["condition"], rule["policy"].text()
        statuses = tuple(condition[key].text() for key in _CONDITIONS)
        if sum(map(bool, statuses)) != 1:
            yield refuses(condition, "this condition", f"Give it {' or '.join(_CONDITIONS)}.")
        elif policy in delays.setdefault(statuses, {}):
            yield refuses(rule, "two deletion rules with one condition and policy")
        else:
            delays[statuses][policy] = condition["ttlSeconds"]
    for by_policy in delays.values():
        ordered = [by_policy[policy] for policy in _DELETION_ORDER if policy in by_policy]
        for earlier, later in pairwise(ordered):
            if later.integer(0) < earlier.integer(0):
                hint = f"Let ttlSeconds rise in this order: {', '.join(_DELETION_ORDER)}."
                yield refuses(later, "deletion rules that remove the whole before a part", hint)


@check(CONTROLLER_REFUSES, Ray)
def service_invalid(ray: Ray, _: Context) -> Iterator[Problem]:
    if ray.kind is not RAY_SERVICE:
        return
    spec = ray.obj["spec"]
    if (name := ray.cluster["headGroupSpec", "headService", "metadata", "name"]).text():
        yield refuses(name, "a RayService whose headService has a name")
    yield from below(spec["rayClusterDeletionDelaySeconds"], 0)
    timeout = ray.obj["metadata", "annotations", _TIMEOUT]
    if timeout.text() and not (
        re.fullmatch(_DURATION, timeout.text()[:64]) and re.search("[1-9]", timeout.text())
    ):
        yield refuses(timeout, f"this {_TIMEOUT}", "Write a time such as 30m.")
    kind = spec["upgradeStrategy", "type"]
    if kind and kind.text() not in ("NewCluster", "None", _INCREMENTAL):
        hint = f"Use NewCluster, None or {_INCREMENTAL}."
        yield refuses(kind, "this type of upgradeStrategy", hint)
    elif kind.text() == _INCREMENTAL:
        # These are checked only behind a feature gate, which is on from 1.7.
        for problem in _incremental(ray, kind, spec["upgradeStrategy", "clusterUpgradeOptions"]):
            yield replace(problem, certain=False)


def _incremental(ray: Ray, kind: Field, options: Field) -> Iterator[Problem]:
    surge, step = options["maxSurgePercent"].integer(100), options["stepSizePercent"].integer(-1)
    if not ray.is_autoscaled:
        yield refuses(kind, f"{_INCREMENTAL} with no autoscaler", "Turn it on.")
    if not (options["gatewayClassName"].text() and options["intervalSeconds"].integer(0) > 0):
        hint = "Give them a gatewayClassName, and intervalSeconds above 0."
        yield refuses(options, "these clusterUpgradeOptions", hint)
    elif not 0 <= step <= surge <= 100:
        hint = "Keep stepSizePercent from 0 to maxSurgePercent, and that at 100 or less."
        yield refuses(options["stepSizePercent"], "these percentages", hint)
