"""Tables as a netlist: each row that is left to chance is a draw, and the rest is gates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np

from netpoly.arrays import BoolArray, IntArray, int_array, offsets_of
from netpoly.graph import ONE, ZERO, Table
from netpoly.graph.netlist import AND, Netlist
from netpoly.graph.tables import Tables

Cell = TypeVar("Cell")

_TRUE, _FALSE = 0, 1


class Wiring(NamedTuple):
    """A netlist whose weight, where `premise` holds, is the polynomial of some tables.

    Attributes:
        literals: By variable, one for each of its states.
        draws: By variable, the draw that it is, or -1 if gates compute it.
    """

    netlist: Netlist
    premise: int
    literals: list[list[int]]
    draws: IntArray


def wire(tables: Tables, drawn: BoolArray, worlds: bool) -> Wiring:
    """Return the netlist of some tables.

    Args:
        drawn: The variables that must be draws, so as to have indicators of their own.
        worlds: Whether each assignment of the tables must be one of the draws, with the same
            weight whatever the parameters. A row that is not in use then draws nothing. If not,
            it draws all the same, which is far cheaper, and relies on its sum being one.
    """
    wirer = _Wirer(tables.sizes.tolist(), worlds)
    for table in tables:
        if not table.conditional or wirer.literals[table.scope[-1]]:
            wirer.weigh(table)
        elif len(table.scope) == 1:
            wirer.draw_variable(table.scope[0], table.slots.tolist())
        elif drawn[table.scope[-1]]:
            wirer.weigh(table)
        else:
            wirer.define(table)
    return wirer.finish(tables)


class _Wirer:
    """Every gate is a conjunction, and comes after its inputs. Signal 0 is the empty one."""

    def __init__(self, sizes: list[int], worlds: bool) -> None:
        self.literals: list[list[int]] = [[] for _ in sizes]
        self._sizes, self._worlds = sizes, worlds
        self._draws = [-1] * len(sizes)
        self._kinds = [AND]
        self._inputs: list[Sequence[int]] = [()]
        self._gates: dict[tuple[int, ...], int] = {(): _TRUE}
        self._slots: list[int] = []
        self._draw_sizes: list[int] = []
        self._is_counted: list[bool] = []
        self._premises: list[int] = []

    def draw_variable(self, variable: int, slots: list[int], sums_to_one: bool = True) -> None:
        """Make a variable a draw."""
        self._draws[variable] = len(self._draw_sizes)
        self.literals[variable] = self._draw(slots, sums_to_one)

    def define(self, table: Table) -> None:
        """Compute a table's variable from its parents, and from a draw for each distinct row."""
        *parents, child = table.scope
        rows = map(tuple, table.slots.reshape(-1, self._sizes[child]).tolist())
        ways: list[list[int]] = [[] for _ in range(self._sizes[child])]
        for row, in_use in self._cases(parents, rows):
            states = [state for state, slot in enumerate(row) if slot != ZERO]
            slots = [row[state] for state in states]
            if not slots:
                self._premises.append(in_use ^ 1)
            elif slots == [ONE]:
                ways[states[0]].append(in_use)
            elif self._worlds:
                *outcomes, idle = self._draw([*slots, ONE], sums_to_one=False)
                self._premises += self._any([idle, in_use]), self._all([idle, in_use]) ^ 1
                for state, outcome in zip(states, outcomes, strict=True):
                    ways[state].append(outcome)
            else:
                for state, outcome in zip(states, self._draw(slots), strict=True):
                    ways[state].append(self._all([outcome, in_use]))
        literals = self.literals[child] = [self._any(own) for own in ways]
        if len(literals) == 2:
            literals[1] = literals[0] ^ 1

    def weigh(self, table: Table) -> None:
        """Multiply by a table, through a draw that must pick the slot of the cell in use."""
        cases = self._cases(table.scope, table.slots.ravel().tolist())
        self._premises += [in_use ^ 1 for slot, in_use in cases if slot == ZERO]
        cases = [(slot, in_use) for slot, in_use in cases if slot != ZERO]
        if any(slot != ONE for slot, _ in cases):
            outcomes = self._draw([slot for slot, _ in cases], sums_to_one=False)
            pairs = zip(outcomes, cases, strict=True)
            self._premises.append(self._any([self._all([a, b]) for a, (_, b) in pairs]))

    def finish(self, tables: Tables) -> Wiring:
        """Return the netlist, in which a chain of gates has become one wide gate again."""
        premise = self._all(self._premises)
        readers = Counter(literal >> 1 for inputs in self._inputs for literal in inputs)
        links = {
            literal
            for inputs in self._inputs
            for literal in inputs
            if readers[literal >> 1] == 1 and not literal & 1 and self._kinds[literal >> 1] == AND
        }
        widened = [
            inputs if 2 * signal in links else self._widened(inputs, links)
            for signal, inputs in enumerate(self._inputs)
        ]
        netlist = Netlist(
            sizes=int_array(self._draw_sizes),
            slots=int_array(self._slots),
            parameters=tables.parameters,
            is_counted=np.array(self._is_counted, np.bool_),
            kinds=int_array(self._kinds),
            offsets=offsets_of([len(inputs) for inputs in widened]),
            inputs=int_array([literal for inputs in widened for literal in inputs]),
        )
        return Wiring(netlist, premise, self.literals, int_array(self._draws))

    def _widened(self, inputs: Sequence[int], links: set[int]) -> list[int]:
        widened, waiting = [], list(reversed(inputs))
        while waiting:
            if (literal := waiting.pop()) in links:
                waiting += reversed(self._inputs[literal >> 1])
            else:
                widened.append(literal)
        return widened

    def _cases(self, scope: Sequence[int], cells: Iterable[Cell]) -> list[tuple[Cell, int]]:
        """Return each distinct cell of a table, with the literal that holds where it is in use."""
        axes = [self._states(variable) for variable in scope]
        places: dict[Cell, list[Sequence[int]]] = {}
        for cell, states in zip(cells, product(*axes), strict=True):
            places.setdefault(cell, []).append(states)
        if len(places) == 1:
            return [(cell, _TRUE) for cell in places]
        if len(places) == 2:
            rare, common = sorted(places, key=lambda cell: len(places[cell]))
            in_use = self._any(map(self._all, places[rare]))
            return [(rare, in_use), (common, in_use ^ 1)]
        return [(cell, self._any(map(self._all, own))) for cell, own in places.items()]

    def _states(self, variable: int) -> list[int]:
        """A variable that is read before any table defines it is guessed."""
        if not self.literals[variable]:
            self.draw_variable(variable, [ONE] * self._sizes[variable], sums_to_one=False)
        return self.literals[variable]

    def _draw(self, slots: list[int], sums_to_one: bool = True) -> list[int]:
        first = len(self._kinds)
        self._kinds += range(len(self._slots), len(self._slots) + len(slots))
        self._inputs += [()] * len(slots)
        self._slots += slots
        self._draw_sizes.append(len(slots))
        self._is_counted.append(self._worlds or not sums_to_one)
        literals = list(range(2 * first, 2 * len(self._kinds), 2))
        return [literals[0], literals[0] ^ 1] if len(slots) == 2 else literals

    def _all(self, literals: Iterable[int]) -> int:
        inputs = tuple(dict.fromkeys(literal for literal in literals if literal != _TRUE))
        if len(inputs) == 1 or _FALSE in inputs:
            return min(inputs)
        literal = self._gates.setdefault(inputs, 2 * len(self._kinds))
        if literal == 2 * len(self._kinds):
            self._kinds.append(AND)
            self._inputs.append(inputs)
        return literal

    def _any(self, literals: Iterable[int]) -> int:
        return self._all([literal ^ 1 for literal in literals]) ^ 1
