"""Choosing the one leading cause of a wait, and setting it beside the scheduler's own word."""

import re
from collections.abc import Iterator
from functools import partial

from webhook.cluster.core import EVENT
from webhook.cluster.state import Stored
from webhook.kube.conditions import conditions_of
from webhook.kube.fields import Field, Json, dotted
from webhook.kube.patch import get
from webhook.model.finding import Finding
from webhook.model.waiting import ROOM, Cause, Edit, Obstacle, Statement
from webhook.model.wording import listed
from webhook.questions.answers import Case, Details, Reason, case_of
from webhook.questions.details import nodes_awaited, of_misfit, of_wait
from webhook.questions.present import FIT_RULE, Present
from webhook.questions.progress import (
    foreign_gates,
    has_all_pods,
    is_placed,
    on_its_way,
    placed,
    runs_in_waves,
    sees_pods,
)
from webhook.questions.quota_waits import in_namespace
from webhook.questions.remedies import edited
from webhook.questions.trials import applicants, tried
from webhook.rules.queues import QUEUE_CLOSED
from webhook.structs import Struct, replace

_EXCEEDED = re.compile(r"exceeded quota: ([^,]+), requested: ([^=,]+)=")
_MEANINGS: dict[Cause, str] = {
    "never-starts": "something that will not pass by itself",
    "quota": "a lack of quota",
    "nodes-full": "a lack of room on the nodes",
    "behind": "that other jobs come first",
    "held": "a stopped queue or an admission check",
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
    case: Case | None = None  # Where the engine was asked, and found the job waiting.


def why(job: Stored, present: Present) -> Answer:
    if not job.ref.kind.can_wait:
        summary = "It only describes groups, and does not wait itself."
        return Answer(job, Reason("other", summary, "Ask about the job whose pods join them."))
    if ending := job.ref.kind.endings.of(job.obj):
        return Answer(job, Reason("ended", f"It is not waiting: it has ended ({ending})."))
    if has_all_pods(job, family := present.families.of(job.ref)):
        return Answer(job, placed(family))
    case = case_of(job, present)
    said = tuple(dict.fromkeys(_words(case)))
    if is_placed(case, [each.word for each in said]):
        return Answer(job, placed(case.family))
    reasons = [*_suspended(case)] or _held(case, said) or [*_refused(case), *_never(case)]
    if not reasons and (under_way := on_its_way(case)):
        return Answer(job, under_way)
    reasons = reasons or _waits(case, said)
    leading = reasons[0] if reasons else _by_word(case, said)
    others = (each.summary for each in reasons[1:] if each.cause != leading.cause)
    also = tuple(dict.fromkeys((*others, *_later_trouble(case))))
    difference = _difference(leading, said, bool(reasons), case)
    return Answer(job, leading, said, difference, also, _unseen(case), case)


def _waits(case: Case, said: tuple[Said, ...]) -> list[Reason]:
    now = tried(case)

    def rank(obstacle: Obstacle) -> tuple[bool, ...]:
        # Where both quota and room are lacking, the scheduler knows which it has run into.
        is_confirmed = any(_agree(obstacle.cause, each.word.cause) for each in said)
        return obstacle.cause not in ("held", "behind"), obstacle.is_derived, not is_confirmed

    now = replace(now, obstacles=tuple(sorted(now.obstacles, key=rank)))
    details = partial(of_wait, case, now)
    reasons = [
        Reason(o.cause, o.summary, o.help, details, len(o.ahead) + 1 if o.ahead else None)
        for o in now.obstacles
    ]
    if reasons and reasons[0].cause != "held" and (down := nodes_awaited(case, now)):
        states = " and ".join(f"{state} ({listed(names)})" for state, names in down.items())
        summary = f"It can never start while nodes are {states}: the others are too few even idle."
        help_ = "Ask an operator about those nodes, or make the job smaller."
        return [Reason("never-starts", summary, help_, details)]
    return reasons


def _held(case: Case, said: tuple[Said, ...]) -> list[Reason]:
    """To a review, a stopped queue is one of the things that keep a job from ever starting."""
    for each in said if case.family.is_admitted else ():
        if each.word.cause == "held":
            help_ = "`kubectl describe workload` shows what each admission check says."
            return [Reason("held", f"It is held: {each.word.text}.", help_)]
    if gates := foreign_gates(case.family):
        summary = f"It is held: its pods have the scheduling gate {listed(gates)}."
        return [Reason("held", summary, "Whoever set the gate must remove it.")]
    stopping = _stopping(case)
    if not stopping or any(each.rule != QUEUE_CLOSED.id for each in stopping):
        return []
    reasons = _waits(case, said)
    return reasons if reasons and reasons[0].cause == "held" else []


def _words(case: Case) -> Iterator[Said]:
    """The conditions of its groups and pods, and the newest events that a scheduler wrote."""
    for group in case.family.groups:
        scheduler, ref, status = group.scheduler, group.ref, group.status
        source, word = f"{ref.kind.name} {ref.name}", status.word
        yield from [Said(source, word)] if word else ()
        is_let_in = status.held or status.reserved or (word and word.cause == "running")
        # Volcano says only in an event why it has not let a group in, and events outlive that.
        if scheduler.waiting and not is_let_in:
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


def _suspended(case: Case) -> Iterator[Reason]:
    def reason(summary: str, edit: Edit) -> Reason:
        help_ = f"Set {dotted(edit.path)} to {str(edit.value).lower()} on {edit.objects[0]}."

        def details() -> Details:
            is_all = case.present.knows_pods and not (_stopping(case) or tried(case).obstacles)
            return Details(remedies=(edited(edit, help_),) * is_all)

        return Reason("suspended", f"It is suspended: {summary}.", help_, details)

    for group in case.family.groups:
        if (word := group.status.word) and word.cause == "suspended":
            yield reason(word.text.partition(": ")[0], Edit((group.ref,), ("spec", "active"), True))
    # A queue in front suspends each job until its turn.
    names = {gang.scheduler for gang in case.on_empty.subject.gangs}
    names.update(group.scheduler.name for group in case.family.groups)
    schedulers, kind = case.present.empty.registry.schedulers, case.job.ref.kind
    is_queued = any(each.admits_upstream and each.name in names for each in schedulers)
    if kind.is_suspended(case.job.obj) and not is_queued:
        summary = f"{dotted(kind.suspend_path)} is true, and no queue is in charge of it"
        passing = case.context(case.present.empty).passing_over(Field(case.job.obj))
        for scheduler, why in passing.items():
            summary += f". It names a queue, but {scheduler.name} passes it over: {why}"
        yield reason(summary, Edit((case.job.ref,), kind.suspend_path, False))


def _stopping(case: Case) -> list[Finding]:
    """Return the findings that keep it waiting. A hang counts once some of its pods are placed."""
    effects = ("pods-refused", "never-starts", *(["hangs"] if case.family.bound else []))
    found = [each for each in case.on_empty.findings if each.effect in effects]
    if case.is_stand_in:  # The names and the like of its pods are not those of the real job.
        found = [each for each in found if each.effect != "pods-refused"]
    if case.family.is_admitted:  # What becomes of its queue afterwards does not stop it.
        is_front_only = all(each.admits_upstream for each, _ in applicants(case))
        found = [each for each in found if not (is_front_only and each.rule.startswith("queue-"))]
    return [] if runs_in_waves(case) else found


def _later_trouble(case: Case) -> Iterator[str]:
    for each in () if case.family.bound else case.on_empty.findings:
        if each.effect == "hangs":
            yield f"It may hang once it is placed: {each.message}."


def _refused(case: Case) -> Iterator[Reason]:
    # No pods are due before its admission, so an event is left over from an eviction.
    is_queued = case.family.queued and not case.family.is_admitted
    if is_queued or len(case.family.pods) >= case.needed:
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
            lack = in_namespace(case, exceeded[1], exceeded[2])
            yield Reason(
                lack.cause, lack.summary, lack.help, partial(_of_refusal, case, lack, said)
            )


def _of_refusal(case: Case, lack: Obstacle, said: str) -> Details:
    now = tried(case)
    return (
        of_wait(case, replace(now, obstacles=(lack, *now.obstacles)), (said,))
        if now.obstacles
        else Details((said,))
    )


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
        return of_misfit(case, tuple(map(_cited, findings)))

    for first in findings[:1]:
        can = "can" if first.certain else "may"
        if first.effect == "pods-refused":
            summary = f"Its pods {'cannot' if first.certain else 'may not'} be created"
            yield Reason("pods-refused", f"{summary}: {first.message}.", first.hint, details)
        else:
            summary = f"It {can} never start as things are: {first.message}."
            # A finding may advise a wider level, and does not know that a policy forbids it.
            is_bound = any(each.limits.widest_level for each in case.present.environment.policies)
            hint = (
                "Make the job smaller, or add nodes."
                if is_bound and first.rule == FIT_RULE
                else first.hint
            )
            yield Reason("never-starts", summary, hint, details)


def _cited(finding: Finding) -> str:
    return f"{finding.field}: [{finding.rule}] {finding.message}."


def _by_word(case: Case, said: tuple[Said, ...]) -> Reason:
    """We see nothing in its way, so what others say is all there is."""
    family = case.family
    if family.bound and not family.unbound:  # An earlier stage runs, or the last.
        return placed(family)
    for statement in sorted(said, key=lambda each: each.word.cause == "other")[:1]:
        word = statement.word
        cause = "other" if word.cause == "running" else word.cause
        return Reason(cause, f"Its scheduler holds it back: {word.text.rstrip('.')}.")
    if not family.pods and not family.groups and sees_pods(case):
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
    return ours == theirs or (ours in ROOM and theirs in ROOM)


def _difference(leading: Reason, said: tuple[Said, ...], is_ours: bool, case: Case) -> str:
    theirs = [each.word.cause for each in said if each.word.cause != "other"]
    if len(case.family.groups) > 1:  # One of its groups may run while another waits.
        theirs = [each for each in theirs if each != "running"]
    if not theirs:
        return ""
    if not is_ours:
        is_known = case.present.knows_pods and leading.cause != "running"
        text = "By gangkeeper's count it could start now, so go by the scheduler."
        if case.family.queued and not case.family.is_admitted:
            text += " If its message is old, it has not tried again: create the job anew."
        return text * is_known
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
