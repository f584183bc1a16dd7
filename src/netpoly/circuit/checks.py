"""What must hold of a job before kernels, which check no bounds, may run it."""

from __future__ import annotations

import numpy as np

from netpoly.arrays import IntArray
from netpoly.circuit.protocol import Job
from netpoly.errors import InputError


def check_job(job: Job, sizes: IntArray, slots: int) -> None:
    """Raise InputError unless a job fits variables of these sizes, and so many parameter slots."""
    evidence, rows = job.evidence, len(job.evidence)
    named = np.concatenate([evidence.variables, job.targets, [*evidence.soft, 0]])
    greatest = np.maximum.reduce(named.view(np.uint64))  # a negative number is then huge
    if greatest >= max(len(sizes), 1):
        raise InputError(f"the job names a variable that is not among the graph's {len(sizes)}")
    _check_shape("evidence", evidence.states.shape, (rows, len(evidence.variables)))
    highest = evidence.states if rows < 2 else evidence.states.max(axis=0)
    if np.count_nonzero(highest >= sizes[evidence.variables]):
        raise InputError("the evidence has a state that its variable lacks")
    if job.maximize and not job.traits.may_maximize:
        raise InputError(f"a pass of the kind {job.kind.name} cannot maximize")
    for variable, table in evidence.soft.items():
        size = sizes.item(variable)
        _check_shape("a likelihood", table.shape, (rows, size), (1, size))
    if evidence.soft:
        _check_range("a likelihood", *evidence.soft_range)
    if job.parameters is not None:
        _check_shape("parameters", job.parameters.shape, (slots,), (rows, slots), (1, slots))
        _check_range("parameters", job.parameters.min(initial=0), job.parameters.max(initial=0))
    if job.weights is not None:
        _check_shape("weights", job.weights.shape, (rows,))
        if job.weights.min(initial=0) < 0:
            raise InputError("weights must not be negative")


def _check_range(name: str, least: float, most: float) -> None:
    if not 0 <= least <= most < np.inf:
        raise InputError(f"{name} must be finite and not negative")


def _check_shape(name: str, shape: tuple[int, ...], *allowed: tuple[int, ...]) -> None:
    if shape not in allowed:
        raise InputError(f"{name} must have the shape {tuple(map(int, allowed[0]))}, not {shape}")
