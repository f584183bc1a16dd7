import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly.graph import Evidence
from netpoly.query.covariation import Covariation
from tests.oracle import random_evidence
from tests.queries.models import engines, examples


def moved(graph, slot, value):
    """The parameters with one changed and the rest of its row in proportion, the slow way."""
    parameters = graph.parameters.copy()
    for start, end in zip(graph.distributions, graph.distributions[1:], strict=False):
        if start <= slot < end:
            others = [s for s in range(start, end) if s != slot]
            if not others:
                return parameters
            rest = parameters[others].sum()
            shares = parameters[others] / rest if rest else 1 / len(others)
            parameters[others] = (1 - value) * shares
    parameters[slot] = value
    return parameters


def probability(example, name, slot, value):
    parameters = moved(example.graph, slot, value)
    weights = example.oracle.weights(example.case.evidence, parameters=parameters)
    with np.errstate(invalid="ignore"):
        return example.joint([name], weights=weights)[0] / weights.sum()


@engines
def test_derivatives_equal_finite_differences(engine):
    certain = 0
    for example in examples(30, engine, variables=5):
        (name,) = example.some(1)
        result = example.model.sensitivity({name: "s0"}, **example.given)
        assert result.probability == pytest.approx(probability(example, name, 1, 1.0))
        certain += result.probability in (0, 1)
        assert len(result.parameters) == len(example.graph.parameters) - 2
        slopes = [abs(entry["derivative"]) for entry in result.parameters]
        assert slopes == sorted(slopes, reverse=True)
        for entry in result.parameters:
            low, high = (
                probability(example, name, entry["state"], entry["value"] + step)
                for step in (-1e-7, 1e-7)
            )
            assert entry["derivative"] == pytest.approx((high - low) / 2e-7, rel=1e-4, abs=1e-6)
    assert certain > 3


def test_suggested_changes_reach_the_target_and_none_is_missed():
    suggested = 0
    for example in examples(25, variables=5):
        (name,) = example.some(1)
        target = example.rng.uniform(0.05, 0.95)
        result = example.model.sensitivity({name: "s0"}, **example.given)
        changes = {entry["slot"]: entry for entry in result.changes(target)}
        suggested += len(changes)
        for slot in range(2, len(example.graph.parameters)):
            value, reach = example.graph.parameters[slot], math.inf
            if slot in changes:
                new, reach = changes[slot]["new_value"], abs(changes[slot]["change"])
                assert probability(example, name, slot, new) == pytest.approx(target, abs=1e-9)
                vector = Covariation.of(example.graph).moved(slot, np.array([new]))[0]
                assert_allclose(vector, moved(example.graph, slot, new))
            for nearer in np.linspace(0.001, 0.999, 7):
                if abs(nearer - value) < reach:
                    gap = probability(example, name, slot, nearer) - target
                    assert gap * (result.probability - target) > 0
    assert suggested > 30


def test_a_tied_clause_is_summed_over_its_uses_and_solved_by_search():
    program = netpoly.Program("0.1::fault(X) :- between(1, 20, X). down :- fault(_).")
    result = program.sensitivity("down")
    (entry,) = result.parameters
    assert {"clause", "head"} <= set(entry)
    assert entry["derivative"] == pytest.approx(20 * 0.9**19)
    for target in (0.5, 1e-9, 0.999999):
        (change,) = result.changes(target)
        assert change["new_value"] == pytest.approx(-math.expm1(math.log1p(-target) / 20), rel=1e-6)
    assert result.changes(0)[0]["new_value"] == 0


@pytest.mark.parametrize("target", [1e-7, 0.2, 0.9])
def test_fitted_polynomials_give_the_changes_of_a_plain_scan(target, monkeypatch):
    text = """0.3::a(X) :- between(1, 3, X). 0.6::b(X) :- a(X). 0.1::b(X) :- between(1, 5, X).
    0.5::q :- b(X), \\+ a(X). 0.2::q :- a(1), a(2). seen :- a(2), a(3), b(4)."""
    result = netpoly.Program(text).sensitivity("q", {"seen": True})
    fitted = {entry["slot"]: entry["new_value"] for entry in result.changes(target)}
    monkeypatch.setattr("netpoly.query.tied._HIGHEST_DEGREE", 0)
    scanned = {entry["slot"]: entry["new_value"] for entry in result.changes(target)}
    assert fitted == pytest.approx(scanned, rel=1e-7)
    assert fitted or target < 0.2


