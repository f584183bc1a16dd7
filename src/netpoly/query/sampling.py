"""Exact, seeded draws from the prior and the posterior."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from netpoly.arrays import FloatArray, IntArray, StateArray
from netpoly.circuit import Job, Pass
from netpoly.errors import InputError, check_number
from netpoly.graph import Table
from netpoly.graph.tables import Tables
from netpoly.query.assignments import Assignments
from netpoly.query.case import Case

# A chunk's size depends on the model alone, so that a seed gives the same rows on any machine.
_CHUNK_ROWS = 2**14
_CHUNK_CELLS = 2**25


def sample(case: Case, names: Sequence[str], count: int, seed: int = 0) -> Iterator[Assignments]:
    """Yield `count` independent draws of some names given the evidence, in one or more chunks."""
    if not names:
        raise InputError("there is nothing to sample; name some queries")
    check_number("the number of samples", count)
    check_number("the seed", seed)
    states = case.states(names)
    if case.lowered.lowering_work and case.circuits.settings.compiler == "auto":
        from netpoly.query.worlds.samples import kept_worlds

        if (chunks := kept_worlds(case, names, count, seed)) is not None:
            yield from (Assignments(states, codes) for codes in chunks)
            return
    graph, targets = case.lowered.graph, case.variables(names)
    steps = None if case.observed or case.soft else _forward_steps(case.circuit.tables, targets)
    rng = np.random.default_rng(seed)
    chunk = max(1, min(_CHUNK_ROWS, _CHUNK_CELLS // len(graph.sizes)))
    for start in range(0, max(count, 1), chunk):
        case.circuits.settings.progress("sampling", start, count)
        rows = min(chunk, count - start)
        if steps is None:
            job = Job(
                Pass.SAMPLE,
                case.evidence,
                targets,
                draws=max(rows, 1),
                seed=int(rng.integers(2**31)),
            )
            yield Assignments(states, case.run(job).assignment[:rows])
        else:
            yield Assignments(states, _draw_forward(steps, targets, rows, rng))


class _Step(NamedTuple):
    """How to draw one variable.

    Attributes:
        strides: How far a state of each parent moves in `bounds`.
        bounds: The running total of each row, padded with ones to `width`, a power of two.
    """

    variable: int
    parents: tuple[int, ...]
    strides: list[int]
    width: int
    bounds: FloatArray


def _forward_steps(tables: Tables, targets: IntArray) -> list[_Step] | None:
    """Return steps for the targets and their ancestors, or None if the model has no such order."""
    if (tables.children < 0).any():
        return None
    by_child = {table.scope[-1]: table for table in map(tables.table, range(len(tables)))}
    parents: dict[int, tuple[int, ...]] = {}
    pending = targets.tolist()
    while pending:
        if (variable := pending.pop()) not in parents:
            parents[variable] = by_child[variable].scope[:-1]
            pending += parents[variable]
    try:
        order = list(TopologicalSorter(parents).static_order())
    except CycleError:
        return None
    return [_step(by_child[variable], tables.parameters) for variable in order]


def _step(table: Table, parameters: FloatArray) -> _Step:
    *sizes, size = table.slots.shape
    width = 1 << (size - 1).bit_length()
    totals = np.cumsum(parameters[table.slots], axis=-1)
    bounds = np.ones((*sizes, width))
    bounds[..., :size] = totals / totals[..., -1:]  # exactly 1 at the end, so no zero is drawn
    strides = [stride // bounds.itemsize for stride in bounds.strides[:-1]]
    return _Step(table.scope[-1], table.scope[:-1], strides, width, bounds.ravel())


def _draw_forward(
    steps: Sequence[_Step], targets: IntArray, count: int, rng: np.random.Generator
) -> StateArray:
    drawn = np.empty((len(steps), count), dtype=np.int16)
    lines = {step.variable: line for step, line in zip(steps, drawn, strict=True)}
    uniform, bound = np.empty(count), np.empty(max(count, 1))
    for variable, parents, strides, width, bounds in steps:
        # Narrow integers make the arithmetic on places several times cheaper.
        integer: Any = np.int16 if len(bounds) < 2**15 else np.int32
        place = np.zeros(count if parents else 1, dtype=integer)
        for parent, stride in zip(parents, strides, strict=True):
            place += lines[parent] * integer(stride)
        rng.random(out=uniform)
        jump = width // 2
        while jump:  # a binary search in every row at once
            reached = bounds[jump - 1 :].take(place, mode="clip", out=bound[: len(place)])
            place = place + (reached <= uniform) * integer(jump)
            jump //= 2
        lines[variable][:] = place & (width - 1)
    return np.array([lines[variable] for variable in targets.tolist()]).T
