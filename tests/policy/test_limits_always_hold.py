"""No gang of any kind is admitted above a limit, whatever else is wrong with it."""

from copy import deepcopy
from random import Random

import pytest

from tests.pairs import known_pairs
from tests.support import GPU, PREFERRED, REQUIRED, errors, make, paths, pod_group, policy, reviewed
from webhook.kube.patch import get, put
from webhook.registry import BUILT_IN
from webhook.rules.size import LONGEST_LIST, MOST_FIELDS

SIZE = 40
LIMITS = ({"maxPods": 8}, {"maxResources": {GPU: 32}})
BUILT_IN_RULES = [rule.id for rule in BUILT_IN.rules.values() if not rule.is_limit]
LENIENCES = (
    *({"builtinMode": mode} for mode in ("enforce", "warn", "audit")),
    {"rules": dict.fromkeys(BUILT_IN_RULES, "ignore")},
    {"builtinMode": "warn", "mutate": False},
)
ODD = (-1, 2**31, 2**70, 0.5, "", "x", "1e999", True, [], [1], {}, {"a": None}, "{", "auto")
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
    (("status",), {"conditions": [{"type": "Complete", "status": "True"}]}),
)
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


def assert_never_admitted(job, cluster, seed, tries=20):
    rng = Random(seed)
    for _ in range(tries):
        tried = spoilt(job, rng)
        limited = policy("limited", priority=9, limits=rng.choice(LIMITS), **rng.choice(LENIENCES))
        result = reviewed(tried, limited, *cluster)
        assert not result.allowed or is_refused_by_kubernetes(tried), (tried, limited["spec"])


def is_refused_by_kubernetes(obj):
    """The API server decodes metadata before it calls any webhook."""
    metadata = obj["metadata"]
    maps = [metadata.get(key) or {} for key in ("labels", "annotations")]
    is_text = all(isinstance(m, dict) and all(isinstance(v, str) for v in m.values()) for m in maps)
    return not is_text or not isinstance(metadata.get("name"), str)


@pytest.mark.parametrize("pair", known_pairs(), ids=str)
def test_a_job_of_any_kind_on_any_scheduler(pair):
    assert_never_admitted(*pair.build(SIZE, {PREFERRED: "none"}), str(pair))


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
