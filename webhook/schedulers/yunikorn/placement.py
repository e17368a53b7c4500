"""Where YuniKorn's placement rules put an application.

A TrainJob's pods are not created by whoever submits it, so their user and groups are not known.
Filters, ACLs and the `user` rule therefore leave several outcomes open, and all are kept.
"""

from collections.abc import Mapping

from webhook.cluster.core import NAMESPACE
from webhook.cluster.state import Lookups
from webhook.kube.fields import Malformed
from webhook.kube.resources import Resources, amount
from webhook.model.annotations import decode
from webhook.model.wording import quoted
from webhook.schedulers.yunikorn import kinds
from webhook.schedulers.yunikorn.config import (
    QUEUE_NAME,
    ROOT,
    Config,
    PlacementRule,
    QueueConfig,
    Terms,
    in_force,
)
from webhook.structs import Struct, replace

_LAST_RESORT = PlacementRule("fixed", "root.default")
# Stand-ins for names that we cannot know. No queue can be called this.
_USER, _PARENT = "<user>", "<parentqueue>"


class Submission(Struct, frozen=True):
    """What the rules can ask about."""

    queue: str  # As its first pod names it.
    namespace: str
    namespace_annotations: Mapping[str, str] | None  # None: not known.


class Miss(Struct, frozen=True):
    queue: str
    obstacle: str = ""  # Empty where the queue is missing, or is not a leaf.


class Placement(Struct, frozen=True):
    """Where the application can run. With nowhere at all, YuniKorn rejects it."""

    queues: tuple[QueueConfig, ...]  # In the order of the rules.
    may_go_elsewhere: bool  # To a queue that we cannot name, or cannot know to exist.
    is_as_named: bool  # It may go where its pod says.
    misses: tuple[Miss, ...]

    @property
    def is_certain(self) -> bool:
        """Being rejected is no way out for a job that its one possible queue cannot run."""
        return len(self.queues) <= 1 and not self.may_go_elsewhere


class _Match(Struct, frozen=True):
    """What one rule answers."""

    queue: str
    is_sure: bool  # False: for some users, the rule does not apply.
    is_absent: bool = False  # It needs a queue that is not configured, and may not create it.
    fault: str = ""  # This ends the placement.


def applicant(queue: str, namespace: str, cluster: Lookups) -> Submission:
    found = cluster.find(NAMESPACE, namespace)
    try:
        annotations = found.field["metadata", "annotations"].strings() if found else None
    except Malformed:
        annotations = None
    return Submission(queue, namespace, annotations)


def may_hide_amounts(namespace: str, cluster: Lookups) -> bool:
    """Whether a Namespace that could not be read may replace the max of a created leaf.

    A live cache has an entry even for a kind that it cannot read. Files list what matters.
    """
    namespaces = cluster.state.collections.get(NAMESPACE)
    is_unread = namespaces is not None and not namespaces.complete
    return is_unread and cluster.find(NAMESPACE, namespace) is None


def qualified(name: str) -> str:
    """The path that a name stands for where no rule puts a parent before it."""
    path = name if name.startswith(f"{ROOT}.") else f"{ROOT}.{name.replace('.', '_dot_')}"
    return path.lower()


def place(config: Config, who: Submission) -> Placement:
    queues: dict[str, QueueConfig] = {}
    misses: list[Miss] = []
    elsewhere = is_as_named = False
    for rule in (*config.rules, _LAST_RESORT):
        match = _match(rule, config, who)
        if match is None:
            continue
        nearest = config.nearest(match.queue)
        is_unseen = "<" in match.queue and not match.fault
        if miss := _miss(match, nearest):
            # Queues that rules made for other jobs are in no configuration.
            may_exist = nearest.is_parent and any(each.creates for each in config.rules)
            elsewhere |= is_unseen or (match.is_absent and may_exist)
            misses += [] if is_unseen else [miss]
            if match.fault and match.is_sure:
                break
            continue
        queues.setdefault(match.queue, config.queues.get(match.queue) or _new(match, nearest, who))
        elsewhere |= is_unseen
        is_as_named |= rule.name == "provided" or match.queue == qualified(who.queue)
        if match.is_sure and nearest.admits:
            break
    return Placement(tuple(queues.values()), elsewhere, is_as_named, tuple(misses))


