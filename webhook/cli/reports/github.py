"""`-o github`: workflow commands, which GitHub shows as annotations on a pull request."""

from click import unstyle

from webhook.cli.manifests import repository_path
from webhook.cli.reports.run import Run
from webhook.cli.reports.text import remarks
from webhook.model.wording import printable

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def as_github(run: Run) -> str:
    lines = [
        _command("error", "input", error.file, error.line, error.cause) for error in run.errors
    ]
    for checked, finding in run.findings:
        file, line = checked.manifest.file, checked.manifest.line_of(finding.path)
        message = f"{checked.title}: {finding.field}: {finding.sentence}"
        message = f"{checked.cause}. {message}" if checked.cause else message
        lines.append(_command(_COMMANDS[finding.severity], finding.rule, file, line, message))
    # The runner also takes `##[command]` from anywhere in an ordinary line.
    lines += (unstyle(remark).replace("##[", "## [") for remark in remarks(run))
    return "\n".join(lines) + "\n"


def _command(name: str, title: str, file: str, line: int | None, message: str) -> str:
    place = {"file": path, "line": line} if (path := repository_path(file)) else {}
    properties = ",".join(
        f"{key}={str(value).translate(_IN_PROPERTY)}"
        for key, value in {**place, "title": f"gangkeeper {title}"}.items()
        if value
    )
    return f"::{name} {properties}::{printable(message).translate(_IN_MESSAGE)}"
