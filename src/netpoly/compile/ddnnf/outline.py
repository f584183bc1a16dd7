"""Tree decompositions that guide the search: variables near the root are decided first."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from netpoly import costs
from netpoly.arrays import BoolArray, FloatArray, IntArray, distinct, int_array, offsets_of
from netpoly.circuit.tape.layout import MAX_AXES
from netpoly.compile.ddnnf.bands import banded_order
from netpoly.compile.elimination import OrderSearch
from netpoly.graph.greedy import HEURISTICS, Scopes
from netpoly.graph.ordering import (
    EliminationTree,
    GreedyOrders,
    elimination_order,
    elimination_tree,
    varying_scopes,
)
from netpoly.graph.tables import Tables

ROOT = -1
NEVER, FIRST = -1, 1

_STRICT = 2.0**24  # a step in priority that no occurrences or activity make up for
_LOOSE = 50.0  # a range of priorities, from root to leaf, that mostly breaks their ties

# A tree is followed strictly if it is narrow, in itself or beside the number of variables.
# Where there are gates to drop, a looser search does better from a lower width on.
_NARROW, _NARROW_WITH_GATES = 45, 16
_VARIABLES_PER_WIDTH = 10
_DENSE = 3  # with fewer variables for its width, as in a random formula, a tree says little

_HOPELESS_WIDTH = 100  # no other order would bring it within reach
_LUCK = 8  # what further greedy orders may take off the width of the first
_QUICK_CLIQUES = 2.0**64
_MOST_CLIQUES = 2.0**160  # a tree that wide guides nothing, and finishing it takes long
_MOST_TRIANGLES = 4e8  # ordering a graph with more takes many seconds, and gigabytes
_MOST_ATTEMPTS = 64
_ORDERING_VISITS = 2 * 10**6  # to the variables of scopes, in all further attempts
_ORDERING_PAIRS = 5 * 10**7  # of neighbours that they join, which dominate in a wide tree
_LOOSE_ORDERING_PAIRS = 2 * 10**6  # a tree that only breaks ties gains little by being narrower


class Outline(NamedTuple):
    """A tree whose nodes are the homes of a formula's variables and clauses, as is the ROOT.

    Attributes:
        boundaries: For each node, the nodes above it whose variables occur in its subtree.
            Empty if they are not known.
        priorities: By variable; the search adds its occurrences and activity.
    """

    parents: list[int]
    boundaries: Sequence[set[int]]
    variable_homes: IntArray
    clause_homes: IntArray
    priorities: FloatArray


class TableTree:
    """An elimination tree for a model's variables, of which those that are `first` are on top.

    Every variable is in some scope.
    """

    def __init__(self, sizes: IntArray, scopes: Sequence[Sequence[int]], first: BoolArray) -> None:
        offsets = offsets_of([len(scope) for scope in scopes])
        members = int_array([variable for scope in scopes for variable in scope])
        self._listed, self._first = scopes, first
        self._scopes = varying_scopes(sizes, offsets, members, first)
        self._tree = _best_tree(self._scopes, _MOST_CLIQUES, _HOPELESS_WIDTH) or _path(self._scopes)

    @property
    def may_anneal(self) -> bool:
        """Whether it is narrow enough to be laid out as a tape, which is what is annealed."""
        return 0 < _width(self._tree) < MAX_AXES

    def anneal(self) -> bool:
        """Look for a far smaller tree, and return whether there is one."""
        scopes, count = self._scopes, len(self._listed)
        blank = Tables(
            sizes=scopes.sizes,
            scope_offsets=scopes.offsets,
            scopes=scopes.variables,
            entry_offsets=np.zeros(count + 1, np.int64),
            slots=int_array(),
            children=np.full(count, -1),
            parameters=np.zeros(0),
        )
        search = OrderSearch(blank, self._first)
        search.improve(math.inf, costs.TREE_ANNEALING_WORK)
        if search.work == math.inf:
            return False
        tree = elimination_tree(scopes, search.order)
        gain = _entries(scopes, self._tree) / max(_entries(scopes, tree), 1)
        if is_better := gain > costs.RESTART_GAIN and _is_complete(tree):
            self._tree = tree
        return is_better

    def outline(self, variable_homes: IntArray, clause_scopes: IntArray) -> Outline:
        """Return it with a node for each variable of the model, and then a leaf for each scope.

        Decisions follow it strictly, which bounds the circuit's size as it would that of tables.
        The Booleans that live in a leaf are parameters, which are implied or free, never decided.
        """
        tree, scopes = self._tree, self._listed
        priorities = np.append(_priorities(tree, self._first, True), np.full(len(scopes), -np.inf))
        return Outline(
            parents=tree.parents + _homes(self._scopes, tree).tolist(),
            boundaries=[*tree.separators, *map(set, scopes)],
            variable_homes=variable_homes,
            clause_homes=len(self._first) + clause_scopes,
            priorities=priorities[variable_homes],
        )


def outline_clauses(
    offsets: IntArray, members: IntArray, tiers: IntArray, brief: bool = False, gates: int = 0
) -> Outline:
    """Return a tree with a node for each variable of some clauses.

    Args:
        tiers: By variable: FIRST to decide it before all others, or NEVER for a parameter. That is
            in one clause, where it is implied or free, and lives with it.
        brief: Whether one order must do, and a wide one is not worth finishing.
        gates: How many variables the search may drop.
    """
    first, never = tiers == FIRST, tiers == NEVER
    scopes = varying_scopes(2 - never, offsets, members, first)
    variables = len(distinct(scopes.variables))
    few = variables / _VARIABLES_PER_WIDTH
    narrow = max(min(_NARROW_WITH_GATES if gates > few else _NARROW, variables / _DENSE), few)
    tree = (_quick_tree(scopes) if brief else _formula_tree(scopes, narrow)) or _path(scopes)
    variable_homes, homes = np.arange(len(tiers)), _homes(scopes, tree)
    variable_homes[members[never[members]]] = np.repeat(homes, np.diff(offsets))[never[members]]
    is_strict = 0 < _width(tree) <= narrow
    priorities = np.where(never, -np.inf, _priorities(tree, first, is_strict))
    # A group would hide its clauses from the counts of occurrences, and its gates from dropping.
    boundaries = tree.separators if is_strict else [set[int]()] * len(tiers)
    return Outline(tree.parents, boundaries, variable_homes, homes, priorities)


def _homes(scopes: Scopes, tree: EliminationTree) -> IntArray:
    """Return for each scope its first variable to go."""
    order, lengths = int_array(tree.postorder()), np.diff(scopes.offsets)
    ranks = np.argsort(order)[scopes.variables]
    homes = np.full(len(lengths), ROOT)
    homes[lengths > 0] = order[np.minimum.reduceat(ranks, scopes.offsets[:-1][lengths > 0])]
    return homes


def _quick_tree(scopes: Scopes) -> EliminationTree | None:
    """Return the tree of one order, unless it is wide."""
    if _triangles(scopes) > _MOST_TRIANGLES:
        return None
    order, total = GreedyOrders(scopes).attempt(most=_QUICK_CLIQUES)
    tree = elimination_tree(scopes, order) if total < math.inf else None
    return tree if tree and _is_complete(tree) else None


def _formula_tree(scopes: Scopes, narrow: float) -> EliminationTree | None:
    """Return the smallest of the greedy trees and the banded one."""
    order, width = banded_order(scopes)
    if scopes.late.any() or width > narrow:
        return _best_tree(scopes, math.inf, min(1.5 * narrow, _HOPELESS_WIDTH), narrow)
    banded = elimination_tree(scopes, order)
    bound = len(order) * 2.0 ** min(width + _LUCK, 900)
    greedy = _best_tree(scopes, bound, min(width + _LUCK, _HOPELESS_WIDTH))
    trees = [tree for tree in (greedy, banded) if tree and _is_complete(tree)]
    return min(trees, key=partial(_entries, scopes), default=None)


def _best_tree(
    scopes: Scopes, most: float, hopeless: float, narrow: float = math.inf
) -> EliminationTree | None:
    """Try more orders the more there is to gain: few past `narrow`, and none past `hopeless`.

    Returns None if the graph is too dense.
    """
    if _triangles(scopes) > _MOST_TRIANGLES:
        return None
    tree = elimination_tree(scopes, elimination_order(scopes, most=most))
    visits = len(scopes.variables)
    if _width(tree) <= hopeless and (entries := _entries(scopes, tree)) > 2 * visits > 0:
        pairs = 1 + sum(len(separator) ** 2 for separator in tree.separators)
        budget = _ORDERING_PAIRS if _width(tree) <= narrow else _LOOSE_ORDERING_PAIRS
        affordable = min(budget // pairs, _MOST_ATTEMPTS)
        attempts = min(min(entries, _ORDERING_VISITS) // visits, affordable)
        tree = elimination_tree(scopes, elimination_order(scopes, max(attempts, HEURISTICS)))
    return tree if _is_complete(tree) else None


def _is_complete(tree: EliminationTree) -> bool:
    return all(
        separator - {parent} <= tree.separators[parent]
        for separator, parent in zip(*tree, strict=True)
    )


def _path(scopes: Scopes) -> EliminationTree:
    """Return a tree that holds for any graph: one path, with the commonest variables on top."""
    occurrences = np.bincount(scopes.variables, minlength=scopes.variable_count)
    order = np.lexsort((occurrences, scopes.late))
    parents = np.append(order[1:], ROOT)[np.argsort(order)]
    return EliminationTree([set() for _ in order], parents.tolist())


def _triangles(scopes: Scopes) -> float:
    """Return about how many triangles ordering visits: for each edge, the lesser degree."""
    lengths, count = np.diff(scopes.offsets), float(scopes.variable_count)
    starts, lengths = scopes.offsets[:-1][lengths > 0], lengths[lengths > 0]
    degrees = np.bincount(scopes.variables, np.repeat(lengths - 1, lengths))
    least = np.minimum.reduceat(np.minimum(degrees, count)[scopes.variables], starts)
    return min(float(least @ lengths**2), count**3)


def _width(tree: EliminationTree) -> int:
    return max(map(len, tree.separators), default=0)


def _entries(scopes: Scopes, tree: EliminationTree) -> int:
    """Return the settings of all separators, which bound the components to compile."""
    sizes: list[int] = scopes.sizes.tolist()
    return sum(math.prod(map(sizes.__getitem__, separator)) for separator in tree.separators)


def _priorities(tree: EliminationTree, first: BoolArray, is_strict: bool) -> FloatArray:
    depths = [0] * (len(first) + 1)
    for variable in reversed(tree.postorder()):
        depths[variable] = depths[tree.parents[variable]] + 1
    step = _STRICT if is_strict else _LOOSE / max(1, *depths)
    priorities: FloatArray = first * _STRICT * len(depths) - step * np.array(depths[:-1])
    return priorities
