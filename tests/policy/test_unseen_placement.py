"""Limits on a level or a queue, where a scheduler would place the pods unseen."""

import pytest

from tests.policy.builders import pytorch_job
from tests.schedulers.kai import builders as kai
from tests.schedulers.kueue import builders as kueue
from tests.schedulers.volcano.builders import volcano_config
from tests.support import (
    GPU,
    QUEUE_KEY,
    REQUIRED,
    errors,
    finding,
    hyper_node,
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
from tests.workloads.test_appwrapper import wrapper
from tests.workloads.test_job import GROUP, job, template
from webhook.kube.patch import put
from webhook.schedulers.volcano.configuration import TOPOLOGY_PLUGIN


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


def in_turn(jobset):
    after = [{"name": "a", "status": "Complete"}]
    return put(jobset, ("spec", "replicatedJobs", 1, "dependsOn"), after)


def with_pods(jobset, pods):
    return put(jobset, ("spec", "replicatedJobs", 1, "template", "spec", "parallelism"), pods)


def on_kueue(level, gpus=8):
    key = f"{kueue.PODSET}-required-topology"
    main = template(annotations={key: "example.com/rack"})
    other = template(annotations=level and {key: f"example.com/{level}"}, gpus=gpus)
    return two_roles(main, other, labels={kueue.LABEL: "research"})


@pytest.mark.parametrize(
    ("asked", "is_denied"),
    [
        (in_turn(on_kueue(None)), True),
        (in_turn(on_kueue("block")), True),
        (in_turn(on_kueue("rack")), False),
        (on_kueue("rack"), True),
        (with_pods(on_kueue(None), 1), False),
        (on_kueue(None, gpus=0), False),
    ],
)
def test_on_kueue_the_pods_with_devices_that_run_together_share_one_domain(asked, is_denied):
    result = reviewed(asked, *kueue.with_topology(gpu=64), policy(limits={"widestLevel": "rack"}))
    assert errors(result) == ["limit-level"] * is_denied


def on_volcano(replicas, pods, leader_gpus=0):
    asked = two_roles(
        template("volcano", gpus=leader_gpus), template("volcano"), annotations={REQUIRED: "block"}
    )
    asked = put(asked, ("spec", "replicatedJobs", 0, "template", "spec", "parallelism"), 1)
    return put(with_pods(asked, pods), ("spec", "replicatedJobs", 1, "replicas"), replicas)


@pytest.mark.parametrize(
    ("asked", "is_denied"),
    [
        (on_volcano(1, 2), False),
        (on_volcano(1, 2, leader_gpus=8), False),
        (on_volcano(2, 2), True),
        (on_volcano(3, 1), True),
    ],
)
def test_the_jobs_of_a_jobset_cannot_each_take_a_domain(asked, is_denied):
    result = reviewed(asked, queue(), *two_racks(), policy(limits={"widestLevel": "block"}))
    assert errors(result) == ["limit-level"] * is_denied


@pytest.mark.parametrize(("replicas", "is_denied"), [(1, False), (2, True)])
def test_a_wrapper_is_denied_for_a_component_that_no_level_can_confine(replicas, is_denied):
    cluster = queue(), *two_racks(), policy(limits={"widestLevel": "block"})
    result = reviewed(wrapper(on_volcano(replicas, 2)), *cluster)
    assert errors(result) == ["limit-level"] * is_denied


def test_kueue_in_front_keeps_those_jobs_together():
    asked = put(on_volcano(2, 2), ("metadata", "labels"), {kueue.LABEL: "research"})
    cluster = *kueue.with_topology(gpu=64), queue(), policy(limits={"widestLevel": "block"})
    assert errors(reviewed(asked, *cluster)) == []


@pytest.mark.parametrize("pods", [template("volcano"), template("volcano", {GROUP: "train"})])
def test_a_scheduler_that_ignores_levels_is_no_way_round(pods):
    asked = job(2, pods, {} if GROUP in str(pods) else {REQUIRED: "rack"})
    cluster = *ON_VOLCANO[:1], *ON_VOLCANO[2:], queue(), policy(limits={"widestLevel": "rack"})
    assert errors(reviewed(asked, *cluster, volcano_config(TOPOLOGY_PLUGIN))) == []
    denial = finding(reviewed(asked, *cluster, volcano_config()), "limit-level")
    assert (denial.severity, TOPOLOGY_PLUGIN in denial.message) == ("error", True)


@pytest.mark.parametrize("scheduler", ["yunikorn", "native"])
def test_a_level_that_no_policy_defines_is_no_way_round(scheduler):
    asked = job(2, template("yunikorn" if scheduler == "yunikorn" else None), {REQUIRED: "rack"})
    if scheduler == "native":
        asked = put(asked, ("spec", "scheduling"), {"schedulingPolicy": {"gang": {"minCount": 2}}})
    limited = policy(limits={"widestLevel": "rack"})
    assert errors(reviewed(asked, limited, *two_racks())) == ["limit-level"]
    levels = policy("levels", topology={"levels": [{"name": "rack", "nodeLabel": kai.RACK}]})
    assert errors(reviewed(asked, limited, levels, *two_racks())) == []


def test_a_tier_without_hyper_nodes_is_no_way_round():
    asked, limited = job(2, template("volcano"), {REQUIRED: "1"}), policy(limits={"widestLevel": 1})
    assert errors(reviewed(asked, limited, *two_racks())) == []
    none = none_of("topology.volcano.sh/v1alpha1", "HyperNode")
    assert errors(reviewed(asked, limited, none)) == ["limit-level"]


def test_auto_on_a_broken_topology_is_no_way_round():
    cycle = hyper_node("rack-z", 1, "rack", children=["rack-z"])
    cluster = runtime(), queue(), *two_racks(), cycle, policy(limits={"widestLevel": "block"})
    assert errors(reviewed(train_job(annotations={REQUIRED: "auto"}), *cluster)) == ["limit-level"]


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
        in_turn(two_roles(IN_GROUP, template("volcano", {GROUP: "absent"}))),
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
    result = reviewed(
        in_turn(asked), *kueue.with_topology(gpu=64), policy(limits={"widestLevel": "rack"})
    )
    assert (errors(result), str(result.object["spec"]).count("podset-required-topology")) == ([], 2)


def test_a_helper_beside_a_handmade_group_needs_no_queue():
    two = two_roles(IN_GROUP, template("volcano", gpus=0))
    one = with_pods(two, 1)
    assert [errors(reviewed(each, *ON_VOLCANO)) for each in (one, two)] == [[], ["limit-queue"]]


def test_a_policy_for_the_job_alone_binds_each_of_its_groups():
    only_jobs = put(LIMITED, ("spec", "match"), {"kinds": ["JobSet"]})
    asked = in_turn(two_roles(IN_GROUP, template("volcano", {GROUP: "loose"})))
    result = reviewed(asked, *ON_VOLCANO, only_jobs, pod_group(name="loose", queue="prod"))
    assert sorted(errors(result)) == ["limit-level", "limit-queue"]


def test_two_groups_that_each_have_the_level_are_two_domains():
    asked = two_roles(IN_GROUP, template("volcano", {GROUP: "other"}))
    other = put(CONFINED, ("metadata", "name"), "other")
    assert errors(reviewed(asked, *ON_VOLCANO, other)) == ["limit-level"]


def test_a_group_that_names_an_owner_binds_the_job_all_the_same():
    only_jobs = policy(match={"kinds": ["Job"]}, limits={"widestLevel": "rack"})
    owned = pod_group(owner=train_job())
    assert errors(reviewed(job(2, IN_GROUP), only_jobs, owned, *two_racks())) == ["limit-level"]


def test_the_priority_of_its_group_is_the_jobs():
    only_jobs = policy(match={"kinds": ["Job"]}, limits={"priorityClasses": []})
    result = reviewed(job(2, IN_GROUP), only_jobs, pod_group(priorityClassName="urgent"))
    assert errors(result) == ["limit-priority-class"]
