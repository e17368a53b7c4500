"""Choosing the one leading cause of a wait, and setting it beside the scheduler's own word."""

import re
from collections.abc import Iterator

from webhook.cluster.core import EVENT, POD
from webhook.cluster.state import Stored
from webhook.engine.admission import examine
from webhook.kube.conditions import conditions_of
from webhook.kube.fields import Json, dotted
from webhook.kube.patch import get
from webhook.model.finding import Finding
from webhook.model.request import Request
from webhook.model.waiting import Cause, Statement
from webhook.model.wording import counted, listed
from webhook.questions.answers import Case, Details, Reason
from webhook.questions.present import Present
from webhook.questions.quota_waits import in_namespace, quota_reasons
from webhook.questions.room_waits import room_reasons
from webhook.structs import Struct

_EXCEEDED = re.compile(r"exceeded quota: ([^,]+), requested: ([^=,]+)=")
_ROOM: tuple[Cause, ...] = ("fragmented", "nodes-full")
_MEANINGS: dict[Cause, str] = {
    "never-starts": "something that will not pass by itself",
    "quota": "a lack of quota",
    "nodes-full": "a lack of room on the nodes",
    "running": "a gang that runs",
    "suspended": "a deactivated job",
}


class Said(Struct, frozen=True):
    source: str  # The object that says so.
    word: Statement


class Answer(Struct, frozen=True):
    job: Stored
    reason: Reason
    said: tuple[Said, ...] = ()
    difference: str = ""  # Between the scheduler's word and ours.
    also: tuple[str, ...] = ()  # Further causes, which it would meet next.
    unseen: tuple[str, ...] = ()


def why(job: Stored, present: Present) -> Answer:
    if ending := job.ref.kind.endings.of(job.obj):
        return Answer(job, Reason("ended", f"It is not waiting: it has ended ({ending})."))
    request = Request(job.obj, namespace=job.ref.namespace)
    on_empty = examine(request, present.empty, present.today)
    case = Case(job, present.families.of(job.ref), on_empty, present)
    said = tuple(dict.fromkeys(_words(case)))
    if _is_running(case, said):
        return Answer(job, _running(case))
    reasons = [*_suspended(case, said), *_refused(case), *_never(case)]
    if not reasons:
        on_busy = examine(request, present.busy, present.today)
        reasons = [*quota_reasons(case, on_busy), *room_reasons(case, on_busy)]
        # Where both are lacking, the scheduler knows which of them it has run into.
        reasons.sort(key=lambda each: not any(_agree(each.cause, s.word.cause) for s in said))
    leading = reasons[0] if reasons else _by_word(case, said)
    others = (each.summary for each in reasons[1:] if each.cause != leading.cause)
    also = tuple(dict.fromkeys((*others, *_later_trouble(case))))
    return Answer(
        job, leading, said, _difference(leading, said, bool(reasons), case), also, _unseen(case)
    )


def _words(case: Case) -> Iterator[Said]:
    """The conditions of its groups and pods, and the newest events that a scheduler wrote."""
    for group in case.family.groups:
        scheduler, ref, status = group.scheduler, group.ref, group.status
        source, word = f"{ref.kind.name} {ref.name}", status.word
        yield from [Said(source, word)] if word else ()
        # Volcano says only in an event why it has not let a group in, and events outlive that.
        if scheduler.waiting and not status.held and not (word and word.cause == "running"):
            about = (e for e in reversed(case.family.events) if e.get("reason") == "Unschedulable")
            texts = (
                str(e.get("message"))
                for e in about
                if get(e, ("involvedObject", "name")) == ref.name
            )
            words = (
                each for each in map(scheduler.waiting.read_event, texts) if each.cause != "other"
            )
            yield from [Said(source, first)] if (first := next(words, None)) else ()
    if any(group.status.word for group in case.family.groups):
        return
    for pod in (each for each in case.family.pods if not each.node):
        for condition in conditions_of(pod.stored.obj):
            if (condition.get("type"), condition.get("status")) == ("PodScheduled", "False"):
                text = str(condition.get("message") or condition.get("reason"))
                cause: Cause = "nodes-full" if "Insufficient" in text else "other"
                yield Said(f"Pod {pod.stored.ref.name}", Statement(text, cause))
                return


