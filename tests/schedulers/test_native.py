"""Kubernetes' own Workload and PodGroup, and the jobs whose pods name them."""

import json

import pytest

from tests.capacity.builders import priority_class
from tests.questions.builders import KNOWN, ask, pod
from tests.schedulers.yunikorn.builders import RACK, levels
from tests.support import (
    GPU,
    REQUIRED,
    TODAY,
    errors,
    finding,
    make,
    none_of,
    policy,
    rack_nodes,
    reviewed,
    write,
)
from tests.workloads.test_job import FIXED, found, job, template
from tests.workloads.test_jobset import jobs, jobset
from webhook import Request, Settings
from webhook.engine.admission import validate
from webhook.engine.environment import environment_of
from webhook.kube.patch import put, update

API = "scheduling.k8s.io/v1alpha2"
IN_RACK = {"topology": [{"key": RACK}]}
SIZED = {"gangkeeper.dev/pod-resources": json.dumps({GPU: "8"})}


def gang(pods):
    return {"basic": {}} if pods is None else {"gang": {"minCount": pods}}


def group(pods=2, annotations=None, name="train", **spec):
    metadata = {"namespace": "team-a", "annotations": annotations}
    return make(API, "PodGroup", name, metadata, spec={"schedulingPolicy": gang(pods), **spec})


def workload(annotations=None, **sizes):
    groups = [{"name": name, "policy": gang(pods)} for name, pods in sizes.items()]
    metadata = {"namespace": "team-a", "annotations": annotations}
    return make(
        "scheduling.k8s.io/v1alpha1", "Workload", "train", metadata, spec={"podGroups": groups}
    )


def joining(name="train"):
    return template(schedulingGroup={"podGroupName": name})


def referring(name="workers", **more):
    return template(workloadRef={"name": "train", "podGroup": name, **more})


@pytest.mark.parametrize("obj", [group(0), workload(workers=0)])
def test_a_gang_needs_a_pod(obj):
    assert errors(reviewed(obj)) == ["count-invalid"]


@pytest.mark.parametrize("obj", [group(4), workload(driver=1, workers=4)])
def test_a_limit_binds_each_group(obj):
    assert errors(reviewed(obj, policy(limits={"maxPods": 3}))) == ["limit-pods"]
    assert errors(reviewed(obj, policy(limits={"maxPods": 4}))) == []


def test_a_basic_group_is_no_gang():
    in_rack = levels()
    in_rack["spec"]["topology"]["required"] = "rack"
    assert reviewed(group(2), in_rack).object["spec"]["schedulingConstraints"] == IN_RACK
    result = reviewed(group(None), *rack_nodes(), in_rack)
    assert (result.patch, result.findings) == ([], ())


def test_a_level_becomes_a_node_label_and_an_update_keeps_it():
    asking, cluster = group(2, {REQUIRED: "rack"}), (*rack_nodes(), levels())
    result = reviewed(asking, *cluster)
    assert (result.object["spec"]["schedulingConstraints"], found(result)) == (IN_RACK, ([], []))
    assert reviewed(asking, *cluster, old=result.object).object == result.object


def test_a_level_that_the_api_server_dropped_is_reported():
    environment = environment_of([*rack_nodes(), levels()], namespace="team-a", settings=Settings())
    result = validate(Request(group(2, {REQUIRED: "rack"}), None, "team-a"), environment, TODAY)
    assert "TopologyAwareWorkloadScheduling" in finding(result, "topology-not-applied").hint


def test_a_workload_takes_no_level():
    result = reviewed(workload({REQUIRED: "rack"}, workers=2), *rack_nodes(), levels())
    assert (result.patch, found(result)) == ([], ([], ["topology-not-applied"]))


@pytest.mark.parametrize(("pods", "denied"), [(2, []), (3, ["gang-does-not-fit"])])
def test_a_group_must_fit_its_level_whichever_object_gives_the_pods_size(pods, denied):
    sized = group(pods, SIZED, schedulingConstraints=IN_RACK)
    assert errors(reviewed(sized, *rack_nodes(), FIXED)) == denied
    bare = group(pods, schedulingConstraints=IN_RACK)
    assert errors(reviewed(job(pods, joining()), bare, *rack_nodes(), FIXED)) == denied


