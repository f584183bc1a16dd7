"""Programs from text, through the whole engine, against worlds and recorded answers."""

import json
import math

import numpy as np
import pytest

import netpoly
from benchmarks.families import FAMILIES, generate
from netpoly import Program
from tests.logic.worlds import Worlds, program_text, random_program
from tests.support import DATA, needs_shared


@pytest.mark.parametrize("dialect", ["problog", "cplint"])
@pytest.mark.parametrize("compiler", ["auto", "ddnnf"])
def test_random_programs_equal_their_worlds(dialect, compiler):
    answered = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        ground = random_program(rng, 6, 9, 6, negation=0.12, longest=1 + seed % 3)
        truth, names = Worlds(ground), ground.atoms
        program = Program(program_text(ground, dialect)).configured(compiler=compiler)
        if truth.undefined:
            with pytest.raises(netpoly.InputError, match=r"<text>:\d+.*undefined"):
                program.infer(names)
            continue
        held = {0: truth.probability({0: True}) > 0.3}
        total, evidence = truth.probability(held), {names[0]: held[0]}
        posterior = program.infer(names, evidence)
        assert math.exp(posterior.log_evidence) == pytest.approx(total, rel=1e-9)
        for atom in range(1, len(names)):
            expected = truth.probability({**held, atom: True}) / total
            assert posterior[names[atom]]["true"] == pytest.approx(expected, abs=1e-9)
        best = program.mpe(evidence, query=names)
        assert math.exp(best.log_probability) == pytest.approx(truth.mpe(held), rel=1e-9)
        answered += 1
    assert answered > 20


@needs_shared
@pytest.mark.parametrize("family", FAMILIES)
def test_recorded_answers(family):
    recorded = json.loads((DATA / "families.json").read_text())[family]["answers"]
    for case, answers in recorded.items():
        posterior = Program(generate(family, *map(int, case.split(",")))).infer()
        found = {atom: states["true"] for atom, states in posterior.items()}
        assert found == pytest.approx(answers, abs=1e-9)


def edges_of(family, size):
    return "".join(line for line in generate(family, size, 1).splitlines(True) if "::edge" in line)


RIGHT = "path(X,Y) :- edge(X,Y). path(X,Y) :- edge(X,Z), path(Z,Y)."
LEFT = "path(X,Y) :- edge(X,Y). path(X,Y) :- path(X,Z), edge(Z,Y)."
DOUBLE = "path(X,Y) :- edge(X,Y). path(X,Y) :- path(X,Z), path(Z,Y)."


def true_marginals(text, *question):
    return {atom: states["true"] for atom, states in Program(text).infer(*question).items()}


@pytest.mark.parametrize(("family", "size", "source"), [("graph", 12, "n0"), ("grid", 5, "n0_0")])
@pytest.mark.parametrize("rules", [RIGHT, DOUBLE])
def test_paths_to_every_target(family, size, source, rules):
    edges = edges_of(family, size)
    first = edges[edges.index("edge") : edges.index(".\n")]
    question = f"path({source},X)", {first: False}
    expected = true_marginals(edges + LEFT, *question)
    assert len(expected) >= size
    assert true_marginals(edges + rules, *question) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("do", [None, {"p(a,b)": False}, {"p(c,d)": True}])
@pytest.mark.parametrize("more", ["", "p(X,Y) :- p(Y,X).", "0.5::p(X,Y) :- p(Y,X).", "p(d,a)."])
def test_a_rewritten_closure_means_the_same(more, do):
    facts = "0.5::p(a,b); 0.3::p(b,a). 0.6::p(b,c) :- p_step(a,a). 0.9::p_step(a,a). 0.2::p(c,d). "
    rewritten, as_written = (
        true_marginals(f"{facts} {more} p(X,Z) :- p(X,Y), p(Y,Z){end}", "p(X,Y)", None, None, do)
        for end in (".", ", true.")
    )
    assert rewritten == pytest.approx(as_written, abs=1e-12)


def test_the_ground_program_of_a_rewritten_closure_has_its_answers():
    text = "0.5::p(a,b); 0.2::q; 0.3::p(b,a). 0.4::p(b,c). p(X,Z) :- p(Y,Z), p(X,Y)."
    listed = Program(text).ground(["q", "p(X,Y)"])
    assert "p_step" in listed
    expected = true_marginals(text, ["q", "p(X,Y)"])
    assert true_marginals(listed) == pytest.approx(expected)
    assert expected["p(a,c)"] == pytest.approx(0.2)
