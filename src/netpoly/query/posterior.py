"""Posterior marginals of one case."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from netpoly.circuit import Job, Pass
from netpoly.query.case import Case


@dataclass(frozen=True)
class Posterior(Mapping[str, dict[str, float]]):
    """A mapping from each asked variable to the probabilities of its states."""

    marginals: dict[str, dict[str, float]]
    log_evidence: float

    def __getitem__(self, name: str) -> dict[str, float]:
        return self.marginals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.marginals)

    def __len__(self) -> int:
        return len(self.marginals)


def posterior(case: Case) -> Posterior:
    """Return the marginals of the case's query, or raise ImpossibleEvidence."""
    result = case.circuit.run(Job(Pass.MARGINALS, case.evidence, case.variables(case.query)))
    log_evidence = float(result.log_value[0])
    if log_evidence == -math.inf:
        case.refuse_impossible()
    values = iter(result.states[0].tolist())
    states = case.lowered.states
    marginals = {name: dict(zip(states(name), values, strict=False)) for name in case.query}
    return Posterior(marginals, log_evidence)
