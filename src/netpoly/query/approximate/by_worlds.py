"""A program's posteriors as the shares of its drawn worlds, however wide its cycles are."""

from __future__ import annotations

import math

import numpy as np

from netpoly import costs
from netpoly.anytime import Clock
from netpoly.errors import ImpossibleEvidence
from netpoly.query.approximate.intervals import RISK, Bracket, DrawSums, bracket
from netpoly.query.case import Case
from netpoly.query.worlds.sampler import WorldSampler, count

_WORK_BETWEEN_REPORTS = 2e8


class WorldCounts:
    """How many of the worlds so far the evidence keeps, and in how many of those each name holds.

    Raises:
        ImpossibleEvidence: The evidence contradicts itself on the choices alone.
    """

    def __init__(self, case: Case, seed: int) -> None:
        self._case, self._sampler = case, WorldSampler(case, case.query, seed)
        if self._sampler.log_scale == -math.inf:
            raise ImpossibleEvidence("impossible evidence: it leaves some choice no outcome")
        self._counts = 0, 0, np.zeros(len(case.query))

    @property
    def is_rare(self) -> bool:
        """Whether the evidence keeps so few worlds that weighted draws may tell more."""
        drawn, kept, _ = self._counts
        return kept < costs.LEAST_KEPT_SHARE * drawn

    def draw(self, work: float, clock: Clock) -> None:
        """Add worlds for so much work, and at least one block. Call it within the clock's block."""
        spent, due = 0.0, _WORK_BETWEEN_REPORTS
        for block in self._sampler.blocks(work / self._sampler.least_work):
            drawn, kept, held = self._counts
            drawn += self._sampler.size
            self._counts = drawn, kept + int(count(block.kept)), held + count(block.held)
            spent += block.work
            if spent >= work:
                return
            if spent >= due:
                found, due = self.bracket(), spent + _WORK_BETWEEN_REPORTS
                clock.show_gap(0, (found.highs - found.lows).max(initial=0))

    def bracket(self, risk: float = RISK) -> Bracket:
        """Return what the worlds show. What the evidence itself says is exact."""
        case, (drawn, kept, held) = self._case, self._counts
        states = np.column_stack([held, kept - held]).ravel()
        sums = DrawSums.of_counts(drawn, kept, states, self._sampler.log_scale)
        found = bracket(sums, np.full(len(held), 2), risk)
        for place, name in enumerate(case.query):
            if name in case.observed:
                for numbers in (found.values, found.lows, found.highs):
                    numbers[2 * place : 2 * place + 2] = np.arange(2) == case.observed[name]
        return (
            found if case.findings else found._replace(log_evidence=0.0, log_low=0.0, log_high=0.0)
        )
