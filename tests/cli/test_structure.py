"""What the API server refuses before any webhook, `check` refuses: with its CRDs or without."""

import json
from functools import cache

import jsonpatch
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reference import objects_in, reference, upstream_crds
from tests.support import (
    TRAINER_USER,
    gangkeeper,
    make,
    pod_group,
    policy,
    runtime,
    stage,
    train_job,
    write,
)
from webhook.cli.checking import check_manifests
from webhook.cli.manifests import without_file
from webhook.cli.near_misses import REVIEWED_KINDS
from webhook.cluster.crds import abridged
from webhook.engine.environment import environment_of
from webhook.kube.patch import put
from webhook.live.selections import VERSIONED
from webhook.registry import BUILT_IN
from webhook.schemas.defaulting import prepared
from webhook.schemas.metadata import with_metadata
from webhook.schemas.validation import validator_of, value_problems
from webhook.schemas.vocabulary import ANYTHING, INT_OR_STRING, LIST_KEYS, PRESERVE, closed

KAI = "scheduling.run.ai/v2alpha2"
CLIQUE = {
    "name": "worker",
    "spec": {"roleName": "w", "replicas": 1, "podSpec": {"containers": [{"name": "w"}]}},
}
CLIQUE_SET = make(
    "grove.io/v1alpha1", "PodCliqueSet", "serve", spec={"template": {"cliques": [CLIQUE]}}
)
GROUPS = [{"name": "a", "minReplicas": 1, "podReferences": []}]
POD_GANG = make("scheduler.grove.io/v1alpha1", "PodGang", "serve-0", spec={"podgroups": GROUPS})


def with_field(obj, field, value):
    return put(obj, tuple(int(s) if s.isdigit() else s for s in field.split(" ")), value)


def job_with(field, value):
    return with_field(train_job(), field, value)


# Each object, the last step of the faulty field, and what the finding tells the user to write.
FAULTS = {
    "unquoted fraction": (train_job(resources={"limits": {"cpu": 0.5}}), "cpu", "500m"),
    "spaces round a quantity": (train_job(resources={"limits": {"cpu": " 1"}}), "cpu", "500m"),
    "plural key": (pod_group(minMembers=2), "minMembers", '"minMember"'),
    "topology on a job": (train_job(networkTopology={}), "networkTopology", "topology-required"),
    "size on a job": (train_job(minMember=2), "minMember", "numNodes"),
    "key indented too little": (train_job(numNodes=2), "numNodes", "spec.trainer.numNodes"),
    "key in the wrong case": (job_with("spec trainer numnodes", 2), "numnodes", '"numNodes"'),
    "unknown key with no value": (train_job(suspended=None), "suspended", '"suspend"'),
    "quoted number": (train_job(nodes="2"), "numNodes", "without quotes"),
    "number as an argument": (job_with("spec trainer args", ["-n", 8]), "args[1]", "quotes"),
    "command as a string": (job_with("spec trainer command", "run"), "command", "list"),
    "boolean as a value": (
        job_with("spec trainer env", [{"name": "A", "value": True}]),
        "value",
        "quotes",
    ),
    "variable set twice": (
        job_with("spec trainer env", [{"name": "A"}] * 2),
        "env[1]",
        "same name",
    ),
    "no runtime": (job_with("spec runtimeRef", None), "runtimeRef", "required"),
    "no name": (job_with("metadata name", None), "name", "generateName"),
    "name in capitals": (pod_group(name="Train"), "name", "lower-case"),
    "number as a label": (train_job(labels={"tier": 1}), "tier", "quotes"),
    "label with a space": (train_job(labels={"team": "a b"}), "team", "63"),
    "annotation key with a space": (train_job(annotations={"a b": ""}), "[a b]", "63"),
    "unknown metadata": (job_with("metadata label", {}), "label", '"labels"'),
    "unknown mode": (pod_group(networkTopology={"mode": "Hard"}), "mode", '"hard"'),
    "tier name in a runtime": (
        runtime(gang={"volcano": {"networkTopology": {"highestTierName": "rack"}}}),
        "highestTierName",
        "highestTierAllowed",
    ),
    "slip in a pod": (runtime(stage(pod={"nodeselector": {}})), "nodeselector", '"nodeSelector"'),
    "slip in KAI": (
        make(KAI, "PodGroup", "a", spec={"minMembers": 2}),
        "minMembers",
        '"minMember"',
    ),
    "slip in Grove": (with_field(CLIQUE_SET, "spec replica", 1), "replica", '"replicas"'),
    "type in a PodGang": (
        with_field(POD_GANG, "spec podgroups 0 minReplicas", "1"),
        "minReplicas",
        "without quotes",
    ),
}
SOUND = {
    "job": train_job(),
    "nulls": train_job(initializer=None, suspend=None),
    "generated name": job_with("metadata", {"generateName": "train-", "creationTimestamp": None}),
    "runtime": runtime(),
    "group": pod_group(minResources={"cpu": 8, "memory": "1.5Gi"}),
    "kai": make(KAI, "PodGroup", "a", spec={"minMember": 2}),
    "set": CLIQUE_SET,
    "gang": POD_GANG,
}


