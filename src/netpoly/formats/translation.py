"""An acyclic program as a Bayesian network with choice variables, and a network as a program."""

from __future__ import annotations

import decimal
import itertools
import math
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from netpoly.arrays import BoolArray
from netpoly.errors import Error, InputError, Position, warn
from netpoly.graph.intervals import intervals_of
from netpoly.logic.engine.solver import UnknownPredicate
from netpoly.logic.ground_program import CERTAIN, GroundProgram, Rule
from netpoly.logic.grounder import ground
from netpoly.logic.lowering import STATES
from netpoly.logic.lowering.choices import outcome_probabilities
from netpoly.logic.lowering.dependencies import components_of, relevant_rules
from netpoly.logic.lowering.naming import list_atoms, position_of
from netpoly.logic.options import GroundingOptions
from netpoly.logic.source import ProgramSource
from netpoly.logic.syntax.writer import atom_text, indicator_text, term_key
from netpoly.logic.terms import Term, indicator, is_ground, most_general
from netpoly.network import Conditional, Definition, Deterministic, NoisyMax, Variable
from netpoly.network.nodes import Node, certain

_MAX_ROWS = 256  # a longer body, or more rules for one atom, goes through further variables
_WHOLE_PROGRAM_STEPS = 200_000  # a fraction of a second; then only the queries are translated

_Finding: TypeAlias = tuple[str, int]
"""A variable and one of its states."""


def program_to_network(source: ProgramSource, learning: bool = False) -> Definition:
    """Return the network of a program: a variable for each atom, and one for each ground choice.

    It covers the queries, the evidence, and every predicate whose answers can be listed. Where
    there are queries or evidence, a cycle or a limit elsewhere leaves just what those depend on.
    A warning says what is left out. With `learning`, a `t(_)` has the value from which that starts.
    """
    asked = [*source.queries, *(goal for goal, _ in source.evidence)]
    options = source.parsed.options
    try:
        bounded = replace(options, max_steps=_WHOLE_PROGRAM_STEPS) if asked else options
        listable, unlisted = _listable(source, bounded)
        network = _network_of(source, [*asked, *listable], options, learning)
    except Error as error:
        if not asked or isinstance(error, UnknownPredicate):
            raise
        network = _network_of(source, asked, options, learning)
        warn(f"the network has only what the queries and evidence depend on ({error})")
        return network
    for goal, cause in unlisted.items():
        shown = indicator_text(indicator(goal))
        warn(f"the network has only those atoms of {shown} that others call ({cause})")
    return network


def _listable(
    source: ProgramSource, options: GroundingOptions
) -> tuple[list[Term], dict[Term, InputError]]:
    """Return the most general goals that can be solved, and why each of the others cannot."""
    database = source.parsed.database
    goals = list(map(most_general, database.own_predicates()))
    with suppress(InputError):
        ground(database, goals, options)
        return goals, {}
    errors = {}
    for goal in goals:
        try:
            ground(database, [goal], options)
        except InputError as error:
            if isinstance(goal, str) or isinstance(error, UnknownPredicate):
                raise  # no unbound argument is to blame
            errors[goal] = error
    listable = [goal for goal in goals if goal not in errors]
    if not ground(database, listable, options).program.choices:
        goal, first = next(iter(errors.items()))
        raise InputError(
            f"the atoms of {indicator_text(indicator(goal))} cannot be listed ({first.cause}); "
            "add query clauses for those that the network needs",
            first.position or Position(source.parsed.text.name),
        )
    return listable, errors


def _network_of(
    source: ProgramSource, goals: Sequence[Term], options: GroundingOptions, learning: bool
) -> Definition:
    """Ground twice, since an atom is sure to have all of its rules only if asked for by itself."""
    database = source.parsed.database
    first = ground(database, goals, options)
    atoms = dict.fromkeys(term for term in first.terms if term is not None and is_ground(term))
    again = dict(atoms)
    if not first.separable:  # as under a cut: an answer to a query keeps the meaning it has there
        queries = [goal for goal in source.queries if not is_ground(goal)]
        answered = {term for each in ground(database, queries, options).answers for term, _ in each}
        again = dict.fromkeys([*(a for a in atoms if a not in answered or a in goals), *queries])
    grounding = ground(database, again, options)
    grounding = grounding if learning else grounding.with_values()
    names = [term_key(term) if term in atoms else None for term in grounding.terms]
    return ground_to_network(replace(grounding.program, atoms=names))


