"""Choosing how to solve each positive cycle."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence

from netpoly.errors import LimitExceeded
from netpoly.logic.ground_program import GroundProgram
from netpoly.logic.lowering.diagram import add_potentials, minimized
from netpoly.logic.lowering.fixpoint import least_model, schedule_of
from netpoly.logic.lowering.frontier import frontier_diagram
from netpoly.logic.lowering.naming import list_atoms, position_of
from netpoly.logic.lowering.net import CONSTANT, FALSE, Clause, Loop, Member, Net, Test, parents_of
from netpoly.logic.lowering.truth_table import truth_table_diagram
from netpoly.logic.lowering.unfolding import (
    Unfolding,
    bodies_of,
    eliminate,
    elimination_order,
    is_linear,
)

NARROW_NEIGHBOURS = 2
"""Elimination makes a gate for each pair of an atom's neighbours, and tables pay for every one."""

NARROW_FEEDBACK = 1
"""Unfolding makes a copy of the cycle for each atom of the feedback set, and one more."""

_WIDEST_ELIMINATION = 32  # beyond this, unfolding makes fewer gates


class Loops:
    """Narrow cycles become gates at once. The others wait until their readers are known."""

    def __init__(self, net: Net, program: GroundProgram) -> None:
        self._net = net
        self._program = program
        self._waiting: dict[int, tuple[Loop, Sequence[int]]] = {}

    def add(self, atoms: Sequence[int], clauses: Sequence[Clause]) -> list[Test]:
        """Return a test for each atom of a positive cycle."""
        exits = {(head, condition) for head, body, condition in clauses if not body}
        clauses = tuple(
            Clause(head, body, condition)
            for head, body, condition in clauses
            if condition != FALSE and not (body and (head, condition) in exits)
        )
        model = self._gates(atoms, clauses, NARROW_NEIGHBOURS, NARROW_FEEDBACK)
        if model is not None:
            return [model[atom] for atom in range(len(atoms))]
        owner = self._net.add(1)
        loop = Loop(tuple(self._net.add(2, Member(owner)) for _ in atoms), clauses)
        self._net.definitions[owner] = loop
        self._waiting[owner] = loop, atoms
        return [(variable, 1) for variable in loop.variables]

    def solve(self, live: Container[int], private: Callable[[int], list[float] | None]) -> None:
        """Define the waiting atoms that are live. `private` gives the draws to sum out."""
        for owner, (loop, atoms) in self._waiting.items():
            if owner in live and not self._add_diagram(loop, live, private):
                model = self._gates(atoms, loop.clauses, _WIDEST_ELIMINATION, len(atoms)) or {}
                for atom, variable in enumerate(loop.variables):
                    self._net.equate(variable, model[atom])

    def _add_diagram(
        self, loop: Loop, live: Container[int], private: Callable[[int], list[float] | None]
    ) -> bool:
        loop = _needed(loop, live)
        weights = {variable: own for variable in parents_of(loop) if (own := private(variable))}
        weights |= {variable: [1.0, 1.0] for variable in loop.variables if variable not in live}
        weights[CONSTANT] = [1.0]
        layers = frontier_diagram(loop, self._net.sizes) if is_linear(loop.clauses) else None
        if layers is None:
            outputs = [atom for atom, variable in enumerate(loop.variables) if variable in live]
            layers = truth_table_diagram(loop, self._net.sizes, outputs)
        if layers is None or not add_potentials(self._net, minimized(layers), weights):
            return False
        for variable in loop.variables:
            self._net.definitions[variable] = None
        return True

    def _gates(
        self, atoms: Sequence[int], clauses: Sequence[Clause], neighbours: int, feedback: int
    ) -> Mapping[int, Test] | None:
        """Return the least model as gates, if one method stays within its bound."""
        try:
            order = (
                elimination_order(len(atoms), clauses, neighbours) if is_linear(clauses) else None
            )
            if order is not None:
                return eliminate(Unfolding(self._net), clauses, order)
            bodies = bodies_of(len(atoms), clauses)
            if len(schedule_of(bodies).feedback) <= feedback:
                return least_model(Unfolding(self._net), bodies)
        except LimitExceeded as error:
            raise LimitExceeded(
                f"the recursion among {list_atoms(self._program, atoms)} is too tangled: "
                f"{error.cause}",
                position_of(self._program, atoms),
            ) from None
        return None


def _needed(loop: Loop, live: Container[int]) -> Loop:
    """Return the part of a loop that bears on its live atoms."""
    atoms = [atom for atom, variable in enumerate(loop.variables) if variable in live]
    by_head: list[list[Clause]] = [[] for _ in loop.variables]
    for clause in loop.clauses:
        # Once the only live atom is true, nothing that follows from it matters.
        if len(atoms) > 1 or atoms[0] not in clause.body:
            by_head[clause.head].append(clause)
    numbers = {atom: number for number, atom in enumerate(atoms)}
    clauses = []
    for head in atoms:
        for _, body, condition in by_head[head]:
            for atom in body:
                if atom not in numbers:
                    numbers[atom] = len(atoms)
                    atoms.append(atom)
            clauses.append(Clause(numbers[head], tuple(numbers[atom] for atom in body), condition))
    return Loop(tuple(loop.variables[atom] for atom in atoms), tuple(clauses))
