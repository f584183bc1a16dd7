"""A raw table's columns: which are states, which are numbers to cut, and which are of no use."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from netpoly import limits
from netpoly.arrays import FloatArray, IntArray, StateArray
from netpoly.errors import InputError, LimitExceeded, check_number, listed, suggestion, wrong_kind
from netpoly.graph import UNOBSERVED
from netpoly.graph.intervals import interval_names
from netpoly.learn.structure import cuts
from netpoly.learn.structure.constraints import ANY
from netpoly.learn.structure.sample import Sample
from netpoly.learn.structure.texts import (
    FEW_TEXTS,
    FEWEST_IDENTIFIERS,
    MOST_TEXTS,
    why_no_states,
)
from netpoly.learn.structure.wishes import Bins, Wishes
from netpoly.network import column_states
from netpoly.network.checks import check_state_count
from netpoly.rows import CaseTable, Column
from netpoly.rows.cells import fold, is_missing, state_map
from netpoly.rows.margins import refuse_margins
from netpoly.rows.numerals import may_have_thousands, mixed_units, number_of, numbers_of, unit_of
from netpoly.rows.table import Census

_FEW_NUMBERS = 5  # so many are states, whatever they are
_FEW_CODES = 12  # so many whole numbers are states too, unless a target can say where to cut
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid|key))$|[a-z]I[Dd]$|^(?i:id[\W_]|index$|unnamed: )")
_NUMBERING = re.compile(r"(?i:(^|[\W_])(no|nr)\.?)$|[a-z](No|Nr)$|#$")


class _Useless(Exception):
    """Says what a column that is left out is."""


class _States(NamedTuple):
    states: tuple[str, ...]
    codes: StateArray


class _Numbers(NamedTuple):
    """Distinct numbers, rising, and the place of each row's among them, or UNOBSERVED."""

    numbers: FloatArray
    ranks: IntArray
    bins: Bins


@dataclass(frozen=True, eq=False)
class Survey:
    """The useful columns of a table, not yet cut.

    Attributes:
        wishes: With every name spelt as the table does.
        ignored: What each column that is left out is.
    """

    columns: dict[str, _States | _Numbers]
    weights: FloatArray
    wishes: Wishes
    ignored: dict[str, str]
    notes: list[str]

    def sample(self, taught: IntArray | None = None) -> Sample:
        """Return all the rows, with the numbers cut as just the `taught` rows suggest."""
        weights = self.weights
        if taught is not None:
            weights = np.zeros(len(weights))
            weights[taught] = self.weights[taught]
        target = self.wishes.target
        classes = None if target is None else _coded(self.columns[target], weights, None)
        coded = [
            classes if classes and name == target else _coded(column, weights, classes)
            for name, column in self.columns.items()
        ]
        codes = np.array([column.codes for column in coded], dtype=np.int16)
        return Sample(tuple(self.columns), tuple(c.states for c in coded), codes, self.weights)

    def classes(self) -> StateArray:
        """Return the target's state in each row; with no target, one state for all."""
        if (target := self.wishes.target) is None:
            return np.zeros(len(self.weights), dtype=np.int16)
        return _coded(self.columns[target], self.weights, None).codes

    def with_target_cut(self) -> Survey:
        """Return the survey with the target's states settled, so that all folds have the same."""
        if (target := self.wishes.target) is None:
            return self
        classes = _coded(self.columns[target], self.weights, None)
        return replace(self, columns={**self.columns, target: classes})


def survey(table: CaseTable, wishes: Wishes) -> Survey:
    """Read a table, and decide what each column is."""
    written, declared, given = table.whole()
    _check_header(table)
    refuse_margins(table, written, written[table.names[0]])
    wishes = _respelt(wishes, table.names)
    weights = np.ones(len(written[table.names[0]].codes)) if given is None else given
    if not weights.all():
        written = {name: column.take(np.flatnonzero(weights)) for name, column in written.items()}
        weights = weights[weights > 0]
    if len(weights) < 2 and weights.sum() < 2:
        rows = "only one row" if len(weights) else "no rows, or none with a weight"
        raise InputError(f"the table has {rows}; it takes more to tell what depends on what")
    wanted = {wishes.target, *wishes.bins, *(name for arc in wishes.require for name in arc)}
    found = Survey({}, weights, wishes, dict.fromkeys(wishes.ignore, "as asked"), [])
    censuses = {}
    for name, column in written.items():
        if name in wishes.ignore and name in wanted:
            raise InputError(f"the column {name!r} is to be ignored, but another option names it")
        try:
            if name not in wishes.ignore:
                reader = _Reader(name, column, name in declared, name in wanted, found)
                found.columns[name] = reader.read()
                censuses[name] = reader.census
        except _Useless as useless:
            if name in wanted:
                raise InputError(f"cannot use the column {name!r}: it is {useless}") from None
            found.ignored[name] = str(useless)
    _add_notes(found, censuses)
    return found


def _check_header(table: CaseTable) -> None:
    if not table.names:
        raise InputError("the table has no columns")
    numbers = numbers_of(table.names)
    if table.paths and (np.floor(numbers) < numbers).sum() > len(numbers) / 2:
        raise InputError(
            f"the table seems to have no header: its first row is {listed(table.names)}"
        )