def test_a_job_needs_room_only_for_its_groups_minimum():
    assert found(reviewed(job(9, joining()), group(2), *rack_nodes(), FIXED)) == ([], [])
    assert found(reviewed(job(9, joining()), group(None), *rack_nodes(), FIXED)) == ([], [])


def test_too_few_pods_only_warn_since_others_may_join():
    assert found(reviewed(job(2, joining()), group(3))) == ([], ["minimum-above-pods"])
    assert found(reviewed(job(2, referring()), workload(workers=3))) == ([], ["minimum-above-pods"])


def test_a_group_that_can_still_be_made_warns_and_one_that_cannot_denies():
    result = reviewed(job(2, joining()), none_of(API, "PodGroup"))
    assert found(result) == ([], ["pod-group-missing"])
    result = reviewed(job(2, referring("wokers")), workload(workers=2))
    assert errors(result) == ["pod-group-missing"]
    assert "workers" in finding(result, "pod-group-missing").hint


def test_every_group_that_a_jobset_joins_is_judged():
    def with_workers(pods, minimum):
        both = jobset(jobs("driver", 1, joining("driver")), jobs(pods=pods, pod=joining()))
        return found(reviewed(both, group(1, name="driver"), group(minimum), *rack_nodes(), FIXED))

    assert with_workers(2, 2) == ([], [])
    assert with_workers(2, 3) == ([], ["minimum-above-pods"])
    assert with_workers(5, 5) == (["gang-does-not-fit"], [])


def test_each_replica_key_is_a_gang_of_its_own():
    halves = (jobs(key, 2, referring(podGroupReplicaKey=key)) for key in "ab")
    assert found(reviewed(jobset(*halves), workload(workers=4))) == ([], ["minimum-above-pods"])


def test_the_job_controllers_group_is_not_judged_again():
    user = "system:serviceaccount:kube-system:job-controller"
    assert reviewed(group(4), policy(limits={"maxPods": 3}), user=user).findings == ()


def test_a_job_of_1_37_states_its_own_gang_and_takes_its_level_there():
    def asking(pods, **stated):
        scheduling = {"schedulingPolicy": {"gang": stated}}
        return job(pods, annotations={REQUIRED: "rack"}, scheduling=scheduling)

    cluster = (*rack_nodes(), levels(), FIXED)
    result = reviewed(asking(2), *cluster)
    assert result.object["spec"]["scheduling"]["schedulingConstraints"] == IN_RACK
    assert (found(result), reviewed(result.object, *cluster).patch) == (([], []), [])
    assert errors(reviewed(asking(3), *cluster)) == ["gang-does-not-fit"]
    assert errors(reviewed(asking(3, minCount=2), *cluster)) == []
    assert errors(reviewed(asking(1, minCount=2), *cluster)) == ["minimum-above-pods"]


@pytest.mark.parametrize(("stated", "denied"), [(gang(1), ["limit-pods"]), (gang(None), [])])
def test_a_job_that_states_a_gang_is_reviewed(stated, denied):
    sweep = job(4, scheduling={"schedulingPolicy": stated})
    assert errors(reviewed(sweep, policy(limits={"maxPods": 3}))) == denied


def test_a_limit_binds_a_composite_group_as_a_whole():
    leaves = [{"name": name, "schedulingPolicy": gang(2)} for name in "ab"]
    inner = {"name": "inner", "podGroupTemplates": leaves}
    spec = {"compositePodGroupTemplates": [{"name": "all", "compositePodGroupTemplates": [inner]}]}
    composite = make("scheduling.k8s.io/v1beta1", "Workload", "train", spec=spec)
    assert errors(reviewed(composite, policy(limits={"maxPods": 3}))) == ["limit-pods"]
    assert errors(reviewed(composite, policy(limits={"maxPods": 4}))) == []


# The rest is what a control plane of Kubernetes 1.37.2 did.
BETA = "scheduling.k8s.io/v1beta1"
JOB_CONTROLLER = "system:serviceaccount:kube-system:job-controller"
STATED = {"schedulingPolicy": {"gang": {}}}
CONFINED = STATED | {"schedulingConstraints": IN_RACK}


