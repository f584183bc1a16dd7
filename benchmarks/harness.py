"""What every benchmark shares: clocks, child processes and result tables."""

from __future__ import annotations

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

Value = TypeVar("Value")

NETPOLY = (sys.executable, "-m", "netpoly")
_ADDRESS_SPACE = 12 * 2**30  # a peer that runs away must fail, not swap


@dataclass
class Report:
    """One topic of the benchmarks page. With no title, it adds a paragraph to the topic before it.

    Attributes:
        method: What was measured, and how.
        plotted: For each line of the topic's plot, a peer's times over netpoly's.
    """

    title: str
    method: str
    columns: Sequence[str] = ()
    rows: list[Sequence[object]] = field(default_factory=list)
    plotted: dict[str, list[float]] = field(default_factory=dict)

    def markdown(self) -> str:
        blocks = [self.title and f"## {self.title}", self.method, self.rows and self._table()]
        return "\n\n".join(str(block) for block in blocks if block) + "\n"

    def _table(self) -> str:
        alignment = [
            "--:" if any(isinstance(cell, int | float) for cell in column) else "---"
            for column in zip(*self.rows, strict=True)
        ]
        lines = [self.columns, alignment, *self.rows]
        return "\n".join(f"| {' | '.join(map(shown, line))} |" for line in lines)


def shown(value: object) -> str:
    """Return a figure as the page has it: to three digits, or whole, and a dash for none."""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else str(value)


def timed(
    action: Callable[[], Value], repeats: int = 1, clock: Callable[[], float] = time.process_time
) -> tuple[float, Value]:
    """Return the least time of some calls, CPU seconds by default, and the last result."""
    best = float("inf")
    for _ in range(repeats):
        start = clock()
        value = action()
        best = min(best, clock() - start)
    return best, value


class Process(NamedTuple):
    """How a child process went. A negative status is a signal: it ran out of CPU time."""

    status: int
    output: str
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int


def run_process(
    command: Sequence[str | Path], cpu_limit: int = 60, environment: dict[str, str] | None = None
) -> Process:
    """Run a command to its end or to a limit of CPU seconds."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            command,
            stdout=output,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: _set_limits(cpu_limit),
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (environment or {}),
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        cpu = usage.ru_utime + usage.ru_stime
        return Process(child.returncode, output.read(), cpu, wall, usage.ru_maxrss * 1024)


def in_child(action: Callable[[], Value], cpu_limit: int) -> Value | None:
    """Return what an action gives in a forked process, or None if it fails or runs out of time.

    Under the limit, only `time.thread_time` is a CPU clock that is finer than a tick.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        _set_limits(cpu_limit)
        with suppress(Exception):
            sender.send(action())

    child = context.Process(target=run)
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None
    finally:
        child.join()


def _set_limits(cpu_limit: int) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_limit, cpu_limit))
    resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_SPACE, _ADDRESS_SPACE))
