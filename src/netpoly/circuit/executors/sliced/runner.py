"""Hands tasks to the sliced kernels."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from netpoly import costs
from netpoly.arrays import BoolArray, FloatArray, int_array, offsets_of
from netpoly.circuit.executors.protocol import Order
from netpoly.circuit.executors.sliced.records import (
    ROW_ENTRIES,
    TOTAL_WORK,
    Packed,
    RowSet,
    Strategy,
    model_of,
    new_workspace,
)
from netpoly.circuit.executors.sliced.rows import run_rows
from netpoly.circuit.protocol import Result
from netpoly.circuit.task import LOG_SAFE_RATIO, Entries, Task, likelihoods
from netpoly.circuit.threads import Pool, Resources, interruptible, run_chunks
from netpoly.native.arguments import Bound
from netpoly.native.machine_code import Kernel

KERNEL = Kernel(run_rows, compile_seconds=8)

_KEPT_SHARE = 1 / 8  # of the memory: a larger arena or workspace is not kept for the next job
_TABLE_BYTES = 2**14  # about what the workspaces of two threads reserve
# Stand-ins for arrays that are not read. An empty one would be slower to pass.
_NONE = np.zeros((1, 1))
_NO_INTEGERS = np.zeros(1, np.int64)
_NO_STATES = np.zeros(1, np.int16)


def row_seconds(tables: int, work: float) -> float:
    """Return a rough time for one row whose tape has this much work."""
    return costs.SLICED_TABLE_SECONDS * (tables + 4) + costs.WORK_SECONDS * work


class _Thread:
    """One thread's workspace, and its arena for tensors, which grows as rows need it."""

    def __init__(self, model: Packed, late: BoolArray) -> None:
        self.space = new_workspace(model, late.view(np.uint8))
        self.bound = Bound(self.space)
        self.arena: FloatArray = np.empty(1024)
        self.prepared_for: tuple[Entries, int] | None = None


