"""Every pass equals enumeration, on every compiler and executor, simplified or not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.settings import Settings
from tests.oracle import Enumeration, random_evidence, random_graph

ROUTES = [
    Settings(compiler, executor, simplify=simplify)
    for compiler, executor in [
        *(
            (c, e)
            for c in ("elimination", "jointree")
            for e in ("numpy", "sparse", "scaled", "sliced", "nodes")
        ),
        ("auto", "auto"),
        ("ddnnf", "auto"),
        ("bdd", "auto"),
    ]
    for simplify in (True, False)
]
pytestmark = pytest.mark.parametrize(
    "settings", ROUTES, ids=lambda s: f"{s.compiler}-{s.executor}-{s.simplify}"
)


def problems(settings, count=12):
    """Yield graphs with a circuit, twice each so that what it keeps is used too."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        graph = random_graph(rng, variables=int(rng.integers(1, 8)), potentials=seed % 3 == 0)
        circuit, oracle = PlannedCircuit(graph, settings), Enumeration(graph)
        for rows in (1, 3, 1, 35 if seed < 3 else 2):
            evidence = random_evidence(rng, graph, rows, soft=rng.random() < 0.4)
            targets = rng.permutation(len(graph.sizes))[: rng.integers(len(graph.sizes) + 1)]
            yield rng, circuit, oracle, evidence, targets


def random_parameters(rng, graph, rows):
    """None, one unnormalised vector with zeros, or one for each row."""
    shape = [None, (), (rows,)][rng.integers(3)]
    if shape is None:
        return None
    values = 2 * rng.random((*shape, len(graph.parameters)))
    values[values < 0.1] = 0
    values[..., :2] = 0, 1
    return values


def of_row(parameters, row):
    return parameters if parameters is None or parameters.ndim == 1 else parameters[row]


def marginals(oracle, weights, targets):
    return np.concatenate([[], *(oracle.joint(weights, [target]) for target in targets)])


def test_marginals(settings):
    for rng, circuit, oracle, evidence, targets in problems(settings):
        parameters = random_parameters(rng, circuit.graph, len(evidence))
        result = circuit.run(Job(Pass.MARGINALS, evidence, targets, parameters=parameters))
        value = circuit.run(Job(Pass.VALUE, evidence, parameters=parameters))
        assert_allclose(value.log_value, result.log_value, atol=1e-9)
        for row in range(len(evidence)):
            weights = oracle.weights(evidence, row, of_row(parameters, row))
            assert_allclose(np.exp(result.log_value[row]), weights.sum(), rtol=1e-9)
            expected = marginals(oracle, weights, targets) / (weights.sum() or np.nan)
            assert_allclose(result.states[row], expected, atol=1e-9)


def test_counts(settings):
    for rng, circuit, oracle, evidence, targets in problems(settings):
        graph, row_weights = circuit.graph, rng.random(len(evidence))
        parameters = random_parameters(rng, graph, len(evidence))
        job = Job(Pass.COUNTS, evidence, targets, parameters=parameters, weights=row_weights)
        result = circuit.run(job)
        counts, states = np.zeros(len(graph.parameters)), np.zeros(graph.sizes[targets].sum())
        for row, weight in enumerate(row_weights):
            weights = oracle.weights(evidence, row, of_row(parameters, row))
            assert_allclose(np.exp(result.log_value[row]), weights.sum(), rtol=1e-9)
            shares = weight * weights / (weights.sum() or 1)
            np.add.at(counts, oracle.slots, shares[:, None])
            states += marginals(oracle, shares, targets)
        assert_allclose(result.parameters[2:], counts[2:], atol=1e-9)
        assert_allclose(result.states, states, atol=1e-9)


@pytest.mark.parametrize("combine", [np.add, np.maximum])
def test_derivatives(settings, combine):
    for rng, circuit, oracle, evidence, targets in problems(settings, count=8):
        parameters = random_parameters(rng, circuit.graph, len(evidence))
        result = circuit.run(
            Job(Pass.DERIVATIVES, evidence, targets, combine is np.maximum, parameters)
        )
        for row in range(min(len(evidence), 4)):
            values = of_row(parameters, row)
            total = combine.reduce(oracle.weights(evidence, row, values), initial=0.0)
            assert_allclose(np.exp(result.log_value[row]), total, rtol=1e-9)
            retracted = [oracle.weights(evidence, row, values, without=t) for t in targets]
            by_state = [
                oracle.joint(w, [t], combine) for w, t in zip(retracted, targets, strict=True)
            ]
            by_slot = oracle.parameter_derivatives(evidence, row, values, combine)
            total = total or np.nan
            assert_allclose(
                np.exp(result.states[row]), np.concatenate([[], *by_state]) / total, 1e-9
            )
            assert_allclose(np.exp(result.parameters[row, 2:]), by_slot[2:] / total, 1e-9)


def test_best_assignments_and_their_bounds(settings):
    for rng, circuit, oracle, evidence, some in problems(settings):
        for targets in (some, rng.permutation(len(circuit.graph.sizes))):
            result = circuit.run(Job(Pass.ASSIGNMENT, evidence, targets))
            bound = circuit.run(Job(Pass.VALUE, evidence, targets, maximize=True)).log_value
            assert (bound >= result.log_value - 1e-9).all()
            if len(targets) == len(circuit.graph.sizes):
                assert_allclose(bound, result.log_value, atol=1e-9)
            for row, best in enumerate(result.assignment):
                joint = oracle.joint(oracle.weights(evidence, row), targets)
                assert_allclose(np.exp(result.log_value[row]), joint.max(), rtol=1e-9)
                if joint.max() > 0:
                    assert (best >= 0).all()
                    assert_allclose(joint[tuple(best)], joint.max(), rtol=1e-9)
                else:
                    assert (best == -1).all()


def test_samples_follow_the_posterior_and_repeat_for_a_seed(settings):
    for _, circuit, oracle, evidence, targets in problems(settings, count=6):
        job = Job(Pass.SAMPLE, evidence.take(slice(1)), targets[:3], draws=2000, seed=7)
        result = circuit.run(job)
        joint = oracle.joint(oracle.weights(evidence), job.targets)
        assert_allclose(np.exp(result.log_value), joint.sum(), rtol=1e-9)
        if joint.sum() > 0 and len(job.targets):
            seen = np.zeros_like(joint)
            np.add.at(seen, tuple(result.assignment.T), 1 / job.draws)
            assert not seen[joint == 0].any()
            assert_allclose(seen, joint / joint.sum(), atol=0.05)
            assert (circuit.run(job).assignment == result.assignment).all()
