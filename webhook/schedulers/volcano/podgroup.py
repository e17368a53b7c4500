"""Reading a Volcano PodGroup, and the ways in which one can contradict itself."""

from collections.abc import Iterator

from webhook.contracts import Context, Subject, check
from webhook.kube.fields import ABSENT, Field
from webhook.kube.kinds import controller_of, group_and_kind
from webhook.kube.resources import read_resources, times
from webhook.kube.selectors import Requirement, is_satisfiable, read_label_selector
from webhook.model.annotations import TOPOLOGY_PREFERRED
from webhook.model.finding import Effect, Problem, Rule
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.pod_group import MIN_RESOURCES_PATH, PodGroup, read_pod_group
from webhook.model.topology import Constraint, LevelChoice, Topology
from webhook.model.wording import quoted
from webhook.planning.level_choice import choose
from webhook.podgroups.gangs import OWNER_LINK, gang_of_group, pod_group_parts
from webhook.podgroups.min_resources import is_released
from webhook.podgroups.owners import GroupOwner, owner_of, stating_owner_of
from webhook.rules.priority import PriorityClassName
from webhook.rules.values import Count
from webhook.schedulers.volcano import topology as network
from webhook.schedulers.volcano.kinds import HYPER_NODE, NAME, is_before_1_14
from webhook.schedulers.volcano.placement import as_placed
from webhook.schedulers.volcano.queues import DEFAULT_QUEUE, queue_ref
from webhook.structs import Part, replace


class _Spec(Part, frozen=True):
    at: Field
    min_member: int
    is_of_volcano_job: bool


def crd_tier(context: Context) -> int | None:
    return 1 if is_before_1_14(context.cluster) else None


def constrained_gang(group: PodGroup, owner: GroupOwner | None, context: Context) -> Gang:
    """With its constraints and subgroups, and no queue yet."""
    spec = group.obj["spec"]
    topology = network.volcano_topology(context)
    subgroups = [
        Group(
            _subgroup_name(policy),
            (PodSet("pods", _size(policy), group.per_pod),) if group.per_pod else (),
            _constraint(policy, topology, context),
            copies=policy["minSubGroups"].integer(0),
        )
        for policy in spec["subGroupPolicy"].each()
    ]
    if subgroups and (pods := _pods_in_subgroups(spec)) > group.min_member:
        # Volcano waits for all the subgroups, whatever minMember says.
        group = replace(group, min_member=pods, product=times(group.per_pod or {}, pods))
    gang = gang_of_group(group, NAME, topology, owner)
    pod_sets = gang.group.pod_sets
    if subgroups and group.per_pod:
        loose = max(group.min_member - _pods_in_subgroups(spec), 0)
        pod_sets = (PodSet("pods", loose, group.per_pod),)
    constraint = _constraint(spec, topology, context)
    placed = Group(gang.name, pod_sets, constraint, tuple(subgroups), at_least=gang.group.at_least)
    priority_class = spec["priorityClassName"]
    classes = (priority_class,) if priority_class.text() else ()
    return as_placed(replace(gang, group=placed, priority_classes=classes), context)


def _constraint(parent: Field, topology: Topology, context: Context) -> Constraint:
    written = network.NetworkTopology(parent["networkTopology"], topology)
    return network.read_constraint(written, "native", context, crd_tier(context))


def _subgroup_name(policy: Field) -> str:
    return quoted(policy["name"].value) if policy["name"].text() else f"[{policy.path[-1]}]"


def _size(policy: Field) -> int:
    return policy["subGroupSize"].integer(1)


def _pods_in_subgroups(spec: Field) -> int:
    return sum(_size(p) * p["minSubGroups"].integer(0) for p in spec["subGroupPolicy"].each())


def choice_for(gang: Gang, obj: Field, context: Context) -> LevelChoice:
    """Choose for a handmade group. Only its author can know that a preference is safe."""
    choice = choose(gang, obj, context)
    wanted = choice.constraint
    if wanted.required or not (wanted.preferred and wanted.policy):
        return choice
    unmet = Problem(
        wanted.at,
        "no level is preferred: with any tier, Volcano wants room for all pods, and the group does "
        "not show whether they are more than minMember",
        f"If they are not, ask for the level in the annotation {TOPOLOGY_PREFERRED}.",
        policy=wanted.policy,
    )
    return replace(choice, constraint=replace(wanted, preferred=None), unmet=(*choice.unmet, unmet))


def _owner(group: PodGroup, context: Context) -> GroupOwner | None:
    """Released totals are read from the job, so that putting them back is no growth."""
    versions = (group.obj, Field(context.request.old_object))
    if any(is_released(read_resources(each[MIN_RESOURCES_PATH])) for each in versions):
        return owner_of(group.obj, NAME, context) or stating_owner_of(group.obj, NAME, context)
    return owner_of(group.obj, NAME, context)


