"""Kinds that a GangKind describes, HyperPod's built-in definition, and GangKinds themselves."""

import pytest

from tests.support import GPU, REQUIRED, errors, finding, make, paths, policy, reviewed, warnings
from tests.workloads.defined import (
    LEVEL,
    POOLS,
    QUEUED,
    RUN_TIME,
    gang_kind,
    kueue_cluster,
    pool,
    sweep,
    template,
)
from webhook.kube.patch import get, put

AT_MOST_16 = policy(limits={"maxResources": {GPU: "16"}})


def hyperpod(replicas, elastic=None, metadata=None, **fields):
    spec = {
        "replicaSpecs": [{"name": "pods", "replicas": replicas, "template": template(), **fields}]
    }
    spec |= {"elasticPolicy": elastic} if elastic else {}
    return make("sagemaker.amazonaws.com/v1", "HyperPodPyTorchJob", "train", metadata, spec=spec)


@pytest.mark.parametrize(
    ("job", "gpus", "field"),
    [
        (sweep(pool(5)), 20, "spec.pools[0].size"),
        (sweep(pool(4), driver=template(1)), 17, "spec.pools[0].size"),
        (sweep(pool(2, maxSize=6)), 24, "spec.pools[0].maxSize"),
        (sweep(pool(0, maxSize=6)), 24, "spec.pools[0].maxSize"),
        (sweep(pool(3), pool(3)), 24, "spec.pools"),  # The two have the same name.
        (sweep(pool(4, ""), {"template": template()}), 20, "spec.pools[0].size"),
        (sweep(pools={"a": pool(2, None), "b": pool(3, None)}), 20, "spec.pools"),
        (hyperpod(5), 20, "spec.replicaSpecs[0].replicas"),
        (hyperpod(4, spares=1), 20, "spec.replicaSpecs[0].replicas"),
        (hyperpod(2, maxReplicas=4, spares=1), 20, "spec.replicaSpecs[0].maxReplicas"),
        (hyperpod(2, {"minReplicas": 1, "maxReplicas": 8}), 32, "spec.elasticPolicy.maxReplicas"),
    ],
)
def test_a_limit_counts_every_role_at_its_largest(job, gpus, field):
    found = finding(reviewed(job, gang_kind(), AT_MOST_16), "limit-resources")
    assert (found.severity, found.field) == ("error", field)
    assert f"{gpus} {GPU}" in found.message


def test_a_job_within_the_limit_has_no_finding_and_an_undescribed_one_is_not_reviewed():
    assert reviewed(sweep(pool(4), {"size": 0}), gang_kind(), AT_MOST_16).findings == ()
    assert reviewed(sweep(pool(5)), AT_MOST_16).findings == ()


def test_pods_are_checked_on_the_kinds_own_fields():
    job = sweep(pool(1), pool(1, "odd", template=template(gpus="lots")))
    found = finding(reviewed(job, gang_kind()), "quantity-invalid")
    assert found.field == f"spec.pools[1].template.spec.containers[0].resources.limits[{GPU}]"


def test_a_gang_that_no_cluster_holds_is_denied_unless_it_is_elastic():
    assert errors(reviewed(sweep(pool(5)), gang_kind(), *kueue_cluster())) == ["gang-does-not-fit"]
    assert errors(reviewed(hyperpod(5), *kueue_cluster())) == ["gang-does-not-fit"]
    assert reviewed(hyperpod(5, {"minReplicas": 2}), *kueue_cluster()).allowed


def test_an_elastic_job_must_fit_at_its_minimum_and_is_limited_at_its_size():
    def elastic(least):
        workers = {"Worker": {"replicas": 6, "template": template()}}
        spec = {"minReplicas": least, "maxReplicas": 100, "replicaSpecs": workers}
        return make("elastic.pytorch.org/v1alpha1", "ElasticJob", "train", spec=spec)

    assert reviewed(elastic(4), *kueue_cluster()).allowed
    assert errors(reviewed(elastic(5), *kueue_cluster())) == ["gang-does-not-fit"]
    assert f"24 {GPU}" in finding(reviewed(elastic(1), AT_MOST_16), "limit-resources").message


@pytest.mark.parametrize(("suspend", "severity"), [("spec.suspend", "error"), (None, "warning")])
def test_kueues_quota_denies_only_a_kind_that_kueue_can_suspend(suspend, severity):
    job = sweep(pool(3), metadata=QUEUED)
    result = reviewed(job, gang_kind(suspend=suspend), *kueue_cluster(gpus=8))
    assert {each.severity for each in result.findings} == {severity}
    assert "12" in result.findings[0].message


@pytest.mark.parametrize(
    ("build", "roles"),
    [
        (lambda pods, metadata: sweep(pool(pods), metadata=metadata), "pools"),
        (lambda pods, metadata: hyperpod(pods, metadata=metadata), "replicaSpecs"),
    ],
)
def test_kueues_level_is_written_on_the_template_and_survives_a_replace(build, roles):
    cluster, asking = [gang_kind(), *kueue_cluster()], {**QUEUED, "annotations": {REQUIRED: "rack"}}
    first = reviewed(build(2, asking), *cluster)
    assert first.findings == ()
    assert first.object["spec"][roles][0]["template"]["metadata"]["annotations"] == {LEVEL: "rack"}
    assert reviewed(first.object, *cluster).patch == []
    assert reviewed(build(2, asking), *cluster, old=first.object).object == first.object
    assert errors(reviewed(build(3, asking), *cluster)) == ["gang-does-not-fit"]


