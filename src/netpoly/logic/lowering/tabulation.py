"""Atoms that exclude each other, as the states of one variable with one table.

Rules that read the same few variables are painted onto the cells of a table over them. Where no
cell is painted twice, at most one head holds in any world, and at most one choice fires.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from typing import NamedTuple, TypeAlias

import numpy as np

from netpoly import costs, limits
from netpoly.arrays import IntArray
from netpoly.graph import ONE, ZERO
from netpoly.logic.ground_program import CERTAIN
from netpoly.logic.lowering.choices import IMPOSSIBLE, Choices, Site
from netpoly.logic.lowering.net import Cube, Lookup, Test

_RECENT_GROUPS = 4  # how many groups a unit tries to join, which keeps grouping linear
_NO_HEAD = -1


class Term(NamedTuple):
    """A rule whose body has become a cube. Its choice, if it has one, has no variable yet."""

    head: int
    cube: Cube
    choice: int
    outcome: int


Unit: TypeAlias = Sequence[Term]
"""All terms of some atoms, and with them all terms of their choices."""

_Cause: TypeAlias = tuple[int, int]
"""What decides a cell: a choice and _NO_HEAD, or CERTAIN and a head."""

_State: TypeAlias = tuple[int, int]
"""A head or _NO_HEAD, and which of a choice's outcomes with that head it is."""


class _Shape(NamedTuple):
    """The terms of some units by columns, in such a way that equal ones recur.

    A head or a choice is named by the first term that has it, and a parent by its axis.
    """

    sizes: tuple[int, ...]
    lengths: tuple[int, ...]
    heads: tuple[int, ...]
    cubes: tuple[Cube, ...]
    choices: tuple[int, ...]
    outcomes: tuple[int, ...]
    distributions: tuple[int, ...]

    def units(self) -> Iterator[list[Term]]:
        """Yield the units themselves."""
        terms = map(Term, self.heads, self.cubes, self.choices, self.outcomes)
        return (list(islice(terms, length)) for length in self.lengths)


class _Table(NamedTuple):
    slots: IntArray
    masks: Mapping[int, int]
    outcomes: Mapping[int, tuple[int, ...]]


