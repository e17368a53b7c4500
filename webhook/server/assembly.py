"""Putting the server together. This runs in the worker, since threads do not survive a fork."""

import gc
import sys
import threading
from collections.abc import Callable
from functools import partial

from flask import Flask
from prometheus_client import REGISTRY

from webhook.cluster.config_maps import CONFIG_MAP
from webhook.kube.kinds import Ref
from webhook.live.cache import Cache
from webhook.live.client import connect
from webhook.live.reservations import Releaser
from webhook.live.target import Target
from webhook.server.app import flask_app
from webhook.server.callers import Callers
from webhook.server.cert_files import CertificateError
from webhook.server.certificates import fill_directory
from webhook.server.draining import Drain
from webhook.server.keeper import Keeper
from webhook.server.metrics import CacheCollector
from webhook.server.options import Options, Watching
from webhook.server.ordering import Order
from webhook.server.probes import probed_address
from webhook.server.sources import FixedSource, LiveSource, StateSource
from webhook.server.tls import ServedPair

# A review gives up the interpreter at each read and write. While the cache is being indexed, it
# would wait the default 5 ms each time to get it back.
_SWITCH_SECONDS = 0.0005
# A review leaves few cycles behind, and at the default a large one spends its time collecting.
_ALLOCATIONS_PER_COLLECTION = 50_000


def served_pair(options: Options) -> ServedPair:
    if options.managing:
        try:
            return ServedPair(options.cert_dir, options.client_ca)
        except CertificateError:  # Until the Secret is read, any pair lets the probes be answered.
            fill_directory(options.cert_dir)
    return ServedPair(options.cert_dir, options.client_ca)


def assemble(options: Options, drain: Drain) -> Flask:
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    state = options.state
    source: StateSource = (
        _watch(state, options.target) if isinstance(state, Watching) else FixedSource(state)
    )
    awaited: list[Callable[[], str]] = [source.waiting_for]
    if options.managing:
        keeper = Keeper(connect(options.target), options.managing, options.cert_dir)
        threading.Thread(target=keeper.run, daemon=True).start()
        awaited.append(keeper.waiting_for)

    def why_not_ready() -> str:
        missing = ", ".join(filter(None, (waiting_for() for waiting_for in awaited)))
        return drain.why_not_ready() or (missing and f"waiting for {missing}")

    callers = None
    if options.trusted_callers is not None and not options.client_ca:
        # Each probe closes its connection, so they take none of those that reviews read with.
        callers = Callers(partial(probed_address, connect(options.target)), options.trusted_callers)
        threading.Thread(target=callers.keep_renewing, daemon=True).start()
    app = flask_app(why_not_ready, source, options.client_ca is not None, callers)
    gc.freeze()  # The collector would stall reviews if it walked all the modules.
    return app


def _watch(watching: Watching, target: Target) -> LiveSource:
    client = connect(target)
    seconds = int(watching.timeout.total_seconds())
    cache = Cache(client, watching.policies, watching.settings, seconds)
    REGISTRY.register(CacheCollector(cache))
    cache.start()
    if watching.releases_reservations:
        Releaser(client, lambda: cache.environment).start(seconds)
    order = Order(client, Ref(CONFIG_MAP, *watching.order_in)) if watching.order_in else None
    return LiveSource(client, cache, order)