def _is_running(case: Case, said: tuple[Said, ...]) -> bool:
    family, gangs = case.family, case.on_empty.subject.gangs
    if not family.pods and not _sees_pods(case):
        is_admitted = any(group.status.is_admitted for group in family.groups)
        return all(s.word.cause == "running" for s in said) and (is_admitted or bool(said))
    # The pods that an elastic gang wants beyond its minimum may wait while it runs.
    is_elastic = len(gangs) == 1 and bool(gangs[0].largest or gangs[0].can_grow)
    is_queued = any(g.scheduler.admits_upstream and g.status.word for g in family.groups)
    bound = len(family.bound)
    return (
        bound >= max(case.needed, 1) and (bound == len(family.pods) or is_elastic) and not is_queued
    )


def _sees_pods(case: Case) -> bool:
    pods = case.present.state[POD]
    return pods.complete or any(ref.namespace == case.job.ref.namespace for ref in pods.objects)


def _running(case: Case) -> Reason:
    bound = case.family.bound
    if not bound:
        return Reason("running", "It is not waiting: its scheduler has let it start.")
    starting = [
        pod.stored.obj for pod in bound if get(pod.stored.obj, ("status", "phase")) == "Pending"
    ]
    lists = (
        get(pod, ("status", key)) or ()
        for pod in starting
        for key in ("initContainerStatuses", "containerStatuses")
    )
    holds = [
        str(reason)
        for each in lists
        for c in each
        if (reason := get(c, ("state", "waiting", "reason")))
    ]
    summary = f"It is not waiting: it has {counted(len(bound), 'pod')} on nodes"
    if starting:
        summary += f", and {len(starting)} of those did not start yet" + (
            f" ({listed(holds)})" if holds else ""
        )
    return Reason("running", f"{summary}.", "`kubectl describe pod` says more." if holds else "")


def _suspended(case: Case, said: tuple[Said, ...]) -> Iterator[Reason]:
    for each in (each for each in said if each.word.cause == "suspended"):
        summary = f"It is suspended: {each.word.text.partition(': ')[0]}."
        yield Reason("suspended", summary, f"Set spec.active to true on {each.source}.")
    # A queue in front suspends each job until its turn.
    names = {gang.scheduler for gang in case.on_empty.subject.gangs}
    names.update(group.scheduler.name for group in case.family.groups)
    schedulers, kind = case.present.empty.registry.schedulers, case.job.ref.kind
    is_queued = any(each.admits_upstream and each.name in names for each in schedulers)
    if kind.is_suspended(case.job.obj) and not is_queued:
        field = dotted(kind.suspend_path)
        summary = f"It is suspended: {field} is true, and no queue is in charge of it."
        yield Reason("suspended", summary, f"Set {field} to false.")


def _stopping(case: Case) -> list[Finding]:
    """Return the findings that keep it waiting. A hang counts once some of its pods are placed."""
    effects = ("pods-refused", "never-starts", *(["hangs"] if case.family.bound else []))
    return [each for each in case.on_empty.findings if each.effect in effects]


def _later_trouble(case: Case) -> Iterator[str]:
    for each in () if case.family.bound else case.on_empty.findings:
        if each.effect == "hangs":
            yield f"It may hang once it is placed: {each.message}."


