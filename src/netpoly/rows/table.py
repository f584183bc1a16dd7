"""A table of cases, matched to a model's names and encoded as evidence."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial
from itertools import chain, count, groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from netpoly.arrays import FloatArray, IntArray, StateArray, int_array
from netpoly.errors import InputError, Position, suggestion
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.graph.intervals import intervals_of
from netpoly.rows.cells import BAD, bad_cell, fold, state_map
from netpoly.rows.columns import EMPTY, Chunk, Column, Partition, Rows, Vocabulary
from netpoly.rows.frames import Likeness
from netpoly.rows.header import AnyNames, Names
from netpoly.rows.indices import IndexWatch
from netpoly.rows.misspelling import Absent
from netpoly.rows.numerals import number_of
from netpoly.rows.sources import File, open_partition, partitions_of
from netpoly.rows.totals import CAUSE, TotalsWatch

if TYPE_CHECKING:
    from netpoly.rows.typed import Typed

BATCH_ROWS = 2**14
"""Enough rows to hide the cost of a call, and few enough to hold in a few megabytes."""


class Numbering(Protocol):
    """As much of a `Lowered` as it takes to encode a table."""

    @property
    def variables(self) -> Mapping[str, int]: ...

    def resolve(self, name: str) -> str: ...

    def states(self, name: str) -> tuple[str, ...]: ...


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive rows of a table.

    Attributes:
        evidence: One column for each of the table's `names`, in their order.
        others: The columns that are not the model's, if the table keeps them.
        done: The fraction of the table read so far.
    """

    evidence: Evidence
    weights: FloatArray | None
    others: dict[str, Typed]
    done: float


@dataclass
class Census:
    """The cells of a column.

    Attributes:
        cells: How many have each text. A categorical's are in its order, the unused ones too.
    """

    is_categorical: bool
    cells: Counter[str] = field(default_factory=Counter)

    def add(self, column: Column, blank: str) -> None:
        """Count some more cells. Those with the text `blank` are empty."""
        texts = ("", *column.texts)
        counts = np.bincount(np.subtract(column.codes, EMPTY, dtype=np.intp), minlength=len(texts))
        for text, number in zip(texts, counts.tolist(), strict=True):
            if number or self.is_categorical:
                self.cells["" if text == blank else text] += number


class Reading(NamedTuple):
    """How to read a table for a prediction.

    Attributes:
        withheld: A variable whose column is not read.
        passed_on: The headers of the columns that batches carry as they are, the model's or not.
        is_lenient: Whether a cell that is no state of its variable counts as missing.
        advice: What to add to the message that refuses such a cell.
    """

    withheld: str | None = None
    passed_on: Sequence[str] = ()
    is_lenient: bool = False
    advice: str = ""


PLAINLY = Reading()


class _Matched:
    """A partition whose columns are told apart: the model's, the weights, and the rest."""

    def __init__(
        self, partition: Partition, names: Names, weights: str | None, asked: Sequence[str]
    ) -> None:
        self.partition = partition
        self.withheld: int | None = None
        header = partition.header
        try:
            self.weights = None if weights is None else _column(header, weights, "for the weights")
            self.columns = names.columns(header, skipped=self.weights)
            taken = {*self.columns.values(), self.weights}
            self.others = {text: i for i, text in enumerate(header) if i not in taken}
            self._refuse_misspelt(names, [name for name in asked if name not in self.columns])
            if header and not self.columns:
                raise names.nothing_named(header)
        except InputError as error:
            raise InputError(error.cause, error.position or partition.position(None)) from None

    def _refuse_misspelt(self, names: Names, asked: Sequence[str]) -> None:
        partition, named = self.partition, {index: name for name, index in self.columns.items()}

        @lru_cache(1)
        def absent(uncovered: Collection[int]) -> Absent:
            covered = (named[index] for index in named.keys() - uncovered)
            return Absent(names.vocabulary, covered, asked)

        for text, index in self.others.items():
            uncovered = frozenset(filter(named.__contains__, partition.alternates(index)))
            absent(uncovered).refuse_misspelt(text, cache(partial(partition.sample, index)))

    def kept(self) -> dict[str, int]:
        """Return the columns to pass on. A repeated header is numbered, as pandas does it."""
        header, taken = self.partition.header, {*self.columns.values(), self.weights}
        kept: dict[str, int] = {}
        headers, numbers = set(header), {text: count(1) for text in header}
        for index, text in enumerate(header):
            if index not in taken and (text.strip() or any(self.partition.sample(index))):
                spare = (name for n in numbers[text] if (name := f"{text}.{n}") not in headers)
                kept[next(name for name in chain([text], spare) if name not in kept)] = index
        return kept


