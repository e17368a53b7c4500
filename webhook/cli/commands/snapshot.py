"""`gangkeeper snapshot`."""

from datetime import UTC, datetime
from itertools import chain

import click

from webhook.cli.exits import BadInput
from webhook.cli.kubectl_flags import chosen_target
from webhook.cli.live_state import live_state, live_uncovered
from webhook.cli.near_misses import REVIEWED_KINDS
from webhook.cli.snapshots import snapshot_documents, write_snapshot
from webhook.cli.state import require_policies
from webhook.cluster.core import NODE, POD
from webhook.cluster.crds import CRD
from webhook.definitions.schema import OWN_KINDS
from webhook.kube.kinds import Kind
from webhook.questions.present import USAGE_KINDS, WHY_KINDS
from webhook.registry import ALL_GANG_KINDS, ALL_JOB_KINDS, BUILT_IN, registry_in

_EXAMPLES = """\b
Examples:
  gangkeeper snapshot --file cluster.yaml
  gangkeeper snapshot --include jobs --include pods > busy-cluster.yaml
"""
_EXTRAS: dict[str, tuple[Kind, ...]] = {
    "jobs": ALL_JOB_KINDS,
    "podgroups": BUILT_IN.group_kinds,
    # With what runs now goes which nodes are cordoned or down, and how much quota is in use.
    "pods": (POD, NODE, *USAGE_KINDS),
    "status": (*ALL_GANG_KINDS, *WHY_KINDS),
    "schemas": (CRD,),
}


@click.command(epilog=_EXAMPLES)
@click.option(
    "--include",
    multiple=True,
    type=click.Choice(list(_EXTRAS)),
    help="Also jobs and podgroups (for audit and impact), pods (for explain and capacity), "
    "status (all of those and events, for why), or whole CRDs. Repeatable.",
)
@click.option(
    "--file",
    default="-",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Replaced only once the whole state has been read.",
)
def snapshot(include: tuple[str, ...], file: str) -> None:
    """Write the cluster state that the rules need as one file, to commit.

    It is read through the kubeconfig, or in-cluster, and has no Secrets, commands or environment
    values.
    """
    whole = {kind for extra in include for kind in _EXTRAS[extra]}
    with_schema = {*REVIEWED_KINDS, *ALL_JOB_KINDS} - {*OWN_KINDS} if CRD in whole else set()
    target = chosen_target()
    state = live_state(target, whole, without=set(BUILT_IN.job_kinds) - whole, crds_of=with_schema)
    require_policies(state)
    others = live_uncovered(target, registry_in(state)) if "jobs" in include else ()
    now = datetime.now(UTC)
    try:
        with click.open_file(file, "wb", atomic=True) as stream:
            write_snapshot(chain(snapshot_documents(state, whole, now), others), stream)
    except OSError as error:
        raise BadInput(f"cannot write {file}: {error.strerror}") from None
