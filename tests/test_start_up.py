"""How a command ends, and what gunicorn's master holds."""

import subprocess
import sys

PRINT_MODULES = (
    "import atexit, sys as s; atexit.register(lambda: print(*s.modules, file=s.stderr))\n"
)


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)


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
    assert {"webhook.registry", "flask", "kubernetes"}.isdisjoint(done.stderr.split())