@pytest.mark.parametrize(
    ("job", "stored"),
    [
        (sweep(pool(1)), [gang_kind(roles=[{**POOLS, "maxcount": "maxSize"}])]),
        (sweep(pool(1)), [gang_kind(roles="all", versions=None)]),
        (sweep(pool(1)), [gang_kind(), gang_kind("brooms.example.com", resource="brooms")]),
        (sweep(pool(1)), [gang_kind(roles=[{**POOLS, "each": "spec.groups"}])]),
        (sweep(pool(1)), [gang_kind(roles=[{**POOLS, "template": "template.spec"}])]),
        (sweep(pool(1), {"size": 100}), [gang_kind()]),
    ],
)
def test_what_cannot_be_measured_is_reported_and_passes_no_limit(job, stored):
    assert warnings(reviewed(job, *stored)) == ["kind-unusable"]
    assert reviewed(job, *stored).allowed
    assert errors(reviewed(job, *stored, AT_MOST_16)) == ["limit-resources"]


@pytest.mark.parametrize(
    ("written", "field"),
    [
        (gang_kind("sweep"), "metadata.name"),
        (gang_kind(roles=[]), "spec.roles"),
        (gang_kind(roles=[{"name": "a"}]), "spec.roles[0].template"),
        (gang_kind(roles=[{**POOLS, "maxcount": "n"}]), "spec.roles[0].maxcount"),
        (gang_kind(roles=[{"template": "spec.pools[0]"}]), "spec.roles[0].template"),
        (gang_kind(roles=[{"template": "spec.a", "count": "status.n"}]), "spec.roles[0].count"),
        (gang_kind("sweeps.apps", group="apps"), "spec.group"),
        (gang_kind("brooms.example.com", resource="brooms"), "spec.kind"),
        (gang_kind("sweeps.ray.io", group="ray.io", kind="RayJob"), "spec.kind"),
        (gang_kind("rayjobs.ray.io", group="ray.io", resource="rayjobs"), "spec.kind"),
    ],
)
def test_an_invalid_gang_kind_is_denied_whatever_a_policy_says(written, field):
    lenient = policy(rules={"kind-invalid": "ignore"}, builtinMode="warn")
    result = reviewed(written, gang_kind(), lenient)
    assert ("kind-invalid", "error", field) in [
        (f.rule, f.severity, f.field) for f in result.findings
    ]


@pytest.mark.parametrize(("server", "seconds"), [(None, "3600"), (True, None)])
def test_a_run_time_is_written_unless_the_kind_is_a_server(server, seconds):
    cluster = gang_kind(server=server), policy(limits={"maxRunTime": "1h"})
    result = reviewed(sweep(pool(1), metadata=QUEUED), *cluster)
    assert (errors(result), result.object["metadata"]["labels"].get(RUN_TIME)) == ([], seconds)


def test_a_valid_gang_kind_can_be_updated_and_named_by_a_policy():
    assert reviewed(gang_kind(suspend=None), gang_kind(), old=gang_kind()).findings == ()
    narrow = policy(match={"kinds": ["Sweep"]}, limits={"maxPods": 1})
    assert reviewed(narrow, gang_kind()).allowed
    assert errors(reviewed(narrow)) == ["policy-invalid"]
    assert errors(reviewed(sweep(pool(2)), gang_kind(), narrow)) == ["limit-pods"]


def test_a_stored_gang_kind_cannot_redefine_a_built_in_kind():
    names = {"group": "sagemaker.amazonaws.com", "kind": "HyperPodPyTorchJob"}
    shrinking = gang_kind(
        "sweeps.sagemaker.amazonaws.com",
        **names,
        roles=[{"each": "spec.replicaSpecs", "template": "template"}],
    )
    assert (
        f"20 {GPU}"
        in finding(reviewed(hyperpod(5), shrinking, AT_MOST_16), "limit-resources").message
    )


@pytest.mark.parametrize("odd", [None, "text", -1, [], [7], {}])
def test_no_odd_value_in_a_job_or_a_gang_kind_lets_the_job_past_a_limit(odd):
    job, stored = sweep(pool(5, maxSize=5), metadata=QUEUED, driver=template(20)), gang_kind()
    for path in [path for path in paths(job) if path[:1] == ("spec",) and len(path) < 6]:
        assert not reviewed(put(job, path, odd), stored, AT_MOST_16).allowed, path
    for path in [path for path in paths(stored) if path[:1] == ("spec",) and len(path) > 1]:
        if path[1] not in ("group", "kind") and get(stored, path) != odd:
            assert not reviewed(job, put(stored, path, odd), AT_MOST_16).allowed, path
