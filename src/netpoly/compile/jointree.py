"""Jointrees: the maximal cliques of an order, joined so that each variable's are connected."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from netpoly.arrays import IntArray, int_array
from netpoly.compile.elimination import leaf_scopes
from netpoly.graph.ordering import elimination_tree
from netpoly.graph.tables import Tables


@dataclass(frozen=True, eq=False)
class Jointree:
    """Clusters, children first. `eliminate(tables, tree.order, stages=tree.stages)` is its tape.

    That tape multiplies, in each cluster, its tables and the messages of its children, and sums
    the product down to the separator. A variable with one state is a cluster of its own.

    Attributes:
        clusters: The variables of each cluster.
        parents: The parent of each cluster, or -1 for a root.
        order: The variables, cluster by cluster, in the cluster where each is summed out.
        stages: For each rank of that order, the last rank of its cluster.
    """

    clusters: list[frozenset[int]]
    parents: list[int]
    order: IntArray
    stages: IntArray

    def separator(self, cluster: int) -> frozenset[int]:
        """Return the variables that a cluster shares with its parent."""
        parent = self.parents[cluster]
        return self.clusters[cluster] & self.clusters[parent] if parent >= 0 else frozenset()


def jointree(tables: Tables, order: IntArray) -> Jointree:
    """Return the jointree of an elimination order."""
    separators, parents = elimination_tree(leaf_scopes(tables, int_array()), order)
    absorbed: dict[int, list[int]] = {}  # by variable, the earlier ones whose clique contains its
    groups = []
    for variable in order.tolist():
        group, parent = absorbed.get(variable, []), parents[variable]
        group.append(variable)
        is_inside = parent >= 0 and len(separators[variable]) == len(separators[parent]) + 1
        if is_inside and parent not in absorbed:
            absorbed[parent] = group
        else:
            groups.append(group)
    cluster_of = {variable: index for index, group in enumerate(groups) for variable in group}
    lengths = int_array([len(group) for group in groups])
    return Jointree(
        clusters=[frozenset({group[0], *separators[group[0]]}) for group in groups],
        parents=[cluster_of.get(parents[group[-1]], -1) for group in groups],
        order=int_array([variable for group in groups for variable in group]),
        stages=np.repeat(lengths.cumsum() - 1, lengths),
    )
