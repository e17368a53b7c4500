"""A policy's validations in CEL are limits like any other."""

import json

import pytest

from tests.policy.builders import jobset, on_kueue, pytorch_job, resized, template
from tests.schedulers.kueue.builders import podset, with_topology
from tests.support import (
    EXAMPLES,
    GPU,
    TODAY,
    errors,
    finding,
    gangkeeper,
    make,
    none_of,
    policy,
    reviewed,
    runtime,
    stage,
    train_job,
    warnings,
    write,
)
from webhook import Request, environment_of, review

OURS = "gang.roles.all(r, r.images.all(i, i.startsWith('registry.example.com/')))"
FOREIGN = template(image="example.org/a:1")


def ruled(expression, **spec):
    return policy(validations=[{"name": "mine", "expression": expression}], **spec)


def test_an_expression_sees_the_gang_the_object_the_user_and_the_namespace():
    pod = template(nodeSelector={"pool": "a"}, initContainers=[{"name": "b", "image": "init:1"}])
    pod["spec"]["containers"][0]["resources"]["requests"] = {"cpu": "500m", "memory": "1Ki"}
    pod["metadata"] = {"annotations": podset(required_topology="example.com/rack")}
    job = pytorch_job(2, "research", {"kueue.x-k8s.io/priority-class": "high"}, pod)
    role = {
        "name": "Worker",
        "pods": 2,
        "requests": {"cpu": 0.5, "memory": 1024.0, GPU: 8.0},
        "images": ["init:1", "registry.example.com/train:1"],
        "nodeSelector": {"pool": "a"},
    }
    facts = {
        "gang.kind": "PyTorchJob",
        "gang.scheduler": "kueue",
        "gang.queue": "research",
        "gang.priorityClass": "high",
        "gang.requiredLevel": "rack",
        "gang.pods": 2,
        "gang.resources": {"cpu": 1.0, "memory": 2048.0, GPU: 16.0},
        "gang.roles": [role],
        "object.metadata.name": "train",
        "request.userInfo": {"username": "ada", "groups": ["leads"]},
        "namespaceObject.metadata.labels.tier": "gold",
    }
    namespace = make("v1", "Namespace", "team-a", {"labels": {"tier": "gold"}})
    request = Request(job, user="ada", groups=("leads",))
    for operator, broken in (("==", 0), ("!=", len(facts))):
        rules = [
            {"name": f"fact-{n}", "expression": f"{name} {operator} {json.dumps(value)}"}
            for n, (name, value) in enumerate(facts.items())
        ]
        cluster = environment_of([*with_topology(), namespace, policy(validations=rules)])
        found = [f.hint for f in review(request, cluster, TODAY).findings if f.validation]
        assert len(found) == broken, found


def test_a_train_job_has_the_images_of_its_runtime_and_its_own():
    def allowed(of_runtime, own=None, sidecar="registry.example.com/side:1"):
        node = stage(pod={"initContainers": [{"name": "side", "image": sidecar}]})
        node["template"]["spec"]["template"]["spec"]["containers"][0]["image"] = of_runtime
        job = train_job()
        job["spec"]["trainer"] |= {"image": own} if own else {}
        return reviewed(job, runtime(node), ruled(OURS)).allowed

    ours, theirs = "registry.example.com/a:1", "example.org/a:1"
    assert (allowed(ours), allowed(theirs, ours)) == (True, True)
    assert not any((allowed(theirs), allowed(ours, theirs), allowed(ours, sidecar=theirs)))


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("gang.pods <= ", "does not compile"),
        ("gnag.pods < 2", "gnag"),
        ("gang.pod < 2", 'Did you mean "pods"'),
        ("gang.roles.all(r, 'cpu' in r.request)", 'Did you mean "requests"'),
        ("gang.pods", "neither true nor false"),
        ("'yes'", "neither true nor false"),
        ("gang.roles.all(r, r.requests['cpu'] <= 12 * r.requests['nvidia.com/gpu'])", "12.0"),
        ("gang.queue.matches('(')", "regular expression"),
        ("gang.queue.matches(object.metadata.name)", "costly"),
        ("matches(gang.queue, 'a' + gang.kind)", "costly"),
        *(
            (f"gang.roles.all(r, r.name.matches(r'{pattern}'))", "64 repeats")
            for pattern in ("^[a-z]{0,200}$", "(a{9}){9}", r"\pL+")
        ),
        ("gang.queue.replace('', gang.queue) == ''", "no bound"),
        ("['a']" + ".map(a, a + a)" * 9 + " == []", "no bound"),
    ],
)
def test_an_expression_that_cannot_work_is_refused_with_the_policy(expression, said):
    refusal = finding(reviewed(ruled(expression)), "policy-invalid")
    assert refusal.field == "spec.validations[0].expression"
    assert said in refusal.sentence


