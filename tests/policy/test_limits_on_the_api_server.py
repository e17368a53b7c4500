"""Each way round a limit that was found, on a real API server with the shipped registrations."""

import pytest

from sandbox.control_plane import USER
from tests.capacity.builders import DRIVER, claim_template, claiming, device_class, exactly
from tests.capacity.test_bounds import CLUSTER, many_groups
from tests.engine.test_controllers_groups import UNREVIEWED
from tests.live_cluster import eventually, rules_in
from tests.pairs import FLAG, Pair
from tests.policy.builders import pytorch_job
from tests.schedulers.kai.builders import clique_set
from tests.schedulers.kueue.builders import with_topology
from tests.schedulers.kueue.test_configuration import configured
from tests.server.test_scaling import pod_clique
from tests.support import (
    GPU,
    QUEUE_KEY,
    REQUIRED,
    TRAINER_USER,
    make,
    owned_by,
    pod_group,
    policy,
    queue,
    runtime,
    stage,
    train_job,
    two_racks,
)
from tests.workloads.ray.builders import group as ray_group
from tests.workloads.test_job import GROUP, job, template
from webhook.kube.patch import get, put, update

FOUR_PODS = policy(limits={"maxPods": 4})
UNLISTED = "system:serviceaccount:elsewhere:controller"
CLAIM_CONTROLLER = "system:serviceaccount:kube-system:resource-claim-controller"
LWS = "system:serviceaccount:lws-system:lws-controller-manager"
VOLCANO = "system:serviceaccount:volcano-system:volcano-controllers"
GROUPS = ("spec", "workerGroupSpecs")
POD = ("spec", "template", "spec")


def batch_job(pods, scheduler=None, gpus=8, **spec):
    return job(pods, template(scheduler, gpus=gpus, restartPolicy="Never"), **spec)


def jobset(*sizes, scheduler="volcano", replicas=1):
    metadata = {"annotations": {"scheduling.volcano.sh/group-min-member": "1"}}
    jobs = [
        {"name": f"j{i}", "replicas": replicas, "template": {"metadata": metadata, "spec": spec}}
        for i, spec in enumerate(batch_job(size, scheduler)["spec"] for size in sizes)
    ]
    spec = {"replicatedJobs": jobs}
    return make("jobset.x-k8s.io/v1alpha2", "JobSet", "train", {"namespace": "team-a"}, spec=spec)


def denials(answer):
    """Return the rules that denied it, or the API server's own reason."""
    causes = () if answer.ok else answer.body.get("details", {}).get("causes", ())
    denied = {rule for _, rule in rules_in(answer) if any(rule in c["message"] for c in causes)}
    return denied if answer.ok or denied else answer.body["message"]


@pytest.fixture
def answers(live_cluster):
    def assert_answer(obj, *rules, user=USER):
        def holds():
            assert denials(live_cluster.try_out(obj, user)) == set(rules)

        eventually(holds)

    return assert_answer


def is_sent(cluster, obj):
    before = cluster.webhook.metric("gangkeeper_reviews_total")
    assert cluster.try_out(obj).ok
    return cluster.webhook.metric("gangkeeper_reviews_total") > before


@pytest.mark.parametrize("user", [TRAINER_USER, UNLISTED])
def test_a_jobset_that_outgrew_its_trainjob_is_stopped(live_cluster, answers, user):
    small, grown = (runtime(ml={"numNodes": nodes, "torch": {}}) for nodes in (2, 20))
    live_cluster.hold(FOUR_PODS, queue(), small)
    answers(train_job(None))
    admitted = live_cluster.try_out(train_job(None)).body
    admitted = update(admitted, ("metadata",), {"uid": None, "managedFields": None})
    live_cluster.hold(FOUR_PODS, queue(), grown, admitted)
    answers(train_job(None, name="later"), "limit-pods")
    owner = live_cluster.stored(admitted)
    answers(owned_by(jobset(20), owner), "limit-pods", user=user)
    answers(owned_by(jobset(2), owner), user=user)


