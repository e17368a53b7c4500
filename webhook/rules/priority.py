"""Rules about PriorityClasses."""

from collections.abc import Iterator

from webhook.cluster.core import PRIORITY_CLASS
from webhook.cluster.priorities import BUILT_IN
from webhook.engine.interfaces import Context
from webhook.kube.fields import Field
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.wording import listed
from webhook.rules.references import missing_reference
from webhook.rules.registry import Rule
from webhook.structs import Struct, replace


class PriorityClassName(Struct, frozen=True):
    at: Field
    certain: bool = True  # False where the scheduler passes over a class that does not exist.
    is_read: bool = True  # False where nothing is known to read it. A limit binds it all the same.


@Rule(
    "priority-class-missing",
    "error",
    summary="The gang names a PriorityClass that does not exist.",
    remedy="Name an existing PriorityClass, or create it first.",
    needs_job=True,
).on(PriorityClassName)
def priority_class_missing(name: PriorityClassName, context: Context) -> Iterator[Problem]:
    if name.is_read and name.at.text() not in BUILT_IN:
        for problem in missing_reference(PRIORITY_CLASS, name.at, context):
            yield replace(problem, certain=name.certain)


@Rule(
    "priority-classes-mixed",
    "warning",
    summary="The pods of one gang name different PriorityClasses.",
    remedy="Give every pod template the same priorityClassName.",
).on(Gang)
def priority_classes_mixed(gang: Gang, _: Context) -> Iterator[Problem]:
    names = [at.text() for at in gang.priority_classes]
    if gang.scheduler and len(set(names)) > 1:
        message = f"the pods have different PriorityClasses ({listed(names)}), but a gang has one"
        yield Problem(gang.priority_classes[-1], message)
