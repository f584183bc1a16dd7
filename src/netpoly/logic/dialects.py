"""Telling cplint's files from ProbLog's, and naming what neither reading supports."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from netpoly.errors import InputError, Position
from netpoly.logic.arithmetic import FUNCTIONS
from netpoly.logic.clauses import CONTINUOUS, written_heads
from netpoly.logic.options import Dialect
from netpoly.logic.syntax.reader import Sentence
from netpoly.logic.syntax.writer import brief
from netpoly.logic.terms import CONS, Term, Var, indicator, is_callable, list_items, operands

_LEARNING_DIRECTIVES = {"sc", "begin_in", "begin_bg", "set_sc", "slipcover"}
_CPLINT_DIRECTIVES = _LEARNING_DIRECTIVES | {
    *("pita", "mcintyre", "mc", "begin_lpad", "begin_plp", "set_pita", "set_sw", "action"),
    "mcaction",
}
_ANNOTATIONS = CONTINUOUS | {"+", "-", "*", "/", "**", "uniform", "discrete", "finite"}
_REFUSED_LIBRARIES = {"aproblog", "assert", "db", "nlp4plp", "record"}


def directive_names(sentence: Sentence) -> list[str]:
    """Return the names of a directive's goals, or for `use_module` those of the libraries."""
    names = []
    term = sentence.term
    if isinstance(term, tuple) and len(term) == 2 and term[0] == ":-":
        for goal in filter(is_callable, operands(term[1], ",")):
            match goal:
                case ("use_module", ("library", str(name)), *_):
                    names.append(name)
                case _:
                    names.append(indicator(goal)[0])
    return names


def detect(sentences: Sequence[Sentence]) -> Dialect:
    """Return the dialect that a file states last, or else the one whose notation it has."""
    has_scopes = False  # whose `scope:Goal` looks like an annotation
    for sentence in reversed(sentences):
        names = () if sentence.spans is None else directive_names(sentence)
        has_scopes |= "scope" in names
        if "set_netpoly" in names:
            for goal in reversed(operands(sentence.term[1], ",")):
                match goal:
                    case ("set_netpoly", "dialect", name):
                        return named(brief(name), sentence.position)
    return Dialect.CPLINT if not has_scopes and any(map(_is_cplint, sentences)) else Dialect.PROBLOG


def named(name: str, position: Position | None = None) -> Dialect:
    """Return the dialect with a name, in any letter case."""
    if str(name).lower() not in list(Dialect):
        cause = f"there is no dialect {name!r}; there are {' and '.join(Dialect)}"
        raise InputError(cause, position)
    return Dialect(name.lower())


def stated(content: str, dialect: Dialect) -> str:
    """Return a program's text with a last line that says how to read it."""
    newline = "\r\n" if "\r\n" in content else "\n"
    before = "" if content.endswith("\n") else newline
    return f"{content}{before}:- set_netpoly(dialect, {dialect}).{newline}"


def _is_cplint(sentence: Sentence) -> bool:
    """Return whether a sentence is one of cplint's directives, or has a `head:probability`."""
    term = sentence.term
    if sentence.spans is None:  # a plain clause
        return isinstance(term, tuple) and term[0] == ":"
    return not _CPLINT_DIRECTIVES.isdisjoint(directive_names(sentence)) or any(
        _is_annotated(head)
        for clause in listed_clauses(term, "in") or [term]
        for head in written_heads(clause)
    )


def is_learning(sentences: Iterable[Sentence]) -> bool:
    """Return whether a cplint file is one for learning."""
    return any(
        not _LEARNING_DIRECTIVES.isdisjoint(directive_names(sentence))
        or any(
            _is_annotated(head)
            for clause in listed_clauses(sentence.term, "in") or ()
            for head in written_heads(clause)
        )
        for sentence in sentences
        if sentence.spans is not None
    )


def has_examples(sentences: Iterable[Sentence]) -> bool:
    """Return whether a file has mega-examples, or says what they are about."""
    terms = (sentence.term for sentence in sentences)
    return any(isinstance(term, tuple) and term[0] in ("begin", "output") for term in terms)


def listed_clauses(term: Term, name: str) -> list[Term] | None:
    """Return the clauses of `in([...])` or `bg([...])`, or None for any other term."""
    is_wrapper = isinstance(term, tuple) and len(term) == 2 and term[0] == name
    return list_items(term[1]) if is_wrapper else None


def refuse_libraries(sentences: Iterable[Sentence]) -> None:
    """Refuse a program that loads a library of ProbLog's with syntax or semantics of its own."""
    names = {
        name: each for each in sentences if each.spans is not None for name in directive_names(each)
    }
    if _CPLINT_DIRECTIVES.isdisjoint(names):
        for name, sentence in names.items():
            if name in _REFUSED_LIBRARIES:
                raise InputError(f"ProbLog's library({name}) is not supported", sentence.position)


def _is_annotated(head: Term) -> bool:
    """Return whether a head is `atom:probability`, as opposed to ProbLog's `scope:atom`."""
    match head:
        case (":", _, int() | float() | Var() | ("t", Var() | float(), *_) | ("p", float())):
            return True
        case (":", _, ("t", (name, ("=", _, _), _), _, *_)) if name == CONS:
            return True
        case (":", _, (name, _, _, *_)) if name in _ANNOTATIONS:
            return True
        case (":", _, tuple(expression)):
            return indicator(expression) in FUNCTIONS[Dialect.CPLINT] and all(
                isinstance(part, int | float | tuple) for part in expression[1:]
            )
    return False
