"""Kernels that lay out the contractions for an elimination order. They look only at shapes.

Tensors are numbered: first the leaves, then the scalar 1, then one result for each contraction.
A tensor's axes are named by their rank in the order, and the first to go is outermost.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from netpoly.arrays import Buffer, IntArray
from netpoly.graph.greedy import Scopes
from netpoly.graph.heap import Heap, new_heap, pop, settle

IN_LEFT, IN_RIGHT, IN_RESULT = 1, 2, 4
FLAG_BITS = 3
FLAGS = (1 << FLAG_BITS) - 1
MAX_AXES = 52  # each axis at least doubles the entries, so no wider tensor could be stored
REUSED_ENTRIES = 2048
"""The room of a result this large is used again, once no pass will read it."""

_PARTNERS_TRIED = 6


class Layout(NamedTuple):
    """The contractions `result = sum or max of left * right`, by the number of their result.

    Tensor `t` has the axes `axes[axis_offsets[t]:axis_offsets[t + 1]]`. Its contraction runs over
    the like range of `union`, whose items are a rank shifted by FLAG_BITS, and flags.
    """

    tensor_count: Buffer  # one item
    ranks: Buffer  # by variable
    extents: Buffer  # this and the next five by rank
    maximized: Buffer
    bucket_of: Buffer
    holders: Buffer
    first_in_bucket: Buffer
    variable_at: Buffer
    next_in_bucket: Buffer
    axis_offsets: Buffer
    axes: Buffer
    sizes: Buffer
    left: Buffer
    right: Buffer
    takes_max: Buffer
    union_offsets: Buffer
    union: Buffer
    union_sizes: Buffer
    shapes: Buffer  # a number that tells apart the contractions of fewer than 128 terms
    bucket: Heap


def new_layout(variable_count: int, scope_offsets: IntArray) -> Layout:
    """Allocate for scopes no larger than these. Only the part that is used is ever paged in."""
    leaves = len(scope_offsets) - 1
    results = leaves + 2 * variable_count + 1
    tensors = leaves + 1 + results
    axes = int(scope_offsets[-1]) + (results + 2) * min(MAX_AXES, variable_count)

    def integers(count: int = variable_count) -> IntArray:
        return np.empty(count, np.int64)

    bucket = new_heap(tensors)
    return Layout(
        tensor_count=integers(1),
        ranks=integers(),
        extents=integers(),
        maximized=integers(),
        bucket_of=integers(),
        holders=integers(),
        first_in_bucket=integers(),
        variable_at=integers(),
        next_in_bucket=integers(tensors),
        axis_offsets=integers(tensors + 1),
        axes=integers(axes),
        sizes=bucket.keys,
        left=integers(tensors),
        right=integers(tensors),
        takes_max=integers(tensors),
        union_offsets=integers(tensors + 1),
        union=integers(axes),
        union_sizes=np.empty(tensors),
        shapes=integers(tensors),
        bucket=bucket,
    )


def lay_out(
    scopes: Scopes, leaves: int, order: Buffer, stages: Buffer, maximized: Buffer, layout: Layout
) -> float:
    """Overwrite the layout, and return its work: the multiply-adds of one upward pass.

    The tensors whose first axis has rank `r` are multiplied together at stage `stages[r] >= r`.
    The work is infinite, and the layout unusable, if a contraction has over MAX_AXES axes.
    """
    for rank in range(scopes.variable_count):
        variable = layout.variable_at[rank] = order[rank]
        layout.ranks[variable] = rank
        layout.extents[rank] = scopes.sizes[variable]
        layout.maximized[rank] = maximized[variable]
        layout.bucket_of[rank] = stages[rank]
    add_leaves(scopes, leaves, layout)
    work = 0.0
    for stage in range(scopes.variable_count):
        if layout.first_in_bucket[stage] >= 0 and work < math.inf:
            work += _empty_bucket(layout, stage, leaves)
    return work


def add_leaves(scopes: Scopes, leaves: int, layout: Layout) -> None:
    """Start a layout afresh, under the ranks that it has."""
    for rank in range(scopes.variable_count):
        layout.holders[rank] = 0
        layout.first_in_bucket[rank] = -1
    layout.axis_offsets[0] = 0
    for leaf in range(leaves):
        _add_leaf(scopes, layout, leaf)
    layout.axis_offsets[leaves + 1] = layout.axis_offsets[leaves]
    layout.sizes[leaves] = 1.0
    layout.union_offsets[leaves + 1] = 0
    layout.tensor_count[0] = leaves + 1


def add_contraction(layout: Layout, left: int, right: int, stage: int) -> float:
    """Append a contraction, and return its multiply-adds; infinity if it has too many axes."""
    result = layout.tensor_count[0]
    if _merge_axes(layout, left, right, result) > MAX_AXES:
        return math.inf
    return _eliminate_axes(layout, result, stage)


def _add_leaf(scopes: Scopes, layout: Layout, leaf: int) -> None:
    start, end = scopes.offsets[leaf], scopes.offsets[leaf + 1]
    size = 1.0
    for index in range(start, end):
        rank = layout.ranks[scopes.variables[index]]
        layout.holders[rank] += 1
        size *= layout.extents[rank]
        place = index
        while place > start and layout.axes[place - 1] > rank:
            layout.axes[place] = layout.axes[place - 1]
            place -= 1
        layout.axes[place] = rank
    layout.axis_offsets[leaf + 1] = end
    layout.sizes[leaf] = size
    _file(layout, leaf, _stage_of(layout, leaf))


def _stage_of(layout: Layout, tensor: int) -> int:
    """Return the stage that uses a tensor, or -1 for a scalar."""
    start = layout.axis_offsets[tensor]
    stage: int = -1
    if start < layout.axis_offsets[tensor + 1]:
        stage = layout.bucket_of[layout.axes[start]]
    return stage


def _file(layout: Layout, tensor: int, stage: int) -> None:
    if stage >= 0:
        layout.next_in_bucket[tensor] = layout.first_in_bucket[stage]
        layout.first_in_bucket[stage] = tensor


def _empty_bucket(layout: Layout, stage: int, one: int) -> float:
    """Contract a stage's tensors, smallest first, until its variables are gone."""
    bucket = layout.bucket
    count, tensor = 0, layout.first_in_bucket[stage]
    while tensor >= 0:
        count += 1
        settle(bucket, count, tensor, count - 1)
        tensor = layout.next_in_bucket[tensor]
    work = 0.0
    while count > 0:
        left, right = pop(bucket, count), one
        count -= 1
        if count > 0:
            place = _best_partner(layout, left, count)
            right = bucket.items[place]
            count -= 1
            if place < count:
                settle(bucket, count, bucket.items[count], place)
        result = layout.tensor_count[0]
        work += add_contraction(layout, left, right, stage)
        if work == math.inf:
            break
        if _stage_of(layout, result) == stage:
            count += 1
            settle(bucket, count, result, count - 1)
        else:
            _file(layout, result, _stage_of(layout, result))
    return work


