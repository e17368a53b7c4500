"""What Volcano must be told about a kind."""

from webhook.kube.fields import ABSENT, Field
from webhook.model.workload import Pairing, Place, Role, Workload
from webhook.schedulers.volcano.kinds import GROUP_ANNOTATIONS, NAME
from webhook.structs import Struct


class LevelPlaces(Struct, frozen=True):
    """Where a level goes on a kind that takes a mode and a tier, both as text."""

    mode: Place
    tier: Place
    needs_mode: bool = False  # Without the mode, the tier is ignored.


class VolcanoPairing(Pairing, frozen=True, kw_only=True):
    pod_group: Field = ABSENT  # The settings that the controller copies into the PodGroup.
    group_name: Field = ABSENT  # It names a group that a person wrote, and that the pods join.
    # Where the controller reads the queue. Of several places, the first one that is set counts.
    queue: tuple[Place, ...] = ()
    unchosen_queue: str = ""  # The CRD fills this in, so it is nobody's choice.
    level: Place | LevelPlaces | None = None

    @property
    def joins_handmade_group(self) -> bool:
        return bool(self.group_name)


def pairing_of(workload: Workload) -> VolcanoPairing:
    return workload.pairing(NAME, VolcanoPairing)


def handmade_pairing(roles: tuple[Role, ...]) -> VolcanoPairing | None:
    """Return the pairing for pods that name a PodGroup, of any kind of workload."""

    def group_of(role: Role) -> Field:
        names = map(role.pod_metadata.annotation, GROUP_ANNOTATIONS)
        return next((at for at in names if at.text()), ABSENT)

    if not (name := next(filter(None, map(group_of, roles)), None)):
        return None
    members = tuple(role for role in roles if group_of(role).value == name.value)
    return VolcanoPairing(roles=members, group_name=name)
