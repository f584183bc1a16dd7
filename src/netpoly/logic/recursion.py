"""Recursion that does not use Python's stack."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

_T = TypeVar("_T")

Recursive: TypeAlias = Generator[Any, _T, _T]
"""A function that makes a recursive call by yielding it, and is sent the result."""


def finish(call: Recursive[_T]) -> _T:
    """Run a recursive call, however deep it goes."""
    active = [call]
    result: Any = None
    while active:
        try:
            active.append(active[-1].send(result))
            result = None
        except StopIteration as done:
            active.pop()
            result = done.value
    return result  # type: ignore[no-any-return]
