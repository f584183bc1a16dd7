"""A model as a polynomial: the sum, over all assignments, of the product of its factors.

Variables and their states are numbered from 0. A factor holds no numbers, only *slots* of the
graph's one parameter vector, so factors that share a slot are tied.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from netpoly.arrays import FloatArray, IntArray
from netpoly.memo import Memo

ZERO = 0
"""The slot that always holds 0. Unlike a parameter of value 0, it is never learned or varied."""

ONE = 1
"""The slot that always holds 1."""

FIRST_SLOT = 2
"""The first slot that holds a parameter."""


class Literal(NamedTuple):
    """A variable read through a map: its state `s` counts as `levels[s]`, with 0 for false."""

    variable: int
    levels: tuple[int, ...]


class Table(NamedTuple):
    """A dense factor. `slots` has one axis for each of the distinct variables of `scope`.

    A conditional table defines the last variable of its scope: it sums to one along that axis.
    Any other table is a potential.
    """

    scope: tuple[int, ...]
    slots: IntArray
    conditional: bool = True


class Gate(NamedTuple):
    """Defines `output` as the highest level among `inputs` or, in a conjunction, the lowest.

    Over levels 0 and 1 that is OR or AND; over more it is the MAX of a noisy-max node. Cost is
    linear in the number of inputs. With none, an OR is 0 and an AND is the output's last state.
    """

    output: int
    inputs: tuple[Literal, ...]
    conjunction: bool = False


class Choice(NamedTuple):
    """Defines `variable` as a draw with one slot a state, if every literal of `guard` is true.

    Otherwise the variable is in state 0, "no head", with weight exactly 1. Cost is exponential in
    the length of the guard, so a long body goes through a gate.
    """

    variable: int
    slots: tuple[int, ...]
    guard: tuple[Literal, ...] = ()


Factor: TypeAlias = Table | Gate | Choice


@dataclass(frozen=True, eq=False)
class Graph:
    """Variables, factors and parameters. Each world is exactly one assignment of non-zero weight.

    At most one factor defines a variable. Definitions may form a cycle if the cycle as a whole
    sums to one, as the guards of a cyclic program do. Where they do not, list parents first.

    Attributes:
        sizes: The number of states of each variable.
        parameters: The non-negative value of each slot, starting with 0 and 1.
        distributions: Slots `distributions[r]` to `distributions[r + 1]` (exclusive) sum to one:
            they are a table row or the outcomes of a clause. Empty if there are none.
        is_program: Whether it is a program's. One line can be hopeless, so searches end sooner.
        derived: What has been worked out from the structure alone, such as orders and tapes.
    """

    sizes: IntArray
    factors: tuple[Factor, ...]
    parameters: FloatArray
    distributions: IntArray
    is_program: bool = False
    derived: Memo[Any] = field(default_factory=partial(Memo, 8), init=False, repr=False)

    def with_parameters(self, parameters: FloatArray) -> Graph:
        """Return the same structure with other numbers. Its circuits reuse this one's plans."""
        graph = object.__new__(Graph)
        vars(graph).update(vars(self), parameters=parameters)
        return graph


def scope_of(factor: Factor) -> tuple[int, ...]:
    """Return a factor's variables, ending with the one that it defines."""
    if isinstance(factor, Table):
        return factor.scope
    literals = factor.inputs if isinstance(factor, Gate) else factor.guard
    return (*[literal.variable for literal in literals], factor[0])


def renumbered(factor: Factor, number: Callable[[int], int]) -> Factor:
    """Return a factor over other variables."""
    if isinstance(factor, Table):
        return Table(tuple(map(number, factor.scope)), factor.slots, factor.conditional)
    literals = factor.inputs if isinstance(factor, Gate) else factor.guard
    moved = tuple([Literal(number(variable), levels) for variable, levels in literals])
    if isinstance(factor, Gate):
        return Gate(number(factor.output), moved, factor.conjunction)
    return Choice(number(factor.variable), factor.slots, moved)


def with_slots(factor: Factor, slots: IntArray) -> Factor:
    """Return a factor with each slot `s` replaced by `slots[s]`."""
    if isinstance(factor, Table):
        return Table(factor.scope, slots[factor.slots], factor.conditional)
    if isinstance(factor, Choice):
        return Choice(factor.variable, tuple(map(slots.item, factor.slots)), factor.guard)
    return factor


def certain_slots(states: int | IntArray, size: int) -> IntArray:
    """Return rows of `size` slots, each certain of one of `states`."""
    return np.where(np.equal.outer(states, np.arange(size)), ONE, ZERO)
