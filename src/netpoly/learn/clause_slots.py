"""The slots of a program's learnable numbers in the parameter vector."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netpoly.arrays import BoolArray, FloatArray, IntArray, int_array
from netpoly.graph import FIRST_SLOT
from netpoly.learn.slots import LOCAL, Parameters
from netpoly.logic.distributions import probabilities_for, varying_terms
from netpoly.logic.ground_program import GroundProgram
from netpoly.logic.learned.marks import Entry, learnable_heads
from netpoly.logic.lowering.choices import outcome_probabilities
from netpoly.logic.program import ParsedProgram
from netpoly.logic.terms import order_key

_INSIDE = 0.01
"""How far towards the uniform distribution a start moves if it has a head at exactly 0 or 1."""

_BARELY_INSIDE = 1e-9
"""The same for heads that only sum to 1. It is enough to make "no head" possible."""


class _Outcomes(NamedTuple):
    values: FloatArray
    free: BoolArray
    unset: BoolArray


class ClauseParameters:
    """Gives slots to the distributions of learnable clauses. Slots never move once given.

    Without `learning`, the values are exactly the program's own, for scoring it.
    """

    def __init__(self, program: ParsedProgram, learning: bool = True) -> None:
        self._clauses = {clause.index: clause for clause in program.clauses}
        self._free = {c.index: heads for c, heads in learnable_heads(program, learning).items()}
        self._learning = learning
        self._outcomes: list[_Outcomes] = []
        self._entries: dict[tuple[int, str], Entry] = {}
        self._size = FIRST_SLOT
        for index in self._free:
            if not varying_terms(self._clauses[index]):
                self._first_slot(index, "")

    def first_slots(self, ground: GroundProgram) -> IntArray:
        """Return for each distribution the slot of "no head", which its heads follow, or LOCAL."""
        return int_array([self._first_slot(d.clause, d.key) for d in ground.distributions])

    def _first_slot(self, index: int, key: str) -> int:
        if index not in self._free:
            return LOCAL
        entry = self._entries.get((index, key))
        if entry is None:
            entry = self._entries[index, key] = Entry(self._clauses[index], key, self._size)
            self._size = entry.slots.stop
            self._outcomes.append(_outcomes(entry, self._free[index], self._learning))
        return entry.first

    def parameters(self) -> Parameters:
        """Return the distributions that have slots so far, with no prior."""
        met = {index for index, _ in self._entries}
        for index in self._free.keys() - met:
            self._first_slot(index, "")
        no = np.zeros(FIRST_SLOT, dtype=np.bool_)
        columns = zip(_Outcomes(np.array([0.0, 1.0]), no, no), *self._outcomes, strict=True)
        values, free, unset = map(np.concatenate, columns)
        starts = int_array([*(entry.first for entry in self._entries.values()), self._size])
        return Parameters(starts, values, free, unset, np.zeros(self._size))

    def entries(self) -> list[Entry]:
        """Return the distributions in file order, and those of one clause by their keys.

        A clause with per-value parameters has one with no key only if no instance was met.
        """
        keyed = {index for index, key in self._entries if key}
        entries = [e for (index, key), e in self._entries.items() if key or index not in keyed]
        return sorted(entries, key=lambda e: (e.clause.index, *map(order_key, e.values)))


def _outcomes(entry: Entry, heads: list[bool], learning: bool) -> _Outcomes:
    clause = entry.clause
    key = dict(zip(varying_terms(clause), entry.values, strict=False))
    values = np.array(outcome_probabilities(probabilities_for(clause, key)))
    free = np.array([True, *heads])
    blanks = [annotation.value is None for annotation in clause.annotations]
    if learning and not values[free].all():
        share = _INSIDE if np.isin(values[free][1:], (0, 1)).any() else _BARELY_INSIDE
        values[free] += share * (values[free].mean() - values[free])
    return _Outcomes(values, free, np.array([any(blanks), *blanks]) & learning)
