"""Closing the gap between a sheet's table and a stray cell far from it.

The reader of workbooks holds every cell of the rectangle around a sheet's values, so one at Z500000
would take over 500 MB, and one in the last corner more than any machine has.
"""

from __future__ import annotations

import io
import re
import zipfile
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache, reduce
from itertools import accumulate, pairwise
from xml.etree import ElementTree

_LONGEST_GAPS = 64, 1024  # of columns and of rows, that stay as they are
_FEW_CELLS = 2**20
_HEAD_BYTES = 2**12
_CORNER = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_FILLED = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,7})"[^<>]*+(?<!/)>')
_PLACES = re.compile(rb'(<(?:\w+:)?(?:c|row|mergeCell)\s[^<>]*?\br(?:ef)?=")([A-Z\d:]++)')
_PLACE = re.compile(rb"([A-Z]{0,3})(\d{1,7})")


class Axis:
    """The rows or columns that hold something, numbered again without the long gaps."""

    def __init__(self, filled: Iterable[int] = (), longest_gap: int = 0) -> None:
        self._old = sorted({0, *filled})
        steps = (b - a if b - a <= longest_gap else 1 for a, b in pairwise(self._old))
        self._new = [0, *accumulate(steps)]

    def new(self, old: int) -> int:
        """Return the number that a row has now. One in a long gap goes to where that ended."""
        before = bisect_right(self._old, old) - 1
        return min(
            [self._new[before] + old - self._old[before], *self._new[before + 1 : before + 2]]
        )

    def old(self, new: int) -> int:
        """Return the number that a row has in the user's sheet."""
        before = bisect_right(self._new, new) - 1
        return self._old[before] + new - self._new[before]


def close_gaps(archive: zipfile.ZipFile) -> tuple[io.BytesIO, dict[str, Axis]] | None:
    """Return a workbook with no long gaps and, by title, the rows of each sheet that had some."""
    closed = {
        m.filename: _closed(archive.read(m)) for m in archive.infolist() if _is_bare(archive, m)
    }
    if not closed:
        return None
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, closed[name][0] if name in closed else archive.read(name))
    titles = _titles(archive)
    return content, {titles.get(n.rpartition("/")[2], ""): rows for n, (_, rows) in closed.items()}


def _is_bare(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """Return whether a member is a sheet that says it has far more cells than it could list."""
    with archive.open(member) as file:
        corner = _CORNER.search(file.read(_HEAD_BYTES))
    cells = _column_number(corner[1]) * int(corner[2]) if corner else 0
    return cells > max(_FEW_CELLS, member.file_size // 4)


def _closed(sheet: bytes) -> tuple[bytes, Axis]:
    columns = Axis((_column_number(cell[1]) for cell in _FILLED.finditer(sheet)), _LONGEST_GAPS[0])
    rows = Axis((int(cell[2]) for cell in _FILLED.finditer(sheet)), _LONGEST_GAPS[1])
    new_letters = cache(lambda letters: _letters(columns.new(_column_number(letters))))

    def moved(place: re.Match[bytes]) -> bytes:
        return b"%b%d" % (new_letters(place[1]), rows.new(int(place[2])))

    return _PLACES.sub(lambda tag: tag[1] + _PLACE.sub(moved, tag[2]), sheet), rows


def _titles(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the title of each sheet, by the name of its file."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): link.get("Target", "").rpartition("/")[2] for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    return {
        files[value]: sheet.get("name", "")
        for sheet in sheets
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0)


def _letters(column: int) -> bytes:
    return _letters((column - 1) // 26) + bytes([ord("A") + (column - 1) % 26]) if column else b""
