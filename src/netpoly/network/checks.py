"""What makes a network valid."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from netpoly import limits
from netpoly.arrays import BoolArray, FloatArray, IntArray, int_array, offsets_of
from netpoly.errors import InputError, LimitExceeded, suggestion
from netpoly.graph.states import state_index
from netpoly.network.nodes import (
    Conditional,
    Decision,
    Deterministic,
    Earlier,
    Node,
    NoisyMax,
    Numbers,
    Part,
    Potential,
    Utility,
    Variable,
    Weighted,
)

ROW_TOLERANCE = 0.015
"""How far from one a row may sum and still be rescaled: it lets `0.33 0.33 0.33` pass."""

_ROUNDING = 1e-12
_CYCLE_SHOWN = 12
_NAME_SHOWN = 200

Variables: TypeAlias = Mapping[str, Variable]


class InvalidPart(InputError):
    """A fault in one part of a network, and perhaps in one of its rows, for a reader to locate."""

    def __init__(self, cause: str, part: object = None, row: int | None = None) -> None:
        super().__init__(cause)
        self.part = part
        self.row = row


def check_variable(variable: Variable, known: Variables) -> None:
    """Check a variable that is about to join the known ones."""
    name, states = variable.name, variable.states
    if not name:
        raise InvalidPart("a variable has an empty name", variable)
    if name in known:
        raise InvalidPart(f"duplicate variable: {name!r} is declared twice", variable)
    if not states:
        raise InvalidPart(f"{name!r} has no states", variable)
    check_state_count(name, len(states))
    distinct = set(states)
    if "" in distinct:
        raise InvalidPart(f"{name!r} has a state with an empty name", variable)
    if len(distinct) < len(states):
        raise InvalidPart(f"{name!r} has the duplicate state {_repeated(states)!r}", variable)


def check_utility(utility: Utility, variables: Variables, others: Mapping[str, Utility]) -> None:
    """Check the name of a utility that is about to join the others."""
    if not utility.name:
        raise InvalidPart("a utility has an empty name", utility)
    if utility.name in variables or utility.name in others:
        raise InvalidPart(f"duplicate name: {utility.name!r} is declared twice", utility)


def check_state_count(name: str, count: int) -> None:
    """Refuse a variable with too many states."""
    if count > limits.MAX_STATES:
        raise LimitExceeded(f"{name!r} has {count} states, over the limit of {limits.MAX_STATES}")


def check_table_size(what: str, shape: Sequence[int]) -> None:
    """Refuse a full table that is too large, before it is made."""
    if len(shape) > limits.MAX_TABLE_VARIABLES:
        raise LimitExceeded(
            f"{what} spans {len(shape)} variables, "
            f"over the limit of {limits.MAX_TABLE_VARIABLES} for a full table"
        )
    if math.prod(shape) > limits.MAX_TABLE_ENTRIES:
        raise LimitExceeded(
            f"{what} needs {math.prod(shape)} entries, over the limit of {limits.MAX_TABLE_ENTRIES}"
        )


def shape_of(names: Sequence[str], variables: Variables, part: object = None) -> tuple[int, ...]:
    """Return the numbers of states of some distinct, known variables."""
    try:
        shape = tuple([len(variables[name].states) for name in names])
    except KeyError as error:
        name = str(*error.args)[:_NAME_SHOWN]
        raise InvalidPart(f"unknown variable {name!r}{suggestion(name, variables)}", part) from None
    if len(set(names)) < len(names):
        raise InvalidPart(f"{_repeated(names)!r} appears twice in one table", part)
    return shape


def state_number(variable: Variable, state: object) -> int:
    """Return the number of a variable's state."""
    return state_index(variable.name, variable.states, state)


def check_shape(factor: Part, variables: Variables) -> None:
    """Check that a factor's variables exist and that its array fits them."""
    if isinstance(factor, Potential):
        expected = shape_of(factor.scope, variables, factor)
    elif isinstance(factor, Utility):
        expected = shape_of(factor.parents, variables, factor)
        if not np.isfinite(factor.values).all():
            raise InvalidPart(f"{describe(factor)} must hold finite numbers", factor)
    elif factor.child in factor.parents:
        raise InvalidPart(f"the network has a cycle: {factor.child!r} is its own parent", factor)
    else:
        expected = shape_of((*factor.parents, factor.child), variables, factor)
    if isinstance(factor, Decision | Earlier):
        return
    if isinstance(factor, NoisyMax):
        *sizes, size = expected
        if len(factor.absent) != len(sizes) or not all(
            0 <= state < count for state, count in zip(factor.absent, sizes, strict=True)
        ):
            raise InvalidPart(f"each parent of {factor.child!r} needs an absent state", factor)
        expected = (sum(sizes) - len(sizes) + 1, size)
    else:
        check_table_size(describe(factor), expected)
    array: Numbers
    if isinstance(factor, Deterministic):
        array, size, expected = factor.outcomes, expected[-1], expected[:-1]
        if not ((array >= 0) & (array < size)).all():
            raise InvalidPart(f"an outcome of {factor.child!r} is not one of its states", factor)
    else:
        array = factor.values
    if array.shape != expected:
        raise InvalidPart(f"{describe(factor)} has shape {array.shape}, not {expected}", factor)


