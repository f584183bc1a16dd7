"""Shares rows among threads, in chunks that do not depend on how many threads there are."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, NamedTuple, TypeVar

from netpoly.arrays import FloatArray
from netpoly.circuit.protocol import Result
from netpoly.progress import Progress

Space = TypeVar("Space")


class Resources(NamedTuple):
    """What an executor may use, and whom it tells."""

    threads: int
    memory: int
    progress: Progress


class Pool(Generic[Space]):
    """Workspaces, kept between jobs and lent to one thread at a time."""

    def __init__(self, make: Callable[[], Space]) -> None:
        self._make = make
        self._idle: list[Space] = []

    @contextmanager
    def borrow(self) -> Iterator[Space]:
        """Yield a workspace that no other thread has. It is kept unless the block fails."""
        try:
            space = self._idle.pop()
        except IndexError:
            space = self._make()
        yield space
        self._idle.append(space)


def interruptible(call: Callable[..., float]) -> Callable[..., float]:
    """Return a kernel's call made in a thread of its own, which Ctrl-C leaves to finish alone."""
    from concurrent.futures import Future

    def wait_for(*arguments: object) -> float:
        future: Future[float] = Future()

        def run() -> None:
            try:
                future.set_result(call(*arguments))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future.result()

    return wait_for


def run_chunks(
    run: Callable[[int, int], tuple[FloatArray, FloatArray]],
    result: Result,
    rows: range,
    resources: Resources,
) -> None:
    """Call `run(first, end)` for each step of `rows`.

    It returns the arrays that it wrote by state and by entry. Where the result holds totals, they
    are its own, and are added in the order of the rows, so that threads change no digit.
    """
    spans = [(first, min(first + rows.step, rows.stop)) for first in rows]
    for (_, end), (by_state, by_entry) in zip(
        spans, map_spans(run, spans, resources.threads), strict=True
    ):
        if result.states.ndim == 1:
            result.states[:] += by_state
            result.parameters[:] += by_entry
        if len(spans) > 1:
            resources.progress("rows", end, rows.stop)


def map_spans(
    run: Callable[[int, int], Space], spans: list[tuple[int, int]], threads: int
) -> Iterator[Space]:
    """Yield `run(first, end)` for each span in order, working ahead on some threads."""
    if threads == 1 or len(spans) < 2:
        yield from (run(*span) for span in spans)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    # Only a few chunks are ever waiting, which bounds the memory of their results.
    workers = ThreadPoolExecutor(threads)
    try:
        waiting: deque[Future[Space]] = deque()
        for span in spans:
            waiting.append(workers.submit(run, *span))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
    finally:
        workers.shutdown(cancel_futures=True)
