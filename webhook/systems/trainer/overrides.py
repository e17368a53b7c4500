"""A TrainJob's overrides, in both of Trainer's forms: reading them, and writing our own entry."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from webhook.kube.fields import ABSENT, Field, Json
from webhook.kube.patch import get, put, update
from webhook.kube.selectors import read_node_filter
from webhook.model.gang import Metadata, read_metadata
from webhook.model.job import Injection, PodInjection, Stage
from webhook.systems.trainer.kinds import RUNTIME_PATCHES, Version
from webhook.systems.trainer.runtime import PLACEMENT

MANAGER = "gangkeeper.dev/defaults"

_PATCHES, _OVERRIDES = "runtimePatches", "podTemplateOverrides"
_MOST_PATCHES = 16


class Override(NamedTuple):
    target: Field  # The name of a stage.
    job_metadata: Field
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
    """What the job lays over the JobSet's metadata and over its stages, in order."""
    spec = job["spec"]
    entries = [e for e in spec[_list_key(version)].each() if with_ours or not _is_ours(e.value)]
    return _read_entries(spec, entries, version)


def injected_metadata(job: Field, version: Version) -> tuple[Metadata, ...]:
    """The pod metadata in our own entries."""
    spec = job["spec"]
    ours = [entry for entry in spec[_list_key(version)].each() if _is_ours(entry.value)]
    if not ours:
        return ()
    _, overrides = _read_entries(spec, ours, version)
    return tuple(read_metadata(override.pod["metadata"]) for override in overrides)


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


def overridden(stage: Stage, override: Override) -> Stage:
    spec = override.pod["spec"]
    placement, node_filter = stage.placement, stage.node_filter
    if given := {key: value for key, value in spec.mapping().items() if key in PLACEMENT}:
        node_filter = read_node_filter(spec)  # Here, a malformed value is where it was written.
        placement = _merged(placement, given)
        if stage.placement:
            node_filter = read_node_filter(Field(placement, spec.path, spec.origin))
    of_job, of_pod = stage.job_metadata, stage.pod_metadata
    if override.job_metadata:
        of_job = of_job.overlaid(read_metadata(override.job_metadata))
    if metadata := override.pod["metadata"]:
        of_pod = of_pod.overlaid(read_metadata(metadata))
    return stage._replace(
        placement=placement, node_filter=node_filter, job_metadata=of_job, pod_metadata=of_pod
    )


def _merged(base: Any, patch: Any, depth: int = 0) -> Any:
    """A strategic merge of these fields: mappings merge, and lists are replaced."""
    if not (isinstance(base, dict) and isinstance(patch, dict)) or depth > len(PLACEMENT):
        return patch
    given = {key: value for key, value in patch.items() if value not in (None, [], {})}
    return base | {key: _merged(base.get(key), value, depth + 1) for key, value in given.items()}


def has_room_for_ours(job: Field, version: Version) -> bool:
    others = [entry for entry in job["spec", _PATCHES].each() if not _is_ours(entry.value)]
    return version < RUNTIME_PATCHES or len(others) < _MOST_PATCHES


def with_injection(job: Json, injection: Injection, version: Version) -> Json:
    """Replace our entries. Other managers' stay as and where they are."""
    entries = _entries(job, version)
    if not any(injection) and not any(map(_is_ours, entries)):
        return job
    job = with_metadata(job, metadata_changes(injection, version))
    make = _runtime_patch if version >= RUNTIME_PATCHES else _pod_template_overrides
    ours = list(make(injection))
    place = next((i for i, entry in enumerate(entries) if _is_ours(entry)), len(entries))
    if ours and place < len(entries) and "time" in entries[place]:
        ours[0]["time"] = entries[place]["time"]  # Trainer stamps it between our two calls.
    others = [entry for entry in entries if not _is_ours(entry)]
    return _with_entries(job, version, [*others[:place], *ours, *others[place:]])


def with_entries_of(old: Json, job: Json, version: Version) -> Json:
    """Put back our entries where they were. Trainer refuses even a change of order."""
    before = [(i, entry) for i, entry in enumerate(_entries(old, version)) if _is_ours(entry)]
    entries = _entries(job, version)
    if not before or any(_is_ours(entry) for entry in entries):
        return job
    for place, entry in before:
        entries.insert(place, entry)
    return _with_entries(job, version, entries)


def _entries(job: Json, version: Version) -> list[Json]:
    return [entry.value for entry in Field(job)["spec", _list_key(version)].each()]


def _with_entries(job: Json, version: Version, entries: list[Json]) -> Json:
    if entries == _entries(job, version):
        return job
    return update(job, ("spec",), {_list_key(version): entries or None})


MetadataChanges = dict[tuple[str, str], dict[str, str]]


def metadata_changes(injection: Injection, version: Version) -> MetadataChanges:
    """The part of an injection that goes into maps shared with the user, by path."""
    changes = {
        ("metadata", "labels"): dict(injection.labels),
        ("metadata", "annotations"): dict(injection.annotations),
    }
    if version < RUNTIME_PATCHES:
        changes["spec", "labels"] = dict(injection.jobset_labels)
        changes["spec", "annotations"] = dict(injection.jobset_annotations)
    return changes


def with_metadata(job: Json, changes: MetadataChanges) -> Json:
    for path, values in changes.items():
        job = update(job, path, values)
    return job


def _pod_template(pod: PodInjection) -> Json:
    template = update({}, ("metadata", "labels"), pod.labels)
    template = update(template, ("metadata", "annotations"), pod.annotations)
    return update(template, ("spec", "affinity"), pod.affinity)


def _runtime_patch(injection: Injection) -> Iterator[Json]:
    template = update({}, ("metadata", "labels"), injection.jobset_labels)
    template = update(template, ("metadata", "annotations"), injection.jobset_annotations)
    stages = [
        put({"name": name}, ("template", "spec", "template"), pod_template)
        for name, pod in injection.pods.items()
        if (pod_template := _pod_template(pod))
    ]
    template = update(template, ("spec",), {"replicatedJobs": stages or None})
    if template:
        yield {"manager": MANAGER, "trainingRuntimeSpec": {"template": template}}


def _pod_template_overrides(injection: Injection) -> Iterator[Json]:
    for name, pod in injection.pods.items():
        if template := _pod_template(pod):
            marked = update(template, ("metadata", "annotations"), {MANAGER: "true"})
            yield {"targetJobs": [{"name": name}], **marked}
