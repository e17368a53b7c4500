"""A child is judged by its owner."""

import pytest

from tests.capacity.builders import DRIVER, claim_template, claims, device_class, exactly
from tests.pairs import FLAG, Pair
from tests.policy import builders
from tests.schedulers.kai.builders import kai_runtime
from tests.support import (
    GPU,
    QUEUE_KEY,
    REQUIRED,
    TODAY,
    TRAINER_USER,
    errors,
    finding,
    gangkeeper,
    make,
    owned_by,
    pod_group,
    policy,
    queue,
    reviewed,
    runtime,
    stage,
    train_job,
    two_racks,
    warnings,
    write,
)
from tests.workloads import test_job
from tests.workloads.ray.builders import group, ray
from tests.workloads.test_job import GROUP, MODE, TIER, job, template
from webhook import Request, environment_of
from webhook.engine.admission import mutate, validate
from webhook.kube.patch import get, put, update

SENDERS = [TRAINER_USER, "system:serviceaccount:elsewhere:controller"]
FOUR = {"maxPods": 4}
KAI_QUEUE = "kai.scheduler/queue"
POD = ("spec", "replicatedJobs", 0, "template", "spec", "template")


def jobset(pods, scheduler="volcano", name="made"):
    built = Pair("JobSet", scheduler).build(pods, has_leader=False)[0]
    return put(built, ("metadata",), {"name": name, "namespace": "team-a"})


def admitted(obj, *cluster):
    result = reviewed(obj, *cluster)
    assert result.allowed, result.findings
    return result.object


@pytest.mark.parametrize("user", SENDERS)
@pytest.mark.parametrize(
    ("then", "now"),
    [
        ([policy(limits=FOUR, exceptions=[{"names": ["train"], "reason": "a deadline"}])],) * 2,
        ([], [policy(limits=FOUR)]),
        ([], [policy(limits=FOUR, match={"kinds": ["TrainJob"]})]),
    ],
    ids=["an exception", "an older policy", "a policy for the owner's kind"],
)
def test_a_child_has_what_its_owner_was_admitted_with_and_no_more(then, now, user):
    owner = admitted(train_job(8), runtime(), queue(), *then)
    same, more = (
        reviewed(owned_by(jobset(pods), owner), owner, runtime(), queue(), *now, user=user)
        for pods in (8, 9)
    )
    assert (same.findings, same.patch, errors(more)) == ((), [], ["limit-pods"])


@pytest.mark.parametrize("user", SENDERS)
@pytest.mark.parametrize("scheduler", ["volcano", "kai", "kueue"])
def test_trainers_jobset_needs_no_queue_or_level_of_its_own(scheduler, user):
    limits = {"queues": ["research"], "widestLevel": "block"}
    asked, cluster = Pair("TrainJob", scheduler).build(
        2, {REQUIRED: "block"}, limits=limits, defaults={"queue": "research"}
    )
    owner, child = admitted(asked, *cluster), jobset(2, scheduler, "train")
    assert errors(reviewed(child, *cluster, policy("off", priority=9, mutate=False)))
    if scheduler == "volcano":
        child = put(child, (*POD, "metadata", "annotations", GROUP), "train")
    assert errors(reviewed(owned_by(child, owner), owner, *cluster, user=user)) == []


@pytest.mark.parametrize("mutate", [True, False])
def test_an_exception_for_the_owners_user_reaches_the_child(mutate):
    limits = FOUR | {"priorityClasses": []}
    excepted = policy(limits=limits, mutate=mutate, exceptions=[{"users": ["ada"], "reason": "r"}])
    cluster = (runtime(stage(pod={"priorityClassName": "high"})), queue(), excepted)
    result = reviewed(train_job(8), *cluster, user="ada")
    assert (result.allowed, reviewed(train_job(8), *cluster).allowed) == (True, False)
    child = put(jobset(8), (*POD, "spec", "priorityClassName"), "high")
    owner = result.object
    assert errors(reviewed(owned_by(child, owner), owner, *cluster, user=TRAINER_USER)) == []