@pytest.mark.parametrize(
    "expression",
    [
        "gang.queue != 'gang.pod + .replace(' // gang.nothing",
        "gang.roles.all(r, r.pods > 0) && object.spec.tasks.all(r, r.replicas > 0)",
        "gang.resources['amd.com/gpu'] <= 8 && has(gang.resources.cpu) && gang.size() > 0",
    ],
)
def test_a_sound_expression_is_not_refused(expression):
    assert not reviewed(ruled(expression)).findings


def test_names_are_unique_and_no_built_in_rules():
    rule = {"name": "mine", "expression": "true"}
    for rules in ([rule, rule], [rule | {"name": "queue-missing"}]):
        assert errors(reviewed(policy(validations=rules))) == ["policy-invalid"]


def test_a_stored_policy_keeps_its_sound_rules():
    rules = [{"name": "typo", "expression": "("}, {"name": "none", "expression": "false"}]
    result = reviewed(pytorch_job(), policy(validations=rules))
    assert (errors(result), warnings(result)) == (["limit-validation"], ["policy-unusable"])


@pytest.mark.parametrize(
    ("expression", "extra", "said"),
    [
        ("object.spec.absent == 1", [], "absent"),
        ("object.spec.extra.all(a, object.spec.extra.all(b, true))", list(range(200)), "budget"),
        ("object.spec.extra", [], "neither"),
        ("object.spec.extra != []", [2**70], "out of range"),
    ],
)
def test_a_rule_that_cannot_be_evaluated_is_broken(expression, extra, said):
    result = reviewed(pytorch_job(extra=extra), ruled(expression, builtinMode="audit"))
    assert errors(result) == ["limit-validation"]
    assert said in finding(result, "limit-validation").message


def test_a_job_that_cannot_be_read_breaks_the_rules():
    result = reviewed(pytorch_job("many"), ruled("gang.pods < 9", builtinMode="warn"))
    assert errors(result) == ["limit-validation"]


def test_a_rule_is_skipped_only_if_what_it_reads_was_not_supplied():
    for job, expression in ((pytorch_job(), "namespaceObject.a == 1"), (train_job(), OURS)):
        result = reviewed(job, ruled(expression))
        assert result.allowed
        assert "limit-validation" in [each.rule for each in result.skipped]
    assert not reviewed(train_job(), ruled("request.userInfo.username == 'ada'")).allowed
    no_runtimes = none_of("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime")
    assert not reviewed(train_job(), no_runtimes, ruled(OURS, builtinMode="warn")).allowed


@pytest.mark.parametrize(
    ("spec", "severities"),
    [
        ({}, ["error", "error"]),
        ({"mode": "warn"}, ["warning", "warning"]),
        ({"rules": {"limit-validation": "ignore", "a": "warning"}}, ["warning"]),
        ({"exceptions": [{"rules": ["a"], "reason": "agreed"}]}, ["error", "info"]),
        ({"exceptions": [{"rules": ["limit-validation"], "reason": "agreed"}]}, ["info", "info"]),
    ],
)
def test_its_own_policy_can_soften_one_rule_or_all(spec, severities):
    rules = [{"name": name, "expression": "false"} for name in "ab"]
    other = policy("other", priority=9, rules={"limit-validation": "ignore"})
    result = reviewed(pytorch_job(), policy(validations=rules, **spec), other)
    assert [each.severity for each in result.findings if each.validation] == severities


def test_a_job_that_breaks_a_rule_already_may_shrink_but_not_grow_or_change_what_is_read():
    old, rule = pytorch_job(4, pod=FOREIGN), ruled(OURS)
    labelled = pytorch_job(4, labels={"a": "b"}, pod=FOREIGN)
    other = pytorch_job(4, pod=template(image="example.org/b:1"))
    updates = (resized(old, 2), labelled, resized(old, 5), other)
    assert [on_kueue(new, rule, old=old).allowed for new in updates] == [True, True, False, False]


