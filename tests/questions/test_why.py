"""`why` on small states. test_why_observed.py has those that real schedulers made."""

import re

import pytest

from tests import acceptance
from tests.questions.builders import (
    KNOWN,
    SCHEDULERS,
    ask,
    cluster_queue,
    installation,
    job_on,
    nodes,
    pod,
    stored,
)
from tests.support import GPU, ROOT, TODAY, gangkeeper, make, pod_group, policy, reviewed, write
from webhook import environment_of
from webhook.kube.patch import put
from webhook.questions import why as question
from webhook.questions.present import Present
from webhook.registry import BUILT_IN

ASKED = (*BUILT_IN.job_kinds, *BUILT_IN.group_kinds)
on_each = pytest.mark.parametrize("scheduler", SCHEDULERS)


@pytest.fixture
def why(tmp_path):
    def why(state, name="trainjob/train"):
        (result,) = ask(tmp_path, [*KNOWN, *state], "why", name)["results"]
        return result

    return why


def scene(scheduler, job, gpus=1000, others=(), on=()):
    cluster = [*nodes(), *installation(scheduler, gpus)]
    for name, size, places in others:
        cluster += stored(
            scheduler, job_on(scheduler, len(places), None, name, size), cluster, places
        )
    return [*cluster, *stored(scheduler, job, cluster, on)]


def holders(answer):
    return [(each["name"], each["amount"]) for each in answer["holders"] if each["sufficient"]]


def edited(state, kind, path, value):
    return [
        put(o, path, value)
        if (o["kind"], o.get("metadata", {}).get("name")) == (kind, "train")
        else o
        for o in state
    ]


@on_each
def test_quota_that_others_hold(why, scheduler):
    answer = why(scene(scheduler, job_on(scheduler, 2), 24, [("first", 8, ["a0", "a1"])]))
    assert answer["cause"] == "quota"
    assert "has 8 unused, so it is 8 short" in answer["summary"]
    assert holders(answer) == [("first", f"16 {GPU}")]


@on_each
def test_no_rack_has_room(why, scheduler):
    others = [("small", 1, ["a0"]), ("half", 4, ["b0", "b1"])]
    answer = why(scene(scheduler, job_on(scheduler, 2, "rack", gpus=6), others=others[1:]))
    assert answer["cause"] == "other", "rack a is free"
    answer = why(
        scene(scheduler, job_on(scheduler, 2, "rack"), others=[others[0], ("one", 4, ["b0"])])
    )
    assert answer["cause"] == "fragmented"
    assert "room for 1 of its 2 pods" in answer["summary"]
    assert holders(answer) in ([("small", f"1 {GPU}")], [("one", f"4 {GPU}")])
    assert "block" in answer["help"]


@on_each
def test_free_gpus_that_no_one_node_has(why, scheduler):
    others = [("spread", 2, ["a0", "a1", "b0", "b1"])]
    answer = why(scene(scheduler, job_on(scheduler, 2), others=others))
    assert (answer["cause"], holders(answer)) == ("fragmented", [("spread", f"8 {GPU}")])
    assert f"free 24 {GPU}" in answer["summary"]


@on_each
def test_a_full_cluster(why, scheduler):
    answer = why(scene(scheduler, job_on(scheduler, 2), others=[("big", 8, ["a0", "a1", "b0"])]))
    assert (answer["cause"], holders(answer)) == ("nodes-full", [("big", f"24 {GPU}")])


@on_each
def test_what_can_never_start_is_told_so_under_any_policy(why, scheduler):
    lenient = policy(builtinMode="audit", rules={"gang-does-not-fit": "ignore"})
    for job in (job_on(scheduler, 3, "rack"), job_on(scheduler, 2, queue="reserach")):
        assert why([lenient, *scene(scheduler, job)])["cause"] == "never-starts"


@on_each
def test_a_limit_that_came_later_holds_up_no_job(why, scheduler):
    state = scene(scheduler, job_on(scheduler, 2), 24, [("first", 8, ["a0", "a1"])])
    assert why([policy(limits={"maxPods": 1}), *state])["cause"] == "quota"


@on_each
def test_running_and_ended(why, scheduler):
    state = scene(scheduler, job_on(scheduler, 2), on=["a0", "a1"])
    assert why(state)["cause"] == "running"
    ending = {"conditions": [{"type": "Complete", "status": "True"}]}
    assert why(edited(state, "TrainJob", ("status",), ending))["cause"] == "ended"


def test_suspended_by_a_person_and_deactivated_in_kueue(why):
    assert why(scene("volcano", job_on("volcano", 2, suspend=True)))["cause"] == "suspended"
    state = scene("kueue", job_on("kueue", 2))
    assert why(state)["cause"] != "suspended"
    assert why(edited(state, "Workload", ("spec", "active"), False))["cause"] == "suspended"


