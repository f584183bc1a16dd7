"""The route by bounding: an MPE by branch and bound, which needs no table beyond the model's."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from netpoly import costs
from netpoly.anytime import check_time
from netpoly.arrays import StateArray
from netpoly.circuit import Job, Pass, Result
from netpoly.circuit.executors import EXECUTORS
from netpoly.circuit.task import likelihoods
from netpoly.compile.bench import Bench
from netpoly.compile.plan import Attempt, Situation, Stage
from netpoly.errors import LimitExceeded
from netpoly.graph import UNOBSERVED
from netpoly.progress import GAP

if TYPE_CHECKING:
    from netpoly.compile.bounding.search import BoundedSearch

_ENTRY_BYTES = 48
_ADVICE = ". With `--time-limit`, `mpe` and `map` give the best found so far"


def offer(situation: Situation) -> Iterator[Attempt]:
    """Offer ever larger budgets, each of which goes on from the last, up to a share of tables'."""
    _, shapes, settings, record = situation
    if situation.is_boolean or record.stage < Stage.OWN or not shapes.is_boundable:
        return
    rival = shapes.demand.work_within(settings)
    may_wait = rival <= situation.table_budget and "sliced" in record.prices
    if rival <= costs.LEAST_BOUNDED_WORK or (may_wait and record.jobs > 1):
        return  # once the kernel of tables is loaded, later rows need no planning
    budget = min(costs.BOUNDING_SHARE * rival, most_work(settings.max_work))
    budget = min(budget, costs.FIRST_BOUNDING_WORK) if record.stage == Stage.OWN else budget
    least = costs.EASY_WORK if record.stage == Stage.OWN else 2 * costs.FIRST_BOUNDING_WORK
    why = f"{shapes.demand.verdict(settings)}, so branch and bound is tried first, within a budget"
    yield from _confirmations(situation)
    waiting = record.prices["sliced"] if may_wait else 0.0  # it stands in for our kernels' price
    while True:
        seconds = waiting + budget * costs.WORK_SECONDS / 2
        yield Attempt("bounding", "search", _run, why, seconds, budget=budget)
        if (budget := budget / 2) < least:
            return


def _confirmations(situation: Situation) -> Iterator[Attempt]:
    """Offer a pass that gives only the best value, if an assignment's tables cannot all be kept."""
    job, shapes, settings, record = situation
    if record.stage < Stage.THOROUGH or shapes.demand.memory <= settings.memory_budget:
        return
    shape = shapes.demand.shape
    if shape.work <= settings.max_work:
        memory = EXECUTORS["sliced"].cost(_value_job(job), shape, 0.0, 1).memory
        seconds = costs.WORK_SECONDS * shape.work / 2 + record.prices.get("sliced", 0.0)
        why = "tables can give the best value, which may prove what branch and bound has found"
        if memory <= settings.memory_budget and seconds < math.inf:
            yield Attempt("bounding", "sliced", _confirm, why, seconds, shape.work, memory)


def _value_job(job: Job) -> Job:
    return replace(job, kind=Pass.VALUE, maximize=True)


def most_work(max_work: float) -> float:
    """Return the work after which a search that may never end gives up."""
    return max(min(max_work, costs.FIRST_BOUNDING_WORK), costs.MOST_BOUNDING_SHARE * max_work)


def with_advice(refusal: str) -> str:
    """Return a refusal of an MPE or a MAP, with the way to get an answer all the same."""
    return refusal.replace(_ADVICE, "") + _ADVICE


