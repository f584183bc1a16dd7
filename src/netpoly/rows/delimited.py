"""CSV and TSV files, streamed in blocks.

Arrow parses a large block in which each line is one row of the right width. Python's `csv` module
takes every other block, because it can tell the line of each row and so of each fault.
"""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from netpoly import costs, files, limits
from netpoly.errors import NAME_ENCODING, InputError, LimitExceeded, Position
from netpoly.rows.cells import BAD, is_missing, match_state
from netpoly.rows.columns import Chunk, Column, Indices, Partition
from netpoly.rows.header import HEADER_ROWS, AnyNames, Names

_SEPARATORS = ",;\t|"
_BARE = _SEPARATORS + '" '
_BARE_ROW = re.compile(rf'\n(?=[" ]*+[{_SEPARATORS}][{_BARE}]*+\n)')
_ONE_ROW = re.compile(r'(?:"[^"]*+"|[^\n"])*+\n++')


class _Block(NamedTuple):
    text: str
    line: int
    done: float


class _Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


class DelimitedFile(Partition):
    """A text table. Its separator and header are those under which it has most of the names."""

    def __init__(self, path: Path, names: Names, charset: str | None = None) -> None:
        self._path, self.name = path, str(path)
        self._names, self._charset = names, charset
        self._presumed: set[str] = set()
        blocks = self._read()
        top = list(_top_blocks(blocks))
        text = "".join(block.text for block in top)
        if not text.strip():
            raise InputError("the table is empty: it has no header", Position(self.name))
        self._separator, (self._header, *self._top) = self._find_header(text, names)
        self.header = _rejoined(self._header.cells, self._separator, names)
        if _has_row_names(self.header, [record.cells for record in self._top], names):
            self.header.insert(0, "")
        self._unread: Iterator[_Block] | None = chain(top, blocks)
        self._refuse_garbled_header()

    def _refuse_garbled_header(self) -> None:
        """A name that the presumed encoding cannot spell would lose its column in silence."""
        names = self._names
        for encoding in self._presumed:
            unknown = [t for t in self.header if not t.isascii() and not names.matches(t)]
            lost = [
                n for n in names.vocabulary if n.encode(encoding, "ignore").decode(encoding) != n
            ]
            if unknown and lost:
                raise InputError(
                    f"read as {encoding}, which cannot spell {lost[0]!r}, the column "
                    f"{unknown[0]!r} names nothing; {NAME_ENCODING}",
                    self.position(None),
                )

    def position(self, number: int | None) -> Position:
        """Return the place of a line, or of the header."""
        return Position(self.name, self._header.line if number is None else number)

    def chunks(self, columns: Indices, rows: int, kept: Indices = ()) -> Iterator[Chunk]:
        """Yield some of the columns, at most so many rows at a time."""
        both = [*columns, *kept]
        for block in self._body():
            read, lines, done, _ = self._parse_regular(block, both) or self._parse(block, both)
            yield from Chunk(read[: len(columns)], lines, done, read[len(columns) :]).split(rows)

    def sample(self, column: int) -> list[str]:
        """Return the texts of a column in the first rows that have any; of a pipe, at its top."""
        texts = [row.cells[column] for row in self._top if column < len(row.cells)]
        is_blank = all(map(is_missing, texts))
        return super().sample(column) if is_blank and self._path.is_file() else texts

    def _read(self) -> Iterator[_Block]:
        with files.reading(self._path) as file:
            size, line = os.fstat(file.fileno()).st_size, 1
            texts = files.decoded(
                files.blocks_of(file), self.name, self._charset, taken=self._presumed
            )
            for text in _without_padding(_whole_rows(texts, self.name)):
                done = os.lseek(file.fileno(), 0, os.SEEK_CUR) / size if size else 0.0
                yield _Block(text, line, done)
                line += text.count("\n")

    def _body(self) -> Iterator[_Block]:
        blocks, self._unread = self._unread, None
        if blocks is None and not self._path.is_file():
            cause = "this job reads the table twice, so it needs a file and not a pipe"
            raise InputError(cause, Position(self.name))
        body: Iterator[_Block] = map(self._below_header, blocks or self._read())
        width = max(index for index, name in enumerate(self.header, 1) if name.strip())
        cases = (row.cells for row in self._top if any(row.cells[:width]))
        if width < len(self.header) and not all(any(cells[width:]) for cells in cases):
            body = _without_side_note(body, self._separator * width)
        return body

    def _below_header(self, block: _Block) -> _Block:
        skipped = max(0, self._header.last_line + 1 - block.line)
        return _Block(block.text.split("\n", skipped)[-1], block.line + skipped, block.done)

    def _find_header(self, text: str, names: Names) -> tuple[str, list[_Row]]:
        """Return the separator, and the header with some rows below it."""
        tabs_first = files.extension(self._path) in (".tsv", ".tab")
        best, found = 0, None
        for separator in ("\t" if tabs_first else "") + _SEPARATORS + " ":
            if best and separator not in text:  # which would leave one name at most
                continue
            records = _first_records(text, separator)
            rows = [_rejoined(record.cells, separator, names) for record in records]
            count, index = names.find_header(rows)
            # Spaces separate the words of a title too.
            is_split = best > 1 if isinstance(names, AnyNames) else bool(found)
            if separator == " " and (is_split or not count or 2 * count <= len(rows[index])):
                continue
            if count > best:
                best, found = count, (separator, records[index:])
        if found is None:
            cells = re.split(f"[{_SEPARATORS}]", text.lstrip().partition("\n")[0])
            error = names.nothing_named([cell.strip('" ') for cell in cells])
            raise InputError(error.cause, Position(self.name, 1))
        return found

    def _parse_regular(self, block: _Block, columns: Sequence[int]) -> Chunk | None:
        text = block.text
        if (
            len(text) < costs.CHARACTERS_WORTH_ARROW
            or self._separator == " "
            or len(self.header) == 1
        ):
            return None
        if '"' in text and (text.count('"') % 2 or ' "' in text):
            return None
        from netpoly.rows.arrow import parse_delimited

        lines = range(block.line, block.line + text.count("\n"))
        parsed = parse_delimited(text, self._separator, len(self.header), columns)
        if not parsed or len(parsed[0].codes) != len(lines):
            return None
        return Chunk(parsed, lines, block.done)

    def _parse(self, block: _Block, columns: Sequence[int]) -> Chunk:
        rows, lines, texts = [], [], block.text.split("\n")
        for record in _records(block, self._separator, self.name):
            if record.last_line > record.line:
                spanned = texts[record.line - block.line : record.last_line - block.line + 1]
                self._refuse_swallowed(record, spanned)
            if (cells := self._fitted(record)) is not None:
                rows.append(cells)
                lines.append(record.line)
        return Chunk([Column.of([row[i] for row in rows]) for i in columns], lines, block.done)

    def _refuse_swallowed(self, record: _Row, lines: Sequence[str]) -> None:
        """Raise InputError if a cell that spans lines is really several rows with stray quotes."""
        if sum(map(self._is_row, lines)) > 1:
            cause = (
                f"a stray quote, such as a ditto mark, joins the rows from here to line "
                f'{record.last_line} into one; remove it, or write it as """"'
            )
            raise InputError(cause, self.position(record.line))

    def _is_row(self, line: str) -> bool:
        """Return whether a line would be a case by itself, if a lone quote meant nothing."""
        quoted = re.compile(rf'(?<![^{self._separator}]) *"[^"]+"(?![^{self._separator}])')
        whole = quoted.sub(lambda cell: cell[0].replace(self._separator, "\0"), line)
        for text in (line, whole):
            cells = [
                cell.strip('" ').replace("\0", self._separator)
                for cell in text.split(self._separator)
            ]
            if len(cells) == len(self.header) and all(
                not match.states or match_state(cell, match.states) != BAD
                for title, cell in zip(self.header, cells, strict=True)
                for match in self._names.matches(title)
            ):
                return True
        return False

    def _fitted(self, record: _Row) -> list[str] | None:
        """Return a cell for each column, or None for a line that is not a row."""
        cells, width = record.cells, len(self.header)
        if cells and cells[0].startswith("```"):  # the fence around a table pasted from Markdown
            return None
        if len(cells) == width:
            return cells
        if not any(cell.strip() for cell in cells):
            return [""] if width == 1 else None
        if not any(cell.strip() for cell in (*cells[width:], *self.header[len(cells) :])):
            return (cells + [""] * width)[:width]
        cause = f"the header has {width} columns, and this row has {len(cells)}"
        raise InputError(cause, self.position(record.line))


