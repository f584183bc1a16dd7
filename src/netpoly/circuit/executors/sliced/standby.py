"""Single rows with the kernel's arguments bound once, so that a call spends its time there."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from netpoly import costs
from netpoly.arrays import FloatArray, IntArray
from netpoly.circuit.executors.protocol import Order
from netpoly.circuit.executors.sliced.records import TOTAL_WORK, RowSet, new_workspace
from netpoly.circuit.executors.sliced.runner import KERNEL, Runner
from netpoly.circuit.protocol import Job, Result
from netpoly.circuit.task import LOG_SAFE_RATIO, Entries, Task
from netpoly.circuit.threads import Resources
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.native.arguments import Bound

_ARENA_SHARE = 1 / 32  # of the memory: many rows may be kept, and address space can be limited
_PRUNES, _LOG_FLOOR, _TARGET_COUNT, _STATE_COUNT = map(
    RowSet._fields.index, ("prunes", "log_floor", "target_count", "state_count")
)


class Row:
    """One thread's arguments. Write `cells`, call `ask` and `run`, and read `result`.

    Attributes:
        cells: The state of each variable, or UNOBSERVED as in `blank`.
        states: The same memory, as an array of NumPy's.
        width: How many of the result's `states` the targets fill.
        result: Its arrays are as long as any targets need, and the next run overwrites them.
    """

    def __init__(
        self, runner: Runner, task: Task, order: Order, resources: Resources, most_work: float
    ) -> None:
        self._order, self._picks = order, task.job.traits.picks
        everything, tables = np.arange(len(order.variables)), order.tables
        self.states = np.full(len(everything), UNOBSERVED, np.int16)
        self.blank, self.cells = self.states.copy().data, self.states.data
        job = replace(
            task.job, evidence=Evidence(everything, self.states[None]), targets=everything
        )
        task = Task(job, Entries(tables, task.entries.parameters), task.maximized)
        self.result, self._entries = task.blank_result(), task.entries.values[0]
        batch = runner.batch(task, self.result)._replace(
            targets=everything.copy(), log_floor=math.inf
        )
        self._batch, self._targets, self.parameters = Bound(batch), everything, np.empty(0)
        self._space = new_workspace(runner.model.record, order.late.view(np.uint8))
        work = max(costs.LIGHT_ROW_WORK, costs.LIGHT_TABLE_WORK * len(tables))
        most = _ARENA_SHARE * resources.memory / 8 / resources.threads
        room = int(min(8 * (work + len(tables.slots)), most))
        strategy = runner.strategy(min(work, most_work), resources._replace(memory=8 * room))
        arguments = runner.model, strategy, self._batch, self._space, np.empty(room), room, 0, 1
        self._call = KERNEL.bind(*arguments, self.result.states, np.zeros(1))
        self._log_value: Any = self.result.log_value.data
        self._is_prepared, self._zeros = self._space.is_prepared.data, b""

    def load(self, parameters: FloatArray) -> None:
        """Take other parameters."""
        tables, self.parameters = self._order.tables, parameters
        parameters.take(tables.slots, out=self._entries, mode="clip")
        zeros, self._zeros = self._zeros, (self._entries == 0).tobytes()
        self._is_prepared[0] &= zeros == self._zeros
        self._is_prepared[1] = False
        if self._picks:  # a tie must break as on the long way, which does not rerun every loss
            self._batch.set(_LOG_FLOOR, Entries(tables, parameters).log_ceiling + LOG_SAFE_RATIO)

    def ask(self, targets: IntArray) -> None:
        """Set the targets. Whoever had the row before has left their own."""
        if targets is self._targets:
            return
        sizes, self._targets = self._order.tables.sizes, targets
        self._batch.record.targets[: len(targets)] = targets
        self._batch.set(_TARGET_COUNT, len(targets))
        self.width = int(sizes.take(targets).sum()) if self.result.states.size else 0
        self._batch.set(_STATE_COUNT, self.width)
        self._batch.set(_PRUNES, self._order.simplifies and len(targets) < len(sizes))

    def run(self) -> float:
        """Return log f, which is NaN if the row is too heavy to be run this way."""
        self._log_value[0] = math.nan
        self._call()
        log_value: float = self._log_value[0]
        return log_value

    def settle(self) -> None:
        """Count the work so far towards a better order."""
        self._order.spend(costs.WORK_SECONDS * self._space.tally[TOTAL_WORK])
        self._space.tally[TOTAL_WORK] = 0


class Standby:
    """Rows for one kind of pass over a whole model, with hard evidence and its own parameters."""

    def __init__(
        self, runner: Runner, task: Task, order: Order, resources: Resources, most_work: float
    ) -> None:
        self.order, self._arguments = order, (runner, task, order, resources, most_work)
        self.idle: list[Row] = []
        self._calls = 0

    def take(self, parameters: FloatArray) -> Row | None:
        """Return a blank row, to append to `idle` afterwards; now and then None, for a new plan."""
        try:
            row = self.idle.pop()
        except IndexError:
            row = Row(*self._arguments)
        self._calls += 1
        if self._calls % costs.CALLS_BETWEEN_PLANS == 0:
            row.settle()
            self.idle.append(row)
            return None
        if row.parameters is not parameters:
            row.load(parameters)
        row.cells[:] = row.blank
        return row

    def run(self, job: Job, parameters: FloatArray) -> Result | None:
        """Answer a job row by row, or return None if it must go the long way."""
        if (row := self.take(parameters)) is None:
            return None
        row.ask(job.targets)
        found, variables = row.result, job.evidence.variables
        logs, states, assignments = [], [], []
        for cells in job.evidence.states:
            row.states[variables] = cells
            if not (log_value := row.run()) > -math.inf:
                break
            logs.append(log_value)
            states.append(found.states[..., : row.width].copy())
            assignments.append(found.assignment[..., : len(job.targets)].copy())
        self.idle.append(row)
        if len(logs) < len(job.evidence):
            return None
        by_state, assignment = np.concatenate(states), np.concatenate(assignments)
        return Result(np.array(logs), by_state, found.parameters, assignment)
