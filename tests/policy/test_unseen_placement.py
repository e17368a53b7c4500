"""Limits on a level or a queue, where a scheduler would place the pods unseen."""

import pytest

from tests.policy.builders import pytorch_job
from tests.schedulers.kai import builders as kai
from tests.schedulers.kueue import builders as kueue
from tests.support import (
    GPU,
    QUEUE_KEY,
    REQUIRED,
    errors,
    make,
    none_of,
    pod_group,
    policy,
    queue,
    reviewed,
    runtime,
    stage,
    train_job,
    two_racks,
    warnings,
)
from tests.workloads.test_job import GROUP, job, template
from webhook.kube.patch import put


@pytest.mark.parametrize(
    ("scheduler", "pods", "resource", "is_denied"),
    [
        ("default-scheduler", 2, GPU, True),
        (None, 2, GPU, True),
        ("volcano", 2, GPU, False),
        (None, 1, GPU, False),
        (None, 2, "cpu", False),
    ],
)
def test_several_pods_with_devices_cannot_bypass_the_level(scheduler, pods, resource, is_denied):
    more = stage(
        "more", None, {"limits": {resource: "1"}}, {"parallelism": pods}, scheduler=scheduler
    )
    cluster = runtime(stage(), more), queue(), *two_racks(), policy(limits={"widestLevel": "block"})
    result = reviewed(train_job(annotations={REQUIRED: "block"}), *cluster)
    assert errors(result) == ["limit-level"] * is_denied


def test_a_queue_that_yunikorn_will_choose_unseen_breaks_the_limit():
    asked, limited = job(2, template("yunikorn")), policy(limits={"queues": ["research"]})
    assert errors(reviewed(asked, limited, none_of("v1", "ConfigMap"))) == ["limit-queue"]
    assert "limit-queue" in {each.rule for each in reviewed(asked, limited).skipped}


def test_a_default_queue_that_is_only_likely_breaks_the_limit():
    team = make("v1", "Namespace", "team-a", {"annotations": {QUEUE_KEY: "research"}})
    cluster = team, runtime(), queue(), queue("research"), policy(limits={"queues": ["research"]})
    assert errors(reviewed(train_job(), *cluster)) == ["limit-queue"]
    assert errors(reviewed(train_job(annotations={QUEUE_KEY: "research"}), *cluster)) == []


@pytest.mark.parametrize(("label", "is_denied"), [("example.com/zone", True), (kai.HOST, False)])
def test_a_topology_that_lacks_the_widest_level_is_no_way_round(label, is_denied):
    cluster = kai.kai_topology(), kai.kai_topology("other", [label]), kai.kai_queue()
    asked = job(2, template("kai-scheduler"), {kai.NAME: "other", kai.HARD: label})
    result = reviewed(asked, *cluster, policy(limits={"widestLevel": kai.RACK}))
    assert errors(result) == ["limit-level"] * is_denied


def two_roles(first, second, **metadata):
    roles = (("a", first), ("b", second))
    jobs = [{"name": name, "template": {"spec": job(2, pod)["spec"]}} for name, pod in roles]
    metadata = {"namespace": "team-a", **metadata}
    return make(
        "jobset.x-k8s.io/v1alpha2", "JobSet", "two", metadata, spec={"replicatedJobs": jobs}
    )


@pytest.mark.parametrize(
    ("level", "gpus", "is_denied"),
    [(None, 8, True), ("block", 8, True), ("rack", 8, False), (None, 0, False)],
)
def test_on_kueue_each_template_with_devices_needs_the_level(level, gpus, is_denied):
    key = f"{kueue.PODSET}-required-topology"
    main = template(annotations={key: "example.com/rack"})
    other = template(annotations=level and {key: f"example.com/{level}"}, gpus=gpus)
    asked = two_roles(main, other, labels={kueue.LABEL: "research"})
    result = reviewed(asked, *kueue.with_topology(gpu=64), policy(limits={"widestLevel": "rack"}))
    assert errors(result) == ["limit-level"] * is_denied


WORKER = ("spec", "pytorchReplicaSpecs", "Worker", "template")
IN_GROUP = template("volcano", {GROUP: "train"})
CONFINED = pod_group(queue="research", networkTopology={"mode": "hard", "highestTierAllowed": 1})
LIMITED = policy(limits={"queues": ["research"], "widestLevel": "rack"})
ON_VOLCANO = (CONFINED, LIMITED, queue("research"), queue("prod"), *two_racks())


def test_one_role_in_a_handmade_group_spares_the_others_no_limit():
    assert errors(reviewed(two_roles(IN_GROUP, IN_GROUP), *ON_VOLCANO)) == []
    beside = two_roles(IN_GROUP, template("volcano", {QUEUE_KEY: "prod"}))
    assert sorted(errors(reviewed(beside, *ON_VOLCANO))) == ["limit-level", "limit-queue"]


def test_each_handmade_group_of_a_job_is_judged():
    result = reviewed(
        two_roles(IN_GROUP, template("volcano", {GROUP: "absent"})),
        *ON_VOLCANO,
        none_of("scheduling.volcano.sh/v1beta1", "PodGroup"),
    )
    assert (errors(result), warnings(result)) == ([], ["pod-group-missing"])


@pytest.mark.parametrize(
    ("operators", "denied"), [({}, ["limit-level", "limit-queue"]), ({"PyTorchJob": "none"}, [])]
)
def test_naming_a_group_that_the_operator_may_replace_spares_no_limit(operators, denied):
    asked = pytorch_job(pod=IN_GROUP, run={"schedulingPolicy": {"queue": "prod"}})
    asked = put(asked, (*WORKER, "spec", "containers", 0, "name"), "pytorch")
    assert (
        sorted(errors(reviewed(asked, *ON_VOLCANO, policy("facts", operators=operators)))) == denied
    )


def test_another_topology_can_show_a_level_to_be_tight_enough():
    cluster = kai.kai_topology(), kai.kai_topology("other", [kai.RACK]), kai.kai_queue()
    asked = job(2, template("kai-scheduler"), {kai.NAME: "other", kai.HARD: kai.RACK})
    assert errors(reviewed(asked, *cluster, policy(limits={"widestLevel": kai.BLOCK}))) == []


def test_on_kueue_a_required_level_is_written_wherever_the_limit_asks_for_it():
    asked = two_roles(
        template(), template(), labels={kueue.LABEL: "research"}, annotations={REQUIRED: "rack"}
    )
    after = [{"name": "a", "status": "Complete"}]
    asked = put(asked, ("spec", "replicatedJobs", 1, "dependsOn"), after)
    result = reviewed(asked, *kueue.with_topology(gpu=64), policy(limits={"widestLevel": "rack"}))
    assert (errors(result), str(result.object["spec"]).count("podset-required-topology")) == ([], 2)


def test_a_helper_beside_a_handmade_group_needs_no_queue():
    two = two_roles(IN_GROUP, template("volcano", gpus=0))
    one = put(two, ("spec", "replicatedJobs", 1, "template", "spec", "parallelism"), 1)
    assert [errors(reviewed(each, *ON_VOLCANO)) for each in (one, two)] == [[], ["limit-queue"]]


def test_a_policy_for_the_job_alone_binds_each_of_its_groups():
    only_jobs = put(LIMITED, ("spec", "match"), {"kinds": ["JobSet"]})
    asked = two_roles(IN_GROUP, template("volcano", {GROUP: "loose"}))
    result = reviewed(asked, *ON_VOLCANO, only_jobs, pod_group(name="loose", queue="prod"))
    assert sorted(errors(result)) == ["limit-level", "limit-queue"]
