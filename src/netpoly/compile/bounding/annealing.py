"""The kernel of simulated annealing, which finds good settings where bounds tell little."""

from __future__ import annotations

from typing import NamedTuple

from netpoly.arrays import Buffer
from netpoly.compile.bounding.problem import CostNetwork

NOISE_BITS = 12


class Setting(NamedTuple):
    """A setting that changes one variable at a time.

    Attributes:
        best: The cheapest that it has passed in the last call.
        entries: By table, its entry for `states`.
        prices: By state, what it and its tables would cost if nothing else changed.
        noise: `2**NOISE_BITS` quantiles of the logistic distribution.
    """

    states: Buffer
    best: Buffer
    entries: Buffer
    prices: Buffer
    noise: Buffer


def anneal(
    problem: CostNetwork, walk: Setting, hot: float, cold: float, budget: float, seed: int
) -> float:
    """Walk on a problem with finite costs, cooling until a budget is spent. Return the work."""
    _start(problem, walk)
    random, work, cost, least = seed, 0, 0.0, 0.0
    while work < budget:
        temperature = hot + (cold - hot) * work / budget
        for variable in range(problem.variable_count):
            first = problem.state_offsets[variable]
            state = old = walk.states[variable]
            for other in range(problem.sizes[variable]):
                random = (random * 1103515245 + 12345) & 0x7FFFFFFF
                rise = walk.prices[first + other] - walk.prices[first + state]
                # Some noise is below zero, or else equal states would only take turns.
                if other != old and rise < temperature * walk.noise[random >> (31 - NOISE_BITS)]:
                    state = other
            if state != old:
                cost += walk.prices[first + state] - walk.prices[first + old]
                work += _move(problem, walk, variable, state)
        work += 3 * problem.state_offsets[problem.variable_count]
        if cost < least:
            least = cost
            for variable in range(problem.variable_count):
                walk.best[variable] = walk.states[variable]
    return work


def _start(problem: CostNetwork, walk: Setting) -> None:
    for variable in range(problem.variable_count):
        walk.best[variable] = walk.states[variable]
    for state in range(problem.state_offsets[problem.variable_count]):
        walk.prices[state] = problem.unary[state]
    for place in range(problem.scope_offsets[problem.table_count]):
        variable, stride = problem.scopes[place], problem.strides[place]
        entry = walk.entries[problem.owners[place]] - walk.states[variable] * stride
        for state in range(problem.sizes[variable]):
            walk.prices[problem.state_offsets[variable] + state] += problem.costs[entry]
            entry += stride


def _move(problem: CostNetwork, walk: Setting, variable: int, state: int) -> int:
    """Change a variable's state, and its neighbours' prices. Return the work."""
    costs, work = problem.costs, 20
    for use in range(problem.use_offsets[variable], problem.use_offsets[variable + 1]):
        table = problem.owners[problem.uses[use]]
        step = (state - walk.states[variable]) * problem.strides[problem.uses[use]]
        for place in range(problem.scope_offsets[table], problem.scope_offsets[table + 1]):
            other, stride = problem.scopes[place], problem.strides[place]
            if other != variable:
                entry = walk.entries[table] - walk.states[other] * stride
                for price in range(problem.state_offsets[other], problem.state_offsets[other + 1]):
                    walk.prices[price] += costs[entry + step] - costs[entry]
                    entry += stride
                work += 6 + problem.sizes[other]
        walk.entries[table] += step
    walk.states[variable] = state
    return work
