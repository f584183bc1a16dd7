"""Kernels for greedy elimination orders.

Each variable's fill is kept up to date as edges come and go, so nothing is ever scored afresh,
and a variable with 100,000 neighbours costs no more than its edges.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from netpoly.arrays import Buffer, IntArray
from netpoly.graph.heap import Heap, new_heap, pop, settle

WEIGHTED_FILL, LEAST_WEIGHT, LEAST_FILL, SWEEP = range(4)
HEURISTICS = 4

_FILL_PER_VARIABLE = 64  # an order that needs more edges has tables of over 2**64 entries
_NOISE = 0.7
_LATE = 1e11  # above every score
_OFF_FRONT = 1e6
_EDGES, _MASK, _TOUCHED = range(3)


class Scopes(NamedTuple):
    """Tensor `t` holds `variables[offsets[t]:offsets[t + 1]]`, none of them with one state.

    Variables that are `late` come last in an order.
    """

    variable_count: int
    sizes: Buffer
    late: Buffer
    offsets: Buffer
    variables: Buffer


class Interaction(NamedTuple):
    """The graph that joins variables which share a tensor, as elimination changes it.

    Edge `e` is the arcs `2e` and `2e + 1`, each in its tail's linked list, and an entry in the
    hash table `pairs`. `weights` is 0 for an eliminated variable, and `fill` sums the products of
    weights over the pairs of neighbours that are not joined.
    """

    capacity: int
    counters: Buffer
    first_arc: Buffer
    next_arc: Buffer
    arc_head: Buffer
    pairs: Buffer
    weights: Buffer
    around: Buffer  # the neighbours' total weight
    fill: Buffer
    bits: Buffer  # log2 of the number of states
    clique_bits: Buffer  # the same of the variable with its neighbours
    noise: Buffer
    on_front: Buffer
    is_touched: Buffer
    touched: Buffer
    clique: Buffer
    heap: Heap


def new_interaction(variable_count: int, scope_offsets: IntArray) -> Interaction:
    """Allocate for scopes no larger than these. Only the part that is used is ever paged in."""
    lengths = np.diff(scope_offsets)
    edges = int((lengths * (lengths - 1)).sum()) // 2 + _FILL_PER_VARIABLE * variable_count
    edges = min(edges, variable_count**2 // 2) + 1

    def integers(count: int = variable_count) -> IntArray:
        return np.empty(count, np.int64)

    return Interaction(
        capacity=edges,
        counters=integers(3),
        first_arc=integers(),
        next_arc=integers(2 * edges),
        arc_head=integers(2 * edges),
        pairs=integers(max(64, 4 << edges.bit_length())),
        weights=integers(),
        around=integers(),
        fill=integers(),
        bits=np.empty(variable_count),
        clique_bits=np.empty(variable_count),
        noise=np.empty(variable_count),
        on_front=integers(),
        is_touched=integers(),
        touched=integers(),
        clique=integers(),
        heap=new_heap(variable_count),
    )


def greedy_order(
    scopes: Scopes, tensors: int, graph: Interaction, attempt: int, cutoff: float, order: Buffer
) -> float:
    """Overwrite `order` with all variables, and return the total size of its cliques.

    Attempts take turns among the heuristics, with noise after the first round. Once the total
    passes `cutoff`, the rest of the order is arbitrary and the total is infinite.
    """
    heuristic = attempt % HEURISTICS
    _reset(scopes, graph, attempt)
    _join_scopes(scopes, tensors, graph)
    heap = graph.heap
    placed = waiting = 0
    for variable in range(scopes.variable_count):
        graph.is_touched[variable] = 0
        if graph.around[variable] == 0 and not scopes.late[variable]:
            order[placed] = variable
            placed += 1
        else:
            heap.keys[variable] = _score(scopes, graph, variable, heuristic)
            waiting += 1
            settle(heap, waiting, variable, waiting - 1)
    total = 0.0
    while waiting > 0:
        variable = order[placed] = pop(heap, waiting)
        placed += 1
        waiting -= 1
        total += 2.0 ** min(graph.clique_bits[variable], 900.0)
        graph.counters[_TOUCHED] = 0
        if total == math.inf or total > cutoff or not _eliminate(graph, variable):
            total = math.inf
        for index in range(graph.counters[_TOUCHED]):
            other = graph.touched[index]
            graph.is_touched[other] = 0
            if other != variable:
                heap.keys[other] = _score(scopes, graph, other, heuristic)
                settle(heap, waiting, other, heap.places[other])
    return total


def filling_cost(graph: Interaction, variable_count: int) -> float:
    """Return about how many multiply-adds' time the last order spent on adding edges."""
    edges: float = graph.counters[_EDGES]
    return 10.0 * edges * edges / max(variable_count, 1)


def _reset(scopes: Scopes, graph: Interaction, attempt: int) -> None:
    random = attempt * 7919
    by_states = attempt % HEURISTICS == WEIGHTED_FILL
    for variable in range(scopes.variable_count):
        size = scopes.sizes[variable]
        graph.first_arc[variable] = -1
        graph.weights[variable] = size if by_states else 1
        graph.around[variable] = graph.fill[variable] = graph.on_front[variable] = 0
        graph.is_touched[variable] = 1  # so that building the graph lists none
        bits = math.log(size) / math.log(2.0) if size > 2 else size - 1.0
        graph.bits[variable] = graph.clique_bits[variable] = bits
        random = (random * 1103515245 + 12345) & 0x7FFFFFFF
        graph.noise[variable] = 1.0 + _NOISE * random / 2.0**31 if attempt >= HEURISTICS else 1.0
    graph.counters[_EDGES] = graph.counters[_TOUCHED] = 0


