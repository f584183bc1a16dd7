"""What the programs of ProbLog's and cplint's users rely on."""

import pytest

from netpoly import InputError, LimitExceeded, Program
from tests.support import truths

LIBRARIES = "".join(f":- use_module(library({name})). " for name in ("lists", "apply", "string"))
HELPERS = """
0.5::u(1). 0.25::u(2). n(1). n(2). n(3) :- u(1).
add(A,B,C) :- C is A+B. add(A,B,C,D) :- D is A+B+C. add(A,B,C,D,E) :- E is A+B+C+D.
add(A,B,C,D,E,F) :- F is A+B+C+D+E.
side(X,O) :- compare(O,X,2).
"""
# ProbLog 2.3 agrees, where it does not raise an exception or count the quotes of an atom.
AS_IN_PROBLOG = [
    ("possible(u(R))", {"1": 1, "2": 1}),
    ("possible(n(R)), \\+ possible(u(R))", {"3": 1}),
    ("try_call(u(R))", {"1": 0.5, "2": 0.25}),
    ("try_call(absent(R)) ; R = none", {"none": 1}),
    ("try_call(u, R)", {"1": 0.5, "2": 0.25}),
    ("call_nc(u, R)", {"1": 0.5, "2": 0.25}),
    ("subquery(u(X),P), R = X-P", {"1-0.5": 1, "2-0.25": 1}),
    ("subquery(u(X),P,[n(3)]), R = X-P", {"1-1.0": 1, "2-0.25": 1}),
    ("subsumes_term(f(_),f(a)), \\+ subsumes_term(f(a),f(_)), R = yes", {"yes": 1}),
    ("subsumes_chk(f(X,Y),f(Z,Z)), \\+ subsumes_term(f(X,X),f(a,b)), R = yes", {"yes": 1}),
    ("numbervars(f(X,Y,X),3,f(_,Z,_)), arg(1,Z,R)", {"4": 1}),
    ("numbervars(f(X,Y,X),N), varnumbers(N,T), T = f(1,2,R)", {"1": 1}),
    ("simple(_), primitive(a), \\+ rational(1), \\+ dbreference(a), cmd_args(R)", {"[]": 1}),
    ("sample_uniform1(k,[a,b,c,d],R)", dict.fromkeys("abcd", 0.25)),
    ("clause(u(2),true,R)", {"0.25": 1}),
    ("R is 5 # 3", {"6": 1}),
    ("reverse([X,b,Y],[c,Z,a]), R = [X,Y,Z]", {"[a,c,b]": 1}),
    ("reverse([a,b|R],[c,b,a])", {"[c]": 1}),
    ("between(1,9,I), R is I*0.1, R >= 0.6, R =< 0.7", {"0.6": 1, "0.7": 1}),
    ("0.3 is 0.1+0.2, X is 0.3-0.1, R is X-0.2", {"0.0": 1}),
    ("concat([pipe,1,f(x)],A), str2lst(A,L), length(L,R)", {"9": 1}),
    ("join(x,[a,b],R)", {"axb": 1}),
    ("str2lst(abc,L), reverse(L,M), lst2str(M,R)", {"cba": 1}),
    ("str2int('12',N), R is N+1", {"13": 1}),
    ("sub_string(abcd,a,2,After,Part), R = Part-After", {"bc-d": 1}),
    ("enum_groups([(a,1),(b,2),(a,3)],K,G), R = K-G", {"a-[1,3]": 1, "b-[2]": 1}),
    ("enum_groups([a,b,a],[1,2,3],a,R)", {"[1,3]": 1}),
    ("selectchk(a,[a,c],b,[R|_])", {"b": 1}),
    ("partition(side,[3,1,2,0],L,E,G), R = [L,E,G]", {"[[1,0],[2],[3]]": 1}),
    ("foldl(add,[1],[2],[3],4,S), foldl(add,[1],[2],[3],[4],S,R)", {"20": 1}),
    ("foldl_noinit(add,[1,2,3],R)", {"6": 1}),
    ("scanl(add,[1,2,3],0,R)", {"[1,3,6]": 1}),
    ("scanl(add,[1,2],[3,4],0,R)", {"[4,10]": 1}),
]


def answers(body, dialect=None):
    found = truths(Program(f"{LIBRARIES}{HELPERS} q(R) :- {body}.", dialect), "q(_)")
    return {key[2:-1]: probability for key, probability in found.items()}


