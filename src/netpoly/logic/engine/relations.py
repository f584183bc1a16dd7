"""Builtin predicates written in Python. A program may define any of these names itself.

A relation takes the arguments of a call that stands alone, and gives the arguments of each
solution. They are unified with the call, so it need not check what is already bound.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import TypeAlias, TypeVar

from netpoly import limits
from netpoly.errors import InputError, LimitExceeded
from netpoly.logic.engine.unification import Environment, unify
from netpoly.logic.recursion import Recursive, finish
from netpoly.logic.syntax.writer import brief
from netpoly.logic.terms import (
    NIL,
    Indicator,
    String,
    Term,
    Var,
    compound,
    detached,
    is_callable,
    is_ground,
    list_items,
    make_list,
    order_key,
    shifted,
    split_list,
    substitute,
    variable,
    variables_of,
    width_of,
)

Solutions: TypeAlias = Iterable[tuple[Term, ...]]
Relation: TypeAlias = Callable[..., Solutions]
_R = TypeVar("_R", bound=Relation)

RELATIONS: dict[Indicator, Relation] = {}


class BadArgument(InputError):
    """A builtin cannot work on an argument. The caller adds which builtin it was."""

    def __init__(self, expected: str, found: Term) -> None:
        shown = "an unbound variable" if type(found) is Var else brief(found)
        super().__init__(f"needs {expected}, not {shown}")


def registry(relations: dict[Indicator, Relation]) -> Callable[[str], Callable[[_R], _R]]:
    """Return a decorator that enters a function under a name, with its own arity."""

    def named(name: str) -> Callable[[_R], _R]:
        def register(function: _R) -> _R:
            relations[name, function.__code__.co_argcount] = function
            return function

        return register

    return named


_relation = registry(RELATIONS)


def _type_test(holds: Callable[[Term], bool]) -> Relation:
    return lambda term: [(term,)] if holds(term) else []


def _is_list(term: Term) -> bool:
    return list_items(term) is not None


_TYPES: dict[str, Callable[[Term], bool]] = {
    "var": lambda term: type(term) is Var,
    "nonvar": lambda term: type(term) is not Var,
    "atom": lambda term: type(term) is str,
    "number": lambda term: isinstance(term, int | float),
    "integer": lambda term: type(term) is int,
    "float": lambda term: isinstance(term, float),
    "string": lambda term: type(term) is String,
    "atomic": lambda term: not isinstance(term, Var | tuple),
    "compound": lambda term: isinstance(term, tuple),
    "callable": is_callable,
    "ground": is_ground,
    "is_list": _is_list,
    "$proper": _is_list,
    "simple": lambda term: not isinstance(term, tuple),
    "primitive": lambda term: not isinstance(term, Var | tuple),
    "rational": lambda _: False,
    "dbreference": lambda _: False,
}
RELATIONS.update({(name, 1): _type_test(holds) for name, holds in _TYPES.items()})


def is_open_list(term: Term) -> Solutions:
    """ProbLog's `is_list/1`, which also accepts a list that ends in a variable."""
    items, tail = split_list(term)
    return [(term,)] if tail == NIL or (items and type(tail) is Var) else []


def as_integer(term: Term) -> int:
    """Return an argument that must be an integer."""
    if type(term) is not int:
        raise BadArgument("an integer", term)
    return term


def as_list(term: Term) -> list[Term]:
    """Return the items of an argument that must be a list."""
    items = list_items(term)
    if items is None:
        raise BadArgument("a list", term)
    return items


def _fresh(count: int, beside: Term) -> list[Term]:
    if count > limits.MAX_TERM_SIZE // 32:
        raise LimitExceeded(f"a term is over the limit of {limits.MAX_TERM_SIZE // 32} variables")
    first = width_of(beside)
    return [variable(first + index) for index in range(count)]


@_relation("between")
def _between(low: Term, high: Term, value: Term) -> Solutions:
    is_endless = high in ("inf", "infinite")
    first, last = as_integer(low), 0 if is_endless else as_integer(high)
    if type(value) is not Var:
        holds = first <= as_integer(value) and (is_endless or value <= last)
        return [(low, high, value)] if holds else []
    values = itertools.count(first) if is_endless else range(first, last + 1)
    return ((low, high, each) for each in values)


