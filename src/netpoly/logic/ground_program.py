"""A program with no variables left: what the grounder makes, and lowering and RIB read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from netpoly.errors import Position
from netpoly.memo import Memo

CERTAIN = -1
"""The `choice` of a rule that needs none."""


class Distribution(NamedTuple):
    """The head probabilities that some ground instances of one clause share.

    Attributes:
        clause: The index of the clause in its program.
        key: What sets it apart among the clause's distributions, such as the X of `t(_,X)`.
        probabilities: One for each head. The rest, up to 1, goes to choosing no head.
        heads: The heads as the clause writes them.
        text: An object that prints as the clause, on one line.
    """

    clause: int
    key: str
    probabilities: tuple[Fraction | float, ...]
    heads: Sequence[str]
    text: object

    @property
    def position(self) -> Position | None:
        """Where the clause is written, if its `text` knows."""
        return getattr(self.text, "position", None)


class GroundChoice(NamedTuple):
    """One independent draw from a distribution: outcome 0 is no head, outcome `i` the i-th head.

    It fires in the worlds where the body of some rule that uses it holds. `heads` are the ground
    heads, as objects that print as their keys; those that no query needs have no rule.
    """

    distribution: int
    heads: Sequence[object]


class Rule(NamedTuple):
    """`head` holds if every literal of `body` does and `choice` came out as `outcome`.

    A literal is the number of an atom, or `~number` for its negation.
    """

    head: int
    body: tuple[int, ...] = ()
    choice: int = CERTAIN
    outcome: int = 0


@dataclass(frozen=True, eq=False)
class GroundProgram:
    """Rules over numbered atoms, under the well-founded semantics. An atom with no rule is false.

    Attributes:
        atoms: For each atom an object that prints as its key, or None for an auxiliary atom.
        positions: For each atom, where a clause for it stands, if any does.
    """

    atoms: Sequence[object | None]
    rules: Sequence[Rule]
    choices: Sequence[GroundChoice]
    distributions: Sequence[Distribution]
    positions: Sequence[Position | None]

    @cached_property
    def derived(self) -> Memo[Any]:
        """What has last been worked out from the rules."""
        return Memo(1)

    @cached_property
    def rules_by_head(self) -> list[list[Rule]]:
        """The rules of each atom."""
        by_head: list[list[Rule]] = [[] for _ in range(len(self.atoms))]
        for rule in self.rules:
            by_head[rule.head].append(rule)
        return by_head