class Tabulator:
    """Makes tables for the atoms that gain by one, working out each shape only once.

    Args:
        private: Gives the draws that only one rule reads, and that will be summed out of a table.
    """

    def __init__(
        self, choices: Choices, memory: int, private: Callable[[], Container[int]]
    ) -> None:
        self._choices, self._private = choices, private
        self._net = choices.net
        self._room = memory // costs.LOWERED_ENTRY_BYTES
        self._known: dict[_Shape, list[_Table]] = {}

    def tabulate(self, units: Sequence[Unit]) -> dict[int, Test]:
        """Return tests for the atoms that got a table. With `worlds`, choices get their sites."""
        by_parents: dict[tuple[int, ...], list[Unit]] = {}
        for unit in units:
            read = {variable for term in unit for variable, _ in term.cube}
            by_parents.setdefault(tuple(sorted(read)), []).append(unit)
        tests: dict[int, Test] = {}
        for parents, alike in by_parents.items():
            if self._is_dense(parents, alike):
                self._add_tables(parents, alike, tests)
        return tests

    def _is_dense(self, parents: Sequence[int], units: Sequence[Unit]) -> bool:
        rules = sum(map(len, units))
        if rules < 2 or len(parents) > (costs.CELLS_PER_RULE * rules).bit_length():
            return False
        cells = math.prod([self._net.sizes[parent] for parent in parents])
        if cells <= costs.CELLS_PER_RULE:
            return True
        if cells <= costs.CELLS_PER_RULE * costs.WHOLE_GATE_ROWS:
            kept = [self._net.sizes[parent] for parent in parents if parent not in self._private()]
            if math.prod(kept) <= costs.WHOLE_GATE_ROWS:
                return True
        rereads = sum([len(term.cube) for unit in units for term in unit]) > len(parents)
        return rereads and cells <= costs.CELLS_PER_RULE * rules

    def _add_tables(
        self, parents: tuple[int, ...], units: Sequence[Unit], tests: dict[int, Test]
    ) -> None:
        atoms, cubes, drawn, outcomes = zip(*chain.from_iterable(units), strict=True)
        axes, choices = dict(zip(parents, count())), self._choices.program.choices
        moved = {cube: tuple([(axes[v], mask) for v, mask in cube]) for cube in set(cubes)}
        heads: dict[int, int] = {}
        shape = _Shape(
            tuple(map(self._net.sizes.__getitem__, parents)),
            tuple(map(len, units)),
            tuple(map(heads.setdefault, atoms, count())),
            tuple(map(moved.__getitem__, cubes)),
            tuple(map({CERTAIN: CERTAIN}.setdefault, drawn, count())),
            outcomes,
            tuple([CERTAIN if c == CERTAIN else choices[c].distribution for c in drawn]),
        )
        tables = self._known.get(shape)
        if tables is None:
            made = (self._table(shape, terms, causes) for terms, causes in _groups(shape))
            tables = self._known[shape] = [table for table in made if table is not None]
        for slots, masks, by_choice in tables:
            if slots.size > self._room:
                continue
            self._room -= slots.size
            variable = self._net.add(slots.shape[-1], Lookup(parents, slots))
            for head, mask in masks.items():
                tests[atoms[head]] = self._net.test(variable, mask)
            for choice, own in by_choice.items() if self._choices.worlds else ():
                self._choices.sites[drawn[choice]] = Site(variable, own, cubes[choice])

    def _table(
        self, shape: _Shape, terms: Sequence[Term], causes: Mapping[int, _Cause]
    ) -> _Table | None:
        """Return the table of a group, or None if it would be no gain."""
        if len(terms) < 2:
            return None
        heads: dict[int, dict[int, int]] = {}
        for term in terms:
            heads.setdefault(term.choice, {})[term.outcome] = term.head
        cells = math.prod(shape.sizes)
        unpainted = (CERTAIN, _NO_HEAD)
        by_cell = [causes.get(cell, unpainted) for cell in range(cells)]
        rows = {
            (choice, head): [((head, 0), ONE, 0)]
            if choice == CERTAIN
            else self._draw(shape.distributions[choice], heads[choice])
            for choice, head in dict.fromkeys(by_cell)
        }
        used = {state for row in rows.values() for state, _, _ in row}
        ordered = sorted(used, key=lambda state: (state[0] == _NO_HEAD, state))
        states = {state: number for number, state in enumerate(ordered)}
        most = min(costs.MOST_TABULATED_ENTRIES, self._room)
        if cells * len(states) > most or len(states) > limits.MAX_STATES:
            return None
        masks = {term.head: 0 for term in terms}
        for (head, _), number in states.items():
            if head != _NO_HEAD:
                masks[head] |= 1 << number
        numbers = {cause: number for number, cause in enumerate(rows)}
        distinct = np.full((len(rows), len(states)), ZERO, dtype=np.int64)
        outcomes = {}
        for cause, row in rows.items():
            distinct[numbers[cause], [states[s] for s, _, _ in row]] = [slot for _, slot, _ in row]
            if cause[0] != CERTAIN:
                by_state = {state: outcome for state, _, outcome in row}
                outcomes[cause[0]] = tuple([by_state.get(state, IMPOSSIBLE) for state in ordered])
        slots = distinct[[numbers[cause] for cause in by_cell]]
        return _Table(slots.reshape(*shape.sizes, len(states)), masks, outcomes)

    def _draw(self, distribution: int, heads: Mapping[int, int]) -> list[tuple[_State, int, int]]:
        """Return the states that a choice leads to, each with its slot and an outcome."""
        by_head: dict[int, list[tuple[int, int]]] = {}
        for outcome, slot in enumerate(self._choices.slots(distribution)):
            if slot != ZERO:
                by_head.setdefault(heads.get(outcome, _NO_HEAD), []).append((slot, outcome))
        if not self._choices.worlds:
            for head, own in by_head.items():
                if len(own) > 1:
                    total = math.fsum(self._net.parameters[slot] for slot, _ in own)
                    by_head[head] = [(self._net.slot(total), own[0][1])]
        return [
            ((head, copy), slot, outcome)
            for head, own in by_head.items()
            for copy, (slot, outcome) in enumerate(own)
        ]


def _groups(shape: _Shape) -> list[tuple[list[Term], dict[int, _Cause]]]:
    """Gather units that paint different cells. One that paints a cell twice is left out."""
    groups: list[tuple[list[Term], dict[int, _Cause]]] = []
    for unit in shape.units():
        painted = _paint(shape.sizes, unit)
        if painted is None:
            continue
        for terms, causes in groups[-_RECENT_GROUPS:]:
            if not any(cell in causes for cell in painted):
                terms.extend(unit)
                causes.update(painted)
                break
        else:
            groups.append((list(unit), painted))
    return groups


def _paint(sizes: Sequence[int], unit: Unit) -> dict[int, _Cause] | None:
    """Return the cause of each cell that a unit decides, or None if two heads may hold at once."""
    drawn = {(t.choice, t.outcome, t.head) for t in unit if t.choice != CERTAIN}
    if max(Counter(key[:2] for key in drawn).values(), default=1) > 1:
        return None
    painted: dict[int, _Cause] = {}
    strokes = ((t.cube, (t.choice, t.head if t.choice == CERTAIN else _NO_HEAD)) for t in unit)
    for cube, cause in dict.fromkeys(strokes):
        masks = dict(cube)
        cells = [0]
        for axis, size in enumerate(sizes):
            states = _states(masks[axis]) if axis in masks else range(size)
            cells = [cell * size + state for cell in cells for state in states]
        if any(painted.setdefault(cell, cause) != cause for cell in cells):
            return None
    return painted


def _states(mask: int) -> Sequence[int]:
    if mask.bit_count() == 1:
        return [mask.bit_length() - 1]
    return [state for state in range(mask.bit_length()) if mask >> state & 1]
