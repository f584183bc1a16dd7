"""The best setting of some variables with the rest summed out: proved, or the best in some time.

An MPE sums nothing, and the plan finds it. For a MAP, constrained elimination may need tables far
larger than those of any other query, so two searches take turns before it: bounding, if the other
variables can be summed out beforehand, and branching on the ordinary circuit.
"""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from netpoly import costs, limits
from netpoly.anytime import Clock
from netpoly.arrays import FloatArray, IntArray, StateArray
from netpoly.circuit import Job, Pass, Result
from netpoly.circuit.task import blank_result, fill_rows
from netpoly.compile.planner import PlannedCircuit
from netpoly.compile.routes.bounding import most_work, with_advice
from netpoly.errors import LimitExceeded
from netpoly.graph import UNOBSERVED, Evidence, Gate
from netpoly.query.branching import Best, Branching, Incumbent

if TYPE_CHECKING:
    from netpoly.compile.bench import Bench
    from netpoly.query.noisy_chains import NoisyChains

_GREEDY_SWEEPS = 10


def best_setting(circuit: PlannedCircuit, evidence: Evidence, targets: IntArray) -> Best:
    """Return the best setting for one row, or raise LimitExceeded."""
    return _Search(circuit, Job(Pass.ASSIGNMENT, evidence, targets), Clock()).proved()


def best_settings(
    circuit: PlannedCircuit, evidence: Evidence, targets: IntArray
) -> tuple[StateArray, FloatArray]:
    """Return the best setting and its log value for each row."""
    job = Job(Pass.ASSIGNMENT, evidence, targets)
    result = blank_result(job, circuit.graph.sizes, 0)
    if _has_many_causes(circuit, job):
        from netpoly.query.noisy_chains import by_chains

        result = by_chains(circuit, job)
    left = np.flatnonzero(np.isnan(result.log_value))
    rest = job if len(left) == len(evidence) else job.take(left)
    if len(left) and _elimination_work(circuit, rest) <= costs.SMALL_MAP_WORK:
        fill_rows(job, result, left, circuit.run(rest))
    else:
        for row in left.tolist():
            best = best_setting(circuit, evidence.take(slice(row, row + 1)), targets)
            result.assignment[row], result.log_value[row] = best.states, best.log_value
    return result.assignment, result.log_value


def best_in_time(
    circuit: PlannedCircuit, evidence: Evidence, targets: IntArray, clock: Clock
) -> Best:
    """Return the best setting for one row or, at a time limit or Ctrl-C, the best so far."""
    if is_limited := clock.seconds_left < math.inf:
        circuit = circuit.within(max(costs.ATTEMPT_SHARE * clock.work_left, costs.GRACE_WORK))
    search = _Search(circuit, Job(Pass.ASSIGNMENT, evidence, targets), clock)
    with clock:
        try:
            return search.proved()
        except LimitExceeded:
            if not is_limited:
                raise
    if is_limited and search.bounding.spare_memory <= 0:
        return search.greedy()
    if is_limited:
        with clock.part(grace=math.inf):
            search.start(scores=not clock.interrupted)
    with clock:
        clock.check()
        search.improve()
    return search.best()


def _has_many_causes(circuit: PlannedCircuit, job: Job) -> bool:
    """Return whether a noisy-max node is so wide that its chain comes before any search."""
    graph = circuit.graph
    if circuit.settings.compiler != "auto" or graph.is_program:
        return False
    gates = (factor for factor in graph.factors if isinstance(factor, Gate))
    is_summing = len(job.targets) < len(graph.sizes)
    return is_summing and any(len(gate.inputs) > costs.MANY_CAUSES for gate in gates)


def _elimination_work(circuit: PlannedCircuit, job: Job) -> float:
    """Return the work of the constrained order, or 0 if no variable is summed to constrain it."""
    return 0 if len(job.targets) == len(circuit.graph.sizes) else circuit.work(job)


def _only_row(result: Result) -> Best:
    return Best(result.assignment[0], float(result.log_value[0]), float(result.log_value[0]))


