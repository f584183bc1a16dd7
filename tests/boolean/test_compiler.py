import csv
import math
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyganak
import pytest

from netpoly import LimitExceeded, costs
from netpoly.circuit.nodes import is_decomposable, is_deterministic, is_smooth
from netpoly.cnf.formula import Cnf
from netpoly.compile.ddnnf import compile_cnf, compiler, decimals, outline, workspace
from netpoly.compile.ddnnf.counting import count_circuit, count_models, to_decimal
from netpoly.compile.ddnnf.listing import renumber
from netpoly.graph.ordering import EliminationTree
from tests.boolean.formulas import model_weights, models, pigeons, queens, random_formula
from tests.support import DATA, needs_shared, run_json


@pytest.fixture(params=["strict", "loose", "no tree", "forgetful", "interpreted", "simplified"])
def variant(request, monkeypatch):
    """Each way that a compilation can go, on formulas too small to go that way by themselves."""
    if request.param == "loose":
        monkeypatch.setattr(outline, "_NARROW", 0)
    elif request.param == "no tree":
        monkeypatch.setattr(outline, "_MOST_TRIANGLES", 0)
    elif request.param == "forgetful":
        monkeypatch.setattr(workspace, "_FIRST_LEARNED_CLAUSES", 4)
    elif request.param == "simplified":
        monkeypatch.setattr(costs, "STEPS_BEFORE_SIMPLIFYING", 0)
    monkeypatch.setattr(compiler._resume, "pays", lambda _: request.param != "interpreted")


def test_the_circuit_is_smooth_ddnnf_with_the_formulas_models(variant):
    rng = np.random.default_rng(0)
    for _ in range(60):
        formula = random_formula(rng, rng.integers(1, 13), 4 * rng.random(), (1, 2, 3, 3, 3, 4, 5))
        circuit = compile_cnf(formula)
        assert is_decomposable(circuit) and is_deterministic(circuit) and is_smooth(circuit)
        weights = rng.integers(1, 1000, size=(formula.variables, 2))
        picked = np.where(models(formula), weights[:, 1], weights[:, 0]).tolist()
        assert circuit.evaluate(weights.ravel().tolist()) == sum(map(math.prod, picked))


@pytest.fixture(scope="module")
def counted_by_ganak():
    rng, pairs = np.random.default_rng(1), []
    for _ in range(12):
        formula = random_formula(rng, 45, rng.uniform(2.5, 3.8), (3, 3, 4), rng.choice([10, 16]))
        peer = pyganak.Counter()
        peer.new_vars(formula.variables)
        peer.add_clauses(formula.clauses())
        pairs.append((formula, peer.count()))
    return pairs


def test_counts_with_many_conflicts_and_components(variant, counted_by_ganak):
    for formula, expected in counted_by_ganak:
        assert count_models(formula) == expected


@pytest.mark.parametrize(("first_pigeon", "a"), [(1, 13), (4, 1)])
def test_what_is_learned_beside_an_unsatisfiable_component_is_not_cached(
    monkeypatch, first_pigeon, a
):
    b, c, guard, link = a + 1, a + 2, 16, 17
    guarded = [[*clause, -guard] for clause in pigeons(3, first_pigeon)]
    formula = Cnf.of(17, [*guarded, [a, b, c], [guard, link], [-guard, link], [link, a]])
    # The guard is false in every model, so this clause could be learned. Under the guard it takes
    # models from the component of a, b and c, which comes up again without the guard.
    learned = 2 * (np.array([guard, a, c]) - 1)

    def with_learned_clause(solver, items, order, priorities, *others):
        literals = np.append(solver.literals, renumber(learned, order))
        offsets = np.append(solver.starts, len(literals))
        priorities[guard - 1] = np.inf
        solver = workspace.new_solver(solver.variables, offsets, literals, learned[:0])
        return workspace.Workspace(solver, items, order, priorities, *others)

    monkeypatch.setattr(compiler, "Workspace", with_learned_clause)
    in_order = EliminationTree([set()] * 17, [*range(1, 17), -1])
    monkeypatch.setattr(outline, "_quick_tree", lambda *_: in_order)
    assert count_models(formula) == 7 * 2**12


def test_projected_counts(variant):
    rng = np.random.default_rng(3)
    for _ in range(40):
        formula = random_formula(rng, 11, 3.5 * rng.random(), (2, 3, 3, 4))
        shown = np.flatnonzero(rng.random(11) < rng.random())
        expected = len({tuple(row) for row in models(formula)[:, shown]})
        assert count_models(replace(formula, shown=frozenset((shown + 1).tolist()))) == expected


