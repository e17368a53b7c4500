"""Label selectors, and the parts of a pod spec that choose nodes."""

import re
from collections.abc import Mapping

from webhook.kube.fields import Field
from webhook.structs import Struct

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


class Requirement(Struct, frozen=True, order=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def holds(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value is not None and len(self.values) == 1:
                return _compares(value, self.operator, self.values[0])
        return False


Selector = tuple[Requirement, ...]


def _compares(left: str, operator: str, right: str) -> bool:
    if not (_INTEGER.fullmatch(left) and _INTEGER.fullmatch(right)):
        return False
    return int(left) > int(right) if operator == "Gt" else int(left) < int(right)


def matches(selector: Selector, labels: Mapping[str, str]) -> bool:
    return all(requirement.holds(labels) for requirement in selector)


def equal_to(labels: Mapping[str, str]) -> Selector:
    return tuple(Requirement(key, "In", (labels[key],)) for key in sorted(labels))


def read_label_selector(field: Field) -> Selector:
    return equal_to(field["matchLabels"].strings()) + read_requirement_list(
        field["matchExpressions"]
    )


def read_requirement_list(field: Field) -> Selector:
    return tuple(
        Requirement(item["key"].text(), item["operator"].text(), item["values"].texts())
        for item in field.each()
    )


def is_satisfiable(selector: Selector) -> bool:
    """Whether any set of labels matches. Trying the named values, another and none decides it."""
    for key in {requirement.key for requirement in selector}:
        on_key = tuple(requirement for requirement in selector if requirement.key == key)
        values = {value for requirement in on_key for value in requirement.values} | {"\0"}
        if not matches(on_key, {}) and not any(matches(on_key, {key: v}) for v in values):
            return False
    return True


class Taint(Struct, frozen=True, order=True):
    key: str
    value: str
    effect: str


def read_taints(field: Field) -> list[Taint]:
    """Return those that keep pods off."""
    taints = (
        Taint(*(each[key].text() for key in ("key", "value", "effect"))) for each in field.each()
    )
    return [taint for taint in taints if taint.effect != "PreferNoSchedule"]


class Toleration(Struct, frozen=True, order=True):
    key: str = ""
    operator: str = "Exists"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return _compares(taint.value, self.operator, self.value)
        return self.operator == "Exists" or self.value == taint.value


def read_tolerations(field: Field) -> tuple[Toleration, ...]:
    return tuple(
        Toleration(
            item.text_at("key"),
            item.text_at("operator") or "Equal",
            item.text_at("value"),
            item.text_at("effect"),
        )
        for item in field.each()
    )


class NodeTerm(Struct, frozen=True, order=True):
    labels: Selector
    fields: Selector

    def holds(self, name: str, labels: Mapping[str, str]) -> bool:
        if not self.labels and not self.fields:  # An empty term selects nothing.
            return False
        return matches(self.labels, labels) and matches(self.fields, {"metadata.name": name})


class Reach(Struct, frozen=True, order=True):
    """The nodes from which the volume of a claim can be mounted."""

    claim: str
    selectors: tuple[Selector, ...]  # Any one of them.

    def holds(self, labels: Mapping[str, str]) -> bool:
        return any(matches(each, labels) for each in self.selectors)


class NodeFilter(Struct, frozen=True, order=True, cache_hash=True):
    """Which nodes a pod may use."""

    selector: Selector = ()
    terms: tuple[NodeTerm, ...] = ()  # Required node affinity: any one of them.
    tolerations: tuple[Toleration, ...] = ()
    # Like taints, these keep a pod off nodes that it selects, and that a spread still counts.
    volumes: tuple[Reach, ...] = ()

    @property
    def on_labels(self) -> list[Requirement]:
        return [*self.selector, *(each for term in self.terms for each in term.labels)]

    @property
    def of_volumes(self) -> list[Requirement]:
        return [each for volume in self.volumes for one in volume.selectors for each in one]

    def selects(self, name: str, labels: Mapping[str, str]) -> bool:
        return matches(self.selector, labels) and (
            not self.terms or any(term.holds(name, labels) for term in self.terms)
        )

    def tolerates(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)

    def can_use(self, labels: Mapping[str, str], taints: tuple[Taint, ...]) -> bool:
        """Return whether the pod can run on a node, provided that it selects it."""
        return all(map(self.tolerates, taints)) and all(v.holds(labels) for v in self.volumes)

    def admits(self, name: str, labels: Mapping[str, str], taints: tuple[Taint, ...]) -> bool:
        return self.selects(name, labels) and self.can_use(labels, taints)


# For pods whose template we cannot see.
ANY_NODE = NodeFilter(tolerations=(Toleration(),))

REQUIRED_NODE_TERMS = (
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
)


def read_node_terms(terms: Field) -> tuple[NodeTerm, ...]:
    return tuple(
        NodeTerm(
            read_requirement_list(term["matchExpressions"]),
            read_requirement_list(term["matchFields"]),
        )
        for term in terms.each()
    )


def pinned(nodes: NodeFilter, name: str) -> NodeFilter:
    """With `nodeName` no scheduler is asked, and the kubelet heeds only NoExecute taints."""
    named = Requirement("metadata.name", "In", (name,))
    terms = (NodeTerm(t.labels, (*t.fields, named)) for t in nodes.terms or [NodeTerm((), ())])
    return NodeFilter(
        nodes.selector, tuple(terms), (*nodes.tolerations, Toleration(effect="NoSchedule"))
    )


def read_node_filter(pod_spec: Field) -> NodeFilter:
    if not pod_spec.mapping():
        return NodeFilter()
    return NodeFilter(
        equal_to(pod_spec["nodeSelector"].strings()),
        read_node_terms(pod_spec[REQUIRED_NODE_TERMS]),
        read_tolerations(pod_spec["tolerations"]),
    )
