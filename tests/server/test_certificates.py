"""`gangkeeper certs`, and the steps that the certificate Secret takes."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509

from tests.support import gangkeeper
from webhook.server.certificates import fill_directory, hosts_of, is_issued_by
from webhook.server.options import Managing
from webhook.server.rotation import next_entries
from webhook.structs import replace

DAY = timedelta(days=1)
START = datetime(2027, 1, 1, tzinfo=UTC)
MANAGING = Managing("system", "certs", "hook", "gangkeeper", 30 * DAY, 120 * DAY, DAY)


def step(stored, now=START, is_settled=True, served=None, managing=MANAGING):
    return next_entries(stored, served or {}, managing, now, is_settled)


def cas(entries):
    return x509.load_pem_x509_certificates(entries["ca.crt"])


def leaf(entries):
    return x509.load_pem_x509_certificate(entries["tls.crt"])


def accepts(client, server, now=START):
    """Whether a client with the one's bundle accepts a server with the other's certificate."""
    valid = (ca for ca in cas(client) if now < ca.not_valid_after_utc)
    is_trusted = any(is_issued_by(leaf(server), ca) for ca in valid)
    return is_trusted and now < leaf(server).not_valid_after_utc


def test_through_years_of_renewals_a_peer_that_is_one_step_behind_still_works():
    entries, signers = step({}), set()
    for day in range(1000):
        now = START + day * DAY
        before, entries = entries, step(entries, now)
        assert accepts(before, entries, now)
        assert accepts(entries, before, now)
        assert leaf(entries).not_valid_after_utc - now >= 8 * DAY
        assert len(cas(entries)) <= 2
        signers.add(entries["ca.key"])
    assert len(signers) == 13


def test_nothing_changes_until_something_is_due():
    entries = step({})
    assert step(entries, START + 19 * DAY) == entries
    assert "hook.system.svc" in hosts_of(leaf(entries))


def test_a_replacement_waits_at_each_step():
    added = step({**step({}), "ca.key": b""})
    assert step(added, is_settled=False) == added
    switched = step(added)
    assert step(switched, is_settled=False) == switched
    assert [len(cas(each)) for each in (added, switched, step(switched))] == [2, 2, 1]


@pytest.mark.parametrize("damage", [b"", b"-----BEGIN CERTIFICATE-----\nAAAA\n"])
@pytest.mark.parametrize("names", [["ca.crt"], ["ca.key"], ["tls.crt"], ["tls.key"], None])
def test_a_damaged_secret_is_mended_without_disowning_what_is_served(names, damage):
    served = step({})
    mended = step(served | dict.fromkeys(names or served, damage), served=served)
    assert accepts(mended, served)
    assert accepts(served, mended)


def test_what_expired_while_nothing_ran_is_replaced_at_once():
    later = START + 500 * DAY
    entries = step(step({}), later, is_settled=False)
    assert accepts(entries, entries, later)
    assert len(cas(entries)) == 1


def test_another_service_name_gets_a_new_leaf_from_the_same_ca():
    before = step({})
    after = step(before, managing=replace(MANAGING, service="renamed"))
    assert "renamed.system.svc" in hosts_of(leaf(after))
    assert cas(after) == cas(before)


def test_generated_certificates_pass_inspection_and_keep_the_key_private(tmp_path):
    assert gangkeeper("certs", "generate", tmp_path, "--host", "hook.example.com").exit_code == 0
    shown = gangkeeper("certs", "inspect", tmp_path)
    assert shown.exit_code == 0
    assert "hook.example.com, localhost, 127.0.0.1" in shown.stdout
    assert (tmp_path / "tls.key").stat().st_mode & 0o777 == 0o600


def test_generate_overwrites_only_when_forced(tmp_path):
    (tmp_path / "tls.key").write_text("mine")
    assert gangkeeper("certs", "generate", tmp_path).exit_code == 2
    assert (tmp_path / "tls.key").read_text() == "mine"
    assert gangkeeper("certs", "generate", tmp_path, "--force").exit_code == 0
    assert (tmp_path / "tls.key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("name", "said"), [("tls.key", "no usable"), ("ca.crt", "no CA in")])
def test_inspect_names_a_file_that_belongs_to_another_set(tmp_path, name, said):
    for directory in ("one", "other"):
        fill_directory(tmp_path / directory)
    shutil.copy(tmp_path / "other" / name, tmp_path / "one")
    shown = gangkeeper("certs", "inspect", tmp_path / "one")
    assert shown.exit_code == 1
    assert said in shown.stdout


def test_inspect_tells_expired_from_unreadable(tmp_path):
    assert gangkeeper("certs", "inspect", tmp_path).exit_code == 2
    fill_directory(tmp_path, lifetime=-timedelta(minutes=1))
    shown = gangkeeper("certs", "inspect", tmp_path)
    assert shown.exit_code == 1
    assert "has expired" in shown.stdout
