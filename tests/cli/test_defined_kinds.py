"""Every command on a kind that a GangKind describes, from files and in a live cluster."""

import json
from datetime import UTC, datetime
from functools import partial

import pytest

from tests.support import GPU, TODAY, errors, gangkeeper, make, none_of, policy, write
from tests.workloads.defined import KUEUE, QUEUED, gang_kind, kueue_cluster, pool, sweep, template
from webhook import Request, Settings
from webhook.cli import processes
from webhook.cli.snapshots import snapshot_documents
from webhook.engine.admission import validate
from webhook.engine.environment import state_of
from webhook.live.cache import Cache
from webhook.live.client import connect
from webhook.live.target import Target
from webhook.registry import ALL_JOB_KINDS
from webhook.server.sources import LiveSource

SECRET = "hunter2"
LIMIT = policy(match={"kinds": ["Sweep"]}, limits={"maxResources": {GPU: "8"}})


@pytest.fixture
def run(tmp_path):
    def run(*words, **files):
        """A list among the words stands for a file of those objects."""
        paths = [
            write(tmp_path / f"{index}.yaml", *word) if isinstance(word, list) else word
            for index, word in enumerate(words)
        ]
        for flag, objects in files.items():
            paths += (f"--{flag}", write(tmp_path / f"{flag}.yaml", *objects))
        return gangkeeper(*paths, "-o", "json")

    return run


def verdicts(done):
    assert done.exit_code < 2, done.output
    return {
        each["name"]: [f["rule"] for f in each["findings"] if f["severity"] == "error"]
        for each in json.loads(done.stdout)["results"]
    }


@pytest.mark.parametrize("command", ["check", "explain"])
def test_a_gang_kind_counts_in_the_state_beside_the_policies_or_beside_the_job(run, command):
    job, denied = sweep(pool(3)), ["limit-resources"]
    assert verdicts(run(command, [job], cluster=[gang_kind(), LIMIT]))["train"] == denied
    assert verdicts(run(command, [job], policy=[LIMIT, gang_kind()]))["train"] == denied
    for_all = policy(limits=LIMIT["spec"]["limits"])
    assert verdicts(run(command, [job, gang_kind()], policy=[for_all]))["train"] == denied


def test_a_change_cannot_exempt_itself_with_another_definition(run):
    shrinking = gang_kind(roles=[{"each": "spec.pools", "template": "template"}])
    done = run("check", [shrinking, sweep(pool(3))], cluster=[gang_kind(), LIMIT])
    assert verdicts(done) == {"sweeps.example.com": [], "train": ["limit-resources"]}


def test_an_invalid_gang_kind_in_the_state_is_bad_input(run):
    done = run("check", [sweep(pool(1))], cluster=[gang_kind(roles=[{"templat": "spec.a"}])])
    assert done.exit_code == 2
    assert 'Did you mean "template"?' in done.stderr


def test_check_holds_a_job_to_the_structure_that_its_definition_names(run):
    jobs = [
        sweep(pool("2"), name="text"),
        sweep(pool(1, template=template(imagee="a", env="b")), name="pod"),
        {**sweep(pool(1), name="case"), "kind": "sweep"},
        sweep(pool(1, anything={"at": "all"}), name="sound", more=1),
    ]
    assert verdicts(run("check", jobs, cluster=[gang_kind()])) == {
        "text": ["structure-invalid"],
        "pod": ["structure-invalid"],
        "case": ["kind-mistyped"],
        "sound": [],
    }


def test_other_processes_can_check_a_defined_kind(run, monkeypatch):
    monkeypatch.setattr(processes, "FEWEST_ITEMS", 2)
    jobs = [sweep(pool(size), name=f"of-{size}") for size in (2, 3)]
    done = run("check", jobs, cluster=[gang_kind(), LIMIT])
    assert verdicts(done) == {"of-2": [], "of-3": ["limit-resources"]}


