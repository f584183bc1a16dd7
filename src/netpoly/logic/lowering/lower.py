"""The stages of lowering, in order, and the last of them: writing the net as a graph."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from netpoly import costs
from netpoly.arrays import IntArray, int_array
from netpoly.graph import ONE, ZERO, Choice, Factor, Gate, Graph, Literal, Table
from netpoly.logic.ground_program import GroundProgram
from netpoly.logic.lowering.absorption import PrivateDraws
from netpoly.logic.lowering.atoms import AtomTests
from netpoly.logic.lowering.choices import Choices
from netpoly.logic.lowering.dependencies import Stratified, dependencies
from netpoly.logic.lowering.digits import read_by_digits
from netpoly.logic.lowering.loops import LoopSolver
from netpoly.logic.lowering.negation import stratify
from netpoly.logic.lowering.net import CONSTANT, Cube, Junction, Lookup, Net, Selection, Test
from netpoly.logic.lowering.result import Draw, GroundGraph
from netpoly.logic.lowering.separation import with_fringes
from netpoly.logic.lowering.simplification import inline_junctions
from netpoly.settings import Settings


def lower_ground(
    program: GroundProgram,
    wanted: Iterable[int],
    *,
    worlds: bool,
    apart: bool = False,
    shared: bool = False,
    memory: int | None = None,
) -> GroundGraph:
    """Return a graph for the part of a program that some atoms depend on.

    With `worlds`, each setting of the choices that fire is one assignment, the parameters are the
    program's own, and the graph's structure does not depend on their values. Without, only the
    joint distribution of the wanted atoms is kept or, with `apart`, only the marginal of each.

    Args:
        shared: Whether wanted atoms may be sets of states of one variable, which `masks` gives.
        memory: The most bytes for cycles and tables; by default half of the usable memory.

    Raises:
        InputError: A world of positive probability leaves a relevant atom undefined.
        LimitExceeded: A cycle is too large for every method, or the rules are for the memory.
    """
    atoms, memory = list(dict.fromkeys(wanted)), Settings(max_memory=memory).memory_budget
    stratified = stratified_part(program, atoms, memory)
    return lower_stratified(program, stratified, atoms, memory, worlds, apart, shared)


def stratified_part(program: GroundProgram, atoms: Sequence[int], memory: int) -> Stratified:
    """Return the rules that some atoms depend on, if there is the memory to lower them."""
    rules, components = dependencies(program, atoms)
    settings, count = Settings(max_memory=memory), sum(map(len, rules.values()))
    settings.require_memory(costs.LOWERED_RULE_BYTES * count, f"lowering {count:,} rules needs")
    return stratify(program, rules, components, memory)


def lower_stratified(
    program: GroundProgram,
    stratified: Stratified,
    atoms: Sequence[int],
    memory: int,
    worlds: bool,
    apart: bool = False,
    shared: bool = False,
) -> GroundGraph:
    """Do the rest of `lower_ground`, for distinct atoms."""
    apart = apart and not stratified.guesses
    if apart:
        stratified = with_fringes(stratified)
    net = Net()
    choices = Choices(net, program, worlds=worlds)
    loops = LoopSolver(net, program, memory, worlds)
    tests = AtomTests(stratified, atoms, choices, loops, memory).define()
    masks = {a: tests[a][1] for a in atoms if shared and tests[a][0] != CONSTANT}
    own = iter(_own_variables(net, [tests[atom] for atom in atoms if atom not in masks]))
    variables = [tests[atom][0] if atom in masks else next(own) for atom in atoms]
    sites = choices.sites if worlds else {}
    roots = [*dict.fromkeys(variables), *(site.variable for site in sites.values())]
    loops.gather(roots)
    live = net.ancestry(roots)
    # Through a guess, a junction could come to read itself.
    if not stratified.guesses and inline_junctions(net, live, roots):
        live = net.ancestry(roots)
    if worlds:
        loops.solve(live, lambda _: None, apart=False)
    else:
        private = PrivateDraws(net, live, roots)
        for variable in live:
            private.absorb_into(variable)
        loops.solve(live, private.weights, apart)
    read_by_digits(net, roots)
    writer = _GraphWriter(net, roots)
    return GroundGraph(
        writer.graph(choices.starts),
        {atom: writer.numbers[variable] for atom, variable in zip(atoms, variables, strict=True)},
        {
            choice: Draw(writer.numbers[variable], outcomes, writer.literals(guard))
            for choice, (variable, outcomes, guard) in sites.items()
        },
        program.distributions,
        masks,
        loops.work,
    )


def _own_variables(net: Net, tests: Iterable[Test]) -> list[int]:
    """Return a distinct variable for each test, of two states of which the first means true."""
    variables: dict[int, None] = {}
    for test in tests:
        variable, mask = test
        if mask != 1 or net.sizes[variable] != 2 or variable in variables:
            variable = net.add(2)
            net.equate(variable, test)
        variables[variable] = None
    return list(variables)


class _GraphWriter:
    """Numbers the variables that some roots and the potentials need, and makes their factors."""

    def __init__(self, net: Net, roots: Sequence[int]) -> None:
        self._net = net
        scopes = [variable for potential in net.potentials for variable in potential.scope]
        self.numbers = {v: number for number, v in enumerate(net.ancestry([*roots, *scopes]))}
        self._levels = cache(_levels)
        self._guarded = cache(_guarded)

    def graph(self, distributions: Sequence[int]) -> Graph:
        net = self._net
        factors = [factor for v in self.numbers if (factor := self._factor(v)) is not None]
        factors += [table._replace(scope=self._scope(table.scope)) for table in net.potentials]
        sizes = int_array([net.sizes[variable] for variable in self.numbers])
        parameters = np.array(net.parameters)
        return Graph(sizes, tuple(factors), parameters, int_array(distributions), is_program=True)

    def literals(self, tests: Cube) -> tuple[Literal, ...]:
        sizes = self._net.sizes
        return tuple([Literal(self.numbers[v], self._levels(mask, sizes[v])) for v, mask in tests])

    def _factor(self, variable: int) -> Factor | None:
        definition, number = self._net.definitions[variable], self.numbers[variable]
        if isinstance(definition, Junction):
            # A gate's level 0 is false and a junction's state 0 is true: apply De Morgan's law.
            negated = tuple(map(self._net.negate, definition.tests))
            return Gate(number, self.literals(negated), not definition.conjunction)
        if isinstance(definition, Selection):
            if not definition.tests:
                return Choice(number, definition.slots)
            guard = self.literals(definition.tests)
            slots = self._guarded(definition.slots, *[literal.levels for literal in guard])
            return Table((*[literal.variable for literal in guard], number), slots)
        if isinstance(definition, Lookup):
            return Table((*self._scope(definition.parents), number), definition.slots)
        return None

    def _scope(self, variables: Iterable[int]) -> tuple[int, ...]:
        return tuple([self.numbers[variable] for variable in variables])


def _levels(mask: int, size: int) -> tuple[int, ...]:
    return tuple(map(int, reversed(f"{mask:0{size}b}")))


def _guarded(slots: tuple[int, ...], *guard: tuple[int, ...]) -> IntArray:
    """Tabulate a Selection. It is a graph's Choice, but for having no head as its last state."""
    idle = (*[ZERO] * (len(slots) - 1), ONE)
    rows = [slots if all(levels) else idle for levels in itertools.product(*guard)]
    return int_array(rows).reshape(*map(len, guard), -1)
