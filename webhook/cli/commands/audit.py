"""`gangkeeper audit`."""

import sys

import click

from webhook.cli.checking import today
from webhook.cli.exits import BadInput
from webhook.cli.live_state import live_uncovered
from webhook.cli.options import StateOptions, state_options
from webhook.cli.progress import with_progress
from webhook.cli.reports.formats import Report, publish, report_options
from webhook.cli.reports.run import Run
from webhook.cli.state import load_state, require_policies
from webhook.cli.stored_jobs import as_new
from webhook.cli.uncovered import uncovered_in
from webhook.kube.patch import get
from webhook.policy.model import Policy
from webhook.questions.stored_jobs import submitted
from webhook.registry import ALL_GANG_KINDS
from webhook.structs import replace

_EXAMPLES = """\b
Examples:
  gangkeeper audit
  gangkeeper audit --policy stricter.yaml -n team-a
  gangkeeper audit -o policyreport | kubectl apply --server-side -f -
"""
_NO_COMMANDS = "The snapshot has no commands or mounts, so the rules about launchers were not run."


@click.command(epilog=_EXAMPLES)
@state_options
@click.option(
    "-n", "--namespace", "namespaces", multiple=True, help="Only this namespace. Repeatable."
)
@click.option("-A", "--all-namespaces", is_flag=True, expose_value=False, help="The default.")
@report_options("text", "json", "junit", "policyreport")
def audit(
    state: StateOptions,
    namespaces: tuple[str, ...],
    output: str,
    reports: list[Report],
    fail_on: str,
) -> None:
    """Review the jobs in a cluster as if they were new, and every policy as if it were enforced.

    Reads the live cluster unless given --cluster, and changes nothing. Exits with 0 if all would
    be admitted, 1 if any would be denied, and 2 if the state cannot be read.
    """
    state = replace(state, live=not state.cluster)
    loaded = load_state(state, "default", ALL_GANG_KINDS, namespaces)
    environment, snapshots, others = loaded.environment, loaded.snapshots, loaded.objects
    require_policies(environment.cluster, state)
    collections = [environment.cluster[kind] for kind in environment.registry.gang_kinds]
    if not any(each.complete for each in collections):
        raise BadInput(
            "the state does not say which jobs there are. A snapshot needs "
            "--include jobs --include podgroups, and a live run the right to list them"
        )
    stored = [job for each in collections for job in each.objects.values()]
    stored = [job for job in stored if not namespaces or job.ref.namespace in namespaces]
    jobs = submitted(stored, environment, today())
    enforcing = replace(environment, policies=tuple(map(_enforced, environment.policies)))
    checked = [as_new(job, enforcing) for job in with_progress(jobs, "Auditing", len(jobs))]
    run = Run(checked, len(stored) - len(jobs), snapshots=snapshots, fail_on=fail_on, is_audit=True)
    others = live_uncovered(state.target, environment.registry) if state.live else others
    others = [
        o for o in others if not namespaces or get(o, ("metadata", "namespace")) in namespaces
    ]
    uncovered = uncovered_in(others, environment.registry)
    notes = (_NO_COMMANDS,) if snapshots and checked else ()
    publish(replace(run, uncovered=uncovered, notes=notes), output, reports)
    sys.exit(run.exit_code)


def _enforced(policy: Policy) -> Policy:
    builtin = {"builtinMode": "enforce"} if "builtinMode" in policy.settings else {}
    return replace(policy, mode="enforce", settings={**policy.settings, **builtin})
