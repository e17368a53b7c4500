"""The acceptance cases under cases/: the last document is reviewed, the others are the cluster.

Header comments: `expect` (deny, warn, report for either of those, fix, allow), `mentions`, `fixed`
(JSON that the admitted object contains), `absent` (JSON pointers), `lacks` (words that the patch
must not hold) and `warnings: tolerated`.
`effect` says what becomes of the job if it is let in. Without it, a job that is denied or warned
about cannot start, and any other can.
"""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jsonpointer

from tests.reference import objects_in
from tests.support import OF_SHORT_PODS, gangkeeper, write
from webhook.kube.resources import amount

FILES = sorted(Path(__file__).with_name("cases").rglob("*.yaml"))


def case_id(file):
    return f"{file.parent.name}/{file.stem}"


def identity(obj):
    return obj["apiVersion"], obj["kind"], obj["metadata"].get("name")


@dataclass(frozen=True)
class Case:
    header: dict
    cluster: list
    subject: dict
    short_pods: bool = True

    @property
    def old(self):
        """The stored version, if the case is an UPDATE."""
        return next((o for o in self.cluster if identity(o) == identity(self.subject)), None)

    @property
    def flags(self):
        """The header `as` names the user who submits it."""
        return ["--as", self.header["as"]] if "as" in self.header else []

    @property
    def needs_other_api(self):
        """Return whether it needs Kubernetes' own gangs, or the CRD of another release."""
        text = json.dumps([*self.cluster, self.subject])
        return bool(re.search("scheduling.k8s.io/v1[ab]|/abridged", text))


@cache
def load(file):
    *cluster, subject = objects_in(file)
    header = dict(re.findall(r"^# (\w+): (.*)$", file.read_text(), re.M))
    return Case(header, cluster, subject, short_pods=file.parent.name != "launch")


# The API server refuses this one by its CRD, and asks no validating webhook.
_NEVER_SENT = "launch/pod-field-unknown"
SERVED_FILES = [f for f in FILES if not load(f).needs_other_api and case_id(f) != _NEVER_SENT]


def covering(files):
    """Return the first cases to have each kind under review, and each kind in the cluster."""
    first = {}
    for file in files:
        case = load(file)
        first.setdefault((*identity(case.subject)[:2], bool(case.old)), file)
        for obj in case.cluster:
            first.setdefault(identity(obj)[:2], file)
    return sorted(set(first.values()))


def check(subject, directory, *state):
    """The one result of `gangkeeper check -o json`."""
    done = gangkeeper(
        "check", write(directory / "object.yaml", subject), "-n", "team-a", "-o", "json", *state
    )
    (result,) = json.loads(done.stdout)["results"]
    assert done.exit_code == (0 if result["allowed"] else 1), done.stderr
    return result


def contains(actual, wanted):
    """Annotations are compared as the JSON that they hold, and quantities by value."""
    if isinstance(wanted, dict | list) and isinstance(actual, str):
        actual = json.loads(actual)
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(
            k in actual and contains(actual[k], v) for k, v in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(actual, list) and all(any(contains(a, w) for a in actual) for w in wanted)
    return actual == wanted or (amount(actual) is not None and amount(actual) == amount(wanted))


def assert_result_is_right(case, result):
    expect, findings = case.header["expect"], result["findings"]
    is_denied = expect == "deny" or (expect == "report" and not result["allowed"])
    said = [f for f in findings if f["severity"] == ("error" if is_denied else "warning")]
    said = [f for f in said if not (case.short_pods and f["rule"] in OF_SHORT_PODS)]
    assert result["allowed"] != is_denied, findings
    if expect in ("deny", "warn", "report"):
        assert said, findings
    elif expect == "allow" and "warnings" not in case.header:
        assert not said, said
    words = " ".join(f"{f['field']} {f['message']} {f['hint']}" for f in said).lower()
    for word in filter(None, case.header.get("mentions", "").split(",")):
        assert word.strip().lower() in words, (word, words)
    assert contains(result["object"], json.loads(case.header.get("fixed", "{}"))), result["patch"]
    for word in filter(None, case.header.get("lacks", "").split(",")):
        assert word.strip() not in json.dumps(result["patch"]), word
    for pointer in case.header.get("absent", "").split():
        assert jsonpointer.resolve_pointer(result["object"], pointer, None) is None, pointer
