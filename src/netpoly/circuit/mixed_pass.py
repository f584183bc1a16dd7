"""Bounds on a MAP with each state of each target, from one pass up a tape and one down.

Each variable is summed or maximised by its own kind in both directions. In whatever order that
happens, the result is at least what summing first would give (Yuan and Hansen, 2009).
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.circuit.tape import Tape
from netpoly.circuit.task import Task, likelihoods


def state_bounds(tape: Tape, task: Task) -> FloatArray:
    """Return log bounds for one row, by state of the targets, whose indicators come first."""
    sizes, scopes = tape.tables.sizes.tolist(), tape.scopes
    is_maximized = task.maximized.tolist()

    def spread(logs: FloatArray, tensor: int, union: Sequence[int]) -> FloatArray:
        return logs.reshape([sizes[v] if v in scopes[tensor] else 1 for v in union])

    def reduced(logs: FloatArray, union: Sequence[int], kept: Collection[int]) -> FloatArray:
        for takes_max, combine in enumerate((np.logaddexp, np.maximum)):
            for axis, variable in enumerate(union):
                if variable not in kept and is_maximized[variable] == takes_max:
                    logs = combine.reduce(logs, axis, keepdims=True)
        return logs

    values = _leaves(tape, task)
    for result, left, right, union, _ in tape.contractions:
        product = spread(values[left], left, union) + spread(values[right], right, union)
        values.append(reduced(product, union, scopes[result]))
    total = sum(values[root].item() for root in tape.roots)
    if total == -np.inf:
        return np.full(tape.tables.sizes[task.job.targets].sum(), total)
    outside = {root: total - values[root] for root in tape.roots}
    for result, left, right, union, _ in reversed(tape.contractions):
        above, extents = spread(outside.pop(result), result, union), [sizes[v] for v in union]
        for own, other in ((left, right), (right, left)):
            if own >= len(tape.tables):
                product = np.empty(extents)
                np.add(above, spread(values[other], other, union), product)
                outside[own] = reduced(product, union, scopes[own])
    targets = range(len(tape.tables), len(tape.tables) + len(task.job.targets))
    return np.concatenate([outside[leaf].ravel() + values[leaf] for leaf in targets])


def _leaves(tape: Tape, task: Task) -> list[FloatArray]:
    sizes = tape.tables.sizes
    with np.errstate(divide="ignore"):
        entries = np.log(task.entries.values[0])
        indicators = np.log(likelihoods(task.job.evidence, tape.indicators, sizes)[0])
    return tape.leaf_values(entries, indicators, np.zeros(1))
