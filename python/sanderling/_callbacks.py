"""Functions that the runtime calls."""

import weakref
from collections.abc import Callable
from typing import Any


class Callbacks:
    """Owns the functions that C++ holds only weakly.

    The garbage collector cannot see a reference from C++, so a strong one would keep alive for good
    any object that owns a Model or Session and gives it one of its own methods.
    """

    def __init__(self) -> None:
        self._functions: list[Callable[..., Any]] = []

    def add(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """What to give the extension. It works while this object lives."""
        self._functions.append(function)
        proxy: Callable[..., Any] = weakref.proxy(function)
        return proxy
