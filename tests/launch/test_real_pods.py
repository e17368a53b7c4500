"""The real API server is the judge of which pods are refused.

For a longer run, set GANGKEEPER_TEMPLATES=1000 and any GANGKEEPER_SEED, and pass -s to pytest.
"""

import os
from random import Random

import pytest

from sandbox.pod_schema import FILE, pod_schema
from tests.launch.builders import jobset, lws
from tests.launch.builders import template as sound
from tests.launch.slips import valid_template, with_slip
from tests.support import make, reviewed
from webhook.cli.checking import check_manifests
from webhook.cli.manifests import without_file
from webhook.engine.environment import environment_of
from webhook.kube.patch import put

COUNT = int(os.environ.get("GANGKEEPER_TEMPLATES", "150"))
SEED = int(os.environ.get("GANGKEEPER_SEED", "1"))
ABOUT_PODS = ("structure-invalid", "pod-spec-invalid", "pod-resources-invalid", "quantity-invalid")


def api_servers_answer(plane, template):
    metadata = {**template["metadata"], "name": "train"}
    pod = {**template, "apiVersion": "v1", "kind": "Pod", "metadata": metadata}
    path = "/api/v1/namespaces/team-a/pods?dryRun=All&fieldValidation=Strict"  # As kubectl sends.
    return plane.call("POST", path, pod)


def job_of(template):
    """A Job's template is decoded as a pod is, where a CRD would refuse more."""
    if template["spec"].get("restartPolicy") in (None, ""):
        template = put(template, ("spec", "restartPolicy"), "Never")
    metadata = {"annotations": {"scheduling.volcano.sh/group-min-member": "1"}}
    return make("batch/v1", "Job", "train", metadata, spec={"template": template})


def our_results(templates):
    jobs = [without_file(job_of(each)) for each in templates]
    checked, _ = check_manifests(jobs, environment_of([]), "team-a", "")
    return [each.result for each in checked]


def test_no_pod_that_the_api_server_takes_is_denied_and_nearly_all_others_are_found(plane):
    random = Random(SEED)
    templates, slips = zip(
        *(with_slip(random, valid_template(random)) for _ in range(COUNT)), strict=True
    )
    falsely_denied, missed, refused, denied = [], [], 0, 0
    for template, slip, result in zip(templates, slips, our_results(templates), strict=True):
        answer = api_servers_answer(plane, template)
        if answer.ok and not result.allowed:
            falsely_denied.append((slip, result.findings[0].sentence))
        elif not answer.ok:
            refused, denied = refused + 1, denied + (not result.allowed)
            if not any(each.rule in ABOUT_PODS for each in result.findings):
                missed.append((slip, answer.body["message"][-200:]))
    print(
        f"{refused} of {COUNT} refused: {denied} denied, {len(missed)} missed",
        *missed,
        *falsely_denied,
        sep="\n",
    )
    assert falsely_denied == []
    assert COUNT / 3 < refused < COUNT
    assert len(missed) <= 0.05 * refused


def test_the_templates_are_valid_before_the_slip(plane):
    templates = [valid_template(Random(seed)) for seed in range(15)]
    assert all(api_servers_answer(plane, each).ok for each in templates)
    found = [each for result in our_results(templates) for each in result.findings]
    assert [each for each in found if each.rule in ABOUT_PODS] == []


@pytest.mark.parametrize(
    ("spec", "restart"),
    [
        ({"parallelism": 2}, None),
        ({"parallelism": 2, "completions": 2}, None),
        ({"parallelism": 2, "completionMode": "NonIndexed"}, None),
        ({"completionMode": "indexed"}, None),
        ({"backoffLimit": -1}, None),
        ({"podFailurePolicy": {"rules": []}}, None),
        ({"podFailurePolicy": {"rules": []}}, "Never"),
        ({}, "Always"),
    ],
)
def test_a_jobset_is_denied_if_the_api_server_refuses_its_jobs(plane, spec, restart):
    written = {**spec, "template": sound(restartPolicy=restart)}
    ours = put(jobset(None), ("spec", "replicatedJobs", 0, "template", "spec"), written)
    pod = sound(restartPolicy=restart or "OnFailure")  # With JobSet's two defaults.
    job = make("batch/v1", "Job", "a", spec={"completionMode": "Indexed", **spec, "template": pod})
    assert (
        reviewed(ours).allowed == plane.call("POST", f"{plane.collection(job)}?dryRun=All", job).ok
    )


@pytest.mark.parametrize("fields", [{}, {"restartPolicy": "Never"}, {"activeDeadlineSeconds": 9}])
def test_a_leader_worker_set_is_denied_if_the_api_server_refuses_its_stateful_sets(plane, fields):
    pod = sound(metadata={"labels": {"app": "a"}}, **fields)
    spec = {"selector": {"matchLabels": {"app": "a"}}, "template": pod}
    made = make("apps/v1", "StatefulSet", "a", spec=spec)
    assert (
        reviewed(lws(pod)).allowed
        == plane.call("POST", f"{plane.collection(made)}?dryRun=All", made).ok
    )


def test_the_schema_is_that_of_the_api_server(plane):
    """Another release has other fields: `python -m sandbox.pod_schema` takes those."""
    served, kept = pod_schema(plane), FILE.read_text()
    assert served == kept or served.splitlines()[0] != kept.splitlines()[0]
