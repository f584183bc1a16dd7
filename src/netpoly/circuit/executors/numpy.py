"""Runs a tape with NumPy alone: for jobs too small to load a kernel for, and for sampling.

A tensor has its own axes and then one for the rows, of length 1 if all rows agree.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import groupby
from string import ascii_letters
from typing import NamedTuple

import numpy as np

from netpoly import costs
from netpoly.arrays import BoolArray, FloatArray, IntArray
from netpoly.circuit.executors.protocol import Cost, Executor, Order, Work, multiplies_matrices
from netpoly.circuit.protocol import Job, Result
from netpoly.circuit.tape import Contraction, Shape, Tape
from netpoly.circuit.task import (
    LOG_SAFE_CEILING,
    LOG_SAFE_RATIO,
    Task,
    fill_rows,
    indicator_variables,
    likelihoods,
)
from netpoly.circuit.threads import Resources
from netpoly.graph import UNOBSERVED

_BLOCK_ENTRIES = 2**22  # rows go in blocks of about this many numbers
_MATRIX_ROWS, _MATRIX_BLOCK_ENTRIES = 512, 2**24  # or more, so that large tables are read seldom
_MATMUL_FROM = 2**14  # multiply-adds from which einsum's planning pays
_MATRIX_GAIN = 4  # so many for each entry read or written, and BLAS pays
_Extents = tuple[int, ...]


class _Merged(NamedTuple):
    """A contraction's three tensors over its merged axes, with 1 where a tensor lacks one."""

    left: _Extents
    right: _Extents
    result: _Extents


