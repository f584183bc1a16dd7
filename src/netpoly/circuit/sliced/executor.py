"""Hands tasks to the sliced kernels."""

from __future__ import annotations

import math

import numpy as np

from netpoly.arrays import BoolArray, FloatArray, int_array, offsets_of
from netpoly.circuit.protocol import Pass, Result
from netpoly.circuit.sliced.records import (
    ROW_ENTRIES,
    TOTAL_WORK,
    Batch,
    Model,
    Strategy,
    model_of,
    new_workspace,
)
from netpoly.circuit.tape import search
from netpoly.circuit.task import LOG_SAFE_RATIO, Entries, Task, likelihoods
from netpoly.circuit.threads import CHUNK_SECONDS, Pool, Resources, run_chunks
from netpoly.graph.tables import Tables
from netpoly.native.arguments import Bound
from netpoly.native.machine_code import Kernel

KERNEL = Kernel(
    "circuit.sliced.rows:run_rows",
    (*search.SOURCES, "circuit/protocol.py", "circuit/tape/nest.py", "circuit/sliced/*.py"),
    compile_seconds=12,
)

_TABLE_SECONDS = 2.5e-7
_WORK_SECONDS = 1e-9
_NONE = np.zeros(1)
_NO_OFFSETS = np.zeros(1, np.int64)


def row_seconds(tables: Tables, work: float) -> float:
    """Return a rough time for one row whose tape has this much work."""
    return _TABLE_SECONDS * (len(tables) + 4) + _WORK_SECONDS * work


class _Thread:
    """One thread's workspace, and its arena for tensors, which grows as rows need it."""

    def __init__(self, model: Model, late: BoolArray) -> None:
        self.space = new_workspace(model, late.view(np.uint8))
        self.bound = Bound(self.space)
        self.arena = np.empty(1024)
        self.prepared_for: tuple[Entries, int] | None = None


class SlicedExecutor:
    """Makes every pass but SAMPLE. `late` variables come last in any order that it makes."""

    def __init__(self, tables: Tables, late: BoolArray, simplify: bool) -> None:
        self._tables = tables
        self._simplify = simplify
        model = model_of(tables)
        self._model = Bound(model)
        self._threads = Pool(lambda: _Thread(model, late))

    def run(self, task: Task, strategy: Strategy, resources: Resources) -> tuple[Result, float]:
        """Make a pass, and count its work. Rows over the strategy's limits are left not done."""
        result = task.blank_result()
        batch, rows = Bound(self._batch(task, result)), len(result.log_value)

        def run_span(first: int, end: int, plan: Bound) -> tuple[FloatArray, FloatArray]:
            outputs = result.states, result.parameters
            if task.job.kind == Pass.COUNTS:
                outputs = np.zeros_like(outputs[0]), np.zeros_like(outputs[1])
            works.append(self._run_span(task.entries, plan, batch, first, end, *outputs))
            return outputs

        def run_range(span: range, threads: int) -> None:
            plan = Bound(strategy._replace(entry_limit=strategy.entry_limit / threads))
            shared = resources._replace(threads=threads)
            run_chunks(lambda *ends: run_span(*ends, plan), task.job.kind, result, span, shared)

        works: list[float] = []
        run_range(range(min(rows, 1)), 1)  # which shows how many rows make a chunk
        if rows > 1:
            seconds = max(CHUNK_SECONDS, 2e-8 * result.parameters.shape[-1])
            step = 1 + int(seconds / row_seconds(self._tables, works[0]))
            run_range(range(1, rows, step), resources.threads)
            if resources.threads > 1:  # a row may fit if it has all the memory to itself
                for row in np.flatnonzero(np.isnan(result.log_value[1:])).tolist():
                    run_range(range(row + 1, row + 2), 1)
        if task.job.kind in (Pass.MARGINALS, Pass.DERIVATIVES):
            result.states[result.log_value == -np.inf] = np.nan
        return result, sum(works)

    def mean_work(self, task: Task, strategy: Strategy) -> float:
        """Return the mean work of a task's rows, by planning them without evaluating any."""
        batch, plan = (
            Bound(self._batch(task, task.blank_result())),
            strategy._replace(work_limit=-1.0),
        )
        rows = len(task.job.evidence)
        scratch = np.empty(rows * batch.record.state_count)
        return self._run_span(task.entries, Bound(plan), batch, 0, rows, scratch, _NONE) / rows

    def _run_span(
        self,
        entries: Entries,
        strategy: Bound,
        batch: Bound,
        first: int,
        end: int,
        *outputs: FloatArray,
    ) -> float:
        """Run some rows, and return their work."""
        with self._threads.borrow() as thread:
            if thread.prepared_for != (entries, batch.record.shrinks):
                thread.prepared_for = (entries, batch.record.shrinks)
                thread.space.is_prepared[0] = False
            tally = thread.space.tally
            tally[TOTAL_WORK] = 0
            records = (self._model, strategy, batch, thread.bound)
            while True:
                first = int(KERNEL(*records, thread.arena, len(thread.arena), first, end, *outputs))
                if first == end:
                    return float(tally[TOTAL_WORK])
                thread.arena = _NONE  # free it first
                size = min(2 * tally[ROW_ENTRIES], strategy.record.entry_limit)
                thread.arena = np.empty(int(size))

    def _batch(self, task: Task, result: Result) -> Batch:
        job, sizes = task.job, self._tables.sizes
        evidence, values = job.evidence, task.entries.values
        differentiates = job.kind == Pass.DERIVATIVES
        soft, soft_offsets, weights = _NO_OFFSETS[:0], _NO_OFFSETS, _NONE[None]
        if differentiates or evidence.soft:
            # A derivative in an indicator needs the states that the evidence rules out.
            unsliced = job.targets.tolist() if differentiates else []
            soft = int_array(list(dict.fromkeys([*unsliced, *evidence.soft])))
            soft_offsets = offsets_of(sizes[soft])
            is_sliced = ~np.isin(evidence.variables, unsliced)
            weights = likelihoods(evidence.columns(~is_sliced), soft, sizes)
            evidence = evidence.columns(is_sliced)
        row_weights = _NONE
        if job.kind == Pass.COUNTS:
            row_weights = np.ones(len(evidence)) if job.weights is None else job.weights
        return Batch(
            kind=job.kind,
            maximize=job.maximize,
            prunes=self._simplify and job.allows_pruning and len(job.targets) < len(sizes),
            shrinks=self._simplify and not differentiates,
            log_floor=math.inf if differentiates else task.log_ceiling + LOG_SAFE_RATIO,
            row_count=len(evidence),
            column_count=len(evidence.variables),
            columns=np.ascontiguousarray(evidence.variables, np.int64),
            cells=np.ascontiguousarray(evidence.states.T, np.int16),
            entries=values,
            entry_stride=values.shape[1] if len(values) > 1 else 0,
            largest_entries=task.entries.largest,
            soft_count=len(soft),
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
            assignments=result.assignment,
        )
