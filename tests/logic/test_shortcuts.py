"""Shortcuts in grounding change no answer, and make its cost independent of the writing."""

import itertools
from collections import Counter

import numpy as np
import pytest

from netpoly import InputError, LimitExceeded, Program, costs
from netpoly.graph import Scope
from netpoly.logic.engine import procedures, widening
from netpoly.logic.options import Shortcut
from netpoly.logic.source import ProgramSource
from tests.logic import test_order
from tests.logic.test_order import assert_same
from tests.logic.worlds import Builder, Worlds
from tests.support import truths

EACH = [Shortcut.NONE, *Shortcut, Shortcut.ALL]
DOMAIN = "abc"
ARITIES = {"e": 2, "f": 1, "p": 2, "q": 2, "r": 1, "s": 2}
CLOSURES = [
    ["e(X,Z)", "p(Z,Y)"],
    ["p(Z,Y)", "e(X,Z)"],
    ["p(X,Z)", "e(Z,Y)"],
    ["e(Z,Y)", "p(X,Z)"],
    ["p(X,Z)", "p(Z,Y)"],
    ["e(Z,X)", "p(Z,Y)"],  # the rest only look like closures of e
    ["p(X,Z)", "e(Z,Y)", "f(Z)"],
    ["e(X,Z)", "p(Z,Y)", "Y\\==Z"],
    ["p(X,Z)", "e(Z,Y)", "X\\==Y"],
]
BASES = [("p(X,Y)", ["e(X,Y)"])] * 3 + [("p(X,X)", ["f(X)"]), ("p(a,Y)", ["f(Y)"]), ("p(b,c)", [])]
OBSERVERS = """
j(X) :- e(Y,X), f(Y).
listed(L) :- findall(X, j(X), L).
distinct(L) :- all(X, j(X), L).
first(X) :- j(X), !.
some(X) :- once((e(Y,X), f(Y))).
late(X,Y) :- e(X,Z), (var(Y) -> Y = a ; f(Y)), e(Z,_).
other(X,Y) :- e(X,_), Y \\== X, f(Y).
0.5::any(_).
either(X,Y) :- f(Z), any(Z), first(Z), (e(X,Z) ; e(Z,X)), Y = Z ; e(Y,W), \\+ some(W), e(X,Y).
"""


@pytest.fixture
def eager(monkeypatch):
    """Take every shortcut, however small the program."""
    for name in "JOIN_WORTH_ORDERING", "JOIN_GAIN", "STEPS_WORTH_DIRECTING":
        monkeypatch.setattr(costs, name, 1e-9)
    monkeypatch.setattr(costs, "WORK_WORTH_SHARING", 0)
    monkeypatch.setattr(widening, "_STEPS_PER_ANSWER", 60)


def random_clauses(rng):
    """Probabilities, heads and literals, with a closure, other cycles and stratified negation."""

    def atom(names, arguments):
        name = rng.choice(list(names))
        return f"{name}({','.join(rng.choice(list(arguments), size=ARITIES[name]))})"

    chances = [0.3, 0.6, 0.8, 0.5, None, None, 0.4, None]
    clauses = [(p, atom(name, DOMAIN), []) for p, name in zip(chances, "eeeeeeff", strict=True)]
    clauses += [(None, *BASES[rng.integers(6)]), (None, "p(X,Y)", CLOSURES[rng.integers(9)])]
    for heads, usable, negatable in [("q", "efpq", "efp")] * 2 + [("rs", "epqrs", "pq")] * 3:
        body = [atom(usable, "XXYYZZa") for _ in range(rng.integers(1, 4))]
        bound = [c for c in "".join(body) if c.isupper()] or "b"
        if rng.random() < 0.4:
            body.append("~" + atom(negatable, bound))
        clauses.append((None, atom(heads, bound), body))
    return [*clauses, (None, "r(c)", ["q(a,a)"]), (None, "s(c,c)", ["r(a)"])]


def text_of(clauses):
    lines = [
        f"{f'{p}::' if p else ''}{head} :- {', '.join(body or ['true'])}."
        for p, head, body in clauses
    ]
    return "\n".join(lines).replace("~", "\\+ ")


