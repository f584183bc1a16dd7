"""Kernels that read a row's answers off its tensors."""

from __future__ import annotations

import math

from netpoly.arrays import Buffer
from netpoly.circuit.executors.sliced.records import (
    HOLDS_TARGET,
    NEEDED,
    WEIGHED,
    Packed,
    RowSet,
    Scratch,
)
from netpoly.circuit.tape.layout import FLAG_BITS, IN_LEFT, IN_RESULT, IN_RIGHT
from netpoly.circuit.tape.nest import keep_loop, nest_loops, next_offsets
from netpoly.native.vectors import advance


def mark_needed(model: Packed, batch: RowSet, space: Scratch, leaves: int) -> None:
    """Choose the cheapest tensor that holds each target, and mark the adjoints to compute."""
    layout, all_leaves = space.search.layout, batch.reads_entries
    for variable in range(model.variable_count):
        space.holder_cost[variable] = math.inf
    for tensor in range(leaves + 1):
        is_read = tensor < leaves and (
            all_leaves or _is_target_likelihood(model, batch, space, tensor)
        )
        space.is_needed[tensor] = is_read
    for tensor in range(leaves + 1, layout.tensor_count[0]):
        space.is_needed[tensor] = 0
        for held in (layout.left[tensor], layout.right[tensor]):
            # Only a marginal would need the adjoint of a leaf, so that counts towards its cost.
            is_extra = held < leaves and not all_leaves
            cost = layout.sizes[held] + (layout.union_sizes[tensor] / 4 if is_extra else 0.0)
            for index in range(layout.axis_offsets[held], layout.axis_offsets[held + 1]):
                variable = layout.variable_at[layout.axes[index]]
                best, least = space.holder[variable], space.holder_cost[variable]
                space.holder[variable] = best + (held - best) * int(cost < least)  # no branch
                space.holder_cost[variable] = min(cost, least)
    for index in range(batch.target_count):
        if space.domains.counts[batch.targets[index]] > 1:
            space.is_needed[space.holder[batch.targets[index]]] = NEEDED | HOLDS_TARGET
    for tensor in range(leaves + 1, layout.tensor_count[0]):
        below = space.is_needed[layout.left[tensor]] | space.is_needed[layout.right[tensor]]
        space.is_needed[tensor] |= below & NEEDED


def _is_target_likelihood(model: Packed, batch: RowSet, space: Scratch, leaf: int) -> bool:
    return bool(0 <= space.sources[leaf] - model.table_count < batch.differentiated_count)


def add_marginals(
    model: Packed,
    batch: RowSet,
    space: Scratch,
    values: Buffer,
    adjoints: Buffer,
    in_logs: int,
    weight: float,
    output: Buffer,
) -> None:
    """Add the weighted posteriors of the targets, side by side, to `output`."""
    layout, domains = space.search.layout, space.domains
    for index in range(batch.target_count):
        variable = batch.targets[index]
        states = advance(domains.states, model.state_offsets[variable])
        length = domains.counts[variable]
        if length == 1:
            output[states[0]] += weight
        else:
            tensor = space.holder[variable]
            shares = _shares(space, tensor, values, adjoints, in_logs)
            inner, axis = 1, layout.axis_offsets[tensor + 1] - 1
            while layout.axes[axis] != layout.ranks[variable]:
                inner *= layout.extents[layout.axes[axis]]
                axis -= 1
            size = int(layout.sizes[tensor])
            for place in range(length):
                total, start = 0.0, place * inner
                while start < size:
                    for offset in range(start, start + inner):
                        total += shares[offset]
                    start += length * inner
                output[states[place]] += weight * total
        output = advance(output, model.sizes[variable])


def add_counts(
    model: Packed,
    space: Scratch,
    leaves: int,
    values: Buffer,
    adjoints: Buffer,
    in_logs: int,
    weight: float,
    output: Buffer,
) -> None:
    """Add the weighted posterior of each table entry to `output`."""
    for leaf in range(leaves):
        if space.sources[leaf] < model.table_count:
            shares = _shares(space, leaf, values, adjoints, in_logs)
            positions = advance(space.positions, space.starts[leaf])
            for index in range(space.starts[leaf + 1] - space.starts[leaf]):
                output[positions[index]] += weight * shares[index]