def _best_partner(layout: Layout, tensor: int, count: int) -> int:
    """Return the place, near the top of the bucket, of the tensor that gives the least union."""
    best, least = 0, math.inf
    for place in range(min(count, _PARTNERS_TRIED) if count > 1 else 0):
        other = layout.bucket.items[place]
        size = layout.sizes[other]
        theirs, their_end = layout.axis_offsets[other], layout.axis_offsets[other + 1]
        for index in range(layout.axis_offsets[tensor], layout.axis_offsets[tensor + 1]):
            rank = layout.axes[index]
            while theirs < their_end and layout.axes[theirs] < rank:
                theirs += 1
            if theirs == their_end or layout.axes[theirs] != rank:
                size *= layout.extents[rank]
        if size < least:
            best, least = place, size
    return best


def _merge_axes(layout: Layout, left: int, right: int, result: int) -> int:
    """Record the union of two tensors' axes, and return how many there are."""
    axes, beyond = layout.axes, 1 << 40
    in_left, left_end = layout.axis_offsets[left], layout.axis_offsets[left + 1]
    in_right, right_end = layout.axis_offsets[right], layout.axis_offsets[right + 1]
    start = end = layout.union_offsets[result]
    while (in_left < left_end or in_right < right_end) and end - start <= MAX_AXES:
        left_rank = axes[in_left] if in_left < left_end else beyond
        right_rank = axes[in_right] if in_right < right_end else beyond
        rank = min(left_rank, right_rank)
        from_left, from_right = int(left_rank == rank), int(right_rank == rank)
        layout.union[end] = (rank << FLAG_BITS) + from_left * IN_LEFT + from_right * IN_RIGHT
        layout.holders[rank] -= from_left + from_right
        in_left += from_left
        in_right += from_right
        end += 1
    layout.left[result], layout.right[result] = left, right
    layout.union_offsets[result + 1] = end
    layout.tensor_count[0] = result + 1
    count: int = end - start
    return count


def _eliminate_axes(layout: Layout, result: int, stage: int) -> float:
    """Drop the axes that no other tensor holds, and return the size of the union.

    One contraction either sums or maximises. A max waits for the sums beside it until its own
    stage, so that it is exact under an order which puts the maximised variables last.
    """
    start, end = layout.union_offsets[result], layout.union_offsets[result + 1]
    holds_sum = drops_sum = False
    for index in range(start, end):
        rank = layout.union[index] >> FLAG_BITS
        holds_sum |= not layout.maximized[rank]
        drops_sum |= layout.maximized[rank] + layout.holders[rank] == 0
    size = union_size = 1.0
    kept, shape = layout.axis_offsets[result], 0
    for index in range(start, end):
        rank = layout.union[index] >> FLAG_BITS
        extent = layout.extents[rank]
        is_kept = int(layout.holders[rank] > 0)
        if layout.maximized[rank] and holds_sum:
            is_kept |= int(layout.bucket_of[rank] != stage or drops_sum)
        layout.union[index] += is_kept * IN_RESULT
        layout.holders[rank] += is_kept
        layout.axes[kept] = rank
        kept += is_kept
        size *= 1 + is_kept * (extent - 1)
        union_size *= extent
        axis = (extent << FLAG_BITS) + (layout.union[index] & FLAGS)
        shape = ((shape << 10) + axis) & 0x0FFFFFFFFFFFFFFF
    layout.axis_offsets[result + 1], layout.shapes[result] = kept, shape
    layout.takes_max[result] = int(size < union_size and not drops_sum)
    layout.sizes[result], layout.union_sizes[result] = size, union_size
    return union_size
