"""Which row of a table is its header, and which of a model's names each column means."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

from netpoly.errors import InputError, suggestion
from netpoly.rows.cells import BAD, SPELLINGS, match_state, spelling_indexes
from netpoly.rows.columns import Vocabulary
from netpoly.rows.misspelling import ANY_ARGUMENTS

HEADER_ROWS = 50
"""How many rows at the top of a file or sheet may hold the header."""

_ATOM = re.compile(r"(.+?)\s*(\(.*\))", re.DOTALL)


class Match(NamedTuple):
    """A header as the model spells it, and its states where they are known."""

    name: str
    states: Sequence[str]


class Names:
    """A vocabulary, looked up leniently."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary

    @cached_property
    def _indexed(self) -> tuple[tuple[str, ...], list[dict[Hashable, list[int]]]]:
        names = tuple(self.vocabulary)
        return names, spelling_indexes(names)

    def _keys(self, text: str) -> list[str]:
        if text in self.vocabulary:
            return [text]
        names, indexes = self._indexed
        for spelling, index in zip(SPELLINGS, indexes, strict=True):
            if numbers := index.get(spelling(text)):
                return [names[number] for number in numbers]
        return []

    def matches(self, header: str) -> list[Match]:
        """Return what a header may mean: nothing, one name or, if it is ambiguous, several."""
        if keys := self._keys(header):
            return [Match(key, self.vocabulary[key]) for key in keys]
        if not (atom := _ATOM.fullmatch(header.strip())):
            return []
        found = []
        for key in self._keys(atom[1] + ANY_ARGUMENTS):
            functor = key.removesuffix(ANY_ARGUMENTS)
            # Capitals in the arguments would be variables: EDGE(A,B) can only mean edge(a,b).
            arguments = atom[2] if functor == atom[1] else atom[2].lower()
            found.append(Match(functor + arguments, self.vocabulary[key]))
        return found

    def columns(self, header: Sequence[str], skipped: int | None = None) -> dict[str, int]:
        """Return the column of each name that a header has, or raise InputError."""
        columns: dict[str, int] = {}
        for index, text in enumerate(header):
            if index == skipped:
                continue
            names = [text] if text in self.vocabulary else [m.name for m in self.matches(text)]
            if len(names) > 1:
                raise InputError(f"the column {text!r} could be {' or '.join(map(repr, names))}")
            if names and columns.setdefault(names[0], index) != index:
                first = columns[names[0]]
                raise InputError(f"columns {first + 1} and {index + 1} are both {names[0]!r}")
        return columns

    def nothing_named(self, header: Sequence[str]) -> InputError:
        """Return the error for a table in which no column is the model's."""
        shown = [text[:40] for text in header if text.strip()][:6]
        hint = next(filter(None, (suggestion(text, self.vocabulary) for text in shown)), "")
        found = f" (found {', '.join(map(repr, shown))})" if shown else ""
        return InputError(f"no header names a variable of the model{found}{hint}")

    def find_header(self, rows: Sequence[Sequence[str]]) -> tuple[int, int]:
        """Return how many names the header has, which may be 0, and which of some rows it is.

        It is the first row with a name, unless that is a title: a later row has more names or
        more cells, and something other than states beneath the first one's names.
        """
        best, place, widest = (0, 0), 0, 0
        above: dict[int, Match] = {}
        for index, row in enumerate(rows):
            if above and all(_is_value(row[i], m) for i, m in above.items() if i < len(row)):
                continue
            found = {i: ms[0] for i, cell in enumerate(row) if (ms := self.matches(cell))}
            score = len({match.name for match in found.values()}), sum(map(bool, row))
            # UAI's variables are numerals, as are cells. Those below a real header are no names.
            if score[1] <= widest > 1 and all(match.name.isdecimal() for match in found.values()):
                continue
            widest = max(widest, score[1])
            if found and score > best:
                best, place, above = score, index, found
        return best[0], place


class AnyNames(Names):
    """For a table that comes before any model: every header names a variable of unknown states."""

    def __init__(self) -> None:
        super().__init__({})

    def matches(self, header: str) -> list[Match]:
        name = variable_name(header)
        return [Match(name, ())] if name else []

    def nothing_named(self, header: Sequence[str]) -> InputError:
        return InputError("the table has no header that names its columns")

    def find_header(self, rows: Sequence[Sequence[str]]) -> tuple[int, int]:
        """The header is the first row that is as wide as most are, and over half full.

        Its count is low if its cells hold what could be separators, so that the right one wins.
        """
        filled = [[cell for cell in row if cell.strip()] for row in rows]
        widths = Counter(len(row) for row, cells in zip(rows, filled, strict=True) if cells)
        usual = max(widths, key=lambda width: (widths[width], width), default=0)
        fullest = max(
            (len(c) for r, c in zip(rows, filled, strict=True) if len(r) == usual), default=0
        )
        for index, (row, cells) in enumerate(zip(rows, filled, strict=True)):
            below = rows[index + 1] if index + 1 < len(rows) else ()
            # R writes no header for its row names, and some programs end rows with a separator.
            is_short = len(row) == usual - 1 == len(below) - 1 and (
                below[0].isdecimal() or not below[-1]
            )
            if (
                (len(row) >= usual or is_short)
                and cells
                and 2 * len(cells) + (not row[0]) > fullest
            ):
                mixed = sum(1 for cell in cells if re.search(r"[;\t|]", cell))
                return max(1, len(cells) - 2 * mixed), index
        return 0, 0


def variable_name(header: str) -> str:
    """Return the name for a column: on one line, since few formats hold a line break."""
    return " ".join(map(str.strip, str(SPELLINGS[0](header)).splitlines()))


def _is_value(text: str, match: Match) -> bool:
    return match_state(text, match.states) != BAD
