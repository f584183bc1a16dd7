"""Posterior marginals of many cases."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from netpoly.arrays import FloatArray, offsets_of
from netpoly.circuit import Job, Pass
from netpoly.errors import InputError, listed, warn
from netpoly.files import PathLike
from netpoly.graph import UNOBSERVED, Evidence, Source
from netpoly.graph.states import state_index
from netpoly.progress import Progress, silent
from netpoly.query.case import Case, with_case
from netpoly.query.direct import direct_rows
from netpoly.query.names import ByName, ByVariable
from netpoly.query.splitting import side_by_side
from netpoly.rows import CaseTable, Likeness, Rows, make_frame, open_table, writing_table
from netpoly.rows.table import BATCH_ROWS, Batch, Numbering
from netpoly.rows.writing import Write

Columns: TypeAlias = Sequence[tuple[str, int]]
"""The header `X=x` of each column to write, with its place among the posteriors."""

_NUMBERS_AT_ONCE = 2**22  # posteriors of one batch while streaming: 32 MiB
_ROUNDING = 1e-9  # only rows whose log-evidence is this near 0 can have observed nothing
_TRANSPOSED_ROWS = 256  # a block this tall is turned into columns within the processor's cache


@dataclass(frozen=True, eq=False)
class Posteriors(ByVariable[FloatArray]):
    """A mapping from each asked variable to its posteriors, of shape (rows, states).

    Attributes:
        log_evidence: Shape (rows,). Minus infinity in an impossible row, whose posteriors are NaN.
        probabilities: The posteriors of all the variables side by side; each item is a view of it.
        states: The states of each variable, in the order of its columns.

    >>> from netpoly import Program
    >>> result = Program("0.25::a. b :- a.").infer_many([{"b": True}, {}], "a")
    >>> result.states["a"], result["a"].round(3).tolist()
    (('true', 'false'), [[1.0, 0.0], [0.25, 0.75]])
    """

    log_evidence: FloatArray
    probabilities: FloatArray
    states: ByName[tuple[str, ...]] = field(repr=False)
    _like: Likeness = field(repr=False)

    @cached_property
    def _by_name(self) -> ByName[slice]:
        bounds = offsets_of(list(map(len, self.states.values()))).tolist()
        spans = map(slice, bounds, bounds[1:])
        return ByName(zip(self.states, spans, strict=True), self.states.spell)

    def __getitem__(self, name: str) -> FloatArray:
        return self.probabilities[:, self._by_name[name]]

    def _repr_html_(self) -> str:
        from netpoly.display import notebook

        first = slice(notebook.ROWS_SHOWN)
        rows = np.column_stack([self.log_evidence[first], self.probabilities[first]]).tolist()
        return notebook.table(header(_headers(self.states)), rows, total=len(self.log_evidence))

    def to_frame(self) -> Any:
        """Return `log_evidence` and a column `X=x` for each state, in a frame like the input's."""
        columns = [self.log_evidence, *_columns_of(self.probabilities)]
        names = header(_headers(self.states))
        return make_frame(dict(zip(names, columns, strict=True)), like=self._like)

    def save(self, path: PathLike | None) -> None:
        """Write the table that `to_frame` returns.

        Args:
            path: A CSV, TSV, Parquet or xlsx file, or None for CSV on standard output.

        Raises:
            InputError: The file cannot be written.

        >>> from netpoly import Program
        >>> Program("0.25::a. b :- a.").infer_many([{"b": True}], "a").save("posteriors.csv")
        """
        with writing_table(path, header(_headers(self.states))) as write:
            write([self.log_evidence, *_columns_of(self.probabilities)])

    def to_dict(self) -> dict[str, Any]:
        """Return what `Posterior.to_dict` does, with a list over the rows for each number."""
        columns = iter(self.probabilities.T.tolist())
        tables = {name: dict(zip(own, columns, strict=False)) for name, own in self.states.items()}
        return {"log_evidence": self.log_evidence.tolist(), "marginals": tables}


class Tally(NamedTuple):
    """What a written table holds. `first_impossible` counts rows from 0."""

    rows: int = 0
    impossible: int = 0
    first_impossible: int | None = None

    @classmethod
    def of(cls, log_values: FloatArray) -> Tally:
        """Return the tally of some rows, from their log-probabilities."""
        impossible = np.flatnonzero(log_values == -np.inf)
        first = int(impossible[0]) if len(impossible) else None
        return cls(len(log_values), len(impossible), first)

    def to_dict(self) -> dict[str, Any]:
        """Return `rows` and `impossible`, as `--data` prints them with `--json`."""
        return {"rows": self.rows, "impossible": self.impossible}

    def followed_by(self, later: Tally) -> Tally:
        """Return the tally of these rows and then some others."""
        first = self.first_impossible
        if first is None and later.first_impossible is not None:
            first = self.rows + later.first_impossible
        return Tally(self.rows + later.rows, self.impossible + later.impossible, first)


def open_rows(
    source: Source, rows: Rows, query: Sequence[str] | None, keep_others: bool = False
) -> CaseTable:
    """Open a table of cases, in which queried variables need no column. Warn of unused ones."""
    asked = source.goals if query is None else query
    table = open_table(rows, source.vocabulary(), None, keep_others, asked)
    if table is not rows:
        note_ignored(table)
    return table


