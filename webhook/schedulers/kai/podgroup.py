"""Reading a KAI PodGroup. It is never changed, since its controllers would write it back."""

from collections.abc import Iterator

from webhook.contracts import Context, Subject
from webhook.kube.fields import Field
from webhook.kube.kinds import eventual_name
from webhook.kube.resources import times
from webhook.model.annotations import POD_RESOURCES, TOPOLOGY_REQUESTS
from webhook.model.finding import Problem
from webhook.model.gang import Gang, PodSet
from webhook.model.named_topology import WrittenConstraint
from webhook.model.pod_group import read_pod_group
from webhook.model.topology import Constraint, LevelChoice
from webhook.podgroups.gangs import pod_group_parts
from webhook.policy.validation import NONE
from webhook.rules.priority import PriorityClassName
from webhook.rules.values import Count
from webhook.schedulers.kai.common_domain import Offered
from webhook.schedulers.kai.kinds import NAME, NODE_POOL_LABEL
from webhook.schedulers.kai.labelled_nodes import OnLabelledNodes
from webhook.schedulers.kai.node_pools import pools_of
from webhook.schedulers.kai.placement import as_placed
from webhook.schedulers.kai.preemptibility import Standing
from webhook.schedulers.kai.queues import QueuedGang, queue_ref
from webhook.schedulers.kai.sizes import sizes_of
from webhook.schedulers.kai.subgroups import all_members, nested, read_tree
from webhook.schedulers.kai.topology import constraint_parts, kai_topology, subgroup_constraint


def _written_constraint(parent: Field) -> WrittenConstraint:
    at = parent["topologyConstraint"]
    return WrittenConstraint(
        at["topology"], at["requiredTopologyLevel"], at["preferredTopologyLevel"]
    )


def _ignored_requests(obj: Field) -> Iterator[Problem]:
    for key in TOPOLOGY_REQUESTS:
        if (at := obj["metadata", "annotations", key]).text(NONE).strip() != NONE:
            message = "the annotation has no effect, because a KAI PodGroup is never changed"
            yield Problem(at, message, "Set spec.topologyConstraint.")


def read_kai_group(obj: Field, context: Context) -> Subject:
    spec, stated = obj["spec"], read_pod_group(obj)
    tree, own = read_tree(spec), _written_constraint(spec)
    inner = {name: _written_constraint(item) for name, item in tree.by_name.items()}
    names = (each.name.text() for each in (own, *inner.values()))
    named = kai_topology(next(filter(None, names), ""), context)

    parts = [tree, *constraint_parts(own, context)]
    constraints: dict[str | None, Constraint] = {
        None: own.constraint(named) if own.name.text() else Constraint()
    }
    for name, written in inner.items():
        constraints[name], more = subgroup_constraint(written, named, context)
        parts += more
    for item in (spec, *tree.by_name.values()):
        parts += (Count(item["minMember"], 0), Count(item["minSubGroup"], 0))
    if obj["metadata", "annotations", POD_RESOURCES]:
        parts += pod_group_parts(stated, 0)
    if not (stated.is_controlled or own.levels):
        parts.append(LevelChoice(unmet=tuple(_ignored_requests(obj))))

    per_pod, queue, priority_class = stated.per_pod, spec["queue"], spec["priorityClassName"]
    group, pods = nested(tree, eventual_name(obj), constraints, per_pod)
    gang = Gang(
        name=group.name,
        scheduler=NAME,
        at=spec["subGroups" if tree.by_name else "minMember"],
        min_member=pods,
        min_resources=times(per_pod or {}, pods),
        pod_sets=(PodSet("pods", pods, per_pod),) if per_pod else (),
        group=group,
        topology=named.topology,
        queue=queue_ref(queue.text(), queue, "native", context) if queue.text() else None,
        priority_classes=(priority_class,) if priority_class.text() else (),
        can_grow=True,
        reserved=(PodSet("pods", all_members(tree), per_pod or {}),),
    )
    pools = pools_of(obj["metadata", "labels", NODE_POOL_LABEL], ())
    sizes = sizes_of([], pools, context)
    gang = as_placed(gang, sizes, context)
    standing = Standing(spec["preemptibility"].text(), priority_class.text())
    parts += (
        QueuedGang(gang, (standing,), pools),
        OnLabelledNodes(gang),
        Offered(gang, sizes.pool),
    )
    return Subject((gang,), (*parts, PriorityClassName(priority_class, certain=False)))
