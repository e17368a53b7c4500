"""An object's conditions."""

from typing import Any

from webhook.kube.fields import Json
from webhook.kube.patch import get


def conditions_of(obj: Any) -> list[Json]:
    listed = get(obj, ("status", "conditions"))
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
