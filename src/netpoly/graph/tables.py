"""A graph as nothing but dense tables in flat arrays: what compilers and kernels read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from netpoly.arrays import FloatArray, IntArray, int_array, offsets_of
from netpoly.graph.factors import ONE, Table


@dataclass(frozen=True, eq=False)
class Tables:
    """Every variable lies in some table.

    Attributes:
        sizes: States of each variable: the graph's own, then the links of split gates.
        scopes: The variables of table `t`, from `scope_offsets[t]` to `scope_offsets[t + 1]`.
        slots: Its entries in row-major order, from `entry_offsets[t]` to `entry_offsets[t + 1]`.
        children: The variable that each table defines (the last of its scope), or -1.
    """

    sizes: IntArray
    scope_offsets: IntArray
    scopes: IntArray
    entry_offsets: IntArray
    slots: IntArray
    children: IntArray
    parameters: FloatArray

    @classmethod
    def pack(cls, sizes: IntArray, tables: Sequence[Table], parameters: FloatArray) -> Tables:
        """Lay some tables end to end."""
        return cls(
            sizes=sizes,
            scope_offsets=offsets_of([len(table.scope) for table in tables]),
            scopes=int_array([variable for table in tables for variable in table.scope]),
            entry_offsets=offsets_of([table.slots.size for table in tables]),
            slots=np.concatenate([int_array(), *(table.slots for table in tables)], axis=None),
            children=int_array([table.scope[-1] if table.conditional else -1 for table in tables]),
            parameters=parameters,
        )

    def __len__(self) -> int:
        return len(self.children)

    def __iter__(self) -> Iterator[Table]:
        """Yield every table as a view, far more quickly than `table` gives them."""
        scopes, extents = self.scopes.tolist(), self.sizes[self.scopes].tolist()
        axes, entries = pairwise(self.scope_offsets.tolist()), pairwise(self.entry_offsets.tolist())
        for (first, last), (start, end), child in zip(
            axes, entries, self.children.tolist(), strict=True
        ):
            slots = self.slots[start:end].reshape(extents[first:last])
            yield Table(tuple(scopes[first:last]), slots, child >= 0)

    def table(self, index: int) -> Table:
        """Return one table, as a view."""
        scope = self.scopes[self.scope_offsets[index] : self.scope_offsets[index + 1]]
        slots = self.slots[self.entry_offsets[index] : self.entry_offsets[index + 1]]
        shaped = slots.reshape(self.sizes[scope].tolist())
        return Table(tuple(scope.tolist()), shaped, bool(self.children[index] >= 0))

    @cached_property
    def defined(self) -> IntArray:
        """The variables that some table defines."""
        return self.children[self.children >= 0]

    @cached_property
    def log_undefined_states(self) -> float:
        """The logarithm of the number of settings of the other variables."""
        return float(np.log(self.sizes).sum() - np.log(self.sizes[self.defined]).sum())

    @cached_property
    def defining(self) -> IntArray:
        """For each variable the table that defines it, or -1."""
        defining = np.full(len(self.sizes), -1)
        defining[self.defined] = np.flatnonzero(self.children >= 0)
        return defining

    @cached_property
    def first_rows(self) -> IntArray:
        """Where each table's rows start in `row_offsets`. A potential's rows are its entries."""
        return offsets_of(np.diff(self.entry_offsets) // self._row_lengths)

    @cached_property
    def row_offsets(self) -> IntArray:
        """Where each row of each table starts in `slots`."""
        return offsets_of(np.repeat(self._row_lengths, np.diff(self.first_rows)))

    @cached_property
    def tied_entries(self) -> IntArray:
        """The entries whose parameter has other entries too, sorted by slot."""
        tied = np.flatnonzero((np.bincount(self.slots)[self.slots] > 1) & (self.slots > ONE))
        return tied[np.argsort(self.slots[tied], kind="stable")]

    @cached_property
    def gate_share(self) -> float:
        """The share of the tables that hold no parameter."""
        if not len(self):
            return 0.0
        return float(np.mean(np.maximum.reduceat(self.slots, self.entry_offsets[:-1]) <= ONE))

    def is_formula(self, parameters: FloatArray) -> bool:
        """Return whether these are constraints on Booleans, with weights on single ones at most."""
        if len(self.defined) or self.sizes.max(initial=0) > 2:
            return False
        lengths = np.diff(self.entry_offsets)
        values = parameters[self.slots[np.repeat(lengths > 2, lengths)]]
        return bool(len(values) and ((values == 0) | (values == 1)).all())

    @property
    def _row_lengths(self) -> IntArray:
        return np.append(self.sizes, 1)[self.children]
