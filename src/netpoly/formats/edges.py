"""The edges of a network as text: a line `A -> B` or `A, B` for each, or a table of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from netpoly import files
from netpoly.errors import InputError, Position
from netpoly.rows.cells import fold
from netpoly.rows.header import HEADER_ROWS

EXTENSIONS = (".edges", ".txt")
_QUOTED = re.compile(r'("(?:[^"]|"")*+")')
_ARROW = re.compile(r"(?<!-)-++>|\N{RIGHTWARDS ARROW}")
_SEPARATOR = re.compile(r"[,;\t]")
_COMMENT = re.compile(r"^\s*+(?:#|```|sep=.$)|\s#\s")
_HEADERS = (("from", "to"), ("parent", "child"), ("source", "target"))


def read_edges(path: files.PathLike) -> list[Sequence[str]]:
    """Return the edges and lone names in a file."""
    return parse_edges(files.read_text(path), str(path))


def parse_edges(text: str, file: str = "<edges>") -> list[Sequence[str]]:
    """Return the edges and lone names in a text."""
    lines = list(_lines(text))
    start, columns = _header(lines[:HEADER_ROWS])
    items: list[Sequence[str]] = []
    for number, line in lines[start:]:
        names = _split(line.strip().removesuffix(";"), _ARROW)
        is_chain = len(names) > 1
        if not is_chain:
            names = _split(line if columns else line.strip(), _SEPARATOR)
            names = [names[i] for i in columns if i < len(names)] if columns else names
            while names and not names[-1]:
                names.pop()
        if not all(names) or (len(names) > 2 and not is_chain):
            hint = "; a table needs the headers from and to" if len(names) > 2 else ""
            cause = f"expected an edge such as A -> B, not {line.strip()[:80]!r}{hint}"
            raise InputError(cause, Position(file, number))
        items += [names] if len(names) == 1 else pairwise(names)
    if not items:
        raise InputError("there are no edges", Position(file))
    return items


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.splitlines(), start=1):
        comment = _COMMENT.search(_masked(line))
        if (said := line[: comment.start()] if comment else line).strip():
            yield number, said


def _header(lines: Sequence[tuple[int, str]]) -> tuple[int, Sequence[int]]:
    """Return how many lines a header and its title take, and the columns of parent and child."""
    for count, (_, line) in enumerate(lines, start=1):
        if _ARROW.search(_masked(line)):
            break
        cells = list(map(fold, _split(line, _SEPARATOR)))
        for pair in _HEADERS:
            if set(pair) <= set(cells):
                columns = list(map(cells.index, pair))
                below = _split(lines[count][1], _SEPARATOR) if count < len(lines) else cells
                # R writes no header for the numbers of its rows.
                is_numbered = len(below) == len(cells) + 1 and below[0] == "1"
                return count, [column + is_numbered for column in columns]
        if len(list(filter(None, cells))) == 2:  # an edge, and no title
            break
    return 0, ()


def _masked(line: str) -> str:
    return _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), line)


def _split(line: str, mark: re.Pattern[str]) -> list[str]:
    """Return the names between the marks that stand outside quotes."""
    ends = [0, *(end for found in mark.finditer(_masked(line)) for end in found.span()), len(line)]
    names = (line[start:end].strip() for start, end in zip(ends[::2], ends[1::2], strict=True))
    return [n[1:-1].replace('""', '"') if _QUOTED.fullmatch(n) else n.strip('"') for n in names]
