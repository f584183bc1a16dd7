"""The switches that change what a program means."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Flag, StrEnum, auto

from netpoly.logic.terms import Indicator


class Dialect(StrEnum):
    """Whose rules a program follows where the two systems differ."""

    PROBLOG = "problog"
    CPLINT = "cplint"


class Shortcut(Flag):
    """Ways to do less work than Prolog's order does, where no goal can see the order."""

    NONE = 0
    JOINS = auto()
    """Solve the goals of a body in the order that gives the fewest partial solutions."""
    WIDENING = auto()
    """Let a call with free arguments serve those that bind them."""
    CLOSURES = auto()
    """Ground a transitive closure from its bound end."""
    PROJECTION = auto()
    """Drop the arguments of a recursion that nothing reads."""
    FUSION = auto()
    """Make an uncertain list only as far as the recursion that takes it apart has come."""
    ALL = JOINS | WIDENING | CLOSURES | PROJECTION | FUSION


@dataclass(frozen=True)
class GroundingOptions:
    """How to ground.

    Attributes:
        depth: cplint's depth bound. A clause with a body needs a depth of at least 1, and solves
            its body with one less.
        single_var: Whether all instances of a clause share one choice.
        unknown_fails: Whether a predicate with no clauses is false, rather than an error.
        unbounded: Predicates to which the depth bound does not apply.
        max_steps: A limit on the steps of all goals together, in place of the usual one.
        max_memory: The bytes by which grounding may grow the process; by default half of all.
        shortcuts: With any, an open goal's answers may come in another order than Prolog's.
    """

    dialect: Dialect = Dialect.PROBLOG
    depth: int | None = None
    single_var: bool = False
    unknown_fails: bool = False
    unbounded: frozenset[Indicator] = frozenset()
    max_steps: int | None = None
    max_memory: int | None = None
    shortcuts: Shortcut = Shortcut.NONE
