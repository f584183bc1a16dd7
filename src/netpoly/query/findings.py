"""What each finding contributes: the posteriors that hold when it alone is withdrawn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netpoly.arrays import offsets_of
from netpoly.circuit import Job, Pass
from netpoly.errors import LimitExceeded
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.query.case import Case
from netpoly.query.posterior import Posterior, by_state, run_possible
from netpoly.query.tabular import Listing, Tabular


class Finding(NamedTuple):
    """One finding, by the name of its variable.

    Attributes:
        without: The posteriors of the query given all the other findings.
        change: The most by which this finding moves any of those probabilities.
    """

    variable: str
    without: Posterior
    change: float


@dataclass(frozen=True)
class Influence(Tabular):
    """The posteriors of a query, and the findings from the most influential to the least."""

    posterior: Posterior
    findings: list[Finding]

    def listing(self) -> Listing:
        return Listing(("finding", "change"), [(f.variable, f.change) for f in self.findings])


def retraction(case: Case) -> Posterior:
    """Return Pr(x | e - X) for each X with hard or soft evidence, from one pass up and one down."""
    names = _observed(case)
    targets = case.variables(names)
    sizes = case.lowered.graph.sizes[targets]
    starts = offsets_of(sizes)[:-1]
    try:
        result = run_possible(case, Job(Pass.DERIVATIVES, case.evidence, targets, states_only=True))
    except LimitExceeded:  # derivatives forgo the evidence's shortcuts, which a row each can take
        result = run_possible(case, Job(Pass.MARGINALS, _withdrawals(case, names), targets))
        owners = np.repeat(np.arange(len(names)), sizes)
        values = result.states[1 + owners, np.arange(len(owners))]
    else:
        logs = result.states[0]
        values = np.exp(logs - np.repeat(np.logaddexp.reduceat(logs, starts), sizes))
    return Posterior(by_state(case, names, values), float(result.log_value[0]))


def influence(case: Case) -> Influence:
    """Rank the findings by how far withdrawing each one moves the posteriors of the query."""
    names = _observed(case)
    job = Job(Pass.MARGINALS, _withdrawals(case, names), case.variables(case.query))
    result = run_possible(case, job)
    given_all, *without = (
        Posterior(by_state(case, case.query, states), log_evidence)
        for states, log_evidence in zip(result.states, result.log_value.tolist(), strict=True)
    )
    changes = np.abs(result.states[1:] - result.states[0]).max(axis=1, initial=0.0).tolist()
    findings = map(Finding, names, without, changes)
    return Influence(given_all, sorted(findings, key=lambda finding: -finding.change))


def _observed(case: Case) -> list[str]:
    return list(dict.fromkeys([*case.observed, *case.soft]))


def _withdrawals(case: Case, names: list[str]) -> Evidence:
    """Return the case's evidence, and then a row without each of some names."""
    whole = case.evidence
    withdrawn = np.concatenate([[-1], case.variables(names)])[:, None]
    states = np.where(withdrawn == whole.variables, UNOBSERVED, whole.states).astype(np.int16)
    soft = {v: np.where(withdrawn == v, 1.0, weights) for v, weights in whole.soft.items()}
    return Evidence(whole.variables, states, soft)
