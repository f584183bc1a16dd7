"""From what a user names as rows to partitions, and from each partition to its reader."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from netpoly import files
from netpoly.errors import InputError, Position
from netpoly.files.overwriting import note_input
from netpoly.rows.columns import Chunk, Column, Indices, Partition, Rows
from netpoly.rows.delimited import DelimitedFile
from netpoly.rows.folders import ARROW, PARQUET, TABLES, WORKBOOKS, files_of
from netpoly.rows.frames import open_frame, slices_of
from netpoly.rows.header import Names
from netpoly.rows.workbook import Sheet

_STARTS = {
    b"PAR1\x15": PARQUET[0],
    b"ARROW1\0": ARROW[0],
    b"\xff\xff\xff\xff": ARROW[0],
    b"PK\3\4": WORKBOOKS[0],
}
_NOTHING = re.compile(rb'(\xef\xbb\xbf|\xff\xfe)?[\s"]*')
_EMPTY_BYTES = 2**11  # no file without a header is larger, not even pandas' Parquet


def is_table(path: files.PathLike) -> bool:
    """Return whether a path names a table, or a folder of partitions, by its look alone."""
    return files.extension(path) in TABLES or Path(path).is_dir()


@dataclass(frozen=True)
class File:
    """One file of a table.

    Attributes:
        keys: The further columns that Spark and Arrow keep in folder names, as in `Flu=yes/`.
        charset: The one in force when the file was named: it may be read later, or by a worker.
    """

    path: Path
    keys: tuple[tuple[str, str], ...] = ()
    charset: str | None = field(default_factory=files.named_charset)

    def __post_init__(self) -> None:
        note_input(files.path_of(self.path))  # it may be opened much later, or only by a worker


def partitions_of(rows: Rows) -> list[Rows]:
    """Return a table's files in their natural order, a Dask frame's partitions, or the frame."""
    paths = [rows] if isinstance(rows, str | os.PathLike) else rows
    if isinstance(paths, list | tuple) and paths and isinstance(paths[0], str | os.PathLike):
        found = [File(*entry) for path in paths for entry in files_of(path).items()]
        return [file for file in found if len(found) == 1 or not _is_empty(file.path)] or found[:1]
    return list(rows.to_delayed()) if hasattr(type(rows), "to_delayed") else [rows]


def deal(parts: list[Rows], count: int) -> list[list[Rows]]:
    """Return a table's partitions in at most `count` consecutive runs of about equal size."""
    if len(parts) == 1:
        parts = slices_of(parts[0], count)
    sizes = np.array([1 + _bytes_of(part) for part in parts])
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    runs: dict[int, list[Rows]] = {}
    for part, middle in zip(parts, middles, strict=True):
        runs.setdefault(int(middle * count), []).append(part)
    return list(runs.values())


def _bytes_of(part: Rows) -> int:
    return part.path.stat().st_size if isinstance(part, File) and part.path.is_file() else 0


def _is_empty(path: Path) -> bool:
    """Return whether a partition has no rows and not even a header."""
    if not path.is_file() or path.stat().st_size > _EMPTY_BYTES:
        return False
    with files.reading(path) as file:
        start = file.read(_EMPTY_BYTES)
    if len(start) < _EMPTY_BYTES and _NOTHING.fullmatch(start):
        return True
    return _format_of(path) in (*PARQUET, *ARROW) and not _open_file(path, Names({})).header


def _format_of(path: Path) -> str:
    """Return a file's extension or, where that says nothing, the one that its content shows."""
    extension = files.extension(path)
    if extension == ".tar":
        raise InputError("a tar archive is not read; unpack it", Position(str(path)))
    if extension in TABLES or not path.is_file():
        return extension
    with files.reading(path) as file:
        start = file.read(8)
    return next((kind for magic, kind in _STARTS.items() if start.startswith(magic)), extension)


def open_partition(part: Rows, names: Names) -> Partition:
    """Read the header of one file or frame."""
    if not isinstance(part, File):
        return open_frame(part.compute() if hasattr(type(part), "__dask_graph__") else part)
    partition = _open_file(part.path, names, part.charset)
    keys = {key: value for key, value in part.keys if key not in partition.header}
    return _Keyed(partition, keys) if keys else partition


def _open_file(path: Path, names: Names, charset: str | None = None) -> Partition:
    extension = _format_of(path)
    if extension in (*PARQUET, *ARROW):
        from netpoly.rows.arrow import ArrowFile, ParquetFile

        return ParquetFile(path) if extension in PARQUET else ArrowFile(path)
    return Sheet(path, names) if extension in WORKBOOKS else DelimitedFile(path, names, charset)


class _Keyed(Partition):
    """A file with a constant column for each of its keys."""

    def __init__(self, file: Partition, keys: dict[str, str]) -> None:
        self._file, self._values = file, list(keys.values())
        self.name, self.header = file.name, [*file.header, *keys]

    def chunks(self, columns: Indices, rows: int, kept: Indices = ()) -> Iterator[Chunk]:
        file, width = self._file, len(self._file.header)
        read = [i for i in columns if i < width] or [0]  # to count the rows by
        for chunk in file.chunks(read, rows, [i for i in kept if i < width]):
            zeros = np.zeros(len(chunk.numbers), dtype=np.int8)
            keys = {i: Column((value,), zeros) for i, value in enumerate(self._values, width)}
            stored, passed = iter(chunk.columns), iter(chunk.kept)
            yield chunk._replace(
                columns=[next(stored) if i < width else keys[i] for i in columns],
                kept=[next(passed) if i < width else keys[i] for i in kept],
            )

    def is_categorical(self, column: int) -> bool:
        return column < len(self._file.header) and self._file.is_categorical(column)

    def first_value(self, column: int) -> object:
        return self._file.first_value(column) if column < len(self._file.header) else None

    def sample(self, column: int) -> list[str]:
        width = len(self._file.header)
        return self._file.sample(column) if column < width else [self._values[column - width]]

    def position(self, number: int | None) -> Position:
        return self._file.position(number)
