"""Layered decision diagrams: minimising one, and writing it as a chain of potentials."""

from __future__ import annotations

import itertools
import math
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from netpoly import costs, limits
from netpoly.anytime import check_time
from netpoly.arrays import FloatArray
from netpoly.graph import Table
from netpoly.graph.interning import distinct_rows
from netpoly.logic.lowering.net import SMALLEST_WEIGHT, Net

REJECT = -1

Weights: TypeAlias = Mapping[int, Sequence[float]]

_EITHER = (1.0, 1.0)
_PRODUCT_SPEEDUP = 16  # of a multiply-add in a product of matrices, over one along an edge
_CACHED_ENTRIES = 2**14
_LONGEST_RUN = 1024  # layers in one potential, which keeps the search for cuts linear


class Layer(NamedTuple):
    """From node `n`, state `s` of `variable` leads to node `successors[n, s]` of the next layer.

    The first layer has one node, and the last leads to node 0 to accept. REJECT leads nowhere.
    """

    variable: int
    successors: NDArray[np.int32]


def minimized(layers: Sequence[Layer]) -> list[Layer]:
    """Drop the nodes that cannot lead to acceptance, and merge those with the same future."""
    result = []
    renamed = np.array([0, REJECT], dtype=np.int32)  # the last entry renames REJECT itself
    for variable, successors in reversed(layers):
        check_time()
        successors = renamed[successors]
        alive = np.flatnonzero(reduce(np.maximum, successors.T) != REJECT)
        distinct, kinds = distinct_rows(successors[alive])
        renamed = np.full(len(successors) + 1, REJECT, dtype=np.int32)
        renamed[alive] = kinds
        result.append(Layer(variable, distinct))
    return result[::-1]


class Potential(NamedTuple):
    """The weight of getting through a run of layers: by entry node, states read and exit node."""

    read: list[int]
    values: FloatArray


def potentials_of(layers: Sequence[Layer], weights: Weights, memory: int) -> list[Potential] | None:
    """Return potentials whose product is 1 where a diagram accepts, unless they are too large.

    Variables with `weights` are summed out, if only one layer reads them.
    """
    summed = _summed(layers, weights)
    cuts, work = _cuts(layers, summed, memory)
    if work > costs.MINIMIZING_WORK * sum(layer.successors.size for layer in layers):
        layers = minimized(layers)
        cuts, work = _cuts(layers, summed, memory)
    if work > costs.MOST_DIAGRAM_WORK:
        return None
    widths = _widths(layers)
    return [
        Potential(
            [layers[i].variable for i in range(start, stop) if summed[i] is None],
            _transfer(layers[start:stop], summed[start:stop], widths[stop]),
        )
        for start, stop in itertools.pairwise(cuts)
    ]


def add_potentials(net: Net, potentials: Sequence[Potential], variables: Sequence[int]) -> None:
    """Add a chain of potentials, over `variables` in place of their own numbers.

    A new variable says at which node one run hands over to the next.
    """
    entry: list[int] = []
    for read, transfer in potentials:
        leaving = [net.add(transfer.shape[-1])] if transfer.shape[-1] > 1 else []
        axes = [*entry, *[variables[number] for number in read], *leaving]
        scope = list(dict.fromkeys(axes))
        values = transfer.reshape([net.sizes[variable] for variable in axes])
        letters = "".join(string.ascii_letters[scope.index(variable)] for variable in axes)
        values = np.einsum(f"{letters}->{string.ascii_letters[: len(scope)]}", values)  # diagonals
        slots = net.slots(np.atleast_1d(values)).reshape(values.shape)
        net.potentials.append(Table(tuple(scope), slots, conditional=False))
        entry = leaving


def marginals_of(layers: Sequence[Layer], weights: Weights) -> dict[int, list[float]] | None:
    """Return the distribution of each variable that has no `weights`, and so must be a guess.

    Return None if a layer cannot be summed, or some world is so light that it could underflow.
    """
    summed = _summed(layers, weights)
    pairs = list(zip(layers, summed, strict=True))
    if any(own is None and layer.variable in weights for layer, own in pairs):
        return None
    if sum(math.log(min(filter(None, own))) for own in summed if own) < math.log(SMALLEST_WEIGHT):
        return None
    futures = [np.array([1.0, 0.0])]  # the last entry is that of REJECT
    for layer, own in reversed(pairs):
        futures.append(np.append(futures[-1][layer.successors] @ (own or _EITHER), 0.0))
    futures.pop()
    marginals, past = {}, np.ones((1, 1))
    for layer, own in pairs:
        future = futures.pop()
        if own is None:
            sides = past[:, 0] @ future[layer.successors]
            marginals[layer.variable] = (sides / sides.sum()).tolist()
        past = _forward(past, layer, own or _EITHER, len(future) - 1)
    return marginals


def _summed(layers: Sequence[Layer], weights: Weights) -> list[Sequence[float] | None]:
    reads = Counter(layer.variable for layer in layers)
    return [
        weights.get(variable) if reads[variable] == 1 or successors.shape[1] == 1 else None
        for variable, successors in layers
    ]


def _widths(layers: Sequence[Layer]) -> list[int]:
    return [*(len(layer.successors) for layer in layers), 1]


