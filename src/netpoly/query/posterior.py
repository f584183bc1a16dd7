"""Posterior marginals of one case."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

from netpoly.arrays import FloatArray
from netpoly.circuit import Job, Pass, Result
from netpoly.query.case import Case
from netpoly.query.tabular import Listing, Tabular


@dataclass(frozen=True)
class Posterior(Tabular, Mapping[str, dict[str, float]]):
    """A mapping from each asked variable to the probabilities of its states."""

    marginals: dict[str, dict[str, float]]
    log_evidence: float
    headline = ("log_evidence",)

    def __getitem__(self, name: str) -> dict[str, float]:
        return self.marginals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.marginals)

    def __len__(self) -> int:
        return len(self.marginals)

    def listing(self) -> Listing:
        rows = [(name, *entry) for name, table in self.items() for entry in table.items()]
        return Listing(("variable", "state", "probability"), rows)


def posterior(case: Case) -> Posterior:
    """Return the marginals of the case's query, or raise ImpossibleEvidence."""
    result = run_possible(case, Job(Pass.MARGINALS, case.evidence, case.variables(case.query)))
    is_certain = not case.observed and not case.soft and case.sums_to_one
    log_evidence = 0.0 if is_certain else float(result.log_value[0])
    return Posterior(by_state(case, case.query, result.states[0]), log_evidence)


def run_possible(case: Case, job: Job) -> Result:
    """Run a job whose first row is the case's evidence, or raise ImpossibleEvidence."""
    result = case.circuit.run(job)
    if result.log_value[0] == -math.inf:
        case.refuse_impossible()
    return result


def by_state(case: Case, names: Sequence[str], values: FloatArray) -> dict[str, dict[str, float]]:
    """Name some numbers that stand for the states of some variables, laid side by side."""
    # Each zip takes what it needs of one iterator. This is a third of a small query's time.
    tables = map(zip, map(case.lowered.states, names), repeat(iter(values.tolist())))
    return dict(zip(names, map(dict, tables), strict=True))
