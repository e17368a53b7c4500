"""`status -o html`: one page that needs no other file and runs no script."""

from importlib.resources import files

import jinja2

from webhook.cli.reports.status import wording
from webhook.model.wording import counted, printable
from webhook.overview.gpus import spoken
from webhook.overview.status import Status
from webhook.version import __version__


def status_as_html(status: Status) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(gpus=spoken, counted=counted)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(status=status, say=wording, version=__version__)
