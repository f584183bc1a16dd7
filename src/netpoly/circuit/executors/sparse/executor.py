"""What the sparse executor offers the planner. A job too short for it imports no more than this."""

from __future__ import annotations

import math

from netpoly import costs
from netpoly.circuit.executors.protocol import Cost, Executor, Order, Work
from netpoly.circuit.executors.sparse.expansion import DENSE_BYTES
from netpoly.circuit.executors.sparse.interpreter import RUN, pass_seconds
from netpoly.circuit.protocol import Job, Result
from netpoly.circuit.tape import Shape
from netpoly.circuit.task import LOG_SAFE_CEILING, Task, blank_result
from netpoly.circuit.threads import Resources


class SparseExecutor(Executor):
    """Its numbers are doubles, so it leaves the rows that are at risk of underflow or overflow."""

    kernel, finishes, is_scaled = RUN, False, False

    def supports(self, job: Job) -> bool:
        """It makes the passes of sums that need no logarithms."""
        needs_logs = job.traits.is_derivative and (job.reads_parameters or not job.drops_faint)
        return not (job.can_tie or needs_logs)

    def work(self, task: Task, order: Order) -> Work:
        """A first row is not worth a look, unless it is heavy. Nor are rows that it would leave."""
        is_first_row = len(task.job.evidence) == 1 and order.seconds == 0
        if (is_first_row and order.shape.work < costs.LIGHT_ROW_WORK) or not self._suits(task):
            return Work(math.inf, math.inf)
        from netpoly.circuit.executors.sparse.keeping import work_of

        return work_of(task, order, self.is_scaled)

    def measure(self, task: Task, order: Order, resources: Resources) -> Work:
        """Write out the upward pass."""
        from netpoly.circuit.executors.sparse.keeping import survey, work_of

        survey(task, order, resources.memory)
        return work_of(task, order, self.is_scaled)

    def forgo(self, task: Task, order: Order, seconds: float) -> None:
        """Count lost time towards the price of a program too."""
        from netpoly.circuit.executors.sparse.keeping import note_loss

        super().forgo(task, order, seconds)
        note_loss(task, order, seconds)

    def cost(self, job: Job, shape: Shape, work: float, threads: int) -> Cost:
        """The memory is only that of marking the tape, which then tells whether the rest fits."""
        seconds, _ = pass_seconds(len(job.evidence), work, self.is_scaled)
        return Cost(seconds, DENSE_BYTES * shape.entries)

    def run(self, task: Task, order: Order, budget: float, resources: Resources) -> Result:
        """Make a pass."""
        from netpoly.circuit.executors.sparse.keeping import program_for

        program = program_for(task, order, resources.memory)
        if program is None or not (self.is_scaled or task.log_ceiling < LOG_SAFE_CEILING):
            return blank_result(task.job, order.tables.sizes, task.entries.parameters.shape[-1])
        return program.run(task, resources, self.is_scaled)

    def _suits(self, task: Task) -> bool:
        return task.log_ceiling < LOG_SAFE_CEILING and not task.surely_underflows


EXECUTOR = SparseExecutor()
