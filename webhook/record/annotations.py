"""The record: the annotations in which a workload carries what was decided at its admission."""

from typing import get_args

from webhook.contracts import View
from webhook.kube.fields import Field, Json
from webhook.kube.resources import Resources, read_resources, render
from webhook.model import annotations
from webhook.model.annotations import decode, encode
from webhook.model.gang import Gang
from webhook.model.topology import Constraint, Source, Topology
from webhook.model.workload import Workload
from webhook.planning.gangs import is_measurable
from webhook.structs import Struct, replace


class Totals(Struct, frozen=True):
    min_member: int
    min_resources: Resources


class Record(Struct, frozen=True):
    totals: Totals | None
    digest: str  # Empty on an estimate.
    topology: Json | None
    settings_digest: str = ""

    @property
    def exists(self) -> bool:
        return bool(self.totals or self.digest)


NO_RECORD = Record(None, "", None)


def read_record(workload: Field) -> Record:
    """What cannot be read counts as absent."""
    stored = workload["metadata", "annotations"].strings()
    members, resources, topology = (
        decode(stored[key]) if key in stored else None
        for key in (annotations.MIN_MEMBER, annotations.MIN_RESOURCES, annotations.TOPOLOGY)
    )
    totals = None
    if type(members) is int and 0 < members < 2**31 and isinstance(resources, dict):
        totals = Totals(members, read_resources(Field(resources)))
    return Record(
        totals,
        stored.get(annotations.RUNTIME, ""),
        topology if isinstance(topology, dict) else None,
        stored.get(annotations.RUNTIME_SETTINGS, ""),
    )


def record_annotations(workload: Workload, views: list[View]) -> dict[str, str | None]:
    is_gang = workload.is_gang_by_kind or any(view.gang.scheduler for view in views)
    if not is_gang or not is_measurable(workload):
        return {}
    # A PodGroup is completed from the record, so the scheduler that places has first claim on it.
    view = next((v for v in views if v.choice.constraint.source != "none"), views[0])
    # Of several gangs on one scheduler, the largest is recorded.
    gangs = (each.gang for each in views if each.scheduler is views[0].scheduler)
    return totals_annotations(max(gangs, key=lambda gang: gang.min_member)) | {
        annotations.TOPOLOGY: topology_annotation(view.chosen),
        annotations.RUNTIME: workload.template_digest or None,
    }


def totals_annotations(gang: Gang | None) -> dict[str, str | None]:
    return {
        annotations.MIN_MEMBER: str(gang.min_member) if gang else None,
        annotations.MIN_RESOURCES: encode(render(gang.min_resources)) if gang else None,
    }


def topology_annotation(gang: Gang) -> str | None:
    """Return None where nothing asked for a constraint. An explicit `none` is recorded."""
    constraint = gang.constraint
    if constraint.source == "none" or not gang.scheduler:
        return None
    required, preferred = constraint.required, constraint.preferred
    record: Json = {
        "scheduler": gang.scheduler,
        "required": required.name if required else None,
        "preferred": preferred.name if preferred else None,
        "source": constraint.source,
    }
    if gang.topology.support.tiers and (level := required or preferred):
        record |= {"mode": "hard" if required else "soft", "highestTierAllowed": level.tier}
    return encode(record)


def recorded_constraint(record: Json, topology: Topology, like: Constraint) -> Constraint:
    """`like` is what would be chosen today, which says where findings should point."""
    tier, source = record.get("highestTierAllowed"), record.get("source")
    if topology.support.tiers and type(tier) is int:
        # By number: the level may have been renamed since.
        level = topology.tier(tier)
        required, preferred = (None, level) if record.get("mode") == "soft" else (level, None)
    else:
        required, preferred = (
            topology.level(name) if isinstance(name := record.get(key), str) else None
            for key in ("required", "preferred")
        )
    known: Source = next((each for each in get_args(Source) if each == source), like.source)
    return replace(like, required=required, preferred=preferred, source=known)
