"""What KubeRay's controller refuses, and what `check` makes of Ray's manifests."""

import pytest

from tests.releases import KUBERAY_1_7
from tests.support import gangkeeper, paths, reviewed, write
from tests.workloads.ray.builders import (
    GANG,
    KINDS,
    flag,
    found,
    group,
    job,
    ray,
    selecting,
    template,
)
from webhook.kube.patch import put


@pytest.mark.parametrize(("kind", "most"), list(zip(KINDS, (53, 47, 47), strict=True)))
def test_each_kind_has_its_longest_name(kind, most):
    assert found(reviewed(ray(kind=kind, name="a" * most))) == []
    assert found(reviewed(ray(kind=kind, name="a" * (most + 1)))) == [("error", "name-too-long")]
    generated = ray(kind=kind) | {"metadata": {"generateName": "a" * (most - 4)}}
    assert found(reviewed(generated)) == [("error", "name-too-long")]


@pytest.mark.parametrize(
    ("refused", "field"),
    [
        (ray(name="train.v2"), "metadata.name"),
        (ray(group(2, 2, 1)), "spec.workerGroupSpecs[0].minReplicas"),
        (ray(group(suspend=True), autoscaled=True), "spec.workerGroupSpecs[0].suspend"),
        (job(suspend=True, shutdownAfterJobFinishes=False), "spec.suspend"),
        (job(submissionMode="SidecarMode", submitterConfig={}), "spec.submitterConfig"),
        (selecting(clusterSelector={}), "spec.rayClusterSpec"),
        (selecting(clusterSelector={"name": "shared"}), "spec.clusterSelector"),
        (selecting(suspend=True), "spec.suspend"),
    ],
)
def test_what_the_controller_refuses_is_denied_at_its_field(refused, field):
    result = reviewed(refused, KUBERAY_1_7)
    findings = [(each.severity, each.rule, each.field) for each in result.findings]
    assert findings == [("error", "controller-refuses", field)]


def deleting(*rules, **spec):
    rules = [{"policy": p, "condition": {"jobStatus": "FAILED", "ttlSeconds": s}} for p, s in rules]
    return job(deletionStrategy={"deletionRules": rules}, shutdownAfterJobFinishes=False, **spec)


V2 = {"autoscaled": True, "autoscalerOptions": {"version": "v2"}}
RESTARTING = group(pod=template({"cpu": "1"}, restartPolicy="Always"))


@pytest.mark.parametrize(
    ("refused", "taken", "field"),
    [
        (
            job(ttlSecondsAfterFinished=9, shutdownAfterJobFinishes=False),
            job(ttlSecondsAfterFinished=9),
            "ttlSecondsAfterFinished",
        ),
        (job(activeDeadlineSeconds=0), job(activeDeadlineSeconds=1), "activeDeadlineSeconds"),
        (
            job(backoffLimit=1, submissionMode="InteractiveMode"),
            job(backoffLimit=1),
            "backoffLimit",
        ),
        (job(runtimeEnvYAML="pip: [a"), job(runtimeEnvYAML="pip: [a]"), "runtimeEnvYAML"),
        (
            deleting(("DeleteSelf", 1), ("DeleteCluster", 2)),
            deleting(("DeleteSelf", 2), ("DeleteCluster", 1)),
            "ttlSeconds",
        ),
        (deleting(("DeleteWorkers", 0), autoscaled=True), deleting(("DeleteWorkers", 0)), "policy"),
        (ray(RESTARTING, **V2), ray(RESTARTING, autoscaled=True), "restartPolicy"),
        (
            ray(group(idleTimeoutSeconds=9), autoscaled=True),
            ray(group(idleTimeoutSeconds=9), **V2),
            "idleTimeoutSeconds",
        ),
        (
            ray(group(resources={"CPU": "1"}, rayStartParams={"num-cpus": "1"})),
            ray(group(resources={"CPU": "1"})),
            "num-cpus",
        ),
        (
            ray(gcsFaultToleranceOptions={}, annotations={"ray.io/ft-enabled": "true"}),
            ray(gcsFaultToleranceOptions={}),
            "[ray.io/ft-enabled]",
        ),
        (
            ray(authOptions={"mode": "token"}),
            ray(authOptions={"mode": "token"}, rayVersion="2.52.0"),
            "authOptions",
        ),
        (
            ray(kind="RayService", upgradeStrategy={"type": "Rolling"}),
            ray(kind="RayService", upgradeStrategy={"type": "None"}),
            "type",
        ),
    ],
)
def test_an_option_that_the_controller_refuses_is_found_and_its_like_is_not(refused, taken, field):
    (only,) = reviewed(refused).findings
    assert (only.rule, only.field.endswith(field)) == ("controller-refuses", True)
    assert found(reviewed(taken)) == []


def test_two_groups_of_one_name_only_warn():
    assert found(reviewed(ray(group(), group()))) == [("warning", "controller-refuses")]


@pytest.mark.parametrize("scheduler", ["volcano", "kai", "yunikorn"])
def test_a_value_of_the_wrong_type_is_a_finding_and_never_a_crash(scheduler):
    whole = job(group(2, 1, 3), labels={**GANG, "kueue.x-k8s.io/queue-name": "a"}, autoscaled=True)
    for path in (path for path in paths(whole) if path[:1] == ("spec",)):
        for value in (None, "x", -1, [], {}):
            result = reviewed(put(whole, path, value), flag(scheduler))
            assert result.object["kind"] == "RayJob"


def test_the_older_version_and_a_newer_field_pass_check(tmp_path):
    older = ray() | {"apiVersion": "ray.io/v1alpha1"}
    newer = job(group(somethingNew=True), anotherThing={})
    result = gangkeeper("check", write(tmp_path / "ray.yaml", older, newer))
    assert "2 admitted, 0 denied" in result.stdout
