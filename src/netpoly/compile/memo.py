"""A small cache for things that are large and keyed by arrays."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")

_KEPT = 4


class Memo(Generic[Value]):
    """The few values that were asked for last."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Value] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Return the value for a key, made now if it is not kept."""
        value = self._values.pop(key, None)
        self._values[key] = value = make() if value is None else value
        for stale in list(self._values)[:-_KEPT]:
            self._values.pop(stale, None)
        return value
