"""Code that is imported when it is first called.

Most checks meet one kind and one scheduler, and importing the others would take longer than the
review. So the larger integrations keep their code behind a module `hooks`, which is deferred.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

_MODULES: list[str] = []


class Deferred:
    """Stands for a module of functions."""

    def __init__(self, module: str) -> None:
        self._module = module
        _MODULES.append(module)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = cache(lambda: getattr(import_module(self._module), name))
        return lambda *arguments, **keywords: function()(*arguments, **keywords)


def import_deferred() -> None:
    for module in _MODULES:
        import_module(module)
