"""A tree decomposition of a formula, which guides decisions and hides what they do not touch.

Variables near the root are decided first. The variables and clauses are listed as *items*, in
preorder, so that each subtree is one run. A *group* item before a run stands for all of it, for as
long as no variable on its boundary is assigned. A decision then costs in proportion to the part
of the formula that decisions have reached, and not to the whole.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netpoly.arrays import BoolArray, FloatArray, IntArray, int_array, offsets_of, ranges
from netpoly.compile.ddnnf.components import CLAUSE, GROUP, VARIABLE, Items
from netpoly.graph.ordering import elimination_order, elimination_tree, varying_scopes

_STRICT = 2.0**24  # a difference in priority that no occurrences or activity make up for
_MOST_PAIRS = 2**24  # of variables that share a clause; past it, a formula gets no decomposition


class Outline(NamedTuple):
    """A tree whose nodes hold the variables and clauses of a formula. Node -1 is the root.

    Attributes:
        boundaries: For each node, the nodes above it whose variables occur in its subtree.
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
    clause_tables: IntArray,
) -> Outline:
    """Return a tree with a node for each variable of a model, and then a leaf for each table.

    Decisions follow it strictly, which bounds the circuit's size as it would that of tables.
    """
    offsets = offsets_of([len(scope) for scope in scopes])
    members = int_array([variable for scope in scopes for variable in scope])
    tree = _decompose(sizes, offsets, members, first, int(os.environ.get("ATT", 16)))
    decisive = float(os.environ.get("TW", _STRICT)) * (first * (len(sizes) + 1) - tree.depths)
    priorities = np.append(decisive, np.full(len(scopes), -np.inf))[variable_homes]
    parents = tree.parents + tree.scope_homes.tolist()
    boundaries = [*tree.separators, *map(set, scopes)]
    return Outline(parents, boundaries, variable_homes, len(sizes) + clause_tables, priorities)


def outline_clauses(offsets: IntArray, members: IntArray, first: BoolArray) -> Outline:
    """Return a tree with a node for each variable. It guides decisions less the wider it is."""
    variables = len(first)
    tree = _decompose(np.full(variables, 2), offsets, members, first, int(os.environ.get("ATT", 4)))
    priorities = first * _STRICT * (variables + 1) - float(os.environ.get("CW", 1)) * tree.depths
    return Outline(tree.parents, tree.separators, np.arange(variables), tree.scope_homes, priorities)


def list_items(outline: Outline, offsets: IntArray, literals: IntArray, units: IntArray) -> tuple[IntArray, Items]:
    """Return the variables in preorder, and the items, in which they are numbered so.

    `offsets` and `literals` are the outline's clauses. The `units` are known, so on no boundary.
    """
    nodes = len(outline.parents) + 1
    preorder, last = _walk(outline.parents)
    variable_places, clause_places = preorder[outline.variable_homes], preorder[outline.clause_homes]
    order = np.argsort(variable_places, kind="stable")
    numbers = np.argsort(order)

    is_open = np.ones(len(order), dtype=np.bool_)
    is_open[numbers[units >> 1]] = False
    own = offsets_of(np.bincount(variable_places, minlength=nodes))
    above = preorder[int_array([node for boundary in outline.boundaries for node in boundary])]
    counts = own[above + 1] - own[above]
    outer = ranges(own[above], counts)
    owners = np.repeat(np.repeat(np.arange(nodes - 1), [len(b) for b in outline.boundaries]), counts)
    outer, owners = outer[is_open[outer]], owners[is_open[outer]]
    widths = np.bincount(owners, minlength=nodes)
    content = own + offsets_of(np.bincount(clause_places, minlength=nodes))
    pays = (widths > 0) & (content[last + 1] - content[preorder] > float(os.environ.get("G", 1)) * widths)
    pays[-1] = True  # the root has no boundary, and so opens at once

    groups = np.flatnonzero(pays)
    places = np.concatenate([preorder[groups], variable_places[order], clause_places])
    kinds = np.repeat([GROUP, VARIABLE, CLAUSE], [len(groups), len(order), len(clause_places)])
    lengths = np.concatenate([widths[groups], np.ones_like(order), np.diff(offsets)])
    codes = np.concatenate(
        [2 * outer[pays[owners]], 2 * np.arange(len(order)), 2 * numbers[literals >> 1] + (literals & 1)]
    )
    listed = np.argsort(places, kind="stable")
    ends = np.arange(1, len(listed) + 1)
    is_group = listed < len(groups)
    ends[is_group] = np.searchsorted(places[listed], last[groups[listed[is_group]]], side="right")
    return order, Items(
        count=len(listed),
        kinds=kinds[listed].astype(np.uint8),
        ends=ends.astype(np.int32),
        starts=offsets_of(lengths[listed]),
        literals=codes[ranges(offsets_of(lengths)[listed], lengths[listed])].astype(np.int32),
    )


class _Tree(NamedTuple):
    parents: list[int]
    separators: list[set[int]]
    depths: FloatArray
    scope_homes: IntArray


def _decompose(
    sizes: IntArray, offsets: IntArray, members: IntArray, late: BoolArray, attempts: int
) -> _Tree:
    """Return an elimination tree, in which a scope lives with its first variable to go."""
    scopes = varying_scopes(sizes, offsets, members, late)
    order = elimination_order(scopes, attempts)
    separators, parents = elimination_tree(scopes, order)
    depths = [0] * (len(order) + 1)
    for variable in order[::-1].tolist():
        depths[variable] = depths[parents[variable]] + 1
    lengths = np.diff(scopes.offsets)
    homes = np.full(len(lengths), -1)
    ranks = np.argsort(order)[scopes.variables]
    homes[lengths > 0] = order[np.minimum.reduceat(ranks, scopes.offsets[:-1][lengths > 0])]
    if os.environ.get("V"): print("n", len(np.unique(members)), "width", max(map(len, separators)), "depth", max(depths))
    return _Tree(parents, separators, np.array(depths[:-1], dtype=np.float64), homes)


def _walk(parents: list[int]) -> tuple[IntArray, IntArray]:
    """Return each node's place in preorder, and the last place in its subtree. The root is last."""
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]
    for node, parent in enumerate(parents):
        children[parent].append(node)
    places, sizes, visited, stack = [0] * len(children), [1] * len(children), [], [-1]
    while stack:
        node = stack.pop()
        places[node] = len(visited)
        visited.append(node)
        stack += children[node]
    for node in visited[:0:-1]:
        sizes[parents[node]] += sizes[node]
    return int_array(places), int_array(places) + sizes - 1
