"""The results of YuniKorn's own tests."""

import json

import pytest

from tests.reference import reference
from webhook.capacity.preemption import (
    Allocation,
    Ask,
    Partition,
    QueueState,
    covers,
    eligible,
    find_fence,
    shedding_order,
)


@pytest.fixture(scope="module")
def vectors():
    return json.loads(reference("vectors/yunikorn-vectors.json").read_text())


def allocation(item):
    return Allocation(
        item["key"],
        item.get("queue", ""),
        item["resources"],
        item["priority"],
        is_opted_out=not item["allow_preempt_self"],
        is_originator=item["originator"],
        is_pinned=bool(item.get("required_node")),
        is_leaving=bool(item.get("released") or item.get("preempted")),
    )


def queue_state(name, item):
    return QueueState(
        name,
        item["leaf"],
        item["max"] or {},
        item["guaranteed"] or {},
        item["allocated"],
        policy=item["preemption_policy"],
        is_priority_fence=item["priority_policy"] == "fence",
        offset=item["priority_offset"],
    )


def test_fences_and_victims(vectors):
    assert vectors["fence_and_victims"]
    for case in vectors["fence_and_victims"]:
        queues = {name: queue_state(name, item) for name, item in case["queues"].items()}
        partition = Partition(queues, [allocation(item) for item in case["allocations"]])
        ask = Ask(*(case["ask"][key] for key in Ask.__struct_fields__))
        fence = find_fence(partition, ask)
        victims = eligible(partition, ask, fence)
        touched = {ask.queue, *(each.queue for each in victims)}
        found = {
            "fence": fence.queue.name,
            "victims": sorted(each.name for each in victims),
            "victim_count": len(victims),
            "snapshot_count": len({each.name for leaf in touched for each in partition.path(leaf)}),
        }
        assert {key: found[key] for key in case["expected"]} == case["expected"], case["name"]


def test_the_order_of_quota_preemption(vectors):
    assert vectors["quota_preemption_order"]
    for case in vectors["quota_preemption_order"]:
        order = shedding_order(map(allocation, case["allocations"]), case["total"], case["ask"])
        assert [each.name for each in order] == case["expected"]["order"], case["name"]


def test_greater_or_equal(vectors):
    assert vectors["greater_or_equal_only_existing"]
    for case in vectors["greater_or_equal_only_existing"]:
        a, b = case["a"] or {}, case["b"] or {}
        found = {"a_over_b": covers(a, b), "b_over_a": covers(b, a)}
        assert found == case["expected"], case["name"]
