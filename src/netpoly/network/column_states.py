"""A variable's states, from the cells of its column."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from netpoly.errors import InputError, listed
from netpoly.graph.intervals import intervals_of
from netpoly.network.checks import check_state_count
from netpoly.rows.cells import fold, interval_of, match_state
from netpoly.rows.numerals import number_of
from netpoly.rows.table import Census

_MISSING = frozenset({"", "na", "n/a", "nan", "null", "?", "*"})
"""With no model to say what a state is, `None` may be one: no pain, no treatment."""

_ANSWERS = ("yes", "no"), ("true", "false")
_QUANTITY = re.compile(r"\W*\d[\d\W_T]*\D{0,8}")  # 12.5%, $1,200.50, 72 kg, a date or a time
MOSTLY = 0.9  # a few cells such as "<0.1" or "refused" do not make measurements states
_MOST_FRACTIONS, _FEW_FRACTIONS = 20, 8
_MOST_INTEGERS, _FEW_INTEGERS = 200, 32
_CELLS_PER_FRACTION, _CELLS_PER_INTEGER = 2, 10


def states_of(name: str, census: Census, notes: list[str]) -> tuple[str, ...]:
    """Return a categorical's categories in their order, or else the values, sorted.

    Those that are another value retyped are left out, and `notes` gains a line on them.
    """
    cells = state_cells(census)
    if not cells.total():
        return ()
    if not census.is_categorical:
        _refuse_measurements(name, cells)
        if usual := retyped(cells):
            notes.append(f"{retyping_note(name, usual)}; a categorical column keeps them apart")
        # pandas writes whole numbers as 1.0 in just those partitions that have a gap.
        floats = [t for t in cells if re.fullmatch(r"-?\d+\.0", t) and t[:-2] in cells]
        for text in (*usual, *floats):
            del cells[text]
    check_state_count(name, len(cells))
    return tuple(cells) if census.is_categorical else in_order(cells)


def state_cells(census: Census) -> Counter[str]:
    """Return how many cells have each value. Those that are missing have none."""
    cells: Counter[str] = Counter()
    for text, count in census.cells.items():
        if fold(text) not in _MISSING:
            cells[unicodedata.normalize("NFC", text).strip()] += count
    return cells


def retyped(cells: Mapping[str, int]) -> dict[str, str]:
    """Return the usual spelling of each text that differs from it only in case or spacing.

    In a column of nothing but `yes` and `no`, or `true` and `false`, so do their initials.

    Case is taken to matter if it alone tells the texts apart, or is not that of typed words
    anywhere in the column: `Aa` beside `aa`, or `aB` and `mW`.
    """
    groups: dict[str, list[str]] = {}
    for text in sorted(cells, key=lambda text: (-cells[text], text)):
        groups.setdefault(fold(text), []).append(text)
    clashes = [group for group in groups.values() if len(group) > 1]
    if len(groups) < 2 or not all(_is_typed(text) for group in clashes for text in group):
        return {}
    usual: dict[str, str] = {}
    for group in clashes:
        # A reader takes `none` for the state `None`, but not the reverse.
        readable = (one for one in group if all(match_state(x, (one,)) == 0 for x in group))
        if kept := next(readable, None):
            usual |= {text: kept for text in group if text != kept}
    for pair in _ANSWERS:
        if groups.keys() - {word[0] for word in pair} == set(pair):
            usual |= {text: groups[word][0] for word in pair for text in groups.get(word[0], ())}
    return usual


def _is_typed(text: str) -> bool:
    is_genotype = len(text) == 2 and text[0] != text[1] and text[0].lower() == text[1].lower()
    words = re.findall(r"[^\W\d_]+", text)
    return not is_genotype and all(
        word in (word.upper(), word.lower(), word.title()) for word in words
    )


def retyping_note(name: str, usual: Mapping[str, str]) -> str:
    """Return the note on what `retyped` found in a column."""
    pairs = listed([f"{text!r} as {kept!r}" for text, kept in usual.items()])
    return f"in the column {name!r}, other spellings are read as the usual one: {pairs}"


def in_order(values: Iterable[str]) -> tuple[str, ...]:
    """Return intervals or numbers from the lowest up, and other values sorted as text."""
    texts = tuple(sorted(values))
    if intervals := intervals_of(texts):
        return tuple(texts[state] for state in intervals.states.tolist())
    for spelling in (lambda text: (ends := interval_of(text)) and ends[1:3], number_of):
        keys: dict[str, Any] = {text: spelling(text) for text in texts}
        if None not in keys.values():
            return tuple(sorted(texts, key=keys.__getitem__))
    return texts


def is_quantity(text: str) -> bool:
    """Return whether a text is like an amount, a date or a time."""
    return _QUANTITY.fullmatch(text) is not None


def _refuse_measurements(name: str, cells: Counter[str]) -> None:
    texts = sorted(cells)
    if all(map(interval_of, texts)):
        return
    numbers = {text: number for text in texts if (number := number_of(text)) is not None}
    are_whole = all(number == number.to_integral_value() for number in numbers.values())
    if len(numbers) >= MOSTLY * len(texts) and are_measurements(
        len(numbers), cells.total(), are_whole
    ):
        low, high = min(numbers, key=numbers.__getitem__), max(numbers, key=numbers.__getitem__)
        raise _measurements(name, f"{len(numbers):,} different numbers from {low} to {high}")
    amounts = list(filter(is_quantity, texts))
    if len(amounts) >= MOSTLY * len(texts) and are_measurements(len(amounts), cells.total(), True):
        raise _measurements(name, f"{len(amounts):,} different values such as {amounts[0]}")


def _measurements(name: str, values: str) -> InputError:
    return InputError(
        f"the column {name!r} holds measurements, not states: {values}; cut it into ranges or, "
        "if each is a state, declare them in a model file or make the column categorical"
    )


def are_measurements(numbers: int, cells: int, are_whole: bool) -> bool:
    """Return whether there are many distinct numbers, or more than a few that seldom repeat."""
    if are_whole:
        most, few, repeats = _MOST_INTEGERS, _FEW_INTEGERS, _CELLS_PER_INTEGER
    else:
        most, few, repeats = _MOST_FRACTIONS, _FEW_FRACTIONS, _CELLS_PER_FRACTION
    return numbers > most or (numbers > few and cells < repeats * numbers)


def lookalike_notes(states: Mapping[str, Sequence[str]]) -> list[str]:
    """Return a note for each column with states that may be one, or like `Aa` and `aa` may not."""
    notes = []
    for name, own in states.items():
        alike: dict[Hashable, list[str]] = {}
        for state in own:
            number = number_of(state)
            alike.setdefault(fold(state).rstrip(".") if number is None else number, []).append(
                state
            )
        if groups := [" and ".join(map(repr, texts)) for texts in alike.values() if len(texts) > 1]:
            notes.append(
                f"in the column {name!r}, {listed(groups, '; ')} are separate states; "
                "if they are one, spell them alike"
            )
    return notes


def missing_notes(censuses: Mapping[str, Census]) -> list[str]:
    """Return a note of how many cells are missing, and how they are spelt, if any are."""
    spellings: Counter[str] = Counter()
    columns: Counter[str] = Counter()
    for name, census in censuses.items():
        for text, count in census.cells.items():
            if count and fold(text) in _MISSING:
                spellings[repr(text.strip()) if text.strip() else "empty"] += count
                columns[name] += count
    if not (total := columns.total()):
        return []
    how = listed([f"{count:,} {text}" for text, count in spellings.most_common()])
    where = listed([f"{count:,} in {name!r}" for name, count in columns.most_common()])
    return [f"{total:,} {'cell is' if total == 1 else 'cells are'} missing ({how}): {where}"]
