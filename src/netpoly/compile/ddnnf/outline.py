"""Tree decompositions that guide the search: variables near the root are decided first."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netpoly.arrays import BoolArray, FloatArray, IntArray, distinct, int_array, offsets_of
from netpoly.graph.greedy import HEURISTICS, Scopes
from netpoly.graph.ordering import (
    EliminationTree,
    elimination_order,
    elimination_tree,
    varying_scopes,
)

ROOT = -1
NEVER, FIRST = -1, 1

_STRICT = 2.0**24  # a step in priority that no occurrences or activity make up for
_LOOSE = 50.0  # a range of priorities, from root to leaf, that mostly breaks their ties

# A tree is followed strictly if it is narrow, in itself or beside the number of variables.
# Where there are gates to drop, a looser search does better from a lower width on.
_NARROW, _NARROW_WITH_GATES = 45, 16
_VARIABLES_PER_WIDTH = 10

_HOPELESS_WIDTH = 100  # no other order would bring it within reach
_MODEL_CLIQUES = 2.0**160  # a tree that wide guides nothing, and finishing it takes long
_MOST_TRIANGLES = 4e8  # ordering a graph with more takes many seconds, and gigabytes
_MOST_ATTEMPTS = 64
_ORDERING_VISITS = 2 * 10**6  # to the variables of scopes, in all further attempts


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


def outline_tables(
    sizes: IntArray,
    scopes: Sequence[Sequence[int]],
    first: BoolArray,
    variable_homes: IntArray,
    clause_scopes: IntArray,
) -> Outline:
    """Return a tree with a node for each variable of a model, and then a leaf for each scope.

    Decisions follow it strictly, which bounds the circuit's size as it would that of tables. The
    Booleans that live in a leaf are parameters, which are implied or free but never decided.
    """
    offsets = offsets_of([len(scope) for scope in scopes])
    members = int_array([variable for scope in scopes for variable in scope])
    varying = varying_scopes(sizes, offsets, members, first)
    tree, scope_homes = _decompose(varying, _MODEL_CLIQUES, _HOPELESS_WIDTH)
    priorities = np.append(_priorities(tree, first, True), np.full(len(scopes), -np.inf))
    return Outline(
        parents=tree.parents + scope_homes.tolist(),
        boundaries=[*tree.separators, *map(set, scopes)],
        variable_homes=variable_homes,
        clause_homes=len(sizes) + clause_scopes,
        priorities=priorities[variable_homes],
    )


def outline_clauses(
    offsets: IntArray, members: IntArray, tiers: IntArray, brief: bool = False, gates: int = 0
) -> Outline:
    """Return a tree with a node for each variable of some clauses.

    Args:
        tiers: By variable: FIRST to decide it before all others, or NEVER for a parameter. That is
            in one clause, where it is implied or free, and lives with it.
        brief: Whether one order must do.
        gates: How many variables the search may drop.
    """
    first, never = tiers == FIRST, tiers == NEVER
    scopes = varying_scopes(2 - never, offsets, members, first)
    few = len(distinct(scopes.variables)) / _VARIABLES_PER_WIDTH
    narrow = max(_NARROW_WITH_GATES if gates > few else _NARROW, few)
    hopeless = 0 if brief else min(1.5 * narrow, _HOPELESS_WIDTH)
    tree, homes = _decompose(scopes, math.inf, hopeless)
    variable_homes = np.arange(len(tiers))
    variable_homes[members[never[members]]] = np.repeat(homes, np.diff(offsets))[never[members]]
    is_strict = 0 < _width(tree) <= narrow
    priorities = np.where(never, -np.inf, _priorities(tree, first, is_strict))
    # A group would hide its clauses from the counts of occurrences, and its gates from dropping.
    boundaries = tree.separators if is_strict else [set[int]()] * len(tiers)
    return Outline(tree.parents, boundaries, variable_homes, homes, priorities)


def _decompose(scopes: Scopes, most: float, hopeless: float) -> tuple[EliminationTree, IntArray]:
    """Return an elimination tree, and the home of each scope: its first variable to go."""
    tree = _best_tree(scopes, most, hopeless) or _path(scopes)
    order, lengths = int_array(tree.postorder()), np.diff(scopes.offsets)
    ranks = np.argsort(order)[scopes.variables]
    homes = np.full(len(lengths), ROOT)
    homes[lengths > 0] = order[np.minimum.reduceat(ranks, scopes.offsets[:-1][lengths > 0])]
    return tree, homes


def _best_tree(scopes: Scopes, most: float, hopeless: float) -> EliminationTree | None:
    """Try more orders the more there is to gain, up to a width. None if the graph is too dense."""
    if _triangles(scopes) > _MOST_TRIANGLES:
        return None
    tree = elimination_tree(scopes, elimination_order(scopes, most=most))
    visits = len(scopes.variables)
    if _width(tree) <= hopeless and (entries := _entries(scopes, tree)) > 2 * visits > 0:
        attempts = min(min(entries, _ORDERING_VISITS) // visits, _MOST_ATTEMPTS)
        tree = elimination_tree(scopes, elimination_order(scopes, max(attempts, HEURISTICS)))
    is_complete = all(
        separator - {parent} <= tree.separators[parent]
        for separator, parent in zip(*tree, strict=True)
    )
    return tree if is_complete else None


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
