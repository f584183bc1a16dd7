"""From the text of a cell to a state, as leniently as is unambiguous."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray, IntArray, StateArray
from netpoly.errors import InputError, suggestion
from netpoly.graph import UNOBSERVED
from netpoly.graph.intervals import Intervals, intervals_of
from netpoly.graph.states import no_such_state
from netpoly.rows.numerals import may_have_thousands, number_of, numbers_of, unit_of

BAD = -2
_MARKERS = frozenset({"", "na", "?", "*", "none", "nan", "null", "n/a", "<na>", "#n/a"})
_STANDARD_MARKERS = ("NA", "None")
_ATOM_STATES = ("true", "false")
_TRUTH_PAIRS = (
    ("false", "true"),
    ("no", "yes"),
    ("0", "1"),
    ("f", "t"),
    ("n", "y"),
    ("falsch", "wahr"),  # Excel writes booleans in the user's language
    ("faux", "vrai"),
    ("falso", "verdadero"),
)
_TRUTH = {word: value for pair in _TRUTH_PAIRS for value, word in enumerate(pair)}
_END = r"\s*([+-]?(?:\d+(?:\.\d*)?(?:e[+-]?\d+)?|inf))\s*"
_INTERVAL = re.compile(rf"([(\[]){_END},{_END}([)\]])", re.ASCII | re.I)
_FAR_BEYOND = 10
_FORMULA = re.compile(r"[=@\t\r]|[+-].*[^\d\s.,_+-]", re.DOTALL)


def fold(text: str) -> str:
    """Return a text without its letter case, spacing and choice of Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def guarded(text: str) -> str:
    """Return a CSV cell that no spreadsheet takes for a formula. Reading undoes it."""
    return f"'{text}" if _FORMULA.match(text) and number_of(text) is None else text


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", _unguarded(text)).strip()


def interval_of(text: str) -> tuple[str, float, float, str] | None:
    """Return what `(0, 18]` shares with `(0.0, 18.0]`: pandas writes either for the same cuts."""
    if not (match := _INTERVAL.fullmatch(text)):
        return None
    return match[1], float(match[2]), float(match[3]), match[4]


SPELLINGS: tuple[Callable[[str], Hashable], ...] = (
    _tidy,
    lambda text: fold(_tidy(text)),
    lambda text: number_of(_tidy(text)),
    lambda text: interval_of(_tidy(text)),
)
"""Ever looser keys under which two texts are the same. None is no key."""


def is_missing(text: str) -> bool:
    """Return whether a text means "unobserved" where no state has that name."""
    return fold(text) in _MARKERS


def match_state(text: str, states: Sequence[str]) -> int:
    """Return the state that a cell means, UNOBSERVED, or BAD if it means none or several."""
    if text in states:
        return states.index(text)
    if not text:
        return UNOBSERVED
    for spelling, keys in zip(SPELLINGS, spelling_indexes(tuple(states)), strict=True):
        if matches := keys.get(spelling(text)):
            doubtful = spelling is not _tidy and _has_other_reading(_tidy(text), states)
            return matches[0] if len(matches) == 1 and not doubtful else BAD
    if is_missing(text):
        return UNOBSERVED
    if intervals := intervals_of(tuple(states)):
        return int(_holding(intervals, [text], numbers_of([text]))[0])
    return _match_truth(text, states)


def _holding(intervals: Intervals, texts: Sequence[str], numbers: FloatArray) -> IntArray:
    """Return each number's state, or BAD. `40%` is in none if the states are of fractions."""
    held = intervals.holding(numbers)
    if "%" in "".join(texts):
        ends = np.abs([*intervals.lows, *intervals.highs])
        if (reach := ends[ends < np.inf].max(initial=0).round(9)) and reach <= 1:
            is_far = np.abs(numbers) > max(_FAR_BEYOND * reach, 1)
            held[is_far & np.array(["%" in text for text in texts])] = BAD
    return np.where(held < 0, BAD, held)


def _has_other_reading(text: str, states: Sequence[str]) -> bool:
    """`None` may be the marker as well as the state `none`, and `1.000` a thousand."""
    if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text):
        return number_of(text.replace(".", "")) in map(number_of, states)
    return text in _STANDARD_MARKERS


@lru_cache(maxsize=2**12)
def spelling_indexes(texts: tuple[str, ...]) -> list[dict[Hashable, list[int]]]:
    """Return, for each of SPELLINGS, which of some texts have each key."""
    indexes: list[dict[Hashable, list[int]]] = [{} for _ in SPELLINGS]
    for spelling, index in zip(SPELLINGS, indexes, strict=True):
        for number, text in enumerate(texts):
            index.setdefault(spelling(text), []).append(number)
        index.pop(None, None)
    return indexes


