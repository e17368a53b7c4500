"""`gangkeeper impact`."""

import sys
from collections import Counter

import click

from webhook.cli.exits import BadInput, warn
from webhook.cli.impact.changes import CHANGES
from webhook.cli.impact.cluster import NODE_KINDS
from webhook.cli.impact.comparing import compare
from webhook.cli.impact.trees import Tree, read_tree
from webhook.cli.options import StateOptions, namespace_option, state_options
from webhook.cli.reports.formats import Report, publish, report_options
from webhook.cli.reports.run import Run
from webhook.cli.state import load_state, namespace_for, with_stated_policies
from webhook.cluster.core import NODE, POD
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.kube.nodes import read_node
from webhook.kube.selector_text import parse_selector
from webhook.kube.selectors import Selector, matches
from webhook.model.wording import counted
from webhook.questions.present import WHY_KINDS
from webhook.registry import ALL_GANG_KINDS
from webhook.structs import replace

_EXAMPLES = """\b
Examples:
  git worktree add /tmp/main origin/main
  gangkeeper impact /tmp/main/platform platform --cluster cluster.yaml
  gangkeeper impact old-policy.yaml new-policy.yaml --live
  gangkeeper impact --drain example.com/rack=b
"""
_TREE = click.Path(exists=True)
_NO_JOBS = (
    "The state has no jobs, so only those in the trees were reviewed. "
    "Use --live, or a snapshot with --include jobs."
)


_NO_PODS = (
    "The state does not have all Nodes and Pods, so the gangs that would lose a pod are not known. "
    "Use --live, or a snapshot with --include status."
)


def _parse_selector(_: click.Context, __: click.Parameter, text: str | None) -> Selector | None:
    try:
        return None if text is None else parse_selector(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command(epilog=_EXAMPLES)
@click.argument("before", type=_TREE, required=False)
@click.argument("after", type=_TREE, required=False)
@click.option(
    "--drain",
    metavar="SELECTOR",
    callback=_parse_selector,
    help="Take away the nodes with these labels. Reads the live cluster unless given --cluster.",
)
@state_options
@namespace_option()
@report_options("text", "json", "sarif", "junit", "github")
def impact(
    before: str | None,
    after: str | None,
    drain: Selector | None,
    state: StateOptions,
    namespace: str | None,
    output: str,
    reports: list[Report],
    fail_on: str,
) -> None:
    """Show what a change from the manifests in BEFORE to those in AFTER, or a drain, does to jobs.

    Each is a file or a folder, and is laid over the state. What BEFORE has and AFTER lacks is
    deleted. Exits with 1 if a job is newly denied or could never start again, or if a queue stops,
    with 2 if input cannot be read, and otherwise with 0.
    """
    if not (after if before else drain):
        raise click.UsageError("Give BEFORE and AFTER, or --drain.")
    state = replace(state, live=not state.cluster) if drain else state
    namespace = namespace_for(namespace, state)
    old = new = Tree("", {}, [], [])
    if before and after:
        old, new = read_tree(before, after, namespace), read_tree(after, before, namespace)
    known = {(old.within(each.file), each.cause) for each in old.errors}
    for error in old.errors:
        warn(error)
    # The objects of a file that has become unreadable would look deleted.
    if errors := [each for each in new.errors if (new.within(each.file), each.cause) not in known]:
        run = Run([], errors=errors)
    else:
        run = replace(_compared(old, new, drain, state, namespace), fail_on=fail_on)
    publish(run, output, reports)
    sys.exit(run.exit_code)


def _compared(
    old: Tree, new: Tree, drain: Selector | None, state: StateOptions, namespace: str
) -> Run:
    is_about_nodes = bool(drain) or _of_nodes(old) != _of_nodes(new)
    also = (*ALL_GANG_KINDS, *(WHY_KINDS if is_about_nodes else ()))
    loaded = load_state(state, namespace, also)
    environment, cluster = loaded.environment, loaded.environment.cluster
    lacks_pods = is_about_nodes and not (cluster[POD].complete and cluster[NODE].complete)
    if drain and lacks_pods:
        raise BadInput(_NO_PODS)
    nodes = cluster[NODE].read_all(read_node)[0] if drain else []
    drained = [ref for ref, node in nodes if drain and matches(drain, node.labels)]
    if drain and not drained:
        raise BadInput("--drain selects no node")
    found = compare(old, new, with_stated_policies(environment, state), namespace, drained)
    counts = Counter(each.change for each in found.changed)
    has_jobs = any(cluster[kind].complete for kind in environment.registry.gang_kinds)
    notes = {
        f"The drain takes away {counted(len(drained), 'node')}.": bool(drained),
        _NO_JOBS: not has_jobs,
        _NO_PODS: lacks_pods,
    }
    return Run(
        found.changed,
        snapshots=loaded.snapshots,
        unrendered=new.unrendered,
        totals={what: counts[what] for what in CHANGES} | {"unchanged": found.unchanged},
        notes=[note for note, holds in notes.items() if holds],
    )


def _of_nodes(tree: Tree) -> dict[Ref, Json]:
    return {ref: each.obj for ref, each in tree.objects.items() if ref.kind in NODE_KINDS}
