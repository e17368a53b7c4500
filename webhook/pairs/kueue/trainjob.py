"""A TrainJob on Kueue."""

from webhook.contracts import Context, Pair, Probe
from webhook.kube.fields import Field, Json
from webhook.model.workload import Workload
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.kueue.kinds import GROUP, QUEUE_LABEL
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.workloads.trainer.kinds import RUNTIME_PATCHES, SNAPSHOTS, TRAIN_JOB, trainer_version
from webhook.workloads.trainer.merging import resources_per_node, roles_in
from webhook.workloads.trainer.overrides import with_entries_restored

_MANAGER = f"{GROUP}/manager"


def _pairing(job: Workload, context: Context) -> KueuePairing:
    """Kueue 0.19 sizes the pods with its own copy of Trainer 2.2, whichever Trainer runs."""
    is_merged = job.metadata.label(QUEUE_LABEL) and trainer_version(job.obj, context) >= SNAPSHOTS
    if is_merged and resources_per_node(job.obj):
        return KueuePairing(
            older_roles=roles_in(RUNTIME_PATCHES, job, context),
            older_sizing="in 0.19, resourcesPerNode replaces the runtime's resources",
        )
    return KueuePairing()


def _restore(new: Field, old: Field, context: Context) -> Json:
    """Kueue adds its entry only on CREATE, and cannot start a job that has lost it."""
    return with_entries_restored(new, old, context, also_of=_MANAGER)


PAIR = Pair(
    (TRAIN_JOB,), KUEUE, _pairing, restore=_restore, probe=Probe(("labels", QUEUE_LABEL), "default")
)
