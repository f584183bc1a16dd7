"""The route by tables: a tape along an elimination order, on whichever executor ends soonest."""

from __future__ import annotations

import math
from collections.abc import Mapping

from netpoly import costs
from netpoly.circuit import Job, Result
from netpoly.circuit.executors import EXECUTORS
from netpoly.circuit.executors.protocol import Executor, Work
from netpoly.compile.bench import Bench
from netpoly.compile.plan import Attempt, Record, Situation, Stage
from netpoly.settings import Settings

_NEARLY = 1.5


def offer(situation: Situation) -> list[Attempt]:
    """Offer each executor that may run the job. One's work is measured only if that decides."""
    if situation.is_boolean:
        return []
    job, shapes, settings, _ = situation
    works = {name: shapes.work(name) for name in allowed(job, settings)}
    while len(ranked := _ranked(situation, works)) > 1:
        work = works[name := ranked[0].executor]
        at_worst = _attempt(situation, name, work._replace(least=work.most))
        if work.least == work.most or (at_worst and at_worst[0].seconds <= ranked[1].seconds):
            break
        works[name] = shapes.measure(name)
    return ranked


def can_shrink(job: Job, settings: Settings, record: Record) -> bool:
    """Return whether an executor is ready that plans each row by itself."""
    able = allowed(job, settings).items()
    return any(executor.shrinks and name not in record.prices for name, executor in able)


def repeats(job: Job, settings: Settings, jobs: int) -> tuple[float, float]:
    """Return among how many like jobs the price of a kernel is shared, and that of building."""
    if settings.one_off or len(job.evidence) < costs.BATCH_ROWS:
        return 1.0, costs.BUILDING_CAUTION
    return costs.EXPECTED_BATCHES, costs.EXPECTED_PATTERNS[jobs > 1]


def allowed(job: Job, settings: Settings) -> Mapping[str, Executor]:
    """Return the executors that may run a job. A forced one hands on only what it cannot do."""
    able = {name: executor for name, executor in EXECUTORS.items() if executor.supports(job)}
    forced = able.get(settings.executor)
    return {settings.executor: forced} if forced and forced.finishes else able


def _ranked(situation: Situation, works: Mapping[str, Work]) -> list[Attempt]:
    """Sort the executors, and note on the first what it loses to one that is not ready."""
    offers = [found for name, work in works.items() if (found := _attempt(situation, name, work))]
    offers.sort(key=lambda found: found[0].seconds)
    ranked = [attempt for attempt, _ in offers]
    if offers and not ranked[0].is_gamble:
        fastest, seconds = min(offers, key=lambda found: found[1])
        if seconds < offers[0][1]:
            ranked[0] = ranked[0]._replace(lost=(fastest.executor, offers[0][1] - seconds))
    return ranked


def _attempt(situation: Situation, name: str, work: Work) -> tuple[Attempt, float] | None:
    """Return an executor's attempt, and its seconds without those of getting ready."""
    (job, shapes, settings, record), executor = situation, EXECUTORS[name]
    shape, budget, threads = shapes.demand.shape, situation.table_budget, settings.thread_count
    running, memory = executor.cost(job, shape, work.least, threads)
    is_gamble = shape.work > budget or memory > settings.memory_budget
    is_dear = shape.work == math.inf or record.prices.get(name, 0.0) > costs.LOAD_SECONDS
    if is_gamble and (not executor.shrinks or (is_dear and _is_searched(situation))):
        return None
    if is_gamble:  # which costs only the planning of a row that it loses
        running = executor.cost(job, shape, 0.0, threads).seconds
    price, sharers = record.prices.get(name, 0.0), repeats(job, settings, record.jobs)
    if record.jobs > 1 and not settings.one_off:  # whoever asks twice will ask many times
        price = max(price - costs.LOAD_SECONDS, 0.0)
    building = max(work.setup / sharers[1], work.setup - costs.MOST_ADVANCE_SECONDS)
    doubt = costs.GUESS_MARGIN if work.setup and work.least < work.most else 1.0
    seconds = doubt * running + price / sharers[0] + building
    if is_gamble and (cutset := shapes.demand.cutset) and cutset.work < _NEARLY * shape.work:
        seconds += 2 * costs.WORK_SECONDS * cutset.work  # conditioning is sure, and no slower
    if name == settings.executor:
        seconds = running = 0.0
    reason = "a row may need less than the tables do" if is_gamble else "tables fit in memory"
    attempt = Attempt("tables", name, _run, reason, seconds, shape.work, memory, budget, is_gamble)
    return (attempt, running) if seconds < math.inf else None


def _is_searched(situation: Situation) -> bool:
    """Return whether a search is next that follows the same zeros as a row's own plan would."""
    shapes = situation.shapes
    is_own = situation.record.stage >= Stage.OWN
    return is_own and (shapes.is_boundable or (shapes.is_logical and shapes.is_formula))


def _run(attempt: Attempt, bench: Bench) -> Result:
    return EXECUTORS[attempt.executor].run(bench.task, bench.order, attempt.budget, bench.resources)
