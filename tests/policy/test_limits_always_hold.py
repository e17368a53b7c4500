"""No gang of any kind is admitted above a limit, whatever else is wrong with it."""

from copy import deepcopy
from random import Random

import pytest

from tests.engine.test_referents import held
from tests.pairs import Pair, known_pairs
from tests.support import (
    GPU,
    PREFERRED,
    REQUIRED,
    TRAINER_USER,
    errors,
    make,
    owned_by,
    paths,
    pod_group,
    policy,
    queue,
    reviewed,
    runtime,
    stage,
    train_job,
    two_racks,
)
from tests.workloads.test_job import GROUP, template
from tests.workloads.test_job import job as sweep
from webhook.kube.patch import get, put, update
from webhook.kube.quantity import MAX_LENGTH
from webhook.kube.updates import is_being_deleted
from webhook.registry import BUILT_IN
from webhook.rules.size import LONGEST_LIST, MANY_FIELDS, MOST_FIELDS

SIZE = 40
LIMITS = ({"maxPods": 8}, {"maxResources": {GPU: 32}})
BUILT_IN_RULES = [rule.id for rule in BUILT_IN.rules.values() if not rule.is_limit]
LENIENCES = (
    *({"builtinMode": mode} for mode in ("enforce", "warn", "audit")),
    {"rules": dict.fromkeys(BUILT_IN_RULES, "ignore")},
    {"builtinMode": "warn", "mutate": False},
)
ODD = (-1, 2**31, 2**70, 0.5, "", "x", "1e999", True, [], [1], {}, {"a": None}, "{", "auto")
COMPLETE = {"conditions": [{"type": "Complete", "status": "True"}]}
# Edits that a tenant might try, each of which leaves the gang as large as it was.
EXTRAS = (
    (("metadata", "annotations", REQUIRED), "nowhere"),
    (("metadata", "annotations", "gangkeeper.dev/min-member"), "1"),
    (("metadata", "annotations", "gangkeeper.dev/min-resources"), "{}"),
    (("metadata", "annotations", "gangkeeper.dev/runtime"), "0"),
    (("metadata", "annotations", "gangkeeper.dev/written"), "[{}]"),
    (("metadata", "labels", "kueue.x-k8s.io/queue-name"), "absent"),
    (
        ("metadata", "ownerReferences"),
        [{"apiVersion": "ray.io/v1", "kind": "RayJob", "name": "a", "controller": True}],
    ),
    (("metadata", "deletionTimestamp"), "2027-01-01T00:00:00Z"),
    (("spec", "suspend"), True),
    (("spec", "managedBy"), "kueue.x-k8s.io/multikueue"),
    (("spec", "extra"), [{}] * (LONGEST_LIST + 1)),
    (("status",), COMPLETE),
)
LINGERING = {"deletionTimestamp": "2027-01-01T00:00:00Z", "finalizers": ["example.com/keep"]}
FORGED_RECORD = {"min-member": "99", "min-resources": f'{{"{GPU}": 999}}', "runtime": "0"}
_SIGNS = ("min-member", "group-name", "pod-group", "schedulingGroup", "queue-name", PREFERRED)


def is_essential(job, path):
    """Whether the value holds the size, the GPUs, the kind or the sign that makes it a gang."""
    below = [(*path, *rest) for rest in paths(get(job, path))]
    return any(
        str(get(job, each)) in (str(SIZE), str(SIZE + 1))
        or GPU in each
        or each[0] in ("apiVersion", "kind")
        or each[-1] in ("namespace", "completionMode")
        or str(each[-1]).endswith(_SIGNS)
        for each in below
    )


def spoilt(job, rng):
    job = deepcopy(job)
    for _ in range(rng.randint(0, 2)):
        job = put(job, *rng.choice(EXTRAS))
    loose = [
        path for path in paths(job) if path and "extra" not in path and not is_essential(job, path)
    ]
    return put(job, rng.choice(loose), rng.choice(ODD)) if rng.random() < 0.8 else job


def padded(job, rng):
    """Write each quantity of GPUs with so many digits that it can only just be read, or cannot."""
    width = MAX_LENGTH + rng.randint(0, 1)
    for path in [each for each in paths(job) if each[-1:] == (GPU,)]:
        job = put(job, path, str(get(job, path)).rjust(width, "0"))
    return job


