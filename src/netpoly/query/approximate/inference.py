"""`infer(..., approximate=True)`: an exact answer if one fits, and else estimates with bounds."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from netpoly import costs, limits
from netpoly.anytime import Clock
from netpoly.circuit import Job, Pass
from netpoly.errors import LimitExceeded, check_number
from netpoly.query.approximate.estimate import Estimate
from netpoly.query.approximate.intervals import RISK, Bracket
from netpoly.query.case import Case, Circuits
from netpoly.query.posterior import exact_marginals


def estimate(case: Case, time_limit: float | None = None, seed: int | None = None) -> Estimate:
    """Return the marginals of the case's query, with bounds, in about so many seconds."""
    seconds = limits.APPROXIMATE_SECONDS if time_limit is None else time_limit
    clock = Clock(seconds, case.circuits.settings.progress)
    check_number("the seed", seed := 0 if seed is None else seed)
    seconds = min(float(seconds), limits.MAX_APPROXIMATE_SECONDS)
    case = _within(case, costs.EXACT_SHARE[0] * seconds)
    found = _exactly(case, clock, costs.EXACT_SHARE[1] * seconds)
    found = found or _by_buckets(case, clock, seconds, int(seed))
    return Estimate(case.states(case.query), found, clock.interrupted)


def _within(case: Case, seconds: float) -> Case:
    """Return the case with circuits that take on no more than there is time for."""
    settings = case.circuits.settings
    work = min(settings.max_work, max(seconds / costs.WORK_SECONDS, costs.FIRST_STAGE_WORK))
    return replace(case, circuits=Circuits(replace(settings, max_work=work), case.circuits.planner))


def _exactly(case: Case, clock: Clock, seconds: float) -> Bracket | None:
    with Clock(seconds) as trial, suppress(LimitExceeded):
        return Bracket.exactly(*exact_marginals(case))
    clock.interrupted |= trial.interrupted
    return None


def _by_buckets(case: Case, clock: Clock, seconds: float, seed: int, risk: float = RISK) -> Bracket:
    from netpoly.query.approximate.by_buckets import by_buckets

    job = Job(Pass.MARGINALS, case.evidence, case.variables(case.query), seed=seed)
    tables = case.circuit.tables
    return by_buckets(tables, job, case.circuits.settings, clock, _work(clock, seconds), risk)


def _work(clock: Clock, seconds: float) -> float:
    """Return the work to plan for. It follows the clock in halves, so that a seed repeats."""
    work = costs.APPROXIMATE_SHARE * seconds / costs.WORK_SECONDS
    while work > max(clock.work_left, costs.FIRST_STAGE_WORK):
        work /= 2
    return work
