"""Walks over directed graphs, whatever their nodes stand for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import NamedTuple, TypeVar

Node = TypeVar("Node")
_FINISHED = 2**62
_new = tuple.__new__  # makes a named tuple in half of the time that its class takes


def reached(
    starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]]
) -> dict[Node, Node]:
    """Return the starts and all that they lead to, nearest first, each with the node before it."""
    came_from = {node: node for node in starts}
    queue = list(came_from)
    for node in queue:
        for other in successors(node):
            if other not in came_from:
                came_from[other] = node
                queue.append(other)
    return came_from


def connected_groups(holdings: Sequence[Collection[int]]) -> list[list[int]]:
    """Return the indices of the holders, in order, in groups that have no number in common."""
    firsts: dict[int, int] = {}
    leaders = list(range(len(holdings)))  # each leads to an earlier one of its group, or itself
    for index, numbers in enumerate(holdings):
        least = index
        for other in set(map(firsts.setdefault, numbers, repeat(index))):
            while leaders[other] != other:
                leaders[other] = leaders[leaders[other]]
                other = leaders[other]
            if other < least:
                leaders[least], least = other, other
            else:
                leaders[other] = least
    groups: dict[int, list[int]] = {}
    for index, leader in enumerate(leaders):
        leaders[index] = leaders[leader]
        groups.setdefault(leaders[index], []).append(index)
    return list(groups.values())


class Component(NamedTuple):
    """Nodes that all lead to each other. A lone one is cyclic if it reads itself."""

    nodes: list[int]
    cyclic: bool


def strong_components(reads: Mapping[int, Collection[int]]) -> list[Component]:
    """Run Tarjan's algorithm, without recursion. Reads of anything but the keys are ignored."""
    components = []
    low: dict[int, int] = {}
    unfinished: list[int] = []
    for root in reads:
        if root in low:
            continue
        low[root] = 0
        unfinished.append(root)
        path: list[tuple[int, int, Iterator[int]]] = [(root, 0, iter(reads[root]))]
        while path:
            node, depth, remaining = path[-1]
            for other in remaining:
                if other in low:
                    if low[other] < low[node]:
                        low[node] = low[other]
                elif other in reads:
                    low[other] = len(unfinished)
                    path.append((other, len(unfinished), iter(reads[other])))
                    unfinished.append(other)
                    break
            else:
                path.pop()
                if low[node] == depth == len(unfinished) - 1:  # as nearly all do, it stands alone
                    low[unfinished.pop()] = _FINISHED
                    components.append(_new(Component, ([node], node in reads[node])))
                elif low[node] == depth:
                    members = unfinished[depth:]
                    del unfinished[depth:]
                    for member in members:
                        low[member] = _FINISHED
                    components.append(Component(members, True))
                else:
                    low[path[-1][0]] = min(low[path[-1][0]], low[node])
    return components
