"""`gangkeeper capacity`."""

import click

from webhook.cli.checking import check_manifests, today
from webhook.cli.exits import BadInput
from webhook.cli.manifests import Manifest, namespaces_in, read_paths
from webhook.cli.options import ANY_PATH, StateOptions, namespace_option, state_options
from webhook.cli.reports.capacity import capacity_as_json, capacity_as_text
from webhook.cli.state import load_state, namespace_for, sound_state
from webhook.engine.environment import Environment, context_of
from webhook.kube.fields import Json
from webhook.kube.kinds import ref_of
from webhook.kube.patch import put
from webhook.kube.pod_validation import is_resource_name
from webhook.kube.resources import Resources, amount
from webhook.model.request import Request
from webhook.model.wording import listed, quoted
from webhook.questions.capacity import capacity_of
from webhook.questions.present import PRESENT_KINDS
from webhook.questions.probes import NoSuchQueue, bare_probe, probe_of
from webhook.questions.variants import Unsized
from webhook.structs import replace
from webhook.workloads.trainer.kinds import RUNTIME

_EXAMPLES = """\b
Examples:
  gangkeeper capacity --pod cpu=8,nvidia.com/gpu=8 --queue research -n team-a
  gangkeeper capacity --like job.yaml --cluster cluster.yaml -o json
"""


def _parse_pod(_: click.Context, __: click.Parameter, text: str | None) -> Resources | None:
    if text is None:
        return None
    requests = {}
    for name, _equals, value in (each.partition("=") for each in text.split(",")):
        name, quantity = name.strip(), amount(value.strip())
        if quantity is None or not is_resource_name(name) or name in requests:
            raise click.BadParameter(f"{text!r} is not a list such as cpu=8,nvidia.com/gpu=8")
        requests[name] = quantity
    return requests


@click.command(epilog=_EXAMPLES)
@click.option(
    "--pod", metavar="RESOURCE=AMOUNT,...", callback=_parse_pod, help="What one pod requests."
)
@click.option("--like", "-f", type=ANY_PATH, help="A job, whose pods, queue and scheduler to use.")
@click.option("--queue", metavar="NAME", default="", help="Default: where such a job would go.")
@namespace_option("Where the job would run.")
@state_options
@click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text")
@sound_state()
def capacity(
    pod: Resources | None,
    like: str | None,
    queue: str,
    namespace: str | None,
    state: StateOptions,
    output: str,
) -> None:
    """Say how many pods the largest job can have: at each topology level, ever and now.

    Reads the live cluster unless given --cluster. Exits with 0 if it can answer, and 2 if not.
    """
    if (pod is None) == (like is None):
        raise click.UsageError("Give either --pod or --like.")
    found = read_paths([like] if like else [])
    if found.errors or found.unrendered:
        raise BadInput(*found.errors, *found.unrendered)
    state = replace(state, live=not state.cluster)
    namespace = namespace_for(namespace, state)
    used = namespaces_in(found.manifests, namespace)
    loaded = load_state(state, namespace, PRESENT_KINDS, used)
    environment, snapshots = loaded.environment, loaded.snapshots
    try:
        if pod is None:
            job, environment = _job_like(found.manifests, queue, namespace, environment)
        else:
            job, environment = _probe(pod, queue, namespace, environment)
        answer = capacity_of(job, namespace, environment, today())
    except NoSuchQueue as error:
        raise BadInput(error) from None
    except Unsized as error:
        raise BadInput(f"cannot resize the job: {error}") from None
    if output == "json":
        click.echo(capacity_as_json(answer).encode(), nl=False)
    else:
        click.echo(capacity_as_text(answer, snapshots))


def _probe(
    pod: Resources, queue: str, namespace: str, environment: Environment
) -> tuple[Json, Environment]:
    context = context_of(Request(bare_probe(namespace)), environment, today())
    runtime, job = probe_of(pod, queue, context)
    cluster = environment.cluster.with_objects({ref_of(RUNTIME, runtime): runtime})
    policies = tuple(replace(each, limits=each.limits.of_size()) for each in environment.policies)
    return job, replace(environment, cluster=cluster, policies=policies)


def _job_like(
    manifests: list[Manifest], queue: str, namespace: str, environment: Environment
) -> tuple[Json, Environment]:
    checked, environment = check_manifests(manifests, environment, namespace, "", as_new=True)
    jobs = [c for c in checked if c.result.subject.gangs and not c.result.subject.is_template]
    if len(jobs) != 1:
        faults = (f.message for c in checked for f in c.result.findings if f.severity == "error")
        has = listed(each.title for each in jobs) if jobs else next(faults, "none")
        raise BadInput(f"--like needs a file with one gang, and this has: {has}")
    job = jobs[0].manifest.obj
    if not queue:
        return job, environment
    refs = [gang.queue for gang in jobs[0].result.subject.gangs if gang.queue]
    if not refs or not refs[-1].at.path or refs[-1].at.origin:
        raise BadInput(f"the job names no queue itself, so write {quoted(queue)} into the file")
    moved: Json = put(job, refs[-1].at.path, queue)
    return moved, environment
