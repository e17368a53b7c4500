"""The coscheduling plugin of kubernetes-sigs/scheduler-plugins. It has no queues or topology."""

from collections.abc import Iterable, Iterator

from webhook.capacity.unlisted import unlisted_resources
from webhook.contracts import (
    Completion,
    Context,
    Handler,
    Scheduler,
    SchedulerView,
    Scope,
    SpecSchema,
    Subject,
    Waiting,
    check,
)
from webhook.kube.fields import ABSENT, Field, Json
from webhook.kube.kinds import Endings, Kind, whole
from webhook.kube.patch import get, update
from webhook.kube.resources import is_quota_key, read_resources, render
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Gang
from webhook.model.pod_group import MIN_RESOURCES_PATH, min_member_field, read_pod_group
from webhook.model.stages import roles_elsewhere
from webhook.model.waiting import GroupStatus
from webhook.model.workload import Pairing, Role, Workload
from webhook.planning.level_choice import choose
from webhook.planning.levels import plain_topology
from webhook.podgroups.gangs import OWNER_LINK, gang_of_group, pod_group_parts
from webhook.podgroups.handmade import in_each_group, in_handmade_group
from webhook.podgroups.min_resources import is_status_write, with_product, with_totals_of
from webhook.podgroups.owners import owner_of
from webhook.rules.pod_groups import NamedGroup
from webhook.schemas.vocabulary import INTEGER, RESOURCE_LIST, at_least, closed
from webhook.structs import Part, replace

NAME = "coscheduling"
POD_GROUP = Kind(
    "scheduling.x-k8s.io",
    ("v1alpha1",),
    "PodGroup",
    "podgroups",
    namespaced=True,
    is_looked_up=True,
    size_fields=min_member_field,
    endings=Endings(phases=("Finished", "Failed")),
    snapshot_spec=whole("minMember minResources scheduleTimeoutSeconds"),
)
SCHEDULER_NAME = "scheduler-plugins-scheduler"
GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
_SPEC = closed(minMember=at_least(1), minResources=RESOURCE_LIST, scheduleTimeoutSeconds=INTEGER)


class CoschedulingPairing(Pairing, frozen=True, kw_only=True):
    pod_group: Field = ABSENT  # The settings that the controller copies into the PodGroup.


class _MinResources(Part, frozen=True):
    at: Field


def _read(obj: Field, context: Context) -> Subject:
    group = read_pod_group(obj)
    owner = owner_of(obj, NAME, context)
    gang = replace(gang_of_group(group, NAME, plain_topology(context), owner), takes_queue=False)
    parts = (*pod_group_parts(group, 1), _MinResources(obj["spec", "minResources"]))
    choices = () if group.is_controlled else (choose(gang, obj, context),)
    return Subject((gang,), (*parts, *choices), OWNER_LINK)


def _complete(obj: Field, context: Context) -> Completion:
    group = read_pod_group(obj)
    if is_status_write(obj, context):
        return Completion(obj.value)
    if not group.is_controlled:
        completed = with_product(group, context)
        added = completed.written.keys() - group.written.keys()
        return _without_unlisted(completed.obj.value, added, context)
    owner = owner_of(obj, NAME, context)
    if owner and owner.may_change:
        totals = owner.totals.min_resources if owner.totals else ()
        return _without_unlisted(with_totals_of(owner, group, context), totals, context)
    return Completion(obj.value)


def _without_unlisted(group: Json, computed: Iterable[str], context: Context) -> Completion:
    """The plugin would refuse every pod for a total of something that the nodes do not list."""
    unlisted = unlisted_resources(context.cluster).intersection(computed)
    listed = update(group, MIN_RESOURCES_PATH, dict.fromkeys(unlisted))
    if unlisted and not get(listed, MIN_RESOURCES_PATH):
        listed = update(listed, ("spec",), {"minResources": None})
    return Completion(listed)


def _group_of(role: Role) -> str:
    return role.pod_metadata.label(GROUP_LABEL).text()


def _names_a_group(workload: Workload) -> bool:
    return not workload.is_gang_by_kind and any(map(_group_of, workload.roles))


def _without_pods_elsewhere(workload: Workload, gang: Gang) -> Gang:
    """The plugin counts neither finished pods, nor those that another scheduler placed."""
    if not workload.pairings[NAME].completes_pod_group:
        return gang
    elsewhere = roles_elsewhere(workload, frozenset([SCHEDULER_NAME]))
    uncounted = sum(s.pods for s in gang.pod_sets if s.is_member and s.name in elsewhere)
    return replace(gang, min_member=gang.min_member - uncounted or gang.min_member)


def _view(workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    def in_group(members: Workload) -> SchedulerView:
        name = members.roles[0].pod_metadata.label(GROUP_LABEL)
        stored = context.cluster.find(POD_GROUP, name.text(), workload.namespace)
        minimum = stored.field["spec", "minMember"] if stored else ABSENT
        seen = in_handmade_group(members, gang, minimum, context)
        return SchedulerView(seen.gang, (*seen.parts, NamedGroup(POD_GROUP, name)))

    if _names_a_group(workload):
        return in_each_group(workload, _group_of, in_group, context)
    return SchedulerView(_without_pods_elsewhere(workload, gang))


def _preview(workload: Workload, gang: Gang, context: Context) -> Json:
    timeout = workload.pairing(NAME, CoschedulingPairing).pod_group["scheduleTimeoutSeconds"].value
    spec = {
        "minMember": gang.min_member,
        "minResources": render(gang.min_resources),
        "scheduleTimeoutSeconds": 60 if timeout is None else timeout,
    }
    group = {"apiVersion": POD_GROUP.api_version, "kind": POD_GROUP.name, "spec": spec}
    return _without_unlisted(group, gang.min_resources, context).object


MIN_RESOURCES_KEY_UNSATISFIABLE = Rule(
    "min-resources-key-unsatisfiable",
    "error",
    "never-starts",
    summary="Coscheduling takes minResources keys literally, and no node has one in quota style.",
    remedy="Use the plain name: cpu, not requests.cpu.",
)


@check(MIN_RESOURCES_KEY_UNSATISFIABLE, _MinResources)
def key_unsatisfiable(resources: _MinResources, _: Context) -> Iterator[Problem]:
    for name, quantity in read_resources(resources.at).items():
        if quantity and is_quota_key(name) and name != "pods":
            yield Problem(
                resources.at[name], f"no node has {name}, so the gang would wait for ever"
            )


COSCHEDULING = Scheduler(
    name=NAME,
    kinds=(POD_GROUP,),
    handlers=(
        Handler(
            POD_GROUP,
            SpecSchema(_SPEC),
            _read,
            _complete,
            order=3,
            scope=Scope(of_controllers="warned"),
        ),
    ),
    plain_pairing=CoschedulingPairing(),
    checks=(key_unsatisfiable,),
    scheduler_names=frozenset([SCHEDULER_NAME]),
    is_used_by=_names_a_group,
    read=_view,
    preview=_preview,
    # It explains itself on the pods, as Kubernetes' own scheduler does.
    waiting=Waiting(POD_GROUP, lambda group: GroupStatus(group.value), GROUP_LABEL),
)
