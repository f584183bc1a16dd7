"""Weighted MaxSAT: keep every hard clause, and break soft ones of the least total weight."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from netpoly.cnf.formula import Weight
from netpoly.sat import solving


@dataclass(frozen=True, eq=False)
class WeightedClauses:
    """Clauses of DIMACS literals over the variables 1 to `variables`.

    Attributes:
        soft: Each clause with the penalty for breaking it, which is not negative.
        names: What some of the variables mean.
    """

    variables: int
    hard: Sequence[Sequence[int]]
    soft: Sequence[tuple[Sequence[int], Weight]]
    names: Mapping[int, str] = field(default_factory=dict)

    def penalty(self, values: Sequence[bool]) -> Fraction:
        """Return the weight of the soft clauses broken if variable v is `values[v - 1]`."""
        broken = (
            Fraction(weight)
            for clause, weight in self.soft
            if not any(values[abs(literal) - 1] == (literal > 0) for literal in clause)
        )
        return sum(broken, Fraction(0))


class Solution(NamedTuple):
    """The least penalty, and a value for each variable that attains it."""

    penalty: Fraction
    values: list[bool]


def solve(problem: WeightedClauses) -> Solution | None:
    """Return an optimal solution, or None if the hard clauses cannot all hold."""
    from pysat.examples.rc2 import RC2, RC2Stratified
    from pysat.formula import WCNF

    if not all(problem.hard):
        return None
    soft = [(clause, Fraction(weight)) for clause, weight in problem.soft if clause and weight]
    scale = math.lcm(*(weight.denominator for _, weight in soft))
    formula = WCNF()
    formula.nv = problem.variables
    formula.hard = [list(clause) for clause in problem.hard]
    formula.soft = [list(clause) for clause, _ in soft]
    formula.wght = [int(weight * scale) for _, weight in soft]
    # With no soft clause there is no stratum, and the stratified solver would never search.
    method = RC2Stratified if soft else RC2
    with solving(method(formula, solver="glucose4", adapt=True, exhaust=True, minz=True)) as solver:
        model = solver.compute()
    if model is None:
        return None
    true = set(model)
    values = [variable in true for variable in range(1, problem.variables + 1)]
    return Solution(problem.penalty(values), values)
