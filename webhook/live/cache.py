"""The environment of a live cluster, rebuilt in the background whenever a watch sees a change."""

import gc
import threading
import time
from collections.abc import Sequence

import gevent
import structlog

from webhook.capacity.devices import warm_selectors
from webhook.capacity.supply import warm
from webhook.capacity.tree import label_tree
from webhook.cluster.core import NODE
from webhook.cluster.crds import CRD
from webhook.cluster.state import ClusterState, Collection, Lookups
from webhook.definitions.schema import GANG_KIND
from webhook.definitions.validation import definitions_in
from webhook.engine.environment import Environment, policies_in
from webhook.kube.kinds import Kind
from webhook.live.client import Client
from webhook.live.copies import Copies
from webhook.live.listing import KEPT_KINDS, selections_of
from webhook.live.watch import Source, Watcher
from webhook.model.request import Settings
from webhook.policy.model import Policy
from webhook.policy.schema import GANG_POLICY
from webhook.registry import BUILT_IN, registry_in

_NOTHING = Collection()

log = structlog.get_logger()


class Cache:
    def __init__(
        self,
        client: Client,
        policies: tuple[Policy, ...] | None,
        settings: Settings,
        watch_seconds: int,
    ) -> None:
        """`policies` replace those of the cluster."""
        self.environment = Environment(policies=policies or (), settings=settings)
        self.waiting_for = "the first lists"  # Empty from the moment that it is filled.
        self.unread: tuple[Kind, ...] = ()  # Those that may exist, and of which there is no copy.
        self._stated_policies = policies
        self._changed = threading.Event()
        self._copies = Copies(client, watch_seconds, self._changed.set)

    @property
    def watchers(self) -> list[Watcher]:
        return self._copies.watchers

    def start(self) -> None:
        self._watch(self.environment.policies)
        threading.Thread(target=self._publish_changes, daemon=True).start()

    def _watch(self, policies: Sequence[Policy]) -> None:
        """A policy can say in which namespace a scheduler's ConfigMaps are."""
        selections = (each for kind in KEPT_KINDS for each in selections_of(kind, policies))
        self._copies.watch(map(Source, selections))

    def _publish_changes(self) -> None:
        while self._changed.wait():
            self._changed.clear()
            started = time.monotonic()
            try:
                self._publish()
            except Exception:
                log.exception("cannot index the cluster state")
            # Changes that arrive meanwhile are taken together, so indexing never hogs the CPU.
            time.sleep(min(4 * (time.monotonic() - started), 1))

    def _publish(self) -> None:
        before, policies = self.environment, self.environment.policies
        stored = self._copies.collection(GANG_POLICY)
        if self._stated_policies is None and stored is not before.cluster[GANG_POLICY]:
            policies = _policies(stored, policies)
            self._watch(policies)
        others = {
            kind: self._copies.collection(kind) for kind in KEPT_KINDS if kind is not GANG_POLICY
        }
        state = ClusterState({GANG_POLICY: stored, **others})

        watchers = self.watchers
        # A CRD only tells a version, and guessing that would be worse than remembering it.
        stale = {w.kind for w in watchers if w.health in ("stale", "forbidden")} - {CRD}
        current = ClusterState({**state.collections, **dict.fromkeys(stale, _NOTHING)})
        unread = {each.kind: None for each in watchers if each.is_served and not each.has_copy}
        awaited = [each.kind for each in watchers if each.health == "starting"]
        # Without its policies, a replica would let anything through.
        awaited += [GANG_POLICY] if self._stated_policies is None and GANG_POLICY in unread else []

        gevent.get_hub().threadpool.apply(_index, (state,))  # Reviews go on meanwhile.
        if state[GANG_KIND] is not before.cluster[GANG_KIND]:
            _log_faults(state[GANG_KIND])
        self.environment = Environment(
            state, policies, before.settings, current if stale else None, registry_in(state)
        )
        self.unread = tuple(unread)
        if self.waiting_for:
            self.waiting_for = ", ".join({kind.resource: None for kind in awaited})
            if not awaited:
                gc.freeze()  # Or each full collection would walk the cache, and stall reviews.
                log.info("the caches are filled")


def _index(state: ClusterState) -> None:
    for integration in BUILT_IN.integrations:
        integration.warm(Lookups(state))
    warm(label_tree(state[NODE], ()), Lookups(state))
    warm_selectors(state)


def _policies(stored: Collection, last: tuple[Policy, ...]) -> tuple[Policy, ...]:
    policies = policies_in(ClusterState({GANG_POLICY: stored}), last)
    for policy in policies:
        if policy.fault:
            log.error("policy is not in force as written", policy=policy.name, cause=policy.fault)
    return policies


def _log_faults(gang_kinds: Collection) -> None:
    for each in definitions_in(gang_kinds, BUILT_IN.kinds.values()):
        if each.fault:
            log.error("jobs of a kind cannot be measured", kind=each.kind, cause=each.fault)
