"""Builtin predicates written in Python. A program may define any of these names itself.

A relation takes the arguments of a call that stands alone, and gives the arguments of each
solution. They are unified with the call, so it need not check what is already bound.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

from netpoly import limits
from netpoly.errors import InputError, LimitExceeded
from netpoly.logic.syntax.tokens import DECIMAL, number
from netpoly.logic.syntax.writer import brief
from netpoly.logic.terms import (
    NIL,
    Indicator,
    String,
    Term,
    Var,
    compound,
    is_callable,
    is_ground,
    list_items,
    make_list,
    order_key,
    shifted,
    split_list,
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


def _relation(*names: str) -> Callable[[_R], _R]:
    def register(function: _R) -> _R:
        RELATIONS.update({(name, function.__code__.co_argcount): function for name in names})
        return function

    return register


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
}
RELATIONS.update({(name, 1): _type_test(holds) for name, holds in _TYPES.items()})


def is_open_list(term: Term) -> Solutions:
    """ProbLog's `is_list/1`, which also accepts a list that ends in a variable."""
    items, tail = split_list(term)
    return [(term,)] if tail == NIL or (items and type(tail) is Var) else []


def _integer(term: Term) -> int:
    if type(term) is not int:
        raise BadArgument("an integer", term)
    return term


def _items(term: Term) -> list[Term]:
    items = list_items(term)
    if items is None:
        raise BadArgument("a list", term)
    return items


def _text(term: Term) -> str:
    if isinstance(term, Var | tuple):
        raise BadArgument("an atom, number or string", term)
    return term.text if type(term) is String else str(term)


def _joined(parts: list[str], separator: str = "") -> str:
    if sum(map(len, parts)) + len(separator) * len(parts) > limits.MAX_TERM_SIZE:
        raise LimitExceeded(f"an atom is over the limit of {limits.MAX_TERM_SIZE} characters")
    return separator.join(parts)


def _fresh(count: int, beside: Term) -> list[Term]:
    if count > limits.MAX_TERM_SIZE // 32:
        raise LimitExceeded(f"a term is over the limit of {limits.MAX_TERM_SIZE // 32} variables")
    first = width_of(beside)
    return [variable(first + index) for index in range(count)]


@_relation("between")
def _between(low: Term, high: Term, value: Term) -> Solutions:
    is_endless = high in ("inf", "infinite")
    first, last = _integer(low), 0 if is_endless else _integer(high)
    if type(value) is not Var:
        holds = first <= _integer(value) and (is_endless or value <= last)
        return [(low, high, value)] if holds else []
    values = itertools.count(first) if is_endless else range(first, last + 1)
    return ((low, high, each) for each in values)


@_relation("succ")
def _succ(before: Term, after: Term) -> Solutions:
    before = _integer(after) - 1 if type(before) is Var else _integer(before)
    return [(before, before + 1)] if before >= 0 else []


@_relation("plus")
def _plus(left: Term, right: Term, total: Term) -> Solutions:
    if type(left) is Var:
        left = _integer(total) - _integer(right)
    elif type(right) is Var:
        right = _integer(total) - _integer(left)
    return [(left, right, _integer(left) + _integer(right))]


@_relation("numlist")
def _numlist(low: Term, high: Term, _: Term) -> Solutions:
    if _integer(high) - _integer(low) > limits.MAX_TERM_SIZE // 4:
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
    return [(_built([name, *_fresh(_integer(arity), term)]), name, arity)]


@_relation("=..")
def _univ(term: Term, parts: Term) -> Solutions:
    if type(term) is Var:
        return [(_built(_items(parts)), parts)]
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
    places = range(1, len(term)) if type(place) is Var else [_integer(place)]
    return [(each, term, term[each]) for each in places if 0 < each < len(term)]


@_relation("copy_term")
def _copy_term(term: Term, _: Term) -> Solutions:
    return [(term, shifted(term, width_of(term)))]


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
    lengths = itertools.count(len(items)) if type(length) is Var else [_integer(length)]
    return (
        (make_list(items + _fresh(each - len(items), listed)), each)
        for each in lengths
        if each >= len(items)
    )


@_relation("sort")
def _sort(listed: Term, _: Term) -> Solutions:
    return [(listed, make_list(sorted(set(_items(listed)), key=order_key)))]


@_relation("msort")
def _msort(listed: Term, _: Term) -> Solutions:
    return [(listed, make_list(sorted(_items(listed), key=order_key)))]


@_relation("keysort")
def _keysort(listed: Term, _: Term) -> Solutions:
    pairs = _items(listed)
    for pair in pairs:
        if not (isinstance(pair, tuple) and len(pair) == 3 and pair[0] == "-"):
            raise BadArgument("pairs Key-Value", pair)
    return [(listed, make_list(sorted(pairs, key=lambda pair: order_key(pair[1]))))]


