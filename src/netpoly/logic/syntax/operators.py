"""The operators of SWI-Prolog, ProbLog and cplint, in one table."""

from __future__ import annotations

from typing import NamedTuple

TOP_PRIORITY = 1200
ARGUMENT_PRIORITY = 999

_STANDARD = [
    (1200, "xfx", ":- <- --> =>"),
    (1200, "fx", ":- ?-"),
    (1200, "fy", "map_query"),
    (1150, "fx", "abducible action discontiguous dynamic initialization multifile table"),
    (1150, "fx", "mcaction"),
    (1100, "xfy", "; |"),
    (1050, "xfy", "-> *->"),
    (1000, "xfy", ", &"),
    (900, "fy", r"\+ not"),
    (700, "xfx", r"= \= == \== @< @> @=< @>= =.. is =:= =\= < > =< >= =@= \=@= ~ ~="),
    (600, "xfy", ": ::"),
    (600, "fx", "?::"),
    (500, "yfx", r"+ - /\ \/ xor # ><"),
    (500, "fx", "# -#"),
    (400, "yfx", "* / // mod rem div << >>"),
    (200, "xfx", "**"),
    (200, "xfy", "^"),
    (200, "fy", "- + \\"),
]


class Operator(NamedTuple):
    """An operator's priority, and the highest that its operands may have."""

    priority: int
    left: int
    right: int


RENAMING = {"as": Operator(700, 699, 699)}
"""For imports. It is read only after an operand, so that `\\+ as` negates a plain atom."""


class Operators:
    """Prefix and infix operators by name."""

    KINDS = ("fx", "fy", "xfx", "xfy", "yfx")

    def __init__(self) -> None:
        self.prefix: dict[str, Operator] = {}
        self.infix: dict[str, Operator] = {}
        for priority, kind, names in _STANDARD:
            for name in names.split():
                self.define(priority, kind, name)

    def define(self, priority: int, kind: str, name: str) -> None:
        """Add an operator as `op/3` does; priority 0 removes it."""
        table = self.prefix if len(kind) == 2 else self.infix
        table[name] = Operator(priority, priority - (kind[0] == "x"), priority - (kind[-1] == "x"))
        if not priority:
            del table[name]


STANDARD = Operators()
