"""The subgroups of a KAI PodGroup: a flat list that has to form a tree."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from webhook.cluster.releases import KAI_0_15
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.resources import Resources
from webhook.model.finding import Problem
from webhook.model.gang import Group, PodSet
from webhook.model.topology import Constraint
from webhook.model.wording import counted, listed, quoted, suggestion
from webhook.rules.structure import SUBGROUP_NAME_INVALID, SUBGROUPS_INVALID
from webhook.structs import Part, replace

# No real gang nests like this. Below it pods count as loose, which keeps recursion bounded.
_DEEPEST = 16
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")


class SubgroupTree(Part, frozen=True):
    spec: Field
    by_name: Mapping[str, Field]  # The first of each name.
    children: Mapping[str | None, list[str]]  # None stands for the PodGroup.
    depths: Mapping[str, int]  # Of those that hang from the PodGroup, parents first.


def read_tree(spec: Field) -> SubgroupTree:
    by_name: dict[str, Field] = {}
    for item in spec["subGroups"].each():
        by_name.setdefault(item["name"].text(), item)
    children = defaultdict(list)
    for name, item in by_name.items():
        children[item["parent"].text() or None].append(name)
    depths: dict[str, int] = {}
    generation, depth = children[None], 1
    while generation:
        depths |= dict.fromkeys(generation, depth)
        generation, depth = [c for name in generation for c in children.get(name, ())], depth + 1
    return SubgroupTree(spec, by_name, dict(children), depths)


def nested(
    tree: SubgroupTree,
    name: str,
    constraints: Mapping[str | None, Constraint],
    per_pod: Resources | None,
) -> tuple[Group, int]:
    """The PodGroup with its subgroups, and the fewest pods with which it can start."""
    groups: dict[str | None, Group] = {}
    pods: dict[str | None, int] = {}
    for key in (*reversed(list(tree.depths)), None):
        item = tree.spec if key is None else tree.by_name[key]
        children = tree.children.get(key, [])
        needed = max(item["minSubGroup"].integer(len(children)), 0)
        pods[key] = sum(sorted(pods[child] for child in children)[:needed])
        if not children:
            pods[key] = max(item["minMember"].integer(1), 0)
        inner = [groups[c] for c in children if tree.depths[c] <= _DEEPEST]
        # Where any few of the children will do, none of them is needed, but their pods are.
        is_whole = bool(inner) and needed >= len(children)
        groups[key] = Group(
            name if key is None else key,
            (PodSet("pods", pods[key], per_pod),) if per_pod and not is_whole else (),
            constraints[key],
            tuple(inner if is_whole else (replace(each, copies=0) for each in inner)),
        )
    return groups[None], pods[None]


def all_members(tree: SubgroupTree) -> int:
    """The pods of every subgroup, even where a few of them are enough to start."""
    leaves = (item for name, item in tree.by_name.items() if name not in tree.children)
    return sum(max(item["minMember"].integer(1), 0) for item in leaves)


@check(SUBGROUP_NAME_INVALID, SubgroupTree)
def name_invalid(tree: SubgroupTree, context: Context) -> Iterator[Problem]:
    for name, item in tree.by_name.items():
        if not _NAME.fullmatch(name):
            message = f"KAI does not accept {quoted(name)} as a subgroup's name"
            yield from KAI_0_15.brings(
                Problem(item["name"], message, offender=name), context.cluster
            )


@check(SUBGROUPS_INVALID, SubgroupTree)
def not_a_tree(tree: SubgroupTree, _: Context) -> Iterator[Problem]:
    orphans: list[str] = []
    for item in tree.spec["subGroups"].each():
        name, parent = item["name"].text(), item["parent"].text()
        if tree.by_name[name].path != item.path:
            message = f"there are two subgroups named {quoted(name)}"
            yield Problem(item["name"], message, "Rename one.", name)
        elif parent and parent not in tree.by_name:
            hint = "" if orphans else suggestion(parent, tree.by_name.keys() - {name})
            message = f"the parent {quoted(parent)} of subgroup {quoted(name)} does not exist"
            yield Problem(item["parent"], message, hint, parent)
            orphans.append(name)
    adrift = [name for name in tree.by_name if name not in tree.depths]
    if adrift and not orphans:
        message = f"the parents of {listed(map(quoted, adrift))} lead round in a cycle"
        yield Problem(tree.by_name[adrift[0]]["parent"], message, "Remove one of the parents.")


@check(SUBGROUPS_INVALID, SubgroupTree)
def minimums_contradict(tree: SubgroupTree, _: Context) -> Iterator[Problem]:
    for name, item in ((None, tree.spec), *tree.by_name.items()):
        who = "the PodGroup" if name is None else f"subgroup {quoted(name)}"
        members, subgroups = item["minMember"], item["minSubGroup"]
        children = len(tree.children.get(name, ()))
        if members and subgroups:
            yield Problem(subgroups, f"{who} has both minMember and minSubGroup", "Keep one.")
        elif subgroups and (subgroups.integer(0) > children or (name and not children)):
            message = (
                f"{who} has minSubGroup {subgroups.value}, "
                f"but {counted(children, 'subgroup')} directly under it"
            )
            hint = f"Lower it to {children}." if children else "Use minMember instead."
            yield Problem(subgroups, message, hint, excess=subgroups.integer(0) - children)
        elif name and bool(members) == bool(children):
            fault = "children and a minMember" if children else "neither children nor a minMember"
            message = f"{who} has {fault}, which KAI refuses from v0.15"
            yield Problem(members, message, "Set minMember on the leaves only.", certain=False)
