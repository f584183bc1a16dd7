"""Which heads match a call, found by looking at each part of the call once.

The call is laid out in a *row*: its name and arguments, and then the parts of each compound that is
opened on the way down a tree. At a leaf, the variables of each head that is left have known places
in the row. The tree grows only where calls go.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from netpoly.logic.database import Entry
from netpoly.logic.terms import Term, Var, is_ground

Row: TypeAlias = list[Term]
_Pattern: TypeAlias = tuple[Entry, tuple[Term, ...]]
"""A head, and what it has at each place of the row, or None where anything will do."""


class Match(NamedTuple):
    """A head that matches a row.

    Attributes:
        pick: Reads the values of its clause's variables.
        equal: Pairs of places that must also be equal, since one variable stands in both.
    """

    entry: Entry
    pick: Callable[[Row], Sequence[Term]]
    equal: tuple[tuple[int, int], ...]


class HeadTree:
    """Some heads, split by what a row has at one place: a constant, or the name of a compound.

    Attributes:
        matches: At a leaf, the heads that are left, in order.
    """

    __slots__ = ("_branches", "_done", "_opens", "_other", "_patterns", "_place", "matches")

    def __init__(self, patterns: Sequence[_Pattern], done: int = 0) -> None:
        self._patterns: Sequence[_Pattern] | None = patterns
        self._done, self._place = done, 0
        self.matches: Sequence[Match] = ()

    @classmethod
    def of(cls, entries: Iterable[Entry], ignored: Container[int]) -> HeadTree:
        """Return the tree of some heads, for calls that are ground except at some arguments."""

        def pattern(head: Term) -> tuple[Term, ...]:
            parts = enumerate(() if type(head) is str else head)
            return tuple([None if place in ignored else part for place, part in parts])

        return cls([(entry, pattern(entry[1])) for entry in entries])

    def leaf(self, row: Row) -> HeadTree:
        """Return the leaf of a call's row, and add to the row what is opened, and then None."""
        node = self
        while True:
            while place := node._place:
                part = row[place]
                if node._opens and isinstance(part, tuple):
                    if branch := node._branches.get((part[0], len(part))):
                        row += part
                    node = branch or node._other
                else:
                    node = node._branches.get(part, node._other)
            if patterns := node._patterns:
                node._grow(patterns)
            elif not node._place:
                row.append(None)
                return node

    def _grow(self, patterns: Sequence[_Pattern]) -> None:
        """Split at the next place that some head cares about. Threads may do so at once."""
        for place in range(self._done + 1, len(patterns[0][1])):
            if tested := [parts[place] for _, parts in patterns if _is_tested(parts[place])]:
                self._split(patterns, place, tested)
                break
        else:
            self.matches = [_match(entry, parts) for entry, parts in patterns]
        self._patterns = None

    def _split(self, patterns: Sequence[_Pattern], place: int, tested: Sequence[Term]) -> None:
        opens = not all(map(is_ground, tested))

        def key(part: Term) -> Term:
            return (part[0], len(part)) if opens and isinstance(part, tuple) else part

        groups: dict[Term, list[_Pattern]] = {key(part): [] for part in tested}
        others = []
        for entry, parts in patterns:
            if _is_tested(part := parts[place]):
                inside = (None, *part[1:]) if opens and isinstance(part, tuple) else ()
                groups[key(part)].append((entry, parts + inside))
                continue
            others.append((entry, parts))
            for each, group in groups.items():
                size = each[1] if opens and isinstance(each, tuple) else 0
                group.append((entry, parts + (None,) * size))
        self._branches = {each: HeadTree(group, place) for each, group in groups.items()}
        self._other = HeadTree(others, place)
        self._opens, self._place = opens, place


def _is_tested(part: Term) -> bool:
    return part is not None and type(part) is not Var


def _match(entry: Entry, parts: Sequence[Term]) -> Match:
    clause = entry[2]
    places, equal = [-1] * (len(clause.variables) if clause else 0), []
    for place, part in enumerate(parts):
        if type(part) is Var and places[part.index] < 0:
            places[part.index] = place
        elif type(part) is Var:
            equal.append((places[part.index], place))
    if len(places) > 1:
        return Match(entry, itemgetter(*places), tuple(equal))
    only = slice(places[0], places[0] + 1 or None) if places else slice(0)  # so it is a sequence
    return Match(entry, itemgetter(only), tuple(equal))
