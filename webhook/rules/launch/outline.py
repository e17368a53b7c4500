"""The little that may be kept of a container's command, which can hold source code and secrets.

An outline has the container's `command`, `args` and `env`, cut down so that a job can still replace
each of them. `whole` is the first two together, and `mentions` has the words that excuse a finding.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from webhook.kube.fields import Field, Json
from webhook.rules.launch.launchers import (
    EXCUSES,
    INVOCATIONS,
    MENTION,
    OPERATORS_HOSTFILE,
    PLACE_OPTIONS,
    PROGRAMS,
    SIZE_OPTIONS,
    VARIABLES,
    Launcher,
    launchers_of,
)
from webhook.rules.launch.reading import MOST_CHARACTERS, MOST_ITEMS, text_of, variables_of
from webhook.rules.launch.shell import REFERENCE, UNKNOWN, awaits_script, commands_of

_HIDDEN = "*"  # It stands for literal text, of which the rules ask only whether it is there.
_UNREAD = "$(_unknown)"  # No container sets this, so it reads as unknown again.
_SHELL = ("sh", "-c")
_LAST = "\3"
_MOST_KEPT = 2048  # In characters, since the webhook holds an outline for every runtime.

# A variable is read as unknown, but under its name, because a job may give it another value.
_STAND_IN = UNKNOWN + "\1{}\2"
_PIECE = UNKNOWN + r"(?:\x01(\w+)\x02)?|[^\x00:]+"


def outline_of(container: Field, given: Collection[str]) -> Json:
    """`given` are the variables that the operator adds."""
    command, args = container["command"].texts(), container["args"].texts()
    env, text = dict(variables_of(container)), text_of(container)
    found = (re.search(pattern, text) for pattern in EXCUSES)
    plain = unread({"command": command, "args": args, "mentions": [m[0] for m in found if m]})
    if len(env) > MOST_ITEMS or len(written := " ".join((*command, *args))) > MOST_CHARACTERS:
        return plain
    names = {*env, *given, *re.findall(r"\$[({]?(\w+)", written)}
    stand_ins = [(name, _STAND_IN.format(name)) for name in names if re.fullmatch(r"\w+", name)]
    whole = launchers_of([*command, *args], stand_ins) if re.search(MENTION, written) else ()
    kept = {"command": _before_args(command, stand_ins), "whole": _script(whole)}
    defined = {*env, *given}
    kept = {key: [_with_defined_places(e, defined) for e in words] for key, words in kept.items()}
    words = [word for each in kept.values() for word in each]
    outline = plain | _filled({**kept, "env": _variables_behind(" ".join(words), env, defined)})
    return outline if len(str(outline)) <= _MOST_KEPT else plain


def unread(outline: Json) -> Json:
    """Say only that there is a command, so that no rule concludes that there is none."""
    keys = [key for key in ("command", "args") if outline.get(key)]
    hidden = {key: [_UNREAD] for key in ([*keys, "whole"] if keys else ())}
    return hidden | _filled({"mentions": outline.get("mentions")})


def _filled(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


def _before_args(command: Sequence[str], env: Sequence[tuple[str, str]]) -> list[str]:
    """Return a command that does the same with whichever args follow it."""
    if awaits_script(command):
        return [*_SHELL]
    if not re.search(MENTION, " ".join(command)):
        return []
    alone = launchers_of(command, env)
    if not any(each.words[-1] == _LAST for each in commands_of([*command, _LAST], env, PROGRAMS)):
        return _script(alone)
    if alone:
        return [*_words(alone[0]), _HIDDEN]
    # It stops before the program, so the args may begin with more of the launcher's options.
    return [word for each in launchers_of([*command, _HIDDEN], env) for word in _words(each)]


def _script(launchers: Sequence[Launcher]) -> list[str]:
    lines = [" ".join((*_words(each), _HIDDEN)) for each in launchers]
    return [*_SHELL, "; ".join(lines)] if lines else []


def _words(launcher: Launcher) -> Iterator[str]:
    for name in VARIABLES.values():
        if (value := launcher.environment.get(name)) not in (None, _STAND_IN.format(name)):
            yield f"{name}={_redacted(value or '', is_size=True)}"
    yield from INVOCATIONS[launcher.name]
    for name, value in launcher.options.items():
        if name in SIZE_OPTIONS or name in PLACE_OPTIONS:
            yield f"--{name}={_redacted(value, is_size=name in SIZE_OPTIONS)}"


def _redacted(value: str, *, is_size: bool) -> str:
    def piece(match: re.Match[str]) -> str:
        if match[0].startswith(UNKNOWN):
            return f"$({match[1]})" if match[1] else _UNREAD
        is_number = is_size and re.fullmatch("[0-9]{1,9}", match[0])
        return match[0] if is_number or match[0] == OPERATORS_HOSTFILE else _HIDDEN

    return re.sub(_PIECE, piece, value)


def _only_defined(text: str, defined: Collection[str]) -> str:
    """What follows a dollar sign in a host or an id may be a part of a secret, and no name."""
    return re.sub(REFERENCE, lambda match: match[0] if match[1] in defined else _UNREAD, text)


def _with_defined_places(script: str, defined: Collection[str]) -> str:
    places = rf"--(?:{'|'.join(PLACE_OPTIONS)})=\S+"
    return re.sub(places, lambda match: _only_defined(match[0], defined), script)


def _variables_behind(kept: str, env: Mapping[str, str], defined: Collection[str]) -> list[Json]:
    """Return those that the kept options refer to, and those that torchrun reads by itself."""
    is_size = dict.fromkeys(VARIABLES.values(), True)
    for word in kept.split():
        of_place = word.partition("=")[0].removeprefix("--") in PLACE_OPTIONS
        is_size = dict.fromkeys(re.findall(REFERENCE, word), not of_place) | is_size
    variables = []
    for name, value in reversed(list(env.items())):  # A value can refer only to those before it.
        if name in is_size:
            is_size = dict.fromkeys(re.findall(REFERENCE, value), is_size[name]) | is_size
            marked = re.sub(REFERENCE, lambda match: _STAND_IN.format(match[1]), value)
            shown = _redacted(marked, is_size=is_size[name])
            shown = shown if is_size[name] else _only_defined(shown, defined)
            variables.append({"name": name, "value": shown})
        if len(is_size) > _MOST_KEPT:
            break
    return variables[::-1]
