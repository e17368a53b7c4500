"""`impact` on platform changes."""

import json
from pathlib import Path

import pytest
import yaml
from junitparser import JUnitXml
from sarif_pydantic import Sarif

from tests.questions.builders import installation, job_on, nodes
from tests.reference import objects_in
from tests.support import EXAMPLES, GPU, gangkeeper, make, policy, runtime, stage, write
from webhook.kube.patch import put

POOL = {
    "name": "h100",
    "labels": {"example.com/rack": "c"},
    "allocatable": {GPU: 8, "cpu": 96},
    "maxNodes": 8,
}
RUNTIME, RACK_A, RACK_B, BLOCK, QUEUE = installation("volcano", 128)
POLICY = policy("teams", fixedCapacity=True, nodePools=[POOL], limits={"maxPods": 16})
PLATFORM = {
    "runtime": [RUNTIME],
    "topology": [RACK_A, RACK_B, BLOCK],
    "queues": [QUEUE],
    "policy": [POLICY],
}
RUNNING = [job_on("volcano", 2, "rack", "in-rack"), job_on("volcano", 10, name="large")]
NAME = ("metadata", "name")


@pytest.fixture
def impact(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def impact(*flags, before=PLATFORM, state=None, **changes):
        for folder, files in (("before", before), ("after", before | changes)):
            Path(folder).mkdir(exist_ok=True)
            for name, objects in files.items():
                Path(folder, f"{name}.yaml").write_text(
                    yaml.safe_dump_all(objects, sort_keys=False)
                )
        stored = [*nodes(), *RUNNING, *(o for each in before.values() for o in each)]
        write(Path("cluster.json"), *(stored if state is None else state))
        return gangkeeper("impact", "before", "after", "--cluster", "cluster.json", *flags)

    return impact


def changes(done):
    return {each["name"]: each["change"] for each in json.loads(done.stdout)["results"]}


def line_of_first(done):
    first = json.loads(done.stdout)["results"][0]
    return Path(first["file"]).read_text().splitlines()[first["findings"][0]["line"] - 1].strip()


def with_pool(**fields):
    return [put(POLICY, ("spec", "nodePools"), [POOL | fields] if fields else [])]


BOTH = {"in-rack": "newlyDenied", "large": "newlyDenied"}
LARGE = {"large": "newlyDenied"}
BREAKS = {
    "queue deleted": ({"queues": []}, BOTH, "Queue research is deleted", None),
    "queue renamed": (
        {"queues": [put(QUEUE, NAME, "science")]},
        BOTH,
        "renamed to science",
        "name: science",
    ),
    "queue replaced": (
        {"queues": [put(put(QUEUE, NAME, "science"), ("spec", "weight"), 7)]},
        BOTH,
        "replaced by science",
        "name: science",
    ),
    "queue shrunk": (
        {"queues": [put(QUEUE, ("spec", "capability", GPU), 64)]},
        LARGE,
        "from 128 to 64",
        f"{GPU}: 64",
    ),
    "runtime deleted": ({"runtime": []}, BOTH, "gang is deleted", None),
    "runtime renamed": (
        {"runtime": [put(RUNTIME, NAME, "torch")]},
        BOTH,
        "renamed to torch",
        "name: torch",
    ),
    "pool deleted": (
        {"policy": with_pool()},
        LARGE,
        "nodePools of GangPolicy teams",
        "nodePools: []",
    ),
    "pool shrunk": ({"policy": with_pool(maxNodes=2)}, LARGE, "from 8 to 2", "maxNodes: 2"),
    "tighter policy": (
        {"policy": [put(put(POLICY, ("spec", "limits", "maxPods"), 8), ("spec", "priority"), 1)]},
        LARGE,
        "from 16 to 8",
        "maxPods: 8",
    ),
    "new policy": ({"more": [policy("small", limits={"maxPods": 8})]}, LARGE, "small is new", None),
}


@pytest.mark.parametrize("name", BREAKS)
def test_a_change_that_breaks_jobs_is_traced_to_its_line(impact, name):
    changed, expected, cause, line = BREAKS[name]
    harmless = {"topology": [put(RACK_A, ("metadata", "labels"), {"a": "b"}), RACK_B, BLOCK]}
    done = impact("-o", "json", **harmless, **changed)
    assert (done.exit_code, changes(done)) == (1, expected)
    assert cause in json.loads(done.stdout)["results"][0]["cause"]
    assert line in (None, line_of_first(done))


def test_a_topology_that_is_deleted_renamed_or_shrunk(impact):
    fixed = PLATFORM | {"policy": [policy("teams", fixedCapacity=True)]}
    renamed = [put(each, ("spec", "tierName"), "leaf") for each in (RACK_A, RACK_B)]
    single = [
        put(
            each,
            ("spec", "members"),
            [{"type": "Node", "selector": {"exactMatch": {"name": name}}}],
        )
        for each, name in ((RACK_A, "a0"), (RACK_B, "b0"))
    ]
    for topology in ([], [*renamed, BLOCK], [*single, BLOCK]):
        done = impact("-o", "json", before=fixed, topology=topology)
        assert (done.exit_code, changes(done)["in-rack"]) == (1, "newlyDenied")


def test_a_karpenter_pool_takes_its_nodes_with_it(impact):
    pool = make(
        "karpenter.sh/v1", "NodePool", "gpu", spec={"template": {"spec": {"requirements": []}}}
    )
    members = [
        put(each, ("metadata", "labels", "karpenter.sh/nodepool"), "gpu") for each in nodes()
    ]
    state = [*members, RUNTIME, QUEUE, RUNNING[1]]
    done = impact("-o", "json", before={"pools": [pool]}, state=state, pools=[])
    assert changes(done) == {"large": "newlyWarned", "research": "stopped"}
    assert (
        impact("--fail-on=warning", before={"pools": [pool]}, state=state, pools=[]).exit_code == 1
    )


@pytest.mark.parametrize(
    "changed",
    [
        {},
        {"queues": [], "moved": [QUEUE, put(QUEUE, NAME, "spare")]},
        {"queues": [put(QUEUE, ("spec", "capability", GPU), 96)]},
        {"runtime": [runtime(stage(pod={"terminationGracePeriodSeconds": 5}))]},
        {"policy": with_pool(name="hopper")},
        {"jobs": [job_on("volcano", 2, name="new")]},
    ],
)
def test_a_harmless_change_is_quiet(impact, changed):
    done = impact(**changed)
    assert (done.exit_code, done.stderr, done.stdout.count("\n")) == (0, "", 1)
    assert done.stdout.startswith("0 newly denied, 0 newly warned, 0 newly admitted, 0 patched")


def test_newly_admitted_and_patched_differently(impact):
    strict = PLATFORM | {"policy": [put(POLICY, ("spec", "limits", "maxPods"), 8)]}
    done = impact("-o", "json", before=strict, policy=[POLICY])
    assert (done.exit_code, changes(done)) == (0, {"large": "newlyAdmitted"})
    done = impact("-o", "json", runtime=[runtime(stage(resources={"requests": {"cpu": "4"}}))])
    assert (done.exit_code, set(changes(done).values())) == (0, {"patchedDifferently"})


def test_the_jobs_of_the_trees_are_reviewed_as_new_and_a_deleted_one_not_at_all(impact):
    before = PLATFORM | {"jobs": RUNNING}
    done = impact(
        "-o", "json", before=before, state=nodes(), jobs=[job_on("volcano", 17, name="large")]
    )
    assert (changes(done), line_of_first(done)) == (LARGE, "numNodes: 17")


def test_a_job_that_has_ended_or_was_denied_already_is_not_broken(impact):
    ended = {**RUNNING[1], "status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    state = [*nodes(), ended, job_on("volcano", 17, name="refused")]
    done = impact("-o", "json", state=state, queues=[])
    assert (done.exit_code, changes(done)) == (0, {"refused": "newlyWarned"})


def test_every_report_format_points_at_the_cause(impact):
    changed = BREAKS["queue shrunk"][0]
    done = impact("-o", "github", "--report=sarif=a.sarif", "--report=junit=a.xml", **changed)
    assert done.stdout.startswith(
        "::error file=after/queues.yaml,line=7,title=gangkeeper queue-too-small::"
    )
    (result,) = Sarif.model_validate_json(Path("a.sarif").read_text()).runs[0].results
    assert result.locations[0].physical_location.artifact_location.uri == "after/queues.yaml"
    assert JUnitXml.fromfile("a.xml").failures == 1


def test_a_file_that_the_change_breaks_gives_no_verdict(impact):
    impact()
    Path("after/queues.yaml").write_text("kind: Queue\n spec: {")
    call = ("--cluster", "cluster.json")
    broken, mended = (
        gangkeeper("impact", *t, *call) for t in (("before", "after"), ("after", "before"))
    )
    assert (broken.exit_code, "newly denied" in broken.stdout) == (2, False)
    assert mended.exit_code == 0


def test_a_checkout_of_before_may_lie_inside_after(impact):
    impact(queues=[])
    Path("before").rename("after/base")
    assert gangkeeper("impact", "after/base", "after", "--cluster", "cluster.json").exit_code == 1


def test_a_node_that_shrinks_in_a_file_is_smaller_than_in_the_state(tmp_path):
    nodes = [each for each in objects_in(EXAMPLES / "cluster") if each["kind"] == "Node"]
    smaller = [put(each, ("status", "allocatable", GPU), "4") for each in nodes]
    trees = write(tmp_path / "a.yaml", *nodes), write(tmp_path / "b.yaml", *smaller)
    state = ("--cluster", EXAMPLES / "cluster", "--cluster", EXAMPLES / "busy")
    assert changes(gangkeeper("impact", *trees, *state, "-o", "json")) == {"finetune": "newlyStuck"}
