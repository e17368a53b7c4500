"""Files as people have them give the clean file's result, and none passes unread."""

import json
import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from sandbox.programs import program
from tests.support import EXAMPLES, gangkeeper
from webhook.cli import manifests
from webhook.kube.yaml.reader import Unreadable, read_documents
from webhook.kube.yaml.writer import dump_yaml

JOB = """\
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: train
  annotations:
    note: "café 🚀"
    since: "2027-01-15"
    sign: "="
spec:
  runtimeRef: {name: torch-gang}
  trainer:
    numNodes: 2
    resourcesPerNode:
      requests: {cpu: "16", nvidia.com/gpu: 8}
      limits: {cpu: "16", nvidia.com/gpu: 8}
"""
OBJECT = yaml.safe_load(JOB)
SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"
ANCHORED = JOB.replace("requests: {", "requests: &size {")
LIMITS = 'limits: {cpu: "16", nvidia.com/gpu: 8}'
BARE_ITEM = {key: OBJECT[key] for key in ("metadata", "spec")}

SAVED = {
    "crlf": JOB.replace("\n", "\r\n"),
    "bom": "\ufeff" + JOB,
    "utf-16 from PowerShell": ("\ufeff" + JOB.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16 big-endian": ("\ufeff" + JOB).encode("utf-16-be"),
    "joined files with a bom each": f"\ufeff{SERVICE}---\n\ufeff{JOB}",
    "no last newline": JOB.rstrip(),
    "empty documents": f"---\n---\n# nothing\n---\n{JOB}---\n...\n",
    "other kinds": f"{SERVICE}---\n{JOB}",
    "no kubernetes object": f"replicas: 3\n---\n- a\n---\nwords\n---\n{JOB}",
    "anchor": ANCHORED.replace(LIMITS, "limits: *size"),
    "merge key": ANCHORED.replace(LIMITS, 'limits: {<<: *size, cpu: "16"}'),
    "bare date": JOB.replace('"2027-01-15"', "2027-01-15"),
    "bare equals sign": JOB.replace('"="', "="),
    "whole floats": JOB.replace("numNodes: 2", "numNodes: 2.0").replace(": 8}", ": 8.0}"),
    "json": json.dumps(OBJECT),
    "json with tabs": json.dumps(OBJECT, indent="\t", ensure_ascii=False),
    "json in utf-16": json.dumps(OBJECT, indent=2).encode("utf-16"),
    "json stream": json.dumps(yaml.safe_load(SERVICE)) + json.dumps(OBJECT, indent=2),
    "list": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [OBJECT]}),
    "typed list": json.dumps(
        {"apiVersion": OBJECT["apiVersion"], "kind": "TrainJobList", "items": [BARE_ITEM]}
    ),
}


