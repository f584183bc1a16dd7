"""What the planner chooses for typical jobs, and that asking again changes no answer."""

import math
import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.wide import grid_network
from netpoly import InputError, Network, costs
from netpoly.circuit import Job, Pass
from netpoly.circuit.executors import EXECUTORS
from netpoly.circuit.executors.protocol import Work
from netpoly.circuit.executors.sliced.standby import Row
from netpoly.circuit.tape import Shape
from netpoly.compile import elimination, workshop
from netpoly.compile.choice import choose
from netpoly.compile.plan import Cutset, Demand, Record, Stage
from netpoly.compile.planner import PlannedCircuit
from netpoly.graph import Evidence
from netpoly.native.machine_code import always_compiled
from netpoly.settings import Settings
from tests.circuit.test_passes import ROUTES
from tests.circuit.test_planner import NOTHING, assert_same, grid, network
from tests.oracle import random_evidence

COMMAND, PYTHON = Settings(max_memory="4G", one_off=True), Settings(max_memory="4G")
LOADED = Record()
KERNELS = "sparse", "scaled", "sliced"
CACHED = Record(prices=dict.fromkeys(KERNELS, costs.LOAD_SECONDS))
UNCOMPILED = Record(prices={"sparse": 3.0, "scaled": 3.0, "sliced": 15.0})
NO_MACHINE_CODE = Record(prices=dict.fromkeys(KERNELS, math.inf))


def model(
    tables, work, *, left=0.0, logical=False, wired=False, mpe=False, cases=0, building=0.004
):
    """The measures of a model. `left` is the work that a row's evidence leaves."""
    shape = Shape(tables, math.log2(work), work / 2, work, work / 2, work / 4)
    cutset = Cutset(np.arange(3), cases, 2 * work, 8 * work / cases) if cases else None
    demand = Demand(shape, 16 * shape.entries, cutset)
    return SimpleNamespace(
        demand=demand,
        is_logical=logical,
        is_formula=False,
        is_wired=wired,
        is_program=False,
        is_boundable=mpe,
        work=lambda executor: {
            "sliced": Work(0 if left else work, work),
            **dict.fromkeys(["sparse", "scaled"], Work(2 * work, 2 * work, building)),
        }.get(executor, Work(work, work)),
        measure=lambda executor: Work(left, left),
    )


def job(rows, kind=Pass.MARGINALS):
    return Job(kind, Evidence(np.arange(1), np.zeros((rows, 1), np.int16)))


SMALL, HEAVY = model(37, 1e3), model(200, 1e6, left=1e3)
WIDE, WIDE_LOGIC = model(900, 1e16), model(900, 1e16, logical=True)
UNBUILT = model(200, 1e7, left=1e7, building=1.0)
LATER = {"jobs": 2}

