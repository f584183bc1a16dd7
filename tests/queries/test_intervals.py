"""Confidence intervals from weighted draws."""

import math

import numpy as np
import pytest

from netpoly.query.approximate.intervals import DrawSums, bracket

PAIR = np.array([2])


def counted(draws, kept, true):
    return DrawSums.of_counts(draws, kept, np.array([true, kept - true], float))


@pytest.mark.parametrize("rate", [0.002, 0.3, 0.999])
def test_intervals_hold_although_drawing_stops_when_they_look_worst(rate):
    rng, risk, runs, wrong = np.random.default_rng(0), 0.2, 25, 0
    for _ in range(runs):
        weights = rng.random(4000) ** 3 * (rng.random(4000) < rate)  # the mean is rate / 4
        true = rng.random(4000) < 0.1
        counts = np.arange(1, 4001)
        stop = np.argmax(np.abs(weights.cumsum() - counts * rate / 4) / np.sqrt(counts)) + 1
        w, shares = weights[:stop], np.stack([true[:stop], ~true[:stop]], axis=1)
        found = bracket(
            DrawSums(stop, 0.0, 0.0, w.sum(), w @ w, w @ shares, w**2 @ shares), PAIR, risk
        )
        holds = found.log_low <= math.log(rate / 4) <= found.log_high
        wrong += not (holds and found.lows[0] <= 0.1 <= found.highs[0])
    assert wrong <= risk * runs


def test_intervals_narrow_with_the_root_of_the_draws_and_faster_near_zero():
    even = bracket(counted(10**6, 10**6, 5 * 10**5), PAIR)
    assert 0.003 < even.highs[0] - even.lows[0] < 0.0055
    assert (even.log_high, even.effective_draws) == (0.0, 10**6)
    never = bracket(counted(10**6, 10**6, 0), PAIR)
    assert never.lows[0] == 0
    assert math.log(1000) / 10**6 < never.highs[0] < 2e-5


def test_evidence_that_no_draw_met_leaves_everything_open():
    found = bracket(counted(10**6, 0, 0), PAIR)
    assert found.log_low == -math.inf
    assert math.log(math.log(1000) / 10**6) < found.log_high < math.log(2e-5)
    assert (found.lows.tolist(), found.highs.tolist()) == ([0, 0], [1, 1])


def test_a_far_ceiling_leaves_the_lower_bound_tight():
    ones = np.array([5000.0, 5000.0])
    found = bracket(DrawSums(10**4, 2000.0, -7.0, 1e4, 1e4, ones, ones), PAIR)
    assert -7.01 < found.log_low < found.log_evidence == -7.0
    assert (found.lows.tolist(), found.highs.tolist()) == ([0, 0], [1, 1])
