"""The docs' commands run, their links lead somewhere, and what is generated is current."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox import picture
from sandbox.control_plane import ControlPlane
from sandbox.crds import small_crd
from sandbox.processes import Process, free_port
from sandbox.programs import program
from tests.reference import objects_in
from tests.support import EXAMPLES, ROOT, errors, gangkeeper, make, reviewed
from webhook.kube.kinds import Kind
from webhook.kube.yaml.reader import read_documents

PAGES = sorted(
    [
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/**/*.md"),
        *ROOT.glob("certs/*.md"),
        *EXAMPLES.rglob("*.md"),
    ]
)
# These need a registry, a kubelet or cert-manager, or would run these tests again.
NOT_RUN = re.compile(r"docker |pipx |make |source |export |.* rollout status |.*certs/cert-manager")
# This page installs gangkeeper, so it gets an API server of its own.
INSTALL = ROOT / "docs/install.md"


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    found = re.findall(rf"^( *)```{language}\n(.*?)^\1```", page.read_text(), re.M | re.S)
    return [re.sub(rf"^{indent}", "", text, flags=re.M) for indent, text in found]


def commands(page):
    lines = (
        line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()
    )
    return [line for line in lines if not NOT_RUN.match(line)]


@pytest.fixture
def shell(tmp_path):
    """Runs a line in a copy of the repository, which has the files that the docs make up."""
    for folder in ("examples", "manifests", "certs"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("dev"))
    shutil.copytree(EXAMPLES / "good", tmp_path / "jobs")
    shutil.copy(EXAMPLES / "policies/fixed-capacity.yaml", tmp_path / "stricter.yaml")
    folders = [Path(each).parent for each in (sys.executable, program("kubectl"), program("helm"))]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    port, servers = str(free_port()), []

    def run(line, plane):
        env = {"PATH": path, "HOME": str(tmp_path), "KUBECONFIG": str(plane.kubeconfig)}
        line = f"cd {tmp_path}; " + line.replace(":8443", f":{port}").replace(" --wait ", " ")
        if "gangkeeper serve" in line:
            log = tmp_path / "serve.log"
            servers.append(
                Process(["bash", "-c", line], log, {**env, "GANGKEEPER_BIND": f"127.0.0.1:{port}"})
            )
            servers[-1].wait_until(lambda: "starting" in log.read_text(), "gangkeeper serve")
            return subprocess.CompletedProcess(line, 0, "")
        command = ["bash", "-o", "pipefail", "-c", line]
        return subprocess.run(
            command,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )

    yield run
    for server in servers:
        server.kill()


@pytest.mark.slow
def test_the_commands_for_installing_run_in_their_order(shell, tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("install")) as plane:
        assert len(commands(INSTALL)) > 5
        for line in commands(INSTALL):
            # The page gives alternatives, which would refuse to install over each other.
            line = re.sub(
                r"helm (install|upgrade)", r"\g<0> --take-ownership --force-conflicts", line
            )
            done = shell(
                line.replace("kubectl delete", "kubectl delete --ignore-not-found --wait=false"),
                plane,
            )
            assert done.returncode == 0, f"{line}\n{done.stdout}"


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p) and p != INSTALL], ids=name_of)
def test_the_commands_run(page, shell, plane, serve, store):
    secret = make("v1", "Secret", "gangkeeper-certs", {"namespace": "gangkeeper-system"})
    plane.install(
        [small_crd(Kind("wgpolicyk8s.io", ("v1alpha2",), "PolicyReport", "policyreports", True))]
    )
    plane.put(make("v1", "Namespace", "gangkeeper-system"))
    store(*objects_in(EXAMPLES / "cluster", EXAMPLES / "good/whole-cluster.yaml"), secret)
    with serve("--live"):
        for line in commands(page):
            done = shell(line, plane)
            assert done.returncode == 0, f"{line}\n{done.stdout}"


def transcripts(page, program_name):
    shown = (block.removeprefix("$ ").split("\n", 1) for block in blocks(page, "console"))
    return [(line, output) for line, output in shown if line.startswith(f"{program_name} ")]


def test_the_readme_shows_real_output(shell, plane, serve, store):
    store(*objects_in(EXAMPLES / "cluster"))
    shown = transcripts(ROOT / "README.md", "kubectl")
    with serve("--live"):
        printed = [shell(line, plane).stdout for line, _ in shown]
    plane.kubectl("delete", "-f", EXAMPLES / "good/train.yaml")
    assert len(shown) == 2
    assert printed == [output for _, output in shown]


@pytest.mark.parametrize("page", [p for p in PAGES if transcripts(p, "gangkeeper")], ids=name_of)
def test_the_commands_print_what_is_shown(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    for line, output in transcripts(page, "gangkeeper"):
        assert gangkeeper(*line.split()[1:]).stdout == output


def test_the_python_example_runs():
    (example,) = (b for b in blocks(ROOT / "docs/architecture.md", "python") if "import" in b)
    assert subprocess.run([sys.executable, "-c", example]).returncode == 0


@pytest.mark.parametrize("page", ["policy", "on-call", "kinds", "fit"])
def test_the_policy_examples_are_valid(page):
    examples = [b for b in blocks(ROOT / f"docs/{page}.md", "yaml") if "kind: GangPolicy" in b]
    assert examples
    for example in examples:
        (document,) = read_documents(example.encode())
        assert errors(reviewed(document.value)) == []


def test_the_example_of_a_policy_test_passes(tmp_path):
    (example,) = (b for b in blocks(ROOT / "docs/policy.md", "yaml") if "kind: Test" in b)
    file = shutil.copytree(EXAMPLES, tmp_path / "examples") / "policies/tests/shown.yaml"
    file.write_text(example)
    assert gangkeeper("test", file).stdout.endswith("1 passed, 0 failed\n")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https:)([^)]+)\)", page.read_text()):
        file, _, anchor = target.partition("#")
        linked = page.parent / file if file else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ], target


def test_the_rule_reference_and_the_picture_are_current():
    assert (ROOT / "docs/rules.md").read_text() == gangkeeper("rules", "-o", "markdown").stdout
    assert picture.PICTURE.read_text(encoding="utf-8") == picture.drawn()


def test_the_demo_completes_the_good_examples_and_refuses_the_bad():
    output = subprocess.check_output([sys.executable, "-m", "sandbox.demo"], cwd=ROOT, text=True)
    verdicts = set(re.findall(r"^examples/(\w+)/\S+ \w+ (\w+)$", output, re.M))
    assert verdicts == {("good", "completed"), ("bad", "refused")}


def test_a_new_process_knows_every_rule():
    """A rule is registered by an import, which other tests have made in this one."""
    listed = subprocess.check_output([sys.executable, "-m", "webhook", "rules", "-o", "markdown"])
    assert listed.decode() == (ROOT / "docs/rules.md").read_text()