@pytest.mark.parametrize(("body", "expected"), AS_IN_PROBLOG)
def test_a_builtin_of_problog(body, expected):
    assert answers(body) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("scanl(add,[1,2],0,R)", {"[0,1,3]": 1}),
        ("numbervars(f(X,Y),0,N), R = Y-N", {"'$VAR'(1)-2": 1}),
        ('sub_string("abcd",B,_,A,"bc"), R = B-A', {"1-1": 1}),
        ("prob(u(X),n(3),P), R = X-P", {"1-1.0": 1, "2-0.25": 1}),
    ],
)
def test_a_builtin_that_cplint_takes_otherwise(body, expected):
    assert answers(body, "cplint") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "0.9::starts(blue). 0.4::starts(grey). 0.7::starts(red). 0.8::driver."
            " trusted(V) :- subquery(starts(V),P), P >= 0.6."
            " goes(V) :- trusted(V), starts(V), driver. delivered :- goes(_). query(delivered).",
            {"delivered": 0.776},
        ),
        (
            ":- use_module(library(string)). 0.3::leak(north). 0.6::leak(south)."
            " alarm(Code) :- leak(Side), concat([pipe,Side],Code). query(alarm(_)).",
            {"alarm(pipenorth)": 0.3, "alarm(pipesouth)": 0.6},
        ),
        ("0.5::r(1,a). r(2,b). q(X) :- cut(r(X),[1,2]). query(q(_)).", {"q(a)": 0.5, "q(b)": 0.5}),
        ("0.5::a. p :- a. p :- try_call(q). q :- p. query(q).", {"q": 0.5}),
        (
            "0.5::a. q :- try_call((a, _ is 1/0)) ; try_call(error(x)) ; \\+ a. query(q).",
            {"q": 0.5},
        ),
        ("0.5::q. :- subquery(q, P), writenl(P). query(q).", {"q": 0.5}),
        ("0.5::q. show(C) :- C = bar{size:_{x:1}, rows:[a-1]}. query(q).", {"q": 0.5}),
    ],
)
def test_program(text, expected):
    assert truths(Program(text)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("q :- error('too many: ', 3).", "reports an error: too many: 3"),
        ("q :- call_in_scope(all, q).", "all is no scope"),
        (":- assertz(q), write(done). :- dynamic q/0.", "the directive assertz.* is not supported"),
        ("q :- set_state(a).", "set_state/1 is not supported"),
        ("q :- possible(q).", "cycle through possible"),
        ("q :- subquery(true, _, [_]).", "subquery/3 needs ground evidence"),
        (":- use_module(library(aproblog)).", r"library\(aproblog\) is not supported"),
    ],
)
def test_refusal(text, message):
    with pytest.raises(InputError, match=f"x.pl:1:1: .*{message}"):
        Program(text, name="x.pl").infer("q")


