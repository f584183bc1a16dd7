"""Reaching a scheduler, and waiting on its workers without waiting for ever."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from netpoly.cluster import Scheduler
from netpoly.errors import Error, InputError, LimitExceeded, missing_extra

CONNECT_SECONDS = 4
"""A scheduler that is up answers in milliseconds."""

WORKER_SECONDS = 60
"""How long a cluster may have no worker: enough to start one, or to restart the only one."""

_POLL_SECONDS = 1


@contextmanager
def connect(scheduler: Scheduler) -> Iterator[Any]:
    """Yield a client. One that the caller passed is left open."""
    try:
        import distributed
    except ImportError:
        raise missing_extra("running on a cluster", "dask") from None
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    if not scheduler:  # Dask would start a cluster of its own
        raise InputError("the address of the scheduler is empty")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        yield client


def workers_of(client: Any) -> list[str]:
    """Return the addresses of the workers, waiting for the first."""
    deadline = time.monotonic() + WORKER_SECONDS
    while not (workers := sorted(client.nthreads())):
        if time.monotonic() > deadline:
            raise Error(f"the cluster has had no worker for {WORKER_SECONDS} seconds")
        time.sleep(_POLL_SECONDS / 10)
    return workers


def results_of(client: Any, futures: Sequence[Any], report: Callable[[int], None]) -> list[Any]:
    """Return the results of some tasks in order, or raise the error of the first that failed.

    `report` is told how many are finished, about once a second.
    """
    import distributed

    try:
        for future in futures:
            while not _finishes(future):
                workers_of(client)
                report(sum(other.done() for other in futures))
            if future.status != "finished":
                future.result()
        return list(client.gather(list(futures)))
    except distributed.KilledWorker:
        raise LimitExceeded(
            "workers died again and again on the same partitions, most likely over their memory "
            "limit; add workers or give each more memory"
        ) from None
    except (CancelledError, OSError) as error:
        raise Error(f"the connection to the cluster was lost: {error}") from None


def _finishes(future: Any) -> bool:
    try:
        future.exception(timeout=_POLL_SECONDS)
    except TimeoutError:
        return False
    return True