def checked(obj, *state, user=""):
    environment = environment_of(state, namespace="team-a")
    (only,), _ = check_manifests([without_file(obj)], environment, "team-a", user)
    return only.result


def faults(result, severity="error"):
    return [f for f in result.findings if (f.rule, f.severity) == ("structure-invalid", severity)]


@pytest.fixture(params=["own schemas", "real CRDs"])
def crds(request):
    folders = ("trainer-v2.3.0", "volcano-v1.15.1", "kai-v0.13.0", "grove-v0.1.0-alpha.12-rc1")
    return upstream_crds(*folders) if request.param == "real CRDs" else []


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_one_error_that_says_what_to_write(fault, crds):
    obj, field, advice = FAULTS[fault]
    (finding,) = faults(checked(obj, *crds))
    assert finding.field.endswith(field)
    assert advice in finding.sentence


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_object_has_no_fault_and_only_our_own_patch(name, crds):
    result = checked(SOUND[name], *crds)
    assert not faults(result)
    assert jsonpatch.apply_patch(SOUND[name], result.patch) == result.object
    assert result.patch == checked(SOUND[name]).patch


def test_the_api_server_refuses_each_fault_and_accepts_the_rest(plane):
    reference("upstream/crds")
    objects = {name: each[0] for name, each in FAULTS.items()} | SOUND
    query = "?dryRun=All&fieldValidation=Strict"  # As kubectl sends it.
    answers = {n: plane.call("POST", plane.collection(o) + query, o) for n, o in objects.items()}
    assert {name for name, answer in answers.items() if answer.ok} == set(SOUND)


def test_no_policy_and_no_user_softens_a_fault():
    lenient = policy(builtinMode="warn", rules={"structure-invalid": "ignore"})
    assert not checked(train_job(nodes="2"), lenient, user=TRAINER_USER).allowed
    assert not checked(train_job(resources={"limits": {"cpu": "1GB"}}), lenient).allowed


def test_a_field_that_a_rule_refuses_is_not_reported_twice():
    result = checked(pod_group(minResources={"memory": "64GB"}))
    assert [f.rule for f in result.findings if f.severity == "error"] == ["quantity-invalid"]


def test_a_key_that_a_newer_release_might_have_never_denies():
    new = checked(make(KAI, "PodGroup", "a", spec={"gangTimeout": 2}))
    assert not faults(new) + faults(new, "warning")
    result = checked(make(KAI, "PodGroup", "a", spec={"minMemebr": 2}))
    assert result.allowed
    assert '"minMember"' in faults(result, "warning")[0].hint


def test_an_update_may_keep_a_value_that_the_schema_has_come_to_refuse():
    stored = pod_group(networkTopology={"mode": "strict"})
    assert not faults(checked(stored, stored))
    assert faults(checked(stored))


def test_the_verdict_rests_on_the_crds_own_defaults():
    crd, *_ = upstream_crds("volcano-v1.15.1")
    spec = "spec versions 0 schema openAPIV3Schema properties spec properties"
    crd = with_field(crd, f"{spec} queue default", "batch")
    result = checked(pod_group(), crd, policy(limits={"queues": ["batch"]}))
    assert result.allowed
    assert result.patch == []


def as_in_a_snapshot(crd):
    kind = VERSIONED.get(crd["metadata"]["name"])
    return abridged(crd, kind) if kind else crd


@pytest.mark.parametrize("shorten", [lambda crd: crd, as_in_a_snapshot], ids=["whole", "abridged"])
@pytest.mark.parametrize(
    ("folder", "obj", "is_known"),
    [
        ("trainer-v2.1.0", train_job(podTemplateOverrides=[]), True),
        ("trainer-v2.1.0", train_job(runtimePatches=[]), False),
        ("trainer-v2.3.0", train_job(podTemplateOverrides=[]), False),
        ("trainer-v2.3.0", train_job(runtimePatches=[]), True),
        ("volcano-v1.12.4", pod_group(networkTopology={"highestTierName": "rack"}), False),
        ("volcano-v1.15.1", pod_group(networkTopology={"highestTierName": "rack"}), True),
    ],
)
def test_a_field_of_another_version_is_a_fault_once_the_version_is_known(
    folder, obj, is_known, shorten
):
    assert not faults(checked(obj))
    assert bool(faults(checked(obj, *map(shorten, upstream_crds(folder))))) != is_known


def test_a_stated_trainer_version_decides_the_fields():
    job = json.dumps(train_job(podTemplateOverrides=[]))
    done = gangkeeper("check", "-", "--trainer-version", "2.3", stdin=job)
    assert done.exit_code == 1
    assert "use spec.runtimePatches" in done.stdout