SCOPED = """
0.5::a(1). 0.4::a(2). 0.3::b. c :- a(_). c :- b. 0.2::d(1); 0.7::d(2).
0.5::\\+n(2). n(1). n(2).
but(Head, All-Some) :- find_scope(*, All), find_scope(Head, Some).
"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("but(b, S), call_in_scope(S, c)", 0.7),
        ("but(b, S), c, \\+ call_in_scope(S, c)", 0.09),  # the choices are the same ones
        ("but(a(1), S), call_in_scope(S, a, X), X > 0", 0.4),
        ("but(d(1), S), call_in_scope(S, d(_))", 0.7),
        ("but(n(1), S), call_in_scope(S, n(_))", 0.5),
        ("but(a(_), S), call_in_scope(S, maplist(call, [c, \\+ a(1)]))", 0.3),
        ("but(a(1), S), but(b, T), create_scope(S & T, U), call_in_scope(U, c)", 0.4),
        ("find_scope(c, S), find_scope(b, T), call_in_scope((S | T), c)", 0.3),
        ("call_in_scope([], c)", 0),
        ("but(b, S), subquery_in_scope(S, c, P), abs(P - 0.7) < 1.0e-9", 1),
        ("but(b, S), subquery_in_scope(S, a(X), P, [c]), X = 2, abs(P - 4/7) < 1.0e-9", 1),
        ("seq(A), seq(B), A < B, trace", 1),
    ],
)
def test_scopes(body, expected):
    assert Program(f"{SCOPED} q :- {body}.").infer("q")["q"]["true"] == pytest.approx(expected)


def test_a_goal_that_calls_itself_in_a_scope_is_refused():
    with pytest.raises(LimitExceeded, match="scopes inside scopes"):
        Program("q :- find_scope(*, S), call_in_scope(S, q).").infer("q")


def test_named_scopes_join_and_see_what_has_no_scope():
    program = Program(
        ":- use_module(library(scope)). 0.3::home:leak. 0.5::work:leak. 0.2::[a,b]:leak. 0.4::rain."
        " town:Goal :- [home,work]:Goal."
    )
    goals = {"town:leak": 0.65, "home:(leak,rain,1<2)": 0.12, "[b,a]:leak": 0.2, "a:leak": 0}
    result = program.infer(list(goals))
    assert [result[goal]["true"] for goal in goals] == pytest.approx(list(goals.values()))


@pytest.mark.parametrize(
    "rule",
    [
        "total(Shop, sum<P>) :- price(Shop, _, P).",
        "collect_sum(G, K, V, R) :- aggregate(sum, V, K, G, (K, R))."
        " total(Shop, T) :- price(Shop, _, P) => Shop / sum(P, T).",
    ],
)
def test_aggregates_over_uncertain_answers(rule):
    facts = "0.5::price(a,tea,2). price(a,jam,2). 0.1::price(b,tea,3). query(total(_,_))."
    program = Program(f":- use_module(library(collect)). {facts} {rule}")
    expected = {"total(a,4)": 0.5, "total(a,2)": 0.5, "total(b,3)": 0.1}
    assert truths(program) == pytest.approx(expected)


def cplint(model, outside):
    text = f":- mc.\n:- begin_lpad.\n{model}\n:- end_lpad.\n{outside}\n"
    return Program(text, name="x.pl")


PLOTS = """plot(C) :- size(S), C = c3{data:_{x:S}}.put(a,1).
solve(X) :- X #= 1 + 2.
:- <- library("grid")."""


@pytest.mark.parametrize(
    ("model", "outside", "expected"),
    [
        ("q:0.5 :- db(pet(X)).", "pet(cat). pet(dog).", 0.75),
        ("q:0.5 :- pet(X), \\+ db(big(X)).", "pet(cat). pet(dog). big(X) :- w(X). w(dog).", 0.5),
        ("q:1/N :- findall(X,pet(X),L), length(L,N).", "pet(cat). pet(dog).", 0.5),
        ("q:0.5 :- maplist(pet,[cat]).", "pet(cat).", 0.5),
        ("pet(cat):0.5. q :- pet(cat), db((pet(dog), any)).", "pet(dog). any :- pet(dog).", 0.5),
        ("pet(cat):0.5. q :- pet(_).", "pet(dog).", 0.5),
        ("q:0.5 :- \\+ db(seen(_)).", ":- dynamic seen/1.", 0.5),
        (":- mcaction q/0. q:0.5.", PLOTS, 0.5),
        (
            ":- set_pita(depth_bound,true). :- set_pita(depth,2). q:0.5 :- db(n(9)).",
            "n(0). n(N) :- N > 0, M is N-1, n(M).",
            0.5,
        ),
    ],
)
def test_prolog_outside_a_model(model, outside, expected):
    assert truths(cplint(model, outside), "q") == pytest.approx({"q": expected})


def test_prolog_that_the_model_does_not_call_is_no_part_of_it():
    program = cplint("q:0.5 :- db(pet(_)).", "pet(cat). draw(X) :- plot(X).")
    assert set(program.source.vocabulary()) == {"q", "pet(_)"}


@pytest.mark.parametrize(
    ("model", "outside"),
    [
        ("q:0.5 :- solve(_).", PLOTS),
        ("q:0.5 :- X #= 1.", ""),
        ("q:0.5.", "evidence(q) :- a b."),
        ("q:0.5.", ":- set_pita(depth 3)."),
        ("q:0.5 :- pet(_).", "pet(cat).\nplot :- a\npet(dog)."),
    ],
)
def test_a_syntax_error_that_may_matter_is_reported(model, outside):
    with pytest.raises(InputError, match=r"x.pl:\d+:\d+: syntax error"):
        cplint(model, outside)


def test_only_problog_drops_the_noise_of_a_float_and_never_its_digits():
    assert answers("R is 0.1+0.2", "cplint") == {"0.30000000000000004": 1}
    kept = answers("R is 1/3 ; R is 1.0e-20 ; R is 1.0004e-12")
    assert list(map(float, kept)) == [1 / 3, 1e-20, 1.0004e-12]