def beta(obj):
    return {**obj, "apiVersion": BETA}


def one_rack(**more):
    return policy(topology=levels()["spec"]["topology"], limits={"widestLevel": "rack"}, **more)


def owned_by(owner, obj):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {"name": owner["metadata"]["name"], "uid": "1", "controller": True}
    return put(obj, ("metadata", "ownerReferences"), [reference])


def test_a_job_with_an_owner_gets_no_group_so_its_level_meets_no_limit():
    alone, cluster = job(2, scheduling=CONFINED), (*rack_nodes(), one_rack())
    assert found(reviewed(alone, *cluster)) == ([], [])
    nightly = owned_by(make("batch/v1", "CronJob", "nightly"), alone)
    assert found(reviewed(nightly, *cluster)) == (["limit-level"], ["gang-not-formed"])
    delegated = {"scheduling.k8s.io/group-template-name": "workers"}
    assert found(reviewed(update(nightly, ("metadata", "annotations"), delegated))) == ([], [])
    in_set = jobset(put(jobs(pods=2), ("template", "spec", "scheduling"), CONFINED))
    assert errors(reviewed(in_set, *cluster)) == ["limit-level"]


@pytest.mark.parametrize(
    ("completions", "minimum", "said"),
    [
        (2, {}, (["minimum-above-pods"], [])),
        (2, {"minCount": 2}, ([], [])),
        (6, {}, ([], ["minimum-above-pods"])),
        (6, {"minCount": 2}, ([], [])),
        (8, {}, ([], [])),
    ],
)
def test_a_jobs_gang_waits_for_its_parallelism_in_every_wave(completions, minimum, said):
    stated = job(4, scheduling={"schedulingPolicy": {"gang": minimum}})
    assert found(reviewed(put(stated, ("spec", "completions"), completions))) == said


@pytest.mark.parametrize(
    ("of_pods", "of_group", "denied"),
    [
        ("high", {}, True),
        ("", {"priorityClassName": "high"}, True),
        ("", {"priorityClassName": "gone", "priority": 5}, True),
        ("high", {"priorityClassName": "high"}, False),
        ("high", {"priorityClassName": "as-high"}, False),
        ("high", {"parentCompositePodGroupName": "all"}, False),
    ],
)
def test_pods_must_have_the_priority_of_their_group_from_1_37_on(of_pods, of_group, denied):
    classes = (priority_class("high", 100), priority_class("as-high", 100))
    member = job(2, put(joining(), ("spec", "priorityClassName"), of_pods))
    result = reviewed(member, beta(group(**of_group)), *classes)
    assert errors(result) == ["pod-group-mismatch"] * denied
    assert errors(reviewed(member, group(**of_group), *classes)) == []


def test_a_class_that_is_not_known_may_have_the_groups_priority():
    member = job(2, put(joining(), ("spec", "priorityClassName"), "high"))
    assert found(reviewed(member, beta(group()))) == ([], ["pod-group-mismatch"])


def test_the_pods_of_one_group_need_one_scheduler():
    def with_leader_on(name):
        leader = jobs("leader", 1, put(joining(), ("spec", "schedulerName"), name))
        return errors(reviewed(jobset(leader, jobs(pods=1, pod=joining())), group()))

    assert with_leader_on("packing") == ["pod-group-mismatch"]
    assert with_leader_on("default-scheduler") == []


@pytest.mark.parametrize("name", ["kai-scheduler", "yunikorn", "unheard-of"])
def test_a_level_binds_no_pods_of_another_scheduler(name):
    cluster = (*rack_nodes(), one_rack(), group(schedulingConstraints=IN_RACK))
    assert errors(reviewed(job(2, joining()), *cluster)) == []
    member = job(2, put(joining(), ("spec", "schedulerName"), name))
    assert errors(reviewed(member, *cluster)) == ["limit-level"]
    own = job(2, template(schedulerName=name), scheduling=CONFINED)
    assert errors(reviewed(own, *cluster)) == ["limit-level"]


