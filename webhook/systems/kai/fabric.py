"""Topology objects that a constraint refers to by name. KAI has them, and so has Grove."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from webhook.capacity.fit import fit_of
from webhook.capacity.tree import label_levels, label_topology
from webhook.cluster.state import Stored
from webhook.contracts import Context
from webhook.kube.fields import Field, Malformed
from webhook.kube.kinds import Kind
from webhook.model.annotations import TOPOLOGY_WISHES
from webhook.model.finding import Problem
from webhook.model.gang import Gang, Group
from webhook.model.topology import CLUSTER, Constraint, Dialect, Domain, Level, Source, Topology
from webhook.model.wording import listed, quoted, suggestion
from webhook.policy.validation import AUTO, NONE
from webhook.rules.references import missing_reference, not_known
from webhook.rules.registry import rule
from webhook.rules.topology import Choice, unknown_level, wider_subgroups
from webhook.systems.choosing import policy_levels

_BOTH = Dialect(required=True, preferred=True, both=True)

Pairs = tuple[tuple[str, str], ...]  # Each level's name, if it has one, and label; widest first.


class Fabric(NamedTuple):
    """One topology object, as far as it is known."""

    topology: Topology
    # The words that the scheduler itself accepts. Annotations may use more.
    spellings: Mapping[str, Level]


class Placement(NamedTuple):
    """A constraint as it is written. An empty string counts as absent."""

    name: Field
    required: Field
    preferred: Field

    @property
    def levels(self) -> list[Field]:
        return [at for at in (self.required, self.preferred) if at.text()]

    def constraint(self, fabric: Fabric, source: Source = "native") -> Constraint:
        """Without the levels that the fabric does not have."""
        if not self.levels:
            return Constraint()
        required, preferred = (fabric.spellings.get(at.text()) for at in self[1:])
        is_preferred_at_fault = required and preferred and preferred.rank > required.rank
        at = self.preferred if is_preferred_at_fault else self.levels[0]
        return Constraint(required, preferred, source, at)


class Reference(NamedTuple):
    kind: Kind
    name: Field


class Nameless(NamedTuple):
    """A level that is written with no topology."""

    placement: Placement
    certain: bool = True


def pairs_in(stored: Stored | None, reader: Callable[[Field], Pairs]) -> Pairs | None:
    """None for an object that is absent or unreadable."""
    try:
        return stored.read(reader) if stored else None
    except Malformed:
        return None


def levels_of(pairs: Pairs, stated: Sequence[Level] = ()) -> tuple[Level, ...]:
    """Tightest first, and also known by what a policy calls the same labels."""
    by_label = {level.label: level for level in stated}
    plain = label_levels(pairs)
    uses = Counter(level.name for level in plain)
    levels = []
    for level, (own_name, _) in zip(plain, reversed(pairs), strict=True):
        if uses[level.name] > 1 and not own_name:  # Two labels that end alike.
            level = level._replace(name=level.label)
        if twin := by_label.get(level.label):
            aliases = (*level.aliases, level.name, twin.name)
            level = level._replace(name=own_name or twin.name, tier=twin.tier, aliases=aliases)
        elif stated:  # The policy's tier numbers are the only ones.
            level = level._replace(tier=0 if level.tier == 0 else None)
        levels.append(level)
    return tuple(levels)


def fabric_of(
    kind: Kind,
    name: str,
    pairs: Pairs | None,
    spell: Callable[[str, str], tuple[str, ...]],
    context: Context,
) -> Fabric:
    """`pairs` are those of the named object; where it is not known, the policy's stand in."""
    stated, objects = policy_levels(context), context.cluster[kind]
    known, dialect = pairs is not None, _BOTH
    if pairs is None:
        known = objects.complete and not objects.objects
        if why := _why_unusable(kind, name, context):
            dialect = obstructed(why, f"Name a {kind.name} in a GangPolicy's topology.name.")
        is_described = name and not why and policy_name(context) in ("", name)
        pairs = tuple((lv.name, lv.label) for lv in reversed(stated)) if is_described else ()
    levels = levels_of(pairs, stated)
    spellings = {
        word: level
        for level, pair in zip(levels, reversed(pairs), strict=True)
        for word in spell(*pair)
        if word
    }
    topology = label_topology(levels, context.cluster, dialect, name=name, known=known)
    return Fabric(topology._replace(defined_by=kind), spellings)


def _why_unusable(kind: Kind, name: str, context: Context) -> str:
    objects = context.cluster[kind]
    if name:
        return f"{kind.name} {quoted(name)} does not exist" if objects.complete else ""
    if len(objects.objects) > 1:
        return f"there are several {kind.name} objects ({listed(sorted(objects.names()))})"
    is_open = context.policy.levels and not objects.complete
    return f"the name of the cluster's {kind.name} is not known" if is_open else ""


def obstructed(why: str, hint: str) -> Dialect:
    return Dialect(obstacle=(f"no level can be applied: {why}", hint))


def policy_name(context: Context) -> str:
    return str(context.policy.setting("topology.name", "").value)


def default_name(kind: Kind, context: Context) -> str:
    """The policy's, or else that of the only object of the kind."""
    names = context.cluster[kind].names()
    return policy_name(context) or (names[0] if len(names) == 1 else "")