def _match_truth(text: str, states: Sequence[str]) -> int:
    words = tuple(map(fold, states)) if len(states) == 2 else ()
    number = number_of(text.strip())
    truth = int(number) if number is not None and number in (0, 1) else _TRUTH.get(fold(text))
    if truth is not None and words in _TRUTH_PAIRS:
        return truth
    # Where "yes" comes first, 0 could as well be the number of that state. Atoms have no numbers.
    if truth is not None and words[::-1] in _TRUTH_PAIRS:
        return 1 - truth if number is None or tuple(states) == _ATOM_STATES else BAD
    return BAD


class StateMap(NamedTuple):
    """Takes a column's codes to states. `states` starts with the entry for the code EMPTY."""

    states: StateArray
    is_identity: bool
    has_bad: bool


def state_map(texts: tuple[str, ...], states: tuple[str, ...]) -> StateMap:
    """Return the map for a column with some distinct texts."""
    return (_remembered_map if len(texts) <= 256 else _state_map)(texts, states)


def _state_map(texts: tuple[str, ...], states: tuple[str, ...]) -> StateMap:
    exact = {state: number for number, state in enumerate(states)}
    if intervals := intervals_of(states):  # such a column may have a text for every row
        numbers = numbers_of(texts)
        held = _holding(intervals, texts, numbers).tolist()
        unread = (texts[index] for index in np.flatnonzero(np.isnan(numbers)).tolist())
        exact = dict.fromkeys(filter(unit_of, unread), BAD) | exact  # they are in mixed units
        exact |= {text: state for text, state in zip(texts, held, strict=True) if state >= 0}
    matches = [exact[text] if text in exact else match_state(text, states) for text in texts]
    identity = matches == list(range(len(texts)))
    return StateMap(np.array([UNOBSERVED, *matches], dtype=np.int16), identity, BAD in matches)


_remembered_map = lru_cache(maxsize=2**13)(_state_map)


def bad_cell(name: str, text: str, states: Sequence[str]) -> InputError:
    """Return the error for a text that `match_state` found BAD."""
    shown = text if len(text) <= 60 else text[:60] + "..."
    if is_missing(text):
        hint = "; write the state as the model does, or leave the cell empty if it is unobserved"
    elif intervals_of(tuple(states)) and may_have_thousands(text):
        hint = "; its comma may mark decimals or thousands, so write it without one"
    elif intervals_of(tuple(states)) and unit_of(text):
        hint = "; write the column as plain numbers, all on the scale of the states"
    elif intervals_of(tuple(states)) and number_of(text.strip()) is not None:
        hint = "; no single one of these holds that number"
    elif intervals_of(tuple(states)) and not any(map(str.isdigit, text)):
        hint = "; write a number, or leave the cell empty if it is unobserved"
    elif number_of(text.strip()) is not None:
        hint = "; write the name of the state"
    else:
        hint = suggestion(shown, states)
    return no_such_state(name, states, shown, hint)


def text_of(cell: object) -> str:
    """Return a typed cell as it would stand in a CSV file."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return "" if cell is None or type(cell).__name__ in ("NAType", "NaTType") else str(cell)


def values_of(states: Sequence[str], like: object = None) -> Sequence[object] | None:
    """Return the booleans or numbers that some states stand for, or None if they are texts.

    They are of the kind of `like`. With none, they are those that Python prints as the states.
    """
    numbers = numbers_of(states).tolist()
    if not all(abs(number) < 2**53 for number in numbers):  # NaN, or an integer that was rounded
        numbers = []
    values = numbers if any(number % 1 for number in numbers) else list(map(int, numbers))
    truths = [match_state(text, states) for text in ("False", "True")]
    if like is None:
        if set(states) <= {"False", "True"}:
            return [state == "True" for state in states]
        spellings = [list(map(text_of, values)), list(map(str, numbers))]
        return values if list(states) in spellings else None
    if isinstance(like, bool | np.bool_):
        return (
            [state == truths[1] for state in range(len(states))]
            if sorted(truths) == [0, 1]
            else None
        )
    if not isinstance(like, int | float | np.number):
        return None
    if sorted(bits := [match_state(text, states) for text in "01"]) == [0, 1] and len(states) == 2:
        return None if intervals_of(tuple(states)) else [bits.index(state) for state in (0, 1)]
    return values if len(set(values)) == len(states) else None


def written(cell: object) -> str:
    """Return a text from which a cell could be told again: 2.0 is not 2, and no byte is lost."""
    if isinstance(cell, bytes):
        text = cell.decode(errors="surrogateescape")
        return text if text.isprintable() else f"0x{cell.hex()}"
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=written)
    return "" if cell is None else str(cell)
