"""What `why` and `capacity` promise: holders, remedies and sizes on a busy cluster."""

import json

import pytest

from tests.capacity.builders import priority_class
from tests.policy.builders import volcano_job
from tests.questions.builders import (
    KNOWN,
    KUEUE,
    SCHEDULERS,
    ask,
    cluster_queue,
    installation,
    job_on,
    nodes,
    owned,
    pod,
    stored,
)
from tests.support import GPU, QUEUE_KEY, REQUIRED, make, policy, queue, runtime, stage, write
from tests.workloads.test_job import IN_KUEUE, VOLCANO_MINIMUM, job, template
from webhook.cluster import core
from webhook.kube.patch import put, update
from webhook.live.essentials import ESSENTIALS
from webhook.questions.variants import resized, size_fields
from webhook.registry import BUILT_IN

POD = ("--pod", f"{GPU}=8", "--queue", "research")
on_each = pytest.mark.parametrize("scheduler", SCHEDULERS)


@pytest.fixture
def why(tmp_path):
    return lambda state, name="trainjob/train": ask(tmp_path, [*KNOWN, *state], "why", name)[
        "results"
    ][0]


@pytest.fixture
def widest(tmp_path):
    def widest(state, like=None):
        flags = ("--like", write(tmp_path / "job.yaml", like)) if like else POD
        return ask(tmp_path, [*KNOWN, *state], "capacity", *flags)["levels"][-1]

    return widest


def busy(scheduler, *jobs, gpus=1000, sizes=(2, 2)):
    """Each job is given with the nodes that it runs on."""
    cluster = [*nodes(sizes), *installation(scheduler, gpus)]
    return [*cluster, *(obj for job, on in jobs for obj in stored(scheduler, job, cluster, on))]


def changed(state, kind, name, path, value):
    return [
        put(o, path, value) if (o["kind"], o["metadata"]["name"]) == (kind, name) else o
        for o in state
    ]


def needed(answer):
    return {each["name"] for each in answer["holders"] if each["sufficient"]}


def remedies(answer):
    return {each["action"]: each for each in answer["remedies"]}


@on_each
def test_the_smallest_set_is_in_one_rack_and_names_nobody_whose_end_is_no_help(why, scheduler):
    strays = [pod(f"a-{n}", f"a{n % 2}", 1, "team-b") for n in range(4)]
    strays += [pod("wide", "b0", 1, "team-b"), pod("lone", "c0", 8, "team-b")]
    state = [*busy(scheduler, (job_on(scheduler, 2, "rack"), ()), sizes=(2, 2, 1)), *strays]
    answer = why(state)
    assert [(each["name"], each["sufficient"]) for each in answer["holders"]] == [("wide", True)]
    assert "team-b" not in json.dumps([answer["summary"], answer["help"]])


@on_each
def test_the_advice_is_a_size_and_a_level_that_a_program_can_set(why, scheduler):
    strays = [pod("one", "a0", 1), pod("two", "b0", 1)]
    state = [*busy(scheduler, (job_on(scheduler, 3, "rack"), ()), sizes=(3, 3)), *strays]
    found = remedies(why(state))
    assert found["resize"]["set"] == [{"path": ["spec", "trainer", "numNodes"], "value": 2}]
    assert found["relevel"]["set"] == [
        {"path": ["metadata", "annotations", REQUIRED], "value": "block"}
    ]
    assert remedies(why([*state, policy(limits={"widestLevel": "rack"})])).keys() == {"resize"}


@on_each
def test_a_cordon_that_no_holder_makes_up_for(why, scheduler):
    state = busy(scheduler, (job_on(scheduler, 4), ()))
    answer = why(changed(state, "Node", "b1", ("spec", "unschedulable"), True))
    assert (answer["cause"], answer["holders"]) == ("never-starts", [])
    assert "cordoned (b1)" in answer["summary"]
    assert [each["name"] for each in remedies(answer)["edit"]["objects"]] == ["b1"]


@on_each
def test_a_waiting_job_that_would_take_the_room_first_must_end_too(why, scheduler):
    holder = job_on(scheduler, 4, name="holder"), ["a0", "a1", "b0", "b1"]
    waiting = ((job_on(scheduler, 3, name=name), ()) for name in ("early", "train", "late"))
    state = busy(scheduler, holder, *waiting)
    kind = "Workload" if scheduler == "kueue" else "PodGroup"
    state = created_in_order(state, kind, "early", "train", "late")
    assert needed(why(state)) == {"holder", "early"}


