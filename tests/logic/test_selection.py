"""However heads are looked up, a call gets the clauses that unify with it, in their order."""

import numpy as np
import pytest

from netpoly import Program
from netpoly.logic.engine import guards, procedures
from netpoly.logic.engine.unification import imported, unify
from netpoly.logic.grounder import solve
from netpoly.logic.program import read_program
from netpoly.logic.syntax.reader import parse_term
from netpoly.logic.terms import detached
from tests.logic.test_order import assert_same
from tests.support import truths

LONG = str(list(range(20)))
LEAVES = ["a", "b", "1", "1.0", "[]", LONG, "X", "X", "Y", "_", "_"]
FORMS = ["f({})", "f({},{})", "[{}|{}]", "[{},{}]"]


def random_term(rng, leaves, depth=2):
    if not depth or rng.random() < 0.5:
        return rng.choice(leaves)
    return rng.choice(FORMS).format(*(random_term(rng, leaves, depth - 1) for _ in range(2)))


@pytest.mark.parametrize(("few", "many"), [(32, 1000), (0, 1000), (0, 0)])
@pytest.mark.parametrize("seed", range(4))
def test_random_heads_match_as_they_unify(seed, few, many, monkeypatch):
    monkeypatch.setattr(procedures, "_FEW", few)
    monkeypatch.setattr(procedures, "_MANY", many)
    rng = np.random.default_rng(seed)
    heads = [f"p({random_term(rng, LEAVES)},{random_term(rng, LEAVES)},{n})" for n in range(30)]
    calls = [
        f"p({random_term(rng, leaves)},{random_term(rng, leaves)},N)"
        for leaves in [LEAVES[:6], [*LEAVES[:9], "Z"]] * 20
    ]
    rules = [f"q({n},{call}) :- {call}." for n, call in enumerate(calls)]
    program = read_program(" ".join([*[f"{head}." for head in heads], *rules]))
    for number, call in enumerate(map(parse_term, calls)):
        expected = []
        for head in map(parse_term, heads):
            env = []
            if unify(own := imported(call, env), imported(head, env), env):
                expected.append(detached(("q", number, own), env))
        assert solve(program.database, parse_term(f"q({number},_)"), program.options) == expected


@pytest.mark.parametrize("seed", range(4))
def test_clauses_indexed_by_their_facts_answer_as_if_each_were_tried(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    facts = [
        f"{rng.choice(['', '0.5::'])}has({rng.choice(list('abc'))},{rng.integers(6)})."
        for _ in range(12)
    ]
    forms = [
        "0.3::same(A,B) :- has(A,W), has(B,W).",
        "same(A,B) :- has(A,_), has(B,W), A \\== B.",
        "same(a,B) :- has(B,W).",
        "0.2::same(A,A) :- has(A,W).",
        "same(A,B) :- \\+ has(a,W), has(A,W), has(B,1).",
    ]
    rules = [form.replace("W", str(rng.integers(8))) for form in rng.choice(forms, 8)]
    text = " ".join([*facts, "0.4::has(a,1).", *rules, "first(B) :- same(b,B), !."])
    goals = ["same(a,b)", "same(c,c)", "same(b,_)", "same(_,c)", "same(d,_)", "first(_)"]
    for do in {}, {"has(c,7)": True, "has(a,1)": False}:
        expected = truths(Program(text), goals, do=do)
        with monkeypatch.context() as patch:
            patch.setattr(procedures, "_FEW", 0)
            patch.setattr(guards, "_FEWEST", 1)
            assert_same(truths(Program(text), goals, do=do), expected)


def test_a_call_tries_only_the_clauses_whose_facts_it_has():
    rules = "".join(f"0.5::same(A,B) :- has(A,{n}), has(B,{n}). " for n in range(500))
    facts = "".join(f"has(t{n},{n}). has(t{n},{n + 1}). " for n in range(100))
    asked = "near(N) :- has(A,N), has(B,N), A @< B, same(A,B)."
    program = Program(f":- set_netpoly(max_steps,20000). {rules} {facts} {asked}")
    assert truths(program, "near(_)") == pytest.approx({f"near({n})": 0.5 for n in range(1, 100)})
