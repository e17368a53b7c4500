"""The group that a controller makes for one job frees no other job, and never stops its own."""

import pytest

from tests.engine.test_referents import CONFINING, IN_BLOCK, JOINING, VOLCANO, held, small
from tests.policy.builders import jobset, pytorch_job, resized
from tests.schedulers import test_native as native
from tests.schedulers.yunikorn.builders import levels
from tests.support import (
    GPU,
    QUEUE_KEY,
    TRAINER_USER,
    errors,
    owned_by,
    pod_group,
    policy,
    reviewed,
    runtime,
    train_job,
    warnings,
)
from tests.workloads.ray import builders as ray
from tests.workloads.test_job import GROUP, job, template
from webhook.kube.patch import put, update

OPERATOR = "system:serviceaccount:lws-system:lws-controller-manager"
UNLISTED = "system:serviceaccount:elsewhere:controller"
ONE_GPU = {"limits": {GPU: "1"}}
CONTAINER_NAME = ("jaxReplicaSpecs", "Worker", "template", "spec", "containers", 0, "name")
STRICT = {"widestLevel": "rack", "queues": ["default"]}
UNREVIEWED = [
    "podgroup-0b9c1c0e-5a52-4f0b-9d0c-2f6c1d3a7e41",
    "train-0b9c1c0e-5a52-4f0b-9d0c-2f6c1d3a7e41",
    "ray-tune-pg",
    "llm-0-5d8f7b9c64",
]


def known_as(obj, uid, name=None):
    return update(obj, ("metadata",), {"uid": uid, "name": name or obj["metadata"]["name"]})


def family(owner, pods, **container):
    """Return a TrainJob with the JobSet and the Job that are made of it."""
    pod = template("volcano", {GROUP: "train"})
    pod = update(pod, ("spec", "containers", 0), {"image": "train:1", **container})
    made = known_as(jobset(pod, owner, parallelism=pods), "2")
    return known_as(owner, "1"), made, owned_by(known_as(job(pods, pod), "3", "train-node-0"), made)


@pytest.mark.parametrize("user", [TRAINER_USER, OPERATOR, UNLISTED])
@pytest.mark.parametrize("limited", [CONFINING, policy(limits={"widestLevel": "block"})])
def test_it_is_held_against_another_job_that_names_it(user, limited):
    owner = known_as(train_job(1, ONE_GPU), "1")
    cluster = JOINING, owner, runtime(), limited, *VOLCANO
    assert errors(held(owned_by(small(), owner), *cluster, user=user)) == ["limit-level"]
    assert errors(held(owned_by(small(**IN_BLOCK), owner), *cluster, user=user)) == []


@pytest.mark.parametrize("match", [{}, {"minPods": 2}, {"kinds": ["Job", "JobSet"]}])
def test_a_policy_that_came_after_its_own_job_does_not_stop_it(match):
    owner = reviewed(train_job(4, annotations={QUEUE_KEY: "debug"}), runtime(), *VOLCANO).object
    jobs, limited = family(owner, 4), policy(match=match, limits=STRICT)
    group = pod_group(4, owner=jobs[0], queue="debug")
    assert errors(held(group, *jobs, runtime(), limited, *VOLCANO, user=TRAINER_USER)) == []


def test_a_job_gains_nothing_by_naming_the_groups_owner_as_its_own():
    owner = known_as(train_job(1, ONE_GPU), "1")
    for forged in (owned_by(JOINING, owner), family(owner, 4)[1]):
        cluster = forged, owner, runtime(), CONFINING, *VOLCANO
        assert errors(held(small(owner=owner), *cluster, user=TRAINER_USER)) == ["limit-level"]


def test_a_child_of_one_job_gains_nothing_in_the_group_of_another():
    limited = policy(match={"minPods": 4}, limits={"queues": ["default"]})
    large, made, _ = family(train_job(4, name="large"), 4)
    maker = known_as(train_job(1, ONE_GPU), "9")
    cluster = large, known_as(made, "2", "large"), maker, runtime(), limited, *VOLCANO
    group = small(owner=maker, queue="debug")
    assert errors(held(group, *cluster, user=TRAINER_USER)) == ["limit-queue"]


