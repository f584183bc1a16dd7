import itertools
import math

import numpy as np
import pytest

import netpoly
from netpoly import costs
from netpoly.anytime import Clock
from netpoly.circuit import Job, Pass
from netpoly.compile import choice, course
from netpoly.compile.bench import Bench
from netpoly.compile.bounding import search, tree
from netpoly.compile.plan import Demand
from netpoly.compile.routes import bounding
from netpoly.graph import Table
from netpoly.graph.tables import Tables
from netpoly.native.machine_code import Kernel, always_compiled
from netpoly.query.branching import Branching, Incumbent
from netpoly.query.noisy_chains import noisy_chains
from netpoly.query.relaxation import Relaxation
from tests.logic.worlds import Worlds, program_text, random_program
from tests.queries.models import examples, garden
from tests.queries.test_explanations import check_best
from tests.support import run, run_json

KINDS = {
    "smooth": lambda rng, shape: np.exp(3 * rng.normal(size=shape)),
    "ties": lambda rng, shape: rng.choice([0.5, 1.0], shape),
    "zeros": lambda rng, shape: rng.random(shape) * (rng.random(shape) > 0.22),
    "logic": lambda rng, shape: 1.0 * (rng.random(shape) > 0.22),
    "extreme": lambda rng, shape: 10.0 ** rng.integers(-300, 300, shape),
}


def random_tables(rng, kind):
    """Return tables over one or two dense clusters, and the logarithm of their product."""
    sizes = rng.permutation([1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 4])
    clusters = np.split(rng.permutation(12), rng.integers(1, 3))
    values, parts, logs = [np.array([0.0, 1.0])], [], np.zeros(sizes)
    for number in range(26):
        scope = rng.choice(clusters[number % len(clusters)], rng.integers(1, 4), replace=False)
        table = KINDS[kind](rng, sizes[scope])
        slots = sum(map(len, values)) + np.arange(table.size).reshape(table.shape)
        parts.append(Table(tuple(scope), slots, conditional=False))
        values.append(table.ravel())
        shape = np.where(np.isin(np.arange(12), scope), sizes, 1)
        with np.errstate(divide="ignore"):
            logs += np.log(table).transpose(np.argsort(scope)).reshape(shape)
    return Tables.pack(sizes, parts, np.concatenate(values)), logs


def start(packed, maximized, memory=2**24):
    values, ones = packed.parameters[packed.slots], np.ones(packed.sizes.sum())
    return search.start_search(packed, values, ones, maximized, memory)