CHOICES = {
    "a command on a small model": (job(1), SMALL, COMMAND, CACHED, "numpy"),
    "a first question in Python": (job(1), SMALL, PYTHON, CACHED, "numpy"),
    "a second question": (job(1), SMALL, PYTHON, CACHED._replace(**LATER), "sliced"),
    "a second, with no cache": (job(1), SMALL, PYTHON, UNCOMPILED._replace(**LATER), "numpy"),
    "a command on a heavy model": (job(1), model(200, 1e8), COMMAND, CACHED, "sliced"),
    "the same with no cache": (job(1), model(200, 1e8), COMMAND, UNCOMPILED, "numpy"),
    "a batch on a small model": (job(10_000), SMALL, PYTHON, LOADED, "sparse"),
    "an E-step": (job(10_000, Pass.COUNTS), SMALL, PYTHON, LOADED, "sparse"),
    "a short file": (job(100), SMALL, COMMAND, CACHED, "numpy"),
    "a batch in Python is worth compiling": (job(10_000), SMALL, PYTHON, UNCOMPILED, "sparse"),
    "a batch whose evidence cuts loops": (job(10_000), HEAVY, PYTHON, LOADED, "sliced"),
    "one whose evidence does not": (
        job(10_000),
        model(200, 1e6, left=1e6),
        PYTHON,
        LOADED,
        "sparse",
    ),
    "a short batch builds nothing": (job(10), UNBUILT, COMMAND, LOADED, "sliced"),
    "a longer one does": (job(2000), UNBUILT, COMMAND, LOADED, "sparse"),
    "explanations": (job(10_000, Pass.ASSIGNMENT), SMALL, PYTHON, LOADED, "sliced"),
    "derivatives": (job(10_000, Pass.DERIVATIVES), SMALL, PYTHON, LOADED, "sliced"),
    "draws": (job(1, Pass.SAMPLE), HEAVY, PYTHON, LOADED, "numpy"),
    "no executable memory": (job(10_000), HEAVY, PYTHON, NO_MACHINE_CODE, "numpy"),
    "a forced executor": (job(1), SMALL, replace(PYTHON, executor="nodes"), LOADED, "nodes"),
    "one that cannot": (
        job(1, Pass.ASSIGNMENT),
        SMALL,
        replace(PYTHON, executor="sparse"),
        LOADED,
        "sliced",
    ),
    "over the memory": (job(1), model(900, 1e9, cases=8), PYTHON, LOADED, "conditioning"),
    "slow, with many zeros": (job(1), model(900, 6e8, logical=True), PYTHON, LOADED, "ddnnf"),
    "too wide, with many zeros": (job(1), WIDE_LOGIC, PYTHON, LOADED, "ddnnf"),
    "a slow program": (job(1), model(900, 1e9, logical=True, wired=True), PYTHON, LOADED, "bdd"),
    "a quick one": (job(1), model(900, 1e6, logical=True, wired=True), PYTHON, LOADED, "sliced"),
    "diagrams asked for": (job(1), SMALL, replace(PYTHON, compiler="bdd"), LOADED, "bdd"),
    "a wide MPE": (job(1, Pass.ASSIGNMENT), model(900, 1e16, mpe=True), PYTHON, LOADED, "bounding"),
    "a light one": (job(1, Pass.ASSIGNMENT), model(900, 1e6, mpe=True), PYTHON, LOADED, "sliced"),
    "too wide": (job(1), WIDE, PYTHON, LOADED, "none"),
    "d-DNNF asked for": (job(1), SMALL, replace(PYTHON, compiler="ddnnf"), LOADED, "ddnnf"),
    "a stored circuit": (job(1), SMALL, PYTHON, Record(Stage.WHOLE, has_nodes=True), "ddnnf"),
}


@pytest.mark.parametrize("name", CHOICES)
def test_the_choice_for_a_typical_job(name):
    *arguments, expected = CHOICES[name]
    plan = choose(*arguments)
    assert (plan.expected.executor if plan.route == "tables" else plan.route) == expected


def test_a_row_that_may_shrink_goes_before_logic_only_if_its_kernel_is_at_hand():
    def routes(record):
        return [attempt.route for attempt in choose(job(1), WIDE_LOGIC, PYTHON, record).attempts]

    assert routes(CACHED) == ["tables", "ddnnf"]
    assert routes(UNCOMPILED) == ["ddnnf", "tables"]


def test_diagrams_and_logic_take_turns_under_growing_budgets():
    wide = model(900, 1e16, logical=True, wired=True)
    turns = [a for a in choose(job(1), wide, PYTHON, LOADED).attempts if a.route != "tables"]
    assert [turn.route for turn in turns[:3]] == ["bdd", "ddnnf", "bdd"]
    budgets = np.array([turn.budget for turn in turns if turn.route == "bdd"])
    assert set(budgets[1:] / budgets[:-1]) == {2}


@pytest.mark.parametrize("work", [1e14, math.inf])
def test_a_program_beyond_tables_gets_seconds_and_other_logic_all_the_work(work):
    def last_budgets(stage, wired, program=True):
        hopeless = model(900, work, logical=True, wired=wired)
        hopeless.is_program = program
        attempts = choose(job(1), hopeless, PYTHON, Record(stage)).attempts
        last = {attempt.route: attempt.budget for attempt in attempts}
        return last.get("bdd"), last.get("ddnnf")

    assert last_budgets(Stage.OWN, True) == (costs.EASY_WORK, costs.FIRST_TRY_WORK)
    assert last_budgets(Stage.THOROUGH, True) == (costs.HOPELESS_SHARE * PYTHON.max_work, None)
    assert last_budgets(Stage.THOROUGH, False) == (None, 1.5 * costs.FIRST_TRY_WORK)
    assert last_budgets(Stage.THOROUGH, True, program=False)[1] == PYTHON.max_work


