"""Further arcs at a target, which predict it better than they explain the whole table.

A score weighs all columns alike, and so leaves out arcs that matter to a prediction. Here an arc
is judged by the target's conditional likelihood, with each case left out of the counts in turn.
"""

from __future__ import annotations

import math

import numpy as np

from netpoly import limits
from netpoly.arrays import FloatArray
from netpoly.graph.walks import reached
from netpoly.learn.structure.constraints import Constraints
from netpoly.learn.structure.sample import Dag, Family, Sample
from netpoly.learn.structure.scores import SMOOTHING

_SWEEPS = 3
_LEAST_GAIN = 3.0  # nats; a useless arc seldom gains as much


def with_predictive_arcs(sample: Sample, dag: Dag, target: int, constraints: Constraints) -> Dag:
    """Return a graph with those arcs into and out of the target that predict it better."""
    sample, result = sample.merged(), list(dag)
    logs = sum(
        (_log_entries(sample, v, own, target) for v, own in enumerate(dag)), np.zeros((1, 1))
    )

    def with_arc(parent: int, child: int) -> tuple[Family, FloatArray]:
        parents = tuple(sorted((*result[child], parent)))
        old, new = (_log_entries(sample, child, own, target) for own in (result[child], parents))
        return parents, logs - old + new

    def gain(arc: tuple[int, int]) -> float:
        parent, child = arc
        family = (*result[child], parent)
        if (
            parent in result[child]
            or not constraints.admits(child, family)
            or math.prod(sample.shape((*family, child))) > limits.MAX_LEARNED_TABLE
            or child in reached([parent], result.__getitem__)
        ):
            return 0.0
        return _fit(sample, target, with_arc(parent, child)[1]) - fit

    arcs = [arc for other in range(len(dag)) for arc in ((target, other), (other, target))]
    fit = _fit(sample, target, logs)
    for _ in range(_SWEEPS):
        gains = {arc: round(gain(arc), 6) for arc in arcs}
        arcs = sorted((arc for arc in arcs if gains[arc] > 0), key=lambda arc: -gains[arc])
        for parent, child in arcs:
            if gain((parent, child)) > _LEAST_GAIN:
                result[child], logs = with_arc(parent, child)
                fit = _fit(sample, target, logs)
    return result


def _log_entries(sample: Sample, child: int, parents: Family, target: int) -> FloatArray:
    """Return the log of a family's entry for each state of the target and each row, or zeros."""
    family = (*parents, child)
    if target not in family:
        return np.zeros((1, 1))
    counts, shape = sample.counts(family), sample.shape(family)
    totals = np.broadcast_to(counts.sum(axis=-1, keepdims=True), shape).ravel()
    states, truth = np.arange(sample.sizes[target])[:, None], sample.codes[target]
    stride = math.prod(shape[family.index(target) + 1 :])
    cells, is_own = sample.cells(family) + (states - truth) * stride, states == truth
    above = np.maximum(counts.ravel()[cells] - is_own, 0) + SMOOTHING
    below = np.maximum(totals[cells] - (is_own | (child == target)), 0) + SMOOTHING * shape[-1]
    return np.asarray(np.log(above / below))


def _fit(sample: Sample, target: int, logs: FloatArray) -> float:
    """Return the conditional log-likelihood of the target."""
    logs = logs - logs.max(axis=0)
    own = logs[sample.codes[target], np.arange(len(sample))]
    return float(sample.weights @ (own - np.log(np.exp(logs).sum(axis=0))))
