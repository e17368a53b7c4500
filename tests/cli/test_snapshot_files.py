"""Whatever `snapshot` writes must open."""

import json
from datetime import UTC, datetime

import pytest
import yaml

from tests.questions.builders import nodes, pod
from tests.support import gangkeeper, train_job
from webhook.cli import manifests
from webhook.cli.snapshots import snapshot_documents, write_snapshot
from webhook.cluster.core import NODE, POD
from webhook.engine.environment import state_of
from webhook.kube.patch import put
from webhook.live.essentials import ESSENTIALS
from webhook.registry import ALL_JOB_KINDS

ODD = "a\u2028b\x85c\x7fd\U0001f600"


def written(file, objects):
    whole = (POD, NODE, *ALL_JOB_KINDS)
    documents = list(snapshot_documents(state_of(objects), whole, datetime.now(UTC)))
    with file.open("wb") as stream:
        write_snapshot(documents, stream)
    return documents


def opened(file):
    found = manifests.read_paths([str(file)])
    assert found.errors == []
    return found.manifests


def many_pods():
    return [pod(f"p{n}", "a0", 0, labels={"odd": ODD, "long": "x" * 3000}) for n in range(400)]


def test_a_long_kind_is_lines_of_json_that_are_yaml_too_and_no_limit_binds(tmp_path, monkeypatch):
    documents = written(file := tmp_path / "cluster.yaml", [*nodes(), *many_pods(), train_job()])
    monkeypatch.setattr(manifests, "MOST_MEBIBYTES", 1)
    assert file.stat().st_size > 2**20
    assert [each.obj for each in opened(file)] == documents
    assert list(yaml.load_all(file.read_bytes(), yaml.CSafeLoader)) == documents
    lines = file.read_bytes().split(b"\n")
    assert all(each.obj["apiVersion"].encode() in lines[each.line - 1] for each in opened(file))


def test_what_is_edited_or_added_by_hand_is_read_as_yaml(tmp_path):
    written(file := tmp_path / "cluster.yaml", [*nodes(), *many_pods()])
    added = '--- {apiVersion: v1, kind: Node, metadata: {name: a0}}\n--- {"kind": \n'
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n") + added.encode())
    found = manifests.read_paths([str(file)])
    assert "invalid YAML" in found.errors[0].cause
    assert found.manifests[-1].obj["metadata"] == {"name": "a0"}


def nested(levels):
    return {"in": nested(levels - 1)} if levels else "x"


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("metadata", "annotations", "note"), "{{ .Values.size }}"),
        (("metadata", "annotations", "note"), "kind: x\nNOTES:\n"),
        (("spec", "runtimeRef"), nested(150)),
    ],
    ids=["template", "notes", "deep"],
)
def test_no_stored_job_keeps_it_from_opening(tmp_path, path, value):
    documents = written(file := tmp_path / "cluster.yaml", [put(train_job(), path, value)])
    assert [each.obj for each in opened(file)] == documents
    assert gangkeeper("why", "--cluster", file).exit_code == 0


@pytest.mark.parametrize("on", ["a0", ""])
def test_a_pod_keeps_its_size_and_its_group_and_nothing_that_may_be_secret(on):
    notes = {"pod-group-name": "g", "example.com/token": "secret"}
    whole = put(pod("p", on, annotations=notes), ("spec", "containers", 0, "args"), ["secret"])
    kept = ESSENTIALS[POD](whole)
    assert "secret" not in json.dumps(kept)
    assert kept == pod("p", on, annotations={"pod-group-name": "g"}) == ESSENTIALS[POD](kept)
