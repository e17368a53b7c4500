"""A gang of mixed pods is packed, ruled out, or told that it was neither."""

import pytest

from tests.capacity.builders import MISFIT, machine
from tests.support import GPU, errors, finding, make, policy, queue, reviewed, warnings

FIXED = policy(fixedCapacity=True)


def task(name, pods, limits):
    main = {"name": "main", "image": "train:1", "resources": {"limits": limits}}
    spec = {"restartPolicy": "Never", "containers": [main]}
    return {"name": name, "replicas": pods, "template": {"spec": spec}}


def judged(nodes, *sizes, others=()):
    """Each size is a number of pods, and their limits or their GPUs."""
    tasks = [
        task(f"t{index}", pods, size if isinstance(size, dict) else {GPU: size})
        for index, (pods, size) in enumerate(sizes)
    ]
    spec = {"schedulerName": "volcano", "queue": "default", "tasks": tasks}
    job = make("batch.volcano.sh/v1alpha1", "Job", "train", {"namespace": "team-a"}, spec=spec)
    machines = (machine(f"n{index}") for index in range(nodes))
    return reviewed(job, FIXED, queue(), *machines, *others)


def about_fit(result):
    return [each for each in errors(result) + warnings(result) if each in (MISFIT, "fit-skipped")]


@pytest.mark.parametrize(
    ("nodes", "sizes", "words"),
    [
        (4, [(4, 7), (1, 2)], "4 of 7, 1 of 2"),
        (4, [(3, 5), (3, 4)], "3 of 5, 3 of 4"),
        (4, [(4, 6), (1, 3), (1, 1)], "4 of 6, 1 of 3, 1 of 1"),
        (200, [(200, 7), (1, 2)], "200 of 7, 1 of 2"),
        (200, [(150, 5), (101, 4)], "150 of 5, 101 of 4"),
    ],
)
def test_sizes_that_cannot_be_packed_are_denied_and_named(nodes, sizes, words):
    result = judged(nodes, *sizes)
    assert errors(result) == [MISFIT]
    assert f"cannot hold their sizes together ({words} {GPU})" in finding(result, MISFIT).message


@pytest.mark.parametrize(
    ("nodes", "sizes"),
    [
        (4, [(4, 7), (4, 1)]),
        (4, [(3, 5), (2, 4), (3, 3)]),
        (2, [(2, 3), (1, 4), (3, 2)]),
        (200, [(200, 8), (1, {"cpu": 4})]),
        (200, [(400, 3), (200, 2)]),
        (200, [(400, {GPU: 3, "cpu": 2}), (400, {GPU: 1, "cpu": 6})]),
    ],
)
def test_sizes_that_fill_the_nodes_get_no_finding(nodes, sizes):
    assert about_fit(judged(nodes, *sizes)) == []


def test_a_gang_that_is_neither_packed_nor_ruled_out_is_warned():
    """It needs 939 of 944 cpu, and there are too many ways to begin for the search to end."""
    sizes = [(60, {"cpu": 7}), (60, {"cpu": 5}), (73, {"cpu": 3})]
    result = judged(59, *sizes)
    assert (errors(result), about_fit(result)) == ([], ["fit-skipped"])


@pytest.mark.parametrize(("gpus", "said"), [(2, []), (1, [MISFIT])])
def test_a_pool_helps_if_its_nodes_take_what_is_left_over(gpus, said):
    pool = {"name": "more", "labels": {"pool": "more"}, "allocatable": {GPU: gpus}, "maxNodes": 1}
    result = judged(4, (4, 7), (1, 2), others=[policy("pools", nodePools=[pool])])
    assert about_fit(result) == said
