"""The lists that `findall` can give, each with the condition under which it does."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from netpoly import costs, limits
from netpoly.errors import LimitExceeded
from netpoly.logic.clauses import Clause
from netpoly.logic.engine.machine import Machine
from netpoly.logic.engine.tables import TRUE, Answer, Body, Derivation
from netpoly.logic.terms import Indicator, Term, Var, indicator, make_list, subterms

_LENGTH = ("length", 2)
_OF_NUMBERS = {(name, 2) for name in ("sum_list", "sumlist", "max_list", "min_list")}


def sole_reader(clause: Clause, goal: Term, following: Term) -> Indicator | None:
    """Return the predicate after a findall, if it heeds no order and alone sees the list."""
    match goal, following:
        case ("findall", _, _, Var() as listed), (_, read, _) if read == listed:
            written = [each.term for each in clause.annotations]
            uses = sum(part == listed for part in subterms([*clause.heads, *written, clause.body]))
            if uses == 2 and indicator(following) in (_LENGTH, *_OF_NUMBERS):
                return indicator(following)
    return None


def as_read(solutions: list[Answer], reader: Indicator) -> list[Answer]:
    """Return solutions that make fewer lists, which a `sole_reader` cannot tell from the others."""
    if reader == _LENGTH:
        solutions = [(0, literal) for _, literal in solutions]
    if all(type(item) is int for item, _ in solutions):  # a sum of floats depends on its order
        return sorted(solutions, key=lambda solution: (solution[1] == TRUE, solution[0]))
    return solutions


def possible_lists(machine: Machine, solutions: Sequence[Answer]) -> Iterator[tuple[Term, Body]]:
    """Yield a list for each subset of the conditions or, if that is far fewer, each list once."""
    conditions = list(dict.fromkeys(max(literal, ~literal) for _, literal in solutions if literal))
    most = 2 ** min(len(conditions), limits.MAX_UNCERTAIN_SOLUTIONS)
    if len(conditions) > costs.FEW_CONDITIONS and _has_fewer_tails(solutions, most // 2):
        yield from _merged_lists(machine, solutions)
        return
    if len(conditions) > limits.MAX_UNCERTAIN_SOLUTIONS:
        raise LimitExceeded(
            f"findall has {len(conditions)} uncertain solutions, over the limit of "
            f"{limits.MAX_UNCERTAIN_SOLUTIONS}: it needs a list for each subset of them"
        )
    for world in product(*[(atom, ~atom) for atom in conditions]):
        holding = {TRUE, *world}
        items = [item for item, literal in solutions if literal in holding]
        machine.charge(2 + 2 * len(solutions))
        yield make_list(items), world


def _has_fewer_tails(solutions: Sequence[Answer], most: int) -> bool:
    """Return whether the distinct lists from each solution on are surely fewer than so many."""
    lists, total, starting = 1, 0, dict[Term, int]()
    for item, literal in reversed(solutions):
        if literal:
            lists, starting[item] = 2 * lists - starting.get(item, 0), lists
        else:
            starting = {}
        if (total := total + lists) > most:
            return False
    return True


def _merged_lists(machine: Machine, solutions: Sequence[Answer]) -> Iterator[tuple[Term, Body]]:
    """Build the lists from their ends, with an atom for each that can be had from a solution on."""
    cells: dict[tuple[Term, int], int] = {}  # a list is the number of its first item and its rest
    tails: dict[int, Body] = {-1: ()}
    for item, literal in reversed(solutions):
        ways: dict[int, list[Derivation]] = defaultdict(list)
        for tail, body in tails.items():
            longer = cells.setdefault((item, tail), len(cells))
            ways[longer].append(((literal, *body) if literal else body, None, (), 0))
            if literal:
                ways[tail].append(((~literal, *body), None, (), 0))
        machine.charge(4 * len(tails))
        tails = {
            tail: (machine.atoms.new(None, own),) if literal else own[0][0]
            for tail, own in ways.items()
        }
    parts = list(cells)
    for tail, body in tails.items():
        items = []
        while tail >= 0:
            item, tail = parts[tail]
            items.append(item)
        machine.charge(2 + len(items))
        yield make_list(items), body
