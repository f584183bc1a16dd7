"""The kernel that passes messages between mini-buckets. Values are logarithms, and beliefs not.

A mini-bucket of weight w sends `w * log(sum(exp(product / w)))` over its variable. While the
weights of a bucket sum to 1 and its shifts to 0, Hölder's inequality keeps the result a bound.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from netpoly.arrays import Buffer
from netpoly.compile.minibuckets.partition import BucketLayout
from netpoly.compile.minibuckets.walk import Walk, begin, move_on, multiply

SEND, MATCH, SPREAD = range(3)
_LEAST_WEIGHT = 1e-9  # with which a power sum is a max
_LEAST_SHARE = 0.01
_LEAST_BELIEF = 1e-30  # a smaller one may be an underflow, and so proves no zero


class Numbers(NamedTuple):
    """What the passes overwrite.

    Attributes:
        values: The entries of all tables. `beliefs` has those of the tables that were made.
        shares: Each mini-bucket's share of its bucket's weight, which is in `totals`.
        entropies: For each mini-bucket, that of its variable given the rest.
        marginals: The belief in each state, side by side.
    """

    values: Buffer
    beliefs: Buffer
    shares: Buffer
    totals: Buffer
    entropies: Buffer
    marginals: Buffer


def pass_over(
    layout: BucketLayout,
    numbers: Numbers,
    walk: Walk,
    variables: Buffer,
    count: int,
    action: int,
    pace: float,
) -> float:
    """Do one of three things to some buckets, in the order given.

    SEND makes their messages. MATCH first moves the shifts and weights of a split bucket, by a
    step of `pace`, towards beliefs that agree. SPREAD hands beliefs down to their inputs.
    """
    for place in range(count):
        variable = variables[place]
        first, last = layout.minis[variable], layout.minis[variable + 1]
        is_matched = action == MATCH and last - first > 1
        for _ in range(2 if is_matched else 1):
            for mini in range(first, last):
                weight = max(numbers.shares[mini] * numbers.totals[variable], _LEAST_WEIGHT)
                if action != SPREAD:
                    _send(layout, numbers, walk, variable, mini, weight, is_matched)
                if action == SPREAD or is_matched:
                    _spread(layout, numbers, walk, variable, mini, weight, is_matched)
            if is_matched:
                _shift(layout, numbers, first, last, pace * numbers.totals[variable])
                _reweigh(numbers, first, last, pace)
            is_matched = False
    return 0.0


def _send(
    layout: BucketLayout,
    numbers: Numbers,
    walk: Walk,
    variable: int,
    mini: int,
    weight: float,
    moves_beliefs: bool,
) -> None:
    """Make a message. Its beliefs may follow the change, ahead of the next pass down."""
    message, size, sharpness = layout.messages[mini], layout.sizes[variable], 1 / weight
    row, end = layout.starts[message], layout.starts[message + 1]
    own, values, block = layout.starts[layout.own_tables], numbers.values, walk.block
    outer, length = begin(layout, walk, variable, mini)
    while row < end:
        multiply(layout, numbers.values, walk, mini, length)
        for start in range(0, length, size):
            sent = _power_sum(block, start, start + size, weight, sharpness)
            if moves_beliefs:
                belief = numbers.beliefs[row - own]
                is_held = belief > 0 and sent > -math.inf
                change = (sent - values[row]) * sharpness
                numbers.beliefs[row - own] = math.log(belief) + change if is_held else -math.inf
            values[row] = sent
            row += 1
        move_on(layout, walk, mini, outer)
    if moves_beliefs:
        _normalize_logs(numbers.beliefs, layout.starts[message] - own, end - own)


def _power_sum(logs: Buffer, start: int, end: int, weight: float, sharpness: float) -> float:
    if end - start == 2:
        top = float(max(logs[start], logs[start + 1]))
        other = float(min(logs[start], logs[start + 1]))
        if other == -math.inf:
            return top
        return top + weight * math.log(1 + math.exp((other - top) * sharpness))
    top, total = -math.inf, 0.0
    for place in range(start, end):
        top = max(top, logs[place])
    for place in range(start, end):
        if logs[place] > -math.inf:
            total += math.exp((logs[place] - top) * sharpness)
    return top + weight * math.log(total) if total > 1 else top


def _normalize_logs(numbers: Buffer, start: int, end: int) -> None:
    top, total = -math.inf, 0.0
    for place in range(start, end):
        top = max(top, numbers[place])
    for place in range(start, end):
        numbers[place] = math.exp(numbers[place] - top) if numbers[place] > -math.inf else 0.0
        total += numbers[place]
    scale = 1 / max(total, 1.0)
    for place in range(start, end):
        numbers[place] *= scale


def _spread(
    layout: BucketLayout,
    numbers: Numbers,
    walk: Walk,
    variable: int,
    mini: int,
    weight: float,
    to_shift: bool,
) -> None:
    """Sum the beliefs of a product onto its shift, or else onto its messages and its variable."""
    message, size, sharpness = layout.messages[mini], layout.sizes[variable], 1 / weight
    row, end = layout.starts[message], layout.starts[message + 1]
    own, beliefs, block = layout.starts[layout.own_tables], numbers.beliefs, walk.block
    first, last = layout.input_offsets[mini], layout.input_offsets[mini + 1]
    for table in range(first, last):
        if _hears(layout, mini, layout.inputs[table], to_shift):
            starts = layout.starts[layout.inputs[table]], layout.starts[layout.inputs[table] + 1]
            for place in range(starts[0] - own, starts[1] - own):
                beliefs[place] = 0.0
    outer, length = begin(layout, walk, variable, mini)
    entropy, share = 0.0, 0.0 if to_shift else numbers.shares[mini]
    while row < end:
        multiply(layout, numbers.values, walk, mini, length)
        for start in range(0, length, size):
            entropy += _share_out(
                block, start, start + size, numbers.values[row], sharpness, beliefs[row - own]
            )
            row += 1
        for state in range(size):
            total = 0.0
            for place in range(state, length, size):
                total += block[place]
            numbers.marginals[layout.state_offsets[variable] + state] += share * total
        for table in range(last - first):
            if _hears(layout, mini, layout.inputs[first + table], to_shift):
                base = walk.bases[table] - own
                for place in range(length):
                    beliefs[base + walk.places[table * length + place]] += block[place]
        move_on(layout, walk, mini, outer)
    numbers.entropies[mini] = entropy


def _hears(layout: BucketLayout, mini: int, table: int, to_shift: bool) -> bool:
    return bool(table >= layout.own_tables and (table == layout.shifts[mini]) == to_shift)


def _share_out(
    logs: Buffer, start: int, end: int, sent: float, sharpness: float, belief: float
) -> float:
    """Replace a row of a product by its parts of a belief, and return their part of the entropy."""
    entropy = 0.0
    for place in range(start, end):
        if belief > 0 and logs[place] > -math.inf:
            surprise = max((sent - logs[place]) * sharpness, 0.0)
            logs[place] = belief * math.exp(-surprise)
            entropy += logs[place] * surprise
        else:
            logs[place] = 0.0
    return entropy


def _shift(layout: BucketLayout, numbers: Numbers, first: int, last: int, step: float) -> None:
    """Move each mini-bucket's beliefs towards the geometric mean of all."""
    own, table = layout.starts[layout.own_tables], layout.shifts[first]
    start, length = layout.starts[table], layout.starts[table + 1] - layout.starts[table]
    for entry in range(start, start + length):
        mean = 0.0
        for mini in range(first, last):
            place = entry + (mini - first) * length - own
            numbers.beliefs[place] = math.log(numbers.beliefs[place] + _LEAST_BELIEF)
            mean += numbers.shares[mini] * numbers.beliefs[place]
        for mini in range(first, last):
            place = entry + (mini - first) * length
            gap = mean - numbers.beliefs[place - own]
            numbers.values[place] += step * numbers.shares[mini] * gap


def _reweigh(numbers: Numbers, first: int, last: int, step: float) -> None:
    """Move weight to the mini-buckets of least entropy, which is the bound's derivative in it."""
    mean, total = 0.0, 0.0
    for mini in range(first, last):
        mean += numbers.shares[mini] * numbers.entropies[mini]
    for mini in range(first, last):
        share = numbers.shares[mini] * math.exp(step * (mean - numbers.entropies[mini]))
        numbers.shares[mini] = max(share, _LEAST_SHARE / (last - first))
        total += numbers.shares[mini]
    for mini in range(first, last):
        numbers.shares[mini] /= total
