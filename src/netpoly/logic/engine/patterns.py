"""A clause's terms, compiled to functions that build their ground instances.

They serve environments whose values are all ground, which is nearly all, and need no unification.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import TypeAlias

from netpoly.logic.clauses import Clause
from netpoly.logic.engine.unification import Environment
from netpoly.logic.terms import Term, Var, constructor, is_ground, variables_of

Builder: TypeAlias = Callable[[Environment], Term]
Argument: TypeAlias = tuple[int, int, Builder]
"""A compound argument with variables: its position, its cell, and what builds it or gives None."""


class ClauseFrame:
    """The environment of one clause: its variables, the head in use, and cells for its steps."""

    __slots__ = ("_names", "blank", "clause", "in_head")

    def __init__(self, clause: Clause) -> None:
        self.clause = clause
        self.blank: Environment = [None] * (len(clause.variables) + 1)
        self._names: dict[str, int] = {}
        heads = clause.heads if clause.variables else ()
        self.in_head = {var for head in heads for var in variables_of(head)} if heads else ()

    def cell(self, value: Term = None) -> int:
        """Add a cell and return its index."""
        self.blank.append(value)
        return len(self.blank) - 1

    def place(self, term: Term) -> int:
        """Return the index of a variable, or of a cell that holds any other term."""
        if type(term) is Var:
            return term.index
        if type(term) is not str:
            return self.cell(term)
        if term not in self._names:
            self._names[term] = self.cell(term)
        return self._names[term]

    def reader(self, atom: Term) -> tuple[Builder, list[Argument]]:
        """Return what reads an atom, with None for unbound variables, and what it needs first."""
        if not self.clause.variables or is_ground(atom):
            return lambda _: atom, []
        cells = list(map(self.place, atom))
        return itemgetter(*cells), [
            (n, cells[n], self._maker(atom[n])) for n in _open_compounds(atom)
        ]

    def _maker(self, term: Term) -> Builder:
        compounds, makers = [(0, term)], []
        for cell, parts in compounds:
            cells = list(map(self.place, parts))
            compounds += [(cells[n], parts[n]) for n in _open_compounds(parts)]
            makers.append((cell, _compound_of(cells)))
        outer, inner = makers[0][1], makers[:0:-1]

        def make(env: Environment) -> Term:
            for cell, make_part in inner:
                env[cell] = make_part(env)
            return outer(env)

        return make if inner else outer


def building_cost(atom: Term) -> int:
    """Return the steps that it takes to build the compounds inside an atom."""
    inside = [] if type(atom) is str else [atom[n] for n in _open_compounds(atom)]
    for term in inside:
        inside += [term[n] for n in _open_compounds(term)]
    return 3 * len(inside)


def _compound_of(cells: list[int]) -> Builder:
    """Return what makes a compound of the values in some cells."""
    read = itemgetter(*cells)

    def make(env: Environment) -> Term:
        parts = read(env)
        return constructor(*map(type, parts))(parts)

    def make_pair(env: Environment) -> Term:  # as most are, in half of the time
        parts = _, left, right = read(env)
        return constructor(str, type(left), type(right))(parts)  # type: ignore[arg-type]

    return make_pair if len(cells) == 3 else make


def _open_compounds(term: Term) -> list[int]:
    return [n for n, part in enumerate(term) if isinstance(part, tuple) and not is_ground(part)]
