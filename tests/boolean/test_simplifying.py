"""Simplification, and the search's dropping of unread gates, against enumeration."""

import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import netpoly
from benchmarks import formulas as families
from netpoly import costs
from netpoly.circuit.nodes import is_decomposable, is_deterministic, is_smooth
from netpoly.cnf.formula import Cnf
from netpoly.cnf.simplify import elimination
from netpoly.cnf.simplify.elimination import COUNTED, GONE, HIDDEN, SEEN, Eliminator
from netpoly.compile.ddnnf import compile_cnf, compiler, outline
from netpoly.compile.ddnnf.counting import count_models
from netpoly.compile.ddnnf.formulas import FormulaCompilation
from tests.boolean.formulas import models, random_circuit, random_formula


@pytest.fixture(params=["all", "no solver", "a tired solver", "the search alone", "loose"])
def simplified(request, monkeypatch):
    """Simplify even what a short search would finish, with each part left to do the work."""
    monkeypatch.setattr(costs, "STEPS_BEFORE_SIMPLIFYING", 0)
    monkeypatch.setattr(compiler._resume, "pays", lambda _: True)
    if request.param != "all":
        work = 1500 if request.param == "a tired solver" else 0
        monkeypatch.setattr(costs, "SOLVER_PROPAGATIONS", work)
    if request.param in ("the search alone", "loose"):
        monkeypatch.setattr(elimination, "_WORK_PER_LITERAL", 0)
    if request.param == "loose":
        monkeypatch.setattr(outline, "_NARROW", 0)
        monkeypatch.setattr(outline, "_NARROW_WITH_GATES", 0)
    return np.random.default_rng(list(request.param.encode()))


def small_circuit(rng):
    return random_circuit(rng, rng.integers(1, 6), rng.integers(1, 10), rng.integers(5))


def test_counts_with_weights_zeros_free_variables_and_projections(simplified):
    rng = simplified
    for _ in range(50):
        formula = small_circuit(rng)
        formula = replace(formula, variables=formula.variables + rng.integers(2))
        shown = np.flatnonzero(rng.random(formula.variables) < rng.choice([0.4, 0.8, 1, 1]))
        pairs = np.ones((formula.variables, 2), int)
        for row in pairs[:: rng.choice([1, 3, 99])]:
            row[:] = rng.integers(rng.choice([-2, 0, 1, 1]), 5, size=rng.choice([1, 2]))
        weights = {
            sign * variable: Fraction(weight)
            for variable, pair in enumerate(pairs.tolist(), 1)
            for sign, weight in zip((-1, 1), pair, strict=True)
        }
        rows = np.unique(models(formula)[:, shown], axis=0)
        formula = replace(formula, shown=frozenset((shown + 1).tolist()))
        assert count_models(formula) == len(rows)
        expected = np.where(rows, pairs[shown, 1], pairs[shown, 0]).prod(axis=1).sum().item()
        assert count_models(replace(formula, weights=weights)) == expected


def test_a_compiled_formula_keeps_every_variable(simplified):
    for _ in range(15):
        formula = small_circuit(simplified)
        circuit = compile_cnf(formula)
        assert is_decomposable(circuit) and is_deterministic(circuit) and is_smooth(circuit)
        weights = simplified.integers(1, 1000, size=(formula.variables, 2))
        picked = np.where(models(formula), weights[:, 1], weights[:, 0]).tolist()
        assert circuit.evaluate(weights.ravel().tolist()) == sum(map(math.prod, picked))


def as_network(formula, pairs, path):
    """A Markov network with a potential for each clause, and for each weighted variable."""
    clauses = [set(c) for c in formula.clauses() if not any(-x in c for x in c)]
    scopes, tables = [[v] for v in range(formula.variables)], pairs.tolist()
    for clause in map(sorted, clauses):
        table = np.ones((2,) * len(clause))
        table[tuple(int(x < 0) for x in clause)] = 0
        scopes.append([abs(x) - 1 for x in clause])
        tables.append(table.ravel().tolist())
    lines = [["MARKOV"], [formula.variables], [2] * formula.variables, [len(scopes)]]
    lines += [[len(row), *row] for row in (*scopes, *tables)]
    path.write_text("\n".join(" ".join(map(str, line)) for line in lines) + "\n")
    return netpoly.load(path)


