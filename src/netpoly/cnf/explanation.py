"""The most probable explanation as weighted MaxSAT: a world's penalty is minus its logarithm."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray, IntArray, StateArray, offsets_of
from netpoly.cnf.encodings import check_literal_count, entry_clauses, indicator_clauses
from netpoly.cnf.maxsat import WeightedClauses, solve
from netpoly.graph import UNOBSERVED, Evidence, Lowered
from netpoly.graph.flatten import flatten
from netpoly.graph.tables import Tables
from netpoly.network.lowering import LoweredNetwork


class ExplanationProblem(NamedTuple):
    """Clauses over the indicators of `netpoly.cnf.encodings`, for variables of these `sizes`.

    A world's log-probability is `log_scale` less its penalty.
    """

    clauses: WeightedClauses
    sizes: IntArray
    log_scale: float


def explanation_problem(
    lowered: Lowered, evidence: Evidence, rescale_all: bool = False
) -> ExplanationProblem:
    """Return a clause for each table entry but those of 1, and unit clauses for the evidence.

    Potentials are divided by their maximum, so that no weight is negative. With `rescale_all`,
    so are conditional tables, which saves a solver from proving the penalty that none can avoid.
    """
    tables = _world_tables(lowered)
    check_literal_count(int(np.diff(tables.entry_offsets) @ np.diff(tables.scope_offsets)))
    firsts = (1 + offsets_of(tables.sizes)).tolist()
    factors: list[tuple[IntArray, FloatArray, bool]] = []
    for index, (_, slots, conditional) in enumerate(tables):
        values = tables.parameters[slots.ravel()]
        factors.append((entry_clauses(tables, index), values, rescale_all or not conditional))
    for variable, likelihoods in evidence.soft.items():
        factors.append(
            (-np.arange(*firsts[variable : variable + 2])[:, None], likelihoods[0], True)
        )

    hard = indicator_clauses(tables.sizes)
    hard += [[firsts[variable] + state] for variable, state in evidence.observed()]
    soft: list[tuple[list[int], float]] = []
    log_scale = 0.0
    for clauses, values, rescale in factors:
        top = float(values.max()) if rescale and values.any() else 1.0
        log_scale += math.log(top)
        hard += clauses[values == 0].tolist()
        costly = (values > 0) & (values < top)
        weights = math.log(top) - np.log(values[costly])
        soft += zip(clauses[costly].tolist(), weights.tolist(), strict=True)
    names = {
        firsts[variable] + index: f"{name}={state}"
        for name, variable in lowered.variables.items()
        for index, state in enumerate(lowered.states(name))
    }
    problem = WeightedClauses(firsts[-1] - 1, hard, soft, names)
    return ExplanationProblem(problem, tables.sizes, log_scale)


def solve_explanation(lowered: Lowered, evidence: Evidence) -> tuple[StateArray, float]:
    """Return a state for each variable of a world, and the logarithm of that world's weight."""
    clauses, sizes, log_scale = explanation_problem(lowered, evidence, rescale_all=True)
    solution = solve(clauses)
    if solution is None:
        return np.full(len(sizes), UNOBSERVED, dtype=np.int16), -math.inf
    spans = pairwise(offsets_of(sizes).tolist())
    states = [solution.values.index(True, start, end) - start for start, end in spans]
    return np.array(states, dtype=np.int16), log_scale - float(solution.penalty)


def _world_tables(lowered: Lowered) -> Tables:
    """MaxSAT cannot sum, so the causes inside noisy-max nodes are summed out beforehand."""
    if isinstance(lowered, LoweredNetwork) and lowered.auxiliary:
        lowered = LoweredNetwork(lowered.definition.tabulated(), lowered.forced)
    return flatten(lowered.graph)
