"""An AppWrapper as one gang, of the pods of all its components."""

from collections.abc import Iterator

from webhook.contracts import Context
from webhook.kube.fields import Field, Path
from webhook.kube.kinds import eventual_name, group_and_kind
from webhook.model.workload import (
    DEFAULT_SCHEDULER,
    Role,
    Workload,
    read_role,
    runs_elsewhere,
    with_distinct_names,
)
from webhook.planning.gangs import admitted_role, plain_gang, workload_of
from webhook.record.wrapped import parts_once_made
from webhook.rules.launch.reading import wrapped_parts
from webhook.rules.values import Count
from webhook.structs import Part, Struct, replace
from webhook.workloads.appwrapper.components import (
    CountedTemplate,
    adapter_for,
    components_of,
    pod_sets_of,
)
from webhook.workloads.appwrapper.kinds import APP_WRAPPER

POD_LABEL = "workload.codeflare.dev/appwrapper"
MOST_POD_SETS = 8


class Wrapper(Part, frozen=True):
    obj: Field
    pod_sets: tuple[CountedTemplate, ...]


class _Component(Struct, frozen=True):
    """One that has pods."""

    obj: Field
    pod_sets: list[CountedTemplate]
    roles: list[Role]
    workload: Workload | None  # None: it is of a kind that we do not read.


def template_of(role: Role) -> Path:
    """Return where a role's template is, which for a TrainJob is in another object."""
    return role.spec.origin, *role.spec.path[:-1]


def _read_component(component: Field, context: Context) -> _Component:
    obj, pod_sets, workload, roles = component["template"], pod_sets_of(component), None, []
    if adapter := adapter_for(component):
        workload = adapter.read(
            obj, replace(context, request=context.request.about(obj.value, None))
        )
        copies = max(workload.copies, 0)
        roles = [replace(role, replicas=role.replicas * copies) for role in workload.roles]
    known = set(map(template_of, roles))
    for index, each in enumerate(pod_sets):
        if ("", *(at := each.template).path) not in known:
            name = f"pods-{index}" if index else "pods"
            role = read_role(name, at, at["spec"], at["metadata"], max(each.pods, 0))
            roles.append(admitted_role(role, context))
    return _Component(obj, pod_sets, roles, workload)


def _named_after(components: list[_Component]) -> Iterator[Role]:
    """Each of several components may have a role called Worker."""
    for index, component in enumerate(components):
        prefix = f"{eventual_name(component.obj)}.{index}/" if len(components) > 1 else ""
        for role in component.roles:
            waits = tuple(replace(wait, role=prefix + wait.role) for wait in role.waits)
            is_main = role.is_main and not prefix
            yield replace(role, name=prefix + role.name, waits=waits, is_main=is_main)


def _is_server(component: _Component) -> bool:
    """A wrapper ends only when all its pods have, so one such component makes it a server."""
    if not any(role.most for role in component.roles):
        return False
    if component.workload:
        return not component.workload.kind.can_end
    # Kubernetes' own kinds restart their pods by default. Operators of jobs fill in another policy.
    default = "" if "." in group_and_kind(component.obj.value)[0] else "Always"
    return any(role.spec["restartPolicy"].text(default) == "Always" for role in component.roles)


def _size_at(obj: Field, components: list[_Component]) -> Field:
    if len(components) != 1:
        return obj["spec", "components"]
    (only,) = components
    if only.workload:
        return only.workload.size_at
    return only.pod_sets[0].at if len(only.pod_sets) == 1 and only.pod_sets[0].at else only.obj


def _name_pattern(obj: Field) -> str:
    return obj["metadata"].text_at("name") or f"{obj['metadata'].text_at('generateName')}*"


def read_wrapper(obj: Field, context: Context) -> Workload:
    read = [_read_component(each, context) for each in components_of(obj)]
    components = [each for each in read if each.roles]
    inner = [each.workload for each in read if each.workload]
    pod_sets = tuple(pod_set for each in components for pod_set in each.pod_sets)
    made = {(group_and_kind(each.obj.value)[1], _name_pattern(each.obj)) for each in read}
    counts = (Count(s.at, 0) for each in components if not each.workload for s in each.pod_sets)
    is_all_read = all(each.workload for each in components)
    workload = replace(
        workload_of(APP_WRAPPER, obj, (), _size_at(obj, components), context),
        roles=tuple(with_distinct_names(_named_after(components))),
        parts=(Wrapper(obj, pod_sets), *counts, *wrapped_parts(inner)),
        runs_elsewhere=runs_elsewhere(obj["spec"]),
        needs_all_pods=is_all_read
        and len(inner) == 1
        and inner[0].needs_all_pods
        and inner[0].copies == 1,
        made_claims=frozenset().union(*(each.made_claims for each in inner)),
        wrapped=tuple(inner),
        is_server=any(map(_is_server, components)),
        made_objects=frozenset(made),
        link=next((each.link for each in inner if each.link), ()),
        unknown_reason=next((each.unknown_reason for each in inner if each.is_estimate), ""),
    )
    names = {role.scheduler_name.text() for role in workload.roles}
    if context.queues_in_front(obj.value):
        return workload
    # Nothing denies a component for its fit or its queue, so the wrapper answers for those.
    theirs = (part for job in inner[:MOST_POD_SETS] for part in parts_once_made(job, context))
    workload = replace(workload, parts=(*workload.parts, *theirs))
    if not is_all_read or not names - {*DEFAULT_SCHEDULER}:
        return workload
    # The components name a scheduler's queue and level, and are held to those limits when made.
    gang = replace(plain_gang(workload, None, context), takes_queue=False, is_stated_elsewhere=True)
    return replace(workload, gangs=(gang,))
