"""The reporter's loop: it watches the cluster, and looks at every gang once in each interval."""

import gc
import time
from collections.abc import Callable, Iterator, Set
from datetime import UTC, datetime
from functools import partial

import structlog

from webhook.cluster.core import EVENT
from webhook.cluster.registrations import REGISTRATION
from webhook.cluster.state import ClusterState
from webhook.contracts import Registry
from webhook.engine.environment import Environment, policies_in
from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Ref
from webhook.kube.patch import get
from webhook.live.client import Client
from webhook.live.copies import Copies
from webhook.live.listing import selections_of
from webhook.live.reading import FIELDS
from webhook.live.watch import Source
from webhook.model.request import Settings
from webhook.overview.gpus import claimed_gpus
from webhook.overview.stalls import Stall, stall_of
from webhook.policy.schema import GANG_POLICY
from webhook.questions.present import WHY_KINDS, Present
from webhook.questions.stored_jobs import live_jobs
from webhook.reporter.events import OURS, Publisher
from webhook.reporter.metrics import LAST_ROUND, REGISTRY, StallCollector
from webhook.reporter.notices import Notice, notices_about
from webhook.structs import replace

_WATCH_SECONDS = 120
_OWN_EVENTS = Source(Ref(EVENT, "", ""), whole=True, fields=OURS)

log = structlog.get_logger()


def whole_kinds(registry: Registry) -> set[Kind]:
    """Return those of which it reads more than the webhook keeps."""
    return {*registry.gang_kinds, *WHY_KINDS, REGISTRATION}


class Reporter:
    def __init__(self, client: Client, settings: Settings) -> None:
        self._environment = Environment(settings=settings)
        self._copies = Copies(client, _WATCH_SECONDS, lambda: None)
        self._publisher, self._collector = Publisher(client), StallCollector()
        REGISTRY.register(self._collector)

    def run(self, interval: float) -> None:
        while True:
            started = time.monotonic()
            try:
                self.report(interval / 2)
            except Exception:  # The next round may go well, and the alert tells if none does.
                log.exception("cannot report")
            gc.collect()  # Or this round's indexes would still be there during the next.
            time.sleep(max(started + interval - time.monotonic(), 1))

    def report(self, writing_seconds: float) -> bool:
        """Make one round, and return whether it left nothing out for a failure."""
        self._catch_up()
        # An answer from a mix of old and new copies could be wrong, and the last one stands.
        watchers = self._copies.watchers
        (ours,) = (each for each in watchers if each.source == _OWN_EVENTS)
        needed = (each for each in watchers if each.has_copy or each is ours)
        if stale := [each.kind.resource for each in needed if each.health != "current"]:
            log.warning("waiting for the API server", resources=stale[:8])
            return False
        now = datetime.now(UTC)
        present = Present(self._environment, now.date())
        stalls, notices, unread = _look(present, now)
        self._collector.count(stalls)
        LAST_ROUND.set_to_current_time()
        is_known = partial(_is_known, present, unread)
        failures = self._publisher.publish(notices, ours.objects, is_known, now, writing_seconds)
        return not (unread or failures)

    def _catch_up(self) -> None:
        """The policies and the GangKinds say what else there is to watch."""
        watched: list[Source] = []
        while watched != (wanted := list(self._sources())):
            self._copies.watch(watched := wanted)
            while any(each.health == "starting" for each in self._copies.watchers):
                time.sleep(0.05)
            kinds = dict.fromkeys(each.selection.kind for each in watched)
            state = ClusterState({kind: self._copies.collection(kind) for kind in kinds})
            before = self._environment
            is_same = state[GANG_POLICY] is before.cluster[GANG_POLICY]
            policies = before.policies if is_same else policies_in(state, before.policies)
            self._environment = replace(before.with_cluster(state), policies=policies)

    def _sources(self) -> Iterator[Source]:
        registry, policies = self._environment.registry, self._environment.policies
        whole = whole_kinds(registry)
        for kind in (each for each in registry.kinds.values() if each.trim or each in whole):
            for selection in selections_of(kind, policies):
                yield from (
                    Source(selection, kind in whole, each) for each in FIELDS.get(kind, [""])
                )
        yield _OWN_EVENTS


def _is_known(present: Present, unread: Set[Ref], event: Json) -> bool:
    """An Event about a job that cannot be read may still hold."""
    about, namespace = event.get("involvedObject"), get(event, ("metadata", "namespace"))
    kind = present.environment.registry.kind_of(about)
    if kind is None or not present.state[kind].complete:
        return False
    return Ref(kind, namespace, get(about, ("name",))) not in unread


def _look(present: Present, now: datetime) -> tuple[list[Stall], list[Notice], set[Ref]]:
    """One tenant's odd object must not silence the reports to all others."""
    stalls, notices, unread = list[Stall](), list[Notice](), set[Ref]()
    claimed = claimed_gpus(present)
    for job in live_jobs(present):
        try:
            stall = stall_of(job, present, claimed, now)
            found = list(notices_about(job, stall, present))
        except Exception:
            log.exception("cannot look at a job", job=str(job.ref))
            unread.add(job.ref)
        else:
            stalls += [stall] if stall else []
            notices += (replace(each, advice=partial(_if_any, each.advice)) for each in found)
    return stalls, notices, unread


def _if_any(advice: Callable[[], str]) -> str:
    try:
        return advice()
    except Exception:
        log.exception("cannot find advice")
        return ""
