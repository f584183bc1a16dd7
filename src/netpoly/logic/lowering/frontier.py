"""A decision diagram for linear recursion, from a sweep that keeps few atoms in view.

The diagram accepts only the least model: no clause leads from a true atom to a false one, and every
true atom is reached from a clause without a body. A node records what is known of that among the
atoms in view, the *frontier*. So the number of nodes depends on the frontier alone, and not on the
cycle's size.

The diagram is written as a chain of potentials. Gates must instead carry a bit for every pair of
atoms in view, in all combinations; they are the cheaper of the two only while that is a few atoms.
These keep it small:

- Atoms are met in the order of a beam search or, if that is better, down an elimination tree, one
  branch at a time.
- The order of the clauses is annealed, for longer each time that a sweep runs over its budget.
- An atom that only passes a value on, as a bend in a road, is substituted away, if it is not asked.
- For marginals, two opposite clauses share one draw if nothing else reads their choices, since a
  derivation tries at most one of them. Equally likely ones become an undirected edge.
- With many queries and no evidence, one pass each way gives every atom's marginal, and their joint
  distribution is never made.
- Cycles of one shape, as in slices of time, share one diagram.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from netpoly import costs
from netpoly.anytime import check_time
from netpoly.logic.lowering.diagram import Layer
from netpoly.logic.lowering.frontier_nodes import Frontier, Move
from netpoly.logic.lowering.net import CONSTANT, Loop, LoopRule
from netpoly.logic.lowering.sweep_annealing import annealed
from netpoly.logic.lowering.sweep_order import MAX_FRONTIER, sweep_order

_LAYER_SHARE = 1 / 8  # a hopeless diagram passes this long before the total
_WORD_BYTES = 12  # a successor, with its share of the largest layer's nodes and table
_ATOMS_READ_TOGETHER = 6  # a variable in the clauses of more atoms is read once for each pair
_LONG_CYCLE = 60  # with more atoms, annealing mends only an order's details


class _Reading(NamedTuple):
    """Clauses whose conditions test one variable, and which the sweep takes in one layer."""

    variable: int
    clauses: list[LoopRule]
    atoms: frozenset[int]


def frontier_diagram(
    loop: Loop,
    sizes: Sequence[int],
    target: int | None,
    spend: Callable[[float], None],
    memory: int,
) -> list[Layer] | None:
    """Return the diagram of a linear loop, or None if it would be too large.

    It reads all of the loop's atoms, or only a `target` that is in no clause's body. A sweep that
    runs over its budget is followed by a longer search and a larger budget.
    """
    size, readings = len(loop.variables), _readings(loop.clauses)
    most = min(costs.MOST_SWEEP_WORDS, memory / _WORD_BYTES)
    order: list[int] = []
    for attempt, (words, seconds) in enumerate(costs.SWEEP_ATTEMPTS):
        if not order or size > _LONG_CYCLE:
            atoms = sweep_order(size, [reading.atoms for reading in readings], seconds)
            if atoms is None:
                return None
            order = _as_soon_as_met(atoms, readings)
        if attempt and readings:
            order = annealed(size, [r.clauses for r in readings], target, order, seconds)
            spend(seconds / costs.WORK_SECONDS)
        moves = list(_moves(size, [readings[number] for number in order], target))
        layers = _sweep(loop, sizes, moves, target, min(words, most), spend)
        if layers is not None or words >= most:
            return layers
    return None


def _sweep(
    loop: Loop,
    sizes: Sequence[int],
    moves: Sequence[tuple[_Reading | None, Move]],
    target: int | None,
    budget: float,
    spend: Callable[[float], None],
) -> list[Layer] | None:
    changes = (change for _, move in moves for change in (len(move.entering), -len(move.leaving)))
    width = max(itertools.accumulate(changes))
    if width > MAX_FRONTIER:
        return None
    frontier = Frontier(width, target)
    layers, total = [], 0
    for reading, move in moves:
        check_time()
        variable = reading.variable if reading else loop.variables[move.entering[0]]
        words = frontier.words * sizes[variable]
        total += words
        if total > budget or words > budget * _LAYER_SHARE:
            return None
        spend(costs.SWEEP_WORD_WORK * words)
        if reading:
            layers.append(Layer(variable, frontier.read(reading.clauses, sizes[variable], move)))
        else:
            layers.append(Layer(variable, frontier.guess(move)))
    if target is not None:
        layers.append(Layer(loop.variables[target], frontier.verdict()))
    return layers


def _readings(clauses: Sequence[LoopRule]) -> list[_Reading]:
    by_variable: dict[int, list[LoopRule]] = {}
    for clause in clauses:
        by_variable.setdefault(clause.condition[0], []).append(clause)
    readings = []
    for variable, own in by_variable.items():
        atoms = frozenset(atom for head, body, _ in own for atom in (head, *body))
        parts = {atoms: own}
        if variable == CONSTANT or len(atoms) > _ATOMS_READ_TOGETHER:
            parts = {}
            for clause in own:
                parts.setdefault(frozenset((clause.head, *clause.body)), []).append(clause)
        readings += [_Reading(variable, part, atoms) for atoms, part in parts.items()]
    return readings


def _as_soon_as_met(atoms: Sequence[int], readings: Sequence[_Reading]) -> list[int]:
    """Order the readings by when their atoms are in view, first those that let an atom go."""
    places = {atom: place for place, atom in enumerate(atoms)}
    due: list[list[int]] = [[] for _ in atoms]
    for number, reading in enumerate(readings):
        due[max(places[atom] for atom in reading.atoms)].append(number)
    unread = Counter(atom for reading in readings for atom in reading.atoms)

    def urgency(number: int) -> tuple[bool, int]:
        return len(readings[number].atoms) > 1, min(map(unread.__getitem__, readings[number].atoms))

    for own in due:
        own.sort(key=urgency)
        unread.subtract(atom for number in own for atom in readings[number].atoms)
    return [number for own in due for number in own]


def _moves(
    size: int, readings: Sequence[_Reading], target: int | None
) -> Iterator[tuple[_Reading | None, Move]]:
    """Meet each atom at its first reading, or guess it just before. Let it go after its last."""
    clauses = [clause for reading in readings for clause in reading.clauses]
    heads = Counter(clause.head for clause in clauses)
    bodies = Counter(atom for clause in clauses for atom in clause.body)
    exits = len(clauses) - bodies.total()
    unread = [
        _Reading(CONSTANT, [], frozenset([a])) for a in range(size) if not heads[a] + bodies[a]
    ]
    in_view: set[int] = set()
    for reading in (*unread, *readings):
        entering = sorted(reading.atoms - in_view)
        if target is None:
            yield from ((None, Move([atom])) for atom in entering)
        for head, body, _ in reading.clauses:
            heads[head] -= 1
            bodies.subtract(body)
            exits -= not body
        closed = {*entering, *[clause.head for clause in reading.clauses]}
        leaving = sorted(a for a in reading.atoms if not heads[a] + bodies[a] and a != target)
        in_view = (in_view | reading.atoms).difference(leaving)
        yield (
            reading,
            Move(
                () if target is None else entering,
                sorted(atom for atom in closed if not heads[atom]),
                leaving,
                sorted(atom for atom in in_view if not bodies[atom]),
                exits > 0,
            ),
        )
