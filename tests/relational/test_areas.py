import numpy as np
import pytest

from netpoly.learn.relational.areas import areas


def of(scores, labels, weights=1.0):
    labels = np.array(labels, dtype=float)
    return areas(np.array(scores, dtype=float), labels * weights, (1 - labels) * weights)


def test_a_perfect_ranking_has_areas_of_one():
    assert of([np.inf, 2, 1, -np.inf], [1, 1, 0, 0]) == pytest.approx((1, 1))


def test_one_big_tie_is_chance():
    assert of([-np.inf] * 4, [1, 0, 0, 0]) == pytest.approx((0.5, 0.25))


def test_scores_that_differ_by_rounding_tie():
    assert of([0.1 + 0.2, 0.3], [1, 0]).roc == 0.5


def test_areas_are_undefined_without_both_classes():
    assert of([1, 2], [0, 0]) == (None, None)
    assert of([1, 2], [1, 1]) == (None, 1)
    assert of([], []) == (None, None)


@pytest.mark.parametrize("seed", range(10))
def test_areas_equal_their_definitions_under_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    scores, weights = rng.integers(5, size=20), rng.random(20)
    labels = np.r_[True, False, rng.random(18) < 0.4]
    result = of(scores, labels, weights)

    wins = (np.sign(scores[labels, None] - scores[~labels]) + 1) / 2
    pairs = np.outer(weights[labels], weights[~labels])
    assert result.roc == pytest.approx((wins * pairs).sum() / pairs.sum(), abs=1e-12)

    area, steps = 0.0, (np.arange(4000) + 0.5) / 4000
    for score in np.unique(scores):
        above, at = weights * (scores > score), weights * (scores == score)
        precision = (above @ labels + steps * (at @ labels)) / (above.sum() + steps * at.sum())
        area += precision.mean() * (at @ labels)
    assert result.precision_recall == pytest.approx(area / (weights @ labels), abs=1e-6)


def test_a_weight_of_two_is_a_repeated_example():
    assert of([3, 2, 1], [1, 0, 1], np.array([1, 2, 2])) == pytest.approx(
        of([3, 2, 2, 1, 1], [1, 0, 0, 1, 1])
    )
