"""A TrainJob's overrides, in both of Trainer's forms: reading them, and writing our own entry."""

from collections.abc import Iterator, Mapping
from typing import Any

from webhook.contracts import Completion, Context
from webhook.kube.fields import ABSENT, Field, Json, Path
from webhook.kube.patch import get, put, update
from webhook.kube.selectors import read_node_filter
from webhook.model.finding import Note, Problem, Rule
from webhook.model.gang import Metadata, read_metadata
from webhook.model.workload import PLACEMENT, Injection, Place, Role, Workload
from webhook.record.injection import with_values
from webhook.structs import Struct, replace
from webhook.workloads.trainer.kinds import RUNTIME_PATCHES, Version, trainer_version

MANAGER = "gangkeeper.dev/defaults"

_PATCHES, _OVERRIDES = "runtimePatches", "podTemplateOverrides"
_MOST_PATCHES = 16


class Override(Struct, frozen=True):
    target: Field  # The name of a role.
    replica_metadata: Field
    pod: Field


def _list_key(version: Version) -> str:
    return _PATCHES if version >= RUNTIME_PATCHES else _OVERRIDES


def _is_ours(entry: Any) -> bool:
    # A podTemplateOverride has no manager, so there an annotation marks ours.
    if not isinstance(entry, dict) or "manager" in entry:
        return isinstance(entry, dict) and entry["manager"] == MANAGER
    return bool(get(entry, ("metadata", "annotations", MANAGER)))


def read_overrides(
    job: Field, version: Version, *, with_ours: bool = True
) -> tuple[list[Metadata], list[Override]]:
    """Return what the job lays over the JobSet's metadata and over its roles, in order."""
    spec = job["spec"]
    entries = [e for e in spec[_list_key(version)].each() if with_ours or not _is_ours(e.value)]
    return _read_entries(spec, entries, version)


def injected_metadata(job: Field, version: Version) -> dict[Path, Field]:
    """Return the pod metadata in our own entries."""
    spec = job["spec"]
    ours = [entry for entry in spec[_list_key(version)].each() if _is_ours(entry.value)]
    if not ours:
        return {}
    _, overrides = _read_entries(spec, ours, version)
    sides = (
        side for override in overrides for side in read_metadata(override.pod["metadata"]).sides
    )
    return {at.path: at for side in sides for at in side.values()}


def _read_entries(
    spec: Field, entries: list[Field], version: Version
) -> tuple[list[Metadata], list[Override]]:
    if version < RUNTIME_PATCHES:
        return [read_metadata(spec)], [
            Override(target["name"], ABSENT, entry)
            for entry in entries
            for target in entry["targetJobs"].each()
        ]
    templates = [entry["trainingRuntimeSpec", "template"] for entry in entries]
    return [read_metadata(template["metadata"]) for template in templates], [
        Override(item["name"], item["template", "metadata"], item["template", "spec", "template"])
        for template in templates
        for item in template["spec", "replicatedJobs"].each()
    ]


def overridden(role: Role, override: Override) -> Role:
    spec = override.pod["spec"]
    placement, node_filter = role.placement, role.node_filter
    if given := {key: value for key, value in spec.mapping().items() if key in PLACEMENT}:
        node_filter = read_node_filter(spec)  # Here, a malformed value is where it was written.
        placement = _merged(placement, given)
        if role.placement:
            node_filter = read_node_filter(Field(placement, spec.path, spec.origin))
    of_job, of_pod = role.replica_metadata, role.pod_metadata
    if override.replica_metadata:
        of_job = of_job.overlaid(read_metadata(override.replica_metadata))
    if metadata := override.pod["metadata"]:
        of_pod = of_pod.overlaid(read_metadata(metadata))
    return replace(
        role,
        pod=replace(role.pod, specs=(*role.pod.specs, spec)),
        placement=placement,
        node_filter=node_filter,
        replica_metadata=of_job,
        pod_metadata=of_pod,
    )


