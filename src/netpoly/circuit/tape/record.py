"""A laid-out tape, as Python reads it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from netpoly import costs
from netpoly.arrays import Buffer, IntArray, offsets_of
from netpoly.circuit.tape.annealing import anneal, new_tree
from netpoly.circuit.tape.layout import FLAG_BITS, IN_RESULT, REUSED_ENTRIES, Layout
from netpoly.graph.greedy import Scopes
from netpoly.graph.tables import Tables
from netpoly.native.machine_code import Kernel

ANNEAL = Kernel(anneal, compile_seconds=2)

_FRAGMENTS = 2  # freed room is not always where the next tensor fits


class Shape(NamedTuple):
    """How large a tape is. Figures are infinite for one that is too wide to lay out.

    Attributes:
        tables: How many it has.
        width: One less than the most variables in a contraction.
        largest_union: The multiply-adds of the largest contraction.
        work: The multiply-adds of one upward pass.
        entries: The total size of all tensors.
        peak: The room that they take if each is freed once it is used.
    """

    tables: int
    width: float
    largest_union: float
    work: float
    entries: float
    peak: float


class Contraction(NamedTuple):
    """`result` is `left * right` over the variables of `union`, with those that it lacks summed
    out or, under `maximize`, maximised out. The first three are numbers of tensors."""

    result: int
    left: int
    right: int
    union: tuple[int, ...]
    maximize: bool


@dataclass(frozen=True, eq=False)
class Tape:
    """Contractions that reduce some leaves to scalars, the `roots`, whose product is f.

    Tensors are numbered: the tables, a vector of indicators for each variable of `indicators`,
    the scalar `one`, then the results. No tensor has an axis for a variable with one state.

    Attributes:
        work: Multiply-adds of one upward pass; infinite if the tape is too wide to lay out, and
            then nothing else about it holds.
        leaves: The scopes of the tables and the indicators.
    """

    tables: Tables
    indicators: IntArray
    layout: Layout
    work: float
    leaves: Scopes

    @property
    def one(self) -> int:
        """The number of the constant tensor 1, and of the leaves before it."""
        return len(self.tables) + len(self.indicators)

    @property
    def tensor_count(self) -> int:
        """The number of tensors."""
        return int(self.layout.tensor_count[0])

    @cached_property
    def shape(self) -> Shape:
        """Its size."""
        if self.work == math.inf:
            return Shape(len(self.tables), *[math.inf] * 5)
        layout, results = self.layout, slice(self.one + 1, self.tensor_count)
        axes = np.diff(layout.union_offsets[results.start : results.stop + 1])
        sizes = layout.sizes[: results.stop]
        made, entries = np.where(sizes >= REUSED_ENTRIES, sizes, 0.0), float(sizes.sum())
        made[: results.start] = 0.0
        used = made[layout.left[results]] + made[layout.right[results]]
        alive = ((made[results] - used).cumsum() + used).max(initial=0)
        return Shape(
            tables=len(self.tables),
            width=int(axes.max(initial=1)) - 1,
            largest_union=float(layout.union_sizes[results].max(initial=1)),
            work=self.work,
            entries=entries,
            peak=min(entries - made.sum() + _FRAGMENTS * alive, entries),
        )

    @cached_property
    def scopes(self) -> list[tuple[int, ...]]:
        """The variables of each tensor's axes, outermost first. All agree on their order."""
        layout = self.layout
        offsets = layout.axis_offsets[: self.tensor_count + 1]
        return _split(layout.variable_at[layout.axes[: offsets[-1]]], offsets)

    @cached_property
    def contractions(self) -> list[Contraction]:
        """The steps of the upward pass."""
        layout, results = self.layout, slice(self.one + 1, self.tensor_count)
        offsets = layout.union_offsets[results.start : results.stop + 1]
        return list(
            map(
                Contraction,
                range(results.start, results.stop),
                layout.left[results].tolist(),
                layout.right[results].tolist(),
                _split(layout.variable_at[layout.union[: offsets[-1]] >> FLAG_BITS], offsets),
                (layout.takes_max[results] != 0).tolist(),
            )
        )

    @cached_property
    def roots(self) -> list[int]:
        """The scalars that no contraction uses."""
        is_scalar = np.diff(self.layout.axis_offsets[: self.tensor_count + 1]) == 0
        is_scalar[self.one] = False
        roots: list[int] = np.flatnonzero(is_scalar).tolist()
        return roots

    def annealed(
        self, work: float, seed: int, roles: IntArray, write_cost: float, sums_rows: bool = False
    ) -> Tape:
        """Spend some work on a better tree. The new tape takes over this one's layout.

        See `annealing.Tree` for the other arguments.
        """
        sweeps = int(work / costs.MOVE_WORK / (self.tensor_count - self.one))
        tree = new_tree(self.layout, roles, write_cost, sums_rows)
        seconds = work * costs.WORK_SECONDS * costs.INTERPRETER_FACTOR
        found = ANNEAL.run(seconds, self.leaves, self.one, self.layout, tree, sweeps, seed)
        return replace(self, work=found)

    @property
    def order(self) -> IntArray:
        """The variables as the tape drops them, after those with one state."""
        layout = self.layout
        axes = layout.union[: layout.union_offsets[self.tensor_count]]
        dropped = layout.variable_at[axes[axes & IN_RESULT == 0] >> FLAG_BITS]
        return np.append(np.flatnonzero(self.tables.sizes == 1), dropped)

    def leaf_values(self, entries: Buffer, indicators: Buffer, one: Buffer) -> list[Buffer]:
        """Return each leaf, flat, given values by entry and by indicator along the first axis."""
        tables = [entries[positions.ravel()] for positions in self._leaf_entries]
        spans = pairwise(offsets_of(self.tables.sizes[self.indicators]).tolist())
        return [*tables, *[indicators[start:end] for start, end in spans], one]

    def leaf_entries(self, table: int) -> IntArray:
        """Return a table's positions in `tables.slots`, with the axes of its tensor."""
        return self._leaf_entries[table]

    @cached_property
    def _leaf_entries(self) -> list[IntArray]:
        tables, sizes = self.tables, self.tables.sizes.tolist()
        positions = np.arange(len(tables.slots))
        written = _split(tables.scopes, tables.scope_offsets)
        spans = pairwise(tables.entry_offsets.tolist())
        leaves = []
        for scope, axes, (start, end) in zip(written, self.scopes, spans, strict=False):
            varying = [variable for variable in scope if sizes[variable] > 1]
            shaped = positions[start:end].reshape([sizes[variable] for variable in varying])
            leaves.append(shaped.transpose([varying.index(variable) for variable in axes]))
        return leaves


def _split(values: IntArray, offsets: IntArray) -> list[tuple[int, ...]]:
    flat = tuple(values.tolist())
    return [flat[start:end] for start, end in pairwise(offsets.tolist())]
