"""The Information Bottleneck on the circuit: EM under a weight on the fit that grows to 1."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.learn.likelihood.expectation import Measure, Totals
from netpoly.learn.parameters.em import Learner, Start

GAMMAS = tuple(round(0.2 + 0.04 * stage, 2) for stage in range(20))
PASSES_PER_STAGE = 10
SMOOTHING = 0.5
"""The share of the uniform distribution in each marginal, which keeps hidden states from dying."""
PERTURBATION = 0.5
"""The share of a fresh random draw before each stage. Without it, equal states stay equal."""


class Bottleneck(Learner):
    """A learner that can also anneal its starts, and measure what the hidden variables tell."""

    def anneal(self, starts: Sequence[Start]) -> None:
        """Follow the bottleneck objective from small gamma to nearly 1."""
        movable = [self._parameters.free & (start.values > 0) for start in starts]
        for stage, gamma in enumerate(GAMMAS):
            self._progress("Information Bottleneck", stage, len(GAMMAS))
            for start, among in zip(starts, movable, strict=True):
                noise = self._parameters.draw(start.rng, start.values, among)
                start.values = start.values + PERTURBATION * (noise - start.values)
            for _ in range(PASSES_PER_STAGE):
                self.tempered_pass(starts, gamma)
            informations = self.information(starts, gamma)
            for start, totals, information in zip(
                starts, self._run(Measure.VALUE, starts), informations, strict=True
            ):
                self._record(start, totals.log_value, gamma, information)

    def tempered_pass(
        self, starts: Sequence[Start], gamma: float, smoothing: float = SMOOTHING
    ) -> list[Totals]:
        """Update the parameters and the marginals once. Returns the E-step's totals."""
        answers = self._run(Measure.COUNTS, starts, gamma)
        for start, totals in zip(starts, answers, strict=True):
            start.counts = totals.counts
            start.values = self._parameters.maximize(totals.counts, start.values)
            if gamma < 1:
                start.marginals = (1 - smoothing) * self._shares(totals) + smoothing * self.uniform
            start.iterations += 1
        return answers

    def information(self, starts: Sequence[Start], gamma: float) -> list[float | None]:
        """Return the sum, over the hidden variables, of the mutual information with the row."""
        if not (self._examples.has_hidden and len(self.uniform)):
            return [None] * len(starts)
        informations: list[float | None] = []
        for totals in self._run(Measure.INFORMATION, starts, gamma):
            entropy = -(totals.states * np.log(np.maximum(self._shares(totals), 1e-300))).sum()
            informations.append(max(float(entropy) - totals.entropy, 0.0) / self._examples.weight)
        return informations

    def _shares(self, totals: Totals) -> FloatArray:
        sums = np.bincount(self._owners, totals.states)[self._owners]
        return np.divide(totals.states, sums, out=self.uniform.copy(), where=sums > 0)
