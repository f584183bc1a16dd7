"""Elimination orders, and the trees that they induce."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from netpoly.arrays import BoolArray, IntArray, offsets_of
from netpoly.costs import HOPELESS_WORK, INTERPRETED_ORDER_SECONDS
from netpoly.graph.greedy import Scopes, greedy_order, new_interaction
from netpoly.native.machine_code import Kernel

_SEPARATOR_ENTRIES = 2**22

_greedy_order = Kernel(greedy_order, compile_seconds=4)


def varying_scopes(
    sizes: IntArray, offsets: IntArray, variables: IntArray, late: BoolArray | None = None
) -> Scopes:
    """Return flat scopes without the variables that have one state."""
    varies = sizes[variables] > 1
    flags = np.zeros(len(sizes), np.uint8) if late is None else late.astype(np.uint8)
    return Scopes(len(sizes), sizes, flags, offsets_of(varies)[offsets], variables[varies])


def interpreted_seconds(scopes: Scopes) -> float:
    """Return about how long plain Python takes for one order. A dense graph fills in."""
    is_dense = len(scopes.variables) > 6 * scopes.variable_count
    filling = 2e-7 * min(scopes.variable_count, 300) ** 3 if is_dense else 0.0
    return INTERPRETED_ORDER_SECONDS * len(scopes.variables) + filling


def elimination_order(scopes: Scopes, attempts: int = 1, most: float = math.inf) -> IntArray:
    """Return the best of some greedy orders, by the total size of their cliques.

    Once that total passes `most`, the rest of an order is arbitrary.
    """
    graph = new_interaction(scopes.variable_count, scopes.offsets)
    greedy = partial(_greedy_order.run, interpreted_seconds(scopes))
    best, least = np.arange(scopes.variable_count), math.inf
    for attempt in range(attempts):
        order = np.empty_like(best)
        cutoff = min(least, most)
        total = greedy(scopes, len(scopes.offsets) - 1, graph, attempt, cutoff, order)
        if total < least or attempt == 0:
            best, least = order, total
    return best


def greedy_orders(scopes: Scopes) -> Iterator[IntArray]:
    """Yield the order of each heuristic, and then ever more with noise."""
    graph = new_interaction(scopes.variable_count, scopes.offsets)
    greedy = partial(_greedy_order.run, interpreted_seconds(scopes))
    for attempt in count():
        order = np.empty(scopes.variable_count, np.int64)
        greedy(scopes, len(scopes.offsets) - 1, graph, attempt, HOPELESS_WORK, order)
        yield order


def order_within(scopes: Scopes, most: float) -> IntArray | None:
    """Return one greedy order, or None as soon as the size of its cliques passes a total."""
    graph, tensors = new_interaction(scopes.variable_count, scopes.offsets), len(scopes.offsets) - 1
    order, seconds = np.empty(scopes.variable_count, np.int64), interpreted_seconds(scopes)
    total = _greedy_order.run(seconds, scopes, tensors, graph, 0, most, order)
    return order if total < math.inf else None


class EliminationTree(NamedTuple):
    """By variable: the neighbours left when it is eliminated, and the first of them to go."""

    separators: list[set[int]]
    parents: list[int]

    def postorder(self) -> list[int]:
        """Return an order of the same cost, in which each subtree is one run."""
        children: list[list[int]] = [[] for _ in range(len(self.parents) + 1)]
        for variable, parent in enumerate(self.parents):
            children[parent].append(variable)
        preorder, stack = [], children[-1]
        while stack:
            preorder.append(stack.pop())
            stack += children[preorder[-1]]
        return preorder[::-1]


def elimination_tree(scopes: Scopes, order: IntArray) -> EliminationTree:
    """Return the tree of an order. A root has the parent -1.

    A hopeless order has separators of quadratic size in all. Past a bound on that, the remaining
    variables form one path, which is a tree for any graph, and their separators are incomplete.
    """
    rank_of = np.argsort(order).tolist().__getitem__
    separators: list[set[int]] = [set() for _ in order]
    parents = [-1] * len(order)
    variables, offsets = scopes.variables.tolist(), scopes.offsets.tolist()
    for start, end in pairwise(offsets):
        if scope := variables[start:end]:
            separators[min(scope, key=rank_of)].update(scope)
    room = _SEPARATOR_ENTRIES + 64 * len(order)
    for variable, following in pairwise([*order.tolist(), -1]):
        separator = separators[variable]
        separator.discard(variable)
        room -= len(separator)
        if room < 0:
            parents[variable] = following
        elif separator:
            parents[variable] = min(separator, key=rank_of)
            separators[parents[variable]] |= separator
    return EliminationTree(separators, parents)
