"""One job's way through its stages: gather what the choice reads, and follow the plan."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from netpoly import costs
from netpoly.anytime import check_time, time_left, unlimited
from netpoly.circuit import Job, Result
from netpoly.circuit.executors import EXECUTORS, sliced
from netpoly.circuit.task import blank_result, fill_rows, take_rows
from netpoly.compile.bench import Bench
from netpoly.compile.choice import choose, stages
from netpoly.compile.plan import Attempt, Plan, Record, Stage
from netpoly.compile.routes.bounding import Bounding, with_advice
from netpoly.compile.routes.tables import allowed, repeats
from netpoly.compile.workshop import Workshop
from netpoly.errors import LimitExceeded

Past: TypeAlias = dict[Stage | None, Record]
"""The record from which each stage chose, and under None that from which the stages were."""

_UNSTOPPABLE = ("tables", "conditioning")
_BOOLEAN = "The Boolean route"
_SEARCHES = {"bounding": "Branch and bound"}
_KERNELS = {name: each.kernel for name, each in EXECUTORS.items() if each.kernel is not None}


class Course:
    """A job's stages and their plans.

    Args:
        past: The records from which the same job chose before, or None. Those of this course are
            added to it. With the same records it makes the same attempts.
        spent: As in `Record`.

    Attributes:
        bounding: For a job of one row, the search that every stage goes on with.
        winner: The last attempt that answered any rows.
    """

    def __init__(
        self, workshop: Workshop, job: Job, past: Past | None = None, spent: float = 0.0
    ) -> None:
        self._workshop = workshop
        self._failures: dict[str, str] = {}
        self.bounding: Bounding | None = None
        self.winner: Attempt | None = None
        self.past: Past = {} if past is None else past
        if None not in self.past:
            unloaded = {name: np.inf for name, kernel in _KERNELS.items() if not kernel.is_loaded}
            self.past[None] = Record(jobs=workshop.structure.jobs + 1, prices=unloaded, spent=spent)
        has_nodes = bool(workshop.nodes and workshop.bench(job, Stage.WHOLE).nodes)
        self._first = self.past[None]._replace(has_nodes=has_nodes)
        self.stages = stages(job, workshop.settings, self._first, workshop.structure.is_stored)

    def is_settled(self, job: Job) -> bool:
        """Return whether nothing that is compiled or run later could change a job's course."""
        settings, first = self._workshop.settings, self._first
        if settings.compiler == "ddnnf":
            return first.jobs >= costs.JOBS_TO_COMPILE_WHOLE
        return first.prices.keys().isdisjoint(allowed(job, settings))

    def plan(self, bench: Bench) -> Plan:
        """Return the plan for one stage."""
        if (stage := bench.stage) not in self.past:
            prices = {} if bench.nodes else self._prices(bench)
            self.past[stage] = Record(stage, self._first.jobs, False, prices, self._first.spent)
        record = self.past[stage]._replace(has_nodes=bench.nodes is not None)
        return choose(bench.job, bench, bench.settings, record)

    def run(self, job: Job, first_stage: int = 0) -> Result:
        """Answer a job, each stage taking the rows that the one before has left."""
        stage, rows, graph = self.stages[first_stage], len(job.evidence), self._workshop.graph
        if stage >= Stage.OWN and rows > 1:
            result = blank_result(job, graph.sizes, len(graph.parameters))
            for row in map(slice, range(rows), range(1, rows + 1)):
                fill_rows(job, result, row, self.run(job.take(row), first_stage))
            return result
        bench = self._workshop.bench(job, stage)
        bench.bounding = self.bounding
        if stage == Stage.WHOLE and not bench.nodes and bench.settings.compiler != "ddnnf":
            self._workshop.stand_by(bench, bench.settings.max_work)
        result = bench.part.restore(job, self._follow_hasty(bench) or self._follow_distinct(bench))
        if len(left := np.isnan(result.log_value).nonzero()[0]):
            if stage == self.stages[-1]:
                raise LimitExceeded(self._refusal(bench))
            fill_rows(job, result, left, self.run(job.take(left), first_stage + 1))
        return result

    def _prices(self, bench: Bench) -> dict[str, float]:
        """Price the kernels that are not loaded. Only a job worth it looks for them on disk."""
        if not self._first.prices or bench.settings.compiler in ("ddnnf", "bdd"):
            return {}
        shape = bench.order.shape
        slowest = EXECUTORS["numpy"].cost(bench.job, shape, shape.work, 1).seconds
        stake = slowest * repeats(bench.job, bench.settings, self._first.jobs)[0]
        stake += costs.LOAD_SECONDS * (self._first.jobs > 1 and not bench.settings.one_off)
        most = costs.EASY_WORK if bench.stage < Stage.THOROUGH else bench.settings.max_work
        # A time limit makes compiling free, which should not buy tables that bounding may spare.
        with unlimited() if shape.work > most and bench.is_boundable else nullcontext():
            return {name: _KERNELS[name].price(stake) for name in self._first.prices}

    def _usual_plan(self, bench: Bench) -> tuple[Bench, Plan]:
        """Plan a batch on an order that its length pays for. A short one follows its last plan."""
        job = bench.job
        if len(job.evidence) == 1 or job.can_tie:
            return bench, self.plan(bench)
        usual = bench.entries.plans.get(job.outline, list)
        if usual:
            return bench, usual.pop()
        first = (plan := self.plan(bench)).expected
        if first and first.route == "tables":
            jobs = int(
                min(costs.SECONDS_BETWEEN_PLANS / (first.seconds + 1e-9), costs.JOBS_BETWEEN_PLANS)
            )
            if self._first.jobs > 1:  # a second batch is reason to expect more, and so to build
                usual += plan.repeated(jobs)
            if (ahead := replace(bench, seconds_ahead=first.seconds)).order is not bench.order:
                return ahead, self.plan(ahead)
        return bench, plan

    def _follow_hasty(self, bench: Bench) -> Result | None:
        """Let a row plan for itself before any search for an order, if its zeros leave little."""
        hasty = _hasty(bench)
        gambles = [each for each in self.plan(hasty).attempts if each.is_gamble] if hasty else []
        results = (attempt.run(attempt, hasty) for attempt in gambles)
        return next((result for result in results if not np.isnan(result.log_value[0])), None)

    def _follow_distinct(self, bench: Bench) -> Result:
        """Follow a plan for the distinct rows, if a row takes far longer than finding its equals.

        Where the tables alone are that large, they are found before anything is built for a plan.
        """
        job, planned = bench.job, None
        if len(job.evidence) == 1 or job.traits.draws:
            return self._follow(bench)
        each, least = costs.MERGING_SECONDS
        worth = least + each * len(job.evidence.variables)
        if len(bench.part.tables.slots) * costs.MERGING_ENTRY_SECONDS < worth:
            first = (planned := self._usual_plan(bench))[1].expected
            if first and first.seconds < worth * len(job.evidence):
                return self._follow(bench, planned=planned)
        if (merged := bench.task.merged()) is None:
            return self._follow(bench, planned=planned)
        return take_rows(self._follow(replace(bench, job=merged[0])), merged[1])

    def _follow(
        self,
        bench: Bench,
        tried: tuple[tuple[str, str, float], ...] = (),
        planned: tuple[Bench, Plan] | None = None,
    ) -> Result:
        """Make a plan's attempts until one answers some rows, and then plan again for the rest."""
        job, (bench, plan) = bench.job, planned or self._usual_plan(bench)
        for attempt in plan.attempts:
            if (attempt.route, attempt.executor, attempt.budget) in tried:
                continue
            tried += ((attempt.route, attempt.executor, attempt.budget),)
            if attempt.lost:
                EXECUTORS[attempt.lost[0]].forgo(bench.task, bench.order, attempt.lost[1])
            if attempt.route in _UNSTOPPABLE and not attempt.is_gamble:
                check_time(len(job.evidence) * attempt.work)
            if attempt.is_gamble and time_left() < np.inf and not bench.entries.zero_share:
                continue  # with no zeros it seldom wins, and its kernel may need compiling
            try:
                result = attempt.run(attempt, bench)
            except LimitExceeded as error:
                self._failures[_SEARCHES.get(attempt.route, _BOOLEAN)] = str(error)
                continue
            left = np.isnan(result.log_value).nonzero()[0]
            if 0 < len(left) < len(job.evidence):
                rest = replace(bench, job=job.take(left), seconds_ahead=0.0)
                fill_rows(job, result, left, self._follow(rest, tried))
            if len(left) < len(job.evidence):
                self.winner = attempt
                return result
        return blank_result(job, bench.part.tables.sizes, len(bench.entries.parameters))

    def _refusal(self, bench: Bench) -> str:
        job, failures = bench.job, self._failures
        if _BOOLEAN in failures and not bench.is_logical:
            refusal = failures[_BOOLEAN]
        else:
            others = "".join(f". {route} stopped too: {why}" for route, why in failures.items())
            refusal = bench.demand.refusal(bench.settings) + others
        if job.traits.picks and job.takes_max:
            return with_advice(refusal)
        if job.allows_pruning and not (job.can_tie or job.traits.reads_slots):
            return f"{refusal}. `infer --approximate` gives estimates, with bounds"
        return refusal


def _hasty(bench: Bench) -> Bench | None:
    """Return a row's bench with one greedy order, if its zeros make that far cheaper."""
    job, settings = bench.job, bench.settings
    if bench.stage != Stage.OWN or job.can_tie or not bench.is_logical or not settings.simplify:
        return None
    hasty = replace(bench, is_hasty=True)
    order = hasty.order
    if not costs.EASY_WORK < order.shape.work < np.inf or "sliced" not in allowed(job, settings):
        return None
    if _KERNELS["sliced"].delay > costs.LOAD_SECONDS:
        return None
    left = sliced.EXECUTOR.work_left(hasty.task, order, hasty.resources)
    return hasty if costs.HASTY_GAIN * left < order.shape.work else None