def save(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def check(*arguments, stdin=None):
    state = ("--cluster", EXAMPLES / "cluster")
    done = gangkeeper("check", *arguments, *state, "-o", "json", stdin=stdin)
    return done.exit_code, json.loads(done.stdout)


def verdicts(report):
    return [(r["allowed"], r["object"], r["patch"], r["findings"]) for r in report["results"]]


def assert_is_the_clean_result(code, report):
    _, clean = check("-", stdin=JOB)
    assert code == 0
    assert verdicts(report) == verdicts(clean)
    assert clean["results"][0]["patch"]


@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_clean_result(way, tmp_path):
    file = save(tmp_path / "job.yaml", SAVED[way])
    assert_is_the_clean_result(*check(file))
    assert_is_the_clean_result(*check("-", stdin=file.read_bytes()))


def output_of(*command):
    return subprocess.run(command, capture_output=True, check=True).stdout


def test_the_output_of_helm_template_gives_the_clean_result(tmp_path):
    save(tmp_path / "Chart.yaml", "{apiVersion: v2, name: train, version: 1.0.0}")
    save(tmp_path / "templates/job.yaml", JOB.replace("numNodes: 2", "numNodes: {{ .Values.n }}"))
    save(tmp_path / "templates/web.yaml", SERVICE)
    rendered = output_of(program("helm"), "template", tmp_path, "--set", "n=2")
    assert_is_the_clean_result(*check("-", stdin=rendered))


def test_the_output_of_kustomize_gives_the_clean_result(tmp_path):
    save(tmp_path / "job.yaml", JOB)
    save(tmp_path / "kustomization.yaml", "resources: [job.yaml]")
    built = output_of(program("kubectl"), "kustomize", tmp_path)
    assert_is_the_clean_result(*check("-", stdin=built))


def test_a_folder_is_read_in_depth_once_and_without_hidden_files(tmp_path):
    file = save(tmp_path / "team/job.YML", JOB)
    save(tmp_path / ".github/ci.yaml", "on: [")
    save(tmp_path / "README.md", "on: [")
    (tmp_path / "team/loop").symlink_to(tmp_path)
    assert_is_the_clean_result(*check(tmp_path, file))


def test_what_is_passed_over_is_counted():
    _, report = check("-", stdin=f"{SERVICE}---\nreplicas: 3\n---\n---\n{JOB}")
    assert report["summary"]["passedOver"] == 2


@pytest.mark.parametrize("way", SAVED)
def test_a_finding_is_on_the_line_of_its_field_however_the_file_is_saved(way, tmp_path):
    saved = SAVED[way]
    text = saved.decode("utf-16") if isinstance(saved, bytes) else saved
    text = text.replace("torch-gang", "absent")
    _, report = check(save(tmp_path / "job.yaml", text))
    (finding,) = report["results"][0]["findings"]
    assert "absent" in text.split("\n")[finding["line"] - 1]


SCALARS = """
    1_000 0x1F 0o17 017 08 0b11 -0b11 1:30 = 2024-01-02 2024-01-02T03:04:05Z 8.0 1e3 1E3 .5 +.5 1.
    ._5 .5_0 1e999 1e21 -0.0 +1 1.10 1.2.3 0x 1__0 _1 y Y n no On OFF tRue ~ null Null nil <<
    9223372036854775807 0.1234567890123 500m 1e -_1 .e3 '8' "yes" !!str~3 !!int~"3" !!float~1
    !Ref~3 !~3 !!binary~aGk= !!null~"" !!timestamp~2020-01-01 {1.0:~a,~y:~b,~0x10:~c}
    {a:~1,~<<:~{a:~2}} {<<:~{a:~2},~a:~1} {<<:~[{a:~1},~{a:~2,~b:~2}]} {"<<":~{a:~1}} {a:~1,~a:~2}
"""


def as_kubectl_reads(text):
    command = [program("kubectl"), "label", "--local", "-f-", "a=b", "-ojson"]
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=True)
    return json.loads(done.stdout)["values"]


def test_scalars_mean_what_they_mean_to_kubectl():
    written = [word if word == "~" else word.replace("~", " ") for word in SCALARS.split()]
    text = SERVICE + "values:\n" + "".join(f"- {each}\n" for each in written)
    (document,) = read_documents(text.encode())
    ours, theirs = (
        {
            word: json.dumps(value, sort_keys=True)
            for word, value in zip(written, values, strict=True)
        }
        for values in (document.value["values"], as_kubectl_reads(text))
    )
    assert ours == theirs


def test_kubectl_reads_our_yaml_back_as_the_same_strings():
    words = [*SCALARS.split(), ".inf", "", " a", "a\n", "a\n b", "\ta\n", "- a", "a: b", "\x1b\x85"]
    assert as_kubectl_reads(dump_yaml([{**yaml.safe_load(SERVICE), "values": words}])) == words


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(st.dictionaries(st.text(), json_values, max_size=3), st.booleans())
def test_any_json_object_is_read_back_from_json_and_from_our_yaml(obj, is_ascii):
    for text in (json.dumps(obj, ensure_ascii=is_ascii), dump_yaml([obj])):
        assert [document.value for document in read_documents(text.encode())] == [obj]


@given(st.text(alphabet="ab1 \n\t:-[]{},&*!<|>?#'\"%.\\", max_size=30))
def test_any_text_is_read_or_refused_with_a_line(text):
    try:
        lines = [document.line for document in read_documents(text.encode())]
    except Unreadable as error:
        lines = [error.line]
    assert all(1 <= line <= text.count("\n") + 2 for line in lines)


