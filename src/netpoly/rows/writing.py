"""Writing a table in batches, in the format that its name asks for."""

from __future__ import annotations

import csv
import io
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np

from netpoly import files
from netpoly.errors import InputError, Position
from netpoly.rows.cells import guarded
from netpoly.rows.columns import Column, Values
from netpoly.rows.folders import PARQUET
from netpoly.rows.workbook import writing_workbook

Write: TypeAlias = Callable[[Sequence[Values]], None]

_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}


@contextmanager
def writing_table(path: files.PathLike | None, names: Sequence[str]) -> Iterator[Write]:
    """Yield a function that adds rows, given as one column for each name.

    The file is replaced only if the block succeeds. None or "-" is CSV on standard output.
    """
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two columns of the result would be called {repeated[0]!r}")
    extension = _format_of(path)
    with _output(path) as file:
        if extension in _SEPARATORS:
            file.write(_header(names, _SEPARATORS[extension]))
            yield partial(_write_delimited, file, _SEPARATORS[extension])
            return
        from netpoly.rows.arrow import writing_parquet

        with (writing_parquet if extension in PARQUET else writing_workbook)(file, names) as write:
            yield write


def piece_extension(path: files.PathLike | None) -> str:
    """Return the format in which to write the pieces that `join_pieces` makes into this file."""
    return _format_of(path) if _format_of(path) in _SEPARATORS else PARQUET[0]


def join_pieces(pieces: Sequence[Path], path: files.PathLike | None, names: Sequence[str]) -> None:
    """Write the rows of some tables of numbers, in order, as one table."""
    if _format_of(path) not in _SEPARATORS:
        from netpoly.rows.arrow import read_numbers

        with writing_table(path, names) as write:
            for piece in pieces:
                for columns in read_numbers(piece):
                    write(columns)
        return
    header = _header(names, _SEPARATORS[_format_of(path)])
    with _output(path) as file:
        file.write(header)
        for piece in pieces:
            with piece.open("rb") as source:
                source.seek(len(header))
                shutil.copyfileobj(source, file)


def holds_types(path: files.PathLike | None) -> bool:
    """Return whether a table written here tells numbers and booleans from text."""
    return _format_of(path) not in _SEPARATORS


def is_standard_output(path: files.PathLike | None) -> bool:
    """Return whether a table written here goes to standard output."""
    return path is None or str(path) in ("-", "/dev/stdout")


def _format_of(path: files.PathLike | None) -> str:
    extension = (path and files.extension(path)) or ".csv"
    if extension not in (*_SEPARATORS, *PARQUET, ".xlsx"):
        cause = f"cannot write a table as {extension}; use .csv, .tsv, .parquet or .xlsx"
        raise InputError(cause, Position(str(path)))
    return extension


@contextmanager
def _output(path: files.PathLike | None) -> Iterator[io.BufferedIOBase]:
    if path is None or is_standard_output(path):
        with files.reporting_write_errors("standard output"):
            sys.stdout.flush()
            yield cast(io.BufferedIOBase, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    else:
        with files.writing(path) as file:
            yield file


def _header(names: Sequence[str], separator: str) -> bytes:
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(map(guarded, names))
    return line.getvalue().removesuffix("\r\n").encode() + b"\n"


def _as_text(values: Values) -> Values:
    """Return a column as numbers, or as texts that no spreadsheet takes for formulas."""
    if isinstance(values, np.ndarray):
        return values
    if not isinstance(values, Column):
        column = Column.of(values.texts())
        return column if values.is_numeric else _as_text(column)
    return Column(tuple(map(guarded, values.texts)), values.codes)


def _write_delimited(file: io.BufferedIOBase, separator: str, columns: Sequence[Values]) -> None:
    from netpoly.rows.arrow import format_delimited

    safe = list(map(_as_text, columns))
    texts = "".join(text for c in safe if isinstance(c, Column) for text in c.texts)
    quote = any(special in texts for special in f'"\r\n{separator}')
    file.write(format_delimited(safe, separator, quote))
