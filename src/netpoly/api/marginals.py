"""A program's marginals, on one graph or, where that is far cheaper, on one for each query."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from netpoly.circuit import Job, Pass
from netpoly.logic.lowered import LoweredProgram
from netpoly.logic.lowering.separation import query_groups
from netpoly.query.case import Case
from netpoly.query.posterior import Posterior, posterior

_WORK_PER_GRAPH = 3e7  # grounding, lowering and planning a small query, in multiply-adds


def program_marginals(
    lowered: LoweredProgram,
    goals: Sequence[str] | None,
    observed: Sequence[str],
    case_for: Callable[[Sequence[str] | None], Case],
) -> Posterior:
    """Return the marginals of some goals. `case_for` puts the question for any goals.

    Queries that share choices but little else, such as paths to several targets, have a joint
    distribution that is far more costly than their marginals. Nothing here needs `lowered.graph`
    unless it is used.
    """
    keys = lowered.answers(goals, ())
    given = [lowered.atoms[lowered.resolve(name)] for name in (*lowered.evidence, *observed)]
    names = {lowered.atoms[key]: key for key in keys}
    groups = query_groups(lowered.grounding.program, list(names), given)
    if len(groups) == 1:
        return _together_or_singly(case_for(goals), case_for)
    parts = [_together_or_singly(case_for([names[a] for a in own]), case_for) for own in groups]
    return _merged(parts, keys)


def _together_or_singly(case: Case, case_for: Callable[[Sequence[str]], Case]) -> Posterior:
    count = len(case.query)
    if count > 1:
        work = case.circuit.work(Job(Pass.MARGINALS, case.evidence, case.variables(case.query)))
        if work > count * _WORK_PER_GRAPH and work > count * _evidence_work(case_for(())):
            return _merged([posterior(case_for([key])) for key in case.query], case.query)
    return posterior(case)


def _evidence_work(case: Case) -> float:
    return case.circuit.work(Job(Pass.VALUE, case.evidence))


def _merged(parts: Sequence[Posterior], keys: Sequence[str]) -> Posterior:
    marginals = {key: states for part in parts for key, states in part.items()}
    return Posterior({key: marginals[key] for key in keys}, parts[0].log_evidence)