def test_a_jobs_level_is_in_doubt_until_some_group_shows_that_levels_are_kept():
    stated = job(2, scheduling=CONFINED)
    assert found(reviewed(stated, group())) == ([], ["topology-not-applied"])
    assert found(reviewed(stated, group(schedulingConstraints=IN_RACK))) == ([], [])


def workload_of(owner, **group):
    """As the Job controller makes it."""
    templates = [{"name": "train-pgt-0", "schedulingPolicy": gang(2), **group}]
    reference = {"apiGroup": "batch", "kind": "Job", "name": owner["metadata"]["name"]}
    spec = {"controllerRef": reference, "podGroupTemplates": templates}
    return owned_by(owner, make(BETA, "Workload", "train-5d8f7b9c64", spec=spec))


@pytest.mark.parametrize("user", [JOB_CONTROLLER, "system:kube-controller-manager"])
def test_a_workload_that_has_lost_its_jobs_level_is_denied_only_under_a_limit(user):
    def said(owner, *policies, **group):
        return errors(reviewed(workload_of(owner, **group), owner, *policies, user=user))

    stated = job(2, scheduling=CONFINED)
    excepted = one_rack(exceptions=[{"names": [stated["metadata"]["name"]], "reason": "trial"}])
    assert said(stated, one_rack()) == ["limit-level"]
    assert said(stated, one_rack(), schedulingConstraints=IN_RACK) == []
    assert said(stated, excepted) == said(stated) == []
    assert said(job(2, scheduling=STATED), one_rack()) == []  # It was admitted with none.
    assert said(job(1, scheduling=CONFINED), one_rack()) == []


def test_no_limit_rests_on_a_group_of_the_job_controllers():
    member = job(2, joining("sweep-5d8f7b9c64-sweep-pgt-0-6bd7fd6789"))
    assert errors(reviewed(member, one_rack())) == ["limit-group"]
    assert errors(reviewed(member, policy(limits={"maxPods": 2}))) == []


def test_claims_that_a_group_shares_deny_no_fit():
    shared = [{"name": "fabric", "resourceClaimTemplateName": "fabric"}]
    result = reviewed(job(9, joining()), group(9, resourceClaims=shared), *rack_nodes(), FIXED)
    assert found(result) == ([], ["gang-does-not-fit"])


@pytest.mark.parametrize(("minimum", "cause"), [(5, "never-starts"), (None, "running")])
def test_why_speaks_of_a_group_under_the_job_whose_pods_name_it(minimum, cause, tmp_path):
    member, nodes = job(5, joining()), rack_nodes()
    places = [each["metadata"]["name"] for each in nodes if not minimum] + [""] * 5
    pods = [owned_by(member, pod(f"train-{index}", places[index])) for index in range(5)]
    pods = [put(each, ("spec", "schedulingGroup"), {"podGroupName": "train"}) for each in pods]
    state = [*KNOWN, *nodes, member, beta(group(minimum)), *pods]
    waiting = [
        (each["kind"], each["cause"]) for each in ask(tmp_path, state, "why", "-A")["results"]
    ]
    assert waiting == [("Job", cause)] * bool(minimum)
    assert ask(tmp_path, state, "why", "job/train")["results"][0]["cause"] == cause


def test_a_workload_is_not_listed_as_waiting(tmp_path):
    state = [*KNOWN, *rack_nodes(), workload(workers=2)]
    assert ask(tmp_path, state, "why", "-A")["results"] == []
    (answer,) = ask(tmp_path, state, "why", "workload.scheduling.k8s.io/train")["results"]
    assert "only describes groups" in answer["summary"]


def test_a_users_exception_reaches_the_workload_that_has_lost_its_level():
    limited = one_rack(exceptions=[{"users": ["ada"], "reason": "trial"}])

    def denials(submitter, annotations=None):
        owner = reviewed(
            job(2, annotations=annotations, scheduling=CONFINED), limited, user=submitter
        ).object
        return errors(reviewed(workload_of(owner), owner, limited, user=JOB_CONTROLLER)), owner

    said, adas = denials("ada")
    assert said == []
    assert denials("bob", adas["metadata"]["annotations"])[0] == ["limit-level"]


