"""What the choice reads, and the plan that it gives. Both come before any large array."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

from netpoly import costs, limits
from netpoly.arrays import IntArray
from netpoly.circuit import Job, Result
from netpoly.circuit.executors.protocol import Work
from netpoly.circuit.tape import Shape
from netpoly.circuit.tape.layout import MAX_AXES
from netpoly.settings import Settings, format_size


class Stage(IntEnum):
    """On what a plan runs. The rows that one stage leaves go on to the next."""

    WHOLE = 0
    """The whole model, with what is compiled already and so needs no planning."""

    SHARED = 1
    """The part of the model that a batch needs."""

    OWN = 2
    """The part that one row needs, with its evidence sliced away."""

    THOROUGH = 3
    """The same, after a longer search for an order."""


class Record(NamedTuple):
    """What has been compiled and spent. It is all that a choice knows of the past.

    Attributes:
        jobs: How many the circuit has been given, this one included.
        has_nodes: Whether a node circuit of the whole model is at hand that suits the job.
        prices: By executor, the seconds until its kernel could run, less those already lost for
            want of it. An executor that is not listed is ready.
        spent: The work that the job's question has taken before it came to this circuit.
    """

    stage: Stage = Stage.OWN
    jobs: int = 1
    has_nodes: bool = False
    prices: Mapping[str, float] = {}
    spent: float = 0.0


class Cutset(NamedTuple):
    """Variables to condition on, with the work of all their `cases` and the bytes of one."""

    variables: IntArray
    cases: int
    work: float
    memory: float


class Demand(NamedTuple):
    """What one row asks of tables: a tape, its bytes, and a cutset if it fits only with that."""

    shape: Shape
    memory: float
    cutset: Cutset | None = None

    def work_within(self, settings: Settings) -> float:
        """Return the multiply-adds with any conditioning; infinite if tables are over a limit."""
        fits = self.memory <= settings.memory_budget
        work = self.cutset.work if self.cutset else self.shape.work if fits else math.inf
        return work if work <= settings.max_work else math.inf

    def refusal(self, settings: Settings) -> str:
        """Say which limit the tables are over, and what they need."""
        over_memory = f"over the memory limit of {format_size(settings.memory_budget)}"
        if self.shape.work == math.inf:
            return f"{over_memory}: the best plan needs a table of more than {MAX_AXES} variables"
        work = self.cutset.work if self.cutset else self.shape.work
        if work > settings.max_work and (self.cutset or self.memory <= settings.memory_budget):
            return f"over the limit of {settings.max_work:.0e} multiply-adds: {work:.1e} are needed"
        return (
            f"{over_memory}: the best plan, of width {self.shape.width}, needs "
            f"{format_size(self.memory)}, and conditioning on a few variables is not enough"
        )

    def verdict(self, settings: Settings) -> str:
        """Say whether tables fit."""
        if self.work_within(settings) == math.inf:
            return f"tables are {self.refusal(settings)}"
        if self.cutset is None:
            return "tables fit in memory"
        count, cases = len(self.cutset.variables), self.cutset.cases
        return f"tables fit in memory after conditioning on {count} variables ({cases} cases)"


class Shapes(Protocol):
    """The measures of a job on some tables. Each may be taken only when it is first read."""

    @property
    def is_logical(self) -> bool:
        """Whether d-DNNF is allowed, and the tables have the zeros that it thrives on."""

    @property
    def is_formula(self) -> bool:
        """Whether the tables are just clauses."""

    @property
    def is_wired(self) -> bool:
        """Whether many tables are gates, as a program's are, and so suit decision diagrams."""

    @property
    def is_program(self) -> bool:
        """Whether the tables are a program's."""

    @property
    def is_boundable(self) -> bool:
        """Whether branch and bound is allowed, and the job is an MPE: it sums nothing."""

    @property
    def demand(self) -> Demand:
        """What a row with no evidence of its own would ask of tables."""

    def work(self, executor: str) -> Work:
        """Return what is known of an executor's work for a row."""

    def measure(self, executor: str) -> Work:
        """Find that work out, which takes the executor's kernel and some time."""


