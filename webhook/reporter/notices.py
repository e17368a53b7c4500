"""What a gang's owner is told. Anyone in its namespace can read it, so it names no other's."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal

from webhook.cluster.core import NAMESPACE
from webhook.cluster.state import Stored
from webhook.engine.admission import examine
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.model.finding import Finding
from webhook.model.request import Request
from webhook.model.waiting import Cause
from webhook.model.wording import counted, listed
from webhook.overview.stalls import HOPELESS, Stall
from webhook.questions.answers import Holder
from webhook.questions.present import Present
from webhook.rules.releases import RELEASE_UNSUPPORTED
from webhook.structs import Struct, replace

Topic = Literal["wait", "warning"]  # A gang has at most one Event about each.
WARNED = "HasWarnings"
REASONS: dict[Cause, str] = {
    "never-starts": "NeverStarts",
    "quota": "WaitingForQuota",
    "fragmented": "RoomIsFragmented",
    "nodes-full": "NodesAreFull",
    "behind": "BehindOtherJobs",
    "held": "Held",
    "pods-refused": "PodsRefused",
    "suspended": "Suspended",
    "starting": "StuckInStarting",
    "other": "Waiting",
}
_QUALIFIED = re.compile(r"(?<![\w./-])([a-z0-9-]+)/[a-z0-9]([\w.-]*\w)?")  # namespace/name
_MOST_WARNINGS = 3


class Notice(Struct, frozen=True):
    job: Stored
    topic: Topic
    reason: str
    summary: str
    advice: Callable[[], str] = str  # It takes trials to find, so it is asked for only when due.
    plain_advice: str = ""  # It stands in while there is no time for trials.


def notices_about(job: Stored, stall: Stall | None, present: Present) -> Iterator[Notice]:
    discreet = partial(_discreet, job.ref.namespace, present)
    findings = _findings(job.obj, job.ref.namespace, present)
    if stall and stall.is_news and not _is_hidden(stall, findings):
        reason, summary = REASONS[stall.reason.cause], discreet(stall.reason.summary)
        yield Notice(
            job,
            "wait",
            reason,
            summary,
            lambda: discreet(_advice(stall)),
            discreet(stall.reason.help),
        )
    warnings = [each.sentence for each in findings if _is_worth_telling(each, stall)]
    if warnings:
        more = len(warnings) - _MOST_WARNINGS
        rest = [f"`gangkeeper check` shows {more} more."] if more > 0 else []
        yield Notice(job, "warning", WARNED, discreet(" ".join(warnings[:_MOST_WARNINGS] + rest)))


def _discreet(own: str, present: Present, text: str) -> str:
    """Some of the words are a scheduler's, which may name the job that preempted this one."""

    def shown(name: re.Match[str]) -> str:
        is_foreign = name[1] != own and present.state.get(Ref(NAMESPACE, "", name[1]))
        return "(in another namespace)" if is_foreign else name[0]

    return _QUALIFIED.sub(shown, text)


def _findings(obj: Json, namespace: str, present: Present) -> Sequence[Finding]:
    """The search for a cause sets the policies' modes and limits aside, and this does not."""
    environment = replace(present.empty, policies=present.environment.policies)
    if not environment.registry.handler_for(obj):
        return ()
    return examine(Request(obj, namespace=namespace), environment, present.today).findings


def _is_hidden(stall: Stall, findings: Sequence[Finding]) -> bool:
    """A fault that a policy audits, ignores or waives is kept from the user here too."""
    case = stall.case
    if stall.reason.cause not in HOPELESS:
        return False
    if case.is_stand_in:
        findings = _findings(case.request.object, stall.ref.namespace, case.present)
    faults, shown = (
        {each.message for each in found if each.severity != "info"}
        for found in (case.on_empty.findings, findings)
    )
    return any(message in stall.reason.summary for message in faults - shown)


def _is_worth_telling(finding: Finding, stall: Stall | None) -> bool:
    """A gang that runs has disproved "never starts". A limit's error may have been waived."""
    if finding.audited or finding.severity == "info":
        return False
    if finding.rule == RELEASE_UNSUPPORTED.id:  # It is the cluster's, and `status` says it once.
        return False
    if finding.effect == "runs-otherwise":
        return finding.severity == "warning"
    if stall is None:
        return finding.effect == "hangs"
    return stall.is_news and finding.message not in stall.reason.summary


def _advice(stall: Stall) -> str:
    details = stall.reason.details()
    needed = [each for each in details.holders if each.is_needed]
    sentences = [*_held_by(needed or details.holders, bool(needed), stall.ref)]
    sentences += [each.text for each in details.remedies] or [stall.reason.help]
    return " ".join(filter(None, sentences))


def _held_by(holders: Sequence[Holder], is_enough: bool, job: Ref) -> Iterator[str]:
    own = [each.ref for each in holders if each.ref.namespace == job.namespace]
    parts = [listed(f"{ref.kind.name} {ref.name}" for ref in own)] if own else []
    if others := len(holders) - len(own):
        parts.append(
            f"{counted(others, 'job')} of {'other teams' if others > 1 else 'another team'}"
        )
    if parts:
        end = ", whose end would let it start" if is_enough else ""
        yield f"What it needs is held by {' and '.join(parts)}{end}."
