"""A costly goal's probability as that of evidence: that it holds or, if it has many ways, fails.

That settles all the inputs of a wide gate, so a search is far shorter. Tables need no pass down.
"""

from __future__ import annotations

import math

import numpy as np

from netpoly import costs
from netpoly.arrays import FloatArray
from netpoly.circuit import Job, Pass
from netpoly.graph import Evidence, Factor, Gate
from netpoly.query.case import Case

_LEAST_REST = 1e-5  # one less a likelier side would lose more than five of its digits


def from_one_side(case: Case, job: Job) -> FloatArray | None:
    """Return the marginal that a job asks for, or None to leave it to that job."""
    lowered = case.lowered
    is_alone = len(job.targets) == 1 and not case.findings
    if not is_alone or lowered.lowering_work < costs.LEAST_DIRECT_WORK:
        return None
    if case.circuit.work(job) < costs.ONE_SIDED_WORK:
        return None
    state = int(any(_is_wide_disjunction(each, job.targets[0]) for each in lowered.graph.factors))
    side = Job(Pass.VALUE, Evidence(job.targets, np.full((1, 1), state, np.int16)))
    log_side = case.circuit.run(side, spent=case.spent + lowered.spent_work).log_value[0]
    sides = np.full(2, -math.expm1(log_side))
    sides[state] = math.exp(log_side)
    return sides if sides[1 - state] >= _LEAST_REST else None


def _is_wide_disjunction(factor: Factor, goal: int) -> bool:
    """A goal's first state is true, so the lowest level of its inputs is their disjunction."""
    if not isinstance(factor, Gate) or factor.output != goal:
        return False
    return factor.conjunction and len(factor.inputs) >= costs.MANY_WAYS
