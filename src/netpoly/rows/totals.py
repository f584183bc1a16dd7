"""Rows that add up those above them, whatever their label."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from netpoly.rows.cells import is_missing
from netpoly.rows.columns import EMPTY, Column
from netpoly.rows.numerals import numbers_of

CAUSE = "this row seems to hold totals, and not a case; remove it"

_ROUNDING = 1e-3  # a sheet adds up the digits that it does not show
_FEWEST_TERMS = 8  # in all of a row's sums; one of fewer may be chance
_LEAST_SHARE = 0.3  # of a row's numbers; in a wide table of small counts, a few are sums by chance


class TotalsWatch:
    """Follows the sums of some columns of numbers through one file."""

    def __init__(self, numeric: Iterable[int]) -> None:
        self._above = dict.fromkeys(numeric, (0.0, 0))

    def find(self, columns: Sequence[Column]) -> int | None:
        """Take in some more rows, and return one whose cells are mostly sums or else empty."""
        sums, terms = Counter[int](), Counter[int]()
        for index in self._above:
            if found := self._sum_in(index, columns[index]):
                sums[found[0]] += 1
                terms[found[0]] += found[1]
        for row in sums:
            empty = sum(codes[row] == EMPTY or is_missing(t[codes[row]]) for t, codes in columns)
            cells = [texts[codes[row]] for texts, codes in columns if codes[row] != EMPTY]
            numbers = np.count_nonzero(np.nan_to_num(numbers_of(cells)))
            is_sure = terms[row] >= _FEWEST_TERMS and sums[row] >= _LEAST_SHARE * numbers
            if is_sure and (2 * (sums[row] + empty) > len(columns) or sums[row] > 2):
                return row
        return None

    def _sum_in(self, index: int, column: Column) -> tuple[int, int] | None:
        """Return the row of the largest number if that is the sum so far, and of how many terms."""
        numbers = np.append(numbers_of(column.texts), 0.0)
        numbers[~(np.abs(numbers) < 1e200)] = 0.0
        if not numbers.any() or not len(column.codes):
            return None
        cells, (total, count) = numbers[column.codes], self._above[index]
        self._above[index] = total + float(cells.sum()), count + int(np.count_nonzero(cells))
        row = int(np.abs(cells).argmax())
        total, count = total + cells[:row].sum(), count + int(np.count_nonzero(cells[:row]))
        is_sum = count > 2 and total and math.isclose(total, cells[row], rel_tol=_ROUNDING)
        return (row, count) if is_sum else None
