"""The kernel that draws from mini-buckets, many particles side by side.

Each variable, last eliminated first, is drawn in proportion to the product of its bucket. The sum
of that product, over what the bucket sent, is at most 1, and multiplies the particle's weight.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from netpoly.arrays import Buffer
from netpoly.compile.minibuckets.partition import BucketLayout

DRAWS, WEIGHT, SQUARE, LOG_UNIT = range(4)
_HEADROOM = 50.0


class Particles(NamedTuple):
    """Some draws in the making.

    Attributes:
        width: How many there are.
        variables: What each step draws; `steps` is the reverse of that.
        states: A row for each step, and a column for each particle.
        log_weights: As shares of the bound.
        logs: Room for a row for each state of a variable; `places` and `weights` for one row.
    """

    width: int
    variables: Buffer
    steps: Buffer
    states: Buffer
    log_weights: Buffer
    logs: Buffer
    places: Buffer
    weights: Buffer


class Counts(NamedTuple):
    """The weights of all draws so far.

    Attributes:
        totals: By DRAWS, WEIGHT, SQUARE and LOG_UNIT.
        pairs: The sum of the weights and that of their squares: for each of `length` cells, which
            are the states side by side, and then the entries of the `frontier`'s tables.
    """

    totals: Buffer
    pairs: Buffer
    length: int
    states: int
    frontier: Buffer
    tables: int


def advance(
    layout: BucketLayout,
    values: Buffer,
    particles: Particles,
    uniforms: Buffer,
    first: int,
    last: int,
    least_share: float,
) -> float:
    """Make some steps, and return the next. It stops early if too few particles are effective."""
    for step in range(first, last):
        variable = particles.variables[step]
        _multiply(layout, values, particles, variable)
        is_split = layout.minis[variable + 1] - layout.minis[variable] > 1
        _draw(particles, layout.sizes[variable], uniforms, step - first, step, is_split)
        if is_split:
            for mini in range(layout.minis[variable], layout.minis[variable + 1]):
                _locate(layout, particles, layout.messages[mini], variable)
                for one in range(particles.width):
                    if particles.log_weights[one] > -math.inf:
                        particles.log_weights[one] -= values[particles.places[one]]
            if least_share > 0 and _effective_share(particles) < least_share:
                return -(step + 1)
    return last


def _locate(layout: BucketLayout, particles: Particles, table: int, variable: int) -> int:
    """Find each particle's place in a table, but for one variable, and return that one's stride."""
    count, places, own_stride = particles.width, particles.places, 0
    for one in range(count):
        places[one] = layout.starts[table]
    for axis in range(layout.axis_offsets[table], layout.axis_offsets[table + 1]):
        stride, other = layout.strides[axis], layout.axes[axis]
        if other == variable:
            own_stride = stride
        elif layout.sizes[other] > 1:
            row = particles.steps[other] * count
            for one in range(count):
                places[one] += stride * particles.states[row + one]
    return own_stride


def _multiply(layout: BucketLayout, values: Buffer, particles: Particles, variable: int) -> None:
    count, size, logs = particles.width, layout.sizes[variable], particles.logs
    for place in range(size * count):
        logs[place] = 0.0
    for mini in range(layout.minis[variable], layout.minis[variable + 1]):
        for number in range(layout.input_offsets[mini], layout.input_offsets[mini + 1]):
            if layout.inputs[number] != layout.shifts[mini]:  # the shifts cancel
                stride = _locate(layout, particles, layout.inputs[number], variable)
                for state in range(size):
                    for one in range(count):
                        logs[state * count + one] += values[particles.places[one] + state * stride]


def _draw(
    particles: Particles, size: int, uniforms: Buffer, row: int, step: int, is_weighed: bool
) -> None:
    count, logs, tops = particles.width, particles.logs, particles.weights
    for one in range(count):
        tops[one] = -1e300
    for state in range(size):
        for one in range(count):
            tops[one] = max(tops[one], logs[state * count + one])
    for one in range(count):
        total = 0.0
        for place in range(one, size * count, count):
            if logs[place] > -math.inf:
                total += math.exp(logs[place] - tops[one])
            logs[place] = total
        goal, state = uniforms[row * count + one] * total, 0
        for place in range(one, (size - 1) * count, count):
            state += logs[place] <= goal
        particles.states[step * count + one] = state
        if is_weighed:
            particles.log_weights[one] += tops[one] + math.log(total) if total else -math.inf


def _effective_share(particles: Particles) -> float:
    """Leave the weights in `weights`, as shares of the largest."""
    top, total, square = _top(particles), 0.0, 0.0
    for one in range(particles.width):
        weight = particles.weights[one] = math.exp(particles.log_weights[one] - top)
        total += weight
        square += weight * weight
    return total * total / (square * particles.width) if square else 0.0


def _top(particles: Particles) -> float:
    top = -1e300
    for one in range(particles.width):
        top = max(top, particles.log_weights[one])
    return top


def count_up(
    layout: BucketLayout, particles: Particles, counts: Counts, steps: int, are_one_draw: bool
) -> float:
    """Add finished particles to the counts, each as a draw, or all as one of their mean weight."""
    count, weights, squares = particles.width, particles.weights, particles.logs
    _make_room(counts, _top(particles))
    total = square = 0.0
    for one in range(count):
        weights[one] = math.exp(particles.log_weights[one] - counts.totals[LOG_UNIT])
        weights[one] /= count if are_one_draw else 1
        total += weights[one]
    for one in range(count):
        squares[one] = weights[one] * (total if are_one_draw else weights[one])
        square += squares[one]
    counts.totals[DRAWS] += 1 if are_one_draw else count
    counts.totals[WEIGHT] += total
    counts.totals[SQUARE] += square
    if total > 0:
        for step in range(steps):
            for one in range(count):
                particles.places[one] = particles.states[step * count + one]
            _add(particles, counts, layout.state_offsets[particles.variables[step]])
        cell = counts.states
        for number in range(counts.tables):
            table = counts.frontier[number]
            _locate(layout, particles, table, -1)
            _add(particles, counts, cell - layout.starts[table])
            cell += layout.starts[table + 1] - layout.starts[table]
    return 0.0


def _make_room(counts: Counts, log_weight: float) -> None:
    """Change the unit, if a weight is so far above it that squares could overflow."""
    if log_weight > counts.totals[LOG_UNIT] + _HEADROOM:
        scale = math.exp(counts.totals[LOG_UNIT] - log_weight)
        counts.totals[LOG_UNIT] = log_weight
        counts.totals[WEIGHT] *= scale
        counts.totals[SQUARE] *= scale * scale
        for cell in range(counts.length):
            counts.pairs[2 * cell] *= scale
            counts.pairs[2 * cell + 1] *= scale * scale


def _add(particles: Particles, counts: Counts, first_cell: int) -> None:
    for one in range(particles.width):
        cell = first_cell + particles.places[one]
        counts.pairs[2 * cell] += particles.weights[one]
        counts.pairs[2 * cell + 1] += particles.logs[one]