def near_a_size_limit(job, rng):
    fields = rng.choice([MANY_FIELDS, MOST_FIELDS]) + rng.randint(-300, 50)
    lists = [[{}] * (LONGEST_LIST - rng.randint(0, 1))] * (fields // LONGEST_LIST - 1)
    rest = [0] * 8 * (fields - LONGEST_LIST * len(lists))  # Eight numbers count as one field.
    return put(job, ("spec", "extra"), [*lists, rest[: LONGEST_LIST * 16]])


def drawn_policy(rng):
    return policy("limited", priority=9, limits=rng.choice(LIMITS), **rng.choice(LENIENCES))


def assert_denied(tried, limited, *cluster, **request):
    result = reviewed(tried, limited, *cluster, **request)
    assert not result.allowed or is_refused_by_kubernetes(tried), (tried, limited["spec"], request)


def assert_never_admitted(job, cluster, seed, tries=16):
    rng = Random(seed)
    for _ in range(tries):
        tried = padded(job, rng) if rng.random() < 0.2 else job
        assert_denied(spoilt(tried, rng), drawn_policy(rng), *cluster)


def is_refused_by_kubernetes(obj):
    """The API server decodes metadata before it calls any webhook."""
    metadata = obj["metadata"]
    maps = [metadata.get(key) or {} for key in ("labels", "annotations")]
    is_text = all(isinstance(m, dict) and all(isinstance(v, str) for v in m.values()) for m in maps)
    return not is_text or not isinstance(metadata.get("name"), str)


@pytest.mark.parametrize("pair", known_pairs(), ids=str)
def test_a_job_of_any_kind_on_any_scheduler(pair):
    assert_never_admitted(*pair.build(SIZE, {PREFERRED: "none"}), str(pair))


@pytest.mark.parametrize("pair", known_pairs(), ids=str)
def test_an_update_that_grows_a_job(pair):
    rng = Random(str(pair))
    (small, _), (large, cluster) = (pair.build(size, {PREFERRED: "none"}) for size in (2, SIZE))
    unmarked = put(large, ("metadata",), {"name": "train", "namespace": "team-a"})
    for _ in range(4):
        old, new = small, rng.choice([large, unmarked])
        if rng.random() < 0.3:  # It could not be measured before either.
            old, new = (padded(each, Random(0)) for each in (old, new))
        new = spoilt(new, rng)
        if is_being_deleted(new):  # A finalizer keeps it stored.
            old, new = (update(each, ("metadata",), LINGERING) for each in (old, new))
        assert_denied(new, drawn_policy(rng), *cluster, old=old)


def drawn_owner(rng):
    """Return an object that is stored, and has no right to a gang of `SIZE`."""
    pair, deleted = rng.choice(known_pairs()), ("metadata", "deletionTimestamp")
    return rng.choice(
        [
            lambda: pair.build(2)[0],
            lambda: spoilt(pair.build(2)[0], rng),
            lambda: pair.build(SIZE // 2)[0],  # It is over the limit too, but by less.
            lambda: put(pair.build(SIZE * 2)[0], deleted, "2027-01-01T00:00:00Z"),
            lambda: put(sweep(SIZE * 2), ("spec", "completions"), 1000),
            lambda: sweep(SIZE * 2, annotations={PREFERRED: "none"}) | {"status": COMPLETE},
        ]
    )()


@pytest.mark.parametrize("pair", known_pairs(), ids=str)
def test_a_job_that_names_an_owner(pair):
    rng = Random(str(pair))
    job, cluster = pair.build(SIZE, {PREFERRED: "none"})
    for _ in range(3):
        if not is_refused_by_kubernetes(owner := drawn_owner(rng)):
            owner = put(owner, ("metadata", "name"), "owner")
            assert_denied(owned_by(job, owner), drawn_policy(rng), *cluster, owner)


def test_a_runtime_that_grows_under_a_job():
    rng, gpus = Random("runtimes"), {"limits": {GPU: "4"}}
    small, large = (
        runtime(stage(resources=gpus), ml={"numNodes": nodes, "torch": {}}) for nodes in (2, SIZE)
    )
    forged = {f"gangkeeper.dev/{key}": value for key, value in FORGED_RECORD.items()}
    for _ in range(60):
        limited, asked = drawn_policy(rng), train_job(None, {}, rng.choice([None, forged]))
        grown = rng.choice([large, padded(large, rng)])
        assert_denied(asked, limited, grown)
        owner = reviewed(asked, limited, small).object
        jobset = Pair("JobSet", rng.choice(["volcano", "kai", "kueue", "yunikorn"])).build(SIZE)[0]
        user, version = rng.choice([TRAINER_USER, ""]), rng.choice([(2, 2), (2, 3)])
        seen = rng.choice([[small], [grown], []])  # The cache may be behind, or the runtime gone.
        assert_denied(owned_by(jobset, owner), limited, owner, *seen, user=user, version=version)


def drawn_group(rng):
    tier = {"mode": rng.choice(["hard", "soft"]), "highestTierAllowed": rng.randint(1, 2)}
    stated = {"queue": rng.choice(["default", "other"]), "networkTopology": tier}
    return pod_group(1, {GPU: 1}, **{k: v for k, v in stated.items() if rng.random() < 0.8})


def test_a_job_and_its_group_in_any_order():
    rng, seen = Random("groups and jobs"), 0
    for _ in range(40):
        match = rng.choice([{"minPods": 4}, {"minResources": {GPU: 32}}, {"kinds": ["Job"]}, {}])
        limits = {"widestLevel": "rack", "queues": ["default"]}
        limited = policy(match=match, limits=limits, **rng.choice(LENIENCES))
        cluster, stored = (limited, queue(), queue("other"), *two_racks()), {}
        for _ in range(12):
            joining = sweep(rng.choice([1, 4]), template("volcano", {GROUP: "train"}))
            obj = rng.choice([joining, drawn_group(rng)])
            old = stored.pop(obj["kind"]) if obj["kind"] in stored else None
            old = old if rng.random() < 0.7 else None  # Otherwise it is deleted first.
            present = (*cluster, *stored.values(), *filter(None, [old]))
            user = rng.choice(["", TRAINER_USER]) if obj is not joining else ""
            if kept := obj if held(obj, *present, old=old, user=user).allowed else old:
                stored[kept["kind"]] = kept
            if len(stored) == 2 and stored["Job"]["spec"]["parallelism"] == 4:
                spec, seen = stored["PodGroup"]["spec"], seen + 1
                assert spec.get("networkTopology") == {"mode": "hard", "highestTierAllowed": 1}
                assert spec.get("queue", "default") == "default"
    assert seen > 10


def test_a_job_near_the_limits_on_size():
    rng = Random("sizes")
    for pair in rng.sample(known_pairs(), 16):
        (small, _), (job, cluster) = (pair.build(size, {PREFERRED: "none"}) for size in (2, SIZE))
        old = rng.choice([None, small, near_a_size_limit(small, rng)])
        assert_denied(near_a_size_limit(job, rng), drawn_policy(rng), *cluster, old=old)


POD = {"gangkeeper.dev/pod-resources": f'{{"{GPU}": 4}}'}
GROUPS = [
    pod_group(
        SIZE, {GPU: 4}, queue="default", networkTopology={"mode": "soft", "highestTierAllowed": 1}
    ),
    make(
        "scheduling.x-k8s.io/v1alpha1",
        "PodGroup",
        "g",
        {"annotations": POD},
        spec={"minMember": SIZE, "scheduleTimeoutSeconds": 1},
    ),
    make(
        "scheduling.run.ai/v2alpha2",
        "PodGroup",
        "g",
        {"annotations": POD},
        spec={"minMember": SIZE, "queue": "q", "topologyConstraint": {"topology": "t"}},
    ),
]


@pytest.mark.parametrize("group", GROUPS, ids=lambda each: each["apiVersion"])
def test_a_group_of_any_scheduler(group):
    assert_never_admitted(group, [], "groups", tries=200)


def test_a_job_too_dear_to_fit_is_still_limited_and_one_too_large_to_read_is_refused():
    job, cluster = known_pairs()[0].build(SIZE)
    limited = policy("limited", priority=9, builtinMode="warn", limits=LIMITS[0])
    for fields, message in (
        (MOST_FIELDS // 2, "the gang has"),
        (MOST_FIELDS, "too large to review"),
    ):
        large = put(job, ("spec", "extra"), {str(n): 1 for n in range(fields)})
        (denial,) = (
            f for f in reviewed(large, limited, *cluster).findings if f.severity == "error"
        )
        assert (denial.rule, message in denial.message) == ("limit-pods", True)
    assert errors(reviewed(large)) == ["object-too-large"]


def test_long_commands_and_variables_do_not_count_towards_that():
    job, cluster = known_pairs()[0].build(2)
    job["spec"]["trainer"] |= {"env": [{"name": f"V{n}", "value": "1"} for n in range(MOST_FIELDS)]}
    result = reviewed(job, *cluster)
    assert (result.findings, [each for each in result.skipped if "parts" in each.reason]) == (
        (),
        [],
    )
