"""A program's cycles cut open, so that its graph is no larger than its rules.

Each atom of a cycle is guessed, and must be true exactly if one of its rules applies (Clark's
completion). Every world passes that test, but so do atoms that only support each other. Conditions
rule those out: one by one as they are met (Lin and Zhao's loop formulas), or all at once by an
order among the atoms, which loses some worlds too.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

from netpoly.arrays import StateArray, int_array
from netpoly.graph import ONE, ZERO, Table
from netpoly.graph.walks import strong_components
from netpoly.logic.ground_program import CERTAIN, GroundProgram, Rule
from netpoly.logic.lowering.choices import outcome_probabilities
from netpoly.logic.lowering.dependencies import Stratified, body_atoms, components_of
from netpoly.logic.lowering.lower import lower_stratified
from netpoly.logic.lowering.result import GroundGraph


class _Condition(NamedTuple):
    """If one of the atoms is true, one of the rules must apply."""

    atoms: Collection[int]
    rules: Sequence[Rule]


@dataclass(frozen=True, eq=False)
class Completion:
    """The completion of the rules that some atoms depend on, under some conditions."""

    program: GroundProgram
    stratified: Stratified
    wanted: Sequence[int]
    memory: int
    conditions: tuple[_Condition, ...] = ()

    @cached_property
    def ground(self) -> GroundGraph:
        """Its graph, with `worlds`. It does not sum to one, and so serves only an MPE."""
        first, (rules, fixed, guesses, _) = len(self.program.atoms), self.stratified
        cycle_of = {atom: cycle for cycle in self._cycles for atom in cycle}

        def cut(rule: Rule) -> Rule:
            own = cycle_of[rule.head]
            return rule._replace(body=tuple([b + first * (b in own) for b in rule.body]))

        rules = {**rules, **{atom: list(map(cut, rules[atom])) for atom in cycle_of}}
        breaches = range(2 * first, 2 * (first + len(self.conditions)), 2)
        for breach, (atoms, supports) in zip(breaches, self.conditions, strict=True):
            rules[breach] = [Rule(breach, (first + atom, ~(breach + 1))) for atom in atoms]
            rules[breach + 1] = [cut(rule)._replace(head=breach + 1) for rule in supports]
        guesses = {**guesses, **{first + atom: atom for atom in cycle_of}}
        components = components_of({atom: own for atom, own in rules.items() if atom not in fixed})
        read = body_atoms(rule for atom in cycle_of for rule in self.stratified.rules[atom])
        wanted = list(dict.fromkeys([*self.wanted, *cycle_of, *read, *breaches]))
        opened = Stratified(rules, fixed, guesses, components)
        ground = lower_stratified(self.program, opened, wanted, self.memory, worlds=True)
        never = int_array([ZERO, ONE])
        denials = [Table((ground.variables[atom],), never, conditional=False) for atom in breaches]
        factors = (*ground.graph.factors, *denials)
        return replace(ground, graph=replace(ground.graph, factors=factors))

    def tightened(self, assignment: StateArray) -> Completion | None:
        """Return a completion without an assignment of `ground`, or None if that is a world."""
        variables, fired = self.ground.variables, self.ground.fired(assignment)
        rules, states = self.stratified.rules, assignment.tolist()

        def applies(rule: Rule) -> bool:
            is_chosen = rule.choice == CERTAIN or fired.get(rule.choice) == rule.outcome
            return is_chosen and all(states[variables[max(b, ~b)]] == (b < 0) for b in rule.body)

        loops: list[frozenset[int]] = []
        for cycle in self._cycles:
            applied = {atom: list(filter(applies, rules[atom])) for atom in cycle}
            derived = _cheapest_first(applied, lambda _: 0.0)
            baseless = {
                a: body_atoms(own) for a, own in applied.items() if own and a not in derived
            }
            if baseless:
                loops += [frozenset(c.nodes) for c in strong_components(baseless) if c.cyclic]
                loops.append(cycle.difference(derived))
        added = [
            _Condition(loop, [r for a in loop for r in rules[a] if loop.isdisjoint(r.body)])
            for loop in loops
        ]
        return replace(self, conditions=(*self.conditions, *added)) if added else None

    def ordered(self, denied: Collection[int]) -> Completion:
        """Return the completion in which each atom needs support from those that cost it less.

        Args:
            denied: Atoms that are known to be false.
        """
        program, rules = self.program, self.stratified.rules
        chances = [outcome_probabilities(each.probabilities) for each in program.distributions]

        def regret(rule: Rule) -> float:
            if rule.head in denied:
                return math.inf
            if rule.choice == CERTAIN:
                return 0.0
            own = chances[program.choices[rule.choice].distribution]
            return math.log(max(own) / own[rule.outcome]) if own[rule.outcome] else math.inf

        ranks, conditions = _cheapest_first(rules, regret), []
        for cycle in self._cycles:
            for atom in cycle:
                late = [
                    any(ranks.get(b, math.inf) >= ranks.get(atom, 0) for b in cycle & set(r.body))
                    for r in rules[atom]
                ]
                early = [r for r, is_late in zip(rules[atom], late, strict=True) if not is_late]
                conditions += [_Condition((atom,), early)] * any(late)
        return replace(self, conditions=tuple(conditions))

    @cached_property
    def _cycles(self) -> list[frozenset[int]]:
        return [frozenset(each.nodes) for each in self.stratified.components if each.cyclic]


def _cheapest_first(
    rules: Mapping[int, Iterable[Rule]], price: Callable[[Rule], float]
) -> dict[int, int]:
    """Rank the atoms that some rules derive, by their cheapest derivations (Knuth's algorithm).

    Negations, and atoms that have no entry, are taken to hold.
    """
    listed = [
        (rule, {b for b in rule.body if b in rules}) for own in rules.values() for rule in own
    ]
    totals, readers, ages = [price(rule) for rule, _ in listed], defaultdict(list), count()
    ready: list[tuple[float, int, int]] = []
    for number, (rule, needed) in enumerate(listed):
        for atom in needed:
            readers[atom].append(number)
        if not needed:
            heapq.heappush(ready, (totals[number], next(ages), rule.head))
    ranks: dict[int, int] = {}
    while ready:
        total, _, atom = heapq.heappop(ready)
        if atom in ranks:
            continue
        ranks[atom] = len(ranks)
        for number in readers[atom]:
            rule, needed = listed[number]
            needed.remove(atom)
            totals[number] += total
            if not needed:
                heapq.heappush(ready, (totals[number], next(ages), rule.head))
    return ranks
