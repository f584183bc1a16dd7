"""Tables of costs, whose sum is to be made least."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netpoly.arrays import BoolArray, Buffer, FloatArray, IntArray, int_array, offsets_of, ranges
from netpoly.graph.tables import Tables

_NOT_INDEXED = (int_array(),) * 4


class CostNetwork(NamedTuple):
    """A setting costs `floor[0]`, plus its entries in `unary` and in each table.

    No cost but the floor is negative, so that is a bound. A state that costs infinity is *dead*.
    Once a problem has been reduced, scopes are sorted and the last four fields index them.

    Attributes:
        unary: By state, from `state_offsets[variable]`.
        scopes, costs: Laid out as the scopes and slots of `Tables` are.
        owners, strides: By place in `scopes`, its table and the step between its states there.
        uses: The places of each variable in `scopes`, from `use_offsets[variable]`.
    """

    variable_count: int
    table_count: int
    floor: Buffer
    sizes: Buffer
    state_offsets: Buffer
    unary: Buffer
    scope_offsets: Buffer
    scopes: Buffer
    entry_offsets: Buffer
    costs: Buffer
    owners: Buffer
    strides: Buffer
    use_offsets: Buffer
    uses: Buffer

    @property
    def work(self) -> int:
        """About how many multiply-adds' time one pass over the tables takes."""
        visits = int(np.diff(self.entry_offsets) @ np.diff(self.scope_offsets))
        return visits + 10 * len(self.scopes) + 10 * len(self.unary)

    @property
    def memory(self) -> int:
        """Its bytes."""
        return sum(field.nbytes for field in self[2:])

    @property
    def is_only_constraints(self) -> bool:
        """Whether its tables forbid some settings, and all others cost the same."""
        parts = self.costs, self.unary
        return bool(self.costs.any() and all(((p == 0) | (p == np.inf)).all() for p in parts))

    def cost_of(self, states: IntArray) -> float:
        """Return the cost of a setting."""
        unary = self.unary[self.state_offsets[:-1] + states]
        return float(self.floor[0] + unary.sum() + self.costs[self.entries_at(states)].sum())

    def entries_at(self, states: IntArray) -> IntArray:
        """Return where each table has its entry for a setting."""
        places = np.bincount(self.owners, states[self.scopes] * self.strides, self.table_count)
        entries: IntArray = self.entry_offsets[:-1] + places.astype(np.int64)
        return entries

    def without(self, dead: BoolArray) -> CostNetwork:
        """Return a view with some more states dead. Reduce it before anything writes to it."""
        return self._replace(unary=np.where(dead, np.inf, self.unary))

    def fixing(self, fixed: BoolArray, states: IntArray) -> CostNetwork:
        """Return such a view in which some variables keep only the state that a setting has."""
        dead = np.repeat(fixed, self.sizes)
        dead[self.state_offsets[:-1] + states] = False
        return self.without(dead)

    def around(self, members: BoolArray) -> BoolArray:
        """Return which variables share a table with some."""
        touched = np.zeros(self.table_count, np.bool_)
        touched[self.owners[members[self.scopes]]] = True
        near = members.copy()
        near[self.scopes[touched[self.owners]]] = True
        return near

    def part(self, members: BoolArray) -> CostNetwork:
        """Return the problem of some variables that share no table with the others."""
        held = members[self.scopes[self.scope_offsets[:-1]]]
        lengths = np.diff(self.entry_offsets)[held]
        return _packed(
            0.0,
            self.sizes[members],
            self.unary[np.repeat(members, self.sizes)],
            offsets_of(np.diff(self.scope_offsets)[held]),
            (np.cumsum(members) - 1)[self.scopes[held[self.owners]]],
            offsets_of(lengths),
            self.costs[ranges(self.entry_offsets[:-1][held], lengths)],
        )


def problem_of(tables: Tables, values: FloatArray, likelihoods: FloatArray) -> CostNetwork:
    """Return the costs of some values of the tables' entries, and of all states side by side."""
    layout = tables.scope_offsets, tables.scopes, tables.entry_offsets
    with np.errstate(divide="ignore"):
        problem = _packed(0.0, tables.sizes, -np.log(likelihoods), *layout, -np.log(values))
    return levelled(problem)


def levelled(problem: CostNetwork) -> CostNetwork:
    """Overwrite a problem so that each table's and variable's least cost is 0, and return it."""
    for part, offsets in (
        (problem.costs, problem.entry_offsets),
        (problem.unary, problem.state_offsets),
    ):
        least = np.minimum.reduceat(part, offsets[:-1])
        part -= np.repeat(np.where(least < np.inf, least, 0.0), np.diff(offsets))
        problem.floor[0] += least.sum()
    return problem


def _packed(floor: float, sizes: IntArray, unary: FloatArray, *tables: Buffer) -> CostNetwork:
    counts = len(sizes), len(tables[0]) - 1
    fields = (*counts, np.array([floor]), sizes, offsets_of(sizes), unary, *tables, *_NOT_INDEXED)
    return CostNetwork._make(fields)
