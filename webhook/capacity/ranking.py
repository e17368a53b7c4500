"""The domains that hold a group, in the order in which a scheduler would try them."""

from collections.abc import Iterator, Sequence

from webhook.capacity.fit import Fit
from webhook.model.topology import CLUSTER, Constraint, Domain, Level


def fitting_domains(fit: Fit, constraint: Constraint, levels: Sequence[Level]) -> list[Domain]:
    """From the preferred level up to the required one, and on each level the tightest first."""
    root = fit.census.root
    widest = (constraint.required if root.children else None) or CLUSTER
    tightest = constraint.preferred or constraint.required
    ranks = [
        level.rank
        for level in levels
        if level.rank < widest.rank and (tightest is None or level.rank >= tightest.rank)
    ]
    in_order = (each for rank in (*ranks, widest.rank) for each in _by_tightness(root, rank, fit))
    return [domain for domain in dict.fromkeys(in_order) if fit.holds(domain)]


def _by_tightness(domain: Domain, rank: int, fit: Fit) -> Iterator[Domain]:
    """A parent's tightness outranks its children's, which keeps the roomy parents whole."""
    if domain.level.rank <= rank:
        yield domain
        return
    for child in sorted(domain.children, key=lambda each: (fit.room(each).share, each.name)):
        yield from _by_tightness(child, rank, fit)
