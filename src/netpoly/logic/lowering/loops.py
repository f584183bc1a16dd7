"""Choosing how to solve each positive cycle."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from netpoly import costs, limits
from netpoly.errors import LimitExceeded
from netpoly.logic.ground_program import GroundProgram
from netpoly.logic.lowering.fixpoint import least_model, schedule_of
from netpoly.logic.lowering.loop_rewriting import (
    coupled,
    needed_part,
    sharing_inputs,
    union,
    useful_clauses,
    without_aliases,
    without_relays,
)
from netpoly.logic.lowering.naming import list_atoms, position_of
from netpoly.logic.lowering.net import Loop, LoopRule, Member, Net, Test, parents_of
from netpoly.logic.lowering.unfolding import (
    Unfolding,
    bodies_of,
    eliminate,
    elimination_order,
    is_linear,
)


class LoopSolver:
    """Narrow cycles become gates at once. The others wait until their readers are known.

    Attributes:
        work: What sweeps have cost, whether or not they ended.
    """

    def __init__(self, net: Net, program: GroundProgram, memory: int, worlds: bool) -> None:
        self.work = 0.0
        self._net = net
        self._program = program
        self._memory = memory
        self._most_gates = math.inf if worlds else limits.MAX_UNFOLDED_GATES
        self._waiting: dict[int, tuple[Loop, Sequence[int]]] = {}

    def add(self, atoms: Sequence[int], clauses: Sequence[LoopRule]) -> list[Test]:
        """Return a test for each atom of a positive cycle."""
        numbers, clauses = without_aliases(self._net, len(atoms), clauses)
        size = max(numbers) + 1
        clauses = useful_clauses(size, clauses)
        model = self._gates(size, clauses, atoms, costs.NARROW_NEIGHBOURS, costs.NARROW_FEEDBACK)
        if model is not None:
            return [model[number] for number in numbers]
        owner = self._net.add(1)
        loop = Loop(tuple(self._net.add(2, Member(owner)) for _ in range(size)), clauses)
        self._net.definitions[owner] = loop
        self._waiting[owner] = loop, atoms
        return [(loop.variables[number], 1) for number in numbers]

    def gather(self, roots: Sequence[int]) -> None:
        """Cut the waiting cycles down to what some variables need, and join those alike in inputs.

        One sweep through all of them reads each input once, and so can sum it out.
        """
        live = set(self._net.ancestry(roots)) if self._waiting else set()
        loops = {o: needed_part(loop, live) for o, (loop, _) in self._waiting.items() if o in live}
        joined = {}
        for owners in sharing_inputs(loops):
            first = owners[0]
            loop = without_relays(self._net, union(loops[owner] for owner in owners), live)
            self._net.definitions[first] = loop
            for variable in loop.variables:
                self._net.definitions[variable] = Member(first)
            joined[first] = loop, self._waiting[first][1]
        self._waiting = joined

    def solve(
        self, live: Sequence[int], private: Callable[[int], list[float] | None], apart: bool
    ) -> None:
        """Define the waiting atoms that are `live`, which lists variables after their parents.

        Args:
            private: Gives the draws to sum out.
            apart: Whether only the marginal of each live variable matters.
        """
        if not self._waiting:
            return
        from netpoly.logic.lowering.loop_diagrams import LoopDiagrams

        diagrams, needed = LoopDiagrams(self._net, self._memory), set(live)
        for owner, (loop, atoms) in self._waiting.items():
            if owner not in needed:
                continue
            is_apart = apart and len(self._waiting) == 1 and self._is_read_singly(owner, live)
            if not diagrams.add(coupled(self._net, loop, private), needed, private, is_apart):
                size = len(loop.variables)
                model = self._gates(size, loop.clauses, atoms, costs.WIDEST_ELIMINATION, size) or {}
                for atom, variable in enumerate(loop.variables):
                    self._net.equate(variable, model[atom])
        self.work = sum(diagrams.works)

    def _is_read_singly(self, owner: int, live: Sequence[int]) -> bool:
        """Return whether no variable depends on two atoms of a cycle."""
        members: dict[int, int] = {}
        for variable in live:
            parents = parents_of(self._net.definitions[variable])
            below = (
                {variable} if owner in parents else {members[p] for p in parents if p in members}
            )
            if len(below) > 1:
                return False
            if below:
                members[variable] = below.pop()
        return True

    def _gates(
        self,
        size: int,
        clauses: Sequence[LoopRule],
        atoms: Sequence[int],
        neighbours: int,
        feedback: int,
    ) -> Mapping[int, Test] | None:
        """Return the least model as gates, if a method stays within its bound.

        `atoms` name the cycle if it is refused.
        """
        try:
            order = elimination_order(size, clauses, neighbours) if is_linear(clauses) else None
            if order is not None:
                return eliminate(Unfolding(self._net, self._memory), clauses, order)
            bodies = bodies_of(size, clauses)
            if len(schedule_of(bodies).feedback) <= feedback:
                gates = self._most_gates + limits.GATES_PER_RULE * len(clauses)
                return least_model(Unfolding(self._net, self._memory, gates), bodies)
        except LimitExceeded as error:
            raise LimitExceeded(
                f"the recursion among {list_atoms(self._program, atoms)} is too tangled: "
                f"{error.cause}; `infer --approximate` (approximate=True) gives bounds",
                position_of(self._program, atoms),
            ) from None
        return None
