"""Plans: their orders, their limits, and what happens when tables do not fit."""

import copy
import itertools
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import netpoly
from netpoly import InputError, LimitExceeded
from netpoly.circuit import Job, Pass
from netpoly.circuit.executors import EXECUTORS
from netpoly.circuit.executors.sliced.runner import Runner
from netpoly.compile.elimination import OrderSearch, eliminate
from netpoly.compile.jointree import jointree
from netpoly.compile.plan import Stage
from netpoly.compile.planner import PlannedCircuit
from netpoly.graph import Evidence, Gate, Literal
from netpoly.graph.flatten import flatten
from netpoly.settings import Settings, parse_size
from tests.circuit.test_ranges import graph_of
from tests.oracle import random_evidence, random_graph
from tests.support import EXAMPLES

NOTHING = Evidence.single()


def network(rng, sizes, parents, zeros=0.0):
    tables = []
    for child, size in enumerate(sizes):
        shape = [*(sizes[parent] for parent in parents(child)), size]
        values = rng.random(shape) * (rng.random(shape) >= zeros)
        values[..., 0] += 1e-3
        tables.append(((*parents(child), child), values / values.sum(axis=-1, keepdims=True)))
    return graph_of(sizes, tables)


def grid(side):
    def parents(v):
        return [v - 1] * (v % side > 0) + [v - side] * (v >= side)

    return network(np.random.default_rng(side), [2] * side**2, parents)


def assert_same(result, expected):
    assert_allclose(result.log_value, expected.log_value, rtol=1e-10, atol=1e-10)
    assert_allclose(result.states, expected.states, rtol=1e-8, atol=1e-10)
    assert_allclose(result.parameters[..., 2:], expected.parameters[..., 2:], 1e-8, 1e-10)
    assert_array_equal(result.assignment, expected.assignment)


