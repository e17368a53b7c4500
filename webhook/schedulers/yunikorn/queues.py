"""The queue that a job lands in, and the most that it can ever hold there."""

from collections.abc import Iterator

from webhook.capacity.queues import overruns
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.kube.resources import Resources, exceeding
from webhook.model.queue import NO_QUEUES, QueueRef
from webhook.model.wording import quoted
from webhook.schedulers.yunikorn import kinds
from webhook.schedulers.yunikorn.application import Application
from webhook.schedulers.yunikorn.config import ANYONE, ROOT, Config, QueueConfig
from webhook.schedulers.yunikorn.installation import installation_for
from webhook.schedulers.yunikorn.placement import (
    Placement,
    applicant,
    lineage,
    may_hide_amounts,
    place,
    qualified,
)
from webhook.schedulers.yunikorn.pod_keys import (
    QUEUE,
)
from webhook.structs import Struct, replace


class Ceiling(Struct, frozen=True):
    limits: Resources
    queue: str
    whom: str = ""  # Whom a limit is for. Empty for the queue's own max.
    is_certain: bool = True  # False: the pods' user may have another limit.

    @property
    def words(self) -> str:
        what = f"limit for {self.whom} in" if self.whom else "max of"
        return f"the {what} queue {quoted(self.queue)}"


def ceilings(config: Config, leaf: QueueConfig) -> Iterator[Ceiling]:
    """The pods' user is not known, and one that a limit names is exempt from the wildcard's."""
    for queue in lineage(config, leaf):
        yield Ceiling(queue.normalised().limits, queue.name)
        if anyone := queue.user_limits.get(ANYONE):
            users = queue.user_limits.values()
            shared = (name for name in anyone if all(name in each for each in users))
            most = {name: max(each[name] for each in users) for name in shared}
            yield Ceiling(most, queue.name, "each user")
            if most != anyone:
                yield Ceiling(anyone, queue.name, f"the user {ANYONE}", is_certain=False)
        if other_groups := queue.group_limits.get(ANYONE):
            yield Ceiling(other_groups, queue.name, f"the group {ANYONE}", is_certain=False)


def queues_for(name: str, context: Context) -> tuple[QueueConfig, ...]:
    """Return where a job that names this queue may run, as far as the configuration is known."""
    config = installation_for(context).config
    return (
        place(config, applicant(name, context.namespace, context.cluster)).queues if config else ()
    )


def would_strand(name: str, needs: Resources, has_groups: bool, context: Context) -> bool:
    if (config := installation_for(context).config) is None:
        return False
    queues = queues_for(name, context)
    limits = (ceiling.limits for queue in queues for ceiling in ceilings(config, queue))
    is_rejected = not queues or (has_groups and any(each.is_fair for each in queues))
    return is_rejected or any(any(exceeding(needs, each)) for each in limits)


def queue_ref(
    at: Field, application: Application, context: Context
) -> tuple[QueueRef, Placement | None]:
    workload, config = application.workload, application.installation.config
    name = at.text()
    if not at or workload.is_injected(at):
        source, at = "policy" if at else "default", workload.obj["metadata", "labels", kinds.QUEUE]
    else:
        source = "native" if workload.is_own(at) else "runtime"
        source = (
            "annotation"
            if at.path == QUEUE.on_workload(workload).path and not at.origin
            else source
        )
    ref = QueueRef(name and qualified(name), at, NO_QUEUES, source, certain=False)
    placement = None
    if config and not workload.is_estimate:
        placement = place(config, applicant(name, workload.namespace, context.cluster))
        ref = _resolved(ref, placement, config, application, context)
    # A policy that serves every scheduler has no reason to spell out the root.
    aliases = (ref.name.removeprefix(f"{ROOT}."), name if ref.source != "default" else "")
    return replace(ref, aliases=tuple(filter(None, aliases))), placement


def _resolved(
    ref: QueueRef, placement: Placement, config: Config, application: Application, context: Context
) -> QueueRef:
    certain = placement.is_certain and application.is_certain
    if not placement.queues:
        miss = placement.misses[0]
        if miss.obstacle:  # A rule of its own reports that.
            tree = config.tree if miss.queue in config.queues else NO_QUEUES
            return replace(ref, name=miss.queue, tree=tree, certain=certain)
        if placement.may_go_elsewhere and miss.queue != ref.name:
            return ref
        return replace(ref, name=miss.queue, tree=config.tree, certain=certain)
    queue, tree = placement.queues[0], config.tree
    if queue.name not in config.queues:
        path = {each.name: each.normalised() for each in lineage(config, queue)}
        tree = replace(tree, queues=path)
        if may_hide_amounts(application.workload.namespace, context.cluster):
            # They would replace the template's max, and none above it.
            lifted = replace(tree, queues=path | {queue.name: replace(path[queue.name], limits={})})
            needs = application.gang.min_resources
            if any(overruns(lifted, queue.name, needs)):
                tree = lifted
            else:
                certain &= not any(overruns(tree, queue.name, needs))
    source = ref.source if placement.is_as_named else "default"
    return QueueRef(queue.name, ref.at, tree, source, certain)