def enumerated(clauses):
    builder = Builder()
    for chance, head, body in clauses:
        names = sorted({c for c in "".join(body) if c.isupper()})
        for constants in itertools.product(DOMAIN, repeat=len(names)):
            table = str.maketrans(dict(zip(names, constants, strict=True)))
            instance, *literals = (each.translate(table) for each in (head, *body))
            if chance:
                builder.choice({instance: chance})
            elif not any(f"{c}\\=={c}" in literals for c in DOMAIN):
                builder.rule(instance, *[each for each in literals if "==" not in each])
    worlds = Worlds(builder.build())
    return Counter({key: worlds.probability({n: True}) for key, n in builder.numbers.items()})


def probabilities(text, shortcuts, goals):
    program = Program(text)
    program.source.shortcuts = shortcuts
    grounding, _ = program.source.ground(Scope(query=tuple(goals)))
    worlds = Worlds(grounding.program)
    atoms = {atom for answers in grounding.answers for _, atom in answers}
    return {grounding.program.atoms[atom]: worlds.probability({atom: True}) for atom in atoms}


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("seed", range(25))
def test_random_programs_equal_enumeration_with_each_shortcut(seed):
    rng = np.random.default_rng(seed)
    clauses = random_clauses(rng)
    pairs = list(itertools.product("abc_", repeat=2))
    goals = [f"{name}({x},{y})" for name in "pqs" for x, y in pairs] + ["r(a)", "r(b)", "r(_)"]
    goals = rng.permutation(goals)[: rng.choice([2, 25])].tolist()
    expected, written = enumerated(clauses), None
    for shortcuts in EACH:
        found = probabilities(text_of(clauses), shortcuts, goals)
        written = written or found
        assert found == pytest.approx({key: expected[key] for key in written}, abs=1e-9)


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("seed", range(6))
def test_whatever_sees_order_or_binding_sees_prologs(seed):
    text = text_of(random_clauses(np.random.default_rng(seed))) + OBSERVERS
    goals = ["j(a)", "j(b)", "j(_)", "listed(_)", "distinct(_)", "first(_)", "some(_)"]
    bound = [f"{n}({x},{y})" for n in ("late", "other", "either") for x in DOMAIN for y in DOMAIN]
    for asked in goals, bound, ["late(_,_)", "other(_,_)", "either(_,_)", *bound]:
        expected = probabilities(text, Shortcut.NONE, asked)
        assert probabilities(text, Shortcut.ALL, asked) == pytest.approx(expected, abs=1e-9)


def impure_program(rng):
    """Rules that mix relations with arithmetic, cuts, findall and tests of binding."""
    forms = (
        ["e(A,B)"] * 6 + ["n(A)"] * 4 + ["P(A,B)"] * 4 + ["u(A)", "A \\== B", "A \\= B", "A = B"]
    )
    forms += [
        "var(A)",
        "!",
        "\\+ e(A,_)",
        "\\+ P(A,B)",
        "once(P(A,B))",
        "(e(A,B) ; P(B,A))",
        "A < B",
    ]
    forms += ["(n(A) -> B = 1 ; B = 2)", "A is 4 - B", "findall(V,e(A,V),[B|_])", "between(1,3,A)"]
    forms += ["P(A,_)", "P(_,A)"]
    chances = ["0.3::", "0.6::", "0.5::", "", "", ""]
    lines = [f"{p}e({rng.integers(1, 4)},{rng.integers(1, 4)})." for p in chances]
    lines += ["n(1). n(2). n(3). 0.5::u(_)."]
    for level, name in enumerate("pqr"):
        for _ in range(2):
            goals = []
            for form in rng.choice(forms, size=rng.integers(1, 4)):
                a, b, called = (
                    *rng.choice(list("XXYYZZ1"), size=2),
                    rng.choice(list("epq"[: level + 1])),
                )
                goals.append(form.replace("A", a).replace("B", b).replace("P", called))
            goals.insert(rng.integers(len(goals) + 1), rng.choice(["e(X,Y)", "n(X), n(Y)"]))
            lines.append(f"{name}(X,Y) :- {', '.join(goals)}.")
        if rng.random() < 0.4:
            body = ", ".join(CLOSURES[rng.integers(4)]).replace("p(", f"{name}(")
            lines.append(f"{name}(X,Y) :- {body}.")
    return "\n".join(lines)


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("seed", range(6))
def test_random_impure_programs_answer_as_in_the_written_order(seed):
    rng, compared = np.random.default_rng(seed), 0
    while compared < 10:
        text, (x, y) = impure_program(rng), rng.choice(["123", "123", "_"], size=2)
        goals = [f"{name}({a},{b})" for name in "rqp" for a in x for b in y]
        try:
            expected = probabilities(text, Shortcut.NONE, goals)
        except InputError:
            continue
        assert probabilities(text, Shortcut.ALL, goals) == pytest.approx(expected, abs=1e-9), text
        compared += 1


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("seed", range(100, 112))
def test_cuts_and_findall_equal_prolog_in_each_world(seed):
    test_order.test_random_programs_answer_as_prolog_does_in_each_world(seed)
    test_order.test_findall_lists_the_proofs_that_cuts_leave(seed)


