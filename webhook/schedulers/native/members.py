"""What kube-scheduler asks of the pods of one PodGroup. It places none of them if one differs."""

from collections.abc import Iterator

from webhook.cluster.priorities import priority_of
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem, Rule
from webhook.model.wording import quoted
from webhook.model.workload import DEFAULT_SCHEDULER, Role
from webhook.structs import Part

_OF_1_36 = "/v1alpha2"  # That release compares no priorities.

POD_GROUP_MISMATCH = Rule(
    "pod-group-mismatch",
    "error",
    "never-starts",
    summary="The pods of a native PodGroup differ in scheduler or priority, or from the group.",
    remedy="Give the group and all its pods one priorityClassName, and the pods one schedulerName.",
)


class Members(Part, frozen=True):
    group: Field  # The stored PodGroup. It is absent if that is not known.
    roles: tuple[Role, ...]


def _class_of(name: Field) -> str:
    return f"the PriorityClass {quoted(name.value)}" if name.text() else "no PriorityClass"


@check(POD_GROUP_MISMATCH, Members)
def schedulers_differ(members: Members, _: Context) -> Iterator[Problem]:
    def named(role: Role) -> str:
        return role.scheduler_name.text() or DEFAULT_SCHEDULER[1]

    for role in members.roles:
        if named(role) != named(first := members.roles[0]):
            message = (
                f"the pods of {role.name} go to {quoted(named(role))} and those of {first.name} to "
                f"{quoted(named(first))}, but one group has one scheduler"
            )
            yield Problem(role.scheduler_name, message, "Give them the same schedulerName.")


@check(POD_GROUP_MISMATCH, Members)
def priorities_differ(members: Members, context: Context) -> Iterator[Problem]:
    group, spec = members.group, members.group["spec"]
    # In a group of groups, the priority is that of the topmost.
    if not group or group["apiVersion"].text().endswith(_OF_1_36):
        return
    if spec["parentCompositePodGroupName"]:
        return
    named = spec["priorityClassName"]
    of_class = priority_of(named.text(), context.cluster)
    wanted = spec["priority"].integer(of_class.value) if of_class else spec["priority"].integer()
    hint = "Make the group again with the pods' priorityClassName, or give them the group's."
    for role in members.roles:
        at, own = role.priority_class, priority_of(role.priority_class.text(), context.cluster)
        is_known = own is not None and wanted is not None
        if (own and own.value != wanted) if is_known else at.text() != named.text():
            message = (
                f"the pods have {_class_of(at)} and their group has {_class_of(named)}, and "
                "Kubernetes places no pod whose priority is not its group's"
            )
            yield Problem(at, message, hint, role.name, certain=is_known)
