"""Reading an object into roles, by the paths of its kind's definition."""

from collections.abc import Callable, Iterable, Iterator

from webhook.contracts import Adapter, Context, Operator, check
from webhook.definitions.model import Definition, RolePaths
from webhook.kube.fields import ABSENT, Field, dotted
from webhook.kube.kinds import Kind
from webhook.model.finding import Problem, Rule
from webhook.model.workload import Bound, Role, Workload, read_role, with_distinct_names
from webhook.planning.gangs import workload_of
from webhook.rules.values import Count
from webhook.structs import Part, replace
from webhook.workloads.defined.kinds import defined_kind, spec_schema

# Given the object and one of its roles, adds what paths cannot say.
Refinement = Callable[[Field, Role], Role]

KIND_UNUSABLE = Rule(
    "kind-unusable",
    "warning",
    "runs-otherwise",
    summary="The job's GangKind is invalid, or finds no pods in it, so it cannot be measured.",
    remedy="Compare the job with the paths in its GangKind, or ask an operator to correct those.",
)


class _Unmeasured(Part, frozen=True):
    at: Field
    reason: str


@check(KIND_UNUSABLE, _Unmeasured)
def kind_unusable(unmeasured: _Unmeasured, _: Context) -> Iterator[Problem]:
    yield Problem(unmeasured.at, unmeasured.reason)


def _name(paths: RolePaths, start: Field) -> str:
    if paths.name_at and (stated := start[paths.name_at].text()):
        return stated
    if not paths.each:
        return paths.name or paths.template[-1]
    key = start.path[-1]
    return key if isinstance(key, str) else f"{paths.name or paths.each[-1]}-{key}"


def _counts(paths: RolePaths, start: Field) -> tuple[Field, Field]:
    count, most = (start[keys] if keys else ABSENT for keys in (paths.count, paths.max_count))
    return count, most


def _role(paths: RolePaths, start: Field) -> Role:
    template, (count, most) = start[paths.template], _counts(paths, start)
    at, pods = start if paths.each else template, max(count.integer(1), 0)
    role = read_role(_name(paths, start), at, template["spec"], template["metadata"], pods)
    return replace(role, maximum=Bound(most.integer(0), most)) if most else role


def _is_wanted(paths: RolePaths, start: Field) -> bool:
    """A role outside a list is optional, unless the object says how many pods it has."""
    count, most = _counts(paths, start)
    if count.integer(0) > 0 or most.integer(0) > 0:
        return True
    return not count and bool(paths.each or start[paths.template])


def _size_at(obj: Field, places: list[tuple[RolePaths, Field]]) -> Field:
    counts = [count for place in places if (count := _counts(*place)[0])]
    if len(counts) == 1:
        return counts[0]
    return next((obj[paths.each] for paths, _ in places if paths.each), obj["spec"])


def _unmeasured(definition: Definition, obj: Field, has_roles: bool) -> _Unmeasured | None:
    """A path that leads nowhere must not pass for a gang that asks for nothing."""
    if definition.fault:
        return _Unmeasured(obj["spec"], definition.fault)
    for paths, start in definition.places(obj):
        template = start[paths.template]
        if _is_wanted(paths, start) and not template["spec", "containers"]:
            reason = f"there is no pod template with containers at {dotted(template.path)}"
            return _Unmeasured(template, reason)
    if has_roles:
        return None
    first = definition.roles[0]
    return _Unmeasured(obj["spec"], f"there are no pods at {dotted(first.each or first.template)}")


def adapter_of(
    kind: Kind, definition: Definition, refine: Refinement = lambda _, role: role
) -> Adapter:
    def read(obj: Field, context: Context) -> Workload:
        places = [
            (paths, start)
            for paths, start in definition.places(obj)
            if start[paths.template]["spec", "containers"]
        ]
        roles = with_distinct_names(refine(obj, _role(*place)) for place in places)
        workload = workload_of(kind, obj, roles, _size_at(obj, places), context)
        counts = tuple(Count(at, 0) for place in places for at in _counts(*place) if at)
        if unmeasured := _unmeasured(definition, obj, bool(roles)):
            return replace(workload, parts=(*counts, unmeasured), unknown_reason=unmeasured.reason)
        return replace(workload, parts=counts)

    return Adapter(kind, spec_schema(definition), read)


def operator_of(definitions: Iterable[Definition]) -> Operator:
    """Return the line in the registry of the kinds that a cluster's GangKinds describe."""
    adapters = tuple(adapter_of(defined_kind(each), each) for each in definitions)
    return Operator(
        name="defined",
        kinds=tuple(each.kind for each in adapters),
        adapters=adapters,
        checks=(kind_unusable,),
    )