@on_each
def test_a_waiting_job_that_leaves_enough_is_not_named(why, scheduler):
    holder = job_on(scheduler, 4, name="holder"), ["a0", "a1", "b0", "b1"]
    waiting = ((job_on(scheduler, 2, name=name), ()) for name in ("early", "train"))
    assert needed(why(busy(scheduler, holder, *waiting))) == {"holder"}


def created_in_order(state, kind, *names):
    for hour, name in enumerate(names):
        at = f"2027-01-01T0{hour}:00:00Z"
        state = changed(state, kind, name, ("metadata", "creationTimestamp"), at)
    return state


@pytest.mark.parametrize(
    ("scheduler", "slips_in"), [("kai", True), ("volcano", True), ("kueue", False)]
)
def test_a_later_and_smaller_job_slips_in_while_a_holders_pods_go_one_by_one(
    why, scheduler, slips_in
):
    holder = job_on(scheduler, 4, name="holder"), ["a0", "a1", "b0", "b1"]
    state = busy(
        scheduler, holder, (job_on(scheduler, 4), ()), (job_on(scheduler, 1, name="late"), ())
    )
    state = created_in_order(
        state, "Workload" if scheduler == "kueue" else "PodGroup", "train", "late"
    )
    assert needed(why(state)) == {"holder", *["late"] * slips_in}


def test_the_waiting_pods_of_a_job_that_runs_would_take_the_room_too(why):
    holder, elastic = (job_on("volcano", 2, name=name) for name in ("holder", "elastic"))
    state = busy(
        "volcano",
        (holder, ["a0", "a1"]),
        (elastic, ["b0", "b1"]),
        (job_on("volcano", 2, "rack"), ()),
    )
    (extra,) = (each for each in state if each["metadata"]["name"] == "elastic-1")
    extra = update(put(extra, ("metadata", "name"), "elastic-2"), ("spec",), {"nodeName": None})
    state = [
        *changed(state, "Node", "b1", ("spec", "unschedulable"), True),
        extra | {"status": {"phase": "Pending"}},
    ]
    assert needed(why(state)) == {"holder", "elastic"}


def test_no_smaller_size_is_promised_where_another_job_would_take_the_room(why):
    state = busy(
        "volcano", (job_on("volcano", 4), ()), (job_on("volcano", 3, name="other"), ()), gpus=32
    )
    state = changed(
        [*state, pod("stray", "a0")], "PodGroup", "train", ("status", "phase"), "Inqueue"
    )
    for name, gpus in (("train", 32), ("other", 24)):
        state = changed(state, "PodGroup", name, ("spec", "minResources"), {GPU: gpus})
    assert "resize" not in remedies(why(state))
    alone = [each for each in state if not each["metadata"]["name"].startswith("other")]
    assert remedies(why(alone))["resize"]["pods"] == 3


def test_of_workloads_of_one_second_kueue_takes_the_lower_uid_first(why):
    state = busy("kueue", *((job_on("kueue", 4, name=name), ()) for name in ("other", "train")))
    state = changed(
        [*state, pod("stray", "a0")],
        "ClusterQueue",
        "gpus",
        ("spec", "queueingStrategy"),
        "StrictFIFO",
    )
    state = [
        put(o, ("spec", "queueName"), "research") if o["kind"] == "Workload" else o for o in state
    ]
    state = changed(state, "Workload", "train", ("metadata", "uid"), "5")
    first, last = (changed(state, "Workload", "other", ("metadata", "uid"), uid) for uid in "19")
    assert (why(first)["cause"], why(last)["cause"]) == ("behind", "nodes-full")


@pytest.mark.parametrize(("queue", "is_noticed"), [("gpus", True), ("another", False)])
def test_kueue_does_not_notice_that_a_pinned_job_of_another_cohort_has_ended(
    why, queue, is_noticed
):
    holder = job_on("kueue", 4, name="holder"), ["a0", "a1", "b0", "b1"]
    state = busy("kueue", holder, (job_on("kueue", 2), ()))
    state = changed(state, "Workload", "holder", ("status", "admission", "clusterQueue"), queue)
    pinned = ("metadata", "annotations", "kueue.x-k8s.io/podset-unconstrained-topology")
    state = [put(each, pinned, "true") if each["kind"] == "Pod" else each for each in state]
    tried = {"type": "QuotaReserved", "status": "False", "message": "it doesn't allow to fit"}
    answer = why(changed(state, "Workload", "train", ("status", "conditions"), [tried]))
    assert [each["sufficient"] for each in answer["holders"]] == [is_noticed]
    assert ("create it again" in str(answer["evidence"])) != is_noticed


