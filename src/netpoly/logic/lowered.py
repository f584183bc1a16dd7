"""The graph of a ground program, with the program's names on it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Protocol

from netpoly import costs
from netpoly.arrays import StateArray
from netpoly.collector import paused
from netpoly.errors import InputError, suggestion
from netpoly.graph import Graph, Lowered, Scope
from netpoly.graph.walks import reached
from netpoly.logic.ground_program import Rule
from netpoly.logic.grounder import Grounding
from netpoly.logic.groundwork import KEPT, Groundwork, kept_rules
from netpoly.logic.lowering import STATES, GroundGraph
from netpoly.logic.lowering.dependencies import body_atoms, dependencies
from netpoly.logic.lowering.lower import stratified_part
from netpoly.logic.lowering.naming import undefined_error
from netpoly.logic.lowering.separation import is_meshed, lie_below, query_groups
from netpoly.logic.program import ParsedProgram
from netpoly.logic.syntax.operators import Operators
from netpoly.logic.syntax.reader import parse_term
from netpoly.logic.syntax.writer import term_key
from netpoly.logic.terms import Term
from netpoly.memo import Memo
from netpoly.settings import Settings

if TYPE_CHECKING:
    from netpoly.graph.netlist import Netlist
    from netpoly.logic.lowering.completion import Completion

_printed = lru_cache(maxsize=64)(str)  # a clause is named once for each of its heads or instances


class _Source(Protocol):
    parsed: ParsedProgram
    groundwork: Groundwork
    settings: Settings

    def term(self, name: str) -> Term: ...


class LoweredProgram(Lowered):
    """The goals of a grounding as variables, which start with the `queries`.

    Attributes:
        atoms: The ground program's atom for each key.
    """

    is_separable = True

    def __init__(
        self,
        source: _Source,
        scope: Scope,
        grounding: Grounding,
        queries: Sequence[Term],
        evidence: Sequence[tuple[Term, bool]],
    ) -> None:
        self._source, self._scope, self.grounding = source, scope, grounding
        self.lowering_work = _lowering_work(grounding.program.rules)
        self.rule_count = len(grounding.program.rules)
        self.spell = partial(_spelt, source.parsed.operators)
        keys = {term: term_key(term) for answers in grounding.answers for term, _ in answers}
        self.atoms = {keys[term]: atom for answers in grounding.answers for term, atom in answers}
        self.evidence = {keys[goal]: "true" if value else "false" for goal, value in evidence}
        self._is_apart = False
        self._completion: Completion | None = None
        self._parse = source.term
        self._distributions = grounding.program.distributions
        self._answers: dict[Term, list[str]] = {
            goal: [keys[term] for term, _ in answers]
            for goal, answers in zip(queries, grounding.answers, strict=False)
        }

    @cached_property
    def graph(self) -> Graph:  # type: ignore[override]
        """Made on first use, since queries that are answered apart never need it."""
        return self._ground.graph

    @cached_property
    def variables(self) -> dict[str, int]:  # type: ignore[override]
        return {key: self._ground.variables[atom] for key, atom in self.atoms.items()}

    @cached_property
    def _ground(self) -> GroundGraph:
        with paused():
            if self._completion:
                return self._completion.ground
            program, atoms = self.grounding.program, self.atoms.values()
            memory = self._source.settings.memory_budget
            made = self._source.groundwork.graph(
                self._scope, program, atoms, self._is_apart, memory
            )
        self.spent_work = made.sweep_work + costs.PLANNED_FACTOR_WORK * len(made.graph.factors)
        return made

    def evidence_needs(self, keys: Sequence[str]) -> bool:
        asked = set(keys).difference(self._given)
        with paused():
            program, atoms = self.grounding.program, self.atoms.values()
            return lie_below(program, atoms, [self.atoms[key] for key in asked])

    def apart(self) -> Lowered:
        return self._twin or self

    @cached_property
    def _twin(self) -> LoweredProgram | None:
        """The same goals, each with only its own marginal, if that may spare a cycle's joint."""
        if self._is_apart or self._scope.worlds or len(self.atoms) < costs.MESHED_QUERIES:
            return None
        with paused():
            rules, components = dependencies(self.grounding.program, self.atoms.values())
        if sum(is_meshed(rules, component) for component in components) != 1:
            return None
        twin = self._fresh()
        twin._is_apart = True
        return twin

    def relaxed(self) -> Lowered | None:
        return self._relaxed

    @cached_property
    def _relaxed(self) -> LoweredProgram | None:
        program, atoms = self.grounding.program, list(self.atoms.values())
        with paused():
            rules, components = dependencies(program, atoms)
            if not any(is_meshed(rules, each) for each in components):
                return None
            from netpoly.logic.lowering.completion import Completion

            memory = self._source.settings.memory_budget
            stratified = stratified_part(program, atoms, memory)
        return self._completed(Completion(program, stratified, atoms, memory))

    def tightened(self, assignment: StateArray) -> Lowered | None:
        tighter = self._completion.tightened(assignment) if self._completion else None
        return self._completed(tighter) if tighter else None

    def restricted(self, observed: Mapping[str, int]) -> Lowered:
        denied = {self.atoms[key] for key, state in observed.items() if STATES[state] == "false"}
        return self._completed(self._completion.ordered(denied)) if self._completion else self

    def _completed(self, completion: Completion) -> LoweredProgram:
        twin = self._fresh()
        twin._completion = completion
        return twin

    def netlist(self) -> tuple[Netlist, dict[str, int]]:
        from netpoly.logic.lowering.wiring import netlist_of

        with paused():
            netlist = netlist_of(self.grounding.program)
        return netlist, {key: 2 * atom for key, atom in self.atoms.items()}

    def undefined(self, signal: int) -> Exception:
        program = self.grounding.program
        names, rules = program.atoms, program.rules_by_head
        return undefined_error(  # an atom that the user did not write stands for those below it
            program, list(reached([signal], lambda a: () if names[a] else body_atoms(rules[a])))
        )

    def about(self, keys: Sequence[str]) -> Lowered:
        if tuple(keys) not in self._parts:
            rules = kept_rules(self._source.settings)
            self._parts.shed(rules, lambda part: part.rule_count)
        return self._parts.get(tuple(keys), lambda: self._part(keys))

    def _part(self, keys: Sequence[str]) -> LoweredProgram:
        """The rules are ground already, and grounding one answer may cost as much as all."""
        part = self._fresh()
        part._scope, part._is_apart = self._scope._replace(query=tuple(keys)), False
        part.atoms = {key: self.atoms[key] for key in (*keys, *self._given)}
        part._answers = {None: list(keys)}
        with paused():
            rules, _ = dependencies(self.grounding.program, part.atoms.values())
        part.lowering_work = _lowering_work(chain.from_iterable(rules.values()))
        part.rule_count = sum(map(len, rules.values()))
        return part

    def _fresh(self) -> LoweredProgram:
        """Return a copy without what has been made on first use."""
        other = copy(self)
        other.spent_work = 0.0
        for made in ("graph", "variables", "_ground", "_twin", "_relaxed", "_keys", "_parts"):
            vars(other).pop(made, None)
        return other

    @cached_property
    def _parts(self) -> Memo[LoweredProgram]:
        return Memo(KEPT)

    @cached_property
    def _given(self) -> list[str]:
        return [self.resolve(name) for name in (*self.evidence, *self._scope.observed)]

    def query_groups(self, keys: list[str]) -> list[list[str]]:
        names = {self.atoms[key]: key for key in keys}
        given = [self.atoms[key] for key in self._given]
        with paused():
            groups = query_groups(self.grounding.program, list(names), given)
        return [[names[atom] for atom in group] for group in groups]

    def resolve(self, name: str) -> str:
        key = name if name in self.atoms else term_key(self._parse(name))
        if key not in self.atoms:
            raise InputError(
                f"{name!r} is not a ground atom of this question{suggestion(key, self.atoms)}"
            )
        return key

    def states(self, name: str) -> tuple[str, ...]:
        return STATES

    def answers(self, query: Sequence[str] | None, observed: Sequence[str]) -> list[str]:
        if query is None:
            found = list(self._answers.values())
        else:
            found = [self._answers.get(self._parse(name)) or [self.resolve(name)] for name in query]
        return list(dict.fromkeys(key for keys in found for key in keys))

    def parents(self, name: str) -> tuple[str, ...]:
        """Return the nearest variables below an atom, through the atoms that are not variables."""
        start, keys, rules = self.atoms[name], self._keys, self.grounding.program.rules_by_head
        _, *below = reached(
            [start], lambda a: body_atoms(rules[a]) if a == start or a not in keys else ()
        )
        return tuple(keys[atom] for atom in below if atom in keys)

    def describe_parameter(self, slot: int) -> dict[str, object] | None:
        index, outcome = self._ground.outcome_of(slot) or (0, 0)
        if not outcome:
            return None
        return {**self._clause(index), "head": self._distributions[index].heads[outcome - 1]}

    def exact_parameters(self) -> list[Fraction]:
        return self._ground.exact_parameters()

    def describe_world(self, assignment: StateArray) -> dict[str, object]:
        """Return the choices that fire: for each its clause, and the head chosen or None."""
        choices = []
        for number, outcome in sorted(self._ground.fired(assignment).items()):
            index, heads = self.grounding.program.choices[number]
            slot = self._ground.slots(index)[outcome]
            choices.append(
                {
                    **self._clause(index),
                    "heads": list(map(str, heads)),
                    "head": str(heads[outcome - 1]) if outcome else None,
                    "probability": float(self.graph.parameters[slot]),
                }
            )
        return {"choices": choices}

    def _clause(self, index: int) -> dict[str, object]:
        distribution = self._distributions[index]
        key, text, position = distribution.key, distribution.text, distribution.position
        described: dict[str, object] = {
            "clause": _printed(text),
            "line": position and position.line,
        }
        return {**described, "instance": key} if key else described

    @cached_property
    def _keys(self) -> dict[int, str]:
        return {atom: key for key, atom in self.atoms.items()}


def _lowering_work(rules: Iterable[Rule]) -> float:
    return costs.LOWERING_WORK * sum([1 + len(rule.body) for rule in rules])


def _spelt(operators: Operators, name: str) -> str:
    return term_key(parse_term(name, operators))
