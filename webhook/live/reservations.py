"""Releasing the `minResources` of a Volcano PodGroup that cannot use them, and restoring them.

Admission cannot do this alone, since nobody writes a PodGroup when its job resumes or a node is
lost. Every replica does it, with no leader. Each write names the version that it read, so only one
goes through.
"""

import threading
import time
from collections.abc import Callable, Mapping, Set
from datetime import date
from urllib.parse import quote

import structlog

from webhook.engine.environment import Environment, context_of
from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.kinds import Mask, Ref, controller_of, group_and_kind, keeping
from webhook.live.client import Client, collection_path
from webhook.live.errors import ApiError
from webhook.live.watch import Source, Watcher
from webhook.model.annotations import POD_RESOURCES
from webhook.model.pod_group import read_pod_group
from webhook.model.request import Request
from webhook.podgroups.min_resources import is_released
from webhook.registry import BUILT_IN
from webhook.schedulers.volcano.kinds import POD_GROUP
from webhook.schedulers.volcano.reservations import Changes, corrected, correction, has_started
from webhook.schedulers.volcano.squatters import marked, reserved_devices, squatted_by
from webhook.structs import Struct, replace

_OWNERS = {(each.kind.group, each.kind.name): each.kind for each in BUILT_IN.adapters}
_WITH_OUR_TOTALS = {
    each.kind for each in BUILT_IN.adapters if each.completes_pod_group or each.follows_size
}
_PAUSE, _LONGEST_PAUSE, _TIMEOUT = 1.0, 300.0, 5.0

log = structlog.get_logger()


def _owner_of(group: Field) -> Ref | None:
    controller = controller_of(group)
    kind = _OWNERS.get(group_and_kind(controller.value)) if controller else None
    if controller is None or kind is None:
        return None
    return Ref(kind, group["metadata", "namespace"].text(), controller["name"].text())


_METADATA = ("ownerReferences", "labels", "annotations")
_kept = keeping(_METADATA, spec=True, status={"phase": True})
# Volcano's message starts with a count of pods. So the group changes when its job is suspended.
_COUNT: Mask = {"message": lambda text: text.partition(":")[0]}
_kept_of_others = keeping(_METADATA, spec=True, status={"phase": True, "conditions": _COUNT})


def _may_be_ours(group: Field) -> bool:
    owner = _owner_of(group)
    return (
        owner.kind in _WITH_OUR_TOTALS
        if owner
        else bool(group["metadata", "annotations", POD_RESOURCES])
    )


def _kept_if_of_use(obj: Json) -> Json:
    """Volcano makes a group for every Deployment that it schedules. Most are kept as nothing."""
    if _may_be_ours(Field(obj)):
        return _kept(obj)
    return _kept_of_others(obj) if reserved_devices(Field(obj)) else {}


_WATCHED = replace(POD_GROUP, trim=_kept_if_of_use)


class _Need(Struct, frozen=True):
    changes: Changes
    squatted: Set[str] = frozenset()  # What it will go on reserving, though it may never start.


def _need_of(group: Json, job: Json | None, environment: Environment) -> _Need:
    if owner := _owner_of(Field(group)):
        environment = replace(environment, cluster=environment.cluster.with_objects({owner: job}))
    request = Request(group, group, group["metadata"]["namespace"])
    context = context_of(request, environment, date.today())
    try:
        changes = correction(Field(group), context) if _may_be_ours(Field(group)) else {}
    except Malformed:
        return _Need({})
    return _Need(changes) if changes else _Need({}, squatted_by(Field(group), context))


class _Look(Struct, frozen=True):
    """All that decides what a group needs. It is judged again only when this changes."""

    group: Json
    job: Json | None
    cluster: tuple[object, ...]


class _Attempt(Struct, frozen=True):
    is_release: bool
    pause: float
    next_at: float