@pytest.mark.parametrize("user", SENDERS)
def test_behind_kueue_a_childs_own_wider_level_is_no_breach(user):
    limits = {"widestLevel": "rack"}
    asked, cluster = Pair("TrainJob", "kueue").build(2, {REQUIRED: "rack"}, limits=limits)
    tier = {MODE: "hard", TIER: "2"}
    child = update(jobset(2, name="train"), (*POD, "metadata", "annotations"), tier)
    assert "limit-level" in errors(reviewed(child, *cluster))
    owner = admitted(asked, *cluster)
    assert errors(reviewed(owned_by(child, owner), owner, *cluster, user=user)) == []


def test_a_forged_reference_opens_no_other_queue():
    cluster = (runtime(), queue(), queue("prod"), queue("research"))
    cluster += (policy(limits={"queues": ["research"]}),)
    owner = admitted(train_job(annotations={QUEUE_KEY: "research"}), *cluster)
    for name, denied in (("research", []), ("prod", ["limit-queue"]), (None, ["limit-queue"])):
        child = update(jobset(2), (*POD, "metadata", "annotations"), {QUEUE_KEY: name})
        assert errors(reviewed(owned_by(child, owner), owner, *cluster)) == denied


@pytest.mark.parametrize("kind", ["RayJob", "MPIJob", "LeaderWorkerSet"])
def test_a_group_that_states_no_resources_may_have_its_owners_pods(kind):
    limits = {"maxResources": {GPU: 64}}
    owner, cluster = Pair(kind, "volcano", FLAG).build(4, limits=limits)
    own, forged = (reviewed(pod_group(n, owner=owner), owner, *cluster) for n in (5, 50))
    assert (errors(own), errors(forged)) == ([], ["limit-resources"])


def test_a_child_is_only_warned_of_a_built_in_rule_and_gets_no_default():
    owner, defaults = jobset(2, name="owner"), policy(defaults={"queue": "research"})
    child = owned_by(job(2, template("volcano")), owner)
    result = reviewed(child, owner, queue("research"), defaults)
    assert (errors(result), warnings(result), result.patch) == ([], ["queue-missing"], [])
    alone = reviewed(child, queue("research"), defaults).object
    assert get(alone, ("spec", "template", "metadata", "annotations", QUEUE_KEY)) == "research"


def test_rays_unreviewed_replicas_buy_a_child_nothing():
    owner = ray(group(100, 0, 2), autoscaled=True)
    result = reviewed(owned_by(jobset(50), owner), owner, queue(), policy(limits=FOUR))
    assert errors(result) == ["limit-pods"]


def test_an_object_is_not_its_own_owner():
    old = owned_by(jobset(2), jobset(2))
    moved = put(old, (*POD, "metadata", "annotations", QUEUE_KEY), "absent")
    assert errors(reviewed(moved, old, queue(), old=old)) == ["queue-missing"]


def test_on_kai_an_unreviewed_owner_may_name_the_queue():
    asked, cluster = Pair("JobSet", "kai").build(defaults={"queue": "research"})
    cluster = [each for each in cluster if get(each, ("metadata", "name")) != "default-queue"]
    result = reviewed(owned_by(asked, make("argoproj.io/v1alpha1", "Workflow", "w")), *cluster)
    assert (errors(result), warnings(result)) == ([], ["queue-missing"])
    assert "kai.scheduler/queue" not in str(result.patch)


def test_check_says_that_it_passed_a_sweep_over(tmp_path):
    said = gangkeeper("check", write(tmp_path / "sweep.yaml", job(50))).stdout
    assert "Job team-a/train passed over" in said
    assert "0 admitted, 0 denied, 0 warnings, 1 passed over" in said


def on_kai(owner, on_job=None, on_pods=None, queues=("research", "default-queue")):
    pods = update(template("kai-scheduler"), ("metadata", "labels"), {KAI_QUEUE: on_pods})
    asked = update(job(2, pods), ("metadata", "labels"), {KAI_QUEUE: on_job})
    return reviewed(owned_by(asked, owner), policy(limits={"queues": list(queues)}))


@pytest.mark.parametrize("on_pods", [None, "research"])
def test_on_kai_a_job_whose_owner_may_choose_the_queue_must_name_it_itself(on_pods):
    workflow = make("argoproj.io/v1alpha1", "Workflow", "w")
    denied = on_kai(workflow, on_pods=on_pods)
    assert errors(denied) == ["limit-queue"]
    assert f"the job itself the label {KAI_QUEUE}" in finding(denied, "limit-queue").hint
    assert errors(on_kai(workflow, "research", on_pods)) == []
    assert errors(on_kai(workflow, "prod", on_pods)) == ["limit-queue"]


