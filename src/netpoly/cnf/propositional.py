"""Boolean formulas of any shape, as flat lists, so that depth costs no recursion."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from netpoly.cnf.formula import Cnf
from netpoly.errors import InputError


class Connective(NamedTuple):
    """An operator on earlier nodes. "~" has one input; with none, "&" is true and "|" is false."""

    operator: Literal["~", "&", "|"]
    inputs: tuple[int, ...]


@dataclass(frozen=True)
class Formula:
    """The nodes are numbered from 0: the variables, and then the connectives, the top one last."""

    names: tuple[str, ...]
    connectives: tuple[Connective, ...]

    @classmethod
    def from_cnf(cls, cnf: Cnf) -> Formula:
        """Return a conjunction of clauses over the variables X1, X2 and so on."""
        count, clauses = cnf.variables, cnf.clauses()
        negated = sorted({literal for clause in clauses for literal in clause if literal < 0})[::-1]
        nodes = {literal: count + place for place, literal in enumerate(negated)}
        connectives = [Connective("~", (-literal - 1,)) for literal in negated]
        first = count + len(connectives)
        for clause in clauses:
            connectives.append(Connective("|", tuple(nodes.get(x, x - 1) for x in clause)))
        connectives.append(Connective("&", tuple(range(first, first + len(clauses)))))
        return cls(tuple(f"X{number}" for number in range(1, count + 1)), tuple(connectives))

    def clauses(self) -> list[list[int]]:
        """Return DIMACS clauses, or raise InputError if this is not a conjunction of them."""
        top = len(self.names) + len(self.connectives) - 1
        return [
            [self._literal(node) for node in self._operands(clause, "|")]
            for clause in self._operands(top, "&")
        ]

    def _operands(self, node: int, operator: str) -> list[int]:
        """Return what a run of one operator joins, through any brackets."""
        operands, pending = [], [node]
        while pending:
            node = pending.pop()
            place = node - len(self.names)
            if place >= 0 and self.connectives[place].operator == operator:
                pending += reversed(self.connectives[place].inputs)
            else:
                operands.append(node)
        return operands

    def _literal(self, node: int) -> int:
        sign = 1
        while node >= len(self.names):
            operator, inputs = self.connectives[node - len(self.names)]
            if operator != "~":
                raise InputError("MAXSAT needs clauses joined by &, as in (a | ~b) & (b | c)")
            sign, node = -sign, inputs[0]
        return sign * (node + 1)
