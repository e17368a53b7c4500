"""A PodCliqueSet's defaults. Grove lets no constraint change, so they are chosen on CREATE only."""

from webhook.contracts import Completion, Context
from webhook.kube.fields import Field, Json
from webhook.kube.patch import get, put, update
from webhook.model.topology import Constraint
from webhook.systems.grove.bindings import Form, fabric_of_set, form_of, written_name
from webhook.systems.grove.gangs import admitted_pods, full_base_gang, scheduler_of, written_queues
from webhook.systems.grove.reading import choice_for, nameless_packs
from webhook.systems.grove.template import CliqueSet, read_set
from webhook.systems.kai.fabric import is_wished_for
from webhook.systems.kai.kinds import QUEUE_LABEL, SCHEDULER_NAME

_LABELS = ("metadata", "labels")


def complete_clique_set(obj: Field, context: Context) -> Completion:
    clique_set, old = read_set(obj), context.request.old_object
    if not clique_set.cliques:
        return Completion(obj.value)
    if old is not None:
        return Completion(_restored(clique_set, read_set(Field(old)), context))
    fabric = fabric_of_set(clique_set, context)
    name, completed = fabric.topology.name, obj.value
    if not clique_set.pack.at:
        base = full_base_gang(clique_set, fabric, admitted_pods(clique_set, context))
        constraint = choice_for(clique_set, base, context).constraint
        if constraint.is_set:
            written = _written(constraint, name, form_of(clique_set, context.cluster))
            completed = put(completed, clique_set.pack.at.path, written)
    if not fabric.topology.dialect.obstacle:
        completed = _with_names(completed, name, context)
    if _gets_a_queue(clique_set, context):
        completed = update(completed, _LABELS, {QUEUE_LABEL: context.policy.default_queue})
    return Completion(completed)


def _written(constraint: Constraint, name: str, form: Form) -> Json:
    levels = {"required": constraint.required, "preferred": constraint.preferred}
    pack = {key: level.name for key, level in levels.items() if level}
    named = {} if form is Form.DOMAIN else {"topologyName": name}
    return named | ({"pack": pack} if form is Form.PACK else {"packDomain": pack["required"]})


def _with_names(obj: Json, name: str, context: Context) -> Json:
    for pack in nameless_packs(read_set(Field(obj)), context) if name else ():
        obj = put(obj, pack.placement.name.path, name)
    return obj


def _gets_a_queue(clique_set: CliqueSet, context: Context) -> bool:
    is_on_kai = scheduler_of(clique_set, context) == SCHEDULER_NAME
    return is_on_kai and bool(context.policy.default_queue) and not written_queues(clique_set)


def _restored(now: CliqueSet, was: CliqueSet, context: Context) -> Json:
    """`kubectl replace` drops what the user's file does not have, and Grove would refuse that."""
    obj: Json = now.obj.value
    if was.pack.at and not now.pack.at and is_wished_for(now.obj, context):
        obj = put(obj, now.pack.at.path, was.pack.at.value)
    if (name := written_name(was)) and not nameless_packs(was, context):
        obj = _with_names(obj, name.text(), context)
    queue = get(was.obj.value, (*_LABELS, QUEUE_LABEL))  # The default may have changed since.
    if queue and _gets_a_queue(now, context):
        obj = update(obj, _LABELS, {QUEUE_LABEL: queue})
    return obj