def test_on_kai_a_cron_job_has_no_say_in_the_queue():
    cron = make("batch/v1", "CronJob", "nightly")
    assert errors(on_kai(cron, on_pods="research")) == errors(on_kai(cron)) == []
    assert errors(on_kai(cron, queues=["research"])) == ["limit-queue"]


HIGH = runtime(stage(pod={"priorityClassName": "high"}))


def with_class_from_edited_runtime(owner, *cluster):
    child = owned_by(put(jobset(2), (*POD, "spec", "priorityClassName"), "high"), owner)
    return errors(reviewed(child, owner, HIGH, *cluster, user=TRAINER_USER))


def test_another_users_exception_does_not_reach_the_child():
    exceptions = [{"users": ["ada"], "reason": "r"}]
    cluster = queue(), policy(limits={"priorityClasses": []}, exceptions=exceptions)
    adas = reviewed(train_job(), runtime(), *cluster, user="ada").object
    assert with_class_from_edited_runtime(adas, *cluster) == []
    copy = reviewed(adas, runtime(), *cluster, user="bob").object
    edited = reviewed(adas, runtime(), *cluster, user="bob", old=copy).object
    for bobs in (copy, edited):
        assert with_class_from_edited_runtime(bobs, *cluster) == ["limit-priority-class"]


@pytest.mark.parametrize(
    "narrowed", [{"namespaces": ["team-b"]}, {"names": ["other"]}, {"expires": "2027-01-01"}]
)
def test_with_no_record_only_an_exception_that_covers_the_owner_reaches_the_child(narrowed):
    exceptions = [{"users": ["ada"], "reason": "r", **narrowed}]
    limited = policy(limits={"priorityClasses": []}, mutate=False, exceptions=exceptions)
    assert with_class_from_edited_runtime(train_job(), queue(), limited) == ["limit-priority-class"]


def test_naming_an_owner_that_kueue_holds_spares_another_job_no_queue_and_no_level():
    limits = {"queues": ["research"], "widestLevel": "rack"}
    asked, cluster = Pair("JobSet", "kueue").build(2, {REQUIRED: "rack"}, limits=limits)
    owner = admitted(asked, *cluster)
    result = reviewed(owned_by(jobset(2, name="other"), owner), owner, *cluster)
    assert {"limit-level", "limit-queue"} <= set(errors(result))


def test_a_policy_that_comes_between_a_job_and_its_jobset_spares_what_the_runtime_gave():
    owner, later = admitted(train_job(), HIGH, queue()), policy(limits={"priorityClasses": []})
    assert with_class_from_edited_runtime(owner, queue(), later) == []
    before_the_edit = admitted(train_job(), runtime(), queue())
    assert with_class_from_edited_runtime(before_the_edit, queue(), later) == [
        "limit-priority-class"
    ]


def test_a_runtime_that_gains_a_claim_is_held_to_the_limit_on_devices():
    claimed = {"resourceClaims": claims("gpus")}
    cluster = (queue(), device_class(), claim_template(exactly(8)))
    cluster += (policy(limits={"maxDevices": {DRIVER: 8}}),)
    owner = admitted(train_job(2), runtime(), *cluster)
    child = owned_by(update(jobset(2), (*POD, "spec"), claimed), owner)
    result = reviewed(child, owner, runtime(stage(pod=claimed)), *cluster, user=TRAINER_USER)
    assert errors(result) == ["limit-devices"]


def test_a_record_vouches_for_nothing_that_the_mutating_replica_would_have_denied():
    small, grown = (runtime(ml={"numNodes": nodes, "torch": {}}) for nodes in (2, 20))
    cluster = queue(), policy(limits=FOUR)
    request = Request(train_job(None), namespace="team-a")
    owner = mutate(request, environment_of([grown, *cluster]), TODAY).object
    assert validate(Request(owner), environment_of([small, *cluster]), TODAY).allowed
    result = reviewed(owned_by(jobset(20), owner), owner, grown, *cluster, user=TRAINER_USER)
    assert errors(result) == ["limit-pods"]


