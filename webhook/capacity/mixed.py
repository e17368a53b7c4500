"""Packing pods of mixed sizes. A greedy pass settles nearly all that fit, and a search the rest."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, permutations
from math import ceil

from webhook.capacity.budget import Budget
from webhook.capacity.spaces import NODE_RANK, Piece, Pieces, Space, domain_of

_MOST_ORDERS = 24  # These are all the orders of four pieces.

_State = tuple[Space, Pieces]  # What is left of the room, and what is still to be placed.


def is_packed_greedily(space: Space, pieces: Pieces, budget: Budget) -> bool:
    """Return False where no packing was found, though there may be one."""
    orders = islice(permutations(_hardest_first(space, pieces, budget)), _MOST_ORDERS)
    # Pods that are short of different resources fit best if each node gets its share of each.
    return any(
        _with_all(space, order, budget, spreads) for order in orders for spreads in (False, True)
    )


def can_be_packed(space: Space, pieces: Pieces, budget: Budget) -> bool:
    """The answer is exact, unless the budget runs out first."""
    if is_packed_greedily(space, pieces, budget):
        return True
    # A single pod has few places to try, and the last piece needs no search, since it is counted.
    order = sorted(_hardest_first(space, pieces, budget), key=lambda each: each[1] > 1)
    states = _states(space, tuple(order), budget)
    return any(_with_all(left, rest, budget) for left, rest in states)


def _hardest_first(space: Space, pieces: Pieces, budget: Budget) -> Pieces:
    return tuple(sorted(pieces, key=lambda each: _places(space, each[0], budget)))


def _places(space: Space, piece: Piece, budget: Budget) -> int:
    """At most so many of the piece fit. For a pod that is exact."""
    budget.spend(1)
    if space.rank == NODE_RANK:
        if piece.inner or not space.admits[piece.shape]:
            return 0
        return min([has // need for has, need in zip(space.left, piece.needs, strict=True) if need])
    if space.rank <= piece.rank:
        return min([_places(space, each, budget) // count for each, count in piece.inner])
    return sum([times * _places(each, piece, budget) for each, times in space.inner])


def _less(node: Space, pod: Piece, count: int) -> Space:
    left = [has - count * need for has, need in zip(node.left, pod.needs, strict=True)]
    return Space(NODE_RANK, (), tuple(left), node.admits)


def _with_all(space: Space, pieces: Pieces, budget: Budget, spreads: bool = False) -> Space | None:
    """Place each piece in turn and never go back. Return None if one is left over."""
    for piece, count in pieces:
        places = max(_places(space, piece, budget), count) if spreads else count
        space, placed = _with_some(space, piece, count, count / places, budget)
        if placed < count:
            return None
    return space


def _with_some(
    space: Space, piece: Piece, most: int, share: float, budget: Budget
) -> tuple[Space, int]:
    """Fill that share of the piece's places, and return how many were placed."""
    if space.rank == NODE_RANK:
        placed = min(most, ceil(share * _places(space, piece, budget)))
        return (_less(space, piece, placed) if placed else space), placed
    budget.spend(len(space.inner) or 1)
    placed = 0
    if space.rank <= piece.rank:
        while placed < most and (after := _with_all(space, piece.inner, budget)):
            space, placed = after, placed + 1
        return space, placed
    inner = Counter[Space]()
    for each, times in space.inner:
        untouched = times
        while untouched and placed < most:
            filled, count = _with_some(each, piece, most - placed, share, budget)
            if not count:
                break
            repeats = min(untouched, (most - placed) // count)
            inner[filled] += repeats
            untouched, placed = untouched - repeats, placed + repeats * count
        inner[each] += untouched
    return domain_of(space.rank, inner), placed


def _states(space: Space, pieces: Pieces, budget: Budget) -> Iterator[_State]:
    """Yield, depth first, each partial packing that still has places for what remains."""
    seen, stack = set[_State](), [iter([(space, pieces)])]
    while stack:
        if (state := next(stack[-1], None)) is None:
            stack.pop()
        elif state not in seen:
            seen.add(state)
            if all(_places(state[0], piece, budget) >= count for piece, count in state[1]):
                yield state
                stack.append(_next_states(*state, budget))


def _next_states(space: Space, pieces: Pieces, budget: Budget) -> Iterator[_State]:
    for piece, count in pieces[:1]:
        rest = ((piece, count - 1), *pieces[1:]) if count > 1 else pieces[1:]
        yield from ((after, rest) for after in _with_one(space, piece, budget))


def _with_one(space: Space, piece: Piece, budget: Budget) -> Iterator[Space]:
    """Yield what is left after each way to place the piece once."""
    if space.rank == NODE_RANK:
        yield from [_less(space, piece, 1)] if _places(space, piece, budget) else ()
    elif space.rank <= piece.rank:
        yield from (left for left, rest in _states(space, piece.inner, budget) if not rest)
    else:
        for each, _ in space.inner:
            for after in _with_one(each, piece, budget):
                budget.spend(len(space.inner))
                inner = Counter(dict(space.inner))
                inner.update({each: -1, after: 1})
                yield domain_of(space.rank, inner)
