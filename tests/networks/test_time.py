"""Dynamic networks, against the same network written out by hand, a table for each step."""

import csv
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly import ImpossibleEvidence, InputError, LimitExceeded, Network, costs
from tests.networks.samples import joint, random_dynamic, written_out
from tests.support import DATA, EXAMPLES, needs_shared, run, run_json

PUMP = EXAMPLES / "pump.xdsl"
STICKY = [[0.9, 0.1], [0.2, 0.8]]


def drawn(network, steps, rng, shown=0.6, hidden=()):
    """A sequence that the network can give, as rows with some cells left out."""
    world = network.unroll(steps).sample(1, seed=int(rng.integers(2**31)))
    return [
        {
            name: world[name if name == "S" else f"{name}[{step}]"][0]
            if rng.random() < shown
            else None
            for name in network.variables
            if name not in hidden
        }
        for step in range(steps)
    ]


def findings(rows):
    cells = ((name, step, state) for step, row in enumerate(rows) for name, state in row.items())
    return {n if n == "S" else f"{n}[{step}]": s for n, step, s in cells if s and n != "id"}


@pytest.mark.parametrize("seed", range(8))
def test_unrolling_gives_the_joint_distribution(seed):
    network, tables = random_dynamic(np.random.default_rng(seed), count=2)
    plain = written_out(tables, 3)
    assert network.variables == ("S", "V0", "V1")
    assert network.unroll(3).variables == plain.variables
    assert_allclose(
        network.unroll(3).joint(plain.variables).values, joint(plain.source), atol=1e-14
    )
    assert len(network.unroll(40).source.parameters) == len(network.source.parameters)


@pytest.mark.parametrize("seed", range(15))
def test_filtering_smoothing_and_prediction(seed):
    rng = np.random.default_rng(seed)
    network, tables = random_dynamic(rng, longest=1 + seed % 2)
    rows, plain = drawn(network, 1 + seed % 5, rng), written_out(tables, 7)
    static = {name: state for name, state in findings(rows).items() if name == "S"}
    for smooth in False, True:
        found = network.track(rows, smooth=smooth, ahead=7 - len(rows))
        for step in range(7):
            seen = findings(rows if smooth else rows[: step + 1]) | static
            expected = plain.infer(["S", *(f"V{i}[{step}]" for i in range(3))], seen)
            numbers = [p for table in expected.values() for p in table.values()]
            assert_allclose(found.probabilities[step], numbers, atol=1e-12)
            assert found.log_evidence[step] == pytest.approx(expected.log_evidence)


def test_a_belief_comes_back_from_far_below_the_smallest_double():
    network = Network().add("Coin", ["a", "b"], [0.5, 0.5], static=True)
    network.add("Toss", ["h", "t"], [[0.9, 0.1], [0.1, 0.9]], "Coin", initial=[0.5, 0.5])
    rows = {"Toss": ["h"] * 1001 + ["t"] * 1001}
    for smooth in False, True:
        assert_allclose(network.track(rows, "Coin", smooth=smooth)["Coin"][-1], [0.1, 0.9])


@pytest.mark.parametrize(("size", "error"), [(20, 0.1), (20, 1e-150), (3, 1e-150)])
def test_many_states_and_strong_evidence_agree_with_the_unrolled_network(size, error):
    rng, network = np.random.default_rng(size), Network()
    onward = 0.7 * np.eye(size) + 0.3 * np.eye(size, k=1)  # there is no way back
    onward[-1, -1] = 1
    network.add("Place", range(size), onward, "Place[t-1]", initial=np.ones(size) / size)
    seen = np.where(np.arange(size)[:, None] % 3 == np.arange(3), 1 - 2 * error, error)
    network.add("Sign", range(3), seen, "Place")
    signs = [None, *rng.integers(3, size=30).tolist(), None]
    known = {f"Sign[{t}]": sign for t, sign in enumerate(signs) if sign is not None}
    for smooth, steps in ((True, range(32)), (False, [31])):
        found = network.track({"Sign": signs}, smooth=smooth)
        for name in ("Place", "Sign"):
            expected = network.unroll(32).infer([f"{name}[{t}]" for t in steps], known)
            rows = [list(expected[f"{name}[{t}]"].values()) for t in steps]
            np.testing.assert_allclose(found[name][list(steps)], rows, atol=1e-11)
        assert found.log_evidence[-1] == pytest.approx(expected.log_evidence)


def test_an_impossible_step_is_named():
    network = Network().add("X", ["a", "b"], np.eye(2), "X[t-1]", initial=[0.5, 0.5])
    rows = {"X": ["a", None, "a", "b", "b"]}
    with pytest.raises(ImpossibleEvidence, match="row 4"):
        network.track(rows)
    with pytest.raises(ImpossibleEvidence, match="row 4"):
        network.track(rows, smooth=True)


