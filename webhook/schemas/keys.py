"""What to say about a key that its schema does not list."""

from collections import deque
from collections.abc import Mapping

from webhook.kube.fields import Field, Json, Path, dotted
from webhook.model.finding import Problem
from webhook.model.wording import closest, listed, quoted
from webhook.schemas.pod import POD_TYPE
from webhook.schemas.vocabulary import PRESERVE


def unlisted_key(
    at: Field, parent: Json, root: Json, kind: str, is_ours: bool, advice: Mapping[str, str]
) -> Problem | None:
    """`parent` is the schema of the key's mapping, and `root` that of the whole object."""
    key, known = str(at.path[-1]), parent.get("properties", {})
    message = f"{kind} has no field {quoted(key)}"
    message += f" in {dotted(at.path[:-1])}" if at.path[:-1] else " at the top level"
    close = closest(key, known)
    if parent.get(PRESERVE):
        # A CRD means that any key will do. We mean that we may not know them all.
        is_certain = close is not None and _stem(close) == _stem(key)
        is_certain |= POD_TYPE in parent and close is not None and _is_one_letter_off(key, close)
        if POD_TYPE in parent and not is_certain and (home := _home_in_pod(at.path, root)):
            hint = f"It belongs at {dotted(home)}."
            return Problem(at, f"{message}, as far as gangkeeper knows", hint, certain=False)
        if not is_ours or not close or abs(len(close) - len(key)) > 2:
            return None
        message = message if is_certain else f"{message}, as far as gangkeeper knows"
        return Problem(at, message, f'Did you mean "{close}"?', certain=is_certain)

    home = _home_of(key, parent, at.path[:-1]) or _home_of(key, root, ())
    if advised := advice.get(dotted(at.path)) or advice.get(key):
        hint = advised
    elif home and not (close and _stem(close) == _stem(key)):
        hint = f"It belongs at {dotted(home)}."
    elif close:
        hint = f'Did you mean "{close}"?'
    else:
        hint = f"Remove it. The fields here are: {listed(sorted(known))}."
    return Problem(at, message, hint)


def _stem(key: str) -> str:
    """No API has two fields that differ only in what this drops."""
    return key.lower().replace("_", "").replace("-", "").removesuffix("s")


def _is_one_letter_off(key: str, known: str) -> bool:
    """Kubernetes would not add a long field that is another with one letter more or less."""
    short, long = sorted((key, known), key=len)
    without_one = (long[:at] + long[at + 1 :] for at in range(len(long)))
    return len(known) > 5 and len(long) == len(short) + 1 and short in without_one


def _home_in_pod(path: Path, root: Json) -> Path | None:
    """Look under the key's own mapping, and then under each of the pod's mappings around it."""
    around, schema = [], root
    for depth, step in enumerate(path[:-1], 1):
        inner = schema.get("items") or schema.get("additionalProperties") or {}
        schema = schema.get("properties", {}).get(step, inner)
        around += [(schema, path[:depth])] if POD_TYPE in schema else []
    homes = (_home_of(str(path[-1]), schema, at) for schema, at in reversed(around))
    return next(filter(None, homes), None)


def _home_of(key: str, schema: Json, path: Path) -> Path | None:
    """The closest place under a mapping where a key does exist: it may be indented wrongly."""
    pending = deque([(schema, path)])
    while pending:
        inner, at = pending.popleft()
        if POD_TYPE in inner.get("items", ()):
            inner, at = inner["items"], (*at, 0)
        properties = inner.get("properties", {})
        if key in properties:
            return (*at, key)
        if len(at) < len(path) + 3:
            pending += ((child, (*at, name)) for name, child in properties.items())
    return None