def read_volcano_group(obj: Field, context: Context) -> Subject:
    group = read_pod_group(obj)
    spec = obj["spec"]
    name = spec["queue"].text() or DEFAULT_QUEUE
    queue = queue_ref(
        name, spec["queue"], "default" if name == DEFAULT_QUEUE else "native", context
    )
    gang = replace(constrained_gang(group, _owner(group, context), context), queue=queue)
    policies = spec["subGroupPolicy"].each()
    is_of_job = group_and_kind((controller_of(obj) or ABSENT).value) == ("batch.volcano.sh", "Job")
    parts = [*pod_group_parts(group, 0), _Spec(spec, group.min_member, is_of_job)]
    parts.append(PriorityClassName(spec["priorityClassName"], certain=False))
    parts += (Count(at, 0) for at in spec["minTaskMember"].entries().values())
    for policy in policies:
        parts += (Count(policy["subGroupSize"], 1), Count(policy["minSubGroups"], 0))
    for at in filter(None, (parent["networkTopology"] for parent in (spec, *policies))):
        parts += (network.NetworkTopology(at, gang.topology), Count(at[network.TIER], 0))

    if not group.is_controlled:
        choice = choice_for(gang, obj, context)
        parts.append(choice)
        if choice.constraint.is_set and choice.constraint.ranks == gang.constraint.ranks:
            gang = gang.constrained(choice.constraint)  # The choice knows its source.
    is_by_name = spec["networkTopology", network.TIER_NAME].text() and not gang.constraint.is_set
    if is_by_name and not context.cluster[HYPER_NODE].complete:
        parts.append(LevelChoice(unknown="the cluster's HyperNode objects are not known"))
    return Subject((gang,), tuple(parts), OWNER_LINK)


MIN_MEMBER_BELOW_TASKS = Rule(
    "min-member-below-tasks",
    "error",
    "runs-otherwise",
    summary="minMember is below the sum of minTaskMember, which Volcano then ignores.",
    remedy="Raise minMember to the sum, or lower minTaskMember.",
)


@check(MIN_MEMBER_BELOW_TASKS, _Spec)
def min_member_below_tasks(spec: _Spec, _: Context) -> Iterator[Problem]:
    at = spec.at["minTaskMember"]
    tasks = sum(each.integer(0) for each in at.entries().values())
    # Volcano's controller lists every task of a Job, whatever the Job's minAvailable.
    if tasks > max(spec.min_member, 0) and not spec.is_of_volcano_job:
        message = (
            f"minTaskMember adds up to {tasks}, but minMember is {spec.min_member}, "
            "so Volcano would ignore it altogether"
        )
        hint = f"Raise minMember to {tasks}, or lower minTaskMember."
        yield Problem(at, message, hint, excess=tasks - spec.min_member)


MIN_MEMBER_BELOW_SUBGROUPS = Rule(
    "min-member-below-subgroups",
    "error",
    "runs-otherwise",
    summary="minMember is below the pods that the subgroups need.",
    remedy="Raise minMember, or lower minSubGroups or subGroupSize.",
)


@check(MIN_MEMBER_BELOW_SUBGROUPS, _Spec)
def min_member_below_subgroups(spec: _Spec, _: Context) -> Iterator[Problem]:
    pods = _pods_in_subgroups(spec.at)
    if spec.at["minMember"] and 0 <= spec.min_member < pods:
        message = f"the subgroups need {pods} pods, but minMember is {spec.min_member}"
        hint = f"Raise minMember to {pods}, or lower minSubGroups or subGroupSize."
        yield Problem(spec.at["subGroupPolicy"], message, hint, excess=pods - spec.min_member)


SUBGROUP_MATCHES_NOTHING = Rule(
    "subgroup-matches-nothing",
    "error",
    "never-starts",
    summary="No pod can ever join a subgroup policy.",
    remedy="List in matchLabelKeys the pod labels whose values tell the subgroups apart.",
)


@check(SUBGROUP_MATCHES_NOTHING, _Spec)
def subgroup_matches_nothing(spec: _Spec, _: Context) -> Iterator[Problem]:
    for policy in spec.at["subGroupPolicy"].each():
        name, keys = _subgroup_name(policy), policy["matchLabelKeys"]
        needed = tuple(Requirement(key, "Exists") for key in keys.texts())
        is_awaited = policy["minSubGroups"].integer(0) > 0  # Otherwise the group runs without it.
        effect: Effect | None = None if is_awaited else "runs-otherwise"
        if not needed:
            message = f"subgroup policy {name} has no matchLabelKeys, so it matches no pod"
            yield Problem(keys, message, certain=is_awaited, effect=effect)
        elif not is_satisfiable(read_label_selector(policy["labelSelector"]) + needed):
            message = f"no labels can satisfy both selector and keys of subgroup policy {name}"
            hint = "Remove the contradiction."
            yield Problem(policy["labelSelector"], message, hint, certain=is_awaited, effect=effect)