def test_a_snapshot_keeps_only_the_named_paths_and_is_audited_alike(run):
    secretive = pool(3, token=SECRET, template=template(command=[SECRET]))
    jobs = [
        sweep(secretive, token=SECRET, suspend=True),
        sweep(pools={"a": secretive}, name="mapped"),
        sweep(pool({"a": SECRET}, template=SECRET), SECRET, name="odd", driver=[SECRET]),
        sweep(pools=SECRET, name="text"),
    ]
    state = state_of([gang_kind(), LIMIT, *jobs])
    snapshot = list(snapshot_documents(state, ALL_JOB_KINDS, datetime.now(UTC)))
    assert SECRET not in json.dumps(snapshot)
    assert gang_kind() in snapshot
    names = ("train", "mapped", "odd", "text")
    assert verdicts(run("audit", cluster=snapshot)) == {n: ["limit-resources"] for n in names}


def test_why_names_what_a_defined_job_waits_for(run):
    job = sweep(pool(3), metadata={**QUEUED, "namespace": "team-a"}, suspend=True)
    cluster = [
        gang_kind(),
        job,
        *kueue_cluster(8),
        none_of("v1", "Pod"),
        none_of(KUEUE, "Workload"),
    ]
    for words in (["sweep/train"], []):
        done = run("why", *words, "-n", "team-a", cluster=cluster)
        assert '"never-starts"' in done.stdout, done.output


def test_capacity_resizes_a_defined_job(run):
    like = [sweep(pool(1), metadata=QUEUED)]
    done = run("capacity", "-n", "team-a", like=like, cluster=[gang_kind(), *kueue_cluster(12)])
    assert max(each["ever"] for each in json.loads(done.stdout)["levels"]) == 3, done.output


def test_impact_shows_what_a_changed_definition_does_to_stored_and_written_jobs(run):
    blind = gang_kind(roles=[{"each": "spec.pools", "template": "template"}])
    written, other = sweep(pool(3), name="written"), make("example.com/v1", "Other", "a")
    state = [blind, LIMIT, sweep(pool(3))]
    done = run("impact", [blind, written, other], [gang_kind(), written], cluster=state)
    assert verdicts(done) == {"train": ["limit-resources"], "written": ["limit-resources"]}
    assert "of GangKind sweeps.example.com" in done.stdout, done.stdout
    for_all = policy(limits=LIMIT["spec"]["limits"])
    done = run("impact", [written], [gang_kind(), written], cluster=[for_all])
    assert verdicts(done) == {"written": ["limit-resources"]}


def test_commands_read_the_defined_jobs_of_a_live_cluster(live_cluster, tmp_path):
    plane, job = live_cluster.plane, sweep(pool(3, token=SECRET))
    live_cluster.hold(gang_kind(), LIMIT, job)
    answer = live_cluster.try_out(gang_kind("brooms.example.com", resource="brooms"))
    assert "[kind-invalid]" in answer.body["message"]
    env = {"KUBECONFIG": str(plane.kubeconfig)}
    assert verdicts(gangkeeper("audit", "-o", "json", env=env)) == {"train": ["limit-resources"]}
    assert gangkeeper("why", "sweeps/train", "-n", "team-a", env=env).exit_code == 0
    snapshot = gangkeeper("snapshot", "--include", "jobs", env=env).stdout
    assert "kind: Sweep\n" in snapshot
    assert SECRET not in snapshot
    grown = write(tmp_path / "job.yaml", sweep(pool(4)))
    kept = write(tmp_path / "kept.yaml", job)  # It is an update, which makes nothing worse.
    codes = [
        gangkeeper("check", f, "--live", "-n", "team-a", env=env).exit_code for f in (grown, kept)
    ]
    assert codes == [1, 0]


def test_a_gang_kind_that_the_cache_has_not_seen_yet_is_read_live(live_cluster):
    live_cluster.hold(gang_kind())
    client = connect(Target(kubeconfig=str(live_cluster.plane.kubeconfig)))
    cache = Cache(client, None, Settings(), 60)  # It is never started, and so stays empty.
    cache.waiting_for = ""

    def denials(obj):
        return errors(LiveSource(client, cache).run(partial(validate, Request(obj), today=TODAY)))

    assert denials(LIMIT) == []
    assert denials(sweep(pool(-1))) == ["count-invalid"]