@pytest.mark.parametrize("seed", range(8))
def test_learned_tables_are_their_own_expected_counts_over_all_steps(seed):
    rng = np.random.default_rng(seed)
    network, tables = random_dynamic(rng, longest=1 + seed % 2)
    lengths, hidden = [1, 3, 4, 4, 5, 7, 2], ["V0"] * (seed % 3 == 0)
    sequences = [drawn(network, steps, rng, [0.6, 1][seed % 4 == 1], hidden) for steps in lengths]
    steps = [(t, {"id": i, **row}) for i, own in enumerate(sequences) for t, row in enumerate(own)]
    rows = [row for _, row in sorted(steps, key=lambda pair: pair[0])]  # sequences are interleaved
    cases = [(written_out(tables, len(own)), findings(own)) for own in sequences]
    total = sum(plain.infer([], seen).log_evidence for plain, seen in cases)
    assert network.score(rows, sequence="id").log_likelihood == pytest.approx(total)

    fit = network.fit(rows, "em", sequence="id", max_iter=200)
    assert (fit.examples, fit.hidden) == (len(lengths), hidden)
    assert fit.model.score(rows, sequence="id").log_likelihood == pytest.approx(fit.log_likelihood)
    counts = {}
    for own in sequences:
        for name, family in fit.model.unroll(len(own)).families(evidence=findings(own)).items():
            source, _, step = name.rstrip("]").partition("[")
            table = fit.model.source.timeline.table_at(source, int(step)) if step else name
            counts[table] = counts.get(table, 0) + family.values
    for name, own in counts.items():
        expected = own.sum(axis=-1, keepdims=True) * fit.model.table(name)
        assert_allclose(own, expected, atol=0.02)


def learn_by(monkeypatch, steps):
    monkeypatch.setattr(costs, "STEPWISE_LEARNING_WORK", (0 if steps else np.inf, -1e9))


