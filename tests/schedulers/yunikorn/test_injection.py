import json
import re
from copy import deepcopy

import pytest
import yaml

from tests.schedulers.kueue import builders as kueue
from tests.schedulers.yunikorn.builders import (
    AFTER_DATA,
    APP_ID,
    CPU,
    GROUP_NAME,
    GROUPS,
    IN_A_RACK,
    LAUNCHER,
    MUST,
    QUEUE,
    RACK,
    YK,
    affinity_of,
    annotation,
    config,
    group,
    groups,
    injected,
    job_in,
    label,
    levels,
    on_yunikorn,
    pods,
    queue,
    submitted,
    term,
    with_groups,
)
from tests.support import (
    GPU,
    TODAY,
    errors,
    finding,
    gangkeeper,
    make,
    policy,
    record,
    reviewed,
    train_job,
    warnings,
    write,
)
from webhook import Request, Settings
from webhook.engine.admission import review
from webhook.engine.environment import environment_of
from webhook.kube.patch import update
from webhook.model.request import OFFLINE_UID


def test_every_template_gets_one_id_and_the_same_groups_with_per_pod_resources():
    result = reviewed(train_job(4), on_yunikorn(pods(), LAUNCHER))
    assert groups(result) == groups(result, "launcher")
    assert groups(result) == [
        {"name": "node", "minMember": 4, "minResource": {GPU: "8"}},
        {"name": "launcher", "minMember": 1, "minResource": {"cpu": "1"}},
    ]
    assert label(result, APP_ID) == label(result, APP_ID, "launcher")
    assert annotation(result, GROUP_NAME, "launcher") == "launcher"
    assert not result.findings


def test_an_initializer_carries_the_groups_and_gets_no_room_in_them():
    result = reviewed(train_job(), on_yunikorn(pods("data", None), pods(**AFTER_DATA)))
    assert groups(result, "data") == groups(result) == [group()]
    assert annotation(result, GROUP_NAME, "data") is None
    assert not result.findings


def test_a_stage_on_another_scheduler_is_left_alone():
    board = pods("board", None, resources=CPU, scheduler="default-scheduler")
    result = reviewed(train_job(), on_yunikorn(pods(), board))
    assert list(injected(result.object)) == ["node"]
    assert record(result, "min-resources") == {GPU: "16"}


def test_pods_that_name_no_scheduler_are_claimed_only_with_one_of_yunikorns_keys():
    unnamed = on_yunikorn(pods(scheduler=None))
    assert not injected(reviewed(train_job(), unnamed).object)
    assert groups(reviewed(job_in("root.a"), unnamed)) == [group()]


def test_nothing_is_injected_without_the_runtime():
    assert not injected(reviewed(job_in("root.a")).object)


@pytest.mark.parametrize("name", ["a", "a.b-c", "x" * 27 + ".y", "x" * 200])
def test_the_id_is_a_dns_label(name):
    app_id = label(submitted(train_job(name=name)), APP_ID)
    assert re.fullmatch("[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", app_id)


def test_ids_differ_wherever_namespace_or_name_does():
    places = [("a-b", "c"), ("a", "b-c"), ("a", "b.c"), ("b", "b-c")]
    jobs = [update(train_job(), ("metadata",), {"namespace": s, "name": n}) for s, n in places]
    assert len({label(submitted(job), APP_ID) for job in jobs}) == len(places)


@pytest.mark.parametrize("version", [(2, 1), (2, 3)])
def test_a_nameless_job_takes_its_id_from_the_request_and_keeps_it(version):
    environment = environment_of([on_yunikorn(), levels()], settings=Settings(version))
    job = job_in("root.a", annotations=IN_A_RACK)
    job = update(job, ("metadata",), {"name": None, "generateName": "run-"})
    first, other = (review(Request(job, uid=uid), environment, TODAY) for uid in "12")
    assert label(first, APP_ID).startswith("team-a-run-")
    assert label(first, APP_ID) != label(other, APP_ID)
    named = update(first.object, ("metadata",), {"name": "run-abcde"})
    for again in (first.object, named):
        assert review(Request(again, uid="3"), environment, TODAY).patch == []


