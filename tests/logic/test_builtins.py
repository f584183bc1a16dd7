"""Certain goals, solved as Prolog solves them."""

import itertools
import math
from collections import Counter

import pytest

from netpoly import Program
from netpoly.logic.grounder import solve
from netpoly.logic.program import read_program
from netpoly.logic.syntax.writer import term_key
from netpoly.logic.terms import variable

FACTS = "age(ann,30). age(bob,20). age(cy,30). twice(X,Y) :- Y is 2*X. big(X) :- X > 1."


def values(body, more="", dialect=None):
    program = read_program(f"{FACTS} {more}\nanswer(R) :- {body}.", dialect=dialect)
    answers = solve(program.database, ("answer", variable(0)), program.options)
    return " ".join(term_key(answer[1]) for answer in answers)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("R is 2**3 + 7 mod 4 - abs(-1) + max(1,2)", "12"),
        ("R is 2 ** -1", "0.5"),
        ("between(1,inf,R), R*R > 500, !", "23"),
        ("member(R,[1,2,3]), (R > 1 -> true)", "2 3"),
        ("(member(R,[1,2,3]), R > 1 -> true ; R = none)", "2"),
        ("(member(R,[1,2]) *-> true ; R = none)", "1 2"),
        ("((member(X,[1,2]), !, X > 1) -> R = yes ; R = no)", "no"),
        ("once(age(R,30)) ; R = end", "ann end"),
        ("call((age(R,_), !)) ; R = end", "ann end"),
        ("G = age(R), call(G,20)", "bob"),
        ("X = f(X), R = cyclic", ""),
        ("findall(A, age(_,A), R)", "[30,20,30]"),
        ("findall(X, member(X,[a,b,a]), R)", "[a,b,a]"),
        ("findall(X-_, member(X,[a,b]), R)", "[a-X1,b-X2]"),
        ("bagof(N, age(N,A), L), R = A-L", "20-[bob] 30-[ann,cy]"),
        ("setof(A, N^age(N,A), R)", "[20,30]"),
        ("aggregate_all(count, age(_,_), C), aggregate_all(sum(A), age(_,A), S), R = C/S", "3/80"),
        ("forall(age(_,A), A > 10), R = yes", "yes"),
        ("append(X,Y,[1]), R = X+Y", "[]+[1] [1]+[]"),
        ("nth1(R,[a,b,a],a)", "1 3"),
        ("nth1(I,[a,b,a],a,Y), R = I-Y", "1-[b,a] 3-[a,b]"),
        ("nth0(1,[a,b,c],X,Y), R = X-Y", "b-[a,c]"),
        ("length(R,2)", "[X1,X2]"),
        ("permutation([1,2],R)", "[1,2] [2,1]"),
        ("flatten([a,[b,[],[c]]],F), reverse(F,R)", "[c,b,a]"),
        ("delete([a,b,a],a,D), union([c,b],D,U), subtract(U,[b],R)", "[c]"),
        ("msort([f(a),b,2,1.0,1,b],R)", "[1.0,1,2,b,b,f(a)]"),
        ("sort(0,@>=,[1,3,1],R)", "[3,1,1]"),
        ("numlist(1,3,L), maplist(twice,L,M), foldl(plus,M,0,R)", "12"),
        ("include(big,[1,2,3],I), max_list(I,R)", "3"),
        ("functor(T,f,2), arg(1,T,a), T =.. R", "[f,a,X1]"),
        ("copy_term(X-X-Y,C), C = 1-R-2, var(X), var(Y)", "1"),
        ("atom_concat(m,1,A), atom_chars(A,[_,C]), atom_number(C,R)", "1"),
        ("atomic_list_concat(R,-,'a-b')", "[a,b]"),
        ("sub_atom(banana,R,_,_,an)", "1 3"),
    ],
)
def test_goal(body, expected):
    assert values(body) == expected


@pytest.mark.parametrize(
    ("expression", "problog", "cplint"),
    [
        ("4/2", "2.0", "2"),
        ("-7//2", "-4", "-3"),
        ("-7 rem 2", "1", "-1"),
        ("sign(-2.0)", "-1", "-1.0"),
        ("round(2.5)", "2", "3"),
        ("integer(2.5)", "2", "3"),
    ],
)
def test_arithmetic_follows_the_dialect(expression, problog, cplint):
    assert values(f"R is {expression}", dialect="problog") == problog
    assert values(f"R is {expression}", dialect="cplint") == cplint


