"""`infer(..., approximate=True)`: an exact answer if one fits, and else estimates with bounds."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from netpoly import costs, limits
from netpoly.anytime import Clock
from netpoly.circuit import Job, Pass
from netpoly.errors import LimitExceeded, check_number
from netpoly.query.approximate.estimate import Estimate
from netpoly.query.approximate.intervals import RISK, Bracket, narrowed
from netpoly.query.approximate.tangles import require_plannable
from netpoly.query.case import Case, Circuits
from netpoly.query.posterior import exact_marginals

_PARTITIONS = 20  # about what flattening and the first stage take


def estimate(case: Case, time_limit: float | None = None, seed: int | None = None) -> Estimate:
    """Return the marginals of the case's query, with bounds, in about so many seconds."""
    seconds = limits.APPROXIMATE_SECONDS if time_limit is None else time_limit
    clock = Clock(seconds, case.circuits.settings.progress)
    check_number("the seed", seed := 0 if seed is None else seed)
    seconds = min(float(seconds), limits.MAX_APPROXIMATE_SECONDS)
    case = _within(case, costs.EXACT_SHARE[0] * seconds)
    is_program = bool(case.lowered.lowering_work)  # its stages heed the clock less
    case = _wary(case) if is_program else case
    found = _exactly(case, clock, trial := Clock(costs.EXACT_SHARE[not is_program] * seconds))
    if found is None:
        work = costs.APPROXIMATE_SHARE * seconds / costs.WORK_SECONDS
        work *= costs.LATE_SHARE if is_program or trial.is_up else 1
        found = (_by_worlds if is_program else _by_buckets)(case, clock, work, int(seed))
    return Estimate(case.states(case.query), found, clock.interrupted)


def _within(case: Case, seconds: float) -> Case:
    """Return the case with circuits that take on no more than there is time for."""
    settings = case.circuits.settings
    work = min(settings.max_work, max(seconds / costs.WORK_SECONDS, costs.FIRST_STAGE_WORK))
    return replace(case, circuits=Circuits(replace(settings, max_work=work), case.circuits.planner))


def _wary(case: Case) -> Case:
    """Return the case with circuits that refuse a graph which there is no time to plan."""
    plan = case.circuits.planner
    circuits = Circuits(case.circuits.settings, lambda graph, s: plan(require_plannable(graph), s))
    return replace(case, circuits=circuits)


def _exactly(case: Case, clock: Clock, trial: Clock) -> Bracket | None:
    with trial, suppress(LimitExceeded):
        return Bracket.exactly(*exact_marginals(case))
    clock.interrupted |= trial.interrupted
    return None


def _by_worlds(case: Case, clock: Clock, work: float, seed: int) -> Bracket:
    """Draw a program's worlds. If its evidence keeps few, also try mini-buckets on its graph."""
    from netpoly.query.approximate.by_worlds import WorldCounts

    counts = WorldCounts(case, seed)
    with Clock(max(clock.seconds_left, costs.GRACE_SECONDS)) as pilot:
        counts.draw(costs.FIRST_STAGE_WORK if clock.is_up else costs.PILOT_SHARE * work, pilot)
    clock.interrupted |= pilot.interrupted
    if counts.is_rare and _has_tables(case, clock):
        with suppress(LimitExceeded):
            weighted = _by_buckets(case, clock, work, seed, RISK / 2)
            both = sorted([weighted, counts.bracket(RISK / 2)], key=lambda b: -b.effective_draws)
            sizes = np.full(len(case.query), 2)
            return weighted if weighted.is_exact else narrowed(both[0], both[1], sizes)
    if counts.is_rare:  # and lowering may have taken half of the time that was left
        work /= 2
    with clock:
        clock.check()
        counts.draw((1 - costs.PILOT_SHARE) * work, clock)
    return counts.bracket(RISK / 2)


def _has_tables(case: Case, clock: Clock) -> bool:
    """Lower a program within half of the time, and return whether mini-buckets fit the rest."""
    with Clock(clock.seconds_left / 2) as trial, suppress(LimitExceeded):
        trial.check()
        work = _PARTITIONS * costs.PARTITION_WORK * len(case.circuit.graph.factors)
        return work <= trial.work_left and len(case.circuit.tables) > 0
    clock.interrupted |= trial.interrupted
    return False


def _by_buckets(case: Case, clock: Clock, work: float, seed: int, risk: float = RISK) -> Bracket:
    from netpoly.query.approximate.by_buckets import by_buckets

    job = Job(Pass.MARGINALS, case.evidence, case.variables(case.query), seed=seed)
    tables = case.circuit.tables
    while work > max(clock.work_left, costs.FIRST_STAGE_WORK):
        work /= 2  # the plan follows the clock only in halves, so that a seed mostly repeats
    return by_buckets(tables, job, case.circuits.settings, clock, work, risk)
