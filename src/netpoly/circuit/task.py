"""A job as executors see it: in terms of table entries, with bounds that rule out underflow."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from netpoly import costs
from netpoly.arrays import BoolArray, FloatArray, IntArray, offsets_of, ranges
from netpoly.circuit.protocol import Job, Result
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.graph.merging import merge_rows
from netpoly.graph.tables import Tables
from netpoly.memo import Memo

LOG_SAFE_RATIO = math.log(1e-240)
"""If f is above this share of its ceiling, whatever underflowed was under 1e-25 of f."""

LOG_SAFE_CEILING = math.log(1e280)
"""Below this ceiling nothing overflows."""

SAFE_WEIGHT = 1e10
"""A row's weight within this factor of 1 can be divided by any f that those two allow."""

_NOTICEABLE_LOG = 50  # a tenth of what the safe ratio allows
_WORTH_MERGING = 0.9  # the share of rows that are distinct


class Entries:
    """Some tables at one vector of parameters, or at one for each row.

    Attributes:
        values: Of every entry of the tables: shape (1, entries), or (rows, entries).
        kept: What has been compiled for these very numbers.
        plans: By the outline of a short job, a plan for each of the next that may follow it.
    """

    def __init__(self, tables: Tables, parameters: FloatArray) -> None:
        self.tables = tables
        self.parameters = parameters
        self.values = np.array(parameters, np.float64, copy=None, ndmin=2).take(tables.slots, 1)
        self.kept: Memo[Any] = Memo(8)
        self.plans: Memo[list[Any]] = Memo(8)

    @cached_property
    def zero_share(self) -> float:
        """The share of the entries that are 0 in every row."""
        return int(np.count_nonzero(self.largest == 0)) / max(len(self.largest), 1)

    @cached_property
    def distinct(self) -> tuple[FloatArray, IntArray]:
        """The distinct values of the first row, and which of them each entry has."""
        return np.unique(self.values[0], return_inverse=True)

    @cached_property
    def largest(self) -> FloatArray:
        """Each entry's largest value in any row."""
        largest: FloatArray = self.values[0] if len(self.values) == 1 else self.values.max(axis=0)
        return largest

    @cached_property
    def log_ceiling(self) -> float:
        """A bound on every partial sum and every derivative, under evidence of at most 1.

        It is 0 for a Bayesian network: a table that sums to one cannot make anything grow.
        """
        tables = self.tables
        if len(tables) == 0:
            return 0.0
        row_sums = np.add.reduceat(self.largest, tables.row_offsets[:-1])
        growth = np.maximum.reduceat(row_sums, tables.first_rows[:-1])
        return float(np.log(np.maximum(growth, 1.0)).sum() + tables.log_undefined_states)

    @cached_property
    def log_peaks(self) -> FloatArray:
        """By state of each variable, the logarithm of its highest entry; 0 if it has no table."""
        tables, offsets = self.tables, offsets_of(self.tables.sizes)
        children = tables.children.repeat(np.diff(tables.first_rows))
        states = ranges(offsets[children], np.diff(tables.row_offsets))  # a potential's is spare
        peaks = np.zeros(offsets[-1] + 1)
        np.maximum.at(peaks, states, self.largest)
        return np.log(peaks, out=peaks, where=peaks > 0)

    def take(self, rows: slice | IntArray) -> Entries:
        """Return the entries of some rows."""
        return self if len(self.values) == 1 else Entries(self.tables, self.parameters[rows])


