"""Code that is imported late, or not at all, changes nothing but the time and the memory."""

import json
import subprocess
import sys

import pytest

from tests.support import EXAMPLES, gangkeeper, policy, write
from webhook.rules.registry import RULES

CLUSTER = EXAMPLES / "cluster"
PRINT_MODULES = (
    "import atexit, sys as s; atexit.register(lambda: print(*s.modules, file=s.stderr))\n"
)
LATE_CHECKS = """
import json
import webhook.engine.admission
from webhook.deferring import import_deferred
from webhook.rules.registry import CHECKS

def checks():
    return {(part, check) for part, listed in CHECKS.items() for _, check in listed}

early = checks()
import_deferred()
print(json.dumps([(part.__module__, check.__module__) for part, check in checks() - early]))
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)


def modules_after(*arguments):
    script = PRINT_MODULES + "from webhook.cli.main import main; main()"
    return python("-c", script, *arguments).stderr.split()


def test_a_job_on_volcano_loads_no_other_integration():
    loaded = modules_after("check", EXAMPLES / "good" / "train.yaml", "--cluster", CLUSTER)
    assert "webhook.schedulers.volcano.workloads" in loaded
    assert [name for name in loaded if name.endswith(".hooks")] == []


def test_deferred_checks_judge_only_what_their_own_package_makes():
    """One on a shared part, such as any Gang, would be missed until its package is first called."""
    late = json.loads(python("-c", LATE_CHECKS).stdout)
    assert len(late) > 50
    assert [pair for pair in late if len({tuple(name.split(".")[:3]) for name in pair}) > 1] == []


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("kinds/bad/*")), ids=lambda f: f.stem)
def test_a_new_process_gives_the_verdict_of_one_that_has_loaded_everything(file):
    assert len(RULES) > 50  # Counting them loads everything here.
    arguments = ("check", file, "--cluster", CLUSTER, "-o", "json")
    assert python("-m", "webhook", *arguments).stdout == gangkeeper(*arguments).stdout != ""


def test_a_new_process_knows_the_rules_of_deferred_code(tmp_path):
    stated = policy(rules={"podset-annotation-misplaced": "ignore"})
    assert python("-m", "webhook", "check", write(tmp_path / "policy.yaml", stated)).returncode == 0
    listed = python("-m", "webhook", "rules").stdout
    assert [rule for rule in RULES if rule not in listed] == []


def test_the_quick_exit_comes_after_the_handlers_of_libraries():
    """The kubernetes package removes its copies of a kubeconfig's keys in one."""
    script = (
        "import atexit, webhook.cli.main, webhook.cli.launch\n"
        "webhook.cli.main.main = lambda **_: (atexit.register(print, 'removed'), exit(3))\n"
        "webhook.cli.launch.gangkeeper()"
    )
    done = python("-c", script)
    assert (done.returncode, done.stdout) == (3, "removed\n")


def test_the_master_of_a_live_server_holds_no_engine(tmp_path):
    script = "import gunicorn.app.base as b; b.BaseApplication.run = lambda _: None\n"
    script += PRINT_MODULES
    script += "from webhook.cli.main import main; main()"
    done = python("-c", script, "serve", "--live", "--bind=127.0.0.1:0", f"--cert-dir={tmp_path}")
    assert done.returncode == 0
    assert {"webhook.registry", "flask", "kubernetes", "rich"}.isdisjoint(done.stderr.split())
