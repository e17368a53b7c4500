"""Limits bind at the largest size, which is why the autoscaler's updates need no review."""

from copy import deepcopy

import pytest

from sandbox.processes import wait_for
from tests.support import GPU, finding, make, policy, reviewed
from tests.workloads.ray.builders import (
    KINDS,
    OPERATOR_USER,
    flag,
    found,
    group,
    job,
    ray,
    selecting,
    template,
)
from webhook.kube.patch import update
from webhook.workloads.ray.autoscaler import UNLESS_SCALING

CAP = {"maxResources": {GPU: "32"}}
OVER = [("error", "limit-resources")]
FIRST = ("spec", "workerGroupSpecs", 0)


@pytest.mark.parametrize("scheduler", ["none", "volcano", "kai"])
@pytest.mark.parametrize("kind", ["RayCluster", "RayService"])
def test_a_limit_binds_at_max_replicas_times_hosts_only_under_autoscaling(kind, scheduler):
    def findings(most, autoscaled=True):
        asked = ray(group(1, 1, most, numOfHosts=2), kind=kind, autoscaled=autoscaled)
        return found(reviewed(asked, flag(scheduler, limits=CAP)))

    assert [findings(2), findings(3), findings(None)] == [[], OVER, OVER]
    assert findings(None, autoscaled=False) == []


def test_a_denial_points_at_the_maximum_that_was_left_out():
    result = reviewed(ray(autoscaled=True), policy(limits={"maxPods": 10}))
    assert finding(result, "limit-pods").field == "spec.workerGroupSpecs[0].maxReplicas"


@pytest.mark.parametrize(
    "asked",
    [
        ray(group(5, suspend=True)),
        ray(group(5), suspend=True),
        ray(group(0, 5)),
        ray(group(5, numOfHosts=0)),
        ray(
            group(0, 0, 0), autoscaled=True, autoscalerOptions={"resources": {"limits": {GPU: 40}}}
        ),
        ray(
            historyServerOptions={
                "collectorOptions": {"image": "c:1", "resources": {"limits": {GPU: 8}}}
            }
        ),
        job(submitterPodTemplate=template({GPU: "24"}, restartPolicy="Never")),
        selecting(submitterPodTemplate=template({GPU: "40"}, restartPolicy="Never")),
    ],
)
def test_no_pod_or_container_escapes_a_limit(asked):
    assert found(reviewed(asked, policy(limits=CAP))) == OVER


def test_a_job_on_an_existing_cluster_needs_no_queue_and_no_level():
    limits = {"queues": ["research"], "widestLevel": "rack"}
    for mode in ("K8sJobMode", "HTTPMode"):
        result = reviewed(selecting(submissionMode=mode), policy(limits=limits))
        assert (found(result), result.patch) == ([], [])


@pytest.mark.parametrize("scheduler", ["volcano", "kai"])
@pytest.mark.parametrize(("label", "own"), [("high", "low"), ("low", "high")])
def test_the_priority_label_and_the_pods_class_are_both_limited(scheduler, label, own):
    workers = group(pod=template({GPU: "8"}, priorityClassName=own))
    asked = ray(workers, labels={"ray.io/priority-class-name": label})
    result = reviewed(asked, flag(scheduler, limits={"priorityClasses": ["low"]}))
    assert finding(result, "limit-priority-class").offender == "high"


@pytest.mark.parametrize("kind", KINDS)
def test_of_what_kuberay_creates_only_a_rayjob_is_reviewed(kind):
    result = reviewed(ray(group(5), kind=kind), policy(limits=CAP), user=OPERATOR_USER)
    assert found(result) == (OVER if kind == "RayJob" else [])


