"""Excel workbooks, which need the `xlsx` extra."""

from __future__ import annotations

import io
import math
import tempfile
import traceback
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from netpoly import files, limits
from netpoly.errors import InputError, LimitExceeded, Position, missing_extra
from netpoly.files.temporaries import temporary_folder
from netpoly.rows.cells import text_of, written
from netpoly.rows.columns import Chunk, Column, Indices, Partition, Values
from netpoly.rows.header import HEADER_ROWS, Names
from netpoly.rows.sheet_gaps import Axis, close_gaps

_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, SyntaxError, ValueError
_DIGITS = 15  # of a number in a sheet
_CELL_CHARACTERS = 32767
_FIRST_DAY = date(1900, 3, 1)  # before it, spreadsheets disagree on the calendar
_TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


class Sheet(Partition):
    """The sheet of a workbook whose header has most of the names."""

    blank = "#N/A"

    def __init__(self, path: Path, names: Names) -> None:
        self.name = str(path)
        sheets, moved = _read_sheets(path)
        tops = [[list(map(text_of, row)) for row in rows[:HEADER_ROWS]] for rows in sheets.values()]
        found = [names.find_header(top) for top in tops]
        most = max((count for count, _ in found), default=0)
        if not most:
            first = next((row for top in tops for row in top if any(row)), [])
            raise InputError(names.nothing_named(first).cause, Position(self.name))
        best = [index for index, (count, _) in enumerate(found) if count == most]
        titles = [list(sheets)[index] for index in best]
        if len(best) > 1:
            cause = f"the sheets {' and '.join(map(repr, titles))} all hold cases; keep only one"
            raise InputError(cause, Position(self.name))
        place = found[best[0]][1]
        self.header = tops[best[0]][place]
        self._line = place + 1
        self._rows = list(sheets[titles[0]][self._line :])
        self._numbering = moved.get(titles[0], Axis())
        width = max(index for index, text in enumerate(self.header, 1) if text.strip())
        while self._rows and _is_blank(self._rows[-1][:width]):
            self._rows.pop()  # a note below the table and to its side is no case

    def position(self, number: int | None) -> Position:
        """Return the place of a row of the sheet, or of the header."""
        return Position(self.name, self._numbering.old(self._line if number is None else number))

    def first_value(self, column: int) -> object:
        """Return the first cell of a column that is neither empty nor #N/A."""
        return next((r[column] for r in self._rows if r[column] not in ("", self.blank)), None)

    def chunks(self, columns: Indices, rows: int, kept: Indices = ()) -> Iterator[Chunk]:
        """Yield some columns. The numbers and dates of the kept ones stay such."""
        numbered = list(enumerate(self._rows, self._line + 1))
        filled = [(n, row) for n, row in numbered if not _is_blank(row)]
        # An empty row is a case with nothing observed only where others are half empty too.
        gaps = (sum(row[index] == "" for index in columns) for _, row in filled)
        if not any(2 * count >= len(columns) for count in gaps):
            numbered = filled
        read = [Column.of([row[index] for _, row in numbered]) for index in columns]
        chunk = Chunk(read, [number for number, _ in numbered], 1.0)
        if kept:
            from netpoly.rows.typed import Typed

            others = [Typed.of_cells([row[index] for _, row in numbered]) for index in kept]
            chunk = chunk._replace(kept=others)
        return chunk.split(rows)


