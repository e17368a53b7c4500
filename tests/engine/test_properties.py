"""What holds for any input: real cases with random parts replaced by random JSON.

Each case seeds its own generator. Hypothesis would take longer to draw an input than the engine
takes to review it, and three edits need no shrinking.
"""

import json
from random import Random

import jsonpatch
import pytest

from tests import acceptance
from tests.acceptance import FILES, case_id
from tests.support import PREFERRED, QUEUE_KEY, REQUIRED, TODAY, paths, policy, reviewed
from webhook import Request, Settings
from webhook.engine.admission import mutate, review, validate
from webhook.engine.environment import environment_of
from webhook.kube.patch import changes, get, put

KEYS = [
    *("spec", "metadata", "annotations", "name", "mode", "cpu", "limits", "networkTopology"),
    *("subGroupPolicy", "minResources", "runtimePatches", "podTemplateOverrides", "a/~b"),
    *(REQUIRED, PREFERRED, QUEUE_KEY, "gangkeeper.dev/pod-resources", "gangkeeper.dev/topology"),
    *("gangkeeper.dev/written", "replicas", "template"),
]
WORDS = [
    *("", "auto", "none", "rack", "2", "soft", "0.5Gi", "-1", "1e100", "8Ei", '{"cpu":1}', "node"),
    *("\0", " ", "\n", "²", "\U0001f680", "*", "a/b"),
]
NUMBERS = [2**31 - 1, 2**31, -(2**31), 2**63, -(2**70), 0.0, -0.5, 2.0, 1e308, 5e-324]
POLICIES = [[], [policy("extra", defaults={"queue": "research"}, topology={"required": "auto"})]]
ROUNDS = 2000 // len(FILES) + 1

each_case = pytest.mark.parametrize("file", FILES, ids=case_id)


def any_json(rng, depth=2):
    if depth and rng.random() < 0.4:
        items = [any_json(rng, depth - 1) for _ in range(rng.randint(0, 3))]
        return items if rng.random() < 0.4 else {rng.choice(KEYS): item for item in items}
    text = "".join(chr(rng.randrange(rng.choice([128, 0xD800]))) for _ in range(rng.randint(1, 4)))
    others = [rng.randint(-(2**40), 2**40), rng.uniform(-100, 100), text]
    return rng.choice(rng.choice([[None, True, False], WORDS, range(-2, 10), NUMBERS, others]))


def damaged(rng, obj):
    for _ in range(rng.randint(0, 3)):
        path = rng.choice([p for p in paths(obj) if p[:1] not in ((), ("kind",), ("apiVersion",))])
        if isinstance(get(obj, path), dict) and rng.random() < 0.5:
            path = (*path, rng.choice(KEYS))
        obj = put(obj, path, any_json(rng))
    return obj


def situations(file, count):
    """Yield a request, and the cluster and the settings that it meets."""
    case = acceptance.load(file)
    for number in range(count):
        rng = Random(f"{case_id(file)}/{count}/{number}")
        cluster, old = [*case.cluster, *rng.choice(POLICIES)], None
        if cluster and rng.random() < 0.5:
            index = rng.randrange(len(cluster))
            cluster[index] = damaged(rng, cluster[index])
        version = rng.choice([None, (2, 1)])
        if rng.random() < 0.5:
            old = damaged(rng, reviewed(case.subject, *cluster, version=version).object)
        yield Request(damaged(rng, case.subject), old, "team-a"), cluster, Settings(version)


@each_case
def test_any_review_is_pure_idempotent_and_gives_a_patch_that_applies(file):
    for request, cluster, settings in situations(file, ROUNDS):
        given = repr((request, cluster))
        environment = environment_of(cluster, namespace="team-a", settings=settings)
        result = review(request, environment, TODAY)
        again = Request(result.object, request.old_object, "team-a")

        patch = json.loads(json.dumps(result.patch))
        assert jsonpatch.apply_patch(request.object, patch) == result.object, request
        assert review(again, environment, TODAY).patch == [], request
        # The environment now holds the indexes that two reviews have built and used.
        same = review(request, environment, TODAY)
        assert (same.object, same.patch, same.findings) == (
            result.object,
            result.patch,
            result.findings,
        ), request
        assert repr((request, cluster)) == given


@each_case
def test_unknown_fields_survive(file):
    case, rng = acceptance.load(file), Random(case_id(file))
    subject = case.subject
    places = [
        p
        for p in paths(subject)
        if isinstance(get(subject, p), dict) and p[-1:] != ("minResources",)
    ]
    for place in rng.sample(places, 2):
        path, value = (*place, "example.com/unknown"), any_json(rng)
        newer = put(subject, path, value)
        result = reviewed(newer, *case.cluster)
        assert get(result.object, path) == value
        assert all(at[: len(path)] != path for _, at, _ in changes(newer, result.object))


@each_case
def test_the_two_routes_in_order_give_what_check_gives(file):
    for request, cluster, settings in situations(file, 2):
        environment, fresh = (
            environment_of(cluster, namespace="team-a", settings=settings) for _ in range(2)
        )
        mutation = mutate(request, environment, TODAY)
        completed = Request(mutation.object, request.old_object, "team-a")
        verdict, both = validate(completed, environment, TODAY), review(request, fresh, TODAY)

        assert mutation.allowed
        assert verdict.patch == []
        assert mutation.object == both.object, request
        assert {*mutation.findings, *verdict.findings} == set(both.findings), request


@pytest.mark.parametrize("file", acceptance.covering(FILES), ids=case_id)
def test_any_json_value_passes_untouched_or_gets_an_answer(file):
    subject, rng = acceptance.load(file).subject, Random(case_id(file))
    for value in (any_json(rng, 3) for _ in range(30)):
        assert reviewed(value).patch == []
        assert isinstance(reviewed({**subject, "spec": value}).allowed, bool)
