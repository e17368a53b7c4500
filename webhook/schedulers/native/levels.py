"""Whether a native level has any effect. No object shows the feature gate that it needs."""

from collections.abc import Iterator

from webhook.cluster.core import NODE
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.kinds import controller_of
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.wording import quoted
from webhook.model.workload import DEFAULT_SCHEDULER, Workload
from webhook.rules.fit import GANG_DOES_NOT_FIT
from webhook.rules.topology import NOT_APPLIED
from webhook.schedulers.native.groups import DROPPED, NEEDS_GATE, groups_of, levels_in, minimum_of
from webhook.schedulers.native.kinds import NAME, POD_GROUP, WORKLOAD
from webhook.structs import Part


class JobsLevel(Part, frozen=True):
    """A Job keeps its level even where the API server drops it from the Job's group."""

    job: Field
    at: Field


def other_scheduler(members: Workload) -> str:
    """Return why the pods' scheduler may ignore their group, or nothing."""
    names = (role.scheduler_name.text() for role in members.roles if role.most)
    other = next((name for name in names if name not in DEFAULT_SCHEDULER), "")
    return other and f"the pods go to {quoted(other)}, which is not known to heed a native group"


def unheeded(job: Field, scheduling: Field, context: Context) -> str:
    """Return why no limit may rest on the level that a Job states, or nothing."""
    if not levels_in(scheduling):
        return ""
    if not scheduling["schedulingPolicy", "gang"]:
        return "only a Job that states a gang is seen to keep its level"
    return DROPPED if _is_dropped(job, context) else ""


def _is_dropped(job: Field, context: Context) -> bool:
    uid = job["metadata", "uid"].text()
    return bool(uid) and uid in _owners_with_no_level(context.cluster[WORKLOAD])


def _owner_with_no_level(workload: Field) -> str:
    groups = groups_of(workload).values()
    is_bare = any(map(minimum_of, groups)) and not any(map(levels_in, groups))
    return owner["uid"].text() if is_bare and (owner := controller_of(workload)) else ""


@index()
def _owners_with_no_level(workloads: Collection) -> frozenset[str]:
    return frozenset(uid for _, uid in workloads.read_all(_owner_with_no_level)[0])


def _has_level(group: Field) -> bool:
    return bool(levels_in(group["spec"]))


@index()
def _any_has_a_level(groups: Collection) -> bool:
    return any(has for _, has in groups.read_all(_has_level)[0])


@check(NOT_APPLIED, JobsLevel)
def level_may_be_dropped(level: JobsLevel, context: Context) -> Iterator[Problem]:
    groups = context.cluster[POD_GROUP]
    if _is_dropped(level.job, context):
        yield Problem(level.at, DROPPED, NEEDS_GATE)
    elif groups.complete and not _any_has_a_level(groups):
        message = "no PodGroup of the cluster has a level, so the API server may drop this one"
        yield Problem(level.at, message, NEEDS_GATE, certain=False)


@check(GANG_DOES_NOT_FIT, Gang)
def label_is_on_no_node(gang: Gang, context: Context) -> Iterator[Problem]:
    """Fit takes a level that has no domains for one that is not known."""
    level, nodes = gang.constraint.required, gang.topology.root.nodes
    if gang.scheduler != NAME or not (level and nodes and context.cluster[NODE].complete):
        return
    if not any(level.label in node.labels for node in nodes):
        message = (
            f"the gang requires one value of the label {quoted(level.label)}, which no node has"
        )
        hint = "Correct the label, or ask an operator to put it on the nodes."
        certain = not context.supply.pools
        yield Problem(gang.constraint.at, message, hint, level.label, certain=certain)
