"""Programs as users meet them: meanings, files, the ground program, and refusals."""

import math
import pickle

import pytest

from netpoly import ImpossibleEvidence, InputError, LimitExceeded, Program
from netpoly.graph.flatten import flatten
from tests.support import EXAMPLES, run, run_json, truths

SWITCH = ":- pita. values(c,[h,t]). :- set_sw(c,[0.6,0.4]). q :- msw(c,h), msw(c,h)."
CHAIN = "n(0). n(N):0.5 :- N > 0, M is N-1, n(M)."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.5::q. 0.5::q.", 0.75),
        ("q:sqrt(0.25).", 0.5),
        ("0.5::a. 0.5::a. q :- findall(x, once(a), [x]).", 0.75),
        ("0.5::a. 0.5::b. q :- on_fail(a, b).", 0.75),
        ("0.5::c(X,X). q :- make_list(2,a,L), convlist(c,[b|L],M), proper_length(M,2).", 0.25),
        ("0.5::c(X). q :- sub_list([a,b,c],_,2,_,[X,_]), c(X).", 0.75),
        ("0.5::b(1). 0.5::b(2). 0.5::q :- \\+ b(X).", 0.125),
        ("b(1):0.5. b(2):0.5. q:0.5 :- \\+ b(X).", 0.4375),
        ("f(X):0.5. q :- f(_).", 0.5),
        ("a:0.1. b:0.2. q :- a ; b.", 0.28),
        ("v(1). v(2). q:0.5 :- v(X).", 0.75),
        (":- set_pita(single_var,true). v(1). v(2). q:0.5 :- v(X).", 0.5),
        (SWITCH, 0.36),
        (f":- set_pita(prism_memoization,true). {SWITCH}", 0.6),
        (":- set_pita(depth_bound,true). :- set_pita(depth,3). q :- n(3) ; n(4). " + CHAIN, 0),
        (":- set_pita(depth_bound,true). :- set_pita(depth,4). q :- n(3). " + CHAIN, 0.125),
        ("l([a,b,c,d]). c(X):uniform(X,L) :- l(L). q :- c(a) ; c(b).", 0.5),
        ("0.5::c. 0.8::q. 0.5::\\+q :- c.", 0.6),
        ("0.5::a. 0.4::b. q :- a, (1 < 2 -> b ; true).", 0.2),
        ("0.5::a. 0.4::b. q :- a, !, b. q.", 0.7),
        ("0.5::a. 0.4::b. 0.1::c. q :- (a -> b ; c).", 0.25),
        ("0.5::a(1). 0.5::a(2). q :- once(a(X)), X = 2.", 0.25),
        ("0.5::a. 0.5::a :- b. 0.5::b. b :- a. q :- (a -> fail ; true).", 0.375),
        ("0.5::a. q :- a, between(1,inf,X), X > 3, !.", 0.5),
        ("0.4::b. q :- 1 < 2, !, b. q.", 0.4),
        ("0.5::c(X). q :- maplist(c,[1,2,1]).", 0.25),
        ("0.5::c(X). q :- include(c,[1,2,3],[_,_]).", 0.375),
        ("0.5::a. 0.5::b. c :- a ; b. P::q :- subquery(a,P,[c]).", 2 / 3),
        ("0.5::a. q :- a, \\+ r. r :- \\+ a, \\+ q.", 0.5),
        (":- dynamic r/1. q :- \\+ r(1).", 1),
        ("0.333334::q; 0.333334::r; 0.333334::s.", 1 / 3),
        ("evidence(knife). q:0.3 :- evidence(knife).", 0.3),
        (":- begin_lpad. q:0.5. c:0.5. c :- q. evidence(c,true). :- end_lpad.", 2 / 3),
        (":- begin_lpad. q:0.5. c:0.5. c :- q. :- end_lpad. evidence(\\+ c).", 0),
        (":- begin_lpad. q:0.5. evidence(knife). evidence(q) :- q. :- end_lpad.", 0.5),
        ("0.5::a(1). 0.5::a(2). q :- a(1), a(2). evidence(a(_)).", 1),
        ("0.5::a(1). 0.5::a(2). 0.2::q. q :- a(_). evidence(\\+ a(_)).", 0.2),
        ("evidence(knife):0.3. q :- evidence(knife).", 0.3),
    ],
)
def test_meaning(text, expected):
    program = Program(text)
    assert truths(program, "q") == pytest.approx({"q": expected}, abs=1e-12)
    assert truths(Program(program.ground("q"))) == pytest.approx({"q": expected}, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.\nq :- a, bb(1).\nb(1).", "2:1: unknown predicate bb/1.*'b/1'"),
        ("a.\nquery(z).", "2:1: unknown predicate z/0"),
        ("\n0.6::q; 0.6::b.", "2:1: .*sum to 1.2"),
        ("\n1.5::q.", "2:1: .*not between 0 and 1"),
        ("\nP::q; P::b :- P = 0.7.", "2:1: .*sum to 1.4"),
        ("\nP::q.", "2:1: the probability P has no value"),
        ("\nt(_)::q.", "2:1: .*learn it first"),
        ("q :- f(_).\n0.5::f(X).", "2:1: .*f/1 is not ground"),
        ("0.5::a(1). 0.5::a(2). a(X) :- a(X).\nq :- a(_), !.", "2:1: .*first answer of a/1"),
        ("0.5::a(1). 0.5::a(2). a(X) :- a(X).\nq :- once(a(_)).", "2:1: .*in a cycle"),
        ("0.5::q.\nq :- (q -> true ; fail).", "2:1: an if-then-else depends on .* cycle"),
        ("\nq :- \\+ r.\nr :- \\+ q.", r"[23]:1: .*\bq\b"),
        ("\nq :- X is 1/0.", "2:1: .*division by zero"),
        ("\nq :- X > 1.", "2:1: .*no value yet"),
        ("\nq :- sum_list([a],_).", "2:1: a is not a number"),
        ("\nq :- length(a,_).", "2:1: length/2 needs a list"),
        ("\nq :- G.", "2:1: an unbound variable is called"),
        ("\nq :- assertz(a).", "2:1: assertz/1 is not supported"),
        ("q.\nh(X):gaussian(X,0,1).", "2:1: continuous"),
        ("q.\nh ~ normal(0,1).", "2:1: a continuous"),
        ("q.\na, b.", "2:1: .*built in"),
        ("q.\nevidence(q,maybe).", "2:1: .*true, false or none"),
        ("q. a(1) :- fail.\nevidence(a(_)).", "2:1: .*cannot be listed"),
        ("0.1::q.\n0.5:q.", "2:1: .*two colons"),
        ("0.1::q.\n0.5::(q :- true).", "2:1: a head cannot hold :-"),
        ("\nq :- format(atom(A),'~w',[a]), A = b.", "2:1: format/3 cannot write"),
        ("q.\n:- consult(absent).", "2:1: cannot consult absent.pl"),
    ],
)
def test_errors_have_file_line_and_cause(text, message):
    with pytest.raises(InputError, match=f"x.pl:{message}"):
        Program(f"{text}\nquery(q).", name="x.pl").infer()


