"""Times calls on an input at two sizes, each in a forked process that has asked nothing yet."""

from __future__ import annotations

import cProfile
import gc
import math
import os
import pstats
import re
import shlex
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import netpoly
from benchmarks.harness import in_child, timed
from netpoly.cli.main import main

FACTOR = 4
_CPU_LIMIT = 10
_WARM_UP_SHARE = 50  # an input this many times smaller has the modules imported
_NOISE_SECONDS = 0.005

Call = Callable[[Any], object]


class Family(NamedTuple):
    """A kind of input that comes in any size.

    Attributes:
        make: Gives the input of a size, and writes its files to the current folder.
        calls: By name, what is timed on that input.
        power: The job itself grows as the size to this power.
    """

    name: str
    size: int
    make: Callable[[int], Any]
    calls: Mapping[str, Call]
    power: int = 1


class Timing(NamedTuple):
    """The seconds of one call at both sizes; infinite if it failed or ran out of time."""

    family: Family
    call: str
    size: int
    small: float
    large: float

    def excess(self) -> float:
        """Return how many times faster the time grew than the job."""
        expected = max(self.small, _NOISE_SECONDS) * FACTOR**self.family.power
        return self.large / expected if self.large < math.inf else math.inf

    def row(self) -> list[object]:
        times = 1e3 * self.small, 1e3 * self.large
        return [self.family.name, self.call, self.size, *times, self.excess()]


def commands(*lines: str) -> dict[str, Call]:
    """Return calls that run these command lines, on the files of the input."""
    return {f"$ {line}": partial(run_command, line) for line in lines}


def run_command(line: str, _given: object = None) -> None:
    """Run a command line in this process, and drop what it prints."""
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        main(shlex.split(line), standalone_mode=False)


def survey(
    families: Iterable[Family], pattern: str = "", scale: float = 1, profile: int = 0
) -> Iterator[Timing]:
    """Time the calls whose `family: call` matches a pattern."""
    run_command("prepare")
    warnings.simplefilter("ignore", netpoly.DataWarning)
    gc.set_threshold(100_000)  # as the command has it
    for family in families:
        names = [name for name in family.calls if re.search(pattern, f"{family.name}: {name}")]
        if not names:
            continue
        size = max(round(family.size * scale), 1)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            _warm_up(family, names)
            small = _seconds(family, names, size, 0)
            large = _seconds(family, names, FACTOR * size, profile)
        for name, *seconds in zip(names, small, large, strict=True):
            yield Timing(family, name, size, *seconds)


def _warm_up(family: Family, names: list[str]) -> None:
    given = family.make(max(family.size // _WARM_UP_SHARE, 8))
    for name in names:
        with suppress(netpoly.Error, SystemExit):
            family.calls[name](given)


def _seconds(family: Family, names: list[str], size: int, profile: int) -> list[float]:
    given = family.make(size)
    gc.freeze()
    calls = [partial(_timed, partial(family.calls[name], given), profile) for name in names]
    return [in_child(call, _CPU_LIMIT) or math.inf for call in calls]


def _timed(call: Callable[[], object], profile: int) -> float:
    try:
        if not profile:  # under a limit of CPU time, only the thread's clock is finer than a tick
            return timed(call, clock=time.thread_time)[0]
        with cProfile.Profile() as profiler:
            seconds, _ = timed(call, clock=time.thread_time)
    except Exception as error:
        print(f"{type(error).__name__}: {error}"[:200], file=sys.stderr)
        raise
    pstats.Stats(profiler, stream=sys.stderr).sort_stats("cumulative").print_stats(profile)
    return seconds
