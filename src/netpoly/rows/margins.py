"""Rows of headers, units, totals and notes, which pass for cases if no model names the states."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import reduce

import numpy as np

from netpoly.errors import InputError
from netpoly.rows.cells import fold, is_missing
from netpoly.rows.columns import Column
from netpoly.rows.numerals import numbers_of
from netpoly.rows.table import CaseTable
from netpoly.rows.totals import CAUSE, TotalsWatch

_FEW_ROWS = 5
_TAIL_ROWS = 100
_TOTALS = ("total", "totals", "grand total", "sum", "average", "mean")
_SENTENCE = re.compile(r"[^\W\d]: |\S+ \S+ \S")


def refuse_margins(table: CaseTable, columns: Mapping[str, Column], labels: Column) -> None:
    """Refuse a repeated header, and a row of units, a footnote, or totals by sum or by label."""
    if len(columns) > 1 and all(name in column.texts for name, column in columns.items()):
        heads = (column.codes == column.texts.index(name) for name, column in columns.items())
        if (again := reduce(np.logical_and, heads)).any():
            cause = "this row repeats the header, as where files were joined; remove it"
            raise InputError(cause, table.position(int(again.argmax())))
    if len(labels.codes) <= _FEW_ROWS:
        return
    if sum(map(_heads_numbers, columns.values())) > 1:
        cause = "this row has words above columns of numbers; if they are units, remove it"
        raise InputError(cause, table.position(0))
    if fold(_alone(labels, -1)).rstrip(":") in _TOTALS:
        raise InputError(CAUSE, table.position(len(labels.codes) - 1))
    last = [
        c for c in columns.values() if c.codes[-1] >= 0 and not is_missing(c.texts[c.codes[-1]])
    ]
    if len(columns) > len(last) == 1 and _SENTENCE.search(_alone(last[0], -1)):
        cause = "this row seems to hold a note, and not a case; remove it"
        raise InputError(cause, table.position(len(labels.codes) - 1))
    suspects = [index for index, column in enumerate(columns.values()) if _ends_high(column)]
    if (row := TotalsWatch(suspects).find(list(columns.values()))) is not None:
        raise InputError(CAUSE, table.position(row))


def _ends_high(column: Column) -> bool:
    """Return whether one of the last few cells holds a number greater than those just above."""
    last = [column.texts[code] if code >= 0 else "" for code in column.codes[-_TAIL_ROWS:].tolist()]
    return bool(np.nan_to_num(np.abs(numbers_of(last))).argmax() >= len(last) - _FEW_ROWS)


def _alone(column: Column, row: int) -> str:
    """Return a cell's text if no other cell has it."""
    code = column.codes[row]
    is_alone = code >= 0 and np.count_nonzero(column.codes == code) == 1
    return column.texts[code] if is_alone and not is_missing(column.texts[code]) else ""


def _heads_numbers(column: Column) -> bool:
    if not (first := _alone(column, 0)) or not np.isnan(numbers_of([first])[0]) or "," in first:
        return False
    words = (column.texts[code] for code in np.flatnonzero(np.isnan(numbers_of(column.texts))))
    return len(column.texts) > 2 and all(word == first or is_missing(word) for word in words)
