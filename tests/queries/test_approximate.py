"""`infer(..., approximate=True)`: mini-buckets and draws against enumeration, and the surface."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly.anytime import Clock
from netpoly.arrays import int_array, offsets_of
from netpoly.circuit import Job, Pass
from netpoly.circuit.executors import EXECUTORS
from netpoly.compile.minibuckets.bound import BucketBound
from netpoly.compile.minibuckets.partition import Buckets, Partition
from netpoly.compile.minibuckets.sampler import Sampler
from netpoly.errors import ImpossibleEvidence, InputError
from netpoly.graph import Evidence, Graph, Table
from netpoly.graph.flatten import flatten
from netpoly.query.approximate import inference
from netpoly.query.approximate.by_buckets import by_buckets
from netpoly.query.approximate.intervals import Bracket, DrawSums, bracket, narrowed
from netpoly.query.approximate.neighbourhoods import Neighbourhoods
from netpoly.settings import Settings
from tests.oracle import Enumeration, random_evidence, random_graph
from tests.support import EXAMPLES, run, run_json

GARDEN = EXAMPLES / "garden.bif"


def tangled(rng, zeros, variables=8, spread=1.0):
    """A Markov network with a table on most pairs."""
    sizes, parameters, tables = rng.choice([2, 2, 3], variables), [0.0, 1.0], []
    for pair in itertools.combinations(range(variables), 2):
        if rng.random() < 0.7 or pair[1] == pair[0] + 1:
            shape = tuple(sizes[list(pair)])
            slots = len(parameters) + np.arange(math.prod(shape)).reshape(shape)
            parameters += list(
                rng.lognormal(0, spread, slots.size) * (rng.random(slots.size) > zeros)
            )
            tables.append(Table(pair, slots, conditional=False))
    return Graph(sizes, tuple(tables), np.array(parameters), int_array([2]))


def truth(graph, evidence):
    judge = Enumeration(graph)
    weights = judge.weights(evidence)
    by_state = [judge.joint(weights, [v]) for v in range(len(graph.sizes))]
    return weights.sum(), np.concatenate(by_state) / (weights.sum() or 1)


def bound_of(graph, limit, maximized=None):
    tables = flatten(graph)
    with np.errstate(divide="ignore"):
        logs = np.log(tables.parameters[tables.slots])
    return BucketBound(
        Partition(Buckets(tables, np.arange(len(tables.sizes))), limit), logs, maximized
    )


@pytest.fixture
def smallest_buckets(monkeypatch):
    """No exact route is tried, and two tables share a mini-bucket only if one covers the other."""
    monkeypatch.setattr(inference, "_exactly", lambda *_: None)
    monkeypatch.setattr(Buckets, "largest", lambda self, *_: Partition(self, 1))


@pytest.mark.parametrize("zeros", [0, 0.06])
def test_the_bound_holds_falls_with_rounds_and_size_and_ends_exact(zeros):
    graph = tangled(np.random.default_rng(1), zeros)
    total, marginals = truth(graph, Evidence.single())
    least = []
    for limit in (1, 40, 10**6):
        bound = bound_of(graph, limit)
        first = bound.log_value
        for _ in range(6):
            bound.tighten()
            assert bound.log_value >= math.log(total) - 1e-9
        assert bound.least < first - 0.5 or bound.partition.is_exact
        least.append(bound.least)
    assert least[0] > least[1] > least[2] == pytest.approx(math.log(total))
    assert_allclose(bound.beliefs(), marginals, atol=1e-12)


def test_weight_zero_bounds_a_maximum_of_sums():
    graph = tangled(np.random.default_rng(2), 0.03)
    judge, maximized = Enumeration(graph), np.arange(8) >= 4
    best = math.log(judge.joint(judge.weights(Evidence.single()), [4, 5, 6, 7]).max())
    assert bound_of(graph, 10**6, maximized).log_value == pytest.approx(best)
    bound = bound_of(graph, 20, maximized)
    first = bound.log_value
    for temperature in (1, 0.3, 0.1, 0.03, 0):
        bound.tighten(temperature)
    assert best - 1e-9 <= bound.least < first - 0.5


@pytest.mark.parametrize("resamples", [False, True])
@pytest.mark.parametrize("zeros", [0, 0.06])
def test_draws_are_unbiased_and_sum_the_rest_exactly(zeros, resamples):
    graph = tangled(np.random.default_rng(1), zeros, spread=0.7)
    total, marginals = truth(graph, Evidence.single())
    for limit in (1, 250):
        bound = bound_of(graph, limit)
        bound.tighten()
        sampler = Sampler(bound, 200, resamples, np.random.default_rng(0))
        for _ in range(300):
            sampler.draw()
        found = bracket(DrawSums(*sampler.totals(), *sampler.by_state()), graph.sizes)
        assert found.log_evidence == pytest.approx(math.log(total), abs=0.04)
        assert_allclose(found.values, marginals, atol=0.02)


@pytest.mark.usefixtures("smallest_buckets")
@pytest.mark.parametrize("kind", ["directed", "potentials", "tangled", "zeros"])
def test_bounds_cover_the_truth_on_many_small_models(kind):
    inexact, widths = 0, []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        if kind in ("tangled", "zeros"):
            graph = tangled(rng, 0.12 * (kind == "zeros"), 6, spread=rng.choice([0.3, 1, 4]))
        else:
            graph = random_graph(rng, 7, potentials=kind == "potentials")
        evidence = random_evidence(rng, graph, observed=0.6, soft=seed % 2)
        total, marginals = truth(graph, evidence)
        job = Job(Pass.MARGINALS, evidence, np.arange(len(graph.sizes)), seed=seed)
        try:
            found = by_buckets(flatten(graph), job, Settings(), Clock(), 3e6)
        except ImpossibleEvidence:
            assert total == 0
            continue
        if total == 0:
            assert found.log_low == -math.inf
            continue
        assert found.log_low - 1e-9 <= math.log(total) <= found.log_high + 1e-9
        assert (found.lows - 1e-9 <= marginals).all()
        assert (marginals <= found.highs + 1e-9).all()
        assert ((found.lows <= found.values) & (found.values <= found.highs)).all()
        assert_allclose(np.add.reduceat(found.values, offsets_of(graph.sizes)[:-1]), 1)
        inexact += not found.is_exact
        widths += [] if found.is_exact else [(found.highs - found.lows).mean()]
    assert inexact >= 10
    assert np.median(widths) < 0.15


@pytest.mark.usefixtures("smallest_buckets")
@pytest.mark.parametrize("scopes", ["0 01 02 123", "0 01 02 123 03", "20 01 12 123"])
def test_potentials_whose_rows_sum_to_one_are_drawn_forwards_unless_they_clash(scopes):
    rng, parameters, tables = np.random.default_rng(0), [0.0, 1.0], []
    for scope in scopes.split():
        slots = len(parameters) + np.arange(2 ** len(scope)).reshape((2,) * len(scope))
        parameters += list(rng.dirichlet([1, 1], slots.size // 2).ravel())
        tables.append(Table(tuple(map(int, scope)), slots, conditional=False))
    graph = Graph(np.full(4, 2), tuple(tables), np.array(parameters), int_array([2]))
    total, marginals = truth(graph, Evidence.single())
    job = Job(Pass.MARGINALS, Evidence.single(), np.arange(4))
    found = by_buckets(flatten(graph), job, Settings(), Clock(), 2e7)
    assert found.log_low - 1e-12 <= math.log(total) <= found.log_high + 1e-12
    assert (found.log_low == found.log_high == 0) == (scopes == "0 01 02 123")
    assert_allclose(found.values, marginals, atol=0.02)


@pytest.mark.parametrize("parity", [0, 1])
@pytest.mark.usefixtures("smallest_buckets")
def test_where_no_draw_has_weight_a_search_finds_a_world_or_shows_there_is_none(parity):
    """Each edge of a prism is a variable, and each corner fixes the parity of its three."""
    rungs, odd = 7, np.indices((2, 2, 2)).sum(axis=0) % 2
    corners = [
        (side * rungs + k, side * rungs + (k + 1) % rungs, 2 * rungs + k)
        for side in range(2)
        for k in range(rungs)
    ]
    copies = 24  # together they leave a draw next to no chance
    tables = [
        Table(tuple(3 * rungs * copy + v for v in scope), odd ^ (parity * (not k)), False)
        for copy in range(copies)
        for k, scope in enumerate(corners)
    ]
    graph = Graph(np.full(3 * rungs * copies, 2), tuple(tables), np.arange(2.0), int_array([2]))
    job = Job(Pass.MARGINALS, Evidence.single(), int_array([0]))
    if parity:
        with pytest.raises(ImpossibleEvidence):
            by_buckets(flatten(graph), job, Settings(), Clock(), 2e7)
        return
    found = by_buckets(flatten(graph), job, Settings(), Clock(), 2e7)
    assert found.effective_draws == 0
    assert -1e-9 < found.log_low < copies * (rungs + 1) * math.log(2) < found.log_high
    assert (found.lows.tolist(), found.highs.tolist()) == ([0, 0], [1, 1])


def test_estimates_that_are_moved_within_other_bounds_still_sum_to_one():
    sizes = int_array([3])
    found = Bracket.unknown(sizes, -1, -2, 0)
    other = found._replace(lows=np.array([0.6, 0.3, 0]), highs=np.array([0.7, 0.4, 0.1]))
    both = narrowed(found, other, sizes)
    assert both.values.sum() == pytest.approx(1)
    assert ((other.lows <= both.values) & (both.values <= other.highs)).all()


def potentials(rng, sizes, scopes, spread, zeros=0.0):
    parameters, tables = [0.0, 1.0], []
    for scope in scopes:
        shape = tuple(sizes[list(scope)])
        slots = len(parameters) + np.arange(math.prod(shape)).reshape(shape)
        parameters += list(rng.lognormal(0, spread, slots.size) * (rng.random(slots.size) >= zeros))
        tables.append(Table(tuple(scope), slots, conditional=False))
    return Graph(sizes, tuple(tables), np.array(parameters), int_array([2]))


def near_bounds(graph, work):
    tables = flatten(graph)
    with np.errstate(divide="ignore"):
        logs = np.log(tables.parameters[tables.slots])
    near = Neighbourhoods(tables, logs, np.arange(len(graph.sizes)))
    near.narrow(work)
    return near.bounds.T


@pytest.mark.parametrize("spread", [0.2, 1, 25])
def test_neighbourhoods_bound_marginals_for_certain(spread):
    widths = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        scopes = [rng.permutation(7)[: rng.choice([2, 2, 2, 3, 4])].tolist() for _ in range(9)]
        sizes = rng.choice([1, 2, 2, 2, 2, 3, 4], 7)
        graph = potentials(rng, sizes, scopes + [[v] for v in range(7)], spread, seed % 2 / 50)
        total, marginals = truth(graph, Evidence.single())
        for work in (0, 1e4, 1e6) * bool(total):
            lows, highs = near_bounds(graph, work)
            assert (lows <= marginals * (1 + 1e-14)).all()
            assert (marginals <= highs * (1 + 1e-14)).all()
        widths.append(np.mean(highs - lows))
    assert np.median(widths) < (0.5 if spread < 1 else 1)


def test_neighbourhoods_close_on_pairs_of_booleans():
    scopes = itertools.combinations(range(6), 2)
    graph = potentials(np.random.default_rng(0), np.full(6, 2), scopes, spread=1)
    assert_allclose(near_bounds(graph, 1e9), [truth(graph, Evidence.single())[1]] * 2, atol=1e-8)


def grid(side, spread):
    cells = np.arange(side**2).reshape(side, side)
    scopes = [pair for line in (*cells, *cells.T) for pair in itertools.pairwise(line.tolist())]
    return potentials(np.random.default_rng(0), np.full(side**2, 2), scopes, spread)


@pytest.mark.usefixtures("smallest_buckets")
def test_a_large_field_has_bounds_that_narrow_with_work():
    tables, job = flatten(grid(30, 0.5)), Job(Pass.MARGINALS, Evidence.single(), int_array([465]))
    short, long = (by_buckets(tables, job, Settings(), Clock(), work) for work in (1e4, 1e7))
    assert short.lows[0] < long.lows[0] <= long.values[0] <= long.highs[0] < short.highs[0]
    assert long.highs[0] - long.lows[0] < 0.01


@pytest.mark.parametrize("kind", ["directed", "potentials"])
def test_with_no_time_even_for_a_first_stage_the_bounds_hold(kind, monkeypatch):
    monkeypatch.setattr(netpoly.costs, "GRACE_SECONDS", 0)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        graph = random_graph(rng, 7, potentials=kind == "potentials")
        evidence = random_evidence(rng, graph, observed=0.6, soft=seed % 2)
        if total := truth(graph, evidence)[0]:
            job = Job(Pass.MARGINALS, evidence, np.arange(len(graph.sizes)))
            found = by_buckets(flatten(graph), job, Settings(), Clock(0), 1e9)
            assert not found.draws
            assert found.log_low <= math.log(total) <= found.log_high + 1e-12
            assert found.log_low <= found.log_evidence <= found.log_high


def lattice(side, seed=0):
    """A network in which each cell depends on two neighbours."""
    rng, net = np.random.default_rng(seed), netpoly.Network()
    for row, column in itertools.product(range(side), repeat=2):
        parents = [f"x{r}_{c}" for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0]
        table = rng.dirichlet([0.7, 0.7], (2,) * len(parents))
        net = net.add(f"x{row}_{column}", ["a", "b"], table, parents=parents)
    return net


def assert_covers(found, exact):
    assert not found.exact
    assert found.confidence == 0.999
    low, high = found.log_evidence_bounds
    assert low - 1e-12 <= exact.log_evidence <= high + 1e-12
    assert list(found) == list(exact)
    for name, table in exact.marginals.items():
        for state, probability in table.items():
            low, high = found.bounds[name][state]
            assert low - 1e-12 <= probability <= high + 1e-12
            assert found[name][state] == pytest.approx(probability, abs=0.03)


@pytest.mark.usefixtures("smallest_buckets")
@pytest.mark.parametrize(
    "given",
    [
        {},
        {"evidence": {"x3_3": "a", "x1_2": "b"}},
        {
            "evidence": {"x3_3": "a"},
            "soft": {"x3_3": [2, 1], "x2_3": [5, 0.5]},
            "do": {"x1_1": "b"},
        },
        {"query": ["x3_3", "x0_0"], "evidence": {"x3_3": "a"}},
    ],
)
def test_every_kind_of_evidence_is_heeded_also_by_a_saved_model(given, tmp_path):
    net = lattice(4)
    net.save(tmp_path / "net.npc")
    found = netpoly.load(tmp_path / "net.npc").infer(**given, approximate=True, time_limit=0.15)
    assert_covers(found, net.infer(**given))


def test_a_model_past_the_memory_gets_estimates_that_a_seed_repeats(monkeypatch):
    monkeypatch.setattr(netpoly.costs, "APPROXIMATE_SHARE", 0.001)  # the clock never interferes
    net, evidence = lattice(14), {f"x13_{column}": "a" for column in range(14)}
    small = net.configured(max_memory="200K", max_work=1e5)
    first, again, other = (
        small.infer(None, evidence, approximate=True, time_limit=100, seed=seed)
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert_covers(first, net.infer(None, evidence))
    longer = small.infer(None, evidence, approximate=True, time_limit=500)
    assert np.ptp(longer.log_evidence_bounds) < np.ptp(first.log_evidence_bounds)
    assert first.listing().columns == ("variable", "state", "estimate", "low", "high")
    assert "exact" in first._repr_html_()


@pytest.mark.usefixtures("smallest_buckets")
def test_ctrl_c_keeps_the_estimates_so_far_and_progress_shows_the_gap():
    gaps = []

    def progress(stage, done, total):
        gaps.append(done)
        if len(gaps) == 40:
            raise KeyboardInterrupt

    net, evidence = lattice(4), {"x3_3": "a"}
    found = net.configured(progress=progress).infer(None, evidence, approximate=True, time_limit=50)
    assert found.interrupted
    assert len(gaps) == 40
    assert gaps[-1] < gaps[0] / 3
    assert_covers(found, net.infer(None, evidence))


def test_ctrl_c_during_a_programs_exact_attempt_ends_the_draws_too(monkeypatch):
    def interrupted(case):
        raise KeyboardInterrupt

    monkeypatch.setattr("netpoly.query.approximate.inference.exact_marginals", interrupted)
    program = netpoly.Program("0.3::a. 0.5::b :- a.")
    short, long = (program.infer("b", approximate=True, time_limit=limit) for limit in (2, 20))
    assert long.interrupted
    assert long.draws == short.draws
    assert long.bounds["b"]["true"][0] < 0.15 < long.bounds["b"]["true"][1]


@pytest.mark.usefixtures("smallest_buckets")
def test_no_time_still_gives_bounds_and_impossible_evidence_is_refused():
    net, evidence = lattice(4), {"x3_3": "a"}
    low, high = net.infer((), evidence, approximate=True, time_limit=0).log_evidence_bounds
    assert low <= net.infer((), evidence).log_evidence <= high
    with pytest.raises(ImpossibleEvidence):
        net.infer(None, evidence, {"x3_3": [0, 1]}, approximate=True)


@pytest.mark.usefixtures("smallest_buckets")
def test_a_question_that_leaves_no_variable_is_exact():
    net, evidence = lattice(2), {"x0_0": "a", "x0_1": "b"}
    found = net.infer("x0_0", evidence, approximate=True)
    assert (found.exact, found.bounds) == (True, {"x0_0": {"a": (1, 1), "b": (0, 0)}})
    assert found.log_evidence == pytest.approx(net.infer((), evidence).log_evidence)
    assert net.infer((), approximate=True).log_evidence_bounds == (0, 0)


def test_a_time_limit_wakes_no_kernel_for_a_gamble_on_zeros_that_are_not_there(monkeypatch):
    monkeypatch.setattr(type(EXECUTORS["sliced"]), "run", None)
    net = lattice(20).configured(max_memory="300K")
    assert not net.infer("x19_19", approximate=True, time_limit=0.2).exact


def test_what_fits_is_exact_and_says_so():
    exact = run_json("infer", GARDEN, "-q", "Rain", "-e", "Lawn=wet")
    found = run_json("infer", GARDEN, "-q", "Rain", "-e", "Lawn=wet", "--approximate")
    assert (found["exact"], found["confidence"]) == (True, 1)
    assert found["marginals"] == exact["marginals"]
    assert found["log_evidence_bounds"] == [exact["log_evidence"]] * 2
    assert found["bounds"] == {"Rain": {s: [p, p] for s, p in exact["marginals"]["Rain"].items()}}


@pytest.mark.usefixtures("smallest_buckets")
def test_the_command_labels_estimates():
    shown = run("infer", GARDEN, "-e", "Lawn=wet", "--approximate", "--time-limit", "0.05").stdout
    assert shown.split()[:5] == ["variable", "state", "estimate", "low", "high"]
    assert "exact: no\nconfidence: 0.999" in shown


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--seed", "1"], "--seed needs --approximate"),
        (["--time-limit", "1"], "--time-limit needs --approximate"),
        (["--approximate", "--data", "rows.csv"], "--data is exact only"),
        (["--approximate", "--joint"], "--joint is exact only"),
        (["--approximate", "--time-limit", "nan"], "time limit"),
        (["--approximate", "--time-limit", "-1"], "time limit"),
    ],
)
def test_options_that_do_not_go_together_are_refused(options, cause):
    result = run("infer", GARDEN, *options)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.parametrize("options", [{"seed": 1}, {"approximate": True, "seed": -1}])
def test_wrong_arguments_are_refused(options):
    with pytest.raises(InputError, match="seed"):
        netpoly.load(GARDEN).infer(**options)