def test_what_a_hopeless_program_has_cost_is_taken_from_its_searches():
    hopeless = model(900, 1e16, logical=True, wired=True)
    hopeless.is_program = True

    def in_all(spent, settings=PYTHON):
        records = [Record(stage, spent=spent) for stage in (Stage.OWN, Stage.THOROUGH)]
        plans = [choose(job(1), hopeless, settings, record) for record in records]
        return {each.route: each.budget for plan in plans for each in plan.attempts}

    assert in_all(1e9) == in_all(0)
    assert in_all(5e9)["bdd"] < in_all(0)["bdd"]
    assert in_all(5e9)["ddnnf"] == in_all(0)["ddnnf"]
    assert in_all(1e11)["ddnnf"] == costs.LEAST_HOPELESS_SEARCH
    patient = replace(PYTHON, max_work=1e14)
    assert in_all(1e11, patient) == in_all(0, patient)


def test_time_that_a_kernel_would_have_saved_is_noted():
    first = choose(job(1), model(200, 1e8), COMMAND, UNCOMPILED).expected
    assert first.lost[0] == "sliced"
    assert 0.5 * first.seconds < first.lost[1] < first.seconds


def test_the_plan_is_what_runs(monkeypatch):
    ran = []
    for name, executor in EXECUTORS.items():
        run = executor.run
        monkeypatch.setattr(executor, "run", lambda *a, n=name, r=run: ran.append(n) or r(*a))
    monkeypatch.setattr(Row, "run", lambda row, r=Row.run: ran.append("sliced") or r(row))
    circuit = PlannedCircuit(graph := grid(5))
    for rows in (1, 1, 3, 500, 1):
        evidence = random_evidence(np.random.default_rng(rows), graph, rows)
        asked = Job(Pass.MARGINALS, evidence, np.arange(25))
        expected = circuit.plan(asked).expected.executor
        circuit.run(asked)
        assert set(ran) == {expected}  # a standby takes a few rows one at a time
        ran.clear()


def test_an_order_does_not_depend_on_whether_its_search_is_compiled(monkeypatch):
    kernel, works = elimination._search_orders, []
    for is_compiled in (False, True):
        monkeypatch.setattr(kernel, "pays", lambda seconds, answer=is_compiled: answer)
        works.append(PlannedCircuit(grid(13)).demand().shape)
    assert works[0] == works[1]


@pytest.mark.parametrize("compiler", ["auto", "jointree", "ddnnf"])
@pytest.mark.parametrize("seed", range(4))
def test_a_tie_is_broken_the_same_way_whatever_ran_in_between(seed, compiler, monkeypatch):
    rng = np.random.default_rng(seed)
    graph = network(rng, [3] * 14, lambda child: rng.permutation(child)[:2].tolist())
    rows = np.array([rng.permutation([0.4, 0.4, 0.2]) for _ in graph.parameters[2::3]])
    graph = graph.with_parameters(np.append([0.0, 1.0], rows))
    circuit, everything = PlannedCircuit(graph, Settings(compiler)), np.arange(14)
    jobs = [
        Job(
            Pass.ASSIGNMENT, Evidence.single({int(variable): 0}), everything[: 14 - 9 * (index % 2)]
        )
        for index, variable in enumerate(rng.permutation(14)[:6])
    ]
    with monkeypatch.context() as cold:
        cold.setattr(EXECUTORS["sliced"].kernel, "_loaded", {})
        first = [circuit.run(each) for each in jobs]
    circuit.run(Job(Pass.DERIVATIVES, random_evidence(rng, graph, 2000), everything))
    for each, earlier in zip(jobs * 2, first * 2, strict=True):
        again = circuit.run(each)
        assert_array_equal(again.assignment, earlier.assignment)
        assert_array_equal(again.log_value, earlier.log_value)


