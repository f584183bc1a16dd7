"""Bounds on a MAP where no tables fit, from weighted mini-buckets."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from netpoly.anytime import check_time
from netpoly.arrays import StateArray, int_array, offsets_of
from netpoly.circuit import Job, Pass
from netpoly.compile.elimination import leaf_scopes
from netpoly.compile.minibuckets.bound import BucketBound
from netpoly.compile.minibuckets.partition import Buckets, Partition
from netpoly.compile.planner import PlannedCircuit
from netpoly.graph.ordering import elimination_order
from netpoly.query.approximate.problem import ReducedTables

_TEMPERATURES = (1.0, 0.5, 0.5, 0.25, 0.25, 0.1, 0.1, 0.05, 0.05, 0.02, 0.02, 0.01, 0.01, 0.0)
_ROUNDING = 1e-10  # relative to the logarithm of a bound, which may be as tight as the MAP itself


class Relaxation:
    """The mini-buckets of a job's MAP, along an order that has its targets last."""

    def __init__(self, circuit: PlannedCircuit, job: Job) -> None:
        self._problem = problem = ReducedTables(
            circuit.tables, Job(Pass.MARGINALS, job.evidence, job.targets)
        )
        self._memory = circuit.settings.memory_budget
        self._borders = offsets_of(circuit.graph.sizes[job.targets])[1:-1]
        self._maximized = np.zeros(len(problem.tables.sizes), np.bool_)
        self._maximized[problem.targets] = True
        order = elimination_order(leaf_scopes(problem.tables, int_array(), self._maximized))
        order = order[np.argsort(self._maximized[order], kind="stable")]
        self._buckets, self._limit = Buckets(problem.tables, order), 2.0**6

    def rounds(self, work: float) -> Iterator[tuple[float, StateArray | None]]:
        """Yield bounds that take about some work in all, one of them with a guess at the MAP."""

        def load(partition: Partition) -> float:
            check_time()
            needed = 2 * len(_TEMPERATURES) * (partition.round_work + sum(partition.sweep_works))
            return max(needed / work, partition.memory / self._memory)

        partition = self._buckets.largest(load, self._limit)
        if partition.memory > self._memory:
            return
        self._limit = partition.limit
        bound = BucketBound(partition, self._problem.log_entries, self._maximized)
        for temperature in _TEMPERATURES:
            guess = None if temperature or bound.least == -np.inf else self._guess(bound)
            bound.tighten(temperature)
            yield max(bound.least * (1 + _ROUNDING), bound.least * (1 - _ROUNDING)), guess

    def _guess(self, bound: BucketBound) -> StateArray:
        beliefs = self._problem.restore(bound.beliefs()[self._problem.cells])
        return np.array([own.argmax() for own in np.split(beliefs, self._borders)], np.int16)
