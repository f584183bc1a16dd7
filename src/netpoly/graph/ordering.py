"""Elimination orders, and the trees that they induce."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from netpoly.arrays import BoolArray, IntArray, offsets_of
from netpoly.costs import HOPELESS_WORK, INTERPRETED_ORDER_SECONDS
from netpoly.graph.greedy import Scopes, greedy_order, new_interaction
from netpoly.native.machine_code import Kernel

_SEPARATOR_ENTRIES = 2**22

_greedy_order = Kernel(greedy_order, compile_seconds=2)


def varying_scopes(
    sizes: IntArray, offsets: IntArray, variables: IntArray, late: BoolArray | None = None
) -> Scopes:
    """Return flat scopes without the variables that have one state."""
    varies = sizes[variables] > 1
    flags = np.zeros(len(sizes), np.uint8) if late is None else late.astype(np.uint8)
    return Scopes(len(sizes), sizes, flags, offsets_of(varies)[offsets], variables[varies])


def _interpreted_seconds(scopes: Scopes) -> float:
    """Return about how long plain Python takes for one order. A dense graph fills in."""
    is_dense = len(scopes.variables) > 6 * scopes.variable_count
    filling = 2e-7 * min(scopes.variable_count, 300) ** 3 if is_dense else 0.0
    return INTERPRETED_ORDER_SECONDS * len(scopes.variables) + filling


class GreedyOrders:
    """The orders of some scopes: one for each heuristic, and then ever more with noise.

    Args:
        seconds: How long plain Python takes for one, where the caller knows better.
    """

    def __init__(self, scopes: Scopes, seconds: float | None = None) -> None:
        self._scopes, self._graph = scopes, new_interaction(scopes.variable_count, scopes.offsets)
        self._seconds = _interpreted_seconds(scopes) if seconds is None else seconds

    def attempt(self, number: int = 0, most: float = HOPELESS_WORK) -> tuple[IntArray, float]:
        """Return an order and the total size of its cliques.

        Once that total passes `most` it is infinite, and the rest of the order is arbitrary.
        """
        scopes, order = self._scopes, np.empty(self._scopes.variable_count, np.int64)
        arguments = scopes, len(scopes.offsets) - 1, self._graph, number, float(most), order
        return order, _greedy_order.run(self._seconds, *arguments)


def elimination_order(scopes: Scopes, attempts: int = 1, most: float = math.inf) -> IntArray:
    """Return the best of some greedy orders, each given up once its cliques pass `most`."""
    orders = GreedyOrders(scopes)
    best, least = orders.attempt(0, most)
    for number in range(1, attempts):
        order, total = orders.attempt(number, min(least, most))
        if total < least:
            best, least = order, total
    return best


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
