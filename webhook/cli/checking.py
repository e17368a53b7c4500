"""Reviewing a set of manifests as `kubectl apply` would have them reviewed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import NamedTuple

from webhook.cli.manifests import Manifest
from webhook.engine import Environment, Result, handler_for, review
from webhook.environment import kind_of
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref, ref_of
from webhook.kube.patch import get, update
from webhook.model.request import Request
from webhook.policy.schema import GANG_POLICY


class Checked(NamedTuple):
    manifest: Manifest
    ref: Ref
    result: Result

    @property
    def name(self) -> str:
        return self.ref.name or str(get(self.manifest.obj, ("metadata", "generateName")) or "")


def today() -> date:
    return datetime.now(UTC).date()


def check_manifests(
    manifests: Sequence[Manifest], environment: Environment, namespace: str, user: str
) -> tuple[list[Checked], Environment]:
    """The results in the order given, and the environment with the manifests applied.

    Files are not always in dependency order, so what others refer to is reviewed first.
    """
    before, day = environment.cluster, today()
    checked: dict[int, Checked] = {}
    for batch in _in_dependency_order(manifests):
        applied: dict[Ref, Json] = {}
        for index, ref in batch:
            obj = manifests[index].obj
            ref = ref._replace(namespace=ref.namespace or namespace * ref.kind.namespaced)
            stored = before.get(ref)
            if handler_for(obj):
                request = Request(obj, stored.obj if stored else None, namespace, user)
                checked[index] = Checked(manifests[index], ref, review(request, environment, day))
                obj = checked[index].result.object
            # A policy is judged but not applied, so that a change cannot exempt itself.
            if ref.name and ref.kind is not GANG_POLICY:
                applied[ref] = _over(stored.obj, obj) if stored else obj
        environment = replace(environment, cluster=environment.cluster.with_objects(applied))
    return [checked[index] for index in sorted(checked)], environment


def _in_dependency_order(manifests: Sequence[Manifest]) -> Iterator[list[tuple[int, Ref]]]:
    batches: dict[int, list[tuple[int, Ref]]] = {}
    for index, manifest in enumerate(manifests):
        if kind := kind_of(manifest.obj):
            handler = handler_for(manifest.obj)
            order = handler.order if handler else -1
            batches.setdefault(order, []).append((index, ref_of(kind, manifest.obj)))
    return (batches[order] for order in sorted(batches))


def _over(stored: Json, obj: Json) -> Json:
    """Applying a manifest changes neither an object's uid nor its status."""
    kept = update(obj, ("metadata",), {"uid": get(stored, ("metadata", "uid"))})
    return {**kept, "status": stored["status"]} if "status" in stored else kept
