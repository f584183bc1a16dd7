"""Every pass of a node circuit against enumeration, however the circuit was made."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from netpoly import InputError, LimitExceeded, costs
from netpoly.circuit import Job, Pass
from netpoly.circuit.nodes import expand
from netpoly.cnf.encodings import encode
from netpoly.compile.ddnnf import compile_cnf, compile_ddnnf, to_arithmetic
from netpoly.compile.elimination import OrderSearch, eliminate
from netpoly.graph import UNOBSERVED
from netpoly.graph.flatten import flatten
from tests.oracle import Enumeration, random_evidence, random_graph


def by_first_encoding(tables):
    encoding = encode(tables)
    return to_arithmetic(compile_cnf(encoding.formula), encoding, tables)


def by_tape(tables):
    some = np.arange(0, len(tables.sizes), 2)
    return expand(eliminate(tables, OrderSearch(tables).order, some))


ROUTES = {
    "tape": by_tape,
    "tight": lambda tables: compile_ddnnf(tables, fold_parameters=False),
    "folded": lambda tables: compile_ddnnf(tables, fold_parameters=True),
    "first encoding": by_first_encoding,
}
ROWS = 5


class Problem:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.graph = random_graph(self.rng, potentials=seed % 3 == 0)
        self.tables = flatten(self.graph)
        self.oracle = Enumeration(self.graph)
        self.evidence = random_evidence(self.rng, self.graph, ROWS, soft=seed % 2 == 0)
        self.variables = self.rng.permutation(len(self.graph.sizes))

    def states(self, weights_for, combine=np.add):
        return np.concatenate(
            [self.oracle.joint(weights_for(v), [v], combine) for v in self.variables]
        )


@pytest.fixture(scope="module")
def problems():
    return [Problem(seed) for seed in range(40)]


@pytest.fixture(scope="module", params=ROUTES)
def compiled(request, problems):
    return [(problem, ROUTES[request.param](problem.tables)) for problem in problems]


def close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-10, atol=1e-14)


def test_marginals_and_counts(compiled):
    for problem, circuit in compiled:
        oracle, evidence = problem.oracle, problem.evidence
        row_weights = problem.rng.random(ROWS)
        marginals = circuit.run(Job(Pass.MARGINALS, evidence, problem.variables))
        counts = circuit.run(Job(Pass.COUNTS, evidence, problem.variables, weights=row_weights))
        uses = np.zeros(len(problem.graph.parameters))
        for row in range(ROWS):
            weights = oracle.weights(evidence, row)
            close(np.exp(marginals.log_value[row]), weights.sum())
            if weights.sum() == 0:
                assert np.isnan(marginals.states[row]).all()
                continue
            weights /= weights.sum()
            close(marginals.states[row], problem.states(lambda _, weights=weights: weights))
            np.add.at(uses, oracle.slots, row_weights[row] * weights[:, None])
        close(counts.states, row_weights @ np.nan_to_num(marginals.states))
        close(counts.parameters[2:], np.nan if circuit.folded else uses[2:])


@pytest.mark.parametrize("combine", [np.add, np.maximum])
def test_derivatives_with_other_parameters_in_each_row(compiled, combine):
    for problem, circuit in compiled:
        oracle, evidence, rng = problem.oracle, problem.evidence, problem.rng
        values = np.tile(problem.graph.parameters, (ROWS, 1))
        if not circuit.folded:
            values[:, 2:] = rng.random(values[:, 2:].shape) * (
                rng.random(values[:, 2:].shape) > 0.1
            )
        given = None if circuit.folded else values
        job = Job(Pass.DERIVATIVES, evidence, problem.variables, combine is np.maximum, given)
        result = circuit.run(job)
        for row in range(ROWS):
            value = combine.reduce(oracle.weights(evidence, row, values[row]), initial=0)
            close(np.exp(result.log_value[row]), value)
            if value == 0:
                assert np.isnan(result.states[row]).all()
                assert np.isnan(result.parameters[row]).all()
                continue
            without = {v: oracle.weights(evidence, row, values[row], v) for v in problem.variables}
            close(np.exp(result.states[row]) * value, problem.states(without.get, combine))
            expected = oracle.parameter_derivatives(evidence, row, values[row], combine)[2:]
            close(
                np.exp(result.parameters[row, 2:]) * value, np.nan if circuit.folded else expected
            )


def check_assignment(problem, result, targets):
    targets = [v for v in targets if v < len(problem.graph.sizes)]
    for row in range(ROWS):
        joint = problem.oracle.joint(problem.oracle.weights(problem.evidence, row), targets)
        close(np.exp(result.log_value[row]), joint.max())
        if joint.max() > 0:
            assert result.assignment[row].min() >= 0
            close(joint[tuple(result.assignment[row, : len(targets)])], joint.max())
        else:
            assert (result.assignment[row] == UNOBSERVED).all()


def test_mpe(compiled):
    for problem, circuit in compiled:
        targets = np.arange(len(circuit.sizes))
        result = circuit.run(Job(Pass.ASSIGNMENT, problem.evidence, targets))
        check_assignment(problem, result, targets)


def test_map_in_any_order_is_bounded_and_exact_or_refused(compiled):
    refused = 0
    for problem, circuit in compiled:
        targets = problem.variables[:3]
        bound = circuit.run(Job(Pass.VALUE, problem.evidence, targets, maximize=True)).log_value
        for row in range(ROWS):
            weights = problem.oracle.weights(problem.evidence, row)
            best = problem.oracle.joint(weights, targets).max()
            assert best * (1 - 1e-12) <= np.exp(bound[row]) <= weights.sum() * (1 + 1e-12)
        try:
            result = circuit.run(Job(Pass.ASSIGNMENT, problem.evidence, targets))
        except LimitExceeded:
            refused += 1
        else:
            check_assignment(problem, result, targets)
    assert 0 < refused < len(compiled)


@pytest.mark.parametrize("fold", [False, True])
def test_map_is_exact_when_its_variables_are_decided_first(problems, fold):
    for problem in problems:
        targets = problem.variables[:3]
        circuit = compile_ddnnf(problem.tables, fold_parameters=fold, maximized=targets)
        result = circuit.run(Job(Pass.ASSIGNMENT, problem.evidence, targets))
        check_assignment(problem, result, targets)
        leaves = [1.0] * circuit.indicators + circuit.parameters[circuit.slots].tolist()
        weights = problem.graph.parameters[problem.oracle.slots].prod(axis=1)
        close(circuit.evaluate(leaves, targets), problem.oracle.joint(weights, targets).max())


def test_a_search_that_starts_again_on_an_annealed_tree_is_as_right(problems, monkeypatch):
    monkeypatch.setattr(costs, "STEPS_BEFORE_ANNEALING", 30)
    monkeypatch.setattr(costs, "TREE_ANNEALING_WORK", 2e7)
    for number, problem in enumerate(problems[:16]):
        monkeypatch.setattr(costs, "RESTART_GAIN", np.inf if number % 4 == 0 else 0)
        targets = problem.variables[:2]
        circuit = compile_ddnnf(problem.tables, fold_parameters=number > 7, maximized=targets)
        job = Job(Pass.ASSIGNMENT, problem.evidence, targets)
        check_assignment(problem, circuit.run(job), targets)


def test_samples_follow_the_posterior(compiled):
    draws = 20_000
    for problem, circuit in compiled[:15]:
        evidence, targets = problem.evidence.take(slice(1)), problem.variables[:3]
        job = Job(Pass.SAMPLE, evidence, targets, draws=draws, seed=1)
        samples = circuit.run(job).assignment
        joint = problem.oracle.joint(problem.oracle.weights(evidence), targets)
        if joint.sum() == 0:
            assert (samples == UNOBSERVED).all()
            continue
        seen = np.zeros(joint.shape)
        np.add.at(seen, tuple(samples.T), 1 / draws)
        assert_allclose(seen, joint / joint.sum(), atol=0.02)
        assert (seen[joint == 0] == 0).all()
        assert (circuit.run(job).assignment == samples).all()


def test_a_folded_circuit_refuses_other_parameters(problems):
    problem = problems[0]
    job = Job(Pass.VALUE, problem.evidence, parameters=problem.graph.parameters)
    with pytest.raises(InputError, match="folded"):
        ROUTES["folded"](problem.tables).run(job)