def _cuts(
    layers: Sequence[Layer], summed: Sequence[Sequence[float] | None], memory: int
) -> tuple[list[int], float]:
    """Return the cheapest boundaries of runs and their work, which is infinite if none will do."""
    widths = _widths(layers)
    pairs = list(zip(layers, summed, strict=True))
    axes = np.cumsum([0, *(0 if own else math.log2(la.successors.shape[1]) for la, own in pairs)])
    shrink = np.cumsum([0, *(math.log(min(filter(None, own))) if own else 0 for own in summed)])
    edges = np.cumsum([0, *(layer.successors.size for layer in layers)])
    nodes = np.array(widths, dtype=np.float64)
    best = np.full(len(widths), np.inf)
    best[0] = 0
    totals = {0: (0.0, 0.0, 0)}  # entries, work and the previous cut
    for stop in range(1, len(widths)):
        if widths[stop] > limits.MAX_STATES:
            continue
        starts = slice(max(0, stop - _LONGEST_RUN), stop)
        cells = np.exp2(np.minimum(axes[stop] - axes[starts], 64))
        entries = cells * nodes[starts] * nodes[stop]
        # `_transfer` can meet in the middle, with about the root of all entries on each side.
        columns = np.maximum(np.sqrt(entries), np.minimum(nodes[starts], nodes[stop]))
        widest = np.maximum.accumulate(nodes[starts][::-1])[::-1]
        work = columns * (edges[stop] - edges[starts]) + entries * widest / _PRODUCT_SPEEDUP
        work[-1] = entries[-1]
        prices = best[starts] + costs.DIAGRAM_TABLE_WORK + costs.DIAGRAM_ENTRY_WORK * entries + work
        # One layer alone multiplies nothing, so it cannot underflow.
        prices[:-1][(shrink[stop] - shrink[starts])[:-1] < math.log(SMALLEST_WEIGHT)] = np.inf
        prices[:-1][(columns * widest)[:-1] * costs.LOWERED_ENTRY_BYTES > memory] = np.inf
        choice = int(np.argmin(prices))
        if prices[choice] < np.inf:
            best[stop], start = prices[choice], starts.start + choice
            totals[stop] = (
                totals[start][0] + entries[choice],
                totals[start][1] + work[choice],
                start,
            )
    cuts = [len(layers)]
    stored, spent, _ = totals.get(len(layers), (math.inf, math.inf, 0))
    if stored > min(costs.MOST_DIAGRAM_ENTRIES, memory / costs.LOWERED_ENTRY_BYTES):
        return [], math.inf
    while cuts[-1]:
        cuts.append(totals[cuts[-1]][2])
    return cuts[::-1], spent


def _transfer(
    layers: Sequence[Layer], summed: Sequence[Sequence[float] | None], exits: int
) -> FloatArray:
    """Return the weight of getting through a run, by entry node, states read and exit node.

    Two sweeps meet where that is cheapest. Each has a row for each node where it stands.
    """
    widths = [*_widths(layers)[:-1], exits]
    middle = _meeting(layers, summed, widths)
    ahead = behind = None
    for place in range(middle):
        behind = np.eye(widths[0]) if behind is None else behind
        behind = _forward(behind, layers[place], summed[place], widths[place + 1])
    for place in reversed(range(middle, len(layers))):
        ahead = _backward(np.eye(exits) if ahead is None else ahead, layers[place], summed[place])
    if behind is not None:
        ahead = behind.T if ahead is None else behind.T @ ahead
    assert ahead is not None
    return ahead.reshape(widths[0], -1, exits)


def _meeting(
    layers: Sequence[Layer], summed: Sequence[Sequence[float] | None], widths: Sequence[int]
) -> int:
    """Return how many layers to sweep from the front."""
    edges = np.array([layer.successors.size for layer in layers], np.float64)
    states = [1 if own else la.successors.shape[1] for la, own in zip(layers, summed, strict=True)]
    before = np.cumprod([float(widths[0]), *states])
    after = before[-1] / before * widths[-1]
    forward = np.cumsum([0, *(edges * before[:-1])])
    backward = np.cumsum([0, *(edges * after[1:])[::-1]])[::-1]
    product = before * after * widths / _PRODUCT_SPEEDUP
    product[[0, -1]] = widths[-1] ** 2, widths[0] ** 2  # the matrix from which one sweep starts
    return int(np.argmin(2 * forward + backward + product))


def _forward(
    values: FloatArray, layer: Layer, weights: Sequence[float] | None, width: int
) -> FloatArray:
    columns = values.shape[1]
    states = []
    for targets in layer.successors.T:
        cells = (targets[:, None] + np.int64(1)) * columns + np.arange(columns)  # row 0 is REJECT
        totals = np.bincount(cells.ravel(), values.ravel(), (width + 1) * columns)
        states.append(totals[columns:].reshape(width, columns))
    if weights:
        total: FloatArray = reduce(np.add, map(np.multiply, states, weights))
        return total
    return np.stack(states, axis=-1, dtype=np.float64).reshape(width, -1)


def _backward(values: FloatArray, layer: Layer, weights: Sequence[float] | None) -> FloatArray:
    padded, nodes = np.concatenate([values, np.zeros_like(values[:1])]), len(layer.successors)
    if not weights:
        return padded.take(layer.successors, axis=0).reshape(nodes, -1)
    result, step = np.empty((nodes, values.shape[1])), 1 + _CACHED_ENTRIES // values.shape[1]
    for start in range(0, nodes, step):
        reached = padded.take(layer.successors[start : start + step].T, axis=0)
        np.dot(weights, reached.reshape(len(weights), -1), out=result[start : start + step].ravel())
    return result
