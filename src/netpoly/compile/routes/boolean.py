"""The Boolean route: compile the tables to d-DNNF within a budget, and run its node circuit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from netpoly import costs, limits
from netpoly.circuit import Result
from netpoly.circuit.executors.nodes import run_on
from netpoly.compile.bench import Bench
from netpoly.compile.plan import Attempt, Situation, Stage
from netpoly.errors import LimitExceeded

if TYPE_CHECKING:
    from netpoly.circuit.nodes import NodeCircuit


def offer(situation: Situation) -> Iterator[Attempt]:
    """Offer a search that gives up once tables would have done about as well."""
    job, shapes, settings, record = situation
    if record.has_nodes:
        yield Attempt("ddnnf", "nodes", _run, "a d-DNNF of the model is at hand", 0.0)
    elif settings.compiler == "ddnnf":
        budget = costs.EASY_WORK if record.stage == Stage.WHOLE else settings.max_work
        yield Attempt("ddnnf", "nodes", _run, "d-DNNF was asked for", 0.0, budget=budget)
    elif shapes.is_logical and record.stage != Stage.WHOLE:
        rival = shapes.demand.work_within(settings)
        least, most = {
            Stage.SHARED: (costs.EASY_WORK, costs.EASY_WORK),
            Stage.OWN: (costs.EASY_WORK, costs.FIRST_TRY_WORK),
            Stage.THOROUGH: (4 * costs.FIRST_TRY_WORK, settings.max_work),
        }[record.stage]
        if rival > least and (record.stage < Stage.THOROUGH or most > least):
            budget, verdict = min(rival, most), shapes.demand.verdict(settings)
            why = f"{verdict}; the model has many zeros, so d-DNNF is tried first, within a budget"
            for turn in _turns(situation, budget) if shapes.is_wired else [budget]:
                seconds = len(job.evidence) * turn * costs.WORK_SECONDS / 2
                yield Attempt("ddnnf", "nodes", _run, why, seconds, budget=turn)


def _turns(situation: Situation, most: float) -> list[float]:
    """A search starts afresh, so it takes every other turn, and none that encoding would use up.

    The last is kept whatever encoding takes, unless the race is a short one.
    """
    shape = situation.shapes.demand.shape
    turns = situation.budgets(most, costs.HOPELESS_SEARCH_SHARE)[::-2]
    worthwhile = [budget for budget in turns if budget > costs.ENCODING_WORK * shape.tables]
    return worthwhile or turns[: int(shape.work < np.inf)]


def node_circuit(bench: Bench, work: float) -> NodeCircuit:
    """Return a node circuit for a job, or raise LimitExceeded if it takes more than this work.

    One that has folded the parameters is kept with them, and any other with the structure. A
    search that failed is not made again with the same budget.
    """
    settings, part = bench.settings, bench.part
    folds = bench.job.allows_folding and settings.simplify
    late = np.flatnonzero(bench.late)
    steps = min(min(work, settings.max_work) / costs.WORK_PER_SEARCH_STEP, limits.MAX_SEARCH_STEPS)
    kept = bench.entries.kept if folds else part.kept
    outcome = kept.get((__name__, late.tobytes()), _Outcome)
    if outcome.circuit is None and steps > outcome.steps:
        from netpoly.compile.ddnnf import compile_ddnnf

        try:
            outcome.circuit = compile_ddnnf(
                replace(part.tables, parameters=bench.entries.parameters),
                fold_parameters=folds,
                maximized=late,
                budget=steps,
                max_memory=settings.memory_budget,
                progress=settings.report,
            )
        except LimitExceeded as error:
            outcome.steps, outcome.failure = steps, str(error)
    circuit: NodeCircuit | None = outcome.circuit
    if circuit is None:
        raise LimitExceeded(outcome.failure)
    return circuit


class _Outcome:
    """A circuit, or the most steps that were not enough for one."""

    circuit: NodeCircuit | None = None
    steps = -1.0
    failure = ""


def _run(attempt: Attempt, bench: Bench) -> Result:
    circuit = bench.nodes or node_circuit(bench, attempt.budget * len(bench.job.evidence))
    return run_on(circuit, bench.task, bench.resources)
