"""How many pods a domain takes if they must share, or keep out of, the domains of a node label."""

from webhook.capacity.census import Batch, Census, Rounding, by_label, may_land, places_for
from webhook.capacity.demand import PLENTY, Shape
from webhook.model.needs import Spacing
from webhook.model.topology import Domain
from webhook.structs import Struct


class _Part(Struct, frozen=True):
    """Nodes with one value of the label, and how many such parts there are."""

    places: int
    times: int
    has_label: bool
    is_selected: bool  # The pods' selector and affinity take one of its nodes, whatever its room.
    may_be_picked: bool  # The first pod could land here.


def _parts(shape: Shape, key: str, census: Census, domain: Domain, view: Rounding) -> list[_Part]:
    def part(batches: list[Batch], largest: list[Batch], times: int, has_label: bool) -> _Part:
        is_selected = any(shape.node_filter in each.selected for each in batches)
        places = places_for(shape, batches)
        return _Part(places, times, has_label, is_selected, places > 0 or may_land(shape, largest))

    if view == "exact":
        split = ((value, census.of_nodes(nodes)) for value, nodes in by_label(domain, key).items())
        return [part(batches, batches, 1, value is not None) for value, batches in split]
    return [
        part(census.of_tally(tally, view), census.of_tally(tally, "up"), times, has_label)
        for (has_label, tally), times in census.survey.split(domain, key).items()
    ]


def spaced_places(
    shape: Shape, spacing: Spacing, census: Census, domain: Domain, view: Rounding, is_sure: bool
) -> int:
    """Return an upper bound, or with `is_sure` what a scheduler reaches one pod at a time."""
    parts = _parts(shape, spacing.key, census, domain, view)
    labelled, coming = [part for part in parts if part.has_label], places_for(shape, census.spare)
    if spacing.rule == "anti-affinity":  # It does not bind on a node that lacks the label.
        return coming + sum(
            p.times * (min(p.places, 1) if p.has_label else p.places) for p in parts
        )
    sizes = [part.places for part in labelled if part.may_be_picked]
    if spacing.rule == "affinity":  # The first pod takes any domain that has room for itself.
        return min(sizes, default=0) if is_sure else max(sizes, default=0) + coming
    if spacing.rule == "exclusive":
        if is_sure and min(sizes, default=0) < spacing.pods:
            return 0
        whole = (part.times for part in labelled if part.places + coming >= spacing.pods)
        return spacing.pods * sum(whole) + coming
    if coming or len(shape.node_filter.terms) > 1:  # Which domains will count is not known.
        return 0 if is_sure else PLENTY
    everywhere = _parts(shape, spacing.key, census, census.root, view)
    domains = sum(part.times for part in everywhere if part.has_label and part.is_selected)
    counted = [part for part in labelled if part.is_selected]
    # A domain outside this one stays empty, unless the scheduler hides it from the pods.
    is_one_empty = is_sure and domains > sum(part.times for part in counted)
    least = (
        0
        if is_one_empty or domains < spacing.min_domains
        else min((p.places for p in counted), default=0)
    )
    return sum(part.times * min(part.places, least + spacing.pods) for part in counted)