@_relation("succ")
def _succ(before: Term, after: Term) -> Solutions:
    before = as_integer(after) - 1 if type(before) is Var else as_integer(before)
    return [(before, before + 1)] if before >= 0 else []


@_relation("plus")
def _plus(left: Term, right: Term, total: Term) -> Solutions:
    if type(left) is Var:
        left = as_integer(total) - as_integer(right)
    elif type(right) is Var:
        right = as_integer(total) - as_integer(left)
    return [(left, right, as_integer(left) + as_integer(right))]


@_relation("numlist")
def _numlist(low: Term, high: Term, _: Term) -> Solutions:
    if as_integer(high) - as_integer(low) > limits.MAX_TERM_SIZE // 4:
        raise LimitExceeded(f"a list is over the limit of {limits.MAX_TERM_SIZE // 4} items")
    return [(low, high, make_list(range(low, high + 1)))] if low <= high else []


@_relation("compare")
def _compare(_: Term, left: Term, right: Term) -> Solutions:
    first, second = order_key(left), order_key(right)
    return [("<" if first < second else ">" if first > second else "=", left, right)]


@_relation("functor")
def _functor(term: Term, name: Term, arity: Term) -> Solutions:
    if isinstance(term, tuple):
        return [(term, term[0], len(term) - 1)]
    if type(term) is not Var:
        return [(term, term, 0)]
    return [(_built([name, *_fresh(as_integer(arity), term)]), name, arity)]


@_relation("=..")
def _univ(term: Term, parts: Term) -> Solutions:
    if type(term) is Var:
        return [(_built(as_list(parts)), parts)]
    return [(term, make_list(term if isinstance(term, tuple) else [term]))]


def _built(parts: list[Term]) -> Term:
    name = parts[0] if parts else NIL
    if not parts or isinstance(name, Var | tuple) or (len(parts) > 1 and type(name) is not str):
        raise BadArgument("an atom as the name", name)
    return compound(*parts) if len(parts) > 1 else name


@_relation("arg")
def _arg(place: Term, term: Term, _: Term) -> Solutions:
    if not isinstance(term, tuple):
        raise BadArgument("a compound term", term)
    places = range(1, len(term)) if type(place) is Var else [as_integer(place)]
    return [(each, term, term[each]) for each in places if 0 < each < len(term)]


@_relation("copy_term")
def _copy_term(term: Term, _: Term) -> Solutions:
    return [(term, shifted(term, width_of(term)))]


@_relation("subsumes_term")
@_relation("subsumes_chk")
def _subsumes_term(general: Term, specific: Term) -> Solutions:
    own = make_list(variables_of(specific))
    env: Environment = [None] * width_of(compound("", general, specific))
    holds = unify(general, specific, env) and detached(own, env) == detached(own)
    return [(general, specific)] if holds else []


@_relation("$numbered")
def _numbered(name: Term, start: Term, term: Term, _copy: Term, _end: Term) -> Solutions:
    marks = {var: (name, n) for n, var in enumerate(variables_of(term), as_integer(start))}
    return [(name, start, term, substitute(term, marks), start + len(marks))]


@_relation("varnumbers")
def _varnumbers(term: Term, copy: Term) -> Solutions:
    return [(term, unmarked(term, width_of(compound("", term, copy))))]


def unmarked(term: Term, first: int) -> Term:
    """Return a term with variables, from some index on, in place of the marks of `numbervars`."""
    numbers: dict[Term, int] = {}

    def restored(part: Term) -> Recursive[Term]:
        match part:
            case ("$Var" | "$VAR", int(number)):
                return variable(first + numbers.setdefault(number, len(numbers)))
            case tuple():
                parts = []
                for each in part:
                    parts.append((yield restored(each)))
                return compound(*parts)
        return part

    return finish(restored(term))


@_relation("enum_groups")
def _enum_groups(keys: Term, values: Term, _key: Term, _group: Term) -> Solutions:
    groups: dict[Term, list[Term]] = {}
    for key, value in zip(as_list(keys), as_list(values), strict=False):
        groups.setdefault(key, []).append(value)
    return [(keys, values, key, make_list(group)) for key, group in groups.items()]