def test_known_counts():
    assert count_models(queens(8)) == 92
    assert count_models(Cnf.of(42, pigeons(6))) == 0
    assert count_models(Cnf.of(0, [])) == 1
    assert count_models(Cnf.of(3, [[]])) == 0


def test_a_long_chain_takes_linear_work_and_counts_exactly():
    length, (previous, fibonacci) = 5000, (1, 1)
    for _ in range(length):
        previous, fibonacci = fibonacci, previous + fibonacci
    no_two_in_a_row = Cnf.of(length, [[-v, -v - 1] for v in range(1, length)])
    assert count_circuit(compile_cnf(no_two_in_a_row, budget=200 * length)) == fibonacci


@pytest.mark.parametrize("lowest", [0, -9])
def test_weighted_counts(lowest):
    rng = np.random.default_rng(4)
    for _ in range(25):
        literals = [literal for literal in range(-9, 10) if literal and rng.random() < 0.7]
        weights = {literal: Fraction(int(rng.integers(lowest, 9)), 7) for literal in literals}
        formula = replace(random_formula(rng, 9, 2 * rng.random()), weights=weights)
        expected = sum(model_weights(formula))
        assert abs(Fraction(count_models(formula)) - expected) <= abs(expected) / 10**40


def test_weights_neither_underflow_nor_cancel():
    tiny = Fraction(1, 10**300)
    units = Cnf.of(10, [[v] for v in range(1, 11)], dict.fromkeys(range(1, 11), tiny))
    assert count_models(units) == Decimal("1e-3000")
    assert count_models(Cnf.of(1, [], {1: 1 + tiny, -1: Fraction(-1)})) == Decimal("1e-300")


def test_the_kernel_of_decimals_agrees_with_fractions():
    rng = np.random.default_rng(6)
    for _ in range(30):
        circuit = compile_cnf(random_formula(rng, 40, 3 * rng.random(), (2, 3, 3), window=8))
        whole = [
            int(x) for x in rng.choice([0, 1, 10**9 - 1, 10**9, 7**20], 80, p=[0.02, *[0.245] * 4])
        ]
        assert decimals.evaluate(circuit, list(map(Decimal, whole)), 720) == circuit.evaluate(whole)
        powers = rng.integers(-40, 40, 80) * rng.integers(2)
        weights = [Decimal(f"{rng.integers(10**18)}{'9' * 30}e{power}") for power in powers]
        exact = circuit.evaluate(list(map(Fraction, weights)))
        assert abs(Fraction(decimals.evaluate(circuit, weights, 50)) - exact) <= exact / 10**50


def test_counts_are_the_same_from_the_kernel(monkeypatch):
    path = Cnf.of(300, [[-v, -v - 1] for v in range(1, 300)])
    formulas = path, replace(path, weights={1: Fraction(1, 4), -1: Fraction(3, 8)})
    counts = []
    for pays in (False, True):
        monkeypatch.setattr(decimals.EVALUATE, "pays", lambda _, pays=pays: pays)
        counts.append(list(map(count_models, formulas)))
    assert counts[0][0] == counts[1][0] and abs(counts[0][1] / counts[1][1] - 1) < 1e-45


def test_long_integers_become_decimals_exactly():
    for number in (0, -5, 3**20_000, -(7**9000)):
        assert to_decimal(number) == Decimal(number)


def test_a_compilation_past_a_budget_gives_its_figures():
    hard = random_formula(np.random.default_rng(5), 150, 2)
    with pytest.raises(LimitExceeded, match=r"work limit of 100,000 steps.* decisions.* nodes"):
        compile_cnf(hard, budget=1e5)
    with pytest.raises(LimitExceeded, match=r"memory limit of 2 MiB: it needs"):
        compile_cnf(hard, max_memory=2**21)


def test_an_endless_compilation_reports_progress_and_can_be_interrupted():
    reports = []

    def interrupt(stage, done, total):
        reports.extend([done] * (stage == "compiling"))
        if len(reports) == 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compile_cnf(random_formula(np.random.default_rng(5), 150, 2), progress=interrupt)
    assert reports == sorted(reports) and 0 < reports[-1] < 2e8


@needs_shared
def test_the_reference_formulas():
    with (DATA / "cnf" / "expected.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            count = run_json("count", DATA / "cnf" / row["file"])["count"]
            if row["weighted_count"]:
                assert count == pytest.approx(float(row["weighted_count"]), rel=1e-12, abs=0)
            else:
                assert count == int(row["models"])
