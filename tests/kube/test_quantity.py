"""The vectors in data/ are what kube-apiserver 1.34.3 answered."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ROOT
from webhook.kube.quantity import Quantity, QuantityError, parse_quantity
from webhook.kube.resources import amount

VECTORS = json.loads((ROOT / "tests/data/quantity-vectors.json").read_text())


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: repr(vector["input"]))
def test_a_quantity_reads_as_the_api_server_reads_it(vector):
    if vector.get("error") or "note" in vector:  # The oddities are refused, not imitated.
        with pytest.raises(QuantityError):
            parse_quantity(vector["input"])
        return
    quantity = parse_quantity(vector["input"])
    assert str(quantity) == vector.get("normalized", vector["canonical"])
    if vector["resourceList"] is None:
        assert amount(vector["input"]) is None
    else:
        assert str(quantity.rounded_to_milli()) == vector.get("normalized", vector["resourceList"])


@pytest.mark.parametrize(
    ("left", "right", "total"),
    [
        ("1Gi", "512Mi", "1536Mi"),
        ("0", "1Gi", "1Gi"),
        ("1Gi", "1G", "2073741824"),
        ("1e3", "1k", "2e3"),
        ("1Ki", "500m", "1024500m"),
    ],
)
def test_a_sum_has_the_format_of_its_first_term(left, right, total):
    assert str(parse_quantity(left) + parse_quantity(right)) == total


def test_multiplying_leaves_the_quantity_as_it_was():
    half = parse_quantity("0.5Gi")
    assert [str(half * 4), str(half * 4), str(parse_quantity("0.5Gi"))] == ["2Gi", "2Gi", "512Mi"]


@pytest.mark.parametrize("huge", ["1e999999999", "1e-999999999", "9" * 65, 10**5000], ids=range(4))
def test_what_would_take_long_to_compute_is_refused(huge):
    with pytest.raises(QuantityError, match=r"beyond|longer"):
        parse_quantity(huge)


@given(st.integers(-(10**27), 10**27), st.sampled_from(["decimal", "binary", "exponent"]))
def test_a_printed_quantity_reads_back_as_itself(nanos, style):
    assert parse_quantity(str(Quantity(nanos, style))).nanos == nanos


def test_quantities_of_one_value_are_equal_in_any_format():
    binary, decimal = parse_quantity("1Ki"), parse_quantity("1024")
    assert binary == decimal
    assert (binary != decimal) is False
    assert len({binary, decimal}) == 1
