"""What an integration adds to the output of `explain`."""

from webhook.kube.fields import Json
from webhook.structs import Struct


class Outline(Struct, frozen=True):
    """A line of text and those under it, which `explain` draws as a tree."""

    text: str
    children: tuple["Outline", ...] = ()


class Section(Struct, frozen=True):
    """Something that an integration adds to `explain`."""

    key: str  # Under which `data` stands in the JSON output.
    outline: Outline
    data: Json
