"""Every acceptance case, through `check` and through a real API server."""

import json
import re

import pytest

from tests import acceptance
from tests.acceptance import FILES, SERVED_FILES, assert_result_is_right, case_id
from tests.live_cluster import running_cluster
from tests.support import write

# These name an object of a kind that they leave unknown. In a live cluster, it is missing.
LEAVE_A_KIND_UNKNOWN = (
    "core/prioritised-gang-gets-no-default-topology",
    "core/trainjob-with-no-cluster",
    "installs/kai-before-0-15-takes-any-group-name",  # There, the CRD shows a later KAI.
    "schedulers/grove-scaled-gangs-lose-required",
    "schedulers/kai-topology-injected",
    "schedulers/kueue-topology-injected",
)


def needs_trainer_2_1(file):
    return "podTemplateOverrides" in file.read_text()


def fits_old_versions(file):
    """A case for other systems would only be repeated."""
    case = acceptance.load(file)
    text = json.dumps([*case.cluster, case.subject])
    is_new = re.search("runtimePatches|highestTierName|subGroupPolicy|x-k8s.io", text)
    return file.parent.name in ("core", "topology") and not is_new


@pytest.mark.parametrize("file", FILES, ids=case_id)
def test_check_gives_the_expected_result(file, tmp_path):
    case = acceptance.load(file)
    state = ["--cluster", write(tmp_path / "cluster.yaml", *case.cluster)] if case.cluster else []
    assert_result_is_right(case, acceptance.check(case.subject, tmp_path, *state, *case.flags))


@pytest.mark.parametrize("file", [f for f in SERVED_FILES if not needs_trainer_2_1(f)], ids=case_id)
def test_the_api_server_agrees_with_check(file, live_cluster):
    case = acceptance.load(file)
    result = live_cluster.agreed_result(case)
    if case_id(file) not in LEAVE_A_KIND_UNKNOWN:
        assert_result_is_right(case, result)


@pytest.fixture(scope="module")
def old_cluster(old_plane, tmp_path_factory):
    with running_cluster(*old_plane, tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.mark.parametrize("file", list(filter(fits_old_versions, FILES)), ids=case_id)
def test_they_agree_on_trainer_2_1_and_volcano_1_12(file, old_cluster):
    old_cluster.agreed_result(acceptance.load(file))


@pytest.mark.parametrize("file", list(filter(needs_trainer_2_1, FILES)), ids=case_id)
def test_a_case_for_trainer_2_1_holds_on_that_version(file, old_cluster):
    case = acceptance.load(file)
    assert_result_is_right(case, old_cluster.agreed_result(case))
