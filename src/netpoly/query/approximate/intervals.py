"""Estimates and confidence intervals from weighted draws.

A draw has a weight between 0 and a known ceiling, whose mean is Pr(e), and a share between 0 and 1
of that weight for each state. Each end of an interval is where a gambler who had bet against it,
with a fixed part of their capital on every draw, would have grown rich. By Ville's inequality that
is unlikely at any time, so the intervals hold however the number of draws was chosen.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from netpoly.arrays import FloatArray, IntArray, offsets_of

CONFIDENCE = 0.999
"""The least probability that all intervals of one answer hold together."""

RISK = 1 - CONFIDENCE

_STAKES = 1 / (1 + 2.0 ** np.arange(-3, 21))
# For a gain y >= -1, log(1 + stake * y) >= stake * y - penalty * y**2 (Fan, Grama and Liu, 2015).
_PENALTIES = -np.log1p(-_STAKES) - _STAKES


class DrawSums(NamedTuple):
    """What intervals need to know of some independent draws. Weights are in `exp(log_unit)`.

    Attributes:
        log_ceiling: No weight can be larger than its exponential, whatever is drawn.
        weight: The sum of the weights; `square` is that of their squares.
        states: For each state, side by side, the sum of its shares times the weights.
        state_squares: The same, with the squares of the weights.
    """

    draws: int
    log_ceiling: float
    log_unit: float
    weight: float
    square: float
    states: FloatArray
    state_squares: FloatArray

    @classmethod
    def of_counts(
        cls, draws: int, kept: int, states: FloatArray, log_scale: float = 0.0
    ) -> DrawSums:
        """Return the sums of draws that are either kept, with weight `exp(log_scale)`, or not."""
        return cls(draws, log_scale, log_scale, kept, kept, states, states)

    @property
    def effective_draws(self) -> float:
        """About how many draws from the posterior itself would tell as much."""
        return self.weight**2 / self.square if self.square else 0.0


class Bracket(NamedTuple):
    """Estimates of the log-evidence and of some states side by side, each between its bounds."""

    log_evidence: float
    log_low: float
    log_high: float
    values: FloatArray
    lows: FloatArray
    highs: FloatArray
    draws: int = 0
    effective_draws: float = 0.0
    is_exact: bool = False

    @classmethod
    def exactly(cls, log_evidence: float, values: FloatArray) -> Bracket:
        """Return the bracket of an exact answer."""
        return cls(log_evidence, log_evidence, log_evidence, values, values, values, is_exact=True)

    @classmethod
    def unknown(cls, sizes: IntArray, log_evidence: float, low: float, high: float) -> Bracket:
        """Return a bracket that says nothing of the states of some variables."""
        values = np.repeat(1 / sizes, sizes)
        return cls(log_evidence, low, high, values, np.zeros_like(values), np.ones_like(values))


def rounding(log_value: float) -> float:
    """Return how far to move the logarithm of a bound, which may be as tight as the sum itself."""
    return 1e-10 * (abs(log_value) + 1)


def bracket(sums: DrawSums, sizes: IntArray, risk: float = RISK) -> Bracket:
    """Return what some draws show. With no weight at all, states are taken as equally likely.

    Args:
        sizes: The number of states of each variable in `sums.states`.
        risk: The most probability that any bound is wrong. Half of it goes to the evidence.
    """
    log_low, log_high = log_evidence_bounds(sums, risk / 2)
    lows, highs = _state_bounds(sums, risk / 2)
    if sums.weight > 0:
        log_mean = sums.log_unit + math.log(sums.weight / sums.draws)
        values = np.clip(sums.states / sums.weight, lows, highs)
    else:
        log_mean = sums.log_ceiling - math.log(2 * sums.draws + 2)
        values = np.repeat(1 / sizes, sizes)
    log_mean = min(max(log_mean, log_low), log_high)
    return Bracket(
        log_mean, log_low, log_high, values, lows, highs, sums.draws, sums.effective_draws
    )


def narrowed(found: Bracket, other: Bracket, sizes: IntArray) -> Bracket:
    """Return the estimates of one bracket within the bounds of two, whose risks add up."""
    log_high, highs = min(found.log_high, other.log_high), np.minimum(found.highs, other.highs)
    log_low = min(max(found.log_low, other.log_low), log_high)
    lows = np.minimum(np.maximum(found.lows, other.lows), highs)
    log_evidence = min(max(found.log_evidence, log_low), log_high)
    values = _moved_within(found.values, lows, highs, sizes)
    return Bracket(
        log_evidence, log_low, log_high, values, lows, highs, found.draws, found.effective_draws
    )


def _moved_within(
    values: FloatArray, lows: FloatArray, highs: FloatArray, sizes: IntArray
) -> FloatArray:
    """Clip distributions, and make up the difference from the states that have room."""

    def totals(numbers: FloatArray) -> FloatArray:
        return np.repeat(np.add.reduceat(numbers, offsets_of(sizes)[:-1]), sizes)

    clipped = np.clip(values, lows, highs)
    lack = totals(values - clipped)
    room = np.where(lack > 0, highs - clipped, clipped - lows)
    return np.clip(clipped + lack * room / np.maximum(totals(room), 1e-300), lows, highs)


def log_evidence_bounds(sums: DrawSums, risk: float) -> tuple[float, float]:
    """Return bounds on the logarithm of the mean weight. The lower one needs no ceiling."""
    count, weight, square, risk = sums.draws, sums.weight, sums.square, risk / 3
    low = float(_least_ratio(count, count, weight, weight, square, risk))
    low = max(low, risk * weight / max(count, 1))  # Markov's, which also holds at any time
    unit = _unit(sums)
    rest, rest_square = count - unit * weight, count - 2 * unit * weight + unit**2 * square
    high = 1 - float(_least_ratio(count, count, rest, rest, max(rest_square, 0.0), risk))
    log_high = sums.log_ceiling + math.log(high)
    return min(sums.log_unit + math.log(low), log_high) if low > 0 else -math.inf, log_high


def _state_bounds(sums: DrawSums, risk: float) -> tuple[FloatArray, FloatArray]:
    unit, risk = _unit(sums), risk / max(2 * len(sums.states), 1)
    weight, square = unit * sums.weight, unit**2 * sums.square

    def least(states: FloatArray, state_squares: FloatArray) -> FloatArray:
        parts = unit**2 * np.maximum(state_squares, 0.0)  # a share is no less than its square
        ratios = _least_ratio(weight, square, unit * np.maximum(states, 0.0), parts, parts, risk)
        return np.minimum(ratios, 1.0)

    others = least(sums.weight - sums.states, sums.square - sums.state_squares)
    return least(sums.states, sums.state_squares), 1 - others


def _unit(sums: DrawSums) -> float:
    """Return the unit of the weights as a share of their ceiling."""
    return math.exp(sums.log_unit - sums.log_ceiling) if sums.weight > 0 else 0.0


def _least_ratio(
    weight: float, square: float, value: ArrayLike, cross: ArrayLike, power: ArrayLike, risk: float
) -> FloatArray:
    """Return a lower bound on p = E[w f] / E[w], for w between 0 and 1 and f not negative.

    The arguments are the sums of w, w w, w f, w w f and w w f f. A draw gains w (f / p - 1), so
    the bound on the logarithm of the capital is quadratic in 1 / p.
    """
    rich = math.log(len(_STAKES) / risk)
    value, cross, power = np.asarray(value), np.asarray(cross), np.asarray(power)
    least = np.zeros(value.shape)
    for stake, penalty in zip(_STAKES.tolist(), _PENALTIES.tolist(), strict=True):
        constant = stake * weight + penalty * square + rich
        linear = stake * value + 2 * penalty * cross
        slack = linear**2 - 4 * penalty * power * constant
        root = (linear + np.sqrt(np.maximum(slack, 0.0))) / (2 * constant)
        least = np.maximum(least, np.where(slack > 0, root, 0.0))
    return least