def refusal(message):
    about = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "name": "train"}
    fields = {"type": "Warning", "reason": "FailedCreate", "involvedObject": about}
    return make("v1", "Event", "e", {"namespace": "team-a"}, message=message, **fields)


def without_pods(state):
    return [
        o for o in state if not (o["kind"] == "Pod" and o["metadata"]["name"].startswith("train"))
    ]


def test_pods_that_are_refused_and_an_event_that_has_been_overtaken(why):
    state = scene("kai", job_on("kai", 2))
    event = refusal('pods "train-0" is forbidden: admission webhook "images" denied the request')
    answer = why([event, *without_pods(state)])
    assert answer["cause"] == "pods-refused"
    assert 'admission webhook "images" denied' in answer["summary"]
    assert why([event, *state])["cause"] != "pods-refused"


def test_an_event_from_an_eviction_is_not_taken_for_a_refusal(why):
    state = scene("kueue", job_on("kueue", 2), 24, [("first", 8, ["a0", "a1"])])
    assert why([refusal("JobSet is invalid: field is immutable"), *state])["cause"] == "quota"


def test_a_resource_quota_that_others_use(why):
    key = f"requests.{GPU}"
    quota = make(
        "v1", "ResourceQuota", "gpus", spec={"hard": {key: 24}}, status={"used": {key: 16}}
    )
    state = [
        quota,
        *without_pods(scene("kai", job_on("kai", 2), others=[("first", 8, ["a0", "a1"])])),
    ]
    event = refusal(f"forbidden: exceeded quota: gpus, requested: {key}=8, used: {key}=24")
    for answer in (why(state), why([event, *state])):
        assert (answer["cause"], holders(answer)) == ("quota", [("first", f"16 {GPU}")])


def test_no_controller_has_made_anything(why):
    assert why([*nodes(), *installation("kai"), job_on("kai", 2)])["cause"] == "pods-refused"


def kueue_says(state, message):
    condition = {
        "type": "QuotaReserved",
        "status": "False",
        "reason": "Pending",
        "message": message,
    }
    return edited(state, "Workload", ("status", "conditions"), [condition])


def test_where_the_scheduler_says_otherwise(why):
    lack = "insufficient unused quota for nvidia.com/gpu in flavor gpu, 8 more needed"
    agreed = why(kueue_says(scene("kueue", job_on("kueue", 2), 24, [("a", 8, ["a0", "a1"])]), lack))
    assert (agreed["scheduler"][0]["message"], agreed["difference"]) == (lack, None)
    unseen = why(kueue_says(scene("kueue", job_on("kueue", 2)), lack))
    assert unseen["cause"] == "quota"
    assert "could start now" in unseen["difference"]
    hopeless = why(kueue_says(scene("kueue", job_on("kueue", 3, "rack")), lack))
    assert hopeless["cause"] == "never-starts"
    assert "waiting would not be enough" in hopeless["difference"]


def test_quota_that_a_neighbour_in_the_cohort_has_borrowed(why):
    state = scene("kueue", job_on("kueue", 2), others=[("borrower", 8, ["a0", "a1", "b0"])])
    state = [o for o in state if o["kind"] != "ClusterQueue"]
    state += [cluster_queue(name, 16, cohortName="all") for name in ("gpus", "theirs")]
    where = ("status", "admission", "clusterQueue")
    state = [
        put(o, where, "theirs") if o["kind"] == "Workload" and o["status"] else o for o in state
    ]
    answer = why(state)
    assert (answer["cause"], answer["holders"][0]["where"]) == ("quota", "queue theirs")
    assert answer["also"], "the nodes are full too"


def test_a_researcher_who_sees_no_other_job_still_learns_of_the_quota(tmp_path):
    used = {"flavorsReservation": [{"name": "gpu", "resources": [{"name": GPU, "total": "24"}]}]}
    state = scene("kueue", job_on("kueue", 2), 24)
    state = [{**o, "status": used} if o["kind"] == "ClusterQueue" else o for o in state]
    (answer,) = ask(tmp_path, state, "why", "trainjob/train")["results"]
    assert answer["cause"] == "quota"
    assert f"16 {GPU}" in answer["summary"]
    assert answer["unseen"]


def test_a_group_by_hand_and_any_part_of_a_job_can_be_named(why):
    group = pod_group(2, {GPU: 8}, name="manual", queue="research")
    members = [
        pod(f"m{i}", f"a{i}", annotations={"scheduling.k8s.io/group-name": "manual"})
        for i in (0, 1)
    ]
    state = [*scene("volcano", job_on("volcano", 3)), group, *members]
    assert why(state, "pg/manual")["cause"] == "running"
    for name in ("pod/train-0", "jobsets.jobset.x-k8s.io/train", "PodGroup/train"):
        assert (why(state, name)["kind"], why(state, name)["cause"]) == ("TrainJob", "nodes-full")


