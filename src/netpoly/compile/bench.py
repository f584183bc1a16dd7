"""A job set up on a part of the model: what the choice measures, and what attempts run on."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from netpoly import costs
from netpoly.arrays import BoolArray
from netpoly.circuit import Job
from netpoly.circuit.executors import EXECUTORS
from netpoly.circuit.executors.protocol import Order, Work
from netpoly.circuit.tape import Shape
from netpoly.circuit.task import Entries, Task
from netpoly.circuit.threads import Resources
from netpoly.compile.cutset import choose_cutset
from netpoly.compile.part import Part
from netpoly.compile.plan import Demand, Stage
from netpoly.settings import Settings

if TYPE_CHECKING:
    from netpoly.circuit.nodes import NodeCircuit


@dataclass(eq=False)
class Bench:
    """The `Shapes` of a job, each measured when it is first read.

    Attributes:
        job: In the part's numbering.
        entries: At the model's own parameters.
        nodes: A node circuit of the part that suits the job, if one is at hand.
        seconds_ahead: How long the job is expected to take, which may pay for a better order.
        is_hasty: Whether one greedy order must do.
        bounding: The `Bounding` of a job of one row, which each attempt goes on with.
    """

    job: Job
    part: Part
    entries: Entries
    settings: Settings
    stage: Stage
    is_program: bool
    nodes: NodeCircuit | None = None
    seconds_ahead: float = 0.0
    is_hasty: bool = False
    bounding: Any = None

    @property
    def resources(self) -> Resources:
        """What an executor may use."""
        settings = self.settings
        return Resources(settings.thread_count, settings.memory_budget, settings.report)

    @cached_property
    def task(self) -> Task:
        """The job as executors see it. If the other variables are determined, all are maximised."""
        job, tables = self.job, self.part.tables
        maximized = np.zeros(len(tables.sizes), np.bool_)
        if job.takes_max:
            maximized[job.targets] = True
            is_settled = maximized | self.part.links | (tables.sizes == 1)
            is_settled[job.evidence.variables[(job.evidence.states >= 0).all(axis=0)]] = True
            maximized |= job.traits.goes_down or is_settled.all()
        entries = self.entries if job.parameters is None else Entries(tables, job.parameters)
        return Task(job, entries, maximized)

    @property
    def late(self) -> BoolArray:
        """Which variables must be eliminated after all the rest: those of an exact MAP."""
        maximized = self.task.maximized
        return maximized & (self.job.traits.picks and not maximized.all())

    @property
    def is_logical(self) -> bool:
        """Whether d-DNNF is allowed, and the tables have the zeros that it thrives on."""
        share = self.entries.zero_share if self.settings.compiler == "auto" else 0.0
        return share > costs.LOGICAL_ZERO_SHARE or (share > 0 and self.is_formula)

    @cached_property
    def is_formula(self) -> bool:
        """Whether the tables are just clauses, whose few zeros are all that there is to them."""
        return self.job.allows_folding and self.part.tables.is_formula(self.entries.parameters)

    @property
    def is_wired(self) -> bool:
        """Whether many tables are gates, as a program's are, and so suit decision diagrams."""
        return self.part.tables.gate_share > costs.WIRED_GATE_SHARE and not self.is_formula

    @cached_property
    def is_boundable(self) -> bool:
        """Whether branch and bound is allowed, and the job is an MPE: it sums nothing."""
        is_free = self.settings.compiler == "auto" and self.job.traits.picks
        return is_free and self.job.takes_max and bool(self.task.maximized.all())

    @cached_property
    def order(self) -> Order:
        """No long search comes before a first try at another route, or changes a tied answer."""
        is_brief = self.is_logical and self.stage < Stage.THOROUGH
        most = costs.EASY_WORK / 2 if is_brief else math.inf
        most = min(most, costs.MOST_SEARCH_SHARE * self.settings.max_work)
        if self.is_boundable and self.stage != Stage.SHARED:
            brief = self.part.first_order(self.late, min(most, costs.LEAST_BOUNDED_WORK / 4))
            if self.stage < Stage.THOROUGH or brief.shape.work >= costs.HOPELESS_WORK:
                return brief
        if self.is_hasty or (is_brief and self.is_formula):
            greedy = self.part.first_order(self.late, 0.0)
            if self.is_hasty or greedy.shape.work >= costs.HOPELESS_FORMULA_WORK:
                return greedy
        if self.job.can_tie:
            return self.part.first_order(self.late, most)
        return self.part.best_order(most, self.seconds_ahead)

    @cached_property
    def demand(self) -> Demand:
        """What a row asks of tables. Only a row on its own part is conditioned."""
        job, tables, shape = self.job, self.part.tables, self.order.shape
        memory, budget = self._bytes(shape), self.settings.memory_budget
        may_condition = self.stage >= Stage.OWN and not job.traits.is_derivative
        if not (may_condition and memory > budget > 16 * len(tables.slots)):
            return Demand(shape, memory)
        maximized = self.task.maximized
        allowed = (
            maximized.copy() if job.traits.picks and job.takes_max else np.ones_like(maximized)
        )
        allowed[job.evidence.variables[job.evidence.states[0] >= 0]] = False
        order = self.order.variables
        cutset = choose_cutset(tables, order, maximized, allowed, self._bytes, budget)
        return Demand(shape, memory, cutset)

    def work(self, executor: str) -> Work:
        """Return what is known of an executor's work for a row."""
        return EXECUTORS[executor].work(self.task, self.order)

    def measure(self, executor: str) -> Work:
        """Find that work out."""
        return EXECUTORS[executor].measure(self.task, self.order, self.resources)

    def _bytes(self, shape: Shape) -> float:
        """Return the least memory in which some executor would answer a row."""
        able = (e for e in EXECUTORS.values() if e.finishes and e.supports(self.job))
        prices = [executor.cost(self.job, shape, 0.0, 1) for executor in able]
        return min((price.memory for price in prices if price.seconds < math.inf), default=math.inf)
