"""Whole programs on every route, against their possible worlds."""

import itertools
import math

import numpy as np
import pytest

from netpoly import ImpossibleEvidence, InputError, LimitExceeded, Program, costs
from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.graph import Evidence, Table
from netpoly.logic.lowering import lower_ground
from netpoly.query import direct, posterior, splitting
from netpoly.settings import Settings
from tests.logic.worlds import Builder, Worlds, program_text, random_program

COMPILERS = ("auto", "elimination", "ddnnf", "bdd")

# Prolog above the random rules: a findall over uncertain atoms, and a cut that picks among them.
ON_TOP = """
held(0) :- a0.  held(1) :- a1.  held(2) :- a2.
parity(N, even) :- 0 is N mod 2, !.
parity(_, odd).
top :- findall(X, held(X), All), sort(All, Xs), length(Xs, N), parity(N, P), P == odd, \\+ a3.
"""


def is_top(model):
    return len(model & {0, 1, 2}) % 2 == 1 and 3 not in model


@pytest.mark.parametrize("compiler", COMPILERS)
def test_random_programs_with_cycles_negation_cuts_and_findall(compiler):
    answered = 0
    for seed in range(30):
        ground = random_program(np.random.default_rng(seed), 6, 8, 6, 0.1, 1 + seed % 3)
        truth = Worlds(ground)
        program = Program(program_text(ground) + ON_TOP, compiler=compiler)
        names, held = [*ground.atoms[:5], "top"], bool(seed % 2)
        worlds = [world for world in truth.worlds.values() if (5 in world[1]) == held]
        if truth.undefined or not worlds:
            with pytest.raises(InputError if truth.undefined else ImpossibleEvidence):
                program.infer(names, {"a5": held})
            continue
        total = sum(weight for weight, _ in worlds)
        expected = [sum(w for w, model in worlds if atom in model) for atom in range(5)]
        expected.append(sum(weight for weight, model in worlds if is_top(model)))
        result = program.infer(names, {"a5": held})
        assert math.exp(result.log_evidence) == pytest.approx(total)
        assert [result[name]["true"] * total for name in names] == pytest.approx(expected)
        softly = program.infer(names, soft={"a5": [held, not held]})
        assert [softly[name]["true"] * total for name in names] == pytest.approx(expected)
        answered += 1
    assert answered > 10


@pytest.mark.parametrize("way", ["diagrams", "few rows", "parts", "whole"])
def test_random_programs_over_rows(way, monkeypatch):
    monkeypatch.setattr(costs, "LEAST_DIRECT_WORK", 0 if way == "few rows" else math.inf)
    if way == "parts":
        monkeypatch.setattr(splitting, "_work", lambda case: 1e8 * len(case.query) ** 2)
    compiler = {"diagrams": "bdd", "few rows": "auto"}.get(way, "elimination")
    rows = [{}, {4: True}, {4: False, 0: True}, {0: False}, {4: True, 5: False, 0: True}]
    for seed in range(20):
        ground = random_program(np.random.default_rng(seed), 6, 8, 6, 0.1, 1 + seed % 3)
        truth, given = Worlds(ground), {5: True} if seed % 2 else {}
        if truth.undefined:
            continue
        program = Program(program_text(ground), compiler=compiler)
        named = [{f"a{atom}": held for atom, held in row.items()} for row in (given, *rows)]
        for _ in range(2):  # the second batch runs on what the first has left
            result = program.infer_many(named[1:], ground.atoms[:4], named[0])
        for number, row in enumerate(rows):
            total = truth.probability(row | given) * (row | given == given | row)
            assert math.exp(result.log_evidence[number]) == pytest.approx(total)
            for atom in range(4):
                both = truth.probability(row | given | {atom: True}) * row.get(atom, True)
                expected = pytest.approx(both / total if total else math.nan, nan_ok=True)
                assert result[f"a{atom}"][number, 0] == expected


def test_explanations_and_counts_by_decision_diagrams():
    for seed in range(30):
        program = random_program(np.random.default_rng(seed), 6, 10, 6, 0.08, 1 + seed % 2)
        truth = Worlds(program, [0, 1])
        if truth.undefined:
            continue
        lowered = lower_ground(program, [0, 1], worlds=True)
        circuit = PlannedCircuit(lowered.graph, Settings("bdd"))
        held = {0: truth.probability({0: True}) > 0.3}
        evidence = Evidence.single({lowered.variables[0]: int(not held[0])})
        found, expected = circuit.run(Job(Pass.COUNTS, evidence)).parameters, truth.counts(held)
        slots = range(2, len(found))
        assert found[2:] == pytest.approx([expected[lowered.outcome_of(s)] for s in slots])
        best = circuit.run(Job(Pass.ASSIGNMENT, evidence, np.arange(len(lowered.graph.sizes))))
        assert math.exp(best.log_value[0]) == pytest.approx(truth.mpe(held))
        fired = tuple(lowered.fired(best.assignment[0]).items())
        assert truth.given(held)[fired] == pytest.approx(truth.mpe(held))


