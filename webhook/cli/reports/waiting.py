"""What `why` prints."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from webhook.cli.kind_names import spoken_kind
from webhook.cli.reports.data import FORMAT_VERSION, dump_json
from webhook.cli.reports.text import columns, style
from webhook.cli.snapshots import timestamp
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.model.wording import counted, printable
from webhook.questions.answers import Details, Holder, Reason, Remedy
from webhook.questions.why import Answer

_LONGEST_WORD = 600  # A scheduler may list every node.
_MOST_HOLDERS = 12


def _age(answer: Answer, now: datetime) -> int | None:
    """In seconds."""
    with suppress(TypeError, ValueError):
        created = datetime.fromisoformat(get(answer.job.obj, ("metadata", "creationTimestamp")))
        return max(int((now - created).total_seconds()), 0)
    return None


def spoken_age(seconds: int | None) -> str:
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


def _time_limit(holder: Holder, now: datetime) -> str:
    if holder.ends_by:
        return f"ends within {spoken_age(max(int((holder.ends_by - now).total_seconds()), 0))}"
    return f"runs for at most {spoken_age(holder.time_limit)}" if holder.time_limit else ""


def _rows(holders: Sequence[Holder], now: datetime) -> list[str]:
    shown, rest = holders[:_MOST_HOLDERS], len(holders) - _MOST_HOLDERS
    rows = columns([(str(h.ref), h.amount, h.where, _time_limit(h, now)) for h in shown])
    return [*rows, f"and {rest} more, which -o json lists"] if rest > 0 else list(rows)


def _help(reason: Reason, details: Details) -> list[str]:
    remedies = [each.text for each in details.remedies]
    if any(each.action in ("resize", "relevel") for each in details.remedies):
        remedies.append("To change its size or its level, delete the job and create it again.")
    return remedies or list(filter(None, [reason.help]))


def as_story(answer: Answer, now: datetime) -> str:
    reason, age = answer.reason, _age(answer, now)
    details = reason.details()
    evidence, holders = details.evidence, details.holders
    title = style(printable(str(answer.job.ref)), bold=True)
    said = [f"{each.source}: {_one_line(each.word.text)}" for each in answer.said]
    lines = [
        title + ("" if age is None else f", created {spoken_age(age)} ago"),
        printable(_one_line(reason.summary)),
        *_section(
            "It starts once these have ended", _rows([h for h in holders if h.is_needed], now)
        ),
        *_section("Their end would help", _rows([h for h in holders if not h.is_needed], now)),
        *_section("Evidence", map(_one_line, evidence)),
        *_section("Its scheduler says", [*said, *filter(None, [answer.difference])]),
        *_section("After that", answer.also),
        *_section("What would help", _help(reason, details)),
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
        age = spoken_age(_age(answer, now))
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


def _identity(ref: Ref) -> Json:
    kind = {"apiVersion": ref.kind.api_version, "kind": ref.kind.name}
    return {**kind, "namespace": ref.namespace, "name": ref.name}


def _remedy(remedy: Remedy) -> Json:
    values = [{"path": list(path), "value": value} for path, value in remedy.values.items()]
    objects = {"objects": list(map(_identity, remedy.objects))} if remedy.objects else {}
    return {"action": remedy.action, "text": remedy.text, **remedy.facts, **objects, "set": values}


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
        "position": reason.position,
        "holders": [
            {
                **_identity(holder.ref),
                "amount": holder.amount,
                "where": holder.where,
                "sufficient": holder.is_needed,
                "waiting": holder.is_waiting,
                "timeLimitSeconds": holder.time_limit,
                "endsBy": timestamp(holder.ends_by) if holder.ends_by else None,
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
        "help": details.help or reason.help or None,
        "remedies": [_remedy(each) for each in details.remedies],
        "unseen": list(answer.unseen),
    }
