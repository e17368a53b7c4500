"""`gangkeeper check`."""

import sys
from collections.abc import Iterator
from functools import partial

import click

from webhook.cli.checking import Checked, check_manifests, no_summary
from webhook.cli.exits import warn
from webhook.cli.manifests import STDIN, InputError, namespaces_in, read_paths
from webhook.cli.namesakes import described, namesakes_in, with_each_version
from webhook.cli.near_misses import reviewed_kinds_of
from webhook.cli.options import (
    StateOptions,
    namespace_option,
    option,
    paths_options,
    state_options,
)
from webhook.cli.referents import needs_jobs, with_stored_jobs
from webhook.cli.reports.formats import Report, publish, report_options, writes_text
from webhook.cli.reports.run import Run
from webhook.cli.reports.text import summary_lines
from webhook.cli.snapshots import is_header
from webhook.cli.state import load_state, namespace_for
from webhook.cli.uncovered import uncovered_in
from webhook.cli.unrendered import SHELL_TEMPLATE, is_placeholder
from webhook.model.request import Request
from webhook.registry import ALL_GANG_KINDS

_EXAMPLES = """\b
Examples:
  gangkeeper check job.yaml --live
  gangkeeper check jobs/ --cluster cluster.yaml --report sarif=gangkeeper.sarif
  helm template charts/train | gangkeeper check - --cluster cluster.yaml -n team-a
  gangkeeper check job.yaml --live -o yaml | kubectl apply -f -
"""
_NOTHING = (
    "nothing to check: there is no job, runtime, gang or GangPolicy here. "
    "If that is expected, pass --allow-empty"
)


def _rendered(checked: list[Checked], errors: list[InputError]) -> Iterator[Checked]:
    """An object that is refused for a shell's variable is no manifest yet, and gets no verdict."""
    for each in checked:
        manifest = each.manifest
        paths = (found.path for found in each.result.findings if found.severity == "error")
        if path := next((path for path in paths if is_placeholder(manifest.obj, path)), None):
            errors.append(InputError(manifest.file, manifest.line_of(path), SHELL_TEMPLATE))
        else:
            yield each


@click.command(epilog=_EXAMPLES)
@paths_options
@state_options
@namespace_option()
@report_options("text", "json", "yaml", "diff", "sarif", "junit", "github")
@option("--as", "user", default="", metavar="USER", help="Review as this user.")
@option(
    "--as-group", "groups", multiple=True, metavar="GROUP", help="And in this group. Repeatable."
)
@option("--allow-empty", is_flag=True, help="Exit with 0 when there is nothing to check.")
def check(
    paths: tuple[str, ...],
    state: StateOptions,
    namespace: str | None,
    output: str,
    reports: list[Report],
    fail_on: str,
    user: str,
    groups: tuple[str, ...],
    allow_empty: bool,
) -> None:
    """Show what the cluster would do with the objects in files, folders or standard input (-).

    Exits with 0 if all are admitted, 1 if any is denied, and 2 if input cannot be read or holds
    nothing to check.
    """
    if not paths:
        raise click.UsageError("Missing argument 'PATH...'.")
    if [*paths, *state.cluster, *state.policy].count("-") > 1:
        raise click.UsageError("Standard input (-) can be read only once.")
    found = read_paths(paths)
    # A snapshot may lie in a checked folder. It is state, and nothing that anybody will apply.
    snapshot_files = {each.file for each in found.manifests if is_header(each.obj)}
    manifests = [each for each in found.manifests if each.file not in snapshot_files]
    namespace = namespace_for(namespace, state)
    also = reviewed_kinds_of(each.obj for each in manifests)
    namespaces = namespaces_in(manifests, namespace) if state.live else ()
    loaded = load_state(state, namespace, also, namespaces)
    sender = Request({}, None, namespace, user, groups)
    if state.live and needs_jobs(manifests, sender, loaded.environment):
        loaded = load_state(state, namespace, (*also, *ALL_GANG_KINDS), namespaces)
    environment, snapshots = loaded.environment, loaded.snapshots
    summarise = summary_lines if writes_text(output, reports) else no_summary
    check_all = partial(
        check_manifests,
        environment=environment,
        namespace=namespace,
        user=user,
        groups=groups,
        summarise=summarise,
    )
    checked, applied = check_all(manifests)
    registry = applied.registry
    namesakes = namesakes_in(manifests, namespace, registry)
    for ref, versions in namesakes.items():
        warn(described(ref, versions))
    checked = with_each_version(checked, manifests, namesakes, registry, lambda m: check_all(m)[0])
    checked = with_stored_jobs(checked, manifests, sender, environment, applied)
    passed_over = len(found.manifests) - len(checked) + found.other_documents
    judged = {id(each.manifest) for each in checked}
    checked = list(_rendered(checked, found.errors))
    if not (checked or found.errors or allow_empty):
        found.errors.append(InputError(STDIN if paths[0] == "-" else paths[0], None, _NOTHING))
    uncovered = uncovered_in((each.obj for each in manifests if id(each) not in judged), registry)
    run = Run(
        checked,
        passed_over,
        found.errors,
        manifests,
        snapshots,
        fail_on,
        uncovered=uncovered,
        unrendered=found.unrendered,
        has_state=bool(state.cluster or state.live),
    )
    publish(run, output, reports)
    sys.exit(run.exit_code)
