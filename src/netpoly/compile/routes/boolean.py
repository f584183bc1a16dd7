"""The Boolean route: compile the tables to d-DNNF within a budget, and run its node circuit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from netpoly import costs, limits
from netpoly.arrays import IntArray, int_array, others
from netpoly.circuit import Result
from netpoly.circuit.executors.nodes import run_on
from netpoly.compile.bench import Bench
from netpoly.compile.plan import Attempt, Situation, Stage
from netpoly.errors import LimitExceeded

if TYPE_CHECKING:
    from netpoly.circuit.nodes import NodeCircuit
    from netpoly.compile.ddnnf.arithmetic import ModelCompilation

_NOTHING = int_array()


def offer(situation: Situation) -> Iterator[Attempt]:
    """Offer a search that gives up once tables would have done about as well."""
    job, shapes, settings, record = situation
    if record.has_nodes:
        yield Attempt("ddnnf", "nodes", _run, "a d-DNNF of the model is at hand", 0.0)
    elif settings.compiler == "ddnnf":
        budget = costs.EASY_WORK if record.stage == Stage.WHOLE else settings.max_work
        yield Attempt("ddnnf", "nodes", _run, "d-DNNF was asked for", 0.0, budget=budget)
    elif shapes.is_logical and record.stage != Stage.WHOLE:
        if record.stage == Stage.OWN and shapes.is_boundable and not shapes.is_wired:
            return  # bounding has the first try
        rival = shapes.demand.work_within(settings)
        least, most = {
            Stage.SHARED: (costs.EASY_WORK, costs.EASY_WORK),
            Stage.OWN: (costs.EASY_WORK, costs.FIRST_TRY_WORK),
            Stage.THOROUGH: (4 * costs.FIRST_TRY_WORK, settings.max_work),
        }[record.stage]
        is_brief = situation.is_hopeless and shapes.is_program
        if is_brief and record.stage == Stage.THOROUGH:  # it mostly yields to a first try or never
            share = costs.HOPELESS_SEARCH_SHARES[shapes.is_wired]
            least, most = costs.FIRST_TRY_WORK, share * settings.max_work
        most = min(most, max(2 * situation.spare_work, costs.LEAST_HOPELESS_SEARCH))
        if rival > least and (record.stage < Stage.THOROUGH or most > least):
            budget, verdict = min(rival, most), shapes.demand.verdict(settings)
            why = f"{verdict}; the model has many zeros, so d-DNNF is tried first, within a budget"
            goes_on = situation.is_hopeless and record.stage == Stage.OWN
            for turn in _turns(situation, budget) if shapes.is_wired else [budget]:
                seconds = len(job.evidence) * turn * costs.WORK_SECONDS / 2
                run = _run_turn if turn < budget or goes_on else _run
                yield Attempt("ddnnf", "nodes", run, why, seconds, budget=turn)


def _turns(situation: Situation, most: float) -> list[float]:
    """Take every other turn, but none that encoding would use up. The last has the whole budget."""
    encoding = costs.ENCODING_WORK * situation.shapes.demand.shape.tables
    return [*(budget for budget in situation.budgets(most, 1)[-3::-2] if budget > encoding), most]


def node_circuit(
    bench: Bench, work: float, unseen: IntArray = _NOTHING, goes_on: bool = False
) -> NodeCircuit:
    """Return a node circuit for a job, or raise LimitExceeded if it takes more than this work.

    One that has folded the parameters is kept with them, and any other with the structure. A
    search that failed is not made again with the same budget.

    Args:
        unseen: Variables that the circuit may lack.
        goes_on: Whether a larger budget will follow, so that the search is worth its memory.
    """
    settings, part = bench.settings, bench.part
    folds = bench.job.allows_folding and settings.simplify
    late = np.flatnonzero(bench.late)
    steps = min(min(work, settings.max_work) / costs.WORK_PER_SEARCH_STEP, limits.MAX_SEARCH_STEPS)
    kept = bench.entries.kept if folds else part.kept
    outcome: _Outcome = kept.get((__name__, late.tobytes(), unseen.tobytes()), _Outcome)
    if outcome.circuit is None and steps > outcome.steps:
        from netpoly.compile.ddnnf.arithmetic import ModelCompilation
        from netpoly.compile.ddnnf.compiler import Budget, OutOfSteps

        budget = Budget(steps, settings.memory_budget, settings.report)
        tables = replace(part.tables, parameters=bench.entries.parameters)
        try:
            search = outcome.take_search() or ModelCompilation(tables, folds, late, budget, unseen)
            outcome.circuit = search.finish(budget)
        except LimitExceeded as error:
            outcome.steps, outcome.failure = steps, str(error)
            room = costs.PAUSED_SEARCH_SHARE * budget.memory
            if goes_on and isinstance(error, OutOfSteps) and search.bytes <= room:
                outcome.paused.append(search)
    if outcome.circuit is None:
        raise LimitExceeded(outcome.failure)
    return outcome.circuit


@dataclass
class _Outcome:
    """A circuit, or the most steps that were not enough for one."""

    circuit: NodeCircuit | None = None
    steps: float = -1.0
    failure: str = ""
    paused: list[ModelCompilation] = field(default_factory=list)

    def take_search(self) -> ModelCompilation | None:
        """Return a search that can go on. No two threads get the same."""
        try:
            return self.paused.pop()
        except IndexError:
            return None


def _job_circuit(bench: Bench, work: float, goes_on: bool) -> NodeCircuit:
    """Return a circuit for this job alone, until other questions have paid for a full one."""
    if len(unseen := _unseen(bench)):
        questions: set[int] = bench.entries.kept.get(__name__, set)
        questions.add(hash(unseen.tobytes()))
        if len(questions) > 1:
            with suppress(LimitExceeded):
                return node_circuit(
                    bench, min(work, costs.EASY_WORK * 2 ** len(questions).bit_length())
                )
    return node_circuit(bench, work, unseen, goes_on)


def _unseen(bench: Bench) -> IntArray:
    """Return the variables of a formula that the job just sums over. Other models keep theirs."""
    job = bench.job
    if job.takes_max or job.traits.picks or bench.stage == Stage.WHOLE or not bench.is_formula:
        return _NOTHING
    seen = [*job.targets.tolist(), *job.evidence.variables.tolist(), *job.evidence.soft]
    return others(len(bench.part.tables.sizes), seen)


def _run(attempt: Attempt, bench: Bench, goes_on: bool = False) -> Result:
    work = attempt.budget * len(bench.job.evidence)
    return run_on(bench.nodes or _job_circuit(bench, work, goes_on), bench.task, bench.resources)


def _run_turn(attempt: Attempt, bench: Bench) -> Result:
    return _run(attempt, bench, goes_on=True)
