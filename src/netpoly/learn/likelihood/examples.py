"""All that a learner needs of its examples, and the way to get it in this process."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from netpoly.arrays import FloatArray, IntArray
from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.errors import LimitExceeded
from netpoly.graph import FIRST_SLOT, Evidence
from netpoly.learn.data.origins import impossible_example
from netpoly.learn.likelihood.expectation import (
    CircuitTerms,
    Evaluator,
    Measure,
    Request,
    Totals,
    add_totals,
)
from netpoly.learn.likelihood.prepare import prepare
from netpoly.learn.likelihood.problem import Group, Problem, Terms
from netpoly.query.case import minimal_conflict
from netpoly.settings import Settings


class Examples(Terms, Protocol):
    """Examples that are compiled and waiting, here or on other machines.

    Attributes:
        weight: Their total weight.
        hidden_sizes: How the hidden states of a request are divided among variables.
    """

    weight: float
    hidden_sizes: IntArray


def log_likelihood(examples: Examples, values: FloatArray) -> float:
    """Return the total over the examples, or raise ImpossibleEvidence naming one."""
    total = _total(examples, values)
    if total == -np.inf:
        examples.refuse_impossible(values)
    return total


def expected_counts(groups: Sequence[Group], values: FloatArray, settings: Settings) -> FloatArray:
    """Return the uses of each slot that some values lead one to expect in the rows, unseen."""
    counts = np.zeros(len(values))
    for group in groups:
        graph, learned = group.graph_at(values), group.slots >= FIRST_SLOT
        job = Job(Pass.COUNTS, Evidence.single(), parameters=graph.parameters)
        uses = PlannedCircuit(graph, settings).run(job).parameters
        np.add.at(counts, group.slots[learned], group.weights.sum() * uses[learned])
    return counts


def _total(evaluator: Evaluator, values: FloatArray) -> float:
    return evaluator.run([Request(Measure.VALUE, values, np.empty(0))])[0].log_value


class LocalExamples:
    """The examples of a problem, in this process."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self._problem, self._settings = problem, settings
        counted, parts, sizes = prepare(problem.groups, len(problem.parameters.values))
        self.hidden_sizes = np.append(problem.hidden_sizes, sizes)
        self._evaluators: list[Evaluator] = [
            counted,
            CircuitTerms(parts, settings),
            *problem.formulas,
        ]
        self.weight = problem.examples
        hidden = [len(part.hidden) for part in parts] + [f.has_hidden for f in problem.formulas]
        self.has_hidden = any(hidden)

    def run(self, requests: Sequence[Request]) -> list[Totals]:
        """Answer each request, over all the examples."""
        answers = [evaluator.run(requests) for evaluator in self._evaluators]
        return [add_totals(totals) for totals in zip(*answers, strict=True)]

    def refuse_impossible(self, values: FloatArray) -> None:
        """Name the first impossible row. Halving finds it with no circuit wider than ours."""
        for formula in self._problem.formulas:
            formula.refuse_impossible(values)
        if _total(self, values) > -np.inf:
            return
        groups = self._problem.groups
        while len(groups) > 1:
            half = len(groups) // 2
            groups = groups[:half] if self._is_impossible(groups[:half], values) else groups[half:]
        group, low, high = groups[0], 0, len(groups[0].weights)
        while high - low > 1:
            rows = slice(low, (low + high) // 2)
            some = replace(group, evidence=group.evidence.take(rows), weights=group.weights[rows])
            low, high = (
                (low, rows.stop) if self._is_impossible([some], values) else (rows.stop, high)
            )
        raise impossible_example(group.origin(low), _conflict(group, low, values, self._settings))

    def _is_impossible(self, groups: Sequence[Group], values: FloatArray) -> bool:
        problem = replace(self._problem, groups=groups, formulas=())
        return _total(LocalExamples(problem, self._settings), values) == -np.inf


def _conflict(group: Group, row: int, values: FloatArray, settings: Settings) -> dict[str, str]:
    """Return observations of an impossible row, none of which can be dropped."""
    if group.describe is None:
        return {}
    circuit = PlannedCircuit(group.graph_at(values), settings)

    def is_impossible(observations: list[tuple[int, int]]) -> bool:
        job = Job(Pass.VALUE, Evidence.single(dict(observations)))
        return bool(circuit.run(job).log_value[0] == -np.inf)

    observed = group.evidence.observed(row)
    try:
        needed = minimal_conflict(observed, is_impossible) if observed else []
    except LimitExceeded:  # without all of its cells the row is too wide; its name must do
        return {}
    return dict(group.describe(variable, state) for variable, state in needed)