class Task(NamedTuple):
    """A job with its entries looked up. Its results have a column for each entry, not each slot.

    Attributes:
        maximized: By variable, whether it is maximised rather than summed.
    """

    job: Job
    entries: Entries
    maximized: BoolArray

    @property
    def log_ceiling(self) -> float:
        """The ceiling of the entries, raised by any likelihood above 1.

        Where many variables have no table, those that every row observes are not summed over.
        """
        evidence, tables, ceiling = self.job.evidence, self.entries.tables, self.entries.log_ceiling
        if tables.log_undefined_states > _NOTICEABLE_LOG and not self.job.can_tie:
            fixed = evidence.variables[evidence.states.min(axis=0, initial=0) >= 0]
            ceiling -= float(np.log(tables.sizes[fixed[tables.defining[fixed] < 0]]).sum())
        if not evidence.soft or evidence.soft_range[1] <= 1:
            return ceiling
        peaks = (table.max(initial=1.0) for table in evidence.soft.values())
        return ceiling + sum(map(math.log, peaks))

    @property
    def shares_tables(self) -> bool:
        """Whether it is sums of plain numbers over many rows that have the same tables."""
        job = self.job
        is_plain = not (job.can_tie or job.traits.is_derivative)
        return is_plain and len(job.evidence) >= costs.BATCH_ROWS and len(self.entries.values) == 1

    @property
    def surely_underflows(self) -> bool:
        """Whether a typical row observes so much that plain numbers cannot be trusted with it."""
        evidence, tables = self.job.evidence, self.entries.tables
        rows, columns = costs.MANY_FINDINGS
        if len(evidence) < rows or len(evidence.variables) < columns:
            return False
        cells = evidence.states[:: math.ceil(len(evidence) / costs.PROBED_ROWS)]
        logs = self.entries.log_peaks[offsets_of(tables.sizes)[evidence.variables] + cells]
        return bool(logs.sum(axis=1, where=cells >= 0).max() < LOG_SAFE_RATIO)

    def take(self, rows: slice | IntArray) -> Task:
        """Return the task for some rows."""
        return Task(self.job.take(rows), self.entries.take(rows), self.maximized)

    def merged(self) -> tuple[Job, IntArray] | None:
        """If many rows repeat, return a job of the distinct ones, and which of them each row is."""
        job, evidence = self.job, self.job.evidence
        if any(len(table) > 1 for table in (self.entries.values, *evidence.soft.values())):
            return None
        first, spread = merge_rows(evidence.states)
        if len(first) > _WORTH_MERGING * len(evidence):
            return None
        weights = np.bincount(spread, job.weights).astype(np.float64)
        return replace(job.take(first), weights=weights), spread

    def blank_result(self) -> Result:
        """Return arrays for the results, with every row marked as not done."""
        tables = self.entries.tables
        return blank_result(self.job, tables.sizes, len(tables.slots))

    def by_slot(self, result: Result) -> Result:
        """Gather a result's columns for entries into columns for parameter slots."""
        tables, job = self.entries.tables, self.job
        slot_count = len(tables.parameters)
        if not job.reads_parameters:
            return result
        if job.traits.is_summed:
            counts = np.bincount(tables.slots, result.parameters, minlength=slot_count)
            return replace(result, parameters=counts.astype(np.float64, copy=False))
        logs = np.full((len(result.log_value), slot_count), -np.inf)
        for row, by_entry in zip(logs, result.parameters, strict=True):
            row[tables.slots] = by_entry  # several times as fast as all rows at once
        if len(tied := tables.tied_entries):
            combine = np.maximum if job.maximize else np.logaddexp
            slots, starts = np.unique(tables.slots[tied], return_index=True)
            with np.errstate(invalid="ignore"):
                logs[:, slots] = combine.reduceat(result.parameters[:, tied], starts, axis=1)
        logs[result.log_value == -np.inf] = np.nan
        return replace(result, parameters=logs)


def blank_result(job: Job, sizes: IntArray, columns: int, by_column: bool = False) -> Result:
    """Return arrays for a job's results. A row whose `log_value` is NaN is not done yet."""
    rows, traits = len(job.evidence), job.traits
    log_value = np.full(rows, np.nan)
    if traits.picks:
        shape = (job.draws if traits.draws else rows, len(job.targets))
        return Result(log_value, assignment=np.full(shape, UNOBSERVED, np.int16))
    if not traits.goes_down:
        return Result(log_value)
    states, columns = int(sizes[job.targets].sum()), columns * job.reads_parameters
    if traits.is_summed:
        return Result(log_value, np.zeros(states), np.zeros(columns))
    order: Literal["C", "F"] = "F" if by_column else "C"
    if traits.is_derivative:
        by_state = np.full((rows, states), -np.inf, order=order)
        return Result(log_value, by_state, np.full((rows, columns), -np.inf))
    return Result(log_value, np.empty((rows, states), order=order))


def fill_rows(job: Job, result: Result, rows: slice | IntArray, part: Result) -> None:
    """Put the result for some rows into that for all of them."""
    result.log_value[rows] = part.log_value
    for name in ("states", "parameters", "assignment"):
        if (array := getattr(result, name)).ndim == 2:
            array[slice(None) if job.traits.draws else rows] = getattr(part, name)
        elif array.size:
            array += getattr(part, name)


def take_rows(result: Result, rows: IntArray) -> Result:
    """Return a result with its rows repeated or reordered. Totals stay as they are."""
    arrays = vars(result).items()
    by_row = {name: array[rows] for name, array in arrays if array.ndim == 2}
    return replace(result, log_value=result.log_value[rows], **by_row)


def likelihoods(
    evidence: Evidence, variables: IntArray, sizes: IntArray, order: Literal["C", "F"] = "C"
) -> FloatArray:
    """Return the indicators of some variables, side by side: shape (rows, their states)."""
    extents = sizes[variables]
    offsets = offsets_of(extents)
    place = np.full(len(sizes), -1)
    place[variables] = np.arange(len(variables))
    result = np.ones((len(evidence), offsets[-1]), order=order)
    columns = np.flatnonzero(place[evidence.variables] >= 0)
    if len(columns):
        places = place[evidence.variables[columns]]
        cells = evidence.states[:, np.repeat(columns, extents[places])]
        states = ranges(np.zeros_like(places), extents[places])
        allowed = (cells == states) | (cells == UNOBSERVED)
        result[:, ranges(offsets[places], extents[places])] = allowed
    for variable, table in evidence.soft.items():
        if (index := place[variable]) >= 0:
            result[:, offsets[index] : offsets[index + 1]] *= table
    return result


def indicator_variables(job: Job) -> IntArray:
    """Return the variables that need indicators in a fixed tape: targets first, then evidence."""
    targets = job.targets.tolist() if job.traits.goes_down else []
    variables = dict.fromkeys([*targets, *job.evidence.variables.tolist(), *job.evidence.soft])
    return np.fromiter(variables, np.int64, len(variables))
