"""Fit and its proofs, held against the real kube-scheduler and kube-controller-manager.

GANGKEEPER_SCENARIOS=COUNT:SEED runs other scenarios, and pytest's -s shows the tally.
"""

import os
import time
from collections import Counter, defaultdict

import pytest

from sandbox.control_plane import ControlPlane
from sandbox.controllers import (
    MANAGER_USER,
    kubernetes_controllers,
    pods_of,
    put_all,
    settled_pods,
)
from tests.capacity.scenarios import SHARED
from tests.capacity.trials import OPEN, PROVED, REFUSED, to_run, trial_of

_PER_CONTROL_PLANE = 100
_LONGEST_WAIT = 180  # Only a fault makes a run wait this long.
_QUIET = 3


def wait_until(is_reached):
    deadline = time.monotonic() + _LONGEST_WAIT
    while not (has_come := is_reached()) and time.monotonic() < deadline:
        time.sleep(1)
    return has_come


def items(plane, path):
    return plane.call("GET", path).body["items"]


def is_bound(pod):
    return "nodeName" in pod["spec"]


def is_turned_down(pod):
    conditions = {each["type"]: each["status"] for each in pod["status"].get("conditions", ())}
    return conditions.get("PodScheduled") == "False" and "nominatedNodeName" not in pod["status"]


def is_idle(plane):
    """Return whether each DaemonSet's pods have had their turn, and each quota is in force."""
    pods = pods_of(plane)
    statuses = [each["status"] for each in items(plane, "/apis/apps/v1/daemonsets")]
    return (
        all("observedGeneration" in status for status in statuses)
        and len(pods) == sum(status["desiredNumberScheduled"] for status in statuses)
        and all(is_bound(pod) or is_turned_down(pod) for pod in pods)
        and all("hard" in each["status"] for each in items(plane, "/api/v1/resourcequotas"))
    )


def by_namespace(pods):
    found = defaultdict(list)
    for pod in pods:
        found[pod["metadata"]["namespace"]].append(pod)
    return found


def has_started(trial, pods):
    return sum(map(is_bound, pods[trial.scenario.name])) == trial.pods


def undecided(plane, trials):
    """A proved gang is given all the time that it needs, and any other until it meets a refusal."""
    pods = by_namespace(pods_of(plane))
    refused = {
        event["metadata"]["namespace"]
        for reason in ("FailedCreate", "FailedResourceClaimCreation")
        for event in items(plane, f"/api/v1/events?fieldSelector=reason={reason}")
    }
    refused |= {name for name, own in pods.items() if any(map(is_turned_down, own))}
    return [
        trial.scenario.name
        for trial in trials
        if not has_started(trial, pods)
        if trial.verdict == PROVED or trial.scenario.name not in refused
    ]


def outcomes(trials, directory):
    """Return whether all pods of each gang were bound."""
    clusters, jobs = zip(*map(to_run, trials), strict=True)
    with ControlPlane(directory, [MANAGER_USER], runs_pods=True) as plane:
        put_all(plane, [SHARED])
        put_all(plane, clusters)
        with kubernetes_controllers(plane):
            assert wait_until(lambda: is_idle(plane)), "the DaemonSets or quotas did not settle"
            put_all(plane, jobs)
            if not wait_until(lambda: not undecided(plane, trials)):
                print("Waited in vain for", *undecided(plane, trials))
            pods = by_namespace(settled_pods(plane, _QUIET))
    return [has_started(trial, pods) for trial in trials]


@pytest.mark.slow
def test_no_refused_gang_starts_and_every_proved_one_does(tmp_path_factory):
    count, _, seed = os.environ.get("GANGKEEPER_SCENARIOS", "60:ci").partition(":")
    trials = [trial_of(seed, index) for index in range(int(count))]
    tally, wrong = Counter(), []
    for first in range(0, len(trials), _PER_CONTROL_PLANE):
        batch = trials[first : first + _PER_CONTROL_PLANE]
        started = outcomes(batch, tmp_path_factory.mktemp("scheduler"))
        for trial, did_start in zip(batch, started, strict=True):
            tally[trial.verdict, "started" if did_start else "did not start"] += 1
            if trial.verdict == OPEN and not did_start:
                print(f"{trial.scenario.name} was admitted, and did not start")
            elif trial.verdict != OPEN and did_start != (trial.verdict == PROVED):
                messages = [finding.message for finding in trial.findings]
                wrong.append(
                    f"{trial.scenario.name}, {trial.verdict}, {trial.pods} pods: {messages}"
                )
    for (verdict, outcome), times in sorted(tally.items()):
        print(f"{verdict}, {outcome}: {times}")
    assert not wrong, "\n".join(wrong)
    assert min(tally[REFUSED, "did not start"], tally[PROVED, "started"]) >= len(trials) // 8