class Bounding:
    """The search for one row's best assignment. Nothing is prepared until it is needed.

    Args:
        set_up: Gives the job's bench, on the row's own part.
        projects: Maximise the summed variables too. That gives only a guess at a MAP.
    """

    def __init__(self, job: Job, set_up: Callable[[], Bench], projects: bool = False) -> None:
        self._job, self._set_up, self._projects = job, set_up, projects
        self._search: BoundedSearch | None = None

    @cached_property
    def bench(self) -> Bench:
        """The job on its part."""
        return self._set_up()

    @property
    def spare_memory(self) -> float:
        """The bytes that are left beside its copies of the tables. It needs some."""
        tables = self.bench.part.tables
        copies = _ENTRY_BYTES * (len(tables.slots) + len(tables.scopes))
        return self.bench.settings.memory_budget - copies

    @cached_property
    def is_possible(self) -> bool:
        """Whether it fits, and what is not maximised can be summed out. Asking does that."""
        if (memory := self.spare_memory) <= 0:
            return False
        from netpoly.compile.bounding.search import start_search

        job, entries, maximized = self.bench.task
        tables = entries.tables
        unary = likelihoods(job.evidence, np.arange(len(tables.sizes)), tables.sizes)[0]
        self._search = start_search(
            tables, entries.values[0], unary, maximized | self._projects, memory
        )
        return self._search is not None

    @property
    def log_range(self) -> tuple[float, float]:
        """The log value of the best assignment so far, and a bound on that of any."""
        return self._search.log_range if self._search else (-math.inf, math.inf)

    @property
    def work(self) -> float:
        """What it has spent."""
        return self._search.work if self._search else 0.0

    def prove(self, budget: float) -> bool:
        """Search until so much work is spent in all, and return whether the best is proved."""
        least = max(2 * costs.FIRST_BOUNDING_WORK, most_work(self.bench.settings.max_work) / 8)
        return self._advance(budget, lambda s: s.is_stuck or (s.work > least and s.is_crawling))

    def find_any(self, budget: float) -> None:
        """Likewise, but stop at the first assignment."""
        self._advance(budget, lambda search: search.gap < math.inf)

    def improve(self, budget: float, log_bound: float = math.inf) -> None:
        """Likewise, but go on even when a proof is out of memory. Another's bound may help."""
        if self._search:
            self._search.limit(log_bound)
        self._advance(budget, lambda _: False)

    def result(self) -> Result:
        """Return the best so far, in the terms of the bench."""
        targets, states = self.bench.job.targets, self._search.states() if self._search else None
        codes = np.full(len(targets), UNOBSERVED) if states is None else states[targets]
        return Result(np.array(self.log_range[:1]), assignment=codes[None].astype(np.int16))

    def states(self) -> StateArray:
        """Return the best states so far of the job's own targets."""
        states: StateArray = self.bench.part.restore(self._job, self.result()).assignment[0]
        return states

    def _advance(self, budget: float, ends: Callable[[BoundedSearch], bool]) -> bool:
        if not self.is_possible or (search := self._search) is None:
            return False
        while not (search.is_done or search.work >= budget or ends(search)):
            self.bench.settings.report(GAP, search.gap, None)
            search.step()
        return search.is_done


def _bounding(bench: Bench) -> Bounding:
    bounding = bench.bounding = bench.bounding or Bounding(bench.job, lambda: bench)
    return bounding


def _confirm(attempt: Attempt, bench: Bench) -> Result:
    if (bounding := _bounding(bench)).is_possible:
        check_time(attempt.work)
        task = bench.task._replace(job=_value_job(bench.job))
        best = EXECUTORS["sliced"].run(task, bench.order, math.inf, bench.resources).log_value[0]
        if not math.isnan(best):
            bounding.improve(bounding.work + costs.BOUNDING_SHARE * attempt.work, float(best))
    return _run(attempt._replace(budget=0.0), bench)


def _run(attempt: Attempt, bench: Bench) -> Result:
    bounding = _bounding(bench)
    if bounding.prove(attempt.budget):
        return bounding.result()
    if not bounding.is_possible:
        raise LimitExceeded("its copies of the tables do not fit")
    low, high = bounding.log_range
    raise LimitExceeded(f"the best log-probability lies between {low:.6g} and {high:.6g}")
