"""The search for a world whose well-founded model leaves an atom undefined."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence

from netpoly import limits
from netpoly.errors import LimitExceeded
from netpoly.graph.walks import Component, reached
from netpoly.logic.ground_program import CERTAIN, GroundProgram, Rule
from netpoly.logic.lowering.choices import Choices
from netpoly.logic.lowering.dependencies import Stratified, body_atoms
from netpoly.logic.lowering.fixpoint import WellFounded
from netpoly.logic.lowering.naming import list_atoms, position_of, undefined_error
from netpoly.logic.lowering.net import CONSTANT, TRUE, Junction, Net, Test
from netpoly.logic.lowering.unfolding import Unfolding
from netpoly.sat import solving


def require_total(
    program: GroundProgram, stratified: Stratified, cycles: Sequence[Component], memory: int
) -> None:
    """Raise InputError if a world of positive probability leaves an atom of some cycles undefined.

    Here each guess takes one of three values. Guesses that the rules bear out are a partial stable
    model, and what that leaves undefined, the well-founded model does too.
    """
    atoms = [atom for cycle in cycles for atom in cycle.nodes]
    net = Net()
    try:
        model = _three_valued(net, program, stratified, atoms, memory)
        undefined = {a: net.conjoin([model.possible[a], net.negate(model.sure[a])]) for a in atoms}
        equations = [
            (side[guess], side[atom])
            for guess, atom in stratified.guesses.items()
            for side in (model.sure, model.possible)
        ]
        witnessed = _holding_together(net, undefined, equations)
    except LimitExceeded as error:
        raise LimitExceeded(
            f"cannot tell whether the cycle through negation among {list_atoms(program, atoms)} "
            f"leaves an atom undefined: {error.cause}",
            position_of(program, atoms),
        ) from None
    for cycle in cycles:
        if culprits := [atom for atom in cycle.nodes if atom in witnessed]:
            raise undefined_error(program, culprits)


def _three_valued(
    net: Net, program: GroundProgram, stratified: Stratified, atoms: Sequence[int], memory: int
) -> WellFounded[Test]:
    """Return the values of some atoms, as gates over the choices and over free guesses."""
    rules, fixed, guesses, components = stratified
    choices = Choices(net, program, worlds=False)

    def chosen(rule: Rule) -> tuple[Test, Test]:
        if rule.choice == CERTAIN:
            return TRUE, TRUE
        if rule.choice not in choices.sites:
            choices.add(rule.choice)
        test = choices.chose(rule.choice, rule.outcome)
        return test, test

    needed = set(
        reached(atoms, lambda atom: () if atom in fixed else body_atoms(rules.get(atom, ())))
    )
    model = WellFounded(Unfolding(net, memory), rules, chosen, fixed)
    for guess in guesses:
        model.sure[guess], model.possible[guess] = (net.add(2), 1), (net.add(2), 1)
    for component in components:
        if not needed.isdisjoint(component.nodes):
            model.solve(component)
    return model


def _holding_together(
    net: Net, tests: Mapping[int, Test], equations: Sequence[tuple[Test, Test]]
) -> set[int]:
    """Return the keys of the tests that hold in some solution of the equations where any does."""
    from pysat.solvers import Glucose4

    formula = _Formula(net)
    roots = [variable for variable, _ in itertools.chain(tests.values(), *equations)]
    for variable in [CONSTANT, *net.ancestry(roots)]:
        formula.define(variable)
    literals = {key: formula.literal(test) for key, test in tests.items()}
    for equation in equations:
        one, other = map(formula.literal, equation)
        formula.clauses += [[one, -other], [-one, other]]
    with solving(Glucose4(bootstrap_with=[*formula.clauses, list(literals.values())])) as solver:
        solver.conf_budget(limits.MAX_NEGATION_CONFLICTS)
        found = solver.solve_limited()
        if found is None:
            raise LimitExceeded(
                f"the search passed the limit of {limits.MAX_NEGATION_CONFLICTS:,} conflicts"
            )
        world = set(solver.get_model() or ())
    return {key for key, literal in literals.items() if literal in world}


class _Formula:
    """Clauses for a net of junctions over variables that may take any of their states."""

    def __init__(self, net: Net) -> None:
        self.clauses: list[list[int]] = []
        self._net = net
        self._fresh: Iterator[int] = itertools.count(1)
        self._literals: dict[Test, int] = {}

    def define(self, variable: int) -> None:
        """Add a variable, after its parents."""
        definition = self._net.definitions[variable]
        if isinstance(definition, Junction):
            sign = 1 if definition.conjunction else -1
            held = sign * self._all([sign * self.literal(test) for test in definition.tests])
            states = [held, -held]
        else:
            states = []  # the first of some free bits that is set picks the state
            later: list[int] = []
            for bit in itertools.islice(self._fresh, self._net.sizes[variable] - 1):
                states.append(self._all([*later, bit]))
                later = [self._all([*later, -bit])]
            states.append(self._all(later))
        for state, literal in enumerate(states):
            self._literals[variable, 1 << state] = literal

    def literal(self, test: Test) -> int:
        """Return the literal that holds when a test does."""
        if test not in self._literals:
            variable, mask = test
            others = [s for s in range(self._net.sizes[variable]) if not mask >> s & 1]
            self._literals[test] = self._all([-self._literals[variable, 1 << s] for s in others])
        return self._literals[test]

    def _all(self, literals: Sequence[int]) -> int:
        if len(literals) == 1:
            return literals[0]
        result = next(self._fresh)
        self.clauses += [[-result, literal] for literal in literals]
        self.clauses.append([result, *(-literal for literal in literals)])
        return result
