"""The YAML that Ray's objects hold inside a string."""

from typing import Any

from webhook.kube.fields import Field
from webhook.kube.yaml.reader import BadSyntax, Unreadable, read_documents

_MOST_CHARACTERS = 16_384


def embedded_yaml(at: Field) -> Any:
    """Return None for a text that is empty or that we do not read, and a broken one as it is."""
    text = at.text()
    if not text.strip() or len(text) > _MOST_CHARACTERS:
        return None
    try:
        return next((each.value for each in read_documents(text.encode(errors="replace"))), None)
    except Unreadable as error:
        return text if isinstance(error, BadSyntax) else None
