"""Operator-precedence parsing of one sentence, with an explicit stack."""

from __future__ import annotations

from typing import NamedTuple

from netpoly.errors import InputError
from netpoly.logic.syntax.operators import ARGUMENT_PRIORITY, RENAMING, TOP_PRIORITY, Operators
from netpoly.logic.syntax.tokens import END, END_OF_TEXT, NAME, QUOTED, VALUE, VARIABLE, Text, Token
from netpoly.logic.terms import NIL, Term, chain_of, compound, make_list, real, variable

AGGREGATE = "$aggregate"
_OPERATOR, _ARGUMENTS, _TAIL = "operator", "arguments", "tail"
_CLOSERS = {_ARGUMENTS: ")", "(": ")", "[": "]", _TAIL: "]", "{": "}"}
_NO_OPERAND = {",", ")", "]", "}", "|", END, END_OF_TEXT}
_CLAUSE_OPERATORS = {":-", "<-", ";", ":", "::"}


class Span(NamedTuple):
    """Where the two operands of an infix term are written."""

    start: int
    left_end: int
    right_start: int
    end: int


class Parser:
    """Reads one term from its tokens.

    Attributes:
        names: The name of each variable, by index.
        spans: By `id`, where the terms that may be clauses or annotated heads are written.
    """

    def __init__(self, text: Text, tokens: list[Token], operators: Operators) -> None:
        self.names: list[str] = []
        self.spans: dict[int, Span] = {}
        self._text = text
        self._tokens = tokens
        self._operators = operators
        self._next = 0
        self._indexes: dict[str, int] = {}
        self._limit = TOP_PRIORITY
        self._in_list = False
        # Unfinished terms: kind, parts so far, start, own priority, the index of the token that
        # opened it, and the limit and `_in_list` to go back to.
        self._open: list[tuple[str, list[Term], int, int, int, int, bool]] = []

    def parse(self) -> Term:
        """Return the term that all tokens but the last spell."""
        tokens = self._tokens
        while True:
            start, priority = tokens[self._next][2], 0
            term = self._operand()
            while term is not None and not self._infix(term, start, priority):
                if not self._open:
                    if self._next != len(tokens) - 1:
                        raise self._unexpected("an operator or a full stop")
                    return term
                start, priority = self._open[-1][2:4]
                term = self._reduce(term)

    def _begin(self, kind: str, parts: list[Term], start: int, priority: int, limit: int) -> None:
        self._open.append(
            (kind, parts, start, priority, self._next - 1, self._limit, self._in_list)
        )
        self._limit = limit
        if kind is not _OPERATOR:
            self._in_list = kind in (_ARGUMENTS, "[")

    def _operand(self) -> Term | None:
        """Return a whole operand, or open a term and return None."""
        kind, value, start, end = self._tokens[self._next]
        if kind in _NO_OPERAND:
            raise self._unexpected("a term")
        self._next += 1
        if kind == VALUE:
            return value
        following = self._tokens[self._next]
        if following[0] == "{" and following[2] == end and (kind == VARIABLE or value.isalnum()):
            # SWI-Prolog's dict, which is read only so that the text around it can be
            tag = self._variable(value) if kind == VARIABLE else value
            self._begin(_OPERATOR, ["dict", tag], start, 0, 0)
            return None
        if kind == VARIABLE:
            return self._variable(value)
        if kind in (NAME, QUOTED):
            if following[0] == "(" and following[2] == end:
                self._next += 1
                self._begin(_ARGUMENTS, [value], start, 0, TOP_PRIORITY)
                return None
            if following[1] == "<" and (aggregate := self._aggregate(value)):
                return aggregate
            return self._after_name(value, start, end) if kind == NAME else value
        if kind != "(" and following[0] == _CLOSERS[kind]:
            self._next += 1
            return NIL if kind == "[" else "{}"
        self._begin(kind, [], start, 0, TOP_PRIORITY)
        return None

    def _variable(self, name: str) -> Term:
        index = self._indexes.get(name)
        if index is None:
            index = len(self.names)
            self.names.append(name)
            if name != "_":
                self._indexes[name] = index
        return variable(index)

    def _aggregate(self, name: str) -> Term | None:
        """Read ProbLog's `avg<X>` as a last argument, where it is no comparison."""
        match self._tokens[self._next + 1 : self._next + 4]:
            case [(kind, value, _, _), (_, ">", _, _), (")", _, _, _)] if kind == VARIABLE:
                self._next += 3
                return compound(AGGREGATE, name, self._variable(value))
        return None

    def _after_name(self, name: str, start: int, end: int) -> Term | None:
        """Read a name as a sign, a prefix operator or an atom."""
        operator = self._operators.prefix.get(name)
        kind, value, following_start, _ = self._tokens[self._next]
        if operator is None or kind in _NO_OPERAND:
            return name
        if name == "-" and following_start == end and isinstance(value, int | float):
            self._next += 1
            return real(-value) if isinstance(value, float) else -value
        is_infix = kind == NAME and value in self._operators.infix
        is_declaration = name.isalpha() and operator.priority > ARGUMENT_PRIORITY  # as in `table-1`
        if is_infix and (is_declaration or value == ":-" or value not in self._operators.prefix):
            return name
        priority = min(operator.priority, self._limit)  # lenient, for `0.5::\+a` and `X = \+a`
        self._begin(_OPERATOR, [name], start, priority, min(operator.right, priority))
        return None

    def _infix(self, left: Term, start: int, priority: int) -> bool:
        """Open an infix term if an operator that may take `left` comes next."""
        kind, name, _, _ = self._tokens[self._next]
        if kind != NAME and (self._in_list or kind not in (",", "|")):
            return False
        operator = self._operators.infix.get(name) or RENAMING.get(name)
        if operator is None or operator.priority > self._limit or priority > operator.left:
            return False
        self._next += 1
        parts = [";" if name == "|" else name, left]
        self._begin(_OPERATOR, parts, start, operator.priority, operator.right)
        return True

    def _reduce(self, term: Term) -> Term | None:
        """Give the innermost open term a part. Return it if that completes it."""
        kind, parts, start, _, opener, limit, in_list = self._open[-1]
        tokens = self._tokens
        if kind is _OPERATOR:
            term = compound(*parts, term)
            if len(parts) == 2 and parts[0] in _CLAUSE_OPERATORS:
                self.spans[id(term)] = Span(
                    start, tokens[opener - 1][3], tokens[opener + 1][2], tokens[self._next - 1][3]
                )
        else:
            mark = tokens[self._next][0]
            if (mark == "," and kind in (_ARGUMENTS, "[")) or (mark == "|" and kind == "["):
                self._next += 1
                parts.append(term)
                if mark == "|":
                    self._open[-1] = (_TAIL, *self._open[-1][1:])
                return None
            if mark != _CLOSERS[kind]:
                raise self._unexpected(f"an operator or {_CLOSERS[kind]!r}")
            self._next += 1
            if kind is _ARGUMENTS and parts[0] == "\\+" and tokens[opener - 1][0] == NAME:
                parts, term = parts[:1], chain_of(",", [*parts[1:], term])  # ProbLog's `\+(a,b)`
            term = _closed(kind, parts, term)
        self._open.pop()
        self._limit, self._in_list = limit, in_list
        return term

    def _unexpected(self, expected: str) -> InputError:
        kind, _, start, end = self._tokens[self._next]
        found = repr(self._text.content[start : min(end, start + 40)])
        if kind == END_OF_TEXT:
            found = "the end of the text"
            start = self._tokens[self._next - 1][3] if self._next else start
        return self._text.syntax_error(f"expected {expected}, found {found}", start)


def _closed(kind: str, parts: list[Term], last: Term) -> Term:
    if kind is _ARGUMENTS:
        return compound(*parts, last)
    if kind == "[":
        return make_list([*parts, last])
    if kind is _TAIL:
        return make_list(parts, last)
    return last if kind == "(" else compound("{}", last)
