"""Least and well-founded models by iteration, over any Boolean algebra.

Over truth values or truth tables, iteration ends when nothing changes. Over formulas it unfolds
the rules, and ends after as many passes as any world can need.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Generic, Protocol, TypeAlias, TypeVar

from netpoly.anytime import check_time
from netpoly.graph.walks import Component, strong_components
from netpoly.logic.ground_program import Rule
from netpoly.logic.lowering.dependencies import Rules, body_atoms

Value = TypeVar("Value")

Bodies: TypeAlias = Mapping[int, Sequence[tuple[Value, Sequence[int]]]]
"""For each atom of a positive cycle, its ways to hold: a condition, and atoms of the cycle."""


class Algebra(Protocol[Value]):
    """Truth values in all worlds at once."""

    @property
    def true(self) -> Value: ...
    @property
    def false(self) -> Value: ...
    def negate(self, value: Value, /) -> Value: ...
    def conjoin(self, values: Iterable[Value], /) -> Value: ...
    def disjoin(self, values: Iterable[Value], /) -> Value: ...


class Bits:
    """The algebra of truth tables over some worlds, one bit of an integer for each."""

    false = 0

    def __init__(self, worlds: int) -> None:
        self.true = (1 << worlds) - 1

    def negate(self, value: int) -> int:
        return value ^ self.true

    def conjoin(self, values: Iterable[int]) -> int:
        result = self.true
        for value in values:
            result = value if result is self.true else result & value
        return result

    def disjoin(self, values: Iterable[int]) -> int:
        result = 0
        for value in values:
            result = result | value if result else value
        return result


class UpdateOrder:
    """An order of updates in which few nodes, the `feedback` set, are read before their turn."""

    def __init__(self, reads: Mapping[int, Collection[int]]) -> None:
        self._readers: dict[int, list[int]] = {node: [] for node in reads}
        for node, others in reads.items():
            for other in others:
                self._readers[other].append(node)
        self.order: list[int] = []
        self.feedback: list[int] = []
        waiting = {node: len(others) for node, others in reads.items()}
        busiest = sorted(reads, key=lambda node: -len(reads[node]) * len(self._readers[node]))
        candidates = iter(busiest)
        ready = [node for node in reads if not waiting[node]]
        released: set[int] = set()
        while len(self.order) < len(reads):
            if ready:
                node = ready.pop()
                self.order.append(node)
            else:
                node = next(other for other in candidates if other not in released)
                self.feedback.append(node)
            if node not in released:
                released.add(node)
                for reader in self._readers[node]:
                    waiting[reader] -= 1
                    if not waiting[reader]:
                        ready.append(reader)

    def run(self, update: Callable[[int], bool], passes: int) -> None:
        """Update the nodes in passes, skipping those of which no input reported a change."""
        places = {node: place for place, node in enumerate(self.order)}
        due = set(places.values())
        for _ in range(passes):
            check_time()
            heap, later = sorted(due), set()
            while heap:
                place = heapq.heappop(heap)
                if not update(self.order[place]):
                    continue
                for reader in map(places.__getitem__, self._readers[self.order[place]]):
                    if reader <= place:
                        later.add(reader)
                    elif reader not in due:
                        due.add(reader)
                        heapq.heappush(heap, reader)
            due = later
            if not due:
                break


def schedule_of(bodies: Bodies[Value]) -> UpdateOrder:
    """Return a schedule for the atoms of a positive cycle."""
    return UpdateOrder({head: [a for _, body in own for a in body] for head, own in bodies.items()})


def least_model(algebra: Algebra[Value], bodies: Bodies[Value]) -> dict[int, Value]:
    """Return the value of each atom in the least model."""
    values = dict.fromkeys(bodies, algebra.false)

    def update(head: int) -> bool:
        before = values[head]
        values[head] = algebra.disjoin(
            algebra.conjoin([condition, *map(values.__getitem__, body)])
            for condition, body in bodies[head]
        )
        return values[head] != before

    schedule = schedule_of(bodies)
    # Until the fixed point, each pass makes one more atom of the feedback set true.
    schedule.run(update, len(schedule.feedback) + 1)
    return values


class WellFounded(Generic[Value]):
    """For each atom, where it is true (`sure`) and where it is not false (`possible`).

    `chosen` gives the same two values for the choice of a rule.
    """

    def __init__(
        self,
        algebra: Algebra[Value],
        rules: Rules,
        chosen: Callable[[Rule], tuple[Value, Value]],
        fixed: Mapping[int, bool],
    ) -> None:
        self._algebra = algebra
        self._rules = rules
        self._chosen = chosen
        self.sure = {atom: algebra.true if held else algebra.false for atom, held in fixed.items()}
        self.possible = dict(self.sure)

    def solve(self, component: Component) -> None:
        """Find the values of a component, after those of all that it reads."""
        atoms = component.nodes
        for atom in atoms:
            self.sure[atom], self.possible[atom] = self._algebra.false, self._algebra.true
        rules = (rule for atom in atoms for rule in self._rules[atom])
        inside = set(atoms)
        if not any(~literal in inside for rule in rules for literal in rule.body):
            self._update(component)
            return
        blocks = strong_components(
            {a: [b for rule in self._rules[a] for b in rule.body if b >= 0] for a in atoms}
        )
        block_of = {atom: number for number, block in enumerate(blocks) for atom in block.nodes}
        reads: dict[int, list[int]] = {number: [] for number in range(len(blocks))}
        for atom, number in block_of.items():
            for rule in self._rules[atom]:
                for literal, other in zip(rule.body, body_atoms([rule]), strict=True):
                    if other in block_of and (literal < 0 or block_of[other] != number):
                        reads[number].append(block_of[other])
        schedule = UpdateOrder(reads)
        # Until the fixed point, each pass decides one more atom of the feedback set.
        passes = 1 + sum(len(blocks[number].nodes) for number in schedule.feedback)
        schedule.run(lambda number: self._update(blocks[number]), passes)

    def _update(self, block: Component) -> bool:
        """Solve atoms that only a positive cycle joins, and return whether any value changed."""
        changed = False
        for side, (own, opposite) in enumerate(
            ((self.sure, self.possible), (self.possible, self.sure))
        ):
            inside = set(block.nodes) if block.cyclic else ()
            bodies = {
                atom: [self._body(rule, side, inside, own, opposite) for rule in self._rules[atom]]
                for atom in block.nodes
            }
            if block.cyclic:
                values = least_model(self._algebra, bodies)
            else:
                values = {a: self._algebra.disjoin(c for c, _ in bodies[a]) for a in bodies}
            changed = changed or any(own[atom] != value for atom, value in values.items())
            own.update(values)
        return changed

    def _body(
        self,
        rule: Rule,
        side: int,
        inside: Collection[int],
        own: Mapping[int, Value],
        opposite: Mapping[int, Value],
    ) -> tuple[Value, list[int]]:
        outside = [
            own[literal] if literal >= 0 else self._algebra.negate(opposite[~literal])
            for literal in rule.body
            if literal not in inside
        ]
        condition = self._algebra.conjoin([self._chosen(rule)[side], *outside])
        return condition, [literal for literal in rule.body if literal in inside]
