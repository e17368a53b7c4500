"""The commands that a container is certain to run, read through `sh -c` and literal variables."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile

from webhook.structs import Struct

UNKNOWN = "\0"  # It stands in a word for whatever only the running container knows.
REFERENCE = r"(?<!\$)\$\((\w+)\)"  # The kubelet expands these.

_SHELLS = ("sh", "bash", "dash", "ash", "zsh")
_WRAPPERS = ("exec", "env", "nohup", "time", "command")
_OPENING = ("if", "case", "for", "while", "until", "select", "{")
_CLOSING = ("fi", "esac", "done", "}")
_LEADING = ("then", "else", "elif", "do", "!")
_KEYWORDS = frozenset((*_OPENING, *_CLOSING, *_LEADING))
_TESTS = ("[", "[[", "test", "grep")
_DECLARING = ("export", "declare", "readonly", "local")
_SETTING = ("read", "unset", "getopts", "printf", "mapfile")
_OPAQUE = ("source", ".", "eval", "let")  # These can set any variable.
_ASSIGNMENT = r"([A-Za-z_]\w*)(\+?)=(.*)"
_COMPUTED = r"\$\(\([^()]*\)\)|\$\([^()]*\)|`[^`]*`|\$\{(?!\w+\})[^{}]*\}|\$#"
_WITH_DEFAULT = r"\$\{(\w+):?[-=?][^{}]*\}"  # The image may set what the pod leaves unset.
_HASH_IN_WORD = r"""(?<=[^\s;&|('"])#"""  # To shlex it would start a comment.
_HERE_DOCUMENT = r"""(?<!<)<<-? *(['"]?)(\w+)\1(?!\S)"""
_DEEPEST = 4
_MOST_CHARACTERS = 65_536  # With all that variables expand to.


class Command(Struct, frozen=True):
    words: Sequence[str]  # The first is the program's name, without its folder.
    environment: Mapping[str, str]


def commands_of(
    argv: Sequence[str], variables: Sequence[tuple[str, str]], programs: str
) -> list[Command]:
    """Return the commands whose program matches a pattern. `variables` are the container's env."""
    shell, found = _Shell(programs), []
    with suppress(ValueError):  # What came before an open quote, or before the bound, still runs.
        for name, value in variables:
            shell.exported[name] = shell.values[name] = shell.as_kubelet(value)
        words = [shell.as_kubelet(word) for word in argv]
        for command in shell.run(words, words, {}):
            found.append(command)
    return found


def _lines_of_code(script: str) -> Iterator[str]:
    """Leave out here-documents and lines of comment, whose text shlex would take for code."""
    lines = iter(script.split("\n"))
    for line in lines:
        if line.lstrip().startswith("#"):
            yield ""
        elif opening := re.search(_HERE_DOCUMENT, line):
            yield line[: opening.start()] + line[opening.end() :]
            if opening[2] not in map(str.strip, lines):  # This skips to the closing line.
                return
        else:
            yield line


def _simple_commands(script: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each with the operators before it. An unusual here-document ends the reading."""
    script = "\n".join(_lines_of_code(script)).replace("\\\n", "")
    for _ in range(_DEEPEST):
        script = re.sub(_COMPUTED, UNKNOWN, re.sub(_WITH_DEFAULT, r"${\1}", script))
    script = re.sub(_HASH_IN_WORD, UNKNOWN, script)
    # To shlex a line break is only a space, and a comment swallows it.
    lexer = shlex.shlex(script.replace("\n", "\n;") + "\n;", posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    operators, words = "", list[str]()
    for token in lexer:
        if not token or token.strip(lexer.punctuation_chars):
            words.append(token.replace("\n;", "\n"))
        elif "<<" in token and "<<<" not in token:
            return
        elif "<" in token or ">" in token:
            lexer.get_token()
        elif words:
            yield operators, words
            operators, words = token, []
        else:
            operators += token


def _script_index(words: Sequence[str]) -> int | None:
    """Find what a shell is given with -c. Return None if it runs a file."""
    has_script = False
    for index, word in enumerate(words[1:], 1):
        if word.startswith("-"):
            has_script |= not word.startswith("--") and "c" in word
        elif word != "pipefail":
            return index if has_script else None
    return None


def awaits_script(words: Sequence[str]) -> bool:
    """Return whether this is a shell that will run the next word."""
    is_shell = bool(words) and words[0].rpartition("/")[2] in _SHELLS
    return is_shell and _script_index([*words, UNKNOWN]) == len(words)


class _Shell:
    def __init__(self, programs: str) -> None:
        self.values: dict[str, str] = {}
        self.exported: dict[str, str] = {}
        self._programs = programs
        self._unsure: set[str] = set()  # Variables that are set in a branch, a loop or a function.
        self._left = _MOST_CHARACTERS

    def _spend(self, text: str) -> str:
        self._left -= len(text) + 1
        if self._left < 0:
            raise ValueError("the command is too long to read")
        return text

    def _value(self, match: re.Match[str]) -> str:
        return self._spend(self.values.get(match[1].strip("{}")) or UNKNOWN)

    def as_kubelet(self, text: str) -> str:
        return re.sub(REFERENCE, self._value, text) if "$(" in text else text

    def _expanded(self, word: str) -> str:
        return re.sub(r"\$(\w+|\{\w+\}|)", self._value, word) if "$" in word else word

    def _fields(self, word: str) -> list[str]:
        is_variable = word.startswith("$") and re.fullmatch(r"\$(\w+|\{\w+\})", word)
        return self._expanded(word).split() if is_variable else [self._expanded(word)]

    def _set(self, name: str, value: str, *, exports: bool = False) -> None:
        self.values[name] = value = UNKNOWN if name in self._unsure else value
        if exports or name in self.exported:
            self.exported[name] = value

    def run(
        self, words: Sequence[str], written: Sequence[str], own: dict[str, str], depth: int = 0
    ) -> Iterator[Command]:
        """`written` are the words before expansion, and `own` is set for this command alone."""
        for start, word in enumerate(words):
            if assigned := re.fullmatch(_ASSIGNMENT, word, re.DOTALL):
                own[assigned[1]] = UNKNOWN if assigned[2] else assigned[3]
            elif (program := word.rpartition("/")[2]) not in _WRAPPERS:
                rest = [program, *words[start + 1 :]]
                break
        else:
            return
        if re.fullmatch(self._programs, program):
            self._spend(" " * len(self.exported))
            yield Command(rest, self.exported | own)
        elif program in _SHELLS and depth < _DEEPEST and (index := _script_index(rest)):
            self._spend(" " * len(self.values))
            outer = self.values, self.exported
            self.values, self.exported = self.exported | own, self.exported | own
            # Which quotes the script had is lost, so its variables are left to the inner shell.
            script = written[start + index] if len(written) == len(words) else rest[index]
            yield from self._read(self._spend(script), depth + 1)
            self.values, self.exported = outer

    def _read(self, script: str, depth: int) -> Iterator[Command]:
        blocks, brackets, is_branch, was_test = 0, 0, False, False
        for operators, words in _simple_commands(script):
            brackets = max(brackets + operators.count("(") - operators.count(")"), 0)
            was_test |= ")" in operators
            is_branch = "||" in operators or ("&&" in operators and (is_branch or was_test))
            was_test = words[0] in (*_TESTS, "!") or words[-1] == "]]"
            if "((" in operators:  # Arithmetic can change any variable that it names.
                self._forget(re.findall(r"\w+", " ".join(words)))
            if words[0] == "function":
                words = words[2:]
            keywords = list(takewhile(_KEYWORDS.__contains__, words))
            words = words[len(keywords) :]
            for keyword in keywords:
                blocks = max(blocks + (keyword in _OPENING) - (keyword in _CLOSING), 0)
                self._forget(words[:1] if keyword in ("for", "select") else [])
            is_sure = not (blocks or brackets or is_branch)
            if not is_sure and (words[:1] == ["exec"] or words in (["exit"], ["exit", "0"])):
                return  # Some pods may be meant to get no further.
            if words:
                yield from self._command(words, depth, is_sure=is_sure)

    def _forget(self, names: Sequence[str]) -> None:
        self._unsure.update(names)
        for name in names:
            self._set(name, UNKNOWN)

    def _command(self, words: list[str], depth: int, *, is_sure: bool) -> Iterator[Command]:
        assignments = [re.fullmatch(_ASSIGNMENT, word, re.DOTALL) for word in words]
        names_are_computed = any(word.startswith((UNKNOWN, "$")) for word in words)
        if words[0] in _OPAQUE or (words[0] in _DECLARING and names_are_computed):
            self._spend(" " * len(self.values))
            self.values, self.exported = {}, dict.fromkeys(self.exported, UNKNOWN)
        elif words[0] in _SETTING:
            self._forget(words[1:])
        elif not is_sure:
            self._forget([each[1] for each in assignments if each])
        elif words[0] in _DECLARING or all(assignments):
            for each in filter(None, assignments):
                value = UNKNOWN if each[2] else self._expanded(each[3])
                self._set(each[1], value, exports=words[0] == "export")
        else:
            expanded = [field for word in words for field in self._fields(word)]
            yield from self.run(expanded, words, {}, depth)
