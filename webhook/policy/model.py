"""A GangPolicy, read."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from webhook.kube.fields import Field
from webhook.kube.resources import Resources, read_resources
from webhook.kube.selectors import Selector, equal_to, read_label_selector, read_taints
from webhook.model.pools import NodePool
from webhook.policy.durations import seconds_in
from webhook.policy.expressions import words_in
from webhook.structs import Struct, field, replace

_BEYOND_SIZE = ("object", "request", "kind", "name", "images", "nodeSelector", "priorityClass")


class PolicyLevel(Struct, frozen=True):
    name: str
    label: str
    tier: int | None


class Waiver(Struct, frozen=True):
    """One entry of `exceptions`."""

    namespaces: tuple[str, ...]
    names: tuple[str, ...]
    rules: tuple[str, ...]
    reason: str
    expires: date | None
    # If either is given, the request must come from one of these users or groups.
    users: tuple[str, ...] | None = None
    groups: tuple[str, ...] | None = None


class Validation(Struct, frozen=True):
    """One entry of `validations`."""

    name: str
    expression: str
    message: str
    words: frozenset[str]  # What the expression does not name need not be worked out for it.


class GangMatch(Struct, frozen=True):
    """The conditions under `match` that only a gang that has been read can answer."""

    min_pods: int
    min_resources: Resources
    queues: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.min_pods or self.min_resources or self.queues)


class Limits(Struct, frozen=True):
    max_pods: int | None
    max_resources: Resources
    max_devices: Mapping[str, int]
    widest_level: str
    levels: tuple[PolicyLevel, ...]  # Its own, so that no other policy can redefine that one.
    queues: tuple[str, ...] | None
    priority_classes: tuple[str, ...] | None
    max_run_time: str = ""  # As it was written.
    required_labels: tuple[str, ...] = ()
    validations: tuple[Validation, ...] = ()

    def of_size(self) -> "Limits":
        """Keep those that a job which was only made up to try a size can be held to."""
        rules = (each for each in self.validations if each.words.isdisjoint(_BEYOND_SIZE))
        return replace(self, max_run_time="", required_labels=(), validations=tuple(rules))

    @property
    def are_set(self) -> bool:
        lists = (self.max_pods, self.queues, self.priority_classes)
        amounts = (self.max_resources, self.max_devices, self.widest_level)
        others = (self.max_run_time, self.required_labels, self.validations)
        return any(amounts) or any(others) or any(each is not None for each in lists)


NO_LIMITS = Limits(None, {}, {}, "", (), None, None)


class Policy(Struct, frozen=True, eq=False):
    name: str
    priority: int
    namespaces: tuple[str, ...]
    namespace_selector: Selector
    object_selector: Selector
    kinds: tuple[str, ...]
    gang_match: GangMatch
    mode: str
    limits: Limits
    waivers: tuple[Waiver, ...]
    # What it sets of the keys that one policy wins, such as `defaults.queue` or `rules.<id>`.
    settings: Mapping[str, Any] = field(default_factory=dict)
    fault: str = ""  # Why it is not in force as written.

    @property
    def is_chosen_by_users(self) -> bool:
        """Return whether a job's author decides, with its labels, size or queue, if it applies."""
        return bool(self.object_selector or self.gang_match)

    @property
    def binds_pods(self) -> bool:
        """Return whether a change to a job's pods alone can take it over one of these limits."""
        of_pods = replace(self.limits, max_run_time="", required_labels=())
        return (self.limits if self.gang_match else of_pods).are_set

    @property
    def sets_run_time(self) -> bool:
        return bool(self.limits.max_run_time) or "defaults.maxRunTime" in self.settings

    def covers_kind(self, group: str, name: str) -> bool:
        return not self.kinds or name in self.kinds or f"{name}.{group}" in self.kinds

    @property
    def reads_namespaces(self) -> bool:
        in_rules = (each.words for each in self.limits.validations)
        return bool(self.namespace_selector) or any("namespaceObject" in each for each in in_rules)


def level_word(level: Field) -> str:
    """A level is a name or a tier number."""
    return level.value if isinstance(level.value, str) else str(level.integer() if level else "")


