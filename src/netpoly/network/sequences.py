"""A table with a row for each step, as sequences of a dynamic network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from netpoly.arrays import FloatArray, IntArray, StateArray, int_array, offsets_of, ranges
from netpoly.errors import InputError, Position, suggestion
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.network.definition import Definition
from netpoly.network.lowering import LoweredNetwork
from netpoly.network.timeline import split_lag
from netpoly.rows import CaseTable
from netpoly.rows.cells import fold
from netpoly.rows.numerals import numbers_of

_CLOCKS = ("t", "time", "step")


@dataclass(frozen=True, eq=False)
class Sequences:
    """States are in the order of the timeline's lists.

    Attributes:
        steps: Of the repeated variables, with a row for each step, one sequence after another.
        static: Of the static variables, with a row for each sequence; likewise `final`.
        offsets: Where each sequence starts in `steps`, and then where the last one ends.
        rows: The table's row for each row of `steps`.
        weights: One for each sequence.
        unused: The headers of the table's other columns.
    """

    steps: StateArray
    static: StateArray
    final: StateArray
    offsets: IntArray
    rows: IntArray
    weights: FloatArray
    unused: list[str]

    @property
    def lengths(self) -> IntArray:
        """The number of steps of each sequence."""
        return np.diff(self.offsets)

    def evidence(self, chosen: IntArray, steps: int) -> Evidence:
        """Return some sequences as rows over the network unrolled for at least as many steps."""
        lengths = self.lengths[chosen]
        cells = np.full((len(chosen), steps, self.steps.shape[1]), UNOBSERVED, np.int16)
        cells[np.arange(steps) < lengths[:, None]] = self.steps[
            ranges(self.offsets[chosen], lengths)
        ]
        states = np.hstack(
            [self.static[chosen], cells.reshape(len(chosen), -1), self.final[chosen]]
        )
        seen = np.flatnonzero((states != UNOBSERVED).any(axis=0))
        return Evidence(seen, np.asfortranarray(states[:, seen]))


def _column_named(table: CaseTable, headers: list[str], name: str | None) -> str | None:
    """Return the header of the column that tells sequences apart."""
    where = Position(str(table.paths[0])) if table.paths else None
    if name is None:
        for header in headers:
            raise InputError(
                "the network is dynamic: say which column names each row's sequence, as in "
                f"--sequence {header} (sequence= in Python). A table with no other columns than "
                "the model's is one sequence",
                where,
            )
        return None
    alike = [header for header in headers if fold(header) == fold(name)]
    if not alike:
        if fold(name) in map(fold, table.names):
            raise InputError(
                f"the column {name!r} is a variable, so it cannot name the sequences", where
            )
        raise InputError(f"no column {name!r} for the sequences{suggestion(name, headers)}", where)
    return name if name in alike else alike[0]


def read_sequences(
    network: Definition, table: CaseTable, column: str | None, is_single: bool = False
) -> Sequences:
    """Read a table that keeps its other columns. Rows with one text in `column` are a sequence.

    Steps are in the order of the rows. With no column, all rows are one sequence; unless it
    `is_single`, a column that might name several is then refused.
    """
    timeline, numbering = network.require_timeline(), LoweredNetwork(network, {})
    batches = list(table.batches(numbering))
    headers = [header for header in batches[0].others if header.strip()]
    clocks = [header for header in headers if fold(header) in _CLOCKS and header != column]
    headers = [header for header in headers if header not in clocks]
    column = None if is_single else _column_named(table, headers, column)

    def texts(header: str) -> list[str]:
        return [text.strip() for batch in batches for text in batch.others[header].texts()]

    count = sum(len(batch.evidence) for batch in batches)
    states = np.full((count, len(network.variables)), UNOBSERVED, np.int16)
    cells = np.concatenate([batch.evidence.states for batch in batches])
    given = with_decisions(network, table, Evidence(batches[0].evidence.variables, cells))
    states[:, given.variables] = given.states
    owners = np.zeros(count, np.int64)
    if column is not None and count:
        owners = _numbered(texts(column), table)
    rows, offsets = np.argsort(owners, kind="stable"), offsets_of(np.bincount(owners))
    states = states[rows]
    for clock in clocks if count else ():
        goes_back = (np.diff(numbers_of(texts(clock))[rows]) <= 0) & (np.diff(owners[rows]) == 0)
        if goes_back.any():
            cause = (
                f"{clock!r} does not rise here, but a sequence's rows must be its steps in order"
            )
            raise InputError(cause, table.position(int(rows[goes_back.argmax() + 1])))

    def refuse(what: str, differs: np.ndarray) -> NoReturn:
        cause = f"{what} must be the same in all rows of a sequence"
        raise InputError(cause, table.position(int(rows[differs.argmax()])))

    def once(names: Sequence[str]) -> StateArray:
        cells = states[:, [numbering.variables[name] for name in names]]
        shared: StateArray = np.maximum.reduceat(cells, offsets[:-1]) if count else cells
        for name, differs in zip(
            names, (cells != shared[owners[rows]]).T & (cells.T >= 0), strict=True
        ):
            if differs.any():
                refuse(f"{name!r} is static, so it", differs)
        return shared

    by_row = np.concatenate(
        [np.ones(len(b.evidence)) if b.weights is None else b.weights for b in batches]
    )
    weights = by_row[rows[offsets[:-1]]]
    if (differs := by_row[rows] != weights[owners[rows]]).any():
        refuse("the weight", differs)
    steps = states[:, [numbering.variables[name] for name in timeline.repeated]]
    unused = [header for header in headers if header != column]
    return Sequences(
        steps, once(timeline.static), once(timeline.final), offsets, rows, weights, unused
    )


def with_decisions(network: Definition, table: CaseTable, rows: Evidence) -> Evidence:
    """Return a table's rows with every decision made. One that no table reads may be anything."""
    read = {
        p for n, node in network.nodes.items() if n not in network.decisions for p in node.parents
    }
    read |= {split_lag(parent)[0] for parent in read}
    for name in network.decisions:
        variable = list(network.variables).index(name)
        is_own = rows.variables == variable
        made = rows.states[:, is_own].max(axis=1, initial=UNOBSERVED)
        if name in read and (made == UNOBSERVED).any():
            cause = f"the decision {name!r} has no table, so every row must give it"
            raise InputError(cause, table.position(int(made.argmin())))
        others = rows.columns(~is_own)
        states = np.column_stack([others.states, np.maximum(made, 0)])
        rows = Evidence(np.append(others.variables, variable), states)
    return rows


def _numbered(texts: list[str], table: CaseTable) -> IntArray:
    numbers: dict[str, int] = {}
    owners = int_array([numbers.setdefault(text, len(numbers)) for text in texts])
    if "" in numbers:
        raise InputError("this row names no sequence", table.position(texts.index("")))
    return owners
