"""One JSON object a line on stderr, from gangkeeper and from the libraries under it."""

import logging
import sys

import orjson
import structlog
from structlog.typing import Processor


def configure_logs(level: str) -> None:
    common: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,  # Without local variables, which hold job bodies.
    ]
    structlog.configure(
        processors=[*common, structlog.processors.JSONRenderer(orjson.dumps)],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.BytesLoggerFactory(sys.stderr.buffer),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            structlog.processors.JSONRenderer(separators=(",", ":")), foreign_pre_chain=common
        )
    )
    # Never lower: at debug level, HTTP libraries print what they send and receive.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
