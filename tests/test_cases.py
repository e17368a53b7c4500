"""Every acceptance case, through `check` and through a real API server."""

import json
import re

import pytest

from sandbox.control_plane import SETUP, USER
from tests import acceptance
from tests.acceptance import FILES, case_id
from tests.reference import OLD_VERSIONS, upstream_crds
from tests.support import write
from webhook.kube.patch import update

each_case = pytest.mark.parametrize("file", FILES, ids=case_id)


def fits_old_versions(file):
    """The subject is all that is stored, and a case for other systems would only be repeated."""
    subject = json.dumps(acceptance.load(file).subject)
    is_new = re.search("runtimePatches|highestTierName|subGroupPolicy|x-k8s.io", subject)
    return file.parent.name in ("core", "topology") and not is_new


@each_case
def test_check_gives_the_expected_result(file, tmp_path):
    case = acceptance.load(file)
    state = write(tmp_path / "cluster.yaml", *case.cluster)
    acceptance.assert_result_is_right(
        case, acceptance.check(case.subject, tmp_path, "--cluster", state)
    )


def submit(plane, case):
    """As a user would. Nothing stays stored."""
    subject = update(case.subject, ("metadata",), {"uid": None})
    if case.old is None:
        return plane.call(
            "POST", plane.collection(subject, "team-a") + "?dryRun=All", subject, USER
        )
    path = plane.path(plane.put(case.old))
    try:
        if "deletionTimestamp" in case.old["metadata"]:
            plane.call("DELETE", path)
        stored = plane.call("GET", path).body["metadata"]
        managed = {key: stored.get(key) for key in ("resourceVersion", "deletionTimestamp")}
        return plane.call(
            "PUT", f"{path}?dryRun=All", update(subject, ("metadata",), managed), USER
        )
    finally:
        plane.remove(case.old)


def assert_both_agree(plane, serve, case, directory, crds=()):
    state = ("--cluster", write(directory / "cluster.yaml", *case.cluster, *crds))
    offline = acceptance.check(case.subject, directory, *state)
    with serve(*state):
        online = submit(plane, case)

    assert online.ok == offline["allowed"], online.body
    said = json.dumps([online.warnings, online.body.get("details")])
    for finding in offline["findings"]:
        # An update that only suspends is not even sent.
        assert case.old or finding["severity"] == "info" or f"[{finding['rule']}]" in said
    if online.ok:
        # Past the webhook, the API server adds to check's object only the CRD's defaults.
        completed = update(
            offline["object"], ("metadata",), {"uid": None, "deletionTimestamp": None}
        )
        expected = plane.call(
            "POST", plane.collection(completed, "team-a") + "?dryRun=All", completed, SETUP
        )
        assert online.body["spec"] == expected.body["spec"]
        assert acceptance.contains(
            online.body["spec"], offline["object"]["spec"]
        )  # None was pruned.
        for key in ("annotations", "labels"):
            assert online.body["metadata"].get(key) == offline["object"]["metadata"].get(key)
    return online


@each_case
def test_the_api_server_agrees_with_check(file, plane, serve, tmp_path):
    case = acceptance.load(file)
    online = assert_both_agree(plane, serve, case, tmp_path)
    if online.ok:
        acceptance.assert_object_is_right(case, online.body)


@pytest.mark.parametrize("file", list(filter(fits_old_versions, FILES)), ids=case_id)
def test_they_agree_on_trainer_2_1_and_volcano_1_12(file, old_plane, tmp_path):
    telling = ("trainjobs.trainer.kubeflow.org", "podgroups.scheduling.volcano.sh")
    crds = [crd for crd in upstream_crds(*OLD_VERSIONS) if crd["metadata"]["name"] in telling]
    assert_both_agree(*old_plane, acceptance.load(file), tmp_path, crds)
