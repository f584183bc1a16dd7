"""A ground program as ProbLog text that gives the same answers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from netpoly.logic.clauses import Probability
from netpoly.logic.database import QUESTIONS
from netpoly.logic.engine.code import CONTROL
from netpoly.logic.ground_program import CERTAIN, Rule
from netpoly.logic.grounder import Grounding
from netpoly.logic.syntax.writer import term_key
from netpoly.logic.terms import Term, indicator, is_ground

_RESERVED = CONTROL | QUESTIONS


def ground_text(grounding: Grounding, queries: int, evidence: Sequence[tuple[Term, bool]]) -> str:
    """Return the rules, then `evidence`, then the first so many goals as queries."""
    return "".join(f"{line}\n" for line in _Listing(grounding).lines(queries, evidence))


class _Listing:
    def __init__(self, grounding: Grounding) -> None:
        self._grounding = grounding
        taken = {indicator(term)[0] for term in grounding.terms if term is not None}
        self._aux = "aux"
        while self._aux in taken:
            self._aux += "_"
        self._names = [
            term_key(term) if _can_be_head(term) else f"{self._aux}({atom})"
            for atom, term in enumerate(grounding.terms)
        ]

    def lines(self, queries: int, evidence: Sequence[tuple[Term, bool]]) -> Iterator[str]:
        program, answers = self._grounding.program, self._grounding.answers
        by_choice: dict[int, list[Rule]] = defaultdict(list)
        for rule in dict.fromkeys(program.rules):
            by_choice[rule.choice].append(rule)
        certain = by_choice.pop(CERTAIN, [])
        for choice, rules in by_choice.items():
            yield from self._choice(choice, rules)
        for rule in certain:
            yield self._clause(self._names[rule.head], rule.body)
        defined = {rule.head for rule in program.rules}
        yield from (f"{name} :- fail." for i, name in enumerate(self._names) if i not in defined)
        atoms: Mapping[Term, int] = {term: atom for each in answers for term, atom in each}
        for term, value in evidence:
            yield f"evidence({self._names[atoms[term]]},{str(value).lower()}).{_remark(term)}"
        for term, atom in dict.fromkeys(answer for each in answers[:queries] for answer in each):
            yield f"query({self._names[atom]}).{_remark(term)}"

    def _choice(self, choice: int, rules: list[Rule]) -> Iterator[str]:
        """Yield one annotated disjunction if the rules allow, and otherwise a named draw."""
        program = self._grounding.program
        chances = program.distributions[program.choices[choice].distribution].probabilities
        outcomes = sorted({rule.outcome for rule in rules})
        if len(outcomes) == len(rules) and len({rule.body for rule in rules}) == 1:
            heads = {rule.outcome: self._names[rule.head] for rule in rules}
            body, rules = rules[0].body, []
        else:
            heads, body = {each: f"{self._aux}({choice},{each})" for each in outcomes}, ()
        annotated = [f"{_number(chances[each - 1])}::{heads[each]}" for each in outcomes]
        yield self._clause("; ".join(annotated), body)
        for rule in rules:
            yield self._clause(self._names[rule.head], rule.body, heads[rule.outcome])

    def _clause(self, head: str, body: Sequence[int], *more: str) -> str:
        goals = [self._names[each] if each >= 0 else f"\\+{self._names[~each]}" for each in body]
        return f"{head} :- {', '.join([*goals, *more])}." if goals or more else f"{head}."


def _can_be_head(term: Term) -> bool:
    if term is None or not is_ground(term) or indicator(term) in _RESERVED:
        return False
    return indicator(term)[0][:1].isalnum()


def _remark(term: Term) -> str:
    return "" if _can_be_head(term) else f"  % {term_key(term)}"


def _number(chance: Probability) -> str:
    """Return a decimal if that is exact, and otherwise a fraction."""
    decimal = repr(float(chance))
    return decimal if type(chance)(decimal) == chance else str(chance)