def test_a_child_with_its_owners_pods_is_the_owners_matter_and_any_other_is_a_job_of_its_own():
    owner = train_job(labels={"cost-center": "a"})
    owner["metadata"]["uid"] = "1"
    limits = {"requiredLabels": ["cost-center"], "maxRunTime": "1h"}
    cluster = (owner, runtime(), ruled("gang.kind == 'TrainJob'", limits=limits))
    made = reviewed(jobset(template(image="train:1"), owner), *cluster, user="unlisted")
    assert (made.allowed, made.patch) == (True, [])
    forged = reviewed(jobset(FOREIGN, owner), *cluster, user="mallory")
    assert set(errors(forged)) == {"limit-labels", "limit-run-time", "limit-validation"}


def test_audit_and_impact_apply_them_to_stored_jobs(tmp_path):
    jobs = write(tmp_path / "jobs.yaml", pytorch_job(pod=FOREIGN))
    before = write(tmp_path / "before.yaml", policy())
    after = write(tmp_path / "after.yaml", ruled(OURS, match={"minPods": 2}))
    for command in (("audit", "--policy", after), ("impact", before, after)):
        done = gangkeeper(*command, "--cluster", jobs)
        assert (done.exit_code, 'breaks the rule "mine"' in done.stdout) == (1, True), done.output


def test_a_rule_on_images_is_skipped_on_a_snapshot_that_kept_none():
    result = reviewed(pytorch_job(pod={"spec": {"containers": [{"name": "pytorch"}]}}), ruled(OURS))
    assert "limit-validation" in [each.rule for each in result.skipped]


def test_capacity_holds_a_made_up_job_only_to_the_limits_on_size(tmp_path):
    rules = [{"name": "ours", "expression": OURS}, {"name": "few", "expression": "gang.pods <= 3"}]
    strict = policy(validations=rules, limits={"requiredLabels": ["cost-center"]})
    state = ("--cluster", EXAMPLES / "cluster", "--policy", write(tmp_path / "policy.yaml", strict))
    done = gangkeeper("capacity", "--pod", f"{GPU}=8", "-o", "json", *state)
    assert json.loads(done.stdout)["levels"][-1]["ever"] == 3, done.output


def test_a_child_has_no_credit_under_a_policy_that_only_its_own_size_brings():
    owner = pytorch_job(1)
    large = policy(match={"minPods": 4}, limits={"queues": ["large"]})
    assert reviewed(jobset(owner=owner), owner, large).allowed
    assert errors(reviewed(jobset(owner=owner, parallelism=4), owner, large)) == ["limit-queue"]


@pytest.mark.parametrize(("image", "allowed"), [("registry.example.com/a:2", True), ("a:2", False)])
def test_a_runtime_that_jobs_follow_cannot_be_edited_past_a_rule(image, allowed):
    def own_runtime(image):
        node = stage()
        node["template"]["spec"]["template"]["spec"]["containers"][0]["image"] = image
        metadata = {"name": "gang", "namespace": "team-a"}
        return runtime(node) | {"kind": "TrainingRuntime", "metadata": metadata}

    old = own_runtime("registry.example.com/a:1")
    job = train_job(runtimeRef={"name": "gang", "kind": "TrainingRuntime"})
    result = reviewed(own_runtime(image), old, job, ruled(OURS), old=old, version=(2, 2))
    assert result.allowed == allowed


@pytest.mark.parametrize(
    "expression",
    [
        "gang.roles.all(r, r.images.all(i, i.matches('@sha256:[a-f0-9]{64}$')))",
        "matches(gang.queue, '^[a-z]{0,200}$')",
    ],
)
def test_a_pattern_of_modest_cost_is_taken(expression):
    assert errors(reviewed(ruled(expression))) == []


@pytest.mark.parametrize("owner", [pytorch_job(), train_job(name="other")], ids=["kind", "name"])
def test_a_job_that_its_owner_would_not_make_answers_for_itself(owner):
    limits = policy(limits={"requiredLabels": ["cost-center"], "maxRunTime": "1h"})
    owner["metadata"] |= {"uid": "1", "labels": {"cost-center": "a"}}
    pod = template(image="train:1") if owner["kind"] == "TrainJob" else template()
    forged = reviewed(jobset(pod, owner), owner, runtime(), limits, user="mallory")
    assert set(errors(forged)) == {"limit-labels", "limit-run-time"}
