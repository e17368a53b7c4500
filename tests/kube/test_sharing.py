"""Stored objects share what they have in common, and stay what they were."""

import json

from hypothesis import given
from hypothesis import strategies as st

from webhook.kube.sharing import shared

SCALARS = st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([0.0, 1.0, "", "1"])
VALUES = st.recursive(
    SCALARS | st.just("x" * 5000),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("abc"), inner),
)


@given(st.lists(VALUES))
def test_types_and_the_order_of_keys_are_kept(values):
    """To Python 1, 1.0 and True are equal, and to the API server they are not."""
    assert json.dumps([shared(each) for each in values]) == json.dumps(values)


def test_equal_parts_of_different_objects_are_one():
    def spec(nodes):
        text = '{"numNodes": %d, "ref": {"name": "torch"}, "limits": {"cpu": "16", "gpu": "%d"}}'
        return shared(json.loads(text % (nodes, nodes)))

    one, other = spec(1), spec(2)
    assert one["ref"] is other["ref"]
    assert one["limits"]["cpu"] is other["limits"]["cpu"]
    assert one["limits"] != other["limits"]