class Situation(NamedTuple):
    """All that a route may read to make its offers."""

    job: Job
    shapes: Shapes
    settings: Settings
    record: Record

    @property
    def is_boolean(self) -> bool:
        """Whether it is settled that a node circuit runs."""
        return self.settings.compiler in ("ddnnf", "bdd") or self.record.has_nodes

    @property
    def is_hopeless(self) -> bool:
        """Whether no table could hold the gates, or tables are over a limit for a program."""
        demand = self.shapes.demand
        is_beyond = self.shapes.is_program and demand.work_within(self.settings) == math.inf
        return is_beyond or demand.shape.work == math.inf

    @property
    def spare_work(self) -> float:
        """What the searches may take together, so that a hopeless program is refused soon."""
        if not (self.record.spent and self.is_hopeless):
            return math.inf
        whole = costs.HOPELESS_WORK_IN_ALL * max(1, self.settings.max_work / limits.MAX_WORK)
        return whole - self.record.spent - costs.ENCODING_WORK * self.shapes.demand.shape.tables / 2

    def budgets(self, most: float, hopeless_share: float) -> list[float]:
        """Return the doubling budgets of this stage, up to a route's own limit.

        Two routes that offer them take turns, and neither wastes much more than the other needs.
        Where it is hopeless for tables, a route seldom wins, and gets a share of `max_work`.
        """
        first, last = {
            Stage.SHARED: (costs.EASY_WORK, costs.EASY_WORK),
            Stage.OWN: (costs.EASY_WORK, costs.FIRST_TRY_WORK),
            Stage.THOROUGH: (2 * costs.FIRST_TRY_WORK, math.inf),
        }[self.record.stage]
        share = hopeless_share if self.is_hopeless else 1
        budgets = [min(most, last, share * self.settings.max_work, costs.MOST_RACED_WORK)]
        while budgets[-1] >= 2 * first:
            budgets.append(budgets[-1] / 2)
        return budgets[::-1]

    @property
    def table_budget(self) -> float:
        """The most work for a row by tables: little, until the searches have had a first try."""
        shapes, stage, most = self.shapes, self.record.stage, self.settings.max_work
        if shapes.is_boundable and stage == Stage.WHOLE:
            return min(most, costs.LEAST_BOUNDED_WORK)
        defers = (shapes.is_logical or shapes.is_boundable) and stage < Stage.THOROUGH
        return min(most, costs.EASY_WORK if defers else math.inf)


class Attempt(NamedTuple):
    """One way to run a job, which may leave rows not done or raise LimitExceeded.

    Attributes:
        run: Takes this attempt and a `Bench`.
        seconds: How long it should take, compiling included, or after how long it gives up.
        work: The multiply-adds of a row; NaN where that is known only afterwards.
        memory: The bytes, likewise.
        budget: The multiply-adds for a row at which it gives up.
        is_gamble: Whether it is over a limit unless a row turns out to need far less.
        lost: An executor that would be faster if it were compiled, and by how many seconds.
    """

    route: str
    executor: str
    run: Callable[[Attempt, Any], Result]
    reason: str
    seconds: float
    work: float = math.nan
    memory: float = math.nan
    budget: float = math.inf
    is_gamble: bool = False
    lost: tuple[str, float] | None = None


class Plan(NamedTuple):
    """The attempts of one stage, in the order in which they run. Each gets the rows still left."""

    attempts: tuple[Attempt, ...]

    @property
    def expected(self) -> Attempt | None:
        """The attempt that should answer, if any should."""
        return next((attempt for attempt in self.attempts if not attempt.is_gamble), None)

    def repeated(self, jobs: int) -> list[Plan]:
        """Return the plans of so many later jobs. The one that runs last notes the loss of all."""
        if not jobs:
            return []
        quiet = tuple(attempt._replace(lost=None) for attempt in self.attempts)
        first, *others = self.attempts
        noting = first._replace(lost=first.lost and (first.lost[0], jobs * first.lost[1]))
        return [Plan((noting, *others)), *[Plan(quiet)] * (jobs - 1)]

    @property
    def route(self) -> str:
        """The route of that attempt, or "none"."""
        return self.expected.route if self.expected else "none"
