"""A reason for which the API server refuses a pod, and the tests that many fields share."""

import re
from collections.abc import Collection, Iterable, Iterator

from webhook.kube.fields import Field
from webhook.kube.names import DNS_LABEL, DNS_SUBDOMAIN, LABEL_WORD
from webhook.structs import Struct

LARGEST_ID = 2**31 - 1
LARGEST_PORT = 65535


class Refusal(Struct, frozen=True):
    at: Field
    resource: str
    reason: str
    fix: str
    # True where more fields, which a partly known pod may have, would cure it.
    curable: bool = False


class Syntax(Struct, frozen=True):
    noun: str
    pattern: str
    longest: int
    advice: str

    def allows(self, text: str) -> bool:
        return len(text) <= self.longest and bool(re.fullmatch(self.pattern, text))


SHORT_NAME = Syntax(
    "a valid name", DNS_LABEL, 63, "Use up to 63 lower-case letters, digits and dashes."
)
OBJECT_NAME = Syntax(
    "a valid name", DNS_SUBDOMAIN, 253, "Use lower-case letters, digits, dashes and dots."
)
LABEL_KEY = Syntax(
    "the key of a label",
    f"({DNS_SUBDOMAIN}/)?{LABEL_WORD}",
    317,
    "Write a key such as example.com/pool.",
)
LABEL_VALUE = Syntax(
    "the value of a label",
    f"({LABEL_WORD})?",
    63,
    "Use up to 63 letters, digits, dashes, underscores and dots.",
)
DATA_KEY = Syntax(
    "a valid key", r"[-._a-zA-Z0-9]+", 253, "Use letters, digits, dashes, underscores and dots."
)


def refusal(at: Field, reason: str, fix: str) -> Refusal:
    return Refusal(at, reason, reason, fix)


def required(at: Field, where: str) -> Iterator[Refusal]:
    if at.value in (None, "", [], {}):
        yield refusal(at, f"{where} has no {at.path[-1]}", "Add it: the field is required.")


def written_as(syntax: Syntax, at: Field, where: str) -> Iterator[Refusal]:
    if not syntax.allows(at.text()):
        yield refusal(at, f'"{at.text()[:80]}" in {where} is not {syntax.noun}', syntax.advice)


def required_as(syntax: Syntax, at: Field, where: str) -> Iterator[Refusal]:
    return written_as(syntax, at, where) if at.text() else required(at, where)


def one_of(at: Field, words: Collection[str], where: str) -> Iterator[Refusal]:
    if at.text() not in words:
        reason = f'{where} has the {at.path[-1]} "{at.text()[:80]}", which does not exist'
        yield refusal(at, reason, f"Use one of: {', '.join(filter(None, words))}.")


def within(at: Field, least: int, most: int, where: str) -> Iterator[Refusal]:
    if isinstance(at.value, int | float) and not least <= at.value <= most:
        reason = f"{at.path[-1]} is out of range in {where}"
        yield refusal(at, reason, f"Use a number from {least} to {most}.")


def one_choice(at: Field, choices: Collection[str], where: str) -> Iterator[Refusal]:
    """Refuse two of them, and an empty mapping. A key that we do not know may be a new choice."""
    given = [key for key in choices if at[key]]
    if len(given) > 1:
        yield refusal(at[given[1]], f"{where} has both {given[0]} and {given[1]}", "Keep one.")
    elif not at.entries():
        yield refusal(at, f"{where} is empty", f"Add one of: {', '.join(choices)}.")


def distinct(values: Iterable[Field], what: str) -> Iterator[Refusal]:
    seen = set()
    for at in values:
        if at.text() and at.text() in seen:
            reason = f'two {what} have the {at.path[-1]} "{at.text()[:80]}"'
            yield refusal(at, reason, "Change one, or remove it.")
        seen.add(at.text())


def relative(at: Field, where: str) -> Iterator[Refusal]:
    if at.text().startswith("/") or ".." in at.text().split("/"):
        reason = f"the {at.path[-1]} of {where} leads out of the volume"
        yield refusal(at, reason, 'Write a relative path, with no ".." in it.')