@_relation("term_variables")
def _term_variables(term: Term, _: Term) -> Solutions:
    return [(term, make_list(variables_of(term)))]


@_relation("length")
def _length(listed: Term, length: Term) -> Solutions:
    items, tail = split_list(listed)
    if tail == NIL:
        return [(listed, len(items))]
    if type(tail) is not Var:
        raise BadArgument("a list", listed)
    lengths = itertools.count(len(items)) if type(length) is Var else [as_integer(length)]
    return (
        (make_list(items + _fresh(each - len(items), listed)), each)
        for each in lengths
        if each >= len(items)
    )


@_relation("sort")
def _sort(listed: Term, _: Term) -> Solutions:
    return [(listed, make_list(sorted(set(as_list(listed)), key=order_key)))]


@_relation("msort")
def _msort(listed: Term, _: Term) -> Solutions:
    return [(listed, make_list(sorted(as_list(listed), key=order_key)))]


@_relation("keysort")
def _keysort(listed: Term, _: Term) -> Solutions:
    pairs = as_list(listed)
    for pair in pairs:
        if not (isinstance(pair, tuple) and len(pair) == 3 and pair[0] == "-"):
            raise BadArgument("pairs Key-Value", pair)
    return [(listed, make_list(sorted(pairs, key=lambda pair: order_key(pair[1]))))]


@_relation("sort")
def _sort_by(place: Term, order: Term, listed: Term, _: Term) -> Solutions:
    if order not in ("@<", "@=<", "@>", "@>="):
        raise BadArgument("one of @<, @=<, @> and @>=", order)
    keyed = []
    for item in as_list(listed):
        if as_integer(place) and not (isinstance(item, tuple) and 0 < place < len(item)):
            raise BadArgument(f"terms with an argument {place}", item)
        keyed.append((item[place] if place else item, item))
    keyed.sort(key=lambda pair: order_key(pair[0]), reverse=">" in order)
    if "=" not in order:
        keyed = [next(group) for _, group in itertools.groupby(keyed, lambda pair: pair[0])]
    return [(place, order, listed, make_list([item for _, item in keyed]))]


@_relation("list_to_set")
def _list_to_set(listed: Term, _: Term) -> Solutions:
    return [(listed, make_list(list(dict.fromkeys(as_list(listed)))))]


@_relation("$refuse")
def _refuse(message: Term) -> Solutions:
    raise InputError(message)


@_relation("$member")
def _member(_: Term, listed: Term) -> Solutions:
    return ((item, listed) for item in as_list(listed))


@_relation("$reversed")
def _reversed(listed: Term, _: Term) -> Solutions:
    return [(listed, make_list(as_list(listed)[::-1]))]


@_relation("$nth")
def _nth(base: Term, place: Term, listed: Term, _: Term) -> Solutions:
    items = as_list(listed)
    places = range(len(items)) if type(place) is Var else [as_integer(place) - base]
    return ((base, each + base, listed, items[each]) for each in places if 0 <= each < len(items))


@_relation("$take")
def _take(place: Term, listed: Term, _item: Term, _rest: Term) -> Solutions:
    before: list[Term] = []
    wanted, later = None if type(place) is Var else as_integer(place), listed
    while later != NIL and (wanted is None or len(before) <= wanted):
        _, item, later = later
        if wanted in (None, len(before)):
            yield len(before), listed, item, make_list(before, later)
        before.append(item)


# Grounding runs a goal once however often it is reached, so output would only mislead.
for _name, _arity in itertools.product(
    ("nl", "write", "writeln", "writenl", "print", "format", "debugprint"), range(10)
):
    RELATIONS[_name, _arity] = lambda *arguments: [arguments]
RELATIONS.update({(name, 0): lambda: [()] for name in ("trace", "notrace", "dbg_printdb")})


@_relation("format")
def _format(sink: Term, text: Term, values: Term) -> Solutions:
    if isinstance(sink, tuple):
        raise InputError(f"format/3 cannot write to {brief(sink)}; use atomic_list_concat")
    return [(sink, text, values)]
