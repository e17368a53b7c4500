"""The answer to "why is this job pending?", and what each part of the search for it is given."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from webhook.cluster.state import Stored
from webhook.engine.admission import Result
from webhook.kube.kinds import Ref
from webhook.model.waiting import Cause
from webhook.model.wording import amount_text
from webhook.questions.families import Family
from webhook.questions.present import Present
from webhook.structs import Struct

_MOST_HOLDERS = 8


class Holder(Struct, frozen=True):
    """A job or pod that has what the waiting one needs."""

    ref: Ref
    amount: str
    where: str  # Its queue, or its nodes.


class Details(Struct, frozen=True):
    evidence: tuple[str, ...] = ()
    holders: tuple[Holder, ...] = ()


class Reason(Struct, frozen=True):
    cause: Cause
    summary: str  # One sentence.
    help: str = ""
    details: Callable[[], Details] = Details  # A list of many jobs never asks.


class Case(Struct, frozen=True):
    job: Stored
    family: Family
    on_empty: Result  # The job, judged against the cluster with nothing running.
    present: Present

    @property
    def needed(self) -> int:
        return max((gang.min_member for gang in self.on_empty.subject.gangs), default=1)


def largest_holders(
    amounts: Iterable[tuple[Ref, int]], resource: str, where: Mapping[Ref, str]
) -> tuple[tuple[Holder, ...], tuple[str, ...]]:
    """Return those that hold most, and a line about the rest if there are any."""
    sums = Counter[Ref]()
    for ref, nanos in amounts:
        sums[ref] += nanos
    ranked = sorted(
        ((ref, n) for ref, n in sums.items() if n), key=lambda e: (-e[1], e[0].sort_key)
    )
    shown, rest = ranked[:_MOST_HOLDERS], [nanos for _, nanos in ranked[_MOST_HOLDERS:]]
    holders = (
        Holder(r, f"{amount_text(n, resource)} {resource}", where.get(r, "")) for r, n in shown
    )
    more = f"{len(rest)} more hold {amount_text(sum(rest), resource)} {resource} together."
    return tuple(holders), (more,) * bool(rest)