def ground_to_network(program: GroundProgram) -> Definition:
    """Return the network of a ground program, or raise InputError if it has a cycle."""
    rules = relevant_rules(program, range(len(program.atoms)))
    components = components_of(rules)
    for atoms, cyclic in components:
        if cyclic:
            raise InputError(
                f"a network cannot hold the cycle through {list_atoms(program, atoms)}",
                position_of(program, atoms),
            )
    builder = _NetworkBuilder(program)
    for (atom,), _ in components:
        builder.add_atom(atom, rules[atom])
    return Definition(builder.variables.values(), builder.nodes)


class _NetworkBuilder:
    def __init__(self, program: GroundProgram) -> None:
        self.variables: dict[str, Variable] = {}
        self.nodes: list[Node] = []
        self._program = program
        self._taken = {str(atom) for atom in program.atoms if atom is not None}
        self._counters = {stem: itertools.count(1) for stem in ("choice", "goal", "part")}
        self._atoms: dict[int, str] = {}
        self._choices: dict[int, str] = {}
        self._bodies: dict[int, set[tuple[int, ...]]] = {}
        for rule in program.rules:
            self._bodies.setdefault(rule.choice, set()).add(rule.body)

    def add_atom(self, atom: int, rules: Iterable[Rule]) -> None:
        """Add an atom, after those of its bodies. It is true if a rule or a choice selects it."""
        ways = []
        for _, body, choice, outcome in rules:
            way = [(self._atoms[max(literal, ~literal)], int(literal < 0)) for literal in body]
            if choice != CERTAIN:
                # A choice that several bodies share is drawn whether or not they hold.
                guard, way = (way, []) if len(self._bodies[choice]) == 1 else ([], way)
                if choice not in self._choices:
                    self._choices[choice] = self._add_choice(choice, guard)
                way.append((self._choices[choice], outcome - 1))
            ways.append(self._shortened(way))
        key = self._program.atoms[atom]
        self._atoms[atom] = self._fresh("goal") if key is None else str(key)
        while len(ways) > 1 and self._rows(itertools.chain(*ways)) > _MAX_ROWS:
            ways = [[self._add_truth(self._fresh("part"), run)] for run in self._runs(ways)]
        self._add_truth(self._atoms[atom], ways)

    def _add_choice(self, choice: int, guard: list[_Finding]) -> str:
        distribution, heads = self._program.choices[choice]
        states: dict[str, None] = {}
        for head in (*map(str, heads), "none"):
            states[
                _unused(itertools.chain([head], _numbered(head, itertools.count(2))), states)
            ] = None
        nothing, *chosen = outcome_probabilities(
            self._program.distributions[distribution].probabilities
        )
        parents, fires = self._truth_table([self._shortened(guard)])
        values = np.where(fires[..., None], [*chosen, nothing], certain(len(chosen), len(states)))
        name = self._fresh("choice")
        self.variables[name] = Variable(name, tuple(states))
        self.nodes.append(Conditional(name, parents, values))
        return name

    def _add_truth(self, name: str, ways: Sequence[Sequence[_Finding]]) -> _Finding:
        """Add a variable that is true if all findings of some way hold."""
        parents, holds = self._truth_table(ways)
        self.variables[name] = Variable(name, STATES)
        self.nodes.append(Deterministic(name, parents, np.where(holds, 0, 1)))
        return name, 0

    def _truth_table(self, ways: Sequence[Sequence[_Finding]]) -> tuple[tuple[str, ...], BoolArray]:
        parents = tuple(dict.fromkeys(name for way in ways for name, _ in way))
        holds = np.zeros([len(self.variables[name].states) for name in parents], dtype=bool)
        for way in ways:
            states = dict(way)
            if len(states) == len(set(way)):
                holds[tuple(states.get(name, slice(None)) for name in parents)] = True
        return parents, holds

    def _shortened(self, way: list[_Finding]) -> list[_Finding]:
        while len(way) > 1 and self._rows(way) > _MAX_ROWS:
            runs = self._runs([[finding] for finding in way])
            way = [self._add_truth(self._fresh("part"), [[*itertools.chain(*run)]]) for run in runs]
        return way

    def _runs(self, ways: Iterable[list[_Finding]]) -> list[list[list[_Finding]]]:
        """Split some ways into runs whose tables are small."""
        runs: list[list[list[_Finding]]] = []
        for way in ways:
            if not runs or self._rows(itertools.chain(way, *runs[-1])) > _MAX_ROWS:
                runs.append([])
            runs[-1].append(way)
        return runs

    def _rows(self, findings: Iterable[_Finding]) -> float:
        names = {name for name, _ in findings}
        return math.prod(float(len(self.variables[name].states)) for name in names)

    def _fresh(self, stem: str) -> str:
        return _unused(_numbered(stem, self._counters[stem]), self._taken)


