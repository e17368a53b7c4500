"""What a PodGroup that Trainer wrote should hold, found through its TrainJob."""

from typing import NamedTuple

from webhook.contracts import Context
from webhook.kube.fields import Field, Malformed
from webhook.kube.kinds import controller_of, group_and_kind
from webhook.model.gang import Gang
from webhook.model.topology import Constraint, Topology
from webhook.systems.trainer.kinds import GROUP, SNAPSHOTS, TRAIN_JOB
from webhook.systems.trainer.reading import effective_gang
from webhook.systems.trainer.record import Record, Totals, read_record, recorded_constraint
from webhook.systems.trainer.sizing import is_measurable, merge
from webhook.systems.trainer.views import views_of


class Owner(NamedTuple):
    totals: Totals | None  # None: they cannot be told, and must be left alone.
    gang: Gang | None  # As the runtime has it today; None where that is not what the job runs.
    record: Record
    may_change: bool  # False: policy says so, or the group was never ours.
    follows_edit: bool  # The totals come from a runtime that was edited while the job ran.

    def constraint(self, scheduler: str, topology: Topology) -> Constraint | None:
        """None: keep what Trainer copied in."""
        recorded = self.record.topology
        if self.record.digest and recorded and recorded.get("scheduler") == scheduler:
            return recorded_constraint(recorded, topology, Constraint())
        if self.gang and not self.record.digest and self.gang.constraint.source != "none":
            return self.gang.constraint
        return None


def is_train_job(controller: Field | None) -> bool:
    return controller is not None and group_and_kind(controller.value) == (GROUP, TRAIN_JOB.name)


def owner_of(group: Field, scheduler: str, context: Context) -> Owner | None:
    """None where the group has no TrainJob, or we cannot read it."""
    controller = controller_of(group)
    if controller is None or not is_train_job(controller):
        return None
    stored = context.cluster.find(TRAIN_JOB, controller["name"].text(), context.namespace)
    if stored is None:
        return None
    uid = controller["uid"].text()
    try:
        # A job from a manifest has no uid yet.
        if stored.field["metadata", "uid"].text(uid) != uid:
            context.cluster.doubt(stored.ref)
            return None
        owner = _owner(stored.field, scheduler, context.about(stored.field))
    except Malformed:
        return None
    written = group["spec", "minMember"].integer(0)
    gang = owner.gang
    if gang and written not in (gang.min_member, sum(each.pods for each in gang.pod_sets)):
        context.cluster.doubt(stored.ref)  # Trainer may have seen a resize before we have.
    return owner


def _owner(obj: Field, scheduler: str, context: Context) -> Owner:
    record, merged = read_record(obj), merge(obj, context)
    job = merged.job
    may_change = context.policy.mutates and (record.exists or context.request.old_object is None)
    is_edited = bool(record.digest) and record.digest != merged.runtime.digest
    if is_edited and merged.version >= SNAPSHOTS:
        return Owner(record.totals, None, record, may_change, False)
    views = [view for view in views_of(job, context) if view.gang.scheduler == scheduler]
    if not views or job.is_estimate or not is_measurable(job):
        return Owner(None, None, record, may_change, False)
    gang = effective_gang(views[0], record, context)
    follows_edit = is_edited and not obj["spec", "suspend"].flag()
    return Owner(
        Totals(gang.min_member, gang.min_resources), gang, record, may_change, follows_edit
    )
