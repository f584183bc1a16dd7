"""The upper bound of weighted mini-buckets, and the rounds that tighten it."""

from __future__ import annotations

import math

import numpy as np

from netpoly import costs
from netpoly.anytime import check_time
from netpoly.arrays import BoolArray, FloatArray, IntArray
from netpoly.compile.minibuckets import sweeps
from netpoly.compile.minibuckets.partition import Partition
from netpoly.compile.minibuckets.walk import new_walk
from netpoly.native.machine_code import Kernel

_pass_over = Kernel(sweeps.pass_over, compile_seconds=2)
_OWN_SHARE = 100


class BucketBound:
    """A bound on the sum of the product of some tables, or on its maximum over some variables.

    A pass that the running clock or Ctrl-C cuts short leaves only `least` with a meaning.

    Args:
        log_entries: The logarithms of the entries of the tables, end to end.
        maximized: Which variables are maximised, in the model's numbering. They come last.

    Attributes:
        log_value: The logarithm of the bound that the messages now give.
        least: The least that it has been.
    """

    def __init__(
        self, partition: Partition, log_entries: FloatArray, maximized: BoolArray | None = None
    ) -> None:
        self.partition, self.layout = partition, (layout := partition.layout)
        order = partition.buckets.order
        self._maximized = np.zeros(len(order), np.bool_) if maximized is None else maximized[order]
        self.values = np.zeros(layout.starts[-1])
        self.values[: len(log_entries)] = log_entries
        self._numbers = sweeps.Numbers(
            self.values,
            beliefs=np.zeros(layout.starts[-1] - len(log_entries)),
            shares=_first_shares(partition),
            totals=np.where(self._maximized, 0.0, 1.0),
            entropies=np.zeros(layout.minis[-1]),
            marginals=np.zeros(layout.sizes.sum()),
        )
        self._walk = new_walk(partition)
        self._summed = np.arange(partition.buckets.barren, len(order))
        self._works = np.array(partition.sweep_works)
        self._pace, self._temperature = 1.0, 0.0
        self.least = math.inf
        self._send(self._summed, sweeps.SEND)

    def tighten(self, temperature: float = 0.0) -> float:
        """Make one round of matching, and return by how much the bound fell.

        Args:
            temperature: The weight of a maximised variable. Any gives a bound, and 0 a plain max,
                whose buckets are not matched.
        """
        loose = np.flatnonzero(self.partition.is_loose | self._maximized)
        if temperature != self._temperature and self._maximized.any():
            self._numbers.totals[self._maximized] = self._temperature = temperature
            self._send(loose, sweeps.SEND)
        if (before := self.log_value) == -math.inf:
            return 0.0
        self._spread_from_top(loose)
        self._send(loose, sweeps.MATCH)
        if self.log_value > before:
            self._pace /= 2
        return before - self.log_value

    def beliefs(self) -> FloatArray:
        """Return the mini-buckets' own guess at the marginals, side by side. Barren ones are 0."""
        self._spread_from_top(self._summed)
        return np.array(self._numbers.marginals)

    def below_frontier(self, frontier: FloatArray) -> FloatArray:
        """Share some weight among the states of the variables that are summed exactly.

        Args:
            frontier: The weight of each entry of the partition's frontier, end to end.
        """
        self._set_beliefs(self.partition.frontier, frontier)
        self._numbers.marginals[:] = 0.0
        self._run(np.flatnonzero(~self.partition.is_drawn)[::-1], sweeps.SPREAD)
        return np.array(self._numbers.marginals)

    def _send(self, variables: IntArray, action: int) -> None:
        self._run(variables, action)
        self.log_value = float(self.values[self.layout.starts[self.partition.constants]].sum())
        self.least = min(self.least, self.log_value)

    def _spread_from_top(self, variables: IntArray) -> None:
        constants = self.partition.constants
        messages = constants[constants >= self.layout.own_tables]
        self._set_beliefs(messages, np.ones(len(messages)))
        self._numbers.marginals[:] = 0.0
        self._run(variables[::-1], sweeps.SPREAD)

    def _set_beliefs(self, messages: IntArray, beliefs: FloatArray) -> None:
        starts, done = self.layout.starts - self.layout.starts[self.layout.own_tables], 0
        for start, end in zip(
            starts[messages].tolist(), starts[messages + 1].tolist(), strict=True
        ):
            self._numbers.beliefs[start:end] = beliefs[done : done + end - start]
            done += end - start

    def _run(self, variables: IntArray, action: int) -> None:
        turns = np.cumsum(self._works[variables]) // costs.BUCKET_TURN_WORK
        for turn in np.split(variables, np.flatnonzero(np.diff(turns)) + 1):
            check_time()
            arguments = np.ascontiguousarray(turn), len(turn), action, self._pace
            _pass_over(self.layout, self._numbers, self._walk, *arguments)


def _first_shares(partition: Partition) -> FloatArray:
    """Share evenly or, in a directed order, give nearly all to each variable's own table.

    With all of it, the draws would be those of likelihood weighting, and the bound at most 1.
    """
    buckets, offsets = partition.buckets, partition.layout.minis
    shares = np.ones(offsets[-1])
    if buckets.is_directed:
        owned = zip(buckets.tables.defining[buckets.order].tolist(), partition.minis, strict=True)
        shares[[own in mini.inputs for own, minis in owned for mini in minis]] = _OWN_SHARE
    shares /= np.repeat(np.add.reduceat(shares, offsets[:-1]), np.diff(offsets))
    return shares