@pytest.fixture
def branching_only(monkeypatch):
    """Keep elimination from settling small problems, and let every other search start at once."""
    monkeypatch.setattr(tree, "_NARROW_PASSES", 0)
    for name in ("FREE_ELIMINATION_ENTRIES", "TREE_HEAD_START_PASSES", "SAT_START_WORK"):
        monkeypatch.setattr(costs, name, 0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("branches", [False, True])
def test_every_step_brackets_the_maximum_and_the_last_proves_it(kind, branches, request):
    if branches:
        request.getfixturevalue("branching_only")
    for seed in range(30):
        rng = np.random.default_rng(seed)
        packed, logs = random_tables(rng, kind)
        maximized = rng.random(12) > 0.2 * (seed % 3 == 0)
        logs = np.logaddexp.reduce(logs, tuple(np.flatnonzero(~maximized)))
        expected = pytest.approx(logs.max(), rel=1e-11, abs=1e-11)
        with always_compiled():
            found = start(packed, maximized)
            while not found.is_done:
                found.step()
                low, high = found.log_range
                assert high >= logs.max() or high == expected
                assert low == -math.inf or low == pytest.approx(
                    logs[tuple(found.states()[maximized])]
                )
        assert found.log_range == (expected, expected)


@pytest.fixture
def no_tables(monkeypatch, branching_only):
    """Leave bounding as the only route of an MPE."""
    monkeypatch.setattr(choice, "ROUTES", (bounding.offer,))
    monkeypatch.setattr(Demand, "work_within", lambda *_: math.inf)


def test_networks_with_evidence_of_both_kinds_equal_enumeration(no_tables):
    for example in examples(30, variables=8):
        check_best(example, example.model.mpe(**example.given), example.case.query, np.maximum)
        names = list(example.case.query[::2])
        check_best(example, example.model.map(names, **example.given), names)


def test_programs_and_tables_of_cases_agree_with_maxsat(no_tables):
    for seed in range(25):
        ground = random_program(np.random.default_rng(seed))
        if not (worlds := Worlds(ground, [0, 1, 2])).undefined:
            program = netpoly.Program(program_text(ground) + "query(a0). query(a1).")
            seen = {"a2": worlds.probability({2: True}) > 0.3}
            expected = program.mpe(seen, via="maxsat").log_probability
            assert program.mpe(seen).log_probability == pytest.approx(expected)
    model, impossible = garden(), {"Lawn": "wet", "Rain": "no", "Sprinkler": "off"}
    expected = model.mpe({"Lawn": "dry"}, via="maxsat").log_probability
    filled = model.mpe_many([impossible, {"Lawn": "dry"}])
    assert filled.log_probability.tolist() == pytest.approx([-math.inf, expected])
    for time_limit in (None, 0):
        with pytest.raises(netpoly.ImpossibleEvidence):
            model.mpe(impossible, time_limit=time_limit)


def dense(path, count, states, field, values=lambda rng, size: np.exp(rng.normal(size=size))):
    """Write a Markov network in which all pairs are joined. Return it, and how to score a world."""
    rng, pairs = np.random.default_rng(count), list(itertools.combinations(range(count), 2))
    own = np.exp(field * rng.normal(size=(count, states)))
    joint = values(rng, (len(pairs), states, states))
    lines = ["MARKOV", count, f"{states} " * count, count + len(pairs)]
    lines += [f"1 {v}" for v in range(count)] + [f"2 {a} {b}" for a, b in pairs]
    lines += [" ".join(map(str, [t.size, *t.ravel().tolist()])) for t in (*own, *joint)]
    path.write_text("\n".join(map(str, lines)))

    def score(assignment):
        world = np.array([int(assignment[str(v)]) for v in range(count)])
        entries = joint[np.arange(len(pairs)), *world[pairs].T]
        return np.log(own[np.arange(count), world]).sum() + np.log(entries).sum()

    return netpoly.load(path), score


def test_a_model_too_wide_for_tables_is_proved_and_its_ties_fall_one_way(tmp_path):
    path, potts = tmp_path / "m.uai", lambda rng, size: np.ones(size) + np.eye(size[-1])
    model, score = dense(path, 30, 4, 0.0, potts)
    job = Job(Pass.ASSIGNMENT, model.case().evidence, np.arange(30))
    assert model.case().circuit.plan(job).route == "bounding"
    best = model.mpe()
    assert best.exact
    assert best.log_probability == pytest.approx(435 * math.log(2)) == score(best.assignment)
    assert best == model.mpe() == model.mpe(time_limit=600) == netpoly.load(path).mpe()


@pytest.mark.parametrize("seconds", [0, 0.1])
def test_a_time_limit_always_gives_a_world_with_its_value_and_a_bound(tmp_path, seconds):
    model, score = dense(tmp_path / "m.uai", 40, 4, 1.0)
    best = model.mpe({"0": "2"}, time_limit=seconds)
    assert not best.exact
    assert best.log_probability == pytest.approx(score(best.assignment | {"0": "2"}))
    assert best.log_probability < best.log_bound < math.inf


def test_a_refusal_gives_the_bounds_and_names_the_options(tmp_path):
    model = dense(tmp_path / "m.uai", 40, 4, 1.0)[0].configured(max_work=1e7)
    with pytest.raises(netpoly.LimitExceeded, match=r"lies between \d.* and \d.*--time-limit"):
        model.mpe()
    with pytest.raises(netpoly.LimitExceeded, match="--time-limit"):
        model.map(["0", "1"])
    with pytest.raises(netpoly.LimitExceeded, match="--approximate"):
        model.infer("0")


def test_a_pass_that_keeps_no_tables_proves_what_the_search_has_found(tmp_path, monkeypatch):
    model, score = dense(tmp_path / "m.uai", 19, 2, 0.0)
    expected = model.mpe().log_probability
    monkeypatch.setattr(choice, "ROUTES", (bounding.offer,))
    monkeypatch.setattr(tree.SearchTree, "steps", lambda _: iter(()))
    monkeypatch.setattr(Demand, "work_within", lambda *_: math.inf)
    monkeypatch.setattr(Bench, "_bytes", lambda *_: math.inf)
    monkeypatch.setattr(costs, "BOUNDING_SHARE", 100)
    with always_compiled():
        best = netpoly.load(tmp_path / "m.uai").mpe()
    assert best.exact
    assert best.log_probability == pytest.approx(expected) == score(best.assignment)


def test_a_first_run_in_limited_time_compiles_no_tables_that_cannot_fit(tmp_path, monkeypatch):
    kernel = Kernel(lambda: 0.0, compile_seconds=20)
    monkeypatch.setitem(course._KERNELS, "sliced", kernel)
    case = dense(tmp_path / "m.uai", 20, 4, 1.0)[0].case()
    with Clock(10):
        plan = case.circuit.plan(Job(Pass.ASSIGNMENT, case.evidence, np.arange(20)))
    assert {attempt.route for attempt in plan.attempts} == {"bounding"}


def test_the_gap_closes_and_ctrl_c_keeps_the_best_so_far(tmp_path):
    model, score = dense(tmp_path / "m.uai", 40, 4, 1.0)
    gaps = []

    def progress(stage, done, total):
        gaps.extend([done] * (stage == "gap"))
        if len(gaps) == 30:
            raise KeyboardInterrupt

    with pytest.warns(netpoly.DataWarning, match="Ctrl-C"):
        best = model.configured(progress=progress).mpe()
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[-1] == pytest.approx(best.log_bound - best.log_probability)
    assert best.log_probability == pytest.approx(score(best.assignment))
    gaps[:] = [math.inf] * 29
    with pytest.raises(KeyboardInterrupt):  # with nothing found yet
        model.configured(progress=progress).mpe()


def test_ctrl_c_before_any_setting_still_gives_one_within_a_time_limit(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    model, score = dense(tmp_path / "m.uai", 40, 4, 1.0)
    monkeypatch.setattr("netpoly.query.search._elimination_work", interrupt)
    with pytest.warns(netpoly.DataWarning, match="Ctrl-C"):
        best = model.mpe(time_limit=60)
    assert best.log_probability == pytest.approx(score(best.assignment))


@pytest.mark.parametrize("compiler", ["auto", "elimination", "bdd"])
def test_a_time_limit_gives_a_greedy_world_where_no_search_fits(tmp_path, compiler):
    model, seen = dense(tmp_path / "m.uai", 12, 3, 1.0)[0], {"2": "1"}
    exact, small = model.mpe(seen), model.configured(max_memory="8K", compiler=compiler)
    with pytest.raises(netpoly.LimitExceeded, match="--time-limit"):
        small.mpe(seen)
    best = small.mpe(seen, time_limit=1)
    assert best.log_probability == pytest.approx(
        model.infer([], seen | best.assignment).log_evidence
    )
    assert best.log_probability - 1e-9 <= exact.log_probability < best.log_bound


def test_a_map_that_no_table_can_sum_gets_a_setting_between_true_bounds(tmp_path):
    model, _ = dense(tmp_path / "m.uai", 14, 3, 1.0)
    names = ["3", "7", "8"]
    exact = model.map(names)
    with pytest.warns(netpoly.DataWarning, match="could not be summed out"):
        best = model.configured(max_memory="200K", max_work=1e4).map(names, time_limit=0.3)
    assert best.log_probability <= model.infer([], best.assignment).log_evidence
    assert exact.log_probability <= best.log_bound < exact.log_probability + 14 * math.log(3)


def test_a_wide_noisy_or_that_is_off_leaves_nothing_to_sum():
    network, causes = netpoly.Network(), [f"C{number}" for number in range(40)]
    for cause in causes:
        network.add(cause, ["y", "n"], [0.8, 0.2])
    network.add_noisy_max("F", ["y", "n"], {cause: {"y": 0.5} for cause in causes}, leak=0.0)
    case = network.case(evidence={"F": "n"})
    found = case.circuit.bounding(Job(Pass.ASSIGNMENT, case.evidence, case.variables(causes)))
    assert found.prove(1e7)
    assert found.log_range[0] == pytest.approx(40 * math.log(0.4))


def noisy_network(rng):
    """Return six causes and three noisy-max nodes, the last of which reads the others too."""
    network, sizes = netpoly.Network(), {}
    for name in "ABCDEFxyz":
        states = list("abc"[: rng.integers(2, 4)])
        if name.isupper():
            network.add(name, states, rng.dirichlet(np.ones(len(states))))
        else:
            rows = rng.dirichlet(np.ones(len(states)), 20) * (rng.random((20, len(states))) > 0.1)
            rows[:, 1] += 0.01
            rows = iter(rows / rows.sum(axis=1, keepdims=True))
            parents = [parent for parent in sizes if parent.isupper() or name == "z"]
            causes = {p: {state: next(rows) for state in "ab"[: sizes[p] - 1]} for p in parents}
            network.add_noisy_max(name, states, causes, leak=next(rows))
        sizes[name] = len(states)
    return network


@pytest.mark.parametrize("seed", range(12))
def test_chains_bound_and_then_prove_the_mpe_of_noisy_max_nodes(seed):
    network = noisy_network(np.random.default_rng(seed))
    given = {"evidence": {"x": "ab"[seed % 2]}, "soft": {"y": {"a": 3.0, "b": 0.5}}}
    given["soft"]["y"] |= dict.fromkeys(network.states("y")[2:], 0.0)
    expected, case = network.mpe(**given).log_probability, network.case(**given)
    job = Job(Pass.ASSIGNMENT, case.evidence, case.variables(network.variables))
    chains = noisy_chains(case.circuit, job)
    while not chains.is_done:
        states, log_bound = chains.guess()
        assert log_bound >= expected - 1e-12
    world = {n: network.states(n)[s] for n, s in zip(network.variables, states, strict=True)}
    assert log_bound == pytest.approx(expected)
    assert network.infer([], world, given["soft"]).log_evidence == pytest.approx(expected)
    assert noisy_chains(case.circuit, Job(Pass.ASSIGNMENT, case.evidence, job.targets[1:])) is None


@pytest.mark.parametrize("passes", [1, 24])
@pytest.mark.parametrize("seed", range(4))
def test_tables_on_chains_answer_as_elimination_does(seed, passes, monkeypatch):
    for name, value in {"MANY_CAUSES": 0, "CHAIN_ROWS": 5, "CHAIN_PASSES": passes}.items():
        monkeypatch.setattr(costs, name, value)
    rng = np.random.default_rng(seed)
    network = noisy_network(rng)
    plain, names = network.configured(compiler="elimination"), network.variables
    rows = [
        {n: rng.choice(network.states(n)) for n in names if rng.random() < 0.3} for _ in "." * 12
    ]
    found, expected = (each.mpe_many(rows).to_frame() for each in (network, plain))
    assert found.drop(columns="log_probability").equals(expected.drop(columns="log_probability"))
    assert list(found["log_probability"]) == pytest.approx(list(expected["log_probability"]))

    given = {"evidence": {"x": "b"}, "soft": {"y": 1.0 + np.arange(len(network.states("y")))}}
    for name, by_state in network.max_marginals(names, **given).items():
        for state, log_value in by_state.items():
            if (name, state) != ("x", "b") and name == "x":
                assert log_value == -math.inf
            elif log_value > -math.inf or plain.infer(name, **given)[name][state]:
                best = plain.mpe({"x": "b", name: state}, soft=given["soft"])
                assert log_value == pytest.approx(best.log_probability)
    others = [name for name in names if name != "x"]
    best = network.map(others, **given)
    assert best.log_probability == pytest.approx(plain.map(others, **given).log_probability)


def test_a_wide_noisy_or_needs_no_search(monkeypatch):
    network, causes = netpoly.Network(), [f"C{number}" for number in range(48)]
    priors = np.linspace(0.3, 0.49, len(causes))
    for cause, prior in zip(causes, priors, strict=True):
        network.add(cause, ["y", "n"], [prior, 1 - prior])
    network.add_noisy_max("F", ["y", "n"], {cause: {"y": 0.02} for cause in causes}, leak=0.01)
    monkeypatch.delattr("netpoly.query.search._elimination_work")
    present = np.arange(len(causes) + 1)  # with equal strengths, the likeliest come first
    odds = np.append(0, np.log(priors / (1 - priors))[::-1].cumsum())
    expected = np.log1p(-priors).sum() + (odds + np.log1p(-0.99 * 0.98**present)).max()
    assert network.mpe({"F": "y"}).log_probability == pytest.approx(expected)
    assert max(network.max_marginals("C0", {"F": "y"})["C0"].values()) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(8))
def test_weak_causes_that_depend_on_each_other_need_no_search(seed, monkeypatch):
    """Every world of 14 causes is scored, with some observed and one of them softly."""
    monkeypatch.setattr(costs, "PASSES_BEFORE_TANGENTS", seed // 4)
    monkeypatch.setattr(costs, "MANY_CAUSES", 0)
    monkeypatch.delattr("netpoly.query.search._elimination_work")
    rng, network, count = np.random.default_rng(seed), netpoly.Network(), 14
    names, effects = [f"C{n}" for n in range(count)], rng.uniform(0.001, 0.02, (count, 2))
    priors = rng.uniform(0.35, 0.5, (count, 2))
    priors[0] = priors[0, 0]
    for n, name in enumerate(names):
        rows = np.column_stack([priors[n], 1 - priors[n]])
        network.add(name, ["y", "n"], rows if n else rows[0], names[n - 1 : n])
    causes = {name: {"y": [*own, 1 - own.sum()]} for name, own in zip(names, effects, strict=True)}
    network.add_noisy_max("F", ["high", "low", "none"], causes, leak=[0.01, 0.02, 0.97])
    worlds = np.indices([2] * count).reshape(count, -1).T
    present, chances = worlds == 0, priors[np.arange(count), np.roll(worlds, 1, axis=1)]
    not_high = 0.99 * np.where(present, 1 - effects[:, 0], 1).prod(axis=1)
    none = 0.97 * np.where(present, 1 - effects.sum(axis=1), 1).prod(axis=1)
    weights = np.where(present, chances, 1 - chances).prod(axis=1) * np.where(present[:, 5], 1.1, 1)
    weights *= (not_high - none if seed % 2 else 1 - not_high) * present[:, 3] * ~present[:, 9]
    evidence = {"F": ["high", "low"][seed % 2], "C3": "y", "C9": "n"}
    best = network.mpe(evidence, soft={"C5": [1.1, 1.0]})
    assert best.log_probability == pytest.approx(np.log(weights.max()), abs=1e-9)
    found = {**evidence, **best.assignment}
    assert [found[name] == "y" for name in names] == present[weights.argmax()].tolist()


@pytest.mark.parametrize(("rarest", "leak"), [(0.01, 0.1), (0.4, 0.0)])
def test_hundreds_of_weak_causes_need_no_search(rarest, leak, monkeypatch):
    monkeypatch.delattr("netpoly.query.search._elimination_work")
    rng, network = np.random.default_rng(0), netpoly.Network()
    priors, effects = rng.uniform(rarest, 0.5, 200), rng.uniform(0.001, 0.02, 200)
    for number, prior in enumerate(priors):
        network.add(f"C{number}", ["y", "n"], [prior, 1 - prior])
    causes = {f"C{number}": {"y": effect} for number, effect in enumerate(effects)}
    network.add_noisy_max("F", ["y", "n"], causes, leak=leak)
    front = np.array([[np.log1p(-priors).sum(), np.log1p(-leak)]])  # none is likelier and stronger
    for step in np.column_stack([np.log(priors / (1 - priors)), np.log1p(-effects)]):
        front = np.vstack([front, front + step])
        front = front[np.argsort(-front[:, 0])]
        front = front[front[:, 1] == np.minimum.accumulate(front[:, 1])]
    expected = np.log((np.exp(front[:, 0]) * -np.expm1(front[:, 1])).max())
    assert network.mpe({"F": "y"}).log_probability == pytest.approx(expected, abs=1e-9)


def test_hundreds_of_equal_causes_need_no_search(monkeypatch):
    monkeypatch.delattr("netpoly.query.search._elimination_work")
    network, names, present = netpoly.Network(), [f"C{n}" for n in range(300)], np.arange(301)
    for name in names:
        network.add(name, ["y", "n"], [0.49, 0.51])
    network.add_noisy_max("F", ["y", "n"], {name: {"y": 0.001} for name in names}, leak=0.005)
    weights = 0.49**present * 0.51 ** (300 - present) * (1 - 0.995 * 0.999**present)
    assert network.mpe({"F": "y"}).log_probability == pytest.approx(np.log(weights.max()), abs=1e-9)


def test_one_pass_bounds_a_map_with_each_state(monkeypatch):
    monkeypatch.setattr(costs, "ROWS_OF_A_MIXED_PASS", 0)
    for example in examples(30, variables=8):
        case, names = example.case, example.some(example.rng.integers(1, 6))
        names = [name for name in names if name not in case.observed] or case.query[:1]
        targets, table = case.variables(names), example.joint(names)
        bounds = case.circuit.state_bounds(Job(Pass.VALUE, case.evidence, targets, maximize=True))
        best = [np.moveaxis(table, axis, 0) for axis in range(table.ndim)]
        best = [side.max() for each in best for side in each]
        assert (np.exp(bounds) >= np.multiply(best, 1 - 1e-12)).all()
        assert len(names) > 1 or np.exp(bounds) == pytest.approx(best)
        incumbent = Incumbent(np.zeros(len(names), np.int16))
        Branching(case.circuit, case.evidence, targets, incumbent).advance(math.inf)
        assert math.exp(incumbent.log_value) == pytest.approx(table.max())


def test_mini_buckets_bound_every_map():
    for example in examples(12, variables=8):
        names = example.some(example.rng.integers(1, 5))
        job = Job(Pass.ASSIGNMENT, example.case.evidence, example.case.variables(names))
        table = example.joint(names)
        for work in (1, 1e9):
            bounds, guesses = zip(*Relaxation(example.case.circuit, job).rounds(work), strict=True)
            assert math.exp(min(bounds)) >= table.max() * (1 - 1e-12)
        assert math.exp(min(bounds)) == pytest.approx(table.max())
        assert table[tuple(guesses[-1])] > 0.8 * table.max()


def test_the_command_takes_a_time_limit(tmp_path):
    dense(path := tmp_path / "m.uai", 40, 4, 1.0)
    found = run_json("mpe", path, "--time-limit", "0")
    assert (found["exact"], len(found["assignment"])) == (False, 40)
    assert found["log_probability"] < found["log_bound"]
    for other in (["--via", "maxsat"], ["--max-marginals"], ["--data", path]):
        refused = run("mpe", path, "--time-limit", "1", *other)
        assert (refused.exit_code, "time" in refused.stderr) == (2, True)
