"""Queries that are answered on several graphs, by every method that can do so."""

import gc
import itertools
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly import Program
from netpoly.compile.part import Part
from netpoly.query import splitting
from tests.support import run_json

RING = "0.6::a. 0.3::b. 0.8::c. x :- a, b. y :- b ; c. z :- a, \\+c. w :- x ; z. v :- y, a."
GOALS = ["z", "x", "v", "y"]


def grid():
    """Paths to several targets: a cycle for each, all over the same edges."""
    cells = list(itertools.product(range(3), repeat=2))
    steps = [((r, c), (r + dr, c + dc)) for r, c in cells for dr, dc in ((0, 1), (1, 0))]
    edges = "".join(f"0.6::e(n{a}{b},n{c}{d}). " for (a, b), (c, d) in steps if (c, d) in cells)
    rules = "c(X,Y) :- e(X,Y) ; e(Y,X). path(X,Y) :- c(X,Y). path(X,Y) :- c(X,Z), path(Z,Y). "
    return edges + rules + "query(path(n00,n22)). query(path(n01,n02)). query(path(n20,n11))."


@pytest.fixture
def no_whole_graph(monkeypatch):
    from netpoly.logic import groundwork

    def lower(program, atoms, **options):
        assert sum(str(program.atoms[atom]).startswith("path") for atom in atoms) <= 1
        return original(program, atoms, **options)

    original = groundwork.lower_ground
    monkeypatch.setattr(groundwork, "lower_ground", lower)


def test_tables_influence_and_info_never_make_the_whole_graph(no_whole_graph, tmp_path):
    model, rows = Program(grid()), [{}, {"e(n00,n01)": False}, {"e(n00,n01)": True}]
    many = model.infer_many(rows)
    for number, row in enumerate(rows):
        for name in many:
            assert_allclose(many[name][number, 0], model.infer(name, row)[name]["true"])
    ranked = model.influence(None, rows[1])
    assert_allclose(
        [p["true"] for p in ranked.findings[0].without.values()], many.probabilities[0, ::2]
    )
    model.infer_to_file(rows, tmp_path / "out.csv", only=[(name, True) for name in many])
    written = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)
    assert_allclose(written[:, 1:], many.probabilities[:, ::2])
    assert "3 separate graphs" in model.info()["reason"]


@pytest.mark.parametrize("compiler", ["auto", "ddnnf"])
def test_a_saved_circuit_has_a_plan_for_each_part(no_whole_graph, tmp_path, monkeypatch, compiler):
    model, orders = Program(grid(), compiler=compiler), []
    model.save(tmp_path / "grid.npc")
    expected, original = model.infer(), Part.__init__

    def noted(self, *arguments, **options):
        orders.append(options.get("order"))
        original(self, *arguments, **options)

    monkeypatch.setattr(Part, "__init__", noted)
    found = run_json("infer", tmp_path / "grid.npc")["marginals"]
    assert sum(order is not None for order in orders) == 3
    for name in expected:
        assert found[name] == pytest.approx(expected[name])


@pytest.mark.parametrize("given", [{}, {"evidence": {"w": True}, "soft": {"b": [3, 1]}}])
def test_parts_give_what_the_whole_gives(monkeypatch, given):
    rows = [{"a": True}, {"a": False, "c": True}, {}]

    def answers(model):
        findings = model.influence(GOALS, **given).findings
        without = {f.variable: [f.without[goal]["true"] for goal in GOALS] for f in findings}
        many, one = model.infer_many(rows, GOALS, **given), model.infer(GOALS, **given)
        assert list(many) == list(one) == GOALS
        numbers = [one.log_evidence, *many.log_evidence, *(one[goal]["true"] for goal in GOALS)]
        return np.hstack([numbers, many.probabilities.ravel(), *map(without.get, sorted(without))])

    whole = answers(Program(RING))
    monkeypatch.setattr(splitting, "_work", lambda case: 1e9 * len(case.query) ** 2)
    model = Program(RING)
    assert len(list(splitting.parts(model.case(GOALS, **given)))) == (3 if given else 4)
    assert_allclose(answers(model), whole, atol=1e-12)
    assert_allclose(answers(model), whole, atol=1e-12)


ADDITION = f"""
{"; ".join(f"0.1::digit(I,{d})" for d in range(10))} :- member(I,[a1,a2,a3,b1,b2,b3]).
member(X,[X|_]). member(X,[_|Xs]) :- member(X,Xs).
add([],[],C,C).
add([A|As],[B|Bs],C,S) :-
    digit(A,X), digit(B,Y), T is X+Y+C, C2 is T//10, add(As,Bs,C2,R), S is 10*R + T mod 10.
sum(S) :- add([a1,a2,a3],[b1,b2,b3],0,S).
"""


def test_a_few_rows_of_many_queries_need_no_graph(monkeypatch):
    monkeypatch.setattr("netpoly.logic.groundwork.Groundwork.graph", None)
    result = Program(ADDITION).infer_many([{}, {"digit(a3,9)": True}], "sum(_)")
    assert_allclose(result["sum(1998)"][:, 0], [1e-6, 1e-5])
    assert_allclose(result["sum(999)"][:, 0], [1e-3, 1e-3])
    assert result.log_evidence[0] == 0


def test_parts_that_pass_the_work_limit_together_are_refused_at_the_first(monkeypatch):
    monkeypatch.setattr(splitting, "_work", lambda case: 1e8 * len(case.query) ** 2)
    text, made = "0.5::fair. 0.5::coin(N) :- between(1,50,N), fair.", []
    assert len(list(splitting.parts(Program(text, max_work=1e10).case("coin(_)")))) == 50
    with pytest.raises(netpoly.LimitExceeded, match=r"work limit .* 50 queries .* 50 graphs"):
        made += splitting.parts(Program(text, max_work=4e9).case("coin(_)"))
    assert not made


def test_parts_are_not_grounded_again(monkeypatch):
    case = Program(grid()).case()
    monkeypatch.setattr("netpoly.logic.source.ProgramSource.ground", None)
    assert [part.query for part in splitting.parts(case)] == [[name] for name in case.query]


def test_queries_that_the_evidence_needs_anyway_stay_together(monkeypatch):
    monkeypatch.setattr(splitting, "_work", lambda case: 1e9 * len(case.query) ** 2)
    assert len(list(splitting.parts(Program(RING).case(["x", "c", "a"], {"w": True})))) == 1
    assert len(list(splitting.parts(Program(RING).case(["x", "c", "y"], {"w": True})))) == 3


@pytest.mark.parametrize(("memory", "kept"), [("1G", 4), ("4M", 1)])
def test_earlier_questions_are_kept_only_while_they_fit(memory, kept):
    model = Program("0.5::up(0). 0.9::up(N) :- N > 0, M is N-1, up(M).", max_memory=memory)
    asked = [weakref.ref(model.case(f"up({n})").lowered.grounding.program) for n in range(700, 704)]
    gc.collect()
    assert sum(program() is not None for program in asked) == kept


def test_a_question_is_weighed_only_once(monkeypatch):
    model = Program(RING)
    first = model.infer(GOALS)
    monkeypatch.setattr(splitting, "_work", None)
    assert model.infer(GOALS) == first


def test_a_query_inside_a_clause_keeps_the_settings():
    text = RING + " likely :- subquery(w, P, [y]), P > 0.1."
    assert Program(text).infer("likely")["likely"]["true"] == 1
    for model in (Program(text, max_work=1), Program(text).configured(max_work=1)):
        with pytest.raises(netpoly.LimitExceeded):
            model.ground("likely")
