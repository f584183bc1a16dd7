"""Exact EM. All the starts of a run advance together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.learn.likelihood.examples import Examples
from netpoly.learn.likelihood.expectation import Measure, Request, Totals
from netpoly.learn.options import Options, Step
from netpoly.learn.parameters.ascent import Ascent, Point
from netpoly.learn.slots import Parameters
from netpoly.progress import Progress

_SLOW = 1e-3  # nats per example in a pass; plain EM picks the hill, and hands over below this


class Checkpoint(NamedTuple):
    """Values whose likelihood is known. The objective is that plus the log prior."""

    values: FloatArray
    log_likelihood: float
    objective: float


class Start:
    """One climb. `counts` are from its latest E-step. `passes` count towards `max_iter`."""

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
    """Moves starts uphill."""

    def __init__(
        self, parameters: Parameters, examples: Examples, options: Options, progress: Progress
    ) -> None:
        self._parameters = parameters
        self._examples = examples
        self._least_gain = 0.0 if options.tol == 0 else _SLOW * examples.weight
        self._max_iter = options.max_iter
        self._progress = progress
        hidden_sizes = examples.hidden_sizes
        self._owners = np.repeat(np.arange(len(hidden_sizes)), hidden_sizes)
        self.uniform: FloatArray = 1 / hidden_sizes[self._owners]

    def converge(self, starts: Sequence[Start], enough: float) -> None:
        """Climb until about `enough` nats are left. At a tolerance of 0, make every pass of EM."""
        self._iterate(starts)
        self.accelerate(starts, enough)

    def _iterate(self, starts: Sequence[Start]) -> None:
        """Run plain EM until each start slows down, runs out of passes or is impossible."""
        active = list(starts)
        budget = max(self._max_iter - max(start.passes for start in starts), 0)
        for passes in range(budget + 1):
            last = passes == budget
            measure = Measure.VALUE if last and passes else Measure.COUNTS
            for start, totals in zip(active, self._run(measure, active), strict=True):
                if measure is Measure.COUNTS:
                    start.counts = totals.counts
                gain = self._record(start, totals.log_value)
                start.converged = passes > 0 and self._least_gain > 0 and gain < self._least_gain
                if not (last or start.converged or totals.log_value == -np.inf):
                    self._maximize(start, totals.counts)
            active = [start for start in active if start.iterations > start.trace[-1].iteration]
            if not active:
                return
            self._progress("EM", passes + 1, None)

    def _maximize(self, start: Start, counts: FloatArray) -> None:
        values = self._parameters.maximize(counts, start.values)
        if self._least_gain > 0 and np.array_equal(values, start.values):
            start.converged = start.is_stationary = True
        else:
            start.values = values
            start.iterations += 1
            start.passes += 1

    def accelerate(self, starts: Sequence[Start], enough: float) -> None:
        """Take the starts that have slowed down further, until about `enough` nats are left."""
        climbs = {}
        for start in starts:
            if start.converged and not start.is_stationary:
                start.converged = False
                point = Point(start.values, start.counts, start.checkpoint.objective)
                trials = Ascent(self._parameters, self._examples.weight, enough).trials(point)
                climbs[start] = trials, next(trials)
        while climbs := {k: climb for k, climb in climbs.items() if k.passes < self._max_iter}:
            requests = [Request(Measure.COUNTS, v, self.uniform) for _, v in climbs.values()]
            for start, totals in zip(list(climbs), self._examples.run(requests), strict=True):
                trials, values = climbs.pop(start)
                try:
                    climbs[start] = trials, trials.send(self._offer(start, values, totals))
                except StopIteration:
                    start.converged = True
            self._progress("EM", max(start.passes for start in starts), None)

    def _offer(self, start: Start, values: FloatArray, totals: Totals) -> Point:
        """Move a start to some values, unless they are worse than its own."""
        objective = totals.log_value + self._parameters.log_prior(values)
        start.passes += 1
        if objective >= start.checkpoint.objective:
            start.values, start.counts = values, totals.counts
            start.iterations += 1
            self._record(start, totals.log_value)
        return Point(values, totals.counts, objective)

    def _run(self, measure: Measure, starts: Sequence[Start], gamma: float = 1.0) -> list[Totals]:
        requests = [Request(measure, start.values, start.marginals, gamma) for start in starts]
        return self._examples.run(requests)

    def _record(
        self,
        start: Start,
        log_likelihood: float,
        gamma: float = 1.0,
        information: float | None = None,
    ) -> float:
        """Note the likelihood of a start's values, and return the gain in the objective."""
        before = start.checkpoint.objective
        objective = log_likelihood + self._parameters.log_prior(start.values)
        start.trace.append(Step(start.iterations, log_likelihood, gamma, information, start.number))
        start.checkpoint = Checkpoint(start.values, log_likelihood, objective)
        return objective - before