def _join_scopes(scopes: Scopes, tensors: int, graph: Interaction) -> None:
    slots = 64
    while slots < 4 * min(scopes.offsets[tensors], graph.capacity):
        slots *= 2
    _rehash(graph, slots)
    for tensor in range(tensors):
        end = scopes.offsets[tensor + 1]
        for first in range(scopes.offsets[tensor], end):
            for second in range(first + 1, end):
                _join(graph, scopes.variables[first], scopes.variables[second])


def _score(scopes: Scopes, graph: Interaction, variable: int, heuristic: int) -> float:
    fill, bits = graph.fill[variable], graph.clique_bits[variable]
    score: float = fill * graph.noise[variable] + bits * graph.noise[variable] / 256
    if heuristic == LEAST_WEIGHT and fill > 0:
        score = bits + 2 * graph.noise[variable]
    elif heuristic == SWEEP and fill > 0 and graph.around[variable] > 2:
        # One front crosses the graph, which suits grids and models of time.
        score = bits + graph.noise[variable] / 2
        score += graph.on_front[variable] / 4096 if graph.on_front[variable] else _OFF_FRONT
    return min(score, _LATE / 2) + (_LATE if scopes.late[variable] else 0.0)


def _eliminate(graph: Interaction, variable: int) -> bool:
    """Join a variable's neighbours and remove it. Return False if there is no room for that."""
    count = 0
    arc = graph.first_arc[variable]
    while arc >= 0:
        if graph.weights[graph.arc_head[arc]] > 0:
            graph.clique[count] = graph.arc_head[arc]
            count += 1
        arc = graph.next_arc[arc]
    advances_front = count > 2 and graph.fill[variable] > 0
    for first in range(count):
        if graph.fill[variable] == 0:
            break
        for second in range(first + 1, count):
            if not _join(graph, graph.clique[first], graph.clique[second]):
                return False
    weight = graph.weights[variable]
    for index in range(count):
        other = graph.clique[index]
        graph.around[other] -= weight
        strangers = graph.around[other] - graph.around[variable] + graph.weights[other]
        graph.fill[other] -= weight * strangers
        graph.clique_bits[other] -= graph.bits[variable]
        if advances_front and not graph.on_front[other]:
            graph.on_front[other] = 1 + graph.on_front[variable]
        _touch(graph, other)
    graph.weights[variable] = 0
    return True


def _join(graph: Interaction, first: int, second: int) -> bool:
    """Add an edge unless it is there. Return False if there is no room for it."""
    slot = _find(graph, first, second)
    if graph.pairs[slot] != 0:
        return True
    edge = graph.counters[_EDGES]
    if edge == graph.capacity:
        return False
    if graph.around[first] > graph.around[second]:
        first, second = second, first
    shared = _close_triangles(graph, first, second)
    graph.pairs[slot] = _pair(first, second)
    _add_arc(graph, 2 * edge, first, second, shared)
    _add_arc(graph, 2 * edge + 1, second, first, shared)
    graph.counters[_EDGES] = edge + 1
    if 4 * edge > graph.counters[_MASK]:
        _rehash(graph, 2 * (graph.counters[_MASK] + 1))
    return True


def _close_triangles(graph: Interaction, first: int, second: int) -> int:
    """Lower the fill of common neighbours and return their weight. Unlinks dead arcs on the way."""
    shared = 0
    previous, arc = -1, graph.first_arc[first]
    while arc >= 0:
        other, following = graph.arc_head[arc], graph.next_arc[arc]
        if graph.weights[other] > 0:
            previous = arc
            if graph.pairs[_find(graph, other, second)] != 0:
                shared += graph.weights[other]
                graph.fill[other] -= graph.weights[first] * graph.weights[second]
                _touch(graph, other)
        elif previous < 0:
            graph.first_arc[first] = following
        else:
            graph.next_arc[previous] = following
        arc = following
    return shared


def _add_arc(graph: Interaction, arc: int, tail: int, head: int, shared: int) -> None:
    graph.fill[tail] += graph.weights[head] * (graph.around[tail] - shared)
    graph.around[tail] += graph.weights[head]
    graph.clique_bits[tail] += graph.bits[head]
    graph.arc_head[arc] = head
    graph.next_arc[arc] = graph.first_arc[tail]
    graph.first_arc[tail] = arc


def _touch(graph: Interaction, variable: int) -> None:
    if not graph.is_touched[variable]:
        graph.is_touched[variable] = 1
        graph.touched[graph.counters[_TOUCHED]] = variable
        graph.counters[_TOUCHED] += 1


def _pair(first: int, second: int) -> int:
    return (first << 31) + second if first > second else (second << 31) + first


def _find(graph: Interaction, first: int, second: int) -> int:
    """Return the slot of `pairs` that holds an edge, or the empty one where it belongs."""
    pair, mask = _pair(first, second), graph.counters[_MASK]
    slot: int = (((pair >> 31) * 2654435761 + (pair & 0x7FFFFFFF) * 1597334677) >> 8) & mask
    while graph.pairs[slot] != 0 and graph.pairs[slot] != pair:
        slot = (slot + 1) & mask
    return slot


def _rehash(graph: Interaction, slots: int) -> None:
    graph.counters[_MASK] = slots - 1
    for slot in range(slots):
        graph.pairs[slot] = 0
    for edge in range(graph.counters[_EDGES]):
        first, second = graph.arc_head[2 * edge], graph.arc_head[2 * edge + 1]
        graph.pairs[_find(graph, first, second)] = _pair(first, second)
