"""`gangkeeper impact`."""

import sys

import click

from webhook.cli.exits import warn
from webhook.cli.impact.comparing import compare
from webhook.cli.impact.outcomes import CHANGES
from webhook.cli.impact.trees import read_tree
from webhook.cli.options import StateOptions, namespace_option, state_options
from webhook.cli.reports.formats import Report, publish, report_options
from webhook.cli.reports.run import Run
from webhook.cli.state import load_state, namespace_for, with_stated_policies
from webhook.registry import ALL_GANG_KINDS

_EXAMPLES = """\b
Examples:
  git worktree add /tmp/main origin/main
  gangkeeper impact /tmp/main/platform platform --cluster cluster.yaml
  gangkeeper impact old-policy.yaml new-policy.yaml --live
"""
_TREE = click.Path(exists=True)
_NO_JOBS = (
    "The state has no jobs, so only those in the trees were reviewed. "
    "Use --live, or a snapshot with --include jobs."
)


@click.command(epilog=_EXAMPLES)
@click.argument("before", type=_TREE)
@click.argument("after", type=_TREE)
@state_options
@namespace_option()
@report_options("text", "json", "sarif", "junit", "github")
def impact(
    before: str,
    after: str,
    state: StateOptions,
    namespace: str | None,
    output: str,
    reports: list[Report],
    fail_on: str,
) -> None:
    """Show what a change from the manifests in BEFORE to those in AFTER does to jobs.

    Each is a file or a folder, and is laid over the state. What BEFORE has and AFTER lacks is
    deleted. Exits with 0 if nothing is newly denied, 1 if something is, and 2 if input cannot be
    read.
    """
    namespace = namespace_for(namespace, state)
    old, new = read_tree(before, after, namespace), read_tree(after, before, namespace)
    known = {(old.within(each.file), each.cause) for each in old.errors}
    for error in old.errors:
        warn(error)
    # The objects of a file that has become unreadable would look deleted.
    if errors := [each for each in new.errors if (new.within(each.file), each.cause) not in known]:
        run = Run([], errors=errors)
    else:
        loaded = load_state(state, namespace, ALL_GANG_KINDS)
        environment, snapshots = loaded.environment, loaded.snapshots
        impact = compare(old, new, with_stated_policies(environment, state), namespace)
        changed, reviewed = impact.changed, impact.reviewed
        totals = {what: sum(each.change == what for each in changed) for what in CHANGES}
        has_jobs = any(
            environment.cluster[kind].complete for kind in environment.registry.gang_kinds
        )
        run = Run(
            changed,
            snapshots=snapshots,
            fail_on=fail_on,
            unrendered=new.unrendered,
            totals=totals | {"unchanged": reviewed - len(changed)},
            notes=() if has_jobs else (_NO_JOBS,),
        )
    publish(run, output, reports)
    sys.exit(run.exit_code)
