"""Fit, against trying every placement on small clusters."""

import random
from collections import Counter

import pytest

from tests.support import GPU, node
from webhook.capacity.budget import Budget
from webhook.capacity.proof import is_proved
from webhook.capacity.supply import Supply, fit_of
from webhook.capacity.tree import label_levels, label_tree
from webhook.cluster.core import NODE
from webhook.cluster.state import Lookups
from webhook.engine.environment import state_of
from webhook.kube.quantity import parse_quantity
from webhook.kube.selectors import NodeFilter, equal_to
from webhook.model.gang import Group, PodSet
from webhook.model.topology import CLUSTER, Constraint

LEVELS = label_levels([("block", "block"), ("rack", "rack")])


def random_nodes(rng):
    def labels():
        return {"block": rng.choice("xy"), "rack": rng.choice("ab"), "model": rng.choice("pq")}

    def room():  # Memory differs by less than what sets two kinds of node apart.
        return {
            GPU: rng.choice([2, 4, 8]),
            "memory": rng.randint(98, 102),
            "pods": rng.choice([2, 9, 9]),
        }

    return [node(f"n{index}", labels(), room()) for index in range(rng.randint(2, 5))]


def random_pod(rng):
    requests = {GPU: rng.randint(0, 4), "memory": rng.choice([0, 25, 33, 50, 100])}
    selector = {"model": "p"} if rng.random() < 0.2 else {}
    return {name: parse_quantity(n) for name, n in requests.items()}, NodeFilter(equal_to(selector))


def random_group(rng, next_pod, depth=0):
    subgroups = [random_group(rng, next_pod, depth + 1) for _ in range(rng.randint(0, 2 - depth))]
    pod_sets = [
        PodSet("pods", rng.randint(1, 3), *next_pod())
        for _ in range(rng.randint(0 if subgroups else 1, 2 - bool(depth)))
    ]
    required = rng.choice([*LEVELS, LEVELS[0] if depth else None, None])
    return Group(
        "group",
        tuple(pod_sets),
        Constraint(required),
        tuple(subgroups),
        rng.randint(1, 2) if depth else 1,
    )


def flattened(group, inside=()):
    """Each pod, with the (group instance, labels) pairs on which it must agree with others."""
    level = group.constraint.required
    if level:
        inside = (*inside, (object(), ("block", "rack") if level.name == "rack" else ("block",)))
    pods = [(pod_set, inside) for pod_set in group.pod_sets for _ in range(pod_set.pods)]
    return pods + [
        p for sub in group.subgroups for _ in range(sub.copies) for p in flattened(sub, inside)
    ]


def can_place(pods, nodes, used, chosen):
    if not pods:
        return True
    (pod, inside), rest = pods[0], pods[1:]
    needs = Counter({name: each.nanos for name, each in pod.requests.items()} | {"pods": 10**9})
    for candidate in nodes:
        after = used.get(candidate, Counter()) + needs
        domains = {key: [candidate.labels[label] for label in labels] for key, labels in inside}
        if (
            pod.node_filter.admits(candidate.name, candidate.labels, ())
            and all(after[name] <= candidate.room[name] for name in after)
            and all(chosen.get(key, domain) == domain for key, domain in domains.items())
            and can_place(rest, nodes, used | {candidate: after}, chosen | domains)
        ):
            return True
    return False


def outcomes(seed, equal):
    """(ours, the truth, whether we proved it) for each of many random problems."""
    rng = random.Random(seed)
    for _ in range(400):
        root = label_tree(state_of(random_nodes(rng))[NODE], LEVELS)
        pod = random_pod(rng)
        group = random_group(rng, lambda pod=pod: pod if equal else random_pod(rng))
        pods, fit = flattened(group), fit_of(group, root)
        if fit and len(pods) <= 7:
            rank = (group.constraint.required or CLUSTER).rank
            packs = is_proved(group, root, Supply(Lookups(state_of([])), (), Budget()))
            yield fit.verdict_at(rank), can_place(pods, root.nodes, {}, {}), packs


@pytest.mark.parametrize("seed", range(5))
def test_equal_pods_agree_exactly(seed):
    seen = {(ours, truth) for ours, truth, _ in outcomes(seed, equal=True)}
    assert seen == {(True, True), (False, False)}
    assert all(proved == truth for _, truth, proved in outcomes(seed, equal=True))


@pytest.mark.parametrize("seed", range(5))
def test_mixed_pods_agree_exactly_and_get_no_false_proof(seed):
    seen = set(outcomes(seed, equal=False))
    assert seen == {(True, True, True), (True, True, False), (False, False, False)}


def test_pods_that_nearly_fill_the_nodes_agree_exactly():
    """Counting settles most random gangs, so these are kept only where it does not."""
    rng, seen = random.Random(0), Counter()
    while min(seen[True], seen[False]) < 25:
        nodes = [
            node(
                f"n{index}",
                {"block": "x", "rack": rng.choice("ab")},
                {GPU: 8, "memory": rng.randint(98, 102), "pods": 9},
            )
            for index in range(3)
        ]
        root = label_tree(state_of(nodes)[NODE], LEVELS)
        sizes = [{GPU: rng.randint(2, 6), "memory": rng.choice([10, 33, 50, 67])} for _ in range(3)]
        first, *others = (
            PodSet("pods", rng.randint(1, 2), {n: parse_quantity(v) for n, v in size.items()})
            for size in sizes
        )
        inner = Group("inner", tuple(others), Constraint(rng.choice([LEVELS[0], None])))
        group = Group("group", (first,), subgroups=(inner,))
        fit = fit_of(group, root)
        if fit.copies(fit.demand, root, "exact") == 1:
            truth = can_place(flattened(group), root.nodes, {}, {})
            assert fit.verdict_at(CLUSTER.rank) is truth
            seen[truth] += 1