def test_nothing_is_promised_where_too_many_wait_to_try_them(why, monkeypatch):
    monkeypatch.setattr("webhook.questions.holders.most_trials", lambda _: 2)
    holder = job_on("kai", 4, name="holder"), ["a0", "a1", "b0", "b1"]
    waiting = ((job_on("kai", 3, name=name), ()) for name in ("a", "b", "c", "train"))
    answer = why(busy("kai", holder, *waiting))
    assert [(each["name"], each["sufficient"]) for each in answer["holders"]] == [("holder", False)]
    assert "Other jobs wait too" in answer["evidence"][0]


def test_a_holder_shows_its_time_limit(why):
    holder = put(pod("timed", "a0"), ("spec", "activeDeadlineSeconds"), 3600)
    holder = put(holder, ("status", "startTime"), "2027-01-01T10:00:00Z")
    (first,) = why([*busy("kai", (job_on("kai", 4), ())), holder])["holders"]
    assert (first["timeLimitSeconds"], first["endsBy"]) == (3600, "2027-01-01T11:00:00Z")


def test_a_host_port_that_another_pod_has(widest):
    ports = [{"containerPort": 9000, "hostPort": 9000}]
    stage = ("spec", "template", "spec", "replicatedJobs", 0, "template", "spec", "template")
    at = (*stage, "spec", "containers", 0, "ports")
    state = changed(busy("volcano"), "ClusterTrainingRuntime", "gang", at, ports)
    # Trainer replaces the ports of a torch job.
    state = changed(state, "ClusterTrainingRuntime", "gang", ("spec", "mlPolicy"), {"numNodes": 1})
    other = put(pod("exporter", "a0", 0), ("spec", "containers", 0, "ports"), ports)
    assert widest([*state, other], job_on("volcano", 2))["now"] == 3


def test_pods_that_are_placed_and_do_not_run_yet(why):
    state = busy("kai", (job_on("kai", 2), ["a0", "a1"]))
    pulling = [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]
    answer = why(
        changed(
            state, "Pod", "train-0", ("status",), {"phase": "Pending", "containerStatuses": pulling}
        )
    )
    assert (answer["cause"], "ImagePullBackOff" in answer["summary"]) == ("starting", True)


@pytest.mark.parametrize(("beside", "cause"), [([], "starting"), ([{"running": {}}], "running")])
def test_a_pod_that_keeps_crashing_has_not_started_unless_only_a_sidecar_does(beside, cause, why):
    states = [{"waiting": {"reason": "CrashLoopBackOff"}}, *beside]
    status = {"phase": "Running", "containerStatuses": [{"state": each} for each in states]}
    state = changed(
        busy("kai", (job_on("kai", 2), ["a0", "a1"])), "Pod", "train-0", ("status",), status
    )
    assert (
        why([ESSENTIALS[core.POD](e) if e["kind"] == "Pod" else e for e in state])["cause"] == cause
    )


def test_a_stopped_queue_and_an_admission_check_hold_a_job(why):
    state = busy("kueue", (job_on("kueue", 2), ()))
    answer = why(changed(state, "LocalQueue", "research", ("spec", "stopPolicy"), "Hold"))
    assert answer["cause"] == "held"
    assert remedies(answer)["edit"]["set"] == [{"path": ["spec", "stopPolicy"], "value": "None"}]
    status = {
        "admission": {"clusterQueue": "gpus"},
        "conditions": [{"type": "QuotaReserved", "status": "True"}],
        "admissionChecks": [{"name": "provisioning", "state": "Pending"}],
    }
    answer = why(changed(state, "Workload", "train", ("status",), status))
    assert (answer["cause"], "provisioning is Pending" in answer["summary"]) == ("held", True)


def test_in_strict_order_a_higher_priority_is_ahead_and_nothing_new_starts(why, widest):
    state = busy("kueue", *((job_on("kueue", 2, name=name), ()) for name in ("train", "urgent")))
    state = changed(state, "ClusterQueue", "gpus", ("spec", "queueingStrategy"), "StrictFIFO")
    for name, priority in (("train", 0), ("urgent", 9)):
        state = changed(
            state, "Workload", name, ("spec",), {"queueName": "research", "priority": priority}
        )
    answer = why(state)
    assert (answer["cause"], answer["position"], needed(answer)) == ("behind", 2, {"urgent"})
    assert "urgent" not in answer["summary"]
    assert widest(state)["now"] == 0