def _top_blocks(blocks: Iterator[_Block]) -> Iterator[_Block]:
    for block in blocks:
        yield block
        if block.line + block.text.count("\n") > HEADER_ROWS:
            return


def _whole_rows(texts: Iterator[str], file: str) -> Iterator[str]:
    """Yield the text with plain line ends, cut between rows and never within possible padding."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    pending = ""
    for text in texts:
        if pending:
            end = pending.rfind("\n") + 1
            full = len(pending) > limits.MAX_ROW_CHARACTERS
            if full and not end:
                cause = f"a row is over the limit of {limits.MAX_ROW_CHARACTERS} characters"
                raise LimitExceeded(cause, Position(file))
            if full or (end and _ends_with_row(pending[:end])):
                yield pending[:end]
                pending = pending[end:]
        pending += newlines.decode(text)
    if pending := pending + newlines.decode("", final=True):
        yield pending if pending.endswith("\n") else pending + "\n"


def _ends_with_row(text: str) -> bool:
    last_line = text[text.rfind("\n", 0, -1) + 1 : -1]
    return bool(last_line.strip(_BARE)) and text.count('"') % 2 == 0


def _without_padding(texts: Iterator[str]) -> Iterator[str]:
    """Drop the empty lines at the end, and the rows of bare separators that spreadsheets leave.

    Such a row is also a case with nothing observed. So only two or more count as padding, and
    only below a table that has no others.
    """
    sparse, lines, text = False, 0, next(texts, "")
    for following in texts:
        sparse, lines = sparse or _has_bare_row(text), lines + text.count("\n")
        yield text
        text = following
    filled = len(text.rstrip(_BARE + "\n"))
    body = text[: text.find("\n", filled) + 1] if filled else ""
    padded = len(_BARE_ROW.findall("\n" + text[len(body) :])) > 1
    if padded and lines + body.count("\n") > 1 and not (sparse or _has_bare_row(body)):
        text = body
    if text := text.rstrip("\n"):
        yield text + "\n"


def _without_side_note(blocks: Iterator[_Block], indent: str) -> Iterator[_Block]:
    """Drop the last rows if all are `indent`ed past the named columns, and one of them has text."""
    held: list[_Block] = []
    for text, line, done in blocks:
        end, lines = len(text), "\n" + text
        while (start := lines.rfind("\n" + indent, 0, end + 1)) >= 0:
            if not _ONE_ROW.fullmatch(text, start, end):
                break
            end = start
        if text[:end].strip():
            yield from (*held, _Block(text[:end], line, done))
            text, line, held = text[end:], line + text.count("\n", 0, end), []
        held += [_Block(text, line, done)] * bool(text)
    if not any(block.text.strip(_BARE + "\n") for block in held):
        yield from held


def _has_bare_row(text: str) -> bool:
    return _BARE_ROW.search("\n" + text) is not None


def _records(block: _Block, separator: str, file: str) -> Iterator[_Row]:
    # A last line of our own shows a quote that is never closed, by vanishing into it.
    lines = io.StringIO(block.text + "\n")
    count = block.text.count("\n")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    read = 0
    try:
        for cells in reader:
            if read == count:
                return
            if reader.line_num > count:
                raise csv.Error
            yield _Row(block.line + read, block.line + reader.line_num - 1, cells)
            read = reader.line_num
    except csv.Error:
        cause = "a quote is never closed, or a cell is too long"
        raise InputError(cause, Position(file, block.line + read)) from None


def _first_records(text: str, separator: str) -> list[_Row]:
    records: list[_Row] = []
    with suppress(InputError):  # the wrong separator, or a fault that reading will report
        records.extend(islice(_records(_Block(text, 1, 0.0), separator, ""), HEADER_ROWS))
    return records


def _rejoined(cells: list[str], separator: str, names: Names) -> list[str]:
    """Return a header in which an unquoted atom such as edge(a,b) is one cell again."""
    joined: list[str] = []
    depth = 0
    for cell in cells:
        if depth > 0:
            joined[-1] += separator + cell
        else:
            joined.append(cell)
        if depth > 0 or ("(" in cell and cell not in names.vocabulary):
            depth += cell.count("(") - cell.count(")")
            depth = max(depth, 0)
    return list(cells) if depth else joined


def _has_row_names(header: list[str], rows: list[list[str]], names: Names) -> bool:
    """Return whether each row starts with a name that has no header, as from R's write.table."""
    rows = [row for row in rows if row]
    labels = {row[0] for row in rows if len(row) == len(header) + 1} - {""}
    if not rows or len(labels) < len(rows):
        return False
    if (first := names.matches(header[0])) and first[0].states:
        return any(match_state(label, first[0].states) == BAD for label in labels)
    return any(row[-1] for row in rows)
