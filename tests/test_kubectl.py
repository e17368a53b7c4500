"""What a user sees: kubectl, a real API server, and the webhook on live state."""

import json

import pytest

from sandbox.processes import wait_for
from tests.reference import objects_in
from tests.support import EXAMPLES, GPU, policy

GOOD, BAD = EXAMPLES / "good", EXAMPLES / "bad"


@pytest.fixture
def kubectl(plane, serve, store):
    store(*(objects := objects_in(EXAMPLES / "cluster")))
    for node in (each for each in objects if each["kind"] == "Node"):  # No kubelet will untaint it.
        plane.call("PATCH", plane.path(node), {"spec": {"taints": None}})
    with serve("--live"):
        yield lambda *arguments, **options: plane.kubectl("-n", "team-a", *arguments, **options)


def test_a_dry_run_and_a_create_show_the_same_defaults(kubectl):
    files = ("-f", GOOD / "train.yaml", "-f", GOOD / "podgroup.yaml")
    tried = [
        json.loads(kubectl("create", "-f", file, "--dry-run=server", "-o", "json").stdout)
        for file in files[1::2]
    ]
    assert kubectl("get", *files).returncode == 1
    assert kubectl("create", *files).returncode == 0
    job, group = stored = json.loads(kubectl("get", *files, "-o", "json").stdout)["items"]
    assert kubectl("delete", *files).returncode == 0

    assert json.loads(job["metadata"]["annotations"]["gangkeeper.dev/min-resources"])[GPU] == "16"
    assert group["spec"]["minResources"] == {"cpu": "2", "memory": "2Gi", GPU: "16"}
    assert group["spec"]["networkTopology"] == {"mode": "hard", "highestTierAllowed": 1}
    for dry, real in zip(tried, stored, strict=True):
        assert dry["spec"] == real["spec"]
        assert dry["metadata"]["annotations"] == real["metadata"]["annotations"]


def test_a_denial_shows_field_rule_and_hint_and_the_warnings_too(kubectl):
    done = kubectl("create", "-f", BAD / "queue-typo.yaml", "-f", BAD / "invalid-pods.yaml")
    assert done.returncode == 1
    assert '[queue-missing] queue "reserch" does not exist. Did you mean "research"?' in done.stderr
    assert f"spec.trainer.resourcesPerNode.requests[{GPU}]: [pod-resources-invalid]" in done.stderr
    assert "Warning: spec.trainer.resourcesPerNode.requests.memory: [quantity-susp" in done.stderr


@pytest.mark.parametrize(
    "again", [("replace",), ("apply",), ("apply", "--server-side")], ids=" ".join
)
def test_submitting_the_same_file_again_loses_nothing(kubectl, again):
    files = ("-f", GOOD / "train.yaml", "-f", GOOD / "podgroup.yaml")

    def stored():
        items = json.loads(kubectl("get", *files, "-o", "json").stdout)["items"]
        ours = [
            {k: v for k, v in i["metadata"]["annotations"].items() if "gangkeeper" in k}
            for i in items
        ]
        return ours, [item["spec"] for item in items]

    assert kubectl("create", *files).returncode == 0
    before, done, after = stored(), kubectl(*again, *files), stored()
    kubectl("delete", *files)
    assert done.returncode == 0, done.stderr
    assert after == before


def test_a_generated_name_gets_the_record(kubectl):
    (job,) = objects_in(GOOD / "whole-cluster.yaml")
    unnamed = json.dumps({**job, "metadata": {"generateName": "run-"}})
    created = json.loads(
        kubectl("create", "-f", "-", "--dry-run=server", "-o", "json", stdin=unnamed).stdout
    )
    assert created["metadata"]["annotations"]["gangkeeper.dev/min-member"] == "4"


def test_a_policy_is_in_force_as_it_is_created_edited_and_deleted(kubectl, store):
    def verdict():
        return kubectl("create", "-f", GOOD / "train.yaml", "--dry-run=server").stderr

    store(policy("small", limits={"maxPods": 1}))
    assert wait_for(
        lambda: "is invalid" in verdict() and "(GangPolicy small)" in verdict(), "a denial"
    )
    assert (
        kubectl(
            "patch", "gangpolicy", "small", "--type=merge", "-p", '{"spec":{"mode":"warn"}}'
        ).returncode
        == 0
    )
    assert wait_for(lambda: verdict().startswith("Warning"), "a warning")
    assert kubectl("delete", "gangpolicy", "small").returncode == 0
    assert wait_for(lambda: verdict() == "", "silence")
