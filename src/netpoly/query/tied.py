"""The value of a tied parameter at which a probability reaches a target, by a root search.

The probability is a ratio of polynomials, whose degree is at most the number of factors that use
the parameter. Where that is low, a few passes give the polynomials, and the search runs on those.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebfit, chebpts2, chebval

from netpoly.arrays import FloatArray, IntArray
from netpoly.circuit import Job, Pass
from netpoly.graph import Evidence
from netpoly.query.case import Case
from netpoly.query.covariation import Covariation

_SCAN_POINTS = 128  # on each side of the value
_ZOOM_POINTS = 16
_MAX_ZOOMS = 60
_LINEAR = 1e-7  # across a smaller rise than this, interpolation is exact to rounding
_CELLS_PER_JOB = 2**22
_HIGHEST_DEGREE = 64
_NOISE = 1e-13  # of a fitted polynomial, as a share of its largest value, per unit of logarithm

_FINE = np.geomspace(1e-12, 1 / _SCAN_POINTS, 11)
_STEPS = np.unique([*np.linspace(0, 1, _SCAN_POINTS + 1), *_FINE, *(1 - _FINE)])
"""Even steps, and ever finer ones towards both ends, where high powers change fastest."""

_Gaps = Callable[[FloatArray], FloatArray]
"""The probability less the target at some values; NaN where the evidence is impossible."""


class TiedSearch(NamedTuple):
    """A question and the probability that it should have.

    Attributes:
        sides: Two rows of evidence: with the event, and without.
    """

    case: Case
    sides: Evidence
    target: float

    def solutions(self, slots: Sequence[int]) -> Iterator[float]:
        """Yield the nearest value for each slot, or NaN if there is none."""
        graph = self.case.circuit.graph
        degrees = Covariation.of(graph).users.tolist()
        nodes = {s: chebpts2(degrees[s] + 1) for s in slots if degrees[s] <= _HIGHEST_DEGREE}
        counts = [len(own) for own in nodes.values()]
        values = (1 + np.concatenate([[], *nodes.values()])) / 2
        logs = self._logs(np.repeat(list(nodes), counts), values)
        by_slot = dict(zip(nodes, np.split(logs, np.cumsum(counts)), strict=False))
        for slot in slots:
            gaps: _Gaps = partial(self._gaps, slot)
            if slot in nodes:
                gaps = self._fitted(nodes[slot], by_slot[slot], gaps)
            value = float(graph.parameters[slot])
            found = [self._first_root(gaps, value + _STEPS * (end - value)) for end in (0.0, 1.0)]
            roots = [root for root in found if root is not None]
            yield min(roots, key=lambda root: abs(root - value), default=math.nan)

    def _first_root(self, gaps_at: _Gaps, points: FloatArray) -> float | None:
        for _ in range(_MAX_ZOOMS):
            gaps = gaps_at(np.clip(points, 0.0, 1.0))
            crossed = np.flatnonzero(np.sign(gaps[1:]) * np.sign(gaps[0]) <= 0)
            if not len(crossed):
                return None
            before, after = gaps[crossed[0] : crossed[0] + 2].tolist()
            low, high = points[crossed[0] : crossed[0] + 2].tolist()
            rise = abs(after - before)
            if after == 0 or rise < _LINEAR * min(self.target, 1 - self.target):
                return float(low + (high - low) * abs(before) / rise) if rise else float(low)
            points = np.linspace(low, high, _ZOOM_POINTS + 1)
        return float(high)

    def _fitted(self, nodes: FloatArray, logs: FloatArray, exact: _Gaps) -> _Gaps:
        """Return gaps from the polynomials through some nodes, or exact ones within their noise."""
        peak, weights = logs.max(), np.array([1 - self.target, self.target])
        values = np.exp(logs - peak)
        coefficients = chebfit(nodes, values, len(nodes) - 1)
        noise = _NOISE * (len(nodes) + abs(peak)) * (values @ weights).max()

        def gaps_at(points: FloatArray) -> FloatArray:
            with_q, without_q = np.maximum(chebval(2 * points - 1, coefficients), 0.0)
            excess = weights[0] * with_q - weights[1] * without_q
            is_sure = np.abs(excess) > noise
            gaps: FloatArray = np.divide(excess, with_q + without_q, out=excess, where=is_sure)
            gaps[~is_sure] = exact(points[~is_sure])
            return gaps

        return gaps_at

    def _gaps(self, slot: int, points: FloatArray) -> FloatArray:
        with_q, without_q = self._logs(np.full(len(points), slot), points).T
        with np.errstate(invalid="ignore"):
            gaps: FloatArray = np.exp(with_q - np.logaddexp(with_q, without_q)) - self.target
        return gaps

    def _logs(self, slots: IntArray, values: FloatArray) -> FloatArray:
        """Return the logarithms of both sides, for each slot at its value."""
        circuit, logs = self.case.circuit, [np.empty(0)]
        step = math.ceil(_CELLS_PER_JOB / len(circuit.graph.parameters))
        moved = Covariation.of(circuit.graph).moved
        for start in range(0, len(slots), step):
            own, points = slots[start : start + step], values[start : start + step]
            runs = dict.fromkeys(own.tolist())
            parameters = np.concatenate([moved(slot, points[own == slot]) for slot in runs])
            rows = self.sides.take(np.tile([0, 1], len(parameters)))
            job = Job(Pass.VALUE, rows, parameters=np.repeat(parameters, 2, axis=0))
            logs.append(circuit.run(job).log_value)
        return np.concatenate(logs).reshape(-1, 2)
