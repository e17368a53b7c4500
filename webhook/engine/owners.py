"""Finding the owner by which a child is judged, and what that owner was admitted with."""

from webhook.capacity.budget import Budget
from webhook.contracts import Context, Handler, Subject
from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.kinds import Ref, controller_of, ref_of
from webhook.kube.updates import is_being_deleted
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Gang
from webhook.model.workload import Workload
from webhook.podgroups.owners import stored_owner
from webhook.record.annotations import read_record
from webhook.record.exceptions import with_submitters_exceptions
from webhook.record.subjects import as_snapshot
from webhook.rules.level_limit import LIMIT_LEVEL
from webhook.rules.limits import LIMIT_QUEUE, is_denied, over_limits
from webhook.rules.matching import matched
from webhook.rules.size import MOST_FIELDS, fields_in
from webhook.structs import Struct, replace


class Owner(Struct, frozen=True):
    """A child's controlling owner, which is of a kind that gangkeeper reviews."""

    handler: Handler
    obj: Json | None  # None: it is not stored, and only a listed controller's word stands for it.

    def context(self, child: Context) -> Context:
        """Return the context in which the owner is read. No step is spent on fitting it again."""
        request = child.request.about(self.obj or {}, None)
        own = replace(child, request=request, budget=Budget(0), is_settled=True)
        return matched(own.about(Field(self.obj)), Field(self.obj))


def reviewed_controller(context: Context) -> tuple[Handler, Field] | None:
    """Return the object's reference to its controller, if that names a kind of gang."""
    try:
        reference = controller_of(Field(context.request.object))
    except Malformed:
        return None
    if not (reference and all(isinstance(reference[key].value, str) for key in ("name", "uid"))):
        return None  # The API server refuses such a reference.
    handler = context.registry.handler_for(reference.value)
    return (handler, reference) if handler and handler.is_limited else None


def owner_of(handler: Handler, context: Context) -> Owner | None:
    """Return None for an object that is judged by itself."""
    is_listed = context.is_by_controller
    if is_listed and handler.scope.of_controllers == "warned":
        return None  # Nothing denies it in any case, so its owner need not be read.
    if not (controller := reviewed_controller(context)):
        return None
    of_owner, reference = controller
    ref = Ref(of_owner.kind, context.namespace, reference["name"].text())
    if ref == ref_of(handler.kind, context.request.object, context.namespace):
        return None
    if stored := stored_owner(reference, ref.kind, context):
        owner = Owner(of_owner, stored.obj)
        return owner if _is_reviewed(owner, context) else None
    return Owner(of_owner, None) if is_listed else None


def _is_reviewed(owner: Owner, context: Context) -> bool:
    """A plain Job of any size is stored unseen, so it can answer for nothing."""
    includes = owner.handler.scope.includes
    try:
        # An owner whose labels cannot be read has no policies, and answers for nothing either.
        own = owner.context(context) if includes or context.policies else context
        return includes is None or includes(Field(owner.obj), own)
    except Malformed:
        return False


def read_owner(owner: Owner, context: Context) -> Subject:
    """Return no gangs for an owner whose size cannot be relied on."""
    obj = owner.obj
    # One that has ended, or is being deleted, makes no more children.
    if obj is None or owner.handler.kind.endings.of(obj) or is_being_deleted(obj):
        return Subject()
    if fields_in(obj) > MOST_FIELDS:
        return Subject()
    try:
        return owner.handler.read(Field(obj), owner.context(context))
    except Malformed:
        return Subject()


def admitted_over_limits(subject: Subject, context: Context) -> list[tuple[Rule, Problem]]:
    """Return how far over the limits a stored owner is, by an exception or an older policy."""
    found = list(over_limits(subject, context))
    templated = (each for each in subject.parts_of(Workload) if each.link)
    if (job := next(templated, None)) is None:
        return found
    # Its template is another object, and may have changed since the owner was admitted.
    record, excepted = read_record(job.obj), with_submitters_exceptions(job, context)
    if not (context.policy.mutates and record.digest and record.totals):  # It is the user's own.
        return [each for each in found if not is_denied(*each, excepted)]
    is_resized = record.digest != job.template_digest
    if not is_resized and record.settings_digest == job.settings_digest:
        return found
    # The record still vouches for the template's size, and for nothing else in it.
    gangs = (_of_size_alone(gang) for gang in subject.gangs)
    gangs = (as_snapshot(gang, record) if is_resized else gang for gang in gangs)
    recorded = over_limits(replace(subject, gangs=tuple(gangs)), context)
    may_have_lost = is_resized or record.settings_digest  # With none, it had no queue or level.
    return [
        *(
            (r, p)
            for r, p in recorded
            if not (p.at.origin or (may_have_lost and is_about_placement(r, p)))
        ),
        *((r, p) for r, p in found if not is_denied(r, p, excepted if p.at.origin else context)),
    ]


def is_about_placement(rule: Rule, problem: Problem) -> bool:
    """Return whether the gang lacks a level or a queue, which its template may have given it."""
    return rule is LIMIT_LEVEL or (rule is LIMIT_QUEUE and not isinstance(problem.at.value, str))


def _of_size_alone(gang: Gang) -> Gang:
    """Leave out the claims and the shares of GPUs."""
    pod_sets = tuple(replace(each, pod=None) for each in gang.pod_sets)
    return replace(gang, pod_sets=pod_sets, at_most=(), reserved=())
