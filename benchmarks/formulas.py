"""Seeded formulas of the kinds that model counters are asked about."""

from __future__ import annotations

import random
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, count, pairwise, permutations, product

from netpoly.cnf.formula import Cnf


def queens(side: int) -> Cnf:
    rows = [list(range(1 + side * row, 1 + side * (row + 1))) for row in range(side)]
    return Cnf.of(side**2, rows + _clashes(side, lambda x, y: x * y == 0 or x == y))


def independent_sets(side: int) -> Cnf:
    return Cnf.of(side**2, _clashes(side, lambda x, y: x + y == 1))


def _clashes(side: int, clash) -> list[list[int]]:
    pairs = combinations(enumerate(product(range(side), repeat=2), start=1), 2)
    return [[-i, -j] for (i, (a, b)), (j, (c, d)) in pairs if clash(abs(a - c), abs(b - d))]


def random_3cnf(variables: int, clauses: int, seed: int = 0) -> Cnf:
    draw = random.Random(seed)
    triples = [draw.sample(range(1, variables + 1), 3) for _ in range(clauses)]
    return Cnf.of(variables, [[draw.choice((v, -v)) for v in triple] for triple in triples])


class _Circuit:
    """Tseitin's encoding. Variables are shuffled at the end, so their numbers tell nothing."""

    def __init__(self, inputs: int) -> None:
        self.inputs, self.top, self.clauses = list(range(1, inputs + 1)), inputs, []

    def all_of(self, *inputs: int) -> int:
        self.top += 1
        self.clauses += [[-self.top, x] for x in inputs] + [[self.top, *(-x for x in inputs)]]
        return self.top

    def xor(self, a: int, b: int) -> int:
        self.top += 1
        self.clauses += [[s * a, t * b, -s * t * self.top] for s in (1, -1) for t in (1, -1)]
        return self.top

    def formula(self, true: list[int], draw: random.Random, projected: bool = False) -> Cnf:
        names = [0, *draw.sample(range(1, self.top + 1), self.top)]
        clauses = [*self.clauses, *([literal] for literal in true)]
        formula = Cnf.of(
            self.top, [[names[x] if x > 0 else -names[-x] for x in c] for c in clauses]
        )
        return replace(
            formula, shown=frozenset(names[1 : len(self.inputs) + 1]) if projected else None
        )


def circuit(inputs: int, gates: int, parities: int, seed: int = 0, projected: bool = False) -> Cnf:
    """Random gates that mostly read recent ones, with parity constraints on some of the last."""
    draw, made = random.Random(seed), _Circuit(inputs)
    for _ in range(gates):
        recent = range(max(1, made.top - inputs), made.top + 1)
        read = {draw.choice(recent if draw.random() < 0.7 else made.inputs) for _ in range(2)}
        wires = [draw.choice((v, -v)) for v in read]
        made.xor(*wires) if len(wires) == 2 and draw.random() < 0.1 else made.all_of(*wires)
    last = range(made.top - gates // 3, made.top + 1)
    true = [made.xor(made.xor(*draw.sample(last, 2)), draw.choice(last)) for _ in range(parities)]
    return made.formula(true, draw, projected)


def multiplier(bits: int, seed: int = 0) -> Cnf:
    """The pairs of numbers whose product has two given bits in its middle."""
    made = _Circuit(2 * bits)
    columns: list[list[int]] = [[] for _ in range(2 * bits + 1)]
    for i, j in product(range(bits), repeat=2):
        columns[i + j].append(made.all_of(1 + i, 1 + bits + j))
    for column, carries in pairwise(columns):
        while len(column) > 1:
            a, b = column.pop(0), column.pop(0)
            total, carry = made.xor(a, b), made.all_of(a, b)
            if column:
                c = column.pop(0)
                total, carry = made.xor(total, c), -made.all_of(-carry, -made.all_of(total, c))
            column.append(total)
            carries.append(carry)
    return made.formula([columns[bits - 1][0], -columns[bits - 2][0]], random.Random(seed))


def delivery_plans(places: int, trucks: int, parcels: int, steps: int, seed: int = 0) -> Cnf:
    """Parallel plans in which trucks on a ring of roads take each parcel to its place."""
    draw, numbers, clauses = random.Random(seed), count(1), []
    at = [("truck", t, p) for t in range(trucks) for p in range(places)]
    at += [("parcel", c, p) for c in range(parcels) for p in range(places + trucks)]
    actions = []  # what each needs, adds and deletes
    for t, (p, q) in product(range(trucks), permutations(range(places), 2)):
        if (p - q) % places in (1, places - 1):
            actions.append(({("truck", t, p)}, ("truck", t, q), ("truck", t, p)))
    for t, c, p in product(range(trucks), range(parcels), range(places)):
        for old, new in permutations([("parcel", c, p), ("parcel", c, places + t)]):
            actions.append(({("truck", t, p), old}, new, old))
    facts = [{fact: next(numbers) for fact in at} for _ in range(steps + 1)]
    start = {("truck", t, draw.randrange(places)) for t in range(trucks)}
    for c in range(parcels):
        source, target = draw.sample(range(places), 2)
        start.add(("parcel", c, source))
        clauses.append([facts[-1]["parcel", c, target]])
    clauses += [[v if fact in start else -v] for fact, v in facts[0].items()]
    for now, then in pairwise(facts):
        done = [(next(numbers), *action) for action in actions]
        for v, needs, added, deleted in done:
            clauses += [[-v, now[f]] for f in sorted(needs)] + [
                [-v, then[added]],
                [-v, -then[deleted]],
            ]
        for f in at:
            clauses.append([now[f], -then[f], *(v for v, _, added, _ in done if added == f)])
            clauses.append([-now[f], then[f], *(v for v, _, _, deleted in done if deleted == f)])
        clauses += [
            [-a[0], -b[0]] for a, b in combinations(done, 2) if a[3] in b[1] or b[3] in a[1]
        ]
    return Cnf.of(next(numbers) - 1, clauses)


def grid_network(side: int, deterministic: float, seed: int = 0) -> Cnf:
    """Cachet's encoding of a grid whose cells depend on two others, with the far corner true."""
    draw, clauses, weights, top = random.Random(seed), [[side**2]], {}, side**2
    for cell in range(1, side**2 + 1):
        parents = [cell - 1] * ((cell - 1) % side > 0) + [cell - side] * (cell > side)
        for row in product(*((p, -p) for p in parents)):
            if parents and draw.random() < deterministic:
                clauses.append([*row, draw.choice((cell, -cell))])
            else:
                top += 1
                weights[top] = Fraction(draw.randrange(1, 100), 100)
                weights[-top] = 1 - weights[top]
                clauses += [[*row, -top, cell], [*row, top, -cell]]
    return Cnf.of(top, clauses, weights)


def diagnosis(diseases: int, findings: int, seed: int = 0) -> Cnf:
    """Each symptom is the OR of four diseases, and some of the symptoms are present."""
    draw, made = random.Random(seed), _Circuit(diseases)
    absent = [made.all_of(*(-d for d in draw.sample(made.inputs, 4))) for _ in range(diseases)]
    clauses = made.clauses + [[-symptom] for symptom in absent[:findings]]
    weights = {s * d: Fraction(5 - 3 * s, 10) for d in made.inputs for s in (1, -1)}
    return Cnf.of(made.top, clauses, weights)