@pytest.mark.parametrize(
    "text",
    [
        "p(0).\n0.5::p(N) :- p(M), N is M+1. query(p(_)).",
        "\np(N) :- M is N+1, p(M). query(p(0)).",
        "\np(X) :- p(f(X,X)). query(p(a)).",
        "\np(X) :- p(f(X)). query(p(_)).",
        "\np(X) :- Y is X*X, p(Y). query(p(2)).",
        "\np(X) :- atom_concat(X,a,Y), p(Y). query(p(a)).",
        "\np(X) :- length(_,X), X < 0. query(p(_)).",
        "0.5::c(X).\np(L) :- findall(X,(between(1,30,X),c(X)),L). query(p(_)).",
    ],
)
def test_endless_grounding_names_the_predicate(text):
    with pytest.raises(LimitExceeded, match=r"x.pl:2:1: .*limit.*p/1"):
        Program(f":- set_netpoly(max_steps,20000). {text}", name="x.pl").infer()


def test_goals_as_queries_and_evidence():
    program = Program("0.5::a(1). 0.4::a(2). b :- a(_). evidence(b).")
    found = truths(program, ["a( X )", "\\+ a(1), a(2)", "a(3)"])
    assert found == pytest.approx({"a(1)": 5 / 7, "a(2)": 4 / 7, "\\+a(1),a(2)": 2 / 7, "a(3)": 0})
    assert truths(program, "a(2)", {"a( 1 )": False}) == pytest.approx({"a(2)": 1})
    with pytest.raises(InputError, match="must be ground"):
        program.infer("b", {"a(_)": True})
    with pytest.raises(ImpossibleEvidence):
        Program("0.5::a. evidence(a). evidence(\\+ a).").infer()


