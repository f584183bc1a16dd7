"""Which order and which size of mini-buckets give the tightest bound for some work."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from netpoly import costs
from netpoly.anytime import check_time, time_left
from netpoly.compile.minibuckets.bound import BucketBound
from netpoly.compile.minibuckets.partition import Partition
from netpoly.compile.minibuckets.sampler import count_bytes
from netpoly.errors import ImpossibleEvidence
from netpoly.graph.tables import Tables
from netpoly.query.approximate.orders import Orders
from netpoly.query.approximate.problem import NO_WORLD, ReducedTables
from netpoly.settings import Settings


def partition_work(tables: Tables) -> float:
    """Return what Python takes to partition some tables once."""
    return costs.PARTITION_WORK * (len(tables) + len(tables.sizes) + 1)


def bytes_of(partition: Partition) -> float:
    """Return the memory of a bound and of its counts."""
    return partition.memory + count_bytes(partition)


class Chooser:
    """It hands the orders and the size on from one choice to the next.

    Attributes:
        work_left: What the last choice has not spent.
    """

    def __init__(self, problem: ReducedTables, settings: Settings) -> None:
        self._problem, self._settings = problem, settings
        self._orders, self._each = Orders(problem.tables), partition_work(problem.tables)
        self._directed = self._orders.directed()
        self._limit, self.work_left = 2.0**6, 0.0

    def choose(self, work: float) -> BucketBound:
        """Return tightened mini-buckets that leave about half of some work for draws.

        Raises:
            ImpossibleEvidence: The bound is 0.
            LimitExceeded: Not even the smallest mini-buckets fit in memory.
        """
        self.work_left = work
        partitions = self._shortlist(work)
        least = min(map(bytes_of, partitions))
        self._settings.require_memory(least, "the smallest mini-buckets need")
        room = self._settings.memory_budget
        return self._tightest([each for each in partitions if bytes_of(each) <= room])

    def _shortlist(self, work: float) -> list[Partition]:
        """Return the partitions worth a trial, the most promising last."""
        load = partial(self._load, work)
        others = min(int(costs.CANDIDATE_SHARE * work / (3 * self._each)), costs.MOST_CANDIDATES)
        found: list[Partition] = []
        for buckets in self._orders.narrow(costs.ORDER_SHARE * work, others):
            found.append(buckets.largest(load, self._limit))
            found = sorted(found, key=lambda one: one.splits)[: costs.TRIED_ORDERS]
            self._limit = found[0].limit
            if found[0].is_exact:
                return found[:1]
        self.work_left -= costs.ORDER_SHARE * work
        return [*(each.largest(load, self._limit) for each in self._directed), *found[::-1]]

    def _load(self, work: float, partition: Partition) -> float:
        check_time()
        self.work_left -= self._each
        trials = costs.TRIED_ORDERS + len(self._directed)
        rounds = trials * costs.TRIAL_ROUNDS + costs.FINAL_ROUNDS
        needed = (trials + 3) * sum(partition.sweep_works) + rounds * partition.round_work
        least = costs.LEAST_TIGHTENING * (len(self._problem.log_entries) + len(partition.minis))
        room = (1 - costs.PARTICLE_MEMORY_SHARE) * self._settings.memory_budget
        return max(
            needed / max(costs.TIGHTENING_SHARE * work, least), bytes_of(partition) / (room + 1)
        )

    def _tightest(self, partitions: list[Partition]) -> BucketBound:
        """Only one bound is held at a time, so the best is made again unless it came last."""
        bound, values = None, []
        for partition in partitions:
            del bound
            bound = self._tightened(self._bound(partition), costs.TRIAL_ROUNDS)
            values.append(bound.least)
        assert bound is not None
        best = partitions[int(np.argmin(values))]
        if not best.buckets.is_directed:
            self._directed = []
        if min(values) < values[-1]:
            del bound
            bound = self._bound(best)
        return self._tightened(bound, costs.FINAL_ROUNDS)

    def _bound(self, partition: Partition) -> BucketBound:
        self.work_left -= sum(partition.sweep_works) + self._each
        return BucketBound(partition, self._problem.log_entries)

    def _tightened(self, bound: BucketBound, rounds: int) -> BucketBound:
        for _ in range(0 if bound.partition.is_exact else rounds):
            self.work_left -= bound.partition.round_work
            gain = bound.tighten()
            is_late = time_left() < costs.WORK_SECONDS * self.work_left / 2
            if abs(gain) < costs.LEAST_GAIN or self.work_left < 0 or is_late:
                break
        if bound.least == -math.inf:
            raise ImpossibleEvidence(NO_WORLD)
        return bound
