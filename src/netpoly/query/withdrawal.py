"""Posteriors with each finding withdrawn in turn, for less than a pass over the model for each.

The derivatives in a variable's indicators add up to the probability without its finding. So a pass
with one state of the query assumed gives that state's probability for every finding at once.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray, IntArray, offsets_of
from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.costs import DERIVATIVE_PASSES, FEW_FINDINGS, VARIABLE_WORK
from netpoly.errors import LimitExceeded
from netpoly.graph import UNOBSERVED, Evidence

_FAINT = 2.0**-500
"""An impossible row has no derivatives. So assuming a state that the evidence rules out leaves the
others this weight, and a posterior as small as this is then not told from 0."""

_BATCH_BYTES = 2**25  # larger batches are no faster
_CELL_BYTES = 64  # for each state in each row of a batch, with the copies that executors make


class Without(NamedTuple):
    """A row for each finding: the posteriors of the query, and the log of the other findings."""

    states: FloatArray
    log_evidence: FloatArray


@dataclass(frozen=True, eq=False)
class Withdrawals:
    """One row of possible evidence, and the variables whose findings are withdrawn from it."""

    circuit: PlannedCircuit
    evidence: Evidence
    variables: IntArray

    def posteriors(self, query: IntArray) -> Without:
        """Return the posteriors of some variables without each finding."""
        if (derived := self.by_derivatives(query)) is not None:
            return derived
        states = np.empty((len(self.variables), self._sizes(query).sum()))
        log_evidence = np.empty(len(self.variables))
        for span, rows in self.rows(query):
            result = self.circuit.run(Job(Pass.MARGINALS, rows, query))
            states[span], log_evidence[span] = result.states, result.log_value
        return Without(states, log_evidence)

    def rows(self, query: IntArray) -> Iterator[tuple[slice, Evidence]]:
        """Yield batches of evidence with a row for each finding, from which that one is missing."""
        whole = self.evidence
        for span in self._batches(len(self.variables), query):
            gone = self.variables[span, None]
            states = np.where(gone == whole.variables, UNOBSERVED, whole.states).astype(np.int16)
            soft = {v: np.where(gone == v, 1.0, weights) for v, weights in whole.soft.items()}
            yield span, Evidence(whole.variables, states, soft)

    def by_derivatives(self, query: IntArray) -> Without | None:
        """Return the same as `posteriors`, or None if a row for each finding serves better."""
        with suppress(LimitExceeded):
            if self._favours_derivatives(query):
                return self._derive(query)
        return None

    def _favours_derivatives(self, query: IntArray) -> bool:
        """Derivatives forgo the evidence's shortcuts, so a pass of theirs may cost far more."""
        passes, findings = DERIVATIVE_PASSES * (1 + self._sizes(query).sum()), len(self.variables)
        likelihoods = [self.evidence.soft[v] for v in query.tolist() if v in self.evidence.soft]
        would_underflow = any(((row > 0) & (row < _FAINT)).any() for row in likelihoods)
        if findings <= max(passes, FEW_FINDINGS) or would_underflow:
            return False
        overhead = VARIABLE_WORK * len(self.circuit.graph.sizes)
        derived = overhead + self.circuit.work(self._derivatives_job(self.evidence))
        direct = overhead + self.circuit.work(Job(Pass.MARGINALS, self.evidence, query))
        return bool(passes * derived <= findings * direct)

    def _derive(self, query: IntArray) -> Without:
        posterior = self.circuit.run(Job(Pass.MARGINALS, self.evidence, query)).states[0]
        is_faint = posterior < _FAINT**2
        log_shares = np.log(np.where(is_faint, _FAINT, posterior))
        starts = offsets_of(self._sizes(self.variables))
        base = self.circuit.run(self._derivatives_job(self.evidence))
        log_gains = np.logaddexp.reduceat(base.states[0], starts[:-1])
        states = np.empty((len(self.variables), len(posterior)))
        for span in self._batches(len(posterior), query):
            assumed = self._assuming(query, span, _FAINT * is_faint[span])
            logs = self.circuit.run(self._derivatives_job(assumed)).states
            gains = np.logaddexp.reduceat(logs, starts[:-1], axis=1)
            states[:, span] = np.exp(np.minimum(log_shares[span, None] + gains - log_gains, 0.0)).T
        states[is_faint & (states < 2 * _FAINT)] = 0.0
        # Withdrawing the query's own finding withdraws the assumption too, but needs none.
        columns = offsets_of(self._sizes(query))
        _, owners, rows = np.intersect1d(query, self.variables, return_indices=True)
        for owner, row in zip(owners, rows, strict=True):
            own = base.states[0, starts[row] : starts[row + 1]]
            states[row, columns[owner] : columns[owner + 1]] = np.exp(own - log_gains[row])
        return Without(states, base.log_value[0] + log_gains)

    def _assuming(self, query: IntArray, span: slice, others: FloatArray) -> Evidence:
        """Return a row for each of some states of the query, in which its rivals weigh `others`."""
        assumed = np.arange(span.start, span.stop)[:, None]
        soft, starts = dict(self.evidence.soft), offsets_of(self._sizes(query))
        for variable, first, end in zip(query.tolist(), starts, starts[1:], strict=False):
            is_rival = (first <= assumed) & (assumed < end) & (assumed != np.arange(first, end))
            soft[variable] = soft.get(variable, 1.0) * np.where(is_rival, others[:, None], 1.0)
        states = np.repeat(self.evidence.states, len(assumed), axis=0)
        return replace(self.evidence, states=states, soft=soft)

    def _derivatives_job(self, evidence: Evidence) -> Job:
        return Job(Pass.DERIVATIVES, evidence, self.variables, states_only=True)

    def _batches(self, rows: int, query: IntArray) -> Iterator[slice]:
        cells = int(self._sizes(self.variables).sum() + self._sizes(query).sum())
        room = min(_BATCH_BYTES, self.circuit.settings.memory_budget // 4)
        step = max(1, room // (_CELL_BYTES * cells or 1))
        return (slice(first, min(first + step, rows)) for first in range(0, rows, step))

    def _sizes(self, variables: IntArray) -> IntArray:
        return self.circuit.graph.sizes[variables]
