"""How KAI places a gang that has a level, and the levels that would therefore strand it.

It first counts the room in each domain, and only then tries real nodes. If the pods ask for the
same kinds of resource, it counts each as the largest. The domain is chosen for the pods of that
first pass, and those that join later must follow.
"""

from collections import defaultdict
from collections.abc import Callable, Collection

from webhook.capacity.budget import OverBudget
from webhook.capacity.proof import has_room_to_grow, is_proved, unmodelled_in
from webhook.capacity.supply import pod_sets_in
from webhook.cluster.core import NODE
from webhook.contracts import Context
from webhook.kube.resources import Resources, largest
from webhook.kube.selectors import ANY_NODE
from webhook.model.gang import Attempt, Gang, Group, PodSet, flattened, mapped
from webhook.model.topology import UNCONSTRAINED, Constraint, Domain, Objection
from webhook.planning.proving import NAME_IT, can_prove
from webhook.schedulers.kai.common_domain import is_above_nodes, usable_by
from webhook.schedulers.kai.kinds import NODE_POOL_LABEL
from webhook.schedulers.kai.labelled_nodes import (
    attempts_of_kai,
    could_use_unlabelled_nodes,
    objection_of_kai,
)
from webhook.schedulers.kai.sizes import Sizes, may_fit
from webhook.structs import Struct, replace

_AS_LARGEST = "with any level, KAI counts every pod as the largest"
_OWN_POOL = f"KAI uses only the nodes of the gang's {NODE_POOL_LABEL}"


def _kinds(pod_set: PodSet) -> frozenset[str]:
    """Return what the pod asks for, beside CPU and memory."""
    names = (name for name, amount in pod_set.requests.items() if amount)
    return frozenset(names) - {"cpu", "memory"}


def _pods(group: Group) -> int:
    return sum(each.pods for each in flattened(group))


def _each_as_largest(group: Group) -> Group:
    """Make each pod the largest of those that KAI could count together with it."""
    alike: dict[frozenset[str], list[Resources]] = defaultdict(list)
    for each in pod_sets_in(group):
        alike[_kinds(each)].append(each.requests)
    most = {kinds: largest(sizes) for kinds, sizes in alike.items()}
    return mapped(group, lambda each: replace(each, requests=most.get(_kinds(each), each.requests)))