def _respelt(wishes: Wishes, names: Sequence[str]) -> Wishes:
    folded = Counter(map(fold, names))
    known = {fold(name): name for name in names if folded[fold(name)] == 1}

    def column(name: str) -> str:
        if name not in names and fold(name) not in known:
            raise InputError(f"the table has no column {name!r}{suggestion(name, names)}")
        return name if name in names else known[fold(name)]

    def arcs(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        return [(p if p == ANY else column(p), c if c == ANY else column(c)) for p, c in pairs]

    return replace(
        wishes,
        target=None if wishes.target is None else column(wishes.target),
        require=arcs(wishes.require),
        forbid=arcs(wishes.forbid),
        bins={column(name): _checked_bins(name, bins) for name, bins in wishes.bins.items()},
        ignore=list(map(column, wishes.ignore)),
    )


def _checked_bins(name: str, bins: Bins) -> Bins:
    if isinstance(bins, str) and bins in ("auto", "none"):
        return bins
    if not isinstance(bins, Collection):
        check_number(f"the bins of {name!r}", bins, 2)
        return int(bins)
    points = numbers_of([] if isinstance(bins, str) else list(map(str, bins)))
    if np.isnan(points).any() or not np.isfinite(points).any():
        raise wrong_kind(f"the bins of {name!r}", 'a number, some cuts, "auto" or "none"', bins)
    return sorted(set(points[np.isfinite(points)].tolist()))


def _add_notes(found: Survey, censuses: dict[str, Census]) -> None:
    kinds: dict[str, list[str]] = {}
    for name, reason in found.ignored.items():
        kinds.setdefault(reason, []).append(repr(name))
    left_out = [
        f"{listed(names)} ({reason})" for reason, names in kinds.items() if reason != "as asked"
    ]
    if not found.columns:
        raise InputError(
            f"no column is left to learn from: {'; '.join(left_out) or 'all are ignored'}"
        )
    if len(found.columns) > limits.MAX_LEARNED_VARIABLES:
        cause = (
            f"{len(found.columns):,} columns are over the limit of {limits.MAX_LEARNED_VARIABLES:,}"
        )
        raise LimitExceeded(cause)
    found.notes[:0] = [f"left out: {'; '.join(left_out)}"] * bool(left_out)
    found.notes.extend(column_states.missing_notes(censuses))
    states = {name: c.states for name, c in found.columns.items() if isinstance(c, _States)}
    found.notes.extend(column_states.lookalike_notes(states))
    if found.weights.mean() < 0.5:
        found.notes.append(
            f"a weight is a number of cases, so these {len(found.weights):,} rows count as only "
            f"{found.weights.sum():.6g}, which supports few arcs; if they are shares, scale them up"
        )


class _Reader:
    """Decides what one column is."""

    def __init__(
        self, name: str, column: Column, is_declared: bool, is_wanted: bool, table: Survey
    ) -> None:
        self._name, self._column, self._table, self._is_wanted = name, column, table, is_wanted
        self._bins = table.wishes.bins.get(name)
        self._is_target = name == table.wishes.target
        self._counts = np.bincount(column.codes + np.int64(1), minlength=len(column.texts) + 1)[1:]
        self._numbers = np.where(self._counts > 0, numbers_of(column.texts), np.nan)
        self.census = Census(is_declared)

    def read(self) -> _States | _Numbers:
        """Return the column as states or numbers, or raise _Useless."""
        texts, codes = self._column
        words = np.flatnonzero(np.isnan(self._numbers) & (self._counts > 0)).tolist()
        strays = [word for word in words if not is_missing(texts[word])]
        numbers = np.unique(self._numbers[np.isfinite(self._numbers)])
        doubts = [texts[word] for word in strays if may_have_thousands(texts[word])]
        is_numeric = self._is_numeric(len(numbers), strays, len(doubts))
        if not (is_numeric and self._is_measured(numbers, len(doubts))):
            if self._bins not in (None, "none", "auto"):
                held = f"holds {texts[strays[0]]!r}" if strays else "is empty"
                raise InputError(f"cannot cut the column {self._name!r} into bins: it {held}")
            return self._as_states()
        if doubts:
            raise InputError(
                f"in the column {self._name!r}, the comma of {doubts[0]!r} may mark decimals or "
                "thousands; write the numbers without it"
            )
        if strays:
            self._table.notes.append(
                f"in the numeric column {self._name!r}, {self._counts[strays].sum():,} cells "
                f"are no numbers, and count as missing: {listed([repr(texts[w]) for w in strays])}"
            )
        self.census.cells.update({texts[word]: int(self._counts[word]) for word in words})
        self.census.cells[""] += len(codes) - int(self._counts.sum())
        ranks = np.minimum(numbers.searchsorted(self._numbers), len(numbers) - 1)
        ranks = np.append(np.where(np.isnan(self._numbers), UNOBSERVED, ranks), UNOBSERVED)
        return _Numbers(numbers, ranks.astype(np.int32)[codes], self._bins or "auto")

    def _is_numeric(self, numbers: int, strays: list[int], unread: int) -> bool:
        """Return whether most distinct values are numbers or, if those are many, most cells."""
        if numbers + unread >= column_states.MOSTLY * (numbers + len(strays)):
            return numbers + unread > 0
        cells = self._counts[np.isfinite(self._numbers)].sum()
        is_mostly = cells >= column_states.MOSTLY * (cells + self._counts[strays].sum())
        return bool(is_mostly) and numbers > max(_FEW_CODES, len(strays))

    def _is_measured(self, numbers: FloatArray, unread: int) -> bool:
        """Return whether a numeric column is to be cut. Raise _Useless if it numbers the rows."""
        if self._bins is not None or self.census.is_categorical:
            return self._bins not in (None, "none")
        count, cells = len(numbers) + unread, int(self._counts[np.isfinite(self._numbers)].sum())
        are_whole = not (unread or (numbers % 1).any())
        if self._is_target:
            return column_states.are_measurements(count, cells, are_whole)
        if are_whole and not self._is_wanted and count >= FEWEST_IDENTIFIERS:
            is_named = _IDENTIFIER.search(self._name) and (count == cells or count > FEW_TEXTS)
            is_serial = (
                count == cells >= self._table.weights.sum() / 2 or count == cells > MOST_TEXTS
            )
            is_named = is_named or (_NUMBERING.search(self._name) and count == cells > MOST_TEXTS)
            if is_named or (is_serial and numbers[-1] - numbers[0] < 1.25 * count):
                raise _Useless("an identifier")
        return count > (_FEW_CODES if are_whole and not self._table.wishes.target else _FEW_NUMBERS)

    def _as_states(self) -> _States:
        texts, codes = self._column
        self.census.add(self._column, "")
        cells = column_states.state_cells(self.census)
        used = [text for text, count in cells.items() if count]
        if len(used) <= MOST_TEXTS and None not in map(number_of, used):  # 1 and 1.0 are one state
            used = list({number_of(t): t for t in sorted(used, key=len, reverse=True)}.values())
        if not used:
            raise _Useless("empty")
        if len(used) == 1 and (self._is_target or not self._is_wanted):
            has_gaps = cells.total() < len(codes)
            raise _Useless("constant but for its missing cells" if has_gaps else "constant")
        if not self._is_wanted and not self.census.is_categorical:
            cases = max(cells.total(), self._table.weights[self._column.filled()].sum())
            if reason := why_no_states(used, cases):
                self._refuse_mixed_units(used)
                raise _Useless(reason)
        elif not self._is_wanted and len(used) == cells.total() > FEW_TEXTS:
            raise _Useless("an identifier")
        check_state_count(self._name, len(cells))
        used = self._one_spelling_each({text: cells[text] for text in used})
        states = tuple(cells) if self.census.is_categorical else column_states.in_order(used)
        return _States(
            states, np.maximum(state_map(texts, states).states, UNOBSERVED)[codes + np.int64(1)]
        )

    def _refuse_mixed_units(self, texts: Sequence[str]) -> None:
        amounts = sum(bool(unit_of(text)) for text in texts) + np.isfinite(self._numbers).sum()
        if amounts >= column_states.MOSTLY * len(texts) and (pair := mixed_units(texts)):
            raise InputError(
                f"the column {self._name!r} mixes units, as in {pair[0]!r} and {pair[1]!r}; "
                "write it in one, or leave it out with --ignore"
            )

    def _one_spelling_each(self, cells: dict[str, int]) -> list[str]:
        """Return the texts less those that are another retyped, and say which those are."""
        if self.census.is_categorical or self._bins == "none":
            return list(cells)
        if usual := column_states.retyped(cells):
            note = column_states.retyping_note(self._name, usual)
            self._table.notes.append(f"{note}; --bins {self._name}=none keeps them apart")
        return [text for text in cells if text not in usual]


def _coded(column: _States | _Numbers, weights: FloatArray, classes: _States | None) -> _States:
    """Return a column as states. Only the rows that have a weight bear on the cuts."""
    if isinstance(column, _States):
        return column
    ranks, bins = column.ranks, column.bins
    totals = np.bincount(ranks + np.int64(1), weights, len(column.numbers) + 1)[1:].astype(float)
    values = cuts.Values(column.numbers[totals > 0], totals[totals > 0])
    points = [] if isinstance(bins, str | int) else list(bins)
    if classes and bins == "auto" and len(values.numbers):
        rows = (ranks >= 0) & (classes.codes >= 0) & (weights > 0)
        places = np.cumsum(totals > 0)[ranks[rows]] - 1
        points = cuts.supervised_cuts(values, places, classes.codes[rows], weights[rows])
    count = bins if isinstance(bins, int) else cuts.usual_bins(values.weights.sum())
    points = points or cuts.even_cuts(values, count)
    check_state_count("a numeric column", len(points) + 1)
    states = interval_names(points, cuts.has_small_numbers(values, len(points) + 1))
    held = np.append(np.searchsorted(points, column.numbers), UNOBSERVED).astype(np.int16)
    return _States(states, held[ranks])
