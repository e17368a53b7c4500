"""The `gangkeeper.dev/` annotations."""

import json
from typing import Any

PREFIX = "gangkeeper.dev/"

# Written by users.
TOPOLOGY_REQUIRED = PREFIX + "topology-required"
TOPOLOGY_PREFERRED = PREFIX + "topology-preferred"
POD_RESOURCES = PREFIX + "pod-resources"

# Written by gangkeeper on a workload: its record.
MIN_MEMBER = PREFIX + "min-member"
MIN_RESOURCES = PREFIX + "min-resources"
TOPOLOGY = PREFIX + "topology"
RUNTIME = PREFIX + "runtime"
RUNTIME_SETTINGS = PREFIX + "runtime-settings"
DEVICES = PREFIX + "devices"
WRITTEN = PREFIX + "written"
EXCEPTIONS = PREFIX + "exceptions"
ADMISSION_WARNINGS = PREFIX + "admission-warnings"

# Written by gangkeeper on a Volcano PodGroup whose totals are off because of another group.
RELEASED = PREFIX + "released"

TOPOLOGY_REQUESTS = (TOPOLOGY_REQUIRED, TOPOLOGY_PREFERRED)
FOLLOWS_SIZE = (MIN_MEMBER, MIN_RESOURCES, TOPOLOGY, RUNTIME, DEVICES)
RECORD = (*FOLLOWS_SIZE, RUNTIME_SETTINGS, WRITTEN, EXCEPTIONS, ADMISSION_WARNINGS)
ALL = (*TOPOLOGY_REQUESTS, POD_RESOURCES, RELEASED, *RECORD)

_DECODER = json.JSONDecoder(parse_float=str)

encode = json.JSONEncoder(separators=(",", ":")).encode


def decode(text: str) -> Any:
    """The JSON in an annotation, or None. Fractions stay text, so that 0.1 remains exact."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