def test_the_list_has_the_waiting_gangs_oldest_first(tmp_path):
    state = scene("kueue", job_on("kueue", 2), 24, [("first", 8, ["a0", "a1"])])
    late = stored("kueue", job_on("kueue", 9, name="late\x1b"), state)
    created = ("metadata", "creationTimestamp")
    state = [
        *edited(state, "TrainJob", created, "2027-01-15T09:00:00Z"),
        put(late[0], created, "2027-01-15T11:55:00Z"),
    ]
    header = make(
        "gangkeeper.dev/v1alpha1", "Snapshot", "", formatVersion=1, takenAt="2027-01-15T12:00:00Z"
    )
    lines = ask(tmp_path, [header, *KNOWN, *state], "why", "-A", output="text").splitlines()
    assert [line.split()[:4] for line in lines[1:3]] == [
        ["team-a", "trainjob/train", "3h", "quota"],
        ["team-a", "trainjob/late\\x1b", "5m", "never-starts"],
    ]
    assert "2 gangs waiting" in lines[4]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["trainjob/trian"], 'Did you mean "train"?'),
        (["trainjob", "train", "-n", "other"], "There is one in team-a"),
        (["trianjob/train"], 'Did you mean "trainjob"?'),
        (["train"], "such as trainjob/train"),
        (["rayjob/train"], "--include status"),
    ],
)
def test_what_cannot_be_found_is_exit_2(tmp_path, words, said):
    file = write(tmp_path / "state.yaml", *scene("kai", job_on("kai", 2)))
    done = gangkeeper("why", "--cluster", file, "-n", "team-a", *words)
    assert (done.exit_code, said in done.stderr) == (2, True)


def test_a_field_of_the_wrong_type_in_the_state_is_named(tmp_path):
    state = [o for o in scene("kueue", job_on("kueue", 2)) if o["kind"] != "ClusterQueue"]
    file = write(tmp_path / "state.yaml", *state, cluster_queue("gpus", 32, queueingStrategy=[]))
    done = gangkeeper("why", "trainjob/train", "--cluster", file, "-n", "team-a")
    assert (done.exit_code, "Traceback" in done.stderr) == (2, False)
    assert "ClusterQueue gpus" in done.stderr
    assert "spec.queueingStrategy" in done.stderr


def test_explain_knows_of_the_quota_in_use_and_points_to_why(tmp_path):
    state = [*KNOWN, *scene("kueue", job_on("kueue", 2), 24, on=["a0", "a1"])]
    job = write(tmp_path / "job.yaml", job_on("kueue", 2, name="next"))
    assert "Does it fit now?  no: it needs 16" in ask(
        tmp_path, state, "explain", job, output="text"
    )
    assert "`gangkeeper why trainjob/x`" in gangkeeper("explain", "trainjob/x").stderr


JOB_CASES = [f for f in acceptance.FILES if BUILT_IN.kind_of(acceptance.load(f).subject) in ASKED]


def answer_about(job, cluster):
    environment = environment_of([*cluster, job], namespace="team-a")
    jobs = environment.cluster[BUILT_IN.kind_of(job)].objects.values()
    return question.why(next(each for each in jobs if each.obj is job), Present(environment, TODAY))


@pytest.mark.parametrize("file", JOB_CASES, ids=acceptance.case_id)
def test_why_says_of_each_acceptance_case_what_becomes_of_it(file):
    case = acceptance.load(file)
    is_faulty = case.header["expect"] in ("deny", "warn", "report")
    effect = case.header.get("effect", "never-starts" if is_faulty else "")
    answer = answer_about(reviewed(case.subject, *case.cluster, old=case.old).object, case.cluster)
    is_stopped = re.match(
        "It (can|may) never start|It is held|Its pods (cannot|may not)", answer.reason.summary
    )
    assert bool(is_stopped) == (effect == "never-starts"), answer.reason.summary
    if effect == "hangs":
        assert any("hang once it is placed" in line for line in answer.also)
    reason = answer_about(case.subject, [*KNOWN, *case.cluster]).reason
    assert reason.summary
    assert reason.details() is not None


def test_why_does_not_state_as_a_fact_what_rests_on_a_setting_that_it_cannot_see():
    case = acceptance.load(ROOT / "tests/cases/observed/volcano-queue-hierarchy-unproved.yaml")
    admitted = reviewed(case.subject, *case.cluster).object
    assert answer_about(admitted, case.cluster).reason.summary.startswith("It may never start")
