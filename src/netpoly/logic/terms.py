"""Prolog terms as plain Python values, so that hashing and comparing them runs at C speed.

An atom is a `str`, a number an `int` or `float`, and a compound a tuple `(name, *arguments)`.
The variables of a term that stands alone are numbered from 0, so variants are equal.
Nothing here recurses on the depth of a term.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeAlias

from netpoly import limits
from netpoly.errors import LimitExceeded

Term: TypeAlias = Any
Indicator: TypeAlias = tuple[str, int]
Bindings: TypeAlias = Sequence[Term] | Mapping[int, Term]
"""The value of each variable by index, or None for an unbound one."""

NIL = "[]"
CONS = "[|]"

_SMALL = 32
"""A term with fewer symbols is hashed and compared as a tuple is, by recursion in C."""


class Var:
    """A variable. There is one object for each index: get it from `variable`."""

    __slots__ = ("index",)

    def __init__(self, index: int) -> None:
        self.index = index

    def __repr__(self) -> str:
        return f"_{self.index}"

    def __reduce__(self) -> tuple[Any, ...]:
        return variable, (self.index,)


@cache
def variable(index: int) -> Var:
    """Return the variable with an index."""
    return Var(index)


@dataclass(frozen=True, slots=True)
class String:
    """Text in double quotes, which does not equal the atom with the same letters."""

    text: str


class _WholeFloat(float):
    """A float such as 2.0, which as a term differs from the integer that Python says it equals."""

    __slots__ = ()
    __hash__ = float.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, float) and float.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other


def real(value: float) -> float:
    """Return a float as a term."""
    return _WholeFloat(value) if value.is_integer() else value


class Nested(tuple[Term, ...]):
    """A compound with compound arguments, equal to the plain tuple. Get it from `compound`.

    It knows its size and groundness. Small ones have a subclass for each pair of those, so they
    take no more room or time than tuples.
    """

    __slots__ = ()
    ground = True
    size: int

    def __reduce__(self) -> tuple[Any, ...]:
        return compound, tuple(self)


_OPEN, _GROUND = (
    [
        type("Nested", (Nested,), {"__slots__": (), "ground": ground, "size": n})
        for n in range(_SMALL)
    ]
    for ground in (False, True)
)


class _Large(Nested):
    """One that is safe at any depth. It remembers its hash, so a step down a list costs O(1)."""

    hashed: int

    def __hash__(self) -> int:
        return self.hashed

    def __eq__(self, other: object) -> bool:
        pairs: list[tuple[Term, Term]] = [(self, other)]
        for left, right in pairs:
            if left is right:
                continue
            is_large = type(left) is _Large or type(right) is _Large
            if not (is_large and isinstance(left, tuple) and isinstance(right, tuple)):
                if is_large or left != right:
                    return False
            elif len(left) != len(right) or hash(left) != hash(right):
                return False
            else:
                pairs += zip(left, right, strict=False)
        return True

    def __ne__(self, other: object) -> bool:
        return not self == other


def compound(*parts: Term) -> Term:
    """Return the compound of a name and its arguments."""
    size, ground, is_flat = len(parts), True, True
    for part in parts:
        if type(part) is tuple:
            size, ground, is_flat = size + len(part) - 1, ground and is_ground(part), False
        elif isinstance(part, Nested):
            size, ground, is_flat = size + part.size - 1, ground and part.ground, False
        elif type(part) is Var:
            ground = False
    if is_flat:
        return parts
    if size < _SMALL:
        return (_GROUND if ground else _OPEN)[size](parts)
    if size > limits.MAX_TERM_SIZE:
        raise LimitExceeded(f"a term is over the limit of {limits.MAX_TERM_SIZE} symbols")
    term = _Large(parts)
    term.size, term.hashed = size, hash(parts)
    if not ground:
        term.ground = False
    return term


_remembered = lru_cache(maxsize=2**16)(compound)

Constructor: TypeAlias = Callable[[tuple[Term, ...]], Term]


@lru_cache(maxsize=2**12)
def constructor(*kinds: type) -> Constructor:
    """Return the quickest way to make a compound whose parts have some types.

    It gives None if a part is None. Large equal compounds that are made close together are one
    object, which compares in one step.
    """
    if type(None) in kinds:
        return lambda _: None
    if tuple in kinds or _Large in kinds:
        return lambda parts: _remembered(*parts)
    nested = [kind for kind in kinds if issubclass(kind, Nested)]
    size = len(kinds) + sum([kind.size - 1 for kind in nested])
    if size >= _SMALL:
        return lambda parts: _remembered(*parts)
    ground = Var not in kinds and all(kind.ground for kind in nested)
    return (_GROUND if ground else _OPEN)[size] if nested else tuple


def size_of(term: Term) -> int:
    """Return about how many symbols a term has."""
    if type(term) is tuple:
        return len(term)
    return term.size if isinstance(term, Nested) else 1


def is_ground(term: Term) -> bool:
    """Return whether a term has no variables."""
    kind = type(term)
    if kind is tuple:
        for part in term:
            if type(part) is Var or (isinstance(part, tuple) and not is_ground(part)):
                return False
        return True
    return kind is str or (term.ground if isinstance(term, Nested) else kind is not Var)


def is_callable(term: Term) -> bool:
    """Return whether a term is an atom or a compound."""
    return isinstance(term, (str, tuple))


def indicator(term: Term) -> Indicator:
    """Return the name and arity of an atom or compound."""
    return (term, 0) if type(term) is str else (term[0], len(term) - 1)


def variables_of(term: Term) -> list[Var]:
    """Return the distinct variables of a term, from left to right."""
    if is_ground(term):
        return []
    found: dict[Var, None] = {}
    pending = [term]
    while pending:
        part = pending.pop()
        if type(part) is Var:
            found[part] = None
        elif not is_ground(part):
            pending.extend(reversed(part))
    return list(found)


def width_of(term: Term) -> int:
    """Return the first index above those of a term's variables."""
    return max((var.index + 1 for var in variables_of(term)), default=0)


