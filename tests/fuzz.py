"""Fuzzing, outside CI: `pip install atheris`, then `python -m tests.fuzz -max_total_time=600`.

The first byte chooses between the quantity parser, a raw body, and an acceptance case with edits.
"""

import copy
import json
import sys
from base64 import b64decode

import atheris
import jsonpatch

with atheris.instrument_imports(include=["webhook"]):
    from sandbox.webhook_process import review_of
    from tests import acceptance
    from webhook.engine.environment import environment_of
    from webhook.kube.quantity import QuantityError, parse_quantity
    from webhook.server.logs import configure_logs
    from webhook.server.reviews import reply_to
    from webhook.server.sources import FixedSource
    from webhook.server.turns import Turns

CASES = [
    (case.subject, FixedSource(environment_of(case.cluster, namespace="team-a")))
    for case in map(acceptance.load, acceptance.FILES)
]
VALUES = [None, True, 0, -1, 1, 2**31 - 1, 2**63, 0.5, 1e308, "", "auto", "1e100", "{}", [], {}]


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


DONORS = [(key, parent[key]) for subject, _ in CASES for parent, key in places(subject)]


def edited(subject, data):
    obj = copy.deepcopy(subject)
    for _ in range(data.ConsumeIntInRange(1, 4)):
        parent, key = data.PickValueInList(list(places(obj)))
        name, donated = data.PickValueInList(DONORS)
        match data.ConsumeIntInRange(0, 4):
            case 0:
                parent[key] = copy.deepcopy(data.PickValueInList(VALUES))
            case 1:
                parent[key] = data.ConsumeUnicodeNoSurrogates(16)
            case 2:
                parent[key] = data.ConsumeInt(2)
            case 3:
                del parent[key]
            case _:
                parent[str(name) if isinstance(parent, dict) else key] = copy.deepcopy(donated)
        obj.setdefault("kind", subject["kind"])
    return obj


def post(route, body, source):
    reply = reply_to(route, body, source, Turns())
    assert reply.status in (200, 400), body
    return json.loads(reply.body).get("response", {})


def check_quantity(text):
    try:
        quantity = parse_quantity(text)
    except QuantityError:
        return
    if len(canonical := str(quantity)) < 20 and "e" not in canonical:
        assert parse_quantity(canonical) == quantity, text


def check_case(data):
    subject, source = data.PickValueInList(CASES)
    obj = edited(subject, data)
    old = data.PickValueInList([None, None, subject, edited(subject, data)])
    mutation = post("/mutate", json.dumps(review_of(obj, old, "team-a")).encode(), source)
    assert mutation.get("allowed", True), obj
    completed = jsonpatch.apply_patch(obj, json.loads(b64decode(mutation.get("patch", "W10="))))
    post("/validate", json.dumps(review_of(completed, old, "team-a")).encode(), source)


def check(raw):
    data = atheris.FuzzedDataProvider(raw[1:])
    match raw[0] % 4 if raw else 0:
        case 0:
            check_quantity(raw[1:].decode(errors="replace"))
        case 1:
            post("/validate", raw[1:], CASES[0][1])
        case _:
            check_case(data)


if __name__ == "__main__":
    configure_logs("error")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