@pytest.mark.parametrize(
    "owner", [make("apps/v1", "Deployment", "d"), make("batch/v1", "Job", "plain")]
)
def test_on_kai_no_label_of_the_job_outweighs_that_of_an_owner_which_kai_reads(owner):
    denied = on_kai(owner, "research", "research")
    assert errors(denied) == ["limit-queue"]
    assert "remove that owner reference" in finding(denied, "limit-queue").hint


@pytest.mark.parametrize("is_controller", [True, False])
def test_on_kai_a_reviewed_owners_label_is_held_to_the_limit(is_controller):
    for label, denied in (("prod", ["limit-queue"]), ("research", [])):
        labels = {KAI_QUEUE: label, "kueue.x-k8s.io/queue-name": "research"}
        owner = put(jobset(1, "kueue", "owner"), ("metadata", "labels"), labels)
        child = owned_by(job(2, template("kai-scheduler"), labels={KAI_QUEUE: "research"}), owner)
        child = put(child, ("metadata", "ownerReferences", 0, "controller"), is_controller)
        assert errors(reviewed(child, owner, policy(limits={"queues": ["research"]}))) == denied


def test_a_runtime_that_leaves_its_scheduler_takes_no_jobset_out_of_its_level_or_queue():
    cluster = queue(), *two_racks(), policy(limits={"widestLevel": "rack", "queues": ["default"]})
    owner = admitted(train_job(2, annotations={REQUIRED: "rack"}), runtime(), *cluster)
    edited = runtime(stage(scheduler=None), gang={})
    loose = owned_by(update(jobset(2), (*POD, "spec"), {"schedulerName": None}), owner)
    from_snapshot = owned_by(
        put(jobset(2), (*POD, "metadata", "annotations", GROUP), "train"), owner
    )
    for child, denied in ((loose, ["limit-level", "limit-queue"]), (from_snapshot, [])):
        result = reviewed(child, owner, edited, *cluster, user=TRAINER_USER)
        assert sorted(errors(result)) == denied


def test_an_update_that_is_no_worse_does_not_vouch_for_a_grown_runtime():
    small, grown = (runtime(ml={"numNodes": nodes, "torch": {}}) for nodes in (2, 20))
    cluster, asked = (queue(), policy(limits=FOUR)), {"version": (2, 1)}
    old = reviewed(train_job(None, suspend=True), small, *cluster, **asked).object
    smaller = put(old, ("spec", "trainer", "resourcesPerNode", "limits", GPU), "7")
    owner = reviewed(smaller, grown, *cluster, old=old, **asked).object
    child = owned_by(jobset(20), owner)
    assert errors(reviewed(child, owner, grown, *cluster, user=TRAINER_USER, **asked)) == [
        "limit-pods"
    ]


@pytest.mark.parametrize("user", SENDERS)
@pytest.mark.parametrize("is_old_record", [False, True])
def test_a_level_limit_that_came_later_spares_the_jobset_and_its_group(user, is_old_record):
    cluster = runtime(annotations={QUEUE_KEY: "default"}), queue(), *two_racks()
    owner = admitted(train_job(2), *cluster)
    if is_old_record:
        owner = update(
            owner, ("metadata", "annotations"), {"gangkeeper.dev/runtime-settings": None}
        )
    child = owned_by(put(jobset(2), (*POD, "metadata", "annotations", GROUP), "train"), owner)
    stored = owner, pod_group(owner=owner), policy(limits={"widestLevel": "rack"})
    assert errors(reviewed(child, *stored, *cluster, user=user)) == []


def test_on_kai_a_jobsets_own_label_wins_over_its_trainjobs():
    owner = train_job(labels={KAI_QUEUE: "prod"})
    child = owned_by(put(jobset(2, "kai"), ("metadata", "labels"), {KAI_QUEUE: "research"}), owner)
    limited = policy(limits={"queues": ["research"]}, mutate=False)
    cluster = owner, kai_runtime(labels={KAI_QUEUE: "research"}), limited
    assert errors(reviewed(child, *cluster, user=TRAINER_USER)) == []


