"""Two searches near a tree's best setting. Each pauses after a short step, and never ends."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from random import Random

import numpy as np

from netpoly import costs
from netpoly.arrays import BoolArray, FloatArray, IntArray
from netpoly.compile.bounding.annealing import NOISE_BITS, Setting, anneal
from netpoly.compile.bounding.problem import CostNetwork
from netpoly.compile.bounding.reduction import Reducer, interpreted
from netpoly.compile.bounding.tree import SearchTree
from netpoly.native.machine_code import Kernel

_GROWTH = 1.2  # of each run of annealing over the last
_STEP_WORK, _LEAST_STAGES = 2e7, 4
_FIRST_NEIGHBOURHOOD = 12
_VARIABLES_PER_SEED = 600  # a step takes a pass over all tables, so it frees several places at once
_NEIGHBOURHOOD_STEPS = 30

_anneal = Kernel(anneal, compile_seconds=1.5)


def annealing_steps(problem: CostNetwork, tree: SearchTree, reducer: Reducer) -> Iterator[None]:
    """Heat the best setting and cool it again, ever more slowly, from temperatures that vary."""
    random, shares = Random(0), (np.arange(2**NOISE_BITS) + 0.5) / 2**NOISE_BITS
    states, best = np.zeros((2, problem.variable_count), np.int64)
    prices, noise = np.empty(len(problem.unary)), np.log(shares / (1 - shares))
    largest = (part[part < np.inf].max(initial=0.0) for part in (problem.costs, problem.unary))
    penalty, length = 1 + 2 * max(largest), 3.0 * problem.work

    def walk_on(finite: CostNetwork, hot: float, cold: float, work: float) -> None:
        walk = Setting(states, best, problem.entries_at(states), prices, noise)
        arguments = finite, walk, hot, cold, work, random.getrandbits(31)
        reducer.work += _anneal.run(interpreted(work), *arguments) + costs.NODE_WORK
        tree.offer(best.copy(), problem.cost_of(best))

    while True:
        capped = problem.costs.clip(max=penalty), problem.unary.clip(max=penalty)
        finite = problem._replace(costs=capped[0], unary=capped[1])
        states[:] = states if tree.states is None else tree.states
        walk_on(finite, 0.0, 0.0, 1.0 * len(prices))
        small, usual = _rises(problem, prices, states)
        hot = usual * 2 ** random.uniform(-3, 1)
        stages = max(_LEAST_STAGES, math.ceil(length / _STEP_WORK))
        for span in pairwise([*np.geomspace(hot, min(hot, small) / 8, stages).tolist(), 0.0]):
            walk_on(finite, *span, length / stages)
            yield
        length *= _GROWTH
        penalty *= 2 if problem.cost_of(states) == math.inf and penalty < 1e6 else 1


def _rises(problem: CostNetwork, prices: FloatArray, states: IntArray) -> tuple[float, float]:
    """Return a small and a usual figure for what a variable's cheapest change costs."""
    starts = problem.state_offsets[:-1]
    rises = prices - np.repeat(prices[starts + states], problem.sizes)
    least = np.minimum.reduceat(np.where(rises > 1e-6, rises, np.inf), starts)
    least = np.sort(least[least < np.inf])
    return (least[len(least) // 10], least[len(least) // 2]) if len(least) else (1.0, 1.0)


def neighbourhood_steps(
    problem: CostNetwork, tree: SearchTree, reducer: Reducer, memory: float
) -> Iterator[None]:
    """Free some connected variables of the best setting, as many as a short search can settle."""
    random, seeds = Random(0), math.ceil(problem.variable_count / _VARIABLES_PER_SEED)
    size = float(min(seeds * _FIRST_NEIGHBOURHOOD, problem.variable_count))
    while True:
        reducer.work += costs.NODE_WORK
        if tree.states is not None:
            free = _balls(problem, math.ceil(size), seeds, random, reducer)
            inner = SearchTree(problem.fixing(~free, tree.states), reducer, memory, tree.cost)
            for _ in zip(range(_NEIGHBOURHOOD_STEPS), inner.steps(), strict=False):
                if inner.states is not None:
                    tree.offer(inner.states, inner.cost)
                yield
            size = min(size * (1.1 if inner.is_done else 0.8), problem.variable_count)
        yield


def _balls(
    problem: CostNetwork, size: int, seeds: int, random: Random, reducer: Reducer
) -> BoolArray:
    """Return so many variables around some random ones. Each layer leaves some out, for variety."""
    members, share = np.zeros(problem.variable_count, np.bool_), random.uniform(0.3, 1)
    while (missing := size - int(np.count_nonzero(members))) > 0:
        layer = np.flatnonzero(problem.around(members) & ~members).tolist()
        layer = layer or random.sample(np.flatnonzero(~members).tolist(), min(seeds, missing))
        members[random.sample(layer, min(missing, math.ceil(share * len(layer))))] = True
        reducer.work += 5 * len(problem.scopes) + costs.NODE_WORK / 10
    return members
