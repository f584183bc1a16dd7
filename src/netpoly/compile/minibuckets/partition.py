"""Which tables share a mini-bucket. It needs shapes only, and allocates nothing large.

A variable is known here by its rank in the order, which is also the number of its bucket.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from netpoly import costs
from netpoly.anytime import check_time
from netpoly.arrays import BoolArray, IntArray, int_array, offsets_of
from netpoly.graph.tables import Tables

Scope: TypeAlias = frozenset[int]
NO_TABLE = -1
_MOST_BITS = 33
_BUCKETS_BETWEEN_LOOKS = 2**10
_NEARLY_FULL = 0.6  # twice the limit would not fit


class BucketLayout(NamedTuple):
    """A partition in flat arrays. Tables are the model's own, then messages, then shifts.

    Attributes:
        starts: Where each table's entries start.
        axes: The variables of table `t`, from `axis_offsets[t]` on, with their `strides`.
        minis: The mini-buckets of variable `v` are those from `minis[v]` to `minis[v + 1]`.
        inputs: The tables of mini-bucket `m`, from `input_offsets[m]` on, its shift last.
        messages: The table that each sends. One of a barren variable sends NO_TABLE.
        shifts: The table by which each trades with the others of its bucket, or NO_TABLE.
        state_offsets: Where each variable's states start, side by side in the model's numbering.
    """

    own_tables: int
    sizes: IntArray
    starts: IntArray
    axis_offsets: IntArray
    axes: IntArray
    strides: IntArray
    minis: IntArray
    input_offsets: IntArray
    inputs: IntArray
    messages: IntArray
    shifts: IntArray
    state_offsets: IntArray


class Mini(NamedTuple):
    """Some tables of a bucket, with all their variables and the entries of their product."""

    inputs: list[int]
    scope: Scope
    entries: int


class Buckets:
    """Some tables and an elimination order, to be partitioned.

    Args:
        barren: So many variables at the start of the order are barren, children before parents.
            Their tables sum to one, and so send nothing.
        is_directed: Whether all of the order has children before parents.
    """

    def __init__(
        self, tables: Tables, order: IntArray, barren: int = 0, is_directed: bool = False
    ) -> None:
        self.tables, self.order, self.barren, self.is_directed = tables, order, barren, is_directed
        self.sizes: list[int] = tables.sizes[order].tolist()
        self.ranks = np.argsort(order)
        varies = tables.sizes[tables.scopes] > 1
        axes = self.ranks[tables.scopes[varies]].tolist()
        offsets = offsets_of(varies)[tables.scope_offsets].tolist()
        self.scopes = [frozenset(axes[start:end]) for start, end in pairwise(offsets)]
        homes = np.array([min(scope, default=len(order)) for scope in self.scopes], np.int64)
        homes[tables.defining[order[:barren]]] = np.arange(barren)
        self.homes: list[int] = homes.tolist()

    def entries(self, scope: Iterable[int]) -> int:
        """Return the size of a table over some variables."""
        return math.prod(map(self.sizes.__getitem__, scope))

    def largest(self, load: Callable[[Partition], float], guess: float = 2**10) -> Partition:
        """Return the partition with the largest limit that fits, or else that with the least.

        Args:
            load: Returns the share of its time or memory that a partition would take.
            guess: A limit to start from. They are powers of two.
        """
        best, low, high, bits = None, 0, _MOST_BITS, round(math.log2(guess))
        while high - low > 1:
            bits = min(max(bits, low + 1), high - 1)
            share = load(partition := Partition(self, 2**bits))
            if share > 1:
                high = bits
            elif partition.is_exact or share > _NEARLY_FULL:
                return partition
            else:
                best, low = partition, bits
            bits += math.floor(-math.log2(min(max(share, 2**-8), 2**8)))
        return best or Partition(self, 1)


class Partition:
    """Mini-buckets whose products have at most `limit` entries, or no more than one table has.

    Attributes:
        constants: The tables with no variables, whose product is the bound.
    """

    def __init__(self, buckets: Buckets, limit: float) -> None:
        self.buckets, self.limit = buckets, limit
        self.scopes = list(buckets.scopes)
        self.minis: list[list[Mini]] = []
        waiting: list[list[int]] = [[] for _ in range(len(buckets.sizes) + 1)]
        for table, home in enumerate(buckets.homes):
            waiting[home].append(table)
        for variable, tables in enumerate(waiting[:-1]):
            if not variable % _BUCKETS_BETWEEN_LOOKS:
                check_time()
            self.minis.append(self._split(variable, tables))
            for mini in self.minis[-1] if variable >= buckets.barren else ():
                separator = mini.scope - {variable}
                waiting[min(separator, default=-1)].append(len(self.scopes))
                self.scopes.append(separator)
        self.constants = int_array(waiting[-1])

    @cached_property
    def splits(self) -> int:
        """How many more mini-buckets there are than buckets. Each loosens the bound."""
        return sum(map(len, self.minis)) - len(self.minis)

    @property
    def is_exact(self) -> bool:
        """Whether the bound is the sum itself."""
        return not self.splits

    @cached_property
    def is_loose(self) -> BoolArray:
        """Which buckets are split, or hear from one that is. The others' messages are exact."""
        return self._with_later([len(minis) > 1 for minis in self.minis])

    @cached_property
    def is_drawn(self) -> BoolArray:
        """Which variables a draw sets. Given those, the rest are summed exactly."""
        is_barren = np.arange(len(self.minis)) < self.buckets.barren
        return self._with_later((self.is_loose | is_barren).tolist())

    @cached_property
    def frontier(self) -> IntArray:
        """The messages that the variables which are summed exactly send to the others."""
        senders = np.repeat(np.arange(len(self.minis)), list(map(len, self.minis)))
        own, is_drawn = len(self.buckets.scopes), [*self.is_drawn.tolist(), True]
        exact = own + np.flatnonzero(~self.is_drawn[senders[self.buckets.barren :]])
        return int_array([t for t in exact.tolist() if is_drawn[min(self.scopes[t], default=-1)]])

    @cached_property
    def sweep_works(self) -> list[float]:
        """For each bucket, the work of going once through its products."""
        per_entry, per_input = costs.BUCKET_ENTRY_WORK
        return [
            sum(mini.entries * (per_entry + per_input * len(mini.inputs)) for mini in minis)
            + costs.BUCKET_WORK
            for minis in self.minis
        ]

    @cached_property
    def round_work(self) -> float:
        """The work of one round of tightening. A split bucket is swept four times, others twice."""
        sweeps = np.array([4 if len(minis) > 1 else 2 for minis in self.minis]) * self.is_loose
        return float(sweeps @ self.sweep_works)

    @cached_property
    def memory(self) -> float:
        """The bytes of all values and beliefs."""
        messages = self.scopes[len(self.buckets.scopes) :]
        made = sum(map(self.buckets.entries, chain(messages, self._shift_scopes)))
        return 16.0 * made + 8.0 * len(self.buckets.tables.slots)

    @cached_property
    def layout(self) -> BucketLayout:
        """The same in flat arrays."""
        buckets, tables = self.buckets, self.buckets.tables
        made = [
            sorted(scope, reverse=True)
            for scope in chain(self.scopes[len(tables) :], self._shift_scopes)
        ]
        axes = np.append(buckets.ranks[tables.scopes], int_array([*chain(*made)]))
        offsets = offsets_of([*np.diff(tables.scope_offsets).tolist(), *map(len, made)])
        sizes = int_array(buckets.sizes)
        counts = int_array(list(map(len, self.minis)))
        is_split = np.repeat(counts > 1, counts)
        shifts = np.where(is_split, len(self.scopes) + np.cumsum(is_split) - 1, NO_TABLE)
        inputs = [
            mini.inputs if shift == NO_TABLE else [*mini.inputs, shift]
            for mini, shift in zip(chain(*self.minis), shifts.tolist(), strict=True)
        ]
        lengths = [*np.diff(tables.entry_offsets).tolist(), *map(buckets.entries, made)]
        return BucketLayout(
            own_tables=len(tables),
            sizes=sizes,
            starts=offsets_of(lengths),
            axis_offsets=offsets,
            axes=axes,
            strides=strides_of(sizes[axes].tolist(), offsets.tolist()),
            minis=offsets_of(counts),
            input_offsets=offsets_of(list(map(len, inputs))),
            inputs=int_array([*chain(*inputs)]),
            messages=np.append(
                np.full(buckets.barren, NO_TABLE), np.arange(len(tables), len(self.scopes))
            ),
            shifts=shifts,
            state_offsets=offsets_of(tables.sizes)[buckets.order],
        )

    @cached_property
    def _shift_scopes(self) -> list[Scope]:
        """For each mini-bucket of a split bucket, the variables that all of that bucket's hold."""
        return [
            shared
            for minis in self.minis
            if len(minis) > 1
            for shared in [frozenset.intersection(*(mini.scope for mini in minis))] * len(minis)
        ]

    def _split(self, variable: int, tables: list[int]) -> list[Mini]:
        """Put the largest tables first, each where it adds the fewest entries."""
        entries, scopes = self.buckets.entries, self.scopes
        union = frozenset({variable}).union(*map(scopes.__getitem__, tables))
        if len(tables) < 2 or (len(union) < 64 and entries(union) <= self.limit):
            return [Mini(tables, union, entries(union))]
        minis: list[Mini] = []
        for table in sorted(tables, key=lambda table: -entries(scopes[table])):
            place, growth = self._best_place(minis, scopes[table])
            if growth:
                inputs, scope, size = minis[place]
                inputs.append(table)
                minis[place] = Mini(inputs, scope | scopes[table], size * growth)
            else:
                minis.append(Mini([table], scopes[table], entries(scopes[table])))
        return minis

    def _best_place(self, minis: list[Mini], scope: Scope) -> tuple[int, int]:
        """Return where a table fits, and by what factor that grows; 0 if it fits nowhere."""
        best, least = 0, 0
        for place in range(max(len(minis) - costs.OPEN_MINI_BUCKETS, 0), len(minis)):
            _, held, size = minis[place]
            if scope <= held:
                return place, 1
            if 2 * size <= self.limit:
                growth = self.buckets.entries(scope - held)
                if growth * size <= self.limit and not 0 < least <= growth:
                    best, least = place, growth
        return best, least

    def _with_later(self, marks: list[bool]) -> BoolArray:
        """Mark also the variables in the tables of each marked bucket."""
        for variable, minis in enumerate(self.minis):
            if marks[variable]:
                for other in chain(*(mini.scope for mini in minis)):
                    marks[other] = True
        return np.array(marks, np.bool_)


def strides_of(sizes: Sequence[int], offsets: Sequence[int]) -> IntArray:
    """Return the stride of each axis of some tables, whose sizes lie end to end."""
    strides = [1] * len(sizes)
    for start, end in pairwise(offsets):
        for axis in range(end - 1, start, -1):
            strides[axis - 1] = strides[axis] * sizes[axis]
    return int_array(strides)
