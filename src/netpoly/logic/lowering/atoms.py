"""Giving every atom of a stratified program a test on the variables of a net."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from netpoly import costs
from netpoly.anytime import check_time
from netpoly.graph.walks import Component, connected_groups
from netpoly.logic.ground_program import CERTAIN, Rule
from netpoly.logic.lowering.choices import Choices
from netpoly.logic.lowering.dependencies import Stratified, hidden_links
from netpoly.logic.lowering.loops import LoopSolver
from netpoly.logic.lowering.net import CONSTANT, FALSE, TRUE, Cube, LoopRule, Test
from netpoly.logic.lowering.simplification import factored
from netpoly.logic.lowering.tabulation import Tabulator, Term, Unit

_head, _choice = attrgetter("head"), attrgetter("choice")
_new = tuple.__new__  # makes a named tuple in half of the time that its class takes


class _Level(NamedTuple):
    """Atoms that are defined together, with the cubes of their deferred choices and of bodies."""

    atoms: set[int]
    deferred: dict[int, Cube]
    cubes: dict[tuple[int, ...], Cube | None]


class AtomTests:
    """Works through a program level by level, so that atoms which may share a variable meet."""

    def __init__(
        self,
        program: Stratified,
        wanted: Sequence[int],
        choices: Choices,
        loops: LoopSolver,
        memory: int,
    ) -> None:
        self._program, self._wanted = program, wanted
        self._rules = program.rules
        self._choices = choices
        self._loops = loops
        self._net = choices.net
        self._tabulator = Tabulator(choices, memory, lambda: self._links)
        self._tests = {atom: TRUE if held else FALSE for atom, held in program.fixed.items()}
        self._unguarded: set[int] = set()
        self._users: dict[int, list[Rule]] = {}
        self._mixed: set[int] = set()
        for rule in chain.from_iterable(self._rules.values()):
            if (choice := rule.choice) == CERTAIN:
                continue
            if (users := self._users.get(choice)) is None:
                self._users[choice] = [rule]
            else:
                users.append(rule)
                if rule.body != users[0].body:
                    self._mixed.add(choice)

    def define(self) -> dict[int, Test]:
        """Return the test of each atom. With `worlds`, every choice that can fire gets a site."""
        guesses = self._program.guesses
        self._tests.update({guess: (self._net.add(2), 1) for guess in guesses})
        for components, synonyms in self._levels():
            check_time()
            self._define_acyclic([c.nodes[0] for c in components if not c.cyclic])
            for component in components:
                if component.cyclic:
                    self._define_cyclic(component.nodes)
            for atom in synonyms:
                self._tests[atom] = self._net.conjoin(self._literals(self._rules[atom][0].body))
        for guess, atom in guesses.items():
            self._net.equate(self._tests[guess][0], self._tests[atom])
        if self._choices.worlds:
            self._guard_the_rest()
        return self._tests

    @cached_property
    def _links(self) -> set[int]:
        """The variables of the `hidden_links`, which the first level has defined."""
        links = () if self._choices.worlds else hidden_links(self._rules, self._wanted)
        return {self._tests[a][0] for a in links if len(self._users[self._rules[a][0].choice]) == 1}

    def _levels(self) -> list[tuple[list[Component], list[int]]]:
        """Sort components by depth. An atom that just repeats a literal is on that one's level."""
        depths: dict[int, int] = {}  # by literal
        levels: list[tuple[list[Component], list[int]]] = [([], [])]
        for component in self._program.components:
            first = component.nodes[0]
            rules = self._rules[first]
            if component.cyclic:
                rules = [rule for atom in component.nodes for rule in self._rules[atom]]
            depth = 0
            for rule in rules:
                for literal in rule.body:
                    if (below := depths.get(literal, 0)) > depth:
                        depth = below
            if not component.cyclic and _is_synonym(rules):
                levels[depth][1].append(first)
            else:
                depth += 1
                if depth == len(levels):
                    levels.append(([], []))
                levels[depth][0].append(component)
            for atom in component.nodes:
                depths[atom] = depths[~atom] = depth
        return levels

    def _define_acyclic(self, atoms: Sequence[int]) -> None:
        level = _Level(set(atoms), {}, {})
        pending: dict[int, list[Term]] = {}
        for atom in atoms:
            terms = self._terms(self._rules[atom], level)
            if _is_plain(terms):
                self._tests[atom] = self._disjoin(terms)
            else:
                pending[atom] = terms
        if pending:
            tabulated = self._tabulator.tabulate(_units(list(pending.values())))
            self._tests.update(tabulated)
            for atom, terms in pending.items():
                if atom not in tabulated:
                    self._tests[atom] = self._gates(atom, terms, level)

    def _gates(self, atom: int, terms: list[Term], level: _Level) -> Test:
        """Return an atom's test as gates. Rules without a choice of their own are factored."""
        rules = self._rules[atom]
        certain = [rule for rule in rules if rule.choice == CERTAIN]
        if len(certain) < costs.FEWEST_FACTORED:
            return self._disjoin(terms)
        drawn = self._terms([rule for rule in rules if rule.choice != CERTAIN], level)
        bodies = [tuple(self._literals(rule.body)) for rule in certain]
        return self._net.disjoin([*factored(self._net, bodies), self._disjoin(drawn)])

    def _terms(self, rules: Iterable[Rule], level: _Level) -> list[Term]:
        """Return some rules as terms. A choice that may join a table is left in its term."""
        terms, (batch, deferred, cubes) = [], level
        for rule in rules:
            atom, body, choice, outcome = rule
            cube = deferred.get(choice)
            if cube is None:
                if (cube := cubes.get(body)) is None:
                    cube = cubes[body] = self._cube(body)
                if cube is not None and choice != CERTAIN:
                    users = map(_head, self._users[choice])
                    if (
                        cube
                        and choice not in self._mixed
                        and choice not in self._choices.sites
                        and batch.issuperset(users)
                    ):
                        deferred[choice] = cube
                    else:
                        cube, choice, outcome = self._with_choice(rule, cube), CERTAIN, 0
            if cube is not None:
                terms.append(_new(Term, (atom, cube, choice, outcome)))
        return terms

    def _disjoin(self, terms: Iterable[Term]) -> Test:
        tests = []
        for _, cube, choice, outcome in terms:
            if choice == CERTAIN:
                tests.append(cube[0] if len(cube) == 1 else self._net.conjoin(cube))
            else:
                if choice not in self._choices.sites:
                    self._choices.add(choice, cube)
                tests.append(self._choices.chose(choice, outcome))
        return tests[0] if len(tests) == 1 else self._net.disjoin(tests)

    def _define_cyclic(self, atoms: Sequence[int]) -> None:
        numbers = {atom: number for number, atom in enumerate(atoms)}
        conditions: dict[tuple[int, tuple[int, ...]], list[Test]] = {}
        for atom, head in numbers.items():
            for rule in self._rules[atom]:
                body = tuple(sorted({numbers[other] for other in rule.body if other in numbers}))
                cube = self._net.cube(self._literals(b for b in rule.body if b not in numbers))
                if cube is not None and rule.choice != CERTAIN:
                    cube = self._with_choice(rule, cube, whole=not body)
                if cube is not None and head not in body:
                    conditions.setdefault((head, body), []).append(self._net.conjoin(cube))
        clauses = [LoopRule(*key, self._net.disjoin(tests)) for key, tests in conditions.items()]
        self._tests.update(zip(atoms, self._loops.add(atoms, clauses), strict=True))

    def _with_choice(self, rule: Rule, cube: Cube, *, whole: bool = True) -> Cube | None:
        """Return the cube for a rule's choice and body; `whole` says `cube` is all of the body."""
        choice = rule.choice
        if choice not in self._choices.sites:
            if whole and choice not in self._mixed:
                self._choices.add(choice, cube)
            else:
                self._choices.add(choice)
                self._unguarded.add(choice)
        chose = self._choices.chose(choice, rule.outcome)
        return self._net.cube([chose, *cube] if choice in self._unguarded else [chose])

    def _guard_the_rest(self) -> None:
        """Guard the choices whose bodies were not known in time by those of the final model."""
        for choice, users in self._users.items():
            if choice in self._choices.sites and choice not in self._unguarded:
                continue
            fires = self._net.disjoin(self._net.conjoin(self._literals(r.body)) for r in users)
            if choice not in self._choices.sites and fires != FALSE:
                self._choices.add(choice)
            if choice in self._choices.sites:
                self._choices.guard(choice, fires)

    def _cube(self, body: Sequence[int]) -> Cube | None:
        if len(body) == 1 and body[0] >= 0 and (test := self._tests[body[0]])[0] != CONSTANT:
            return (test,)  # the commonest body, at a fifth of the cost
        return self._net.cube(self._literals(body))

    def _literals(self, body: Iterable[int]) -> list[Test]:
        tests = self._tests
        return [tests[b] if b >= 0 else self._net.negate(tests[~b]) for b in body]


def _is_synonym(rules: Sequence[Rule]) -> bool:
    return len(rules) == 1 and rules[0].choice == CERTAIN and len(rules[0].body) <= 1


def _is_plain(terms: Sequence[Term]) -> bool:
    """Return whether some terms only test one variable, and so need no other."""
    for _, cube, choice, _ in terms:
        if choice != CERTAIN or len(cube) > 1:
            return False
    return len({variable for term in terms for variable, _ in term.cube}) <= 1


def _units(by_atom: Sequence[list[Term]]) -> list[Unit]:
    """Gather the terms of atoms that share choices."""
    choices = [set(map(_choice, terms)) - {CERTAIN} for terms in by_atom]
    return [[term for i in group for term in by_atom[i]] for group in connected_groups(choices)]