def test_cut_removes_later_clauses():
    assert values("member(X,[1,5]), m(X,3,R)", "m(X,Y,X) :- X >= Y, !. m(_,Y,Y).") == "3 5"


def test_a_program_may_redefine_what_the_library_uses():
    own = "append(_,_,mine). length(_,mine)."
    assert values("append(a,b,X), nth0(0,[a,b],_,Y), R = X-Y", own) == "mine-[b]"


def test_findall_gives_each_answer_of_a_cycle_once():
    ring = "e(1,2). e(2,1). p(X,Y) :- e(X,Y). p(X,Y) :- p(X,Z), e(Z,Y)."
    assert values("findall(Y,p(1,Y),R)", ring) == "[2,1]"


def test_long_lists_and_deep_recursion_need_no_stack():
    count = "count([],0). count([_|T],N) :- count(T,M), N is M+1."
    assert values("numlist(1,10000,L), reverse(L,K), count(K,R)", count) == "10000"


def test_a_long_body():
    assert values(", ".join(["age(ann,30)"] * 3000 + ["R = ok"])) == "ok"
    assert values(" ; ".join(["fail"] * 3000 + ["R = ok"])) == "ok"


def test_a_test_of_type_costs_the_same_on_a_long_list():
    walk = ":- set_netpoly(max_steps,200000). w([],end). w(L,R) :- compound(L), arg(2,L,T), w(T,R)."
    assert values("numlist(1,2000,L), w(L,R)", walk) == "end"


@pytest.mark.parametrize(
    ("body", "value"),
    [
        ("findall(X, v(X,_), L), length(L, R)", len),
        ("aggregate_all(count, v(_,_), R)", len),
        ("findall(V, v(_,V), L), sum_list(L, R)", sum),
        ("findall(V, v(_,V), L), length(L, _), last(L, R)", lambda values: values[-1]),
        ("findall(V, v(_,V), L), atomic_list_concat(L, A), atom_number(A, R)", None),
    ],
)
def test_findall_makes_equal_lists_once(body, value):
    value = value or (lambda values: int("".join(map(str, values))))
    items = [(1, 0.3), (1, 0.6), (1, 1), (1, 0.5), (1, 0.2), (1, 0.9), (2, 0.4), (2, 0.7), (2, 0.1)]
    items += [(2, 0.8), (1, 0.25), (1, 0.35)]
    facts = " ".join(f"{f'{p}::' * (p < 1)}v({n},{v})." for n, (v, p) in enumerate(items))
    expected = Counter()
    for held in itertools.product((True, False), repeat=len(items)):
        chance = math.prod(p if h else 1 - p for h, (_, p) in zip(held, items, strict=True))
        if chance:
            expected[f"q({value([v for v, _ in itertools.compress(items, held)])})"] += chance
    found = Program(f"{facts} q(R) :- {body}.").infer("q(_)")
    assert {key: each["true"] for key, each in found.items()} == pytest.approx(expected)


def test_many_uncertain_solutions_can_be_counted():
    text = "0.4::f(X) :- between(1,60,X). n(N) :- findall(X, f(X), L), length(L, N)."
    found = Program(text).infer("n(20)")["n(20)"]["true"]
    assert found == pytest.approx(math.comb(60, 20) * 0.4**20 * 0.6**40)
    own = " length([X|_], X)."  # which is not the builtin, and sees the items
    assert Program(text.replace("60", "9") + own).infer("n(2)")["n(2)"]["true"] == pytest.approx(
        0.24
    )


def test_a_draw_from_a_long_list_takes_few_steps():
    draw = ":- set_netpoly(max_steps,60000). p(X) :- numlist(1,300,L), select_uniform(id,L,X,_)."
    found = Program(draw).infer("p(_)").marginals
    assert [each["true"] for each in found.values()] == pytest.approx([1 / 300] * 300)


def test_a_draw_is_the_same_whether_or_not_its_rest_is_read():
    text = """same :- select_uniform(1,[a,b,a],X,_), select_uniform(1,[a,b,a],X,R), R = [_,_].
    other :- select_weighted(1,[1,3],[a,b],a,_), select_weighted(1,[(1,a),(3,b)],b,[a]).
    own(X) :- select_weighted(1,[(1,a)],X,_)."""
    found = Program(text).infer(["same", "other"])
    assert (found["same"]["true"], found["other"]["true"]) == pytest.approx((1, 0))
    assert list(Program(f"{text} select_weighted(_,_,z,_).").infer("own(_)").marginals) == [
        "own(z)"
    ]
