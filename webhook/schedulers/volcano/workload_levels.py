"""A workload's `networkTopology`, whether its kind has that field or two labels or annotations."""

import re
from collections.abc import Iterator
from typing import Any

from webhook.contracts import Context, View
from webhook.kube.fields import ABSENT, Field
from webhook.model.finding import Note
from webhook.model.gang import Gang
from webhook.model.topology import Objection, TopologySupport
from webhook.model.workload import Injection, Place, Workload
from webhook.schedulers.volcano import topology as network
from webhook.schedulers.volcano.pairing import LevelPlaces, pairing_of
from webhook.schedulers.volcano.tiers import Defaults, Filling
from webhook.structs import replace

NO_PLACE = TopologySupport(
    obstacle=Objection(
        "the operator of this kind passes no topology on to Volcano",
        "Use a kind that does, such as a TrainJob or a Volcano Job, or remove the request.",
    )
)
_TIER = re.compile(r"\+?[0-9]{1,9}")


def written_topology(workload: Workload) -> Field:
    """Return what the controller will put in the PodGroup, at the path where it was written."""
    pairing = pairing_of(workload)
    places = pairing.level
    if not isinstance(places, LevelPlaces):
        return workload.at(places) if places else pairing.pod_group["networkTopology"]
    mode, tier = workload.at(places.mode), workload.at(places.tier)
    if not mode and (places.needs_mode or not tier):
        return ABSENT
    value: dict[str, Any] = {"mode": "soft" if mode.text().lower() == "soft" else "hard"}
    if _TIER.fullmatch(tier.text()):
        value[network.TIER] = int(tier.text())
    return Field(value, (tier or mode).path)


def _fillings(workload: Workload, gang: Gang, context: Context) -> tuple[Defaults, list[Filling]]:
    """Find the tier for each constraint that names none: the gang's, and then its partitions'."""
    defaults, group = Defaults(gang.topology, None, context), gang.largest or gang.group
    by_path = {role.subgroups.at.path: role.subgroups for role in workload.roles if role.subgroups}
    written = [by_path[each.at.path].written[0] for each in group.subgroups]
    inner = defaults.of_subgroups(written, replace(group, constraint=gang.constraint))
    own = defaults.of_group(written_topology(workload), defaults.applied(inner, group))
    return defaults, [own, *inner]


def inject_level(workload: Workload, gang: Gang, context: Context) -> Injection:
    places = pairing_of(workload).level
    if places is None:  # A TrainJob's level waits in the record until its PodGroup is created.
        return {}
    _, (own, *inner) = _fillings(workload, gang, context)
    tiers = {
        Place((*filling.at.path, network.TIER)): filling.tier
        for filling in inner
        if filling.tier is not None
    }
    wanted = None if own.at else network.as_network_topology(gang.constraint)
    if isinstance(places, Place):
        if own.tier is not None:
            return tiers | {replace(places, path=(*places.path, network.TIER)): own.tier}
        return {**tiers, places: wanted} if wanted else tiers
    if wanted:
        return {places.mode: wanted["mode"], places.tier: str(wanted[network.TIER])}
    is_open = own.tier is not None and not workload.at(places.tier)
    return {places.tier: str(own.tier)} if is_open else {}


def notes(view: View, context: Context) -> Iterator[Note]:
    if pairing_of(view.workload).level:
        defaults, fillings = _fillings(view.workload, view.chosen, context)
        yield from defaults.notes(fillings)