class Runner:
    """The kernel's records for one order, from which each row's own starts.

    Attributes:
        left: A key of the last lone row that was over its limits, and the work that it needs.
    """

    def __init__(self, order: Order) -> None:
        self._tables, self._simplify = order.tables, order.simplifies
        attempts = costs.ROW_ORDER_ATTEMPTS if order.simplifies and not order.is_jointree else 0
        self._planning = order.variables, order.stages, attempts, order.shape.work / 2
        self._strategies: dict[tuple[float, int], Bound] = {}
        model = model_of(order.tables)
        self.model = Bound(model)
        self._new_thread = partial(_Thread, model, order.late)
        self._threads = Pool(self._new_thread)
        self.left: tuple[object, float] | None = None

    def strategy(self, budget: float, resources: Resources) -> Bound:
        """Return how rows are to be planned, and which to leave."""
        if (key := (budget, resources.memory)) not in self._strategies:
            strategy = Strategy(*self._planning, float(budget), resources.memory / 8)
            self._strategies[key] = Bound(strategy)
        return self._strategies[key]

    def run(self, task: Task, strategy: Bound, resources: Resources) -> tuple[Result, float]:
        """Make a pass, and count its work."""
        result = task.blank_result()
        batch = Bound(self.batch(task, result))
        outputs = result.states, result.parameters if result.parameters.size else _NONE
        # The first row shows how many make a chunk.
        work = self._run_span(task, strategy, batch, 0, 1, *outputs)
        if len(result.log_value) > 1:
            work += self._run_rest(task, strategy, batch, result, resources, work)
        if result.states.ndim == 2 and not result.log_value.min() > -np.inf:
            result.states[result.log_value == -np.inf] = np.nan
        if _TABLE_BYTES * len(self._tables) > _KEPT_SHARE * resources.memory:
            self._threads = Pool(self._new_thread)
        return result, work

    def _run_rest(
        self,
        task: Task,
        strategy: Bound,
        batch: Bound,
        result: Result,
        resources: Resources,
        row_work: float,
    ) -> float:
        works = []

        def run_span(limits: Bound, first: int, end: int) -> tuple[FloatArray, FloatArray]:
            outputs = result.states, result.parameters
            if task.job.traits.is_summed:
                outputs = np.zeros_like(outputs[0]), np.zeros_like(outputs[1])
            works.append(self._run_span(task, limits, batch, first, end, *outputs))
            return outputs

        seconds = max(costs.CHUNK_SECONDS, 2e-8 * result.parameters.shape[-1])
        rows = range(
            1, len(result.log_value), 1 + int(seconds / row_seconds(len(self._tables), row_work))
        )
        share = strategy.record._replace(
            entry_limit=strategy.record.entry_limit / resources.threads
        )
        run_chunks(partial(run_span, Bound(share)), result, rows, resources)
        if resources.threads > 1 and strategy.record.work_limit >= 0:
            for row in np.flatnonzero(np.isnan(result.log_value[1:])).tolist():
                alone = range(row + 1, row + 2)  # it may fit if it has all the memory to itself
                run_chunks(partial(run_span, strategy), result, alone, resources)
        return sum(works)

    def _run_span(
        self,
        task: Task,
        strategy: Bound,
        batch: Bound,
        first: int,
        end: int,
        *outputs: FloatArray,
    ) -> float:
        """Run some rows, and return their work."""
        with self._threads.borrow() as thread:
            if thread.prepared_for != (task.entries, batch.record.shrinks):
                thread.prepared_for = (task.entries, batch.record.shrinks)
                thread.space.is_prepared[:] = False
            tally, records = thread.space.tally, (self.model, strategy, batch, thread.bound)
            tally[TOTAL_WORK] = 0
            limit = strategy.record.entry_limit
            # A row that may take seconds must not keep Ctrl-C waiting.
            kernel = (
                KERNEL if strategy.record.settled_work < costs.EASY_WORK else interruptible(KERNEL)
            )
            while end > (
                first := int(
                    kernel(*records, thread.arena, len(thread.arena), first, end, *outputs)
                )
            ):
                thread.arena = _NONE  # free it first
                thread.arena = np.empty(int(min(1.25 * tally[ROW_ENTRIES], limit)))
            if len(thread.arena) > _KEPT_SHARE * limit:
                thread.arena = _NONE
            return float(tally[TOTAL_WORK])

    def batch(self, task: Task, result: Result) -> RowSet:
        """Return a task as the kernel reads it."""
        job, sizes = task.job, self._tables.sizes
        evidence, values = job.evidence, task.entries.values
        differentiates = job.traits.is_derivative
        soft, soft_offsets, weights = _NO_INTEGERS, _NO_INTEGERS, _NONE
        if differentiates or evidence.soft:
            # A derivative in an indicator needs the states that the evidence rules out.
            unsliced = job.targets.tolist() if differentiates else []
            soft = int_array(list(dict.fromkeys([*unsliced, *evidence.soft])))
            soft_offsets = offsets_of(sizes[soft])
            is_sliced = ~np.isin(evidence.variables, unsliced)
            weights = likelihoods(evidence.columns(~is_sliced), soft, sizes)
            evidence = evidence.columns(is_sliced)
        row_weights = _NONE
        if job.traits.is_summed:
            row_weights = np.ones(len(evidence)) if job.weights is None else job.weights
        return RowSet(
            goes_down=job.traits.goes_down,
            is_summed=job.traits.is_summed,
            is_derivative=differentiates,
            picks=job.traits.picks,
            maximize=job.maximize,
            prunes=self._simplify and job.allows_pruning and len(job.targets) < len(sizes),
            shrinks=self._simplify and not (differentiates and job.reads_parameters),
            reads_entries=job.reads_parameters,
            log_floor=math.inf if differentiates else task.log_ceiling + LOG_SAFE_RATIO,
            row_count=len(evidence),
            column_count=len(evidence.variables),
            columns=np.ascontiguousarray(evidence.variables, np.int64),
            cells=np.ascontiguousarray(evidence.states.T, np.int16),
            entries=values,
            entry_stride=values.shape[1] if len(values) > 1 else 0,
            largest_entries=task.entries.largest,
            soft_count=len(soft_offsets) - 1,
            differentiated_count=len(job.targets) if differentiates else 0,
            soft_variables=soft,
            soft_offsets=soft_offsets,
            likelihoods=weights,
            likelihood_stride=weights.shape[1] if len(weights) > 1 else 0,
            target_count=len(job.targets),
            targets=np.ascontiguousarray(job.targets, np.int64),
            state_count=result.states.shape[-1],
            maximized=task.maximized.view(np.uint8),
            weights=np.ascontiguousarray(row_weights, np.float64),
            log_values=result.log_value,
            assignments=result.assignment if result.assignment.size else _NO_STATES,
        )
