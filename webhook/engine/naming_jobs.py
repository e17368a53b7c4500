"""Finding the stored jobs whose limits depend on a claim or a group."""

import re
from collections.abc import Iterable, Iterator

import orjson

from webhook.cluster.state import Stored
from webhook.contracts import Context
from webhook.engine.environment import Environment
from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Ref, controller_of
from webhook.kube.updates import is_being_deleted
from webhook.rules.referents import namesakes

_LEAST_BYTES = 1024  # Even the shortest job takes some time.


def jobs_of(named: Ref, context: Context, environment: Environment) -> dict[Stored, int]:
    """Return each job that names it, or that gets a group of its name, with the job's size."""
    others = namesakes(named.kind, named.name, context) if named.kind.is_named_after_jobs else ()
    return dict.fromkeys(others, _LEAST_BYTES) | dict(_jobs_that_name(named, environment))


def _jobs_that_name(referent: Ref, environment: Environment) -> Iterator[tuple[Stored, int]]:
    """Yield each with its size. They are found by their text, which is far quicker than reading."""
    registry, cluster = environment.registry, environment.cluster
    entries = (orjson.dumps({key: referent.name})[1:-1] for key in referent.kind.named_by)
    named = re.compile(b"|".join(map(re.escape, entries)))

    def near(kinds: Iterable[Kind]) -> Iterator[tuple[Stored, bytes]]:
        for stored in (each for kind in kinds for each in cluster[kind].objects.values()):
            if stored.ref.namespace in ("", referent.namespace):
                yield stored, orjson.dumps(stored.obj.get("spec"))

    kinds = (k for k in cluster.collections if registry.describes_gangs(k))
    templates = {
        orjson.dumps(each.ref.name): len(text)
        for each, text in near(kind for kind in kinds if kind not in registry.gang_kinds)
        if named.search(text)
    }
    seen = set[object]()
    for job, text in near(registry.job_kinds):
        # Only the kinds that we keep have their pods in a template.
        used = [size for name, size in templates.items() if job.ref.kind.trim and name in text]
        has_ended = job.ref.kind.endings.of(job.obj) or is_being_deleted(job.obj)
        if (used or named.search(text)) and not has_ended and _likeness(job) not in seen:
            seen.add(_likeness(job))
            yield job, max(len(text) + sum(used), _LEAST_BYTES)


def uid_of(job: Stored) -> str:
    return job.field["metadata", "uid"].text()


def owner_uid(stored: Stored) -> str:
    owner = stored.read_if_sound(controller_of)
    return str(owner["uid"].value) if owner else ""


def _likeness(job: Stored) -> object:
    """One stands for the Jobs of a JobSet's role, which differ only in what names their pods."""
    if not (owner := owner_uid(job)):
        return job.ref
    spec = without(job.obj["spec"], ("selector",))
    spec["template"] = without(spec.get("template"), ("metadata",))
    return job.ref.kind, orjson.dumps([owner, spec])


def without(mapping: object, keys: tuple[str, ...]) -> Json:
    return {k: v for k, v in mapping.items() if k not in keys} if isinstance(mapping, dict) else {}