def aliases_of(first, levels, width):
    rows = (f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * width)}]\n" for i in range(levels))
    return f"a0: &a0 {first}\n" + "".join(rows)


UNREADABLE = {
    "open bracket": (JOB.replace("torch-gang}", "torch-gang"), 11, "starts on line 10"),
    "open quote": (JOB.replace('"="', '"=').replace('"16"', "16"), 15, "starts on line 8"),
    "tab": (JOB.replace("    numNodes", "\tnumNodes"), 12, "tab"),
    "no-break space": (JOB.replace("Version: ", "Version:\xa0"), 2, "U+00A0"),
    "markdown fence": (f"```yaml\n{JOB}```\n", 1, "Markdown"),
    "comment in json": ("// note\n" + json.dumps(OBJECT, indent=1), 3, "comments"),
    "helm value": (JOB.replace("numNodes: 2", "numNodes: {{ .Values.n }}"), 12, "helm template"),
    "helm condition": ("{{- if .Values.on }}\n" + JOB + "{{- end }}\n", 1, "helm template"),
    "helm in a string": (JOB.replace('"="', '"{{ .Release.Name }}"'), 8, "helm template"),
    "latin-1": (JOB.encode("latin-1", "ignore"), 6, "UTF-8"),
    "control character": (JOB.replace("=", "\0"), 8, "U+0000"),
    "missing separator": (JOB + SERVICE, 17, "---"),
    "bare list": (json.dumps([OBJECT]), 1, "kind: List"),
    "items that are no list": (f"kind: List\nitems: {json.dumps(OBJECT['spec'])}", 1, "items"),
    "helm api version": (
        JOB.replace("trainer.kubeflow.org/v1alpha1", '"{{ .Values.api }}"'),
        1,
        "helm template",
    ),
    "list in lower case": (json.dumps({"kind": "list", "items": [OBJECT]}), 1, "kind: List"),
    "list without a kind": (json.dumps({"items": [OBJECT]}), 1, "kind: List"),
    "items in upper case": (json.dumps({"kind": "List", "Items": [OBJECT]}), 1, "`items`"),
    "infinity": (JOB.replace("numNodes: 2", "numNodes: .inf"), 12, "quotes"),
    "alias to itself": ("a: &a [*a]", 1, "anchor"),
    "deep nesting": ("[" * 100_000, 1, "nest"),
    "deep json": ('{"a":' * 100_000, 1, "100 deep"),
    "deep aliases": (aliases_of("x", 200, 1), 101, "100 deep"),
    "many aliases": (aliases_of("x", 30, 10), 7, "aliases expand"),
    "long aliases": (aliases_of("x" * 100_000, 2, 10), 3, "aliases expand"),
}


@pytest.mark.parametrize("fault", UNREADABLE)
def test_an_unreadable_file_is_exit_2_and_the_others_are_checked(fault, tmp_path):
    content, line, cause = UNREADABLE[fault]
    bad = save(tmp_path / "bad.yaml", content)
    code, report = check(bad, save(tmp_path / "good.yaml", JOB))
    (error,) = report["summary"]["unreadable"]
    assert (code, error["file"], error["line"]) == (2, str(bad), line)
    assert cause in error["cause"]
    assert [result["allowed"] for result in report["results"]] == [True]


def test_another_tools_placeholder_in_a_string_is_no_template():
    assert check("-", stdin=JOB.replace('"="', '"{{workflow.name}}"'))[0] == 0


def test_a_file_over_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(manifests, "MOST_MEBIBYTES", 1)
    code, report = check("-", stdin=JOB + "#" * 2**20)
    assert code == 2
    assert "larger than 1 MiB" in report["summary"]["unreadable"][0]["cause"]


def test_a_missing_path_is_exit_2_even_where_nothing_is_allowed(tmp_path):
    done = gangkeeper("check", tmp_path / "absent.yaml", "--allow-empty")
    assert done.exit_code == 2
    assert "absent.yaml: No such file" in done.stderr


