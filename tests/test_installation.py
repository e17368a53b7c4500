"""Installed outside the checkout, gangkeeper has all that it needs."""

import shutil
import subprocess
import sys
import sysconfig

import pytest

from sandbox.https import request
from sandbox.processes import Process, free_port
from tests.support import EXAMPLES, ROOT

pytestmark = pytest.mark.slow


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_wheel(source):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ".", cwd=source)
    return next(source.glob("*.whl"))


def as_git_url(source):
    run("git", "init", "--quiet", cwd=source)
    run("git", "add", ".", cwd=source)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "-m",
        ".",
        cwd=source,
    )
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("packaged", [as_wheel, as_git_url])
def test_check_and_serve_work(packaged, tmp_path):
    source, venv = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(ROOT / "webhook", source / "webhook")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=tmp_path)
    pip = (sys.executable, "-m", "pip", "--python", venv / "bin/python")
    run(*pip, "install", "--quiet", "--no-deps", packaged(source), cwd=tmp_path)
    shutil.rmtree(source)
    # The dependencies are borrowed. A folder named this way brings no editable install with it.
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )

    command = venv / "bin/gangkeeper"
    state = (
        "--cluster",
        EXAMPLES / "cluster",
        "--policy",
        EXAMPLES / "policies/fixed-capacity.yaml",
    )
    assert str(venv) in run(
        venv / "bin/python", "-c", "import webhook; print(webhook)", cwd=tmp_path
    )
    assert "3 admitted" in run(command, "check", EXAMPLES / "good", *state, cwd=tmp_path)
    port, certs = free_port(), tmp_path / "certs"
    server = Process(
        [command, "serve", f"--bind=127.0.0.1:{port}", f"--cert-dir={certs}", *state],
        tmp_path / "log",
    )
    server.wait_until(lambda: request(port, certs / "ca.crt", "GET", "/readyz").ok, "the webhook")
    server.kill()
