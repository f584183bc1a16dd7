"""Evaluating arithmetic, in floats for goals and in fractions for probabilities."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

from netpoly import limits
from netpoly.errors import InputError, LimitExceeded
from netpoly.logic.options import Dialect
from netpoly.logic.syntax.writer import brief, indicator_text
from netpoly.logic.terms import Bindings, Term, Var, resolve, walk

Number: TypeAlias = Any
Functions: TypeAlias = Mapping[tuple[str, int], Callable[..., Number]]


def _check_bits(bits: float) -> None:
    if bits > limits.MAX_INTEGER_BITS:
        raise LimitExceeded(f"an integer is over the limit of {limits.MAX_INTEGER_BITS} bits")


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, float) or exponent % 1 or isinstance(exponent, float):
        return math.pow(base, exponent)
    _check_bits((max(abs(base.numerator), base.denominator).bit_length() - 1) * abs(exponent))
    return base**exponent


def _shift_left(value: int, places: int) -> int:
    _check_bits(places)
    return value << places


def _divide_whole(left: Number, right: Number) -> Number:
    """Divide as SWI-Prolog does: integers that divide evenly give an integer."""
    is_whole = type(left) is int and type(right) is int and left % right == 0
    return left // right if is_whole else left / right


def _truncated(left: Number, right: Number) -> Number:
    return -(-left // right) if (left < 0) != (right < 0) else left // right


def _sign(value: Number) -> int:
    return int(value > 0) - int(value < 0)


def _round_away(value: Number) -> int:
    return _sign(value) * math.floor(abs(Fraction(value)) + Fraction(1, 2))


def _without_noise(value: float) -> float:
    """Make 0.1 + 0.2 the term 0.3, as ProbLog's 15 places do. Other numbers keep their digits."""
    short = round(value, 12)
    is_noise = short != value and short == round(value, 15)
    return short if is_noise and math.isclose(short, value, rel_tol=1e-12) else value


STORED = ("$stored", 1)
"""The function that `is` applies last to a float."""

_FROM_MATH = "sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp log log2 log10"
_COMMON: Functions = {
    **{(name, 1): getattr(math, name) for name in _FROM_MATH.split()},
    **{(name, 1): getattr(math, name) for name in ("floor", "erf", "erfc", "gamma", "lgamma")},
    ("pi", 0): lambda: math.pi,
    ("e", 0): lambda: math.e,
    ("inf", 0): lambda: math.inf,
    ("epsilon", 0): lambda: math.ulp(1.0),
    ("+", 1): operator.pos,
    ("-", 1): operator.neg,
    ("\\", 1): operator.invert,
    ("abs", 1): abs,
    ("ceiling", 1): math.ceil,
    ("truncate", 1): math.trunc,
    ("float", 1): float,
    ("float_integer_part", 1): lambda value: math.modf(value)[1],
    ("float_fractional_part", 1): lambda value: math.modf(value)[0],
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("mod", 2): operator.mod,
    ("div", 2): operator.floordiv,
    ("**", 2): _power,
    ("^", 2): _power,
    ("exp", 2): _power,
    ("min", 2): min,
    ("max", 2): max,
    ("gcd", 2): math.gcd,
    ("atan", 2): math.atan2,
    ("atan2", 2): math.atan2,
    ("copysign", 2): math.copysign,
    ("log", 2): lambda base, value: math.log(value, base),
    ("<<", 2): _shift_left,
    (">>", 2): operator.rshift,
    ("/\\", 2): operator.and_,
    ("\\/", 2): operator.or_,
    **dict.fromkeys([("xor", 2), ("#", 2), ("><", 2)], operator.xor),
}

FUNCTIONS: Mapping[Dialect, Functions] = {
    Dialect.PROBLOG: {
        **_COMMON,
        ("/", 2): operator.truediv,
        ("//", 2): operator.floordiv,
        ("rem", 2): operator.mod,
        ("sign", 1): _sign,
        ("round", 1): round,
        ("integer", 1): math.trunc,
        STORED: _without_noise,
    },
    Dialect.CPLINT: {
        **_COMMON,
        ("/", 2): _divide_whole,
        ("//", 2): _truncated,
        ("rem", 2): lambda left, right: left - right * _truncated(left, right),
        ("sign", 1): lambda value: type(value)(_sign(value)),
        ("round", 1): _round_away,
        ("integer", 1): _round_away,
        STORED: float,
    },
}


def as_fraction(value: Number) -> Fraction:
    """Return a number as a fraction: for a float, that of its shortest decimal."""
    return Fraction(repr(value)) if isinstance(value, float) else Fraction(value)


def _exactly(function: Callable[..., Number]) -> Callable[..., Number]:
    return lambda *values: function(*map(as_fraction, values))


EXACT: Mapping[Dialect, Functions] = {
    dialect: {**functions, **{(name, 2): _exactly(functions[name, 2]) for name in "+-*/"}}
    for dialect, functions in FUNCTIONS.items()
}
"""The same functions with exact sums, products and quotients, so that 1/3 + 2/3 is 1."""


def evaluate(expression: Term, bindings: Bindings, functions: Functions) -> Number:
    """Return the value of an expression as a plain Python number."""
    term = walk(expression, bindings)
    if type(term) is int:
        return term
    values: list[Number] = []
    pending = [term]
    try:
        while pending:
            term = walk(pending.pop(), bindings)
            if type(term) is int:
                values.append(term)
            elif type(term) is list:  # a function, whose arguments have now been evaluated
                function, arity = term
                first = len(values) - arity
                values[first:] = [_checked(function(*values[first:]))]
            elif isinstance(term, float):
                values.append(float(term))
            else:
                parts = term if isinstance(term, tuple) else (term,)
                pending.append([_function(parts, functions), len(parts) - 1])
                pending.extend(parts[:0:-1])
    except (ArithmeticError, ValueError, TypeError) as error:
        cause = {ZeroDivisionError: "division by zero", TypeError: "it needs integers"}.get(
            type(error), "the result is undefined or too large"
        )
        shown = brief(resolve(expression, bindings))
        raise InputError(f"cannot evaluate {shown}: {cause}") from None
    return values[0]


def _function(parts: tuple[Term, ...], functions: Functions) -> Callable[..., Number]:
    name, arity = parts[0], len(parts) - 1
    function = functions.get((name, arity))
    if function is not None:
        return function
    if type(name) is Var:
        raise InputError("a variable in an arithmetic expression has no value yet")
    shown = indicator_text((name, arity)) if arity else brief(name)
    raise InputError(f"{shown} is not a number or an arithmetic function")


def _checked(value: Number) -> Number:
    if type(value) is int:
        _check_bits(value.bit_length())
    elif value != value:
        raise ValueError
    return value
