"""The scores of families, from sums of counts that are made on threads and kept."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import chain, pairwise

import numpy as np

from netpoly import costs, limits
from netpoly.arrays import FloatArray, int_array, offsets_of
from netpoly.circuit.threads import Pool, map_spans
from netpoly.errors import LimitExceeded
from netpoly.learn.structure import counting
from netpoly.learn.structure.constraints import Constraints
from netpoly.learn.structure.sample import Family, Sample
from netpoly.learn.structure.scores import Criterion
from netpoly.native.arguments import Bound
from netpoly.native.machine_code import Kernel
from netpoly.settings import Settings

TIE = 1e-5
"""Searches charge each arc this much more, so that rounding alone never adds one."""

_KEPT_BYTES = 2**28
_ROWS_TO_MERGE = 50_000  # in fewer, equal rows are too rare to pay for finding them
_count_sets = Kernel(counting.count_sets, compile_seconds=2)

_Set = tuple[Family, float]
"""Some variables, and the pseudo-count that each cell of their table has of its own."""


def share_out(work: Callable[[int, int], object], count: int, each: float, threads: int) -> None:
    """Call `work(first, end)` over `count` items of `each` seconds, on threads if that pays."""
    step = math.ceil(costs.CHUNK_SECONDS / each)
    if threads == 1 or count <= step:
        step = math.ceil(costs.UNINTERRUPTED_SECONDS / each)
    list(map_spans(work, list(pairwise([*range(0, count, step), count])), threads))


class SetCounter:
    """Sums the terms of a score over tables of some complete rows."""

    def __init__(self, sample: Sample, criterion: Criterion, settings: Settings) -> None:
        self._prior_cases, self._threads = criterion.prior_cases, settings.thread_count
        self._columns = len(sample.names) + 1
        self._rows, self._width = len(sample), counting.row_bytes(sample)
        self._cells = float(sample.sizes.mean())
        settings.require_memory(self._rows * self._width, "the table, packed for counting, needs")
        packed = counting.pack(sample, criterion.kind != "bic")
        self._packed = Bound(packed)
        self._spaces = Pool(lambda: Bound(counting.new_scratch(packed)))

    @staticmethod
    def seconds(rows: float, width: int, cells: float) -> float:
        """Return about how long one set takes, with so many cells and bytes to a row."""
        by_row = costs.SORTED_ROW_SECONDS + costs.COUNTED_BYTE_SECONDS * width
        return rows * by_row + costs.TERM_SECONDS * width * min(cells, rows)

    def sums(self, sets: Sequence[Family], cell_priors: Sequence[float]) -> FloatArray:
        """Return a row for each set: its sum together with each variable, and then alone."""
        sums = np.zeros((len(sets), self._columns))
        members = offsets_of(list(map(len, sets))), int_array(list(chain.from_iterable(sets)))
        priors = np.array(cell_priors, dtype=np.float64), self._prior_cases
        each = self.seconds(self._rows, self._width, self._cells**2)
        is_compiled = _count_sets.pays(len(sets) * each * costs.INTERPRETED_COUNTING_FACTOR)
        kernel = _count_sets if is_compiled else _count_sets.interpret

        def count(first: int, end: int) -> None:
            with self._spaces.borrow() as scratch:
                kernel(self._packed, scratch, *members, *priors, first, end, sums)

        share_out(count, len(sets), each, self._threads)
        return sums

    def pair_sums(self) -> tuple[FloatArray, FloatArray, float]:
        """Return the sums of each pair of variables, of each one alone, and of none."""
        sums = self.sums([*((v,) for v in range(self._columns - 1)), ()], [0.0] * self._columns)
        return sums[:-1, :-1], sums[-1, :-1], float(sums[-1, -1])


class Families:
    """Scores parent sets under a criterion and some constraints."""

    def __init__(
        self, sample: Sample, criterion: Criterion, constraints: Constraints, settings: Settings
    ) -> None:
        self.sample, self.criterion = sample, criterion
        self.constraints, self.settings = constraints, settings
        counted = sample.merged() if len(sample) > _ROWS_TO_MERGE else sample
        self._counter = SetCounter(counted, criterion, settings)
        self._sizes = np.append(sample.sizes, 1)
        self._kept: dict[_Set, FloatArray] = {}
        self._room = min(_KEPT_BYTES, settings.memory_budget // 4) // self._sizes.nbytes
        for child, parents in enumerate(constraints.required):
            if (entries := self._entries(child, parents)) > limits.MAX_LEARNED_TABLE:
                raise LimitExceeded(
                    f"the required parents of {sample.names[child]!r} need a table of {entries:,} "
                    f"entries, over the limit of {limits.MAX_LEARNED_TABLE:,}"
                )

    def __len__(self) -> int:
        return len(self.sample.names)

    def _entries(self, child: int, parents: Family) -> int:
        return math.prod(self.sample.shape((*parents, child)))

    def scores(self, families: Sequence[tuple[int, Family]]) -> FloatArray:
        """Return a row for each child and its parents: the score with each further parent, and
        last the score with none. It is minus infinity for a family that may not be."""
        scores = np.full((len(families), len(self) + 1), -np.inf)
        valid = [
            index
            for index, family in enumerate(families)
            if self.constraints.admits(*family)
            and self._entries(*family) <= limits.MAX_LEARNED_TABLE
        ]
        if valid:
            scores[valid] = self._valid_scores([families[index] for index in valid])
        return scores

    def _valid_scores(self, families: Sequence[tuple[int, Family]]) -> FloatArray:
        criterion, sizes = self.criterion, self._sizes
        children = int_array([child for child, _ in families])
        states = sizes[children]
        wholes = [(tuple(sorted((v, *own))), criterion.cell_prior()) for v, own in families]
        parts = [(own, criterion.cell_prior(sizes.item(v))) for v, own in families]
        sums = self._sums(wholes + parts)
        counts = int_array([len(own) for _, own in families])[:, None] + np.ones_like(sizes)
        counts[:, -1] -= 1
        rows = (
            int_array([math.prod(self.sample.shape(own)) for _, own in families])[:, None] * sizes
        )
        scores: FloatArray = sums[: len(families)] - sums[len(families) :]
        scores -= criterion.penalty(rows, states[:, None], counts) + TIE * counts
        barred = (counts > self.constraints.max_parents) | (
            rows * states[:, None] > limits.MAX_LEARNED_TABLE
        )
        barred[:, :-1] |= ~self.constraints.allowed[children]
        members = [parent for _, own in families for parent in own]
        barred[np.repeat(np.arange(len(families)), counts[:, -1]), members] = True
        scores[barred] = -np.inf
        return scores

    def _sums(self, sets: Sequence[_Set]) -> FloatArray:
        if len(self._kept) > self._room:
            self._kept.clear()
        if new := list(dict.fromkeys(each for each in sets if each not in self._kept)):
            sums = self._counter.sums([own for own, _ in new], [prior for _, prior in new])
            self._kept.update(zip(new, sums, strict=True))
        return np.array([self._kept[each] for each in sets])
