"""The upward pass of a tape in unbounded integers, for when rounding would decide an answer."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from netpoly.circuit.tape import Tape


def integer_value(tape: Tape, entries: Sequence[int]) -> int:
    """Return f with every indicator at 1, given a value for each entry of the tape's tables."""
    sizes, scopes = tape.tables.sizes.tolist(), tape.scopes
    ones = np.ones(tape.tables.sizes[tape.indicators].sum() + 1, dtype=object)
    leaves = tape.leaf_values(np.array(entries, dtype=object), ones, ones[:1])
    tensors = dict(enumerate(leaves))
    for step in tape.contractions:
        left, right = (
            (leaves[tensor] if tensor == tape.one else tensors.pop(tensor)).reshape(
                [*(sizes[v] if v in scopes[tensor] else 1 for v in step.union), 1]
            )
            for tensor in (step.left, step.right)
        )
        dropped = tuple(axis for axis, v in enumerate(step.union) if v not in scopes[step.result])
        tensors[step.result] = (np.maximum if step.maximize else np.add).reduce(
            left * right, dropped
        )
    return math.prod(int(tensors[root].item()) for root in tape.roots)
