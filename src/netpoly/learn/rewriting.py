"""A program's text with learned numbers in place of its annotations, and all else as it was."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from netpoly.arrays import FloatArray
from netpoly.learn.clauses import ClauseParameters, Entry
from netpoly.logic.clauses import Clause
from netpoly.logic.distributions import varying_terms
from netpoly.logic.syntax.tokens import LAYOUT, VARIABLE, Constants, Text, sentence_tokens
from netpoly.logic.syntax.writer import term_text
from netpoly.logic.terms import Term, Var, variables_of

_Edit = tuple[int, int, str]
_NEXT = re.compile(rf"{LAYOUT}(.?)")
_NEARLY_CERTAIN = 1e-6  # "no head" is what the heads leave, so rounding them could wipe it out
_NEGLIGIBLE = 1e-300  # Prolog systems refuse to read numbers that underflow


def learned_text(text: Text, clauses: ClauseParameters, values: FloatArray) -> str:
    """Return the content of a program's file, with a clause repeated for each value of its key."""
    edits = []
    for clause, entries in groupby(clauses.entries(), key=lambda entry: entry.clause):
        spans = list(zip(clause.annotation_spans(), clauses.is_free(clause), strict=True))
        copies = []
        for entry in entries:
            no_head, *heads = values[entry.slots].tolist()
            digits = 17 if 0 < no_head < _NEARLY_CERTAIN else 12
            numbers = [
                (start, end, _number(head, digits))
                for ((start, end), free), head in zip(spans, heads, strict=True)
                if free
            ]
            own = [*numbers, *_bindings(text, entry, numbers)]
            copies.append(_edited(text.content, own, clause.start, clause.end))
        edits.append((clause.start, clause.end, _separator(text, clause).join(copies)))
    return _edited(text.content, edits, 0, len(text.content))


def _number(probability: float, digits: int) -> str:
    return repr(float(f"{probability:.{digits}g}") if probability > _NEGLIGIBLE else 0.0)


def _edited(content: str, edits: Iterable[_Edit], start: int, end: int) -> str:
    pieces: list[str] = []
    for first, last, replacement in sorted(edits):
        pieces += content[start:first], replacement
        start = last
    return "".join(pieces) + content[start:end]


def _bindings(text: Text, entry: Entry, taken: Sequence[_Edit]) -> list[_Edit]:
    """Return the edits that put the values of a key in place of its variables."""
    if not entry.key:
        return []
    clause = entry.clause
    spelt = {
        clause.variables[variable.index]: term_text(value, priority=0)
        for pattern, whole in zip(varying_terms(clause), entry.values, strict=True)
        for variable, value in _matches(pattern, whole)
    }
    return [
        (start, end, spelt[name])
        for kind, name, start, end in sentence_tokens(text, clause.start, Constants())
        if kind == VARIABLE and end <= clause.end and name in spelt and name != "_"
        if not any(first <= start < last for first, last, _ in taken)
    ]


def _matches(pattern: Term, value: Term) -> Iterable[tuple[Var, Term]]:
    """Yield what each variable of a pattern is in an instance, unless that is still open."""
    if isinstance(pattern, Var) and not variables_of(value):
        yield pattern, value
    elif isinstance(pattern, tuple):
        for parts in zip(pattern[1:], value[1:], strict=True):
            yield from _matches(*parts)


def _separator(text: Text, clause: Clause) -> str:
    """Return what goes between copies of a clause, which may be an item of cplint's `in([..])`."""
    newline = "\r\n" if "\r\n" in text.content else "\n"
    following = _NEXT.match(text.content, clause.end)
    closing = following[1] if following else "."
    return {".": ".{}", ")": "),{}("}.get(closing, ",{}").format(newline)
