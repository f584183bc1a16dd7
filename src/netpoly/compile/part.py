"""The part of a model that some jobs need, and the orders that have been found for it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from netpoly import costs
from netpoly.anytime import check_time
from netpoly.arrays import BoolArray, IntArray, int_array
from netpoly.circuit.executors.protocol import Order
from netpoly.compile.elimination import OrderSearch, eliminate
from netpoly.compile.jointree import jointree
from netpoly.compile.restricted import Restricted
from netpoly.graph.tables import Tables
from netpoly.memo import Memo
from netpoly.settings import Settings


class Part(Restricted):
    """It holds structure only, so models that differ in their numbers share it.

    Args:
        named: How many of the variables of `whole` are the graph's own.
        order: An elimination order to use in place of a search.

    Attributes:
        links: Which variables are the links of split gates, which no job names.
        kept: What has been compiled for these tables, whatever their numbers.
    """

    def __init__(
        self,
        whole: Tables,
        named: int,
        settings: Settings,
        roots: IntArray | None = None,
        fixed: Mapping[int, int] | None = None,
        order: IntArray | None = None,
    ) -> None:
        super().__init__(whole, roots, fixed or {})
        self.links = np.flatnonzero(self.numbers >= 0) >= named
        self.kept: Memo[Any] = Memo()
        self._settings, self._given = settings, order
        self._first: Memo[tuple[OrderSearch, Order]] = Memo()
        self._untouched: dict[bytes, OrderSearch] = {}
        self._best: tuple[OrderSearch, Order] | None = None
        self._seconds_searched_for = 0.0

    def first_order(self, late: BoolArray, most: float) -> Order:
        """Return the order for one pass, from a search of at most this work. It never changes."""
        return self._search(late, most)[1]

    def best_order(self, most: float, seconds_ahead: float = 0.0) -> Order:
        """Return the best order so far. The search goes on whenever the time spent has doubled."""
        first = self._search(np.zeros_like(self.links), most)
        if self._best is None or first[1].shape.work < self._best[1].shape.work:
            self._best = first
        search, order = self._best
        if (seconds := order.seconds + seconds_ahead) > 2 * self._seconds_searched_for:
            self._seconds_searched_for = seconds
            if search.improve_for(costs.LATER_SEARCH_SHARE * seconds):
                self._best = search, self._order_of(search, order.late)
                self._best[1].spend(order.seconds)
        return self._best[1]

    def _search(self, late: BoolArray, most: float) -> tuple[OrderSearch, Order]:
        def search() -> tuple[OrderSearch, Order]:
            check_time()
            found = self._untouched.pop(late.tobytes(), None)
            found = found or OrderSearch(self.tables, late, None if late.any() else self._given)
            check_time()
            if most:
                found.improve(costs.FIRST_SEARCH_SHARE, most)
            order = self._order_of(found, late)
            if not most or found.work >= costs.HOPELESS_WORK:  # a longer one would repeat it
                self._untouched = {late.tobytes(): found}
            return found, order

        return self._first.get((late.tobytes(), most), search)

    def _order_of(self, search: OrderSearch, late: BoolArray) -> Order:
        tables, settings = self.tables, self._settings
        variables, stages, shape = search.order, np.arange(len(late)), search.shape
        is_jointree = settings.compiler == "jointree" and not late.any() and shape.work < math.inf
        if is_jointree:
            tree = jointree(tables, variables)
            variables, stages = tree.order, tree.stages
            shape = eliminate(tables, variables, int_array(), None, stages).shape
        tape = partial(eliminate, tables, variables, stages=stages)
        return Order(tables, variables, stages, late, shape, tape, is_jointree, settings.simplify)
