"""Estimates from mini-buckets and the draws that they guide, in stages of growing size."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from netpoly import costs
from netpoly.anytime import Clock, check_time, time_left
from netpoly.arrays import FloatArray, offsets_of
from netpoly.circuit import Job
from netpoly.compile.minibuckets.bound import Bound
from netpoly.compile.minibuckets.partition import Partition
from netpoly.compile.minibuckets.sampler import Sampler, count_bytes, particle_bytes, particle_work
from netpoly.errors import ImpossibleEvidence
from netpoly.graph.tables import Tables
from netpoly.native.machine_code import always_compiled
from netpoly.query.approximate.intervals import RISK, Bracket, Sums, bracket, narrowed
from netpoly.query.approximate.problem import NO_WORLD, Orders, Problem
from netpoly.settings import Settings

_ROUNDING = 1e-10  # of the logarithm of a bound, which may be as tight as the sum itself
_REPORTS = 8


@always_compiled()
def by_buckets(
    tables: Tables, job: Job, settings: Settings, clock: Clock, work: float, risk: float = RISK
) -> Bracket:
    """Return what a job's marginals and value are found to be with some work, by its seed.

    The first stage and the search for a world pay no heed to the time, so that there is an answer.

    Raises:
        ImpossibleEvidence: That could be shown.
        LimitExceeded: Not even the smallest mini-buckets fit in memory.
    """
    problem = Problem(tables, job)
    works = _stages(work, _partition_work(problem.tables))
    run = _Run(problem, settings, np.random.default_rng(job.seed), risk / (2 * len(works)))
    run.stage(works[0], first := Clock(None, settings.progress))
    clock.interrupted |= first.interrupted
    with Clock() as between:
        if not clock.interrupted:
            run.find_a_world(max(costs.ONE_WORLD_SHARE * work, costs.LEAST_ONE_WORLD_WORK))
        for each in works[1:]:
            if not (clock.is_up or run.is_done):
                run.stage(each, clock)
    clock.interrupted |= between.interrupted
    assert run.best is not None
    best = run.best
    if not best.effective_draws and best.log_low > -math.inf:
        best = best._replace(log_evidence=(best.log_low + best.log_high) / 2)
    values, lows, highs = map(problem.restore, (best.values, best.lows, best.highs))
    return best._replace(values=values, lows=lows, highs=highs)


def _stages(work: float, partition_work: float) -> list[float]:
    """Return the work of each stage. One that would mostly be planning is left out."""
    works = [work] if work > max(costs.FIRST_STAGE_WORK, 4 * partition_work) else []
    least = costs.STAGE_GROWTH * max(costs.FIRST_STAGE_WORK, 2 * partition_work)
    while works and works[0] / costs.STAGE_GROWTH > least:
        works.insert(0, works[0] / costs.STAGE_GROWTH)
    return [min(work, costs.FIRST_STAGE_WORK), *works]


def _partition_work(tables: Tables) -> float:
    return costs.PARTITION_WORK * (len(tables) + len(tables.sizes) + 1)


class _Run:
    """What the stages hand on: the orders, the limit, and the best answer so far.

    Args:
        risk: That of each sampler, of which a stage has at most two.
    """

    def __init__(
        self, problem: Problem, settings: Settings, rng: np.random.Generator, risk: float
    ) -> None:
        self._problem, self._settings, self._rng, self._risk = problem, settings, rng, risk
        self._sizes = problem.tables.sizes[problem.targets]
        self._orders = Orders(problem.tables)
        self._directed = self._orders.directed()
        self._limit, self._work_left = 2.0**6, 0.0
        self.best: Bracket | None = None

    @property
    def is_done(self) -> bool:
        """Whether the answer is exact."""
        return self.best is not None and self.best.is_exact

    def stage(self, work: float, clock: Clock) -> None:
        """Choose and tighten mini-buckets that suit some work, and spend the rest on draws."""
        self._work_left, bound = work, None
        with clock:
            bound = self._tightest(self._shortlist(work))
        if bound is not None:
            self._estimate(bound, max(self._work_left, 0.2 * work), clock)
        if clock.interrupted and self.best is None:
            raise KeyboardInterrupt

    def find_a_world(self, work: float) -> None:
        """If no draw had any weight, search for one world that has, which is a sure lower bound."""
        if self.best is not None and self.best.log_low == -math.inf:
            low = self._problem.log_weight_of_a_world(work, self._settings.memory_budget)
            self.best = self.best._replace(log_low=low - _ROUNDING * (abs(low) + 1))

    def _shortlist(self, work: float) -> list[Partition]:
        """Return the partitions worth a trial, the most promising last."""
        each, load = _partition_work(self._problem.tables), partial(self._load, work)
        others = min(int(costs.CANDIDATE_SHARE * work / (3 * each)), costs.MOST_CANDIDATES)
        found: list[Partition] = []
        for buckets in self._orders.narrow(costs.ORDER_SHARE * work, others):
            found.append(buckets.largest(load, self._limit))
            found = sorted(found, key=lambda one: one.splits)[: costs.TRIED_ORDERS]
            self._limit = found[0].limit
            if found[0].is_exact:
                return found[:1]
        self._work_left -= costs.ORDER_SHARE * work
        return [*(each.largest(load, self._limit) for each in self._directed), *found[::-1]]

    def _load(self, work: float, partition: Partition) -> float:
        check_time()
        self._work_left -= _partition_work(self._problem.tables)
        trials = costs.TRIED_ORDERS + len(self._directed)
        rounds = trials * costs.TRIAL_ROUNDS + costs.FINAL_ROUNDS
        needed = (trials + 3) * sum(partition.sweep_works) + rounds * partition.round_work
        least = costs.LEAST_TIGHTENING * (len(self._problem.log_entries) + len(partition.minis))
        room = (1 - costs.PARTICLE_MEMORY_SHARE) * self._settings.memory_budget
        return max(
            needed / max(costs.TIGHTENING_SHARE * work, least), _bytes(partition) / (room + 1)
        )

    def _tightest(self, partitions: list[Partition]) -> Bound:
        """Only one bound is held at a time, so the best is made again unless it came last."""
        bound, values = None, []
        for partition in partitions:
            del bound
            bound = self._tightened(self._bound(partition), costs.TRIAL_ROUNDS)
            values.append(bound.least)
        assert bound is not None
        best = partitions[int(np.argmin(values))]
        if not best.buckets.is_directed:
            self._directed = []
        if min(values) < values[-1]:
            del bound
            bound = self._bound(best)
        return self._tightened(bound, costs.FINAL_ROUNDS)

    def _bound(self, partition: Partition) -> Bound:
        self._settings.require_memory(_bytes(partition), "the smallest mini-buckets need")
        self._work_left -= sum(partition.sweep_works) + _partition_work(self._problem.tables)
        return Bound(partition, self._problem.log_entries)

    def _tightened(self, bound: Bound, rounds: int) -> Bound:
        for _ in range(0 if bound.partition.is_exact else rounds):
            self._work_left -= bound.partition.round_work
            gain = bound.tighten()
            is_late = time_left() < costs.WORK_SECONDS * self._work_left / 2
            if abs(gain) < costs.LEAST_GAIN or self._work_left < 0 or is_late:
                break
        if bound.least == -math.inf:
            raise ImpossibleEvidence(NO_WORLD)
        return bound

    def _estimate(self, bound: Bound, work: float, clock: Clock) -> None:
        """Draw plainly, which gives the closest bounds, and resample if the weights are uneven."""
        partition = bound.partition
        if not partition.is_drawn.any():
            self.best = Bracket.exactly(bound.log_value, self._shares(bound.beliefs()))
            return
        room = self._settings.memory_budget - _bytes(partition)
        most = max(int(room / particle_bytes(partition)), 1)
        particles = max(work / particle_work(partition), 1.0)
        count = min(costs.PLAIN_PARTICLES, math.ceil(particles), most)
        sampler = Sampler(bound, count, False, self._rng)
        self._draw(sampler, costs.PILOT_SHARE * work, clock)
        pilot = _sums(sampler)
        is_even = pilot.effective_draws >= costs.EVEN_SHARE * pilot.draws
        if is_even or pilot.effective_draws > costs.FEW_DRAWS:
            self._draw(sampler, work if is_even else work / 2, clock)
        self._learn(bound, sampler, is_preferred=False)
        if not is_even and not clock.is_up:
            work, (fewest, ample) = max(work - sampler.work, 0), costs.RESAMPLED_PARTICLES
            del sampler
            count = min(max(int(particles / costs.RESAMPLED_DRAWS), fewest), ample, most)
            sampler = Sampler(bound, count, True, self._rng)
            self._draw(sampler, work, clock)
            self._learn(bound, sampler, is_preferred=sampler.work > work / 3)

    def _draw(self, sampler: Sampler, work: float, clock: Clock) -> None:
        with clock:
            for share in range(1, _REPORTS + 1):
                clock.check()
                while sampler.work <= work * share / _REPORTS:
                    sampler.draw()
                clock.show_gap(*self._gap(_sums(sampler)))

    def _gap(self, sums: Sums) -> tuple[float, float]:
        """Return the bounds on the log-evidence or, if those meet, on an even chance."""
        halves = sums._replace(
            states=np.full(2, sums.weight / 2), state_squares=np.full(2, sums.square / 2)
        )
        found = bracket(halves, np.array([2]), self._risk)
        low, high = found.log_low, found.log_high
        if self.best is not None:
            low, high = max(low, self.best.log_low), min(high, self.best.log_high)
        return (low, high) if high - low > 1e-6 else (found.lows[0], found.highs[0])

    def _learn(self, bound: Bound, sampler: Sampler, is_preferred: bool) -> None:
        """Narrow the bounds by a sampler's draws, and take its estimates if they seem better."""
        states, squares = (each[self._problem.cells] for each in sampler.by_state())
        sums = _sums(sampler)._replace(states=states, state_squares=squares)
        found = self._within(bound, bracket(sums, self._sizes, self._risk))
        effective, best = found.effective_draws, self.best or found
        if effective < costs.FEW_DRAWS:
            drawn = (2 * effective / costs.FEW_DRAWS) * effective * found.values
            found = found._replace(values=self._shares(bound.beliefs(), drawn))
        # Among few draws the beliefs decide, and those of a later stage are better.
        is_preferred |= best.effective_draws < costs.FEW_DRAWS / 2
        if effective >= best.effective_draws or (is_preferred and effective > 0):
            self.best = narrowed(found, best)
        else:
            self.best = narrowed(best, found)

    def _within(self, bound: Bound, found: Bracket) -> Bracket:
        """Add what is known for certain of the evidence, and allow for rounding."""
        ceiling, is_exact = bound.least, bound.partition.is_exact
        if is_exact:
            found = found._replace(log_evidence=ceiling, log_low=ceiling, log_high=ceiling)
        slack = 0.0 if is_exact and ceiling == 0 else _ROUNDING * (abs(ceiling) + 1)
        log_high = min(min(found.log_high, ceiling) + slack, self._problem.log_ceiling)
        return found._replace(log_low=found.log_low - slack, log_high=log_high)

    def _shares(self, beliefs: FloatArray, more: FloatArray | float = 0.0) -> FloatArray:
        """Return the targets' beliefs with some more weight, summing to one for each variable."""
        weights: FloatArray = beliefs[self._problem.cells] + more
        starts = offsets_of(self._sizes)[:-1]
        if not len(starts):
            return weights
        weights += np.repeat(np.add.reduceat(weights, starts) == 0, self._sizes)
        weights /= np.repeat(np.add.reduceat(weights, starts), self._sizes)
        return weights


def _sums(sampler: Sampler) -> Sums:
    return Sums(*sampler.totals(), np.empty(0), np.empty(0))


def _bytes(partition: Partition) -> float:
    return partition.memory + count_bytes(partition)
