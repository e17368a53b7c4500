"""Drawing an explanation in the terminal. Users' text goes in as `Text`, never as markup."""

import sys
from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from webhook.kube.fields import Json
from webhook.model.finding import Finding
from webhook.model.outline import Outline
from webhook.model.wording import counted, listed, printable

_BAR = 12
_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
# How many children of a domain are drawn, by depth. The others are summed up in one line.
_SHOWN = (4, 3, 2)
_SOURCES = {
    "native": "written on the object",
    "annotation": "from its annotation",
    "runtime": "from its runtime",
    "default": "by default",
    "none": "nothing asks for one",
}


def _text(text: object, style: str = "") -> Text:
    return Text(printable(str(text)), style)


def _glyphs(text: str) -> str:
    """As rich does with its own lines, draw in ASCII for a terminal that is not Unicode."""
    is_unicode = str(getattr(sys.stdout, "encoding", "utf")).lower().startswith("utf")
    return text if is_unicode else text.translate(str.maketrans("└├─│▇·✓", "`+-|#.*"))


def _section(title: str, body: RenderableType) -> Iterator[RenderableType]:
    yield Text(f"\n{title}", "bold")
    yield Padding(body, (0, 0, 0, 2), expand=False)


def _table(*headers: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headers))
    for header in headers:
        table.add_column(_text(header), overflow="fold")
    return table


def draw_finding(finding: Finding, place: str) -> RenderableType:
    table = _table("", "")
    label = _text(
        "audit" if finding.audited else finding.severity, f"bold {_COLOURS[finding.severity]}"
    )
    table.add_row(label, Text.assemble(finding.sentence, "\n", _text(place, "dim")))
    return Padding(table, (0, 0, 0, 2), expand=False)


def draw_gang(gang: Json) -> Iterator[RenderableType]:
    on = f" on {gang['scheduler']}" if gang["scheduler"] else ""
    yield from _section(printable(f"Gang {gang['name']}{on}"), _arithmetic(gang))
    yield from _section("Settings", _settings(gang))
    if gang["subgroups"]:
        yield from _section("Subgroups", draw_outline(Outline("gang", _subgroups(gang))))
    yield from _section("Fit", _verdicts(gang))
    if root := gang["topology"]:
        table = _table("domain", "level", "on empty nodes", *(["now"] if root["now"] else []))
        _add_domain(table, root, "", "", 0)
        yield Padding(table, (1, 0, 0, 2), expand=False)


def _arithmetic(gang: Json) -> Table:
    resources = sorted(
        {*gang["minResources"], *(r for s in gang["podSets"] for r in s["requests"])}
    )
    table = _table("pod set", "pods", *resources, "")
    for pod_set in gang["podSets"]:
        pods, each, total = pod_set["pods"], pod_set["requests"], pod_set["total"]
        sums = (f"{pods} x {each[r]} = {total[r]}" if r in total else "" for r in resources)
        left_out = [key for key in ("MinMember", "MinResources") if not pod_set[f"in{key}"]]
        note = f"not in {' or '.join('m' + key[1:] for key in left_out)}" if left_out else ""
        table.add_row(*map(_text, (pod_set["name"], pods, *sums)), _text(note, "dim"))
    totals = (gang["minResources"].get(resource, "") for resource in resources)
    table.add_row(*map(_text, ("minimum", gang["minMember"], *totals)), style="bold")
    return table


def _settings(gang: Json) -> Table:
    table = _table("", "", "")
    for setting in gang["settings"]:
        value, policy = setting["value"], setting["policy"]
        source = f"from GangPolicy {policy}" if policy else _SOURCES.get(setting["source"], "")
        shown = str(value).lower() if isinstance(value, bool) else value
        table.add_row(_text(setting["name"]), _text(shown), _text(source, "dim"))
    return table


def _subgroups(group: Json) -> tuple[Outline, ...]:
    def line(each: Json) -> str:
        facts = [counted(each["pods"], "pod")] if each["pods"] else []
        facts += [f"{key} {each[key]}" for key in ("required", "preferred") if each[key]]
        return f"{each['copies']} x {each['name']}: {', '.join(facts)}".removesuffix(": ")

    return tuple(Outline(line(each), _subgroups(each)) for each in group["subgroups"])


def _verdicts(gang: Json) -> Table:
    table = _table("", "")
    no_proof = "unknown: it takes the pods' size, and a known node that they may use"
    unknown = {"fitsEver": no_proof, "fitsNow": "unknown: it takes the cluster's Pods"}
    for key, question in (("fitsEver", "Can it ever fit?"), ("fitsNow", "Does it fit now?")):
        verdict = gang[key]
        if verdict is None:
            answer = _text(
                unknown[key] if gang["fitsEver"] or key == "fitsEver" else "unknown", "dim"
            )
        elif verdict["fits"]:
            answer = Text.assemble(
                ("yes", "green"), printable(f", in {listed(verdict['domains'])}")
            )
        else:
            wider = f"; {verdict['lowestLevel']} would hold it" if verdict["lowestLevel"] else ""
            why = f": {verdict['waitsFor']}" if "waitsFor" in verdict else wider
            answer = Text.assemble(("no", "red"), printable(why))
        table.add_row(question, answer)
    return table


def _add_domain(table: Table, domain: Json, branch: str, trunk: str, depth: int) -> None:
    keys = [key for key in ("ever", "now") if domain[key]]
    name = Text.assemble((branch, "dim"), printable(domain["name"]))
    table.add_row(name, _text(domain["level"], "dim"), *(_room(domain, key) for key in keys))

    children = sorted(domain["children"], key=_interest)
    most = _SHOWN[depth] if depth < len(_SHOWN) else 1
    most += len(children) == most + 1  # Its own line is no longer than a summary of it.
    shown, rest = children[:most], children[most:]
    for child in shown:
        is_last = child is shown[-1] and not rest
        marks = (_glyphs("└─ "), "   ") if is_last else (_glyphs("├─ "), _glyphs("│  "))
        _add_domain(table, child, trunk + marks[0], trunk + marks[1], depth + 1)
    if rest:
        tallies = (f"{sum(each[key]['fits'] for each in rest)} of them hold it" for key in keys)
        table.add_row(_glyphs(f"{trunk}└─ {len(rest)} more"), "", *tallies, style="dim")


def _interest(domain: Json) -> tuple[int, float]:
    """Those that fit now, then those that could, tightest first; then the closest of the rest."""
    for place, key in enumerate(("now", "ever")):
        if domain[key] and domain[key]["fits"]:
            return place, domain[key]["share"]
    return 2, -domain["ever"]["share"]


def _room(domain: Json, key: str) -> Text:
    """The bar is full where the domain has all that the gang needs."""
    room = domain[key]
    filled = int(min(room["share"], 1) * _BAR)
    colour, mark = ("dim", " too wide") if domain["tooWide"] else ("green", _glyphs(" ✓"))
    if not room["fits"]:
        colour, mark = "red", ""
    bar = ((_glyphs("▇") * filled, colour), (_glyphs("·") * (_BAR - filled), "dim"))
    words = printable(f"{room['has']}/{room['needs']} {room['unit']}")
    return Text.assemble(*bar, " ", words, (mark, colour))


def draw_outline(outline: Outline, parent: Tree | None = None) -> Tree:
    tree = parent.add(_text(outline.text)) if parent else Tree(_text(outline.text, "bold"))
    for child in outline.children:
        draw_outline(child, tree)
    return tree
