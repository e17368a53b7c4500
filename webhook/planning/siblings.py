"""A workload of several gangs. A level that holds one of them may leave no room for the last."""

from webhook.capacity.budget import OverBudget
from webhook.capacity.proof import is_proved
from webhook.capacity.supply import fit_of
from webhook.contracts import Context
from webhook.model.gang import Gang, Group
from webhook.model.topology import CLUSTER, Constraint, Level, Objection
from webhook.model.workload import Workload
from webhook.planning.gangs import at_most
from webhook.planning.proving import NAME_IT, can_prove
from webhook.structs import replace


class Siblings:
    """The gangs of one workload on one scheduler. They share the answer for each level."""

    def __init__(self, workload: Workload, is_per_replica: bool, context: Context) -> None:
        self._workload, self._is_per_replica, self._context = workload, is_per_replica, context
        self._doubts: dict[Level, Objection | None] = {}

    def around(self, gang: Gang) -> Gang:
        """Make the gang object to a level unless all start with it, where they do without it."""
        if not self._is_per_replica and self._workload.copies < 2:
            return gang

        def objection_to(wanted: Constraint) -> Objection | None:
            level = None if wanted.preferred else wanted.required
            if (objection := gang.objection_to(wanted)) or level is None:
                return objection
            if level not in self._doubts:
                self._doubts[level] = self._doubt(gang, level)
            return self._doubts[level]

        return replace(gang, objection_to=objection_to)

    def _groups(self, gang: Gang) -> tuple[Group, ...]:
        workload = self._workload
        if not self._is_per_replica:
            whole = replace((gang.largest or gang.group), constraint=Constraint())
            return (replace(whole, copies=workload.copies),)
        return tuple(
            Group(role.name, (replace(each, pods=role.parallelism),), copies=role.replicas)
            for role, each in zip(workload.roles, at_most(workload), strict=True)
            if each.is_concurrent and role.pods > 0
        )

    def _doubt(self, gang: Gang, level: Level) -> Objection | None:
        groups, supply = self._groups(gang), self._context.supply
        if sum(each.copies for each in groups) < 2 or not can_prove(gang, self._context):
            return None
        confined = tuple(replace(each, constraint=Constraint(level)) for each in groups)
        try:
            tried = gang.attempts(Group(gang.name, subgroups=confined))
            if any(is_proved(each.group, each.root, supply) for each in tried):
                return None
            loose = fit_of(Group(gang.name, subgroups=groups), gang.topology.root, supply)
            if not (loose and loose.holds_at(CLUSTER.rank)):
                return None
        except OverBudget as too_large:
            return Objection(str(too_large), NAME_IT)
        where = gang.topology.describe(level)
        why = f"the nodes are not shown to hold all of its gangs at once, each in one {where}"
        return Objection(why, NAME_IT)