@pytest.mark.parametrize(
    "schema", [{"type": "string", "maxLength": "3"}, {"pattern": "("}, {"type": "text"}]
)
def test_a_crd_with_a_broken_schema_is_exit_2(schema, tmp_path):
    root = {
        "type": "object",
        "properties": {"spec": {"type": "object", "properties": {"queue": schema}}},
    }
    version = {"name": "v1beta1", "served": True, "schema": {"openAPIV3Schema": root}}
    name = "podgroups.scheduling.volcano.sh"
    crd = make(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec={"versions": [version]}
    )
    group = json.dumps(with_field(pod_group(), "spec", {"queue": "a"}))
    done = gangkeeper("check", "-", "--cluster", write(tmp_path / "crd.yaml", crd), stdin=group)
    assert done.exit_code == 2
    assert name in done.stderr


OWN_SPECS = {
    each.kind.resource: each.schema.any_version
    for each in BUILT_IN.handlers.values()
    if each.schema.any_version is not ANYTHING
}


def test_every_reviewed_kind_has_a_schema():
    unchecked = [kind.name for kind in REVIEWED_KINDS if kind.resource not in OWN_SPECS]
    assert unchecked == ["GangPolicy", "GangKind"]


def stricter(ours, theirs, path="spec"):
    """Each way in which our schema could refuse what theirs accepts."""
    if ours == ANYTHING:
        return
    if not ours.get(INT_OR_STRING):
        same = ("type", "format", "minimum", "minLength", LIST_KEYS)
        yield from (f"{path}: {k}" for k in same if k in ours and ours[k] != theirs.get(k))
    if "enum" in ours and not set(theirs.get("enum", [None])) <= set(ours["enum"]):
        yield f"{path}: enum"
    yield from (
        f"{path}: needs {k}" for k in {*ours.get("required", ())} - {*theirs.get("required", ())}
    )
    for key, inner in theirs.get("properties", {}).items():
        if key in ours["properties"]:
            yield from stricter(ours["properties"][key], inner, f"{path}.{key}")
        else:  # Even where it would not be refused, it might be taken for a slip.
            yield f"{path}: lacks {key}"
    if ours.get("type") == "object" and theirs.get(PRESERVE):
        yield f"{path}: is open"
    for key in ours.keys() & {"items", "additionalProperties"}:
        yield from stricter(ours[key], theirs[key], f"{path}[]")


def test_our_schemas_refuse_nothing_that_an_upstream_crd_accepts():
    crds = objects_in(reference("upstream/crds"), reference("upstream/more-crds"))
    ours = [crd for crd in crds if crd["metadata"]["name"] in OWN_SPECS]
    built_in = {name for name in OWN_SPECS if name.endswith((".batch", ".k8s.io"))}
    # These have the shape of a TFJob, and the reference folder lacks their CRDs.
    siblings = {f"{name}jobs.kubeflow.org" for name in ("xgboost", "paddle", "jax")}
    defined = {"hyperpodpytorchjobs.sagemaker.amazonaws.com", "elasticjobs.elastic.pytorch.org"}
    assert {crd["metadata"]["name"] for crd in ours} == set(
        OWN_SPECS
    ) - built_in - siblings - defined
    for crd in ours:
        for version in crd["spec"]["versions"]:
            theirs = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
            assert list(stricter(OWN_SPECS[crd["metadata"]["name"]], theirs)) == []


def test_the_upstream_examples_have_no_fault(crds):
    manifests = list(map(without_file, objects_in(reference("upstream/examples"))))
    results, _ = check_manifests(manifests, environment_of(crds), "default", "")
    assert len(results) > 15
    assert [f for r in results for f in (*faults(r.result), *faults(r.result, "warning"))] == []


def paths_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from paths_in(child, (*path, step))


@st.composite
def damaged(draw):
    obj = draw(st.sampled_from([*SOUND.values(), policy(limits={"maxPods": 2})]))
    path = draw(st.sampled_from([p for p in paths_in(obj) if p[:1] in (("spec",), ("metadata",))]))
    odd = [None, True, -1, 2**63, 0.5, "", "a\n", "8", [], [None], [{}], {}, {"name": []}]
    return put(obj, path, draw(st.sampled_from(odd)))


@given(damaged())
def test_no_value_crashes_check_in_any_format(obj):
    for output in ("text", "json", "yaml", "diff", "sarif", "junit", "github"):
        assert gangkeeper("check", "-", "-o", output, stdin=json.dumps(obj)).exit_code in (0, 1)


@cache
def compiled():
    schemas = [with_metadata(closed(spec=spec)) for spec in OWN_SPECS.values()]
    return [(e, validator_of(e, refuses_unlisted=True), validator_of(e)) for e in schemas]


@given(damaged())
def test_what_the_strict_schema_clears_has_no_fault(obj):
    for schema, strict, plain in compiled():
        if strict.is_valid(obj):
            unlisted = []
            assert not list(value_problems(prepared(obj, schema, unlisted), schema, plain))
            assert not unlisted


def test_a_number_that_lacks_its_quotes_is_not_repeated(tmp_path):
    job = with_field(train_job(), "spec trainer args", ["--pin", 918273])
    output = gangkeeper("check", write(tmp_path / "job.yaml", job)).output
    assert "Put it in quotes" in output
    assert "918273" not in output
