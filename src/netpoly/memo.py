"""A small cache for things that are large and keyed by arrays."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(Generic[Value]):
    """The few values that were asked for last."""

    def __init__(self, kept: int = 4) -> None:
        self._kept = kept
        self._values: dict[Hashable, Value] = {}

    def __reduce__(self) -> tuple[type[Memo[Value]], tuple[int]]:
        """A copy or a pickle starts empty: the values may hold addresses of this process."""
        return Memo, (self._kept,)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def shed(self, room: float, weight: Callable[[Value], float]) -> None:
        """Forget all but the latest values that together weigh no more than `room`."""
        for key, value in reversed(list(self._values.items())):
            if (room := room - weight(value)) < 0:
                self._values.pop(key, None)

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Return the value for a key, made now if it is not kept."""
        value = self._values.pop(key, None)
        self._values[key] = value = make() if value is None else value
        for stale in list(self._values)[: -self._kept]:
            self._values.pop(stale, None)
        return value
