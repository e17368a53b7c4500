"""`gangkeeper why`."""

from datetime import UTC, datetime

import click

from webhook.cli.checking import today
from webhook.cli.exits import BadInput
from webhook.cli.kind_names import parse_reference
from webhook.cli.options import StateOptions, namespace_option, state_options
from webhook.cli.progress import with_progress
from webhook.cli.reports.waiting import answers_as_json, as_story, as_table
from webhook.cli.state import load_state, namespace_for, sound_state
from webhook.cluster.state import Stored
from webhook.kube.kinds import Kind, Ref
from webhook.model.wording import listed, quoted, suggestion
from webhook.questions import why as question
from webhook.questions.present import WHY_KINDS, Present
from webhook.questions.stored_jobs import asked_about
from webhook.registry import ALL_GANG_KINDS
from webhook.schedulers.kueue.kinds import WORKLOAD
from webhook.structs import replace

_EXAMPLES = """\b
Examples:
  gangkeeper why trainjob/llama -n team-a
  gangkeeper why -A
  gangkeeper why lws/serve --cluster busy-cluster.yaml -o json
"""
_UNKNOWN = "A snapshot needs --include status, and a live run the right to list them"


@click.command(epilog=_EXAMPLES)
@click.argument("words", nargs=-1, metavar="[KIND/NAME]")
@namespace_option("Where the job is.")
@click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace.")
@state_options
@click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text")
@sound_state()
def why(
    words: tuple[str, ...],
    namespace: str | None,
    all_namespaces: bool,
    state: StateOptions,
    output: str,
) -> None:
    """Say why a job is pending. With no name, list every waiting gang with its age and cause.

    Reads the live cluster unless given --cluster. Exits with 0 if it can answer, and 2 if the job
    or the state cannot be read.
    """
    state = replace(state, live=not state.cluster)
    namespace = namespace_for(namespace, state)
    within = () if all_namespaces else (namespace,)
    loaded = load_state(state, namespace, (*ALL_GANG_KINDS, *WHY_KINDS), within)
    environment, snapshots = loaded.environment, loaded.snapshots
    kinds, name = parse_reference(words, namespace, environment)
    present, cluster = Present(environment, today()), environment.cluster
    if not any(cluster[kind].complete or cluster[kind].objects for kind in kinds):
        noun = kinds[0].plural if words else "jobs"
        raise BadInput(f"the state does not say which {noun} there are. {_UNKNOWN}")
    stored = [job for kind in kinds for job in cluster[kind].objects.values()]
    here = [job for job in stored if not within or job.ref.namespace in within]
    if name:
        answers = [question.why(_named(name, kinds, here, stored, present), present)]
    else:
        jobs = asked_about(present, here)
        answered = (question.why(job, present) for job in with_progress(jobs, "Asking", len(jobs)))
        answers = [each for each in answered if each.reason.cause not in ("running", "ended")]
    now = snapshots[0].taken_at if snapshots else datetime.now(UTC)
    if output == "json":
        click.echo(answers_as_json(answers, now, with_details=bool(name)).encode(), nl=False)
        return
    where = "any namespace" if all_namespaces else f"namespace {namespace}"
    click.echo(as_story(answers[0], now) if name else as_table(answers, now, where, all_namespaces))
    for snapshot in snapshots:
        click.secho(snapshot.describe(datetime.now(UTC)), dim=True)


def _named(
    name: str, kinds: list[Kind], here: list[Stored], anywhere: list[Stored], present: Present
) -> Stored:
    """A pod, a group or a child job stands for what the person submitted."""
    tops: dict[Ref, Stored] = {}
    for job in (each for each in here if each.ref.name == name):
        top = present.state.get(present.families.top_of_group(job.ref)) or job
        tops[top.ref] = top
    if len(tops) > 1:
        choices = (f"{ref.kind.resource}/{ref.name} -n {ref.namespace}" for ref in tops)
        raise BadInput(f"several objects have that name. Give one of: {listed(choices)}")
    for job in tops.values():
        is_queued = present.families.of(job.ref).queued or job.ref.kind is WORKLOAD
        if not (is_queued or present.empty.registry.handler_for(job.obj)):
            raise BadInput(f"{job.ref} is part of no gang. Try `kubectl describe`")
        return job
    homes = [job.ref.namespace for job in anywhere if job.ref.name == name]
    hint = suggestion(name, (job.ref.name for job in here))
    hint = f"There is one in {listed(homes)}: pass -n." if homes else hint
    raise BadInput(f"there is no {kinds[0].name} {quoted(name)} here. {hint}".rstrip())
