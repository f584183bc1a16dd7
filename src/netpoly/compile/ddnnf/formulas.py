"""Compiling a formula: a short search as it stands, and then a long one after simplifying it."""

from __future__ import annotations

from functools import partial

import numpy as np

from netpoly import collector, costs
from netpoly.arrays import BoolArray, IntArray, distinct, int_array
from netpoly.circuit.nodes import NodeCircuit
from netpoly.cnf.formula import Cnf
from netpoly.cnf.simplify.clauses import Refuted
from netpoly.cnf.simplify.elimination import COUNTED, GONE, HIDDEN, SEEN, Eliminator
from netpoly.compile.ddnnf.compiler import Budget, Compilation, TwoStages, hidden_variables
from netpoly.compile.ddnnf.outline import FIRST, outline_clauses
from netpoly.compile.ddnnf.propagation import NONE
from netpoly.progress import Progress, silent

_SIMPLIFYING_BYTES = 400  # for each literal, in Python's sets and in the solver


def compile_cnf(
    formula: Cnf,
    *,
    budget: float | None = None,
    max_memory: int | None = None,
    progress: Progress = silent,
) -> NodeCircuit:
    """Return smooth d-DNNF for a formula, or for its projection on the variables that it shows.

    Variable `v` of the formula is variable `v - 1` of the circuit. Raises LimitExceeded past a
    budget of work or of memory, which is by default half of the machine's.
    """
    limits, nothing = Budget(budget, max_memory, progress), np.zeros(formula.variables, np.bool_)
    if formula.shown is None:
        return FormulaCompilation(formula, nothing, limits).finish(limits)
    # Deciding a hidden variable would keep the count, but could not be seen to be deterministic.
    outline = partial(outline_clauses, tiers=_shown_first(formula))
    return Compilation(formula, outline, np.outer(nothing, [False] * 3), limits).finish(limits)


class FormulaCompilation(TwoStages):
    """The searches for one formula. Variables are numbered from 0.

    Args:
        unseen: The variables whose literals will both weigh 1. The circuit leaves those out, and
            is right only for sums over them.
        left_out: What else it can do without; see `Compilation`.
        tiers: See `outline_clauses`. A variable with a tier is not unseen.
        simplifies_first: Whether to do without the short search.
    """

    def __init__(
        self,
        formula: Cnf,
        unseen: BoolArray,
        budget: Budget,
        left_out: BoolArray | bool = False,
        tiers: IntArray | int = 0,
        simplifies_first: bool = False,
    ) -> None:
        self._formula, self._tiers = formula, tiers
        self._roles = np.where(hidden_variables(formula), HIDDEN, np.where(unseen, COUNTED, SEEN))
        self._left_out = left_out | np.outer(self._roles != SEEN, [True, True, False])
        fits = _SIMPLIFYING_BYTES * len(formula.literals) < budget.memory
        if fits and simplifies_first:
            super().__init__(self._reconsider(budget), None)
            return
        outline = partial(outline_clauses, tiers=tiers + _shown_first(formula), brief=fits)
        first = Compilation(formula, outline, self._left_out, budget)
        steps = costs.STEPS_BEFORE_SIMPLIFYING * (costs.NARROW_PATIENCE if first.is_narrow else 1)
        super().__init__(first, steps * len(formula.literals) if fits else None)

    def _reconsider(self, budget: Budget) -> Compilation:
        with collector.paused():
            formula, outputs = self._simplified(budget)
        tiers, gates = self._tiers + _shown_first(formula), len(distinct(outputs[outputs >= 0]))
        outline = partial(outline_clauses, tiers=tiers, gates=gates)
        return Compilation(formula, outline, self._left_out, budget, outputs)

    def _simplified(self, budget: Budget) -> tuple[Cnf, IntArray]:
        """Return a formula in the same numbering, and the gate that each clause is part of."""
        variables = self._formula.variables
        try:
            eliminator = Eliminator(self._formula.clauses(), self._roles.tolist())
            eliminator.by_gates()
            budget.progress("simplifying", 1, 2)  # where a time limit may end it
            eliminator.by_solver(costs.SOLVER_PROPAGATIONS)
        except Refuted:
            return Cnf.of(variables, [[]]), int_array([NONE])
        clauses, units = eliminator.clauses.listed(), eliminator.clauses.units
        gates, roles = eliminator.gates(), int_array(eliminator.roles[1:])
        self._left_out[roles == GONE] = True
        formula = Cnf.of(variables, [*map(list, clauses), *([unit] for unit in units)])
        if (roles == HIDDEN).any():
            shown = frozenset((1 + np.flatnonzero(roles != HIDDEN)).tolist())
            formula = Cnf(variables, formula.offsets, formula.literals, shown=shown)
        return formula, int_array(
            [gates.get(clause, 0) for clause in clauses] + [0] * len(units)
        ) - 1


def _shown_first(formula: Cnf) -> IntArray:
    """Return the tiers of a projection. A hidden variable that is in no clause asks for none."""
    hidden = hidden_variables(formula)
    return np.where(~hidden & hidden[np.abs(formula.literals) - 1].any(), FIRST, 0)
