"""Removing variables, so that the models left match the old ones one for one where it matters.

No step but that on hidden variables can raise the treewidth: each only drops an edge of the graph
or contracts one. Resolving more freely made formulas four times as wide, and far harder.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, islice

from netpoly.cnf.simplify.clauses import Clause, ClauseSet
from netpoly.cnf.simplify.gates import MOST_PAIRS, definition, is_total, resolvents
from netpoly.cnf.simplify.oracle import Oracle, determined, equal_literals, oracle_of

SEEN, COUNTED, HIDDEN, GONE = range(4)
"""The roles of a variable. One that is SEEN has weights, or is observed or asked about, and stays.
Of a COUNTED one only the number of values matters, and of a HIDDEN one only that it has some."""

_WORK_PER_LITERAL = 200  # clauses looked at; formulas that simplify well need a tenth of it
_TEST_WORK = 10  # of looking for a definition, for each clause


class Eliminator:
    """A formula as it is simplified. Any method may raise Refuted.

    Attributes:
        roles: By variable, from 1.
    """

    def __init__(self, clauses: Sequence[Sequence[int]], roles: Iterable[int]) -> None:
        self.clauses, self.roles = ClauseSet(clauses), [GONE, *roles]
        self._allowance = _WORK_PER_LITERAL * sum(map(len, clauses))
        self._most_work = self._allowance
        self.clauses.settle(0)

    def by_gates(self) -> None:
        """Remove what the clauses around each variable show to be needless."""
        self._reveal()
        self._eliminate(None)

    def by_solver(self, work: float) -> None:
        """Go on with what takes a solver: constants, equal variables and other definitions."""
        clauses, roles, top = self.clauses, self.roles, len(self.roles) - 1
        self._most_work = clauses.work + self._allowance
        if hidden := [variable for variable in clauses.variables() if roles[variable] == HIDDEN]:
            for variable in determined(clauses.listed(), hidden, top, work):
                roles[variable] = COUNTED
        with oracle_of(clauses.listed(), top, work) as oracle:
            self._merge_all(dict(equal_literals(oracle, clauses.variables())))
            clauses.settle(self._most_work)
            self._eliminate(oracle)

    def gates(self) -> dict[Clause, int]:
        """Return for some clauses the unseen variable that they make a total function of others.

        XOR defines each of its variables. Encoders number outputs last, so the highest takes it.
        """
        owners: dict[Clause, int] = {}
        waiting = [v for v in reversed(self.clauses.variables()) if self.roles[v] != SEEN]
        for options in ({"branches": 0}, {}):
            defined = set(owners.values())
            for variable in waiting:
                if variable not in defined and not self._is_crowded(variable):
                    usable = [clause for clause in self._usable(variable) if clause not in owners]
                    gate = definition(variable, usable, **options)
                    if gate and is_total(variable, gate):
                        owners.update(dict.fromkeys(gate, variable))
        return owners

    def _reveal(self) -> None:
        """Count each hidden variable that is a gate of the others, so that it may be decided."""
        clauses, roles = self.clauses, self.roles
        waiting = {variable for variable in clauses.variables() if roles[variable] == HIDDEN}
        while waiting and clauses.work < self._most_work:
            batch, waiting = sorted(waiting), set()
            for variable in batch:
                roles[variable] = COUNTED
                around = clauses.around(variable)
                clauses.work += len(around)
                if not self._is_crowded(variable) and definition(variable, self._usable(variable)):
                    waiting.update(map(abs, chain(*around)))
                else:
                    roles[variable] = HIDDEN
            waiting = {variable for variable in waiting if roles[variable] == HIDDEN}

    def _usable(self, variable: int) -> list[Clause]:
        """Return the clauses that may define a variable. What is hidden defines nothing counted."""
        around, roles = self.clauses.around(variable), self.roles
        if roles[variable] == HIDDEN:
            return around
        return [c for c in around if HIDDEN not in map(roles.__getitem__, map(abs, c))]

    def _is_crowded(self, variable: int) -> bool:
        holders = self.clauses.holders
        return (len(holders[variable]) + 1) * (len(holders[-variable]) + 1) > MOST_PAIRS

    def _merge_all(self, equals: dict[int, int]) -> None:
        """Merge the literals that have one equal, where they share a clause. Those with 0 hold."""
        clauses, roles = self.clauses, self.roles
        classes: dict[int, int] = {}
        for literal, first in equals.items():
            if first:
                classes |= {literal: first, first: first, -literal: -first, -first: -first}
            else:
                clauses.add(frozenset([literal]))
        for variable in sorted({abs(literal) for literal in classes}, key=lambda v: (-roles[v], v)):
            around = clauses.around(variable)
            clauses.work += len(around)
            near = {sign * x for x in chain(*around) for sign in (1, -1)} - {variable}
            same = (x for x in near if classes.get(x) == classes[variable])
            if other := min((x for x in same if roles[abs(x)] <= roles[variable]), default=0):
                self._merge(variable, other)
                del classes[variable], classes[-variable]

    def _merge(self, variable: int, literal: int) -> None:
        """Replace a variable by an equal literal. One that is seen stays, tied to it."""
        self.clauses.substitute(variable, literal)
        if self.roles[variable] == SEEN:
            self.clauses.add(frozenset([variable, -literal]))
            self.clauses.add(frozenset([-variable, literal]))
        else:
            self.roles[variable] = GONE

    def _eliminate(self, oracle: Oracle | None) -> None:
        """Take the variables from the highest down. Gates that nothing reads go first."""
        clauses = self.clauses
        for unread_only in (True, False):
            clauses.touched.update(clauses.variables())
            while clauses.touched and clauses.work < self._most_work:
                for variable in sorted(clauses.touched, reverse=True):
                    clauses.touched.discard(variable)
                    if self.roles[variable] in (COUNTED, HIDDEN) and clauses.work < self._most_work:
                        self._resolve(variable, unread_only, oracle)

    def _resolve(self, variable: int, unread_only: bool, oracle: Oracle | None) -> None:
        """Replace a variable's clauses by their resolvents, if that is sound and they are few."""
        clauses = self.clauses
        around = clauses.around(variable)
        if not around or self._is_crowded(variable):
            return
        clauses.work += len(around)
        if unread_only and not is_total(variable, set(around)):
            return
        usable = self._usable(variable)
        clauses.work += _TEST_WORK * len(usable)
        gate = definition(variable, usable)
        is_sound = gate is not None or self.roles[variable] == HIDDEN
        if not (is_sound or oracle):
            return
        new = set() if unread_only else self._resolvents(variable, gate or set(around))
        if new is None:
            return
        struck = {variable, -variable}
        if is_sound or (oracle and oracle.refutes(clause - struck for clause in usable)):
            self.roles[variable] = GONE
            for clause in around:
                clauses.remove(clause)
            for clause in new:
                clauses.add(clause)
            clauses.settle(self._most_work)

    def _resolvents(self, variable: int, gate: set[Clause]) -> set[Clause] | None:
        """Return None if they are too many. Two clauses outside a gate need none."""
        positive, negative = (self.clauses.holders[sign * variable] for sign in (1, -1))
        self.clauses.work += len(positive) * len(negative)
        found = chain(
            resolvents(variable, list(positive & gate), list(negative)),
            resolvents(variable, list(positive - gate), list(negative & gate)),
        )
        most = len(positive) + len(negative)
        is_hidden = self.roles[variable] == HIDDEN  # and so below all else in any tree
        if not (is_hidden or len(gate) == 2 == max(map(len, gate))):
            most //= 2  # the search gains more from deciding a gate than from losing it
        new = list(islice(found, most + 1))
        is_cheap = len(new) <= most and (is_hidden or _keeps_width(new, [*positive, *negative]))
        return set(new) if is_cheap else None


def _keeps_width(new: list[Clause], old: list[Clause]) -> bool:
    """Return whether one neighbour takes a variable's place, so that no others are newly joined."""
    scopes = [set(map(abs, clause)) for clause in old]
    heirs = set().union(*scopes)
    for clause in new:
        variables = set(map(abs, clause))
        strangers = [variables - scope for scope in scopes]
        if all(strangers):
            heirs &= set().union(*(some for some in strangers if len(some) == 1))
    return bool(heirs)
