"""Reviewing GangKind objects themselves."""

from webhook.contracts import Context, Handler, Scope, SpecSchema, Subject, check
from webhook.definitions.schema import GANG_KIND
from webhook.definitions.validation import gang_kind_problems
from webhook.kube.fields import Field
from webhook.model.finding import Problem, Rule
from webhook.schemas.vocabulary import ANYTHING
from webhook.structs import Part

KIND_INVALID = Rule(
    "kind-invalid",
    "error",
    "runs-otherwise",
    summary="A GangKind has an unknown key or an unusable path, or its kind is described already.",
    remedy="Compare it with docs/kinds.md.",
)


class _Written(Part, frozen=True):
    obj: Field


@check(KIND_INVALID, _Written)
def kind_invalid(written: _Written, context: Context) -> list[Problem]:
    known = context.registry.kinds.values()
    return gang_kind_problems(written.obj, known, context.cluster[GANG_KIND])


GANG_KIND_HANDLER = Handler(
    GANG_KIND,
    SpecSchema(ANYTHING),
    lambda obj, _: Subject(parts=(_Written(obj),)),
    scope=Scope(of_controllers="warned"),
    is_limited=False,
)