def test_an_unlisted_controllers_child_has_what_its_owner_has(live_cluster, answers):
    parent = jobset(8)
    live_cluster.hold(policy(limits={"maxPods": 4}, defaults={"queue": "absent"}), queue(), parent)
    owner = live_cluster.stored(parent)
    child = owned_by(batch_job(8, "volcano"), owner)
    answers(batch_job(8, "volcano"), "limit-pods", "queue-missing")
    answers(child, user=UNLISTED)
    assert "gangkeeper" not in str(live_cluster.try_out(child, UNLISTED).body["metadata"])
    answers(owned_by(batch_job(9, "volcano"), owner), "limit-pods")
    stranger = put(owner, ("metadata", "uid"), "another")
    answers(owned_by(batch_job(8, "volcano"), stranger), "limit-pods", "queue-missing")


@pytest.mark.parametrize("count", [32, 350])
def test_the_last_of_many_ray_groups_cannot_grow(live_cluster, answers, count):
    ray = Pair("RayCluster", "volcano", FLAG).build()[0]
    group = get(ray, GROUPS)[0] | {"replicas": 0, "minReplicas": 0, "maxReplicas": 0}
    groups = [group | {"groupName": f"g{i}"} for i in range(count)]
    ray = update(ray, ("spec",), {"enableInTreeAutoscaling": True, GROUPS[-1]: groups})
    live_cluster.hold(FOUR_PODS, queue(), ray)
    stored, last = live_cluster.stored(ray), (*GROUPS, count - 1)
    answers(update(stored, last, {"maxReplicas": 1000, "replicas": 1000}), "limit-pods")
    scaled = update(stored, last, {"scaleStrategy": {"workersToDelete": ["a"]}})
    assert is_sent(live_cluster, scaled) == (count > 32)


def test_one_update_cannot_drop_a_jobs_mark_and_grow_it(live_cluster, answers):
    marked = batch_job(2, labels={"kueue.x-k8s.io/queue-name": "research"}, completions=100)
    live_cluster.hold(FOUR_PODS, marked)
    plain = update(live_cluster.stored(marked), ("metadata",), {"labels": {"team": "a"}})
    answers(put(plain, ("spec", "parallelism"), 100), "limit-pods")
    answers(plain)


def test_a_group_that_a_finalizer_keeps_from_deletion_is_still_limited(live_cluster, answers):
    group = update(pod_group(), ("metadata",), {"finalizers": ["example.com/keep"]})
    live_cluster.hold(FOUR_PODS, queue(), group)
    lingering = live_cluster.plane.call("DELETE", live_cluster.plane.path(group)).body
    answers(put(lingering, ("spec", "minMember"), 8), "limit-pods")
    assert not is_sent(live_cluster, put(lingering, ("metadata", "finalizers"), []))


def test_an_indexed_job_is_reviewed_only_if_all_at_once_on_devices(live_cluster, answers):
    live_cluster.hold(FOUR_PODS)
    gang = batch_job(8, completionMode="Indexed")
    on_cpus = put(gang, (*POD, "containers", 0, "resources"), {"limits": {"cpu": "1", GPU: "0"}})
    answers(gang, "limit-pods")
    claims = [{"name": "gpu", "resourceClaimTemplateName": "gpus"}]
    assert "limit-pods" in denials(
        live_cluster.try_out(put(on_cpus, (*POD, "resourceClaims"), claims))
    )
    for sweep in (batch_job(8), put(gang, ("spec", "completions"), 9), on_cpus):
        assert not is_sent(live_cluster, sweep)


def test_the_conditions_hold_for_the_largest_jobs(live_cluster, answers):
    live_cluster.hold(FOUR_PODS)
    idle = {"name": "idle", "image": "idle:1"}
    none = {"limits": {f"example.com/d{i}": "0" for i in range(64)}}
    gang = batch_job(8, completionMode="Indexed")
    for others in ([idle | {"resources": none}] * 63, [idle] * 1000):
        named = [each | {"name": f"c{i}"} for i, each in enumerate(others)]
        containers = [*named, *get(gang, (*POD, "containers"))]
        answers(put(gang, (*POD, "containers"), containers), "limit-pods")


