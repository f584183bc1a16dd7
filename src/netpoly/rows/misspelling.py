"""Whether a column that names nothing is a variable that has no column, misspelt."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property
from heapq import nlargest

import numpy as np

from netpoly.arrays import IntArray, int_array
from netpoly.errors import InputError, misreading
from netpoly.rows.cells import fold, is_missing, match_state
from netpoly.rows.columns import Vocabulary

ANY_ARGUMENTS = "(_)"
# How like a name an unknown header must be, by difflib's ratio, to be refused as a misspelling.
_ALIKE = 0.8
_ALIKE_WITH_ITS_STATES = 0.5
_NEAREST = 3


class Absent:
    """The names of a vocabulary but those that are `covered` by a column, or `asked` for."""

    def __init__(self, vocabulary: Vocabulary, covered: Iterable[str], asked: Collection[str]):
        self._vocabulary = vocabulary
        self._accented = [name for name in vocabulary if not name.isascii()]
        self._predicates = {name.partition("(")[0] + ANY_ARGUMENTS for name in asked}
        absent = sorted(vocabulary.keys() - {*covered, *asked})
        self._names = {fold(name).removesuffix(ANY_ARGUMENTS): name for name in absent}
        self._keys = list(self._names)
        self._lengths = int_array(list(map(len, self._keys)))

    def refuse_misspelt(self, header: str, values: Callable[[], list[str]]) -> None:
        """Raise InputError if ignoring a column would probably hide a variable by mistake.

        `values` gives some of the column's texts.
        """
        if hint := misreading(header, self._accented):
            raise InputError(f"the column {header!r} names nothing in the model{hint}")
        # A query for one atom does not excuse the misspelt column of another.
        spared = () if "(" in header else self._predicates
        word = re.match(r"[^\W\d]*", fold(header))
        for text in filter(None, dict.fromkeys([fold(header), word[0] if word else ""])):
            for near in self._nearest(text, spared):
                name, alike = self._names[near], text == fold(header) and _is_typo(text, near)
                if alike or _all_states(values(), self._vocabulary[name]):
                    raise InputError(
                        f"the column {header!r} names nothing in the model; did you mean "
                        f"{name!r}? If not, rename the column or remove it"
                    )

    def _nearest(self, text: str, spared: Collection[str]) -> list[str]:
        """Return difflib's closest matches. It is slow, so the letters in common bound it first."""
        shared = np.zeros(len(self._keys))
        for letter in _numbered(text):
            shared[self._holders.get(letter, int_array())] += 1
        bounds = 2 * shared / (self._lengths + len(text))
        hopeful = np.flatnonzero(bounds >= _ALIKE_WITH_ITS_STATES)
        matcher, best = SequenceMatcher(b=text), list[tuple[float, str]]()
        for index in hopeful[np.argsort(-bounds[hopeful], kind="stable")]:
            if len(best) == _NEAREST and bounds[index] <= best[-1][0]:
                break
            matcher.set_seq1(key := self._keys[index])
            if self._names[key] not in spared and matcher.ratio() >= _ALIKE_WITH_ITS_STATES:
                best = nlargest(_NEAREST, [*best, (matcher.ratio(), key)])
        return [key for _, key in best]

    @cached_property
    def _holders(self) -> dict[tuple[str, int], IntArray]:
        """For a letter and a number, the keys that have it more times than that."""
        holders = defaultdict(list)
        for index, key in enumerate(self._keys):
            for letter in _numbered(key):
                holders[letter].append(index)
        return {letter: int_array(indices) for letter, indices in holders.items()}


def _numbered(text: str) -> list[tuple[str, int]]:
    return [(letter, n) for letter, count in Counter(text).items() for n in range(count)]


def _is_typo(text: str, name: str) -> bool:
    """Return whether a text is very like a name, or is the name with two neighbours swapped."""
    swaps = (name[:i] + name[i + 1] + name[i] + name[i + 2 :] for i in range(len(name) - 1))
    return text in swaps or bool(get_close_matches(text, [name], cutoff=_ALIKE))


def _all_states(texts: list[str], states: Sequence[str]) -> bool:
    values = [text for text in texts if not is_missing(text)]
    return bool(values) and all(match_state(text, states) >= 0 for text in values)
