"""A probe shows one address from which an API server calls the replicas.

It is a dry run that the API server sends to `/caller`. Whichever replica gets it answers with the
address that the call came from, in a warning that the API server passes back to the prober.
"""

import re
from uuid import uuid4

from webhook.definitions.schema import GANG_KIND
from webhook.live.client import Client
from webhook.live.errors import ApiError
from webhook.server.admission import as_review
from webhook.server.turns import sender_of

PROBE_NAME = "callers.gangkeeper.dev"

_PROBE = {
    "apiVersion": GANG_KIND.api_version,
    "kind": GANG_KIND.name,
    "metadata": {"name": PROBE_NAME},
    "spec": {
        "group": GANG_KIND.group,
        "versions": ["v1"],
        "kind": "Caller",
        "resource": "callers",
        "roles": [{"template": "spec.template"}],
    },
}
_REPLICA = uuid4().hex
_ANSWER = re.compile(r'replica (\w+) was called from ([^"]+)')
_NO_ROUTE = "could not find the requested resource"  # How the API server reports a replica's 404.


class CannotProbe(Exception):
    """The installation lets no probe through, so asking again would not help."""


def probed_address(client: Client, seconds: float) -> tuple[str, bool]:
    """Also return whether this replica answered. Raise `ApiError` if the probe was only lost."""
    try:
        warnings = client.warnings_on_dry_run(GANG_KIND, _PROBE, seconds)
    except ApiError as error:
        if (400 <= error.status < 500 and error.status != 429) or _NO_ROUTE in str(error):
            raise CannotProbe(str(error)) from None
        raise
    if not (answer := _ANSWER.search(warnings)):
        raise CannotProbe("the API server did not get an answer from caller.gangkeeper.dev")
    return answer[2], answer[1] == _REPLICA


def answer_to_probe(body: bytes, address: str) -> bytes:
    """Anyone may ask this, since it tells a caller nothing but its own address."""
    answer = f"replica {_REPLICA} was called from {address}"
    return as_review({"uid": sender_of(body).uid, "allowed": True, "warnings": [answer]})
