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
from webhook.kube.patch import put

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


@pytest.mark.parametrize(("cpu", "said"), [("100m", []), ("7", ["fit-skipped"])])
def test_unequal_subgroups_that_are_too_many_to_arrange_pass_only_if_they_pack(cpu, said):
    """Each rack has room for seven of the larger pods, and so for only one subgroup of four."""
    in_rack = {"topologyConstraint": kai.placed(kai.RACK)}
    leaves = [kai.leaf(f"s{i}", members=4 + i % 2, **in_rack) for i in range(34)]
    group = kai.kai_group({"cpu": cpu}, subGroups=leaves, minMember=153)
    nodes = [
        put(each, ("status", "allocatable", "cpu"), "49")
        for each in rack_nodes(map(str, range(30)), 1)
    ]
    result = reviewed(group, kai.kai_topology(), kai.kai_queue(), *nodes)
    assert (errors(result), warnings(result)) == ([], said)
