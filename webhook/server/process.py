"""Running the application on gunicorn: a master that stays small, and one gevent worker.

The threaded workers hang on the spare connections that the API server dials and leaves silent.
"""

import os
import signal
import socket
import ssl
import sys
from collections.abc import Callable
from typing import Any

import structlog
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.glogging import Logger

from webhook.live.errors import ApiError
from webhook.server.cert_files import CA, CertificateError
from webhook.server.closing import CLOSE
from webhook.server.draining import Drain
from webhook.server.options import PATIENCE_SECONDS, Options
from webhook.version import __version__

_EXITING_SECONDS = 6  # After the delay: to finish the reviews under way, and to exit.
_WRONG_CALL = 2  # The exit code of every command for that.

log = structlog.get_logger()


class CannotStart(Exception):
    pass


def listen(host: str, port: int) -> socket.socket:
    """With no host, on every address of both families."""
    is_dual = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if is_dual or ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=is_dual)
    except (OSError, TypeError) as error:  # The second is for a host that cannot be encoded.
        raise CannotStart(f"cannot listen on {host}:{port}: {error}") from None


class _Logger(Logger):  # type: ignore[misc]
    def setup(self, _settings: object) -> None:
        self.error_log.propagate = True  # To the handler that writes JSON.


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, options: Options, descriptor: int, on_exit: Callable[[], None]) -> None:
        self._options, self._descriptor, self._on_exit = options, descriptor, on_exit
        self._delay = int(options.shutdown_delay.total_seconds())
        self._drain = Drain(self._delay)
        self._context: ssl.SSLContext | None = None
        super().__init__()

    def load_config(self) -> None:
        settings: dict[str, Any] = {
            "bind": f"fd://{self._descriptor}",
            "worker_class": "gevent",
            "workers": 1,  # Each would need a cache of its own.
            "worker_connections": 10_000,
            "keepalive": PATIENCE_SECONDS,
            "limit_request_fields": 50,
            "limit_request_field_size": 2**14,
            "graceful_timeout": self._delay + _EXITING_SECONDS,
            "certfile": os.devnull,  # This only switches TLS on.
            "ssl_context": lambda _settings, _default: self._context,
            "forwarded_allow_ips": "",  # No proxy stands before a webhook.
            "control_socket_disable": True,
            "logger_class": _Logger,
            "post_worker_init": lambda _worker: self._prepare_worker(),
            "pre_request": lambda _worker, request: self._before_request(request),
            "post_request": lambda _worker, _request: self._drain.after_request(),
            "on_exit": lambda _arbiter: self._on_exit(),
        }
        for key, value in settings.items():
            self.cfg.set(key, value)

    def load(self) -> object:
        """Flask and the Kubernetes client are imported here, after gevent has patched sockets."""
        from webhook.server.assembly import assemble, served_pair

        try:
            self._context = served_pair(self._options).listening_context
            return assemble(self._options, self._drain)
        except (ApiError, CertificateError) as error:
            log.error("cannot start", cause=str(error))
            sys.exit(Arbiter.APP_LOAD_ERROR)

    def _before_request(self, request: Any) -> None:
        self._drain.before_request(request)
        CLOSE.set(request.force_close)

    def _prepare_worker(self) -> None:
        import gevent

        socket.setdefaulttimeout(PATIENCE_SECONDS)  # Nothing else limits a handshake.
        hub = gevent.get_hub()
        hub.NOT_ERROR = (*hub.NOT_ERROR, OSError)  # A failed handshake is the client's trouble.
        gevent.signal_handler(signal.SIGTERM, self._drain.run)


def run(options: Options, listener: socket.socket, on_exit: Callable[[], None]) -> None:
    """Exits the process when it is told to stop. Only the master calls `on_exit`."""
    host, port = listener.getsockname()[:2]
    url = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    log.info("starting", version=__version__, url=url, ca=str(options.cert_dir / CA))
    master = os.getpid()
    try:
        _Server(options, listener.detach(), on_exit).run()
    except SystemExit as stop:  # A worker leaves this way too, and the master needs its code.
        if stop.code == Arbiter.APP_LOAD_ERROR and os.getpid() == master:
            sys.exit(_WRONG_CALL)
        raise
