"""Levels, the tree of domains, and the constraints that gangs put on them."""

import re
import sys
from collections.abc import Iterator
from typing import Literal

from webhook.kube.fields import ABSENT, Field
from webhook.kube.kinds import Kind
from webhook.kube.nodes import Node
from webhook.model.finding import Problem
from webhook.structs import Part, Struct

Source = Literal["native", "annotation", "runtime", "policy", "default", "none"]

_TIER = re.compile(r"[0-9]{1,9}")


class Level(Struct, frozen=True):
    name: str
    rank: int  # Lower is tighter. For Volcano it is the tier.
    label: str = ""  # The node label, where the scheduler works with labels.
    tier: int | None = None  # The number that annotations may use for it.
    aliases: tuple[str, ...] = ()


CLUSTER = Level("cluster", sys.maxsize)


def numbered_level(tier: int) -> Level:
    return Level(str(tier), tier, tier=tier)


class Domain(Struct, frozen=True, eq=False):
    """A set of nodes that are close to each other: a rack, a block, the whole cluster."""

    name: str
    level: Level
    nodes: tuple[Node, ...]  # Those of the children too.
    children: tuple["Domain", ...] = ()

    def within(self, rank: int) -> Iterator["Domain"]:
        """The largest domains in here that are at least as tight as `rank`."""
        if self.level.rank <= rank:
            yield self
        else:
            for child in self.children:
                yield from child.within(rank)

    def walk(self) -> Iterator["Domain"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Objection(Struct, frozen=True):
    message: str
    hint: str


class TopologySupport(Struct, frozen=True):
    """Which constraints a scheduler can be given."""

    required: bool = False
    preferred: bool = False
    both: bool = False
    tiers: bool = False  # Any number is a level, and messages say "tier N".
    obstacle: Objection | None = None  # Why this one gang can be given none.
    preference_is_free: bool = False  # It only scores nodes, and so cannot stop a gang.
    proves_itself: bool = False  # Its objections cover fit too, so no other proof is needed.
    picks_blindly: bool = False  # The first pod chooses the domain, with no regard for the rest.


class Topology(Struct, frozen=True):
    """The cluster as one scheduler sees it."""

    root: Domain  # Has no nodes where none are known, and no children where no tree is.
    levels: tuple[Level, ...] = ()  # Tightest first.
    support: TopologySupport = TopologySupport()
    name: str = ""  # Of the topology object, where the scheduler wants it named.
    known: bool = False  # True: a level that is not listed does not exist.
    defined_by: Kind | None = None  # The kind to read again before saying so.
    faults: tuple[str, ...] = ()  # Why there is no tree, if it is broken.
    unknown_reason: str = ""  # Why its nodes say nothing about whether the gang fits.
    ignored: str = ""  # Why the scheduler heeds no level, whatever is written.

    def level(self, word: str) -> Level | None:
        """By name, node label, alias or tier number."""
        for level in self.levels:
            if word and word in (level.name, level.label, *level.aliases):
                return level
        return self.tier(int(word)) if _TIER.fullmatch(word) else None

    def tier(self, number: int) -> Level | None:
        unlisted = numbered_level(number) if self.support.tiers else None
        return next((level for level in self.levels if level.tier == number), unlisted)

    def describe(self, level: Level) -> str:
        if not self.support.tiers or level.tier is None:
            return level.name
        return f"tier {level.tier}" + ("" if level.name.isdigit() else f" ({level.name})")


class Constraint(Struct, frozen=True):
    required: Level | None = None
    preferred: Level | None = None
    source: Source = "none"
    at: Field = ABSENT
    policy: str = ""

    @property
    def ranks(self) -> tuple[int | None, int | None]:
        """What it means, whoever asked for it and however it was spelt."""
        required, preferred = self.required, self.preferred
        return required.rank if required else None, preferred.rank if preferred else None

    @property
    def is_set(self) -> bool:
        return self.required is not None or self.preferred is not None


UNCONSTRAINED = Constraint()


class LevelChoice(Part, frozen=True):
    """The constraint that was chosen for a gang, and what went wrong on the way."""

    constraint: Constraint = UNCONSTRAINED
    unknown_levels: tuple[Problem, ...] = ()
    contradictions: tuple[Problem, ...] = ()
    unmet: tuple[Problem, ...] = ()  # Requests that are valid, but will have no effect.
    unknown: str = ""  # What would have to be known to settle a request for a required level.
