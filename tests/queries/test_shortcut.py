"""A repeated plain question goes a short way, and must answer as the long way does."""

import pickle
import tracemalloc
from itertools import chain, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly import costs
from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.query.shortcut import Shortcut
from netpoly.settings import Settings
from tests.circuit.test_planner import NOTHING, grid
from tests.support import EXAMPLES


@pytest.fixture
def short(monkeypatch):
    """The names of the methods that have gone the short way."""
    taken = set()
    for name in ("infer", "joint", "mpe"):
        method = getattr(Shortcut, name)

        def noting(*arguments, name=name, method=method):
            found = method(*arguments)
            taken.update([name] * (found is not None))
            return found

        monkeypatch.setattr(Shortcut, name, noting)
    return taken


def random_network(rng, zeros=0.3, **settings):
    network, shapes = netpoly.Network(**settings), np.random.default_rng(0)
    for child in range(9):
        parents = [f"v{v}" for v in shapes.permutation(child)[:2]]
        shape = [*(len(network.states(name)) for name in parents), 2 + child % 3]
        table = rng.random(shape) * (rng.random(shape) > zeros)
        table[..., 0] += 0.01
        network.add(f"v{child}", range(shape[-1]), table / table.sum(-1, keepdims=True), parents)
    return network


def outcome(call, *arguments, **keywords):
    try:
        return call(*arguments, **keywords)
    except netpoly.ImpossibleEvidence as error:
        return str(error)


@pytest.mark.parametrize("seed", range(6))
def test_random_questions_answer_as_the_long_way(seed, short, monkeypatch):
    monkeypatch.setattr(costs, "CALLS_BETWEEN_PLANS", 7)
    rng = np.random.default_rng(seed)
    first = random_network(rng, executor="sliced")
    second = first.source.with_parameters(random_network(rng).source.parameters)
    models = [first, netpoly.Network(second, first.settings)]
    plain = [model.configured(executor="numpy") for model in models]
    for which in rng.integers(2, size=60):
        quick, slow, names = models[which], plain[which], rng.permutation(first.variables).tolist()
        evidence = {name: [str, int][which](rng.integers(2)) for name in names[: rng.integers(4)]}
        query = [None, names[4], names[2:5], (names[6], names[6])][rng.integers(4)]
        found, expected = (outcome(model.infer, query, evidence) for model in (quick, slow))
        if isinstance(expected, str):
            assert found == outcome(quick.joint, names[:2], evidence) == expected
            assert outcome(quick.mpe, evidence) == expected
            continue
        assert [found[name] for name in expected] == [pytest.approx(p) for p in expected.values()]
        assert (list(found), found.log_evidence) == (
            list(expected),
            pytest.approx(expected.log_evidence),
        )
        joint, right = (model.joint(query or names[0], evidence) for model in (quick, slow))
        assert joint.states == right.states
        assert_allclose(joint.values, right.values, atol=1e-12)
        best, right = (model.mpe(evidence, query=query) for model in (quick, slow))
        assert best.assignment == right.assignment
        assert (best.exact, best.log_probability) == (True, pytest.approx(right.log_probability))
    assert short == {"infer", "joint", "mpe"}


def test_no_question_changes_the_answer_to_the_next(short):
    rng = np.random.default_rng(0)
    quick = random_network(rng, zeros=0, executor="sliced")
    slow, backwards, evidence = quick.configured(executor="numpy"), quick.variables[::-1], {"v8": 1}
    questions = [
        lambda model: model.mpe(evidence).assignment,
        lambda model: model.map(backwards, evidence).assignment,
        lambda model: model.infer(backwards, evidence)["v2"],
        lambda model: model.infer_many([evidence], "v4")["v4"][0].tolist(),
        lambda model: model.joint(["v5", "v1"], evidence).values.ravel().tolist(),
    ]
    for question in chain.from_iterable(product(questions, repeat=2)):
        assert question(quick) == pytest.approx(question(slow))
    assert short == {"infer", "joint", "mpe"}


def test_an_empty_network_can_be_asked_again_and_again():
    network = netpoly.Network(executor="sliced")
    for _ in range(5):
        assert network.map([]).assignment == network.mpe().assignment == {}
        assert network.infer().log_evidence == 0


def test_a_result_is_its_own_and_mistakes_still_get_their_messages(short):
    garden = netpoly.load(EXAMPLES / "garden.bif", executor="sliced")
    evidence = {"Lawn": "wet"}
    *_, result = (garden.infer(evidence=evidence) for _ in range(4))
    evidence["Rain"] = "no"
    garden.infer(evidence=evidence)
    assert short == {"infer"}
    assert result["Rain"]["yes"] == pytest.approx(0.569774)
    assert "Lawn" not in result
    assert pickle.loads(pickle.dumps(result)) == result
    for wrong in ({"Lwn": "wet"}, {"Lawn": "wett"}, {"Lawn": {"wet": 1}}):
        with pytest.raises(netpoly.InputError):
            garden.infer(evidence=wrong)
    assert garden.infer(evidence={"Lawn": None}).log_evidence == 0
    garden.add("Mood", ["up", "down"], [[0.2, 0.8], [0.9, 0.1]], ["Rain"])
    assert garden.infer(evidence={"Rain": "yes"})["Mood"]["up"] == pytest.approx(0.2)


@pytest.mark.parametrize("executor", ["sliced", "numpy"])
def test_an_upward_pass_frees_its_tensors(executor):
    circuit = PlannedCircuit(grid(17), Settings(executor=executor))
    job = Job(Pass.VALUE, NOTHING, parameters=circuit.graph.parameters)  # so that none is pruned
    PlannedCircuit(grid(3), circuit.settings).run(Job(Pass.VALUE, NOTHING))
    shape = circuit.demand(job).shape
    tracemalloc.start()
    assert circuit.run(job).log_value[0] == pytest.approx(0, abs=1e-9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * shape.entries / 3
