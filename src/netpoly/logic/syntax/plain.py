"""Ground clauses over plain atoms and numbers, which patterns read far faster than the parser.

Most of a large file is these. What does not match goes to the parser, which gives the same terms.
The patterns for large files are left to `re` to compile on first use.
"""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat

from netpoly.logic.syntax.tokens import CONSTANT, DECIMAL, FLAT, FULL_STOP, WORD, Constants
from netpoly.logic.terms import Indicator, Term, chain_of, compound

MOST_IN_RUN = 1024
"""Facts whose clauses are made together, once any of them is needed."""

_ATOM = rf"(?:{FLAT}|[a-z]\w*+)"
_CHANCE = r"(?:0(?:\.[0-9]++)?+|1(?:\.0++)?+|[0-9](?:\.[0-9]++)?+[eE]-(?:0?[1-9]|[1-9][0-9]))"
_LITERAL = rf"(?:\\\+ *+)?{_ATOM}"

FACT = re.compile(
    rf"\s*+((?:({DECIMAL}) *:: *)?(?:({WORD})\()?({FLAT})(?(3)(?:,({CONSTANT}))?\))"
    rf"(?: *: *({DECIMAL}))?){FULL_STOP}"
)
RULE = (
    rf"\s*+((?:({DECIMAL}) *:: *)?({_ATOM})((?:\s*+;\s*+{DECIMAL} *:: *{_ATOM})*+)"
    rf"(?:\s*+:-\s*+({_LITERAL})((?:\s*+,\s*+{_LITERAL})*+))?){FULL_STOP}"
)
_FURTHER_HEAD = rf"({DECIMAL}) *:: *({_ATOM})"

_RUNS = [
    rf"(?:\s*+{fact}{FULL_STOP}){{0,{MOST_IN_RUN}}}+"
    for fact in (rf"(?:{_CHANCE} *+:: *+)?+{FLAT}", rf"{FLAT}(?: *+: *+{_CHANCE})?")
]
_NAME_AND_ARGUMENTS = re.compile(r"([a-z]\w*+)\(([^)]*+)")
_ROW = rf"\s*+((?:([0-9][^: ]*+)[ :]++)?+[^)]*+\)[ :]*+({DECIMAL})?)\."


def fact_term(match: re.Match[str], constants: Constants) -> Term:
    """Return the term that `FACT` matched."""
    _, before, wrapper, flat, extra, after = match.groups()
    term = constants.flat(flat)
    if wrapper:
        term = (wrapper, term, constants[extra]) if extra else (wrapper, term)
    term = (":", term, constants[after]) if after else term
    return ("::", constants[before], term) if before else term


def rule_term(match: re.Match[str], constants: Constants) -> Term:
    """Return the term that `RULE` matched."""
    _, chance, atom, heads, literal, literals = match.groups()
    head = _literal(atom, constants)
    head = ("::", constants[chance], head) if chance else head
    if heads:
        pairs = re.findall(_FURTHER_HEAD, heads)
        further = [compound("::", constants[p], _literal(each, constants)) for p, each in pairs]
        head = chain_of(";", [head, *further])
    if not literal:
        return head
    body = _literal(literal, constants)
    if literals:
        further = [_literal(each, constants) for each in re.findall(_LITERAL, literals)]
        body = chain_of(",", [body, *further])
    return ":-", head, body


def _literal(spelling: str, constants: Constants) -> Term:
    if spelling[0] == "\\":
        return compound("\\+", _literal(spelling[2:].lstrip(), constants))
    return constants.flat(spelling) if spelling[-1] == ")" else constants[spelling]


def end_of_run(content: str, start: int, *, is_suffixed: bool) -> int:
    """Return the end of some flat facts in one notation, with no probability out of range."""
    match = re.compile(_RUNS[is_suffixed]).match(content, start)
    return match.end() if match else start


def run_rows(content: str, start: int, end: int) -> Iterator[tuple[str | None, tuple[int, int]]]:
    """Yield the probability of each fact of a run, if it has one, and where the fact is."""
    rows = re.compile(_ROW).finditer(content, start, end)
    return ((row[2] or row[3], row.span(1)) for row in rows)


def run_heads(
    content: str, start: int, end: int
) -> Iterator[tuple[Indicator, Sequence[int], list[Term]]]:
    """Yield each predicate of a run, with the places of its facts there and their heads."""
    names, arguments = zip(*_NAME_AND_ARGUMENTS.findall(content, start, end), strict=True)
    commas = list(map(str.count, arguments, repeat(",")))
    if len(set(names)) == 1 == len(set(commas)):
        yield (names[0], commas[0] + 1), range(len(names)), _heads(names[0], arguments)
        return
    places = defaultdict(list)
    for place, shape in enumerate(zip(names, commas, strict=True)):
        places[shape].append(place)
    for (name, count), own in places.items():
        yield (name, count + 1), own, _heads(name, [arguments[place] for place in own])


def _heads(name: str, arguments: Sequence[str]) -> list[Term]:
    words = ",".join(arguments).replace(" ", "").split(",")
    arity = len(words) // len(arguments)
    columns = [_column(words[place::arity]) for place in range(arity)]
    return list(zip(repeat(sys.intern(name)), *columns))


def _column(words: list[str]) -> Iterable[Term]:
    if min(words) >= "a":
        return words
    return map(int if "".join(words).isdigit() else Constants().__getitem__, words)
