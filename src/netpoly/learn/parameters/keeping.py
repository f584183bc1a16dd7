"""Whether a model's numbers say something, and so are kept as the start of learning."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from netpoly.arrays import BoolArray, FloatArray
from netpoly.learn.parameters.priors import Block
from netpoly.learn.slots import Parameters
from netpoly.network import Conditional, Definition

_ROUNDED = 0.0101  # so that 0.33, 0.33, 0.34 is uniform
_ROUNDED_RATIO = 1.2
_SAME = 1e-8


def tables_say_something(definition: Definition, parameters: Parameters) -> bool:
    """Return whether some learnable table is more than a stand-in: uniform, or of equal rows."""
    tables = [
        definition.rows(name).reshape(-1, len(definition.variables[name].states))
        for name, index in definition.weighted_index.items()
        if parameters.free[definition.starts[index]]
    ]
    if not all(_are_equal(rows) for rows in tables):
        return True
    repeated = [rows[0] for rows in tables if len(rows) > 1]
    roots = [rows[0] for rows in tables if len(rows) == 1 and not _is_uniform(rows[0])]
    copied = {row.round(8).tobytes() for row in repeated}
    return any(row.round(8).tobytes() not in copied for row in roots)


def clauses_say_something(blocks: Sequence[Block], parameters: Parameters) -> bool:
    """Return whether the learnable heads have starts that are neither uniform nor all equal."""
    given = parameters.free & ~parameters.unset
    heads, is_uniform = [], True
    for block in blocks:
        values, among = parameters.values[block.slots], given[block.slots]
        own = values[1:][among[1:]]
        if len(own):
            outcomes = values[among] if values[0] > _ROUNDED or len(own) == 1 else own
            is_uniform &= len(outcomes) > 1 and _is_uniform(outcomes)
            heads.append(own)
    if is_uniform:
        return False
    numbers = np.concatenate(heads)
    return len(numbers) == 1 or bool(parameters.unset.any()) or not _are_equal(numbers)


def tying_slots(definition: Definition, hidden: Iterable[str]) -> BoolArray:
    """Return the slots of the stand-ins that leave a hidden variable's states all alike.

    From tables whose rows are equal, EM could never tell those states apart. Any other uniform
    table may well be what its author believes.
    """
    names: set[str] = set()
    for variable in hidden:
        own = [name for name in definition.children[variable] if name in definition.nodes]
        flat = [name for name in own if _has_equal_rows(definition, name)]
        if len(flat) == len(own):
            names.update(flat)
    return slots_of(definition, names) & (definition.parameters > 0)


def slots_of(definition: Definition, names: Iterable[str]) -> BoolArray:
    """Return the slots of some variables' tables. A deterministic node has none."""
    slots = np.zeros(len(definition.parameters), dtype=np.bool_)
    for name in definition.weighted_index.keys() & names:
        index = definition.weighted_index[name]
        slots[definition.starts[index] : definition.starts[index + 1]] = True
    return slots


def _has_equal_rows(definition: Definition, name: str) -> bool:
    if not isinstance(definition.nodes[name], Conditional):
        return False
    rows = definition.rows(name)
    return _are_equal(rows.reshape(-1, rows.shape[-1]))


def _are_equal(rows: FloatArray) -> bool:
    return bool(np.ptp(rows, axis=0).max() <= _SAME)


def _is_uniform(row: FloatArray) -> bool:
    return bool(np.ptp(row) <= _ROUNDED and row.max() <= _ROUNDED_RATIO * row.min())
