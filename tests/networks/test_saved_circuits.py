import hashlib
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import netpoly
from netpoly import InputError, Network
from netpoly.formats.saved import container
from tests.networks.samples import AWKWARD, random_diagram, random_markov, random_network
from tests.support import EXAMPLES, run, run_json

SAVED = Path(__file__).parent / "saved"
FEVER = 1 - 0.99 * 0.94 * (0.9 + 0.07 * 0.4 + 0.03 * 0.05)


@pytest.fixture
def rewritten(tmp_path):
    """Load the version 1 network after a change that keeps its checksum right."""

    def rewritten(change):
        content, arrays = container.unpack((SAVED / "fever-1.npc").read_bytes())
        change(content, arrays)
        (tmp_path / "changed.npc").write_bytes(container.pack(content, arrays))
        return netpoly.load(tmp_path / "changed.npc")

    return rewritten


def test_files_of_version_1_open():
    network = netpoly.load(SAVED / "fever-1.npc")
    assert network.infer()["Fever"]["yes"] == pytest.approx(FEVER)
    assert network.source.variables["Flu"].label == "Influenza"
    assert netpoly.load(SAVED / "coins-1.npc").infer()["lucky"]["true"] == pytest.approx(0.6)


def test_files_of_version_2_open():
    picnic = netpoly.load(SAVED / "picnic-2.npc")
    assert picnic.decisions == ("Ask", "Place")
    assert picnic.table("Fun").tolist() == [[100, 50], [-40, 60]]
    pump = netpoly.load(SAVED / "pump-2.npc")
    for steps in pump.unroll(3), netpoly.load(SAVED / "pump-steps-2.npc"):
        worn = steps.infer("Pump[2]", {"Make": "cheap", "Pump[0]": "good"})["Pump[2]"]["worn"]
        assert worn == pytest.approx(0.8 * 0.2 + 0.2 * 0.9)
        assert len(steps.source.parameters) == len(pump.source.parameters)


@pytest.mark.parametrize(
    ("name", "version"), [("fever.xdsl", 1), ("damp.pl", 1), ("picnic.xdsl", 2), ("pump.xdsl", 2)]
)
def test_the_earliest_version_that_holds_a_model_is_written(name, version, tmp_path):
    netpoly.load(EXAMPLES / name).save(tmp_path / "saved.npc")
    assert (tmp_path / "saved.npc").read_bytes()[8] == version


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("make", [random_network, random_markov, random_diagram])
def test_a_network_loses_nothing(make, seed, tmp_path):
    names = [*AWKWARD, '"', " \n", "\0"]
    before = make(np.random.default_rng(seed), names=names, states=names)
    Network(before).save(tmp_path / "saved.npc")
    after = netpoly.load(tmp_path / "saved.npc").source
    assert list(after.variables.items()) == list(before.variables.items())
    assert list(map(type, after.factors)) == list(map(type, before.factors))
    np.testing.assert_equal(list(map(tuple, after.factors)), list(map(tuple, before.factors)))


def test_fractions_stay_exact(tmp_path):
    Network().add("A", ["a", "b"], [Fraction(1, 7), Fraction(6, 7)]).save(tmp_path / "saved.npc")
    lowered = netpoly.load(tmp_path / "saved.npc").source.lower()
    assert lowered.exact_parameters()[2] == Fraction(1, 7)


@pytest.mark.parametrize("compiler", ["auto", "jointree", "ddnnf"])
@pytest.mark.parametrize(
    "question",
    [
        ("infer", "-e", "Lawn=wet"),
        ("infer", "--do", "Rain=no"),
        ("mpe", "-e", "Roses=wilting"),
        ("map", "-q", "Season", "-q", "Soil"),
        ("sensitivity", "-q", "Lawn=wet"),
    ],
)
def test_a_saved_circuit_answers_as_its_model(compiler, question, tmp_path):
    garden, saved = EXAMPLES / "garden.bif", tmp_path / "garden.npc"
    assert run_json("compile", garden, "-o", saved, "--compiler", compiler)["bytes"] > 0

    def essentials(model):
        answer = run_json(question[0], model, *question[1:])
        derivatives = sorted(entry["derivative"] for entry in answer.pop("parameters", []))
        marginals = [p for row in answer.pop("marginals", {}).values() for p in row.values()]
        return [*answer.pop("assignment", {}).values(), *marginals, *derivatives]

    assert essentials(saved) == pytest.approx(essentials(garden))