def test_quota_that_could_be_borrowed_is_not_called_unused(why):
    state = busy(
        "kueue", (job_on("kueue", 2, name="first"), ["a0", "a1"]), (job_on("kueue", 2), ())
    )
    state = [o for o in state if o["kind"] != "ClusterQueue"]
    state += [
        cluster_queue(name, gpus, cohortName="all") for name, gpus in (("gpus", 16), ("b", 8))
    ]
    assert 'queue "gpus" has 8 left with all that it can borrow' in why(state)["summary"]


def workload(name, pods, *owners, **request):
    template = {"spec": pod("any")["spec"]}
    pod_set = {"name": "main", "count": pods, "template": template, "topologyRequest": request}
    metadata = {"namespace": "team-a", "ownerReferences": list(owners)}
    return make(
        KUEUE, "Workload", name, metadata, spec={"queueName": "research", "podSets": [pod_set]}
    )


def test_a_workload_answers_for_a_kind_that_only_kueue_reads(why, tmp_path):
    owner = {"apiVersion": "example.com/v1", "kind": "Render", "name": "film", "controller": True}
    state = [*busy("kueue"), workload("render-film", 2, owner, required="example.com/rack")]
    state += [pod("one", "a0", 1), pod("two", "b0", 1)]
    for name in ("workload/render-film", "render/film"):
        answer = why(state, name)
        assert (answer["name"], answer["cause"], len(needed(answer))) == (
            "render-film",
            "fragmented",
            1,
        )
    assert [each["name"] for each in ask(tmp_path, [*KNOWN, *state], "why")["results"]] == [
        "render-film"
    ]


def test_a_group_of_plain_pods_is_one_job(why):
    members = [pod(f"rank-{n}") for n in range(3)]
    owners = ({"apiVersion": "v1", "kind": "Pod", "name": f"rank-{n}"} for n in range(3))
    state = busy("kueue", (job_on("kueue", 1, name="first"), ["a0"]), gpus=24)
    answer = why([*state, *members, workload("ranks", 3, *owners)], "pod/rank-1")
    assert (answer["name"], answer["cause"], needed(answer)) == ("ranks", "quota", {"first"})


def test_a_pod_of_an_unknown_kind_belongs_to_its_workload(why):
    render = make("example.com/v1", "Render", "film")
    admitted = put(
        owned(workload("render-film", 1), render), ("status", "admission"), {"clusterQueue": "gpus"}
    )
    state = [*busy("kueue"), admitted, owned(pod("frame", "a0"), render)]
    assert why(state, "pod/frame")["cause"] == "running"


def test_the_waiting_pods_of_another_queue_lessen_a_share_by_weight(widest):
    conf = {"actions": "allocate", "tiers": [{"plugins": [{"name": "proportion"}]}]}
    settings = make(
        "v1",
        "ConfigMap",
        "volcano-scheduler-configmap",
        {"namespace": "volcano-system"},
        data={"volcano-scheduler.conf": json.dumps(conf)},
    )
    state = [*busy("volcano", (job_on("volcano", 5, name="huge"), ())), settings, queue("other")]
    assert widest(changed(state, "PodGroup", "huge", ("spec", "queue"), "other"))["now"] == 2


def test_kai_takes_back_a_queues_quota_from_those_that_can_be_preempted(widest):
    state = busy("kai", *((job_on("kai", 1, name=on), [on]) for on in ("a0", "a1", "b0", "b1")))
    (research,) = (o for o in state if o["kind"] == "Queue")
    research = put(research, ("spec", "resources", "gpu", "quota"), 16)
    state = [o for o in state if o["kind"] != "Queue"]
    state = [put(o, ("spec", "queue"), "other") if o["kind"] == "PodGroup" else o for o in state]
    state += [research, put(research, ("metadata", "name"), "other")]
    assert [widest(state)[key] for key in ("now", "withPreemption")] == [0, 2]
    at = ("spec", "preemptibility")
    fixed = [put(o, at, "non-preemptible") if o["kind"] == "PodGroup" else o for o in state]
    assert widest(fixed)["withPreemption"] == 0


def test_kai_moves_smaller_pods_together_for_a_larger_one(widest):
    halves = ((job_on("kai", 1, name=on, gpus=4), [on]) for on in ("a0", "a1"))
    state = busy("kai", *halves, sizes=(2,))
    assert [widest(state)[key] for key in ("now", "withPreemption")] == [0, 1]
    pair = busy("kai", (job_on("kai", 2, name="pair", gpus=4), ["a0", "a1"]), sizes=(2,))
    level = ("spec", "topologyConstraint"), {"preferredTopologyLevel": "rack"}
    confined = changed(pair, "PodGroup", "pair", *level)
    assert [widest(each)["withPreemption"] for each in (pair, confined)] == [1, 0]


