"""What a SAT solver can tell about some clauses, within a budget."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from netpoly.arrays import BoolArray, int_array
from netpoly.cnf.simplify.clauses import Clause, Refuted
from netpoly.sat import solving

_CONFLICTS_PER_CALL = 2000
_CALL_WORK = 200  # the Python around a call, in propagations
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Oracle:
    """A solver that gives up when its work, counted in propagations, is spent."""

    def __init__(self, solver: Any, variables: int, work: float) -> None:
        self._solver, self._variables, self._work = solver, variables, work
        self._selector = variables
        self._random = np.random.default_rng(0)

    @property
    def is_spent(self) -> bool:
        """Whether it answers no more."""
        return bool(self._solver.accum_stats()["propagations"] >= self._work)

    def allows(self, *literals: int) -> bool | None:
        """Return whether some model has these literals, or None if that is not found out."""
        self._work -= _CALL_WORK
        if self.is_spent:
            return None
        self._solver.conf_budget(_CONFLICTS_PER_CALL)
        answer: bool | None = self._solver.solve_limited(literals)
        return answer

    def refutes(self, clauses: Iterable[Clause]) -> bool:
        """Return whether it is proved that no model satisfies some further clauses."""
        self._selector += 1
        self._solver.append_formula([*clause, -self._selector] for clause in clauses)
        answer = self.allows(self._selector)
        self._solver.add_clause([-self._selector])
        return answer is False

    def equate(self, first: int, second: int) -> None:
        """Add that two literals are equal. The second may be 0, for true."""
        self._solver.append_formula([[first, -second], [-first, second]] if second else [[first]])

    def model(self) -> BoolArray:
        """Return the latest model by variable, from 1, and steer the next one somewhere else."""
        values = np.zeros(self._variables + 1, np.bool_)
        found = int_array(self._solver.get_model()[: self._variables])
        values[found[found > 0]] = True
        signs = self._random.integers(2, size=self._variables) * 2 - 1
        self._solver.set_phases((signs * np.arange(1, self._variables + 1)).tolist())
        self._work -= self._variables
        return values


@contextmanager
def oracle_of(clauses: Iterable[Iterable[int]], variables: int, work: float) -> Iterator[Oracle]:
    """Lend a solver for clauses over the variables from 1 up to a number."""
    from pysat.solvers import Minisat22

    with solving(Minisat22(bootstrap_with=map(list, clauses))) as solver:
        yield Oracle(solver, variables, work)


def equal_literals(oracle: Oracle, variables: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield literals, each with an earlier one that it equals in every model, or 0 if it is true.

    Variables are candidates as long as no model has told them apart. Raises Refuted.
    """
    is_satisfiable = oracle.allows()
    if is_satisfiable is False:
        raise Refuted
    if not is_satisfiable:
        return
    listed = int_array([0, *variables])
    first = oracle.model()[listed]
    literals = np.where(first, listed, -listed).tolist()
    signatures = np.zeros(len(listed), np.uint64)
    for place, literal in enumerate(literals):
        while (match := int(np.argmax(signatures == signatures[place]))) < place:
            other = literals[match]
            differs = oracle.allows(-literal, other) if other else oracle.allows(-literal)
            if differs is False and other:
                differs = oracle.allows(literal, -other)
            if differs is False:
                oracle.equate(literal, other)
                yield literal, other
            if not differs:
                break
            signatures = (signatures + (oracle.model()[listed] != first)) * _MIXER
            signatures ^= signatures >> np.uint64(29)
        if oracle.is_spent:
            return


def determined(
    clauses: list[Clause], hidden: Sequence[int], top: int, work: float
) -> Iterator[int]:
    """Yield hidden variables on which two models agree if they do on all that are not hidden.

    That is Padoa's test, on two copies of the clauses. No variable is above `top`.
    """
    twins = {s * v: s * twin for twin, v in enumerate(hidden, top + 1) for s in (1, -1)}
    copies = [[twins.get(x, x) for x in c] for c in clauses if not c.isdisjoint(twins)]
    free = np.zeros(len(hidden), np.bool_)
    with oracle_of([*clauses, *copies], top + len(hidden), work) as oracle:
        for place, variable in enumerate(hidden):
            differs = None if free[place] else oracle.allows(variable, -twins[variable])
            if differs:
                values = oracle.model()
                free |= values[hidden] != values[top + 1 :]
            elif differs is False:
                oracle.equate(variable, twins[variable])
                yield variable
