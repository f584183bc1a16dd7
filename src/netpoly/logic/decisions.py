"""A program's decisions or abducibles, and which of them each utility depends on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from netpoly.errors import InputError, Position
from netpoly.graph import Scope
from netpoly.logic.choosing import DECISION, chosen_heads, decision_atom
from netpoly.logic.clauses import VIOLATED
from netpoly.logic.engine.tables import matches
from netpoly.logic.ground_program import CERTAIN
from netpoly.logic.grounder import Grounding
from netpoly.logic.lowering.dependencies import relevant_rules
from netpoly.logic.questions import stated_utilities
from netpoly.logic.rewriting import literal
from netpoly.logic.source import ProgramSource
from netpoly.logic.syntax.writer import brief, term_key, term_text
from netpoly.logic.terms import Term, compound, indicator, is_ground, list_items

Heads = tuple[Term, ...]
"""A decision: one atom that is true or false, or several of which exactly one is true."""


class Payoff(NamedTuple):
    """A goal, what its truth is worth, and the numbers of the decisions that its chance reads."""

    goal: str
    value: float
    decisions: frozenset[int]


class Problem(NamedTuple):
    """What a search over a program's decisions is given.

    Attributes:
        names: The atoms of each decision, as users know them.
        switches: The same as the keys that a row observes to make the decision.
        conditioning: The decisions on which the evidence depends.
    """

    names: list[tuple[str, ...]]
    switches: list[tuple[str, ...]]
    payoffs: list[Payoff]
    conditioning: frozenset[int]


def decision_problem(source: ProgramSource, scope: Scope) -> Problem:
    """Return the problem that a program's utilities state, under some findings."""
    file = Position(source.parsed.text.name)
    if source.parsed.abducibles:
        raise InputError("the program has abducibles: explain a goal with `abduce`", file)
    utilities = stated_utilities(source.parsed, source.instances)
    if not utilities:
        cause = "there is nothing to decide by: the program has no utility(Goal, Value)"
        raise InputError(cause, file)
    return _problem(source, scope, utilities)


def abduction_problem(source: ProgramSource, scope: Scope) -> Problem:
    """Return the problem whose one utility is that the goals hold, and no constraint is broken."""
    parsed, file = source.parsed, Position(source.parsed.text.name)
    if not parsed.abducibles:
        raise InputError("there is nothing to assume: the program has no `abducible Atom`", file)
    if parsed.decisions:
        raise InputError(
            "a program has decisions or abducibles, not both", parsed.decisions[0].position
        )
    goals = source.queries if scope.query is None else list(map(source.term, scope.query))
    if not goals or not all(map(is_ground, goals)):
        raise InputError("abduction needs a goal to explain, with no variables in it")
    whole = compound("\\+", VIOLATED) if (VIOLATED, 0) in parsed.database else "true"
    for goal in reversed(goals):
        whole = compound(",", goal, whole)
    return _problem(source, scope, [(whole, 1.0)])


def _problem(
    source: ProgramSource, scope: Scope, utilities: Sequence[tuple[Term, float]]
) -> Problem:
    parsed = source.parsed
    grounding, _ = source.ground(scope._replace(query=tuple(term_text(g) for g, _ in utilities)))
    if (
        parsed.options.depth is not None
        or parsed.options.single_var
        or not source.groundwork.is_shared
    ):
        cause = "decisions and abducibles do not go with depth_bound, single_var or a subquery"
        raise InputError(cause, Position(parsed.text.name))
    numbers = {heads: n for n, heads in enumerate(_unset_facts(source, scope))}

    def decisions_below(atoms: Iterable[int]) -> frozenset[int]:
        return frozenset(
            numbers.setdefault(h, len(numbers)) for h in _below(source, grounding, atoms)
        )

    findings = grounding.answers[len(utilities) :]
    conditioning = decisions_below(atom for each in findings for _, atom in each)
    payoffs = []
    for (_, value), answers in zip(utilities, grounding.answers, strict=False):
        payoffs += [
            Payoff(term_key(term), value, decisions_below([atom]) | conditioning)
            for term, atom in answers
            if value and term not in grounding.underivable
        ]
    switches = [tuple(term_key(decision_atom(n + 1, h)) for n in range(len(h))) for h in numbers]
    return Problem([tuple(map(term_key, h)) for h in numbers], switches, payoffs, conditioning)


def _below(source: ProgramSource, grounding: Grounding, atoms: Iterable[int]) -> list[Heads]:
    """Return the decisions that some atoms depend on.

    They are known by their choices, since under a cut or a findall an atom has no name.
    """
    program = grounding.program
    rules = (rule for own in relevant_rules(program, atoms).values() for rule in own)
    choices = (program.choices[rule.choice] for rule in rules if rule.choice != CERTAIN)
    return [
        tuple(list_items(source.term(str(choice.heads[0]))[2]) or ())
        for choice in choices
        if indicator(grounding.clauses[choice.distribution].heads[0]) == (DECISION, 2)
    ]


def _unset_facts(source: ProgramSource, scope: Scope) -> list[Heads]:
    """Return the decisions that are stated with no variable or body, and are not forced."""
    forced = {literal(source.term(name), True)[0] for name, _ in scope.do}
    stated = (chosen_heads(c) for c in source.parsed.chosen if c.body == "true")
    return [
        heads
        for heads in dict.fromkeys(stated)
        if all(map(is_ground, heads)) and decision_atom(1, heads) not in forced
        if not forced.issuperset(heads)
    ]


def decisions_made(
    source: ProgramSource, findings: Iterable[tuple[Term, bool]]
) -> list[tuple[str, bool]]:
    """Return the interventions that stand for the observations of decisions."""
    stated = list(dict.fromkeys(map(chosen_heads, source.parsed.chosen)))
    made: dict[str, bool] = {}
    for atom, holds in (literal(*finding) for finding in findings):
        for heads in stated if is_ground(atom) else ():
            if len(heads) == 1 and matches(heads[0], atom):
                made.setdefault(term_key(decision_atom(1, [atom])), holds)
            elif holds and atom in heads and all(map(is_ground, heads)):
                for number, head in enumerate(heads, 1):
                    made.setdefault(term_key(decision_atom(number, heads)), head == atom)
    return list(made.items())


def open_decisions(source: ProgramSource, scope: Scope) -> list[Heads]:
    """Return some of the decisions that a question needs and does not set, if there are any."""
    grounding, _ = source.ground(scope)
    atoms = (atom for each in grounding.answers for _, atom in each)
    return _unset_facts(source, scope) or _below(source, grounding, atoms)


def require_made(source: ProgramSource, scope: Scope) -> None:
    """Refuse a question while a decision is open."""
    for heads in open_decisions(source, scope):
        is_abducible = bool(source.parsed.abducibles)
        what, command = ("abducible", "abduce") if is_abducible else ("decision", "decide")
        stating = (c for c in source.parsed.chosen if matches(chosen_heads(c)[0], heads[0]))
        raise InputError(
            f"the {what} {brief(heads[0])} is not set: give it as evidence, true or false, "
            f"or let `{command}` choose it",
            next(stating).position,
        )
