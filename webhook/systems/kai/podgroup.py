"""Reading a KAI PodGroup. It is never changed, since its controllers would write it back."""

from collections.abc import Iterator

from webhook.contracts import Context, Subject
from webhook.kube.fields import Field
from webhook.kube.kinds import eventual_name
from webhook.kube.resources import times
from webhook.model.annotations import POD_RESOURCES, TOPOLOGY_WISHES
from webhook.model.finding import Problem
from webhook.model.gang import Gang, PodSet
from webhook.model.topology import Constraint
from webhook.policy.validation import NONE
from webhook.rules.topology import Choice
from webhook.rules.values import Count
from webhook.systems import podgroups
from webhook.systems.kai.fabric import Placed, Placement
from webhook.systems.kai.kinds import NAME
from webhook.systems.kai.queues import Charged, queue_ref
from webhook.systems.kai.subgroups import all_members, nested, read_tree
from webhook.systems.kai.topology import kai_fabric, placement_parts, subgroup_constraint


def _placement(parent: Field) -> Placement:
    at = parent["topologyConstraint"]
    return Placement(at["topology"], at["requiredTopologyLevel"], at["preferredTopologyLevel"])


def _unheard_wishes(obj: Field) -> Iterator[Problem]:
    for key in TOPOLOGY_WISHES:
        if (at := obj["metadata", "annotations", key]).text(NONE).strip() != NONE:
            message = "the annotation has no effect, because a KAI PodGroup is never changed"
            yield Problem(at, message, "Set spec.topologyConstraint.")


def read_kai_group(obj: Field, context: Context) -> Subject:
    spec, stated = obj["spec"], podgroups.read_pod_group(obj)
    tree, own = read_tree(spec), _placement(spec)
    inner = {name: _placement(item) for name, item in tree.by_name.items()}
    names = (each.name.text() for each in (own, *inner.values()))
    fabric = kai_fabric(next(filter(None, names), ""), context)

    parts = [tree, *placement_parts(own, context)]
    constraints: dict[str | None, Constraint] = {
        None: own.constraint(fabric) if own.name.text() else Constraint()
    }
    for name, placement in inner.items():
        constraints[name], more = subgroup_constraint(placement, fabric, context)
        parts += more
    for item in (spec, *tree.by_name.values()):
        parts += (Count(item["minMember"], 0), Count(item["minSubGroup"], 0))
    if obj["metadata", "annotations", POD_RESOURCES]:
        parts += podgroups.common_parts(stated, 0)
    if not (stated.is_controlled or own.levels):
        parts.append(Choice(unmet=tuple(_unheard_wishes(obj))))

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
        topology=fabric.topology,
        queue=queue_ref(queue.text(), queue, "native", context) if queue.text() else None,
        priority_classes=(priority_class,) if priority_class.text() else (),
        can_grow=True,
        reserved=(PodSet("pods", all_members(tree), per_pod or {}),),
    )
    parts += (Charged(gang, spec["preemptibility"], priority_class), Placed(gang))
    return Subject((gang,), tuple(parts))
