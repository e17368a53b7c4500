"""`gangkeeper explain`."""

import sys
from collections.abc import Iterator

import click
from rich.console import Console, RenderableType
from rich.text import Text

from webhook.cli.checking import Checked, check_manifests, today
from webhook.cli.exits import BadInput, warn
from webhook.cli.explaining.drawing import draw_finding, draw_gang, draw_outline
from webhook.cli.explaining.gangs import explain_gang
from webhook.cli.explaining.queues import explain_queue
from webhook.cli.kind_names import kinds_called
from webhook.cli.manifests import namespaces_in, read_paths
from webhook.cli.options import StateOptions, namespace_option, paths_options, state_options
from webhook.cli.reports.data import FORMAT_VERSION, dump_json, result_json
from webhook.cli.state import load_state, namespace_for
from webhook.definitions.model import kind_if_defined
from webhook.engine.environment import Environment, context_of
from webhook.kube.fields import Json
from webhook.model.outline import Section
from webhook.model.request import Request
from webhook.model.wording import printable
from webhook.questions.present import PRESENT_KINDS, Present
from webhook.questions.trials import quota_lacking
from webhook.registry import BUILT_IN
from webhook.structs import Struct, replace

_EXAMPLES = """\b
Examples:
  gangkeeper explain job.yaml --live
  gangkeeper explain job.yaml --cluster snapshot.yaml -o json
  gangkeeper explain --queue root.research --live
"""
_SUMS = (
    "These are totals. For the largest job that can run here, within one flavor and the policies: "
    "gangkeeper capacity --queue {} --pod ..."
)


class _Explained(Struct, frozen=True):
    checked: Checked
    gangs: list[Json]
    sections: list[Section]


@click.command(epilog=_EXAMPLES)
@paths_options
@click.option("--queue", metavar="NAME", help="Explain this queue, and no object.")
@state_options
@namespace_option()
@click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text")
def explain(
    paths: tuple[str, ...],
    queue: str | None,
    state: StateOptions,
    namespace: str | None,
    output: str,
) -> None:
    """Show how a job's totals come about, what decided each setting, and where it fits.

    Exits with 0 if all objects are admitted, 1 if any is denied, and 2 if input cannot be read.
    """
    if bool(paths) == (queue is not None):
        raise click.UsageError("Give either PATH... or --queue NAME.")
    found = read_paths(paths)
    if found.errors:
        named = (p for p in paths if "/" in p and kinds_called(p.partition("/")[0]))
        hints = (f"For a job that is in the cluster, use `gangkeeper why {p}`." for p in named)
        raise BadInput(*found.errors, *hints)
    for each in found.unrendered:
        warn(each)
    kinds = {BUILT_IN.kind_of(each.obj) or kind_if_defined(each.obj) for each in found.manifests}
    # Whole nodes, since only here does it matter which are cordoned or not ready.
    namespace = namespace_for(namespace, state)
    used = namespaces_in(found.manifests, namespace)
    environment = load_state(
        state, namespace, (*PRESENT_KINDS, *filter(None, kinds)), used
    ).environment
    if queue is not None:
        sections = explain_queue(
            queue, context_of(Request({}, None, namespace), environment, today())
        )
        data = {"queue": queue, "sections": {each.key: each.data for each in sections}}
        sums = Text(printable(_SUMS.format(queue)), "dim")
        _print(output, data, iter([*(draw_outline(each.outline) for each in sections), sums]))
        return

    checked, environment = check_manifests(found.manifests, environment, namespace, "")
    present = Present(environment, today())
    explained = [
        _explained(each, environment, present, namespace) for each in checked if _is_job(each)
    ]
    if not explained:
        raise BadInput(f"there is no job or gang to explain in {', '.join(paths)}")
    results = [
        result_json(item.checked)
        | {"gangs": item.gangs, "sections": {s.key: s.data for s in item.sections}}
        for item in explained
    ]
    _print(output, {"results": results}, (part for each in explained for part in _drawn(each)))
    sys.exit(0 if all(each.result.allowed for each in checked) else 1)


def _is_job(checked: Checked) -> bool:
    return bool(checked.result.subject.gangs) or not checked.result.allowed


def _explained(
    checked: Checked, environment: Environment, present: Present, namespace: str
) -> _Explained:
    context = context_of(Request(checked.manifest.obj, None, namespace), environment, today())
    subject = checked.result.subject
    lack = quota_lacking(checked.ref, checked.result, present)
    return _Explained(
        checked,
        [explain_gang(gang, context, lack) for gang in subject.gangs],
        [
            section
            for each in context.registry.integrations
            for section in each.explain(subject, context)
        ],
    )


def _drawn(explained: _Explained) -> Iterator[RenderableType]:
    checked = explained.checked
    verdict = ("admitted", "green") if checked.result.allowed else ("denied", "red")
    yield Text.assemble(
        (printable(str(replace(checked.ref, name=checked.name))), "bold"), " ", verdict
    )
    for finding in checked.result.findings:
        yield draw_finding(finding, f"{checked.manifest.place(finding.path)} {finding.field}")
    for gang in explained.gangs:
        yield from draw_gang(gang)
    for section in explained.sections:
        yield from ("", draw_outline(section.outline))
    yield ""


def _print(output: str, data: Json, drawn: Iterator[RenderableType]) -> None:
    if output == "json":
        click.echo(dump_json({"formatVersion": FORMAT_VERSION, **data}).encode(), nl=False)
        return
    console = Console(width=None if sys.stdout.isatty() else 120)
    for part in drawn:
        console.print(part)