@pytest.mark.parametrize("content", ["", SERVICE, "replicas: 3"])
def test_nothing_to_check_is_exit_2_unless_allowed(content):
    done = gangkeeper("check", "-", stdin=content)
    assert done.exit_code == 2
    assert "--allow-empty" in done.stderr
    assert gangkeeper("check", "-", "--allow-empty", stdin=content).exit_code == 0


def findings_of(text):
    code, report = check("-", stdin=text)
    (result,) = report["results"]
    return code, [(f["rule"], f["severity"], f["line"]) for f in result["findings"]]


@pytest.mark.parametrize(
    ("right", "wrong", "line"),
    [
        ("TrainJob", "Trainjob", 2),
        ("TrainJob", "TrainingJob", 2),
        ("TrainJob", "trainjobs", 2),
        ("TrainJob", "".join(chr(ord(c) + 0xFEE0) for c in "TrainJob"), 2),  # Full width.
        ("kind:", "Kind:", 1),
        ("apiVersion:", "apiversion:", 1),
        (JOB[: JOB.index("TrainJob")], "apiversion: trainer.kubeflow.org/v1alpha1\nKind: ", 1),
        ("v1alpha1", "v1", 1),
        ("/v1alpha1", "", 1),
        ("trainer.kubeflow.org/v1alpha1", "kubeflow.org/v1", 1),
        ("trainer.kubeflow.org/v1alpha1", "batch/v1", 1),
        ("kubeflow.org", "kubeflow.io", 1),
    ],
)
def test_a_near_miss_of_our_kinds_is_denied(right, wrong, line):
    assert findings_of(JOB.replace(right, wrong)) == (1, [("kind-mistyped", "error", line)])


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("kueue.x-k8s.io/v1beta2", "Workload"),
        ("scheduling.godel.kubewharf.io/v1alpha1", "PodGroup"),
        ("grove.io/v1alpha1", "PodClique"),
        ("grove.io/v1alpha1", "PodCliqueScalingGroup"),
        ("kubeflow.org/v1", "MXJob"),
        ("kubeflow.org/v1", "Notebook"),
        ("ray.io/v1", "RayCronJob"),
        ("batch.volcano.sh/v1alpha1", "CronJob"),
        ("batch/v1", "CronJob"),
        ("flow.volcano.sh/v1alpha1", "JobFlow"),
        ("cloudscheduler.gcp.upbound.io/v1beta1", "Job"),
        ("resources.teleport.dev/v1", "AccessList"),
    ],
)
def test_a_real_kind_that_looks_like_ours_is_passed_over(api_version, kind):
    other = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}}
    code, report = check("-", "--allow-empty", stdin=json.dumps(other))
    assert (code, report["summary"]["passedOver"]) == (0, 1)


@pytest.mark.parametrize(("again", "code", "severity"), [(1, 1, "error"), (2, 0, "warning")])
def test_a_duplicate_key_denies_if_a_value_is_lost(again, code, severity):
    text = JOB.replace("numNodes: 2", f"numNodes: 2\n    numNodes: {again}")
    assert findings_of(text) == (code, [("key-duplicated", severity, 13)])


def test_a_duplicate_key_in_another_kind_is_passed_over():
    done = gangkeeper("check", "-", stdin=f"{SERVICE}spec: {{a: 1, a: 2}}\n---\n{JOB}")
    assert (done.exit_code, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "key", ["gangkeeper.dev/topology-requierd", "gangkeeper.io/topology-required"]
)
def test_a_mistyped_annotation_is_a_warning(key):
    text = JOB.replace('sign: "="', f"{key}: rack")
    assert findings_of(text) == (0, [("annotation-unknown", "warning", 8)])
    assert '"gangkeeper.dev/topology-required"?' in gangkeeper("check", "-", stdin=text).stdout


def test_a_key_is_read_by_its_own_quotes_however_it_was_written_before():
    (document,) = read_documents(b'- {"on": 1, a: 2}\n- {on: 3, "a": 4}\n- {"on": 5, &k a: *k}')
    assert document.value == [{"on": 1, "a": 2}, {"true": 3, "a": 4}, {"on": 5, "a": "a"}]
