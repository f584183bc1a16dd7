"""From what a user names as rows to partitions, and from each partition to its reader."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from netpoly import files
from netpoly.errors import InputError, Position
from netpoly.rows.columns import Chunk, Column, Partition, Rows
from netpoly.rows.delimited import DelimitedFile
from netpoly.rows.frames import open_frame
from netpoly.rows.header import Names
from netpoly.rows.workbook import Sheet

PARQUET = (".parquet", ".pq", ".parq")
WORKBOOKS = (".xlsx", ".xlsm")
_TABLES = (".csv", ".tsv", ".tab", *PARQUET, *WORKBOOKS)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_table(path: files.PathLike) -> bool:
    """Return whether a path names a table, or a folder of partitions, by its look alone."""
    return files.extension(path) in _TABLES or Path(path).is_dir()


def partitions_of(rows: Rows) -> list[Rows]:
    """Return the files of a table in their natural order, or else the frame itself."""
    if isinstance(rows, list | tuple) and rows and all(map(_is_path, rows)):
        return [file for path in rows for file in _files_of(Path(path))]
    return _files_of(Path(rows)) if _is_path(rows) else [rows]


def _is_path(rows: Rows) -> bool:
    return isinstance(rows, str | os.PathLike)


def _files_of(path: Path) -> list[Path]:
    if path.is_dir():
        found = [
            file
            for file in path.rglob("*")
            if not any(part.startswith((".", "_", "~$")) for part in file.relative_to(path).parts)
            and (files.extension(file) in _TABLES or file.suffix == ".part")
            and file.is_file()
        ]
        cause = "the folder holds no CSV, TSV, Parquet or xlsx file"
    elif re.search(r"[*?[]", str(path)) and not path.exists():
        matches = glob.glob(str(path), recursive=True)  # noqa: PTH207  the pattern may be absolute
        found = list({file for match in matches for file in _files_of(Path(match))})
        cause = "no file matches this pattern"
    else:
        return [path]
    if not found:
        raise InputError(cause, Position(str(path)))
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def open_partition(rows: Rows, names: Names) -> Partition:
    """Read the header of one file or frame."""
    if not _is_path(rows):
        return open_frame(rows)
    path = Path(rows)
    partition = _open_file(path, names)
    pairs = (folder.split("=", 1) for folder in path.parent.parts if "=" in folder)
    keys = {
        unquote(key): "" if value == _HIVE_NULL else unquote(value)
        for key, value in pairs
        if unquote(key) in names.vocabulary and unquote(key) not in partition.header
    }
    return _Keyed(partition, keys) if keys else partition


def _open_file(path: Path, names: Names) -> Partition:
    extension = files.extension(path)
    if extension in PARQUET:
        from netpoly.rows.arrow import ParquetFile

        return ParquetFile(path)
    return Sheet(path, names) if extension in WORKBOOKS else DelimitedFile(path, names)


class _Keyed(Partition):
    """A file with the further columns that Spark and Arrow keep in folder names, as `Flu=yes/`."""

    def __init__(self, file: Partition, keys: dict[str, str]) -> None:
        self._file, self._values = file, list(keys.values())
        self.name, self.header = file.name, [*file.header, *keys]

    def chunks(self, columns: Sequence[int], rows: int) -> Iterator[Chunk]:
        width = len(self._file.header)
        for chunk in self._file.chunks([index for index in columns if index < width], rows):
            stored, zeros = iter(chunk.columns), np.zeros(len(chunk.numbers), dtype=np.int8)
            merged = [
                next(stored) if index < width else Column((self._values[index - width],), zeros)
                for index in columns
            ]
            yield chunk._replace(columns=merged)

    def sample(self, column: int) -> list[str]:
        return self._file.sample(column)

    def position(self, number: int | None) -> Position:
        return self._file.position(number)