def unknown_words(words: Sequence[Field], fabric: Fabric, context: Context) -> Choice:
    """What there is to say about levels in the scheduler's own fields."""
    topology = fabric.topology
    lost = [at for at in words if at.text() not in fabric.spellings]
    if not lost:
        return Choice()
    if not topology.known or not topology.levels:
        return Choice(unknown=f"the levels of topology {quoted(topology.name)} are not known")
    problems = []
    for at in lost:
        meant = topology.level(at.text())
        spelt = next((word for word, level in fabric.spellings.items() if level is meant), "")
        hint = f'Did you mean "{spelt}"?' if spelt else suggestion(at.text(), fabric.spellings)
        problems.append(unknown_level(at.text(), at, topology, context)._replace(hint=hint))
    return Choice(unknown_levels=tuple(problems))


def is_annotated(obj: Field) -> bool:
    return any(obj["metadata", "annotations", key] for key in TOPOLOGY_WISHES)


def is_wished_for(obj: Field, context: Context) -> bool:
    """Whether a level is asked of gangkeeper: in an annotation, or else by a policy."""
    words = [obj["metadata", "annotations", key].text(NONE).strip() for key in TOPOLOGY_WISHES]
    if not is_annotated(obj):
        keys = ("topology.required", "topology.preferred")
        words = [context.policy.setting(key, NONE).value for key in keys]
    return any(word != NONE for word in words)


def unsettled(obj: Field, topology: Topology, context: Context) -> Choice:
    """With the topology objects known, a wish that we cannot grant here might have been granted."""
    kind = topology.defined_by
    if kind and not topology.name and not context.cluster[kind].complete:
        return Choice(unknown=str(not_known(kind)) if is_wished_for(obj, context) else "")
    return Choice()


def without_stranding(gang: Gang, obj: Field, context: Context) -> Gang:
    """A policy's level gives way where it would contradict the gang, or keep it from its nodes."""
    if is_annotated(obj) or gang.constraint.is_set or not is_wished_for(obj, context):
        return gang
    word, topology = context.policy.setting("topology.required", NONE).value, gang.topology
    if any(wider_subgroups(gang.group, topology, topology.level(word))):
        dialect = obstructed(
            "a part of the gang asks for a wider one",
            "Write the constraint of the whole gang yourself.",
        )
    elif word in (NONE, AUTO) and _needs_unlabelled_nodes(gang.group, topology):
        why = "the pods need nodes that lack the topology's labels, which KAI would then leave out"
        dialect = obstructed(why, "Give those nodes the label of every level.")
    else:
        return gang
    return gang._replace(topology=topology._replace(dialect=dialect))


@lru_cache(maxsize=8)
def _labelled(root: Domain) -> Domain:
    nodes = tuple(node for child in root.children for node in child.nodes)
    return root if len(nodes) == len(root.nodes) else replace(root, nodes=nodes)


def _needs_unlabelled_nodes(group: Group, topology: Topology) -> bool:
    """With any constraint, even a preference, KAI leaves out a node that lacks a level's label."""
    root = topology.root
    if not topology.levels or _labelled(root) is root:
        return False
    group = group._replace(constraint=Constraint())
    anywhere, inside = fit_of(group, root), fit_of(group, _labelled(root))
    return bool(anywhere and anywhere.holds_at(CLUSTER.rank)) and not (
        inside and inside.holds_at(CLUSTER.rank)
    )


class Placed(NamedTuple):
    """A gang that KAI will place."""

    gang: Gang


@rule(
    "topology-missing",
    "error",
    summary="A constraint names a KAI Topology or a Grove binding that does not exist.",
    remedy="Name an existing one, or create it first.",
    needs_job=True,
).on(Reference)
def topology_missing(reference: Reference, context: Context) -> Iterator[Problem]:
    return missing_reference(reference.kind, reference.name, context)


@rule(
    "topology-name-missing",
    "error",
    summary="A constraint has a level but names no topology, so it cannot take effect.",
    remedy="Name the topology beside the level, or use gangkeeper.dev/topology-required.",
    needs_job=True,
).on(Nameless)
def topology_name_missing(nameless: Nameless, _: Context) -> Iterator[Problem]:
    name, level = nameless.placement.name, nameless.placement.levels[0]
    message = f"the level {quoted(level.value)} has no effect, because no topology is named"
    hint = f"Set {name.path[-1]} beside it."
    yield Problem(level, message, hint, certain=nameless.certain)


@rule(
    "topology-excludes-nodes",
    "warning",
    summary="The gang needs nodes that lack a label of its topology, and KAI leaves those out.",
    remedy="Give the nodes the label of every level, or remove the constraint.",
    needs_job=True,
    raised_by="fixedCapacity",
).on(Placed)
def topology_excludes_nodes(placed: Placed, _: Context) -> Iterator[Problem]:
    gang = placed.gang
    constraint, topology = gang.constraint, gang.topology
    is_judged_by_fit = constraint.required and topology.root.children
    if gang.lacks or is_judged_by_fit or not constraint.is_set:
        return
    if _needs_unlabelled_nodes(gang.group, topology):
        labels = listed(level.label for level in topology.levels)
        message = f"KAI will use only nodes with all of {labels}, and those cannot hold the gang"
        yield Problem(constraint.at, message)
