"""Requests to the scale subresource, which are judged as updates of the stored job."""

import json

import pytest

from tests.pairs import Pair
from tests.support import policy
from tests.workloads.defined import gang_kind, sweep, template
from webhook import environment_of
from webhook.kube.patch import put
from webhook.server.reviews import reply_to
from webhook.server.sources import FixedSource
from webhook.server.turns import Turns

JOB = Pair("PyTorchJob", "kai").build(4, has_leader=False)[0]


def scaled(
    replicas,
    *cluster,
    route="/validate",
    resource="pytorchjobs",
    subresource="scale",
    group="kubeflow.org",
    before=0,
):
    spec = {"replicas": replicas} if replicas else {}  # The API server leaves out a 0.
    request = {
        "uid": "1",
        "operation": "UPDATE",
        "namespace": "team-a",
        "name": "train",
        "resource": {"group": group, "version": "v1", "resource": resource},
        "subResource": subresource,
        "object": {"apiVersion": "autoscaling/v1", "kind": "Scale", "spec": spec},
        "oldObject": {"spec": {"replicas": before}},
    }
    body = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    reply = reply_to(
        route, json.dumps(body).encode(), FixedSource(environment_of(cluster)), Turns()
    )
    return json.loads(reply.body)["response"] if reply.status == 200 else reply.status


@pytest.mark.parametrize(
    ("most", "replicas", "is_allowed"),
    [(6, 6, True), (6, 7, False), (6, 0, True), (2, 3, True), (2, 4, True), (2, 5, False)],
)
def test_a_limit_denies_a_size_that_is_over_it_and_larger_than_before(most, replicas, is_allowed):
    assert scaled(replicas, JOB, policy(limits={"maxPods": most}))["allowed"] == is_allowed


@pytest.mark.parametrize(
    ("before", "replicas", "is_allowed"), [(2, 5, True), (2, 6, False), (3, 100, True)]
)
def test_of_a_defined_kind_the_count_with_the_old_size_is_scaled(before, replicas, is_allowed):
    roles = [{"template": "spec.pod", "count": f"spec.{key}"} for key in ("leaders", "workers")]
    job = sweep(metadata={"namespace": "team-a"}, pod=template(), leaders=1, workers=2, copies=3)
    cluster = gang_kind(roles=roles), job, policy(limits={"maxPods": 6})
    response = scaled(replicas, *cluster, resource="sweeps", group="example.com", before=before)
    assert response["allowed"] == is_allowed


def test_other_errors_only_warn():
    job = put(JOB, ("spec", "runPolicy", "schedulingPolicy", "minAvailable"), 4)
    response = scaled(2, job)
    assert response["allowed"]
    assert "[minimum-above-pods]" in response["warnings"][0]


def test_with_no_copy_of_the_job_the_failure_policy_decides():
    assert scaled(7, policy(limits={"maxPods": 6})) == 503


def test_a_size_that_is_no_number_is_no_review():
    assert scaled("many", JOB) == 400


@pytest.mark.parametrize(
    "other", [{"route": "/mutate"}, {"resource": "tfjobs"}, {"subresource": "status"}]
)
def test_any_other_request_about_a_subresource_passes_untouched(other):
    assert scaled(7, JOB, policy(limits={"maxPods": 6}), **other) == {"uid": "1", "allowed": True}
