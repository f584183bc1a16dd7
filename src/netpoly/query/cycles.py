"""The best world of a program whose cycles may be too wide to lower.

With its cycles cut open a program has more worlds, so their best is a bound, and is the answer if
it is a true one. If not it is ruled out, and the search starts again.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netpoly import costs
from netpoly.anytime import Clock, check_time
from netpoly.circuit import Job, Pass
from netpoly.compile.routes.bounding import Bounding, with_advice
from netpoly.errors import LimitExceeded
from netpoly.graph import Lowered
from netpoly.query.approximate.tangles import require_plannable
from netpoly.query.branching import Best, Incumbent
from netpoly.query.case import Case
from netpoly.query.search import best_in_time


class World(NamedTuple):
    """A setting of all variables, and the case in whose graph they are."""

    case: Case
    best: Best


def best_world(case: Case, relaxed: Lowered, clock: Clock) -> World:
    """Return the best world, from cycles cut open or lowered, or the best in the time."""
    search, is_limited = _CycleSearch(case, relaxed, clock), clock.seconds_left < math.inf
    with clock.part(grace=costs.PREPARING_SECONDS), suppress(LimitExceeded):
        search.find_any()
    with clock.part(costs.ATTEMPT_SHARE), suppress(LimitExceeded):
        size = min(relaxed.lowering_work / costs.SMALL_CYCLES_WORK, 1.0)
        search.advance(costs.CYCLE_WORK_BEFORE_LOWERING * size**2)
    try:
        if not search.is_proved and _is_lowered(case, clock):
            targets, share = np.arange(len(case.lowered.graph.sizes)), costs.LOWERED_SHARE
            found = best_in_time(case.circuit, case.evidence, targets, clock.part(share))
            search.hear(World(case, found))
    except LimitExceeded as error:
        if not is_limited:
            raise LimitExceeded(with_advice(error.cause), error.position) from None
    with clock.part(), suppress(LimitExceeded):
        search.advance(math.inf)
    return search.world()


def likely_setting(case: Case, relaxed: Lowered, clock: Clock) -> Best:
    """Return a MAP if the cycles can be lowered in time, and else the commonest setting drawn."""
    from netpoly.query.worlds.samples import kept_worlds

    with suppress(LimitExceeded):
        if _is_lowered(case, clock):
            return best_in_time(case.circuit, case.evidence, case.variables(case.query), clock)
    if chunks := kept_worlds(case, case.query, costs.DRAWS_FOR_A_MAP, seed=0):
        settings, counts = np.unique(np.vstack(list(chunks)), axis=0, return_counts=True)
        commonest = dict(zip(case.query, settings[counts.argmax()].tolist(), strict=True))
        case = replace(case, observed=commonest | case.observed)
    search = _CycleSearch(case, relaxed, clock)
    with clock.part(grace=costs.PREPARING_SECONDS):
        search.find_any()
    with clock.part():
        search.advance(math.inf, wants_best=False)
    case, best = search.world()
    if best.log_value == -math.inf:
        return best
    log_bound = sum((math.log(weights.max()) for weights in case.soft.values()), 0.0)
    return Best(best.states[case.variables(case.query)], best.log_value, log_bound, False)


def _is_lowered(case: Case, clock: Clock) -> bool:
    """Lower the cycles in a share of the time, and return whether that was enough."""
    with clock.part(costs.LOWERED_SHARE) as part:
        part.check()
        require_plannable(case.lowered.graph)
        return True
    return False


class _CycleSearch:
    """All that is known of a case's best world, from whichever lowering."""

    def __init__(self, case: Case, relaxed: Lowered, clock: Clock) -> None:
        self._owner, self._relaxed, self._clock = case, relaxed, clock
        self._bounding: tuple[Case, Bounding] | None = None
        self._incumbent = Incumbent(np.empty(0, np.int16))
        self._work, self._budget = 0.0, costs.FIRST_CYCLE_WORK

    @property
    def is_proved(self) -> bool:
        """Whether no world is better than the best so far."""
        return self._incumbent.is_proved

    def world(self) -> World:
        """Return the best so far."""
        return World(self._owner, self._incumbent.best())

    def hear(self, world: World) -> None:
        """Take in a true world, and its bound."""
        self._incumbent.limit(world.best.log_bound)
        self._offer(world)

    def advance(self, work: float, wants_best: bool = True) -> None:
        """Search until the best world is proved or any is found, or so much is spent in all."""
        while not self.is_proved and self._work < work:
            if not wants_best and self._incumbent.log_value > -math.inf:
                return
            check_time()
            self._round()
            self._clock.show_gap(*self._incumbent.best()[1:3])

    def find_any(self) -> None:
        """Look for a true world, with little work."""
        self._round()
        if self._incumbent.log_value == -math.inf and not self.is_proved:
            self._search_ordered(0.0)

    def _round(self) -> None:
        case, bounding = self._bounding = self._bounding or self._bounded(self._relaxed)
        before = bounding.work
        bounding.find_any(before + costs.GRACE_WORK)
        is_done = bounding.prove(before + self._budget)
        if not bounding.is_possible:
            raise LimitExceeded("the program's tables do not fit in memory")
        low, high = bounding.log_range
        self._incumbent.limit(high)
        self._work += max(bounding.work - before, costs.FIRST_CYCLE_WORK)
        if low > self._incumbent.cutoff:
            if (tighter := case.lowered.tightened(states := bounding.states())) is None:
                self._offer(World(case, Best(states, low, high)))
            else:
                self._relaxed, self._bounding = tighter, None
                self._work += tighter.lowering_work
        self._budget *= 1 if is_done else 2
        if not self.is_proved and self._work > costs.CYCLE_WORK_BEFORE_ORDERING:
            self._search_ordered(self._work / 4)

    def _search_ordered(self, work: float) -> None:
        case, bounding = self._ordered
        bounding.find_any(costs.GRACE_WORK)
        bounding.improve(work)
        if (low := bounding.log_range[0]) > self._incumbent.cutoff:
            self._offer(World(case, Best(bounding.states(), low, math.inf)))

    def _offer(self, world: World) -> None:
        if world.best.log_value > self._incumbent.log_value:
            self._owner = world.case
            self._incumbent.offer(world.best.states, world.best.log_value)

    @cached_property
    def _ordered(self) -> tuple[Case, Bounding]:
        return self._bounded(self._relaxed.restricted(self._owner.observed))

    def _bounded(self, lowered: Lowered) -> tuple[Case, Bounding]:
        case = replace(self._owner, lowered=lowered)
        job = Job(Pass.ASSIGNMENT, case.evidence, np.arange(len(lowered.graph.sizes)))
        return case, case.circuit.bounding(job)