class _Numpy(Executor):
    """It makes every pass, and runs the rows that are at risk of underflow again in log space."""

    def cost(self, job: Job, shape: Shape, work: float, threads: int) -> Cost:
        """Count values, derivatives, and the temporary products of log space."""
        seconds = costs.NUMPY_WORK_SECONDS * (work + 10 * shape.tables) * len(job.evidence)
        seconds *= costs.LOG_SPACE_FACTOR if job.traits.is_derivative else 1
        blocks = len(job.evidence) * 16 * shape.entries / (8 * _BLOCK_ENTRIES)
        calls = 1 + costs.NUMPY_BLOCK_SHARE * min(blocks, len(job.evidence) - 1)
        return Cost(calls * costs.NUMPY_TABLE_SECONDS * shape.tables + seconds, _row_bytes(shape))

    def work(self, task: Task, order: Order) -> Work:
        """Rows that underflow take as long as derivatives, and large tables may go to BLAS."""
        work, tables = order.shape.work, len(order.tables)
        if task.surely_underflows and not task.job.traits.is_derivative:
            work *= costs.LOG_SPACE_FACTOR
            work += (costs.LOG_SPACE_FACTOR - 1) * 10 * tables
        elif multiplies_matrices(task, order):
            return Work(costs.MATRIX_SHARE * work, work)
        return Work(work, work)

    def measure(self, task: Task, order: Order, resources: Resources) -> Work:
        """Count what the contractions leave to NumPy's own loops."""
        work = _steps_of(task, order).row_work
        return Work(work, work)

    def run(self, task: Task, order: Order, budget: float, resources: Resources) -> Result:
        """Make a pass over blocks of rows."""
        job, result = task.job, task.blank_result()
        steps = _steps_of(task, order)
        if (row_bytes := _row_bytes(steps.tape.shape)) > resources.memory:
            return task.by_slot(result)
        order.spend(costs.WORK_SECONDS * order.shape.work * len(job.evidence))
        may_be_linear = not job.traits.is_derivative and task.log_ceiling < LOG_SAFE_CEILING
        for in_logs in (False, True) if may_be_linear and not task.surely_underflows else (True,):
            block = max(1, int(min(8 * _BLOCK_ENTRIES, resources.memory) // row_bytes))
            if task.shares_tables and not in_logs:
                room = min(8 * _MATRIX_BLOCK_ENTRIES, resources.memory - row_bytes)
                block = max(block, min(_MATRIX_ROWS, int(room // (8 * steps.row_entries))))
            pending = np.flatnonzero(np.isnan(result.log_value))
            for start in range(0, len(pending), block):
                rows = pending[start : start + block]
                with np.errstate(divide="ignore", invalid="ignore", under="ignore", over="ignore"):
                    fill_rows(
                        job, result, rows, _Evaluation(steps, task.take(rows), in_logs).result()
                    )
        return task.by_slot(result)


EXECUTOR = _Numpy()


def _row_bytes(shape: Shape) -> float:
    return 8 * (2 * shape.entries + 3 * shape.largest_union)


def _steps_of(task: Task, order: Order) -> _Steps:
    indicators = indicator_variables(task.job)
    steps: _Steps = order.kept.get(
        (__name__, indicators.tobytes(), task.maximized.tobytes()),
        lambda: _Steps(order.tape(indicators, task.maximized)),
    )
    return steps


class _Steps:
    """A tape whose indicators start with the targets that a pass reads, and its merged shapes."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.shapes = [self._merged_shapes(step) for step in tape.contractions]

    def _merged_shapes(self, step: Contraction) -> _Merged:
        scopes, sizes = self.tape.scopes, self.tape.tables.sizes
        left, right, result = scopes[step.left], scopes[step.right], scopes[step.result]
        runs = groupby(step.union, lambda v: (v in left, v in right, v in result))
        axes = [(held, math.prod([sizes.item(v) for v in run])) for held, run in runs]
        return _Merged(*[tuple([n if held[i] else 1 for held, n in axes]) for i in range(3)])

    @cached_property
    def row_entries(self) -> float:
        """The values, derivatives and temporary numbers of one of rows that share the tables."""
        largest = max((size for size, _ in self._by_row), default=1)
        return 2 * sum(size for size, _ in self._by_row) + 3 * min(largest, _MATMUL_FROM) + 1

    @cached_property
    def row_work(self) -> float:
        """The multiply-adds of such a row, each counted at its share of the usual time."""
        return sum(work for _, work in self._by_row)

    @cached_property
    def _by_row(self) -> list[tuple[int, float]]:
        """For each contraction that the rows affect, its entries that they do, and its work."""
        varying, found = set(range(len(self.tape.tables), self.tape.one)), []
        for step, (left, right, result) in zip(self.tape.contractions, self.shapes, strict=True):
            pairs = (step.left, left), (step.right, right)
            if sizes := [math.prod(shape) for tensor, shape in pairs if tensor in varying]:
                varying.add(step.result)
                union, size = math.prod(map(max, left, right)), max(*sizes, math.prod(result))
                looped, multiplied = (size, union) if len(sizes) == 1 else (union, 0)
                work = costs.LONG_LOOP_SHARE * looped + costs.MATRIX_SHARE * multiplied
                found.append((size, work))
        return found


class _Evaluation:
    """The values of all tensors for a block of rows, as plain numbers or as logarithms."""

    def __init__(self, steps: _Steps, task: Task, in_logs: bool) -> None:
        self.tape = tape = steps.tape
        self.task = task
        self.in_logs = in_logs
        self.steps = list(zip(tape.contractions, steps.shapes, strict=True))
        self.contract: Callable[..., FloatArray] = _contract_logs if in_logs else _contract
        self.values = values = self._leaves()
        for step, (left, right, result) in self.steps:
            operands = _shaped(values[step.left], left), _shaped(values[step.right], right)
            values.append(self.contract(*operands, result, step.maximize))
            if not (task.job.traits.goes_down or task.job.traits.picks):
                values[step.left] = values[step.right] = values[tape.one]  # which frees them

    def result(self) -> Result:
        """Return the results, with NaN for the `log_value` of a row that is not to be trusted."""
        task, job = self.task, self.task.job
        result = task.blank_result()
        roots = (self._log(self.values[root]).reshape(-1) for root in self.tape.roots)
        result.log_value[:] = reduce(np.add, roots, np.zeros(1))
        if not self.in_logs:
            result.log_value[~(result.log_value > task.log_ceiling + LOG_SAFE_RATIO)] = np.nan
        possible = np.isfinite(result.log_value)
        if job.traits.picks:
            if possible.any() and len(result.assignment):
                result.assignment[:] = self._decode()[job.targets].T
            if not job.traits.draws:
                result.assignment[~possible] = UNOBSERVED
        elif job.traits.goes_down:
            self._read_leaves(result, possible)
        return result

    def _log(self, values: FloatArray) -> FloatArray:
        return values if self.in_logs else np.log(values)

    def _leaves(self) -> list[FloatArray]:
        tape, sizes = self.tape, self.tape.tables.sizes
        entries = self.task.entries.values.T
        indicators = likelihoods(self.task.job.evidence, tape.indicators, sizes).T
        one = np.ones((1, 1))
        if self.in_logs:
            entries, indicators, one = np.log(entries), np.log(indicators), np.log(one)
        return tape.leaf_values(entries, indicators, one)

    def _leaf_derivatives(
        self, leaves: Sequence[int], weights: FloatArray | None
    ) -> dict[int, FloatArray]:
        """Return df/dx / f for some leaves. Only roots are divided by, so zeros need no care.

        With the rows' weights, each is weighted, and that of a tensor which they share is summed.
        """
        needed = set(leaves)
        for step, _ in self.steps:
            if step.left in needed or step.right in needed:
                needed.add(step.result)
        values, maximize = self.values, self.task.job.maximize
        found = {r: -values[r] if self.in_logs else 1 / values[r] for r in self.tape.roots}
        if weights is not None:
            for root, inverse in found.items():
                weighted = np.where(weights > 0, weights * inverse, 0.0)
                found[root] = weighted if inverse.size > 1 else weighted.sum(axis=-1, keepdims=True)
        for step, (left, right, result) in reversed(self.steps):
            if step.result not in needed:
                continue
            above = _shaped(found.pop(step.result), result)
            operands = (step.left, left), (step.right, right)
            for (own, shape), (other, its_shape) in (operands, operands[::-1]):
                if own in needed:
                    sibling = _shaped(values[other], its_shape)
                    if weights is not None and values[own].shape[-1] == 1:
                        found[own] = _contract(above, sibling, shape, False, sums_rows=True)
                    else:
                        found[own] = self.contract(above, sibling, shape, maximize)
        return found

    def _read_leaves(self, result: Result, possible: BoolArray) -> None:
        """Fill in the results for the targets' indicators, and for the entries if asked."""
        tape, job = self.tape, self.task.job
        tables = range(len(tape.tables) if job.reads_parameters else 0)
        targets = range(len(tape.tables), len(tape.tables) + len(job.targets))
        weights = np.where(possible, 1.0 if job.weights is None else job.weights, 0.0)
        sums_early = job.traits.is_summed and not self.in_logs and weights.any()
        shares = weights / weights.max() if sums_early else None  # faint ones would sum to 0
        derivatives = self._leaf_derivatives([*tables, *targets], shares)
        positions = [tape.leaf_entries(table).ravel() for table in tables]
        for output, leaves, columns in (
            (result.states, targets, slice(None)),
            (result.parameters, tables, np.concatenate(positions) if tables else slice(None)),
        ):
            if not leaves:
                continue
            if sums_early:
                totals = [self._total(leaf, derivatives[leaf]) for leaf in leaves]
                output[columns] = np.concatenate(totals) * weights.sum()
                continue
            parts = [self._reading(leaf, derivatives[leaf], len(possible)) for leaf in leaves]
            readings = np.concatenate(parts)
            if job.traits.is_summed:
                output[columns] = readings[:, possible] @ weights[possible]
            else:
                output[:, columns] = np.where(possible, readings, np.nan).T

    def _total(self, leaf: int, weighted: FloatArray) -> FloatArray:
        """Return the mean posterior of a leaf's entries."""
        total: FloatArray = (weighted.reshape(self.values[leaf].shape) * self.values[leaf]).sum(1)
        return total / total.sum()  # type: ignore[no-any-return]

    def _reading(self, leaf: int, derivative: FloatArray, rows: int) -> FloatArray:
        reading = derivative.reshape(-1, derivative.shape[-1])
        if not self.task.job.traits.is_derivative:
            value = self.values[leaf]
            reading = np.exp(reading + value) if self.in_logs else reading * value
            reading /= reading.sum(axis=0)  # so that a certain state gets exactly 1
        return reading if reading.shape[1] == rows else reading.repeat(rows, axis=1)

    def _decode(self) -> IntArray:
        """Choose states from the roots down: the best for each row, or a draw for each sample."""
        job, sizes = self.task.job, self.tape.tables.sizes
        rng = np.random.default_rng(job.seed) if job.traits.draws else None
        states = np.zeros((len(sizes), job.draws if rng else len(job.evidence)), np.int16)
        for step, _ in reversed(self.steps):
            kept = self.tape.scopes[step.result]
            dropped = [variable for variable in step.union if variable not in kept]
            if dropped and (rng or step.maximize):
                chosen = self._choose(step, dropped, states, rng)
                states[dropped] = np.unravel_index(chosen, sizes[dropped])
        return states.astype(np.int64)

    def _choose(
        self,
        step: Contraction,
        dropped: list[int],
        states: np.ndarray,
        rng: np.random.Generator | None,
    ) -> IntArray:
        """Return, for each column of `states`, the flat index of a setting of `dropped`."""
        sizes, kept = self.tape.tables.sizes, list(self.tape.scopes[step.result])
        if rng is None:
            terms = self._terms(step, dropped, states[kept], np.arange(states.shape[1]))
            return np.asarray(terms.argmax(axis=1))
        # Draws that agree on the kept variables share one distribution.
        flat = np.ravel_multi_index(tuple(states[kept]), sizes[kept]) if kept else 0 * states[0]
        _, first, group = np.unique(flat, return_index=True, return_inverse=True)
        terms = self._terms(step, dropped, states[kept][:, first], 0 * first)
        weights = np.exp(terms - terms.max(axis=1, keepdims=True)) if self.in_logs else terms
        return _draw(weights, group, rng)

    def _terms(
        self, step: Contraction, dropped: list[int], kept_states: np.ndarray, rows: IntArray
    ) -> FloatArray:
        """Return the products for each setting of `dropped`: shape (len(rows), settings)."""
        scopes, sizes = self.tape.scopes, self.tape.tables.sizes
        operands = []
        for tensor in (step.left, step.right):
            scope, values = scopes[tensor], self.values[tensor]
            shaped = _shaped(values, tuple(sizes[list(scope)]))
            free = [axis for axis, variable in enumerate(scope) if variable in dropped]
            known = [kept_states[scopes[step.result].index(v)] for v in scope if v not in dropped]
            last = np.moveaxis(shaped, free, range(-len(free), 0))
            picked = last[(*known, rows % values.shape[-1])]
            operands.append(picked.reshape(-1, *[sizes[v] if v in scope else 1 for v in dropped]))
        terms: FloatArray = operands[0] + operands[1] if self.in_logs else operands[0] * operands[1]
        return terms.reshape(len(rows), -1)


def _draw(weights: FloatArray, group: IntArray, rng: np.random.Generator) -> IntArray:
    """Draw a column from row `group[i]` of the weights for each i, by bisection."""
    cumulative = weights.cumsum(axis=1)
    cumulative /= cumulative[:, -1:]
    thresholds = rng.random(len(group))
    low, high = np.zeros_like(group), np.full_like(group, weights.shape[1] - 1)
    for _ in range((weights.shape[1] - 1).bit_length()):
        middle = (low + high) >> 1
        beyond = cumulative[group, middle] <= thresholds
        low, high = np.where(beyond, middle + 1, low), np.where(beyond, high, middle)
    return low


def _shaped(tensor: FloatArray, shape: _Extents) -> FloatArray:
    return tensor.reshape((*shape, tensor.shape[-1]))


def _dropped_axes(shape: _Extents) -> tuple[int, ...]:
    return tuple([axis for axis, extent in enumerate(shape) if extent == 1])


def _spread(tensor: FloatArray, shape: _Extents) -> FloatArray:
    """Repeat a tensor along the axes of `shape` that neither operand had."""
    return (
        tensor
        if tensor.shape[:-1] == shape
        else np.broadcast_to(tensor, (*shape, tensor.shape[-1]))
    )


def _contract(
    x: FloatArray, y: FloatArray, shape: _Extents, maximize: bool, sums_rows: bool = False
) -> FloatArray:
    if not maximize and x.size * y.size > _MATMUL_FROM:
        union = tuple(map(max, x.shape, y.shape))
        if math.prod(union) > _MATMUL_FROM:
            kept = tuple(map(min, union, (*shape, 1 if sums_rows else union[-1])))
            subscripts = f"{_labels(x.shape)},{_labels(y.shape)}->{_labels(kept)}"
            is_matrix = math.prod(union) >= _MATRIX_GAIN * max(x.size, y.size, math.prod(kept))
            total = np.einsum(subscripts, x.squeeze(), y.squeeze(), optimize=is_matrix)
            return _spread(total.reshape(kept), shape)
    combine, axes = np.maximum if maximize else np.add, _dropped_axes(shape) + (-1,) * sums_rows
    return _spread(combine.reduce(x * y, axes, keepdims=True), shape)


def _labels(shape: _Extents) -> str:
    return "".join([ascii_letters[axis] for axis, extent in enumerate(shape) if extent > 1])


def _contract_logs(x: FloatArray, y: FloatArray, shape: _Extents, maximize: bool) -> FloatArray:
    terms, axes = x + y, _dropped_axes(shape)
    peak = np.maximum.reduce(terms, axes, keepdims=True)
    if axes and not maximize:
        terms -= np.where(peak == -np.inf, 0.0, peak)
        peak += np.log(np.add.reduce(np.exp(terms, out=terms), axes, keepdims=True))
    return _spread(peak, shape)
