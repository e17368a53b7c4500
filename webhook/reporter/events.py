"""Keeping one Event for each notice. Its name follows from the gang, so none is ever made twice."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta

import structlog

from webhook.cluster.core import EVENT
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.live.client import Client, collection_path
from webhook.live.errors import ApiError
from webhook.model.waiting import REPORTING_COMPONENT
from webhook.model.wording import printable
from webhook.reporter.metrics import EVENT_WRITES
from webhook.reporter.notices import REASONS, WARNED, Notice
from webhook.structs import replace

OURS = f"source={REPORTING_COMPONENT}"  # A field selector.

_RENEWAL = timedelta(minutes=30)  # The API server drops an Event an hour after its last write.
# The words of all others move with the cluster's load or with each retry, and that is no news.
_STEADY = (WARNED, REASONS["never-starts"], REASONS["held"], REASONS["suspended"])
_REFRESH = timedelta(minutes=5)  # How often such words, and any advice, are looked at again.
_WRITES_A_SECOND = 20
_TRIAL_SECONDS = 10  # Of each round. On thousands of nodes, the advice for one gang takes seconds.
_LONGEST_MESSAGE = 1024  # The events.k8s.io API allows no more.
_OVER = "Resolved"
_NEVER = datetime.fromtimestamp(0, UTC)

log = structlog.get_logger()


class Publisher:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._tried_at: dict[Ref, datetime] = {}

    def publish(
        self,
        notices: Iterable[Notice],
        stored: Mapping[Ref, Json],
        is_known: Callable[[Json], bool],
        now: datetime,
        seconds: float,
    ) -> int:
        """Write for so many seconds at most, and return how many writes failed.

        `is_known` tells whether the job of a stored Event would have a notice if it needed one.
        """
        wanted = {_ref(each): each for each in notices}
        over = (r for r, event in stored.items() if event.get("reason") != _OVER)
        refs = [*wanted, *(r for r in over if r not in wanted and is_known(stored[r]))]
        self._tried_at = {ref: self._tried_at.get(ref, _NEVER) for ref in refs}
        deadline, failures = time.monotonic() + seconds, 0
        trials = 0.0
        for ref in self._due(wanted, stored, now):
            started, notice, old = time.monotonic(), wanted.get(ref), stored.get(ref)
            if notice and trials >= _TRIAL_SECONDS:
                if _is_current(old, notice, now):
                    continue
                notice = _with_plain_advice(notice)  # No cause waits for another's trials.
            self._tried_at[ref], event = now, _changed(ref, notice, old, now)
            trials += time.monotonic() - started
            if event:
                failures += not self._write(event)
                time.sleep(max(started + 1 / _WRITES_A_SECOND - time.monotonic(), 0))
            if time.monotonic() > deadline:
                break
        return failures

    def _due(
        self, wanted: Mapping[Ref, Notice], stored: Mapping[Ref, Json], now: datetime
    ) -> Iterator[Ref]:
        """News goes first. Each waits its turn, so that writes that always fail starve no other."""
        in_turn = sorted(self._tried_at, key=self._tried_at.__getitem__)
        current = {r for r, notice in wanted.items() if _is_current(stored.get(r), notice, now)}
        yield from (ref for ref in in_turn if ref not in current)
        for ref in (each for each in in_turn if each in current):
            last = max(_stamp(self._tried_at[ref]), str(stored[ref].get("lastTimestamp")))
            if last <= _stamp(now - _REFRESH):
                yield ref

    def _write(self, event: Json) -> bool:
        namespace, name = event["metadata"]["namespace"], event["metadata"]["name"]
        try:  # For Events, this creates one that does not exist.
            path = f"{collection_path(EVENT, 'v1', namespace)}/{name}"
            self._client.request("PUT", path, {}, 10, event)
        except ApiError as error:
            log.warning("cannot write an Event", namespace=namespace, cause=printable(str(error)))
            EVENT_WRITES.labels("failed").inc()
            return False
        EVENT_WRITES.labels("written").inc()
        return True


def _with_plain_advice(notice: Notice) -> Notice:
    return replace(notice, advice=lambda: notice.plain_advice)


def _ref(notice: Notice) -> Ref:
    job = notice.job
    identity = f"{job.ref.kind} {get(job.obj, ('metadata', 'uid'))} {notice.topic}"
    digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return Ref(EVENT, job.ref.namespace, f"{job.ref.name[:200].rstrip('.-')}.{digest}")


def _one_line(text: str) -> str:
    line = printable(" ".join(text.split())).encode()
    cut = line if len(line) <= _LONGEST_MESSAGE else line[: _LONGEST_MESSAGE - 3] + b"..."
    return cut.decode(errors="ignore")


def _stamp(at: datetime) -> str:
    return at.strftime("%Y-%m-%dT%H:%M:%SZ")


def _is_current(event: Json | None, notice: Notice, now: datetime) -> bool:
    return (
        event is not None
        and event.get("reason") == notice.reason
        and (
            notice.reason not in _STEADY
            or str(event.get("message")).startswith(_one_line(notice.summary))
        )
        and str(event.get("lastTimestamp")) > _stamp(now - _RENEWAL)
    )


def _changed(ref: Ref, notice: Notice | None, old: Json | None, now: datetime) -> Json | None:
    if notice is None:
        return old and _resolved(old, now)
    message = _one_line(f"{notice.summary} {notice.advice()}")
    if old and _is_current(old, notice, now) and old.get("message") == message:
        return None
    return _event(ref, notice, message, old, now)


def _event(ref: Ref, notice: Notice, message: str, old: Json | None, now: datetime) -> Json:
    job = notice.job
    same = old if old and old.get("reason") == notice.reason else {}
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"namespace": ref.namespace, "name": ref.name},
        "involvedObject": {
            "apiVersion": job.obj["apiVersion"],
            "kind": job.ref.kind.name,
            "namespace": ref.namespace,
            "name": job.ref.name,
            "uid": get(job.obj, ("metadata", "uid")),
        },
        "type": "Normal" if notice.reason == REASONS["suspended"] else "Warning",
        "reason": notice.reason,
        "message": message,
        "source": {"component": REPORTING_COMPONENT},
        "reportingComponent": REPORTING_COMPONENT,
        # The Kubeflow SDK shows only Events that have this.
        "firstTimestamp": same.get("firstTimestamp") or _stamp(now),
        "lastTimestamp": _stamp(now),
        "count": same.get("count", 0) + 1,
    }


def _resolved(event: Json, now: datetime) -> Json:
    """Left as it was, the Event would tell of a wait for up to an hour after that had ended."""
    what = (
        "warnings no longer apply" if event.get("reason") == WARNED else "cause no longer applies"
    )
    metadata = {key: event["metadata"][key] for key in ("namespace", "name")}
    times = dict.fromkeys(("firstTimestamp", "lastTimestamp"), _stamp(now))
    return (
        event
        | times
        | {
            "metadata": metadata,
            "type": "Normal",
            "reason": _OVER,
            "message": f"The earlier {what}.",
            "count": 1,
        }
    )
