"""What users stored with a release still opens whole. Each sample was written by that release."""

from base64 import b64decode
from datetime import UTC, datetime, timedelta

import pytest

from tests.reference import objects_in
from tests.support import EXAMPLES, ROOT, errors, gangkeeper, reviewed
from webhook.engine.environment import environment_of
from webhook.kube.patch import update
from webhook.server.options import Managing
from webhook.server.rotation import next_entries

SAMPLES = ROOT / "tests/data/release-0.1.0"
each_job = pytest.mark.parametrize(
    "file",
    sorted(ROOT.glob("tests/data/release-*/job-*")),
    ids=lambda f: f"{f.parent.name}/{f.stem}",
)


def test_policies_are_in_force_as_written():
    stored = objects_in(SAMPLES / "policies.yaml")
    assert [each.fault for each in environment_of(stored).policies] == [""] * len(stored)


def test_a_snapshot_admits_and_refuses_the_examples():
    state = ("--cluster", SAMPLES / "snapshot.yaml", "-n", "team-a")
    assert gangkeeper("check", EXAMPLES / "good/train.yaml", *state).exit_code == 0
    refused = gangkeeper("check", EXAMPLES / "bad/over-queue-capability.yaml", *state)
    assert refused.exit_code == 1
    assert "queue-too-small" in refused.stdout


@each_job
def test_a_job_that_is_replaced_from_its_file_gets_back_what_was_written(file):
    *cluster, submitted, stored = objects_in(file)
    result = reviewed(submitted, *cluster, old=stored)
    assert errors(result) == []
    assert result.object == stored


@each_job
def test_a_stored_job_can_be_suspended_without_a_patch(file):
    *cluster, _, stored = objects_in(file)
    result = reviewed(update(stored, ("spec",), {"suspend": True}), *cluster, old=stored)
    assert (errors(result), result.patch) == ([], [])


def test_the_certificate_secret_is_kept_as_it_is():
    (secret,) = objects_in(SAMPLES / "secret.yaml")
    stored = {name: b64decode(value) for name, value in secret["data"].items()}
    names = ("gangkeeper-system", "gangkeeper-certs", "gangkeeper", "gangkeeper")
    managing = Managing(*names, timedelta(days=90), timedelta(days=3650), timedelta(minutes=5))
    assert next_entries(stored, {}, managing, datetime(2027, 1, 1, tzinfo=UTC), True) == stored


def test_a_test_of_a_policy_still_passes():
    done = gangkeeper("test", ROOT / "tests/data/release-0.2.0/test.yaml")
    assert (done.exit_code, done.stderr) == (0, "")
    assert " 0 failed" in done.stdout