class _Placer(Struct, frozen=True):
    gang: Gang
    sizes: Sizes
    first_roles: Collection[str] | None  # Those of the first pass. None: every member.
    all_gangs: Callable[[Constraint], Group] | None
    context: Context

    def first_pass(self, group: Group) -> Group:
        def kept(each: PodSet) -> PodSet:
            is_first = self.first_roles is None or each.name in self.first_roles
            return each if is_first and each.is_member else replace(each, pods=0)

        return mapped(group, kept)

    def holds(self, group: Group, root: Domain) -> bool:
        return may_fit(group, root, self.context)

    def counted(self, group: Group) -> Group | None:
        """Return the stand-ins that KAI counts, where they are known to differ from the pods.

        Counting heeds no selector and no taint.
        """
        pod_sets = list(flattened(self.first_pass(group))) if group.constraint.is_set else []
        most = largest(each.requests for each in pod_sets)
        if all(each.requests == most for each in pod_sets) or len(set(map(_kinds, pod_sets))) > 1:
            return None
        if not all(s.pod and not (s.pod.pod_level.requests or s.needs.devices) for s in pod_sets):
            return None
        nodes = replace(ANY_NODE, selector=self.sizes.selector)
        stand_ins = PodSet(group.name, sum(each.pods for each in pod_sets), most, nodes)
        return replace(group, pod_sets=(stand_ins,), subgroups=())

    def attempts(self, group: Group) -> list[Attempt]:
        (real,) = attempts_of_kai(self.context.cluster[NODE], self.gang.topology, group)
        if self.sizes.selector:
            real = replace(real, note="; ".join(filter(None, (real.note, _OWN_POOL))))
        self.context.budget.spend(sum(len(each.pod_sets) + 1 for each in group.walk()))
        for part in group.walk() if self.gang.topology.levels else ():
            if (counted := self.counted(part)) is None:
                continue
            if part is not group:
                counted = replace(group, pod_sets=(), subgroups=(counted,))
            if not self.holds(counted, real.root) and self.holds(group, real.root):
                return [Attempt(counted, real.root, _AS_LARGEST)]
        return [real]

    def objection_to(self, wanted: Constraint) -> Objection | None:
        gang = self.gang
        if objection := gang.objection_to(wanted) or objection_of_kai(gang, wanted):
            return objection
        if wanted.required and wanted.preferred:  # The preference rules out no further domain.
            return None
        try:
            why = self._obstacle(wanted)
        except OverBudget as too_large:
            why = str(too_large)
        return Objection(why, NAME_IT) if why else None

    def _obstacle(self, wanted: Constraint) -> str:
        """Say what may stop the gang, beyond a plain lack of room."""
        gang, supply = self.gang, self.context.supply
        whole = replace((gang.largest or gang.group), constraint=wanted)
        first = replace(self.first_pass(gang.group), constraint=wanted)
        grows = _pods(first) < _pods(whole)
        is_one_count = not grows and not any(
            each.constraint.is_set for sub in whole.subgroups for each in sub.walk()
        )
        by_sums = is_one_count and len(set(map(_kinds, pod_sets_in(whole)))) > 1
        counted = whole if by_sums else _each_as_largest(whole)
        if not can_prove(gang, self.context):
            is_risked = counted != whole and not wanted.required
            return f"{_AS_LARGEST}, and the nodes are not known" if is_risked else ""
        if unmodelled_in(whole):  # No level is proved for such a gang anyway.
            return ""
        if len({each.needs.devices for each in pod_sets_in(whole)} - {()}) > 1:
            return f"{_AS_LARGEST}, and its pods claim different devices"
        root = attempts_of_kai(self.context.cluster[NODE], gang.topology, whole)[0].root
        where = f"one {wanted.required.name}" if wanted.required else "the topology"
        usable = usable_by(whole, root, self.sizes.pool, self.context)
        if (counted != whole or usable is not root) and not is_proved(counted, usable, supply):
            note = _AS_LARGEST if counted != whole else "KAI grants a subgroup no level above it"
            return f"the nodes are not shown to hold the gang in {where} ({note})"
        if grows and wanted.required and not has_room_to_grow(first, counted, root, supply):
            return f"KAI may start the gang in {where} with no room for the pods that join later"
        if not wanted.required:  # On a busy cluster, either of these could cost the gang its start.
            if could_use_unlabelled_nodes(whole, gang.topology, supply):
                return "KAI would then leave out nodes that lack a label of the topology"
            if counted != whole:
                return f"{_AS_LARGEST}, so the gang could wait for more room than it needs"
        if self.all_gangs:
            every, loose = (self.sizes.on_nodes(self.all_gangs(c)) for c in (wanted, UNCONSTRAINED))
            is_shown = is_proved(_each_as_largest(every), root, supply)
            if not is_shown and self.holds(loose, gang.topology.root):
                return f"the nodes are not shown to hold all of its gangs at once, each in {where}"
        return ""

    def respelt(self, wanted: Constraint) -> Constraint:
        topology, doubled = self.gang.topology, replace(wanted, preferred=wanted.required)
        if (written := self.gang.constraint).required == wanted.required and not wanted.preferred:
            # The nodes may have changed since, and either spelling is what was asked for.
            return doubled if written.ranks == doubled.ranks else wanted
        is_needed = topology.support.both and is_above_nodes(
            wanted, topology.root, self.sizes.pool, self.context
        )
        return doubled if is_needed and not self.gang.objection_to(doubled) else wanted


def as_placed(
    gang: Gang,
    sizes: Sizes,
    context: Context,
    first_roles: Collection[str] | None = None,
    all_gangs: Callable[[Constraint], Group] | None = None,
) -> Gang:
    """Give the gang KAI's sizes and its way of placing."""
    gang = replace(
        gang,
        group=sizes.on_nodes(gang.group),
        largest=gang.largest and sizes.on_nodes(gang.largest),
    )
    placer = _Placer(gang, sizes, first_roles, all_gangs, context)
    return replace(
        gang,
        objection_to=placer.objection_to,
        respelt=placer.respelt,
        placer=placer.attempts,
    )
