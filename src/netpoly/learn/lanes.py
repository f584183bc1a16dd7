"""Exact EM and circuit IB-EM. Each start is a lane, and the lanes advance together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.learn.examples import Examples
from netpoly.learn.expectation import Measure, Request, Totals
from netpoly.learn.options import TOLERANCE, Options, Step
from netpoly.learn.parameters import Parameters
from netpoly.progress import Progress

GAMMAS = tuple(round(0.2 + 0.04 * stage, 2) for stage in range(20))
PASSES_PER_STAGE = 10
SMOOTHING = 0.5
"""The share of the uniform distribution in each marginal, which keeps hidden states from dying."""

PERTURBATION = 0.5
"""The share of a fresh random draw before each stage. Without it, equal states stay equal."""

_REFINED = 1e-10  # nats per example
_REFINING_ROUNDS = 50
_REACH_FACTOR = 4.0


class Checkpoint(NamedTuple):
    """Values whose likelihood is known. The objective is that plus the log prior."""

    values: FloatArray
    log_likelihood: float
    objective: float


class Lane:
    """One start. `counts` are from its latest E-step. `passes` are its `iterations` of exact EM."""

    def __init__(
        self, number: int, values: FloatArray, rng: np.random.Generator, marginals: FloatArray
    ) -> None:
        self.number, self.values, self.rng, self.marginals = number, values, rng, marginals
        self.counts = np.zeros(len(values))
        self.checkpoint = Checkpoint(values, -np.inf, -np.inf)
        self.iterations = self.passes = 0
        self.converged = self.is_stationary = False
        self.trace: list[Step] = []


class Learner:
    """Moves lanes uphill."""

    def __init__(
        self, parameters: Parameters, examples: Examples, options: Options, progress: Progress
    ) -> None:
        self._parameters = parameters
        self._examples = examples
        self._least_gain = examples.weight * (TOLERANCE if options.tol is None else options.tol)
        self._max_iter = options.max_iter
        self._progress = progress
        hidden_sizes = examples.hidden_sizes
        self._owners = np.repeat(np.arange(len(hidden_sizes)), hidden_sizes)
        self.uniform: FloatArray = 1 / hidden_sizes[self._owners]

    def converge(self, lanes: Sequence[Lane]) -> None:
        """Run exact EM until each lane gains too little, runs out of passes or is impossible."""
        active = list(lanes)
        for passes in range(self._max_iter + 1):
            last = passes == self._max_iter
            measure = Measure.VALUE if last and passes else Measure.COUNTS
            for lane, totals in zip(active, self._run(measure, active), strict=True):
                if measure is Measure.COUNTS:
                    lane.counts = totals.counts
                gain = self._record(lane, totals.log_value)
                lane.converged = passes > 0 and self._least_gain > 0 and gain < self._least_gain
                if not (last or lane.converged or totals.log_value == -np.inf):
                    self._maximize(lane, totals.counts)
            active = [lane for lane in active if lane.iterations > lane.trace[-1].iteration]
            if not active:
                return
            self._progress("EM", passes + 1, None)

    def _maximize(self, lane: Lane, counts: FloatArray) -> None:
        values = self._parameters.maximize(counts, lane.values)
        if self._least_gain > 0 and np.array_equal(values, lane.values):
            lane.converged = lane.is_stationary = True
        else:
            lane.values = values
            lane.iterations += 1
            lane.passes += 1

    def refine(self, lane: Lane) -> None:
        """Take a lane that has converged the rest of the way to its maximum.

        Near a maximum where some probability is 0, EM gains little in a pass while much is left.
        Each round here extrapolates from two passes (SQUAREM, by Varadhan and Roland), and keeps
        the result only if it is better.
        """
        reach = _REACH_FACTOR
        for _ in range(min(_REFINING_ROUNDS, (self._max_iter - lane.passes) // 2)):
            origin = lane.checkpoint
            first = self._parameters.maximize(lane.counts, origin.values)
            self._move(lane, first, self._expect(first))
            second = self._parameters.maximize(lane.counts, first)
            path = origin.values, first, second
            far, stride = self._parameters.extrapolate(path, lane.counts, reach)
            far = self._parameters.maximize(self._expect(far).counts, far)
            totals = self._expect(far)
            if totals.log_value + self._parameters.log_prior(far) >= lane.checkpoint.objective:
                self._move(lane, far, totals)
                reach = max(reach, stride * _REACH_FACTOR)
            else:
                self._move(lane, second, self._expect(second))
                reach = max(stride / _REACH_FACTOR, 1.0)
            if lane.checkpoint.objective - origin.objective < _REFINED * self._examples.weight:
                return

    def _expect(self, values: FloatArray) -> Totals:
        return self._examples.run([Request(Measure.COUNTS, values, self.uniform)])[0]

    def _move(self, lane: Lane, values: FloatArray, totals: Totals) -> None:
        lane.values, lane.counts = values, totals.counts
        lane.iterations += 1
        self._record(lane, totals.log_value)

    def anneal(self, lanes: Sequence[Lane]) -> None:
        """Follow the bottleneck objective from small gamma to nearly 1."""
        movable = [self._parameters.free & (lane.values > 0) for lane in lanes]
        for stage, gamma in enumerate(GAMMAS):
            self._progress("Information Bottleneck", stage, len(GAMMAS))
            for lane, among in zip(lanes, movable, strict=True):
                noise = self._parameters.draw(lane.rng, lane.values, among)
                lane.values = lane.values + PERTURBATION * (noise - lane.values)
            for _ in range(PASSES_PER_STAGE):
                self.tempered_pass(lanes, gamma)
            informations = self.information(lanes, gamma)
            for lane, totals, information in zip(
                lanes, self._run(Measure.VALUE, lanes), informations, strict=True
            ):
                self._record(lane, totals.log_value, gamma, information)

    def tempered_pass(
        self, lanes: Sequence[Lane], gamma: float, smoothing: float = SMOOTHING
    ) -> list[Totals]:
        """Update the parameters and the marginals once. Returns the E-step's totals."""
        answers = self._run(Measure.COUNTS, lanes, gamma)
        for lane, totals in zip(lanes, answers, strict=True):
            lane.counts = totals.counts
            lane.values = self._parameters.maximize(totals.counts, lane.values)
            if gamma < 1:
                lane.marginals = (1 - smoothing) * self._shares(totals) + smoothing * self.uniform
            lane.iterations += 1
        return answers

    def information(self, lanes: Sequence[Lane], gamma: float) -> list[float | None]:
        """Return the sum, over the hidden variables, of the mutual information with the row."""
        if not (self._examples.has_hidden and len(self.uniform)):
            return [None] * len(lanes)
        informations: list[float | None] = []
        for totals in self._run(Measure.INFORMATION, lanes, gamma):
            entropy = -(totals.states * np.log(np.maximum(self._shares(totals), 1e-300))).sum()
            informations.append(max(float(entropy) - totals.entropy, 0.0) / self._examples.weight)
        return informations

    def _shares(self, totals: Totals) -> FloatArray:
        sums = np.bincount(self._owners, totals.states)[self._owners]
        return np.divide(totals.states, sums, out=self.uniform.copy(), where=sums > 0)

    def _run(self, measure: Measure, lanes: Sequence[Lane], gamma: float = 1.0) -> list[Totals]:
        requests = [Request(measure, lane.values, lane.marginals, gamma) for lane in lanes]
        return self._examples.run(requests)

    def _record(
        self,
        lane: Lane,
        log_likelihood: float,
        gamma: float = 1.0,
        information: float | None = None,
    ) -> float:
        """Note the likelihood of a lane's values, and return the gain in the objective."""
        before = lane.checkpoint.objective
        objective = log_likelihood + self._parameters.log_prior(lane.values)
        lane.trace.append(Step(lane.iterations, log_likelihood, gamma, information, lane.number))
        lane.checkpoint = Checkpoint(lane.values, log_likelihood, objective)
        return objective - before
