"""Releasing the `minResources` of a Volcano PodGroup while its job is idle, and restoring them.

Admission cannot do this, since Trainer writes no PodGroup when a job resumes or ends. Every replica
does it, with no leader. Each write names the version that it read, so only one goes through.
"""

import threading
import time
from collections.abc import Callable, Mapping
from datetime import date
from urllib.parse import quote

import structlog

from webhook.engine.environment import Environment, context_of
from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.kinds import Kind, Ref, controller_of, group_and_kind, keeping
from webhook.kube.patch import update
from webhook.kube.resources import Resources, render
from webhook.live.client import Client, collection_path
from webhook.live.errors import ApiError
from webhook.live.watch import Watcher
from webhook.model.pod_group import MIN_RESOURCES_PATH, read_pod_group
from webhook.model.request import Request
from webhook.podgroups.reservations import correction
from webhook.registry import BUILT_IN
from webhook.schedulers.volcano.kinds import POD_GROUP
from webhook.structs import Struct, replace

_OWNERS = {
    (each.kind.group, each.kind.name): each.kind
    for each in BUILT_IN.adapters
    if each.completes_pod_group
}
_PAUSE, _LONGEST_PAUSE, _TIMEOUT = 1.0, 300.0, 5.0

log = structlog.get_logger()


def _owner_of(group: Field) -> Ref | None:
    controller = controller_of(group)
    kind = _OWNERS.get(group_and_kind(controller.value)) if controller else None
    if controller is None or kind is None:
        return None
    return Ref(kind, group["metadata", "namespace"].text(), controller["name"].text())


_totals_and_owner = keeping(("ownerReferences",), spec={"minResources": True})
# Volcano makes a group for every Deployment that it schedules, and those are kept as nothing.
_WATCHED = replace(
    POD_GROUP, trim=lambda obj: _totals_and_owner(obj) if _owner_of(Field(obj)) else {}
)


def _change(group: Json, kind: Kind, job: Json | None, environment: Environment) -> Resources:
    controller = controller_of(Field(group))
    if not (job and controller) or controller["uid"].value != job["metadata"].get("uid"):
        return {}
    try:
        wanted = correction(read_pod_group(Field(group)).written, Field(job), kind)
    except Malformed:
        return {}
    if not wanted or any(wanted.values()):  # What we released is restored under any policy.
        return wanted
    request = Request(job, namespace=job["metadata"]["namespace"])
    return wanted if context_of(request, environment, date.today()).policy.mutates else {}


class _Attempt(Struct, frozen=True):
    is_release: bool
    pause: float
    next_at: float


class Releaser:
    def __init__(self, client: Client, environment: Callable[[], Environment]) -> None:
        self._client, self._environment = client, environment
        # A write that is refused, or that somebody undoes, is tried again ever more slowly.
        self._attempts: dict[Ref, _Attempt] = {}

    def start(self, watch_seconds: int) -> None:
        watcher = Watcher(self._client, Ref(_WATCHED, "", ""), watch_seconds, lambda: None)
        threading.Thread(target=watcher.run, daemon=True).start()
        threading.Thread(target=self._run, args=(watcher,), daemon=True).start()

    def _run(self, watcher: Watcher) -> None:
        seen: tuple[object, ...] = ()
        while True:
            time.sleep(_PAUSE)
            environment, groups = self._environment(), watcher.objects
            jobs = (environment.cluster[kind] for kind in _OWNERS.values())
            sources = (groups, environment.policies, *jobs)
            if seen and all(a is b for a, b in zip(seen, sources, strict=True)):
                continue
            try:
                seen = sources if self.settle(groups, time.monotonic()) else ()
            except Exception:  # A dead thread would leave GPUs reserved without a word.
                log.exception("cannot release reservations")

    def settle(self, groups: Mapping[Ref, Json], now: float) -> bool:
        """Correct each group that is due. Return True if none needed it."""
        environment, is_settled = self._environment(), True
        self._attempts = {
            ref: last for ref, last in self._attempts.items() if now < last.next_at + _LONGEST_PAUSE
        }
        for ref, group in groups.items():
            if not group or not (owner := _owner_of(Field(group))):
                continue
            time.sleep(0)  # Reviews come first.
            job = environment.cluster.get(owner)
            if not (wanted := _change(group, owner.kind, job.obj if job else None, environment)):
                continue
            is_settled, is_release, last = False, not any(wanted.values()), self._attempts.get(ref)
            last = last if last and last.is_release == is_release else None
            if last is None or now >= last.next_at:
                pause = min(2 * last.pause, _LONGEST_PAUSE) if last else _PAUSE
                self._attempts[ref] = _Attempt(is_release, pause, now + pause)
                self._write(replace(ref, kind=POD_GROUP), owner, environment)
        return is_settled

    def _write(self, ref: Ref, owner: Ref, environment: Environment) -> None:
        """Both are read again, so that a stale cache never decides a write."""
        path = collection_path(POD_GROUP, POD_GROUP.versions[0], ref.namespace)
        where = {"namespace": ref.namespace, "name": ref.name}
        try:
            group = self._client.get(ref, _TIMEOUT)
            wanted = group and _change(
                group, owner.kind, self._client.get(owner, _TIMEOUT), environment
            )
            if group and wanted:
                body = update(group, MIN_RESOURCES_PATH, render(wanted))
                stored = self._client.request(
                    "PUT", f"{path}/{quote(ref.name)}", {}, _TIMEOUT, body
                )
                if stored["spec"] != group["spec"]:  # Admission may say that it is too early.
                    event = "restored" if any(wanted.values()) else "released"
                    log.info(f"{event} a PodGroup's minResources", **where)
        except ApiError as error:
            if error.status not in (404, 409):
                log.warning("cannot write a PodGroup's minResources", cause=str(error), **where)
