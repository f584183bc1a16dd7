"""Many complete rows: samples, or the cases of a table with their empty cells filled in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netpoly.arrays import FloatArray, StateArray
from netpoly.files.overwriting import refuse_replacing
from netpoly.query.batch import case_batches
from netpoly.query.case import Case, with_case
from netpoly.query.explanation import world_variables
from netpoly.query.names import ByName
from netpoly.query.search import best_settings
from netpoly.rows.table import BATCH_ROWS, CaseTable

if TYPE_CHECKING:
    from pathlib import Path

    from netpoly.files import PathLike
    from netpoly.rows import Likeness
    from netpoly.rows.typed import Typed

_CELLS_AT_ONCE = 2**24


@dataclass(frozen=True, eq=False)
class Assignments:
    """A state of some variables in each row. `rows["X"]` is an array of the names of X's states.

    Attributes:
        states: The states of each variable, in the order of the columns.
        codes: Shape (rows, variables): numbers of states, or -1 where a cell is empty.
        log_probability: Of each row's explanation; minus infinity if its evidence is impossible.
            None for samples.
        others: Columns of the input that name nothing in the model.
        like: The kind of frame that the rows came in, and its index.
        read_from: The files that the rows came from, which `save` will not replace.

    >>> from netpoly import Program
    >>> rows = Program("0.25::a. b :- a.").sample(2, "a", {"b": True})
    >>> len(rows), rows["a"].tolist(), rows.to_dict()
    (2, ['true', 'true'], {'assignments': {'a': ['true', 'true']}})
    """

    states: ByName[tuple[str, ...]]
    codes: StateArray
    log_probability: FloatArray | None = None
    others: Mapping[str, Typed] = field(default_factory=dict)
    like: Likeness | None = field(default=None, repr=False)
    read_from: tuple[Path, ...] = field(default=(), repr=False)

    @classmethod
    def concatenate(
        cls, chunks: Iterable[Assignments], like: Likeness | None = None
    ) -> Assignments:
        """Join one or more chunks, leaving out their `others`."""
        parts = list(chunks)
        logs = [part.log_probability for part in parts if part.log_probability is not None]
        codes = np.concatenate([part.codes.T for part in parts], axis=1).T
        joined = np.concatenate(logs) if logs else None
        return cls(parts[0].states, codes, joined, like=like, read_from=parts[0].read_from)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, name: str) -> NDArray[np.object_]:
        names = np.array([*self.states[name], None], dtype=object)
        return names[self.codes[:, self._places[name]]]

    def __contains__(self, name: object) -> bool:
        return name in self.states

    @cached_property
    def _places(self) -> ByName[int]:
        return ByName(zip(self.states, count()), self.states.spell)

    def to_dict(self) -> dict[str, Any]:
        """Return `assignments`, a list of states for each variable, and any `log_probability`."""
        found = {"assignments": {name: self[name].tolist() for name in self.states}}
        logs = self.log_probability
        return found if logs is None else {**found, "log_probability": logs.tolist()}

    def _repr_html_(self) -> str:
        from netpoly.display import notebook

        first = Assignments(self.states, self.codes[: notebook.ROWS_SHOWN])
        columns: dict[str, Any] = {name: first[name] for name in self.states}
        logs = [] if self.log_probability is None else [self.log_probability]
        names = [*["log_probability"] * len(logs), *columns]
        rows = list(zip(*logs, *columns.values(), strict=False))
        return notebook.table(names, rows, total=len(self))

    def to_frame(self) -> Any:
        """Return a frame like the input's, with its index and a categorical column a variable."""
        from netpoly.rows import make_frame

        return make_frame(self.columns(), self.like)

    def save(self, path: PathLike) -> None:
        """Write the rows as CSV, TSV or Parquet, by the extension.

        Args:
            path: The file.

        Raises:
            InputError: It cannot be written, or the rows were read from it.

        >>> from netpoly import Program
        >>> Program("0.25::a.").sample(10, "a").save("rows.csv")
        """
        refuse_replacing(self.read_from, path)
        write_assignments(path, [self])

    def columns(self) -> dict[str, Any]:
        """Return the columns by name, as `netpoly.rows` writes them."""
        from netpoly.rows import Column

        columns: dict[str, Any] = dict(self.others)
        columns.update(
            zip(self.states, map(Column, self.states.values(), self.codes.T), strict=True)
        )
        if self.log_probability is not None:
            heading = "log_probability"
            while heading in columns:
                heading += "_"
            columns[heading] = self.log_probability
        return columns


def write_assignments(path: PathLike | None, chunks: Iterable[Assignments]) -> None:
    """Stream one or more chunks to a table, or as CSV to standard output."""
    from netpoly.rows import writing_table

    parts = (chunk.columns() for chunk in chunks)
    first = next(parts)
    with writing_table(path, list(first)) as write:
        for columns in chain([first], parts):
            write(list(columns.values()))


def explain_rows(case: Case, table: CaseTable, names: Sequence[str]) -> Iterator[Assignments]:
    """Yield a table's rows with their empty cells, and some more names, filled in by their MPE.

    An impossible row stays as it was.
    """
    lowered, targets = case.lowered, world_variables(case)
    states = case.states([*case.columns, *names])
    places = np.searchsorted(targets, case.variables(list(states)))
    case.circuits.settings.progress("table", 0, 1.0)
    done = 0
    step = min(BATCH_ROWS, 1 + _CELLS_AT_ONCE // max(len(targets), 1))
    for batch in case_batches(case, table, lowered, step):
        worlds, log_values = best_settings(case.circuit, with_case(case, batch.evidence), targets)
        codes, impossible = worlds[:, places], log_values == -np.inf
        codes[impossible, : len(table.names)] = batch.evidence.states[impossible]
        yield Assignments(
            states, codes, log_values, batch.others, table.like.part(done, len(codes)), table.paths
        )
        done += len(codes)
        case.circuits.settings.progress("table", batch.done, 1.0)
