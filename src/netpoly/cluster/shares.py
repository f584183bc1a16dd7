"""A table dealt out to the workers of a cluster, where it stays for as long as a job runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from netpoly.cluster import Scheduler
from netpoly.cluster.connection import check_releases, connect, results_of, workers_of
from netpoly.errors import held_notes, warn
from netpoly.progress import Progress, silent
from netpoly.rows import CaseTable, Rows, Vocabulary
from netpoly.rows.sources import File, deal
from netpoly.settings import Settings

State = TypeVar("State")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Share(Generic[State]):
    """Consecutive partitions, and what a worker makes of them on first use.

    Only the fields are ever pickled. So if a worker dies, or Dask moves the share, the next
    worker reads the partitions and compiles the circuit for itself.
    """

    number: int
    parts: list[Rows]
    vocabulary: Vocabulary
    weights: str | None
    names: tuple[str, ...]
    asked: tuple[str, ...]
    prepare: Callable[[CaseTable, Settings], State]
    settings: Settings

    @cached_property
    def table(self) -> CaseTable:
        """The partitions, opened."""
        return CaseTable(self.parts, self.vocabulary, self.weights, False, self.asked, self.names)

    @cached_property
    def state(self) -> State:
        """What `prepare` makes of the table."""
        return self.prepare(self.table, replace(self.settings))  # with this worker's defaults

    def __reduce__(self) -> tuple[Any, ...]:
        return Share, tuple(getattr(self, name) for name in self.__dataclass_fields__)


class Shares(Generic[State]):
    """One share for each worker: a task for each partition would multiply the cost of a round."""

    def __init__(self, client: Any, futures: list[Any], homes: list[str]) -> None:
        self._client, self._futures, self._homes = client, futures, homes

    def __len__(self) -> int:
        return len(self._futures)

    def map(
        self, function: Callable[[Share[State]], Answer], progress: Progress = silent
    ) -> list[Answer]:
        """Call a function on each share, where it lies, and return the answers in order.

        The notes that it raises there are raised here.
        """
        places = zip(self._homes, self._futures, strict=False)
        tasks = [_submit(self._client, home, _noting, function, share) for home, share in places]
        try:
            found = results_of(
                self._client, tasks, lambda done: progress("table", done, len(tasks))
            )
        finally:
            for task in tasks:
                task.release()
        warn(*dict.fromkeys(note for _, notes in found for note in notes))
        return [answer for answer, _ in found]


def _noting(
    function: Callable[[Share[State]], Answer], share: Share[State]
) -> tuple[Answer, list[str]]:
    with held_notes() as notes:
        return function(share), notes


@contextmanager
def sharing(
    scheduler: Scheduler,
    table: CaseTable,
    prepare: Callable[[CaseTable, Settings], State],
    settings: Settings,
) -> Iterator[Shares[State]]:
    """Deal out a table's partitions, and free the workers' memory when the block ends."""
    settings = replace(settings, progress=silent)
    common = (
        dict(table.vocabulary or {}),
        table.weights,
        table.names,
        table.asked,
        prepare,
        settings,
    )
    with connect(scheduler) as client:
        workers = workers_of(client)
        check_releases(client)
        futures = [
            _submit(
                client,
                workers[number],
                _assemble,
                Share(number, [], *common),
                *[_portable(client, part) for part in parts],
            )
            for number, parts in enumerate(deal(table.parts, len(workers)))
        ]
        try:
            yield Shares(client, futures, workers)
        finally:
            for future in futures:
                future.release()


def _submit(client: Any, home: str, function: Callable[..., Any], *arguments: object) -> Any:
    # Without a preference, Dask sends many like tasks to any idle worker, and moves the share.
    return client.submit(function, *arguments, workers=[home], allow_other_workers=True, pure=False)


def _portable(client: Any, part: Rows) -> Rows:
    """Return a partition as a worker can find it, whatever its working directory."""
    if isinstance(part, File):
        return replace(part, path=part.path.absolute())
    return client.compute(part) if hasattr(type(part), "__dask_graph__") else part


def _assemble(share: Share[State], *parts: Rows) -> Share[State]:
    return replace(share, parts=list(parts))
