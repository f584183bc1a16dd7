"""Moving one parameter while the rest of its row keeps its proportions, and sums to one."""

from __future__ import annotations

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from netpoly.arrays import BoolArray, FloatArray, IntArray, int_array
from netpoly.graph import Choice, Graph, Table

_KNOWN: WeakKeyDictionary[Graph, Covariation] = WeakKeyDictionary()


class Covariation:
    """The rows of a graph's parameters. A potential's entry is in no row, and moves alone.

    When a parameter is 1, the rest of its row takes equal shares.
    """

    def __init__(self, graph: Graph) -> None:
        self._parameters, self._factors = graph.parameters, graph.factors
        self._bounds = bounds = graph.distributions if len(graph.distributions) else int_array([0])
        self._span = slice(bounds[0], bounds[-1])
        self._starts, self._lengths = bounds[:-1] - bounds[0], np.diff(bounds)
        # One less a row's largest value would lose the others to rounding, so it is set apart.
        values = graph.parameters[self._span]
        peaks = np.flatnonzero(values == self._spread(np.maximum.reduceat(values, self._starts)))
        self._largest = peaks[peaks.searchsorted(self._starts)]
        self._peaks = values[self._largest]
        others = values.copy()
        others[self._largest] = 0.0
        self._rests = np.add.reduceat(others, self._starts)
        self._scales = 1 / (1 - others)
        others[self._spread(self._rests == 0)] = 1.0
        others[self._largest] = self._lengths == 1  # a row of one state follows itself: no change
        self._shares = others / self._spread(np.add.reduceat(others, self._starts))

    @staticmethod
    def of(graph: Graph) -> Covariation:
        """Return the one that is kept for a graph."""
        if graph not in _KNOWN:
            _KNOWN[graph] = Covariation(graph)
        return _KNOWN[graph]

    def follow(self, partials: FloatArray) -> FloatArray:
        """Overwrite derivatives in each slot alone by those with the rest of the row following."""
        own = partials[self._span]
        terms = own * self._shares
        rest = np.add.reduceat(terms, self._starts)
        if np.isnan(rest).any():  # a slot that is 0 adds nothing, however steep it is
            rest = np.add.reduceat(np.where(self._shares > 0, terms, 0.0), self._starts)
        largest = own[self._largest]
        own -= self._spread(self._rests * rest + self._peaks * largest)
        own *= self._scales
        own[self._largest] = largest - rest
        return partials

    def moved(self, slot: int, values: FloatArray) -> FloatArray:
        """Return a whole vector of parameters for each new value of one slot."""
        parameters = np.tile(self._parameters, (len(values), 1))
        if self.in_row[slot]:
            row = int(self._bounds.searchsorted(slot, side="right"))
            others = np.setdiff1d(np.arange(*self._bounds[row - 1 : row + 1]), slot)
            if not len(others):
                return parameters
            rest = self._parameters[others]
            shares = rest / rest.sum() if rest.any() else np.full(len(others), 1 / len(others))
            parameters[:, others] = np.outer(1 - values, shares)
        parameters[:, slot] = values
        return parameters

    @cached_property
    def in_row(self) -> BoolArray:
        """By slot, whether it lies in a row, and so between 0 and 1."""
        inside = np.zeros(len(self._parameters), dtype=np.bool_)
        inside[self._span] = True
        return inside

    @cached_property
    def users(self) -> IntArray:
        """By slot, how many factors use its row, and so how often a world may."""
        rows = np.arange(len(self._parameters))
        rows[self._span] = self._spread(self._bounds[:-1])
        used = [
            np.unique(rows[int_array(factor.slots)])
            for factor in self._factors
            if isinstance(factor, Table | Choice)
        ]
        return np.bincount(np.concatenate([int_array(), *used]), minlength=len(rows))[rows]

    def _spread(self, by_row: np.ndarray) -> np.ndarray:
        return by_row.repeat(self._lengths)
