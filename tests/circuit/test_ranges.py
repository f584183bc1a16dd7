"""No answer suffers underflow or overflow, on any route."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from netpoly import InputError
from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.graph import Evidence, Graph, Table
from netpoly.settings import Settings
from tests.oracle import Enumeration, random_evidence, random_graph

pytestmark = pytest.mark.parametrize(
    "settings",
    [
        *(
            Settings("elimination", executor)
            for executor in ("numpy", "sparse", "scaled", "sliced", "nodes")
        ),
        Settings("jointree", "sliced", simplify=False),
        Settings("ddnnf"),
    ],
    ids=lambda s: f"{s.compiler}-{s.executor}",
)
FIRST = np.array([0])


def graph_of(sizes, tables, conditional=True):
    parameters, factors = [0.0, 1.0], []
    for scope, values in tables:
        slots = len(parameters) + np.arange(np.size(values)).reshape(np.shape(values))
        factors.append(Table(scope, slots, conditional))
        parameters += np.ravel(values).tolist()
    return Graph(np.array(sizes), tuple(factors), np.array(parameters), np.array([], dtype=int))


def all_observed(variables, state=0, rows=1):
    return Evidence(np.array(variables), np.full((rows, len(variables)), state, np.int16))


@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize("chained", [False, True])
def test_strong_findings_for_and_then_against_return_the_prior(settings, chained, rows):
    """The class is one variable, or a chain of copies that forces the order of the findings."""
    count, high, low = 800, 0.5, 0.5e-5
    tables, classes = [((0,), [0.3, 0.7])], count if chained else 1
    tables += [((copy - 1, copy), np.eye(2)) for copy in range(1, classes)]
    for index in range(count):
        chances = [high, low] if index < count // 2 else [low, high]
        tables.append(((index % classes, classes + index), [[p, 1 - p] for p in chances]))
    circuit = PlannedCircuit(graph_of([2] * (classes + count), tables), settings)
    evidence = all_observed(range(classes, classes + count), rows=rows)
    expected = count / 2 * math.log(high * low)

    result = circuit.run(Job(Pass.MARGINALS, evidence, FIRST))
    assert_allclose(result.log_value, expected, rtol=1e-12)
    assert_allclose(result.states, [[0.3, 0.7]] * rows, atol=1e-9)
    counts = circuit.run(Job(Pass.COUNTS, evidence))
    assert_allclose(counts.parameters[2:4], [0.3 * rows, 0.7 * rows], atol=1e-8)
    best = circuit.run(Job(Pass.ASSIGNMENT, evidence, np.arange(classes)))
    assert_allclose(best.log_value, expected + math.log(0.7), rtol=1e-12)
    assert (best.assignment == 1).all()


def test_long_chain_equals_the_forward_algorithm(settings):
    steps, rng = 700, np.random.default_rng(0)
    move, emit = rng.dirichlet(np.ones(3), 3), rng.dirichlet(np.ones(9), 3)
    seen = rng.integers(9, size=steps)
    tables = [((0,), move[0]), *(((t - 1, t), move) for t in range(1, steps))]
    tables += [((t, steps + t), emit) for t in range(steps)]
    belief, expected = np.eye(3)[0], 0.0
    for symbol in seen:
        belief = (belief @ move) * emit[:, symbol]
        expected += math.log(belief.sum())
        belief /= belief.sum()
    assert expected < -1000
    circuit = PlannedCircuit(graph_of([3] * steps + [9] * steps, tables), settings)
    evidence = Evidence(steps + np.arange(steps), seen[None].astype(np.int16))
    result = circuit.run(Job(Pass.MARGINALS, evidence, np.array([steps - 1])))
    assert_allclose(result.log_value, expected, rtol=1e-12)
    assert_allclose(result.states[0], belief, atol=1e-9)


@pytest.mark.parametrize("scale", [1e-320, 1e-200, 1e200, 1e307])
def test_potentials_of_any_size(settings, scale):
    pair = np.array([[1.0, 2.0], [4.0, 8.0]])
    graph = graph_of([2] * 5, [((v, v + 1), scale * pair) for v in range(4)], conditional=False)
    plain = np.linalg.matrix_power(pair, 4).sum(axis=1)
    result = PlannedCircuit(graph, settings).run(Job(Pass.MARGINALS, Evidence.single(), FIRST))
    assert_allclose(result.log_value, 4 * math.log(scale) + math.log(plain.sum()), rtol=1e-12)
    assert_allclose(result.states[0], plain / plain.sum(), atol=1e-9)


def test_retraction_of_a_finding_that_the_rest_makes_very_unlikely(settings):
    tables = [((0,), [0.5, 0.5])] + [((0, v), [[1e-200, 1], [0.5, 0.5]]) for v in range(1, 4)]
    circuit = PlannedCircuit(graph_of([2] * 4, tables), settings)
    for states_only in (False, True):
        job = Job(Pass.DERIVATIVES, all_observed(range(4)), FIRST, states_only=states_only)
        expected = [math.log(1.0), 3 * math.log(0.5 / 1e-200)]
        assert_allclose(circuit.run(job).states[0], expected, rtol=1e-12, atol=1e-9)


def test_random_graphs_with_extreme_numbers_equal_enumeration_in_log_space(settings):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        graph = random_graph(rng, variables=7, potentials=seed % 2 == 0)
        exponents = rng.choice(
            [0, 0, -60, -150, -305, 140 * (seed % 3 == 0)], len(graph.parameters)
        )
        parameters = graph.parameters * 10.0**exponents
        parameters[:2] = 0, 1
        evidence, oracle = random_evidence(rng, graph, 3, soft=True), Enumeration(graph)
        circuit, everything = PlannedCircuit(graph, settings), np.arange(7)
        posterior, best = (
            circuit.run(Job(kind, evidence, everything, parameters=parameters))
            for kind in (Pass.MARGINALS, Pass.ASSIGNMENT)
        )
        for row in range(3):
            with np.errstate(divide="ignore"):
                logs = np.log(parameters)[oracle.slots].sum(axis=1)
                logs += np.log(oracle.likelihoods(evidence, row))
            total = np.logaddexp.reduce(logs)
            assert_allclose(posterior.log_value[row], total, rtol=1e-12, atol=1e-9)
            assert_allclose(best.log_value[row], logs.max(), rtol=1e-12, atol=1e-9)
            if total > -np.inf:
                expected = [oracle.joint(np.exp(logs - total), [v]) for v in everything]
                assert_allclose(posterior.states[row], np.concatenate(expected), atol=1e-9)
                chosen = (oracle.worlds == best.assignment[row]).all(axis=1)
                assert_allclose(logs[chosen], logs.max(), rtol=1e-12, atol=1e-9)


@pytest.mark.parametrize(("weight", "entry"), [(1e200, 1e-200), (1e-200, 1e200)])
def test_weights_of_any_size_scale_the_counts(settings, weight, entry):
    graph = graph_of([2, 2], [((0, 1), entry * np.array([[1.0, 3.0], [1.0, 1.0]]))], False)
    evidence, weights = Evidence(np.arange(1), np.zeros((8, 1), np.int16)), np.full(8, weight)
    job = Job(Pass.COUNTS, evidence, np.array([1]), weights=weights)
    result = PlannedCircuit(graph, settings).run(job)
    assert_allclose(result.parameters[2:] / weight, [2, 6, 0, 0])
    assert_allclose(result.states / weight, [2, 6])


@pytest.mark.parametrize(("weight", "entry"), [(1e-200, 1e200), (5e-324, 1.0)])
def test_a_faint_row_beside_an_impossible_one_counts_for_next_to_nothing(settings, weight, entry):
    graph = graph_of([2, 2], [((0, 1), entry * np.array([[0.0, 0.0], [1.0, 3.0]]))], False)
    circuit, evidence = PlannedCircuit(graph, settings), Evidence(FIRST, np.int16([[0], [1]]))
    result = circuit.run(Job(Pass.COUNTS, evidence, FIRST + 1, weights=np.array([1, weight])))
    assert_allclose(result.states, [weight / 4, 3 * weight / 4], atol=1e-100)
    with pytest.raises(InputError, match="weights must not be negative"):
        circuit.run(Job(Pass.COUNTS, evidence, weights=np.array([1, -weight])))
