"""What Volcano must be told about a kind."""

from webhook.kube.fields import ABSENT, Field
from webhook.model.workload import Pairing, Place, Role, Workload
from webhook.rules.confinement import has_devices
from webhook.rules.pod_groups import MayRegroup
from webhook.schedulers.volcano.kinds import GROUP_ANNOTATIONS, NAME, QUEUE_ANNOTATION
from webhook.schedulers.volcano.queues import DEFAULT_QUEUE
from webhook.structs import Struct, replace


class LevelPlaces(Struct, frozen=True):
    """Where a level goes on a kind that takes a mode and a tier, both as text."""

    mode: Place
    tier: Place
    needs_mode: bool = False  # Without the mode, the tier is ignored.


class VolcanoPairing(Pairing, frozen=True, kw_only=True):
    pod_group: Field = ABSENT  # The settings that the controller copies into the PodGroup.
    group_name: Field = ABSENT  # It names a group that a person wrote, and that the pods join.
    # For limits: the other queues that its pods can be in. An absent one is the default.
    other_queues: tuple[Field, ...] = ()
    # Where the controller reads the queue. Of several places, the first one that is set counts.
    queue: tuple[Place, ...] = ()
    unchosen_queue: str = ""  # The CRD fills this in, so it is nobody's choice.
    level: Place | LevelPlaces | None = None

    @property
    def joins_handmade_group(self) -> bool:
        return bool(self.group_name)


def pairing_of(workload: Workload) -> VolcanoPairing:
    return workload.pairing(NAME, VolcanoPairing)


def group_of(role: Role) -> Field:
    names = map(role.pod_metadata.annotation, GROUP_ANNOTATIONS)
    return next((at for at in names if at.text()), ABSENT)


def handmade_pairing(roles: tuple[Role, ...]) -> VolcanoPairing | None:
    """Return the pairing for pods that name a PodGroup, of any kind of workload."""
    if not (members := tuple(filter(group_of, roles))):
        return None
    # Volcano makes a group for the other pods, in the queue that they name.
    others = [r for r in roles if r.most and not group_of(r) and r.scheduler_name.text() == NAME]
    named = ((role, role.pod_metadata.annotation(QUEUE_ANNOTATION)) for role in others)
    # One pod without devices, such as a launcher, need not name a queue.
    is_helper = sum(role.most for role in others) == 1 and not has_devices(others[0])
    queues = tuple(at or Field(None, role.at.path) for role, at in named if at or not is_helper)
    return VolcanoPairing(roles=members, group_name=group_of(members[0]), other_queues=queues)


def unless_regrouped(handmade: VolcanoPairing, queue: Field) -> VolcanoPairing:
    """An operator that was started for Volcano puts the pods in its own group, in this queue."""
    return replace(handmade, parts=(MayRegroup(queue.text() or DEFAULT_QUEUE),))
