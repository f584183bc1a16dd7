"""How a kernel goes through the product of a mini-bucket's tables, which is never stored."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netpoly.arrays import Buffer, int_array
from netpoly.compile.minibuckets.partition import BucketLayout, Partition

BLOCK = 256
"""A product is made so many entries at a time, or one row at a time if that is longer."""

MOST_AXES = 64


class Walk(NamedTuple):
    """A way through the product of one mini-bucket, block by block.

    Attributes:
        strides: By variable, all 0 between uses.
        places: For each input, where each entry of a block lies from its place in `bases`.
        steps: For each input and each axis that a block does not cover, its stride.
    """

    strides: Buffer
    places: Buffer
    bases: Buffer
    steps: Buffer
    digits: Buffer
    block: Buffer


def new_walk(partition: Partition) -> Walk:
    """Allocate for any mini-bucket of a partition."""
    layout = partition.layout
    inputs = np.diff(layout.input_offsets)
    rows = np.maximum(np.repeat(layout.sizes, np.diff(layout.minis)), BLOCK)
    entries = int_array([mini.entries for minis in partition.minis for mini in minis])
    return Walk(
        strides=np.zeros(len(layout.sizes), np.int64),
        places=np.empty((inputs * np.minimum(rows, entries)).max(initial=0), np.int64),
        bases=np.empty(inputs.max(initial=0), np.int64),
        steps=np.empty(inputs.max(initial=0) * MOST_AXES, np.int64),
        digits=np.empty(MOST_AXES, np.int64),
        block=np.empty(rows.max(initial=0)),
    )


def begin(layout: BucketLayout, walk: Walk, variable: int, mini: int) -> tuple[int, int]:
    """Lay out a walk. Returns how many axes a block does not cover, and its length."""
    message = layout.messages[mini]
    first, last = layout.axis_offsets[message], layout.axis_offsets[message + 1]
    inner, length = last, layout.sizes[variable]
    while inner > first and length * layout.sizes[layout.axes[inner - 1]] <= BLOCK:
        inner -= 1
        length *= layout.sizes[layout.axes[inner]]
    for number in range(layout.input_offsets[mini + 1] - layout.input_offsets[mini]):
        table = layout.inputs[layout.input_offsets[mini] + number]
        for axis in range(layout.axis_offsets[table], layout.axis_offsets[table + 1]):
            walk.strides[layout.axes[axis]] = layout.strides[axis]
        walk.bases[number], walk.places[number * length], filled = layout.starts[table], 0, 1
        for axis in range(last, inner - 1, -1):
            covered = variable if axis == last else layout.axes[axis]
            end = number * length + filled * layout.sizes[covered]
            for place in range(number * length + filled, end):
                walk.places[place] = walk.places[place - filled] + walk.strides[covered]
            filled *= layout.sizes[covered]
        for axis in range(inner - first):
            walk.steps[number * MOST_AXES + axis] = walk.strides[layout.axes[first + axis]]
        for axis in range(layout.axis_offsets[table], layout.axis_offsets[table + 1]):
            walk.strides[layout.axes[axis]] = 0
    for axis in range(inner - first):
        walk.digits[axis] = 0
    return inner - first, length


def multiply(layout: BucketLayout, values: Buffer, walk: Walk, mini: int, length: int) -> None:
    """Put the logarithms of the product's next entries in the block."""
    for place in range(length):
        walk.block[place] = 0.0
    for table in range(layout.input_offsets[mini + 1] - layout.input_offsets[mini]):
        base = walk.bases[table]
        for place in range(length):
            walk.block[place] += values[base + walk.places[table * length + place]]


def move_on(layout: BucketLayout, walk: Walk, mini: int, outer: int) -> None:
    """Go to the next block."""
    first = layout.axis_offsets[layout.messages[mini]]
    for axis in range(outer - 1, -1, -1):
        size = layout.sizes[layout.axes[first + axis]]
        change = 1 if walk.digits[axis] + 1 < size else 1 - size
        walk.digits[axis] += change
        for table in range(layout.input_offsets[mini + 1] - layout.input_offsets[mini]):
            walk.bases[table] += change * walk.steps[table * MOST_AXES + axis]
        if change == 1:
            return