def _merged(base: Any, patch: Any, depth: int = 0) -> Any:
    """Merge as Kubernetes does for these fields: mappings merge, and lists are replaced."""
    if not (isinstance(base, dict) and isinstance(patch, dict)) or depth > len(PLACEMENT):
        return patch
    given = {key: value for key, value in patch.items() if value not in (None, [], {})}
    return base | {key: _merged(base.get(key), value, depth + 1) for key, value in given.items()}


def shared_path(job: Workload, place: Place, context: Context) -> Path | None:
    """Return the path of a place in the job's own maps, and None for one in our entry."""
    if place.in_child and trainer_version(job.obj, context) < RUNTIME_PATCHES:
        return ("spec", *place.path[1:])
    return None if place.in_child or place.role else place.path


def with_injection(workload: Workload, injection: Injection, context: Context) -> Completion:
    """Replace our entries. Other managers' stay as and where they are."""
    version, paths = (
        trainer_version(workload.obj, context),
        {place: shared_path(workload, place, context) for place in injection},
    )
    job = with_values(workload.obj.value, {p: injection[place] for place, p in paths.items() if p})
    templates: dict[str, Json] = {}  # By role. The JobSet's own has no name.
    for place in (place for place, path in paths.items() if path is None):
        templates[place.role] = put(templates.get(place.role, {}), place.path, injection[place])
    make = _runtime_patch if version >= RUNTIME_PATCHES else _pod_template_overrides
    entries, ours, notes = _entries(job, version), list(make(templates)), []
    others = [entry for entry in entries if not _is_ours(entry)]
    if ours and version >= RUNTIME_PATCHES and len(others) >= _MOST_PATCHES:
        full = Problem(workload.obj["spec", _PATCHES], "there is no room for gangkeeper's entry")
        ours, notes = [], [Note(NOT_INJECTED, full)]
    index = next((i for i, entry in enumerate(entries) if _is_ours(entry)), len(entries))
    if ours and index < len(entries) and "time" in entries[index]:
        ours[0]["time"] = entries[index]["time"]  # Trainer stamps it between our two calls.
    job = _with_entries(job, version, [*others[:index], *ours, *others[index:]])
    return Completion(job, tuple(notes))


def with_entries_restored(new: Field, old: Field, context: Context, also_of: str = "") -> Json:
    """Put back our entries where they were, and those of another manager if one is named.

    Both go back in one pass, since Trainer refuses even a change of order.
    """

    def is_theirs(entry: Any) -> bool:
        return bool(also_of) and get(entry, ("manager",)) == also_of

    job, version = new.mapping(), trainer_version(old, context)
    entries = _entries(job, version)
    lost = [is_one for is_one in (_is_ours, is_theirs) if not any(map(is_one, entries))]
    for place, entry in enumerate(_entries(old.value, version)):
        if any(is_one(entry) for is_one in lost):
            entries.insert(place, entry)
    return _with_entries(job, version, entries)


def _entries(job: Json, version: Version) -> list[Json]:
    return [entry.value for entry in Field(job)["spec", _list_key(version)].each()]


def _with_entries(job: Json, version: Version, entries: list[Json]) -> Json:
    if entries == _entries(job, version):
        return job
    return update(job, ("spec",), {_list_key(version): entries or None})


def _runtime_patch(templates: Mapping[str, Json]) -> Iterator[Json]:
    jobs = [
        put({"name": name}, ("template", "spec", "template"), pod_template)
        for name, pod_template in templates.items()
        if name
    ]
    if template := update(templates.get("", {}), ("spec",), {"replicatedJobs": jobs or None}):
        yield {"manager": MANAGER, "trainingRuntimeSpec": {"template": template}}


def _pod_template_overrides(templates: Mapping[str, Json]) -> Iterator[Json]:
    for name, template in templates.items():
        marked = update(template, ("metadata", "annotations"), {MANAGER: "true"})
        yield {"targetJobs": [{"name": name}], **marked}


NOT_INJECTED = Rule(
    "overrides-full",
    "warning",
    "runs-otherwise",
    summary="The job has as many runtimePatches as Trainer allows, so gangkeeper's is left out.",
    remedy="Combine two entries, so that the queue and the topology can be added.",
)