def test_an_intervention_changes_one_atom_and_adds_answers():
    program = Program("0.5::a(1); 0.3::a(2). b :- a(_).")
    assert truths(program, "b", do={"\\+ a(1)": True}) == pytest.approx({"b": 0.3})
    found = truths(program, "a(X)", do={"a(3)": True})
    assert found == pytest.approx({"a(1)": 0.5, "a(2)": 0.3, "a(3)": 1})


def test_an_explanation_lists_the_choices_that_fire(tmp_path):
    path = tmp_path / "x.pl"
    path.write_text("0.6::a.\n0.5::b :- a.\nquery(b).")

    def choices(*evidence):
        found = run_json("mpe", path, *evidence)["choices"]
        return sorted((each["line"], each["clause"], each["head"]) for each in found)

    assert choices() == [(1, "0.6::a.", None)]
    assert choices("-e", "b") == [(1, "0.6::a.", "a"), (2, "0.5::b :- a.", "b")]


def test_consulted_files_travel_with_a_program(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.pl").write_text(":- consult('parts/one'). :- ['parts/one.pl']. q :- a, b.")
    (tmp_path / "parts/one.pl").write_text(":- consult(two), consult('../main'). 0.5::a.")
    (tmp_path / "parts/two.pl").write_text("0.2::b. query(q).")
    program = Program.from_file(tmp_path / "main.pl")
    (tmp_path / "parts/two.pl").unlink()
    assert truths(program) == pytest.approx({"q": 0.1})
    assert pickle.loads(pickle.dumps(program.source)).queries == ["q"]


def test_an_import_may_rename_a_predicate(tmp_path):
    (tmp_path / "coins.pl").write_text(":- module(coins, [heads/1]). 0.5::heads(_).")
    (tmp_path / "main.pl").write_text(
        ":- use_module(coins, [heads/1 as up]).\n"
        ":- use_module(library(lists), [member/2 as in, append/3]).\n"
        "member(club, me). 0.2::as. q(X) :- in(X,[1,2]), up(X), \\+ as. query(q(_))."
    )
    program = Program.from_file(tmp_path / "main.pl")
    assert truths(program) == pytest.approx({"q(1)": 0.4, "q(2)": 0.4})
    with pytest.raises(InputError, match="1:1: an import needs name/arity as name"):
        Program(":- use_module(library(lists), [member as in]).")


def test_a_predicate_of_a_module_is_not_mixed_with_its_namesake(tmp_path):
    (tmp_path / "coins.pl").write_text(":- module(coins, [up/0]). up :- aux. 0.5::aux.")
    (tmp_path / "main.pl").write_text(":- use_module(coins).\n0.5::aux. query(up).")
    with pytest.raises(InputError, match=r"main.pl:2:1: aux/0 has clauses in a module"):
        Program.from_file(tmp_path / "main.pl")


def test_imports_may_swap_the_names_of_a_library_but_not_take_one_of_a_module(tmp_path):
    swap = ":- use_module(library(lists), [member/2 as last, last/2 as member])."
    assert truths(Program(f"{swap} q(X,Y) :- last(X,[a]), member([a,b],Y). query(q(_,_)).")) == {
        "q(a,b)": 1
    }
    (tmp_path / "coins.pl").write_text(":- module(coins, [up/0]). 0.2::up. 0.5::aux.")
    (tmp_path / "main.pl").write_text(":- use_module(coins, [up/0 as aux]). query(aux).")
    with pytest.raises(InputError, match=r"main.pl:1:1: aux/0 has clauses in a module"):
        Program.from_file(tmp_path / "main.pl")


@pytest.mark.parametrize("goal", ["X", "5", '"a"', "use_module(X, [p/1 as q])"])
def test_a_directive_of_any_shape_is_refused_with_its_place(goal):
    with pytest.raises(InputError, match="1:1: "):
        Program(f":- {goal}. p. query(p).").infer()


@pytest.mark.parametrize("setting", ["", ":- unknown(fail)."])
def test_a_qualified_goal_calls_the_library(setting):
    program = Program(
        f"{setting} 0.5::up(_). member(club, me). length(road, 9). "
        "q(X,N) :- lists:member(X,[1,2]), apply:maplist(up,[X,3]), system:length([a],N). "
        "query(q(_,_))."
    )
    assert truths(program) == pytest.approx({"q(1,1)": 0.25, "q(2,1)": 0.25})
    assert truths(Program(":- unknown(fail). q :- other:a. query(q).")) == {"q": 0}


def test_the_ground_command_keeps_the_answers():
    path = EXAMPLES / "routes.pl"
    printed = run("ground", path, "-e", "open(home,ford)=false").stdout
    expected = truths(Program.from_file(path), evidence={"open(home,ford)": False})
    assert truths(Program(printed)) == pytest.approx(expected)


@pytest.mark.parametrize("option", ["-q", "-e", "--do"])
def test_a_mistyped_state_is_not_a_unification(option):
    result = run("infer", EXAMPLES / "routes.pl", option, "open(home,ford)=flase")
    assert result.exit_code == 2
    assert "true or false" in result.stderr


def test_many_heads_are_read_without_a_table_over_all_of_them_for_each():
    size = 1000
    program = Program(
        f"h(X):discrete(X,L) :- findall(I:I/500500, between(1,{size},I), L). "
        "0.5::q(X) :- h(X). any :- q(_)."
    )
    found = truths(program, "h(_)", {"any": True})
    assert found == pytest.approx({f"h({i})": i / 500500 for i in range(1, size + 1)})
    best = program.mpe({"any": True})
    assert math.exp(best.log_probability) == pytest.approx(0.5 * size / 500500)
    assert flatten(program.case("h(_)").lowered.graph).slots.size < size**2 / 4


def test_a_count_by_findall_is_a_chain_of_running_counts():
    program = Program("0.5::a(X) :- between(1,10,X). q(N) :- findall(X,a(X),L), length(L,N).")
    expected = {f"q({n})": math.comb(10, n) / 1024 for n in range(11)}
    assert truths(program, "q(_)") == pytest.approx(expected)
    graph = program.case("q(_)", worlds=True).lowered.graph
    assert len(graph.sizes) <= 10 + 9 + 11
    assert graph.sizes.max() == 11


def test_clause_reads_double_recursion_as_it_is_written():
    program = Program("0.5::e(a,b). p(X,Y) :- e(X,Y). p(X,Y) :- p(X,Z), p(Z,Y).")
    found = truths(program, ["clause(p(a,b),e(a,b))", "clause(p(a,b),(p(a,c),p(c,b)))"])
    assert list(found.values()) == [1, 1]


def test_findall_over_double_recursion_is_the_same_for_every_query():
    program = Program(
        "e(a,b). e(b,c). e(c,d). p(X,Y) :- e(X,Y). p(X,Y) :- p(X,Z), p(Z,Y)."
        " q(N) :- findall(x,p(a,d),L), length(L,N). query(q(_))."
    )
    assert list(program.infer()) == list(program.mpe().assignment) == ["q(2)"]


def test_a_wide_clause_is_printed_once_for_all_of_its_parameters():
    heads = "; ".join(f"1/8::h({i})" for i in range(8))
    parameters = Program(f"{heads}.").sensitivity({"h(1)": True}).parameters
    assert len(parameters) == 8
    assert len({id(each["clause"]) for each in parameters}) == 1