def test_a_child_brings_no_record_of_devices():
    owner, forged = jobset(2, name="owner"), {"gangkeeper.dev/devices": '{"gpu": 999}'}
    child = owned_by(job(2, template("volcano"), forged), owner)
    assert "999" not in str(reviewed(child, owner, queue()).object)


def test_an_edited_runtime_moves_no_pod_group_to_a_queue_that_is_not_allowed():
    before, after = (runtime(annotations={QUEUE_KEY: name}) for name in ("research", "prod"))
    cluster = queue("research"), queue("prod")
    limited = policy(limits={"queues": ["research"]})
    owner, older = (
        admitted(train_job(), before, *cluster, limited),
        admitted(train_job(), after, *cluster),
    )
    was, moved = (pod_group(owner=owner, queue=name) for name in ("research", "prod"))

    def denials(job, old):
        return errors(reviewed(moved, job, after, *cluster, limited, old=old, user=TRAINER_USER))

    assert denials(owner, was) == denials(owner, None) == ["limit-queue"]
    assert denials(owner, moved) == denials(older, None) == []


@pytest.mark.parametrize(
    ("spec", "within", "rule"),
    [
        ({"limits": {"maxRunTime": "1h"}}, {"activeDeadlineSeconds": 3600}, "limit-run-time"),
        (
            {"validations": [{"name": "r", "expression": "'pool' in gang.roles[0].nodeSelector"}]},
            {"nodeSelector": {"pool": "batch"}},
            "limit-validation",
        ),
    ],
)
def test_a_look_alike_child_keeps_its_owners_deadline_and_node_selector(spec, within, rule):
    owner = builders.jobset(builders.template(schedulerName="volcano", **within), parallelism=2)
    cluster = owner, policy(**spec), queue()

    def child(**pod):
        made = test_job.job(2, builders.template(schedulerName="volcano", **pod))
        return owned_by(put(made, ("metadata", "name"), "train-node-0"), owner)

    assert errors(reviewed(child(**within), *cluster)) == []
    assert errors(reviewed(child(), *cluster)) == [rule]


def test_a_selector_of_its_own_brings_a_child_only_the_validations_on_selectors():
    owner = builders.jobset(builders.template(schedulerName="volcano"), parallelism=2)
    made = test_job.job(2, builders.template(schedulerName="volcano", nodeSelector={"pool": "a"}))
    child = owned_by(put(made, ("metadata", "name"), "train-node-0"), owner)
    limited = policy(validations=[{"name": "r", "expression": "gang.kind == 'JobSet'"}])
    assert errors(reviewed(child, owner, limited, queue())) == []


@pytest.mark.parametrize(
    ("condition", "gained"),
    [
        ("!pod.?hostNetwork.orValue(false)", {"hostNetwork": True}),
        ("!has(pod.serviceAccountName)", {"serviceAccountName": "admin"}),
        ("!has(pod.tolerations)", {"tolerations": [{"operator": "Exists"}]}),
        ("pod.?securityContext.?runAsUser.orValue(1) != 0", {"securityContext": {"runAsUser": 0}}),
        (
            "pod.?volumes.orValue([]).all(v, !has(v.hostPath))",
            {"volumes": [{"name": "root", "hostPath": {"path": "/"}}]},
        ),
    ],
)
def test_a_look_alike_child_gains_no_right_that_its_owners_pods_lack(condition, gained):
    expression = f"gang.kind != 'Job' || [object.spec.template.spec].all(pod, {condition})"
    rules = [{"name": "r", "expression": expression}]
    of_jobsets = [
        {"name": "s", "expression": "has(object.spec.replicatedJobs) || 'hostNetwork' == ''"}
    ]
    policies = (
        policy(validations=rules),
        policy("sets", validations=of_jobsets, match={"kinds": ["JobSet"]}),
    )

    def denials(of_owner, of_child):
        owner = builders.jobset(
            builders.template(schedulerName="volcano", **of_owner), parallelism=2
        )
        made = test_job.job(2, builders.template(schedulerName="volcano", **of_child))
        child = owned_by(put(made, ("metadata", "name"), "train-node-0"), owner)
        return errors(reviewed(child, owner, *policies, queue()))

    assert denials({}, gained) == ["limit-validation"]
    assert denials(gained, gained | {"subdomain": "train"}) == []