def _numbered(stem: str, numbers: Iterable[int]) -> Iterator[str]:
    return (f"{stem}_{number}" for number in numbers)


def _unused(names: Iterable[str], taken: Container[str]) -> str:
    return next(name for name in names if name not in taken)


def network_to_program(network: Definition, evidence: Iterable[tuple[str, str]] = ()) -> str:
    """Return a ProbLog program in which `value(X, x)` holds when the variable X has the state x.

    It has a clause for each row of a table, and asks for every state of every variable.
    """
    network.require_plain("a program")
    if network.markov:
        raise InputError("a Markov network has no directed tables, so it cannot become a program")
    blocks = [list(_clauses(network, name)) for name in network.order]
    blocks += [list(_number_clauses(network, name)) for name in network.order]
    blocks.append([f"evidence({_atom('value', *finding)}, true)." for finding in evidence])
    blocks.append([f"query({a})." for name in network.variables for a in _values(network, name)])
    return "\n".join("".join(f"{line}\n" for line in block) for block in blocks if block)


def _clauses(network: Definition, name: str) -> Iterator[str]:
    node, heads = network.nodes[name], _values(network, name)
    parents = [_values(network, parent) for parent in node.parents]
    if isinstance(node, NoisyMax):
        *causes, _ = [_atom("causes", name, state) for state in network.variables[name].states]
        present = (
            [atom]
            for atoms, absent in zip(parents, node.absent, strict=True)
            for state, atom in enumerate(atoms)
            if state != absent
        )
        for row, body in zip(network.rows(name).tolist(), [*present, []], strict=True):
            if causes:
                yield _clause(_annotated(causes, row), body)
        for state, head in enumerate(heads):
            stronger = [f"\\+ {cause}" for cause in causes[:state]]
            yield _clause(head, [*causes[state : state + 1], *stronger])
        return
    rows = network.table(name).reshape(-1, len(heads)).tolist()
    for row, given in zip(rows, itertools.product(*parents), strict=True):
        is_function = isinstance(node, Deterministic)
        yield _clause(heads[row.index(1)] if is_function else _annotated(heads, row), given)


def _number_clauses(network: Definition, name: str) -> Iterator[str]:
    """Yield the clauses by which a number means the interval that holds it, as in the network."""
    if intervals := intervals_of(network.variables[name].states):
        atoms = _values(network, name)
        for low, high, state in zip(*(each.tolist() for each in intervals[:3]), strict=True):
            tests = [_bound(low, ">=", ">", -math.inf), _bound(high, "=<", "<", math.inf)]
            body = ["number(X)", *filter(None, tests), atoms[state]]
            yield _clause(f"value({atom_text(name)},X)", body)


def _bound(end: float, closed: str, opened: str, outwards: float) -> str:
    """Return the test for the last double of an interval, by it or by its shorter neighbour."""
    if math.isinf(end):
        return ""
    beyond = math.nextafter(end, outwards)
    number, sign = min((end, closed), (beyond, opened), key=lambda each: len(repr(each[0])))
    return f"X {sign} {term_key(number)}"


def _annotated(heads: Sequence[str], row: Sequence[float]) -> str:
    """Return heads with the first numbers of a row, whose decimals are made to sum to exactly 1."""
    numbers = [decimal.Decimal(repr(value)) for value in row]
    with decimal.localcontext(prec=400):  # the decimals of any double fit
        numbers[row.index(max(row))] += 1 - sum(numbers)
    return "; ".join(f"{number:f}::{head}" for head, number in zip(heads, numbers, strict=False))


def _clause(head: str, body: Sequence[str]) -> str:
    return f"{head} :- {', '.join(body)}." if body else f"{head}."


def _values(network: Definition, name: str) -> list[str]:
    return [_atom("value", name, state) for state in network.variables[name].states]


def _atom(predicate: str, name: str, state: str) -> str:
    return f"{predicate}({atom_text(name)},{atom_text(state)})"
