"""YuniKorn's checks between the parts of `queues.yaml`. One failure makes it refuse the whole."""

import re
from collections.abc import Iterator, Mapping

from webhook.kube.fields import Field
from webhook.kube.resources import Resources, exceeding, total
from webhook.model.wording import quoted
from webhook.schedulers.yunikorn.config import ROOT
from webhook.schedulers.yunikorn.config_values import amounts, count, flag, only, refusal
from webhook.structs import Struct, replace

_NAMES = {
    "users": re.compile(r"[_a-zA-Z][a-zA-Z0-9:#/_.@-]*[$]?"),
    "groups": re.compile(r"[_a-zA-Z][a-zA-Z0-9:_.-]*"),
}
_PATTERN_MARK = re.compile(r"[\^$*+?()\[{}|]")


class _Limit(Struct, frozen=True):
    """On one user or group. No applications means any number."""

    resources: Resources
    applications: int


_Limits = Mapping[tuple[str, str], _Limit]  # By `users` or `groups`, and name.


def check_tree(root: Field, partition_limits: Field) -> None:
    if partition_limits.each():
        if root["limits"].each() and root["limits"].value != partition_limits.value:
            raise refusal(partition_limits, "differs from the root queue's limits")
        root = Field({**root.mapping(), "limits": partition_limits.value}, root.path)
    _check_resources(root, {})
    _check_limits(root, {})


def _check_within(at: Field, what: str, wanted: Resources, bound: Resources, whose: str) -> None:
    for name in exceeding(wanted, bound):
        raise refusal(at, f"{what} {wanted[name]} {name}, above {whose} of {bound[name]}")


def _check_resources(queue: Field, above: Resources) -> Resources:
    """Returns what the queue is guaranteed, by itself or through its children."""
    at = queue["resources"]
    most, guaranteed = amounts(at["max"]), amounts(at["guaranteed"])
    _check_within(at["guaranteed"], "is", guaranteed, most, "the queue's max")
    _check_within(at["max"], "is", most, above, "an ancestor's max")
    most = {**above, **most}
    children = queue["queues"]
    promised = total(_check_resources(child, most) for child in children.each())
    _check_within(children, "are guaranteed", promised, guaranteed, "their parent's guarantee")
    _check_within(children, "are guaranteed", promised, most, "their parent's max")
    return guaranteed if any(guaranteed.values()) else promised


def _check_limits(queue: Field, above: _Limits) -> None:
    applications = count(queue["maxapplications"])
    own: dict[tuple[str, str], _Limit] = {}
    for at in queue["limits"].each():
        limit = _read_limit(at, queue)
        for kind, name in _limited(at):
            if (kind, name) in own or (kind, "*") in own:
                raise refusal(at[kind], f"names {quoted(name)} again, or after the wildcard")
            if bound := above.get((kind, name)) or above.get((kind, "*")):
                _check_within(at, "allows", limit.resources, bound.resources, "a limit further up")
                _check_applications(at, limit.applications, bound.applications)
            kept = above[kind, name].resources if (kind, name) in above else {}
            own[kind, name] = replace(limit, resources={**kept, **limit.resources})
        if [name for kind, name in own if kind == "groups"] == ["*"]:
            raise refusal(at["groups"], "has the wildcard before any named group")
    for child in queue["queues"].each():
        _check_applications(child, count(child["maxapplications"]), applications)
        _check_limits(child, {**above, **own})


def _check_applications(at: Field, own: int, bound: int) -> None:
    if bound and not 0 < own <= bound:
        raise refusal(at["maxapplications"], f"must be from 1 to {bound}, as set further up")


def _read_limit(at: Field, queue: Field) -> _Limit:
    only(at, "limit", "users", "groups", "maxresources", "maxapplications")
    limit = _Limit(amounts(at["maxresources"]), count(at["maxapplications"]))
    if not any(limit.resources.values() or [limit.applications]):
        raise refusal(at, "needs maxresources or maxapplications above zero")
    if limit.applications:
        _check_applications(at, limit.applications, count(queue["maxapplications"]))
    most = amounts(queue["resources", "max"])
    _check_within(at, "allows", limit.resources, most, "the queue's max")
    return limit


def _limited(limit: Field) -> Iterator[tuple[str, str]]:
    if not limit["users"].each() and not limit["groups"].each():
        raise refusal(limit, "names no users and no groups")
    for kind, valid in _NAMES.items():
        for name in limit[kind].texts():
            if name != "*" and not valid.fullmatch(name):
                raise refusal(limit[kind], f"has the invalid name {quoted(name)}")
            yield kind, name


def check_filter(at: Field) -> None:
    if at["type"].text().lower() not in ("", "allow", "deny"):
        raise refusal(at["type"], "must be allow or deny")
    for kind, valid in _NAMES.items():
        names = at[kind].texts()
        if len(names) == 1 and not valid.fullmatch(names[0]) and not _is_pattern(names[0]):
            raise refusal(at[kind], "is neither a name nor a regular expression")


def _is_pattern(text: str) -> bool:
    import re2  # Go's syntax. Only a rule with such a filter pays for the import.

    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(text, options)
    except (re2.error, UnicodeError):
        return False
    return bool(_PATTERN_MARK.search(text))


def _fixed_start(rule: Field) -> tuple[list[str], bool]:
    """The path that a rule and its parents fix, and whether a name from the job follows it."""
    path, is_open = _fixed_start(rule["parent"]) if rule["parent"] else ([], False)
    if is_open or rule["name"].text() != "fixed":
        return path, True
    value = rule["value"].text()
    start = [] if value.startswith(ROOT) else path or [ROOT]
    return start + value.lower().split("."), False


def check_fixed_path(rule: Field, root: Field) -> None:
    """Like YuniKorn's check, this goes by the names as written, and by `parent: true` alone."""
    path, is_open = _fixed_start(rule)
    if not path:
        return
    named = quoted(".".join(path))
    queue, choices = root, [root]
    for name in path:
        if not choices and not flag(queue["parent"]):
            raise refusal(rule, f"leads to {named}, which is under a leaf")
        found = next((each for each in choices if each["name"].text() == name), None)
        if found is None:
            if not flag(rule["create"]):
                raise refusal(rule, f"leads to {named}, which does not exist")
            return
        queue, choices = found, found["queues"].each()
    if flag(queue["parent"]) != is_open:
        needs = "needs" if is_open else "must not have"
        raise refusal(rule, f"leads to {named}, which {needs} `parent: true`")