# Each is an old object, an edit of it, and whether that update is reviewed.
SCALED = ray(group(1, 1, 4, numOfHosts=1), group(0, 0, 1, "spare"), autoscaled=True)
_GROUPS = SCALED["spec"]["workerGroupSpecs"]
UPDATES = [
    (SCALED, FIRST, {"replicas": 4}, False),
    (SCALED, FIRST, {"replicas": 400}, False),
    (SCALED, FIRST, {"replicas": None, "scaleStrategy": {"workersToDelete": ["a"]}}, False),
    (SCALED, FIRST, {"replicas": 9, "maxReplicas": 9}, True),
    (SCALED, FIRST, {"maxReplicas": None}, True),
    (SCALED, FIRST, {"minReplicas": 2}, True),
    (SCALED, FIRST, {"numOfHosts": 2}, True),
    (SCALED, FIRST, {"suspend": True}, True),
    (SCALED, FIRST, {"template": template({GPU: "16"})}, True),
    (SCALED, ("spec",), {"workerGroupSpecs": [*_GROUPS, _GROUPS[0]]}, True),
    (SCALED, ("spec",), {"workerGroupSpecs": _GROUPS[::-1]}, True),
    (SCALED, ("spec",), {"workerGroupSpecs": None}, True),
    (SCALED, ("spec",), {"enableInTreeAutoscaling": None}, True),
    (SCALED, ("spec",), {"rayVersion": "3"}, True),
    (SCALED, ("metadata",), {"labels": {"team": "b"}}, True),
    (SCALED, ("metadata",), {"annotations": {"note": "b"}}, True),
    (ray(), FIRST, {"replicas": 4}, True),
    (ray(), ("spec",), {"enableInTreeAutoscaling": True}, True),
]


@pytest.mark.parametrize(("old", "path", "edit", "is_reviewed"), UPDATES)
def test_only_scaling_an_autoscaled_cluster_goes_unreviewed(old, path, edit, is_reviewed):
    result = reviewed(update(old, path, edit), old=old)
    assert bool(result.subject.gangs) == is_reviewed


def test_raising_the_maximum_past_a_limit_is_denied():
    old = ray(group(1, 1, 4), autoscaled=True)
    new = update(old, FIRST, {"maxReplicas": 5})
    assert found(reviewed(new, policy(limits=CAP), old=old)) == OVER


def test_the_api_server_sends_the_same_updates(plane, store):
    """A policy that denies all that it is sent shows what the match condition lets through."""
    group_name, api = "ray.example.com", "admissionregistration.k8s.io/v1"
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True}
    definition = {
        "group": group_name,
        "scope": "Namespaced",
        "names": {"kind": "RayCluster", "plural": "rayclusters"},
        "versions": [{**version, "schema": {"openAPIV3Schema": anything}}],
    }
    name = f"rayclusters.{group_name}"
    crd = make("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=definition)
    plane.install([crd])
    store(crd)
    stored = [
        store(update(old, ("metadata",), {"name": f"c{i}"}) | {"apiVersion": f"{group_name}/v1"})
        for i, (old, *_) in enumerate(UPDATES)
    ]
    rule = {"apiGroups": [group_name], "apiVersions": ["v1"], "resources": ["rayclusters"]}
    denying = {
        "matchConstraints": {"resourceRules": [{**rule, "operations": ["CREATE", "UPDATE"]}]},
        "matchConditions": [{"name": "reviewed", "expression": UNLESS_SCALING.condition}],
        "validations": [{"expression": "false", "message": "it was sent"}],
    }
    binding = {"policyName": "ray", "validationActions": ["Deny"]}
    store(make(api, "ValidatingAdmissionPolicy", "ray", spec=denying))
    store(make(api, "ValidatingAdmissionPolicyBinding", "ray", spec=binding))

    def is_sent(method, path, obj):
        answer = plane.call(method, f"{path}?dryRun=All", obj)
        assert answer.ok or "it was sent" in answer.body["message"]
        return not answer.ok

    fresh = deepcopy(SCALED) | {"apiVersion": f"{group_name}/v1"}
    wait_for(lambda: is_sent("POST", plane.collection(fresh), fresh), "the policy")
    sent = [
        is_sent("PUT", plane.path(old), update(old, path, edit))
        for old, (_, path, edit, _) in zip(stored, UPDATES, strict=True)
    ]
    assert sent == [is_reviewed for *_, is_reviewed in UPDATES]
