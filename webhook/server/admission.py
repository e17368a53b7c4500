"""AdmissionReview v1: reading the request, and writing the response."""

import re
from base64 import b64encode

import orjson

from webhook.contracts import Registry
from webhook.engine.admission import Result
from webhook.kube.fields import Field, Json, Malformed, dotted
from webhook.kube.kinds import group_and_kind
from webhook.kube.patch import get
from webhook.model.finding import Finding
from webhook.model.request import Request
from webhook.model.wording import printable
from webhook.server.scaling import scaled_job
from webhook.structs import Struct

API_VERSION = "admission.k8s.io/v1"

# The API server cuts each warning short once they add up to 4,096 characters, and drops the rest.
_MOST_WARNINGS = 16
_MOST_CAUSES = 50
_LONGEST_LINE = 1024
_RETRY_SECONDS = 2

DEEPEST_NESTING = 254  # As deep as orjson writes, and far less than Python can recurse.
MOST_CONTAINERS = 500_000  # Each takes two bytes to send, and some 200 to hold.
_MOST_STRINGS_SKIPPED = 100_000
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
# The API server writes these first, and in this order.
_HEAD = re.compile(
    rb'\{"kind":"AdmissionReview",[^{]*\{"uid":"(?P<uid>[-\w]+)","kind":'
    rb'\{"group":"(?P<group>[-.\w]*)","version":"\w+","kind":"(?P<kind>\w+)"'
)


class NotAReview(Exception):
    """The body is not an AdmissionReview, so there is nothing to allow or deny."""


class Call(Struct, frozen=True):
    uid: str
    operation: str
    is_dry_run: bool
    request: Request | None  # None: not something that gangkeeper has a say in.
    is_scale: bool = False  # The request's object holds only a job's name and its new size.
    version: str = ""  # The resourceVersion that it replaces.


def read_call(body: bytes, registry: Registry) -> Call:
    containers = body.count(b"{") + body.count(b"[")
    if containers > MOST_CONTAINERS and _containers_outside_strings(body) > MOST_CONTAINERS:
        raise NotAReview(f"the body has more than {MOST_CONTAINERS} lists and mappings")
    try:
        review = Field(orjson.loads(body))
        if containers > DEEPEST_NESTING:
            orjson.dumps(review.value)  # The cheapest way to measure its depth.
        header = review.mapping()
        if header.get("apiVersion") != API_VERSION or header.get("kind") != "AdmissionReview":
            raise NotAReview(f"the body is not an AdmissionReview of {API_VERSION}")
        return _call(review["request"], registry)
    except orjson.JSONDecodeError as error:
        raise NotAReview(f"the body is not JSON: {error.msg}, at byte {error.pos}") from None
    except orjson.JSONEncodeError:
        raise NotAReview(f"the body is nested deeper than {DEEPEST_NESTING} levels") from None
    except Malformed as error:
        raise NotAReview(f"{dotted(error.at.path) or 'the body'} {error}") from None


def denial_of_unreadable(body: bytes, reason: str, registry: Registry) -> bytes | None:
    """Return a denial if the body is about a kind that gangkeeper reviews.

    Under `failurePolicy: Ignore` an HTTP error would admit the job, so nesting one field deeply
    would get round every limit.
    """
    head = _HEAD.match(body)
    handler = head and registry.handlers.get((head["group"].decode(), head["kind"].decode()))
    if not head or not handler:
        return None
    status = {"code": 413, "reason": "RequestEntityTooLarge", "message": reason}
    return _with_status(head["uid"].decode(), status)


def denial_of_excess(uid: str, why: str) -> bytes:
    """An HTTP error could admit the job. kubectl and controllers try again after this denial."""
    message = f"{why}: try again in a moment"
    status = {"code": 429, "reason": "TooManyRequests", "message": message}
    return _with_status(uid, status | {"details": {"retryAfterSeconds": _RETRY_SECONDS}})


def _with_status(uid: str, status: Json) -> bytes:
    return as_review({"uid": uid, "allowed": False, "status": status})


def as_review(response: Json) -> bytes:
    return orjson.dumps(
        {"apiVersion": API_VERSION, "kind": "AdmissionReview", "response": response}
    )


def _containers_outside_strings(body: bytes) -> int:
    """Only so many strings are looked at, since that takes memory too."""
    bare = _STRING.sub(b"", body, count=_MOST_STRINGS_SKIPPED)
    return bare.count(b"{") + bare.count(b"[")


def _call(request: Field, registry: Registry) -> Call:
    uid, operation = request.text_at("uid"), request["operation"].text("CREATE")
    if not uid:
        raise NotAReview("the review has no request.uid")
    obj, old = request.value.get("object"), request.value.get("oldObject")
    is_dry_run, user = request["dryRun"].flag(), request["userInfo"]
    version = (
        request["oldObject", "metadata"].text_at("resourceVersion") if isinstance(old, dict) else ""
    )
    if scaled := scaled_job(request, registry):
        obj, old = scaled, None
    if (
        operation not in ("CREATE", "UPDATE")
        or (request.text_at("subResource") and not scaled)
        or not isinstance(obj, dict)
    ):
        return Call(uid, operation, is_dry_run, None)
    return Call(
        uid,
        operation,
        is_dry_run,
        Request(
            obj,
            old if operation == "UPDATE" and isinstance(old, dict) else None,
            request.text_at("namespace") or "default",
            user.text_at("username"),
            user["groups"].texts(),
            uid,
        ),
        bool(scaled),
        version,
    )


def answer(call: Call, result: Result | None) -> bytes:
    response: Json = {"uid": call.uid, "allowed": result is None or result.allowed}
    if result and result.patch:
        response |= {
            "patchType": "JSONPatch",
            "patch": b64encode(orjson.dumps(result.patch)).decode(),
        }
    if result and result.findings:
        if warnings := [_line(f) for f in result.findings if f.severity == "warning"]:
            response["warnings"] = warnings[:_MOST_WARNINGS]
        if annotations := _audit_annotations(result.findings):
            response["auditAnnotations"] = annotations
        if not result.allowed:
            response["status"] = _denial(result)
    return as_review(response)


def _line(finding: Finding) -> str:
    return f"{printable(finding.field)}: {finding.sentence}"[:_LONGEST_LINE]


def _audit_annotations(findings: tuple[Finding, ...]) -> dict[str, str]:
    """What audit mode lets through is spelt out, since nobody is shown it anywhere else."""
    annotations = {
        "denied": ",".join(sorted({f.rule for f in findings if f.severity == "error"})),
        "warned": ",".join(sorted({f.rule for f in findings if f.severity == "warning"})),
        "audited": "; ".join([_line(f) for f in findings if f.audited][:_MOST_WARNINGS]),
    }
    return {key: value for key, value in annotations.items() if value}


def _denial(result: Result) -> Json:
    """kubectl prints only the causes, and other clients only the message, so both say it all."""
    errors = [finding for finding in result.findings if finding.severity == "error"][:_MOST_CAUSES]
    group, kind = group_and_kind(result.object)
    name = get(result.object, ("metadata", "name"))
    causes = [
        {
            "reason": "FieldValueInvalid",
            "field": printable(error.field)[:_LONGEST_LINE],
            "message": error.sentence[:_LONGEST_LINE],
        }
        for error in errors
    ]
    return {
        "code": 422,
        "reason": "Invalid",
        "message": " ".join(_line(error) for error in errors),
        "details": {
            "group": group,
            "kind": kind,
            "name": name if isinstance(name, str) else "",
            "causes": causes,
        },
    }