def read_policy(obj: Field, fault: str = "") -> Policy:
    """For an object that has passed validation."""
    spec = obj["spec"]
    limits = spec["limits"]
    return Policy(
        name=obj["metadata", "name"].text(),
        priority=spec["priority"].integer(0),
        namespaces=spec["match", "namespaces"].texts(),
        namespace_selector=read_label_selector(spec["match", "namespaceSelector"]),
        object_selector=read_label_selector(spec["match", "objectSelector"]),
        kinds=spec["match", "kinds"].texts(),
        gang_match=_read_gang_match(spec["match"]),
        mode=spec["mode"].text("enforce"),
        limits=Limits(
            limits["maxPods"].integer(),
            read_resources(limits["maxResources"]),
            {name: at.integer(0) for name, at in limits["maxDevices"].entries().items()},
            level_word(limits["widestLevel"]),
            read_levels(spec["topology", "levels"]),
            limits["queues"].texts() if limits["queues"] else None,
            limits["priorityClasses"].texts() if limits["priorityClasses"] else None,
            limits["maxRunTime"].text(),
            limits["requiredLabels"].texts(),
            tuple(map(_read_validation, spec["validations"].each())),
        ),
        waivers=tuple(_read_waiver(item) for item in spec["exceptions"].each()),
        settings=_read_settings(spec),
        fault=fault,
    )


def _read_gang_match(match: Field) -> GangMatch:
    resources = read_resources(match["minResources"])
    return GangMatch(match["minPods"].integer(0), resources, match["queues"].texts())


def _read_validation(item: Field) -> Validation:
    expression = item["expression"].text()
    return Validation(item["name"].text(), expression, item["message"].text(), words_in(expression))


def _read_waiver(item: Field) -> Waiver:
    expires = item["expires"].text()
    return Waiver(
        item["namespaces"].texts(),
        item["names"].texts(),
        item["rules"].texts(),
        item["reason"].text(),
        date.fromisoformat(expires) if expires else None,
        item["users"].texts() if item["users"] else None,
        item["groups"].texts() if item["groups"] else None,
    )


def _read_pool(item: Field) -> NodePool:
    labels, size = equal_to(item["labels"].strings()), read_resources(item["allocatable"])
    return NodePool(
        item["name"].text(),
        labels,
        tuple(read_taints(item["taints"])),
        {name: quantity.nanos for name, quantity in size.items()} or None,
        item["maxNodes"].integer(),
        members=labels,
    )


def read_levels(levels: Field) -> tuple[PolicyLevel, ...]:
    return tuple(
        PolicyLevel(item["name"].text(), item["nodeLabel"].text(), item["tier"].integer())
        for item in levels.each()
    )


def _read_settings(spec: Field) -> dict[str, Any]:
    defaults, topology = spec["defaults"], spec["topology"]
    settings = {
        "builtinMode": spec["builtinMode"].value,
        "mutate": spec["mutate"].value,
        "fixedCapacity": spec["fixedCapacity"].value,
        "nodePools": tuple(map(_read_pool, spec["nodePools"].each()))
        if spec["nodePools"]
        else None,
        "defaults.highestTierAllowed": defaults["highestTierAllowed"].integer(),
        "defaults.widenToFit": defaults["widenToFit"].value,
        "defaults.queue": defaults["queue"].value,
        "defaults.maxRunTime": seconds_in(defaults["maxRunTime"].text()),
        "topology.name": topology["name"].value,
        "topology.levels": read_levels(topology["levels"]) or None,
        "topology.required": level_word(topology["required"]) or None,
        "topology.preferred": level_word(topology["preferred"]) or None,
        "kueue.namespace": spec["kueue", "namespace"].value,
        "volcano.namespace": spec["volcano", "namespace"].value,
        "yunikorn.namespace": spec["yunikorn", "namespace"].value,
        **{f"operators.{kind}": name for kind, name in spec["operators"].strings().items()},
        **{f"rules.{rule}": severity for rule, severity in spec["rules"].strings().items()},
    }
    return {key: value for key, value in settings.items() if value is not None}
