"""Formulas to test on, and their models by brute force."""

import itertools

import numpy as np

from netpoly.cnf.formula import Cnf


def random_formula(rng, variables, ratio, lengths=(3,), window=None):
    """Random clauses, with repeats and tautologies; each within a window of variables, if given."""
    clauses = []
    for _ in range(int(ratio * variables)):
        length, span = rng.choice(lengths), min(window or variables, variables)
        chosen = 1 + rng.integers(variables - span + 1) + rng.integers(span, size=length)
        clauses.append((chosen * rng.choice([-1, 1], size=length)).tolist())
    return Cnf.of(variables, clauses)


def models(formula):
    """Every model, as a row of truth values."""
    rows = (np.arange(2**formula.variables)[:, None] >> np.arange(formula.variables)) & 1 == 1
    for clause in formula.clauses():
        literals = np.array(clause, dtype=int)
        rows = rows[(rows[:, abs(literals) - 1] == (literals > 0)).any(axis=1)]
    return rows


def model_weights(formula):
    """The weight of every model."""
    return [
        np.prod([formula.weights.get(v if true else -v, 1) for v, true in enumerate(row, 1)])
        for row in models(formula)
    ]


def queens(size):
    """One queen in each row of a board, and no two that attack each other."""
    cells = list(itertools.product(range(size), repeat=2))
    clauses = [[row * size + column + 1 for column in range(size)] for row in range(size)]
    for (i, (a, b)), (j, (c, d)) in itertools.combinations(enumerate(cells, 1), 2):
        if a == c or b == d or abs(a - c) == abs(b - d):
            clauses.append([-i, -j])
    return Cnf.of(size * size, clauses)


def pigeons(holes, first=1):
    """The clauses that put one pigeon too many in some holes, which propagation cannot refute."""
    places = first + np.arange((holes + 1) * holes).reshape(holes + 1, holes)
    pairs = (pair for hole in places.T.tolist() for pair in itertools.combinations(hole, 2))
    return places.tolist() + [[-a, -b] for a, b in pairs]


def random_circuit(rng, inputs, gates, constraints):
    """Gates of every kind over earlier variables, and a few clauses, under shuffled names."""
    clauses = []
    for output in range(inputs + 1, inputs + gates + 1):
        read = rng.choice(output - 1, min(output - 1, rng.integers(1, 4)), replace=False) + 1
        read = (read * rng.choice([-1, 1], len(read))).tolist()
        kind = rng.choice(["and", "and", "xor", "table", "half"])
        if kind in ("and", "half"):  # half of an AND defines nothing
            clauses += [[-output, x] for x in read] + [[output, *(-x for x in read)]] * (
                kind == "and"
            )
            continue
        for signs in itertools.product([-1, 1], repeat=len(read)):
            sign = np.prod(signs) if kind == "xor" else rng.choice([-1, 1])
            clauses.append([*np.multiply(signs, read).tolist(), int(sign) * output])
    clauses += random_formula(
        rng, inputs + gates, constraints / (inputs + gates), (1, 2, 3, 3)
    ).clauses()
    names = [0, *(1 + rng.permutation(inputs + gates)).tolist()]
    return Cnf.of(inputs + gates, [[names[x] if x > 0 else -names[-x] for x in c] for c in clauses])