@_relation("sort")
def _sort_by(place: Term, order: Term, listed: Term, _: Term) -> Solutions:
    if order not in ("@<", "@=<", "@>", "@>="):
        raise BadArgument("one of @<, @=<, @> and @>=", order)
    keyed = []
    for item in _items(listed):
        if _integer(place) and not (isinstance(item, tuple) and 0 < place < len(item)):
            raise BadArgument(f"terms with an argument {place}", item)
        keyed.append((item[place] if place else item, item))
    keyed.sort(key=lambda pair: order_key(pair[0]), reverse=">" in order)
    if "=" not in order:
        keyed = [next(group) for _, group in itertools.groupby(keyed, lambda pair: pair[0])]
    return [(place, order, listed, make_list([item for _, item in keyed]))]


@_relation("list_to_set")
def _list_to_set(listed: Term, _: Term) -> Solutions:
    return [(listed, make_list(list(dict.fromkeys(_items(listed)))))]


@_relation("$refuse")
def _refuse(message: Term) -> Solutions:
    raise InputError(message)


@_relation("$member")
def _member(_: Term, listed: Term) -> Solutions:
    return ((item, listed) for item in _items(listed))


@_relation("$nth")
def _nth(base: Term, place: Term, listed: Term, _: Term) -> Solutions:
    items = _items(listed)
    places = range(len(items)) if type(place) is Var else [_integer(place) - base]
    return ((base, each + base, listed, items[each]) for each in places if 0 <= each < len(items))


@_relation("atom_length", "string_length")
def _atom_length(atom: Term, _: Term) -> Solutions:
    return [(atom, len(_text(atom)))]


@_relation("atom_concat")
def _atom_concat(left: Term, right: Term, whole: Term) -> Solutions:
    if is_ground(left) and is_ground(right):
        return [(left, right, _joined([_text(left), _text(right)]))]
    text = _text(whole)
    return ((text[:cut], text[cut:], whole) for cut in range(len(text) + 1))


@_relation("string_concat")
def _string_concat(left: Term, right: Term, _: Term) -> Solutions:
    return [(left, right, String(_joined([_text(left), _text(right)])))]


@_relation("sub_atom")
def _sub_atom(atom: Term, before: Term, length: Term, _after: Term, part: Term) -> Iterator[Term]:
    text = _text(atom)
    length = length if type(part) is Var else len(_text(part))
    for start in range(len(text) + 1) if type(before) is Var else [_integer(before)]:
        for size in range(len(text) - start + 1) if type(length) is Var else [_integer(length)]:
            if min(start, size, rest := len(text) - start - size) >= 0:
                yield atom, start, size, rest, text[start : start + size]


@_relation("atomic_list_concat")
def _concatenate(parts: Term, _: Term) -> Solutions:
    return [(parts, _joined([_text(part) for part in _items(parts)]))]


@_relation("atomic_list_concat")
def _join(parts: Term, separator: Term, whole: Term) -> Solutions:
    if is_ground(parts) or not _text(separator):
        texts = [_text(part) for part in _items(parts)]
        return [(parts, separator, _joined(texts, _text(separator)))]
    return [(make_list(_text(whole).split(_text(separator))), separator, whole)]


def _number(text: str) -> Term:
    return number(text) if re.fullmatch(f"-?{DECIMAL}", text) else None


def _character(code: Term) -> str:
    if not 0 <= _integer(code) < 0xD800:
        raise BadArgument("a character code", code)
    return chr(code)


def _conversion(
    make: Callable[[str], Term], spell: Callable[[str], Term], read: Callable[[Term], str]
) -> Relation:
    """Return the relation between a constant and some spelling of its text."""

    def convert(constant: Term, spelling: Term) -> Solutions:
        if type(constant) is Var:
            made = make(read(spelling))
            return [] if made is None else [(made, spelling)]
        spelled = spell(_text(constant))
        return [] if spelled is None else [(constant, spelled)]

    return convert


_CHARS = make_list, lambda chars: "".join(map(_text, _items(chars)))
_CODES = (
    lambda text: make_list(list(map(ord, text))),
    lambda codes: "".join(map(_character, _items(codes))),
)
for _name, _make in (("atom", str), ("number", _number), ("string", String)):
    RELATIONS[f"{_name}_chars", 2] = _conversion(_make, *_CHARS)
    RELATIONS[f"{_name}_codes", 2] = _conversion(_make, *_CODES)
RELATIONS["atom_number", 2] = _conversion(str, _number, _text)
RELATIONS["atom_string", 2] = _conversion(str, String, _text)
RELATIONS["char_code", 2] = _conversion(str, lambda text: ord(text[:1] or "\0"), _character)


@_relation("upcase_atom")
def _upcase_atom(atom: Term, _: Term) -> Solutions:
    return [(atom, _text(atom).upper())]


@_relation("downcase_atom")
def _downcase_atom(atom: Term, _: Term) -> Solutions:
    return [(atom, _text(atom).lower())]


# Grounding runs a goal once however often it is reached, so output would only mislead.
for _name, _arity in itertools.product(
    ("nl", "write", "writeln", "writenl", "print", "format", "debugprint"), range(6)
):
    RELATIONS[_name, _arity] = lambda *arguments: [arguments]
