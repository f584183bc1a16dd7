"""A sparse program, scheduled and ready for rows."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from netpoly import costs
from netpoly.arrays import FloatArray, IntArray, int_array, offsets_of, ranges
from netpoly.circuit.executors.sparse import interpreter
from netpoly.circuit.executors.sparse.differentiation import IS_LIVE, IS_TALLY
from netpoly.circuit.executors.sparse.downward import Listed
from netpoly.circuit.executors.sparse.interpreter import (
    LANES,
    RUN,
    RUN_SCALED,
    TALLY_LANES,
    Block,
    Code,
    pass_seconds,
)
from netpoly.circuit.executors.sparse.pattern import Pattern
from netpoly.circuit.executors.sparse.stream import write_stream
from netpoly.circuit.executors.sparse.upward import UNIT
from netpoly.circuit.protocol import Job, Result
from netpoly.circuit.tape.annealing import VARIES
from netpoly.circuit.task import LOG_SAFE_CEILING, LOG_SAFE_RATIO, Task, blank_result, likelihoods
from netpoly.circuit.threads import Pool, Resources, run_chunks
from netpoly.memo import Memo
from netpoly.native.arguments import Bound
from netpoly.native.machine_code import Kernel

HOISTED = Kernel(interpreter.run_hoisted, compile_seconds=0.5)

_ALIGNMENT = 64
_NODES_AT_ONCE = 1024  # the indices of a term take several times the room of its places
_NOTHING, _EACH_LANE = np.zeros(1), np.ones(TALLY_LANES)


class SparseProgram:
    """Runs the jobs that its `pattern` covers.

    Attributes:
        underflows: Whether doubles were too little for most rows of its last batch.
    """

    def __init__(self, listed: Listed, pattern: Pattern, sizes: IntArray) -> None:
        self.pattern, self._sizes, self.underflows = pattern, sizes, False
        sums, leaves = listed.sums, listed.leaves
        roles = sums.roles[: sums.count[0]]
        roles[:leaves] |= IS_LIVE
        fixed = np.flatnonzero(roles & (IS_LIVE | VARIES) == IS_LIVE)
        varying = np.flatnonzero(roles & (IS_LIVE | VARIES) == IS_LIVE | VARIES)
        first = int(np.searchsorted(varying, leaves))
        tallies = varying[roles[varying] & IS_TALLY > 0]
        places = np.full(len(roles), -1, np.int32)
        for nodes in (fixed, varying[:first]):
            places[nodes] = np.arange(len(nodes))
        places[tallies] = 1 + np.arange(len(tallies))  # 0 stands for a total that is ZERO
        self._constant_count, self._hoisted = len(fixed), _terms_of(listed, fixed, places)
        self.stream = write_stream(listed, varying[first:], places, first)
        adjoints = tallies[tallies < 2 * listed.first_adjoint]
        self._total_count = 1 + len(tallies)
        self._tallied = places[2 * listed.first_adjoint - 1 - adjoints]
        self._roots, self._outputs = places[listed.roots], places[listed.outputs]
        self._leaf_places, self._fixed_leaves = places[:leaves].copy(), fixed[fixed < leaves]
        self._listed = listed._replace(sums=None)  # type: ignore[arg-type]
        self._arenas = {n: Pool(partial(_aligned, n * self.stream.slots)) for n in (1, LANES)}
        self._codes: Memo[Bound] = Memo()
        self._own_constants: tuple[FloatArray, bool] | None = None

    @property
    def memory(self) -> int:
        """The bytes that it keeps, with one arena."""
        return 4 * self.stream.length + self._hoisted.nbytes + 8 * LANES * self.stream.slots

    def run(self, task: Task, resources: Resources, is_scaled: bool = False) -> Result:
        """Make a pass in doubles, which leaves the rows at risk of underflow, or in scaled numbers.

        What no row affects is in doubles either way. Where that is not enough, all rows are left.
        """
        job, rows = task.job, len(task.job.evidence)
        seconds, is_wide = pass_seconds(rows, self.stream.terms, is_scaled)
        has_room = 8 * LANES * self.stream.slots <= resources.memory / 2
        is_wide = is_wide and has_room
        width, summed = LANES if is_wide else 1, job.traits.is_summed
        blank = partial(blank_result, job, self._sizes, task.entries.parameters.shape[-1], True)
        (constants, is_sure), code, result = self._constants(task), self._code(job), blank()
        if is_scaled and not (
            has_room and is_sure and constants.max(initial=0) < math.exp(LOG_SAFE_CEILING)
        ):
            return result
        block = Bound(self._block(task, is_wide, is_scaled, constants, result))
        kernel = RUN_SCALED if is_scaled else RUN

        def run_span(first: int, end: int) -> tuple[FloatArray, FloatArray]:
            totals = np.zeros((self._total_count, TALLY_LANES)) if summed else _NOTHING
            with self._arenas[width].borrow() as arena:
                kernel(code, block, arena, totals, first, end)
            return totals @ _EACH_LANE if summed else totals, _NOTHING

        turn = min(max(seconds / 64, costs.CHUNK_SECONDS), 8 * costs.CHUNK_SECONDS)
        chunks = range(0, rows, width * math.ceil(turn / seconds * rows / width))
        threads = min(
            resources.threads, int(resources.memory / 2 // (8 * width * self.stream.slots))
        )
        totals = (
            Result(result.log_value, np.zeros(self._total_count), np.zeros(1)) if summed else result
        )
        run_chunks(run_span, totals, chunks, resources._replace(threads=max(threads, 1)))
        if rows >= costs.BATCH_ROWS and is_scaled == self.underflows:  # not just the rows left
            are_safe = result.log_value > task.log_ceiling + LOG_SAFE_RATIO
            self.underflows = bool(are_safe.mean() < 0.5)
        if summed:
            with np.errstate(invalid="ignore", over="ignore"):
                self._read_totals(job, constants, totals.states, result)
            if is_scaled and not np.isfinite(result.states.sum() + result.parameters.sum()):
                return blank()  # the derivative in a constant that is all but 0
        elif job.traits.is_derivative:
            with np.errstate(divide="ignore"):
                return replace(result, states=np.log(result.states))
        return result

    def _constants(self, task: Task) -> tuple[FloatArray, bool]:
        """Return the values of the nodes that no row affects, and whether none underflowed."""
        family, parameters = self.pattern.family, self._listed.parameters
        if self._own_constants is not None:
            return self._own_constants
        if not family.folds:
            parameters = (
                np.empty(0) if family.by_row else task.entries.parameters.ravel()[parameters]
            )
        given = np.concatenate([*(task.job.evidence.soft[v][0] for v in family.shared), parameters])
        values, leaves = np.zeros(self._constant_count), len(self._fixed_leaves)
        values[:leaves], values[leaves - len(given) : leaves] = 1.0, given
        constants = values, self._run_hoisted(values, _NOTHING, False)
        if family.folds and not family.shared:
            self._own_constants = constants
        return constants

    def _run_hoisted(self, values: FloatArray, adjoints: FloatArray, is_down: bool) -> bool:
        count = len(self._hoisted)
        seconds = costs.INTERPRETED_STEP_SECONDS * count
        return not count or bool(
            HOISTED.run(seconds, self._hoisted, count, values, adjoints, is_down)
        )

    def _code(self, job: Job) -> Bound:
        def bind() -> Bound:
            listed, sizes = self._listed, self._sizes
            columns = np.full(len(sizes), -1)
            columns[job.evidence.variables] = np.arange(len(job.evidence.variables))
            observed = np.flatnonzero(self.pattern.observed)
            first_slots = self._leaf_places[listed.indicators[observed]]
            triples = np.column_stack([columns[observed], sizes[observed], first_slots])
            targets = job.targets[
                : None if job.traits.goes_down and not job.traits.is_summed else 0
            ]
            first_input = UNIT + len(self._roots) + int(sizes[observed].sum())
            code = Code(
                stream=self.stream.runs,
                upward_length=self.stream.upward_length,
                length=self.stream.length,
                indicator_count=len(observed) + 1,
                indicators=np.append(triples, [-1, 1, self._leaf_places[UNIT]]),
                input_count=listed.leaves - len(self._fixed_leaves) - first_input,
                first_input=first_input,
                root_count=len(self._roots),
                roots=self._roots,
                first_seed=UNIT,  # since ONE has no slot
                target_count=len(targets),
                target_sizes=sizes[targets],
                outputs=self._outputs[ranges(listed.indicators[targets], sizes[targets])],
                normalizes=not job.traits.is_derivative,
            )
            return Bound(code)

        return self._codes.get((job.evidence.variables.tobytes(), job.targets.tobytes()), bind)

    def _block(
        self, task: Task, is_wide: bool, is_scaled: bool, constants: FloatArray, result: Result
    ) -> Block:
        job, family, inputs = task.job, self.pattern.family, _NOTHING
        if family.varying or family.by_row:
            inputs = likelihoods(job.evidence, int_array(family.varying), self._sizes, "F")
        if family.by_row:
            inputs = np.hstack([inputs, task.entries.parameters[:, self._listed.parameters]])
        is_weighted = job.weights is not None and job.traits.is_summed
        return Block(
            is_wide=is_wide,
            is_scaled=is_scaled,
            row_count=len(job.evidence),
            cells=np.ascontiguousarray(job.evidence.states.T, np.int16),
            inputs=np.ascontiguousarray(inputs.T),
            constants=constants,
            weights=np.ascontiguousarray(job.weights, np.float64) if is_weighted else _NOTHING,
            is_weighted=is_weighted,
            floor=0.0 if is_scaled else math.exp(task.log_ceiling + LOG_SAFE_RATIO),
            log_values=result.log_value,
            states=result.states.T,
        )

    def _read_totals(
        self, job: Job, values: FloatArray, totals: FloatArray, result: Result
    ) -> None:
        """Finish the downward pass through what no row affects, and give each leaf its share."""
        adjoints, listed = np.zeros(len(values)), self._listed
        adjoints[self._tallied] = totals[1 : 1 + len(self._tallied)]
        self._run_hoisted(values, adjoints, True)
        shares, fixed = totals[self._outputs], len(self._fixed_leaves)
        shares[self._fixed_leaves] = values[:fixed] * adjoints[:fixed]
        if len(job.targets):
            result.states[:] = shares[
                ranges(listed.indicators[job.targets], self._sizes[job.targets])
            ]
        if job.reads_parameters:
            result.parameters[listed.parameters] = shares[listed.leaves - len(listed.parameters) :]


def _terms_of(listed: Listed, nodes: IntArray, places: np.ndarray) -> np.ndarray:
    """Return the terms of some nodes, each as the places of its sum and of its two factors."""
    offsets, pairs = listed.sums.offsets, listed.sums.pairs
    counts = (offsets[nodes + 1] - offsets[nodes]) // 2
    starts = offsets_of(counts)
    found = np.empty((starts[-1], 3), places.dtype)
    for first in range(0, len(nodes), _NODES_AT_ONCE):
        some = slice(first, first + _NODES_AT_ONCE)
        terms = 2 * ranges(offsets[nodes[some]] // 2, counts[some])
        columns = [nodes[some].repeat(counts[some]), pairs[terms], pairs[terms + 1]]
        found[starts[first] : starts[first] + len(terms)] = places[np.column_stack(columns)]
    return found


def _aligned(size: int) -> FloatArray:
    """Return room that starts on a cache line, without which vector loads are much slower."""
    padded = np.empty(size + _ALIGNMENT // 8)
    start = -padded.ctypes.data % _ALIGNMENT // 8
    return padded[start : start + size]