@pytest.mark.parametrize("values", [(0.3, 0.5, 0.6), (1, 0, 0.6), (0, 1, 1), (1, 1, 0), (0, 0, 1)])
def test_a_programs_derivatives_equal_finite_differences_at_zero_and_one_too(values):
    def program(a, b, c):
        text = f"{a}::a(X) :- between(1, 2, X). {b}::b :- a(1). {c}::c :- b. 0.4::b :- c."
        return netpoly.Program(text + " 0.2::c. 0.5::seen :- a(2). 0.3::seen. 0.9::seen :- c.")

    result = program(*values).sensitivity("b", {"seen": True})
    for index, head in enumerate(("a(X)", "b", "c")):
        step = 1e-7 if values[index] < 1 else -1e-7
        nearby = program(*(np.array(values) + step * np.eye(3)[index]).tolist())
        rise = nearby.infer("b", {"seen": True})["b"]["true"] - result.probability
        (entry,) = (
            e for e in result.parameters if (e["head"], e["value"]) == (head, values[index])
        )
        assert entry["derivative"] == pytest.approx(rise / step, abs=1e-5)


def test_the_nearer_of_two_roots_is_chosen():
    program = netpoly.Program("0.8::c(X) :- between(1, 2, X). one :- c(1), \\+ c(2).")
    assert program.sensitivity("one").changes(0.21)[0]["new_value"] == pytest.approx(0.7)
    assert program.sensitivity("one").changes(0.3) == []


def test_a_parameter_near_one_keeps_its_digits():
    network = netpoly.Network().add("A", list("abc"), [1 - 4e-15, 1e-15, 3e-15])
    by_state = {e["state"]: e["derivative"] for e in network.sensitivity({"A": "b"}).parameters}
    assert by_state["a"] == pytest.approx(-0.25)


def test_a_change_too_small_to_write_down_is_not_suggested():
    network = netpoly.Network().add("A", ["y", "n"], [0.5, 0.5])
    network.add("B", ["y", "n"], [[1e-30, 1], [1e-30, 1]], "A")
    changes = network.sensitivity({"A": "y"}, {"B": "y"}).changes(0.9)
    found = [(entry["state"], entry["new_value"]) for entry in changes if entry["variable"] == "B"]
    assert [state for state, _ in found] == ["y", "y"]
    assert_allclose([value for _, value in found], [1e-30 / 9, 9e-30])


def test_a_change_that_makes_the_evidence_impossible_is_no_change():
    network = netpoly.Network().add("A", ["y", "n"], [0.3, 0.7]).add("B", ["y", "n"], [0.4, 0.6])
    changes = network.sensitivity({"A": "y"}, {"B": "y"}).changes(0.5)
    assert {entry["variable"] for entry in changes} == {"A"}


@engines
def test_gradients_equal_enumeration_at_zeros_too(engine):
    for example in examples(15, engine):
        rows = random_evidence(example.rng, example.graph, rows=5)
        if not len(rows.variables):
            continue
        table = {
            f"v{v}": [f"s{s}" if s >= 0 else None for s in column]
            for v, column in zip(rows.variables, rows.states.T, strict=True)
        }
        own = example.graph.parameters
        for values in (None, example.rng.uniform(0.1, 2, len(own) - 2)):
            parameters = own if values is None else np.concatenate([own[:2], values])
            expected = np.full((5, len(own) - 2), np.nan)
            for row in range(5):
                evidence = Evidence(rows.variables, rows.states[row : row + 1])
                if total := example.oracle.weights(evidence, 0, parameters).sum():
                    slopes = example.oracle.parameter_derivatives(evidence, 0, parameters)
                    expected[row] = slopes[2:] / total
            each = example.model.gradients(table, values=values, by_row=True)
            assert_allclose(each.rows, expected, rtol=1e-9, atol=1e-12)
            summed = example.model.gradients(table, values=values)
            assert_allclose(summed.total, np.nansum(expected, axis=0), rtol=1e-9, atol=1e-12)
            assert_allclose(summed.log_likelihood, each.log_likelihood, atol=1e-12)
