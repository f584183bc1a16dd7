"""Formulas that the search itself decides to simplify, against a list of all their models."""

import itertools
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import netpoly
from netpoly.cnf.formula import Cnf
from netpoly.cnf.simplify.elimination import Eliminator
from netpoly.compile.ddnnf import compiler
from netpoly.compile.ddnnf.counting import count_models
from tests.boolean.test_simplifying import as_network

INPUTS, GATES, HALVES, CONSTRAINTS = 14, 220, 2, 4


def circuit_with_models(rng):
    """Return a circuit with copies, constants, half gates and constraints, and all of its models.

    Its variables are shuffled, and some are negated.
    """
    rows = np.zeros((2 ** (INPUTS + HALVES), INPUTS + GATES), bool, order="F")
    bits = (np.arange(len(rows))[:, None] >> np.arange(INPUTS + HALVES)) & 1 == 1
    rows[:, :INPUTS], spare = bits[:, :INPUTS], list(bits[:, INPUTS:].T)
    halves, clauses = rng.choice(range(INPUTS, INPUTS + GATES), HALVES, replace=False), []
    for gate in range(INPUTS, INPUTS + GATES):
        read = rng.choice(gate, rng.choice([1, 2, 3, 3, 3]), replace=False)
        table = rng.permutation(2 ** len(read)) < 2 ** (len(read) - 1) - (rng.random() < 0.2)
        rows[:, gate] = table[rows[:, read] @ 2 ** np.arange(len(read))[::-1]]
        for signs, output in zip(itertools.product([1, -1], repeat=len(read)), table, strict=True):
            if output or gate not in halves:
                clauses.append([*(signs * (read + 1)), (gate + 1) * (1 if output else -1)])
        if gate in halves:
            rows[:, gate] |= spare.pop()
    kept = np.ones(len(rows), bool)
    for _ in range(CONSTRAINTS):
        read, signs = rng.choice(INPUTS + GATES, 3, replace=False), rng.choice([1, -1], 3)
        clauses.append(signs * (read + 1))
        kept &= (rows[:, read] == (signs > 0)).any(axis=1)
    names, signs = rng.permutation(INPUTS + GATES), rng.choice([1, -1], INPUTS + GATES)
    renamed = [[np.sign(x) * (signs * (names + 1))[abs(x) - 1] for x in c] for c in clauses]
    return Cnf.of(len(names), renamed), distinct((rows[kept] == (signs > 0))[:, np.argsort(names)])


def distinct(rows):
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))
    return rows[np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)[1]]


@pytest.fixture(scope="module")
def instance():
    return circuit_with_models(np.random.default_rng(0))


@pytest.fixture
def simplifications(monkeypatch):
    """A list that grows whenever a formula is simplified."""
    calls, by_solver = [], Eliminator.by_solver
    monkeypatch.setattr(compiler._resume, "pays", lambda _: True)
    monkeypatch.setattr(Eliminator, "by_solver", lambda *both: calls.append(by_solver(*both)))
    return calls


@pytest.mark.parametrize("share_shown", [1, 0.1])
def test_counts_with_signed_equal_and_zero_weights(instance, simplifications, share_shown):
    (formula, rows), rng = instance, np.random.default_rng(len(instance[1]))
    shown = np.flatnonzero(rng.random(formula.variables) < share_shown)
    formula, rows = replace(formula, shown=frozenset((shown + 1).tolist())), rows[:, shown]
    rows = distinct(rows)
    assert count_models(formula) == len(rows)
    weighted = rng.choice(len(shown), 8, replace=False)
    pairs = np.array([[2, 3], [5, 1], [1, 7], [-2, 3], [3, -3], [-2, -2], [4, 4], [0, 2]])
    weights = {
        sign * int(shown[place] + 1): Fraction(weight)
        for place, pair in zip(weighted, pairs.tolist(), strict=True)
        for sign, weight in zip((-1, 1), pair, strict=True)
    }
    expected = np.where(rows[:, weighted], pairs[:, 1], pairs[:, 0]).prod(axis=1).sum().item()
    assert count_models(replace(formula, weights=weights)) == expected
    assert simplifications


def test_posteriors_explanations_and_a_stored_circuit(instance, simplifications, tmp_path):
    (formula, rows), rng = instance, np.random.default_rng(len(instance[1]))
    pairs = np.ones((formula.variables, 2))
    asked, seen, soft, *weighted = rng.permutation(formula.variables)[:12].tolist()
    pairs[weighted] = [*rng.uniform(0.1, 3, (6, 2)), [0.5, 0.5], [1, 4], [1, 1]]
    pairs[weighted[-1], int(~rows[0, weighted[-1]])] = 0
    weights = np.where(rows[:, weighted], pairs[weighted, 1], pairs[weighted, 0]).prod(axis=1)
    agreeing = weights * (rows[:, seen] == rows[0, seen])
    softened = agreeing * np.where(rows[:, soft], 0.25, 1)
    network = as_network(formula, pairs, tmp_path / "f.uai").configured(compiler="ddnnf")
    evidence, likelihoods = {str(seen): str(int(rows[0, seen]))}, {str(soft): [1, 0.25]}

    one = network.infer(str(asked), evidence, soft=likelihoods)
    assert one[str(asked)]["1"] == pytest.approx(softened @ rows[:, asked] / softened.sum())
    assert one.log_evidence == pytest.approx(np.log(softened.sum()))
    best = {**network.mpe(evidence).assignment, **evidence}
    world = [best[name] == "1" for name in network.variables]
    assert agreeing[(rows == world).all(axis=1)].sum() == pytest.approx(agreeing.max())
    assert simplifications

    network.save(tmp_path / "f.npc")
    stored = netpoly.load(tmp_path / "f.npc").infer(network.variables, evidence, soft=likelihoods)
    true = [stored[name]["1"] for name in network.variables]
    assert true == pytest.approx(np.einsum("r,rv", softened, rows) / softened.sum())
