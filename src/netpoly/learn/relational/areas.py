"""Areas under the ROC and precision-recall curves, for weighted examples whose scores may tie."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray

_TIE = 1e-10  # equal probabilities, computed in another order, differ by less in their log odds


class Areas(NamedTuple):
    """An area is None where it is undefined: without positives or, for ROC, without negatives."""

    roc: float | None
    precision_recall: float | None


def areas(log_odds: FloatArray, positives: FloatArray, negatives: FloatArray) -> Areas:
    """Return both areas, given the weight of the positive and the negative examples at each score.

    A threshold passes through a group of tied examples at a steady ratio of positives to
    negatives. That is a straight line on the ROC curve, and on the precision-recall curve it is
    the interpolation of Davis and Goadrich (2006), which is integrated exactly.
    """
    if not positives.any():
        return Areas(None, None)
    order = np.argsort(-log_odds)
    ranked = log_odds[order]
    groups = np.flatnonzero(np.r_[True, ranked[1:] < ranked[:-1] - _TIE])
    hits = np.add.reduceat(positives[order], groups)
    misses = np.add.reduceat(negatives[order], groups)
    roc = None
    if misses.any():
        roc = float(misses @ (_before(hits) + hits / 2) / (hits.sum() * misses.sum()))
    return Areas(roc, _precision_recall(hits, misses))


def _precision_recall(hits: FloatArray, misses: FloatArray) -> float:
    found = hits > 0
    earlier_hits, earlier = _before(hits)[found], _before(hits + misses)[found]
    hits, size = hits[found], (hits + misses)[found]
    rate = hits / size
    # A fraction t into a group, precision is (earlier_hits + t hits) / (earlier + t size).
    growth = np.log1p(np.divide(size, earlier, out=np.zeros_like(size), where=earlier > 0))
    return float(rate @ (hits + (earlier_hits - rate * earlier) * growth) / hits.sum())


def _before(values: FloatArray) -> FloatArray:
    return np.concatenate([[0.0], np.cumsum(values[:-1])])
