"""The topology tree that Volcano's HyperNodes describe."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from webhook.cluster.core import nodes_in
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.kube.fields import Field
from webhook.kube.nodes import Node
from webhook.kube.selectors import Selector, matches, read_label_selector
from webhook.model.topology import CLUSTER, Domain, Level, numbered_level
from webhook.model.wording import quoted
from webhook.structs import Struct, replace

_DEEPEST = 32  # Real fabrics have a handful of tiers.


class _HyperNode(Struct, frozen=True):
    name: str
    tier: int
    tier_name: str
    children: tuple[str, ...]
    node_names: tuple[str, ...]
    patterns: tuple[str, ...]
    selectors: tuple[Selector, ...]


class HyperNodeTree(Struct, frozen=True):
    root: Domain
    levels: tuple[Level, ...]  # Tightest first, with the virtual root where there is one.
    tiers_by_name: Mapping[str, int]
    faults: tuple[str, ...]


def _read(obj: Field) -> _HyperNode:
    members = obj["spec", "members"].each()
    of_nodes = [member["selector"] for member in members if member["type"].text() == "Node"]
    # Volcano only follows exact names to other HyperNodes, and an empty labelMatch finds nothing.
    of_children = [member["selector"] for member in members if member["type"].text() == "HyperNode"]
    return _HyperNode(
        obj["metadata", "name"].text(),
        obj["spec", "tier"].integer(0),
        obj["spec", "tierName"].text(),
        tuple(dict.fromkeys(filter(None, (s["exactMatch", "name"].text() for s in of_children)))),
        tuple(filter(None, (s["exactMatch", "name"].text() for s in of_nodes))),
        tuple(s["regexMatch", "pattern"].text() for s in of_nodes if s["regexMatch"]),
        tuple(filter(None, (read_label_selector(s["labelMatch"]) for s in of_nodes))),
    )


@index()
def tree_of(nodes: Collection, hyper_nodes: Collection, has_virtual_root: bool) -> HyperNodeTree:
    """A tree that is broken, or only partly known, is no tree: all nodes are in its root."""
    readings, complete = hyper_nodes.read_all(_read)
    by_name = {each.name: each for _, each in readings}
    everything = nodes_in(nodes)
    # Volcano resolves a name on two tiers arbitrarily. The wider cannot give a false "cannot fit".
    by_tier = sorted(by_name.values(), key=lambda each: each.tier)
    tiers_by_name = {each.tier_name: each.tier for each in by_tier if each.tier_name}
    levels = {each.tier: _level(each.tier, tiers_by_name) for each in by_tier}

    unreadable = sorted(set(hyper_nodes.names()) - by_name.keys())
    faults = [f"HyperNode {quoted(name)} is malformed" for name in unreadable]
    parents = _parents(by_name, faults)
    matched = _matched_by_pattern(by_tier, everything, faults)
    if faults or not complete or not by_name:
        flat = Domain(CLUSTER.name, CLUSTER, everything)
        return HyperNodeTree(flat, tuple(levels.values()), tiers_by_name, tuple(faults))

    by_node = _NodeIndex(everything)

    def domain(each: _HyperNode) -> Domain:
        children = tuple(domain(by_name[name]) for name in sorted(each.children) if name in by_name)
        members = [*by_node.members(each), *matched.get(each.name, ())]
        members += (node for child in children for node in child.nodes)
        return Domain(each.name, levels[each.tier], tuple(dict.fromkeys(members)), children)

    tops = tuple(domain(each) for each in by_name.values() if each.name not in parents)
    top_tier = max(*levels, 0) + 1
    top = Level(CLUSTER.name, top_tier, tier=top_tier) if has_virtual_root else CLUSTER
    all_levels = (*levels.values(), *([top] if has_virtual_root else []))
    return HyperNodeTree(Domain(CLUSTER.name, top, everything, tops), all_levels, tiers_by_name, ())


def _level(tier: int, tiers_by_name: Mapping[str, int]) -> Level:
    names = sorted(name for name, its_tier in tiers_by_name.items() if its_tier == tier)
    level = numbered_level(tier)
    return replace(level, name=names[0], aliases=tuple(names[1:])) if names else level


def _parents(by_name: Mapping[str, _HyperNode], faults: list[str]) -> dict[str, str]:
    parents: dict[str, str] = {}
    for each in by_name.values():
        for child in each.children:
            if child in by_name and parents.setdefault(child, each.name) != each.name:
                faults.append(
                    f"HyperNode {child} has two parents, {parents[child]} and {each.name}"
                )
    for name in by_name:
        chain = [name]
        while chain[-1] in parents and len(chain) <= _DEEPEST:
            chain.append(parents[chain[-1]])
        if len(chain) > _DEEPEST:
            has_cycle = len(set(chain)) < len(chain)
            why = "is in a cycle" if has_cycle else f"is nested more than {_DEEPEST} deep"
            faults.append(f"HyperNode {chain[-1]} {why}")
            break
    return parents


def _matched_by_pattern(
    hyper_nodes: Sequence[_HyperNode], nodes: Sequence[Node], faults: list[str]
) -> Mapping[str, list[Node]]:
    """With RE2, as Volcano does it: in linear time, and all patterns in one pass over a name."""
    patterns = [(each.name, pattern) for each in hyper_nodes for pattern in each.patterns]
    if not patterns:
        return {}
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = 64 << 20
    search: Any = re2.Set.SearchSet(options)
    owners = []
    for name, pattern in patterns:
        try:
            search.Add(pattern)
            owners.append(name)
        except (re2.error, UnicodeError):
            faults.append(f"HyperNode {name} has the invalid pattern {quoted(pattern)}")
    try:
        search.Compile()
    except re2.error:
        faults.append("the HyperNodes' patterns are too large to compile")
        return {}
    matched = defaultdict(list)
    for node in nodes:
        for found in search.Match(node.name) or ():
            matched[owners[found]].append(node)
    return matched


class _NodeIndex:
    """So that 300 racks do not each scan 5,000 nodes."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self._by_name = {node.name: node for node in nodes}
        self._by_label: dict[str, dict[str | None, list[Node]]] = {}

    def members(self, hyper_node: _HyperNode) -> Iterator[Node]:
        yield from (self._by_name[name] for name in hyper_node.node_names if name in self._by_name)
        for selector in hyper_node.selectors:
            narrowed = [self._having(r.key, r.values) for r in selector if r.operator == "In"]
            candidates = min(narrowed, key=len, default=self._nodes)
            yield from (node for node in candidates if matches(selector, node.labels))

    def _having(self, key: str, values: Sequence[str]) -> Sequence[Node]:
        if key not in self._by_label:
            self._by_label[key] = {}
            for node in self._nodes:
                self._by_label[key].setdefault(node.labels.get(key), []).append(node)
        groups = [self._by_label[key].get(value, []) for value in values]
        return groups[0] if len(groups) == 1 else [node for group in groups for node in group]
