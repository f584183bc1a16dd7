"""Columns of interval variables whose numbers may really be the indices of the states."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from netpoly.errors import InputError, Position
from netpoly.graph.intervals import Intervals, intervals_of
from netpoly.rows.cells import is_missing
from netpoly.rows.columns import Column
from netpoly.rows.numerals import numbers_of


class IndexWatch:
    """Follows such columns through a table. One is cleared by any cell that is not an index."""

    def __init__(self, names: Sequence[str], states: Sequence[tuple[str, ...]]) -> None:
        self._names, self._states = names, states
        self._watched: dict[int, tuple[Intervals, set[float]]] = {
            index: (intervals, set())
            for index, intervals in enumerate(map(intervals_of, states))
            if intervals and len(intervals.states) > 1 and not intervals.hold_small_numbers
        }

    def is_doubtful_after(self, columns: Sequence[Column]) -> bool:
        """Take in some more rows, and return whether a column would be refused if they were all."""
        for index, (intervals, seen) in list(self._watched.items()):
            texts = columns[index].used()
            numbers = numbers_of(texts)
            others = np.flatnonzero(~np.isin(numbers, np.arange(len(intervals.states) + 1)))
            if all(is_missing(texts[other]) for other in others.tolist()):
                seen.update(numbers[~np.isnan(numbers)].tolist())
            else:
                del self._watched[index]
        return any(map(self._is_doubtful, self._watched))

    def _is_doubtful(self, index: int) -> bool:
        """Indices count from 0. That they count from 1 is believed only if all of them occur."""
        intervals, seen = self._watched[index]
        count, held = len(intervals.states), set(intervals.holding(list(seen)).tolist())
        are_indices = count not in seen or seen == set(range(1, count + 1))
        return are_indices and len(held) == 1 and min(held) >= 0 and seen != held

    def refuse_doubtful(self, position: Position) -> None:
        """Raise InputError if the numbers of a column could be indices, and lie in one interval."""
        for index in filter(self._is_doubtful, self._watched):
            intervals, seen = self._watched[index]
            state = self._states[index][intervals.holding([min(seen)])[0]]
            raise InputError(
                f"the column {self._names[index]!r} is ambiguous: its numbers "
                f"({', '.join(f'{number:g}' for number in sorted(seen))}) all lie in the state "
                f"{state!r}, but could be the indices of the states; write the states' names",
                position,
            )
