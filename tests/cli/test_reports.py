"""Each format, read back by a parser that is not ours."""

import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
import yaml
from junitparser import Error, Failure, JUnitXml
from sarif_pydantic import Sarif

from tests.support import EXAMPLES, QUEUE_KEY, gangkeeper, policy, runtime, train_job
from webhook.cli import progress

STATE = ("--cluster", EXAMPLES / "cluster")
GOOD, BAD = EXAMPLES / "good/train.yaml", EXAMPLES / "bad/queue-typo.yaml"
AWKWARD = '<a> & "b" ]]> 100%0A\n::error::[c](d) \x1b[31m'
AWKWARD_FILE = "a, b: 100% #1.yaml"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A good file, an unreadable one, and one whose line 8 is denied, with awkward text."""
    monkeypatch.chdir(tmp_path)
    Path("good.yaml").write_text(GOOD.read_text())
    Path("broken.yaml").write_text("a: b\n c: d\n")
    lines = GOOD.read_text().replace("name: train", "name: awkward").splitlines()
    lines[6:8] = ["    note: fine", f"    {QUEUE_KEY}: {json.dumps(AWKWARD)}"]
    Path(AWKWARD_FILE).write_text("\n".join(lines))
    return tmp_path


def test_a_full_disk_is_exit_2():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "webhook", "check", GOOD, *STATE]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "cannot write to standard output" in done.stderr


def report(output, *more):
    done = gangkeeper("check", Path.cwd(), *STATE, "-o", output, *more)
    assert done.exit_code == 2
    assert "\x1b" not in done.stdout
    return done.stdout


def test_sarif_has_each_finding_at_its_line_with_its_rule(repository):
    (run,) = Sarif.model_validate_json(report("sarif")).runs
    (result,) = run.results
    place = result.locations[0].physical_location
    assert (unquote(place.artifact_location.uri), place.region.start_line) == (AWKWARD_FILE, 8)
    assert re.fullmatch(r"[\w%.]+", place.artifact_location.uri)
    assert run.tool.driver.rules[result.rule_index].id == result.rule_id == "queue-missing"
    assert result.level.value == "error"
    assert '<a> & "b"' in result.message.text
    assert "[c](d)" not in result.message.text
    assert run.invocations[0].execution_successful is False


def test_junit_has_a_case_for_each_object_and_each_unreadable_file(repository):
    xml = JUnitXml.fromstring(report("junit").encode())
    assert (xml.tests, xml.failures, xml.errors) == (3, 1, 1)
    cases = {Path(suite.name).name: case for suite in xml for case in suite}
    assert cases["good.yaml"].is_passed
    assert isinstance(cases["broken.yaml"].result[0], Error)
    (failure,) = cases[AWKWARD_FILE].result
    assert isinstance(failure, Failure)
    assert '<a> & "b" ]]>' in failure.message
    assert f"{AWKWARD_FILE}:8" in failure.text


def test_github_commands_are_one_line_each_whatever_users_wrote(repository):
    commands = re.findall(r"^\s*::(\w+) ?(.*?)::(.*)$", report("github"), re.M)
    places = [dict(each.split("=", 1) for each in found[1].split(",")) for found in commands]
    assert [(unquote(place["file"]), place["line"]) for place in places] == [
        ("broken.yaml", "2"),
        (AWKWARD_FILE, "8"),
    ]
    assert "100%0A" in unquote(commands[1][2])


def test_one_run_writes_reports_and_prints_text(repository):
    text = report("text", "--report", "sarif=out/a.sarif", "--report", "junit=out/a.xml")
    assert "1 admitted, 1 denied, 0 warnings, 1 input error" in text
    assert Path("out/a.sarif").read_text() == report("sarif")
    assert Path("out/a.xml").read_text() == report("junit")


@pytest.mark.parametrize("value", ["sarif", "html=a.html", f"sarif={os.devnull}/a"])
def test_a_report_that_cannot_be_written_is_exit_2(value):
    done = gangkeeper("check", GOOD, "--report", value)
    assert done.exit_code == 2
    assert value.partition("=")[2] in done.stderr


def test_yaml_has_the_admitted_objects_of_every_kind_and_says_why_not_the_others():
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}}
    done = gangkeeper("check", "-", GOOD, BAD, *STATE, "-o", "yaml", stdin=json.dumps(service))
    (result,) = json.loads(gangkeeper("check", GOOD, *STATE, "-o", "json").stdout)["results"]
    assert list(yaml.safe_load_all(done.stdout)) == [service, result["object"]]
    assert done.exit_code == 1
    assert "[queue-missing]" in done.stderr


def test_diff_shows_only_what_gangkeeper_changes():
    lines = gangkeeper("check", GOOD, *STATE, "-o", "diff").stdout.splitlines()
    assert '+    gangkeeper.dev/min-member: "2"' in lines
    assert [line[:4] for line in lines if line.startswith("-")] == ["--- "]
    assert gangkeeper("check", EXAMPLES / "policies", "-o", "diff").stdout == ""


def test_the_summary_says_what_was_skipped_and_what_would_enable_it():
    job_and_runtime = json.dumps(train_job()) + json.dumps(runtime())
    text = gangkeeper("check", "-", stdin=job_and_runtime).stdout
    assert re.search(r"Skipped .*queue-missing.*queues are not known", text)
    assert "gangkeeper snapshot" in text
    done = gangkeeper("check", "-", "-o", "json", stdin=job_and_runtime)
    assert "queue-missing" in [s["rule"] for s in json.loads(done.stdout)["summary"]["skipped"]]


def test_fail_on_warning_fails_the_run_and_the_junit_case():
    assert gangkeeper("check", GOOD).exit_code == 0
    done = gangkeeper("check", GOOD, "--fail-on", "warning", "-o", "junit")
    assert done.exit_code == 1
    assert JUnitXml.fromstring(done.stdout.encode()).failures == 1


def in_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | variables
    command = [sys.executable, "-m", "webhook", *arguments]
    subprocess.run(command, stdout=theirs, env=environment, check=True)
    try:
        return os.read(ours, 4096).decode()
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_terminal_gets_colour_unless_no_color_is_set():
    assert "\x1b[" in in_a_terminal("check", EXAMPLES / "policies")
    assert "\x1b[" not in in_a_terminal("check", EXAMPLES / "policies", NO_COLOR="1")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_stderr_of_a_terminal_only(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    assert list(progress.with_progress(range(5), "Checking", 5)) == [0, 1, 2, 3, 4]
    shown = capsys.readouterr()
    assert ("Checking" in shown.err, shown.out) == (is_terminal, "")


def test_a_clean_run_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "webhook", "check", GOOD, *STATE]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "webhook.engine" in imports
    assert not re.findall(r"\| +(jsonschema|rich|flask|kubernetes|cryptography)$", imports, re.M)


@pytest.mark.parametrize("command", ["", "check", "snapshot", "audit", "completion", "schema"])
def test_help_has_examples(command):
    assert f"  gangkeeper {command}" in gangkeeper(*command.split(), "--help").stdout


def test_the_shell_completes_formats():
    assert "_GANGKEEPER_COMPLETE" in gangkeeper("completion", "zsh").stdout
    asked = {"COMP_WORDS": "gangkeeper check -o sa", "COMP_CWORD": "3"}
    done = gangkeeper(env={**asked, "_GANGKEEPER_COMPLETE": "bash_complete"})
    assert done.stdout.split() == ["plain,sarif"]


def test_the_published_schema_tells_a_good_policy_from_a_bad_one():
    validator = jsonschema.Draft202012Validator(json.loads(gangkeeper("schema").stdout))
    assert validator.is_valid(policy(limits={"maxPods": 8}))
    assert not validator.is_valid(policy(limits={"maxPod": 8}))


def test_a_job_that_passes_only_by_audit_mode_is_counted_as_such():
    job, state = EXAMPLES / "bad/invalid-pods.yaml", ("--cluster", EXAMPLES / "cluster")
    done = gangkeeper("check", job, *state, "--cluster", EXAMPLES / "policies/observe-only.yaml")
    assert done.exit_code == 0
    assert "GangPolicy observe-only only audits" in done.stdout
    assert done.stdout.endswith(", 1 let in only by audit mode\n")
