"""Forward and backward through one sequence, which leaves each step to be answered on its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray, IntArray, StateArray
from netpoly.circuit import Job, Pass, Result
from netpoly.query.chaining import Moves, plain, shifted
from netpoly.query.stepping import Numbers, Step

_LOG_FAINT = -340.0  # two likelihoods above this have a product that a double holds


class Span(NamedTuple):
    """Steps in a row that share their circuits."""

    step: Step
    cells: StateArray
    numbers: Numbers = Numbers()


class Passage(NamedTuple):
    """A span with what the other steps say of it, in logarithms and with a row for each step.

    Attributes:
        first: The belief before the first step.
        beliefs: That after each step.
        gains: The log-evidence that each adds. It is minus infinity at the first impossible one.
        moves: The span's, if they are small enough to keep.
        futures: The likelihood of all later steps, whose mean under the belief is 1.
    """

    span: Span
    first: FloatArray
    beliefs: FloatArray
    gains: FloatArray
    moves: Moves | None
    futures: FloatArray | None = None

    def posteriors(self, targets: IntArray) -> FloatArray:
        """Return those of some of the step's variables, with a row for each step."""
        step, cells, _ = self.span
        columns = dict(zip(step.own.values(), cells.T, strict=True))
        known = {
            v: columns[v][:, None] == np.arange(step.sizes[v])
            for v in targets.tolist()
            if v in columns and columns[v].min() >= 0
        }
        if step.onward in targets:
            logs = self.beliefs if self.futures is None else self.beliefs + self.futures
            known.setdefault(step.onward, np.exp(logs))
        if len(rest := np.setdiff1d(targets, list(known))):
            blocks = np.split(self._inferred(rest), step.sizes[rest].cumsum()[:-1], axis=1)
            known.update(zip(rest.tolist(), blocks, strict=True))
        return np.hstack([np.empty((len(cells), 0)), *map(known.__getitem__, targets.tolist())])

    def _inferred(self, targets: IntArray) -> FloatArray:
        found = np.zeros((len(self.gains), self.span.step.sizes[targets].sum()))
        for rows, shares, result in self._results(Pass.MARGINALS, targets):
            if shares is None:
                return result.states
            found[rows] += np.nan_to_num(result.states) * shares[:, None]
        return found

    def counts(self, targets: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return the expected uses of the step's slots, and the sums of some posteriors."""
        results = [result for _, _, result in self._results(Pass.COUNTS, targets)]
        return np.sum([r.parameters for r in results], 0), np.sum([r.states for r in results], 0)

    def _results(
        self, kind: Pass, targets: IntArray
    ) -> Iterator[tuple[IntArray, FloatArray | None, Result]]:
        """Yield some steps, the share of their posteriors that a job stands for, and its result.

        Mostly one job has every step, and no shares. There are more only where the likelihoods
        span more than plain numbers hold.
        """
        step, cells, numbers = self.span
        every = np.arange(len(cells))
        for some, pasts, past_tops, is_all in _bands(shifted(self.first, self.beliefs), every):
            ahead = [(some, None, np.zeros(len(some)), True)]
            later = ahead if self.futures is None else _bands(self.futures[some], some)
            for rows, futures, future_tops, is_whole in later:
                places, shares = some.searchsorted(rows), None
                run = partial(step.between, pasts=pasts[places], futures=futures, numbers=numbers)
                evidence = step.rows(cells[rows])
                if not (is_all and is_whole):
                    logs = run(Job(Pass.VALUE, evidence)).log_value + past_tops[places]
                    shares = np.exp(logs + future_tops - self.gains[rows])
                weights = shares if kind is Pass.COUNTS else None
                yield rows, shares, run(Job(kind, evidence, targets, weights=weights))


def _bands(
    logs: FloatArray, rows: IntArray
) -> Iterator[tuple[IntArray, FloatArray, FloatArray, bool]]:
    """Yield rows, plain numbers and scales that add up to some logarithms, and if one did."""
    is_first = True
    while len(rows):
        numbers, tops = plain(logs)
        left = (numbers < np.exp(_LOG_FAINT)) & (logs > -np.inf)
        numbers[left] = 0.0
        again = left.any(axis=1)
        yield rows, numbers, tops, is_first and not again.any()
        rows, logs, is_first = rows[again], np.where(left[again], logs[again], -np.inf), False


def spans_of(steps: Sequence[Step], static: StateArray, cells: StateArray) -> Iterator[Span]:
    """Divide a sequence among the opening steps and the last of `steps`, which is the general."""
    for number, step in enumerate(steps[: len(cells)]):
        rows = cells[number:] if step is steps[-1] else cells[number : number + 1]
        rows = rows if number else np.hstack([static[None], rows])
        yield from (Span(step, rows[span]) for span in step.spans(rows))


def forward(spans: Iterable[Span]) -> Iterator[Passage]:
    """Yield each span given the past, up to one that is impossible."""
    first = np.zeros(1)
    for span in spans:
        moves = span.step.moves(span.cells, span.numbers)
        beliefs, gains = moves.forward(first)
        is_small = len(moves.log_matrices) == 1 or moves.log_matrices.size <= beliefs.size
        yield Passage(span, first, beliefs, gains, moves if is_small else None)
        if not gains.min() > -np.inf:
            return
        first = beliefs[-1]


def backward(passages: Sequence[Passage]) -> Iterator[Passage]:
    """Yield each possible passage given the future too, from the last to the first."""
    last = np.zeros(passages[-1].beliefs.shape[1])
    for passage in reversed(passages):
        step, cells, numbers = passage.span
        futures, last = (passage.moves or step.moves(cells, numbers)).backward(last)
        both, tops = plain(passage.beliefs + futures)
        futures -= (tops + np.log(both.sum(axis=1)))[:, None]
        is_idle = both < np.exp(_LOG_FAINT)
        futures[is_idle] = -np.inf
        yield passage._replace(beliefs=np.where(is_idle, -np.inf, passage.beliefs), futures=futures)
