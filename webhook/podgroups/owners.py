"""What a controller's PodGroup should hold, found through the workload that owns it."""

from webhook.cluster.state import Stored
from webhook.contracts import Adapter, Context
from webhook.kube.fields import Field, Malformed
from webhook.kube.kinds import Kind, controller_of, group_and_kind
from webhook.kube.patch import get
from webhook.kube.resources import read_resources
from webhook.model.gang import Gang
from webhook.model.topology import Constraint, Topology
from webhook.model.workload import Workload
from webhook.planning.gangs import is_measurable
from webhook.planning.pairing import read_workload
from webhook.planning.views import views_of
from webhook.record.annotations import NO_RECORD, Record, Totals, read_record, recorded_constraint
from webhook.record.subjects import effective_gang
from webhook.record.written import intact, read_written
from webhook.rules.matching import matched
from webhook.structs import Struct


class GroupOwner(Struct, frozen=True):
    totals: Totals | None  # None: they cannot be told, and must be left alone.
    gang: Gang | None  # As the runtime has it today; None where that is not what the job runs.
    record: Record
    may_change: bool  # False: policy says so, or the group was never ours.
    follows_edit: bool  # The totals come from a runtime that was edited while the job ran.
    is_idle: bool  # It is suspended, or has ended.
    context: Context  # With the policies that cover it.

    def constraint(self, scheduler: str, topology: Topology) -> Constraint | None:
        """Return None to keep what the controller copied in."""
        recorded = self.record.topology
        if self.record.digest and recorded and recorded.get("scheduler") == scheduler:
            return recorded_constraint(recorded, topology, Constraint())
        if self.gang and not self.record.digest and self.gang.constraint.source != "none":
            return self.gang.constraint
        return None


def completing_adapter(controller: Field, context: Context) -> Adapter | None:
    """Return the adapter of a PodGroup's controller, if gangkeeper completes that kind's groups."""
    adapter = _adapter_of(controller, context)
    return adapter if adapter and adapter.completes_pod_group else None


def _adapter_of(controller: Field, context: Context) -> Adapter | None:
    named, adapters = group_and_kind(controller.value), context.registry.adapters
    return next((each for each in adapters if (each.kind.group, each.kind.name) == named), None)


def stored_owner(reference: Field, kind: Kind, context: Context) -> Stored | None:
    """Find the object that an owner reference names. One from a manifest has no uid yet."""
    stored = context.cluster.find(kind, reference["name"].text(), context.namespace)
    if stored and get(stored.obj, ("metadata", "uid")) not in (None, reference["uid"].text()):
        context.cluster.doubt(stored.ref)
        return None
    return stored


def owner_of(group: Field, scheduler: str, context: Context) -> GroupOwner | None:
    """Return None where the group has no owner whose groups we complete, or we cannot read it."""
    controller = controller_of(group)
    adapter = completing_adapter(controller, context) if controller else None
    if not (controller and adapter and (stored := stored_owner(controller, adapter.kind, context))):
        return None
    try:
        own = matched(context.about(stored.field), stored.field)
        owner = _owner(adapter, stored.field, scheduler, own)
    except Malformed:
        return None
    written, gang = group["spec", "minMember"].integer(0), owner.gang
    if gang and written not in (gang.min_member, sum(each.pods for each in gang.pod_sets)):
        context.cluster.doubt(stored.ref)  # The controller may have seen a resize before we have.
    return owner


def stating_owner_of(group: Field, scheduler: str, context: Context) -> GroupOwner | None:
    """Return the owner, if we wrote the totals into a field of its own that its operator copies."""
    controller = controller_of(group)
    adapter = _adapter_of(controller, context) if controller else None
    if not (controller and adapter and adapter.follows_size):
        return None
    if not (stored := stored_owner(controller, adapter.kind, context)):
        return None
    obj = stored.field
    try:
        context = matched(context.about(obj), obj)
        workload = read_workload(adapter, obj, context)
        entries = (each for each in read_written(obj) if each.place.path in adapter.follows_size)
        if not (ours := intact(workload, entries)):
            return None
        if not (gang := _gang_on(scheduler, workload, context)):
            return None
        totals = Totals(gang.min_member, read_resources(workload.at(ours[0].place)))
    except Malformed:
        return None
    is_idle = adapter.kind.is_idle(obj.value)
    return GroupOwner(
        totals, gang, read_record(obj), context.policy.mutates, False, is_idle, context
    )


def any_owner_of(group: Field, scheduler: str, context: Context) -> GroupOwner | None:
    """Return the job that a controller made the group of, whoever wrote its totals."""
    controller = controller_of(group)
    adapter = _adapter_of(controller, context) if controller else None
    if not (controller and adapter and (stored := stored_owner(controller, adapter.kind, context))):
        return None
    context = matched(context.about(stored.field), stored.field)
    if not (gang := _gang_on(scheduler, read_workload(adapter, stored.field, context), context)):
        return None
    totals = Totals(gang.min_member, gang.min_resources)
    is_idle = adapter.kind.is_idle(stored.obj)
    return GroupOwner(totals, gang, NO_RECORD, False, False, is_idle, context)


def _gang_on(scheduler: str, workload: Workload, context: Context) -> Gang | None:
    gangs = (view.gang for view in views_of(workload, context))
    return next((each for each in gangs if each.scheduler == scheduler), None)


def _owner(adapter: Adapter, obj: Field, scheduler: str, context: Context) -> GroupOwner:
    record, workload = read_record(obj), read_workload(adapter, obj, context)
    is_idle = adapter.kind.is_idle(obj.value)
    may_change = context.policy.mutates and (record.exists or context.request.old_object is None)
    is_edited = bool(record.digest) and record.digest != workload.template_digest
    if is_edited and workload.keeps_template:
        return GroupOwner(record.totals, None, record, may_change, False, is_idle, context)
    views = [view for view in views_of(workload, context) if view.gang.scheduler == scheduler]
    if not views or workload.is_estimate or not is_measurable(workload):
        return GroupOwner(None, None, record, may_change, False, is_idle, context)
    gang = effective_gang(views[0], record, context)
    follows_edit = is_edited and not adapter.kind.is_suspended(obj.value)
    totals = Totals(gang.min_member, gang.min_resources)
    return GroupOwner(totals, gang, record, may_change, follows_edit, is_idle, context)
