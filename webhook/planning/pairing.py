"""Giving a workload what the pairs of its kind know about it."""

from collections.abc import Iterator

from webhook.contracts import Adapter, Context, Pair
from webhook.kube.fields import Field
from webhook.model.workload import Workload
from webhook.structs import replace


def paired(workload: Workload, context: Context) -> Workload:
    known, passing = context.registry.pairs_by_kind, context.passing_over(workload.obj)
    pairings, pairs = {}, [p for p in known.get(workload.kind, ()) if p.scheduler not in passing]
    if any(pair.scheduler.dispatches(workload.obj, context) for pair in pairs):
        workload = replace(workload, runs_elsewhere=True)
    for pair in pairs:
        workload = pair.amend(workload, context) if pair.amend else workload
        pairing = pair.pairing(workload, context) if pair.pairing else pair.scheduler.plain_pairing
        if pairing is not None:
            pairings[pair.scheduler.name] = pairing
    return replace(workload, pairings=pairings)


def read_workload(adapter: Adapter, obj: Field, context: Context) -> Workload:
    return paired(adapter.read(obj, context), context)


def pairs_in_use(workload: Workload, context: Context) -> Iterator[Pair]:
    for pair in context.registry.pairs_by_kind.get(workload.kind, ()):
        if pairing := workload.pairings.get(pair.scheduler.name):
            is_selected = pairing.is_selected
            if pair.scheduler.is_used_by(workload) if is_selected is None else is_selected:
                yield pair
