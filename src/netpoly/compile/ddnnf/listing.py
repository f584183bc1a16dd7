"""An outlined formula as the list of items that the search reads.

The list is in preorder, so each subtree is one run. A *group* item before a run stands for all of
it, as long as no variable on its boundary is assigned. A decision then costs in proportion to the
part of the formula that decisions have reached, and not to the whole.
"""

from __future__ import annotations

import numpy as np

from netpoly.arrays import BoolArray, IntArray, int_array, offsets_of, ranges
from netpoly.compile.ddnnf.components import CLAUSE, GROUP, VARIABLE, Items
from netpoly.compile.ddnnf.outline import ROOT, Outline
from netpoly.compile.ddnnf.propagation import NONE


def list_items(
    outline: Outline, offsets: IntArray, literals: IntArray, outputs: IntArray, is_open: BoolArray
) -> tuple[IntArray, Items]:
    """Return the variables in preorder, and the items, in which they are numbered in that order.

    `offsets` and `literals` are the outline's clauses, which hold only variables that are open.
    `outputs` gives for each the variable whose gate it is part of, or NONE.
    """
    places, last_places = _walk(outline.parents)
    variable_places, clause_places = places[outline.variable_homes], places[outline.clause_homes]
    order = np.argsort(variable_places, kind="stable")
    variables_before = offsets_of(np.bincount(variable_places, minlength=len(places)))
    items_before = variables_before + offsets_of(np.bincount(clause_places, minlength=len(places)))

    nodes, outer = _boundary_variables(outline, places, variables_before)
    nodes, outer = nodes[is_open[order[outer]]], outer[is_open[order[outer]]]
    widths = np.bincount(nodes, minlength=len(places))
    is_group = (widths > 0) & (widths < items_before[last_places + 1] - items_before[places])
    is_group[ROOT] = True  # with no boundary, it is looked into at once
    groups = np.flatnonzero(is_group)

    # First groups, then variables, then clauses; a stable sort by place then interleaves them.
    item_places = np.concatenate([places[groups], variable_places[order], clause_places])
    kinds = np.repeat([GROUP, VARIABLE, CLAUSE], [len(groups), len(order), len(clause_places)])
    lengths = np.concatenate([widths[groups], np.ones_like(order), np.diff(offsets)])
    codes = np.concatenate(
        [2 * outer[is_group[nodes]], 2 * np.arange(len(order)), renumber(literals, order)]
    )
    listed = np.argsort(item_places, kind="stable")
    ends = np.arange(1, len(listed) + 1)
    group_lasts = last_places[groups[listed[listed < len(groups)]]]
    ends[listed < len(groups)] = np.searchsorted(item_places[listed], group_lasts, side="right")
    numbers = np.append(np.argsort(order), NONE)
    gates = np.where(np.isin(order, outputs), np.arange(len(order)), NONE)
    outputs = np.concatenate([np.full(len(groups), NONE), gates, numbers[outputs]])[listed]
    in_gates = np.flatnonzero((outputs != NONE) & (kinds[listed] == CLAUSE))
    return order, Items(
        size=len(listed),
        kinds=kinds[listed].astype(np.uint8),
        ends=ends.astype(np.int32),
        starts=offsets_of(lengths[listed]),
        literals=codes[ranges(offsets_of(lengths)[listed], lengths[listed])].astype(np.int32),
        outputs=outputs.astype(np.int32),
        gate_starts=offsets_of(np.bincount(outputs[in_gates], minlength=len(order))),
        gate_clauses=in_gates[np.argsort(outputs[in_gates], kind="stable")],
    )


def renumber(literals: IntArray, order: IntArray) -> IntArray:
    """Return literals with each variable replaced by its position in an order."""
    renumbered: IntArray = 2 * np.argsort(order)[literals >> 1] + (literals & 1)
    return renumbered


def _walk(parents: list[int]) -> tuple[IntArray, IntArray]:
    """Return each node's place in preorder, and the last place in its subtree."""
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]
    for node, parent in enumerate(parents):
        children[parent].append(node)
    places, sizes, stack = [0] * len(children), [1] * len(children), [ROOT]
    visited: list[int] = []
    while stack:
        node = stack.pop()
        places[node] = len(visited)
        visited.append(node)
        stack += children[node]
    for node in visited[:0:-1]:
        sizes[parents[node]] += sizes[node]
    return int_array(places), int_array(places) + sizes - 1


def _boundary_variables(
    outline: Outline, places: IntArray, variables_before: IntArray
) -> tuple[IntArray, IntArray]:
    """Return pairs of a node and a variable on its boundary, by its position in preorder."""
    above = places[int_array([node for boundary in outline.boundaries for node in boundary])]
    nodes = np.repeat(
        np.arange(len(outline.parents)), int_array(list(map(len, outline.boundaries)))
    )
    counts = np.diff(variables_before)[above]
    return np.repeat(nodes, counts), ranges(variables_before[above], counts)
