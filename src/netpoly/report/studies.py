"""Which findings and parameters matter most for one posterior."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from netpoly.display.text import counted
from netpoly.errors import LimitExceeded
from netpoly.query.diagnosis import effects
from netpoly.query.findings import influence
from netpoly.query.sensitivity import parameter_label, sensitivity
from netpoly.report.question import Question

_ROWS = 8
_ROUNDING = 1e-12


class Row(NamedTuple):
    """A finding or a parameter, a number that describes it, and its signed effect."""

    name: str
    label: str
    value: float
    effect: float


class Ranking(NamedTuple):
    """The rows with the largest effects, and a word on the others or on why there are none."""

    rows: Sequence[Row] = ()
    remark: str = ""

    def share(self, row: Row) -> float:
        """Return a row's effect as a signed share of the largest."""
        if not math.isfinite(row.effect):
            return math.copysign(1, row.effect)
        largest = max(abs(each.effect) for each in self.rows if math.isfinite(each.effect))
        return row.effect / largest if largest else 0.0


class Study(NamedTuple):
    """One posterior, and what it hangs on."""

    event: str
    probability: float
    findings: Ranking
    parameters: Ranking


def study(question: Question, name: str, state: str, probability: float) -> Study:
    """Rank the findings and the parameters. A ranking that is over a limit says so instead."""
    rankings = []
    for rank in (_findings, _parameters):
        try:
            rankings.append(rank(question, name, state))
        except LimitExceeded as error:
            rankings.append(Ranking(remark=f"Not worked out: {error}."))
    return Study(f"{name}={state}", probability, *rankings)


def _findings(question: Question, name: str, state: str) -> Ranking:
    labels: dict[str, list[str]] = {}
    for finding in question.findings:
        if finding.role != "forced":
            labels.setdefault(finding.name, []).append(finding.label)
    if not labels:
        return Ranking()
    if question.shares_graph(name):
        case = replace(question.case, query=[name])
    else:
        is_asked = name in question.case.query  # another case would ground a program again
        case = question.case.about([name]) if is_asked else question.case_for([name])
    rows = [
        Row(variable, " and ".join(labels[variable]), without[state], effect)
        for variable, _, effect, without in effects(case, influence(case), name, state)
    ]
    rest = len(rows) - _ROWS
    remark = f"And {counted(rest, 'more finding')}, with no larger effect." if rest > 0 else ""
    return Ranking(rows[:_ROWS], remark)


def _parameters(question: Question, name: str, state: str) -> Ranking:
    question.require_room()
    case = question.case_for(question.goals if question.shares_graph(name) else [name], worlds=True)
    result = sensitivity(case, name, case.lowered.states(name).index(state))
    noise = _ROUNDING * min(result.probability, 1.0)
    rows: list[Row] = []
    for entry in result.steepest(2 * _ROWS):
        if abs(entry["derivative"]) > noise and not _mirrors(entry, rows, question):
            rows.append(Row("", parameter_label(entry), entry["value"], entry["derivative"]))
    return Ranking(rows[:_ROWS], "" if rows else "No parameter moves this probability.")


def _mirrors(entry: dict[str, object], rows: Sequence[Row], question: Question) -> bool:
    """Return whether a parameter is one minus a listed one, as in a row with two states."""
    if "variable" not in entry:
        return False
    states = question.case.lowered.states(str(entry["variable"]))
    twins = [parameter_label({**entry, "state": state}) for state in states[:2]]
    return len(states) == 2 and any(row.label in twins for row in rows)
