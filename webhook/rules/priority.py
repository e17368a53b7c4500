"""Rules about PriorityClasses."""

from collections.abc import Iterator

from webhook.cluster.core import PRIORITY_CLASS
from webhook.cluster.priorities import SYSTEM_CLASSES
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.finding import Effect, Problem, Rule
from webhook.model.gang import Gang
from webhook.model.wording import listed
from webhook.rules.references import missing_reference
from webhook.structs import Part, replace


class PriorityClassName(Part, frozen=True):
    at: Field
    certain: bool = True  # False where the scheduler passes over a class that does not exist.
    is_read: bool = True  # False where nothing is known to read it. A limit binds it all the same.

    @property
    def effect_if_missing(self) -> Effect:
        if not self.certain:
            return "runs-otherwise"
        return "pods-refused" if self.at.path[-1] == "priorityClassName" else "never-starts"


PRIORITY_CLASS_MISSING = Rule(
    "priority-class-missing",
    "error",
    "never-starts",
    summary="The gang names a PriorityClass that does not exist.",
    remedy="Name an existing PriorityClass, or create it first.",
    needs_job=True,
)


@check(PRIORITY_CLASS_MISSING, PriorityClassName)
def priority_class_missing(name: PriorityClassName, context: Context) -> Iterator[Problem]:
    if name.is_read and name.at.text() not in SYSTEM_CLASSES:
        for problem in missing_reference(PRIORITY_CLASS, name.at, context):
            yield replace(problem, certain=name.certain, effect=name.effect_if_missing)


PRIORITY_CLASSES_MIXED = Rule(
    "priority-classes-mixed",
    "warning",
    "runs-otherwise",
    summary="The pods of one gang name different PriorityClasses.",
    remedy="Give every pod template the same priorityClassName.",
)


@check(PRIORITY_CLASSES_MIXED, Gang)
def priority_classes_mixed(gang: Gang, _: Context) -> Iterator[Problem]:
    names = [at.text() for at in gang.priority_classes]
    if gang.scheduler and len(set(names)) > 1:
        message = f"the pods have different PriorityClasses ({listed(names)}), but a gang has one"
        yield Problem(gang.priority_classes[-1], message)
