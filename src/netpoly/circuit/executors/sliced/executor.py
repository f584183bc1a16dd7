"""What the sliced executor offers the planner."""

from __future__ import annotations

import math

import numpy as np

from netpoly import costs
from netpoly.circuit.executors.protocol import Cost, Executor, Order, Work
from netpoly.circuit.executors.sliced.runner import KERNEL, Runner, row_seconds
from netpoly.circuit.executors.sliced.standby import Standby
from netpoly.circuit.protocol import Job, Result
from netpoly.circuit.tape import Shape
from netpoly.circuit.task import Task
from netpoly.circuit.threads import Resources
from netpoly.native.arguments import Bound


class _SlicedExecutor(Executor):
    kernel, shrinks = KERNEL, True

    def supports(self, job: Job) -> bool:
        """It makes every pass but draws."""
        return not job.traits.draws

    def cost(self, job: Job, shape: Shape, work: float, threads: int) -> Cost:
        """Count the work that the evidence leaves, and the tensors as if it left them all."""
        seconds = len(job.evidence) * row_seconds(shape.tables, work)
        keeps = job.traits.goes_down or job.traits.picks
        return Cost(
            seconds, 8 * (1 + job.traits.goes_down) * (shape.entries if keeps else shape.peak)
        )

    def run(self, task: Task, order: Order, budget: float, resources: Resources) -> Result:
        """Make a pass. Rows that need over the budget, or too much memory, are not done."""
        runner = _runner(order)
        if (left := runner.left) and left[1] > budget and left[0] == _key(task):
            return task.by_slot(task.blank_result())  # planning it again may take seconds
        result, work = runner.run(task, runner.strategy(budget, resources), resources)
        if len(result.log_value) == 1 and math.isnan(result.log_value[0]):
            runner.left = _key(task), work
        order.spend(costs.WORK_SECONDS * work)
        return task.by_slot(result)

    def work(self, task: Task, order: Order) -> Work:
        """Evidence may leave next to nothing of the tape."""
        return Work(0.0 if len(task.job.evidence.variables) else order.shape.work, order.shape.work)

    def measure(self, task: Task, order: Order, resources: Resources) -> Work:
        """Plan a few of the rows, without evaluating any."""
        rows, runner = len(task.job.evidence), _runner(order)
        few = task.take(np.arange(0, rows, math.ceil(rows / costs.PROBED_ROWS)))
        mean = runner.run(few, runner.strategy(-1.0, resources), resources)[1] / len(
            few.job.evidence
        )
        return Work(mean, mean)

    def work_left(self, task: Task, order: Order, resources: Resources) -> float:
        """Return the work that zeros and evidence leave of a task along this very order."""
        runner = _runner(order)
        unplanned = runner.strategy(-1.0, resources).record._replace(attempt_limit=0)
        return runner.run(task, Bound(unplanned), resources)[1]

    def standby(self, task: Task, order: Order, budget: float, resources: Resources) -> Standby:
        """Return rows for single jobs like this one."""
        return Standby(_runner(order), task, order, resources, budget)


EXECUTOR = _SlicedExecutor()


def _key(task: Task) -> object:
    """Return all that a row's own plan depends on. The budget is no part of that."""
    return task.entries, task.maximized.tobytes(), task.job.outline, task.job.digest()


def _runner(order: Order) -> Runner:
    runner: Runner = order.kept.get(__name__, lambda: Runner(order))
    return runner
