"""DIMACS CNF, with weights in four syntaxes. It is written in the counting competition's.

| Syntax | Line | A literal with no weight |
|---|---|---|
| competition | `c p weight LITERAL W 0` | 1 - W if its negation has one, else 1 |
| 2020 competition | `w LITERAL W` | 1 |
| Cachet | `w VARIABLE P`, or -1 for 1 both ways | 1 - P, or 1/2 |
| miniC2D | `c weights W1 W-1 W2 W-2 ...` | there is none |
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from netpoly import limits
from netpoly.cnf.formula import Cnf, Weight
from netpoly.errors import InputError, LimitExceeded, Position, warn
from netpoly.files import PathLike, read_text, write_text

_NUMBER = re.compile(
    r"[-+]?(\d+/0*[1-9]\d*|(\d+(?:\.\d*)?|\.\d+)(?:e[-+]?(?P<power>\d+))?)", re.I | re.A
)
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_POWER_OF_TWO = re.compile(r"2(?:\*\*|\^)([0-9]{1,30})")
_MULTIPLIER = re.compile(r". MUST MULTIPLY BY\b|(?i:c must multiply by) [-+.\d]")  # and not prose
_HEADER = "`p cnf VARIABLES CLAUSES`"
_COMPETITION, _PLAIN, _MINIC2D = "c p weight", "w", "c weights"


def read_cnf(path: PathLike) -> Cnf:
    """Read a formula with its weights, and the variables to project on, if it has any."""
    return parse_cnf(read_text(path), str(path))


def parse_cnf(text: str, file: str = "<text>") -> Cnf:
    """Return the formula in a text."""
    reader = _CnfReader(file, has_plain_weights=bool(re.search(r"(?i)[\r\n][ \t]*w\s", text)))
    for number, line in numbered_lines(text):
        if line.startswith("%"):  # SATLIB's files end in "%" and a stray 0
            break
        reader.read(line, number)
    return reader.finish()


def parse_clauses(text: str, file: str) -> Cnf:
    """Return a formula for a job that does not count its models."""
    formula = parse_cnf(text, file)
    if formula.multiplier != 1:
        warn(f"{file}: `c MUST MULTIPLY BY` is for counts; this answers for the clauses alone")
    return formula


def write_cnf(path: PathLike, formula: Cnf) -> None:
    """Write a formula, with each name in a comment."""
    write_text(path, format_cnf(formula))


def format_cnf(formula: Cnf) -> str:
    """Return the text of a formula. Both literals of a weighted variable get a line."""
    weights, shown = formula.weights, formula.shown
    kind = f"{'' if shown is None else 'p'}{'' if weights is None else 'w'}mc"
    lines = [f"c t {kind}", f"p cnf {formula.variables} {len(formula)}"]
    for variable, name in formula.names.items():
        lines.append(f"c {variable} {name if name.isprintable() else ascii(name)}")
    if shown is not None:
        lines.append(" ".join(map(str, ["c p show", *sorted(shown), 0])))
    if weights is not None:
        for variable in sorted(set(map(abs, weights))):
            for literal in (variable, -variable):
                lines.append(f"c p weight {literal} {_format_weight(weights.get(literal, 1))} 0")
    lines += [" ".join(map(str, [*clause, 0])) for clause in formula.clauses()]
    if formula.multiplier != 1:
        lines.append(f"c MUST MULTIPLY BY {_format_multiplier(formula.multiplier)} 0")
    return "\n".join(lines) + "\n"


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, stripped, with their numbers."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if stripped := line.strip():
            yield number, stripped


def parse_weight(word: str, position: Position | None = None) -> Fraction:
    """Return a number such as 0.5, 1e-3 or 1/3, exactly."""
    match = _NUMBER.fullmatch(word) if len(word) <= limits.MAX_WEIGHT_DIGITS else None
    if match is None:
        raise InputError(f"expected a number like 0.5, 1e-3 or 1/3, found {word[:40]!r}", position)
    if int(match["power"] or 0) > limits.MAX_WEIGHT_DIGITS:
        limit = f"the limit of {limits.MAX_WEIGHT_DIGITS}"
        raise LimitExceeded(f"the exponent of {word[:40]} is over {limit}", position)
    return Fraction(word)


def parse_integers(words: list[str], position: Position) -> list[int]:
    """Return whole numbers, or name the word that is none."""
    for wrong in filterfalse(_INTEGER.fullmatch, words):
        raise InputError(f"expected a whole number, found {wrong[:40]!r}", position)
    return list(map(int, words))


def check_variable_count(variables: int, position: Position) -> None:
    """Refuse the header of a file with too many variables."""
    if variables < 0:
        raise InputError("the number of variables is negative", position)
    if variables > limits.MAX_BOOLEANS:
        limit = f"the limit of {limits.MAX_BOOLEANS:,}"
        raise LimitExceeded(f"{variables:,} variables are over {limit}", position)


def check_clause_count(declared: int, found: int, suspect: bool, header: Position) -> None:
    """Refuse fewer clauses than a header announces: the file may have been cut.

    More are common, as people append clauses. They are refused only if `suspect`: a clause is
    empty or has no end, which a stray 0 or a cut would explain as well.
    """
    cause = f"the header announces {declared} clauses, but the file has {found}"
    if found < declared or declared < 0:
        advice = "each clause must end in 0. If the file is whole, correct the header"
        raise InputError(f"{cause}; {advice}", header)
    if found > declared and suspect:
        raise InputError(f"{cause}, of which one is empty or does not end in 0", header)
    if found > declared:
        warn(f"{header}: {cause}; all are used")


def _parse_multiplier(words: list[str], position: Position) -> Fraction:
    """Return the number after `c MUST MULTIPLY BY`. Older versions of Arjun write it as 2**N."""
    if not words or words[1:] not in ([], ["0"]):
        raise InputError("a multiplier must be written `c MUST MULTIPLY BY NUMBER 0`", position)
    word = words[0]
    if power := _POWER_OF_TWO.fullmatch(word):
        check_variable_count(int(power[1]), position)
        return Fraction(1 << int(power[1]))
    if not (word.isascii() and word.isdigit()):
        return parse_weight(word, position)
    if len(word) > limits.MAX_MULTIPLIER_DIGITS:
        limit = f"the limit of {limits.MAX_MULTIPLIER_DIGITS:,} digits"
        raise LimitExceeded(f"the multiplier is over {limit}", position)
    return Fraction(Decimal(word))  # `int` refuses thousands of digits


def _format_multiplier(multiplier: Fraction) -> str:
    whole = multiplier.numerator
    if multiplier.denominator != 1:
        return _format_weight(multiplier)
    if whole > 2**64 and whole.bit_count() == 1:
        return f"2**{whole.bit_length() - 1}"
    return str(Decimal(whole))


def _format_weight(weight: Weight) -> str:
    if not isinstance(weight, Fraction):
        return repr(float(weight))
    context = Context(prec=limits.MAX_WEIGHT_DIGITS)
    decimal = context.divide(Decimal(weight.numerator), Decimal(weight.denominator))
    return str(weight if context.flags[Inexact] else decimal).lower()


class _WeightLine(NamedTuple):
    syntax: str
    words: list[str]
    position: Position


class _CnfReader:
    """Collects a file's lines. Weights may come before the header, so they wait for the end."""

    def __init__(self, file: str, has_plain_weights: bool) -> None:
        self.file, self.has_plain_weights = file, has_plain_weights
        self.header: Position | None = None
        self.kind, self.variables, self.declared = "", 0, 0
        self.declared_shown: int | None = None
        self.multiplier: Fraction | None = None
        self.numbers = array("q")
        self.weight_lines: list[_WeightLine] = []
        self.shown_lines: list[tuple[list[int], Position]] = []
        self.names: dict[int, str] = {}

    def read(self, line: str, number: int) -> None:
        words, position = line.split(), Position(self.file, number)
        keyword = words[0].lower()
        if keyword.startswith("c"):
            self._comment(words, position)
        elif keyword == "p":
            self._header(words, position)
        elif self.header is None:
            raise InputError(f"expected the header {_HEADER}, found {line[:40]!r}", position)
        elif keyword == _PLAIN:
            self.weight_lines.append(_WeightLine(_PLAIN, words[1:], position))
        elif keyword == "vp":
            self.shown_lines.append((parse_integers(words[1:], position), position))
        else:
            self.numbers.extend(self._in_range(parse_integers(words, position), position))

    def finish(self) -> Cnf:
        if self.header is None:
            raise InputError(f"there is no header {_HEADER}", Position(self.file))
        if unfinished := bool(self.numbers and self.numbers[-1] != 0):
            self.numbers.append(0)
        numbers = np.array(self.numbers, dtype=np.int64)
        ends = np.flatnonzero(numbers == 0)
        offsets, literals = np.append(0, ends - np.arange(len(ends))), numbers[numbers != 0]
        suspect = unfinished or not np.diff(offsets).all()
        # Some writers of Cachet's syntax count the `w` lines among the clauses.
        if suspect or self.declared != len(ends) + self._plain_weight_lines():
            check_clause_count(self.declared, len(ends), suspect, self.header)
        shown = {abs(v) for line in self.shown_lines for v in self._in_range(*line)} - {0}
        self._check_shown(len(shown) if self.shown_lines else None)
        units = set(literals[offsets[:-1][np.diff(offsets) == 1]].tolist())
        return Cnf(
            self.variables,
            offsets,
            literals,
            self._weights(units) if self.weight_lines else None,
            {v: name for v, name in self.names.items() if 0 < v <= self.variables},
            frozenset(shown) if self.shown_lines else None,
            Fraction(1) if self.multiplier is None else self.multiplier,
        )

    def _plain_weight_lines(self) -> int:
        return sum(line.syntax == _PLAIN for line in self.weight_lines)

    def _check_shown(self, found: int | None) -> None:
        declared = self.declared_shown
        if declared and declared > (found or 0) and (found, declared) != (None, self.variables):
            listed = f"`c p show` lists {found or 0}"
            cause = f"the header announces {declared} shown variables, but {listed}"
            raise InputError(cause, self.header)

    def _header(self, words: list[str], position: Position) -> None:
        if self.header is not None:
            raise InputError(f"a second header; the first is on line {self.header.line}", position)
        self.kind = "".join(words[1:2]).lower()
        if self.kind == "wcnf" and not (len(words) == 4 and self.has_plain_weights):
            raise InputError("this has weights on clauses; use `netpoly maxsat`", position)
        if (self.kind, len(words)) not in (("cnf", 4), ("cnf", 5), ("wcnf", 4), ("pcnf", 5)):
            raise InputError(f"the header must be {_HEADER}", position)
        self.header = position
        self.variables, self.declared = parse_integers(words[2:4], position)
        check_variable_count(self.variables, position)
        if self.kind == "cnf" and words[4:]:
            (self.declared_shown,) = parse_integers(words[4:], position)

    def _comment(self, words: list[str], position: Position) -> None:
        match [word.lower() for word in words[:3]]:
            case ["c", "p", "weight"]:
                self.weight_lines.append(_WeightLine(_COMPETITION, words[3:], position))
            case ["c", "weights", first] if _NUMBER.fullmatch(first[:40]):
                self.weight_lines.append(_WeightLine(_MINIC2D, words[2:], position))
            case ["c", "p", "show"]:
                self.shown_lines.append((parse_integers(words[3:], position), position))
            case ["c", "must", "multiply"] if _MULTIPLIER.match(" ".join(words[:5])):
                if self.multiplier is not None:
                    raise InputError("a second `c MUST MULTIPLY BY`; keep only one", position)
                self.multiplier = _parse_multiplier(words[4:], position)
            case ["c", "ind", first] if first.isdecimal():
                self.shown_lines.append((parse_integers(words[2:], position), position))
            case ["c", number, _] if number.isdecimal() and len(number) < 10:
                self.names[int(number)] = " ".join(words[2:])

    def _in_range(self, literals: list[int], position: Position) -> list[int]:
        widest = max(literals, key=abs, default=0)
        if abs(widest) > self.variables:
            cause = f"the literal {widest} is beyond the header's {self.variables} variables"
            raise InputError(cause, position)
        return literals

    def _weights(self, units: set[int]) -> dict[int, Weight]:
        syntax = self.weight_lines[0].syntax
        for line in self.weight_lines:
            if line.syntax != syntax:
                cause = f"this `{line.syntax}` line follows weights written as `{syntax}`"
                raise InputError(cause, line.position)
        if syntax == _MINIC2D:
            return self._listed_weights()
        stated = self._stated_weights()
        weights: dict[int, Weight] = {literal: weight for literal, (weight, _) in stated.items()}
        if syntax == _COMPETITION:
            return _complements(stated, units) | weights
        ends_in_zero = any(len(line.words) == 3 for line in self.weight_lines)
        if self.kind == "wcnf" or ends_in_zero or min(stated) < 0:
            return weights
        return _cachet_weights(stated, self.variables)

    def _listed_weights(self) -> dict[int, Weight]:
        values = [parse_weight(word, at) for _, words, at in self.weight_lines for word in words]
        if len(values) != 2 * self.variables:
            cause = f"expected {2 * self.variables} weights, two a variable, found {len(values)}"
            raise InputError(cause, self.weight_lines[-1].position)
        literals = (sign * v for v in range(1, self.variables + 1) for sign in (1, -1))
        return dict(zip(literals, values, strict=True))

    def _stated_weights(self) -> dict[int, tuple[Fraction, Position]]:
        stated: dict[int, tuple[Fraction, Position]] = {}
        for syntax, words, position in self.weight_lines:
            if len(words) < 2 or words[2:] not in ([], ["0"]) or not words[0].strip("-+0"):
                raise InputError(f"a weight must be written `{syntax} LITERAL WEIGHT 0`", position)
            (literal,) = self._in_range(parse_integers(words[:1], position), position)
            weight = parse_weight(words[1], position)
            earlier, first = stated.setdefault(literal, (weight, position))
            if earlier != weight:
                cause = f"the literal {literal} has another weight on line {first.line}"
                raise InputError(cause, position)
        return stated


def _complements(
    stated: dict[int, tuple[Fraction, Position]], units: set[int]
) -> dict[int, Weight]:
    """Return 1 - W for each negation that has no weight, where that is clearly what is meant."""
    complements: dict[int, Weight] = {}
    for literal, (weight, position) in stated.items():
        if -literal in stated:
            continue
        if 0 <= weight <= 1:
            complements[-literal] = 1 - weight
        elif literal not in units:
            cause = f"the weight of {literal} is no probability, so {-literal} needs one of its own"
            raise InputError(cause, position)
    return complements


def _cachet_weights(
    stated: dict[int, tuple[Fraction, Position]], variables: int
) -> dict[int, Weight]:
    literals = (sign * v for v in range(1, variables + 1) for sign in (1, -1))
    weights: dict[int, Weight] = dict.fromkeys(literals, Fraction(1, 2))
    for variable, (weight, position) in stated.items():
        if weight == -1:
            del weights[variable], weights[-variable]
        elif 0 <= weight <= 1:
            weights[variable], weights[-variable] = weight, 1 - weight
        else:
            raise InputError("a variable's weight must be from 0 to 1, or -1", position)
    return weights
