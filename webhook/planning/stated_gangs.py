"""What a kind that makes its own gangs tells their scheduler, beside each gang."""

from collections.abc import Callable, Mapping

from webhook.kube.fields import Field
from webhook.model.gang import Group
from webhook.model.topology import Constraint
from webhook.model.workload import Role
from webhook.structs import Struct


class StatedGangs(Struct, frozen=True):
    """It stands among the parts of the kind's pairing."""

    roles: Mapping[str, Role]
    priority_class: Field  # It goes into each gang, and not into the pods.
    # Given the workload's constraint, returns all gangs as subgroups. None: there is only one.
    all_gangs: Callable[[Constraint], Group] | None
