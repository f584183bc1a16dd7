"""Sparse programs: what they fold and share, when they are reused, and their limits."""

import tracemalloc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from netpoly import costs
from netpoly.circuit import Job, Pass
from netpoly.circuit.executors.sparse import keeping as sparse
from netpoly.circuit.executors.sparse import scheduling
from netpoly.compile.elimination import OrderSearch, eliminate
from netpoly.compile.planner import PlannedCircuit
from netpoly.graph import Evidence
from netpoly.graph.flatten import flatten
from netpoly.settings import Settings
from tests.circuit.test_planner import assert_same, grid, network
from tests.circuit.test_ranges import graph_of
from tests.oracle import Enumeration, random_evidence, random_graph

SPARSE, PLAIN = Settings("elimination", "sparse"), Settings("elimination", "numpy")


@pytest.fixture
def built(monkeypatch):
    """The programs that are built during a test."""
    programs, make = [], sparse.SparseProgram
    monkeypatch.setattr(
        sparse, "SparseProgram", lambda *a: programs.append(make(*a)) or programs[-1]
    )
    return programs


def rows_of(graph, variables, count, seed=0):
    job = Job(Pass.SAMPLE, Evidence.single(), np.array(variables), draws=count, seed=seed)
    return Evidence(job.targets, PlannedCircuit(graph, PLAIN).run(job).assignment)


def kinds_of_run(stream):
    at, kinds = 0, set()
    while at < stream.length:
        kind, pieces, *terms = stream.runs[at : at + scheduling.HEADER].tolist()
        members = 3 if kind & scheduling.TRIPLE else 1
        at += scheduling.HEADER + pieces * (members + (1 + members) * sum(terms))
        kinds.add((kind, terms[0] > 0))
    return kinds


@pytest.mark.parametrize("rows", [2, 37])
def test_dense_products_and_long_sums_equal_numpy(rows, built):
    sizes = [5, 150, 9, 12, 7, 4, 150, 3]
    families = [[], [0], [1], [1, 2], [0, 3], [2, 4], [5], [6]]
    graph = network(np.random.default_rng(0), sizes, families.__getitem__)
    for kind in (Pass.VALUE, Pass.MARGINALS, Pass.COUNTS):
        job = Job(
            kind,
            rows_of(graph, [0, 1, 2, 3, 4, 5, 7][:: 1 + 2 * (kind == Pass.VALUE)], rows),
            np.arange(len(sizes)),
        )
        assert_same(PlannedCircuit(graph, SPARSE).run(job), PlannedCircuit(graph, PLAIN).run(job))
    kinds = set().union(*(kinds_of_run(program.stream) for program in built))
    assert {
        (scheduling.TRIPLE, False),
        (scheduling.TRIPLE, True),
        (scheduling.TALLY, True),
    } <= kinds
    assert any(kind & scheduling.ADDS for kind, _ in kinds)


@pytest.mark.parametrize("seed", range(25))
def test_derivatives_in_likelihoods_are_right_at_zero_too(seed, built):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng, potentials=seed % 3 == 0)
    evidence, oracle = random_evidence(rng, graph, 20, soft=True), Enumeration(graph)
    targets = rng.permutation(6)[:4]
    job = Job(Pass.DERIVATIVES, evidence, targets, states_only=True, drops_faint=True)
    result = PlannedCircuit(graph, SPARSE).run(job)
    assert built
    for row in range(20):
        slopes = [oracle.joint(oracle.weights(evidence, row, without=t), [t]) for t in targets]
        total = oracle.weights(evidence, row).sum() or np.nan
        assert_allclose(np.exp(result.states[row]), np.concatenate(slopes) / total, 1e-9)


def test_zeros_are_folded_equal_rows_shared_and_the_rest_hoisted(built):
    def terms(table, observed):
        graph = graph_of(
            [20] * 10, [((0,), np.full(20, 0.05)), *(((v - 1, v), table) for v in range(1, 10))]
        )
        PlannedCircuit(graph, SPARSE).run(Job(Pass.VALUE, rows_of(graph, observed, 9)))
        return built[-1].stream.terms

    dense, everything = np.random.default_rng(0).dirichlet(np.ones(20), 20), list(range(10))
    assert terms(dense, everything) > 9 * 400
    assert terms(np.eye(20), everything) < 9 * 40
    assert terms(np.full((20, 20), 0.05), everything) < 9 * 100
    assert terms(dense, [9]) < 40


def test_a_program_serves_the_jobs_that_it_covers(built):
    graph, everything = grid(4), np.arange(16)
    circuit, plain = PlannedCircuit(graph, SPARSE), PlannedCircuit(graph, PLAIN)
    for observed, count in (
        (range(8, 16), 1),
        (range(15, 9, -1), 1),
        (range(7, 15), 2),
        (range(7, 16), 2),
    ):
        job = Job(Pass.MARGINALS, rows_of(graph, list(observed), 20), everything[::-1])
        assert_same(circuit.run(job), plain.run(job))
        assert len(built) == count


