"""A first setting from a SAT solver, for problems whose zeros make any setting hard to find."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from netpoly import costs
from netpoly.arrays import IntArray, distinct, int_array
from netpoly.compile.bounding.problem import CostNetwork
from netpoly.compile.bounding.reduction import Reducer
from netpoly.compile.bounding.tree import SearchTree
from netpoly.sat import solving

_STEP_PROPAGATIONS = 100_000


def satisfying_steps(problem: CostNetwork, tree: SearchTree, reducer: Reducer) -> Iterator[None]:
    """Wait a little for the tree to find a setting. Then find one, or show that there is none."""
    dead = np.flatnonzero(problem.costs == np.inf)
    for _ in range(4):
        if tree.states is not None or len(dead) > costs.MOST_FORBIDDEN_ENTRIES:
            return
        reducer.work += (costs.SAT_START_WORK + costs.CLAUSE_WORK * len(dead)) / 4
        yield
    from pysat.solvers import Glucose4

    literals, starts = _literals(problem), problem.state_offsets[:-1]
    with solving(Glucose4(bootstrap_with=_clauses(problem, literals, dead))) as solver:
        has_model = None
        while has_model is None:
            solver.prop_budget(_STEP_PROPAGATIONS)
            has_model = solver.solve_limited()
            reducer.work += costs.PROPAGATION_WORK * _STEP_PROPAGATIONS
            yield
            if tree.states is not None:
                return
        if not has_model:
            tree.close()
            return
        places = np.flatnonzero(np.isin(literals, solver.get_model()))
    states = places[places.searchsorted(starts)] - starts
    tree.offer(states, problem.cost_of(states))


def _literals(problem: CostNetwork) -> IntArray:
    """Return a literal for each state. Those of a variable with two are each other's negation."""
    literals = np.arange(1, len(problem.unary) + 1)
    pairs = problem.state_offsets[:-1][problem.sizes == 2]
    literals[pairs] = -literals[pairs + 1]
    return literals


def _clauses(problem: CostNetwork, literals: IntArray, dead: IntArray) -> list[list[int]]:
    """Each variable needs some state. It may have several, since every other clause forbids."""
    clauses = [own.tolist() for own in np.split(literals, problem.state_offsets[1:])[:-1]]
    clauses += (-literals[problem.unary == np.inf, None]).tolist()
    tables = int_array(problem.entry_offsets.searchsorted(dead, side="right") - 1)
    widths = np.diff(problem.scope_offsets)[tables]
    for width in distinct(widths).tolist():
        own = tables[widths == width]
        places = problem.scope_offsets[own, None] + np.arange(width)
        variables, entries = (
            problem.scopes[places],
            dead[widths == width] - problem.entry_offsets[own],
        )
        states = entries[:, None] // problem.strides[places] % problem.sizes[variables]
        clauses += (-literals[problem.state_offsets[variables] + states]).tolist()
    return clauses
