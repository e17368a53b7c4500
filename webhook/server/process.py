"""Running the application on gunicorn."""

import shutil
import sys
from pathlib import Path
from typing import Any

import structlog
from gunicorn.app.base import BaseApplication

from webhook.server.app import Application, application
from webhook.server.certificates import CA, CERT, KEY
from webhook.server.sources import Source


def _configure_logs() -> None:
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,  # Without local variables, which hold job bodies.
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )


def run(source: Source, bind: str, cert_dir: Path, *, remove_cert_dir: bool) -> None:
    _configure_logs()
    structlog.get_logger().info("starting", url=f"https://{bind}", ca=str(cert_dir / CA))
    settings: dict[str, Any] = {
        "bind": bind,
        "certfile": str(cert_dir / CERT),
        "keyfile": str(cert_dir / KEY),
        # The API server dials spare connections and leaves them silent, which hangs a threaded
        # worker. One worker is enough, and each would need a cache of its own.
        "worker_class": "asgi",
        "workers": 1,
        "asgi_lifespan": "off",
        "keepalive": 120,  # Above Go's 90 s, so we never close a connection it is about to use.
        "graceful_timeout": 3,
        "control_socket_disable": True,
        "loglevel": "warning",
        "post_worker_init": lambda _worker: source.start(),
        "on_exit": lambda _arbiter: shutil.rmtree(cert_dir) if remove_cert_dir else None,
    }

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for key, value in settings.items():
                self.cfg.set(key, value)

        def load(self) -> Application:
            return application(source)

    Server().run()