def test_a_job_whose_level_was_dropped_cannot_grow_past_the_limit():
    def sized(pods):
        stated = put(job(4, scheduling=CONFINED), ("spec", "parallelism"), pods)
        return put(stated, ("metadata", "uid"), "1")

    def denials(**group):
        cluster = (*rack_nodes(), one_rack(), workload_of(sized(1), **group))
        return errors(reviewed(sized(2), *cluster, old=sized(1)))

    assert (denials(), denials(schedulingConstraints=IN_RACK)) == (["limit-level"], [])


def test_a_gang_that_kueue_may_shrink_needs_room_only_for_that_size():
    annotations = {"kueue.x-k8s.io/job-min-parallelism": "2"}
    stated = job(8, annotations=annotations, scheduling=STATED)
    queued = put(stated, ("metadata", "labels"), {"kueue.x-k8s.io/queue-name": "research"})
    assert errors(reviewed(stated, *rack_nodes(), FIXED)) == ["gang-does-not-fit"]
    assert errors(reviewed(queued, *rack_nodes(), FIXED)) == []


@pytest.mark.parametrize("own", [{"priorityClassName": "high"}, {"schedulerName": "packing"}])
def test_a_role_with_no_pods_need_not_match_its_group(own):
    idle = jobs("spare", 1, update(joining(), ("spec",), own)) | {"replicas": 0}
    both = jobset(jobs(pods=2, pod=joining()), idle)
    assert errors(reviewed(both, beta(group()), priority_class("high", 100))) == []


def test_the_pods_of_one_group_need_one_preemption_policy():
    polite = priority_class("polite", 0, preemptionPolicy="Never")
    leader = jobs("leader", 1, put(joining(), ("spec", "priorityClassName"), "polite"))
    both = jobset(leader, jobs(pods=1, pod=joining()))
    assert errors(reviewed(both, beta(group()), polite)) == ["pod-group-mismatch"]


@pytest.mark.parametrize("chosen", [gang(2), gang(None)])
def test_a_level_whose_label_no_node_has_holds_no_pod(chosen):
    mistyped = {"topology": [{"key": "example.com/rak"}]}
    scheduling = {"schedulingPolicy": chosen, "schedulingConstraints": mistyped}
    own = job(2, annotations={REQUIRED: "none"}, scheduling=scheduling)
    assert errors(reviewed(own, *rack_nodes(), FIXED)) == ["gang-does-not-fit"]
    written = group(2, schedulingConstraints=mistyped)
    assert errors(reviewed(written, *rack_nodes(), FIXED)) == ["gang-does-not-fit"]
    growing = policy("pools", nodePools=[{"name": "new", "labels": {"pool": "new"}}])
    assert errors(reviewed(written, *rack_nodes(), FIXED, growing)) == []


def test_a_group_that_was_written_by_hand_waits_in_every_wave_too():
    sweep = put(job(4, joining()), ("spec", "completions"), 6)
    assert found(reviewed(sweep, group(4))) == ([], ["minimum-above-pods"])


def test_a_jobset_is_told_that_its_jobs_get_no_gang():
    in_set = jobset(put(jobs(pods=2), ("template", "spec", "scheduling"), STATED))
    assert found(reviewed(in_set)) == ([], ["gang-not-formed"])


def test_capacity_lets_the_minimum_follow_the_size(tmp_path):
    file = write(tmp_path / "job.yaml", job(2, scheduling={"schedulingPolicy": gang(2)}))
    levels = ask(tmp_path, [*KNOWN, *rack_nodes()], "capacity", "-f", file)["levels"]
    assert levels[-1]["now"] == 4


def test_why_says_that_too_few_pods_are_left_and_lists_no_basic_group(tmp_path):
    member = job(4, joining())
    left = owned_by(
        member, put(pod("train-0"), ("spec", "schedulingGroup"), {"podGroupName": "train"})
    )
    state = [*KNOWN, *rack_nodes(), member, beta(group(4)), left, beta(group(None, name="loose"))]
    (answer,) = ask(tmp_path, state, "why", "-A")["results"]
    assert "needs 4 pods at once and has 1" in answer["summary"]
