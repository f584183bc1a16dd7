"""Examples that stay on a cluster's workers. Parameters go out, and only sums come back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from netpoly.arrays import FloatArray, IntArray
from netpoly.cluster import Scheduler
from netpoly.cluster.shares import Share, Shares, sharing
from netpoly.compile.settings import Settings
from netpoly.learn.examples import Examples, LocalExamples
from netpoly.learn.expectation import Request, Totals, add_totals
from netpoly.learn.problem import Problem
from netpoly.rows import CaseTable


@contextmanager
def distributed_examples(
    scheduler: Scheduler,
    table: CaseTable,
    build: Callable[[CaseTable], Problem],
    settings: Settings,
) -> Iterator[Examples]:
    """Yield a table's examples, of which each worker reads and compiles its own share."""
    with sharing(scheduler, table, partial(_prepare, build), settings) as shares:
        yield _ClusterExamples(shares, settings)


class _ClusterExamples:
    def __init__(self, shares: Shares[LocalExamples], settings: Settings) -> None:
        self._shares = shares
        weights, sizes, hidden = zip(*shares.map(_describe, settings.progress), strict=True)
        self.weight: float = sum(weights)
        self.hidden_sizes: IntArray = sizes[0]
        self.has_hidden = any(hidden)

    def run(self, requests: Sequence[Request]) -> list[Totals]:
        answers = self._shares.map(partial(_run, requests))
        return [add_totals(totals) for totals in zip(*answers, strict=True)]

    def refuse_impossible(self, values: FloatArray) -> None:
        self._shares.map(partial(_refuse_impossible, values))


def _prepare(
    build: Callable[[CaseTable], Problem], table: CaseTable, settings: Settings
) -> LocalExamples:
    return LocalExamples(build(table), settings)


def _describe(share: Share[LocalExamples]) -> tuple[float, IntArray, bool]:
    return share.state.weight, share.state.hidden_sizes, share.state.has_hidden


def _run(requests: Sequence[Request], share: Share[LocalExamples]) -> list[Totals]:
    return share.state.run(requests)


def _refuse_impossible(values: FloatArray, share: Share[LocalExamples]) -> None:
    share.state.refuse_impossible(values)
