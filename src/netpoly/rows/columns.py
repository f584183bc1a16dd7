"""What every kind of table is reduced to: columns of distinct texts and codes, in chunks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from netpoly.arrays import FloatArray, IntArray
from netpoly.errors import Position
from netpoly.rows.cells import is_missing, text_of

if TYPE_CHECKING:
    from netpoly.rows.typed import Typed

Rows: TypeAlias = Any
"""A file, a folder or glob of partitions, a list of files, a data frame, an Arrow table, a list
of dicts, or a dict of columns."""

Vocabulary: TypeAlias = Mapping[str, Sequence[str]]
"""What a column may be called, with its states. "edge(_)" stands for every atom of `edge`."""

Indices: TypeAlias = Sequence[int]

EMPTY = -1
_SAMPLE_ROWS = 1000


class Column(NamedTuple):
    """Each cell is `texts[code]`, or has no value if its code is EMPTY."""

    texts: tuple[str, ...]
    codes: NDArray[np.integer[Any]]

    @classmethod
    def of(cls, cells: Iterable[object]) -> Column:
        """Return the column of some Python values."""
        numbers: dict[str, int] = {}
        codes = [numbers.setdefault(text_of(cell), len(numbers)) for cell in cells]
        return cls(tuple(numbers), np.array(codes, dtype=np.int32))

    @classmethod
    def joined(cls, parts: Sequence[Column]) -> Column:
        """Return the cells of some columns, one after another."""
        if len(parts) == 1:
            return parts[0]
        numbers: dict[str, int] = {}
        codes = [np.empty(0, dtype=np.int32)]
        for texts, own in parts:
            renumbered = [numbers.setdefault(text, len(numbers)) for text in texts]
            codes.append(np.array([*renumbered, EMPTY], dtype=np.int32)[own])
        return cls(tuple(numbers), np.concatenate(codes))

    def take(self, rows: slice | IntArray) -> Column:
        """Return some of the cells."""
        return Column(self.texts, self.codes[rows])

    def used(self) -> list[str]:
        """Return the texts that some cell has."""
        return [self.texts[code] for code in np.unique(self.codes).tolist() if code != EMPTY]

    def filled(self) -> NDArray[np.bool_]:
        """Return which cells are not empty."""
        return np.array([*map(bool, self.texts), False], dtype=np.bool_).take(self.codes)

    def cells(self) -> list[str | None]:
        """Return the text of every cell."""
        texts = [*self.texts, None]
        return [texts[code] for code in self.codes.tolist()]


Values: TypeAlias = "Column | FloatArray | Typed"
"""A column to write. NaN is an empty cell."""


class Chunk(NamedTuple):
    """Consecutive rows.

    Attributes:
        numbers: The line of each row in a text file or sheet, else its number from 1.
        done: The fraction of the partition read so far.
        kept: Further columns, which are only passed on.
    """

    columns: list[Column]
    numbers: Sequence[int]
    done: float
    kept: Sequence[Column | Typed] = ()

    def split(self, rows: int) -> Iterator[Chunk]:
        """Yield the same rows in the fewest equal chunks of at most so many."""
        size = len(self.numbers)
        count = -(-size // rows)
        for index in range(count):
            part = slice(size * index // count, size * (index + 1) // count)
            kept = [column.take(part) for column in self.kept]
            yield Chunk([c.take(part) for c in self.columns], self.numbers[part], self.done, kept)


class Partition(ABC):
    """One file or frame."""

    name: str
    header: list[str]
    skipped = 0  # rows before this one's first, if it is a slice of a frame
    blank = ""  # the format's own text for a cell that has no value

    @abstractmethod
    def chunks(self, columns: Indices, rows: int, kept: Indices = ()) -> Iterator[Chunk]:
        """Yield some columns, at most so many rows at a time. `kept` ones keep their types."""

    def sample(self, column: int) -> list[str]:
        """Return the texts of a column in the first rows that have any."""
        used = (chunk.columns[0].used() for chunk in self.chunks([column], _SAMPLE_ROWS))
        return next((texts for texts in used if not all(map(is_missing, texts))), [])

    def is_categorical(self, column: int) -> bool:
        """Return whether a column's `texts` are categories that its author declared, in order."""
        return False

    def first_value(self, column: int) -> object:
        """Return the first cell that has a value, or None if the format has no types."""
        return None

    def alternates(self, column: int) -> frozenset[int]:
        """Return the columns for which one stands in, as a key mistyped in some dicts does.

        It then has values, but only in rows where they have none.
        """
        return frozenset()

    def position(self, number: int | None) -> Position:
        """Return the place of one of a chunk's `numbers`, or of the header."""
        row = "" if number is None else f", row {self.skipped + number}"
        return Position(self.name + row)
