"""Cutting Prolog text into tokens."""

from __future__ import annotations

import math
import re
import sys
from bisect import bisect_right
from functools import cached_property
from typing import TypeAlias

from netpoly import limits
from netpoly.errors import InputError, LimitExceeded, Position
from netpoly.logic.syntax.operators import Operators
from netpoly.logic.terms import String, Term, real

Token: TypeAlias = tuple[str, Term, int, int]
"""A kind, a value, a start and an end. Punctuation is its own kind."""

NAME, QUOTED, VALUE, VARIABLE, END, END_OF_TEXT = "name", "quoted", "value", "var", "end", "eof"

DECIMAL = r"[0-9]{1,18}+(?:\.[0-9]++)?+(?:[eE][+-]?[0-9]{1,2}+)?+"
WORD = r"(?!(?:is|mod|rem|div|xor)\()[a-z]\w*+"
CONSTANT = rf"\ *+(?:[a-z]\w*+|-?{DECIMAL})"
FLAT = rf"{WORD}\({CONSTANT}(?:,{CONSTANT})*+\)"
"""A compound of plain atoms and numbers. Most of a large file is these, so each is one token."""

LAYOUT = r"(?:\s++|%[^\r\n]*+|/\*(?s:.*?)\*/)*+"
FULL_STOP = r"\.(?=\s|%|/\*|\Z)"
_SYMBOLS = r"(?:[-+*/\\^<>=~:?@#&$]|\.(?![0-9])|(?<=\.)\.)++"  # but for the point of `P>.5`
_SIGNED = re.compile(r"(.+?)(-|\\?\+)")
_CLOSING = re.compile(rf"{LAYOUT}[,)\]]")
_TOKEN = re.compile(
    rf"""{LAYOUT}(?:
      (?P<flat>{FLAT})
    | (?P<word>[^\W\d]\w*)
    | (?P<punctuation>[,()\[\]{{}}|])
    | (?P<end>{FULL_STOP})
    | (?P<code>0'(?:\\x?[0-9a-fA-F]+\\|\\.|''|[^\\]))
    | (?P<number>0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+|[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?)
    | (?P<name>[!;]|(?!/\*){_SYMBOLS})
    | (?P<quoted>'(?:[^'\\\n]|\\x?[0-9a-fA-F]+\\|\\(?s:.)|'')*+')
    | (?P<string>"(?:[^"\\]|\\x?[0-9a-fA-F]+\\|\\(?s:.)|"")*+")
    | (?P<eof>\Z)
    | (?P<stray>/\*|.)
    )""",
    re.VERBOSE,
)
_CODE_POINT = r"(?:10|0?[0-9a-fA-F])?[0-9a-fA-F]{1,4}"
_ESCAPE = rf"\\x({_CODE_POINT})\\|\\([0-7]{{1,6}})\\|\\u([0-9a-fA-F]{{4}})|\\((?s:.))|"
_ESCAPED = dict(zip("abefnrstv0", "\a\b\x1b\f\n\r \t\v\0", strict=True)) | {"\n": ""}
_UNCLOSED = {"/*": "comment", "'": "quoted atom", '"': "string"}


class Text:
    """A file's name and content."""

    def __init__(self, name: str, content: str) -> None:
        self.name = name
        self.content = content

    def position(self, offset: int) -> Position:
        """Return the line and column of a character."""
        line = bisect_right(starts := self._line_starts, offset)
        return tuple.__new__(Position, (self.name, line, offset - starts[line - 1] + 1))

    def syntax_error(self, cause: str, offset: int) -> InputError:
        """Return the error for bad syntax at a character."""
        return InputError(f"syntax error: {cause}", self.position(offset))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *map(re.Match.end, re.finditer(r"\r\n?|\n", self.content))]


class Constants(dict[str, Term]):
    """The atom or number for each spelling met so far, so that equal ones are one object."""

    def __missing__(self, spelling: str) -> Term:
        bare = spelling.lstrip()
        value = self[spelling] = bare if bare[0] >= "a" else number(bare)
        return value

    def flat(self, spelling: str) -> Term:
        """Return the compound that matched `FLAT`."""
        return tuple(map(self.__getitem__, spelling[:-1].replace("(", ",").split(",")))


def number(spelling: str) -> int | float:
    """Return the number that a token spells, or raise ValueError."""
    if spelling.lstrip("-").isdigit():
        return int(spelling)
    return int(spelling, 0) if spelling[:2] in ("0x", "0o", "0b") else real(float(spelling))


def sentence_tokens(
    text: Text, offset: int, constants: Constants, operators: Operators
) -> list[Token]:
    """Return the tokens from an offset up to and including a full stop or the end of the text."""
    tokens: list[Token] = []
    for match in _TOKEN.finditer(text.content, offset):
        kind = match.lastgroup or ""
        spelling = match[kind]
        start, end = match.span(kind)
        if kind == "punctuation":
            tokens.append((spelling, spelling, start, end))
        elif kind == "flat":
            tokens.append((VALUE, constants.flat(spelling), start, end))
        elif kind == "word" and (spelling[0] == "_" or spelling[0].isupper()):
            tokens.append((VARIABLE, spelling, start, end))
        elif kind == "name" and spelling not in operators.infix:
            tokens += _symbols(spelling, start, text, operators)
        elif kind in ("word", "name"):
            tokens.append((NAME, sys.intern(spelling), start, end))
        elif kind in (END, END_OF_TEXT):
            tokens.append((kind, spelling, start, end))
            break
        else:
            value = _literal(kind, spelling, text, start)
            tokens.append((QUOTED if kind == QUOTED else VALUE, value, start, end))
    return tokens


def _symbols(spelling: str, start: int, text: Text, operators: Operators) -> list[Token]:
    """Read ProbLog's `X==-1` and `a:-\\+b`, which to Prolog have one unknown operator each."""
    end = start + len(spelling)
    if (signed := _SIGNED.fullmatch(spelling)) and spelling not in operators.prefix:
        name, sign = signed.groups()
        is_operator = name in operators.infix or name in operators.prefix
        if is_operator and not _CLOSING.match(text.content, end):
            return [(NAME, name, start, signed_at := end - len(sign)), (NAME, sign, signed_at, end)]
    return [(NAME, sys.intern(spelling), start, end)]


def _literal(kind: str, spelling: str, text: Text, start: int) -> Term:
    if kind == "number":
        if len(spelling) > limits.MAX_INTEGER_BITS // 4:
            cause = f"a number is over the limit of {limits.MAX_INTEGER_BITS // 4} digits"
            raise LimitExceeded(cause, text.position(start))
        value = number(spelling)
        if value == math.inf:
            raise text.syntax_error(f"the number {spelling} is too large", start)
        return value
    if kind == "code":
        return ord(_unescaped(spelling[2:], "'") or "\n")
    if kind == QUOTED:
        return _unescaped(spelling[1:-1], "'")
    if kind == "string":
        return String(_unescaped(spelling[1:-1], '"'))
    if spelling in _UNCLOSED:
        raise text.syntax_error(f"this {_UNCLOSED[spelling]} is never closed", start)
    raise text.syntax_error(f"unexpected character {spelling!r}", start)


def _unescaped(content: str, quote: str) -> str:
    def character(match: re.Match[str]) -> str:
        hexadecimal, octal, unicode, letter = match.groups()
        if letter:
            return _ESCAPED.get(letter, letter)
        if not (digits := hexadecimal or octal or unicode):
            return quote
        code = int(digits, 8 if octal else 16)
        return "\ufffd" if 0xD800 <= code <= 0xDFFF else chr(code)

    return re.sub(_ESCAPE + 2 * quote, character, content)
