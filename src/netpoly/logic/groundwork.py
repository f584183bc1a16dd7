"""A program's numbers apart from its structure: their one order, and what new ones can reuse.

Grounding reads no number, unless a clause asks for a probability. Lowering with `worlds` reads only
which outcomes are impossible. Lowering without computes new numbers from the old, so it is done
again, and keeps the plans if the graph comes out with the same structure.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from netpoly import costs
from netpoly.errors import Error
from netpoly.graph import FIRST_SLOT, Graph, Scope, Table
from netpoly.logic.clauses import Clause, Kind
from netpoly.logic.distributions import head_probabilities, probabilities_for, varying_terms
from netpoly.logic.ground_program import Distribution, GroundProgram
from netpoly.logic.grounder import Grounding, ground
from netpoly.logic.lowering import GroundGraph, lower_ground
from netpoly.logic.lowering.choices import outcome_probabilities
from netpoly.logic.program import ParsedProgram
from netpoly.logic.syntax.reader import parse_term
from netpoly.logic.syntax.writer import term_text
from netpoly.logic.terms import Term, detached, order_key
from netpoly.memo import Memo
from netpoly.settings import Settings

KEPT = 8
"""How many questions a program remembers, memory allowing."""

_LISTING_STEPS = 50_000  # a clause's instances may be endless, and this finds some thousands


def kept_rules(settings: Settings) -> float:
    """Return how many ground rules the earlier questions may have, with their graphs and plans."""
    return costs.KEPT_QUESTIONS_SHARE * settings.memory_budget / costs.KEPT_RULE_BYTES


class Groundwork:
    """The groundings and graphs that programs share which differ only in their clauses' numbers.

    Attributes:
        is_shared: False once a clause has asked for a probability.
    """

    def __init__(self) -> None:
        self.is_shared = True
        self._groundings: Memo[tuple[ParsedProgram, Grounding]] = Memo(KEPT)
        self._graphs: Memo[tuple[GroundProgram, GroundGraph]] = Memo(KEPT)

    def shed(self, rules: float) -> None:
        """Forget the earliest questions, until those kept have at most so many ground rules."""
        self._groundings.shed(rules, lambda kept: len(kept[1].program.rules))
        self._graphs.shed(rules, lambda kept: len(kept[0].rules))

    def grounding(
        self, key: Hashable, parsed: ParsedProgram, make: Callable[[], Grounding]
    ) -> Grounding:
        """Return a grounding with the numbers of a program, made now if none is kept."""
        if not self.is_shared:
            return make()
        origin, grounding = self._groundings.get(key, lambda: (parsed, make()))
        return grounding if origin is parsed else _renumbered(grounding, parsed)

    def graph(
        self,
        scope: Scope,
        program: GroundProgram,
        atoms: Iterable[int],
        apart: bool,
        memory: int,
    ) -> GroundGraph:
        """Lower a scope's ground program, with as much of its last lowering as still holds."""

        def lower() -> GroundGraph:
            return lower_ground(program, atoms, worlds=scope.worlds, apart=apart, memory=memory)

        if not self.is_shared:
            return lower()
        origin, earlier = self._graphs.get((scope, apart), lambda: (program, lower()))
        if origin is program:
            return earlier
        if scope.worlds and origin.rules is program.rules and origin.choices == program.choices:
            outcomes = (outcome_probabilities(d.probabilities) for d in program.distributions)
            values, end = earlier.graph.parameters.copy(), _end_of_clauses(earlier.graph)
            new = np.concatenate([[], *outcomes])
            if np.array_equal(new > 0, values[FIRST_SLOT:end] > 0):
                values[FIRST_SLOT:end] = new
                graph = earlier.graph.with_parameters(values)
                return replace(earlier, graph=graph, distributions=program.distributions)
        lowered = lower()
        if _structure(lowered.graph) == _structure(earlier.graph):
            return replace(lowered, graph=earlier.graph.with_parameters(lowered.graph.parameters))
        return lowered