@pytest.mark.parametrize("settings", ROUTES[::2], ids=lambda s: f"{s.compiler}-{s.executor}")
def test_new_numbers_reuse_the_structure_and_answer_as_a_new_graph(settings, monkeypatch):
    def graph(seed):
        return network(np.random.default_rng(seed), [3] * 8, lambda v: range(max(v - 2, 0), v), 0.4)

    evidence = random_evidence(np.random.default_rng(0), graph(0), 40, observed=0.1)
    jobs = [Job(kind, evidence, np.arange(8)) for kind in (Pass.MARGINALS, Pass.COUNTS)]
    jobs.append(jobs[0].take(slice(1)))
    expected = [[PlannedCircuit(graph(seed), settings).run(j) for j in jobs] for seed in (0, 1)]
    old = PlannedCircuit(graph(0), settings)
    old.run(jobs[0])
    monkeypatch.setattr(workshop, "flatten", None)
    new = PlannedCircuit(old.graph.with_parameters(graph(1).parameters), settings)
    for circuit, results in zip(
        (new, old, new), (expected[1], expected[0], expected[1]), strict=True
    ):
        for each, result in zip(jobs, results, strict=True):
            assert_same(circuit.run(each), result)


@pytest.mark.parametrize("settings", ROUTES[::2], ids=lambda s: f"{s.compiler}-{s.executor}")
@pytest.mark.parametrize("sets", [1, 64])
def test_parameters_by_row_work_on_every_route(settings, sets):
    graph, rng = grid(6), np.random.default_rng(sets)
    values = np.asfortranarray(rng.random((sets, len(graph.parameters))))
    values[:, :2] = 0, 1
    asked = Job(Pass.MARGINALS, random_evidence(rng, graph, 64), np.arange(36), parameters=values)
    result = PlannedCircuit(graph, settings).run(asked)
    for row in (0, 63):
        alone = replace(asked.take(slice(row, row + 1)), parameters=values[row % sets].copy())
        assert_allclose(result.states[row], PlannedCircuit(graph).run(alone).states[0], atol=1e-12)


@pytest.mark.parametrize("bad", [-0.5, np.nan, np.inf])
def test_a_number_that_is_no_weight_is_refused(bad):
    graph = grid(3)
    values = graph.parameters.copy()
    values[5] = bad
    nodes = PlannedCircuit(graph, Settings("ddnnf", simplify=False)).nodes()
    for asked in (
        Job(Pass.VALUE, NOTHING, parameters=values),
        Job(Pass.VALUE, Evidence.single(soft={0: [1, bad]})),
    ):
        for circuit in (PlannedCircuit(graph), nodes):
            with pytest.raises(InputError, match="finite and not negative"):
                circuit.run(asked)


