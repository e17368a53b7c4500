"""A queue's place in its tree, and the limits that bind it."""

from collections.abc import Iterator

from webhook.capacity.queues import is_leaf, leaves_under, path_to_root
from webhook.cli.exits import BadInput
from webhook.contracts import Context
from webhook.kube.resources import describe, render
from webhook.model.outline import Outline, Section
from webhook.model.queue import QueueTree
from webhook.model.wording import listed, quoted, suggestion


def explain_queue(name: str, context: Context) -> list[Section]:
    schedulers = context.registry.schedulers
    trees = [(s.name, tree) for s in schedulers for tree in s.queues(context)]
    sections = [section for system, tree in trees for section in _place(system, tree, name)]
    sections += (each for s in schedulers for each in s.explain_queue(name, context))
    if not sections:
        known = [each for _, tree in trees for each in tree.queues]
        hint = suggestion(name, known, "" if known else "Pass --cluster or --live.")
        raise BadInput(f"there is no queue {quoted(name)}. {hint}")
    return sections


def _place(system: str, tree: QueueTree, name: str) -> Iterator[Section]:
    path = path_to_root(tree, name)
    if not path:
        return
    queue = path[0]
    leaves = [] if is_leaf(tree, queue) else leaves_under(tree, queue)
    outline = (Outline(f"leaves: {listed(leaves)}"),) if leaves else ()
    for each in path:
        limits = f"{tree.limit_noun} {describe(each.limits)}" if each.limits else "unlimited"
        outline = (Outline(f"{each.name}: {limits}{', closed' if each.closed else ''}", outline),)
    data = {
        "path": [
            {"name": each.name, "limits": render(each.limits), "closed": each.closed}
            for each in reversed(path)
        ],
        "leaves": leaves,
    }
    yield Section(system, Outline(f"{system} {tree.noun} {name}", outline), data)
