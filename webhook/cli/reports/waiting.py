"""What `why` prints."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from webhook.cli.kind_names import spoken_kind
from webhook.cli.reports.data import FORMAT_VERSION, dump_json
from webhook.cli.reports.text import columns, style
from webhook.kube.fields import Json
from webhook.kube.patch import get
from webhook.model.wording import counted, printable
from webhook.questions.answers import Details
from webhook.questions.why import Answer

_LONGEST_WORD = 600  # A scheduler may list every node.
_HOLDERS = {"quota": "Who holds it", "fragmented": "In the way", "nodes-full": "In the way"}


def _age(answer: Answer, now: datetime) -> int | None:
    """In seconds."""
    with suppress(TypeError, ValueError):
        created = datetime.fromisoformat(get(answer.job.obj, ("metadata", "creationTimestamp")))
        return max(int((now - created).total_seconds()), 0)
    return None


def _spoken_age(seconds: int | None) -> str:
    """As kubectl has it: a unit is used once there are two of it."""
    if seconds is None:
        return "unknown"
    size, unit = next(
        (u for u in ((86400, "d"), (3600, "h"), (60, "m")) if seconds >= 2 * u[0]), (1, "s")
    )
    return f"{seconds // size}{unit}"


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    if indented := [f"  {printable(line)}" for line in lines]:
        yield from ("", style(title, bold=True), *indented)


def _one_line(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_WORD else f"{text[:_LONGEST_WORD]}..."


def as_story(answer: Answer, now: datetime) -> str:
    reason, age = answer.reason, _age(answer, now)
    details = reason.details()
    evidence, holders = details.evidence, details.holders
    title = style(printable(str(answer.job.ref)), bold=True)
    said = [f"{each.source}: {_one_line(each.word.text)}" for each in answer.said]
    lines = [
        title + ("" if age is None else f", created {_spoken_age(age)} ago"),
        printable(_one_line(reason.summary)),
        *_section(
            _HOLDERS.get(reason.cause, ""),
            columns([(str(h.ref), h.amount, h.where) for h in holders]),
        ),
        *_section("Evidence", map(_one_line, evidence)),
        *_section("Its scheduler says", [*said, *filter(None, [answer.difference])]),
        *_section("After that", answer.also),
        *_section("What would help", filter(None, [reason.help])),
        *([""] if answer.unseen else []),
        *(style(each, dim=True) for each in answer.unseen),
    ]
    return "\n".join(lines)


def as_table(answers: Sequence[Answer], now: datetime, where: str, with_namespace: bool) -> str:
    if not answers:
        return f"No gang is waiting in {where}."
    rows = [("NAMESPACE", "NAME", "AGE", "CAUSE", "WHY")]
    for answer in sorted(answers, key=lambda each: -(_age(each, now) or 0)):
        ref, reason = answer.job.ref, answer.reason
        name = f"{spoken_kind(ref.kind)}/{ref.name}"
        age = _spoken_age(_age(answer, now))
        rows.append((ref.namespace, name, age, reason.cause, _one_line(reason.summary)))
    unseen = dict.fromkeys(each for answer in answers for each in answer.unseen)
    closing = (
        f"{counted(len(answers), 'gang')} waiting. `gangkeeper why KIND/NAME` gives the evidence."
    )
    table = columns([row[not with_namespace :] for row in rows])
    return "\n".join([*table, "", *(style(each, dim=True) for each in (*unseen, closing))])


def answers_as_json(answers: Sequence[Answer], now: datetime, *, with_details: bool) -> str:
    results = [
        _as_json(each, now, each.reason.details() if with_details else Details())
        for each in answers
    ]
    return dump_json({"formatVersion": FORMAT_VERSION, "results": results})


def _as_json(answer: Answer, now: datetime, details: Details) -> Json:
    ref, reason = answer.job.ref, answer.reason
    return {
        "apiVersion": answer.job.obj["apiVersion"],
        "kind": ref.kind.name,
        "namespace": ref.namespace,
        "name": ref.name,
        "ageSeconds": _age(answer, now),
        "cause": reason.cause,
        "summary": reason.summary,
        "evidence": list(details.evidence),
        "holders": [
            {
                "kind": holder.ref.kind.name,
                "namespace": holder.ref.namespace,
                "name": holder.ref.name,
                "amount": holder.amount,
                "where": holder.where,
            }
            for holder in details.holders
        ],
        "scheduler": [
            {
                "source": statement.source,
                "message": statement.word.text,
                "cause": statement.word.cause,
            }
            for statement in answer.said
        ],
        "difference": answer.difference or None,
        "also": list(answer.also),
        "help": reason.help or None,
        "unseen": list(answer.unseen),
    }
