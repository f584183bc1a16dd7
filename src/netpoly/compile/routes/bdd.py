"""The route by decision diagrams: a diagram for each gate, bottom up, over the model's draws."""

from __future__ import annotations

from collections.abc import Iterator

from netpoly import costs
from netpoly.circuit import Result
from netpoly.compile.bench import Bench
from netpoly.compile.plan import Attempt, Situation, Stage


def offer(situation: Situation) -> Iterator[Attempt]:
    """Offer ever larger budgets, each of which goes on from the last, up to a share of tables'."""
    job, shapes, settings, record = situation
    if settings.compiler == "bdd":
        budget = settings.max_work if record.stage >= Stage.OWN else costs.FIRST_TRY_WORK
        yield Attempt("bdd", "nodes", _run, "decision diagrams were asked for", 0.0, budget=budget)
    elif shapes.is_logical and shapes.is_wired and not situation.is_boolean:
        memory = (shapes.demand.cutset or shapes.demand).memory
        rival = shapes.demand.work_within(settings) + costs.FRESH_BYTE_WORK * memory
        if record.stage == Stage.WHOLE or costs.BDD_SHARE * rival < costs.LEAST_BDD_WORK:
            return
        why = (
            f"{shapes.demand.verdict(settings)}; most of the model is gates, so decision diagrams "
            "are tried first, within a budget"
        )
        # Past the reach of tables they mostly win at once, so d-DNNF's first try has one wait.
        is_brief = situation.is_hopeless and record.stage < Stage.THOROUGH
        most = costs.EASY_WORK if is_brief else costs.BDD_SHARE * rival
        most = min(most, max(situation.spare_work - costs.FIRST_TRY_WORK / 2, costs.EASY_WORK))
        for budget in situation.budgets(most, costs.HOPELESS_SHARE):
            seconds = len(job.evidence) * budget * costs.WORK_SECONDS / 2
            seconds *= costs.LARGE_BDD_DELAY if budget > costs.FIRST_TRY_WORK else 1
            yield Attempt("bdd", "nodes", _run, why, seconds, budget=budget)


def _run(attempt: Attempt, bench: Bench) -> Result:
    from netpoly.compile.bdd.jobs import run_job

    return run_job(bench, min(attempt.budget * len(bench.job.evidence), bench.settings.max_work))
