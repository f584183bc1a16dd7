"""The elimination orders worth trying for mini-buckets."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import numpy as np

from netpoly.anytime import check_time
from netpoly.arrays import IntArray, int_array
from netpoly.compile.elimination import OrderSearch, leaf_scopes
from netpoly.compile.minibuckets.partition import Buckets
from netpoly.graph.ordering import GreedyOrders
from netpoly.graph.restriction import relevant_tables, restrict
from netpoly.graph.tables import Tables
from netpoly.graph.walks import Component, strong_components


class Orders:
    """Elimination orders to choose from. The cheapest for exact work is often not the best here.

    All start with the barren variables, which then cost the bound nothing.
    """

    def __init__(self, tables: Tables) -> None:
        is_relevant, backwards = relevant_tables(tables, int_array()), _children_first(tables)
        is_barren = ~np.append(is_relevant, True)[tables.defining[backwards]]
        self._tables, self._barren = tables, backwards[is_barren]
        self._backwards = backwards[~is_barren]
        self._core, numbers = restrict(tables, {}, is_relevant)
        self._free, self._kept = self._backwards[numbers[self._backwards] < 0], numbers >= 0
        self._search = OrderSearch(self._core) if self._kept.any() else None

    def directed(self) -> list[Buckets]:
        """Return the order that draws causes before effects, if the tables have a direction."""
        return [self._buckets(self._backwards, True)] if len(self._core.defined) else []

    def narrow(self, work: float, others: int) -> Iterator[Buckets]:
        """Yield the best order of a search with so much work, and then some greedy ones."""
        if self._search is None:
            yield self._buckets(self._free)
            return
        check_time()
        self._search.improve(1, work)
        greedy, seen = GreedyOrders(leaf_scopes(self._core, int_array())), set()
        for order in chain([self._search.order], (greedy.attempt(n)[0] for n in range(others))):
            if order.tobytes() not in seen:
                seen.add(order.tobytes())
                yield self._buckets(np.append(self._free, np.flatnonzero(self._kept)[order]))

    def _buckets(self, order: IntArray, is_directed: bool = False) -> Buckets:
        check_time()
        return Buckets(self._tables, np.append(self._barren, order), len(self._barren), is_directed)


def _children_first(tables: Tables) -> IntArray:
    return int_array([v for each in ancestral_order(tables) for v in each.nodes])[::-1]


def ancestral_order(tables: Tables) -> list[Component]:
    """Return the variables with parents first, and those of a cycle together."""
    scopes, offsets = tables.scopes.tolist(), tables.scope_offsets.tolist()
    parents: dict[int, list[int]] = {
        variable: scopes[offsets[table] : offsets[table + 1] - 1] if table >= 0 else []
        for variable, table in enumerate(tables.defining.tolist())
    }
    return strong_components(parents)
