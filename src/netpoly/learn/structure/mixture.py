"""One hidden variable among complete rows, for which an E-step is a sum of table rows.

The search for its states makes thousands of passes, with ever other numbers of states. On the
circuit each number would be compiled anew, and a pass takes 5 to 30 times as long.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from netpoly import costs
from netpoly.arrays import Buffer, FloatArray, IntArray, int_array, offsets_of
from netpoly.learn.structure.sample import Family, Sample
from netpoly.learn.structure.scores import SMOOTHING, log_gamma
from netpoly.native.machine_code import Kernel

_NEGLIGIBLE = 30.0  # nats below a row's likeliest state


def expect_states(
    rows: int,
    families: int,
    states: int,
    cells: Buffer,
    weights: Buffer,
    logs: Buffer,
    posteriors: Buffer,
    counts: Buffer,
) -> float:
    """Write each row's posterior over the zeros, add to the counts, and return the likelihood."""
    total = 0.0
    for row in range(rows):
        own = row * states
        for family in range(families):
            at = cells[row * families + family] * states
            for state in range(states):
                posteriors[own + state] += logs[at + state]
        best, mass = posteriors[own], 0.0
        for state in range(states):
            if posteriors[own + state] > best:
                best = posteriors[own + state]
        for state in range(states):
            gap = best - posteriors[own + state]
            posteriors[own + state] = math.exp(-gap) if gap < _NEGLIGIBLE else 0.0
            mass += posteriors[own + state]
        total += weights[row] * (best + math.log(mass))
        share = weights[row] / mass
        for family in range(families):
            at = cells[row * families + family] * states
            for state in range(states):
                counts[at + state] += share * posteriors[own + state]
    return total


_expect_states = Kernel(expect_states, compile_seconds=1)


class Guess(NamedTuple):
    """The result of an E-step.

    Attributes:
        counts: Shape (cells of all the tables, hidden states).
        odds: Shape (rows, hidden states): in proportion to each row's posterior.
        score: See `Mixture.step`.
    """

    counts: FloatArray
    odds: FloatArray
    log_likelihood: float
    score: float

    @property
    def states(self) -> int:
        """The number of hidden states."""
        return int(self.counts.shape[1])

    @property
    def posteriors(self) -> FloatArray:
        """Each row's posterior."""
        return np.asarray(self.odds / self.odds.sum(axis=1, keepdims=True))


class Mixture:
    """The tables that hold a hidden variable, as one matrix with a column for each of its states.

    The first `own` rows are its own table, one for each setting of its parents. The others come in
    runs, each the states of a child under one setting of the child's other parents.

    Attributes:
        size: Its rows times its tables.
        work: The entries that its passes have read so far, in a list that its parts share.
    """

    def __init__(self, rows: Sample, parents: Family, children: Mapping[int, Family]) -> None:
        """`children` has the other parents of each child. The hidden variable needs no cells."""
        scopes = [parents, *((*own, child) for child, own in children.items())]
        self.shapes = [rows.shape(scope) for scope in scopes]
        self.offsets = offsets_of([math.prod(shape) for shape in self.shapes])
        self.own, self.weights, self.work = int(self.offsets[1]), rows.weights, [0]
        self._cells = np.empty((len(rows), len(scopes)), dtype=np.int32)
        for index, scope in enumerate(scopes):
            self._cells[:, index] = self.offsets[index] + rows.cells(scope)
        self.size = self._cells.size
        widths = int_array([shape[-1] for shape in self.shapes[1:]])
        self._lengths = np.repeat(widths, np.diff(self.offsets[1:]) // widths)
        self._starts = offsets_of(self._lengths)[:-1]

    def part(self, rows: IntArray, shares: FloatArray) -> Mixture:
        """Return the same tables over a share of each of some rows."""
        part = copy.copy(self)
        part._cells, part.weights = self._cells[rows], self.weights[rows] * shares
        return part

    def totals(self) -> FloatArray:
        """Return the weight in each cell, over all the hidden states."""
        weights = np.repeat(self.weights, self._cells.shape[1])
        return np.bincount(self._cells.ravel(), weights, int(self.offsets[-1])).astype(float)

    def logs_of(self, counts: FloatArray) -> FloatArray:
        """Return the logarithms of the smoothed tables that some counts give."""
        smoothed, own = counts + SMOOTHING, self.own
        logs = np.log(smoothed)
        logs[:own] -= np.log(smoothed[:own].sum(axis=1, keepdims=True))
        totals = np.add.reduceat(smoothed[own:], self._starts)
        logs[own:] -= np.repeat(np.log(totals), self._lengths, axis=0)
        return logs

    def expect(self, logs: FloatArray) -> tuple[FloatArray, FloatArray, float]:
        """Return the counts, the odds and the log-likelihood under some tables."""
        counts, odds = np.zeros(logs.shape), np.zeros((len(self.weights), logs.shape[1]))
        entries = self._cells.size * (logs.shape[1] + costs.MIXTURE_LOOP_STATES)
        self.work[0] += entries + costs.MIXTURE_PASS_ENTRIES
        arrays = self._cells, self.weights, np.ascontiguousarray(logs), odds, counts
        seconds = entries * costs.INTERPRETED_ENTRY_SECONDS
        return counts, odds, _expect_states.run(seconds, *self._cells.shape, logs.shape[1], *arrays)

    def step(self, counts: FloatArray, passes: int = 1, enough: float = -math.inf) -> Guess:
        """Make passes of EM from some counts, until one gains less than `enough` nats.

        The score is Cheeseman and Stutz's (1996) estimate of the marginal likelihood: that of the
        expected counts, plus the entropy of the hidden variable.
        """
        before = -math.inf
        for _ in range(passes):
            counts, odds, total = self.expect(logs := self.logs_of(counts))
            if abs(total - before) < enough:
                break
            before = total
        return Guess(counts, odds, total, self.log_marginal(counts) + total - (counts * logs).sum())

    def log_marginal(self, counts: FloatArray) -> float:
        """Return the log marginal likelihood of some counts, under the smoothing prior."""
        own, states = self.own, counts.shape[1]
        totals = np.add.reduceat(counts[own:], self._starts)
        cells = _rising(SMOOTHING, counts) - _rising(SMOOTHING * states, counts[:own].sum(axis=1))
        return cells - _rising(SMOOTHING * self._lengths[:, None], totals)


def _rising(prior: Any, counts: FloatArray) -> float:
    return float((log_gamma(prior + counts) - log_gamma(prior)).sum())