@pytest.mark.parametrize("seed", range(10))
def test_learning_step_by_step_agrees_with_unrolling(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    network, _ = random_dynamic(rng, longest=1 + seed % 2)
    moves = rng.dirichlet([1, 1], (2, len(network.states("V0"))))
    network.add("H", ["x", "y"], moves, ["H[t-1]", "V0"], initial=[0.3, 0.7])
    network.add("O", ["a", "b"], STICKY, "H")
    rows = [
        {"id": number, "w": number, **row}
        for number, steps in enumerate([3, 1, 9, 2, 6])
        for row in drawn(network, steps, rng, 1, ["H", "V0"][: 1 + seed % 2])
    ]
    fits = []
    for by_steps in False, True:
        learn_by(monkeypatch, by_steps)
        fits.append(network.fit(rows, "em", sequence="id", weights="w", max_iter=3))
    assert fits[0].log_likelihood == pytest.approx(fits[1].log_likelihood)
    assert_allclose(*[fit.model.source.parameters for fit in fits], atol=1e-9)


@pytest.mark.parametrize(("method", "error"), [("ib", 0.2), ("em", 1e-200)])
def test_the_bottleneck_and_strong_evidence_step_by_step(method, error, monkeypatch):
    onward = [[0.7, 0.3, 0], [0, 0.6, 0.4], [0, 0, 1]]
    network = Network().add("H", ["x", "y", "z"], onward, "H[t-1]", initial=[0.5, 0.3, 0.2])
    for name in "OP":
        network.add(name, range(3), np.where(np.eye(3), 1 - 2 * error, error), "H")
    rows, traces = {name: [2, 2, 0, 0, 0, 1, 0, 2, 1, 1] for name in "OP"}, []
    for by_steps in False, True:
        learn_by(monkeypatch, by_steps)
        fit = network.fit(rows, method, max_iter=4, restarts=1)
        traces.append([fit.log_likelihood, *(step.information or 0 for step in fit.trace)])
    assert_allclose(*traces, atol=1e-7)


def test_learning_step_by_step_names_the_impossible_step(monkeypatch):
    learn_by(monkeypatch, True)
    network = Network().add("H", ["x", "y"], np.eye(2), "H[t-1]", initial=[0.5, 0.5])
    network.add("O", ["a", "b"], np.eye(2), "H")
    with pytest.raises(ImpossibleEvidence, match="row 4"):
        network.score({"O": ["a", None, "a", "b", "b"]})


@pytest.mark.parametrize("size", [2, 20])
def test_readings_that_differ_by_more_than_a_double_holds(size):
    """One step's readings all but rule out the state that the next one's prove."""
    network = Network().add("H", range(size), np.eye(size), "H[t-1]", initial=np.ones(size) / size)
    for name in "ABC":
        network.add(name, ["a", "b"], [[1e-150, 1]] + [[1, 0]] * (size - 1), "H")
    rows = {"A": ["a", "a", "b"], "B": ["a", "a", None], "C": ["a", "a", None]}
    expected = 6 * np.log(1e-150) - np.log(size)
    for smooth in False, True:
        found = network.track(rows, smooth=smooth)
        assert found.log_evidence[-1] == pytest.approx(expected)
        assert_allclose(found["H"][:, 0], [smooth, smooth, 1], atol=1e-12)
        assert_allclose(found["B"][:, 1], [0, 0, 1], atol=1e-12)


def test_complete_sequences_are_counted():
    network = Network().add("X", ["a", "b"], STICKY, "X[t-1]", initial=[0.5, 0.5])
    rows = {"id": list("111122233"), "X": list("aabbabbba"), "w": [1] * 7 + [3] * 2}
    fit = network.fit(rows, sequence="ID", weights="w")
    assert_allclose(fit.model.table("X"), [[1 / 3, 2 / 3], [3 / 5, 2 / 5]])
    assert_allclose(fit.model.table("X[0]"), [2 / 5, 3 / 5])
    assert set(fit.to_frame()["variable"]) == {"X", "X[0]"}
    del rows["w"], rows["id"]
    assert_allclose(network.fit(rows).model.table("X"), [[1 / 3, 2 / 3], [2 / 5, 3 / 5]])


def test_hidden_states_are_found_with_no_numbers_to_start_from():
    def chain(first, moves, shows):
        network = Network().add("H", ["x", "y"], moves, "H[t-1]", initial=first)
        return network.add("O", ["a", "b", "c"], shows, "H")

    truth, rng = (
        chain([0.5, 0.5], STICKY, [[0.8, 0.15, 0.05], [0.1, 0.2, 0.7]]),
        np.random.default_rng(0),
    )
    draws = truth.unroll(30).sample(100)
    rows = [
        {"id": i, "O": draws[f"O[{t}]"][i]} for i in range(100) for t in range(rng.integers(5, 31))
    ]
    fit = chain([0.5, 0.5], np.full((2, 2), 1 / 2), np.full((2, 3), 1 / 3)).fit(
        rows, sequence="id", restarts=1
    )
    assert fit.log_likelihood > truth.score(rows, sequence="id").log_likelihood
    assert_allclose(sorted(fit.model.table("H").diagonal()), [0.8, 0.9], atol=0.08)


def test_the_steps_of_an_unrolled_network_stay_tied(tmp_path):
    unrolled = Network().add("X", ["a", "b"], STICKY, "X[t-1]", initial=[0.5, 0.5]).unroll(3)
    unrolled.save(tmp_path / "saved.npc")
    for network in pickle.loads(pickle.dumps(unrolled)), netpoly.load(tmp_path / "saved.npc"):
        learned = network.fit([{"X[0]": "a", "X[1]": "a", "X[2]": "b"}]).model
        assert learned.table("X[1]")[0].tolist() == learned.table("X[2]")[0].tolist() == [0.5, 0.5]
    edited = unrolled.with_table("X[1]", np.eye(2))
    assert_allclose([edited.table("X[1]"), edited.table("X[2]")], [np.eye(2), STICKY])


def test_fixing_a_variable_keeps_all_of_its_tables(tmp_path):
    logs, learned = EXAMPLES / "pump-logs.csv", tmp_path / "learned.xdsl"
    options = "--sequence", "unit", "--fix", "Pump", "--prior", "model:2", "-o", learned
    assert run_json("learn", PUMP, logs, *options)["examples"] == 12
    before, after = netpoly.load(PUMP), netpoly.load(learned)
    same = [np.allclose(before.table(n), after.table(n)) for n in ("Pump", "Pump[0]", "Noise")]
    assert same == [True, True, False]


@pytest.mark.parametrize(
    ("rows", "column", "cause"),
    [
        ({"id": [1, 1], "Make": ["cheap", "sturdy"]}, "id", "row 2.*'Make' is static"),
        ({"id": [1, None], "Noise": ["loud", "loud"]}, "id", "row 2.*names no sequence"),
        ({"unit": [1], "Noise": ["loud"]}, None, "--sequence unit"),
        ({"unit": [1], "Noise": ["loud"]}, "units", "did you mean 'unit'"),
        ({"Noise": ["loud"]}, "Noise", "is a variable"),
        ({"id": [1, 2, 1], "Time": [2, 1, 1], "Noise": ["loud"] * 3}, "id", "row 3.*not rise"),
        ({"t": [0, 1, 0], "Noise": ["loud"] * 3}, None, "row 3.*not rise"),
        ({"id": [], "Noise": []}, "id", "no examples"),
    ],
)
def test_faults_in_sequences_are_named(rows, column, cause):
    with pytest.raises(InputError, match=cause):
        netpoly.load(PUMP).fit(rows, sequence=column)


@pytest.mark.parametrize(
    ("add", "cause"),
    [
        (lambda n: n.add("X", "a", [1], "X[t-1]"), "initial="),
        (lambda n: n.add("X", "a", [1], "X[t]", initial=[1]), "added before"),
        (lambda n: n.add("X", "a", [1], "X[t+1]", initial=[1]), "added before"),
        (lambda n: n.add("X", "a", [[1], [1]], "Make[t-1]", initial=[1]), "static"),
        (lambda n: n.add("X", "a", [1], "X[t-1]", initial=[1], static=True), "static"),
        (lambda n: n.add("X", ["a", "b"], STICKY, "X[t-1]", initial=STICKY), "shape"),
        (lambda n: n.add("X", ["a", "b"], STICKY, "Pump[0]"), "opening step"),
    ],
)
def test_a_refused_variable_leaves_the_network_whole(add, cause):
    network = netpoly.load(PUMP)
    with pytest.raises(InputError, match=cause):
        add(network)
    assert network.source.variables.keys() == netpoly.load(PUMP).source.variables.keys()


def test_an_earlier_step_of_a_variable_that_never_comes():
    network = Network().add("X", ["a", "b"], STICKY, "Y[t-1]", initial=[1, 0])
    assert "unfinished" in repr(network)
    with pytest.raises(InputError, match="earlier step of 'Y'"):
        network.unroll(2)
    network.add_deterministic("Y", ["a", "b"], {"a": "b", "b": "a"}, "X[t]")
    assert network.unroll(2).infer("X[1]")["X[1]"]["a"] == pytest.approx(0.2)


def test_an_ordinary_variable_may_be_named_like_an_earlier_step():
    network = Network().add("X[t-1]", ["a", "b"], [1, 0]).add("X", ["a", "b"], STICKY, "X[t-1]")
    assert network.infer("X")["X"]["a"] == pytest.approx(0.9)


def test_the_number_of_steps_is_checked():
    for steps in 0, 2.5, True, "3":
        with pytest.raises(InputError, match="number of steps"):
            netpoly.load(PUMP).unroll(steps)
    with pytest.raises(LimitExceeded, match="over the limit"):
        netpoly.load(PUMP).unroll(10**9)
    assert "--steps T" in run("infer", PUMP).stderr
    assert "not dynamic" in run("infer", EXAMPLES / "garden.bif", "--steps", 2).stderr


def test_commands_take_steps(tmp_path):
    seen = "--steps", 3, "-e", "Noise[1]=loud"
    expected = netpoly.load(PUMP).track({"Noise": [None, "loud"]}, ahead=1)["Pump"][2]
    assert_allclose([*run_json("infer", PUMP, *seen)["marginals"]["Pump[2]"].values()], expected)
    asked = run_json("infer", PUMP, *seen, "-q", "Pump")["marginals"]
    assert list(asked) == ["Pump[0]", "Pump[1]", "Pump[2]"]
    assert len(run_json("mpe", PUMP, *seen)["assignment"]) == 6
    (row,) = csv.DictReader(run("sample", PUMP, *seen, "-n", 1).stdout.splitlines())
    assert row["Noise[1]"] == "loud"
    assert run("report", PUMP, *seen, "-o", tmp_path / "page.html").exit_code == 0


@needs_shared
def test_genies_dynamic_networks():
    umbrella = netpoly.load(DATA / "diagrams" / "umbrella_dynamic.xdsl")
    rain = umbrella.unroll().infer("Rain[1]", {"Location": "Sahara"})["Rain[1]"]["true"]
    assert rain == pytest.approx(0.01 * 0.001 + 0.99 * 0.01)
    for name in "diving", "smuggling":
        network = netpoly.load(DATA / "diagrams" / f"{name}_dynamic.xdsl")
        filtered = network.track({"null_speed": ["true", None, "false"]}, "Main_Situation")
        seen = {"null_speed[0]": "true", "null_speed[2]": "false"}
        last = network.unroll().infer("Main_Situation[2]", seen)["Main_Situation[2]"]
        assert_allclose(filtered["Main_Situation"][2], [*last.values()])