class Releaser:
    def __init__(self, client: Client, environment: Callable[[], Environment]) -> None:
        self._client, self._environment = client, environment
        self._looks: dict[Ref, tuple[_Look, _Need]] = {}
        # A call that is refused, or a write that is undone, is tried again ever more slowly.
        self._attempts: dict[Ref, _Attempt] = {}

    def start(self, watch_seconds: int) -> None:
        watcher = Watcher(self._client, Source(Ref(_WATCHED, "", "")), watch_seconds, lambda: None)
        threading.Thread(target=watcher.run, daemon=True).start()
        threading.Thread(target=self._run, args=(watcher,), daemon=True).start()

    def _run(self, watcher: Watcher) -> None:
        seen: tuple[object, ...] = ()
        while True:
            time.sleep(_PAUSE)
            environment, groups = self._environment(), watcher.objects
            sources = (groups, environment)
            if seen and all(a is b for a, b in zip(seen, sources, strict=True)):
                continue
            try:
                seen = sources if self.settle(groups, time.monotonic()) else ()
            except Exception:  # A dead thread would leave GPUs reserved without a word.
                log.exception("cannot release reservations")

    def settle(self, groups: Mapping[Ref, Json], now: float) -> bool:
        """Correct each group that is due. Return True if none needed it."""
        environment, is_settled = self._environment(), True
        self._looks = {ref: look for ref, look in self._looks.items() if ref in groups}
        self._attempts = {
            ref: last for ref, last in self._attempts.items() if now < last.next_at + _LONGEST_PAUSE
        }
        jobs, collections = set(_OWNERS.values()), environment.cluster.collections
        cluster = tuple(each for kind, each in collections.items() if kind not in jobs)
        # The groups that reserve come first, since they decide what the others need.
        kept = ((ref, group) for ref, group in groups.items() if group)
        squatted = set[str]()
        for ref, stored in sorted(kept, key=lambda each: not reserved_devices(Field(each[1]))):
            time.sleep(0)  # Reviews come first.
            group = marked(stored, squatted) if _may_be_ours(Field(stored)) else stored
            job = self._job_of(ref, group, environment, now)
            look = _Look(group, job, (environment.policies,) if has_started(group) else cluster)
            if ref not in self._looks or self._looks[ref][0] != look:
                self._looks[ref] = look, _need_of(group, job, environment)
            need = self._looks[ref][1]
            squatted |= need.squatted
            is_settled &= not need.changes and _owner_of(Field(group)) not in self._attempts
            if need.changes and self._is_due(ref, not any(need.changes.values()), now):
                self._write(replace(ref, kind=POD_GROUP), squatted, environment)
        return is_settled

    def _is_due(self, ref: Ref, is_release: bool, now: float) -> bool:
        """Return whether to write now, and if so note the attempt."""
        last = self._attempts.get(ref)
        last = last if last and last.is_release == is_release else None
        if last and now < last.next_at:
            return False
        pause = min(2 * last.pause, _LONGEST_PAUSE) if last else _PAUSE
        self._attempts[ref] = _Attempt(is_release, pause, now + pause)
        return True

    def _job_of(self, ref: Ref, group: Json, environment: Environment, now: float) -> Json | None:
        """A job of a kind that is not watched is read live, and again when its group changes."""
        if (owner := _owner_of(Field(group))) is None:
            return None
        if owner.kind.trim:
            return stored.obj if (stored := environment.cluster.get(owner)) else None
        if ref in self._looks and (look := self._looks[ref][0]).job and look.group == group:
            return look.job
        is_at_rest = has_started(group) and not is_released(read_pod_group(Field(group)).written)
        if is_at_rest or not self._is_due(owner, True, now):
            return None
        try:
            job = self._client.get(owner, _TIMEOUT)
        except ApiError as error:
            log.warning("cannot read the job of a PodGroup", cause=str(error), job=str(owner))
            return None
        if job:
            del self._attempts[owner]
        return job

    def _write(self, ref: Ref, squatted: Set[str], environment: Environment) -> None:
        """The group and its job are read again, so that a stale cache never decides a write."""
        path = collection_path(POD_GROUP, POD_GROUP.versions[0], ref.namespace)
        where = {"namespace": ref.namespace, "name": ref.name}
        try:
            if (group := self._client.get(ref, _TIMEOUT)) is None:
                return
            owner = _owner_of(Field(group))
            job = self._client.get(owner, _TIMEOUT) if owner else None
            group = marked(group, squatted)
            if wanted := _need_of(group, job, environment).changes:
                body = corrected(read_pod_group(Field(group)), wanted)
                stored = self._client.request(
                    "PUT", f"{path}/{quote(ref.name)}", {}, _TIMEOUT, body
                )
                if stored["spec"] != group["spec"]:  # Admission may say that it is too early.
                    event = "restored" if any(wanted.values()) else "released"
                    log.info(f"{event} a PodGroup's minResources", **where)
        except ApiError as error:
            if error.status not in (404, 409):
                log.warning("cannot write a PodGroup's minResources", cause=str(error), **where)
