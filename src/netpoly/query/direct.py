"""A program's marginals from decision diagrams of its ground rules, with no graph in between.

That is worth a try before a large program is lowered, and before a costly query is split.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from netpoly import costs, limits
from netpoly.arrays import FloatArray, int_array
from netpoly.circuit import Job, Pass
from netpoly.circuit.threads import Resources
from netpoly.collector import paused
from netpoly.errors import LimitExceeded
from netpoly.graph import Evidence
from netpoly.query.case import Case
from netpoly.query.splitting import work_of_whole


def direct_marginals(case: Case) -> tuple[float, FloatArray] | None:
    """Return the log-evidence and the posteriors side by side, or None to leave them to a graph."""
    settings = case.circuits.settings
    if not case.lowered.lowering_work or settings.compiler not in ("auto", "bdd"):
        return None
    with paused():
        return _within_budgets(case)


def _within_budgets(case: Case) -> tuple[float, FloatArray] | None:
    question = None
    for work in _budgets(case):
        question = question or _Question(case)
        if not question.is_fit:
            return None
        with suppress(LimitExceeded):
            log_evidence, marginals = question.answer(min(work, case.circuits.settings.max_work))
            case.circuits.direct_work[case.lowered] += question.work
            return (log_evidence, marginals) if log_evidence > -np.inf else None
        case.circuits.direct_work[case.lowered] = np.inf
    return None


def _budgets(case: Case) -> Iterator[float]:
    """Yield the work that is worth a try, as more is learned of what tables would take.

    Questions that are asked again and again pay for the graph in the end, since it is kept.
    Diagrams that have answered before keep their budget if its tables turn out to cost far more.
    """
    lowered, circuits = case.lowered, case.circuits
    spent = circuits.direct_work.setdefault(lowered, 0.0)
    if circuits.settings.compiler == "bdd":
        yield circuits.settings.max_work
        return
    if lowered.lowering_work > max(spent, costs.LEAST_DIRECT_WORK):
        ample = min(lowered.lowering_work / 2, costs.AMPLE_DIRECT_WORK)
        yield max(costs.DIRECT_SHARE * lowered.lowering_work, ample, costs.LEAST_BDD_WORK)
    try:
        rival = work_of_whole(case)
    except LimitExceeded:  # it cannot be lowered, which is the refusal if diagrams fail too
        yield costs.HOPELESS_SHARE * circuits.settings.max_work
        raise
    if rival >= costs.LEAST_BDD_WORK:
        apart = len(case.query) * max(costs.WORK_PER_GRAPH, lowered.lowering_work)
        sufficed = spent if spent < np.inf else 0.0
        yield min(costs.BDD_SHARE * rival, apart, max(costs.MOST_WORK_BEFORE_SPLITTING, sufficed))


class _Question:
    """The diagrams of the evidence, and of each query with it.

    Attributes:
        is_fit: False for a cycle through negation, or a choice with too many heads.
    """

    def __init__(self, case: Case) -> None:
        from netpoly.compile.bdd.race import Race, Wanted

        self._case = case
        netlist, literals = case.lowered.netlist()
        observed = [literals[name] + state for name, state in case.observed.items()]
        weighed = int_array([literals[name] for name in case.soft])
        netlist, agreed = netlist.with_likelihoods(weighed, np.array([*case.soft.values()]))
        netlist, (premise,) = netlist.with_conjunctions([[*observed, *agreed]])
        readings = [[literals[name], literals[name] + 1] for name in case.query]
        self._draws, self._size = len(netlist.sizes), len(netlist.inputs)
        self._race = Race(Wanted(netlist, premise, readings, np.zeros(self._draws, np.bool_)))
        is_small = netlist.sizes.max(initial=0) <= limits.MAX_STATES
        self.is_fit = bool(is_small) and not self._race.has_negative_cycle

    @property
    def work(self) -> float:
        """What it has cost so far."""
        return self._race.work + costs.WORK_PER_BDD_STEP * self._size + costs.RACE_WORK

    def answer(self, work: float) -> tuple[float, FloatArray]:
        """Raise LimitExceeded if it takes more than this work in all."""
        from netpoly.compile.bdd.passes import run_pass

        case, settings = self._case, self._case.circuits.settings
        resources = Resources(settings.thread_count, settings.memory_budget, settings.report)
        circuit = self._race.circuit(work, resources)
        job = Job(Pass.MARGINALS, Evidence.single(), self._draws + np.arange(len(case.query)))
        result = run_pass(circuit, self._draws, job, resources)
        return float(result.log_value[0]) if case.findings else 0.0, result.states[0]
