"""Work that always has an answer, and improves it until the time is up or the user stops it."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import TracebackType

from netpoly.costs import WORK_SECONDS
from netpoly.errors import check_number
from netpoly.progress import GAP, Progress, silent

_end = ContextVar("end", default=math.inf)
_uncounted = ContextVar("uncounted", default=0.0)


class OutOfTime(Exception):
    """The running `Clock` is up. It is no LimitExceeded, after which another route would start."""


class Clock:
    """A block that ends quietly at a time limit or at Ctrl-C. Keep the best so far outside it.

    The time runs from when the clock is made. Within the block, compilers stop at their next
    report of progress. A pass over tables cannot, so start one only if it is within `work_left`.

    Attributes:
        interrupted: Whether Ctrl-C ended a block. The clock is then up.

    >>> with Clock(0) as clock:
    ...     clock.check()
    ...     print("not reached")
    >>> clock.is_up, clock.interrupted
    (True, False)
    """

    def __init__(self, seconds: float | None = None, progress: Progress = silent) -> None:
        if seconds is not None:
            check_number("the time limit in seconds", seconds, whole=False)
        self._end = math.inf if seconds is None else _now() + float(seconds)
        self._progress = progress
        self._whole: Clock | None = None
        self.interrupted = False

    def part(self, share: float = 1.0, grace: float = 0.0) -> Clock:
        """Return a clock for a share of the time left, and some more. Ctrl-C there stops both."""
        seconds = share * self.seconds_left + grace
        part = Clock(None if seconds == math.inf else seconds, self._progress)
        part._whole = self
        return part

    def __enter__(self) -> Clock:
        self._token = _end.set(min(self._end, _end.get()))
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> bool:
        _end.reset(self._token)
        self.interrupted |= kind is KeyboardInterrupt
        if self._whole:
            self._whole.interrupted |= self.interrupted
        return kind is KeyboardInterrupt or kind is OutOfTime

    @property
    def seconds_left(self) -> float:
        """Infinite if there is no limit."""
        return 0.0 if self.interrupted else max(self._end - _now(), 0.0)

    @property
    def work_left(self) -> float:
        """About how many multiply-adds there is time for."""
        return self.seconds_left / WORK_SECONDS

    @property
    def is_up(self) -> bool:
        """Whether to stop."""
        return self.seconds_left == 0

    def check(self) -> None:
        """Leave the block if the time is up."""
        if self.is_up:
            raise OutOfTime

    def show_gap(self, low: float, high: float) -> None:
        """Report how far apart the bounds on the answer are."""
        self._progress(GAP, max(high - low, 0.0), None)


def check_time(work: float = 0.0) -> None:
    """Leave the block of the running `Clock`, if there is one and it has no time for some work."""
    if _now() + work * WORK_SECONDS >= _end.get():
        raise OutOfTime


def time_left() -> float:
    """Return the seconds until the running `Clock` is up; infinite if there is none."""
    return _end.get() - _now()


@contextmanager
def unlimited() -> Iterator[None]:
    """Act within the block as if no `Clock` were running."""
    token = _end.set(math.inf)
    try:
        yield
    finally:
        _end.reset(token)


@contextmanager
def uncounted() -> Iterator[None]:
    """Stop all clocks within the block, so that a first run answers as well as later ones."""
    start = time.monotonic()
    try:
        yield
    finally:
        _uncounted.set(_uncounted.get() + time.monotonic() - start)


def _now() -> float:
    return time.monotonic() - _uncounted.get()