@pytest.mark.parametrize("many", [jobset(*[1] * 129), jobset(*[1] * 5), jobset(1, replicas=129)])
def test_a_jobset_of_many_small_jobs_counts_as_a_whole(live_cluster, answers, many):
    live_cluster.hold(FOUR_PODS, queue())
    answers(many, "limit-pods")
    assert len(live_cluster.try_out(many).body["details"]["causes"]) == 1


def test_a_quantity_that_is_too_long_to_read_breaks_the_limit(live_cluster, answers):
    lenient = policy(builtinMode="audit", limits={"maxResources": {GPU: 16}})
    padded = {"limits": {GPU: "8".rjust(65, "0")}}
    live_cluster.hold(lenient, queue(), runtime(), runtime(stage(resources=padded), name="padded"))
    answers(train_job(2))
    answers(train_job(40, padded), "limit-resources")
    answers(train_job(40, {}, runtimeRef={"name": "padded"}), "limit-resources")


def test_a_gang_too_dear_to_fit_is_denied_by_its_totals_or_else_warned(live_cluster, answers):
    live_cluster.hold(*CLUSTER)
    too_large, within = (many_groups(150, ray_group(pods)) for pods in (5, 4))
    answers(too_large, "gang-does-not-fit")
    assert rules_in(live_cluster.try_out(within)) == {("spec", "fit-skipped")}


def test_a_mistyped_queue_is_told_of_a_near_miss_and_of_no_other(live_cluster):
    live_cluster.hold(runtime(), queue("research"), queue("merger-with-acme"))

    def said(name):
        return live_cluster.try_out(train_job(annotations={QUEUE_KEY: name})).body["message"]

    def holds():
        assert 'Did you mean "research"?' in said("reserch")
        assert "does not exist" in said("x")
        assert "acme" not in said("reserch") + said("x")

    eventually(holds)


def test_a_pod_clique_cannot_be_scaled_past_its_sets_limit(live_cluster):
    part, plane = pod_clique("serve-0-worker", 2), live_cluster.plane
    live_cluster.hold(FOUR_PODS, clique_set(), part)

    def holds():
        for route in ("", "/scale"):
            path = f"{plane.path(part)}{route}"
            stored = plane.call("GET", path).body
            for size, rules in ((4, set()), (5, {"limit-pods"})):
                resized = put(stored, ("spec", "replicas"), size)
                assert denials(plane.call("PUT", f"{path}?dryRun=All", resized, USER)) == rules

    eventually(holds)


def taking(devices, kind="ResourceClaimTemplate"):
    template = claim_template(exactly(devices))
    return template if kind.endswith("Template") else template | {"kind": kind} | template["spec"]


@pytest.mark.parametrize(
    ("kind", "key", "most"),
    [
        ("ResourceClaimTemplate", "resourceClaimTemplateName", 4),
        ("ResourceClaim", "resourceClaimName", 8),
    ],
)
def test_a_claim_cannot_come_back_larger_under_a_job(live_cluster, answers, kind, key, most):
    limited = policy(limits={"maxDevices": {DRIVER: 8}})
    naming = put(claiming(2, key=key), ("metadata", "name"), "naming")
    live_cluster.hold(limited, device_class(), naming)
    answers(taking(most + 1, kind), "limit-devices")
    answers(taking(most, kind))
    answers(put(taking(32, kind), ("metadata", "name"), "another"))
    live_cluster.hold(device_class(), naming)
    answers(taking(32, kind))