WALK = """
0.6::go(N,a); 0.3::go(N,b) :- between(1,40,N).
walk(0,[]).
walk(N,[S|Later]) :- N > 0, go(N,S), M is N-1, walk(M,Later).
by(N,Way) :- walk(N,Way).
arrives(N) :- by(N,_).
"""


def test_a_list_that_nobody_reads_is_not_built():
    assert truths(Program(WALK), "arrives(40)") == pytest.approx({"arrives(40)": 0.9**40})


@pytest.mark.parametrize(
    ("rule", "do", "expected"),
    [
        ("0.5::q :- walk(1,_).", {}, 0.45),
        ("q :- walk(2,W), W = [a|_].", {}, 0.54),
        ("q :- walk(2,_), !.", {}, 0.81),
        ("q :- findall(x, arrives(1), [x]), \\+ arrives(2).", {}, 0.09),
        ("q :- arrives(2).", {"walk(1,[a])": False}, 0.27),
    ],
)
def test_an_argument_stays_where_it_counts(rule, do, expected):
    assert truths(Program(WALK + rule), "q", do=do) == pytest.approx({"q": expected})


def steps_of(text, monkeypatch):
    """The steps of all solvers together."""
    solvers, make = [], ProgramSource._solver
    with monkeypatch.context() as patch:
        patch.setattr(ProgramSource, "_solver", lambda *a: solvers.append(make(*a)) or solvers[-1])
        Program(f":- set_netpoly(max_steps,2000000). {text}").source.ground(Scope())
    return sum(each.step_limit - each.steps_left for each in solvers)


CHAIN = "".join(f"0.9::e({i},{i + 1}). " for i in range(150)) + "p(X,Y) :- e(X,Y)."
RECURSIONS = [f"p(X,Y) :- {', '.join(body)}." for body in CLOSURES[:4]]
LINKS = "".join(f"0.1::d({i}). c({i},{i}). c({i},{i + 1}). " for i in range(100))
SUMS = "0.2::d(K,D) :- between(1,9,K), between(0,4,D). t(0,0). s(S) :- t(9,S)."
SUMS += " t(K,S) :- K > 0, J is K-1, t(J,R), d(K,D), S is R+D."


@pytest.mark.parametrize(
    ("program", "writings"),
    [
        *[
            (f"{CHAIN} {query}", RECURSIONS)
            for query in (
                "query(p(0,_)).",
                "query(p(_,150)).",
                "query(p(0,Y)) :- between(1,150,Y).",
                "query(p(X,150)) :- between(0,149,X).",
            )
        ],
        (
            f"{LINKS} 0.5::k(D,F) :- c(D,F). query(f(F)) :- d(F).",
            ["f(F) :- d(D), k(D,F).", "f(F) :- k(D,F), d(D)."],
        ),
        (
            f"{LINKS} query(q).",
            [
                "q :- d(X), d(Y), X < Y, \\+ c(Y,_), c(X,Y).",
                "q :- c(X,Y), X < Y, \\+ c(Y,_), d(X), d(Y).",
            ],
        ),
        (
            f"{CHAIN} query(p(0,_)).",
            [
                RECURSIONS[2],
                "p(X,Y) :- e(X,Z), Y \\== Z, p(Z,Y).",
                "p(X,Y) :- e(X,Z), e(X,_), p(Z,Y).",
            ],
        ),
        (
            f"{LINKS} 0.5::u(_). query(f(F)) :- d(F).",
            ["f(F) :- d(D), u(D), (c(D,F) ; c(F,D)).", "f(F) :- (c(D,F) ; c(F,D)), d(D), u(D)."],
        ),
        (SUMS, ["query(s(_)).", "query(s(S)) :- between(0,36,S)."]),
        (f"{SUMS} query(q).", ["q :- s(_).", "q :- between(0,36,S), s(S)."]),
    ],
)
def test_cost_does_not_depend_on_the_writing(program, writings, monkeypatch):
    steps = [steps_of(f"{program} {writing}", monkeypatch) for writing in writings]
    assert max(steps) < 2 * min(steps)
    monkeypatch.setattr(ProgramSource, "shortcuts", Shortcut.NONE)
    assert max(steps_of(f"{program} {writing}", monkeypatch) for writing in writings) > max(steps)


