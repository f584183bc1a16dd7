"""Programs as networks, and networks as programs."""

import numpy as np
import pytest

import netpoly
from netpoly import InputError, Network, Program
from netpoly.formats.translation import ground_to_network, network_to_program, program_to_network
from netpoly.graph import Scope
from tests.logic.worlds import Worlds, random_program
from tests.support import EXAMPLES, run_json


def translated(text):
    return Network(program_to_network(Program(text).source))


def test_acyclic_programs_keep_their_joint_distribution():
    for seed in range(30):
        program = random_program(np.random.default_rng(seed), negation=0.3, cyclic=False)
        truth, network = Worlds(program), Network(ground_to_network(program))
        held = truth.probability({5: True}) > 0.3
        posterior = network.infer(program.atoms[:5], {"a5": held})
        for atom in range(5):
            expected = truth.probability({5: held, atom: True}) / truth.probability({5: held})
            assert posterior[f"a{atom}"]["true"] == pytest.approx(expected, abs=1e-9)


def test_each_choice_and_atom_is_a_variable():
    network = translated(
        "0.5::toss. 0.6::heads; 0.3::none :- toss. choice_1 :- heads. query(toss)."
    )
    assert set(network.variables) == {"toss", "heads", "none", "choice_1", "choice_2", "choice_3"}
    assert network.states("heads") == ("true", "false")
    assert network.states("choice_3") == ("heads", "none", "none_2")
    assert network.table("choice_3") == pytest.approx(np.array([[0.6, 0.3, 0.1], [0, 0, 1]]))


def test_many_rules_and_long_bodies_need_no_large_table():
    every = ", ".join(f"c({i})" for i in range(40))
    network = translated(f"0.9::c(X) :- between(0, 39, X). 0.1::any :- c(_). all :- {every}.")
    posterior = network.infer(["any", "all"])
    assert posterior["any"]["false"] == pytest.approx(0.91**40)
    assert posterior["all"]["true"] == pytest.approx(0.9**40)
    assert max(network.table(name).size for name in network.variables) <= 512


def test_an_endless_program_is_translated_from_its_queries():
    network = translated("n(0). 0.5::n(s(X)) :- n(X). query(n(s(s(0)))).")
    assert network.infer("n(s(s(0)))")["n(s(s(0)))"]["true"] == pytest.approx(0.25)


def test_a_predicate_that_needs_arguments_appears_where_it_is_called():
    network = translated("0.9::fair(C). 0.5::heads(C) :- toss(C), fair(C). toss(coin).")
    assert network.infer("heads(coin)")["heads(coin)"]["true"] == pytest.approx(0.45)
    assert "fair(coin)" in network.variables
    with pytest.raises(InputError, match=r"fair/1 cannot be listed.*not ground.*add query"):
        translated("0.9::fair(C).")


def test_an_atom_keeps_the_rules_of_an_answer_that_covers_it():
    network = translated("0.5::a. 0.5::b. p(_) :- a. p(1) :- b. q :- p(X), X = 1.")
    assert network.infer("p(1)")["p(1)"]["true"] == pytest.approx(0.75)


def test_a_cycle_is_refused_and_named():
    with pytest.raises(InputError, match=r"<text>:\d.*cycle through (wet, rain|rain, wet)"):
        translated("0.3::rain.\n0.5::wet :- rain.\n0.5::rain :- wet.\nquery(wet).")


@pytest.mark.parametrize("name", ["garden.bif", "fever.xdsl"])
def test_a_network_as_a_program_has_the_same_posteriors(name):
    network = netpoly.load(EXAMPLES / name)
    observed = network.source.order[-1]
    evidence = {observed: network.states(observed)[0]}
    answers = Program(network_to_program(network.source, evidence.items())).infer()
    expected = network.infer(list(network.variables), evidence)
    assert answers.log_evidence == pytest.approx(expected.log_evidence)
    assert [states["true"] for states in answers.values()] == pytest.approx(
        [p for states in expected.values() for p in states.values()], abs=1e-12
    )


def test_a_network_as_a_program_lowers_to_its_own_variables():
    network = Network().add("x", list("abc"), [1 / 3] * 3)
    network.add("y", list("abcd"), [[0.1, 0.2, 0.3, 0.4]] * 3, ["x"])
    graph = Program(network_to_program(network.source)).source.lower(Scope()).graph
    assert sorted(graph.sizes.tolist()) == [2] * 7 + [3, 4]


def test_names_stay_text():
    network = Network().add("it's. query(x)", ["A", "b\\"], [0.25, 0.75])
    answers = Program(network_to_program(network.source)).infer()
    assert [states["true"] for states in answers.values()] == [0.25, 0.75]


def test_a_markov_network_is_refused():
    with pytest.raises(InputError, match="Markov"):
        network_to_program(netpoly.load(EXAMPLES / "ring.uai").source)


def test_a_parameter_without_a_value_is_not_written_as_a_number():
    with pytest.raises(InputError, match="learn it first"):
        translated("t(_)::a.")
    with pytest.raises(InputError, match="learn it first"):
        Program("t(_)::a.").ground("a")


@pytest.mark.parametrize("asked", ["", "query(a)."])
def test_a_misspelt_callee_is_an_error(asked):
    with pytest.raises(InputError, match=r"2:1: unknown predicate persn/1.*person/1"):
        translated(f"0.5::a. person(x).\n0.5::p(X) :- persn(X). {asked}")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("0.5::a. 0.5::p(X) :- X > 1.", "atoms of p/1"),
        ("0.5::a. 0.5::b. b :- c. c :- b. query(a).", "only what the queries"),
        ("0.5::a. 0.5::p(1). query(a).", None),
    ],
)
def test_what_is_left_out_is_said(text, said, recwarn):
    assert "a" in translated(text).variables
    assert [said in str(note.message) for note in recwarn] == [True] * bool(said)


@pytest.mark.parametrize("name", ["m.uai", "m.bif", "m.net", "m.dsc", "m.xdsl", "m.xml", "m.dne"])
def test_a_programs_own_evidence_goes_beside_a_network(tmp_path, name):
    program = netpoly.Program("0.5::a. 0.3::b :- a. query(a). evidence(\\+ b).")
    with pytest.warns(netpoly.DataWarning, match="the evidence is in"):
        program.save(tmp_path / name)
    [beside] = tmp_path.glob(f"{name}.*")
    found = run_json("infer", tmp_path / name, "--evidence", beside)
    assert found["log_evidence"] == pytest.approx(program.infer().log_evidence)