def write_derivatives(
    model: Packed,
    batch: RowSet,
    space: Scratch,
    leaves: int,
    values: Buffer,
    adjoints: Buffer,
    in_logs: int,
    by_state: Buffer,
    by_entry: Buffer,
) -> None:
    """Write log(df/dx / f) for the entries, and for the likelihoods that belong to targets."""
    for leaf in range(leaves):
        source = space.sources[leaf]
        is_entry = source < model.table_count and batch.reads_entries
        if is_entry or _is_target_likelihood(model, batch, space, leaf):
            output = by_entry if is_entry else by_state
            start, end = space.starts[leaf], space.starts[leaf + 1]
            total = _total(values, adjoints, start, end, batch.maximize, in_logs)
            log_total = (total if in_logs else math.log(total)) + space.log_scales[leaf]
            for index in range(start, end):
                log_adjoint = adjoints[index] if in_logs else math.log(adjoints[index])
                output[space.positions[index]] = log_adjoint - log_total


def _total(
    values: Buffer, adjoints: Buffer, start: int, end: int, maximize: int, in_logs: int
) -> float:
    """Return f on the scale of one tensor: the sum or max of its values times its adjoints."""
    total = 0.0
    if not in_logs:
        for index in range(start, end):
            term = values[index] * adjoints[index]
            total = max(total, term) if maximize else total + term
        return total
    peak = -math.inf
    for index in range(start, end):
        peak = max(peak, values[index] + adjoints[index])
    for index in range(start, end):
        total += math.exp(values[index] + adjoints[index] - peak)
    return peak if maximize else peak + math.log(total)


def _shares(space: Scratch, tensor: int, values: Buffer, adjoints: Buffer, in_logs: int) -> Buffer:
    """Return the posterior over a tensor's entries, which overwrites its adjoints."""
    own, shares = (
        advance(values, space.starts[tensor]),
        advance(adjoints, space.adjoint_starts[tensor]),
    )
    if not space.is_needed[tensor] & WEIGHED:
        space.is_needed[tensor] |= WEIGHED
        size = int(space.search.layout.sizes[tensor])
        total = _total(own, shares, 0, size, 0, in_logs)
        for index in range(size):
            if in_logs:
                shares[index] = math.exp(own[index] + shares[index] - total)
            else:
                shares[index] = own[index] * shares[index] / total
    return shares


def write_assignment(
    model: Packed,
    batch: RowSet,
    space: Scratch,
    leaves: int,
    values: Buffer,
    in_logs: int,
    output: Buffer,
) -> None:
    """Write the best state of each target, chosen from the roots down."""
    layout = space.search.layout
    for rank in range(model.variable_count):
        space.chosen[rank] = 0
    for result in range(layout.tensor_count[0] - 1, leaves, -1):
        if layout.takes_max[result]:
            best = _best_term(space, result, values, in_logs)
            first = layout.union_offsets[result]
            for index in range(layout.union_offsets[result + 1] - 1, first - 1, -1):
                if not layout.union[index] & IN_RESULT:
                    rank = layout.union[index] >> FLAG_BITS
                    space.chosen[rank] = best % layout.extents[rank]
                    best //= layout.extents[rank]
    for index in range(batch.target_count):
        variable = batch.targets[index]
        place = model.state_offsets[variable] + space.chosen[layout.ranks[variable]]
        output[index] = space.domains.states[place]


def _best_term(space: Scratch, result: int, values: Buffer, in_logs: int) -> int:
    """Return which setting of a contraction's dropped axes is best, given the kept ones."""
    layout, nest = space.search.layout, space.loops.nest
    left = advance(values, _chosen_entry(space, layout.left[result]))
    right = advance(values, _chosen_entry(space, layout.right[result]))
    dropped = 0
    for loop in range(nest_loops(layout, result, IN_LEFT, IN_RIGHT, IN_RESULT, nest)):
        if nest.z_strides[loop] == 0:
            keep_loop(nest, loop, nest, dropped)
            dropped += 1
    best, peak = 0, -math.inf
    term = in_left = in_right = 0
    while in_left >= 0:
        value = left[in_left] + right[in_right] if in_logs else left[in_left] * right[in_right]
        if value > peak:
            best, peak = term, value
        term += 1
        in_left, in_right, _ = next_offsets(nest, dropped, in_left, in_right, 0)
    return best


def _chosen_entry(space: Scratch, tensor: int) -> int:
    """Return a tensor's entry for the states chosen so far, with the first for the other axes."""
    layout = space.search.layout
    offset = 0
    for index in range(layout.axis_offsets[tensor], layout.axis_offsets[tensor + 1]):
        offset = offset * layout.extents[layout.axes[index]] + space.chosen[layout.axes[index]]
    entry: int = space.starts[tensor] + offset
    return entry
