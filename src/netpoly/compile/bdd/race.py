"""Several orders of the draws, built side by side under a budget that doubles.

A diagram's size depends on the order of the draws, so up to six orders are built side by side: as
numbered, and as several walks of the gates meet them. A new one starts only when none grows just as
the gates do. Their budget doubles each round, and the one that has come furthest gets the most. One
that is too slow to end within the budget waits, and all stop if together they are. The first to
finish becomes a node circuit, which has no underflow.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from netpoly import costs
from netpoly.arrays import BoolArray, IntArray, int_array
from netpoly.circuit.nodes import NodeCircuit
from netpoly.circuit.threads import Resources
from netpoly.compile.bdd.building import Building, steps_within
from netpoly.compile.bdd.export import to_circuit
from netpoly.compile.bdd.walk import walk
from netpoly.errors import LimitExceeded
from netpoly.graph.netlist import Netlist
from netpoly.progress import Progress
from netpoly.settings import format_size


class Wanted(NamedTuple):
    """What to make a circuit of.

    Attributes:
        premise: The literal that holds in every world of any weight.
        readings: For each variable that the gates compute, a literal for each of its states.
        on_top: By draw, whether it must be decided before the rest.
    """

    netlist: Netlist
    premise: int
    readings: list[list[int]]
    on_top: BoolArray


class Race:
    """A compilation that goes on where it stopped, when it is given a larger budget.

    Attributes:
        is_patient: Whether to go on with orders whose pace so far would not end within the budget.
    """

    def __init__(self, wanted: Wanted) -> None:
        self.is_patient = False
        self._sizes = int_array([len(states) for states in wanted.readings])
        cases = [(wanted.premise, literal) for states in wanted.readings for literal in states]
        self._netlist, self._roots = wanted.netlist.with_conjunctions(cases or [[wanted.premise]])
        self._on_top = wanted.on_top
        self._walked = walk(self._netlist, self._netlist.inputs, self._roots)
        self._seen: set[bytes] = set()
        self._at_hand, self._to_walk = map(self._completed, (self._plain_orders(), self._walks()))
        self._field: list[Building] = []
        self._share = self._first_share = costs.FIRST_BDD_STEPS + len(self._netlist.inputs) // 16
        widths = np.diff(self._netlist.offsets)[self._walked.schedule]
        self._merges = int(np.maximum(widths - 1, 0).sum())
        self._spent = 0
        self._circuit: NodeCircuit | None = None
        self._lock = threading.Lock()  # two threads must not write to one store

    @property
    def has_negative_cycle(self) -> bool:
        """Whether some cycle passes through a negation, and so has no least fixed point."""
        netlist, components = self._netlist, np.full(len(self._netlist.kinds), -1)
        components[self._walked.schedule] = self._walked.components
        readers = np.repeat(components, np.diff(netlist.offsets))
        is_within = (readers >= 0) & (readers == components[netlist.inputs >> 1])
        return bool((netlist.inputs[is_within] & 1).any())

    @property
    def work(self) -> float:
        """What has been spent so far."""
        return self._spent * costs.WORK_PER_BDD_STEP

    def circuit(self, work: float, resources: Resources) -> NodeCircuit:
        """Return the circuit, or raise LimitExceeded after so much work in all."""
        memory = resources.memory
        with self._lock:
            if self._circuit is None:
                winner = self._winner(steps_within(work), memory, resources.progress)
                self._field = [winner]
                self._circuit = to_circuit(self._netlist, winner, self._roots, self._sizes, memory)
                self._field = []
            return self._circuit

    def _winner(self, steps: int, memory: int, progress: Progress) -> Building:
        """In each round the order that has come furthest goes first, and gets the most.

        One that starts late catches up over some rounds, in which its pace is watched.
        """
        while self._spent < steps:
            is_hopeless = True
            for place, building in enumerate(self._round(steps)):
                before, is_hopeless = building.steps, False
                share = min(self._share // (place + 1) ** 2, 3 * before) or self._first_share
                others = sum(other.memory for other in self._field if other is not building)
                if not building.advance(min(share, before + steps - self._spent), memory - others):
                    self._field.pop()  # the one furthest behind makes room
                self._spent += building.steps - before
                progress("compile", self._spent, None)
                if building.is_done:
                    return building
                if self._spent >= steps:
                    break
            if not self._field:
                raise LimitExceeded(f"decision diagrams need over {format_size(memory)}")
            self._field.sort(key=lambda building: -building.merges)
            allowed = costs.BDD_HEAD_START + self._field[0].merges / (self._merges + 1)
            if is_hopeless or (self._spent > allowed * steps and not self.is_patient):
                break
            self._share *= 2 if self._spent < steps else 1
        raise LimitExceeded(f"decision diagrams need over {steps:.1e} steps")

    def _round(self, steps: int) -> Iterator[Building]:
        """Leave out an order that is far slower than the best, or would need half of all steps.

        No new one starts while another goes about as fast as any could.
        """
        paces = [building.steps / (building.merges + 1) for building in self._field]
        bound = costs.BDD_PACE_MARGIN * min(paces, default=0)
        bound = bound if self.is_patient else min(bound, steps / 2 / (self._merges + 1))
        is_smooth = False
        for building, pace in zip(self._field, paces, strict=False):
            if pace <= bound:
                yield building
                is_smooth |= building in self._field and building.last_pace <= costs.SMOOTH_BDD_PACE
        may_walk = steps >= costs.STEPS_WORTH_WALKING * len(self._netlist.inputs)
        untried = chain(self._at_hand, self._to_walk if may_walk else ())
        while not is_smooth and (order := next(untried, None)) is not None:
            self._field.append(building := Building(self._netlist, self._walked, order))
            yield building
            is_smooth = building in self._field and building.last_pace <= costs.SMOOTH_BDD_PACE

    def _completed(self, orders: Iterable[IntArray]) -> Iterator[IntArray]:
        """Yield orders of some draws as orders of all, unless they have been seen."""
        for some in orders:
            is_left = np.ones(len(self._on_top), np.bool_)
            is_left[some] = False
            order = np.append(some, np.flatnonzero(is_left))
            order = order[np.argsort(~self._on_top[order], kind="stable")]
            if order.tobytes() not in self._seen:
                self._seen.add(order.tobytes())
                yield order

    def _plain_orders(self) -> list[IntArray]:
        """Return the draws as numbered and as the first walk met them, forwards and backwards."""
        numbered = np.arange(len(self._on_top))
        return [numbered, self._walked.order[::-1], self._walked.order, numbered[::-1]]

    def _walks(self) -> Iterator[IntArray]:
        netlist = self._netlist
        offsets, places = netlist.offsets, np.arange(len(netlist.inputs))
        mirrored = np.repeat(offsets[:-1] + offsets[1:] - 1, np.diff(offsets)) - places
        yield walk(netlist, netlist.inputs[mirrored], self._roots).order
        yield walk(netlist, netlist.inputs, self._roots, interleaves=True).order
