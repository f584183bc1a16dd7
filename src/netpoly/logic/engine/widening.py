"""Calls with free arguments that serve the calls which bind them.

Where a clause only tests an argument at its end, each value of it repeats the work of the open
call. That shows as a family of costly calls that differ in one argument. The open call is then
tried aside, for no longer than the family has taken, so nothing is lost if it is endless, fails
with an error or turns out to depend on its mode. Where the goals still to be asked show that many
more such calls will come, the first one stands for them.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from operator import itemgetter

from netpoly.errors import Error
from netpoly.logic.clauses import Clause
from netpoly.logic.engine.machine import Machine, Procedure
from netpoly.logic.engine.tables import Answer, AnswerTable, Context
from netpoly.logic.terms import Term, arguments_of

_STEPS_PER_ANSWER = 3
_ANSWERS_PER_TABLE = 2
_PATIENCE = 4
"""A family whose open call ran out of steps is tried again after so many times the work."""


class _Family:
    __slots__ = ("calls", "next_try", "work")

    def __init__(self) -> None:
        self.calls = self.work = self.next_try = 0


class Widening:
    """The costly calls of one solver, by the more general calls that could have served them.

    Attributes:
        asked: The goal that is being solved, among the `goals` that the solver is for.
    """

    def __init__(self, goals: Sequence[Term]) -> None:
        self.asked: Term = None
        self._goals = goals
        self._families: dict[tuple[Context, Term], _Family] = defaultdict(_Family)
        self._indexes: dict[tuple[AnswerTable, tuple[int, ...]], dict[Term, list[Answer]]] = {}
        self._credit = 0  # the work that tries may still waste

    def note(self, table: AnswerTable, effort: int) -> None:
        """Note a costly table, with the steps of its recursion if it is those that count.

        Then only a constant is taken for an output. A compound is likelier to be what the recursion
        consumes, such as a sentence, without which it would not end.
        """
        call, free, context = table.call, table.free, table.kind.home
        work = 2 * effort // _STEPS_PER_ANSWER or table.work  # a try may take half of the credit
        self._credit += work
        if free is None or type(call) is str or table.moded:
            return
        modes = [free] if free else []
        for place in range(1, len(call)):
            if place not in free and not (effort and isinstance(call[place], tuple)):
                family = self._families[context, _opened(call, (place,))]
                coming = self._coming(table, place) if effort and not family.calls else 0
                foreseen = coming * min(work, _ANSWERS_PER_TABLE * table.kind.opened)
                family.calls += 2 if coming else 1
                family.work += work + foreseen
                self._credit += foreseen
                if family.calls == 2:
                    modes.append(tuple(sorted((*free, place))))
        for mode in modes:
            context.wide.setdefault(call[0], {})[len(call), mode] = None

    def _coming(self, table: AnswerTable, place: int) -> int:
        """Return how many other goals will repeat a recursion that only carries a constant."""
        constant, kind = table.call[place], table.kind
        if not kind.opened or kind.innermost[place] != constant:
            return 0
        own = [n for n, part in enumerate(arguments_of(self.asked), 1) if part == constant]
        return max([0, *[self._siblings[_opened(self.asked, (n,))] - 1 for n in own]])

    @cached_property
    def _siblings(self) -> Counter[Term]:
        """How many goals differ only in one argument."""
        goals = [goal for goal in dict.fromkeys(self._goals) if isinstance(goal, tuple)]
        return Counter([_opened(goal, (n,)) for goal in goals for n in range(1, len(goal))])

    def answers(
        self, machine: Machine, call: Term, procedure: Procedure, caller: Clause | None
    ) -> Sequence[Answer] | None:
        """Return the answers of a new call, if a more general one has them or is worth making."""
        free, context = procedure.free, procedure.home
        if free is None or type(call) is str or call[0] not in context.wide:
            return None
        for wider, places in _wider(len(call), free, *context.wide[call[0]]):
            general = _opened(call, wider)
            source = context.tables.get(general) or self._try(machine, general, context, caller)
            if source and source.answers is not None and not source.moded:
                return self._matching(source, call, places)
        return None

    def _try(
        self, machine: Machine, call: Term, context: Context, caller: Clause | None
    ) -> AnswerTable | None:
        family = self._families.get((context, call))
        if not family or family.calls < 2 or machine.asides:
            return None
        work = min(family.work, self._credit // 2)
        if work <= family.next_try:
            return None
        family.next_try = _PATIENCE * work
        left, claimed = machine.steps_left, machine.claimed
        allowed = machine.steps_left = min(left, _STEPS_PER_ANSWER * work)
        try:
            return machine.solve_aside(call, context, caller)
        except Error:
            self._credit -= 2 * work
            return None
        finally:
            machine.claimed = claimed + allowed - machine.steps_left
            machine.steps_left += left - allowed

    def _matching(
        self, source: AnswerTable, call: Term, places: tuple[int, ...]
    ) -> Sequence[Answer]:
        key, index = itemgetter(*places), self._indexes.get((source, places))
        if index is None:
            index = self._indexes[source, places] = defaultdict(list)
            for answer in source.answers or ():
                index[key(answer[0])].append(answer)
        return index.get(key(call), ())


@lru_cache(maxsize=1024)
def _wider(
    size: int, free: tuple[int, ...], *modes: tuple[int, tuple[int, ...]]
) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Return the free positions of the more general modes, each with those that it adds."""
    general = [wider for own, wider in modes if own == size and set(wider) > set(free)]
    return [(wider, tuple([place for place in wider if place not in free])) for wider in general]


def _opened(call: Term, places: tuple[int, ...]) -> Term:
    parts = list(call)
    for place in places:
        parts[place] = None
    return tuple(parts)
