"""What kube-scheduler asks of the pods of one PodGroup. It places none of them if one differs."""

from collections.abc import Iterator

from webhook.capacity.holdings import Holdings
from webhook.cluster.priorities import priority_of
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem, Rule
from webhook.model.waiting import Applicant, Obstacle
from webhook.model.wording import quoted
from webhook.model.workload import DEFAULT_SCHEDULER, Role
from webhook.schedulers.native.groups import minimum_of
from webhook.structs import Part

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


def _compares_priorities(group: Field) -> bool:
    """Kubernetes 1.36 does not."""
    return bool(group) and not group["apiVersion"].text().endswith("/v1alpha2")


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
    if not _compares_priorities(group) or spec["parentCompositePodGroupName"]:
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


@check(POD_GROUP_MISMATCH, Members)
def preemption_policies_differ(members: Members, context: Context) -> Iterator[Problem]:
    """Classes of one value can still differ in this."""
    known = [
        (r, p)
        for r in members.roles
        if (p := priority_of(r.priority_class.text(), context.cluster))
    ]
    for role, own in known if _compares_priorities(members.group) else ():
        first, theirs = known[0]
        if own.value == theirs.value and own.preempts != theirs.preempts:
            message = (
                f"the PriorityClasses of {role.name} and {first.name} differ in preemptionPolicy, "
                "and Kubernetes then places no pod of their group"
            )
            yield Problem(role.priority_class, message, "Give them one priorityClassName.")


def too_few_pods(applicant: Applicant, _: Holdings, __: Context) -> Iterator[Obstacle]:
    for group in applicant.groups.values():
        needed = minimum_of(Field(group.obj)["spec"]).integer(0)
        if 0 < group.pods < needed:
            yield Obstacle(
                "other",
                f"Its group needs {needed} pods at once and has {group.pods}, since pods that have "
                "ended or are yet to be made do not count.",
                f"If no more will come, lower minCount to {group.pods}.",
            )