def test_a_network_that_is_a_formula_answers_every_question(simplified, tmp_path):
    rng = simplified
    for _ in range(5):
        formula = random_circuit(rng, 4, 8, 2)
        pairs = np.where(rng.random((12, 1)) < 0.25, 0.1 + 3 * rng.random((12, 2)), 1.0)
        rows = models(formula)
        if not len(rows):
            continue
        network = as_network(formula, pairs, tmp_path / "f.uai").configured(compiler="ddnnf")
        names = list(network.variables)
        weights = np.where(rows, pairs[:, 1], pairs[:, 0]).prod(axis=1)
        asked, seen, soft, other = rng.permutation(12)[:4].tolist()
        evidence = {names[seen]: network.states(names[seen])[int(rows[0, seen])]}
        agreeing = weights * (rows[:, seen] == rows[0, seen])
        softened = agreeing * np.where(rows[:, soft], 0.25, 1)
        for variable in (asked, other):
            found = network.infer(names[variable], evidence, soft={names[soft]: [1, 0.25]})
            true = list(found[names[variable]].values())[1]
            assert true == pytest.approx(softened @ rows[:, variable] / softened.sum())
            assert found.log_evidence == pytest.approx(np.log(softened.sum()))
        best = network.mpe(evidence)
        world = [network.states(n).index({**best.assignment, **evidence}[n]) for n in names]
        assert agreeing[(rows == world).all(axis=1)].sum() == pytest.approx(agreeing.max())
        chosen = network.map([names[asked]], evidence).assignment[names[asked]]
        sums = [agreeing @ (rows[:, asked] == state) for state in (0, 1)]
        assert sums[network.states(names[asked]).index(chosen)] == pytest.approx(max(sums))
        network.infer([])
        network.save(tmp_path / "f.npc")
        stored = netpoly.load(tmp_path / "f.npc").infer()
        true = [list(stored[name].values())[1] for name in names]
        assert true == pytest.approx(weights @ rows / weights.sum())


def test_long_clauses_go_to_the_search_although_their_tables_have_few_zeros(tmp_path):
    formula = random_formula(np.random.default_rng(0), 90, 2, (7,))
    assert as_network(formula, np.ones((90, 2)), tmp_path / "f.uai").info()["route"] == "ddnnf"


def test_a_circuit_with_no_constraint_leaves_only_its_inputs():
    formula = families.circuit(20, 200, 0)
    eliminator = Eliminator(formula.clauses(), [COUNTED] * formula.variables)
    eliminator.by_gates()
    assert not eliminator.clauses.listed() and eliminator.roles.count(COUNTED) == 20


def test_the_solver_finds_what_no_gate_shows():
    # 1 is true in every model, 4 equals 3 by way of 5, and the shown 3 settles the hidden 4 and 5.
    clauses = [[1, 2, 6], [1, 2, -6], [1, -2, 7], [1, -2, -7], [-3, 4], [-4, 5], [-5, 3]]
    eliminator = Eliminator(clauses, [SEEN, SEEN, SEEN, HIDDEN, SEEN, SEEN, SEEN])
    eliminator.by_solver(1e6)
    assert eliminator.clauses.units == {1} and eliminator.roles[4] == GONE
    assert set(eliminator.clauses.listed()) == {frozenset([3, -5]), frozenset([-3, 5])}


@pytest.mark.parametrize("projected", [False, True])
def test_a_wide_circuit_is_counted_in_few_steps(projected):
    formula = families.circuit(80, 400, 2, seed=2, projected=projected)
    assert count_models(formula, budget=2e6) == 327300264847854658387968  # by Ganak


def test_a_variable_that_parts_two_groups_is_not_resolved_away():
    # 1 is the OR of 2 and 3. Two resolvents would do, but would join each of those to 4 and 5.
    clauses = [[1, -2], [1, -3], [-1, 2, 3], [-1, 4, 5]]
    eliminator = Eliminator(clauses, [COUNTED, SEEN, SEEN, SEEN, SEEN])
    eliminator.by_gates()
    assert set(eliminator.clauses.listed()) == set(map(frozenset, clauses))


def test_a_long_plan_is_counted_along_its_time():
    steps, ways = 60, Counter({(0, 0): 1})  # by the places of the truck and the parcel; 3 is inside
    formula = families.delivery_plans(3, 1, 1, steps, seed=0)  # both start at one place
    for _ in range(steps):
        ways, before = Counter(), ways
        for (truck, parcel), count in before.items():
            ways.update({(place, parcel): count for place in range(3)})
            if parcel in (truck, 3):
                ways[truck, truck + 3 - parcel] += count
    assert count_models(formula, budget=3e6) == sum(ways[truck, 1] for truck in range(3))


def test_a_search_goes_on_where_it_ran_out_of_steps():
    formula, stops = families.queens(7), 0
    budget = compiler.Budget(0, None, lambda *_: None)
    search = FormulaCompilation(formula, np.zeros(49, bool), budget)
    while True:
        try:
            circuit = search.finish(budget._replace(work=20_000 * stops))
            break
        except compiler.OutOfSteps:
            stops += 1
    assert stops > 3 and circuit.evaluate([1] * 98) == 40
    assert np.array_equal(circuit.children, compile_cnf(formula).children)


def test_a_variable_in_very_many_clauses_is_left_alone(monkeypatch):
    monkeypatch.setattr(costs, "STEPS_BEFORE_SIMPLIFYING", 0)
    star = Cnf.of(5001, [[1, leaf] for leaf in range(2, 5002)])
    assert count_models(star) == 2**5000 + 1
