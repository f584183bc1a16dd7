"""Terms as text that reads back as the same term."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

from netpoly.logic.syntax.operators import ARGUMENT_PRIORITY, STANDARD, TOP_PRIORITY
from netpoly.logic.terms import CONS, NIL, Indicator, String, Term, Var, split_list

_Piece: TypeAlias = str | tuple[Term, int]
"""Finished text, or a term and the highest priority that it may have without brackets."""

_PLAIN = frozenset({str, int})
_SPACED = {":-", "<-", "->", "*->", "=>", "-->"}
_ESCAPES = {code: f"\\x{code:x}\\" for code in (*range(32), 127)} | {
    ord("\\"): "\\\\",
    ord("\n"): "\\n",
    ord("\t"): "\\t",
}


def term_key(term: Term) -> str:
    """Return the text by which results name a term. It has no spaces outside of quotes."""
    if type(term) is tuple and term[0][:1].isalpha() and _PLAIN.issuperset(map(type, term)):
        name, *arguments = [atom_text(part) if type(part) is str else repr(part) for part in term]
        return f"{name}({','.join(arguments)})"
    return _write(term, (), TOP_PRIORITY, spaced=False)


def term_text(term: Term, names: Sequence[str] = (), priority: int = TOP_PRIORITY) -> str:
    """Return a term as people write it, in brackets if its operator is above `priority`."""
    return _write(term, names, priority, spaced=True)


def brief(term: Term, names: Sequence[str] = ()) -> str:
    """Return a term for a message, cut short if it is long."""
    text = term_text(term, names)
    return text if len(text) <= 80 else f"{text[:77]}..."


def indicator_text(predicate: Indicator) -> str:
    """Return `name/arity`."""
    name, arity = predicate
    return f"{name if name in STANDARD.infix else atom_text(name)}/{arity}"


@lru_cache(maxsize=4096)
def atom_text(name: str) -> str:
    """Return an atom, in quotes unless it needs none."""
    is_word = re.fullmatch(r"\w+", name) and name[0].islower()
    return name if is_word or name in (NIL, "!", "{}") else _quoted(name, "'")


def _quoted(content: str, quote: str) -> str:
    return quote + content.translate(_ESCAPES).replace(quote, f"\\{quote}") + quote


def _write(term: Term, names: Sequence[str], priority: int, *, spaced: bool) -> str:
    written: list[str] = []
    pending: list[_Piece] = [(term, priority)]
    while pending:
        piece = pending.pop()
        if isinstance(piece, str):
            written.append(piece)
        elif isinstance(piece[0], tuple):
            pending.extend(reversed(_pieces(*piece, spaced=spaced)))
        else:
            written.append(_constant(piece[0], names))
    return "".join(written)


def _constant(term: Term, names: Sequence[str]) -> str:
    if type(term) is str:
        return atom_text(term)
    if type(term) is Var:
        return names[term.index] if term.index < len(names) else f"X{term.index + 1}"
    return _quoted(term.text, '"') if type(term) is String else repr(term)


def _pieces(term: Term, limit: int, *, spaced: bool) -> list[_Piece]:
    name = term[0]
    if name == CONS and len(term) == 3:
        items, tail = split_list(term)
        rest: list[_Piece] = [] if tail == NIL else ["|", (tail, ARGUMENT_PRIORITY)]
        return ["[", *_arguments(items), *rest, "]"]
    pieces: list[_Piece]
    if len(term) == 3 and name in STANDARD.infix and name != "|" and (spaced or not name.isalpha()):
        operator = STANDARD.infix[name]
        mark = f" {name} " if spaced and (name.isalpha() or name in _SPACED) else name
        mark = f"{name} " if spaced and name in ",;" else mark
        is_symbol = mark[-1] not in " ,;"
        pieces = [*_operand(term[1], operator.left, False), mark]
        pieces += _operand(term[2], operator.right, is_symbol)
    elif len(term) == 2 and name in ("\\+", "-") and _is_word(term[1]):
        operator = STANDARD.prefix[name]
        pieces = [name, (term[1], operator.right)]
    else:
        functor = name if name in ("\\+", "-") and len(term) == 2 else _quoted(name, "'")
        functor = atom_text(name) if name[:1].isalpha() else functor
        return [functor, "(", *_arguments(term[1:]), ")"]
    return ["(", *pieces, ")"] if operator.priority > limit else pieces


def _arguments(terms: Sequence[Term]) -> list[_Piece]:
    pieces: list[_Piece] = []
    for term in terms:
        pieces += ",", (term, ARGUMENT_PRIORITY)
    return pieces[1:]


def _operand(term: Term, limit: int, after_symbol: bool) -> list[_Piece]:
    """Bracket an operand that would be read as an operator, or would fuse with the one before."""
    first = term
    while after_symbol and isinstance(first, tuple) and _is_infix(first):
        first = first[1]
    if isinstance(first, tuple):
        is_signed = first[0] in ("\\+", "-")
    else:
        is_signed = isinstance(first, int | float) and repr(first)[0] == "-"
    if (after_symbol and is_signed) or (type(term) is str and term in STANDARD.prefix):
        return ["(", (term, TOP_PRIORITY), ")"]
    return [(term, limit)]


def _is_infix(term: Term) -> bool:
    return len(term) == 3 and term[0] in STANDARD.infix


def _is_word(term: Term) -> bool:
    """Return whether a term can follow a prefix operator with no space or bracket."""
    name = term[0] if isinstance(term, tuple) else term
    if type(name) is Var:
        return True
    is_operator = name in STANDARD.infix or name in STANDARD.prefix
    return type(name) is str and name[:1].isalpha() and not is_operator
