"""A job on a node circuit: its rows go through the cells a block at a time."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
from numpy.typing import NDArray

from netpoly.arrays import FloatArray, IntArray, ranges
from netpoly.circuit.nodes import kernels
from netpoly.circuit.nodes.cells import CELL_BYTES, Cells
from netpoly.circuit.nodes.structure import PRODUCT, SUM, NodeCircuit, Trace
from netpoly.circuit.protocol import Job, Pass, Result
from netpoly.circuit.task import blank_result, likelihoods
from netpoly.errors import InputError, LimitExceeded
from netpoly.graph import UNOBSERVED, Evidence

_CACHE_BYTES = 2**21  # more lanes than fit in a core's cache gain nothing
_MOST_BYTES = 2**30  # for the cells of further lanes, when no limit is given
_FEWEST_LANES, _MOST_LANES = 16, 256
_EDGES_PER_THREAD = 2**22  # milliseconds of work, which hide the cost of starting a thread
_ROUNDING = 1e-12


def run(circuit: NodeCircuit, job: Job, threads: int, max_memory: int | None) -> Result:
    """Make the pass that a job asks for."""
    if circuit.folded and job.parameters is not None:
        raise InputError("a circuit with folded parameters cannot run with other parameters")
    rows = len(job.evidence)
    threads, lanes = _threads_and_lanes(circuit, rows, threads, max_memory)
    batch = _Batch(circuit, job, lanes)
    shares = [range(thread * lanes, rows, threads * lanes) for thread in range(threads)]
    if threads == 1:
        return batch.finish([batch.run(shares[0])])
    with ThreadPoolExecutor(threads) as pool:
        try:
            return batch.finish(list(pool.map(batch.run, shares)))
        finally:
            batch.stopped.set()


def trace(circuit: NodeCircuit, evidence: Evidence, maximize: bool) -> Trace:
    """Return every node's value and derivative at the first row."""
    job = Job(Pass.DERIVATIVES, evidence, maximize=maximize)
    cells = Cells(circuit, _operations(circuit, job), 1)
    cells.load(0, _indicator_values(circuit, evidence.take(slice(1))))
    cells.load(circuit.indicators, circuit.parameters[circuit.slots, None])
    cells.upward()
    cells.downward(maximize)
    nodes = slice(len(circuit))
    return Trace(cells.log_values(nodes)[:, 0], cells.log_derivatives(nodes)[:, 0])