class _Search:
    """All that is known of one job, which each method adds to."""

    def __init__(self, circuit: PlannedCircuit, job: Job, clock: Clock) -> None:
        self._circuit, self._job, self._clock = circuit, job, clock
        self.bounding = circuit.bounding(job)
        self._projection = circuit.bounding(job, projects=True)
        self._incumbent = Incumbent(np.full(len(job.targets), UNOBSERVED, np.int16))

    def proved(self) -> Best:
        """Return the best setting, or raise LimitExceeded."""
        chains = _has_many_causes(self._circuit, self._job) and self._chains
        if chains and not np.isnan((result := chains.by_tables()).log_value[0]):
            return _only_row(result)
        work = _elimination_work(self._circuit, self._job)
        if work <= costs.SMALL_MAP_WORK or not self.bounding.bench.late.any():
            return self._in_one_pass()
        if work == math.inf and self._is_hopeless:
            refusal = self._circuit.demand(self._job).refusal(self._circuit.settings)
            raise LimitExceeded(with_advice(refusal))
        # Neither method is always the faster, so each search gets as much work as the pass needs.
        if self._take_turns(min(work, limits.MAX_MAP_SEARCH_WORK), self._is_narrow):
            return self.best()
        try:
            return self._in_one_pass()  # with no tables that fit, a d-DNNF may
        except LimitExceeded as error:
            failure = error
        if self._clock.seconds_left == math.inf and not self._is_narrow:
            with suppress(LimitExceeded):
                if self._take_turns(limits.MAX_MAP_SEARCH_WORK, branches=True):
                    return self.best()
        _, low, high, _ = self.best()
        left = f"Branch and bound left the best log-probability between {low:.6g} and {high:.6g}"
        raise LimitExceeded(with_advice(f"{failure}. {left}"))

    def start(self, scores: bool) -> None:
        """Find some setting, whatever the time."""
        if not self.bounding.is_possible:
            self._project(0.0, scores)
        self.bounding.find_any(costs.GRACE_WORK)

    def greedy(self) -> Best:
        """Return a setting for which no search has the memory, or raise LimitExceeded."""
        from netpoly.compile.greedy import GreedyWorld

        bench, clock = self.bounding.bench, self._clock
        world = GreedyWorld(bench.task)
        self._limit_by_worlds(bench, world.log_bound)
        world.settle()
        with clock:
            for _ in range(_GREEDY_SWEEPS):
                if clock.seconds_left <= 0 or not world.climb():
                    break
        world.settle()  # Ctrl-C may have left a variable open
        found = Result(
            np.array([world.log_bound]), assignment=world.states[bench.job.targets][None]
        )
        if (log_value := float(found.log_value[0])) > -math.inf:
            states = bench.part.restore(self._job, found).assignment[0].astype(np.int16)
            self._incumbent.offer(states, log_value, is_scored=not bench.late.any())
            if bench.late.any():
                with clock:
                    self._score(states)
        elif not self._incumbent.is_proved:
            raise LimitExceeded(
                "the memory limit leaves room only for a greedy search, which found no possible "
                "setting; raise `--max-memory`"
            )
        return self.best()

    def improve(self) -> None:
        """Go on until the best setting is proved, or the running clock is up."""
        from netpoly.query.relaxation import Relaxation

        relaxation, work = Relaxation(self._circuit, self._job), costs.GRACE_WORK
        while not self._incumbent.is_proved:
            self._hear_bounding()
            for log_bound, guess in relaxation.rounds(min(work, self._clock.work_left / 2) + 1):
                self._incumbent.limit(log_bound)
                self._clock.show_gap(*self._incumbent.best()[1:3])
                if guess is not None:
                    self._score(guess)
            if self.bounding.is_possible:
                self.bounding.improve(self.bounding.work + work, self._incumbent.best().log_bound)
                self._hear_bounding()
            else:
                if self._chains:
                    self._follow_chains(self._chains.work + 2 * work)
                else:
                    self._project(work)
                self._branching.climb(work / 2)
            self._clock.check()
            work *= 2

    def best(self) -> Best:
        """Return the best setting so far."""
        self._hear_bounding()
        return self._incumbent.best()

    @cached_property
    def _branching(self) -> Branching:
        return Branching(self._circuit, self._job.evidence, self._job.targets, self._incumbent)

    @cached_property
    def _chains(self) -> NoisyChains | None:
        from netpoly.query.noisy_chains import noisy_chains

        return noisy_chains(self._circuit, self._job)

    @property
    def _is_narrow(self) -> bool:
        return self._branching.row_work < math.inf

    @property
    def _is_hopeless(self) -> bool:
        """Whether no search could prove a MAP. Each route would first look long for an order."""
        if self._circuit.settings.compiler != "auto" or self.bounding.bench.is_logical:
            return False
        return not (self.bounding.is_possible or self._chains or self._is_narrow)

    def _in_one_pass(self) -> Best:
        return _only_row(self._circuit.run(self._job, self.bounding))

    def _take_turns(self, most: float, branches: bool) -> bool:
        """Search under doubling budgets, and return whether the best setting is proved."""
        settings, budget = self._circuit.settings, 0.0
        bounds = settings.compiler == "auto" and self.bounding.is_possible
        if not bounds:
            self._project(min(most / 4, costs.GRACE_WORK))
        chains = not bounds and settings.compiler == "auto" and self._chains
        while budget < most and (bounds or chains or branches) and not self._incumbent.is_proved:
            budget = min(max(2 * budget, costs.GRACE_WORK), most)
            if bounds:
                self.bounding.prove(min(budget, most_work(settings.max_work)))
                self._hear_bounding()
            self._follow_chains(min(budget, most_work(settings.max_work)) if chains else 0.0)
            if branches and not self._incumbent.is_proved:
                self._branching.advance(budget)
        return self._incumbent.is_proved

    def _follow_chains(self, budget: float) -> None:
        incumbent = self._incumbent
        while budget and (chains := self._chains) and chains.work < budget:
            states, log_bound = chains.guess()
            incumbent.limit(log_bound)
            if states is not None:
                self._branching.score(states)
            if chains.is_done:
                incumbent.limit(incumbent.log_value)  # the two may differ by rounding
            if incumbent.is_proved:
                return

    def _hear_bounding(self) -> None:
        low, high = self.bounding.log_range
        if low > self._incumbent.log_value:
            self._incumbent.offer(self.bounding.states(), low)
        self._incumbent.limit(high)

    def _project(self, work: float, scores: bool = True) -> None:
        """Take the targets' states in the most probable world that some work finds."""
        projection, incumbent = self._projection, self._incumbent
        projection.find_any(costs.GRACE_WORK)
        for budget in (0.0, work):  # so that there is an answer before the clock can stop this
            projection.improve(budget)
            low, high = projection.log_range
            self._limit_by_worlds(projection.bench, high)
            if low > -math.inf:
                incumbent.offer(projection.states(), low, is_scored=False)
        if scores and low > -math.inf:
            self._score(projection.states())

    def _limit_by_worlds(self, bench: Bench, log_bound: float) -> None:
        """Bound a setting by the number of its worlds, and a bound on each."""
        summed = bench.part.tables.sizes[~(bench.task.maximized | bench.part.links)]
        self._incumbent.limit(min(log_bound + float(np.log(summed).sum()), bench.task.log_ceiling))

    def _score(self, states: StateArray) -> None:
        with suppress(LimitExceeded):
            self._branching.score(states)
