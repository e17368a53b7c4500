"""`check` on a folder as repositories really are."""

import json

import pytest

from tests.support import gangkeeper, pod_group, runtime, stage, train_job, write
from webhook.kube.patch import put

PATCH = {**train_job(), "spec": {"trainer": {"numNodes": 4}}}
OTHER_FILES = {
    "tsconfig.json": '{\n  // For the dashboard.\n  "compilerOptions": {"strict": true,},\n}\n',
    "mkdocs.yml": "markdown_extensions:\n- emoji: !!python/name:material.emoji.twemoji\n",
    "stack.yaml": "Resources:\n  Bucket: !Ref Other\n",
    "templates/service.yaml": "{{- if .Values.web }}\napiVersion: v1\nkind: Service\n{{- end }}",
    "chart/templates/NOTES.txt": "Run {{ .Release.Name }}: now\n",
    "web/node_modules/left/job.json": json.dumps(pod_group(0)),
}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "group.yaml", pod_group())

    def add(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))

    return add


@pytest.mark.parametrize("name", OTHER_FILES)
def test_what_is_no_manifest_is_passed_over(repository, name):
    repository(name, OTHER_FILES[name])
    done = gangkeeper("check", ".")
    assert (done.exit_code, done.stderr) == (0, "")


def test_a_file_that_is_named_must_be_readable(repository):
    repository("tsconfig.json", OTHER_FILES["tsconfig.json"])
    assert gangkeeper("check", "tsconfig.json").exit_code == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("job.json", json.dumps(pod_group())[:-9]),
        ("templates/job.yaml", "{{- if .Values.on }}\nkind: TrainJob\n{{- end }}\n"),
        ("templates/any.yaml", "{{- if .Values.on }}\nkind: {{ .Values.kind }}\n{{- end }}\n"),
    ],
)
def test_what_may_be_a_job_is_never_passed_over(repository, name, content):
    repository(name, content)
    done = gangkeeper("check", ".")
    assert done.exit_code == 2
    assert name in done.stderr


@pytest.mark.parametrize(
    "entry",
    [{"patches": [{"path": "patches/big.yaml"}]}, {"patchesStrategicMerge": ["patches/big.yaml"]}],
)
def test_a_kustomize_patch_is_not_judged_as_a_job(repository, entry):
    repository("prod/patches/big.yaml", PATCH)
    assert gangkeeper("check", ".").exit_code == 1
    repository("prod/kustomization.yaml", entry)
    for paths in (["."], ["prod/patches/big.yaml", "--allow-empty"]):  # As pre-commit calls it.
        done = gangkeeper("check", *paths)
        assert done.exit_code == 0
        assert "render this first, with `kubectl kustomize prod |" in done.stdout


@pytest.mark.parametrize(
    "content",
    [
        train_job(nodes="$NUM_NODES"),
        train_job(name="${USER}-train"),
        train_job(resources={"limits": {"${DEVICE}": 8}}),
        "kind: TrainJob\nspec:\n  suspend: true\n${MORE}\nstatus: {}\n",
    ],
)
def test_a_shell_template_is_not_judged_and_is_told_how_to_render(repository, content):
    repository("job.yaml", content)
    done = gangkeeper("check", ".")
    assert (done.exit_code, "0 denied" in done.stdout) == (2, True)
    assert "envsubst" in done.stderr


def test_a_variable_in_a_command_makes_no_template(repository):
    repository("job.yaml", put(train_job(), ("spec", "trainer", "command"), "echo $RANK"))
    assert gangkeeper("check", ".").exit_code == 1


@pytest.mark.parametrize(("last", "code"), [("node", 0), ("other", 0), ("neither", 1)])
def test_two_objects_with_one_name_are_named_and_deny_only_together(repository, last, code):
    patch = {"template": {"spec": {"replicatedJobs": [{"name": last}]}}}
    job = train_job(runtimePatches=[{"manager": "a.io/b", "trainingRuntimeSpec": patch}])
    for name, obj in {"a": runtime(), "b": runtime(stage("other")), "job": job}.items():
        repository(f"{name}.yaml", obj)
    done = gangkeeper("check", ".")
    assert done.exit_code == code
    assert "gang is defined 2 times, with different contents: a.yaml:1, b.yaml:1" in done.stderr


def test_the_output_of_a_helm_dry_run_says_what_to_do():
    printed = (
        "NAME: a\nMANIFEST:\n---\nkind: PodGroup\n\nNOTES:\n1. Watch it:\n  kubectl get pods\n"
    )
    done = gangkeeper("check", "-", stdin=printed)
    assert done.exit_code == 2
    assert "<stdin>:6: this has Helm's notes" in done.stderr
    assert "render this first" in done.stderr


@pytest.mark.usefixtures("repository")
@pytest.mark.parametrize("command", ["check", "explain"])
def test_files_can_be_named_as_for_kubectl(command):
    assert (
        gangkeeper(command, "-f", "group.yaml").stdout == gangkeeper(command, "group.yaml").stdout
    )