def _miss(match: _Match, nearest: QueueConfig) -> Miss | None:
    exists = nearest.name == match.queue
    if match.fault or match.is_absent or (exists and nearest.is_parent):
        return Miss(match.queue, match.fault)
    if nearest.admits is False:
        return Miss(match.queue, f"no ACL on {quoted(nearest.name)} or above it admits anyone")
    return None


def _match(rule: PlacementRule, config: Config, who: Submission) -> _Match | None:
    name = _name_from(rule, who)
    if not name or rule.applies is False:
        return None
    is_whole = name.startswith(ROOT if rule.name == "fixed" else f"{ROOT}.")
    path = name.lower() if is_whole or rule.name == "fixed" else name.replace(".", "_dot_").lower()
    is_unseen = rule.name != "provided" and name in (_USER, _PARENT)
    match = _Match(path, bool(rule.applies) and not (is_unseen and name == _PARENT))
    if not is_unseen and not all(map(QUEUE_NAME.fullmatch, path.split("."))):
        return replace(match, fault=f"{quoted(name)} is not a valid queue name")
    if not is_whole:
        above = _match(rule.parent, config, who) if rule.parent else _Match(ROOT, is_sure=True)
        if above is None:
            return None
        match = _under(above, match, config)
    if match.queue in config.queues or match.is_absent or match.fault:
        return match
    if not rule.creates:
        return replace(match, is_absent=True)
    nearest = config.nearest(match.queue)
    return match if nearest.is_parent else replace(match, fault=_is_leaf(nearest.name))


def _under(above: _Match, match: _Match, config: Config) -> _Match:
    parent = config.queues.get(above.queue)
    fault = above.fault or (_is_leaf(parent.name) if parent and not parent.is_parent else "")
    path = f"{above.queue}.{match.queue}"
    return _Match(path, above.is_sure and match.is_sure, above.is_absent, fault)


def _is_leaf(name: str) -> str:
    return f"its queue would be under {quoted(name)}, which is a leaf"


def _name_from(rule: PlacementRule, who: Submission) -> str:
    annotations = who.namespace_annotations
    match rule.name, rule.value:
        case "provided", _:
            return who.queue
        case "user", _:
            return _USER
        case "fixed", value:
            return value
        case "tag", "namespace":
            return who.namespace
        case "tag", "namespace.parentqueue":
            return _PARENT if annotations is None else annotations.get(kinds.PARENT_QUEUE, "")
    return ""


def _new(match: _Match, nearest: QueueConfig, who: Submission) -> QueueConfig:
    """A leaf that a rule creates. Either of a namespace's amounts replaces both of a template's."""
    annotations = who.namespace_annotations or {}
    older = {name: annotations.get(kinds.NAMESPACE_MAX + name) for name in ("cpu", "memory")}
    quota = annotations.get(kinds.NAMESPACE_QUOTA)
    most = _amounts(decode(quota) if quota else {k: v for k, v in older.items() if v})
    guaranteed = _amounts(decode(annotations.get(kinds.NAMESPACE_GUARANTEED, "")))
    template = nearest.template
    terms = Terms(most, guaranteed, template.properties) if most or guaranteed else template
    return QueueConfig(match.queue, terms, admits=nearest.admits)


def _amounts(written: object) -> Resources:
    """Nothing, unless all are quantities in strings."""
    entries = written.items() if isinstance(written, dict) else ()
    parsed = {name: amount(text) if isinstance(text, str) else None for name, text in entries}
    usable = {name: quantity for name, quantity in parsed.items() if quantity is not None}
    return in_force(usable) if len(usable) == len(parsed) else {}


def lineage(config: Config, queue: QueueConfig) -> list[QueueConfig]:
    """From a queue up to the root, with the parents that a rule creates on the way."""
    path = [queue]
    while parent := path[-1].parent:
        path.append(config.queues.get(parent) or QueueConfig(parent, is_parent=True))
    return path
