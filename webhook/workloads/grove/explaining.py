"""The expansion of a PodCliqueSet, for `explain`."""

from collections.abc import Iterator
from itertools import islice

from webhook.contracts import Context, Subject
from webhook.kube.fields import Json
from webhook.model.outline import Outline, Section
from webhook.model.topology import Level
from webhook.model.wording import counted
from webhook.structs import replace
from webhook.workloads.grove.expansion import Implied, Member, described, expand, gang_count
from webhook.workloads.grove.rules import Expanded

_MOST_GANGS = 16
_MOST_MEMBERS = 32


def explain_expansion(subject: Subject, _: Context) -> Iterator[Section]:
    return map(_section, subject.parts_of(Expanded))


def _section(expanded: Expanded) -> Section:
    clique_set, named = expanded.clique_set, expanded.named
    count = gang_count(clique_set)
    title = f"PodCliqueSet {clique_set.name} expands to {counted(count, 'PodGang')}"
    if not clique_set.replicas:
        title += ", since spec.replicas is 0. One replica would have these"
    words = {at.text() for pack in clique_set.packs for at in pack.written.levels}
    if words and not named.spellings:
        title += " (the topology is not known, so domains stand in for node labels)"
        named = replace(named, spellings={word: Level(word, 0, word) for word in words})
    shown = replace(clique_set, replicas=clique_set.replicas or 1)
    gangs = list(islice(expand(shown, named), _MOST_GANGS))
    lines = [_outline(gang) for gang in gangs]
    if (rest := gang_count(shown) - len(gangs)) > 0:
        lines.append(Outline(f"and {rest} more"))
    data = {"count": count, "podGangs": [_data(gang) for gang in gangs]}
    return Section("expansion", Outline(title, tuple(lines)), data)


def _outline(gang: Implied) -> Outline:
    def line(member: Member) -> Outline:
        packing = f", {described(member.packing)}" if member.packing else ""
        return Outline(f"{member.name}: at least {counted(member.min_replicas, 'pod')}{packing}")

    members = list(islice(gang.members(), _MOST_MEMBERS + 1))
    loose = {member.name: line(member) for member in members[:_MOST_MEMBERS]}
    configs = [
        Outline(f"group config {config.name}: {described(config.packing)}", inner)
        for config in islice(gang.configs(), _MOST_MEMBERS)
        if (inner := tuple(loose.pop(name) for name in config.members if name in loose))
    ]
    more = [Outline("and more")] if len(members) > _MOST_MEMBERS else []
    role = f"scaled gang of {gang.group.name}" if gang.group else "base gang"
    text = f"{gang.name} ({role}): {described(gang.packing)}"
    return Outline(text, (*loose.values(), *configs, *more))


def _data(gang: Implied) -> Json:
    members = list(islice(gang.members(), _MOST_MEMBERS + 1))
    return {
        "name": gang.name,
        "scalingGroup": gang.group.name if gang.group else None,
        "packConstraint": gang.packing,
        "podGroups": [
            {"name": each.name, "minReplicas": each.min_replicas, "packConstraint": each.packing}
            for each in members[:_MOST_MEMBERS]
        ],
        "groupConfigs": [
            {"name": each.name, "podGroupNames": list(each.members), "packConstraint": each.packing}
            for each in islice(gang.configs(), _MOST_MEMBERS)
        ],
        "truncated": len(members) > _MOST_MEMBERS,
    }