def _column(header: Sequence[str], name: str, purpose: str) -> int:
    folded = [fold(text) for text in header]
    if fold(name) not in folded:
        raise InputError(f"no column {name!r} {purpose}{suggestion(name, header)}")
    return header.index(name) if name in header else folded.index(fold(name))


class CaseTable:
    """Made by `open_table`, which reads only the first header. Rows are read on each pass.

    Attributes:
        parts: The files of the table, or its one frame.
        names: The columns that are the model's, in its spelling.
        ignored: The headers of the other columns, unless they are passed on, apart from the
            weights and unnamed ones.
        asked: The queried names, whose lack of a column is no sign of a misspelling.
        unknown: Under a lenient reading, how many cells of each column have been no state.
    """

    def __init__(
        self,
        parts: list[Rows],
        vocabulary: Vocabulary | None,
        weights: str | None = None,
        keep_others: bool = False,
        asked: Sequence[str] = (),
        names: tuple[str, ...] | None = None,
        reading: Reading = PLAINLY,
    ) -> None:
        """`names` are those of a larger table of which these parts are some.

        With no vocabulary, every column that has a header is a variable.
        """
        self.parts, self.vocabulary, self.weights = parts, vocabulary, weights
        self.asked, self.like = tuple(asked), Likeness.of(parts[0])
        self._names = AnyNames() if vocabulary is None else Names(vocabulary)
        self._reading, self.unknown = reading, Counter[str]()
        self._first = self._open(parts[0])
        self.names = tuple(self._first.columns) if names is None else names
        self._keeps_others = keep_others
        passed_on = self._passed_on(self._first)
        others = () if keep_others else self._first.others.items()
        self.ignored = tuple(t for t, i in others if t.strip() and i not in passed_on.values())
        self._kept = tuple(passed_on)

    def _open(self, part: Rows) -> _Matched:
        matched = _Matched(open_partition(part, self._names), self._names, self.weights, self.asked)
        matched.withheld = matched.columns.pop(self._reading.withheld or "", None)
        return matched

    def _passed_on(self, matched: _Matched) -> dict[str, int]:
        if self._keeps_others:
            return matched.kept()
        header = matched.partition.header
        try:
            columns = [_column(header, name, "to keep") for name in self._reading.passed_on]
        except InputError as error:
            raise InputError(error.cause, matched.partition.position(None)) from None
        return {header[index]: index for index in columns}

    def _chunks(self, rows: int) -> Iterator[tuple[Partition, Chunk]]:
        """Yield the columns of `names`, then the weights, and apart from them those kept."""
        for number, part in enumerate(self.parts):
            matched = self._open(part) if number else self._first
            partition, kept = matched.partition, self._passed_on(matched)
            _check_same(partition, [*matched.columns, *kept], [*self.names, *self._kept])
            columns = [matched.columns[name] for name in self.names]
            columns += [] if matched.weights is None else [matched.weights]
            others = [kept[text] for text in self._kept]
            # With no column at all, a reader could not count the rows.
            for chunk in partition.chunks(columns or [0][: len(partition.header)], rows, others):
                done = (number + chunk.done) / len(self.parts)
                yield partition, chunk._replace(done=done)

    def batches(self, lowered: Numbering, rows: int = BATCH_ROWS) -> Iterator[Batch]:
        """Yield the rows in batches of at most so many; an empty table gives one empty batch."""
        variables, states = self._resolve(lowered)
        chunks, watch = self._cases(rows, states), IndexWatch(self.names, states)
        held: list[Batch] = []
        for partition, chunk in chain([next(chunks, None) or self._no_rows()], chunks):
            yield from held
            held = [self._batch(partition, chunk, variables, states)]
            if not watch.is_doubtful_after(chunk.columns):
                yield held.pop()
        watch.refuse_doubtful(self._first.partition.position(None))  # before the last batch is used
        yield from held

    def _cases(self, rows: int, states: list[tuple[str, ...]]) -> Iterator[tuple[Partition, Chunk]]:
        """Yield the chunks, but refuse a row of totals, whose sums some intervals would hold."""
        numeric = [index for index, known in enumerate(states) if intervals_of(known)]
        for partition, chunks in groupby(self._chunks(rows), itemgetter(0)):
            watch = TotalsWatch(numeric)
            for _, chunk in chunks:
                if numeric and (row := watch.find(chunk.columns[: len(states)])) is not None:
                    raise InputError(CAUSE, partition.position(chunk.numbers[row]))
                yield partition, chunk

    def _no_rows(self) -> tuple[Partition, Chunk]:
        empty = [Column.of([])]
        chunk = Chunk(empty * (len(self.names) + 1), [], 1.0, empty * len(self._kept))
        return self._first.partition, chunk

    def read(self, lowered: Numbering) -> Batch:
        """Return the evidence and weights of all the rows."""
        batches = list(self.batches(lowered, sys.maxsize))
        if len(batches) == 1:
            return batches[0]
        states = np.concatenate([batch.evidence.states.T for batch in batches], axis=1)
        weights = [batch.weights for batch in batches if batch.weights is not None]
        evidence = Evidence(batches[0].evidence.variables, states.T)
        return Batch(evidence, np.concatenate(weights) if weights else None, {}, 1.0)

    def census(self) -> dict[str, Census]:
        """Return what the cells of each named column hold."""
        is_categorical, indices = self._first.partition.is_categorical, self._first.columns
        found = {name: Census(is_categorical(indices[name])) for name in self.names}
        for partition, chunk in self._chunks(sys.maxsize):
            for census, column in zip(found.values(), chunk.columns, strict=False):
                census.add(column, partition.blank)
        return found

    def whole(self) -> tuple[dict[str, Column], list[str], FloatArray | None]:
        """Return each named column as it is written, which of them are categorical, and weights."""
        read = list(self._chunks(sys.maxsize))
        columns = {}
        for index, name in enumerate(self.names):
            blank = self._first.partition.blank
            texts, codes = Column.joined([chunk.columns[index] for _, chunk in read])
            columns[name] = Column(
                tuple("" if t == blank else t for t in texts) if blank else texts, codes
            )
        is_categorical = self._first.partition.is_categorical
        declared = [name for name, index in self._first.columns.items() if is_categorical(index)]
        if self.weights is None:
            return columns, declared, None
        return columns, declared, np.concatenate([np.empty(0), *(_weights(*each) for each in read)])

    def leftmost(self) -> Column:
        """Return the first column as it is written, whether or not it is the model's."""
        opened = chain([self._first], map(self._open, self.parts[1:]))
        chunks = (chunk for each in opened for chunk in each.partition.chunks([0], sys.maxsize))
        return Column.joined([chunk.columns[0] for chunk in chunks])

    def withheld_value(self) -> object:
        """Return the first value in the column that is not read, if its cells have a type."""
        partition, column = self._first.partition, self._first.withheld
        return None if column is None else partition.first_value(column)

    @cached_property
    def paths(self) -> tuple[Path, ...]:
        """The table's files."""
        return tuple(part.path.absolute() for part in self.parts if isinstance(part, File))

    def position(self, row: int) -> Position:
        """Return where a row, counted from 0, stands. This reads the table again."""
        remaining = row
        try:
            for partition, chunk in self._chunks(BATCH_ROWS):
                if remaining < len(chunk.numbers):
                    return partition.position(chunk.numbers[remaining])
                remaining -= len(chunk.numbers)
        except InputError:  # a pipe has nothing left to read
            pass
        return Position(f"{self._first.partition.name}, row {row + 1}")

    def _resolve(self, lowered: Numbering) -> tuple[IntArray, list[tuple[str, ...]]]:
        keys = [lowered.resolve(name) for name in self.names]
        if len(set(keys)) < len(keys):
            twice = next(key for key in keys if keys.count(key) > 1)
            raise InputError(f"two columns are {twice!r}", self._first.partition.position(None))
        variables = lowered.variables
        return int_array([variables[key] for key in keys]), [lowered.states(key) for key in keys]

    def _batch(
        self,
        partition: Partition,
        chunk: Chunk,
        variables: IntArray,
        states: list[tuple[str, ...]],
    ) -> Batch:
        encoded, suspect = _encode(chunk, states)
        if suspect and self._reading.is_lenient:
            counts = (encoded == BAD).sum(axis=0).tolist()
            self.unknown += Counter(dict(zip(self.names, counts, strict=True)))
            np.maximum(encoded, UNOBSERVED, out=encoded)
        elif suspect and (bad := encoded == BAD).any():
            row, index = np.argwhere(bad)[0].tolist()
            texts, codes = chunk.columns[index]
            error = bad_cell(self.names[index], texts[codes[row]], states[index])
            mark = " " if error.cause.endswith("?") else "; "
            cause = mark.join(filter(None, [error.cause, self._reading.advice]))
            raise InputError(cause, partition.position(chunk.numbers[row]))
        others = {}
        if self._kept:
            from netpoly.rows.arrow import as_typed

            others = dict(zip(self._kept, map(as_typed, chunk.kept), strict=True))
        weights = None if self.weights is None else _weights(partition, chunk)
        return Batch(Evidence(variables, encoded), weights, others, chunk.done)


