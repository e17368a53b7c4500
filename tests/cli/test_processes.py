"""A large run is spread over processes, and nothing but its speed shows that."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import EXAMPLES, pod_group, write
from webhook.cli.manifests import read_paths
from webhook.cli.processes import FEWEST_ITEMS

COMMAND = [sys.executable, "-m", "webhook"]
STATE = ["--cluster", EXAMPLES / "cluster"]
SLEEPING = """
import os, time
from webhook.cli.exits import exit_codes
from webhook.cli.processes import spread

os.sched_getaffinity = lambda _: {0, 1}
with exit_codes():
    list(spread(lambda _: time.sleep(0.02), range(100_000)))
"""


def on_cores(count, *arguments, before=""):
    script = f"import os\n{before}\nos.sched_getaffinity = lambda _: range({count})\n"
    script += "import webhook.__main__"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, check=False, timeout=300)
    return done.returncode, done.stdout, done.stderr


def test_check_reports_the_same_on_any_number_of_cores(tmp_path):
    folders = [str(each) for each in sorted(EXAMPLES.glob("**/[gb][oa]*d"))]
    examples = [each.obj for each in read_paths(folders).manifests]
    jobs = write(tmp_path / "jobs.yaml", *examples, *many_groups())
    runs = []
    for cores in (1, 3):
        report = tmp_path / f"{cores}.json"
        runs.append((*on_cores(cores, "check", jobs, *STATE, f"--report=json={report}"), report))
    assert runs[0][:3] == runs[1][:3]
    assert runs[0][3].read_text() == runs[1][3].read_text()
    assert runs[0][0] == 1
    assert runs[0][1].count(b"  gang  ") > FEWEST_ITEMS


@pytest.mark.parametrize(
    "limit", ["RLIMIT_FSIZE, (0, 0)", *(f"RLIMIT_NOFILE, ({n}, {n})" for n in (10, 14))]
)
def test_where_not_all_processes_can_be_started_one_does_the_work(tmp_path, limit):
    """Without files there is no semaphore, and with 14 descriptors only the first child starts."""
    call = ("check", write(tmp_path / "jobs.yaml", *many_groups()), *STATE)
    before = f"import resource; resource.setrlimit(resource.{limit})"
    assert on_cores(3, *call, before=before) == on_cores(1, *call)


def many_groups():
    for index in range(FEWEST_ITEMS):
        group = pod_group(minMember=1 + index % 4, queue="research")
        yield group | {"metadata": group["metadata"] | {"name": f"group-{index}"}}


def test_impact_finds_the_cause_of_what_other_processes_reviewed(tmp_path):
    for tree, state in (("before", "Open"), ("after", "Closed")):
        (tmp_path / tree).mkdir()
        queue = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue"}
        queue |= {"metadata": {"name": "research"}, "status": {"state": state}}
        write(tmp_path / tree / "all.yaml", queue, *many_groups())
    call = ["impact", tmp_path / "before", tmp_path / "after"]
    code, output, _ = on_cores(2, *call)
    assert (code, output) == on_cores(1, *call)[:2]
    assert output.count(b"  cause  ") == FEWEST_ITEMS + 1  # The queue stops, too.


@pytest.fixture
def busy():
    """A parent in a process group of its own, and the ids of its two children."""
    with subprocess.Popen(
        [sys.executable, "-c", SLEEPING], stderr=subprocess.PIPE, start_new_session=True
    ) as parent:
        listing = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        while len(children := listing.read_text().split()) < 2 or not all(map(is_up, children)):
            assert parent.poll() is None
            time.sleep(0.05)
        yield parent, [int(each) for each in children]
        parent.kill()


def is_up(child):
    return len(list(Path(f"/proc/{child}/task").iterdir())) > 1


def test_ctrl_c_ends_them_all_in_silence(busy):
    parent, _ = busy
    os.killpg(parent.pid, signal.SIGINT)
    assert (parent.communicate(timeout=60)[1], parent.returncode) == (b"", 130)


def test_a_child_that_is_killed_gives_no_verdict(busy):
    parent, children = busy
    os.kill(children[0], signal.SIGKILL)
    assert b"was ended" in parent.communicate(timeout=60)[1]
    assert parent.returncode == 2


def test_children_end_with_a_parent_that_is_killed(busy):
    parent, _ = busy
    parent.kill()
    assert parent.communicate(timeout=60)[1] == b""  # It returns once all have closed the pipe.
