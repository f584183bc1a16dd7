"""A program's marginals from decision diagrams of its ground rules, with no graph in between.

That is worth a try before a large program is lowered, and before a costly query is split.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from netpoly import costs, limits
from netpoly.arrays import FloatArray, StateArray, int_array
from netpoly.circuit import Job, Pass, Result
from netpoly.circuit.threads import Resources
from netpoly.collector import paused
from netpoly.errors import LimitExceeded
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.query.case import Case
from netpoly.query.splitting import work_as_one, work_of_whole


def direct_marginals(case: Case) -> tuple[float, FloatArray] | None:
    """Return the log-evidence and the posteriors side by side, or None to leave them to a graph."""
    result = direct_rows(case, np.empty((1, 0), np.int16))
    if result is None or result.log_value[0] == -np.inf:
        return None
    return float(result.log_value[0]), result.states[0]


def direct_rows(case: Case, rows: StateArray) -> Result | None:
    """Return the same for rows that hold a state, or UNOBSERVED, for each of the case's columns."""
    lowered, circuits, settings = case.lowered, case.circuits, case.circuits.settings
    if not lowered.lowering_work or settings.compiler not in ("auto", "bdd"):
        return None
    past: _Past = circuits.direct.setdefault(lowered, _Past())
    columns = case.columns[: rows.shape[1]]
    likelihoods = [(name, weights.tolist()) for name, weights in case.soft.items()]
    key = case.query, case.observed, likelihoods, columns
    question = past.question if past.key == key else None
    with paused():
        for work, is_patient in _budgets(case, past, len(rows) if columns else 0):
            question = question or _Question(case, columns)
            if not question.is_fit:
                return None
            with suppress(LimitExceeded):
                result = question.answer(case, rows, min(work, settings.max_work), is_patient)
                past.spent += question.take_work()
                past.key, past.question = (key, question) if columns else (None, None)
                return result
            past.spent, past.lost = np.inf, question.work
    return None


def after_direct(case: Case) -> Case:
    """Return a case with the work that diagrams have spent on it in vain."""
    past = case.circuits.direct.get(case.lowered)
    return replace(case, spent=past.lost) if past and past.lost else case


class _Past:
    """What diagrams have cost for one lowering, and those of its last table, for the next batch.

    Attributes:
        alone: The work of tables for a lone goal, once that has been looked at.
    """

    alone: float | None = None
    spent = lost = 0.0
    key: object = None
    question: _Question | None = None


def _budgets(case: Case, past: _Past, rows: int) -> Iterator[tuple[float, bool]]:
    """Yield the work that is worth a try, as more is learned of what tables would take.

    Questions that are asked again and again pay for the graph in the end, since it is kept.
    Diagrams that have answered before keep their budget if its tables turn out to cost far more.
    Tables are far quicker on many `rows`, unless the query would be split. That is so costly that
    the budget is spent even at a slow pace, which the second item says.
    """
    lowering, settings = case.lowered.lowering_work, case.circuits.settings
    spent = past.spent
    if settings.compiler == "bdd":
        yield settings.max_work, False
        return
    is_large = lowering > max(spent, costs.LEAST_DIRECT_WORK)
    if is_large and rows <= costs.FEW_DIRECT_ROWS and not _suits_tables(case):
        ample = min(lowering / 2, costs.AMPLE_DIRECT_WORK)
        yield max(costs.DIRECT_SHARE * lowering, ample, costs.LEAST_BDD_WORK), False
    try:
        rival = work_of_whole(case)
        if past.alone is None and not (rival or rows) and lowering > costs.LEAST_WEIGHED_WORK:
            past.alone = work_as_one(case)
    except LimitExceeded:  # it cannot be lowered, which is the refusal if diagrams fail too
        yield costs.HOPELESS_SHARE * settings.max_work, False
        raise
    alone = 0.0 if rows else past.alone or 0.0
    if alone > max(spent, costs.EASY_WORK) and not _suits_tables(case):
        yield min(costs.DIRECT_SHARE * alone, costs.EASY_WORK), False
    least = max(costs.LEAST_BDD_WORK, bool(rows) * len(case.query) * costs.WORK_PER_GRAPH)
    if rival >= least and not _suits_tables(case):
        apart = len(case.query) * max(costs.WORK_PER_GRAPH, lowering)
        most = max(costs.MOST_WORK_BEFORE_SPLITTING, lowering, spent if spent < np.inf else 0.0)
        if rival == np.inf and not case.findings and not rows:  # each name would get a graph
            graphs = len(case.query) * costs.WORK_PER_GRAPH
            most = max(most, min(graphs, costs.HOPELESS_SHARE * settings.max_work))
        yield min(costs.BDD_SHARE * rival, apart, most), bool(rows)


def _suits_tables(case: Case) -> bool:
    """Return whether many findings depend on the whole query, and on no cycle. It is not split."""
    is_many = len(case.findings) >= costs.MANY_DIRECT_FINDINGS
    return is_many and case.lowered.evidence_needs(case.query)


class _Question:
    """The diagrams of the evidence, and of each query with it. A column is a draw that must agree.

    Attributes:
        is_fit: False for a cycle through negation, or a choice with too many heads.
    """

    def __init__(self, case: Case, columns: list[str]) -> None:
        from netpoly.compile.bdd.race import Race, Wanted

        netlist, literals = case.lowered.netlist()
        observed = [literals[name] + state for name, state in case.observed.items()]
        netlist = netlist.assuming(int_array(observed)) if observed else netlist
        weighed = int_array([literals[name] for name in (*case.soft, *columns)])
        weights = np.array([*case.soft.values(), *np.ones((len(columns), 2))])
        netlist, agreed = netlist.with_likelihoods(weighed, weights)
        netlist, (premise,) = netlist.with_conjunctions([[*observed, *agreed]])
        readings = [[literals[name], literals[name] + 1] for name in case.query]
        self._draws = len(netlist.sizes)
        self._race = Race(Wanted(netlist, premise, readings, np.zeros(self._draws, np.bool_)))
        self._work = costs.WORK_PER_BDD_STEP * len(netlist.inputs) + costs.RACE_WORK
        self._taken = 0.0
        is_small = netlist.sizes.max(initial=0) <= limits.MAX_STATES
        self.is_fit = bool(is_small) and not self._race.has_negative_cycle

    @property
    def work(self) -> float:
        """What it has cost."""
        return self._work + self._race.work

    def take_work(self) -> float:
        """Return what it has cost since this was last asked."""
        before, self._taken = self._taken, self.work
        return self._taken - before

    def answer(self, case: Case, rows: StateArray, work: float, is_patient: bool) -> Result:
        """Raise LimitExceeded if compiling takes more than this work in all."""
        from netpoly.compile.bdd.passes import run_pass

        settings, draws = case.circuits.settings, self._draws
        resources = Resources(settings.thread_count, settings.memory_budget, settings.report)
        self._race.is_patient = is_patient
        circuit = self._race.circuit(work, resources)
        evidence = Evidence(np.arange(draws - rows.shape[1], draws), rows)
        job = Job(Pass.MARGINALS, evidence, draws + np.arange(len(case.query)))
        result = run_pass(circuit, draws, job, resources)
        self._work += costs.JOB_WORK + costs.NODE_ROW_WORK * len(circuit) * len(rows)
        if not case.findings:
            result.log_value[(rows == UNOBSERVED).all(axis=1)] = 0.0
        return result