def test_an_output_that_only_the_end_of_a_recursion_tests_is_left_open(monkeypatch):
    text = """0.3::d(K,D) :- between(1,5,K), between(0,2,D).
    n(5,N,N). n(K,A,N) :- K < 5, J is K+1, d(J,D), B is A*3+D, n(J,B,N)."""
    asked = "query(n(0,0,_)).", "query(n(0,0,N)) :- between(0,242,N)."
    at_once, one_by_one = (steps_of(f"{text} {each}", monkeypatch) for each in asked)
    assert one_by_one < 2.5 * at_once  # one bound call, the open one, and the queries themselves


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize(
    "rule",
    [
        "q(X) :- n(X), u(_), between(1,inf,Y), Y >= X, !.",  # its mode matters
        "q(X) :- u(_), X > 0.",  # the open call is an error
        "q(X) :- u(_), between(1,inf,X).",  # or endless
        "q(X) :- n(Y), u(_), n(X), ok(Y), Z is X/(Y-1), Z > 0.",  # a guard is moved
    ],
)
def test_a_shortcut_that_goes_wrong_costs_no_answer(rule):
    facts = "n(1). n(2). n(3). n(4). 0.5::u(1). 0.5::u(2). ok(X) :- n(X), n(_), X > 1."
    found = truths(Program(f"{facts} {rule}"), [f"q({x})" for x in range(1, 5)])
    assert_same(found, Counter({f"q({x})": 0.75 for x in range(1, 5)}))


@pytest.mark.usefixtures("eager")
def test_an_error_of_the_written_order_is_still_reported():
    with pytest.raises(InputError, match="division by zero"):
        Program("n(0). n(1). m(0). q :- n(X), m(X), _ is 1/X.").infer("q")


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("k(X) :- n(X), m(X). q :- once(subquery(k(X),_)), X = 2.", 1),
        ("k(X) :- n(X), m(X). q :- findall(X, subquery(k(X),_), [2,3]).", 1),
        ("k :- n(X), _ is 1/X, m(X). q :- try_call(k).", 0),
        ("c(10000000000). c(1). l(1,X) :- n(X). q :- c(N), l(N,_), X is 2**N, X < 3.", 1),
        ("0.5::u(1). k(X) :- findall(X,m(_),[1,2]), u(X). q :- k(_), k(1).", 0),
        ("0.5::u(1). k(X) :- findall(f(X),m(_),[f(1),f(2)]), u(X). q :- k(_), k(1).", 0),
    ],
)
def test_order_errors_and_modes_are_seen_by_indirect_ways_too(rules, expected):
    program = Program(f"n(0). n(1). n(2). n(3). n(4). n(5). m(3). m(2). {rules}")
    assert program.infer("q").marginals["q"]["true"] == expected


@pytest.mark.parametrize("do", [{}, {"e(1)": True, "d(2)": False}])
def test_very_many_ground_rules_answer_as_few_do(do, monkeypatch):
    text = """
    0.3::e(1). 0.4::e(2). 0.5::e(2). e(3). 0.6::d(1); 0.2::d(2) :- e(3).
    0.7::p(1) :- e(1), e(2).  p(2) :- e(4).  p(2) :- d(1), \\+ e(1).  0.1::p(3); 0.5::p(1) :- d(1).
    p(4) :- e(1), !, e(2).  p(4) :- e(3), d(2).  p(5) :- p(6), e(2).  p(6) :- p(5).  p(6) :- d(2).
    count(N) :- findall(x, p(1), L), length(L, N).
    """
    goals = ["p(_)", "p(1)", "p(4)", "p(5)", "count(_)", "d(_)"]
    expected = truths(Program(text), goals, do=do)
    monkeypatch.setattr(procedures, "_FEW", 0)
    monkeypatch.setattr(procedures, "_MANY", 0)
    assert_same(truths(Program(text), goals, do=do), expected)


def test_grounding_keeps_to_the_memory_limit():
    program = Program("p(N) :- M is N+1, numlist(N,M,L), p(M), length(L,_).", max_memory="10M")
    with pytest.raises(LimitExceeded, match=r"memory limit of 10 MiB, while solving p/1"):
        program.infer("p(0)")
