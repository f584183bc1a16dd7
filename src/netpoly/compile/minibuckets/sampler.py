"""Importance sampling from mini-buckets, with the variables below the frontier summed exactly."""

from __future__ import annotations

import math

import numpy as np

from netpoly import costs
from netpoly.anytime import check_time
from netpoly.arrays import FloatArray
from netpoly.compile.minibuckets import particles
from netpoly.compile.minibuckets.bound import BucketBound
from netpoly.compile.minibuckets.partition import Partition
from netpoly.native.machine_code import Kernel

_advance = Kernel(particles.advance, compile_seconds=2)
_count_up = Kernel(particles.count_up, compile_seconds=1)
_UNIFORMS = 2**14  # drawn at a time
_RESAMPLING_SHARE = 0.5


def particle_work(partition: Partition) -> float:
    """Return what drawing and counting one particle takes."""
    per_state, per_lookup, per_axis = costs.PARTICLE_WORK
    work = per_state + sum(
        3 * per_lookup + per_axis * len(partition.scopes[table])
        for table in partition.frontier.tolist()
    )
    for variable in np.flatnonzero(partition.is_drawn).tolist():
        size, minis = partition.buckets.sizes[variable], partition.minis[variable]
        work += per_state * (size + 1 + (len(minis) > 1))
        for mini in minis:
            axes = sum(len(partition.scopes[table]) for table in mini.inputs)
            work += per_lookup * (size * len(mini.inputs) + 1) + per_axis * (axes + len(mini.scope))
    return work


def particle_bytes(partition: Partition) -> int:
    """Return the memory of one particle, with the copy that resampling makes."""
    return 4 * int(partition.is_drawn.sum()) + 8 * max(partition.buckets.sizes, default=0) + 80


def count_bytes(partition: Partition) -> float:
    """Return the memory of the counts."""
    scopes = map(partition.scopes.__getitem__, partition.frontier.tolist())
    return 16.0 * (sum(map(partition.buckets.entries, scopes)) + sum(partition.buckets.sizes))


class Sampler:
    """Makes independent draws. Their mean weight is the sum, and none exceeds the bound's value.

    Args:
        count: So many particles go side by side.
        resamples: Whether light particles give way to copies of heavy ones as they go. That keeps
            the weights even over any number of steps, but all the particles are then one draw.

    Attributes:
        work: What has been spent.
    """

    def __init__(
        self, bound: BucketBound, count: int, resamples: bool, rng: np.random.Generator
    ) -> None:
        self._bound, self._resamples, self._rng = bound, resamples, rng
        partition, layout = bound.partition, bound.layout
        variables = np.flatnonzero(partition.is_drawn)[::-1].copy()
        steps = np.zeros(len(layout.sizes), np.int64)
        steps[variables] = np.arange(len(variables))
        self._particles = particles.Particles(
            count,
            variables,
            steps,
            states=np.empty((len(variables), count), np.int16),
            log_weights=np.empty(count),
            logs=np.empty(count * layout.sizes.max(initial=1)),
            places=np.empty(count, np.int64),
            weights=np.empty(count),
        )
        states, frontier = int(layout.sizes.sum()), partition.frontier
        cells = states + int(np.diff(layout.starts)[frontier].sum())
        totals = np.array([0.0, 0.0, 0.0, -1e300])
        self._counts = particles.Counts(
            totals, np.zeros((cells, 2)), cells, states, frontier, len(frontier)
        )
        self._uniforms = np.empty((max(_UNIFORMS // count, 1), count))
        self._turn_work = count * particle_work(partition) + costs.CALL_WORK
        self.work = 0.0

    def draw(self) -> None:
        """Make and count one set of particles. If that is cut short, the counts are as before."""
        layout, drawn, step = self._bound.layout, self._particles, 0
        steps, least_share = len(drawn.variables), _RESAMPLING_SHARE * self._resamples
        drawn.log_weights[:] = 0.0
        self.work += self._turn_work
        while step < steps:
            check_time()
            uniforms = self._rng.random(out=self._uniforms[: steps - step])
            arguments = uniforms, step, step + len(uniforms), least_share
            reached = int(_advance(layout, self._bound.values, drawn, *arguments))
            self.work += costs.CALL_WORK
            step = abs(reached)
            if reached < 0 and not self._resample(step):
                break
        _count_up(layout, drawn, self._counts, steps, self._resamples)

    def totals(self) -> tuple[int, float, float, float, float]:
        """Return the draws, the logs of the weights' ceiling and unit, and two sums of weights."""
        draws, weight, square, log_unit = self._counts.totals.tolist()
        ceiling = self._bound.log_value
        return int(draws), ceiling, ceiling + (log_unit if weight else 0.0), weight, square

    def by_state(self) -> tuple[FloatArray, FloatArray]:
        """Return the sum of the weights, and that of their squares, for each state side by side."""
        states, frontier = np.split(self._counts.pairs, [self._counts.states])
        below = self._bound.below_frontier
        return states[:, 0] + below(frontier[:, 0]), states[:, 1] + below(frontier[:, 1])

    def _resample(self, steps: int) -> bool:
        """Copy particles in proportion to their weights, and return whether any has one."""
        drawn = self._particles
        ends = np.cumsum(drawn.weights)
        if ends[-1] == 0:
            return False
        marks = np.floor(ends / ends[-1] * drawn.width + self._rng.random()).astype(np.int64)
        copies = np.diff(np.minimum(marks, drawn.width), prepend=0)
        drawn.states[:steps] = drawn.states[:steps].take(np.arange(drawn.width).repeat(copies), 1)
        drawn.log_weights[:] = drawn.log_weights.max() + math.log(ends[-1] / drawn.width)
        per_particle, per_state = costs.RESAMPLING_WORK
        self.work += drawn.width * (per_particle + per_state * steps) + 2 * costs.CALL_WORK
        return True
