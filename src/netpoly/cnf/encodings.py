"""The two textbook encodings of a model as a weighted formula, whose count is Pr(e).

Both start with one indicator for each state: state `s` of variable `v` is the Boolean
`1 + offsets_of(sizes)[v] + s`. The slots ZERO and ONE are structure, and get no Boolean.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import TypeAlias

import numpy as np

from netpoly import limits
from netpoly.arrays import IntArray, int_array, offsets_of
from netpoly.cnf.formula import Cnf, Weight
from netpoly.errors import InputError, LimitExceeded
from netpoly.graph import ONE, ZERO, Evidence
from netpoly.graph.tables import Tables

Names: TypeAlias = Mapping[int, tuple[str, Sequence[str]]]
"""The name and the state names of some variables."""

NO_LEAF = -1


@dataclass(frozen=True, eq=False)
class Encoding:
    """A formula, and the leaf of the model's polynomial that each of its literals stands for.

    Attributes:
        indicators: Shape (Booleans, 2), for the false and the true literal: a state, numbered
            through all variables, or NO_LEAF.
        slots: For each Boolean, the slot that its true literal stands for, or NO_LEAF. None if
            weights are not parameters, as in the second encoding.
    """

    formula: Cnf
    indicators: IntArray
    slots: IntArray | None


def exactly_one(booleans: Sequence[int]) -> list[list[int]]:
    """Return the clause "some state" and the pairwise clauses "not two"."""
    return [list(booleans), *([-a, -b] for a, b in combinations(booleans, 2))]


def indicator_clauses(sizes: IntArray) -> list[list[int]]:
    """Return the clauses that give each variable exactly one state."""
    check_literal_count(int((sizes**2).sum()))
    firsts = (1 + offsets_of(sizes)).tolist()
    return [clause for ends in pairwise(firsts) for clause in exactly_one(range(*ends))]


def entry_clauses(tables: Tables, index: int) -> IntArray:
    """Return, as a row for each entry of a table, the clause that rules out just that entry."""
    scope = int_array(tables.table(index).scope)
    return _entry_clauses(1 + offsets_of(tables.sizes)[scope], tables.sizes[scope])


def check_literal_count(count: int) -> None:
    """Refuse to build an encoding that is too large."""
    if count > limits.MAX_ENCODING_LITERALS:
        raise LimitExceeded(
            f"the encoding needs {count:,} literals; the limit is {limits.MAX_ENCODING_LITERALS:,}"
        )


def encode(
    tables: Tables, encoding: int = 1, evidence: Evidence | None = None, names: Names | None = None
) -> Encoding:
    """Return the first or the second encoding, with the first row of some evidence.

    In the second, many models share one assignment, so its heaviest model is not the MPE. A
    potential, which has no rows that sum to one, is always encoded in the first way.
    """
    if encoding not in (1, 2):
        raise InputError(f"the encoding must be 1 or 2, not {encoding}")
    check_literal_count(
        3 * int(np.diff(tables.entry_offsets) @ (np.diff(tables.scope_offsets) + 1))
    )
    writer = _TextbookEncoder(tables, names or {})
    for scope, slots, conditional in tables:
        clauses = _entry_clauses(writer.firsts[list(scope)], int_array(slots.shape)).tolist()
        if encoding == 2 and conditional:
            states = slots.shape[-1]
            for row, row_slots in enumerate(slots.reshape(-1, states).tolist()):
                writer.add_row(clauses[row * states : (row + 1) * states], row_slots)
        else:
            for clause, slot in zip(clauses, slots.ravel().tolist(), strict=True):
                writer.add_entry(clause, slot, conditional)
    if evidence is not None:
        writer.observe(evidence)
    result = writer.result()
    return result if encoding == 1 else replace(result, slots=None)


def _entry_clauses(firsts: IntArray, shape: IntArray) -> IntArray:
    states = np.indices(shape.tolist()).reshape(len(shape), int(shape.prod())).T
    clauses: IntArray = -(firsts + states)
    return clauses


class _TextbookEncoder:
    """An encoding as it grows."""

    def __init__(self, tables: Tables, names: Names) -> None:
        self.parameters: list[float] = tables.parameters.tolist()
        self.firsts = 1 + offsets_of(tables.sizes)
        self.clauses = indicator_clauses(tables.sizes)
        self.states = [""]
        for variable, size in enumerate(tables.sizes.tolist()):
            name, states = names.get(variable, (f"#{variable}", range(size)))
            self.states += [f"{name}={state}" for state in states]
        self.names = {i: f"I {state}" for i, state in enumerate(self.states) if i}
        self.weights: dict[int, Weight] = {sign * i: 1.0 for i in self.names for sign in (1, -1)}
        self.slots = [NO_LEAF] * len(self.names)

    def add_entry(self, clause: list[int], slot: int, conditional: bool) -> None:
        """Add `I_u & I_x <-> P`, given the clause `not I_u | not I_x`."""
        if slot == ZERO:
            self.clauses.append(clause)
        elif slot != ONE:
            name = f"P {self._describe(clause, conditional)}"
            parameter = self._boolean(name, self.parameters[slot], 1.0, slot)
            self.clauses += [[*clause, parameter], *([-parameter, -other] for other in clause)]

    def add_row(self, clauses: list[list[int]], slots: list[int]) -> None:
        """Add `I_u & not Q_1 & ... & Q_i -> I_xi`, given `not I_u | not I_xi` for each state."""
        entries = [pair for pair in zip(clauses, slots, strict=True) if pair[1] != ZERO]
        values = [self.parameters[slot] for _, slot in entries]
        tails = np.cumsum(values[::-1])[::-1].tolist()
        earlier: list[int] = []
        for index, (clause, _) in enumerate(entries[:-1]):
            tail = tails[index]
            true, false = (values[index] / tail, tails[index + 1] / tail) if tail else (0.0, 1.0)
            chosen = self._boolean(f"Q {self._describe(clause, True)}", true, false, NO_LEAF)
            self.clauses.append([*clause[:-1], *earlier, -chosen, -clause[-1]])
            earlier.append(chosen)
        *parents, last = entries[-1][0]
        self.clauses.append([*parents, *earlier, -last])

    def observe(self, evidence: Evidence) -> None:
        """Add unit clauses for hard evidence, and weigh indicators by soft evidence."""
        self.clauses += [[int(self.firsts[v]) + state] for v, state in evidence.observed()]
        for variable, likelihoods in evidence.soft.items():
            self.weights.update(enumerate(likelihoods[0].tolist(), int(self.firsts[variable])))

    def result(self) -> Encoding:
        """Return the finished encoding."""
        indicators = np.full((len(self.slots), 2), NO_LEAF)
        indicators[: len(self.states) - 1, 1] = np.arange(len(self.states) - 1)
        formula = Cnf.of(len(self.slots), self.clauses, self.weights, self.names)
        return Encoding(formula, indicators, int_array(self.slots))

    def _boolean(self, name: str, weight: float, negative_weight: float, slot: int) -> int:
        self.slots.append(slot)
        boolean = len(self.slots)
        self.names[boolean] = name
        self.weights.update({boolean: weight, -boolean: negative_weight})
        return boolean

    def _describe(self, clause: list[int], conditional: bool) -> str:
        states = [self.states[-literal] for literal in clause]
        if conditional and len(states) > 1:
            return f"{states[-1]} | {', '.join(states[:-1])}"
        return ", ".join(states)
