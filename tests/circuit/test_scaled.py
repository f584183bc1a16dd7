"""The scaled executor answers by itself the rows that doubles cannot hold."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from netpoly.circuit import Job, Pass
from netpoly.circuit.executors import EXECUTORS
from netpoly.compile.planner import PlannedCircuit
from netpoly.graph import Evidence
from netpoly.native.machine_code import always_compiled
from netpoly.settings import Settings
from tests.circuit.test_planner import assert_same, network
from tests.circuit.test_ranges import graph_of
from tests.oracle import Enumeration, random_evidence, random_graph

SCALED = Settings("elimination", "scaled")


@pytest.fixture
def answered(monkeypatch):
    """Each run's executor, and how many rows it has answered."""
    runs = []
    for name, executor in EXECUTORS.items():

        def run(*arguments, name=name, run=executor.run):
            result = run(*arguments)
            runs.append((name, np.count_nonzero(~np.isnan(result.log_value))))
            return result

        monkeypatch.setattr(executor, "run", run)
    return runs


def enumerated(graph, job):
    """Return each row's log value, and its posterior over the worlds."""
    oracle, rows = Enumeration(graph), range(len(job.evidence))
    parameters = np.broadcast_to(job.parameters, (len(rows), len(graph.parameters)))
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(parameters)[:, oracle.slots].sum(axis=2)
        logs += np.log([oracle.likelihoods(job.evidence, row) for row in rows])
        totals = np.logaddexp.reduce(logs, axis=1)
        return oracle, totals, np.exp(logs - totals[:, None])


@pytest.mark.parametrize("by_row", [False, True])
def test_extreme_numbers_equal_enumeration_in_log_space(by_row, answered):
    everything, rows = np.arange(7), 19
    for seed in range(30):
        rng = np.random.default_rng(seed)
        graph = random_graph(rng, variables=7, potentials=seed % 2 == 0)
        powers = [0, -40, -80, 30, *[-320, -250, 140, 307.9] * (by_row or seed % 3 == 0)]
        shape = (rows,) * by_row + graph.parameters.shape
        parameters = graph.parameters.clip(max=2) * 10.0 ** rng.choice(powers, shape)
        parameters[..., :2] = 0, 1
        evidence, weights = random_evidence(rng, graph, rows, soft=True), rng.random(rows).round(1)
        job = Job(Pass.MARGINALS, evidence, everything, parameters=parameters)
        oracle, totals, shares = enumerated(graph, job)
        circuit = PlannedCircuit(graph, SCALED)
        found = circuit.run(job)
        assert_allclose(found.log_value, totals, rtol=1e-12, atol=1e-9)
        for row in range(rows):
            expected = np.concatenate([oracle.joint(shares[row], [v]) for v in everything])
            assert_allclose(found.states[row], expected + 0 * shares[row, 0], atol=1e-9)
        uses = (weights @ np.nan_to_num(shares)).repeat(oracle.slots.shape[1])
        counts = circuit.run(replace(job, kind=Pass.COUNTS, weights=weights)).parameters
        expected = np.bincount(oracle.slots.ravel(), uses, len(counts))
        assert_allclose(counts[2:], expected[2:], atol=1e-9)
    share = sum(count for name, count in answered if name == "scaled") / (60 * rows)
    assert share > (0.9 if by_row else 0.5)


def test_a_constant_that_underflows_leaves_the_rows_to_another(answered):
    tiny = [[1e-200, 1e-200], [1.0, 1.0]]
    graph = graph_of([2] * 3, [((0, 1), tiny), ((0, 2), tiny), ((1, 2), np.eye(2))], False)
    job = Job(Pass.VALUE, Evidence(np.arange(1), np.zeros((8, 1), np.int16)))
    result = PlannedCircuit(graph, SCALED).run(job)
    assert_allclose(result.log_value, np.log(2) + 2 * np.log(1e-200))
    assert answered[0] == ("scaled", 0)


@pytest.mark.parametrize("kind", [Pass.VALUE, Pass.MARGINALS, Pass.COUNTS])
def test_batches_go_to_it_only_while_they_underflow(kind, answered):
    rng, count, rows = np.random.default_rng(0), 1200, 400
    graph = network(rng, [2] * count, lambda v: [v - 1] * bool(v))
    cells = rng.integers(-1, 2, (rows, count), np.int16)
    few = np.where(rng.random(cells.shape) < 0.1, cells, np.int16(-1))
    jobs = [Job(kind, Evidence(np.arange(count), c), np.arange(3)) for c in (cells, few)]
    expected = [PlannedCircuit(graph, Settings("elimination", "sliced")).run(job) for job in jobs]
    circuit = PlannedCircuit(graph)
    with always_compiled():
        for job, result, executor in zip(jobs, expected, ("scaled", "sparse"), strict=True):
            for _ in range(40):
                answered.clear()
                found = circuit.run(job)
            assert answered == [(executor, rows)]
            assert_same(found, result)