def test_the_claims_that_kubernetes_makes_for_pods_never_wait_for_us(live_cluster):
    live_cluster.hold()
    claim, before = (
        taking(1, "ResourceClaim"),
        live_cluster.webhook.metric("gangkeeper_reviews_total"),
    )
    assert live_cluster.try_out(claim, CLAIM_CONTROLLER).ok
    assert live_cluster.webhook.metric("gangkeeper_reviews_total") == before
    assert is_sent(live_cluster, claim)


def test_a_group_cannot_come_later_or_be_edited_to_free_its_job(live_cluster, answers):
    large = policy(match={"minResources": {GPU: 32}}, limits={"widestLevel": "block"})
    joining = job(4, template("volcano", {GROUP: "train"}, restartPolicy="Never"))
    loose, confined = (pod_group(1, {GPU: 1}, each) for each in ({}, {REQUIRED: "block"}))
    cluster = large, queue(), *two_racks()
    live_cluster.hold(*cluster)
    answers(loose)
    answers(joining)
    live_cluster.hold(*cluster, joining)
    answers(loose, "limit-level")
    answers(confined)
    tier = {"mode": "hard", "highestTierAllowed": 2}
    confined = pod_group(1, {GPU: 1}, networkTopology=tier)
    live_cluster.hold(*cluster, joining, confined)
    softened = put(live_cluster.stored(confined), ("spec", "networkTopology", "mode"), "soft")
    answers(softened, "limit-level")


def test_a_controllers_group_for_one_job_frees_no_other(live_cluster, answers):
    large = policy(match={"minPods": 4}, limits={"queues": ["default"], "priorityClasses": []})
    owner, cluster = train_job(1), (large, queue(), queue("debug"), runtime(), *two_racks())

    def joining(name):
        return job(4, template("volcano", {GROUP: name}, restartPolicy="Never"))

    for user, name in ((TRAINER_USER, "train"), (LWS, "llm-0-4b")):
        live_cluster.hold(*cluster, owner)
        made = pod_group(1, owner=live_cluster.stored(owner), name=name, queue="debug")
        answers(made, user=user)
        live_cluster.hold(*cluster, owner, joining(name))
        answers(made, "limit-queue", user=user)
    # Volcano's controller takes over a group that has the name of a Volcano Job.
    live_cluster.hold(*cluster, joining("train"), handmade := pod_group(1, {GPU: 1}))
    taken = put(live_cluster.stored(handmade), ("spec", "priorityClassName"), "urgent")
    answers(taken, "limit-priority-class", user=VOLCANO)
    for name in UNREVIEWED:
        answers(put(joining(name), ("metadata", "name"), "other"), "limit-group")


def test_a_kubeflow_job_and_a_job_that_names_its_group_exclude_each_other(live_cluster, answers):
    large = policy(match={"minPods": 4}, limits={"queues": ["default"]})
    joining = job(4, template("volcano", {GROUP: "train"}, restartPolicy="Never"))
    namesake, cluster = pytorch_job(1), (large, queue(), *two_racks())
    live_cluster.hold(*cluster)
    answers(namesake)
    answers(joining)
    for first, second in ((joining, namesake), (namesake, joining)):
        live_cluster.hold(*cluster, first)
        answers(second, "limit-group")


def test_a_jobset_of_many_jobs_cannot_take_a_domain_for_each(live_cluster, answers):
    live_cluster.hold(policy(limits={"widestLevel": "rack"}), queue(), *two_racks())
    one, many = (
        put(jobset(2, replicas=n), ("metadata", "annotations"), {REQUIRED: "rack"}) for n in (1, 2)
    )
    answers(one)
    answers(many, "limit-level")


def test_a_queue_label_that_kueue_is_set_to_pass_over_meets_no_limit(live_cluster, answers):
    asked = Pair("PyTorchJob", "kueue").build(2)[0]
    cluster = *with_topology(gpu=64), policy(limits={"queues": ["research"]})
    live_cluster.hold(*cluster, configured("kubeflow.org/pytorchjob"))
    answers(asked)
    live_cluster.hold(*cluster, configured())
    answers(asked, "limit-queue")
