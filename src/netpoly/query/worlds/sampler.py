"""Independent worlds of a program, and which of them its evidence keeps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netpoly import costs
from netpoly.anytime import check_time
from netpoly.arrays import BoolArray, IntArray, int_array
from netpoly.compile.bdd.walk import Walked, walk
from netpoly.graph.netlist import Netlist
from netpoly.native.arguments import Bound
from netpoly.native.machine_code import Kernel
from netpoly.query.case import Case
from netpoly.query.worlds import kernels
from netpoly.query.worlds.findings import findings_of, log_scale, tilted
from netpoly.query.worlds.layout import gates_of, outcomes_of

_USUAL_DIGITS = 13  # until every world of a block is decided
_MOST_RANDOM_WORDS = 2**15  # so that they are still in the cache when they are read
_ROWS_BETWEEN_LOOKS = 2**22

_draw = Kernel(kernels.draw, compile_seconds=0.7)
_solve = Kernel(kernels.solve, compile_seconds=1.5)


class Worlds(NamedTuple):
    """Worlds as bits: those that are `kept`, and for each name those of them in which it `held`."""

    kept: IntArray
    held: IntArray
    work: float


class WorldSampler:
    """Draws by rejection, so the worlds that it keeps are exact draws given the evidence.

    Attributes:
        size: The worlds in a block. It depends on the question alone.
        log_scale: The log of the probability of the evidence over that of keeping a world.
        has_negative_cycle: Whether a world could leave an atom undefined.
        least_work: That of a block, but for its gates.
    """

    def __init__(self, case: Case, names: Sequence[str], seed: int) -> None:
        self._lowered, self._random = case.lowered, np.random.SFC64(seed)
        netlist, literals = case.lowered.netlist()
        weights, tests = tilted(netlist, findings_of(case, literals))
        self.log_scale = log_scale(case, netlist, weights)
        self._asked = int_array([literals[name] for name in names])
        self._tests = int_array([test.literal for test in tests])
        walked = walk(netlist, netlist.inputs, np.append(self._asked, self._tests))
        is_cached = len(walked.schedule) <= costs.CACHED_WORLD_ROWS
        words, self._row_work = costs.WORLD_ROWS[is_cached]
        self.size = 64 * words

        self._gates = gates_of(netlist, walked, words)
        self.has_negative_cycle = bool(len(self._gates.negated))
        rows = self._gates.first_assumed + 2 * len(self._gates.negated)
        self._outcomes = outcomes_of(netlist, weights, walked.order, tests, rows, words)
        self._reprieves = rows + 2 * np.arange(len(tests))
        rows += 2 * len(tests)
        case.circuits.settings.require_memory(8 * words * rows, "drawing worlds needs")
        self._bits = np.zeros((rows, words), np.int64)

        drawn = np.count_nonzero(self._outcomes.rows != self._outcomes.rests)
        self.least_work = costs.WORLD_BLOCK_WORK + costs.WORK_PER_WORLD_WORD * words * drawn
        self.least_work += 16 * self._row_work * (len(names) + len(tests))

    def blocks(self, expected: float) -> Iterator[Worlds]:
        """Yield blocks without end, by kernels if those pay for so many.

        Raises:
            InputError: A world leaves an atom undefined.
        """
        work = self.least_work + self._row_work * len(self._gates.inputs)
        seconds = expected * work * costs.WORK_SECONDS * costs.INTERPRETED_WORLD_FACTOR
        draw, solve = (each if each.pays(seconds) else each.interpret for each in (_draw, _solve))
        outcomes, gates, progress = Bound(self._outcomes), Bound(self._gates), self._gates.progress
        while True:
            done, result, progress[:] = 0, kernels.PAUSED, 0
            while done < self._outcomes.length:
                digits = _USUAL_DIGITS * (self._outcomes.length - done) + kernels.DIGITS
                supply = min(self._outcomes.words * digits, _MOST_RANDOM_WORDS)
                random = self._random.random_raw(supply).view(np.int64)
                done = int(draw(outcomes, self._bits, done, random, supply))
            while result == kernels.PAUSED:
                check_time()
                pause = int(progress[kernels.ROWS]) + _ROWS_BETWEEN_LOOKS
                result = int(solve(gates, self._bits, pause))
            if result != kernels.SOLVED:
                raise self._lowered.undefined(result)
            kept = np.bitwise_and.reduce(self._rows(self._tests) | self._bits[self._reprieves])
            work = self.least_work + self._row_work * int(progress[kernels.ROWS])
            yield Worlds(kept, self._rows(self._asked) & kept, work)

    def _rows(self, literals: IntArray) -> IntArray:
        rows: IntArray = self._bits[literals >> 1] ^ -(literals & 1)[:, None]
        return rows


def prepare_world_kernels() -> None:
    """Compile and cache the kernels, by running them on an empty netlist."""
    none, zero = int_array(), int_array([0])
    empty = Netlist(none, none, np.ones(1), none > 0, none, zero, none)
    _draw(outcomes_of(empty, np.empty(0), none, [], 0, 1), none, 0, none, 0)
    _solve(gates_of(empty, Walked(none, none, none), 1), none, 0)


def truths(rows: IntArray) -> BoolArray:
    """Return the bits along the last axis as truth values."""
    return np.unpackbits(rows.view(np.uint8), axis=-1, bitorder="little").view(np.bool_)


def count(rows: IntArray) -> IntArray:
    """Return how many bits are set along the last axis."""
    counts: IntArray = np.bitwise_count(rows.view(np.uint64)).sum(axis=-1, dtype=np.int64)
    return counts
