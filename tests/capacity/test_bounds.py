"""A gang that is too dear to fit is held to cheap bounds, and is told of what was left out."""

import pytest

from tests.schedulers.kai import builders as kai
from tests.support import (
    GPU,
    REQUIRED,
    errors,
    finding,
    queue,
    rack_nodes,
    reviewed,
    two_racks,
    warnings,
)
from tests.workloads.ray.builders import flag, group, ray, template

CLUSTER = (*two_racks(), queue(), flag("volcano", fixedCapacity=True))


def many_groups(count, first, annotations=None):
    """No two groups are alike, and all but the first are tiny."""
    tiny = (group(1, name=f"g{i}", pod=template({"memory": f"{i}Mi"})) for i in range(1, count))
    return ray(first, *tiny, scheduler="volcano", annotations=annotations)


@pytest.mark.parametrize("count", [100, 150, 900])
@pytest.mark.parametrize(
    ("first", "annotations", "words"),
    [
        (group(5), None, f"40 {GPU}"),
        (group(3), {REQUIRED: "rack"}, "within one"),
        (group(1, pod=template({GPU: "9"})), None, "the largest node that suits them has 8"),
    ],
)
def test_one_that_can_never_fit_is_denied_at_any_size(count, first, annotations, words):
    result = reviewed(many_groups(count, first, annotations), *CLUSTER)
    assert (errors(result), warnings(result)) == (["gang-does-not-fit"], [])
    assert words in finding(result, "gang-does-not-fit").message


@pytest.mark.parametrize(("count", "said"), [(10, []), (150, ["fit-skipped"])])
def test_one_within_the_bounds_is_warned_if_the_rest_was_skipped(count, said):
    result = reviewed(many_groups(count, group(4)), *CLUSTER)
    assert (errors(result), warnings(result)) == ([], said)


def test_a_gang_that_is_pinned_to_some_nodes_is_told_so():
    pinned = template({GPU: "8"}, nodeSelector={"example.com/rack": "a"})
    result = reviewed(ray(group(3, pod=pinned), scheduler="volcano"), *CLUSTER)
    assert "nodeSelector or affinity" in finding(result, "gang-does-not-fit").message


@pytest.mark.parametrize(("count", "said"), [(4, []), (40, ["fit-skipped"])])
def test_unequal_subgroups_that_are_too_many_to_arrange_are_said_to_be(count, said):
    in_rack = {"topologyConstraint": kai.placed(kai.RACK)}
    leaves = [kai.leaf(f"s{i}", members=1 + i % 2, **in_rack) for i in range(count)]
    group = kai.kai_group({"cpu": "100m"}, subGroups=leaves, minMember=count * 3 // 2)
    result = reviewed(group, kai.kai_topology(), kai.kai_queue(), *rack_nodes())
    assert (errors(result), warnings(result)) == ([], said)