def _read_sheets(path: Path) -> tuple[dict[str, Sequence[Sequence[object]]], dict[str, Axis]]:
    """Return each sheet's rows and, if some were moved up, their numbering."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise missing_extra("reading a workbook", "xlsx") from None
    content = io.BytesIO(files.read_bytes(path))
    try:
        with zipfile.ZipFile(content) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > (most := limits.MAX_FILE_BYTES):
                cause = f"the workbook holds {size} bytes, over the limit of {most}"
                raise LimitExceeded(cause, Position(str(path)))
            content, moved = close_gaps(archive) or (content, {})
        content.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(content)
        return {
            sheet.name: _cells_of(book.get_sheet_by_name(sheet.name, load_merged_cells=True))
            for sheet in book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }, moved
    except (calamine.CalamineError, *_DAMAGE) as error:
        cause = f"cannot read the file as an xlsx workbook: {error}"
        raise InputError(cause, Position(str(path))) from None


def _cells_of(sheet: Any) -> list[list[object]]:
    """Return a sheet's rows. A cell that is merged downwards holds in each row that it spans.

    An error cell is its text, such as #REF!, as it would be in a CSV file.
    """
    from python_calamine import CellError

    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row in rows:
        if CellError in map(type, row):
            row[:] = [cell.value if isinstance(cell, CellError) else cell for cell in row]
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    while rows and _is_blank(rows[-1]):  # a stray space may lie a million rows below the table
        rows.pop()
    return rows


def _is_blank(row: Sequence[object]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in set(row))


@contextmanager
def writing_workbook(
    file: io.BufferedIOBase, names: Sequence[str]
) -> Iterator[Callable[[Sequence[Values]], None]]:
    """Yield a function that adds rows to a workbook, in which every text is a string."""
    try:
        import xlsxwriter
    except ImportError:
        raise missing_extra("writing a workbook", "xlsx") from None
    content = io.BytesIO()
    with temporary_folder(Path(tempfile.gettempdir())) as scratch:
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": scratch}
        book = xlsxwriter.Workbook(content, options)
        sheet = _SheetWriter(book)
        try:
            sheet.write([Column.of([name]) for name in names])
            yield sheet.write
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            cause = error.args[0]
            # Its frames hold an open archive, which must be closed while `content` is still there.
            traceback.clear_frames(cause.__traceback__)
            raise cause from None
        finally:
            sheet.release()
    file.write(content.getbuffer())


class _SheetWriter:
    """Writes each cell as what it is if a sheet can hold that without loss, and else as text."""

    def __init__(self, book: Any) -> None:
        self._sheet, self._row = book.add_worksheet(), 0
        self._formats = {k: book.add_format({"num_format": f}) for k, f in _TIME_FORMATS.items()}

    def write(self, columns: Sequence[Values]) -> None:
        cells = [c.tolist() if isinstance(c, np.ndarray) else c.cells() for c in columns]
        _check_size(self._row + len(cells[0]), len(cells))
        for row in zip(*cells, strict=True):
            for index, cell in enumerate(row):
                if cell is not None:
                    self._write_cell(index, cell)
            self._row += 1

    def _write_cell(self, column: int, cell: Any) -> None:
        if isinstance(cell, bool):
            self._sheet.write_boolean(self._row, column, cell)
        elif _is_number(cell):
            self._sheet.write_number(self._row, column, cell)
        elif kind := _kind_of_time(cell):
            self._sheet.write_datetime(self._row, column, cell, self._formats[kind])
        elif text := text_of(cell) if isinstance(cell, str | float) else written(cell):
            if len(text) > _CELL_CHARACTERS:
                raise LimitExceeded(
                    f"a text of {len(text)} characters is over a cell's limit of "
                    f"{_CELL_CHARACTERS}; write CSV or Parquet"
                )
            self._sheet.write_string(self._row, column, text)

    def release(self) -> None:
        """Close the scratch files that a failure leaves open, and that would fail again at exit."""
        for file in (self._sheet.row_data_fh, self._sheet.fh):
            with suppress(OSError):
                file.close()


def _is_number(cell: object) -> bool:
    if isinstance(cell, int | Decimal):
        return len(Decimal(cell).as_tuple().digits) <= _DIGITS
    return isinstance(cell, float) and math.isfinite(cell)


def _kind_of_time(cell: Any) -> type | None:
    """Return the key of a cell's format. A sheet has no time zones, and counts in milliseconds."""
    kind = next((kind for kind in _TIME_FORMATS if isinstance(cell, kind)), None)
    if kind is timedelta:
        return kind if cell >= timedelta(0) and cell.microseconds % 1000 == 0 else None
    early = isinstance(cell, date) and cell.toordinal() < _FIRST_DAY.toordinal()
    fine = getattr(cell, "microsecond", 0) % 1000 or getattr(cell, "nanosecond", 0)
    return None if early or fine or getattr(cell, "tzinfo", None) else kind


def _check_size(rows: int, columns: int) -> None:
    if rows > limits.MAX_SHEET_ROWS or columns > limits.MAX_SHEET_COLUMNS:
        raise LimitExceeded(
            f"{rows} rows of {columns} columns are over a sheet's limit of {limits.MAX_SHEET_ROWS} "
            f"rows and {limits.MAX_SHEET_COLUMNS} columns; write CSV or Parquet"
        )