def test_the_stored_order_is_the_one_used(tmp_path):
    netpoly.load(EXAMPLES / "garden.bif").save(tmp_path / "garden.npc")
    content, arrays = container.unpack((tmp_path / "garden.npc").read_bytes())
    (tmp_path / "garden.npc").write_bytes(container.pack(content, arrays | {"order": np.arange(8)}))
    assert netpoly.load(tmp_path / "garden.npc").case().circuit.order.tolist() == list(range(8))


def test_the_stored_circuit_is_the_one_used(tmp_path):
    netpoly.load(EXAMPLES / "ring.uai", compiler="ddnnf").save(tmp_path / "ring.npc")
    content, arrays = container.unpack((tmp_path / "ring.npc").read_bytes())
    arrays["nodes.parameters"][2:] *= 2
    (tmp_path / "ring.npc").write_bytes(container.pack(content, arrays))
    honest = netpoly.load(EXAMPLES / "ring.uai").infer().log_evidence
    assert netpoly.load(tmp_path / "ring.npc").infer().log_evidence > honest + 0.5


def test_a_program_carries_what_it_consults(tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    (folder / "main.pl").write_text(":- consult(facts).\nc :- a, b.\nquery(c).")
    (folder / "facts.pl").write_text("0.5::a. 0.4::b.")
    assert run("compile", folder / "main.pl", "-o", tmp_path / "saved.npc").exit_code == 0
    shutil.rmtree(folder)
    program = netpoly.load(tmp_path / "saved.npc")
    assert program.infer()["c"]["true"] == pytest.approx(0.2)
    assert program.infer("a", {"c": False})["a"]["true"] == pytest.approx(0.375)
    assert str(folder).encode() not in (tmp_path / "saved.npc").read_bytes()


def test_a_plan_for_another_graph_is_not_used(rewritten):
    def no_colds(content, arrays):
        arrays["values"][:2] = 0, 1

    expected = 1 - (1 - FEVER) / 0.94
    assert rewritten(no_colds).infer()["Fever"]["yes"] == pytest.approx(expected)


def test_any_cut_or_changed_byte_is_found():
    whole = (SAVED / "fever-1.npc").read_bytes()
    for at in range(len(whole)):
        for broken in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            with pytest.raises(InputError, match="saved circuit"):
                container.unpack(broken)


def test_a_later_version_asks_for_an_upgrade():
    body = bytearray((SAVED / "fever-1.npc").read_bytes()[:-32])
    body[8] = 99
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        container.unpack(bytes(body) + hashlib.sha256(body).digest())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("order", -1),
        ("order", 10**6),
        ("outcomes", 2),
        ("values", -1),
        ("nodes.children", 10**6),
        ("nodes.offsets", 10**6),
        ("nodes.labels", 10**6),
        ("nodes.sizes", 0),
    ],
)
def test_arrays_are_checked_before_a_kernel_sees_them(name, value, rewritten):
    with pytest.raises(InputError, match=r"changed\.npc"):
        rewritten(lambda content, arrays: arrays[name].put(0, value))


def test_only_npc_names_a_saved_circuit(tmp_path):
    result = run("compile", EXAMPLES / "garden.bif", "-o", tmp_path / "garden.bif")
    assert result.exit_code == 2
    assert ".npc" in result.stderr


def test_saving_a_program_searches_for_d_dnnf_only_as_long_as_its_answer_took(
    tmp_path, monkeypatch
):
    budgets = []

    def too_long(bench, work):
        budgets.append(work)
        raise netpoly.LimitExceeded("out of steps")

    monkeypatch.setattr("netpoly.compile.planner.node_circuit", too_long)
    firsts = (
        f"0.3::stop({i}) :- stop({j})" + "".join(f", not stop({k})" for k in range(i + 1, j))
        for i in range(36)
        for j in range(i + 1, 36)
    )
    text = ". ".join([*firsts, "0.6::stop(35). query(stop(0))."])
    netpoly.Program(text, max_work=1e9).save(tmp_path / "p.npc")
    assert len(budgets) == 1
    assert budgets[0] < np.inf
    found = netpoly.load(tmp_path / "p.npc").infer()["stop(0)"]["true"]
    assert found == pytest.approx(0.6 * 0.3)
