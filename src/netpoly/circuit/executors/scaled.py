"""Runs sparse programs in numbers that have their own exponents, for rows that would underflow."""

from __future__ import annotations

from netpoly import costs
from netpoly.circuit.executors.sparse.executor import SparseExecutor
from netpoly.circuit.executors.sparse.interpreter import RUN_SCALED
from netpoly.circuit.protocol import Job
from netpoly.circuit.task import Task


class _ScaledExecutor(SparseExecutor):
    kernel, is_scaled = RUN_SCALED, True

    def supports(self, job: Job) -> bool:
        """A derivative could be past the range of the doubles in which it is read."""
        return not (job.can_tie or job.traits.is_derivative)

    def _suits(self, task: Task) -> bool:
        return len(task.job.evidence) >= costs.BATCH_ROWS


EXECUTOR = _ScaledExecutor()