def test_a_renamed_copy_of_a_stored_job_gets_an_id_of_its_own():
    first = submitted(train_job())
    copy = submitted(update(first.object, ("metadata",), {"name": "again"}))
    assert label(copy, APP_ID) != label(first, APP_ID)


def test_an_id_that_the_user_wrote_is_kept_and_becomes_the_label_that_affinity_selects():
    mine = kueue.override("node", {"metadata": {"labels": {"applicationId": "mine"}}})
    result = submitted(train_job(annotations=IN_A_RACK, runtimePatches=[mine]), levels())
    assert label(result, APP_ID) == "mine"
    assert affinity_of(result) == {"podAffinity": {MUST: [term(RACK, **{APP_ID: "mine"})]}}


def test_an_id_in_the_runtime_is_kept_and_pointed_out():
    result = reviewed(train_job(), on_yunikorn(pods(labels={APP_ID: "all"})))
    assert label(result, APP_ID) is None
    assert finding(result, "application-id-shared").severity == "info"


def test_stages_in_different_applications_get_no_groups():
    stages = pods(labels={APP_ID: "a"}), pods("other", None, labels={APP_ID: "b"})
    result = reviewed(train_job(), on_yunikorn(*stages))
    assert groups(result) is None
    assert warnings(result) == ["application-inconsistent"]


def test_the_queue_is_the_jobs_then_the_runtimes_then_the_policys():
    default = policy(defaults={"queue": "usual"})
    with_queue = on_yunikorn(pods(labels={"queue": "root.runtime"}), LAUNCHER)
    assert label(submitted(train_job(), default), QUEUE) == "usual"
    assert label(reviewed(job_in("root.own"), with_queue, default), QUEUE) == "root.own"
    result = reviewed(train_job(), with_queue, default)
    assert (label(result, QUEUE), label(result, QUEUE, "launcher")) == (None, "root.runtime")


def test_a_queue_that_is_no_label_value_goes_into_an_annotation_that_wins():
    job = train_job(annotations={QUEUE: "root.a@b"})
    result = reviewed(job, on_yunikorn(pods(labels={QUEUE: "root.runtime"})))
    assert (label(result, QUEUE), annotation(result, QUEUE)) == ("", "root.a@b")
    assert result.subject.gangs[0].queue.name == "root.a@b"


def test_gang_options_on_the_job_reach_its_pods():
    key, options = YK + "schedulingPolicyParameters", "gangSchedulingStyle=Hard"
    assert annotation(submitted(train_job(annotations={key: options})), key) == options


def test_groups_go_where_the_pods_may_with_what_a_runtime_class_adds():
    own, added = {"key": "own", "operator": "Exists"}, {"key": "added", "operator": "Exists"}
    spec = {"nodeSelector": {"pool": "a"}, "tolerations": [own], "runtimeClassName": "kata"}
    scheduling = {"nodeSelector": {"kata": "yes"}, "tolerations": [added]}
    fields = {"overhead": {"podFixed": {"cpu": "250m"}}, "scheduling": scheduling}
    kata = make("node.k8s.io/v1", "RuntimeClass", "kata", **fields)
    assert groups(reviewed(train_job(), on_yunikorn(pods(pod=spec)), kata)) == [
        group(
            minResource={"cpu": "250m", GPU: "8"},
            nodeSelector={"pool": "a", "kata": "yes"},
            tolerations=[own, added],
        )
    ]


def test_replacing_a_job_with_its_manifest_brings_our_entry_back():
    job = job_in("root.a", annotations=IN_A_RACK)
    stored = submitted(job, levels()).object
    assert submitted(deepcopy(job), levels(), old=stored).object == stored


def test_an_update_whose_overrides_are_no_list_is_refused_and_not_patched():
    stored = submitted(train_job()).object
    result = submitted(train_job(runtimePatches=True), old=stored)
    assert (errors(result), result.patch) == (["structure-invalid"], [])


