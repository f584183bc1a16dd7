"""What must hold of a job before kernels, which check no bounds, may run it."""

from __future__ import annotations

import numpy as np

from netpoly.circuit.protocol import Job
from netpoly.errors import InputError
from netpoly.graph import Graph


def check_job(job: Job, graph: Graph) -> None:
    """Raise InputError unless a job's variables, states and shapes fit a graph."""
    evidence, sizes, rows = job.evidence, graph.sizes, len(job.evidence)
    named = np.concatenate([evidence.variables, job.targets, [*evidence.soft, 0]])
    if named.view(np.uint64).max() >= max(len(sizes), 1):  # a negative number is then huge
        raise InputError(f"the job names a variable that is not among the graph's {len(sizes)}")
    _check_shape("evidence", evidence.states.shape, (rows, len(evidence.variables)))
    if (evidence.states.max(axis=0) >= sizes[evidence.variables]).any():
        raise InputError("the evidence has a state that its variable lacks")
    for variable, table in evidence.soft.items():
        _check_shape("a likelihood", table.shape, (rows, sizes[variable]), (1, sizes[variable]))
    if job.parameters is not None:
        slots = len(graph.parameters)
        _check_shape("parameters", job.parameters.shape, (slots,), (rows, slots), (1, slots))
    if job.weights is not None:
        _check_shape("weights", job.weights.shape, (rows,))


def _check_shape(name: str, shape: tuple[int, ...], *allowed: tuple[int, ...]) -> None:
    if shape not in allowed:
        raise InputError(f"{name} must have the shape {tuple(map(int, allowed[0]))}, not {shape}")
