"""Writing a table in batches, in the format that its name asks for."""

from __future__ import annotations

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, TypeAlias

from netpoly import files
from netpoly.errors import InputError, Position
from netpoly.rows.cells import guarded
from netpoly.rows.columns import Column, Values
from netpoly.rows.sources import PARQUET
from netpoly.rows.workbook import writing_workbook

Write: TypeAlias = Callable[[Sequence[Values]], None]

_SEPARATORS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}


@contextmanager
def writing_table(path: files.PathLike | None, names: Sequence[str]) -> Iterator[Write]:
    """Yield a function that adds rows, given as one column for each name.

    The file is replaced only if the block succeeds. None or "-" is CSV on standard output.
    """
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two columns of the result would be called {repeated[0]!r}")
    if path is None or path == "-":
        sys.stdout.flush()
        yield _delimited(sys.stdout.buffer, names, ",")
        sys.stdout.buffer.flush()
        return
    extension = files.extension(path)
    if extension not in (*_SEPARATORS, *PARQUET, ".xlsx"):
        cause = f"cannot write a table as {extension}; use .csv, .tsv, .parquet or .xlsx"
        raise InputError(cause, Position(str(path)))
    with files.writing(path) as file:
        if extension in _SEPARATORS:
            yield _delimited(file, names, _SEPARATORS[extension])
            return
        from netpoly.rows.arrow import writing_parquet

        with (writing_parquet if extension in PARQUET else writing_workbook)(file, names) as write:
            yield write


def _delimited(file: io.BufferedIOBase | IO[bytes], names: Sequence[str], separator: str) -> Write:
    from netpoly.rows.arrow import format_delimited

    header = io.StringIO()
    csv.writer(header, delimiter=separator).writerow(map(guarded, names))
    file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    special = re.compile(f'["\r\n{separator}]')

    def write(columns: Sequence[Values]) -> None:
        safe = [
            Column(tuple(map(guarded, c.texts)), c.codes) if isinstance(c, Column) else c
            for c in columns
        ]
        quote = any(special.search("".join(c.texts)) for c in safe if isinstance(c, Column))
        file.write(format_delimited(safe, separator, quote))

    return write
