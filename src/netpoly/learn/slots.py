"""The parameter vector of a learning problem, and the steps that move it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netpoly.arrays import BoolArray, FloatArray, IntArray
from netpoly.graph import FIRST_SLOT

LOCAL = -1
"""In a map to these slots: what is not learned, and keeps the value that its own graph gives it."""


@dataclass(frozen=True, eq=False)
class Parameters:
    """Distributions end to end from FIRST_SLOT. All arrays but the first have one entry a slot.

    Attributes:
        distributions: Where each distribution starts, and then where the last one ends.
        values: The model's own values. Each distribution sums to one.
        free: Whether learning may change a slot. The free slots of a distribution share the mass
            that its fixed ones leave.
        unset: Free slots for which the model gives no start, as in `t(_)`. They start at random,
            within the mass that `values` gives them together.
        prior: The pseudo-count of each slot.
        meaningful: Whether the free values say something, such as what hidden states stand for.
    """

    distributions: IntArray
    values: FloatArray
    free: BoolArray
    unset: BoolArray
    prior: FloatArray
    meaningful: bool = True

    def with_prior(self, prior: float | FloatArray) -> Parameters:
        """Return the same parameters with one pseudo-count for all free slots, or one for each."""
        return replace(self, prior=np.where(self.free, prior, 0.0))

    def totals(self, values: FloatArray) -> FloatArray:
        """Return, for each slot, the sum of `values` over its distribution."""
        return np.bincount(self._owners, values).astype(np.float64, copy=False)[self._owners]

    def start(self, rng: np.random.Generator, random: bool = False) -> FloatArray:
        """Return the model's values, with the unset slots, or all free ones, drawn at random."""
        return self.draw(rng, self.values, self.free if random else self.unset)

    def draw(self, rng: np.random.Generator, current: FloatArray, among: BoolArray) -> FloatArray:
        """Return `current` with a uniform Dirichlet draw in some slots, scaled to their mass."""
        return self.in_proportion(rng.exponential(size=len(current)), current, among)

    def maximize(self, counts: FloatArray, current: FloatArray) -> FloatArray:
        """Return the best values for some expected counts. With none, a distribution stays."""
        return self.in_proportion(counts + self.prior, current, self.free)

    def log_prior(self, values: FloatArray) -> float:
        """Return what the pseudo-counts add to the objective."""
        counted = self._counted
        with np.errstate(divide="ignore"):
            return float((self.prior[counted] * np.log(values[counted])).sum())

    def untouched(self, counts: FloatArray) -> BoolArray:
        """Return the free slots of the distributions that have no expected count."""
        return self.free & (self.totals(counts) <= 0)

    def in_proportion(
        self, shares: FloatArray, current: FloatArray, among: BoolArray
    ) -> FloatArray:
        """Divide the mass that the other slots leave among some slots, in proportion to shares."""
        shares = np.where(among, shares, 0.0)
        totals = self.totals(shares)
        mass = np.maximum(1 - self.totals(np.where(among, 0.0, current)), 0.0)
        return np.divide(shares * mass, totals, out=current.copy(), where=among & (totals > 0))

    @cached_property
    def _owners(self) -> IntArray:
        lengths = np.concatenate([np.ones(FIRST_SLOT, dtype=np.int64), np.diff(self.distributions)])
        return np.repeat(np.arange(len(lengths)), lengths)

    @cached_property
    def _counted(self) -> IntArray:
        return np.flatnonzero((self.prior > 0) & (self.totals(self.values * self.free) > 0))
