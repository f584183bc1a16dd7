"""Runs a tape by writing it out as a node circuit. That is for teaching, and never the fastest."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from netpoly.arrays import others
from netpoly.circuit.executors.protocol import Cost, Executor, Order
from netpoly.circuit.protocol import Job, Result
from netpoly.circuit.tape import Shape
from netpoly.circuit.task import Task
from netpoly.circuit.threads import Resources

if TYPE_CHECKING:
    from netpoly.circuit.nodes import NodeCircuit


class _Nodes(Executor):
    def cost(self, job: Job, shape: Shape, work: float, threads: int) -> Cost:
        """It runs only if forced, and `expand` checks the memory."""
        return Cost(math.inf, 0.0)

    def run(self, task: Task, order: Order, budget: float, resources: Resources) -> Result:
        """Make a pass."""
        from netpoly.circuit.nodes import expand

        everything = np.arange(len(order.variables))
        circuit = order.kept.get(
            (__name__, task.maximized.tobytes()),
            lambda: expand(order.tape(everything, task.maximized), resources.memory),
        )
        return run_on(circuit, task, resources)


EXECUTOR = _Nodes()


def run_on(circuit: NodeCircuit, task: Task, resources: Resources) -> Result:
    """Make a pass over any node circuit of a task's tables."""
    job, asked = task.job, len(task.job.targets)
    if not circuit.folded:
        job = replace(job, parameters=task.entries.parameters)
    if job.takes_max and not job.traits.goes_down:
        rest = others(len(task.maximized), job.targets)
        job = replace(job, targets=np.append(job.targets, rest[task.maximized[rest]]))
    result = circuit.run(job, *resources)
    return replace(result, assignment=result.assignment[..., :asked])