def test_learning_by_decision_diagrams_is_learning_by_tables():
    text = "t(0.3)::a. t(0.2)::b. t(0.6)::a :- b. t(0.7)::b :- a. t(0.5)::c :- a, \\+ b."
    rows = [{"a": True, "c": False}, {"b": False}, {"c": True}, {"a": False}, {"b": True}]
    fits = [Program(text, compiler=c).fit(rows, method="em") for c in ("elimination", "bdd")]
    assert fits[1].log_likelihood == pytest.approx(fits[0].log_likelihood)


def adjacent_edges(nodes):
    facts = [f"0.1::e({a},{b})." for a, b in itertools.combinations(range(nodes), 2)]
    return "\n".join(facts) + " a(X,Y) :- e(X,Y); e(Y,X). two :- a(Y,X), a(Y,Z), X < Z."


def matching_probability(nodes):
    edges = math.comb(nodes, 2)
    return sum(
        math.comb(nodes, 2 * k) * math.prod(range(1, 2 * k, 2)) * 0.1**k * 0.9 ** (edges - k)
        for k in range(nodes // 2 + 1)
    )


def test_a_small_function_behind_wide_gates_is_answered_unasked():
    program = Program(adjacent_edges(10))
    case = program.case("two")
    job = Job(Pass.MARGINALS, case.evidence, case.variables(["two"]))
    assert case.circuit.plan(job).route == "bdd"
    assert program.infer("two")["two"]["false"] == pytest.approx(matching_probability(10))


def test_a_large_program_is_not_lowered_until_it_is_asked_often(monkeypatch):
    monkeypatch.setattr(costs, "LEAST_DIRECT_WORK", 0)
    monkeypatch.setattr(costs, "LOWERING_WORK", 3e6)
    program = Program(adjacent_edges(5))
    lowered = program.case("two").lowered
    assert program.infer("two")["two"]["false"] == pytest.approx(matching_probability(5))
    assert "graph" not in vars(lowered)
    lowered.lowering_work = 1.0
    assert program.infer("two")["two"]["false"] == pytest.approx(matching_probability(5))
    assert "graph" in vars(lowered)


def test_asking_often_does_not_split_what_diagrams_have_answered(monkeypatch):
    monkeypatch.setattr(costs, "LEAST_DIRECT_WORK", 0)
    monkeypatch.setattr(costs, "MOST_WORK_BEFORE_SPLITTING", 0)
    monkeypatch.setattr("netpoly.query.direct.work_of_whole", lambda _: math.inf)
    monkeypatch.setattr("netpoly.logic.groundwork.Groundwork.graph", None)
    program = Program(adjacent_edges(5))
    for _ in range(4):
        assert program.infer("two")["two"]["false"] == pytest.approx(matching_probability(5))


def test_soft_evidence_needs_no_graph(monkeypatch):
    text, names = adjacent_edges(4), ["two", "e(0,1)", "e(2,3)"]
    soft = {"two": [3e-200, 1e-200], "a(1,0)": [5e-200, 2e-200], "e(0,2)": [0, 4]}
    expected = Program(text, compiler="elimination").infer(names, {"e(1,2)": False}, soft=soft)
    monkeypatch.setattr(costs, "LEAST_DIRECT_WORK", 0)
    monkeypatch.setattr("netpoly.logic.groundwork.Groundwork.graph", None)
    result = Program(text).infer(names, {"e(1,2)": False}, soft=soft)
    assert result.log_evidence == pytest.approx(expected.log_evidence)
    for name in names:
        assert result[name] == pytest.approx(expected[name])


def test_decision_diagrams_keep_to_the_limits():
    with pytest.raises(LimitExceeded, match=r"decision diagrams need over .* steps"):
        Program(adjacent_edges(14), compiler="bdd", max_work=2.5e7).infer("two")
    with pytest.raises(LimitExceeded, match=r"over (the memory limit of )?1 MiB"):
        Program(adjacent_edges(14), compiler="bdd", max_memory="1M").infer("two")


def test_decision_diagrams_do_not_underflow():
    text = "1.0e-30::f(X) :- between(1,20,X). ok(0). ok(N) :- f(N), M is N-1, ok(M). 0.25::g."
    result = Program(text, compiler="bdd").infer(["g", "f(3)"], {"ok(20)": True})
    assert result.log_evidence == pytest.approx(20 * math.log(1e-30))
    assert [result["g"]["true"], result["f(3)"]["true"]] == pytest.approx([0.25, 1])


def test_a_few_links_are_summed_into_a_table_unless_evidence_can_deny_their_head():
    links = "".join(
        f"0.{n}::link({n}). 0.5::up({n}). hub :- link({n}), up({n}). " for n in (2, 4, 6)
    )
    program, names = Program(links + "0.5::last. out :- last, hub."), ["up(2)", "up(4)", "up(6)"]
    for top, widest, chance in ("out", 4, 0.5), ("hub", 0, 1):
        factors = program.case([top, *names]).lowered.graph.factors
        assert max([len(f.scope) for f in factors if isinstance(f, Table)], default=0) == widest
        expected = chance * (1 - 0.9 * 0.8 * 0.7)
        assert program.infer([top, *names])[top]["true"] == pytest.approx(expected)


def test_constraints_between_choices_of_many_heads_stay_as_written():
    heads = "; ".join(f"1/7::q(R,{column})" for column in range(1, 8))
    text = f"""{heads} :- between(1,7,R). bad :- q(R,C), q(S,D), R < S, (C = D ; S-R =:= abs(C-D)).
    evidence(bad,false). query(q(1,2))."""
    found = Program(text, compiler="ddnnf", max_work=1e7).infer()
    assert found["q(1,2)"]["true"] == pytest.approx(7 / 40)
    assert Program(text).info()["factors"] > 7 * 6 * 7


def test_a_cross_product_is_factored(monkeypatch):
    monkeypatch.setattr(costs, "CELLS_PER_RULE", 0)
    builder = Builder()
    for name in "abcd":
        builder.choice({f"{name}{value}": 0.15 for value in range(6)})
    pairs = list(itertools.combinations(range(6), 2))
    for (a, b), (c, d) in itertools.product(pairs, pairs):
        builder.rule("found", f"a{a}", f"c{c}", f"b{b}", f"d{d}")
    lowered = lower_ground(builder.build(), [builder.atom("found")], worlds=True)
    assert len(lowered.graph.factors) < 20
    job = Job(Pass.VALUE, Evidence.single({lowered.variables[builder.atom("found")]: 0}))
    assert math.exp(PlannedCircuit(lowered.graph).run(job).log_value[0]) == pytest.approx(
        (15 * 0.15**2) ** 2
    )


def test_a_lone_goal_with_slow_tables_is_first_tried_on_its_rules(monkeypatch):
    edges = "0.5::e(X,Y) :- between(1,7,X), between(1,7,Y), X < Y."
    monkeypatch.setattr(costs, "LEAST_WEIGHED_WORK", 0)
    monkeypatch.setattr(direct, "work_as_one", lambda _: 1e12)
    monkeypatch.setattr(posterior, "side_by_side", None)
    found = Program(f"{edges} triangle :- e(X,Y), e(Y,Z), e(X,Z).").infer("triangle")
    assert found["triangle"]["false"] == pytest.approx(133_501 / 2**21)  # graphs with none


ROADS = """
0.3::road(A,B) :- between(1,{n},A), between(1,{n},B), A =\\= B.
at(1). at(B) :- at(A), road(A,B). query(at({n})).
"""


def test_observed_facts_untangle_a_cycle():
    closed = "evidence(road(A,B),false) :- between(1,50,A), between(1,50,B), abs(A-B) > 1."
    found = Program(ROADS.format(n=50) + closed).infer(evidence={"road(1,2)": True})
    assert found["at(50)"]["true"] == pytest.approx(0.3**48, rel=1e-9, abs=0)


def test_a_tangle_is_not_unfolded_for_marginals():
    with pytest.raises(LimitExceeded, match=r"too tangled.* gates"):
        Program(ROADS.format(n=50), compiler="elimination").infer()


def test_a_query_inside_a_clause_counts_towards_the_steps():
    asking = "0.5::a(_). q :- between(1,200,N), subquery(a(N),P), P > 0.7."
    with pytest.raises(LimitExceeded, match="max_steps"):
        Program(f":- set_netpoly(max_steps,50000). {asking}").infer("q")


@pytest.mark.parametrize("chance", [0.5, 1e-9, 1 - 1e-9])
@pytest.mark.parametrize("joint", [",", ";"])
def test_a_goal_asked_as_evidence_keeps_the_digits_of_both_sides(joint, chance, monkeypatch):
    facts = "".join(f"{chance}::x({i}). " for i in range(11))
    parts = [f"(x({i}) {',' if joint == ';' else ';'} x({(i + 3) % 11}))" for i in range(11)]
    text = f"{facts} goal :- {joint.join(parts)}."
    whole = Program(text, compiler="elimination").infer("goal")
    monkeypatch.setattr(costs, "LEAST_DIRECT_WORK", 0)
    monkeypatch.setattr(costs, "ONE_SIDED_WORK", 0)
    found = Program(text, compiler="elimination").infer("goal")
    assert found["goal"] == pytest.approx(whole["goal"], rel=1e-10, abs=0)
    assert found.log_evidence == 0
