"""Which workloads go to YuniKorn, and which of their pods form its gang."""

from webhook.kube.fields import Field
from webhook.model.gang import Gang
from webhook.model.workload import (
    Role,
    Workload,
)
from webhook.schedulers.yunikorn.installation import Installation
from webhook.schedulers.yunikorn.kinds import NAME, NAMES
from webhook.schedulers.yunikorn.placement import (
    Placement,
)
from webhook.schedulers.yunikorn.pod_keys import (
    APP_ID,
    QUEUE,
    TASK_GROUPS,
    effective,
)
from webhook.schedulers.yunikorn.task_groups import (
    TaskGroups,
    read_task_groups,
)
from webhook.structs import Part


class Application(Part, frozen=True):
    """A job as YuniKorn will see it."""

    workload: Workload
    gang: Gang
    roles: tuple[Role, ...]  # Those that go to YuniKorn.
    members: tuple[Role, ...]  # Of those, the ones that run together.
    installation: Installation
    placement: Placement | None  # None for a runtime, and where the configuration is not known.

    @property
    def is_certain(self) -> bool:
        """That the job goes to YuniKorn at all, and that we know which queue it asks for."""
        queues = {QUEUE.on_pod(role.pod_metadata).text() for role in self.roles}
        return self.workload.names_scheduler(NAMES) and len(queues) == 1

    @property
    def has_gangs(self) -> bool:
        config = self.installation.config
        return config is None or config.schedules_gangs

    @property
    def id(self) -> str:
        return effective(APP_ID, self.workload, self.roles).text()

    @property
    def groups_at(self) -> Field:
        return effective(TASK_GROUPS, self.workload, self.roles)

    @property
    def groups(self) -> TaskGroups:
        return read_task_groups(self.groups_at.text())


def split_roles(workload: Workload, gang: Gang) -> tuple[tuple[Role, ...], tuple[Role, ...]]:
    """Return the roles that go to YuniKorn, and those of them that run together.

    Room for an initializer would count against the queue for as long as the job runs.
    """
    roles = tuple(s for s in workload.roles if s.scheduler_name.text() == NAME) or workload.roles
    together = {pod_set.name for pod_set in gang.pod_sets if pod_set.is_concurrent}
    return roles, tuple(role for role in roles if role.name in together)
