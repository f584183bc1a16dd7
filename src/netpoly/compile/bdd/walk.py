"""One depth-first walk over a netlist: the order of its gates, its cycles, and its draws as met."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netpoly import costs
from netpoly.arrays import Buffer, IntArray
from netpoly.graph.netlist import Netlist
from netpoly.native.machine_code import Kernel

_FINISHED = 2**60


class _Walk(NamedTuple):
    """Tarjan's algorithm. The last signal stands for the roots, and the last draw for the top.

    Attributes:
        lows: 0 until a signal is met, and _FINISHED once its component is complete.
        ends: By signal, the last draw that it reads.
        following: By draw, the next in the order, or -1 until it is met.
    """

    root: int
    top: int
    offsets: Buffer
    inputs: Buffer
    draws: Buffer
    lows: Buffer
    ends: Buffer
    path: Buffer
    waiting: Buffer
    schedule: Buffer
    components: Buffer
    following: Buffer


def walk_netlist(walk: _Walk, interleaves: int) -> float:
    """Return how many signals were met. `path` holds a signal, its next input and its number."""
    path, lows, following = walk.path, walk.lows, walk.following
    cursor, depth, waiting, done, met = walk.top, 0, 0, 0, 1
    path[0], path[1], path[2] = walk.root, walk.offsets[walk.root], 1
    lows[walk.root] = 1
    while depth >= 0:
        signal, edge = path[depth], path[depth + 1]
        if edge < walk.offsets[signal + 1]:
            other = walk.inputs[edge] >> 1
            if lows[other] == 0:
                depth, met = depth + 3, met + 1
                path[depth], path[depth + 1], path[depth + 2] = other, walk.offsets[other], met
                lows[other] = met
                continue
            path[depth + 1] += 1
            if lows[other] < lows[signal]:
                lows[signal] = lows[other]
            if interleaves and walk.ends[other] >= 0:
                cursor = walk.ends[other]
            continue
        draw = walk.draws[signal]
        if draw >= 0 and following[draw] < 0:
            following[draw], following[cursor] = following[cursor], draw
            cursor = draw
        walk.ends[signal] = cursor if draw < 0 else draw
        walk.waiting[waiting] = signal
        waiting += 1
        if lows[signal] == path[depth + 2]:
            first = waiting
            while first > 0 and lows[walk.waiting[first - 1]] >= path[depth + 2]:
                first -= 1
            for place in range(first, waiting):
                walk.schedule[done], walk.components[done] = walk.waiting[place], signal
                lows[walk.waiting[place]] = _FINISHED
                done += 1
            waiting = first
        depth -= 3
    return done


_walk_netlist = Kernel(walk_netlist, compile_seconds=1)


@dataclass(frozen=True, eq=False)
class Walked:
    """What some roots depend on.

    Attributes:
        schedule: The signals, each after its inputs but for cycles, whose signals lie together.
        components: For each of those, a number that it shares with the others of its cycle.
        order: The draws.
    """

    schedule: IntArray
    components: IntArray
    order: IntArray

    @cached_property
    def restarts(self) -> IntArray:
        """By place in the schedule: where the cycle that ends here starts, or -1."""
        restarts = np.full(len(self.components), -1)
        if (is_inner := self.components[1:] == self.components[:-1]).any():
            borders = np.flatnonzero(np.diff(is_inner, prepend=False, append=False))
            restarts[borders[1::2]] = borders[::2]
        return restarts


def walk(netlist: Netlist, inputs: IntArray, roots: IntArray, interleaves: bool = False) -> Walked:
    """Walk with each gate's `inputs` in some order.

    Args:
        interleaves: Whether a new draw goes right after the last one seen, and not after all.
    """
    signals, top = len(netlist.kinds) + 1, len(netlist.sizes)
    offsets = np.append(netlist.offsets, len(inputs) + len(roots))
    following = np.append(np.full(top, -1), top)
    waiting, schedule, components = np.empty((3, signals), np.int64)
    structure = signals - 1, top, offsets, np.append(inputs, roots), np.append(netlist.draws, -1)
    scratch = np.zeros(signals, np.int64), np.full(signals, -1), np.empty(3 * signals, np.int64)
    record = _Walk(*structure, *scratch, waiting, schedule, components, following)
    seconds = costs.INTERPRETED_STEP_SECONDS * (signals + len(inputs))
    done = int(_walk_netlist.run(seconds, record, int(interleaves))) - 1
    order, successors = [], following.tolist()
    draw = successors[top]
    while draw != top:
        order.append(draw)
        draw = successors[draw]
    return Walked(schedule[:done], components[:done], np.array(order, np.int64))