def test_kai_moves_a_pod_out_of_a_rack_that_a_gang_requires(tmp_path):
    state = busy("kai", *((job_on("kai", 1, name=on), [on]) for on in ("a0", "b0")))
    levels = ask(tmp_path, [*KNOWN, *state], "capacity", *POD)["levels"]
    (rack,) = (each for each in levels if each["name"] == "rack")
    assert (rack["now"], rack["withPreemption"]) == (1, 2)


def with_preemption(state):
    conf = {"actions": "enqueue, allocate, preempt", "tiers": [{"plugins": [{"name": "capacity"}]}]}
    data, here = {"volcano-scheduler.conf": json.dumps(conf)}, {"namespace": "volcano-system"}
    classes = (priority_class(name, value) for name, value in (("low", 0), ("urgent", 9)))
    return [
        *state,
        *classes,
        make("v1", "ConfigMap", "volcano-scheduler-configmap", here, data=data),
    ]


URGENT = template("volcano", {QUEUE_KEY: "research"}, priorityClassName="urgent")


def test_a_job_with_a_priority_needs_room_in_its_queue_for_the_totals_that_volcano_adds(widest):
    state = with_preemption(busy("volcano", (job_on("volcano", 2), ()), gpus=24))
    state = changed(state, "PodGroup", "train", ("status", "phase"), "Inqueue")
    state = changed(state, "PodGroup", "train", ("spec", "minResources"), {GPU: 16})
    assert widest(state, job(2, URGENT, {VOLCANO_MINIMUM: "2"}))["now"] == 1


@pytest.mark.parametrize(("capability", "pods"), [(32, 4), (8, 0)])
def test_volcano_evicts_nothing_in_a_queue_that_is_over_its_capability(widest, capability, pods):
    state = with_preemption(busy("volcano", (job_on("volcano", 4), ["a0", "a1", "b0", "b1"])))
    state = changed(state, "Queue", "research", ("spec", "capability", GPU), capability)
    state = changed(
        state,
        "ClusterTrainingRuntime",
        "gang",
        ("spec",),
        runtime(stage(pod={"priorityClassName": "urgent"}))["spec"],
    )
    assert widest(state, job_on("volcano", 2))["withPreemption"] == pods


@on_each
def test_capacity_is_the_same_under_any_modes(tmp_path, scheduler):
    state, limits = [*KNOWN, *busy(scheduler)], {"maxPods": 3}
    watching = policy(limits=limits, mode="audit", builtinMode="audit", mutate=False)
    answers = [
        ask(tmp_path, [*state, each], "capacity", *POD)
        for each in (policy(limits=limits), watching)
    ]
    assert answers[0] == answers[1]
    assert [level["ever"] for level in answers[1]["levels"]][-3:] == [2, 3, 3]


def test_an_elastic_job_keeps_its_minimum_as_it_shrinks():
    elastic = volcano_job(5, minAvailable=3)
    (field,) = size_fields(elastic, BUILT_IN)
    sizes = [resized(elastic, field, size, size - 5, BUILT_IN) for size in (2, 3, 4, 6)]
    assert [each["spec"]["minAvailable"] for each in sizes] == [2, 3, 3, 4]


@pytest.mark.parametrize(("has_topology", "pods"), [(False, 2), (True, 0)])
def test_behind_kueue_kube_scheduler_evicts_unless_the_nodes_are_picked(widest, has_topology, pods):
    state = [
        *busy("kueue", sizes=(2,)),
        pod("one", "a0"),
        pod("two", "a1"),
        priority_class("urgent", 9),
    ]
    if not has_topology:
        state = changed(state, "ResourceFlavor", "gpu", ("spec",), {})
    like = job(
        2,
        template(priorityClassName="urgent", subdomain="peers"),
        labels=IN_KUEUE,
        completionMode="Indexed",
    )
    assert [widest(state, like)[key] for key in ("now", "withPreemption")] == [0, pods]


def test_a_job_that_waits_for_the_same_quota_is_named_even_if_the_holder_frees_enough(why):
    holder = job_on("kueue", 4, name="holder"), ["a0", "a1", "b0", "b1"]
    waiting = ((job_on("kueue", 2, name=name), ()) for name in ("early", "train"))
    state = created_in_order(busy("kueue", holder, *waiting, gpus=16), "Workload", "early", "train")
    assert needed(why(state)) == {"holder", "early"}