def _refused(case: Case) -> Iterator[Reason]:
    if len(case.family.pods) >= case.needed:
        return
    findings = _stopping(case)
    ours = next((f for f in findings if f.effect == "pods-refused"), None)
    events = (e for e in reversed(case.family.events) if _is_refusal(e))
    if event := next(events, None):
        about, text = event.get("involvedObject") or {}, str(event.get("message"))
        said = f"{about.get('kind')} {about.get('name')}: {text}"
        if not (exceeded := _EXCEEDED.search(text)):
            cause = ours.message if ours else text.rpartition("is forbidden: ")[2].rstrip(".")
            remedy = (
                ours.hint if ours else "Mend what the message names, and the pods are tried again."
            )
            yield Reason(
                "pods-refused", f"Its pods are refused: {cause}.", remedy, lambda: Details((said,))
            )
        elif not findings:
            yield in_namespace(case, exceeded[1], exceeded[2], said=said)


def _is_refusal(event: Json) -> bool:
    reason = str(event.get("reason"))
    return (
        event.get("type") == "Warning"
        and "Fail" in reason
        and "Creat" in reason
        and "SandBox" not in reason
    )


def _never(case: Case) -> Iterator[Reason]:
    findings = _stopping(case)

    def details() -> Details:
        return Details(tuple(map(_cited, findings)))

    for first in findings[:1]:
        can = "can" if first.certain else "may"
        if first.effect == "pods-refused":
            summary = f"Its pods {'cannot' if first.certain else 'may not'} be created"
            yield Reason("pods-refused", f"{summary}: {first.message}.", first.hint, details)
        else:
            summary = f"It {can} never start as things are: {first.message}."
            yield Reason("never-starts", summary, first.hint, details)


def _cited(finding: Finding) -> str:
    return f"{finding.field}: [{finding.rule}] {finding.message}."


def _by_word(case: Case, said: tuple[Said, ...]) -> Reason:
    """We see nothing in its way, so what others say is all there is."""
    family = case.family
    if family.bound and len(family.bound) == len(
        family.pods
    ):  # An earlier stage runs, or the last.
        return _running(case)
    for statement in sorted(said, key=lambda each: each.word.cause == "other")[:1]:
        word = statement.word
        cause = "other" if word.cause == "running" else word.cause
        return Reason(cause, f"Its scheduler holds it back: {word.text.rstrip('.')}.")
    if not family.pods and not family.groups and _sees_pods(case):
        lines = (
            f"{c.get('type')} is {c.get('status')}: {c.get('message', '')}"
            for c in conditions_of(case.job.obj)
        )
        warnings = (str(e.get("message")) for e in family.events[-3:])
        return Reason(
            "pods-refused",
            "Its pods were never created, and nothing says that they were refused.",
            f"Check that the controller of {case.job.ref.kind.name}s runs, and read its log.",
            lambda: Details((*lines, *warnings)),
        )
    return Reason(
        "other",
        "Nothing that can be seen is in its way, and its scheduler has given no reason.",
        "It may be behind other jobs in its queue. If this lasts, read the scheduler's log.",
    )


def _agree(ours: Cause, theirs: Cause) -> bool:
    return ours == theirs or (ours in _ROOM and theirs in _ROOM)


def _difference(leading: Reason, said: tuple[Said, ...], is_ours: bool, case: Case) -> str:
    theirs = [each.word.cause for each in said if each.word.cause != "other"]
    if not theirs:
        return ""
    if not is_ours:
        is_known = case.present.knows_pods and leading.cause != "running"
        return "By gangkeeper's count it could start now, so go by the scheduler." * is_known
    if any(_agree(leading.cause, each) for each in theirs):
        return ""
    if leading.cause == "never-starts":
        return f"The scheduler reports {_MEANINGS[theirs[0]]}, but waiting would not be enough."
    return (
        f"The scheduler reports {_MEANINGS[theirs[0]]} instead. "
        "The scheduler's message may be more recent than this answer."
    )


def _unseen(case: Case) -> tuple[str, ...]:
    present = case.present
    lacking = {
        "Not all Nodes and Pods are known, so free room was not checked.": not present.knows_pods,
        "Events are not known, so a refusal of its pods may be missed.": not present.state[
            EVENT
        ].complete,
    }
    return tuple(sentence for sentence, is_so in lacking.items() if is_so)