def test_jobs_are_not_listed_for_one_that_is_within_its_namespaces_limits():
    def lists_jobs(queue):
        limited = policy(limits={"queues": ["default"]})
        result = held(small(queue=queue), limited, *VOLCANO, user=OPERATOR)
        return any(ref.kind.name == "JobSet" for ref in result.unresolved)

    assert (lists_jobs("default"), lists_jobs("debug")) == (False, True)


def test_an_exception_for_a_group_frees_no_job_that_it_does_not_cover():
    excepted = [{"names": ["train"], "reason": "a deadline"}]
    limited = policy(limits={"queues": ["default"]}, exceptions=excepted)
    other = known_as(JOINING, "5", "other")
    assert errors(held(small(queue="debug"), limited, *VOLCANO)) == []
    assert errors(held(small(queue="debug"), other, limited, *VOLCANO)) == ["limit-queue"]


def test_a_group_of_kubernetes_is_held_likewise():
    cluster = policy(limits={"widestLevel": "rack"}), put(levels(), ("metadata", "name"), "levels")
    owner, controller = (
        known_as(job(1), "1", "one"),
        "system:serviceaccount:kube-system:job-controller",
    )
    group = owned_by(native.group(1), owner)
    assert errors(held(group, owner, *cluster, user=controller)) == []
    joining = job(4, native.joining())
    assert errors(held(group, owner, joining, *cluster, user=controller)) == ["limit-level"]


def joining(name):
    return job(4, template("volcano", {GROUP: name}))


@pytest.mark.parametrize("name", UNREVIEWED)
@pytest.mark.parametrize(
    "spec",
    [
        {"limits": {"queues": ["default"]}},
        {"limits": {"priorityClasses": []}},
        {"match": {"minPods": 4}, "limits": {"widestLevel": "block"}},
        {"match": {"queues": ["debug"]}, "limits": {"maxPods": 8}},
        {"validations": [{"name": "r", "expression": "gang.queue != 'debug'"}]},
    ],
)
def test_no_limit_rests_on_a_group_that_a_controller_could_write_unseen(name, spec):
    for stored in ([], [small(name=name, **IN_BLOCK)]):
        cluster = *stored, *VOLCANO
        assert errors(reviewed(joining(name), policy(**spec), *cluster)) == ["limit-group"]
        softened = reviewed(joining(name), policy(**spec, mode="warn"), *cluster)
        assert "limit-group" in warnings(softened)


@pytest.mark.parametrize("name", ["train", "ray-tune", "gpt-7-b", "run-2027-8", "tune-pg"])
def test_the_names_that_people_choose_are_free(name):
    assert errors(reviewed(joining(name), policy(limits=STRICT), *VOLCANO)) == []


@pytest.mark.parametrize(
    "spec",
    [
        {"limits": {"maxPods": 8}},
        {"match": {"minPods": 8}, "limits": STRICT},
        {"match": {"queues": ["debug"]}, "defaults": {"maxRunTime": "1h"}},
    ],
)
def test_any_name_will_do_where_no_limit_depends_on_the_group(spec):
    assert errors(reviewed(joining("ray-tune-pg"), policy(**spec), *VOLCANO)) == []


@pytest.mark.parametrize(
    "spec",
    [
        {"limits": {"queues": ["default"], "priorityClasses": []}},
        {"match": {"queues": ["debug"]}, "limits": {"maxPods": 1, "priorityClasses": []}},
    ],
)
@pytest.mark.parametrize("group", [[], [small(name="ray-train-pg")]])
def test_the_submitter_of_an_unlisted_kuberay_may_join_its_jobs_group(spec, group):
    owner = known_as(ray.job(ray.group()), "1")
    requests = {"cpu": "500m", "memory": "200Mi"}
    pod = ray.template(
        {"cpu": "1", "memory": "1Gi"}, "volcano", {"annotations": {GROUP: "ray-train-pg"}}
    )
    submitter = job(1, put(pod, ("spec", "containers", 0, "resources", "requests"), requests))
    cluster = owner, *group, ray.flag("volcano", **spec), *VOLCANO
    assert errors(reviewed(owned_by(submitter, owner), *cluster, user=UNLISTED)) == []
    assert errors(reviewed(submitter, *cluster, user=UNLISTED)) == ["limit-group"]


