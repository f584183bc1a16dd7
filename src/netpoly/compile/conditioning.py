"""Trades time for memory: runs a row once for each setting of a few variables, and combines."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netpoly.arrays import BoolArray, FloatArray, IntArray, int_array
from netpoly.circuit import Job, Pass, Result
from netpoly.circuit.tape import Tape
from netpoly.circuit.task import blank_result
from netpoly.compile.elimination import eliminate
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.graph.restriction import restrict
from netpoly.graph.tables import Tables

MAX_CASES = 2**10
"""Each case repeats most of the work, so beyond this the Boolean route or a refusal is kinder."""


class Cutset(NamedTuple):
    """Variables to condition on, with the work of all their `cases` and the bytes of one."""

    variables: IntArray
    cases: int
    work: float
    memory: float


def choose_cutset(
    tables: Tables,
    order: IntArray,
    maximized: BoolArray,
    allowed: BoolArray,
    memory_needed: Callable[[Tape], float],
    budget: float,
) -> Cutset | None:
    """Return a few variables, each held by the most memory, without which the tape would fit."""
    chosen: dict[int, int] = {}
    while (cases := math.prod(tables.sizes[list(chosen)].tolist())) <= MAX_CASES:
        smaller, numbers = restrict(tables, chosen)
        tape = eliminate(
            smaller, numbers[order][numbers[order] >= 0], int_array(), maximized[numbers >= 0]
        )
        if memory_needed(tape) <= budget:
            return Cutset(int_array(list(chosen)), cases, cases * tape.work, memory_needed(tape))
        if memory_needed(tape) > budget * MAX_CASES / cases:
            break
        remaining = np.flatnonzero(numbers >= 0)
        shares = _memory_by_variable(tape) * allowed[remaining]
        if not shares.any():
            break
        chosen[int(remaining[shares.argmax()])] = 0
    return None


def _memory_by_variable(tape: Tape) -> FloatArray:
    layout = tape.layout
    offsets = layout.axis_offsets[: tape.tensor_count + 1]
    variables = layout.variable_at[layout.axes[: offsets[-1]]]
    sizes = np.repeat(layout.sizes[: tape.tensor_count], np.diff(offsets))
    return np.bincount(variables, sizes, len(tape.tables.sizes)).astype(np.float64)


def run_conditioned(
    job: Job, sizes: IntArray, cutset: IntArray, maximized: BoolArray, run: Callable[[Job], Result]
) -> Result:
    """Run a job of one row, which observes no variable of the cutset, case by case.

    Not for DERIVATIVES: a case of weight 0 can have a derivative, which its logarithm would lose.
    """
    settings = (
        np.indices(sizes[cutset].tolist(), np.int16).reshape(len(cutset), sizes[cutset].prod()).T
    )
    given = job.evidence.columns(job.evidence.states[0] != UNOBSERVED)
    states = np.hstack([given.states.repeat(len(settings), axis=0), settings])
    evidence = Evidence(np.append(given.variables, cutset), states, given.soft)
    parameters = None if job.parameters is None else job.parameters.reshape(-1)
    cases = replace(job, evidence=evidence, parameters=parameters, weights=None)
    is_direct = job.kind in (Pass.VALUE, Pass.MARGINALS, Pass.ASSIGNMENT)
    part = run(cases if is_direct else replace(cases, kind=Pass.VALUE))
    logs = part.log_value.reshape(sizes[cutset].tolist())
    summed = tuple(np.flatnonzero(~maximized[cutset]).tolist())
    result = blank_result(job, sizes, 0)
    with np.errstate(invalid="ignore"):  # a case that is not done makes the row NaN
        for axis in reversed(summed):
            logs = np.logaddexp.reduce(logs, axis=axis)
    total = result.log_value[0] = logs.max()
    if job.kind == Pass.VALUE:
        return result
    if job.kind == Pass.ASSIGNMENT:
        return replace(result, assignment=part.assignment[[part.log_value.argmax()]])
    shares = np.exp(part.log_value - total) if np.isfinite(total) else np.zeros(len(settings))
    if job.kind == Pass.MARGINALS:
        result.states[:] = shares[shares > 0] @ part.states[shares > 0] if shares.any() else np.nan
        return result
    if job.kind == Pass.COUNTS:
        weight = 1.0 if job.weights is None else job.weights[0]
        return replace(run(replace(cases, weights=weight * shares)), log_value=result.log_value)
    return _draw(cases, shares, result, run)


def _draw(cases: Job, shares: FloatArray, result: Result, run: Callable[[Job], Result]) -> Result:
    if not shares.any():
        return result
    rng = np.random.default_rng(cases.seed)
    drawn = rng.choice(len(shares), cases.draws, p=shares / shares.sum())
    for case in np.unique(drawn).tolist():
        draws, seed = np.flatnonzero(drawn == case), int(rng.integers(2**63))
        part = run(replace(cases.take(slice(case, case + 1)), draws=len(draws), seed=seed))
        result.assignment[draws] = part.assignment
        if np.isnan(part.log_value[0]):
            return replace(part, assignment=np.full_like(result.assignment, UNOBSERVED))
    return result
