"""Prolog text as a stream of terms with positions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from netpoly import files
from netpoly.errors import InputError, Position
from netpoly.logic.syntax import plain
from netpoly.logic.syntax.operators import STANDARD, TOP_PRIORITY, Operators
from netpoly.logic.syntax.parser import Parser, Span
from netpoly.logic.syntax.tokens import (
    END,
    END_OF_TEXT,
    LAYOUT,
    Constants,
    Text,
    Token,
    sentence_tokens,
)
from netpoly.logic.terms import Term, list_items, operands

SEPARATOR = "---"
"""The term of a line that ends an example in an evidence file."""

_SEPARATOR_LINE = re.compile(rf"{LAYOUT}(---[^\r\n]*)")
_FACTS_BEFORE_RUN = 8
_LARGE = 4096
"""Characters from which more patterns repay their compilation."""


@dataclass(slots=True, eq=False)
class Sentence:
    """A term up to its full stop.

    Attributes:
        variables: The name of each variable, by index.
        spans: Those of `Parser`; None for a plain clause, which is no directive.
    """

    term: Term
    variables: tuple[str, ...]
    text: Text
    start: int
    end: int
    spans: Mapping[int, Span] | None = None

    @property
    def position(self) -> Position:
        """Where the sentence starts."""
        return self.text.position(self.start)


class Run(Sentence):
    """Many flat facts in one notation, which are not read yet. The term is that of the first."""

    __slots__ = ()

    def sentences(self) -> Iterator[Sentence]:
        """Yield the facts one by one."""
        text, constants = self.text, Constants()
        for fact in plain.FACT.finditer(text.content, self.start, self.end):
            yield Sentence(plain.fact_term(fact, constants), (), text, *fact.span(1))


@dataclass(slots=True, eq=False)
class Unreadable(Sentence):
    """A rule or directive with a syntax error, such as one in a library's own operators.

    It may be skipped where nothing needs it. The term is the name with which it starts.
    """

    error: InputError | None = None


def read_file(path: files.PathLike) -> Iterator[Sentence]:
    """Yield the sentences of a file."""
    return parse_sentences(files.read_text(path), str(path))


def parse_sentences(
    content: str, name: str = "<text>", *, separators: bool = False
) -> Iterator[Sentence]:
    """Yield the sentences of some text, and with `separators` its lines that start with `---`."""
    return sentences(Text(name, content), Operators(), separators=separators)


def sentences(
    text: Text, operators: Operators, *, separators: bool = False, whole: bool = False
) -> Iterator[Sentence]:
    """Yield the sentences of a text, adding the operators that it declares to `operators`.

    For a `whole` program, one of them may be a `Run` or `Unreadable`.
    """
    content, constants, offset, facts = text.content, Constants(), 0, 0
    rules = re.compile(plain.RULE) if len(content) >= _LARGE else None
    while True:
        if fact := plain.FACT.match(content, offset):
            term, start = plain.fact_term(fact, constants), fact.start(1)
            offset, facts = fact.end(), facts + 1
            if whole and rules and facts > _FACTS_BEFORE_RUN:
                end, facts = plain.end_of_run(content, start, is_suffixed=term[0] == ":"), 0
                if end > offset:
                    offset = end
                    yield Run(term, (), text, start, end)
                    continue
            yield Sentence(term, (), text, start, offset - 1)
            continue
        facts = 0
        if rules and (rule := rules.match(content, offset)):
            offset = rule.end()
            yield Sentence(plain.rule_term(rule, constants), (), text, rule.start(1), offset - 1)
        elif separators and (line := _SEPARATOR_LINE.match(content, offset)):
            offset = line.end()
            yield Sentence(SEPARATOR, (), text, *line.span(1))
        else:
            tokens = sentence_tokens(text, offset, constants, operators)
            if tokens[0][0] == END_OF_TEXT:
                return
            offset = tokens[-1][3]
            yield _parsed(text, tokens, operators, whole)


def _parsed(text: Text, tokens: list[Token], operators: Operators, whole: bool) -> Sentence:
    parser, start = Parser(text, tokens, operators), tokens[0][2]
    try:
        term = parser.parse()
    except InputError as error:
        kind, _, end, _ = tokens[-1]
        if not (whole and kind == END and _may_skip(text.content[start:end])):
            raise
        name = first[0] if isinstance(first := tokens[0][1], tuple) else str(first)
        return Unreadable(name, (), text, start, end, None, error)
    end = tokens[-2][3]
    if tokens[-1][0] != END:
        raise text.syntax_error("the last clause does not end with a full stop", end)
    sentence = Sentence(term, tuple(parser.names), text, start, end, parser.spans)
    match term:
        case (":-", goals):
            for goal in operands(goals, ","):
                _declare_operators(goal, sentence, operators)
    return sentence


def _may_skip(written: str) -> bool:
    """Return whether some text is one rule or directive, and says nothing about the model."""
    needed = r"\n[\w:']|\b(?:query|evidence|utility|unknown|op|if|endif|(?:set|begin|end)_\w+)\b"
    return bool(re.search(":-|-->", written)) and not re.search(needed, written)


def parse_term(written: str, operators: Operators = STANDARD) -> Term:
    """Return the one term of some text, such as a goal. A full stop after it is optional."""
    return parse_sentence(written, operators).term


def parse_sentence(written: str, operators: Operators = STANDARD) -> Sentence:
    """Return the one term of some text, with the names of its variables and its spans."""
    text = Text("", written)
    try:
        tokens = sentence_tokens(text, 0, Constants(), operators)
        parser = Parser(text, tokens, operators)
        term = parser.parse()
    except InputError as error:
        raise InputError(f"cannot read {written!r}: {error.cause}") from None
    if written[tokens[-1][3] :].strip():
        raise InputError(f"cannot read {written!r}: text follows the full stop")
    return Sentence(term, tuple(parser.names), text, 0, tokens[-2][3], parser.spans)


def _declare_operators(goal: Term, sentence: Sentence, operators: Operators) -> None:
    match goal:
        case ("use_module", ("library", "collect")):
            operators.define(700, "yfx", "=>")
        case ("op", priority, kind, names):
            listed = list_items(names) or [names]
            if not (
                priority in range(TOP_PRIORITY + 1)
                and kind in Operators.KINDS
                and all(isinstance(name, str) for name in listed)
            ):
                raise InputError(
                    f"op/3 needs a priority up to {TOP_PRIORITY}, one of "
                    f"{', '.join(Operators.KINDS)}, and names",
                    sentence.position,
                )
            for name in listed:
                operators.define(priority, kind, name)