def _threads_and_lanes(
    circuit: NodeCircuit, rows: int, threads: int, max_memory: int | None
) -> tuple[int, int]:
    lane_bytes = 2 * CELL_BYTES * len(circuit)
    affordable = (_MOST_BYTES + lane_bytes if max_memory is None else max_memory) // lane_bytes
    if affordable == 0:
        raise LimitExceeded(
            f"a pass over {len(circuit):,} nodes needs {lane_bytes:,} bytes, "
            f"over the memory limit of {max_memory:,}"
        )
    worthwhile = rows * len(circuit.children) // _EDGES_PER_THREAD
    threads = max(1, min(threads, rows, affordable, worthwhile))
    lanes = min(max(_CACHE_BYTES // lane_bytes, _FEWEST_LANES), _MOST_LANES) // 8 * 8
    return threads, max(1, min(lanes, affordable // threads, -(-rows // threads)))


class _Batch:
    """The result of one job, which threads fill in for rows of their own."""

    def __init__(self, circuit: NodeCircuit, job: Job, lanes: int) -> None:
        self.circuit, self.job, self.lanes = circuit, job, lanes
        self.stopped = Event()
        self.operations = _operations(circuit, job)
        self.targets = ranges(circuit.first_indicators[job.targets], circuit.sizes[job.targets])
        self.slot_leaves = slice(circuit.indicators, circuit.leaves)
        self.result = blank_result(job, circuit.sizes, len(circuit.parameters))

    def run(self, starts: range) -> FloatArray:
        """Do the blocks that start at some rows. Return, for COUNTS, the uses of each leaf."""
        circuit, job, result = self.circuit, self.job, self.result
        parameters = circuit.parameters if job.parameters is None else job.parameters
        cells = Cells(circuit, self.operations, self.lanes)
        if parameters.ndim == 1:
            cells.load(circuit.indicators, parameters[circuit.slots, None])
        counts = np.zeros(circuit.leaves)
        for start in starts:
            if self.stopped.is_set():
                break
            # The last block repeats its last row.
            rows = np.minimum(np.arange(start, start + self.lanes), len(job.evidence) - 1)
            evidence = job.evidence.take(rows)
            cells.load(0, _indicator_values(circuit, evidence))
            if parameters.ndim == 2:
                cells.load(circuit.indicators, parameters[np.ix_(rows, circuit.slots)].T)
            result.log_value[rows] = cells.upward()
            if job.kind == Pass.COUNTS:
                counts += self._count(cells, np.arange(start, rows[-1] + 1))
            elif job.kind == Pass.ASSIGNMENT:
                self._assign(cells, rows, evidence)
            elif job.kind == Pass.SAMPLE and result.log_value[0] > -np.inf:
                result.assignment[:] = cells.descend(job.targets, job.draws, job.seed)
            elif job.kind in (Pass.MARGINALS, Pass.DERIVATIVES):
                self._differentiate(cells, rows)
        return counts

    def finish(self, counts: list[FloatArray]) -> Result:
        """Return the result, given what each call of `run` returned."""
        result = self.result
        if self.job.kind == Pass.COUNTS:
            total = np.sum(counts, axis=0)
            result.states[:] = total[self.targets]
            result.parameters[self.circuit.slots] = total[self.slot_leaves]
        if self.job.kind == Pass.DERIVATIVES:
            result.parameters[result.log_value == -np.inf] = np.nan
        if self.circuit.folded:
            result.parameters[:] = np.nan
        return result

    def _count(self, cells: Cells, rows: IntArray) -> FloatArray:
        cells.downward(False)
        possible = np.flatnonzero(self.result.log_value[rows] > -np.inf)
        weights = np.ones(len(rows)) if self.job.weights is None else self.job.weights[rows]
        return cells.shares(slice(self.circuit.leaves))[:, possible] @ weights[possible]

    def _differentiate(self, cells: Cells, rows: IntArray) -> None:
        if self.job.kind == Pass.MARGINALS:
            cells.downward(False)
            self.result.states[rows] = np.minimum(cells.shares(self.targets).T, 1.0)
            return
        cells.downward(self.job.maximize)
        self.result.states[rows] = cells.log_relative_derivatives(self.targets).T
        derivatives = cells.log_relative_derivatives(self.slot_leaves)
        self.result.parameters[np.ix_(rows, self.circuit.slots)] = derivatives.T

    def _assign(self, cells: Cells, rows: IntArray, evidence: Evidence) -> None:
        """Read off the best terms. If sums remain, the root is only a bound: see that it is met."""
        circuit, bound = self.circuit, self.result.log_value[rows]
        best = cells.descend(self.job.targets, self.lanes)
        best[bound == -np.inf] = UNOBSERVED
        self.result.assignment[rows] = best
        if (self.operations == kernels.ADD).any():
            chosen = _indicator_values(circuit, Evidence(self.job.targets, best))
            cells.load(0, chosen * _indicator_values(circuit, evidence))
            if not np.allclose(cells.upward(), bound, rtol=_ROUNDING, atol=_ROUNDING):
                raise LimitExceeded(
                    "exact MAP is over the limit of this circuit, "
                    "which does not decide the asked variables before the others"
                )


def _operations(circuit: NodeCircuit, job: Job) -> NDArray[np.int8]:
    """Return what each inner node does in a job."""
    by_label = np.full(len(circuit.sizes) + 2, kernels.ADD, dtype=np.int8)  # negative ones last
    if job.kind == Pass.DERIVATIVES and job.maximize:
        by_label[:] = kernels.MAXIMIZE
    elif job.kind == Pass.ASSIGNMENT or (job.kind == Pass.VALUE and job.maximize):
        by_label[job.targets] = kernels.MAXIMIZE
        by_label[SUM] = kernels.MAXIMIZE if len(job.targets) == len(circuit.sizes) else kernels.ADD
    by_label[PRODUCT] = kernels.MULTIPLY
    return by_label[circuit.labels]


def _indicator_values(circuit: NodeCircuit, evidence: Evidence) -> FloatArray:
    """Return the value of each indicator in each row, as (indicators, rows)."""
    return likelihoods(evidence, np.arange(len(circuit.sizes)), circuit.sizes).T
