"""What the writers of networks share."""

from __future__ import annotations

import math
import re

import numpy as np

from netpoly import limits
from netpoly.arrays import FloatArray
from netpoly.errors import InputError, LimitExceeded, warn
from netpoly.network import Conditional, Definition, NoisyMax, Part, Utility

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

_STEP = re.compile(r"\[([0-9]+)\]\Z")
_AS_WRITTEN = 1e-9  # rows this near one keep their digits, so that a round trip changes nothing


def cannot_hold(format_name: str, name: str, rule: str) -> InputError:
    """Return the error for a name that a format has no way to write."""
    return InputError(
        f"{format_name} cannot hold the name {name!r}: {rule}; rename it, or choose another "
        "format: .npc holds any name, and .bif most"
    )


def with_steps_as_identifiers(definition: Definition) -> Definition:
    """Return a network with `X_3` for each `X[3]`, unless that would make two names equal."""
    names = [*definition.variables, *definition.utilities]
    new = {name: _STEP.sub(r"_\1", name) for name in names}
    changed = next((name for name in names if new[name] != name), None)
    if changed is None or len(set(new.values())) < len(new):
        return definition
    warn(f"a name in this format has no brackets, so {changed} is {new[changed]}, and so on")
    parts: list[Part] = [
        node._replace(child=new[name], parents=tuple(map(new.__getitem__, node.parents)))
        for name, node in definition.nodes.items()
    ]
    parts += [
        utility._replace(name=new[name], parents=tuple(map(new.__getitem__, utility.parents)))
        for name, utility in definition.utilities.items()
    ]
    variables = [each._replace(name=new[name]) for name, each in definition.variables.items()]
    return Definition(variables, parts, definition.name)


def own_rows(definition: Definition, node: Conditional | NoisyMax) -> FloatArray:
    """Return a node's rows so that other tools, which may not rescale them, read them as we do."""
    size = node.values.shape[-1]
    written = node.values.astype(np.float64).reshape(-1, size)
    near_one = abs(written.sum(axis=1, keepdims=True) - 1) <= _AS_WRITTEN
    return np.where(near_one, written, definition.rows(node.child).reshape(-1, size))


def table_rows(definition: Definition, name: str) -> FloatArray:
    """Return the rows of a variable's full table, the last parent changing fastest."""
    node = definition.nodes[name]
    if isinstance(node, Conditional):
        return own_rows(definition, node)
    shape = definition.shape((*node.parents, name))
    if isinstance(node, NoisyMax) and math.prod(shape) > limits.MAX_WRITTEN_OUT_ENTRIES:
        raise LimitExceeded(
            f"the noisy-max node {name!r} has {len(node.parents)} parents, so its full table is "
            f"over the limit of {limits.MAX_WRITTEN_OUT_ENTRIES} entries; .xdsl keeps it compact"
        )
    return definition.table(name).reshape(-1, shape[-1])


def utility_rows(utility: Utility) -> FloatArray:
    """Return a utility's values, with a row over its last parent."""
    return utility.values.reshape(-1, (1, *utility.values.shape)[-1])


def format_rows(rows: FloatArray, separator: str = " ") -> list[str]:
    """Return each row as the shortest decimals that read back as the same doubles."""
    return [separator.join(map(repr, row)) for row in rows.tolist()]


def format_point(point: tuple[float, float], separator: str) -> str:
    """Return a layout position in brackets."""
    return f"({separator.join(str(float(value)).removesuffix('.0') for value in point)})"