def _end_of_clauses(graph: Graph) -> int:
    return int(graph.distributions.max(initial=FIRST_SLOT))


def _structure(graph: Graph) -> tuple[object, ...]:
    factors = [
        (f.scope, f.slots.tobytes(), f.conditional) if isinstance(f, Table) else f
        for f in graph.factors
    ]
    return graph.sizes.tobytes(), len(graph.parameters), graph.distributions.tobytes(), factors


def keys_of(parsed: ParsedProgram) -> dict[int, list[str]]:
    """Return what sets each clause's distributions apart. With other keys, it grounds otherwise."""
    return {
        index: [term_text(term, clause.variables) for term in varying_terms(clause)]
        for index, clause in _uncertain_clauses(parsed).items()
    }


def _uncertain_clauses(parsed: ParsedProgram) -> dict[int, Clause]:
    entries = (entry for each in parsed.database.predicates.values() for entry in each.entries)
    return {c.index: c for _, _, c, _ in entries if c and c.annotations and c.index >= 0}


def _key_terms(distribution: Distribution) -> tuple[Term, ...]:
    return tuple(parse_term(f"key({distribution.key})")[1:]) if distribution.key else ()


def _renumbered(grounding: Grounding, parsed: ParsedProgram) -> Grounding:
    own = _uncertain_clauses(parsed)
    clauses = [own.get(clause.index, clause) for clause in grounding.clauses]
    distributions = []
    for old, clause in zip(grounding.program.distributions, clauses, strict=True):
        numbers = old.probabilities
        if not varying_terms(clause):
            numbers = head_probabilities(clause, (), parsed.dialect)
        elif all(each.kind not in (Kind.COMPUTED, Kind.DISCRETE) for each in clause.annotations):
            key = dict(zip(varying_terms(clause), _key_terms(old), strict=True))
            numbers = probabilities_for(clause, key)
        distributions.append(old._replace(probabilities=numbers, text=clause))
    program = replace(grounding.program, distributions=distributions)
    return replace(grounding, program=program, clauses=clauses)


def listed_distributions(parsed: ParsedProgram) -> list[Distribution]:
    """Return each clause's distribution or, if it has several, all that a short search finds."""
    found: list[Distribution] = []
    goals: dict[Term, None] = {}
    for index, clause in _uncertain_clauses(parsed).items():
        if varying_terms(clause):
            goals[detached(clause.heads[0])] = None
        else:
            numbers = head_probabilities(clause, (), parsed.dialect)
            heads = [term_text(head, clause.variables) for head in clause.heads]
            found.append(Distribution(index, "", numbers, heads, clause))
    options = replace(parsed.options, max_steps=_LISTING_STEPS)
    for goal in goals:
        with suppress(Error):
            found += ground(parsed.database, [goal], options).program.distributions
    return found


def in_file_order(grounding: Grounding, listed: Iterable[Distribution]) -> Grounding:
    """Add the distributions that a grounding lacks, and sort by clause and key, as `fit` does."""

    def identity(each: Distribution) -> tuple[int, str, str]:
        return each.clause, "" if each.clause >= 0 else str(each.text), each.key

    def place(each: Distribution) -> tuple[Any, ...]:
        return each.clause < 0, *identity(each)[:2], *map(order_key, _key_terms(each))

    program = grounding.program
    ordered = sorted(
        {identity(d): d for d in (*program.distributions, *listed)}.values(), key=place
    )
    numbers = {identity(each): number for number, each in enumerate(ordered)}
    moved = [numbers[identity(each)] for each in program.distributions]
    choices = [each._replace(distribution=moved[each.distribution]) for each in program.choices]
    clauses: list[Any] = [each.text for each in ordered]
    program = replace(program, choices=choices, distributions=ordered)
    return replace(grounding, program=program, clauses=clauses)
