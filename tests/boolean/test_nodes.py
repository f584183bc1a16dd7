import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from netpoly import InputError, LimitExceeded, Network
from netpoly.circuit import Job, Pass
from netpoly.circuit.nodes import (
    PRODUCT,
    SUM,
    NodeCircuit,
    cells,
    is_decomposable,
    is_deterministic,
    is_smooth,
    pack_nodes,
    passes,
    smooth,
)
from netpoly.compile.ddnnf import compile_ddnnf
from netpoly.graph import Evidence
from netpoly.graph.flatten import flatten
from tests.oracle import random_evidence, random_graph


def circuit_of(network):
    return compile_ddnnf(flatten(network.source.lower().graph), fold_parameters=False)


def boolean(variables, *nodes):
    return NodeCircuit(np.full(variables, 2), **pack_nodes(nodes))


def test_the_trace_gives_every_nodes_value_and_derivative():
    network = Network().add("A", ["a", "not"], [0.5, 0.5]).add("B", ["b", "not"], np.eye(2), ["A"])
    circuit = circuit_of(network.add("C", ["c", "not"], [[0.8, 0.2], [0.2, 0.8]], ["A"]))
    values, derivatives = np.exp(circuit.trace(Evidence.single({0: 0, 2: 1})))
    assert (values[-1], derivatives[1], derivatives[:2].sum()) == approx((0.1, 0.4, 0.5))
    expected = np.zeros(len(circuit))
    expected[-1] = 1
    for node, (label, children) in reversed(list(enumerate(circuit.inner_nodes(), circuit.leaves))):
        assert values[node] == approx((np.prod if label == PRODUCT else np.sum)(values[children]))
        for index, child in enumerate(children):
            others = np.delete(values[children], index).prod() if label == PRODUCT else 1
            expected[child] += expected[node] * others
    assert_allclose(derivatives, expected)


def test_strong_observations_for_and_then_against_leave_the_prior():
    network, strong = (
        Network().add("class", ["yes", "no"], [0.3, 0.7]),
        [[0.1, 0.9], [1e-6, 1 - 1e-6]],
    )
    for index in range(800):
        network.add(f"x{index}", ["seen", "not"], strong[:: 1 if index < 400 else -1], ["class"])
    evidence = Evidence.single(dict.fromkeys(range(1, 801), 0))
    result = circuit_of(network).run(Job(Pass.MARGINALS, evidence, np.array([0])))
    assert result.states[0] == approx([0.3, 0.7])
    assert result.log_value[0] == approx(400 * math.log(1e-7))


@pytest.mark.parametrize("likelihood", [5e-324, 1e-300, 1e-61, 1e61, 1e300])
def test_extreme_likelihoods_neither_underflow_nor_overflow(likelihood):
    network = Network()
    for index in range(9):
        network.add(f"x{index}", ["a", "b"], [0.25, 0.75])
    evidence = Evidence.single({0: 1}, {index: [likelihood, likelihood] for index in range(9)})
    circuit, targets = circuit_of(network), np.array([0, 1])
    result = circuit.run(Job(Pass.MARGINALS, evidence, targets))
    assert result.states[0] == approx([0, 1, 0.25, 0.75])
    assert result.log_value[0] == approx(math.log(0.75) + 9 * math.log(likelihood))
    derivatives = circuit.run(Job(Pass.DERIVATIVES, evidence, targets)).states[0]
    assert derivatives + math.log(likelihood) == approx(np.log([1 / 3, 1, 0.25, 0.75]), abs=1e-9)


@pytest.mark.parametrize("kind", list(Pass))
def test_threads_lanes_and_the_interpreter_change_nothing(kind, monkeypatch):
    rng = np.random.default_rng(3)
    graph = random_graph(rng)
    circuit = compile_ddnnf(flatten(graph), fold_parameters=False)
    evidence = random_evidence(rng, graph, 1 if kind == Pass.SAMPLE else 300, 0.15, soft=True)
    job = Job(kind, evidence, np.arange(len(circuit.sizes)), draws=50)
    results = []
    monkeypatch.setattr(passes, "_THREADED_EDGES", 0)
    for compiled, threads, lanes in ((False, 1, 256), (True, 1, 1), (True, 3, 7)):
        monkeypatch.setattr(passes, "_MOST_LANES", lanes)
        for kernel in (cells._upward, cells._downward, cells._descend):
            monkeypatch.setattr(kernel, "pays", lambda _, compiled=compiled: compiled)
        results.append(circuit.run(job, threads))
    assert np.isfinite(results[0].log_value).any()
    for result in results[1:]:
        for name in ("log_value", "states", "parameters"):
            assert_allclose(getattr(result, name), getattr(results[0], name), rtol=1e-12)
        assert_array_equal(result.assignment, results[0].assignment)


def test_a_pass_that_would_not_fit_is_refused():
    with pytest.raises(LimitExceeded, match="memory limit"):
        boolean(1, (0, [0, 1])).run(Job(Pass.VALUE, Evidence.single()), max_memory=50)


@pytest.mark.parametrize(
    "fault",
    [
        {"children": np.array([0, 2], dtype=np.int32)},
        {"children": np.array([0, -1], dtype=np.int32)},
        {"children": np.array([0, 1])},
        {"offsets": np.array([0, 3])},
        {"offsets": np.array([0, 1, 2])},
        {"labels": np.array([1], dtype=np.int32)},
        {"sizes": np.array([0])},
        {"slots": np.array([2])},
        {"slots": np.array([1, 1])},
        {"parameters": np.array([0, 1, np.nan])},
        {"parameters": np.array([0, 1, -1.0])},
        pack_nodes([]),
    ],
)
def test_arrays_that_are_no_circuit_are_refused(fault):
    with pytest.raises(InputError, match="not a valid circuit"):
        replace(boolean(1, (0, [0, 1])), **fault)


def test_each_checker_finds_its_own_fault_alone():
    def properties(circuit):
        return [check(circuit) for check in (is_decomposable, is_deterministic, is_smooth)]

    assert properties(boolean(1, (0, [0, 1]), (PRODUCT, [2, 1]))) == [False, True, True]
    assert properties(boolean(1, (0, [0, 1]), (0, [2, 1]))) == [True, False, True]
    rough = boolean(3, (PRODUCT, [0, 3]), (0, [1, 6]))
    assert properties(rough) == [True, True, False]
    assert properties(smooth(rough)) == [True, True, True]
    assert smooth(rough).evaluate([1] * 6) == 6


def test_determinism_that_rests_on_no_single_variable():
    terms = [(PRODUCT, [a, b]) for a in (0, 1) for b in (2, 3)]
    equal, different, overlapping = (SUM, [4, 7]), (SUM, [5, 6]), (SUM, [5, 7])
    assert is_deterministic(boolean(2, *terms, equal, different, (SUM, [8, 9])))
    assert not is_deterministic(boolean(2, *terms, equal, overlapping, (SUM, [8, 9])))