def test_written_groups_are_kept_and_copied_to_a_template_that_could_start_first():
    text = json.dumps([group(minMember=3)])
    stages = pods("data", None), pods(annotations={GROUPS: text, GROUP_NAME: "node"}, **AFTER_DATA)
    result = reviewed(train_job(), on_yunikorn(*stages))
    assert (annotation(result, GROUPS), annotation(result, GROUPS, "data")) == (None, text)
    assert not result.findings


@pytest.mark.parametrize(
    "written",
    [
        "[]",
        "null",
        [{"NAME": "node", "minmember": 2, "MinResource": {GPU: 8}, "unknown": 1}],
        [group(minMember=1), group(minMember=1)],
    ],
)
def test_groups_that_yunikorn_accepts_give_no_finding(written):
    result = reviewed(train_job(), with_groups(written))
    assert (result.findings, groups(result)) == ((), None)


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("[{", "not a JSON list"),
        (group(), "not a JSON list"),
        ([7], "must be a mapping"),
        ([group(name="")], "no name"),
        ([group(name="My_Group")], "placeholders' names"),
        ([group(minMember=0)], "at least 1"),
        ([group(minMember="2")], "minMember must be"),
        ([group(minMember=2.0)], "minMember must be"),
        ([group(minResource=None)], "no minResource"),
        ([group(minResource={"cpu": "-1"})], "not a valid amount"),
        ([group(minResource={"memory": "1GB"})], "not a valid amount"),
        ([group(minResource={"pods": "1"})], "cannot have pods"),
        ([group(minResource={"memory": "7Ei"})], "64 bits"),
        ([group(tolerations={})], "must be a list"),
        ([group(nodeSelector={"a": 1})], "must be a string"),
    ],
)
def test_groups_that_yunikorn_would_drop_are_an_error(written, words):
    result = reviewed(train_job(), with_groups(written))
    assert words in finding(result, "task-groups-invalid").message
    assert errors(result) == errors(reviewed(with_groups(written))) == ["task-groups-invalid"]


def test_a_fault_in_groups_on_the_job_is_reported_once_where_they_were_written():
    result = reviewed(train_job(annotations={GROUPS: "["}), on_yunikorn(pods(), LAUNCHER))
    assert finding(result, "task-groups-invalid").path == ("metadata", "annotations", GROUPS)


@pytest.mark.parametrize(
    ("runtime", "words"),
    [
        (with_groups([group(minMember=1)]), "1 member, for 2 pods"),
        (with_groups([group(minResource={GPU: "4"})]), f"4 of 8 {GPU}"),
        (with_groups([group(minResource={"cpu": "4"})]), f"0 of 8 {GPU}"),
        (with_groups([group()], name="other"), "in none of the task groups"),
    ],
)
def test_groups_that_reserve_too_little_are_a_warning(runtime, words):
    result = reviewed(train_job(), runtime)
    assert result.allowed
    assert words in finding(result, "task-group-too-small").message


def test_a_limit_range_fills_in_placeholders_as_it_does_pods():
    limits = [{"type": "Container", "default": {"cpu": "2"}}]
    defaults = make("v1", "LimitRange", "defaults", spec={"limits": limits})
    assert not reviewed(train_job(), with_groups([group()]), defaults).findings


def test_a_value_too_deep_to_copy_does_not_crash_the_review():
    deep = []
    for _ in range(2000):
        deep = [deep]
    result = reviewed(train_job(), on_yunikorn(pods(pod={"tolerations": [{"unknown": deep}]})))
    assert result.patch == []


def generated(nodes=2):
    return update(train_job(nodes), ("metadata",), {"name": None, "generateName": "run-"})


@pytest.mark.parametrize("change", [{"name": "other"}, {"namespace": "team-b"}])
def test_a_copy_of_a_job_with_a_generated_name_gets_an_id_of_its_own(change):
    environment = environment_of([on_yunikorn()])
    first = review(Request(generated(), uid="1"), environment, TODAY)
    copy = review(Request(update(first.object, ("metadata",), change), uid="2"), environment, TODAY)
    assert label(copy, APP_ID) != label(first, APP_ID)


