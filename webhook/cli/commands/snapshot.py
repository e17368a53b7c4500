"""`gangkeeper snapshot`."""

from datetime import UTC, datetime

import click

from webhook.cli.exits import BadInput
from webhook.cli.kubectl_flags import chosen_target
from webhook.cli.live_state import live_state, live_uncovered
from webhook.cli.near_misses import REVIEWED_KINDS
from webhook.cli.snapshots import snapshot_documents
from webhook.cli.state import require_policies
from webhook.cluster.core import NODE, POD
from webhook.cluster.crds import CRD
from webhook.kube.kinds import Kind
from webhook.kube.yaml.writer import dump_yaml
from webhook.policy.schema import GANG_POLICY
from webhook.questions.present import USAGE_KINDS, WHY_KINDS
from webhook.registry import BUILT_IN

_EXAMPLES = """\b
Examples:
  gangkeeper snapshot --file cluster.yaml
  gangkeeper snapshot --include jobs --include pods > busy-cluster.yaml
"""
_PREFACE = "# From `gangkeeper snapshot`, for `gangkeeper check --cluster`. Do not apply it.\n"
_EXTRAS: dict[str, tuple[Kind, ...]] = {
    "jobs": BUILT_IN.job_kinds,
    "podgroups": BUILT_IN.group_kinds,
    # With what runs now goes which nodes are cordoned or down, and how much quota is in use.
    "pods": (POD, NODE, *USAGE_KINDS),
    "status": (*BUILT_IN.job_kinds, *BUILT_IN.group_kinds, *WHY_KINDS),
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
    with_schema = [kind for kind in REVIEWED_KINDS if kind is not GANG_POLICY and CRD in whole]
    target = chosen_target()
    state = live_state(target, whole, without=set(BUILT_IN.job_kinds) - whole, crds_of=with_schema)
    require_policies(state)
    documents = [*snapshot_documents(state, whole, datetime.now(UTC))]
    text = _PREFACE + dump_yaml(
        [*documents, *(live_uncovered(target) if "jobs" in include else ())]
    )
    try:
        with click.open_file(file, "wb", atomic=True) as stream:
            stream.write(text.encode())
    except OSError as error:
        raise BadInput(f"cannot write {file}: {error.strerror}") from None
