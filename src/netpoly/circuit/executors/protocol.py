"""What an executor is given, and what it must provide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from netpoly import costs
from netpoly.arrays import BoolArray, IntArray
from netpoly.circuit.protocol import Job, Result
from netpoly.circuit.tape import Shape, Tape
from netpoly.circuit.task import Task
from netpoly.circuit.threads import Resources
from netpoly.graph.tables import Tables
from netpoly.memo import Memo
from netpoly.native.machine_code import Kernel


@dataclass(eq=False)
class Order:
    """An elimination order of some tables, with what executors have made for it.

    Attributes:
        variables: The first to go comes first, and the `late` ones last.
        stages: By rank, the later rank with which a variable goes in a jointree.
        shape: Of its tape with no indicators.
        tape: Lays it out with indicators for some variables, and some maximised or None.
        simplifies: Whether an executor may prune, shrink and plan again for a row.
        seconds: How long executors have run on it, by their own count of work.
    """

    tables: Tables
    variables: IntArray
    stages: IntArray
    late: BoolArray
    shape: Shape
    tape: Callable[[IntArray, BoolArray | None], Tape]
    is_jointree: bool
    simplifies: bool
    seconds: float = 0.0
    kept: Memo[Any] = field(default_factory=lambda: Memo(8))

    def spend(self, seconds: float) -> None:
        """Note time that a better order would have shortened."""
        self.seconds += seconds


def multiplies_matrices(task: Task, order: Order) -> bool:
    """Return whether most of a task's work is that of many rows times large tables."""
    tables, entries = len(order.tables), len(order.tables.slots)
    return task.shares_tables and entries > max(costs.MATRIX_ENTRIES * tables, order.shape.work / 2)


class Work(NamedTuple):
    """What is known of the multiply-adds that an executor needs for a mean row of a job.

    Attributes:
        least: The least that is likely.
        setup: The seconds of building that must come first, less those lost for want of it.
    """

    least: float
    most: float
    setup: float = 0.0


class Cost(NamedTuple):
    """The time for all of a job's rows, and the bytes. Infinite seconds mean "only if forced"."""

    seconds: float
    memory: float


class Executor(ABC):
    """A way to make passes over a tape. It keeps nothing itself.

    Attributes:
        kernel: What must be compiled before it can run.
        shrinks: Whether it plans each row by itself, so that a row may fit where the tape does not.
        finishes: Whether it answers the rows that are at risk of underflow too.
    """

    kernel: Kernel | None = None
    shrinks = False
    finishes = True

    def supports(self, job: Job) -> bool:
        """Return whether it makes this kind of pass."""
        return True

    def work(self, task: Task, order: Order) -> Work:
        """Return what is known of a task's work without any effort."""
        return Work(order.shape.work, order.shape.work)

    def measure(self, task: Task, order: Order, resources: Resources) -> Work:
        """Find out the work, for far less than running takes. Then `least` is `most`."""
        return self.work(task, order)

    def forgo(self, task: Task, order: Order, seconds: float) -> None:
        """Note that a task took so much longer because this executor was not ready."""
        if self.kernel and not self.kernel.is_loaded:
            self.kernel.forgo(max(seconds, costs.LOAD_SECONDS * (order.seconds > 0)))

    @abstractmethod
    def cost(self, job: Job, shape: Shape, work: float, threads: int) -> Cost:
        """Estimate a job from these arguments alone."""

    @abstractmethod
    def run(self, task: Task, order: Order, budget: float, resources: Resources) -> Result:
        """Make a pass. A row that is left, as for needing over `budget`, has a NaN `log_value`."""