def test_check_tells_generated_jobs_apart_and_the_webhook_each_submission_of_them(tmp_path):
    state = write(tmp_path / "state.yaml", on_yunikorn())

    def checked(*jobs):
        file = write(tmp_path / "jobs.yaml", *jobs)
        printed = gangkeeper("check", file, "--cluster", state, "-o", "yaml").stdout
        return list(yaml.safe_load_all(printed))

    written = (generated(), generated(), generated(3))
    jobs = checked(*written)
    assert checked(*written) == jobs == checked(*jobs)
    environment = environment_of([on_yunikorn()])
    jobs += [review(Request(jobs[0], uid=uid), environment, TODAY).object for uid in "12"]
    assert len({injected(job)["node"]["metadata"]["labels"][APP_ID] for job in jobs}) == 5


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ({"spec": {"nodeSelector": {"pool": "h100"}}}, ["task-groups-stale"]),
        ({"spec": {"tolerations": [{"key": "gpu", "operator": "Exists"}]}}, ["task-groups-stale"]),
        ({"metadata": {"labels": {"team": "a"}}}, []),
    ],
)
def test_an_update_warns_if_it_moves_the_pods_away_from_their_placeholders(template, expected):
    stored = submitted(train_job(annotations=IN_A_RACK), levels()).object
    patches = [*stored["spec"]["runtimePatches"], kueue.override("node", template)]
    edited = update(stored, ("spec",), {"runtimePatches": patches})
    assert warnings(submitted(edited, levels(), old=stored)) == expected


def test_explain_does_not_call_a_queue_label_an_annotation(tmp_path):
    state, job = write(tmp_path / "s.yaml", on_yunikorn()), write(tmp_path / "j.yaml", job_in("a"))
    shown = json.loads(gangkeeper("explain", job, "--cluster", state, "-o", "json").stdout)
    assert shown["results"][0]["gangs"][0]["settings"][0]["source"] == "native"


def with_request(job, uid):
    return review(Request(job, uid=uid), environment_of([on_yunikorn()]), TODAY)


def test_a_job_that_is_made_again_gets_a_new_id_and_a_second_call_keeps_it():
    first, again = (with_request(train_job(), uid) for uid in "12")
    assert label(first, APP_ID) != label(again, APP_ID)
    assert with_request(first.object, "3").patch == []
    renamed = with_request(update(first.object, ("metadata",), {"name": "other"}), "4")
    assert label(renamed, APP_ID).startswith("team-a-other-")


def test_the_id_that_check_prints_for_a_named_job_is_kept_so_that_the_file_can_be_applied_again():
    printed = with_request(train_job(), OFFLINE_UID + "1").object
    assert with_request(printed, "2").patch == []


@pytest.mark.parametrize(("most", "written"), [(16, "a"), (8, None)])
def test_a_default_queue_is_left_off_a_job_that_it_would_stop_with_only_a_warning(most, written):
    unnamed = on_yunikorn(pods(scheduler=None, labels={APP_ID: "mine"}))
    tree = config(queue("a", most=most), queue("default"))
    result = reviewed(train_job(), unnamed, tree, policy(defaults={"queue": "a"}))
    assert label(result, QUEUE) == written


def test_an_edit_of_a_template_in_place_warns_once():
    template = pods(resources=CPU)["template"]["spec"]["template"]
    template = update(template, ("spec",), {"restartPolicy": "Never"})
    spec = {"parallelism": 2, "completionMode": "Indexed", "completions": 2, "template": template}
    job = make("batch/v1", "Job", "train", {"annotations": IN_A_RACK}, spec=spec)
    stored, worker = reviewed(job, levels()).object, ("spec", "template", "spec")
    moved = update(stored, worker, {"nodeSelector": {"pool": "b"}})
    stale = finding(reviewed(moved, levels(), old=stored), "task-groups-stale")
    assert stale.field == "spec.template"
    assert not reviewed(update(moved, ("spec",), {"suspend": True}), levels(), old=moved).findings