def is_placeholder(factor: Weighted) -> bool:
    """Return whether a node's numbers are all 0 or all -1, as editors write a table left blank."""
    if isinstance(factor, Potential) or (first := factor.values.item(0)) not in (0, -1):
        return False
    return bool((factor.values == first).all())


def filled(factor: Weighted) -> Weighted:
    """Return a factor, with uniform rows if it is a placeholder."""
    if not is_placeholder(factor):
        return factor
    return factor._replace(values=np.full(factor.values.shape, 1 / factor.values.shape[-1]))


def rescaled(factors: Sequence[Weighted], variables: Variables) -> tuple[FloatArray, IntArray]:
    """Return the factors' numbers end to end with each row summing to one, and the rows' offsets.

    Potentials, which never come together with other factors, have no rows.
    """
    values = np.concatenate(
        [np.empty(0), *(factor.values for factor in factors)],
        axis=None,
        dtype=np.float64,
        casting="unsafe",
    )
    starts = offsets_of([factor.values.size for factor in factors])

    def fault(entry: int, cause: str) -> InvalidPart:
        index = int(np.searchsorted(starts, entry, side="right")) - 1
        factor = factors[index]
        if isinstance(factor, Potential):
            return InvalidPart(f"{describe(factor)} {cause}", factor)
        row = int(entry - starts[index]) // factor.values.shape[-1]
        return InvalidPart(f"{describe_row(factor, row, variables)} {cause}", factor, row)

    if not (values.min(initial=0) >= 0 and values.max(initial=0) < np.inf):
        entry = int(np.argmin((values >= 0) & (values < np.inf)))
        raise fault(entry, f"holds {values[entry]}; numbers must be finite and not negative")
    nodes = [factor for factor in factors if not isinstance(factor, Potential)]
    if not nodes:
        return values, int_array()
    widths = int_array([node.values.shape[-1] for node in nodes])
    heights = np.diff(starts) // widths
    lengths = np.repeat(widths, heights)
    rows = offsets_of(lengths)
    with np.errstate(over="ignore"):
        sums = np.add.reduceat(values, rows[:-1])
    counts = np.repeat([isinstance(node, Conditional) and node.counts for node in nodes], heights)
    valid = is_near_one(sums) | (counts & (sums > 0) & (sums < np.inf))
    if not valid.all():
        row = int(np.argmin(valid))
        raise fault(int(rows[row]), f"sums to {sums[row]:.6g}, not 1")
    values /= np.repeat(sums, lengths)
    return values, rows


def is_near_one(sums: FloatArray) -> BoolArray:
    """Return which sums of rows are one, but for rounding."""
    return abs(sums - 1) <= ROW_TOLERANCE + _ROUNDING


def parents_first(nodes: Mapping[str, Node]) -> tuple[str, ...]:
    """Return the names with each after its parents, otherwise keeping their order."""
    done: dict[str, None] = {}
    for start in nodes:
        path = {} if start in done else {start: iter(nodes[start].parents)}
        while path:
            name, parents = path.popitem()
            parent = next((parent for parent in parents if parent not in done), None)
            if parent is None:
                done[name] = None
                continue
            path[name] = parents
            if parent in path:
                cycle = [parent, *reversed(list(path)[list(path).index(parent) :])]
                shown = cycle[:_CYCLE_SHOWN] + ["..."] * (len(cycle) > _CYCLE_SHOWN)
                raise InvalidPart(f"the network has a cycle: {' -> '.join(shown)}", nodes[parent])
            path[parent] = iter(nodes[parent].parents)
    return tuple(done)


def causes(node: NoisyMax, variables: Variables) -> list[dict[str, str]]:
    """Return the parent's state that each row is for. The leak, which is last, has none."""
    pairs = zip(node.parents, node.absent, strict=True)
    present = [
        {parent: state}
        for parent, absent in pairs
        for number, state in enumerate(variables[parent].states)
        if number != absent
    ]
    return [*present, {}]


def configuration(names: Sequence[str], row: int, variables: Variables) -> dict[str, str]:
    """Return the joint state number `row` of some variables, the last changing fastest."""
    states = {}
    for name in reversed(names):
        row, state = divmod(row, len(variables[name].states))
        states[name] = variables[name].states[state]
    return {name: states[name] for name in names}


def describe(factor: Part) -> str:
    """Return the words for a factor in a message."""
    if isinstance(factor, Potential):
        return f"the potential over ({', '.join(factor.scope)})"
    if isinstance(factor, Utility):
        return f"the utility {factor.name!r}"
    return f"the table of {factor.child!r}"


def describe_row(node: Conditional | NoisyMax, row: int, variables: Variables) -> str:
    """Return the words for a row in a message."""
    if isinstance(node, NoisyMax):
        condition = describe_states(causes(node, variables)[row])
    else:
        condition = describe_states(configuration(node.parents, row, variables))
    if condition:
        return f"the row of {node.child!r} for {condition}"
    return f"the leak of {node.child!r}" if isinstance(node, NoisyMax) else describe(node)


def describe_states(states: Mapping[str, str]) -> str:
    """Return "A=a, B=b"."""
    return ", ".join(f"{name}={state}" for name, state in states.items())


def _repeated(names: Sequence[str]) -> str:
    return Counter(names).most_common(1)[0][0]