def test_a_job_of_a_second_compiles_nothing(tmp_path):
    """With an empty cache, NumPy ends such a job long before any kernel could be compiled."""
    grid_file, rows = tmp_path / "m.bif", tmp_path / "rows.csv"
    model, rng = Network(), np.random.default_rng(0)
    for child in range(12):
        parents = [f"v{parent}" for parent in range(max(child - 4, 0), child)]
        model.add(f"v{child}", list("abcd"), rng.dirichlet([1] * 4, (4,) * len(parents)), parents)
    model.save(grid_file)
    model.sample(2000, [f"v{n}" for n in (0, 1, 2, 3, 8, 9, 10, 11)]).save(rows)
    command = [sys.executable, "-m", "netpoly", "infer", grid_file, "--data", rows, "-q", "v5"]
    cache = {"NETPOLY_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run(command, check=True, capture_output=True, env=os.environ | cache)
    assert not list(tmp_path.glob("cache/*/*.o"))
    assert list(tmp_path.glob("cache/*/time-without"))


@pytest.mark.parametrize(("findings", "executor"), [(100, "sparse"), (600, "scaled")])
def test_rows_that_would_underflow_are_not_tried_in_doubles(findings, executor):
    model = Network().add("Class", ["a", "b"], [0.5, 0.5])
    for word in range(600):
        model.add(f"w{word}", ["in", "out"], [[0.1, 0.9], [0.2, 0.8]], "Class")
    states = np.full((5000, 600), -1, np.int16)
    states[:, :findings] = 0
    job = Job(Pass.MARGINALS, Evidence(np.arange(1, 601), states), np.arange(1))
    with always_compiled():
        assert model.case().circuit.plan(job).expected.executor == executor


@pytest.mark.parametrize("states", [64, 100, 128, 200])
def test_a_batch_over_large_tables_is_not_run_row_by_row(states):
    rng, model = np.random.default_rng(0), Network()
    for step in range(8):
        table = rng.dirichlet(np.ones(states), (states,) * bool(step))
        model.add(f"H{step}", range(states), table, [f"H{step - 1}"] * bool(step))
        model.add(f"X{step}", range(4), rng.dirichlet(np.ones(4), states), f"H{step}")
    job = Job(Pass.COUNTS, Evidence(np.arange(1, 16, 2), rng.integers(0, 4, (9000, 8), np.int16)))
    with always_compiled():
        assert model.case().circuit.plan(job).expected.executor in ("sparse", "numpy")


@pytest.mark.parametrize("kind", [Pass.COUNTS, Pass.MARGINALS])
def test_matrix_products_agree_with_the_kernel(kind):
    rng, states = np.random.default_rng(0), [f"s{n}" for n in range(40)]
    model = Network().add("Apart", ["a", "b"], [0.3, 0.7])
    model.add("H0", states, rng.dirichlet(np.ones(40))).add("Lone", ["a", "b"], [1, 0])
    for step in range(1, 4):
        model.add(f"H{step}", states, rng.dirichlet(np.ones(40), 40), f"H{step - 1}")
    cells = rng.integers(-1, [40, 2, 40], (700, 3)).astype(np.int16)  # Lone=b is impossible
    weights = rng.random(700).round(1) if kind == Pass.COUNTS else None
    job = Job(kind, Evidence(np.array([1, 2, 5]), cells), np.array([0, 3]), weights=weights)
    cases = (model.configured(executor=name).case() for name in ("numpy", "sliced"))
    ours, kernel = (case.circuit.run(job) for case in cases)
    np.testing.assert_allclose(ours.log_value, kernel.log_value, atol=1e-12)
    np.testing.assert_allclose(ours.states, kernel.states)
    np.testing.assert_allclose(ours.parameters[2:], kernel.parameters[2:])


def test_a_sparse_program_runs_potentials_over_many_observed_variables():
    model, count = Network(), 1200
    for name in range(count + 1):
        model.add_variable(f"v{name}", ["a", "b"])
    for name in range(1, count + 1):
        model.add_potential(["v0", f"v{name}"], [[1, 0.99], [0.99, 1]])
    states = np.random.default_rng(0).integers(2, size=(16, count)).astype(np.int16)
    job = Job(Pass.MARGINALS, Evidence(np.arange(1, count + 1), states), np.arange(1))
    circuit = model.configured(executor="sparse").case().circuit
    assert circuit._workshop.bench(job, Stage.SHARED).task.log_ceiling == pytest.approx(np.log(2))
    odds = 0.99 ** (2.0 * states.sum(axis=1) - count)
    np.testing.assert_allclose(circuit.run(job).states[:, 0], odds / (1 + odds))


def test_a_row_whose_zeros_leave_little_waits_for_no_order(monkeypatch):
    model = grid_network(24, 0)
    expected = model.configured(compiler="ddnnf").infer("x23_23")["x23_23"]["1"]
    monkeypatch.delattr(elimination.OrderSearch, "improve")
    with always_compiled():
        assert model.infer()["x23_23"]["1"] == pytest.approx(expected)


def test_a_formula_that_no_table_holds_goes_straight_to_a_search():
    formula = model(900, 1e16, logical=True)
    formula.demand = formula.demand._replace(shape=formula.demand.shape._replace(work=math.inf))
    routes = []
    for formula.is_formula in (False, True):
        routes.append([each.route for each in choose(job(1), formula, PYTHON, LOADED).attempts])
    assert routes == [["tables", "ddnnf"], ["ddnnf"]]
