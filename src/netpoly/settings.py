"""How a user steers compilation and execution."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property
from math import log2
from typing import Literal, TypeAlias, TypedDict, get_args

from netpoly import limits
from netpoly.anytime import check_time
from netpoly.errors import InputError, LimitExceeded, check_choice, check_number, wrong_kind
from netpoly.machine import usable_cores, usable_memory
from netpoly.progress import Progress, silent

CompilerName: TypeAlias = Literal["auto", "elimination", "jointree", "ddnnf", "bdd"]
ExecutorName: TypeAlias = Literal["auto", "numpy", "sparse", "scaled", "sliced", "nodes"]
"""Listing a module of `circuit.executors` here is all that it takes to add it."""

COMPILER_NAMES: tuple[str, ...] = get_args(CompilerName)
EXECUTOR_NAMES: tuple[str, ...] = get_args(ExecutorName)
_UNITS = "KMGT"


class SettingsKeywords(TypedDict, total=False):
    """The attributes of `Settings`, for the functions that take them by keyword."""

    compiler: CompilerName
    executor: ExecutorName
    threads: int | None
    max_memory: int | str | None
    max_work: float
    simplify: bool
    one_off: bool
    progress: Progress


@dataclass(frozen=True)
class Settings:
    """How a model compiles and runs. None of these changes an exact answer.

    Attributes:
        compiler: What makes the circuit.
        executor: What runs a tensor tape. The passes and rows that it cannot do go to another.
        threads: How many threads share the rows; by default one for each usable core.
        max_memory: Bytes, or a size such as "2G"; by default half of the usable memory.
        max_work: The most multiply-adds of one pass for one row. The Boolean route gets about
            as much time as they take.
        simplify: Whether to prune, shrink domains and plan again for each row.
        one_off: Whether the process ends after this job, as the command does. If not, a batch is
            taken as the first of many, which may be worth compiling the kernels for.
        progress: Called with a stage's name, how much of it is done, and its total or None.

    >>> Settings(max_memory="1K").memory_budget
    1024
    """

    compiler: CompilerName = "auto"
    executor: ExecutorName = "auto"
    threads: int | None = None
    max_memory: int | str | None = None
    max_work: float = limits.MAX_WORK
    simplify: bool = True
    one_off: bool = False
    progress: Progress = silent

    def __post_init__(self) -> None:
        check_choice("compiler", self.compiler, COMPILER_NAMES)
        check_choice("executor", self.executor, EXECUTOR_NAMES)
        check_number("threads", 1 if self.threads is None else self.threads, 1)
        check_number("max_work", self.max_work, whole=False)
        if not callable(self.progress):
            raise wrong_kind("progress", "a function of stage, done and total", self.progress)
        if self.max_memory is not None:
            parse_size(self.max_memory)

    @classmethod
    def of(cls, base: Settings | None, changes: SettingsKeywords) -> Settings:
        """Return some settings, by default the usual ones, with the changes that a user names."""
        if not isinstance(base, Settings | None):
            raise wrong_kind("settings", "a netpoly.Settings, or keywords such as threads=2", base)
        for name in changes:
            check_choice("setting", name, list(cls.__dataclass_fields__))
        return replace(base or cls(), **changes) if changes else base or cls()

    @cached_property
    def memory_budget(self) -> int:
        """The most bytes that a plan may use."""
        return usable_memory() // 2 if self.max_memory is None else parse_size(self.max_memory)

    @cached_property
    def thread_count(self) -> int:
        """The number of threads to use."""
        return self.threads or usable_cores()

    def report(self, stage: str, done: float, total: float | None) -> None:
        """Show the progress of work that a time limit may end here."""
        check_time()
        self.progress(stage, done, total)

    def require_memory(self, needed: float, needs: str, advice: str = "") -> None:
        """Raise LimitExceeded if some bytes are over the budget. `needs` says what needs them."""
        if needed > self.memory_budget:
            size = format_size(needed) if needed < 2**60 else f"about 2^{log2(needed):.0f} bytes"
            limit = format_size(self.memory_budget)
            raise LimitExceeded(f"over the memory limit of {limit}: {needs} {size}{advice}")

    def __getstate__(self) -> dict[str, object]:
        """Leave the defaults that were found here out of a pickle: it may go to another machine."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def parse_size(size: int | str) -> int:
    """Return the bytes in a size such as 4096, "500M", "1.5 GB" or "2GiB". A K is 1024."""
    text = str(size).strip().upper()
    match = re.fullmatch(rf"(\d+(?:\.\d*)?|\.\d+)\s*(?:([{_UNITS}])I?)?B?", text)
    if match is None:
        raise InputError(f"cannot read the size {size!r}; write it like 500M or 4G")
    return int(float(match[1]) * 1024 ** (_UNITS.index(match[2]) + 1 if match[2] else 0))


def format_size(size: float) -> str:
    """Return a number of bytes as people read it."""
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} TiB"
