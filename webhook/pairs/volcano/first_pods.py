"""A Volcano Job's minimum in resources. Volcano sums its first pods, and not its smallest."""

from collections.abc import Iterator

from webhook.capacity.queues import overruns
from webhook.cluster.core import NODE, nodes_in
from webhook.cluster.indexes import index
from webhook.cluster.karpenter import NODE_POOL
from webhook.cluster.priorities import priority_of
from webhook.cluster.state import Collection
from webhook.contracts import Context, check
from webhook.kube.quantity import ZERO
from webhook.kube.resources import Resources, times, total
from webhook.model.finding import Problem
from webhook.model.wording import amount_text, counted, quoted
from webhook.model.workload import Role, Workload
from webhook.rules.fit import GANG_DOES_NOT_FIT
from webhook.rules.queues import QUEUE_TOO_SMALL
from webhook.schedulers.volcano.queues import DEFAULT_QUEUE, queue_tree
from webhook.structs import Part
from webhook.workloads.volcano_job import Tasks

_MOST_RESOURCES = 8  # The tasks are sorted once for each.
_HINT = "Put the smaller tasks first, give them a higher priority, or lower minAvailable."


class FirstPods(Part, frozen=True):
    """What the pods that Volcano counts ask for, where other pods would ask for less."""

    job: Workload
    resources: Resources

    def problem(self, resource: str, but: str) -> Problem:
        """It only warns: Volcano leaves out limits that have no request, and may overcommit."""
        minimum, need = self.job.part(Tasks).minimum, self.resources[resource].nanos
        message = (
            f"volcano counts the first {counted(minimum.pods, 'pod')} in task order as the "
            f"minimum, which is {amount_text(need, resource)} {resource}, but {but}"
        )
        return Problem(minimum.at, message, _HINT, resource, need, certain=False)


def _counted(roles: list[Role], pods: int) -> list[tuple[Role, int]]:
    """Take each task's own minimum, and then fill up in the same order."""
    taken = []
    for counts in (
        [role.least if role.minimum else 0 for role in roles],
        [role.pods - role.least if role.minimum else role.pods for role in roles],
    ):
        for role, count in zip(roles, counts, strict=True):
            taken.append((role, min(count, pods)))
            pods -= min(count, pods)
    return taken


def first_pods(job: Workload, context: Context) -> tuple[FirstPods, ...]:
    pods, roles = job.part(Tasks).minimum.pods, list(job.roles)
    if len(roles) < 2 or not 0 < pods < sum(role.pods for role in roles):
        return ()
    names = {role.name: role.spec["priorityClassName"].text() for role in roles}
    classes = {name: priority_of(name, context.cluster) for name in names.values() if name}
    if len(set(names.values())) > 1:
        if not all(classes.values()):
            return ()
        values = {name: each.value for name, each in classes.items() if each}
        roles.sort(key=lambda role: -values.get(names[role.name], 0))

    def asked(in_order: list[Role]) -> Resources:
        return total(times(role.requests, count) for role, count in _counted(in_order, pods))

    def least(name: str) -> int:
        smallest = sorted(roles, key=lambda role: role.requests.get(name, ZERO))
        return asked(smallest).get(name, ZERO).nanos

    usual = list(asked(roles).items())[:_MOST_RESOURCES]
    more = {name: each for name, each in usual if each.nanos > least(name)}
    return (FirstPods(job, more),) if more else ()


@index(8)
def _in_all(nodes: Collection, resource: str) -> int:
    return sum(node.room.get(resource, 0) for node in nodes_in(nodes))


@check(GANG_DOES_NOT_FIT, FirstPods)
def above_cluster(first: FirstPods, context: Context) -> Iterator[Problem]:
    can_grow = context.supply.pools or context.cluster.state.is_unread(NODE_POOL)
    for resource, need in () if can_grow else first.resources.items():
        if 0 < (room := _in_all(context.cluster[NODE], resource)) < need.nanos:
            yield first.problem(resource, f"the whole cluster has {amount_text(room, resource)}")


@check(QUEUE_TOO_SMALL, FirstPods)
def above_queue(first: FirstPods, context: Context) -> Iterator[Problem]:
    name = first.job.obj["spec", "queue"].text() or DEFAULT_QUEUE
    for each in overruns(queue_tree(context), name, first.resources):
        limit = amount_text(each.limit.nanos, each.resource)
        yield first.problem(each.resource, f"queue {quoted(each.queue.name)} holds {limit}")