def note_ignored(table: CaseTable) -> None:
    """Say which columns of a table are not used."""
    if table.ignored:
        warn(f"columns that name nothing in the model: {listed(list(map(repr, table.ignored)))}")


class Columnwise:
    """Encodes a table for `row_marginals`, without the graph that a program may never need."""

    def __init__(self, case: Case) -> None:
        self.variables = {name: number for number, name in enumerate(case.columns)}
        self.resolve, self.states = case.lowered.resolve, case.lowered.states


def case_batches(
    case: Case, table: CaseTable, numbering: Numbering, rows: int = BATCH_ROWS
) -> Iterator[Batch]:
    """Yield a table's batches, in each row of which the case's open decisions must be made."""
    done = 0
    for batch in table.batches(numbering, rows):
        require_decided(case, table, batch.evidence, done)
        done += len(batch.evidence)
        yield batch


def require_decided(case: Case, table: CaseTable, rows: Evidence, first: int = 0) -> None:
    """Refuse a row that leaves a decision open. The rows are the table's from `first` on."""
    for name in case.lowered.unset:
        for row in np.flatnonzero(rows.states[:, case.columns.index(name)] == UNOBSERVED)[:1]:
            cause = f"the decision {name!r} is not set: every row must give it"
            raise InputError(cause, table.position(first + int(row)))


def table_marginals(case: Case, table: CaseTable) -> tuple[FloatArray, FloatArray]:
    """Return the log-evidence of each row, and the posteriors of the case's query side by side."""
    rows = table.read(Columnwise(case)).evidence
    require_decided(case, table, rows)
    return row_marginals(case, rows)


def row_marginals(case: Case, rows: Evidence) -> tuple[FloatArray, FloatArray]:
    """Return the same for encoded rows, with a column for each of the case's `columns`."""
    if len(rows) and (result := direct_rows(case, rows.states)):
        return result.log_value, result.states
    return side_by_side(case, partial(_marginals, rows))


def _marginals(rows: Evidence, case: Case) -> tuple[FloatArray, FloatArray]:
    rows = replace(rows, variables=case.variables(case.columns))  # each part has its own numbers
    targets = case.variables(case.query)
    if not len(rows):
        return np.empty(0), np.empty((0, case.lowered.graph.sizes[targets].sum()))
    result = case.circuit.run(Job(Pass.MARGINALS, with_case(case, rows), targets))
    if not case.observed and not case.soft and case.sums_to_one:
        near = np.flatnonzero(result.log_value > -_ROUNDING)
        result.log_value[near[(rows.states[near] == UNOBSERVED).all(axis=1)]] = 0.0
    return result.log_value, result.states


def header(columns: Iterable[str]) -> list[str]:
    """Return the column names of a table of posteriors."""
    return ["log_evidence", *columns]


def _headers(states: Mapping[str, Sequence[str]]) -> list[str]:
    return [f"{name}={state}" for name, own in states.items() for state in own]


def written_columns(case: Case, only: Iterable[tuple[str, object]] | None) -> Columns:
    """Return the columns for some names, each with a state or None for all; by default, all."""
    states = case.states(case.query)
    wanted: set[str] = set()
    for written, state in only or ():
        for name in case.lowered.answers([written], ()):
            if name not in states:
                raise InputError(f"`only` names {name!r}, which is not in the query")
            own = states[name]
            chosen = own if state is None else [own[state_index(name, own, state)]]
            wanted.update(_headers({name: chosen}))
    return [(text, i) for i, text in enumerate(_headers(states)) if only is None or text in wanted]


def write_posteriors(
    case: Case,
    table: CaseTable,
    path: PathLike | None,
    columns: Columns,
    progress: Progress = silent,
) -> Tally:
    """Stream a table through the circuit, and write one row for each of its rows."""
    width = 1 + len(_headers(case.states(case.query))) + len(table.names)
    step, tally = min(BATCH_ROWS, 1 + _NUMBERS_AT_ONCE // width), Tally()
    progress("table", 0.0, 1.0)
    with writing_table(path, header(text for text, _ in columns)) as write:
        for batch in case_batches(case, table, Columnwise(case), step):
            tally = tally.followed_by(_write_batch(case, batch.evidence, columns, write))
            progress("table", batch.done, 1.0)
    return tally


def _write_batch(case: Case, rows: Evidence, kept: Columns, write: Write) -> Tally:
    log_evidence, probabilities = row_marginals(case, rows)
    columns = _columns_of(probabilities)
    write([log_evidence, *(columns[place] for _, place in kept)])
    return Tally.of(log_evidence)


def _columns_of(table: FloatArray) -> Sequence[FloatArray]:
    if table.flags.f_contiguous:
        return list(table.T)
    columns = np.empty(table.shape[::-1])
    for start in range(0, len(table), _TRANSPOSED_ROWS):
        rows = slice(start, start + _TRANSPOSED_ROWS)
        columns[:, rows] = table[rows].T
    return list(columns)
