"""Requests to the scale subresource, which are judged as updates of the stored job."""

import json

import pytest

from tests.pairs import Pair
from tests.schedulers.kai.builders import clique, clique_set, scaling_group
from tests.support import GPU, TODAY, errors, make, policy, reviewed
from tests.workloads.defined import gang_kind, sweep, template
from webhook import Request, environment_of
from webhook.kube.kinds import Ref
from webhook.kube.patch import put
from webhook.server.reviews import reply_to
from webhook.server.scaling import validate_scale
from webhook.server.sources import FixedSource
from webhook.server.turns import Turns
from webhook.workloads.grove.kinds import POD_CLIQUE, POD_CLIQUE_SET

JOB = Pair("PyTorchJob", "kai").build(4, has_leader=False)[0]


def scaled(
    replicas,
    *cluster,
    route="/validate",
    resource="pytorchjobs",
    subresource="scale",
    group="kubeflow.org",
    before=0,
    name="train",
):
    spec = {"replicas": replicas} if replicas else {}  # The API server leaves out a 0.
    request = {
        "uid": "1",
        "operation": "UPDATE",
        "namespace": "team-a",
        "name": name,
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


def pod_clique(name, replicas):
    metadata = {"namespace": "team-a"}
    return make("grove.io/v1alpha1", "PodClique", name, metadata, spec={"replicas": replicas})


SET = clique_set(
    clique("front"),
    clique("back", autoScalingConfig={"maxReplicas": 4}),
    clique("worker"),
    groups=[scaling_group()],
    name="llm-7",
)


@pytest.mark.parametrize("subresource", ["scale", ""])
@pytest.mark.parametrize(
    ("name", "replicas", "most", "others", "is_allowed"),
    [
        ("llm-7-0-front", 4, 10, [], True),
        ("llm-7-0-front", 5, 10, [], False),
        ("llm-7-12-decode-3-worker", 5, 10, [], False),
        ("llm-7-0-front", 4, 10, [pod_clique("llm-7-0-back", 5)], False),
        ("llm-7-0-front", 4, 10, [pod_clique("llm-7-b-0-back", 5)], True),
        ("llm-7-0-back", 4, 3, [], True),  # Its autoscaler was admitted before the limit.
        ("llm-7-0-back", 5, 3, [], False),
        ("no-0-set", 50, 10, [], True),
    ],
)
def test_a_pod_clique_counts_with_its_set(name, replicas, most, others, is_allowed, subresource):
    asked = {"resource": "podcliques", "group": "grove.io", "subresource": subresource}
    cluster = SET, *others, policy(limits={"maxPods": most})
    assert scaled(replicas, *cluster, name=name, before=2, **asked)["allowed"] == is_allowed


def test_a_sets_update_counts_its_cliques_at_the_size_that_they_keep():
    old, cluster = clique_set(clique(replicas=4)), [policy(limits={"maxResources": {GPU: 32}})]
    pod = ("spec", "template", "cliques", 0, "spec", "podSpec")
    new = put(clique_set(), (*pod, "containers", 0, "resources", "limits", GPU), "16")
    assert errors(reviewed(new, *cluster, old=old)) == []
    cluster.append(pod_clique("serve-0-worker", 4))
    assert errors(reviewed(new, *cluster, old=old)) == ["limit-resources"]
    assert errors(reviewed(new, *cluster)) == []


def test_under_a_limit_the_set_and_its_other_cliques_are_read_again():
    asked = {"apiVersion": "grove.io/v1alpha1", "kind": "PodClique", "sizes": [2, 4]}
    request = Request(asked | {"metadata": {"name": "llm-7-0-front"}}, namespace="team-a")
    wanted = {Ref(POD_CLIQUE, "team-a", ""), Ref(POD_CLIQUE_SET, "team-a", "llm-7")}
    limited, free = environment_of([SET, policy(limits={"maxPods": 10})]), environment_of([SET])
    assert wanted <= validate_scale(request, limited, TODAY).unresolved
    assert not validate_scale(request, free, TODAY).unresolved
