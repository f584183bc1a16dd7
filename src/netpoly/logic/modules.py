"""Modules and their imports, in a program whose files all have one space of names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from netpoly.errors import InputError
from netpoly.logic.clauses import Clause
from netpoly.logic.database import QUESTIONS, Database, shadowed
from netpoly.logic.syntax.reader import Sentence
from netpoly.logic.syntax.tokens import Text
from netpoly.logic.syntax.writer import brief, indicator_text
from netpoly.logic.terms import (
    Indicator,
    Term,
    arguments_of,
    atom_of,
    indicator,
    is_callable,
    list_items,
    most_general,
)

_MOST_ARGUMENTS = 255  # since a short line could ask for a rule of any size


def renamed_imports(goal: Term, sentence: Sentence) -> Iterator[tuple[Clause, bool]]:
    """Yield a rule for each `p/1 as q` of a directive, with whether `p` is a library's."""
    if not is_callable(goal) or indicator(goal) != ("use_module", 2):
        return
    for item in list_items(goal[2]) or ():
        match item:
            case ("as", ("/", str(old), int(arity)), str(new)) if 0 <= arity <= _MOST_ARGUMENTS:
                head, body = most_general((new, arity)), most_general((old, arity))
                rule = Clause((head,), (), body, ("_",) * arity, -1, sentence.text, sentence.start)
                if new != old:
                    yield rule, is_callable(goal[1]) and indicator(goal[1]) == ("library", 1)
            case ("as", _, _):
                raise InputError(f"an import needs name/arity as name, not {brief(item)}")


def add_imports(database: Database, imports: Sequence[tuple[Clause, bool]]) -> None:
    """Add those rules. The program's own clauses for a new name win, as in ProbLog."""
    own = {*database.predicates, *[indicator(rule.heads[0]) for rule, _ in imports]}
    for rule, is_library in imports:
        if is_library and indicator(rule.body) in own:
            name = shadowed(indicator(rule.body)[0])
            rule = replace(rule, body=atom_of(name, *arguments_of(rule.body)))
        if indicator(rule.heads[0]) not in database:
            database.add(rule)


def require_distinct(clauses: Iterable[Clause], modules: Sequence[Text]) -> None:
    """Refuse a predicate with clauses in a module and elsewhere, which would be two predicates.

    The rules of renamed imports count as clauses.
    """
    homes: dict[Indicator, Text | None] = {}
    for clause in clauses:
        home = clause.text if clause.text in modules else None
        for key in map(indicator, clause.heads):
            if key not in QUESTIONS and homes.setdefault(key, home) is not home:
                raise InputError(
                    f"{indicator_text(key)} has clauses in a module, and another file defines or "
                    "imports that name too, which is not supported: rename one of them",
                    clause.position,
                )