def on_volcano(**scheduling):
    return pytorch_job(1, pod=template("volcano"), run={"schedulingPolicy": scheduling})


def lists_jobs_for(obj, *cluster, old=None):
    return any(not ref.name for ref in held(obj, *cluster, old=old).unresolved)


@pytest.mark.parametrize(
    "spec",
    [
        {"limits": {"widestLevel": "block"}, "topology": {"required": "block"}},
        {"match": {"minPods": 4}, "limits": {"queues": ["default"]}},
        {"match": {"queues": ["debug"]}, "limits": {"maxPods": 2}},
    ],
)
@pytest.mark.parametrize("namesake", [on_volcano(queue="debug"), pytorch_job(1)])
def test_a_kubeflow_job_answers_for_its_group_in_either_order(spec, namesake):
    cluster, over = (policy(**spec), *VOLCANO), {"limit-group", "limit-pods"}
    for result in (held(namesake, JOINING, *cluster), held(JOINING, namesake, *cluster)):
        assert {"limit-group"} <= set(errors(result)) <= over
    assert errors(held(known_as(namesake, "1", "other"), JOINING, *cluster)) == []
    ended = {**namesake, "status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}
    assert errors(held(JOINING, ended, *cluster)) == []


def test_a_kubeflow_job_that_gets_no_volcano_group_may_have_any_name():
    limited = {"match": {"minPods": 4}, "limits": {"queues": ["default"]}}
    cluster = policy(**limited), policy("flags", operators={"TFJob": "none"}), *VOLCANO
    assert errors(held(JOINING, pytorch_job(1), *cluster)) == []
    assert not lists_jobs_for(pytorch_job(1), *cluster)
    assert not lists_jobs_for(pytorch_job(1), policy(**limited))


def test_a_kubeflow_job_may_join_a_group_of_its_own_name():
    own = pytorch_job(4, pod=template("volcano", {GROUP: "train"}))
    cluster = policy(match={"minPods": 4}, limits={"priorityClasses": []}), small(), *VOLCANO
    assert errors(held(own, *cluster)) == errors(held(small(), own, *cluster, old=None)) == []
    assert errors(held(resized(own, 5), own, *cluster, old=own)) == []
    urgent = put(own, ("spec", "runPolicy"), {"schedulingPolicy": {"priorityClass": "urgent"}})
    assert "limit-priority-class" in errors(held(urgent, *cluster))


def test_jobs_are_listed_for_a_kubeflow_job_only_if_its_group_could_free_one():
    excepted = [{"names": ["train"], "reason": "a deadline"}]
    cluster = policy(limits={"queues": ["default"]}, exceptions=excepted), *VOLCANO
    within, moved = on_volcano(queue="default"), on_volcano(queue="debug")
    assert not lists_jobs_for(within, *cluster)
    other = known_as(JOINING, "5", "other")
    assert errors(held(moved, other, within, *cluster, old=within)) == ["limit-group"]


LARGE_IN_DEFAULT = policy(match={"minPods": 4}, limits={"queues": ["default"]})


def test_a_kubeflow_job_cannot_take_over_a_group_in_another_queue():
    large, cluster = resized(on_volcano(queue="default"), 4), (LARGE_IN_DEFAULT, *VOLCANO)
    within, over = small(queue="default"), small(queue="debug")
    assert errors(held(large, within, *cluster)) == errors(held(within, large, *cluster)) == []
    assert errors(held(large, over, *cluster)) == ["limit-queue"]
    assert errors(held(over, large, *cluster)) == ["limit-queue"]
    assert errors(held(over, within, large, *cluster, old=within)) == ["limit-queue"]


def test_a_kubeflow_job_cannot_share_its_group_with_one_of_another_kind():
    large, cluster = resized(on_volcano(queue="default"), 4), (LARGE_IN_DEFAULT, *VOLCANO)
    spec = {"jaxReplicaSpecs": {"Worker": {"replicas": 1, "template": template("volcano")}}}
    other = {**pytorch_job(), "kind": "JAXJob", "spec": put(spec, CONTAINER_NAME, "jax")}
    assert errors(held(large, other, *cluster)) == ["limit-group"]
    assert errors(held(other, large, *cluster)) == ["limit-group"]


def test_a_kubeflow_job_that_already_shares_a_name_can_be_edited_but_not_moved():
    stored = on_volcano(queue="default")
    cluster = stored, JOINING, LARGE_IN_DEFAULT, *VOLCANO
    assert errors(held(resized(stored, 2), *cluster, old=stored)) == []
    assert errors(held(on_volcano(queue="debug"), *cluster, old=stored)) == ["limit-group"]


def test_the_flag_may_be_stated_by_a_policy_for_that_kind_alone():
    flags = policy("flags", match={"kinds": ["PyTorchJob"]}, operators={"PyTorchJob": "none"})
    assert errors(held(JOINING, pytorch_job(1), flags, LARGE_IN_DEFAULT, *VOLCANO)) == []


def test_a_large_spec_does_not_stop_its_own_group():
    owner = known_as(train_job(4), "1")
    _, *made = family(owner, 4, env=[{"name": "SCRIPT", "value": "x" * 300_000}])
    cluster = owner, *made, runtime(), LARGE_IN_DEFAULT, *VOLCANO
    assert errors(held(pod_group(4, owner=owner), *cluster, user=TRAINER_USER)) == []


def test_a_forged_owner_on_a_group_spares_no_job_when_volcano_takes_it_over():
    large, limited = (
        known_as(JOINING, "1"),
        policy(match={"minPods": 4}, limits={"priorityClasses": []}),
    )
    group, volcano = small(owner=large), "system:serviceaccount:volcano-system:volcano-controllers"
    urgent = put(group, ("spec", "priorityClassName"), "urgent")
    result = held(urgent, group, large, limited, *VOLCANO, old=group, user=volcano)
    assert errors(result) == ["limit-priority-class"]


def test_an_owner_answers_only_for_the_group_that_its_controller_makes():
    cluster = runtime(), policy(limits={"queues": ["default"]}), *VOLCANO
    holder = known_as(jobset(template("volcano"), parallelism=4), "1", "ray-x-pg")
    forged = known_as(owned_by(joining("ray-x-pg"), holder), "2", "ray-x-pg-node-0")
    assert errors(reviewed(forged, holder, *cluster)) == ["limit-group"]
    owner = known_as(train_job(4, name=UNREVIEWED[1]), "1")
    pod = put(
        template("volcano", {GROUP: UNREVIEWED[1]}), ("spec", "containers", 0, "image"), "train:1"
    )
    made = known_as(jobset(pod, owner, parallelism=4), "2", UNREVIEWED[1])
    assert errors(reviewed(made, owner, *cluster, user=UNLISTED)) == []


def test_a_kubeflow_job_may_have_a_uid_in_its_name():
    large = known_as(resized(on_volcano(queue="default"), 4), "1", UNREVIEWED[1])
    assert errors(held(large, LARGE_IN_DEFAULT, *VOLCANO)) == []


def test_a_kubeflow_job_can_be_made_again_before_its_old_group_is_collected():
    again = known_as(resized(on_volcano(queue="default"), 4), "2")
    left = small(owner=on_volcano(), queue="debug")
    assert errors(held(again, left, LARGE_IN_DEFAULT, *VOLCANO)) == []
    kept = put(left, ("metadata", "finalizers"), ["example.com/keep"])
    assert errors(held(again, kept, LARGE_IN_DEFAULT, *VOLCANO)) == ["limit-queue"]


def test_a_namesake_that_is_being_deleted_writes_no_group():
    going = put(pytorch_job(1), ("metadata", "deletionTimestamp"), "2027-01-01T00:00:00Z")
    assert errors(held(JOINING, going, LARGE_IN_DEFAULT, *VOLCANO)) == []


def test_one_pod_gains_nothing_by_naming_an_owner_that_is_not_there():
    lone = owned_by(job(1, template("volcano", {GROUP: "ray-train-pg"})), ray.job(ray.group()))
    assert errors(reviewed(lone, policy(limits={"queues": ["default"]}), *VOLCANO)) == [
        "limit-group"
    ]