def test_learning_folds_a_zero_only_while_it_stays_one(built):
    graph = network(np.random.default_rng(1), [3] * 6, lambda v: range(max(v - 2, 0), v), 0.5)
    job = Job(Pass.COUNTS, rows_of(graph, range(6), 20))
    circuit, plain = PlannedCircuit(graph, SPARSE), PlannedCircuit(graph, PLAIN)
    for scale, shift, count in ((1, 0, 1), (0.5, 0, 1), (1, 0.1, 2), (1, 0, 2)):
        job = replace(job, parameters=np.append([0, 1], scale * graph.parameters[2:] + shift))
        assert_same(circuit.run(job), plain.run(job))
        assert len(built) == count
    assert built[0].stream.terms < 0.7 * built[1].stream.terms


@pytest.mark.parametrize("megabytes", [2, 4, 32])
def test_a_program_keeps_to_the_memory_limit(megabytes, built):
    graph = grid(11)
    job = Job(Pass.MARGINALS, rows_of(graph, [120, 110, 10], 20), np.arange(121))
    expected = PlannedCircuit(graph, SPARSE).run(job)
    circuit = PlannedCircuit(graph, replace(SPARSE, max_memory=megabytes << 20))
    circuit.plan(job)
    tracemalloc.start()
    result = circuit.run(job)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(result, expected)
    assert peak < (megabytes + 2) << 20  # and the room to plan in
    assert len(built) == 1 + (megabytes >= 32)


@pytest.mark.parametrize(("megabytes", "alive"), [(16, 1), (512, 3)])
def test_older_programs_are_kept_only_while_they_are_small_beside_the_limit(
    megabytes, alive, built
):
    graph = grid(10)
    circuit = PlannedCircuit(graph, replace(SPARSE, max_memory=megabytes << 20))
    for first in range(4):
        circuit.run(Job(Pass.MARGINALS, rows_of(graph, range(first, 100, 4), 20), np.arange(100)))
    programs = list(map(weakref.ref, built))
    built.clear()
    assert [each() is not None for each in programs] == [False] * (4 - alive) + [True] * alive


def test_programs_of_many_families_keep_to_the_limit_together(built):
    graph, limit = grid(10), 16 << 20
    job = Job(Pass.MARGINALS, rows_of(graph, range(0, 100, 4), 20), np.arange(100))
    circuits = [PlannedCircuit(grid(10), replace(SPARSE, max_memory=limit)) for _ in range(8)]
    for each in circuits:
        each.run(job)
    sizes = {weakref.ref(program): program.memory for program in built}
    built.clear()
    kept = [size for program, size in sizes.items() if program()]
    assert sum(sizes.values()) > limit > sum(kept) > max(kept)


@pytest.mark.parametrize("seed", range(6))
def test_annealing_keeps_late_variables_last_and_never_loses(seed):
    rng = np.random.default_rng(seed)
    graph = network(rng, [3] * 40, lambda child: rng.permutation(child)[:2].tolist())
    tables, late = flatten(graph), rng.random(40) < 0.2 * (seed % 2)
    search = OrderSearch(tables, late)
    first = search.work
    search.improve(np.inf, 2e7)
    assert sorted(search.order) == list(range(40))
    assert (np.diff(late[search.order].astype(int)) >= 0).all()
    assert eliminate(tables, search.order, np.arange(0), late).work == search.work <= first


def test_annealing_mends_a_bad_order():
    tables = flatten(grid(7))
    bad = eliminate(tables, np.random.default_rng(0).permutation(49), np.arange(0))
    work = bad.work
    better = bad.annealed(1e7, 0, np.ones(49), 1.0)
    assert eliminate(tables, better.order, np.arange(0)).work < work / 20


@pytest.mark.parametrize("kind", [Pass.VALUE, Pass.MARGINALS, Pass.COUNTS, Pass.DERIVATIVES])
@pytest.mark.parametrize("settings", [SPARSE, PLAIN, Settings("ddnnf"), Settings("bdd")])
def test_equal_rows_answer_the_same_when_merged(kind, settings, monkeypatch):
    rng = np.random.default_rng(0)
    graph = network(rng, [2, 3, 2, 3], [[], [0], [0, 1], [2]].__getitem__)
    weights = rng.random(60) if kind == Pass.COUNTS else None
    job = Job(kind, rows_of(graph, [1, 3], 60), np.arange(4), weights=weights)
    monkeypatch.setattr(costs, "MERGING_SECONDS", (1, 1))
    apart = PlannedCircuit(graph, PLAIN).run(job)
    monkeypatch.setattr(costs, "MERGING_SECONDS", (0, 0))
    assert_same(PlannedCircuit(graph, settings).run(job), apart)