@pytest.mark.parametrize("seed", range(8))
def test_kernels_equal_numpy_on_tables_too_large_to_enumerate(seed):
    """Long axes, many states and deep nests, which small random graphs never reach."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice(
        [[2, 2, 3], [2, 3, 5, 9], [2, 7, 70], [2, 2, 3, 130]][seed % 4], 26 - 6 * (seed % 4)
    )
    families = [rng.permutation(child)[: 3 - seed % 4 // 2].tolist() for child in range(len(sizes))]
    graph = network(rng, sizes.tolist(), families.__getitem__, zeros=0.8 * (seed > 3))
    everything = np.arange(len(sizes))
    plain = PlannedCircuit(graph, Settings("elimination", "numpy"))
    drawn = plain.run(Job(Pass.SAMPLE, NOTHING, everything, draws=3)).assignment
    evidence = Evidence(everything, np.where(rng.random(drawn.shape) < 0.15, drawn, np.int16(-1)))
    for kind in (Pass.MARGINALS, Pass.COUNTS, Pass.DERIVATIVES, Pass.ASSIGNMENT):
        job = Job(kind, evidence, everything)
        for executor in ("sliced", "sparse"):
            tuned = PlannedCircuit(graph, Settings("elimination", executor))
            assert_same(tuned.run(job), plain.run(job))


@pytest.mark.parametrize("seed", range(4))
def test_large_tensors_and_their_adjoints_share_room_without_harm(seed):
    rng, graph = np.random.default_rng(seed), grid(12 + seed % 2)
    tuned, plain = (PlannedCircuit(graph, Settings("elimination", e)) for e in ("sliced", "numpy"))
    evidence = Evidence.single({len(graph.sizes) - 1: 0, 30: 1})
    for kind, count in (
        (Pass.MARGINALS, 1),
        (Pass.MARGINALS, 9),
        (Pass.MARGINALS, 144),
        (Pass.COUNTS, 3),
        (Pass.DERIVATIVES, 2),
    ):
        parameters = graph.parameters.copy()  # far from 1, they make the passes rescale
        parameters[2:] *= 10.0 ** (-(seed**4) * rng.random(len(parameters) - 2))
        job = Job(kind, evidence, rng.permutation(144)[:count], parameters=parameters)
        assert_same(tuned.run(job), plain.run(job))


def test_one_marginal_keeps_only_the_tensors_that_lead_to_it():
    graph = grid(15)
    circuit = PlannedCircuit(graph, Settings("elimination", "sliced"))
    job = Job(Pass.MARGINALS, NOTHING, np.array([224]))
    kept_whole = circuit.demand(job).shape.entries * 16
    PlannedCircuit(grid(3), circuit.settings).run(replace(job, targets=np.array([8])))  # to load
    tracemalloc.start()
    circuit.run(job)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < kept_whole / 2


def test_a_row_that_was_over_budget_is_planned_again_only_if_it_could_fit(monkeypatch):
    circuit = PlannedCircuit(grid(8), Settings("elimination", "sliced"))
    job = Job(Pass.VALUE, Evidence.single({63: 0}))
    bench, sliced = circuit._workshop.bench(job, Stage.OWN), EXECUTORS["sliced"]

    def value(budget):
        return sliced.run(bench.task, bench.order, budget, bench.resources).log_value[0]

    assert np.isnan(value(10.0))
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "run", None)
        assert np.isnan(value(20.0))
    plain = PlannedCircuit(circuit.graph, Settings("elimination", "numpy"))
    assert value(1e9) == pytest.approx(plain.run(job).log_value[0])


@pytest.mark.parametrize("executor", ["sparse", "sliced"])
def test_threads_change_no_digit(executor):
    graph = grid(6)
    evidence = random_evidence(np.random.default_rng(1), graph, rows=6000)
    job = Job(Pass.COUNTS, evidence, np.arange(5))
    one, two = (
        PlannedCircuit(graph, Settings(executor=executor, threads=n)).run(job) for n in (1, 2)
    )
    assert_array_equal(one.log_value, two.log_value)
    assert_array_equal(one.parameters, two.parameters)


@pytest.mark.parametrize("executor", ["auto", "sliced"])
@pytest.mark.parametrize("kind", [Pass.VALUE, Pass.MARGINALS, Pass.COUNTS, Pass.ASSIGNMENT])
def test_conditioning_gives_the_same_answers_in_less_memory(kind, executor):
    graph = grid(11)
    evidence = Evidence(np.array([120, 7]), np.array([[1, -1], [0, 1]], np.int16))
    job = Job(kind, evidence, np.arange(121), weights=np.array([2.0, 0.5]))
    free = PlannedCircuit(graph, Settings("elimination"))
    budget = int(free.demand(job.take(slice(1))).memory / 3)
    tight = PlannedCircuit(graph, Settings("elimination", executor, max_memory=budget))
    plan = tight.plan(job.take(slice(1)))
    assert plan.route == "conditioning"
    assert plan.expected.memory <= budget
    assert_same(tight.run(job), free.run(job))


def test_conditioned_samples_follow_the_posterior():
    graph, evidence = grid(10), Evidence.single({99: 1})
    job = Job(Pass.SAMPLE, evidence, np.arange(99), draws=4000)
    free = PlannedCircuit(graph)
    tight = PlannedCircuit(graph, Settings(max_memory=int(free.demand(job).memory / 2)))
    assert tight.plan(job).route == "conditioning"
    expected = free.run(Job(Pass.MARGINALS, evidence, job.targets)).states[0, 1::2]
    assert_allclose(tight.run(job).assignment.mean(axis=0), expected, atol=0.04)


@pytest.mark.parametrize("side", [32, 60])
def test_a_plan_over_the_memory_limit_is_refused_before_it_allocates(side):
    circuit = PlannedCircuit(grid(side), Settings(max_memory="100M"))
    circuit.plan()
    tracemalloc.start()
    with pytest.raises(LimitExceeded, match=r"memory limit of 100 MiB: the best plan.* needs"):
        circuit.run(Job(Pass.MARGINALS, NOTHING, np.arange(side**2)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < parse_size("100M")


def test_few_targets_or_much_evidence_bring_a_wide_network_within_reach():
    graph, small = grid(40), Settings(max_memory="50M")
    circuit = PlannedCircuit(graph, small)
    for _ in range(2):  # the second job runs on the whole tables
        corner = circuit.run(Job(Pass.MARGINALS, NOTHING, np.array([0])))
        assert_allclose(corner.states[0], graph.parameters[2:4])
    walls = Evidence.single({v: 0 for v in range(1600) if v % 40 % 5 == 0})
    result = circuit.run(Job(Pass.MARGINALS, walls, np.arange(1600)))
    assert_allclose(result.states.reshape(-1, 2).sum(axis=1), 1.0)


def test_a_grid_gets_its_natural_width():
    assert PlannedCircuit(grid(18)).demand().shape.width <= 19


def test_a_wide_gate_costs_its_inputs():
    causes = 2000
    graph = graph_of([2] * (causes + 1), [((v,), [0.999, 0.001]) for v in range(causes)])
    gate = Gate(causes, tuple(Literal(v, (0, 1)) for v in range(causes)))
    circuit = PlannedCircuit(replace(graph, factors=(*graph.factors, gate)))
    assert circuit.demand().shape.work < 20 * causes
    result = circuit.run(Job(Pass.VALUE, Evidence.single({causes: 0})))
    assert_allclose(result.log_value, causes * np.log(0.999))


@pytest.mark.parametrize("seed", range(20))
def test_jointrees_have_maximal_clusters_with_running_intersections(seed):
    tables = flatten(random_graph(np.random.default_rng(seed), variables=14))
    tree = jointree(tables, OrderSearch(tables).order)
    for index in range(len(tables)):
        scope = {v for v in tables.table(index).scope if tables.sizes[v] > 1}
        assert any(scope <= cluster for cluster in tree.clusters)
    assert not any(a <= b for a, b in itertools.permutations(tree.clusters, 2))
    for variable in range(len(tables.sizes)):
        holders = sum(variable in cluster for cluster in tree.clusters)
        links = sum(variable in tree.separator(c) for c in range(len(tree.clusters)))
        assert links == holders - 1
    tape = eliminate(tables, tree.order, stages=tree.stages)
    assert all(any(set(s.union) <= c for c in tree.clusters) for s in tape.contractions)


@pytest.mark.parametrize(
    "job",
    [
        Job(Pass.VALUE, Evidence.single({0: 2})),
        Job(Pass.VALUE, Evidence.single({9: 0})),
        Job(Pass.VALUE, Evidence.single({-1: 0})),
        Job(Pass.VALUE, Evidence.single(soft={0: [1, 1, 1]})),
        Job(Pass.VALUE, Evidence(np.array([0, 1]), np.zeros((1, 1), np.int16))),
        Job(Pass.MARGINALS, NOTHING, np.array([9])),
        Job(Pass.VALUE, NOTHING, parameters=np.ones(3)),
        Job(Pass.COUNTS, NOTHING, weights=np.ones(3)),
    ],
)
def test_a_job_that_does_not_fit_its_graph_never_reaches_a_kernel(job):
    with pytest.raises(InputError):
        PlannedCircuit(grid(3), Settings(executor="sliced")).run(job)


def test_a_used_model_can_be_copied_and_shared_by_threads():
    model = netpoly.load(EXAMPLES / "garden.bif", executor="sliced")
    cases = [
        {"Lawn": lawn, "Soil": soil} for lawn in ("wet", "dry") for soil in model.states("Soil")
    ]
    cases *= 30
    expected = [model.infer(evidence=case).log_evidence for case in cases]
    for other in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        with ThreadPoolExecutor(4) as threads:
            found = [post.log_evidence for post in threads.map(partial(other.infer, None), cases)]
        assert_allclose(found, expected)


def test_any_memory_limit_gives_the_answer_or_a_refusal():
    for seed, compiler in itertools.product(range(6), ("elimination", "jointree")):
        rng = np.random.default_rng(seed)
        graph = random_graph(rng, variables=7)
        job = Job(Pass.MARGINALS, random_evidence(rng, graph, 2, soft=True), np.arange(7))
        expected = PlannedCircuit(graph).run(job)
        budgets, answered = np.geomspace(100, 20_000, 25).astype(int).tolist(), 0
        for budget in budgets:
            with suppress(LimitExceeded):
                found = PlannedCircuit(graph, Settings(compiler, max_memory=budget)).run(job)
                assert_same(found, expected)
                answered += 1
        assert 0 < answered < len(budgets)
