"""Estimates from mini-buckets and the draws that they guide, in stages of growing size."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from netpoly import costs
from netpoly.anytime import Clock
from netpoly.arrays import FloatArray, offsets_of
from netpoly.circuit import Job
from netpoly.compile.minibuckets.bound import BucketBound
from netpoly.compile.minibuckets.sampler import Sampler, particle_bytes, particle_work
from netpoly.graph.tables import Tables
from netpoly.native.machine_code import always_compiled
from netpoly.query.approximate.choosing import Chooser, bytes_of, partition_work
from netpoly.query.approximate.intervals import RISK, Bracket, DrawSums, bracket, narrowed, rounding
from netpoly.query.approximate.neighbourhoods import Neighbourhoods, is_visitable
from netpoly.query.approximate.problem import ReducedTables
from netpoly.settings import Settings

_REPORTS = 8
_GRACE_WORK = costs.GRACE_SECONDS / costs.WORK_SECONDS


@always_compiled()
def by_buckets(
    tables: Tables, job: Job, settings: Settings, clock: Clock, work: float, risk: float = RISK
) -> Bracket:
    """Return what a job's marginals and value are found to be with some work, by its seed.

    A first answer has a moment's grace, even if the time is up or the user has stopped it.

    Raises:
        ImpossibleEvidence: That could be shown.
        LimitExceeded: Not even the smallest mini-buckets fit in memory.
    """
    first = Clock(max(clock.seconds_left, costs.GRACE_SECONDS), settings.progress)
    problem = ReducedTables(tables, job)
    is_near = is_visitable(problem.tables, problem.log_entries)[problem.targets].any()
    before, after = costs.NEIGHBOURHOOD_SHARES if is_near else (1.0, 0.0)
    planning = partition_work(problem.tables)
    is_vast = costs.FIRST_STAGE_PARTITIONS * planning > max(work, _GRACE_WORK)
    works = [] if is_near and is_vast else _stages(before * work, planning)
    run = _Run(problem, settings, np.random.default_rng(job.seed), risk / (2 * len(works) or 1))
    with Clock() as between:
        for each in works[:1]:
            run.stage(each, first)
        if not clock.interrupted:
            run.find_a_world(max(costs.ONE_WORLD_SHARE * work, costs.LEAST_ONE_WORLD_WORK), first)
        clock.interrupted |= first.interrupted
        if is_near and works[1:] and planning > costs.FIRST_STAGE_WORK:  # for Ctrl-C to keep
            run.look_around(planning, clock)
        for each in works[1:]:
            if not (clock.is_up or run.best.is_exact):
                run.stage(each, clock)
        if is_near:
            run.look_around(*((after * work, clock) if works else (work, first)))
    clock.interrupted |= between.interrupted or first.interrupted
    best = run.best
    if best.draws and not best.effective_draws and best.log_low > -math.inf:
        best = best._replace(log_evidence=(best.log_low + best.log_high) / 2)
    values, lows, highs = map(problem.restore, (best.values, best.lows, best.highs))
    return best._replace(values=values, lows=lows, highs=highs)


def _stages(work: float, planning: float) -> list[float]:
    """Return the work of each stage. One that would mostly be planning is left out."""
    works = [work] if work > max(costs.FIRST_STAGE_WORK, 4 * planning) else []
    least = costs.STAGE_GROWTH * max(costs.FIRST_STAGE_WORK, 2 * planning)
    while works and works[0] / costs.STAGE_GROWTH > least:
        works.insert(0, works[0] / costs.STAGE_GROWTH)
    return [min(work, costs.FIRST_STAGE_WORK), *works]


class _Run:
    """The best answer so far, and the ways to improve it.

    Args:
        risk: That of each sampler, of which a stage has at most two.
    """

    def __init__(
        self, problem: ReducedTables, settings: Settings, rng: np.random.Generator, risk: float
    ) -> None:
        self._problem, self._settings, self._rng, self._risk = problem, settings, rng, risk
        self._sizes = problem.tables.sizes[problem.targets]
        self.best = problem.at_a_glance()
        self._near: Neighbourhoods | None = None

    @cached_property
    def _chooser(self) -> Chooser:
        return Chooser(self._problem, self._settings)

    def stage(self, work: float, clock: Clock) -> None:
        """Choose and tighten mini-buckets that suit some work, and spend the rest on draws."""
        bound = None
        with clock:
            bound = self._chooser.choose(work)
        if bound is not None:
            self._estimate(bound, max(self._chooser.work_left, 0.2 * work), clock)

    def find_a_world(self, work: float, clock: Clock) -> None:
        """If no draw had any weight, search for one world that has, which is a sure lower bound."""
        if self.best.log_low == -math.inf and not clock.is_up:
            with clock:
                low = self._problem.log_weight_of_a_world(work, self._settings.memory_budget)
                found = self.best._replace(log_low=low - rounding(low))
                self.best = narrowed(self.best, found, self._sizes)

    def look_around(self, work: float, clock: Clock) -> None:
        """If draws have left the marginals' bounds wide, narrow them by what lies near each."""
        problem, best = self._problem, self.best
        width = (best.highs - best.lows).mean()
        if clock.is_up or best.is_exact or (self._near is None and width < costs.WIDE_BOUNDS):
            return
        near = self._near or Neighbourhoods(problem.tables, problem.log_entries, problem.targets)
        self._near = near
        with clock:
            for share in (costs.PILOT_SHARE, 1 - costs.PILOT_SHARE):
                near.narrow(share * work)
                clock.show_gap(0, float(np.diff(near.bounds[problem.cells]).mean()))
        lows, highs = near.bounds[problem.cells].T
        values = best.values if best.draws else self._shares((lows + highs) / 2)
        self.best = narrowed(
            best._replace(values=values, lows=lows, highs=highs), best, self._sizes
        )

    def _estimate(self, bound: BucketBound, work: float, clock: Clock) -> None:
        """Draw plainly, which gives the closest bounds, and resample if the weights are uneven."""
        partition = bound.partition
        if not partition.is_drawn.any():
            self.best = Bracket.exactly(bound.log_value, self._shares(self._beliefs(bound)))
            return
        room = self._settings.memory_budget - bytes_of(partition)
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

    def _gap(self, sums: DrawSums) -> tuple[float, float]:
        """Return the bounds on the log-evidence or, if those meet, on an even chance."""
        halves = sums._replace(
            states=np.full(2, sums.weight / 2), state_squares=np.full(2, sums.square / 2)
        )
        found = bracket(halves, np.array([2]), self._risk)
        low, high = max(found.log_low, self.best.log_low), min(found.log_high, self.best.log_high)
        return (low, high) if high - low > 1e-6 else (found.lows[0], found.highs[0])

    def _learn(self, bound: BucketBound, sampler: Sampler, is_preferred: bool) -> None:
        """Narrow the bounds by a sampler's draws, and take its estimates if they seem better."""
        states, squares = (each[self._problem.cells] for each in sampler.by_state())
        sums = _sums(sampler)._replace(states=states, state_squares=squares)
        found = self._within(bound, bracket(sums, self._sizes, self._risk))
        effective, best = found.effective_draws, self.best
        if effective < costs.FEW_DRAWS:
            drawn = (2 * effective / costs.FEW_DRAWS) * effective * found.values
            found = found._replace(values=self._shares(self._beliefs(bound) + drawn))
        # Among few draws the beliefs decide, and those of a later stage are better.
        is_preferred |= best.effective_draws < costs.FEW_DRAWS / 2
        if effective >= best.effective_draws or (is_preferred and effective > 0):
            self.best = narrowed(found, best, self._sizes)
        else:
            self.best = narrowed(best, found, self._sizes)

    def _within(self, bound: BucketBound, found: Bracket) -> Bracket:
        """Add what is known for certain of the evidence, and allow for rounding."""
        ceiling, is_exact = bound.least, bound.partition.is_exact
        if is_exact:
            found = found._replace(log_evidence=ceiling, log_low=ceiling, log_high=ceiling)
        slack = 0.0 if is_exact and ceiling == 0 else rounding(ceiling)
        log_high = min(found.log_high, ceiling) + slack
        return found._replace(log_low=found.log_low - slack, log_high=log_high)

    def _beliefs(self, bound: BucketBound) -> FloatArray:
        return bound.beliefs()[self._problem.cells]

    def _shares(self, weights: FloatArray) -> FloatArray:
        """Scale the weights of the targets' states, to sum to one for each variable."""
        starts = offsets_of(self._sizes)[:-1]
        if not len(starts):
            return weights
        weights += np.repeat(np.add.reduceat(weights, starts) == 0, self._sizes)
        weights /= np.repeat(np.add.reduceat(weights, starts), self._sizes)
        return weights


def _sums(sampler: Sampler) -> DrawSums:
    return DrawSums(*sampler.totals(), np.empty(0), np.empty(0))