def walk(term: Term, bindings: Bindings) -> Term:
    """Follow a variable's bindings to a non-variable or an unbound variable."""
    while type(term) is Var and (value := bindings[term.index]) is not None:
        term = value
    return term


def resolve(term: Term, bindings: Bindings, unbound: Callable[[Var], Term] | None = None) -> Term:
    """Apply bindings throughout a term, and then `unbound` to each variable that is left."""
    outer: list[tuple[list[Term], Iterator[Term]]] = []
    done: list[Term] = []
    parts: Iterator[Term] = iter((term,))
    while True:
        for written in parts:
            part = walk(written, bindings) if type(written) is Var else written
            if isinstance(part, tuple) and not is_ground(part):
                outer.append((done, parts))
                done, parts = [], iter(part)
                break
            done.append(unbound(part) if unbound and type(part) is Var else part)
        else:
            if not outer:
                return done[0]
            built = compound(*done)
            done, parts = outer.pop()
            done.append(built)


def rename(term: Term, replacement: Callable[[Var], Term]) -> Term:
    """Replace each variable of a term, all at once."""
    return resolve(term, defaultdict(type(None)), replacement)


def substitute(term: Term, values: Mapping[Var, Term]) -> Term:
    """Replace some variables of a term, all at once."""
    return rename(term, lambda var: values.get(var, var))


def shifted(term: Term, offset: int) -> Term:
    """Add to the index of each variable."""
    return rename(term, lambda var: variable(var.index + offset))


def detached(term: Term, bindings: Bindings | None = None) -> Term:
    """Return a term that stands alone: bindings applied, other variables numbered from 0."""
    numbers: dict[Var, int] = {}
    return resolve(
        term,
        defaultdict(type(None)) if bindings is None else bindings,
        lambda var: variable(numbers.setdefault(var, len(numbers))),
    )


def make_list(items: Sequence[Term], tail: Term = NIL) -> Term:
    """Return the list of some terms."""
    for item in reversed(items):
        tail = compound(CONS, item, tail)
    return tail


def split_list(term: Term) -> tuple[list[Term], Term]:
    """Return the leading items of a list and what follows them: NIL, if the list is proper."""
    items = []
    while isinstance(term, tuple) and len(term) == 3 and term[0] == CONS:
        items.append(term[1])
        term = term[2]
    return items, term


def list_items(term: Term) -> list[Term] | None:
    """Return the items of a proper list, or None for any other term."""
    items, tail = split_list(term)
    return items if tail == NIL else None


def operands(term: Term, operator: str) -> list[Term]:
    """Return `[a, b, c]` for a chain such as `a, b, c`, however it is bracketed."""
    found, pending = [], [term]
    while pending:
        part = pending.pop()
        if isinstance(part, tuple) and len(part) == 3 and part[0] == operator:
            pending += part[2], part[1]
        else:
            found.append(part)
    return found


def chain_of(operator: str, terms: Sequence[Term]) -> Term:
    """Return `a, (b, c)` for `[a, b, c]`."""
    chain = terms[-1]
    for term in terms[-2::-1]:
        chain = compound(operator, term, chain)
    return chain


def order_key(term: Term) -> list[tuple[Any, ...]]:
    """Return a sort key for the standard order: variables, numbers, atoms, strings, compounds."""
    key: list[tuple[Any, ...]] = []
    pending = [term]
    while pending:
        part = pending.pop()
        if isinstance(part, tuple):
            key.append((4, len(part), part[0]))
            pending.extend(part[:0:-1])
        elif isinstance(part, str):
            key.append((2, part))
        elif isinstance(part, float):
            key.append((1, float(part), 0))
        elif isinstance(part, int):
            key.append((1, part, 1))
        else:
            key.append((0, part.index) if type(part) is Var else (3, part.text))
    return key


def arguments_of(atom: Term) -> tuple[Term, ...]:
    """Return the arguments of an atom, which may be none."""
    return atom[1:] if isinstance(atom, tuple) else ()


def atom_of(name: str, *arguments: Term) -> Term:
    """Return an atom with some arguments, which may be none."""
    return compound(name, *arguments) if arguments else name


def most_general(predicate: Indicator) -> Term:
    """Return the atom of a predicate whose arguments are distinct variables."""
    return atom_of(predicate[0], *map(variable, range(predicate[1])))


def subterms(terms: Iterable[Term]) -> Iterator[Term]:
    """Yield some terms and all that is inside them, from left to right."""
    pending = list(terms)[::-1]
    while pending:
        term = pending.pop()
        yield term
        if isinstance(term, tuple):
            pending += term[:0:-1]