def open_table(
    rows: Rows,
    vocabulary: Vocabulary | None,
    weights: str | None = None,
    keep_others: bool = False,
    asked: Sequence[str] = (),
    reading: Reading = PLAINLY,
) -> CaseTable:
    """Find a table's header and match its columns to a model's names, or raise InputError.

    Args:
        rows: Any table, or one that is open already.
        vocabulary: None takes every column for a variable.
        weights: The column that holds the weight of each row.
        keep_others: Whether batches also carry the columns that are not the model's.
        asked: The names that will be queried.
        reading: What a prediction needs besides.
    """
    if isinstance(rows, CaseTable):
        return rows
    return CaseTable(partitions_of(rows), vocabulary, weights, keep_others, asked, reading=reading)


def _check_same(partition: Partition, present: Sequence[str], expected: Sequence[str]) -> None:
    if differing := sorted(set(present).symmetric_difference(expected)):
        cause = f"only one of this partition and the first has the column {differing[0]!r}"
        raise InputError(cause, partition.position(None))


def _encode(chunk: Chunk, states: list[tuple[str, ...]]) -> tuple[StateArray, bool]:
    """Return the states in column-major order, and whether some may be BAD."""
    encoded = np.empty((len(states), len(chunk.numbers)), dtype=np.int16)
    suspect = False
    for target, (texts, codes), known in zip(encoded, chunk.columns, states, strict=False):
        mapped, is_identity, has_bad = state_map(texts, known)
        if is_identity:
            target[:] = codes
        else:
            mapped.take(np.subtract(codes, EMPTY, dtype=np.intp), out=target, mode="clip")
        suspect |= has_bad
    return encoded.T, suspect


def _weights(partition: Partition, chunk: Chunk) -> FloatArray:
    texts, codes = chunk.columns[-1]
    numbers = [number_of(text.strip()) for text in (*texts, "")]
    weights: FloatArray = np.array([np.nan if n is None else float(n) for n in numbers])[codes]
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(bad.argmax())
        cause = f"a weight must be a number, 0 or more; found {(*texts, '')[codes[row]]!r}"
        raise InputError(cause, partition.position(chunk.numbers[row]))
    return weights
